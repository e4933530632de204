"""Between our ROS messages and the plain objects that the logic uses."""

import math
from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from geometry_msgs.msg import Point, Vector3

from drone_mcp import msg, srv
from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.vectors import Vec
from drone_mcp.airspace.zone import Zone
from drone_mcp.model.goal import Goal
from drone_mcp.model.grant import Grant
from drone_mcp.model.lease import Authority, Lease, StopRequest
from drone_mcp.model.status import Event, VehicleStatus, Verdict
from drone_mcp.model.vehicle import Command, VehicleState
from drone_mcp.motion.flight import Envelope, Flight, Shot
from drone_mcp.motion.headings import Heading
from drone_mcp.motion.reservation import Reservation
from drone_mcp.motion.trajectory import Motion, Trajectory
from drone_mcp.refusal import Refusal

_STATUS_FIELDS = [f.name for f in fields(VehicleStatus) if f.name not in ("goal", "way_down")]
_GOAL_FIELDS = [field.name for field in fields(Goal)]
_STATE_VECTORS = ("position", "velocity", "local_origin", "angular_velocity")
_STATE_SCALARS = [
    f.name for f in fields(VehicleState) if f.name not in (*_STATE_VECTORS, "problems")
]
_EVENT_TEXTS = [field.name for field in fields(Event) if field.name != "position"]


def filled(message: Any, values: Mapping[str, Any]) -> Any:
    """An int is a fine float to Python, but rclpy aborts the whole process over one."""
    for name, value in values.items():
        setattr(message, name, float(value) if type(getattr(message, name)) is float else value)
    return message


def _copy(message: Any, source: object, names: Iterable[str]) -> None:
    filled(message, {name: getattr(source, name) for name in names})


def vec(message: Any) -> Vec:
    return (message.x, message.y, message.z)


def fill(message: Any, value: Vec) -> None:
    message.x, message.y, message.z = float(value[0]), float(value[1]), float(value[2])


def point(value: Vec) -> Any:
    return Point(x=float(value[0]), y=float(value[1]), z=float(value[2]))


def vector3(value: Vec) -> Any:
    return Vector3(x=float(value[0]), y=float(value[1]), z=float(value[2]))


def _numbers(corners: Sequence[Vec]) -> list[float]:
    return [float(x) for corner in corners for x in corner]


def _corners(x: Sequence[float]) -> tuple[Vec, ...]:
    return tuple(zip(x[0::3], x[1::3], x[2::3], strict=True))


def _nan_for_none(value: float | None) -> float:
    return math.nan if value is None else float(value)


def _none_for_nan(value: float) -> float | None:
    return None if math.isnan(value) else value


def fill_state(message: Any, state: VehicleState) -> None:
    _copy(message, state, _STATE_SCALARS)
    for name in _STATE_VECTORS:
        fill(getattr(message, name), getattr(state, name))
    message.problems = [
        msg.Problem(code=p.code, detail=p.detail, remedy=p.remedy) for p in state.problems
    ]


def state_from(message: Any) -> VehicleState:
    return VehicleState(
        **{name: getattr(message, name) for name in _STATE_SCALARS},
        position=vec(message.position),
        velocity=vec(message.velocity),
        local_origin=vec(message.local_origin),
        angular_velocity=vec(message.angular_velocity),
        problems=tuple(Refusal(p.code, p.detail, p.remedy) for p in message.problems),
    )


def fill_command(message: Any, command: Command) -> None:
    message.run_id, message.vehicle_run_id, message.sequence, message.kind = command[:4]
    position, velocity, acceleration = command.motion
    message.motion[:] = position + velocity + acceleration
    _copy(message, command, ("yaw_rad", "way_down_mps"))
    message.way_down = array("d", _numbers(command.way_down))


def command_from(message: Any) -> Command:
    x = message.motion.tolist()
    motion = Motion((x[0], x[1], x[2]), (x[3], x[4], x[5]), (x[6], x[7], x[8]))
    return Command(
        message.run_id,
        message.vehicle_run_id,
        message.sequence,
        message.kind,
        motion,
        message.yaw_rad,
        _corners(message.way_down),
        message.way_down_mps,
    )


def fill_status(message: Any, status: VehicleStatus) -> None:
    _copy(message, status, _STATUS_FIELDS)
    _copy(message.goal, status.goal, _GOAL_FIELDS)
    message.way_down = array("d", _numbers(status.way_down))


def status_from(message: Any) -> VehicleStatus:
    goal = Goal(*[getattr(message.goal, name) for name in _GOAL_FIELDS])
    values = {name: getattr(message, name) for name in _STATUS_FIELDS}
    return VehicleStatus(**values, goal=goal, way_down=_corners(message.way_down))


def steer_request(
    caller: str, target: Vec, speed_mps: float | None, heading_deg: float | None
) -> Any:
    return srv.Steer.Request(
        caller=caller,
        position=point(target),
        speed_mps=float(speed_mps or 0),
        heading_deg=[] if heading_deg is None else [float(heading_deg)],
    )


def leg_from(request: Any) -> tuple[Vec, float | None, float | None]:
    """The target, speed and heading of a Steer request or a GoTo goal."""
    heading_deg = request.heading_deg[0] if request.heading_deg else None
    return vec(request.position), request.speed_mps or None, heading_deg


