"""From itineraries to all that is flown: take-off, every leg, the way home and the landing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

from drone_mcp.airspace.vectors import Vec, at_height, describe
from drone_mcp.motion.clearance import agl_band, is_upright, lowest_level
from drone_mcp.motion.flight import HANDOVER_ALT_M, LIFT_S, TOUCHDOWN_S, Flight
from drone_mcp.motion.ground import PAD_M, STEEPEST_DEG, foot, handover_agl, is_level
from drone_mcp.motion.headings import Facing
from drone_mcp.motion.legs import CREEP_MPS, least_margin
from drone_mcp.motion.reservation import Reservation
from drone_mcp.motion.trajectory import Trajectory, glide, wait
from drone_mcp.motion.turns import CurveTest, Leg, Waypoint, anywhere, fly_through
from drone_mcp.planning.following import BEND_TURN_M, follow
from drone_mcp.planning.itinerary import Itinerary, Stop
from drone_mcp.planning.timeline import Timeline
from drone_mcp.planning.turn_room import room_to_turn
from drone_mcp.planning.ways import way_over
from drone_mcp.planning.world import World

_SLOWEST_COLUMN_MPS = 0.3
_FEELING_MPS = 0.5  # at which an autopilot comes down to the ground


class Trespass(NamedTuple):
    """A part of a flight that the fence or the ground does not allow."""

    what: str
    start: Vec
    end: Vec
    start_s: float
    fault: str = ""  # what is wrong with the ground at `end`, where no leg is to blame


@dataclass(frozen=True)
class Sortie:
    itinerary: Itinerary
    flight: Flight
    up_s: float  # when every vehicle of the mission is up; 0 where each goes in its own time
    return_start_s: float | None
    descent_start_s: float | None
    trespasses: tuple[Trespass, ...]
    detour: bool  # the way home is not straight
    climbed_s: float = 0.0  # when it is up itself
    done_s: tuple[float, ...] = ()  # when each stop is passed, or done with its hold


def fly_together(
    itineraries: Sequence[Itinerary], world: World, obstacles: Sequence[Reservation]
) -> list[Sortie]:
    builders = [_Builder(one, world) for one in ease_columns(itineraries, world)]
    for builder in builders:
        builder.take_off()
    up_s = max(builder.clock_s for builder in builders)
    return [builder.fly_on(up_s, obstacles) for builder in builders]


def fly_alone(itinerary: Itinerary, world: World, obstacles: Sequence[Reservation]) -> Sortie:
    """For a search. Its legs are kept in `world.timed`, as most will be flown again."""
    builder = _Builder(itinerary, world, keeps=True)
    builder.take_off()
    return builder.fly_on(builder.clock_s, obstacles)


def ease_columns(itineraries: Sequence[Itinerary], world: World) -> list[Itinerary]:
    """Slows climbs and descents beside a close neighbour, so that both tolerances fit."""
    own = {one.vehicle for one in itineraries}
    idle = [state.position for name, state in world.vehicles.items() if name not in own]
    climbs = _column_speeds([one.state.start for one in itineraries] + idle, world)
    descents = _column_speeds([one.landing_place for one in itineraries] + idle, world)
    return [
        replace(one, climb_mps=climb, descent_mps=descent)
        for one, climb, descent in zip(itineraries, climbs, descents, strict=False)
    ]


def _column_speeds(places: Sequence[Vec], world: World) -> list[float | None]:
    limits = world.limits
    if len(places) < 2 or limits.tolerance_s == 0:
        return [None] * len(places)
    points = np.asarray(shapely.points(np.array(places)[:, :2]))
    (which, _), gaps_m = shapely.STRtree(points).query_nearest(
        points, return_distance=True, exclusive=True, all_matches=False
    )
    speeds = np.full(len(places), np.inf)
    speeds[which] = ((gaps_m - limits.separation_m) / 2 - limits.tolerance_m) / limits.tolerance_s
    eased = np.floor(speeds * 10 - 1e-6) / 10
    helps = (eased >= _SLOWEST_COLUMN_MPS) & (speeds <= limits.vertical_speed_mps)
    return [float(speed) if use else None for speed, use in zip(eased, helps, strict=True)]


class _Move(NamedTuple):
    what: str
    start: Vec
    to: Waypoint
    facing: Facing
    ends_a_stop: bool = False


class _Builder:
    def __init__(self, itinerary: Itinerary, world: World, keeps: bool = False) -> None:
        self._itinerary, self._world, self._keeps = itinerary, world, keeps
        self._here = itinerary.state.start
        self._place = world.as_stop(self._here)  # the same, in the heights of the stops
        self._line = Timeline(itinerary.settling_mps, world.limits)
        self._ahead: list[_Move] = []  # since it last rested, and not timed yet
        self._room: CurveTest = anywhere
        self._done_s: list[float] = []
        self._trespasses: list[Trespass] = []
        # Gusts that outrun a vehicle would blow it into one that waits above the next pad.
        self._in_own_time = bool(world.limits.wind.gust_m)
        self._grounded_s = 0.0
        self._has_set_off = not itinerary.state.airborne

    @property
    def clock_s(self) -> float:
        return self._line.clock_s

    def take_off(self) -> None:
        itinerary, nose, steered_s = self._itinerary, self._line.nose, 0.0
        if not itinerary.state.airborne:
            if self._in_own_time:
                self._grounded_s = itinerary.delay_s
                self._wait(self._grounded_s)
            top, ground_m = self._top_of_climb(), self._here[2]
            self._glide("The take-off", min(ground_m + HANDOVER_ALT_M, top[2]), LIFT_S)
            steered_s = self.clock_s
            self._leg("The take-off", top, self._column_speed(itinerary.climb_mps))
        if (first := itinerary.stops[0]).facing is not None:
            nose.begin(steered_s)
            leg_s = math.dist(self._here[:2], first.point[:2]) / first.speed_mps
            self._wait(nose.turning_s(self.clock_s) - leg_s)

    def _top_of_climb(self) -> Vec:
        """At the first stop's height, or higher where it could not set off from there."""
        world, (first, speed_mps, *_) = self._world, self._itinerary.stops[0]
        self._place = at_height(self._here, first[2])
        top = world.in_site(self._place, speed_mps)
        if world.ground.flat or (is_upright(top, first) and top[2] > self._here[2]):
            return top
        return at_height(top, max(top[2], self._clear_level(speed_mps)))

    def _clear_level(self, speed_mps: float) -> float:
        """The least height from which it can set off. Where none is known, any will do."""
        limits, here = self._world.limits, self._here
        margin_m = max(limits.tolerance(speed_mps), least_margin(limits))
        alt_m = lowest_level(self._world.ground, limits, here, here, margin_m)
        return alt_m if math.isfinite(alt_m) else here[2] + HANDOVER_ALT_M

    def fly_on(self, up_s: float, obstacles: Sequence[Reservation]) -> Sortie:
        itinerary = self._itinerary
        climbed_s, up_s = self.clock_s, 0.0 if self._in_own_time else up_s
        self._wait(up_s - self.clock_s)
        self._wait(itinerary.delay_s - self._grounded_s)
        if itinerary.turns:
            self._room = room_to_turn(self._world, obstacles)
        for index, stop in enumerate(itinerary.stops):
            self._visit(index, stop)

        return_start_s = descent_start_s = touchdown_start_s = None
        way: list[Vec] = []
        if itinerary.finish == "return":
            way = self._way_home(obstacles)
            for corner in way[1:]:
                home = Stop(corner, itinerary.speed_mps, 0.0, itinerary.turn_m, itinerary.facing)
                self._fly_to("The way home", home)
            self._come_to_rest()
            return_start_s = self._done_s[-1]
        ground_m = self._world.ground.under(self._here)[2]
        if itinerary.finish == "hold":
            self._check_column("The landing that follows its final hold", ground_m)
            self._check_spot("The landing that follows its final hold")
            self._wait(0.0 if self._line.segments else 1.0)
        else:
            descent_start_s = self.clock_s
            handover = at_height(self._here, min(self._handover_m(ground_m), self._here[2]))
            self._leg("The landing", handover, self._column_speed(itinerary.descent_mps))
            touchdown_start_s = self.clock_s
            self._check_spot("The landing")
            further_m = max(handover[2] - ground_m - HANDOVER_ALT_M, 0.0)
            self._glide("The landing", ground_m, TOUCHDOWN_S + further_m / _FEELING_MPS)

        lift_end_s = None if itinerary.state.airborne else self._grounded_s + LIFT_S
        trajectory, headings = Trajectory(self._line.segments), tuple(self._line.nose.headings)
        flight = Flight(
            itinerary.vehicle, trajectory, lift_end_s, touchdown_start_s, headings=headings
        )
        times = up_s, return_start_s, descent_start_s
        return Sortie(
            itinerary,
            flight,
            *times,
            tuple(self._trespasses),
            detour=len({corner[:2] for corner in way}) > 2,
            done_s=tuple(self._done_s),
            climbed_s=climbed_s,
        )

    def _visit(self, index: int, stop: Stop) -> None:
        itinerary, what = self._itinerary, f"The leg to waypoints[{index}]"
        if index in itinerary.in_step:
            self._fly_in_step(what, stop, itinerary.in_step[index])
        else:
            last = index == len(itinerary.stops) - 1 and itinerary.finish != "return"
            rests = last or index + 1 in itinerary.in_step
            self._fly_to(what, stop._replace(turn_m=0.0) if rests else stop)
            if self._ahead:
                self._ahead[-1] = self._ahead[-1]._replace(ends_a_stop=True)
                return
            self._hold(stop)
        self._done_s.append(self.clock_s)

    def _way_home(self, obstacles: Sequence[Reservation]) -> list[Vec]:
        """Where there is none, the nearest thing to it, so that the checks can say why."""
        world, pad, speed_mps = self._world, self._itinerary.state.pad, self._itinerary.speed_mps
        here = self._place
        way = way_over(speed_mps, here, pad, world, obstacles)
        if way is None and obstacles:
            way = way_over(speed_mps, here, pad, world, ())
        return way or [here, at_height(pad, here[2])]

    @property
    def _over_its_pad(self) -> bool:
        return math.dist(self._here[:2], self._itinerary.state.pad[:2]) <= PAD_M

    def _handover_m(self, ground_m: float) -> float:
        """Away from its pad the ground is less sure, so the autopilot feels for it from higher."""
        ground = self._world.ground
        if self._over_its_pad:
            return ground_m + HANDOVER_ALT_M
        ground_m = ground_m if ground.modelled else ground.highest_m
        return ground_m + handover_agl(ground, self._world.limits)

    def _check_spot(self, what: str) -> None:
        ground, here = self._world.ground, self._here
        if ground.modelled and not self._over_its_pad:
            self._check_column(what, foot(ground, here)[2])
        if not (ground.flat or self._over_its_pad or is_level(ground, here)):
            fault = (
                f"is on ground that is steeper than {STEEPEST_DEG:g} degrees, at "
                f"{describe(ground.under(here))}. End on level ground, or finish with a return."
            )
            self._trespass(what, here, here, fault)

    def _fly_to(self, what: str, stop: Stop) -> None:
        """Its place is in the heights of the stops."""
        world, here, (place, speed_mps, hold_s, turn_m, facing, *_) = self._world, self._here, stop
        ground, limits = world.ground, world.limits
        if not (ground.flat or self._has_set_off or is_upright(here, place)):
            # One that starts in the air may hover too low to set off.
            if not ground.agl_within(here, here, least_margin(limits), self._least_agl_m):
                top = at_height(here, max(here[2], self._clear_level(speed_mps)))
                self._leg(what, top, speed_mps)
            self._has_set_off = True
        corners: Sequence[Vec] = [place]
        if world.follows:
            corners = follow(self._place, place, self._here[2], speed_mps, world.fence, limits)
        bend_m = min(max(turn_m, self._itinerary.turn_m), BEND_TURN_M)
        for bend in corners[:-1]:
            self._leg(what, bend, speed_mps, bend_m, facing)
        fault = self._too_low(corners[-1])
        self._leg(what, corners[-1], speed_mps, 0.0 if hold_s or fault else turn_m, facing)
        self._place = place
        if fault:
            self._trespass(what, self._here, self._here, fault)

    def _fly_in_step(self, what: str, stop: Stop, legs: Sequence[Leg]) -> None:
        for leg in legs:
            end = leg.segments[-1].end if leg.segments else self._here
            self._fly(what, self._here, end, leg, stop.facing)
            self._here = end
        self._place, self._here = stop.point, self._world.in_site(stop.point, stop.speed_mps)
        if fault := self._too_low(self._here):
            self._trespass(what, self._here, self._here, fault)
        self._wait(stop.hold_s, stop.facing)

    @cached_property
    def _least_agl_m(self) -> float:
        limits = self._world.limits
        return agl_band(self._world.ground, limits, limits.tolerance(CREEP_MPS))[0]

    def _too_low(self, point: Vec) -> str:
        if (agl_m := self._world.ground.agl(point)) >= self._least_agl_m - 1e-6:
            return ""
        return (
            f"ends {agl_m:.1f} m above the ground, at {describe(point)}, and needs "
            f"{self._least_agl_m:.1f} m. Raise it."
        )

    def _column_speed(self, eased_mps: float | None) -> float:
        return min(self._itinerary.speed_mps, eased_mps or math.inf)

    def _leg(
        self, what: str, target: Vec, speed_mps: float, turn_m: float = 0.0, facing: Facing = None
    ) -> None:
        """With a `turn_m` it is timed only once the vehicle's next stop is known."""
        self._ahead.append(
            _Move(what, self._here, Waypoint((target,), (speed_mps,), turn_m), facing)
        )
        self._here = target
        if not turn_m:
            self._come_to_rest()

    def _come_to_rest(self) -> None:
        moves, self._ahead, world = self._ahead, [], self._world
        if not moves:
            return
        waypoints = tuple(move.to for move in moves)
        asked = (moves[0].start,), waypoints, world.flyable, world.limits, self._room
        timed = {} if world.timed is None else world.timed
        legs = timed.get(asked) or fly_through(*asked)[0]
        if self._keeps:
            timed[asked] = legs
        for move, leg in zip(moves, legs, strict=True):
            self._fly(move.what, move.start, move.to.points[0], leg, move.facing)
            self._done_s += [self.clock_s] * move.ends_a_stop

    def _fly(self, what: str, start: Vec, end: Vec, leg: Leg, facing: Facing) -> None:
        if not leg.safe:
            self._trespass(what, start, end)
        self._line.append(leg.segments, facing)

    def _hold(self, stop: Stop) -> None:
        """The hold begins once the nose has come round."""
        if stop.facing is not None:
            nose = self._line.nose
            nose.aim(self._here, self.clock_s, stop.facing)
            self._wait(nose.turning_s(self.clock_s), stop.facing)
        self._wait(stop.hold_s, stop.facing)

    def _glide(self, what: str, alt_m: float, duration_s: float) -> None:
        self._check_column(what, alt_m)
        start, self._here = self._here, at_height(self._here, alt_m)
        self._line.append([glide(start, self._here, duration_s)])

    def _check_column(self, what: str, alt_m: float) -> None:
        target = at_height(self._here, alt_m)
        if not self._world.flyable.admits(
            self._here, target, self._world.limits.tolerance(CREEP_MPS)
        ):
            self._trespass(what, self._here, target)

    def _wait(self, duration_s: float, facing: Facing = None) -> None:
        if duration_s > 1e-9:
            self._line.append([wait(self._here, duration_s)], facing)

    def _trespass(self, what: str, start: Vec, end: Vec, fault: str = "") -> None:
        if not self._trespasses or self._trespasses[-1].what != what:
            self._trespasses.append(Trespass(what, start, end, self.clock_s, fault))
