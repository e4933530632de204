"""The way between two stops: round what is closed, and over the ground."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.terrain import FLAT
from drone_mcp.airspace.vectors import Vec, at_height
from drone_mcp.motion.clearance import agl_band, lowest_level
from drone_mcp.motion.flight import HANDOVER_ALT_M
from drone_mcp.motion.legs import least_margin, safe_path
from drone_mcp.motion.reservation import Reservation
from drone_mcp.motion.routing import find_route
from drone_mcp.planning.detours import in_the_way
from drone_mcp.planning.following import fence_from_ground, follow, space_from_ground
from drone_mcp.planning.world import World


def route_at(
    speed_mps: float, start: Vec, goal: Vec, world: World, obstacles: Sequence[Reservation]
) -> list[Vec] | None:
    """`find_route`, with the room that this speed needs, in the heights of the stops."""
    fence, limits, obstacles = level_view(world, obstacles)
    limits = cruising_at(speed_mps, limits)
    closed = in_the_way(obstacles, start, at_height(goal, start[2]), limits)
    return find_route(start, goal, fence, limits, closed)


def level_view(
    world: World, obstacles: Sequence[Reservation]
) -> tuple[Fence, Limits, Sequence[Reservation]]:
    """What a way meets between stops of one height."""
    if not world.follows:
        return world.flyable, world.limits, obstacles
    limits = _unbounded(world.limits)
    spaces = [space_from_ground(space, world.ground) for space in obstacles]
    return limits.flyable(fence_from_ground(world.fence)), limits, spaces


def way_over(
    speed_mps: float, start: Vec, goal: Vec, world: World, obstacles: Sequence[Reservation]
) -> list[Vec] | None:
    """`route_at`, which first climbs where the ground is in the way.

    Where no one height will do, it follows the ground.
    """
    way = route_at(speed_mps, start, goal, world, obstacles)
    if way or world.follows or world.ground.flat:
        return way
    ground, limits, fence = world.ground, world.limits, world.flyable
    bare = replace(world, fence=_without_ground(world.fence), limits=_unbounded(limits))
    margin_m = max(limits.tolerance(speed_mps), least_margin(limits))
    alt_m = start[2]
    # A way round a zone may lead over higher ground, and a higher way round fewer zones.
    for _ in range(3):
        way = route_at(speed_mps, at_height(start, alt_m), goal, bare, obstacles)
        legs = itertools.pairwise(way or [start, goal])
        needed_m = max(lowest_level(ground, limits, a, b, margin_m) for a, b in legs)
        # Of the ground between two pads, only their own heights are known.
        needed_m += 0.0 if ground.modelled else HANDOVER_ALT_M
        if needed_m <= alt_m or math.isinf(needed_m):
            break
        alt_m = float(math.ceil(needed_m))
    if way and safe_path(way := list(dict.fromkeys([start, *way])), speed_mps, fence, limits):
        return way
    least_m, most_m = agl_band(ground, limits, margin_m)
    agl_m = min(max(ground.agl(start), least_m), most_m)
    plan = route_at(
        speed_mps, at_height(start, agl_m), goal, replace(world, follows=True), obstacles
    )
    way = [start]
    for a, b in itertools.pairwise([plan[0], *plan] if plan else ()):
        way += follow(a, b, way[-1][2], speed_mps, world.fence, limits)
    return way if plan and safe_path(way, speed_mps, fence, limits) else None


@lru_cache(maxsize=4)
def _without_ground(fence: Fence) -> Fence:
    return fence.on(FLAT)


def _unbounded(limits: Limits) -> Limits:
    return limits.model_copy(update={"max_agl_m": None})


def cruising_at(speed_mps: float, limits: Limits) -> Limits:
    return limits.model_copy(update={"cruise_speed_mps": speed_mps})
