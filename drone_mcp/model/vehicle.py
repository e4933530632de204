"""What passes between a safety node and its vehicle node."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.vectors import ZERO, Vec, add, norm, scale, unit
from drone_mcp.motion.trajectory import Motion, Segment
from drone_mcp.refusal import Refusal

BRAKE_MPS2 = 2.0
# An autopilot brakes on for a moment after its setpoint has stopped slowing.
SETTLE_S = 1.0
LANDING_ROOM_M = 0.5
# A stop keeps the height of a level flight, unless the vehicle has been pushed this far from it.
LEVEL_MPS, SAME_HEIGHT_M = 0.01, 1.5
# From a decision to brake until the autopilot acts on it.
_BRAKE_DELAY_S = 0.5


@dataclass(frozen=True)
class VehicleState:
    """msg/VehicleState.msg describes the fields. The defaults stand for "not heard from"."""

    run_id: str = ""
    simulated: bool = False
    connected: bool = False
    located: bool = False
    has_fix: bool = False
    telemetry_age_s: float = math.inf
    position: Vec = ZERO
    velocity: Vec = ZERO
    yaw_rad: float = 0.0
    local_origin: Vec = ZERO
    armed: bool = False
    airborne: bool = True
    mode: str = ""
    battery: float = math.nan
    phase: str = "ground"
    sequence: int = 0
    fault: str = ""
    fence_digest: str = ""
    problems: tuple[Refusal, ...] = ()
    height_error_m: float = math.nan
    roll_rad: float = 0.0
    pitch_rad: float = 0.0
    angular_velocity: Vec = ZERO
    local_frame: str = ""
    camera_problem: str = ""


class Command(NamedTuple):
    """msg/VehicleCommand.msg describes the fields."""

    run_id: str = ""
    vehicle_run_id: str = ""
    sequence: int = 0
    kind: str = "idle"
    motion: Motion = Motion(ZERO)
    yaw_rad: float = math.nan
    way_down: tuple[Vec, ...] = ()
    way_down_mps: float = 0.0


def braking(position: Vec, velocity: Vec) -> Segment:
    """Slowing to rest along the velocity."""
    speed = norm(velocity)
    return Segment(
        0, speed / BRAKE_MPS2, position, velocity, scale(unit(velocity), -BRAKE_MPS2), speed
    )


def braking_point(position: Vec, velocity: Vec) -> Vec:
    """The farthest that a vehicle gets when it is told to hold now."""
    return add(position, velocity, _BRAKE_DELAY_S + norm(velocity) / (2 * BRAKE_MPS2))


def sweep_m(velocity: Vec) -> float:
    """How far it gets in a second's flight and the braking after that."""
    speed = norm(velocity)
    return speed * (1 + _BRAKE_DELAY_S + speed / (2 * BRAKE_MPS2))


def may_land_blind(here: Vec, fence: Fence, others: Iterable[Vec], limits: Limits) -> bool:
    """For a vehicle node with no way down: not onto a keep-out zone, nor onto a vehicle."""
    apart_m = limits.separation_m + limits.tolerance_m
    if any(other[2] < here[2] and math.dist(other[:2], here[:2]) < apart_m for other in others):
        return False
    return not fence.admits(here, here) or fence.admits(
        here, fence.ground.under(here), LANDING_ROOM_M
    )
