"""Ways to free ground that keep to the fence and clear of traffic (rules 6, 14 and 15)."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.terrain import FLAT, Terrain
from drone_mcp.airspace.vectors import Vec, add, at_height, sub
from drone_mcp.model.vehicle import LANDING_ROOM_M
from drone_mcp.motion.ground import PAD_M, can_land_at, foot, is_level, spots_near
from drone_mcp.motion.hills import keeps_off_the_ground, levels_to_try, over_the_ground
from drone_mcp.motion.legs import free_leg, least_margin, safe_path
from drone_mcp.motion.routing import find_route
from drone_mcp.motion.trajectory import Trajectory, wait
from drone_mcp.safety.traffic import Obstacle, Traffic

SIDESTEP_MPS = 1.0
RECOVERY_REACH_M = 200.0
_SIDESTEP_M, _NEAR_M = 10.0, 30.0
_BEARINGS = [(math.sin(k * math.tau / 12), math.cos(k * math.tau / 12), 0.0) for k in range(12)]
_STRAIGHT_TRIES, _ROUTED_TRIES, _WIDER_TRIES = 40, 2, 3
# To save this much time, it flies to a spot that is not the nearest.
_WORTH_S = 15.0


class Way(NamedTuple):
    """A flight to a spot, and the column under that spot."""

    trajectory: Trajectory
    speed_mps: float
    ground: Terrain = FLAT

    @classmethod
    def straight_down(cls, here: Vec, ground: Terrain = FLAT) -> "Way":
        return cls(Trajectory([wait(here, 0.0)]), 0.0, ground)

    @property
    def path(self) -> tuple[Vec, ...]:
        return (*self.trajectory.path, foot(self.ground, self.trajectory.end))


def landing_room(limits: Limits) -> float:
    """What a spot keeps from the fence, so that a side-step can end there."""
    return limits.tolerance(SIDESTEP_MPS) + limits.stopping_distance(SIDESTEP_MPS / 2)


def leads_inward(fence: Fence, here: Vec, target: Vec, room_m: float) -> bool:
    """Whether a slow leg ends with this room, and on its way loses none that it had."""
    if not fence.admits(target, target, room_m):
        return False
    if fence.admits(here, here):
        return _keeps_room(fence, here, target, room_m)
    # From outside it may cross the edge once: seen from the target, nothing allowed lies beyond.
    edge = fence.first_breach(target, here) or here
    count = max(1, math.ceil(math.dist(edge, here) / 0.25))
    leg = sub(here, edge)
    beyond = (add(edge, leg, step / count) for step in range(1, count))
    if any(fence.admits(point, point) for point in beyond):
        return False
    # Being in one zone opens no other, which may hold a mast.
    return all(_keeps_room(part, here, target, room_m) for part in fence.kept_to_at(here))


def _keeps_room(fence: Fence, here: Vec, target: Vec, room_m: float) -> bool:
    return fence.admits(here, target, _room_kept(fence, here, room_m))


def _room_kept(fence: Fence, here: Vec, room_m: float) -> float:
    return min(room_m, fence.clearance(here)) - 0.01


@dataclass
class WaySearch:
    here: Vec
    fence: Fence
    limits: Limits
    traffic: Traffic
    obstacles: Sequence[Obstacle]
    speed_mps: float
    # What it must not pass over, besides: `obstacles` alone leave the air above them open.
    columns: Sequence[Obstacle] = ()
    pad: Vec | None = None  # it can stand there, however steep the terrain file has it

    def is_free(self, way: Way) -> bool:
        tolerance_m = self.limits.tolerance(way.speed_mps)
        return self.column_is_free(way.trajectory.end) and not any(
            self._blocks(a, b, tolerance_m) for a, b in itertools.pairwise(way.trajectory.path)
        )

    def column_is_free(self, top: Vec) -> bool:
        margin_m = self.limits.separation_m + self.limits.tolerance_m
        ground = foot(self.fence.ground, top)
        return not any(each.space.blocks(top, ground, margin_m) for each in self.obstacles)

    def here_will_do(self, margin_m: float = LANDING_ROOM_M) -> bool:
        here = self.here
        return can_land_at(self.fence, here, margin_m) and self._is_spot(here)

    def nearest(self) -> Way | None:
        if self.here_will_do(self._descent_room_m):
            return Way.straight_down(self.here, self.fence.ground)
        way = self._to_a_spot()
        if way and way.trajectory.length_m <= _NEAR_M:
            return way
        # A long way is spared only where the wind leaves it on free ground.
        edgy = self.here_will_do(LANDING_ROOM_M + (self.limits.wind.push_m if way else 0.0))
        return Way.straight_down(self.here, self.fence.ground) if edgy else way

    def home(self, pad: Vec) -> Way | None:
        starts = itertools.chain([self.here] * self._has_room(self.here), self._first_steps())
        for start in itertools.islice(starts, _STRAIGHT_TRIES):
            top = at_height(pad, start[2])
            if not (can_land_at(self.fence, top, self.limits.tolerance_m)):
                continue
            if not self.column_is_free(top):
                return None
            if way := self._along(start, (start, top), self.speed_mps):
                return way
            # A stop can leave it nearer to an edge or a vehicle than a route may begin.
            if self._may_begin_route(start):
                return self._routed(start, top)
        return None

    @property
    def _descent_room_m(self) -> float:
        """Its position is off already, and it wanders on the way down. Less is a last resort."""
        return self.limits.tolerance_m + LANDING_ROOM_M

    def _blocks(self, a: Vec, b: Vec, tolerance_m: float) -> bool:
        blocker = self.traffic.blocker
        if self.fence.ground.flat:
            return bool(blocker([*self.obstacles, *self.columns], a, b, tolerance_m))
        # The columns stand at its present height, and a climb does not get over them.
        level = at_height(a, self.here[2]), at_height(b, self.here[2])
        return bool(
            blocker(list(self.obstacles), a, b, tolerance_m)
            or blocker(list(self.columns), *level, tolerance_m)
        )

    def _is_spot(self, top: Vec) -> bool:
        at_pad = self.pad is not None and math.dist(top[:2], self.pad[:2]) <= PAD_M
        return (at_pad or is_level(self.fence.ground, top)) and self.column_is_free(top)

    def _to_a_spot(self) -> Way | None:
        start = self.here if self._has_room(self.here) else next(self._first_steps(), None)
        if start is None:
            return None
        spots = spots_near(self.fence, start, landing_room(self.limits) + 0.05)
        stepped = [start] if can_land_at(self.fence, start, self._descent_room_m) else []
        if self.pad and not self.fence.ground.flat:
            above_pad = at_height(self.pad, start[2])
            spots += [above_pad] * can_land_at(self.fence, above_pad, self.limits.tolerance_m)
            spots.sort(key=lambda spot: math.dist(start, spot))
        free = filter(self._is_spot, [*stepped, *spots])
        blocked = []
        for spot in itertools.islice(free, _STRAIGHT_TRIES):
            near = math.dist(start, spot) <= _SIDESTEP_M
            if way := self._along(start, (start, spot), SIDESTEP_MPS if near else self.speed_mps):
                return self._or_a_quicker(way, start, spots)
            blocked.append(spot)
        tried = blocked[:: max(len(blocked) // _ROUTED_TRIES, 1)][:_ROUTED_TRIES]
        return next(filter(None, (self._routed(start, spot) for spot in tried)), None)

    def _or_a_quicker(self, way: Way, start: Vec, spots: Sequence[Vec]) -> Way:
        """A leg that grazes an edge is flown at a creep, which can outlast the battery."""
        within_s = way.trajectory.duration_s - _WORTH_S
        if within_s < way.trajectory.length_m / way.speed_mps:
            return way
        room_m = _room_kept(self.fence, start, landing_room(self.limits))
        wide = (spot for spot in spots if self.fence.admits(start, spot, room_m))
        for spot in itertools.islice(filter(self._is_spot, wide), _WIDER_TRIES):
            other = self._along(start, (start, spot), self.speed_mps)
            if other and other.trajectory.duration_s < within_s:
                return other
        return way

    def _has_room(self, point: Vec) -> bool:
        return self.fence.admits(point, point, least_margin(self.limits) + 0.01)

    def _first_steps(self) -> Iterator[Vec]:
        """Where it gets room to fly: down, aside, or at worst a little up from a roof."""
        here, fence, limits = self.here, self.fence, self.limits
        room_m = least_margin(limits) + 0.2
        lowest_m = fence.ground.height_at(*here[:2]) + limits.min_alt_m
        under = [slab.high_m - room_m - 0.01 for slab in reversed(fence.slabs)]
        under = [h for h in under if lowest_m <= h < here[2]]
        above = [slab.low_m + room_m + 0.01 for slab in fence.slabs]
        aside = (add(here, bearing, m) for m in (1.5, 4.0, 7.0) for bearing in _BEARINGS)
        steps = itertools.chain(
            (at_height(here, h) for h in under),
            aside,
            (at_height(here, h) for h in above if 0 < h - here[2] < room_m),
            # In a corner between the ceiling and a wall, it takes both.
            (add(add(here, bearing, 2.0), (0, 0, -room_m)) for bearing in _BEARINGS),
            *(self._spots_inside(at_height(here, h)) for h in (here[2], *under[:1])),
        )
        for step in steps:
            high_enough = keeps_off_the_ground(fence.ground, limits, here, step)
            if (
                high_enough
                and leads_inward(fence, here, step, room_m)
                and not self._blocks(here, step, limits.tolerance(SIDESTEP_MPS))
            ):
                yield step

    def _spots_inside(self, around: Vec) -> Iterator[Vec]:
        """For one that is outside, or that wide margins leave farther from room than a step."""
        room_m = landing_room(self.limits) + 0.05
        reach_m = 2 * room_m if self.fence.admits(self.here, self.here) else RECOVERY_REACH_M
        spots = spots_near(self.fence, around, room_m)
        near = (spot for spot in spots if math.dist(spot, self.here) <= reach_m)
        yield from itertools.islice(near, _STRAIGHT_TRIES)

    def _may_begin_route(self, start: Vec) -> bool:
        margin_m = self.limits.separation_m + self.limits.tolerance(self.speed_mps)
        in_the_way = (*self.obstacles, *self.columns)
        return not any(each.space.blocks(start, start, margin_m) for each in in_the_way)

    def _routed(self, start: Vec, top: Vec) -> Way | None:
        limits = self.limits.model_copy(update={"cruise_speed_mps": self.speed_mps})
        for alt_m in levels_to_try(start, top, self.fence, limits):
            columns = (each.space for each in self.columns)
            spaces = [each.space for each in self.obstacles]
            spaces += columns if alt_m == start[2] else (c.at_height(alt_m) for c in columns)
            if not self.limits.overflight:
                spaces = [space.at_height(alt_m) for space in spaces]
            begin = at_height(start, alt_m)
            corners = find_route(begin, top, self.fence, limits, spaces, round_hills=True) or ()
            level = [at_height(corner, start[2]) for corner in corners]
            if level and (way := self._along(start, level, self.speed_mps)):
                return way
        return None

    def _along(self, start: Vec, corners: Sequence[Vec], speed_mps: float) -> Way | None:
        ground = self.fence.ground
        for path in over_the_ground(corners, self.fence, self.limits, speed_mps):
            rest = safe_path(path, speed_mps, self.fence, self.limits)
            # A climb can bring a zone with a floor under it.
            lands = path is corners or can_land_at(self.fence, path[-1], LANDING_ROOM_M)
            if rest and lands and self.is_free(Way(rest, speed_mps, ground)):
                break
        else:
            return None
        far = math.dist(self.here, start) > _SIDESTEP_M
        step_mps = self.limits.cruise_speed_mps if far else SIDESTEP_MPS / 2
        step = free_leg(self.here, start, step_mps, self.limits)
        return Way(Trajectory.chain((*step, *rest.segments)), speed_mps, ground)
