"""The way down that the safety node has handed over, as the vehicle node flies it (rule 14)."""

import math

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.vectors import Vec, at_height
from drone_mcp.motion.flight import HANDOVER_ALT_M
from drone_mcp.motion.legs import free_leg, safe_leg
from drone_mcp.motion.trajectory import Segment, Trajectory, wait

_TO_FIRST_CORNER_MPS = 1.0


def level_part(
    here: Vec, corners: tuple[Vec, ...], speed_mps: float, fence: Fence, limits: Limits
) -> Trajectory:
    """The first corner is where it was expected to come to rest, on a path that was checked."""
    if len(corners) == 1:
        corners = (at_height(corners[0], here[2]),)
    segments: list[Segment] = [wait(here, 0.0)]
    for index, corner in enumerate(corners):
        if math.dist(here, corner) > 0.3:
            leg = safe_leg(here, corner, speed_mps, fence, limits) if index else None
            segments += leg or free_leg(here, corner, _TO_FIRST_CORNER_MPS, limits)
            here = corner
    return Trajectory.chain(segments)


def with_descent(level: Trajectory, limits: Limits) -> Trajectory:
    """On down to where the autopilot takes over."""
    top = level.end
    bottom = at_height(top, min(top[2], HANDOVER_ALT_M))
    return Trajectory.chain(
        (*level.segments, *free_leg(top, bottom, limits.vertical_speed_mps, limits))
    )
