"""A mission's planned and flown tracks, and its events, as GeoJSON and CSV."""

import csv
import io
import json
from collections.abc import Iterator
from typing import Any

from drone_mcp.airspace.frame import SiteFrame
from drone_mcp.api.schemas import MissionRecord, TrackPoint

_TRACK_COLUMNS = ("time_s", "east_m", "north_m", "alt_m", "lat", "lon")
_EVENT_COLUMNS = ("at", "actor", "action", "code", "detail")


def to_geojson(record: MissionRecord, frame: SiteFrame) -> bytes:
    """Heights in the coordinates are above sea level."""
    features = []
    for track, vehicle, points in _tracks(record):
        line = [[*_lat_lon(frame, p)[::-1], round(frame.alt_m + p[3], 2)] for p in points]
        geometry: dict[str, Any] = {"type": "LineString", "coordinates": line}
        if len(line) == 1:
            geometry = {"type": "Point", "coordinates": line[0]}
        properties = {"track": track, "vehicle": vehicle, "times_s": [p[0] for p in points]}
        features.append({"type": "Feature", "geometry": geometry, "properties": properties})
    mission = record.model_dump(mode="json", exclude={"planned", "flown"})
    collection = {"type": "FeatureCollection", "mission": mission, "features": features}
    return json.dumps(collection).encode()


def to_csv(record: MissionRecord, frame: SiteFrame) -> bytes:
    """One row for each point and each event; the `record` column says which."""
    text = io.StringIO()
    columns = ("mission_id", "mission_name", "record", "vehicle", *_TRACK_COLUMNS, *_EVENT_COLUMNS)
    writer = csv.DictWriter(text, columns)
    writer.writeheader()
    mission = {"mission_id": record.id, "mission_name": _inert(record.name)}
    for track, vehicle, points in _tracks(record):
        for point in points:
            numbers = dict(zip(_TRACK_COLUMNS, (*point, *_lat_lon(frame, point)), strict=True))
            writer.writerow({**mission, "record": track, "vehicle": vehicle, **numbers})
    for event in record.events:
        said = event.model_dump(mode="json", include={"vehicle", *_EVENT_COLUMNS})
        writer.writerow(mission | {"record": "event"} | {k: _inert(v) for k, v in said.items()})
    return text.getvalue().encode()


def _tracks(record: MissionRecord) -> Iterator[tuple[str, str, list[TrackPoint]]]:
    for track, by_vehicle in (("planned", record.planned), ("flown", record.flown)):
        yield from ((track, vehicle, points) for vehicle, points in by_vehicle.items() if points)


def _lat_lon(frame: SiteFrame, point: TrackPoint) -> tuple[float, float]:
    lat, lon = frame.to_lat_lon(point[1], point[2])
    return round(lat, 8), round(lon, 8)


def _inert(text: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    return (
        f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) or text[:1].isspace() else text
    )