def verdict_message(verdict: Verdict) -> Any:
    return filled(msg.Verdict(accepted=verdict.accepted), vars(verdict))


def verdict_from(message: Any) -> Verdict:
    return Verdict(*[getattr(message, field.name) for field in fields(Verdict)])


def event_message(event: Event, stamp: Any) -> Any:
    position = [float(x) for x in event.position or ()]
    return msg.Event(**{**vars(event), "position": position, "stamp": stamp})


def event_from(message: Any) -> Event:
    x = message.position
    event = Event(*[getattr(message, name) for name in _EVENT_TEXTS])
    return replace(event, position=(x[0], x[1], x[2])) if len(x) == 3 else event


def authority_from(message: Any) -> Authority:
    return Authority(*[getattr(message, name) for name in Authority._fields])


def authority_message(authority: Authority) -> Any:
    return filled(msg.MissionClock(), authority._asdict())


def stop_from(message: Any) -> StopRequest:
    return StopRequest(*[getattr(message, name) for name in StopRequest._fields])


def lease_message(lease: Lease) -> Any:
    stops = [msg.StopRequest(**stop._asdict()) for stop in lease.stops]
    return filled(msg.Lease(), lease._asdict() | {"stops": stops})


def lease_from(message: Any) -> Lease:
    stops = tuple(map(stop_from, message.stops))
    return Lease(tuple(message.mission_ids), tuple(message.paused_ids), stops, message.wind_mps)


def zone_message(zone: Zone) -> Any:
    rings = zone.rings
    return msg.Zone(
        name=zone.name,
        kind=zone.kind,
        group=zone.union,
        east_m=[float(corner[0]) for ring in rings for corner in ring],
        north_m=[float(corner[1]) for ring in rings for corner in ring],
        ring_sizes=[len(ring) for ring in rings],
        floor_m=_nan_for_none(zone.floor_m),
        ceiling_m=_nan_for_none(zone.ceiling_m),
        circle=[float(x) for x in zone.circle or ()],
    )


def zone_from(message: Any) -> Zone:
    corners = zip(message.east_m, message.north_m, strict=True)
    return Zone.from_json(
        {
            "name": message.name,
            "kind": message.kind,
            "union": message.group,
            "rings": [[next(corners) for _ in range(size)] for size in message.ring_sizes],
            "floor_m": _none_for_nan(message.floor_m),
            "ceiling_m": _none_for_nan(message.ceiling_m),
            "circle": list(message.circle),
        }
    )


def fence_message(fence: Fence) -> Any:
    return msg.Fence(zones=[zone_message(zone) for zone in fence.zones])


def fence_from(message: Any) -> Fence:
    return Fence(map(zone_from, message.zones))


def claim_message(space: Reservation, run_id: str = "", number: int = 0) -> Any:
    return msg.Claim(
        vehicle=space.vehicle,
        run_id=run_id,
        number=number,
        path=_numbers(space.path),
        volume=[zone_message(space.volume)] if space.volume else [],
        radius_m=float(space.radius_m),
    )


def reservation_from(message: Any) -> Reservation:
    volume = zone_from(message.volume[0]) if message.volume else None
    return Reservation(message.vehicle, _corners(message.path), volume, message.radius_m)


def flight_message(flight: Flight) -> Any:
    return msg.Flight(
        vehicle=flight.vehicle,
        pieces=flight.trajectory.to_numbers(),
        lift_end_s=_nan_for_none(flight.lift_end_s),
        touchdown_start_s=_nan_for_none(flight.touchdown_start_s),
        shots=[float(number) for shot in flight.shots for number in shot],
        headings=[float(number) for heading in flight.headings for number in heading],
    )


def flight_from(message: Any) -> Flight:
    return Flight(
        message.vehicle,
        Trajectory.from_numbers(message.pieces),
        _none_for_nan(message.lift_end_s),
        _none_for_nan(message.touchdown_start_s),
        shots=tuple(map(Shot, message.shots[0::2], message.shots[1::2])),
        headings=tuple(map(Heading, message.headings[0::2], message.headings[1::2])),
    )


def grant_request(grant: Grant) -> Any:
    request = filled(srv.Grant.Request(), {k: v for k, v in vars(grant).items() if k != "approved"})
    approved = grant.approved
    if isinstance(approved, Flight):
        request.flight = [flight_message(approved)]
    else:
        request.envelope = [
            msg.Envelope(
                vehicle=approved.vehicle,
                source=approved.source,
                volume=zone_message(approved.volume),
                speed_mps=float(approved.speed_mps),
                duration_s=float(approved.duration_s),
                photos=approved.photos,
            )
        ]
    return request


def grant_from(request: Any) -> Grant:
    approved: Flight | Envelope
    if request.flight:
        approved = flight_from(request.flight[0])
    else:
        e = request.envelope[0]
        volume = zone_from(e.volume)
        approved = Envelope(e.vehicle, e.source, volume, e.speed_mps, e.duration_s, e.photos)
    named = [field.name for field in fields(Grant) if field.name != "approved"]
    return Grant(approved=approved, **{name: getattr(request, name) for name in named})
