"""QGC WPL 110: MAVLink mission items, a row each, which may be a mission or a fence."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from drone_mcp.airspace.formats.shape import MAX_VERTICES, FenceFile, Shape, disc, ring
from drone_mcp.airspace.zone import Kind
from drone_mcp.files.text import number, rows, shown, unreadable
from drone_mcp.refusal import Refusal

_RETURN_POINT = 5000
_VERTICES: dict[int, Kind] = {5001: "keep_in", 5002: "keep_out"}
_CIRCLES: dict[int, Kind] = {5003: "keep_in", 5004: "keep_out"}
FENCE_COMMANDS = {_RETURN_POINT, *_VERTICES, *_CIRCLES}
_COLUMNS = "index, current, frame, command, four parameters, latitude, longitude, altitude"


class Item(NamedTuple):
    """One mission item. A parameter that is not set is NaN, as in MAVLink."""

    row: int
    place: str
    frame: int
    command: int
    params: tuple[float, ...]  # the last three of seven are latitude, longitude and altitude
    continues: bool = True

    @property
    def is_home(self) -> bool:
        """Ground stations write home as a waypoint in row 0. Any other command there is real."""
        return self.row == 0 and self.command in (0, 16, 179)


def looks_like_waypoint_list(text: str) -> bool:
    _, header = next(rows(text), (0, []))
    return "".join(header).upper().replace(" ", "").startswith("QGCWPL")


def read_items(text: str, name: str) -> list[Item]:
    lines = rows(text)
    line, header = next(lines)
    if "".join(header).upper().replace(" ", "") not in ("QGCWPL110", "QGCWPL120"):
        cause = f"the version {shown(' '.join(header))} is not supported"
        raise unreadable(f"{name}, line {line}", cause, "Save it as QGC WPL 110.")
    if text.count("\n") > 2 * MAX_VERTICES:
        raise Refusal("file_too_large", f"{name} has over {MAX_VERTICES:,} rows.", "Split it.")
    items: list[Item] = []
    for line, cells in lines:
        place = f"{name}, line {line}"
        if len(cells) != 12:
            remedy = f"A row holds {_COLUMNS} and autocontinue."
            raise unreadable(place, f"expected 12 values, found {len(cells)}", remedy)
        row, _, frame, command, continues = (whole(c, place) for c in (*cells[:4], cells[11]))
        if items and row <= items[-1].row:
            remedy = "Number the rows in rising order: jumps refer to these numbers."
            raise unreadable(place, f"row {row} follows row {items[-1].row}", remedy)
        params = tuple(math.nan if c.lower() == "nan" else number(c, place) for c in cells[4:11])
        items.append(Item(row, f"{place}, row {row}", frame, command, params, bool(continues)))
    return items


def whole(value: object, place: str) -> int:
    found = number(value, place)
    if not found.is_integer():
        raise unreadable(place, f"{shown(value)} is not a whole number", "Check the columns.")
    return int(found)


def read_fence_items(text: str, name: str) -> FenceFile:
    items = [item for item in read_items(text, name) if not item.is_home]
    if any(item.command in FENCE_COMMANDS for item in items):
        # Mission Planner keeps the mission's home row, and writes another before it.
        items = [item for item in items if (item.row, item.command) != (1, 16)]
    for item in items:
        if item.command not in FENCE_COMMANDS:
            remedy = "A fence has commands 5000 to 5004. Give a mission to `drone-mcp check`."
            raise unreadable(item.place, f"command {item.command} is no fence item", remedy)
    return fence_of(items, name)


def fence_of(items: Sequence[Item], name: str) -> FenceFile:
    file = FenceFile(name, "QGC WPL 110 fence")
    remaining = iter(items)
    for item in remaining:
        if item.command in _CIRCLES:
            circle = disc(item.params[4:6], item.params[0], item.place, lat_first=True)
            kind = _CIRCLES[item.command]
            file.shapes.append(Shape(f"circle at row {item.row}", item.place, kind, disc=circle))
        elif item.command in _VERTICES:
            count = whole(item.params[0], item.place)
            run = [item, *itertools.islice(remaining, min(max(count - 1, 0), len(items)))]
            found = sum((v.command, v.params[0]) == (item.command, count) for v in run)
            if found != count:
                cause = f"this polygon announces {count} vertices, but {found} follow"
                raise unreadable(item.place, cause, "Put the count in each vertex's parameter 1.")
            corners = ring([list(v.params[4:6]) for v in run], item.place, lat_first=True)
            kind = _VERTICES[item.command]
            file.shapes.append(Shape(f"polygon at row {item.row}", item.place, kind, [[corners]]))
        else:
            file.notes.append(f"Row {item.row} is the fence's return point, and is not used.")
    return file
