"""Legs that follow the ground (`alt_ref: ground`), with few corners, since each slows it.

In such a mission a place's height is that above the ground, until `over_ground` and `follow` turn
it into the site's. A leg stays between the height asked for and a little above it. Both only
propose: `safe_leg` checks what they give like any other leg.
"""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.terrain import Floats, Terrain
from drone_mcp.airspace.vectors import Vec, at_height
from drone_mcp.airspace.zone import Zone
from drone_mcp.motion.clearance import agl_band, is_upright
from drone_mcp.motion.corridor import fewest_corners
from drone_mcp.motion.legs import CREEP_MPS, least_margin
from drone_mcp.motion.reservation import Reservation

_LEAST_SLACK_M, _SLACK_SHARE = 4.0, 0.2
_SAMPLE_M, _MOST_SAMPLES = 1.0, 4_000
_SPARE_M = 0.1
# How far a flight that turns may pass from a bend that the ground asks for.
BEND_TURN_M = 0.25


def slack(agl_m: float) -> float:
    """How far above the height asked for a leg may lie, to save corners."""
    return max(_LEAST_SLACK_M, _SLACK_SHARE * agl_m)


@lru_cache(maxsize=8192)
def over_ground(place: Vec, speed_mps: float, fence: Fence, limits: Limits) -> Vec:
    """The place in site heights, moved up or down only where a slope beside it needs that."""
    ground, margin_m = fence.ground, _margin(speed_mps, limits)
    if _far_from_limits(place, place, margin_m + _SAMPLE_M, margin_m, ground, limits):
        return ground.above(place, place[2])
    low, _ = _within_limits(np.array([place]), margin_m + _SAMPLE_M, margin_m, ground, limits)
    return at_height(place, float(low[0]))


@lru_cache(maxsize=8192)
def follow(
    a: Vec, b: Vec, start_m: float, speed_mps: float, fence: Fence, limits: Limits
) -> tuple[Vec, ...]:
    """The corners after `a`, which the vehicle leaves at the site height `start_m`."""
    end = over_ground(b, speed_mps, fence, limits)
    if is_upright(a, b):
        return (end,)
    length_m = math.dist(a[:2], b[:2])
    count = min(math.ceil(length_m / _SAMPLE_M), _MOST_SAMPLES)
    places = np.linspace(a, b, count + 1)
    low, high = _corridor(places, max(length_m / count, _SAMPLE_M), speed_mps, fence, limits)
    low[-1] = high[-1] = end[2]
    corners = fewest_corners(low, high, start_m)
    bends = ((float(places[i, 0]), float(places[i, 1]), alt_m) for i, alt_m in corners)
    return (*bends, end)


def _corridor(
    places: Floats, step_m: float, speed_mps: float, fence: Fence, limits: Limits
) -> tuple[Floats, Floats]:
    """The lowest and the highest site height at each of a straight row of places."""
    ground, (east_m, north_m, agl_m) = fence.ground, places.T
    margin_m = _margin(speed_mps, limits)
    # The ground counts out to the next place, so that nothing between two is missed.
    reach_m = margin_m + step_m
    if _far_from_limits(places[0].tolist(), places[-1].tolist(), reach_m, margin_m, ground, limits):
        low, cap = ground.heights_at(east_m, north_m) + agl_m, np.full(1, np.inf)
    else:
        low, cap = _within_limits(places, reach_m, margin_m, ground, limits)
    slack_m = np.maximum(_LEAST_SLACK_M, _SLACK_SHARE * agl_m)
    high = np.fmin(low + slack_m, np.fmin(cap, fence.ceiling_m - margin_m))
    return low, np.where(high > low + _SPARE_M, high, low + 1.0)


def _margin(speed_mps: float, limits: Limits) -> float:
    return max(limits.tolerance(speed_mps), least_margin(limits)) + _SPARE_M


def _far_from_limits(
    a: Vec, b: Vec, reach_m: float, margin_m: float, ground: Terrain, limits: Limits
) -> bool:
    """Whether no slope beside this leg is steep enough for `_within_limits` to change it."""
    least_m, most_m = agl_band(ground, limits, margin_m)
    rise_m, top_m = ground.most_rise(a, b, reach_m) + _SPARE_M, max(a[2], b[2])
    return least_m + rise_m < min(a[2], b[2]) and top_m + slack(top_m) + rise_m < most_m


def _within_limits(
    places: Floats, reach_m: float, margin_m: float, ground: Terrain, limits: Limits
) -> tuple[Floats, Floats]:
    """The site heights asked for, moved to keep both limits, and the most that max_agl_m allows."""
    east_m, north_m, agl_m = places.T
    least_m, most_m = agl_band(ground, limits, margin_m)
    creep_least_m, creep_most_m = agl_band(ground, limits, limits.tolerance(CREEP_MPS))
    lowest, highest = ground.ranges_round(east_m, north_m, reach_m)
    under = ground.heights_at(east_m, north_m) if ground.modelled else highest
    # Where the ground is not known, any height will do: the leg is refused there.
    asked = np.nan_to_num(under) + agl_m
    # A height that breaks a limit by itself is left as it is, for the preview to say so.
    floor = np.where(agl_m >= creep_least_m, highest + np.minimum(least_m, agl_m), -np.inf)
    cap = np.where(agl_m <= creep_most_m, lowest + np.maximum(most_m, agl_m), np.inf)
    return np.fmax(np.fmin(asked, cap - _LEAST_SLACK_M), floor), cap


@lru_cache(maxsize=8)
def fence_from_ground(fence: Fence) -> Fence:
    """Roughly the fence over ground pressed flat, in which a level way is one that follows it."""
    return Fence(_from_ground(zone, zone.kind == "keep_out", fence.ground) for zone in fence.zones)


@lru_cache(maxsize=1024)
def space_from_ground(space: Reservation, ground: Terrain) -> Reservation:
    """The same for another vehicle's space."""
    path = tuple(at_height(corner, ground.agl(corner)) for corner in space.path)
    return replace(
        space, path=path, volume=space.volume and _from_ground(space.volume, True, ground)
    )


def _from_ground(zone: Zone, closed: bool, ground: Terrain) -> Zone:
    """What is closed grows. So does a keep-in zone, as one hilltop must not close all of it."""
    lowest_m, highest_m = ground.range_in(zone.outline)
    floor_m, ceiling_m = zone.heights
    floor_m, ceiling_m = floor_m - highest_m, ceiling_m - lowest_m
    floor_m -= slack(floor_m) if closed and floor_m > 0 else 0.0
    return replace(
        zone,
        floor_m=floor_m if floor_m > 0 else None,
        ceiling_m=ceiling_m if math.isfinite(ceiling_m) else None,
    )
