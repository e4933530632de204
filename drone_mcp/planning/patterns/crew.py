"""A pattern's vehicles: who takes which part, and how each gets there and home again."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import lap
import numpy as np

from drone_mcp.airspace.terrain import Floats
from drone_mcp.airspace.vectors import ZERO, Vec, at_height, sub, unit
from drone_mcp.motion.clearance import lowest_level
from drone_mcp.motion.headings import Facing
from drone_mcp.motion.legs import CREEP_MPS, can_stop, least_margin
from drone_mcp.planning.detours import in_the_way, with_pads, without_pads
from drone_mcp.planning.following import follow
from drone_mcp.planning.itinerary import (
    Itinerary,
    Stop,
    check_distinct,
    checked_speed,
    parked_under,
)
from drone_mcp.planning.mission import MAX_MISSION_WAYPOINTS, MAX_WAYPOINTS, PATTERN_TURN_M, Pattern
from drone_mcp.planning.patterns.in_step import legs_in_step
from drone_mcp.planning.sortie import fly_alone
from drone_mcp.planning.stagger import layer_cost, layer_height, stagger
from drone_mcp.planning.traffic import ReservedSpace
from drone_mcp.planning.ways import cruising_at, level_view, way_over
from drone_mcp.planning.world import World
from drone_mcp.refusal import Refusal

Part = Sequence[Stop]  # what one vehicle flies of the pattern itself

_INSTANT_S = 1e-6
_LATE_ARRIVAL_ROUNDS = 3


class Crew:
    def __init__(self, pattern: Pattern, world: World) -> None:
        check_distinct(pattern.vehicles)
        for stranger in sorted(pattern.starts.keys() - set(pattern.vehicles)):
            raise Refusal(
                "invalid_mission",
                f"starts: {stranger[:64]!r} is not one of the mission's vehicles.",
                "Remove it, or add it to vehicles.",
            )
        self.world, self.finish = world, pattern.finish
        self.states = {v: world.state(v, pattern.starts.get(v)) for v in pattern.vehicles}
        self.speed_mps = checked_speed(pattern.speed_mps, world.limits)
        self.turn_m = PATTERN_TURN_M if pattern.turn_m is None else pattern.turn_m
        self.obstacles = world.obstacles(self.states)
        self._traffic = ReservedSpace(self.obstacles, world.limits)

    def __len__(self) -> int:
        return len(self.states)

    @property
    def starts(self) -> list[Vec]:
        return [state.start for state in self.states.values() if state]

    @property
    def most_stops(self) -> int:
        return min(MAX_WAYPOINTS, MAX_MISSION_WAYPOINTS // len(self))

    def check_size(self, stops_each: float, remedy: str) -> None:
        if stops_each > (most := self.most_stops):
            raise Refusal(
                "too_large",
                f"The pattern takes {stops_each:,.0f} waypoints a vehicle; the limit is {most:,}.",
                remedy,
            )

    def assign(self, parts: Sequence[Part], first_leads: bool = False) -> dict[str, Part]:
        """The least sum of squared distances, whose straight ways seldom meet."""
        cost = np.zeros((len(self), len(self)))
        for row, state in enumerate(self.states.values()):
            if state:
                cost[row] = [math.dist(state.start, part[0].point) ** 2 for part in parts]
        fixed = int(first_leads)
        chosen = [*range(fixed), *(index + fixed for index in cheapest(cost[fixed:, fixed:]))]
        return {vehicle: parts[index] for vehicle, index in zip(self.states, chosen, strict=True)}

    def way(self, start: Vec, goal: Vec, facing: Facing = None) -> list[Stop]:
        """A way round what is closed, level if the ground allows.

        Without one it is straight, and the preview objects."""
        corners = way_over(self.speed_mps, start, goal, self.world, self.obstacles)
        if corners and corners[-1][2] != start[2]:
            corners.append(at_height(goal, start[2]))
        onward = (corners or [start, goal])[1:]
        return [Stop(corner, self.speed_mps, 0.0, self.turn_m, facing) for corner in onward]

    def is_open(self, places: Sequence[Vec]) -> bool:
        """Whether the legs between these can be flown, clear of other vehicles' space."""
        world, speed_mps = self.world, self.speed_mps
        limits = cruising_at(speed_mps, world.limits)
        spaces = level_view(world, without_pads(self.obstacles))[2]
        closed = in_the_way(spaces, places[0], places[-1], limits)
        own_m = limits.tolerance(speed_mps) + limits.wind.gust_m
        corners = [world.in_site(places[0], speed_mps)]
        for a, b in itertools.pairwise(places):
            if any(space.blocks(a, b, limits.separation_m + own_m) for space in closed):
                return False
            if world.follows:
                corners += follow(a, b, corners[-1][2], speed_mps, world.fence, world.limits)
            else:
                corners.append(b)
        fence, margin_m = world.flyable, max(own_m, least_margin(limits))
        return all(
            fence.admits(a, b, margin_m)
            and can_stop(fence, limits, a, b, unit(sub(b, a)), CREEP_MPS)
            for a, b in itertools.pairwise(corners)
        )

    def each_alone(self, parts: dict[str, Part]) -> list[Itinerary]:
        """Each flies its part at its own time, and only the ways there and back use layers."""
        self._avoid_pads(parts)

        def choices(one: Itinerary) -> Iterator[tuple[float, Itinerary]]:
            part = parts[one.vehicle]
            for cost, rise_m in self._layers(part[0].point):
                stops = [*self._approach(one, part[0], rise_m), *part[1:]]
                if rise_m and one.finish == "return":
                    stops.append(self._above(part[-1], rise_m))
                yield cost, replace(one, stops=tuple(stops))

        plain = [next(choices(self._itinerary(name, part)))[1] for name, part in parts.items()]
        return stagger(plain, choices, self.world, self.obstacles) or plain

    def in_step(self, parts: dict[str, Part]) -> list[Itinerary]:
        """All gather at their first stops, fly the rest as one, and then go home in turn."""
        if len(parts) == 1:
            return self.each_alone(parts)
        self._avoid_pads(parts)
        gathered = self._gather(parts)
        flown = [list(one.stops) for one in gathered]
        _wait_for_last(flown, [self._arrival(one)[0] for one in gathered])
        starts = [self.world.in_site(own[-1].point, own[-1].speed_mps) for own in flown]
        legs = legs_in_step(starts, list(parts.values()), self.world, self.obstacles)
        ones = [
            replace(
                one,
                stops=(*own, *parts[one.vehicle][1:]),
                finish=self.finish,
                in_step=dict(enumerate(timed, len(own))),
            )
            for one, own, timed in zip(gathered, flown, legs, strict=True)
        ]
        return self._disperse(ones) if self.finish == "return" else ones

    def _gather(self, parts: dict[str, Part]) -> list[Itinerary]:
        def choices(one: Itinerary) -> Iterator[tuple[float, Itinerary]]:
            first = parts[one.vehicle][0]
            for cost, rise_m in self._layers(first.point):
                yield cost, replace(one, stops=self._approach(one, first, rise_m), finish="hold")

        plain = [next(choices(self._itinerary(name, part)))[1] for name, part in parts.items()]
        # Those with far to go are settled first, while the places on their way are still empty.
        order = sorted(plain, key=lambda one: -math.dist(one.state.start, one.stops[-1].point))
        settled = stagger(order, choices, self.world, self.obstacles, flies_on=True) or plain
        for _ in range(_LATE_ARRIVAL_ROUNDS):
            late = self._arriving_last(settled)
            again = late and stagger(late, choices, self.world, self.obstacles, flies_on=True)
            if not again:
                break
            settled = again
        return sorted(settled, key=lambda one: list(parts).index(one.vehicle))

    def _arriving_last(self, ones: list[Itinerary]) -> list[Itinerary] | None:
        """Those whose place is above another vehicle wait before they set off. None: none need."""
        arrivals = [self._arrival(one) for one in ones]
        last_s = max(time_s for time_s, _ in arrivals)
        late, others = [], []
        for one, (time_s, tolerance_m) in zip(ones, arrivals, strict=True):
            if self._traffic.in_line_with(one.stops[-1].point, tolerance_m):
                late.append((replace(one, delay_s=one.delay_s + last_s - time_s), last_s - time_s))
            else:
                others.append(replace(one, delay_s=0.0))
        if all(early_s < _INSTANT_S for _, early_s in late):
            return None
        return [*(one for one, _ in late), *others]

    def _arrival(self, one: Itinerary) -> tuple[float, float]:
        """How long after all are up it reaches its last stop, and its tolerance there."""
        sortie = fly_alone(one, self.world, self.obstacles)
        last = sortie.flight.trajectory.segments[-1]
        return last.end_s - sortie.up_s, self.world.limits.tolerance(last.pace_mps)

    def _avoid_pads(self, parts: dict[str, Part]) -> None:
        """Offline, where a vehicle stands is known only once it has its part."""
        ones = [self._itinerary(name, part) for name, part in parts.items()]
        self.obstacles = with_pads(self.world.obstacles(self.states), ones, self.world.limits)

    def _disperse(self, ones: list[Itinerary]) -> list[Itinerary]:
        """The way home is staggered as a mission of its own, which starts in the air."""

        def choices(one: Itinerary) -> Iterator[tuple[float, Itinerary]]:
            for cost, rise_m in self._layers(one.stops[0].point):
                yield cost, replace(one, stops=(self._above(one.stops[0], rise_m),))

        leaving = []
        for one in ones:
            end = one.stops[-1].point
            position = self.world.in_site(end, one.stops[-1].speed_mps)
            state = replace(one.state, position=position, velocity=ZERO, airborne=True)
            arrival = fly_alone(replace(one, finish="hold"), self.world, self.obstacles)
            pace_mps = arrival.flight.trajectory.segments[-1].pace_mps
            stops = (Stop(end, one.speed_mps),)
            alone = replace(one, state=state, stops=stops, delay_s=0, in_step={})
            leaving.append(replace(alone, settling_mps=pace_mps))
        settled = stagger(leaving, choices, self.world, self.obstacles) or leaving
        return [
            replace(one, stops=(*one.stops[:-1], _held(one.stops[-1], home.delay_s), *home.stops))
            for one, home in zip(ones, settled, strict=True)
        ]

    def _itinerary(self, vehicle: str, part: Part) -> Itinerary:
        state = self.states[vehicle] or parked_under(part[0].point, self.world.ground)
        return Itinerary(
            vehicle,
            state,
            tuple(part),
            self.speed_mps,
            self.finish,
            runs=(tuple(part),),
            turn_m=self.turn_m,
        )

    def _layers(self, base: Vec) -> Iterator[tuple[float, float]]:
        """The cost and the rise of the pattern's own height, and of each layer above it."""
        limits = self.world.limits
        base = self.world.in_site(base, self.speed_mps)
        top_m = self.world.ground.above(base, limits.max_agl_m or math.inf)[2]
        room_m = min(self.world.fence.ceiling_m, top_m) - least_margin(limits) - base[2]
        for layer in range(min(len(self), 12) if limits.overflight else 1):
            rise_m = layer * layer_height(self.speed_mps, limits)
            if layer == 0 or rise_m < room_m:
                yield layer_cost(rise_m), rise_m

    def _approach(self, one: Itinerary, first: Stop, rise_m: float) -> tuple[Stop, ...]:
        goal = self._above(first, rise_m).point
        start = at_height(one.state.start, goal[2])
        if not (self.world.ground.flat or self.world.follows):
            start = at_height(start, max(start[2], self._lowest_over(start)))
        level = [Stop(start, self.speed_mps, facing=first.facing)] if one.state.airborne else []
        way = self.way(start, goal, first.facing)
        if way[-1].point[2] != goal[2]:
            way.append(way[-1]._replace(point=goal))
        # It comes down from its layer in a column, which the others' layers keep clear of.
        way[-1] = way[-1]._replace(turn_m=0.0)
        return (*level, *(way if rise_m else way[:-1]), first._replace(speed_mps=self.speed_mps))

    def _lowest_over(self, place: Vec) -> float:
        limits = self.world.limits
        margin_m = max(limits.tolerance(self.speed_mps), least_margin(limits))
        alt_m = lowest_level(self.world.ground, limits, place, place, margin_m)
        return math.ceil(alt_m) if math.isfinite(alt_m) else place[2]

    def _above(self, stop: Stop, rise_m: float) -> Stop:
        return Stop(at_height(stop.point, stop.point[2] + rise_m), self.speed_mps)


def _wait_for_last(flown: list[list[Stop]], times_s: list[float]) -> None:
    last_s = max(times_s)
    for own, time_s in zip(flown, times_s, strict=True):
        own[-1] = _held(own[-1], last_s - time_s)


def _held(stop: Stop, longer_s: float) -> Stop:
    return stop._replace(hold_s=stop.hold_s + longer_s) if longer_s > _INSTANT_S else stop


def cheapest(cost: Floats) -> list[int]:
    """A column for each row, no two the same, with the least sum."""
    if not cost.size:
        return []
    # The solver takes a cost of a million for infinity.
    return [int(column) for column in lap.lapjv(cost / max(cost.max(), 1.0))[1]]
