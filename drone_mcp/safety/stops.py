"""Landings and returns that do not cause the accident themselves (rule 6)."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.vectors import Vec, add, at_height, sub
from drone_mcp.model.vehicle import LANDING_ROOM_M
from drone_mcp.motion.legs import free_leg
from drone_mcp.motion.reservation import Reservation
from drone_mcp.motion.routing import find_route
from drone_mcp.motion.trajectory import Trajectory, wait
from drone_mcp.safety import maneuvers
from drone_mcp.safety.control import VehicleControl
from drone_mcp.safety.maneuvers import Steps
from drone_mcp.safety.traffic import Obstacle

_SIDESTEP_MPS = 1.0
_SIDESTEPS_M = (2.0, 3.5, 5.0, 7.0, 10.0, 14.0, 20.0, 30.0)
_BEARINGS = [(math.sin(k * math.tau / 12), math.cos(k * math.tau / 12), 0.0) for k in range(12)]
# Long enough for a claim made on another machine at the same moment to arrive.
_CLAIM_TRAVELS_S = 0.5
_RETRY_S = 2.0
_ALL_BUT_DOWN = 0.7  # of the lowest height to fly at
_WAIT_FOR_LOWER_S = 90.0


class Way(NamedTuple):
    """A level flight to a spot, and the column under that spot."""

    trajectory: Trajectory
    speed_mps: float


def land(control: VehicleControl, fence: Fence) -> Steps:
    """Here if the column is free, else at the nearest spot that is. Lower vehicles go first."""
    yield from maneuvers.come_to_rest(control)
    control.note = "It waits for a lower vehicle to land."
    yield from maneuvers.until(control, lambda: not _lower_one_lands(control), _WAIT_FOR_LOWER_S)
    waiting = "It holds until there is a free spot to land on."
    yield from _go_down(
        control, lambda obstacles: _nearest_spot(control, fence, obstacles), waiting
    )


def return_home(control: VehicleControl) -> Steps:
    yield from maneuvers.come_to_rest(control)
    waiting = "It holds until a way home is clear of the fence and of traffic."
    yield from _go_down(control, lambda obstacles: _way_home(control, obstacles), waiting)


def _go_down(
    control: VehicleControl, find: Callable[[list[Obstacle]], Way | None], waiting: str
) -> Steps:
    """Claim first, look again, then go: of two vehicles that chose at once, both see the other."""
    name, traffic = control.vehicle.name, control.traffic
    # All but down, it would scrape along the ground, and no stop may climb.
    while not (control.located and control.position[2] < _ALL_BUT_DOWN * control.limits.min_alt_m):
        way = find(traffic.obstacles(name, control.now_s))
        if way:
            path = (*way.trajectory.path, at_height(way.trajectory.end, 0.0))
            control.claim(Reservation(name, path, radius_m=control.limits.tolerance(way.speed_mps)))
            yield from maneuvers.pause(control, _CLAIM_TRAVELS_S)
            claims = [found for found in traffic.obstacles(name, control.now_s) if not found.body]
            if _is_free(control, way, claims):
                control.note = ""
                if way.speed_mps:
                    yield from maneuvers.fly(control, way.trajectory)
                break
            control.claim(None)
        control.note = waiting
        # Each vehicle waits for a time of its own, so two that clashed do not clash again.
        yield from maneuvers.pause(control, _RETRY_S + 0.7 * (control.vehicle.system_id % 7))
    control.note = ""
    yield from maneuvers.touch_down(control)


def _is_free(control: VehicleControl, way: Way, obstacles: list[Obstacle]) -> bool:
    limits, path = control.limits, way.trajectory.path
    tolerance_m = limits.tolerance(way.speed_mps)
    legs = itertools.pairwise(path)
    return _column_is_free(control, path[-1], obstacles) and not any(
        control.traffic.blocker(obstacles, a, b, tolerance_m) for a, b in legs
    )


def _column_is_free(control: VehicleControl, top: Vec, obstacles: list[Obstacle]) -> bool:
    margin_m = control.limits.separation_m + control.limits.tolerance_m
    ground = at_height(top, 0.0)
    return not any(obstacle.space.blocks(top, ground, margin_m) for obstacle in obstacles)


def _lower_one_lands(control: VehicleControl) -> bool:
    here = control.position
    reach_m = control.limits.separation_m + 2 * control.limits.tolerance_m
    return any(
        other.activity == "landing" and other.airborne and other.alt_m < here[2] - 1
        for other in control.traffic.near(control.vehicle.name, here, reach_m, control.now_s)
    )


def _nearest_spot(control: VehicleControl, fence: Fence, obstacles: list[Obstacle]) -> Way | None:
    here = control.position
    in_place = Way(Trajectory([wait(here, 0.0)]), 0.0)
    ground = at_height(here, 0.0)
    # Outside the fence, straight down is all that is left.
    outside = not fence.admits(here, here)
    will_do = outside or fence.admits(here, ground, LANDING_ROOM_M)
    will_do = will_do and _is_free(control, in_place, obstacles)
    # It wanders on the way down, so nearer to an edge than the tolerance is a last resort.
    if will_do and (outside or fence.admits(here, ground, control.limits.tolerance_m)):
        return in_place
    for spot in _spots_around(here) if control.located else ():
        if fence.admits(spot, at_height(spot, 0.0), control.limits.tolerance_m):
            trajectory = _sidestep(control, fence, here, spot)
            if trajectory and _is_free(control, Way(trajectory, _SIDESTEP_MPS), obstacles):
                return Way(trajectory, _SIDESTEP_MPS)
    if will_do:
        return in_place
    return _way_home(control, obstacles) if fence is control.fence else None


def _spots_around(here: Vec) -> Iterator[Vec]:
    return (add(here, bearing, reach_m) for reach_m in _SIDESTEPS_M for bearing in _BEARINGS)


def _sidestep(control: VehicleControl, fence: Fence, here: Vec, spot: Vec) -> Trajectory | None:
    trajectory = maneuvers.along(control, (here, spot), _SIDESTEP_MPS, fence)
    if trajectory is None and moves_inward(control, fence, here, spot):
        return Trajectory.chain(free_leg(here, spot, _SIDESTEP_MPS / 2, control.limits))
    return trajectory


def moves_inward(control: VehicleControl, fence: Fence, here: Vec, target: Vec) -> bool:
    """Whether a slow leg ends well inside the fence, and on its way loses no room that it had."""
    limits = control.limits
    room_m = limits.tolerance(_SIDESTEP_MPS) + limits.stopping_distance(_SIDESTEP_MPS / 2)
    if not fence.admits(target, target, room_m):
        return False
    if fence.admits(here, here):
        return fence.admits(here, target, min(room_m, fence.clearance(here)) - 0.01)
    # From outside it may cross the edge once: seen from the target, nothing allowed lies beyond.
    edge = fence.first_breach(target, here) or here
    count = max(1, math.ceil(math.dist(edge, here) / 0.25))
    leg = sub(here, edge)
    beyond = (add(edge, leg, step / count) for step in range(1, count))
    return not any(fence.admits(point, point) for point in beyond)


def _way_home(control: VehicleControl, obstacles: list[Obstacle]) -> Way | None:
    here, limits, fence = control.position, control.limits, control.fence
    home = at_height(control.vehicle.pad, here[2])
    column_allowed = fence.admits(home, control.vehicle.pad, limits.tolerance_m)
    if not (control.located and column_allowed and _column_is_free(control, home, obstacles)):
        return None
    speed_mps = limits.cruise_speed_mps
    trajectory = maneuvers.along(control, (here, home), speed_mps, fence)
    if trajectory and _is_free(control, Way(trajectory, speed_mps), obstacles):
        return Way(trajectory, speed_mps)
    spaces = [obstacle.space for obstacle in obstacles]
    # A stop can leave it nearer to an edge or a vehicle than a route may begin.
    starts = [here, *(add(here, bearing, 4.0) for bearing in _BEARINGS[::2])]
    margin_m = limits.separation_m + limits.tolerance(speed_mps)
    for start in starts:
        roomy = fence.admits(start, start, limits.tolerance(_SIDESTEP_MPS) + 0.1)
        if not roomy or any(space.blocks(start, start, margin_m) for space in spaces):
            continue
        step = (
            _sidestep(control, fence, here, start) if start != here else Trajectory([wait(here, 0)])
        )
        if step is None or control.traffic.blocker(
            obstacles, here, start, limits.tolerance(speed_mps)
        ):
            continue
        corners = find_route(start, home, fence, limits, spaces)
        route = maneuvers.along(control, corners, speed_mps, fence) if corners else None
        way = route and Way(Trajectory.chain(step.segments + route.segments), speed_mps)
        return way if way and _is_free(control, way, obstacles) else None
    return None
