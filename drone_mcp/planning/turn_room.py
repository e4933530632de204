"""What a curve keeps clear of besides the fence and the ground, so that no later check objects."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.vectors import Vec, at_height
from drone_mcp.motion.curves import fan_breach
from drone_mcp.motion.drift import short_of_room
from drone_mcp.motion.ground import dead_ends
from drone_mcp.motion.reservation import Reservation
from drone_mcp.motion.trajectory import Segment
from drone_mcp.motion.turns import SPARE_M, CurveTest
from drone_mcp.planning.detours import without_pads
from drone_mcp.planning.world import World


def room_to_turn(world: World, obstacles: Sequence[Reservation]) -> CurveTest:
    """Of dead ends, other vehicles' space and the gusts. Equal tests compare equal."""
    aloft = frozenset(name for name, state in world.vehicles.items() if state.airborne)
    return _Room(world.fence, world.limits, tuple(without_pads(obstacles)), aloft)


@dataclass(frozen=True)
class _Room:
    fence: Fence
    limits: Limits
    others: tuple[Reservation, ...] = field(hash=False)
    aloft: frozenset[str]

    @cached_property
    def _shut_in(self) -> Fence:
        return dead_ends(self.fence, self.limits)

    def __call__(self, curve: Segment, speed_mps: float) -> bool:
        limits, others, aloft, shut_in = self.limits, self.others, self.aloft, self._shut_in
        if not ((gust_m := limits.wind.gust_m) or others or shut_in.zones):
            return True
        own_m = limits.tolerance(speed_mps) + SPARE_M
        apart_m = limits.separation_m + own_m
        reach_m = apart_m + gust_m + curve.top_mps * curve.duration_s
        reach_m += limits.stopping_distance(curve.top_mps)
        near = [other for other in others if _within(other, curve.position, reach_m)]
        # A gust passes over a parked vehicle, and takes no notice of the others' heights.
        blown_into = [o for o in near if o.volume or len(set(o.path)) > 1 or o.vehicle in aloft]

        def line_is_clear(a: Vec, b: Vec) -> bool:
            if not shut_in.admits(a, b, SPARE_M) or any(o.blocks(a, b, apart_m) for o in near):
                return False
            return not gust_m or not (
                short_of_room("", a, b, own_m + gust_m, limits.flyable(self.fence), limits)
                or _over(blown_into, a, b, apart_m + gust_m)
            )

        def above_nobody(a: Vec, b: Vec, _: float, wider_m: float) -> bool:
            return not _over(near, a, b, apart_m + wider_m)

        parts = curve.chords() if near or gust_m or shut_in.zones else ()
        return all(line_is_clear(part.position, part.end) for part in parts) and (
            limits.overflight or not fan_breach(curve, limits, above_nobody)
        )


def _within(space: Reservation, place: Vec, reach_m: float) -> bool:
    (west, south, east, north), (x, y, _) = space.bounds, place
    return max(west - x, x - east, south - y, y - north) < reach_m + space.radius_m


def _over(spaces: Sequence[Reservation], a: Vec, b: Vec, margin_m: float) -> bool:
    return any(s.ground_plan.blocks(at_height(a, 0.0), at_height(b, 0.0), margin_m) for s in spaces)
