"""What a safety node flies by itself. Each is a generator that takes one step a tick."""

import math
from collections.abc import Callable, Iterator, Sequence

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.vectors import Vec, add, at_height, norm
from drone_mcp.motion.legs import safe_path
from drone_mcp.motion.reservation import Reservation
from drone_mcp.motion.trajectory import Motion, Trajectory
from drone_mcp.safety.clock import TrajectoryClock, braking_for
from drone_mcp.safety.control import VehicleControl

Steps = Iterator[None]
_STILL_MPS = 0.5
_LEANS_S, _DRIFTS_S, _SWINGS_S = 10.0, 1.5, 2.0


def until(control: VehicleControl, done: Callable[[], bool], timeout_s: float = math.inf) -> Steps:
    end_s = control.now_s + timeout_s
    while not done() and control.now_s < end_s:
        yield


def pause(control: VehicleControl, duration_s: float) -> Steps:
    return until(control, lambda: False, duration_s)


def come_to_rest(control: VehicleControl) -> Steps:
    """After a hold. It swings back a little once it has stopped, so stillness has to last."""
    yield from until(control, lambda: control.taken_up, 1.0)
    still_s, end_s = control.now_s, control.now_s + 10
    while control.now_s - still_s < 0.5 and control.now_s < end_s:
        if control.located and (norm(control.state.velocity) > _STILL_MPS or not control.steerable):
            still_s = control.now_s
        yield


def lift(control: VehicleControl, alt_m: float) -> Steps:
    """The autopilot's part of a take-off. A failure shows as the vehicle node's fault."""
    top = at_height(control.position, alt_m)
    control.order("takeoff", top)
    yield from until(control, lambda: control.taken_up and control.state.phase == "holding")
    # Wind carries a vehicle off as it leaves the ground, until the autopilot has learnt to lean.
    near_m = control.limits.tolerance_m / 2

    def leans() -> bool:
        """A low lift-off is over while the drift has only begun."""
        here = control.position
        soon = add(here, control.state.velocity, _DRIFTS_S)
        return max(math.dist(here, top), math.dist(soon[:2], top[:2])) < near_m

    yield from until(control, leans, _LEANS_S)


def settle(control: VehicleControl, point: Vec, timeout_s: float = 4.0) -> Steps:
    def there() -> bool:
        control.follow(Motion(point))
        return control.lag < 0.4 and norm(control.state.velocity) < _STILL_MPS

    return until(control, there, timeout_s)


def swing_back(control: VehicleControl, point: Vec) -> Steps:
    """After braking onto this point. It passes through it first, and is seconds coming back."""
    swung_s = control.now_s + _SWINGS_S

    def back() -> bool:
        control.follow(Motion(point))
        off_m = math.dist(control.position[:2], point[:2])
        return control.now_s > swung_s and off_m < control.limits.tolerance_m / 3

    return until(control, back, _LEANS_S)


def hover(control: VehicleControl, point: Vec) -> Steps:
    while True:
        control.follow(Motion(point))
        yield


def fly(
    control: VehicleControl, trajectory: Trajectory, paused: Callable[[], object] = bool
) -> Steps:
    top_mps = max(segment.pace_mps for segment in trajectory.segments)
    clock, ticked_s, gate_s = TrajectoryClock(braking_for(top_mps)), control.now_s, math.inf
    while clock.time_s < trajectory.duration_s:
        gate_s = min(gate_s, clock.halt_s) if paused() else math.inf
        clock.advance(control.now_s - ticked_s, control.lag, gate_s)
        ticked_s = control.now_s
        control.follow(trajectory.at(clock.time_s), clock.rate, clock.halting)
        control.progress = min(clock.time_s / trajectory.duration_s, 1.0)
        yield
    yield from settle(control, trajectory.end)


def fly_claimed(control: VehicleControl, trajectory: Trajectory, radius_m: float) -> Steps:
    control.claim(Reservation(control.vehicle.name, trajectory.path, radius_m=radius_m))
    yield from fly(control, trajectory)


def touch_down(control: VehicleControl) -> Steps:
    control.order("land")
    yield from until(control, lambda: control.taken_up and control.state.phase == "ground")


def along(
    control: VehicleControl, corners: Sequence[Vec], speed_mps: float, fence: Fence
) -> Trajectory | None:
    return safe_path(corners, speed_mps, fence, control.limits)
