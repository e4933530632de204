"""The two streams between a safety node and its vehicle node, as `wire`'s flat values."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from drone_mcp import msg
from drone_mcp.model.vehicle import Command, VehicleState
from drone_mcp.motion.trajectory import Motion
from drone_mcp.refusal import Refusal
from drone_mcp.ros.wire import wire_of

SITE_FRAME = "site"
_COMMAND, _STATE = wire_of(msg.VehicleCommand), wire_of(msg.VehicleState)


def command_bytes(command: Command) -> bytes:
    position, velocity, acceleration = command.motion
    motion, corners = (*position, *velocity, *acceleration), (*chain(*command.way_down),)
    return _COMMAND.write((*command[:4], motion, command.yaw_rad, corners, command.way_down_mps))


def command_of(values: Sequence[Any]) -> Command:
    run_id, vehicle_run_id, sequence, kind, x, yaw_rad, corners, way_down_mps = values
    motion = Motion(x[:3], x[3:6], x[6:])
    way_down = tuple(zip(corners[0::3], corners[1::3], corners[2::3], strict=True))
    return Command(run_id, vehicle_run_id, sequence, kind, motion, yaw_rad, way_down, way_down_mps)


def state_bytes(state: VehicleState, stamp: tuple[int, int], camera_problem: str) -> bytes:
    s, problems = state, [(each.code, each.detail, each.remedy) for each in state.problems]
    return _STATE.write(
        (
            *(*stamp, SITE_FRAME, s.run_id, s.simulated, s.connected, s.located, s.has_fix),
            *(s.telemetry_age_s, *s.position, *s.velocity, s.yaw_rad, *s.local_origin),
            *(s.armed, s.airborne, s.mode, s.battery, s.phase, s.sequence, s.fault),
            *(s.fence_digest, problems, s.height_error_m, s.roll_rad, s.pitch_rad),
            *(*s.angular_velocity, s.local_frame, camera_problem),
        )
    )


def state_of(values: Sequence[Any]) -> VehicleState:
    """The message has the same fields in the same order, after a header and with flat vectors."""
    v: Any = tuple(values)
    problems: Any = tuple([Refusal(*each) for each in v[27]])
    parts = (*v[3:9], v[9:12], v[12:15], v[15], v[16:19], *v[19:27], problems, *v[28:31], v[31:34])
    return VehicleState(*parts, *v[34:])
