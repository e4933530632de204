"""A record as a rosbag2 file in MCAP, of standard message types only. It needs no ROS."""

import heapq
import json
import math
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rosbags.interfaces import (
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from drone_mcp.airspace.frame import SiteFrame, heading_to_yaw
from drone_mcp.airspace.geoid import geoid_height
from drone_mcp.api.record_views import FlownSite
from drone_mcp.api.schemas import AuditEntry, FenceView, MissionRecord, TrackPoint
from drone_mcp.files.words import printable
from drone_mcp.station.mission_export import Record, about
from drone_mcp.station.records.sites import frame_of
from drone_mcp.station.tracks import Sample

_FRAME = "site"
_NO_LIMIT = QosTime(0, 0)
_LATCHED = Qos(
    history=QosHistory.KEEP_LAST,
    depth=1,
    reliability=QosReliability.RELIABLE,
    durability=QosDurability.TRANSIENT_LOCAL,
    deadline=_NO_LIMIT,
    lifespan=_NO_LIMIT,
    liveliness=QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=_NO_LIMIT,
    avoid_ros_namespace_conventions=False,
)
_INFO, _WARN = 20, 30
_WARNINGS = ("monitor", "critical", "stop", "refused", "aborted", "failed")
_LINE_STRIP, _DELETE_ALL = 4, 3
_COLOURS = {"keep_in": (0.1, 0.6, 0.2, 1.0), "keep_out": (0.9, 0.1, 0.1, 1.0)}
_NO_NUMBERS = np.zeros(0, np.float32)


class _Entry(NamedTuple):
    at: float
    topic: str
    message: Any
    latched: bool = False


def to_mcap(record: Record, site: FlownSite, samples: Mapping[str, Sequence[Sample]]) -> bytes:
    start, frame = record.started_at.timestamp(), frame_of(site)
    streams = [
        _beforehand(record, site, start),
        # A plan's events may be an hour older, and would make the bag begin with a long wait.
        sorted((_event(event, start) for event in record.events), key=lambda entry: entry.at),
        *(_telemetry(vehicle, own, frame, start) for vehicle, own in samples.items()),
    ]
    store, connections = _types(), {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, record.id)
        with Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
            for at, topic, message, latched in heapq.merge(*streams, key=lambda entry: entry.at):
                kind = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(
                        topic, kind, typestore=store, offered_qos_profiles=[_LATCHED] * latched
                    )
                data = store.serialize_cdr(message, kind)
                writer.write(connections[topic], _nanoseconds(at), data)
        return (folder / f"{record.id}.mcap").read_bytes()


def _beforehand(record: Record, site: FlownSite, start: float) -> Iterator[_Entry]:
    said = json.dumps(about(record, site))
    yield _Entry(start, "/record", _new("std_msgs/String", said), True)
    origin = _fix(start, _FRAME, frame_of(site), (0.0, 0.0, 0.0))
    yield _Entry(start, "/site/origin", origin, True)
    for vehicle, points in record.planned.items() if isinstance(record, MissionRecord) else ():
        yield _Entry(start, f"/{vehicle}/planned_path", _path(start, points), True)
    later = ((change.since.timestamp(), change.fence) for change in site.later_fences)
    for at, fence in ((start, site.fence), *later):
        yield _Entry(at, "/site/fence", _fence(at, fence), True)


def _telemetry(
    vehicle: str, samples: Sequence[Sample], frame: SiteFrame, start: float
) -> Iterator[_Entry]:
    body, said = f"{vehicle}/base_link", dict[str, object]()
    for sample in samples:
        at = sample.wall_time(start)
        header = _header(at, _FRAME)
        if sample.located:
            pose = _pose(sample.position, sample.heading_deg)
            yield _Entry(at, f"/{vehicle}/pose", _new("geometry_msgs/PoseStamped", header, pose))
            yield _Entry(at, f"/{vehicle}/fix", _fix(at, body, frame, sample.position))
            moved = _new("geometry_msgs/Transform", _vector(*sample.position), pose.orientation)
            transform = _new("geometry_msgs/TransformStamped", header, body, moved)
            yield _Entry(at, "/tf", _new("tf2_msgs/TFMessage", [transform]))
        if sample.located and sample.velocity:
            twist = _new("geometry_msgs/Twist", _vector(*sample.velocity), _vector(0, 0, 0))
            velocity = _new("geometry_msgs/TwistStamped", header, twist)
            yield _Entry(at, f"/{vehicle}/velocity", velocity)
        for name, value in (
            ("battery", sample.battery),
            ("armed", sample.armed),
            ("mode", sample.mode),
            ("activity", sample.activity),
        ):
            if value not in (None, "", said.get(name)):
                said[name] = value
                yield _Entry(at, f"/{vehicle}/{name}", _state(_header(at, body), value), True)


def _state(header: Any, value: object) -> Any:
    if isinstance(value, bool | str):
        return _new("std_msgs/Bool" if isinstance(value, bool) else "std_msgs/String", value)
    unmeasured = ("voltage", "temperature", "current", "charge", "capacity", "design_capacity")
    return _new(
        "sensor_msgs/BatteryState",
        header,
        **dict.fromkeys(unmeasured, math.nan),
        **{f"power_supply_{name}": 0 for name in ("status", "health", "technology")},
        percentage=value,
        present=True,
        cell_voltage=_NO_NUMBERS,
        cell_temperature=_NO_NUMBERS,
        location="",
        serial_number="",
    )


def _event(event: AuditEntry, start: float) -> _Entry:
    at, level = event.at.timestamp(), _WARN if event.action.endswith(_WARNINGS) else _INFO
    text = ": ".join(filter(None, (event.action, event.vehicle, event.code, event.detail)))
    said = level, event.actor, printable(text), "audit", event.action, event.number
    return _Entry(max(at, start), "/events", _new("rcl_interfaces/Log", _time(at), *said))


def _fix(at: float, frame_id: str, frame: SiteFrame, position: Sequence[float]) -> Any:
    lat, lon = frame.to_lat_lon(position[0], position[1])
    # The message's height is above the ellipsoid.
    height_m = frame.alt_m + position[2] + geoid_height(lat, lon)
    status = _new("sensor_msgs/NavSatStatus", status=0, service=0)
    place = lat, lon, height_m, np.zeros(9), 0
    return _new("sensor_msgs/NavSatFix", _header(at, frame_id), status, *place)


def _path(start: float, points: Sequence[TrackPoint]) -> Any:
    poses = [
        _new("geometry_msgs/PoseStamped", _header(start + time_s, _FRAME), _pose(position))
        for time_s, *position in points
    ]
    return _new("nav_msgs/Path", _header(start, _FRAME), poses)


def _fence(at: float, fence: FenceView) -> Any:
    """Each ring of each zone, at its floor and at any ceiling."""
    lines = [
        (zone, [_new("geometry_msgs/Point", *corner, alt_m) for corner in (*ring, ring[0])])
        for zone in fence.zones
        for ring in zone.rings
        for alt_m in (zone.floor_m or 0.0, zone.ceiling_m)
        if alt_m is not None
    ]
    markers = [
        _marker(at, zone.name, number, 0, _COLOURS[zone.kind], points)
        for number, (zone, points) in enumerate(lines, 1)
    ]
    wipe = _marker(at, "", 0, _DELETE_ALL, _COLOURS["keep_in"], [])
    return _new("visualization_msgs/MarkerArray", [wipe, *markers])


def _marker(
    at: float, name: str, number: int, action: int, colour: Sequence[float], points: list[Any]
) -> Any:
    header, nothing = _header(at, _FRAME), np.zeros(0, np.uint8)
    return _new(
        "visualization_msgs/Marker",
        header=header,
        ns=name,
        id=number,
        type=_LINE_STRIP,
        action=action,
        pose=_pose((0.0, 0.0, 0.0)),
        scale=_vector(0.5, 0.0, 0.0),
        color=_new("std_msgs/ColorRGBA", *colour),
        lifetime=_new("builtin_interfaces/Duration", 0, 0),
        frame_locked=False,
        points=points,
        colors=[],
        texture_resource="",
        texture=_new("sensor_msgs/CompressedImage", header, "", nothing),
        uv_coordinates=[],
        text="",
        mesh_resource="",
        mesh_file=_new("visualization_msgs/MeshFile", "", nothing),
        mesh_use_embedded_materials=False,
    )


def _pose(position: Sequence[float], heading_deg: float | None = None) -> Any:
    half = 0.0 if heading_deg is None else heading_to_yaw(heading_deg) / 2
    turn = _new("geometry_msgs/Quaternion", 0.0, 0.0, math.sin(half), math.cos(half))
    return _new("geometry_msgs/Pose", _new("geometry_msgs/Point", *position), turn)


def _vector(x: float, y: float, z: float) -> Any:
    return _new("geometry_msgs/Vector3", x, y, z)


def _header(at: float, frame_id: str) -> Any:
    return _new("std_msgs/Header", _time(at), frame_id)


def _time(at: float) -> Any:
    return _new("builtin_interfaces/Time", *divmod(_nanoseconds(at), 10**9))


def _nanoseconds(at: float) -> int:
    return round(at * 1000) * 10**6


def _new(kind: str, /, *fields: Any, **named: Any) -> Any:
    return _types().types[kind.replace("/", "/msg/")](*fields, **named)


@cache
def _types() -> Typestore:
    return get_typestore(Stores.ROS2_JAZZY)
