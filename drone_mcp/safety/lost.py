"""What the others make of a vehicle whose safety node they no longer hear."""

import math
from dataclasses import replace
from functools import lru_cache

import shapely

from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.site import Site
from drone_mcp.airspace.vectors import Vec, add, norm
from drone_mcp.airspace.zone import Zone
from drone_mcp.model.status import FENCE_ONLY, VehicleStatus
from drone_mcp.motion.flight import HANDOVER_ALT_M
from drone_mcp.motion.reservation import Reservation

LOST_S = 2.0
# A vehicle that is cut off notices it this much later, and only then begins to stop.
_UNAWARE_S = 2.0
# What is left of its authority can take it round a corner, or away from a standstill.
_AUTHORITY_S = 3.0


def unheard(status: VehicleStatus, silent_s: float, site: Site) -> VehicleStatus:
    """Unknown, at the place where it was last seen. Its clearance may outlast a gap (rule 8)."""
    pauses = site.monitor.lost_station == "hold" and not status.mission_id.startswith(FENCE_ONLY)
    # A second longer than it waits itself, so that a link that returns finds it decided.
    waits = status.cleared and pauses and silent_s < LOST_S + site.limits.land_after_s + 1
    fails = status.cleared and not waits
    lands_in_s = LOST_S + site.limits.land_after_s - silent_s
    hovers = status.airborne and (status.cleared or status.activity == "holding")
    lands = hovers and site.monitor.lost_station == "hold" and lands_in_s > 0
    return replace(
        status,
        run_id="",
        located=False,
        airborne=True,
        ready=False,
        not_ready_reason=f"Its safety node has been silent for {silent_s:.0f} s. Check that "
        "it runs and can be reached.",
        activity="unknown",
        link_age_s=status.link_age_s + silent_s,
        paused="link" if waits else "",
        outcome="failed" if fails else status.outcome,
        reason="Its safety node was lost." if fails else status.reason,
        cause="lost_station" if fails else status.cause,
        waiting="",
        next_action="land" if lands else "",
        next_action_in_s=lands_in_s if lands else math.nan,
    )


def waits_out_a_gap(status: VehicleStatus, limits: Limits) -> bool:
    """The second half of its wait is for the others to get out from under it."""
    in_a_gap = status.paused == "link" and not status.located
    return in_a_gap and status.link_age_s < limits.land_after_s / 2


# Every vehicle near a lost one asks for it several times a second.
@lru_cache(maxsize=256)
def curtain(
    vehicle: str,
    position: Vec,
    velocity: Vec,
    ground_m: float,
    limits: Limits,
    rounded_m: float = 0.0,
) -> Reservation:
    """Where it stops, and all below that."""
    rest = limits.stopping_point(add(position, velocity, _UNAWARE_S), velocity)
    track = shapely.LineString([position[:2], rest[:2]]).buffer(0.1, quad_segs=1)
    # The autopilot finishes a lift-off by itself.
    top_m = max(position[2], rest[2], ground_m + HANDOVER_ALT_M)
    volume = Zone(vehicle, "keep_in", track, ceiling_m=top_m)
    # It flies on for longer than `rounded_m` is reckoned for, by up to four times.
    radius_m = limits.tolerance(norm(velocity)) + 4 * rounded_m
    return Reservation(vehicle, volume=volume, radius_m=radius_m)


def along_its_path(
    straight: Reservation, status: VehicleStatus, path: tuple[Vec, ...], limits: Limits
) -> Reservation:
    """The curtain of one that goes on along this path for a moment."""
    volume, here = straight.volume, shapely.Point(status.position[:2])
    assert volume is not None
    gained_m = limits.acceleration_mps2 * _AUTHORITY_S**2 / 2
    reach_m = norm(status.velocity) * _AUTHORITY_S + gained_m
    near = shapely.LineString([corner[:2] for corner in (*path, path[-1])]).buffer(0.1, quad_segs=1)
    parts = shapely.get_parts(near.intersection(here.buffer(reach_m, quad_segs=4)))
    its_own = [part for part in parts if part.distance(here) <= straight.radius_m]
    outline = shapely.union_all([volume.outline, *its_own]).convex_hull
    assert isinstance(outline, shapely.Polygon)
    highest_m = max(corner[2] for corner in path)
    top_m = min(status.alt_m + limits.vertical_speed_mps * _AUTHORITY_S, highest_m)
    wider = replace(volume, outline=outline, ceiling_m=max(volume.heights[1], top_m))
    return replace(straight, volume=wider)
