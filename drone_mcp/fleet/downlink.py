"""A vehicle's status as bytes: its numbers every time, and its details when they have changed."""

import json
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from drone_mcp.model.goal import Goal
from drone_mcp.model.status import VehicleStatus

Made = TypeVar("Made", Goal, VehicleStatus)
# What bytes that are not ours can raise.
UNREADABLE = (struct.error, zlib.error, ValueError, LookupError, TypeError)

# Each number's format on a radio: a single (f) or a half (e).
_NUMBERS = {
    **dict.fromkeys(("east_m", "north_m", "alt_m", "ground_m", "mission_time_s"), "f"),
    **dict.fromkeys(("east_mps", "north_mps", "up_mps", "heading_deg", "height_error_m"), "e"),
    **dict.fromkeys(("tracking_error_m", "next_action_in_s"), "e"),
    "authority_s": "f",
    **dict.fromkeys(("battery", "lag", "link_age_s"), "e"),
}
# The last four are scaled by a step of their format, so that they round to the safe side.
_SAFE_SIDE = 1 - 2**-23, 1 - 2**-11, 1 + 2**-10, 1 + 2**-10
# Whether it is exact, the corners of its way down, its goal's progress, and the numbers.
_NARROW = struct.Struct("<?Be" + "".join(_NUMBERS.values()))
_EXACT = struct.Struct(f"<?Id{len(_NUMBERS)}d")
_CORNERS = struct.Struct("<3f"), struct.Struct("<3d")

_DETAILS = [f.name for f in fields(VehicleStatus) if f.name not in (*_NUMBERS, "goal", "way_down")]
_GOAL = [f.name for f in fields(Goal) if f.name != "progress"]
_numbers_of = attrgetter(*_NUMBERS)
_details_of = attrgetter(*_DETAILS, *(f"goal.{name}" for name in _GOAL))

# The details' version (their checksum), the sequence, and which of the optional parts it has.
_HEAD = struct.Struct("<IIB")
_HAS_DETAILS, _HAS_RECEIPT = 1, 2
_RECEIPT = struct.Struct("<IIIH")


class Receipt(NamedTuple):
    """What a vehicle has of the uplink."""

    run: int = 0  # of the ground's side
    news: int = 0  # it has all up to this number
    claims: int = 0  # the same
    packet: int = 0  # the low 16 bits of the last one's sequence


class Heard(NamedTuple):
    status: VehicleStatus
    version: int
    receipt: Receipt | None  # from a vehicle that is behind a radio
    whole: bytes  # the record with its details, for readers that cannot ask for them


def pack_numbers(status: VehicleStatus, exact: bool = False) -> bytes:
    """What the narrow formats cannot hold goes exactly."""
    numbers, way, progress = _numbers_of(status), status.way_down, status.goal.progress
    if not exact:
        safe = (number * step for number, step in zip(numbers[-4:], _SAFE_SIDE, strict=True))
        with suppress(OverflowError, struct.error):
            head = _NARROW.pack(False, len(way), progress, *numbers[:-4], *safe)
            return head + b"".join(_CORNERS[False].pack(*corner) for corner in way)
    head = _EXACT.pack(True, len(way), progress, *numbers)
    return head + b"".join(_CORNERS[True].pack(*corner) for corner in way)


def unpack_numbers(data: bytes, at: int) -> tuple[dict[str, Any], float, int]:
    """Fields of a status, its goal's progress, and where they end."""
    layout = _EXACT if data[at] else _NARROW
    exact, corners, progress, *numbers = layout.unpack_from(data, at)
    start = at + layout.size
    end = start + corners * _CORNERS[exact].size
    if end > len(data):
        raise ValueError("The record is cut short.")
    values = dict(zip(_NUMBERS, numbers, strict=True))
    values["way_down"] = tuple(_CORNERS[exact].iter_unpack(data[start:end]))
    return values, progress, end


class StatusWriter:
    """For one vehicle. Records can be joined into one packet."""

    def __init__(self, exact: bool) -> None:
        self._exact, self._sequence = exact, 0
        self._details: tuple[object, ...] = ()
        self._text, self._version = b"", 0

    def pack(
        self, status: VehicleStatus, known: int | None = None, receipt: Receipt | None = None
    ) -> bytes:
        """`known` is the version of the details that the reader is known to have."""
        if (details := _details_of(status)) != self._details:
            self._details = details
            self._text = json.dumps(details, separators=(",", ":")).encode() + b"\n"
            self._version = zlib.crc32(self._text)
        self._sequence += 1
        text = b"" if known == self._version else self._text
        flags = _HAS_DETAILS * bool(text) | _HAS_RECEIPT * bool(receipt)
        head = _HEAD.pack(self._version, self._sequence, flags)
        tail = _RECEIPT.pack(*receipt) if receipt else b""
        return head + text + pack_numbers(status, self._exact) + tail

    @property
    def version(self) -> int:
        return self._version


class StatusReader:
    """A record whose details it lacks is dropped, so that vehicle falls silent until they come."""

    def __init__(self) -> None:
        self._details: dict[int, tuple[bytes, dict[str, Any], dict[str, Any]]] = {}
        self._last: dict[str, tuple[str, int, int]] = {}  # its run, sequence and version

    def read(self, packet: bytes) -> Iterator[Heard]:
        at = 0
        with suppress(*UNREADABLE):
            while at < len(packet):
                heard, at = self._read_one(packet, at)
                if heard:
                    yield heard

    def _read_one(self, packet: bytes, at: int) -> tuple[Heard | None, int]:
        version, sequence, flags = _HEAD.unpack_from(packet, at)
        at, has_receipt = at + _HEAD.size, bool(flags & _HAS_RECEIPT)
        start = packet.index(b"\n", at) + 1 if flags & _HAS_DETAILS else at
        numbers, progress, end = unpack_numbers(packet, start)
        receipt = Receipt(*_RECEIPT.unpack_from(packet, end)) if has_receipt else None
        after = end + _RECEIPT.size * has_receipt
        known = self._details.get(version)
        if not known:
            if start == at:
                return None, after
            known = _parse(packet[at:start], version)
        text, details, goal = known
        run_id, last, before = self._last.get(details["id"], ("", 0, version))
        # A record that was passed on can arrive after one that came straight.
        if run_id == details["run_id"] and sequence <= last:
            return None, after
        self._details.pop(before, None)
        self._details[version] = known
        self._last[details["id"]] = details["run_id"], sequence, version
        numbers["goal"] = _made(Goal, goal, {"progress": progress})
        status = _made(VehicleStatus, details, numbers)
        whole = _HEAD.pack(version, sequence, _HAS_DETAILS) + text + packet[start:end]
        return Heard(status, version, receipt, whole), after


def _made(kind: type[Made], some: dict[str, Any], the_rest: dict[str, Any]) -> Made:
    """From all its fields. A frozen dataclass's own __init__ takes as long as all else here."""
    made = object.__new__(kind)
    vars(made).update(some)
    vars(made).update(the_rest)
    return made


def _parse(text: bytes, version: int) -> tuple[bytes, dict[str, Any], dict[str, Any]]:
    if zlib.crc32(text) != version:
        raise ValueError("The details are damaged.")
    values, count = json.loads(text), len(_DETAILS)
    details = dict(zip(_DETAILS, values[:count], strict=True))
    return text, details, dict(zip(_GOAL, values[count:], strict=True))
