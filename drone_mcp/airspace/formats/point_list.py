"""A latitude and a longitude a line: ArduPilot's fence, Mission Planner's .fen and .poly."""

import itertools
import re

import numpy as np
import shapely

from drone_mcp.airspace.formats.shape import (
    MAX_VERTICES,
    FenceFile,
    Ring,
    Shape,
    ring,
    too_many_vertices,
)
from drone_mcp.files.text import as_number, rows, shown, unreadable

_FORMATS = (
    "Give a .plan, QGC WPL 110, GeoJSON, KML, KMZ, ED-269 or ED-318 file, "
    "or one with a latitude and a longitude on each line."
)


def read_point_list(text: str, name: str) -> FenceFile:
    corners = _corners(text, name)
    if not _starts_with_return_point(corners, text, name):
        return FenceFile(name, "polygon file", [Shape("polygon", name, None, [[corners]])])
    return FenceFile(
        name,
        "ArduPilot fence",
        [Shape("fence", name, None, [[corners[1:]]])],
        ["The first point is the fence's return point, not a corner, and is not used."],
        usual_kind="keep_in",
    )


def _corners(text: str, name: str) -> Ring:
    lines = list(itertools.islice(rows(text), MAX_VERTICES + 3))
    if len(lines) > MAX_VERTICES + 2:
        raise too_many_vertices(name, max(len(lines), text.count("\n")))
    width, columns = 2, [0, 1]
    if lines and (named := _named_columns(lines[0][1])):
        width, columns = len(lines.pop(0)[1]), named
    points: list[list[float | None]] = []
    for line, cells in lines:
        point = [as_number(cells[column]) for column in columns] if len(cells) == width else []
        if not point or point[0] is None or point[1] is None:
            cause = f"expected a latitude and a longitude, found {shown(' '.join(cells))}"
            remedy = "Correct the line, or start it with #." if points else _FORMATS
            raise unreadable(f"{name}, line {line}", cause, remedy)
        if abs(point[0]) > 90 or abs(point[1]) > 360:
            ring([point], f"{name}, line {line}", lat_first=True)
        points.append(point)
    return ring(points, name, lat_first=True)


def _named_columns(header: list[str]) -> list[int] | None:
    found = [
        [index for index, cell in enumerate(header) if re.fullmatch(pattern, cell.lower())]
        for pattern in ("lat|latitude", "lon|lng|long|longitude")
    ]
    return [found[0][0], found[1][0]] if all(found) else None


def _starts_with_return_point(corners: Ring, text: str, name: str) -> bool:
    """Nothing marks that point, but a closed ring shows where the corners begin."""
    if len(corners) < 4:
        return False
    if (corners[1] == corners[-1]).all():
        return True
    if (corners[0] == corners[-1]).all():
        return False
    heading = text[:200].lower()
    if name.lower().endswith(".fen") or "saved by apm planner" in heading:
        return True
    if name.lower().endswith(".poly") or "saved by mission planner" in heading:
        return False
    flat = np.c_[np.unwrap(corners[:, 0], period=360), corners[:, 1]]
    if not shapely.contains_xy(shapely.Polygon(flat[1:]), *flat[0]):
        return False
    raise unreadable(
        name,
        "the ring is open and its first point lies inside the others, so that point may be a "
        "corner or a fence's return point",
        "Repeat the first corner on the last line, or name the file .poly (a corner) or .fen.",
    )
