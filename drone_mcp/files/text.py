"""From bytes to text and numbers, however a program or a person saved them."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from charset_normalizer import from_bytes
from charset_normalizer.utils import any_specified_encoding

from drone_mcp.files.words import printable
from drone_mcp.refusal import Refusal

MAX_FILE_BYTES = 50 * 2**20
_LONGEST_ROW = 10_000
# Left to choose among all code pages, it takes a short Western name for another script.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be", "cp1252", "latin_1"]
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_DECIMAL_COMMA = re.compile(r"[-+\N{MINUS SIGN}]?\d+,\d+([eE][-+]?\d+)?")
# A spreadsheet's #N/A or #REF! stands where a number should, and starts no comment.
_COMMENT = re.compile(r"//|#(?!N/[AD]\b|NV\b|[A-Z/0]+[!?])")
_CODE_FENCE = re.compile(r"(\s*)```\w*[ \t]*(\n.*\n)```\s*", re.DOTALL)


def unreadable(place: str, cause: str, remedy: str) -> Refusal:
    """The refusal of a file. `place` starts with the file's name."""
    return Refusal("invalid_file", f"{place}: {cause}.", remedy)


def too_large(place: str, what: str = "is") -> Refusal:
    return Refusal(
        "file_too_large",
        f"{place} {what} more than {MAX_FILE_BYTES // 2**20} MB.",
        "Cut it down to the area that you fly in.",
    )


def too_many(place: str, limit: int, things: str) -> Refusal:
    return Refusal(
        "file_too_large",
        f"{place} holds more than the limit of {limit:,} {things}.",
        "Cut it down to the area that you fly in.",
    )


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise unreadable(str(path), cause, "Check the file's path.") from error
    if len(data) > MAX_FILE_BYTES:
        raise too_large(str(path))
    return data


def decode(data: bytes, name: str) -> str:
    """The text, with no byte-order mark and with every line ending in a line feed."""
    if len(data) > MAX_FILE_BYTES:
        raise too_large(name)
    # Rows of numbers are no prose: nothing is too odd to be text, and none is Chinese in UTF-16.
    match = from_bytes(
        data,
        threshold=100,
        cp_isolation=[*_ENCODINGS, any_specified_encoding(data) or "ascii"],
        cp_exclusion=None if b"\0" in data else ["utf_16_le", "utf_16_be"],
    ).best()
    text = str(match).lstrip("\ufeff").removeprefix("ï»¿").rstrip("\x00\x1a")
    if match is None or "\x00" in text:
        raise unreadable(name, "this is not a text file", "Export it in a supported format.")
    if not text or text.isspace():
        raise unreadable(name, "the file is empty", "Export it again.")
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    # What is copied from a chat with a model comes in Markdown's code fence.
    fenced = _CODE_FENCE.fullmatch(text)
    return fenced[1] + fenced[2] if fenced else text


def shown(value: object) -> str:
    """A value from a file, short and harmless enough for a message."""
    text = repr(value[:60] if isinstance(value, str | list) else value)
    return text if len(text) <= 50 else f"{text[:47]}..."


def label(text: str) -> str:
    """A name from a file, on one line and without control characters."""
    return " ".join(printable(text[:150]).split())


def fold_keywords(data: object, keys: set[str]) -> None:
    """Puts the values of these keys in lower case, at any depth: PX4 is px4."""
    pending = [data]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            for key in keys & value.keys():
                if isinstance(value[key], str):
                    value[key] = re.sub("[ -]", "_", value[key].strip().lower())
            pending += value.values()
        elif isinstance(value, list):
            pending += value


def as_number(value: object) -> float | None:
    """A finite number, which may be written as text and with a decimal comma."""
    if isinstance(value, str):
        value = value.strip().replace("\N{MINUS SIGN}", "-")
        if len(value) > 400 or not _NUMBER.fullmatch(value):
            return None
        value = float(value.replace(",", "."))
    if isinstance(value, bool) or not isinstance(value, int | float) or abs(value) > 1e300:
        return None
    return float(value) if math.isfinite(value) else None


def number(value: object, place: str) -> float:
    # 1,200 is 1200 to some and 1.2 to others. In a row of cells, the separator settles it.
    if isinstance(value, str) and re.fullmatch(r"\s*[-+]?[1-9]\d{0,2},\d{3}\s*", value):
        raise unreadable(place, f"{shown(value)} is ambiguous", "Write it with no comma.")
    found = as_number(value)
    if found is None:
        cause = "a number is missing" if value is None else f"{shown(value)} is not a number"
        raise unreadable(place, cause, "Write a finite number, such as 47.3977.")
    return found


def rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """The number and the cells of each line that holds more than a comment."""
    line_number, counted_to = 1, 0
    for match in re.finditer(r"\S.*", text):
        line_number += text.count("\n", counted_to, match.start())
        counted_to = match.start()
        line = _COMMENT.split(match[0], maxsplit=1)[0].rstrip()
        # So long a line is no row of numbers. As one cell, it is refused at once.
        if cells := [line[:100]] if len(line) > _LONGEST_ROW else _cells(line):
            yield line_number, cells


def _cells(line: str) -> list[str]:
    # A comma is decimal inside quotes, and where something else separates the numbers.
    cells = re.findall(r'[^\s;|"]+', line)
    if len(cells) < 2 or not all("," not in c or _DECIMAL_COMMA.fullmatch(c) for c in cells):
        cells = re.findall(r'"[^"]*"|[^\s;|,"]+', line)
    return [cell for piece in cells if (cell := piece.strip("\"' ").replace(",", "."))]
