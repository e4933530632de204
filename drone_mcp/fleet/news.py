"""Facts that seldom change, kept in step over a link that loses packets."""

import json
import zlib
from typing import Any, NamedTuple


class Bulletin(NamedTuple):
    """For a reader that has everything up to some number."""

    upto: int  # the number that it then has
    keys: frozenset[str]
    data: bytes  # empty when there is nothing new


class News:
    """Each change gets the next number, and replaces what was last said under its key."""

    def __init__(self, most_bytes: int | None = None) -> None:
        """A bulletin ends with the entry that takes it past `most_bytes` before compression."""
        self.latest = 0
        self._most_bytes = most_bytes
        self._entries: dict[str, tuple[int, object, str]] = {}  # in the order of their numbers
        self._bulletins: dict[int, Bulletin] = {}

    def tell(self, key: str, value: object) -> None:
        if key not in self._entries or self._entries[key][1] != value:
            self.latest += 1
            self._entries.pop(key, None)
            self._entries[key] = self.latest, value, json.dumps([key, value], separators=(",", ":"))
            self._bulletins.clear()

    def since(self, number: int) -> Bulletin:
        if number not in self._bulletins:
            upto, size, texts = number, 0, {}
            for key, (its_number, _, text) in self._entries.items():
                if its_number > number and size < (self._most_bytes or size + 1):
                    upto, size, texts[key] = its_number, size + len(text), text
            data = zlib.compress(f"[{upto},{','.join(texts.values())}]".encode()) if texts else b""
            self._bulletins[number] = Bulletin(upto, frozenset(texts), data)
        return self._bulletins[number]


def read_bulletin(data: bytes) -> tuple[int, dict[str, Any]]:
    upto, *entries = json.loads(zlib.decompress(data))
    return upto, dict(entries)
