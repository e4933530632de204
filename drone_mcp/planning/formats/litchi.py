"""Litchi's CSV, and any table with columns for latitude, longitude and altitude."""

import csv
import io
import itertools
import re
import unicodedata

from drone_mcp.airspace.formats.heights import FOOT_M
from drone_mcp.files.text import number, shown, too_many, unreadable
from drone_mcp.planning.formats.commands import ABOVE_HOME, ABOVE_TERRAIN
from drone_mcp.planning.formats.item_writer import ItemWriter
from drone_mcp.planning.formats.mission_file import MissionItems
from drone_mcp.planning.mission import MAX_WAYPOINTS

_COLUMN = re.compile(r"(\w*)\s*(?:\((.*)\))?")
_ALIASES = {"lat": "latitude", "lon": "longitude", "alt": "altitude"}
_METRES = {"m": 1.0, "ft": FOOT_M, "": 1.0}
_UNITS = {"altitude": _METRES, "curvesize": _METRES, "speed": {"m/s": 1.0, "": 1.0}}
_USED = re.compile(
    r"(poi_)?(lat|long)itude|altitude(mode)?|heading|curvesize|speed|gimbal(mode|pitchangle)"
    r"|action(type|param)\d+|photo_(time|dist)interval"
)
_MOST_ROWS = MAX_WAYPOINTS + 1  # the last is refused
_MOST_CHARACTERS = 500 * MAX_WAYPOINTS
_FOCUS_POI, _INTERPOLATE = 1, 2
_NO_CURVE_M = 0.21  # Litchi writes 0.2 for a corner


def looks_like_litchi(text: str) -> bool:
    return _header(text) is not None


def _header(text: str) -> tuple[int, str] | None:
    """How many lines stand above it, and what separates its cells."""
    for above, line in enumerate(text[:20_000].split("\n")[:20]):
        # YAML may speak of latitudes and longitudes too.
        for separator in "" if re.search(r"^\s*[#-]|:", line) else ",;\t":
            if {"latitude", "longitude"} <= {_title(cell)[0] for cell in line.split(separator)}:
                return above, separator
    return None


def _title(cell: str) -> tuple[str, str]:
    """A column's name and unit."""
    parts = _COLUMN.fullmatch(unicodedata.normalize("NFKC", cell[:100]).lower().strip('" '))
    return (_ALIASES.get(parts[1], parts[1]), parts[2] or "") if parts else ("", "")


def read_litchi(text: str, name: str) -> MissionItems:
    out, rows = ItemWriter(name, "Litchi CSV"), _rows(text, name)
    # A file that was saved with Litchi's heading mode on "auto" may have only zeros here.
    has_headings = any(row.get("heading") for _, row in rows)
    if has_headings:
        out.note("Its headings are flown, as in Litchi's heading mode Custom.")
    for place, row in rows:
        out.begin(place)
        _aim(out, row, has_headings)
        frame = (ABOVE_TERRAIN if row.get("altitudemode") else ABOVE_HOME)[0]
        turn_m = row.get("curvesize", 0.0)
        if turn_m > _NO_CURVE_M:
            out.note("Litchi's own curves are splines, and are not what is checked here.")
        place_in_air = row["latitude"], row["longitude"], row["altitude"]
        out.fly_to(*place_in_air, frame, turn_m * (turn_m > _NO_CURVE_M))
        _act(out, row)
        # These hold until the next waypoint.
        out.speed(row.get("speed", 0.0))
        out.photos_every(row.get("photo_distinterval", 0), row.get("photo_timeinterval", 0))
    return out.finished()


def _aim(out: ItemWriter, row: dict[str, float], has_headings: bool) -> None:
    poi = row.get("poi_latitude", 0.0), row.get("poi_longitude", 0.0)
    if row.get("gimbalmode") == _FOCUS_POI and any(poi):
        out.face_place(*poi)
        out.pitch_at_what_it_faces()
    elif has_headings:
        out.face(row.get("heading", 0.0))
    else:
        out.face_forward()
    if row.get("gimbalmode") == _INTERPOLATE:
        out.pitch(row.get("gimbalpitchangle", 0.0))


