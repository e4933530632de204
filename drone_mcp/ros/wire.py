"""Messages as flat values, straight from and to their CDR bytes.

rclpy builds an object for every nested field, which is most of what a stream costs in Python.
"""

import struct
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from importlib import import_module
from itertools import groupby
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile
from rosidl_parser import definition as idl

_CODES = {
    "boolean": "?",
    "octet": "c",
    "int8": "b",
    "uint8": "B",
    "int16": "h",
    "uint16": "H",
    "int32": "i",
    "uint32": "I",
    "int64": "q",
    "uint64": "Q",
    "float": "f",
    "double": "d",
}
# The first bytes name the encoding and its byte order. Alignment counts from their end.
_LITTLE, _BIG, _HEADER = b"\0\1", b"\0\0", b"\0\1\0\0"
_START = len(_HEADER)


class Wire:
    """One value for each of `names`, in which nested fields are spelt as `header.stamp.sec`.

    An array's value is a sequence: of numbers, of strings, or of each message's own values.
    """

    def __init__(self, kind: Any) -> None:
        self.names, types = zip(*_leaves(kind), strict=True)
        self._little = _Fields(types, "<")
        self._orders = {_LITTLE: self._little, _BIG: _Fields(types, ">")}

    def read(self, data: bytes) -> list[Any]:
        """Raises ValueError for bytes that are no such message."""
        values: list[Any] = []
        try:
            self._orders[data[:2]].read(data, _START, values)
        except (KeyError, struct.error) as error:
            raise ValueError(f"its {len(data)} bytes do not fit its type") from error
        return values

    def write(self, values: Sequence[Any]) -> bytes:
        if len(values) != len(self.names):
            raise ValueError(f"{len(values)} values for {len(self.names)} fields")
        data = bytearray(_HEADER)
        self._little.write(data, values)
        return bytes(data)


wire_of = cache(Wire)


def subscribe(
    node: Node, kind: Any, topic: str, hear: Callable[[list[Any]], object], qos: QoSProfile
) -> Any:
    """`hear` gets each message's values."""
    read = wire_of(kind).read

    def on_bytes(data: bytes) -> None:
        try:
            values = read(data)
        except ValueError as error:
            node.get_logger().error(
                f"A message on {topic} is dropped: {error}. Run one version of "
                f"{kind.__name__} on every host.",
                throttle_duration_sec=5,
            )
        else:
            hear(values)

    return node.create_subscription(kind, topic, on_bytes, qos, raw=True)


def _class_of(nested: Any) -> Any:
    return getattr(import_module(".".join(nested.namespaces)), nested.name)


def _leaves(kind: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, of in zip(kind.get_fields_and_field_types(), kind.SLOT_TYPES, strict=True):
        if isinstance(of, idl.NamespacedType):
            yield from _leaves(_class_of(of), f"{prefix}{name}.")
        else:
            yield prefix + name, of


class _Numbers:
    """A run of them. Its padding depends on where it begins, so each place has a format."""

    def __init__(self, codes: str, order: str) -> None:
        self.formats = []
        for begin in range(8):
            text, at = order, begin - _START
            for code in codes:
                size = struct.calcsize(order + code)
                text, at = text + "x" * (-at % size) + code, at + -at % size + size
            self.formats.append(struct.Struct(text))

    def read(self, data: bytes, at: int, values: list[Any]) -> int:
        form = self.formats[at & 7]
        values += form.unpack_from(data, at)
        return at + form.size

    def write(self, data: bytearray, values: Sequence[Any]) -> None:
        data += self.formats[len(data) & 7].pack(*values)


class _Text:
    def __init__(self, order: str) -> None:
        self._lengths = _Numbers("I", order).formats

    def read(self, data: bytes, at: int, values: list[Any]) -> int:
        form = self._lengths[at & 7]
        begin = at + form.size
        end: int = begin + form.unpack_from(data, at)[0]
        if end > len(data):
            raise struct.error
        values.append(data[begin : end - 1].decode(errors="replace"))
        return end

    def write(self, data: bytearray, values: Sequence[Any]) -> None:
        text = values[0].encode() + b"\0"
        data += self._lengths[len(data) & 7].pack(len(text)) + text


class _Array:
    def __init__(self, of: Any, order: str) -> None:
        self._order, self._lengths = order, _Numbers("I", order).formats
        self._fixed: int | None = of.size if isinstance(of, idl.Array) else None
        item = of.value_type
        self._code = _CODES[item.typename] if isinstance(item, idl.BasicType) else ""
        self._size = struct.calcsize(order + self._code)
        self._nested = isinstance(item, idl.NamespacedType)
        leaves = _leaves(_class_of(item)) if self._nested else ()
        self._item = _Fields([each for _, each in leaves] or [item], order)

    def read(self, data: bytes, at: int, values: list[Any]) -> int:
        count = self._fixed
        if count is None:
            form = self._lengths[at & 7]
            count, at = form.unpack_from(data, at)[0], at + form.size
        if self._code and count:
            at += (_START - at) % self._size
            values.append(struct.unpack_from(f"{self._order}{count}{self._code}", data, at))
            return at + count * self._size
        items = []
        for _ in range(count):
            item: list[Any] = []
            at = self._item.read(data, at, item)
            items.append(item if self._nested else item[0])
        values.append(tuple(items))
        return at

    def write(self, data: bytearray, values: Sequence[Any]) -> None:
        items = values[0]
        if self._fixed is None:
            data += self._lengths[len(data) & 7].pack(len(items))
        elif len(items) != self._fixed:
            raise ValueError(f"{len(items)} values for an array of {self._fixed}")
        if self._code and len(items):
            data += bytes((_START - len(data)) % self._size)
            data += struct.pack(f"{self._order}{len(items)}{self._code}", *items)
            return
        for item in items:
            self._item.write(data, item if self._nested else (item,))


class _Fields:
    def __init__(self, types: Sequence[Any], order: str) -> None:
        parts: list[tuple[_Numbers | _Text | _Array, int]] = []
        for plain, run in groupby(types, lambda of: isinstance(of, idl.BasicType)):
            if plain:
                codes = "".join(_CODES[of.typename] for of in run)
                parts.append((_Numbers(codes, order), len(codes)))
            else:
                parts += [
                    (_Text(order) if isinstance(of, idl.AbstractString) else _Array(of, order), 1)
                    for of in run
                ]
        self._readers = [part.read for part, _ in parts]
        self._writers, first = [], 0
        for part, count in parts:
            self._writers.append((part.write, slice(first, first + count)))
            first += count

    def read(self, data: bytes, at: int, values: list[Any]) -> int:
        for read in self._readers:
            at = read(data, at, values)
        return at

    def write(self, data: bytearray, values: Sequence[Any]) -> None:
        for write, part in self._writers:
            write(data, values[part])
