"""What a preview says of the ground."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from drone_mcp.airspace.terrain import Terrain
from drone_mcp.airspace.zone import Zone
from drone_mcp.motion.clearance import agl_band, is_upright
from drone_mcp.motion.flight import Flight
from drone_mcp.motion.legs import least_margin
from drone_mcp.planning.following import slack
from drone_mcp.planning.world import World

_PROFILE_STEP_M = 2.0
_MOST_PROFILE_POINTS = 1_500  # for one vehicle; a fleet shares ten times as many


def agl_range(flight: Flight, ground: Terrain) -> tuple[float, float]:
    """Its least and greatest height above the ground, but for its take-off and its landing."""
    path = flight.trajectory.path
    lands, lifts = flight.touchdown_start_s is not None, flight.lift_end_s is not None
    if ground.flat:
        heights = [corner[2] for corner in path[lifts : len(path) - lands] or path]
        return min(heights), max(heights)
    heights = [ground.agl(corner) for corner in path[lifts : len(path) - lands] or path]
    for upright, legs in itertools.groupby(itertools.pairwise(path), lambda leg: is_upright(*leg)):
        if not upright:
            starts, ends = zip(*legs, strict=True)
            heights += ground.agl_over([starts[0], *ends])
    return min(heights), max(heights)


def ground_profile(
    points: Sequence[tuple[float, float, float, float]], ground: Terrain, vehicles: int
) -> list[tuple[float, float]]:
    """The time and the height of the ground under a path's points, for drawing."""
    if ground.flat:
        return []
    time_s, east_m, north_m, _ = np.array(points).T
    flown_m = np.r_[0.0, np.hypot(np.diff(east_m), np.diff(north_m)).cumsum()]
    most = _MOST_PROFILE_POINTS * 10 // max(vehicles, 10)
    marks_m = np.linspace(0, flown_m[-1], min(math.ceil(flown_m[-1] / _PROFILE_STEP_M), most) + 1)
    # It starts and ends with a time in one place, which distances alone would skip.
    ends = [0, flown_m.searchsorted(0.0, "right") - 1, flown_m.searchsorted(flown_m[-1]), -1]
    times = np.unique(np.r_[np.interp(marks_m, flown_m, time_s), time_s[ends]].round(2))
    heights = ground.heights_at(np.interp(times, time_s, east_m), np.interp(times, time_s, north_m))
    known = ~np.isnan(heights)
    return list(zip(times[known].tolist(), (heights[known].round(1) + 0.0).tolist(), strict=True))


def following_assumptions(heights: Sequence[float], world: World, turns: bool = False) -> list[str]:
    if not world.follows:
        return []
    text = (
        f"Heights follow the ground, in straight legs up to {slack(max(heights)):.0f} m above "
        f"those asked for{'' if turns else ', with a brief stop at each bend'}."
    )
    return [text]


def ground_assumption(world: World) -> str:
    ground, limits = world.ground, world.limits
    if ground.flat:
        return "The ground is flat, and nothing stands in the way but what the fence shows."
    if ground.modelled:
        return (
            f"The ground is that of {ground.name or 'a terrain model'}, kept "
            f"{limits.min_clearance_m:g} m away. A terrain model can be metres wrong, and shows "
            "no trees, wires or buildings."
        )
    return (
        f"The ground is known only at the pads, which lie at {ground.lowest_m:g} to "
        f"{ground.highest_m:g} m. Elsewhere it is taken to be as high as the nearest pad, and may "
        "be higher: check the heights against the real slope."
    )


def envelope_agl(volume: Zone, world: World) -> tuple[float, float]:
    """The least and the greatest height above the ground to which it may be steered."""
    ground, limits = world.ground, world.limits
    greatest_m = volume.heights[1] - ground.range_in(volume.outline)[0]
    least_m = limits.min_clearance_m if ground.modelled else limits.min_alt_m
    return least_m, min(greatest_m, limits.max_agl_m or math.inf)


def envelope_ground_assumptions(volume: Zone, world: World) -> list[str]:
    if world.ground.flat:
        return []
    lowest_m, highest_m = world.ground.range_in(volume.outline)
    text = (
        f"The ceiling is level, {volume.heights[1]:g} m above the origin, and the ground under "
        f"it lies at {lowest_m:.0f} to {highest_m:.0f} m."
    )
    if highest_m + room_to_fly(world) > volume.heights[1]:
        text += " Where the ground comes too near the ceiling, it cannot fly."
    return [text]


def room_to_fly(world: World) -> float:
    """The least height of a ceiling above the ground."""
    limits, margin_m = world.limits, least_margin(world.limits)
    return max(agl_band(world.ground, limits, margin_m)[0], limits.min_alt_m) + margin_m