def _act(out: ItemWriter, row: dict[str, float]) -> None:
    counts = [key.removeprefix("actiontype") for key in row if key.startswith("actiontype")]
    for count in sorted(counts, key=lambda digits: (len(digits), digits)):
        kind, value = row[f"actiontype{count}"], row.get(f"actionparam{count}", 0.0)
        match kind:
            case -1:
                pass
            case 0:
                out.wait(value / 1000)
            case 1:
                out.photo()
            case 2 | 3:
                out.skip("video")
            case 4:
                out.turn(value)
            case 5:
                out.pitch(value)
            case _:
                cause = f"actiontype{count} is {kind:g}, which Litchi does not define"
                raise unreadable(out.place, cause, "Give -1 to 5.")


def _rows(text: str, name: str) -> list[tuple[str, dict[str, float]]]:
    """Each with its place, and its numbers in metres by column. Empty cells are left out."""
    header = _header(text)
    assert header
    above, separator = header
    if len(text) > _MOST_CHARACTERS:
        raise too_many(name, _MOST_CHARACTERS, "characters")
    lines = csv.reader(itertools.islice(io.StringIO(text), above, None), delimiter=separator)
    rows = []
    try:
        columns = _columns(next(lines), f"{name}, line {above + 1}")
        for cells in itertools.islice(filter(lambda row: "".join(row).strip(), lines), _MOST_ROWS):
            place = f"{name}, line {above + lines.line_num}"
            if any(cell.strip() for cell in cells[len(columns) :]):
                cause = f"it has {len(cells)} values, and the header has {len(columns)}"
                raise unreadable(place, cause, "Use decimal points, or semicolons between values.")
            row = _numbers(columns, cells, place)
            if missing := [key for key in _ALIASES.values() if key not in row]:
                raise unreadable(place, f"it has no {missing[0]}", "Fill it in, or remove the row.")
            rows.append((place, row))
    except csv.Error as error:
        place = f"{name}, line {above + lines.line_num}"
        raise unreadable(place, str(error), "Export it again.") from error
    return rows


def _numbers(columns: list[tuple[str, float]], cells: list[str], place: str) -> dict[str, float]:
    used = {
        key: (factor, cell.strip())
        for (key, factor), cell in zip(columns, cells, strict=False)
        if cell.strip() and _USED.fullmatch(key)
    }
    # The position always has decimals, so it shows how this file writes them.
    commas = any("," in used[key][1] for key in ("latitude", "longitude") if key in used)
    row = {}
    for key, (factor, cell) in used.items():
        if commas and "." in cell:
            cause = f"{shown(cell)} has a point, and the position has decimal commas"
            raise unreadable(f"{place}, {key}", cause, "Write it with no thousands separator.")
        row[key] = factor * number(cell.replace(",", ".") if commas else cell, f"{place}, {key}")
    return row


def _columns(titles: list[str], place: str) -> list[tuple[str, float]]:
    columns: list[tuple[str, float]] = []
    for title in titles:
        key, unit = _title(title)
        factor = _UNITS[key].get(unit.strip()) if key in _UNITS else 1.0
        if factor is None:
            remedy = f"Write {' or '.join(f'{key}({known})' for known in _UNITS[key] if known)}."
            raise unreadable(place, f"the unit of {shown(title)} is not known", remedy)
        if _USED.fullmatch(key) and key in dict(columns):
            raise unreadable(place, f"there are two columns for {key}", "Remove one.")
        columns.append((key, factor))
    if "altitude" not in dict(columns):
        remedy = "Add a column altitude(m) or altitude(ft). To use it as a fence, give --fence."
        raise unreadable(place, "this table of positions has no heights", remedy)
    return columns
