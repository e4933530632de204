"""Legs flown one into the next, from rest to rest, by one vehicle or by several in step.

A corner that lacks room for its curve is tightened, and in the end becomes a stop.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.vectors import Vec, add, norm, scale, sub, unit
from drone_mcp.motion.corners import Bound, Corner, Line, corners_of
from drone_mcp.motion.curves import DOUBT_M, keeps_margin, stopping_breach
from drone_mcp.motion.legs import (
    CREEP_MPS,
    SPEED_STEP,
    Stretch,
    allowed_speeds,
    can_stop,
    free_leg,
    recent_speed,
    safe_leg,
    speed_profile,
)
from drone_mcp.motion.trajectory import Segment

# With this to spare, a curve passes every later check, however that cuts it up.
SPARE_M = 2 * DOUBT_M
_TIGHTER = 0.75
_SAME_PLACE_M = 1e-6


class Waypoint(NamedTuple):
    points: tuple[Vec, ...]  # of each vehicle
    speeds_mps: tuple[float, ...]  # on the way to it
    turn_m: float = 0.0


class Leg(NamedTuple):
    """What one vehicle flies from passing one waypoint to passing the next, untimed."""

    segments: tuple[Segment, ...] = ()
    safe: bool = True  # False: the fence or the ground allows not even a creep


# Whether a curve keeps clear of what the fence does not show, at the tolerance of this speed.
CurveTest = Callable[[Segment, float], bool]


def anywhere(curve: Segment, speed_mps: float) -> bool:
    return True


def fly_through(
    starts: Sequence[Vec],
    waypoints: Sequence[Waypoint],
    fence: Fence,
    limits: Limits,
    clear: CurveTest = anywhere,
) -> list[list[Leg]]:
    """For each vehicle, a leg to each waypoint."""
    if len(starts) == len(waypoints) == 1:
        (goal,), (speed_mps,), _ = waypoints[0]
        safe = safe_leg(starts[0], goal, speed_mps, fence, limits)
        flown = free_leg(starts[0], goal, speed_mps, limits) if safe is None else safe
        return [[Leg(tuple(flown), safe is not None)]]
    spans: dict[int, _Span] = {}
    here, last = tuple(starts), None
    for index, waypoint in enumerate(waypoints):
        if max(map(math.dist, here, waypoint.points)) >= _SAME_PLACE_M:
            spans[index] = last = _Span(here, waypoint, fence, limits)
            here = waypoint.points
        elif last:
            last.bound = Bound(min(last.bound.turn_m, waypoint.turn_m))
    legs = dict(zip(spans, _Passage(list(spans.values()), fence, limits, clear).fly(), strict=True))
    return [
        [legs[index][vehicle] if index in legs else Leg() for index in range(len(waypoints))]
        for vehicle in range(len(starts))
    ]


class _Span:
    """One leg of all the vehicles, and the corner at its end."""

    def __init__(self, starts: Sequence[Vec], to: Waypoint, fence: Fence, limits: Limits) -> None:
        self.starts, self.ends, self.bound = starts, to.points, Bound(to.turn_m)
        self._fence, self._limits = fence, limits
        length_m = max(map(math.dist, starts, to.points))
        ways = tuple(scale(sub(b, a), 1 / length_m) for a, b in zip(starts, to.points, strict=True))
        top_mps = min(
            limits.speed_along(unit(way), speed_mps) / norm(way)
            for way, speed_mps in zip(ways, to.speeds_mps, strict=True)
            if norm(way)
        )
        self.top_mps, self.line = top_mps, Line(length_m, ways, [(length_m, top_mps)])
        # In open air one question settles it: room for the top speed is room for a creep.
        roomy = [self._can_stop(vehicle, 0.0, length_m, top_mps) for vehicle in range(len(ways))]
        self.safe = [
            fits or self._can_stop(vehicle, 0.0, length_m, min(CREEP_MPS, top_mps))
            for vehicle, fits in enumerate(roomy)
        ]
        if not all(roomy):
            self.slow_to(top_mps)

    def slow_to(self, top_mps: float) -> None:
        def fits(from_m: float, to_m: float, speed_mps: float) -> bool:
            checked = itertools.compress(itertools.count(), self.safe)
            return all(self._can_stop(vehicle, from_m, to_m, speed_mps) for vehicle in checked)

        self.top_mps = top_mps
        self.line = self.line._replace(stretches=allowed_speeds(self.line.length_m, top_mps, fits))

    def _can_stop(self, vehicle: int, from_m: float, to_m: float, speed_mps: float) -> bool:
        start, way = self.starts[vehicle], self.line.directions[vehicle]
        a, b = add(start, way, from_m), add(start, way, to_m)
        return can_stop(self._fence, self._limits, a, b, unit(way), speed_mps * norm(way))

    def straight(self, vehicle: int, first: Corner, last: Corner) -> list[Segment]:
        """What its two corners leave of it."""
        from_m, to_m = first.after_m, self.line.length_m - last.before_m
        left: list[Stretch] = []
        begins_m = 0.0
        for length_m, speed_mps in self.line.stretches:
            if (inside_m := min(begins_m + length_m, to_m) - max(begins_m, from_m)) > 1e-8:
                left.append((inside_m, speed_mps))
            begins_m += length_m
        way, rate = self.line.directions[vehicle], self._limits.acceleration_mps2
        start = add(self.starts[vehicle], way, from_m)
        return speed_profile(start, way, left, rate, first.exit_mps, last.entry_mps)


class _Passage:
    def __init__(self, spans: list[_Span], fence: Fence, limits: Limits, clear: CurveTest) -> None:
        self._spans, self._limits = spans, limits
        self._fastest_mps = fastest_mps = max((span.top_mps for span in spans), default=0.0)

        roomy: set[tuple[float, float, Vec, Vec, Vec]] = set()

        @cache
        def fits(half: Segment) -> bool:
            # Most curves have room for the tolerance of any speed before them as well.
            ample_m = 2 * SPARE_M + limits.tolerance_s * fastest_mps
            if half.curved and not stopping_breach(half, fence, limits, ample_m):
                roomy.add(half[:5])
            elif stopping_breach(half, fence, limits, SPARE_M):
                return False
            return clear(half, fastest_mps)

        @cache
        def holds(segment: Segment, speed_mps: float) -> bool:
            margin_m = limits.tolerance(speed_mps)
            return segment[:5] in roomy or keeps_margin(segment, fence, limits, margin_m)

        # A round changes few segments, so most questions come again.
        self._fits, self._holds = fits, holds
        for before, after in itertools.pairwise(spans):
            if not all(before.safe + after.safe):
                before.bound = Bound(0.0)

    def fly(self) -> list[list[Leg]]:
        """Each round that finds a fault slows something, and a creep with stops has none."""
        spans, rate = self._spans, self._limits.acceleration_mps2
        while spans:
            corners = corners_of([s.line for s in spans], [s.bound for s in spans[:-1]], rate)
            vehicles = range(len(spans[0].starts))
            turns = [[self._turn(v, i, c) for i, c in enumerate(corners)] for v in vehicles]
            if self._tighten(corners, turns):
                continue
            legs = [list(self._legs(v, corners, turns[v])) for v in vehicles]
            if not self._slow_down(corners, legs):
                return [list(own) for own in zip(*legs, strict=True)]
        return []

    def _turn(self, vehicle: int, index: int, corner: Corner) -> list[Segment]:
        """In two halves, of which the first ends where it passes the waypoint."""
        if corner.duration_s < 1e-9:
            return []
        before, after = self._spans[index - 1 : index + 1]
        way_in, way_out = before.line.directions[vehicle], after.line.directions[vehicle]
        start, half_s = add(before.ends[vehicle], way_in, -corner.before_m), corner.duration_s / 2
        entry, leave = scale(way_in, corner.entry_mps), scale(way_out, corner.exit_mps)
        change = scale(sub(leave, entry), 1 / corner.duration_s)
        first = Segment(0.0, half_s, start, entry, change, max(norm(entry), norm(leave)))
        return [first, Segment(0.0, half_s, *first.after(half_s), first.pace_mps)]

    def _tighten(self, corners: list[Corner], turns: list[list[list[Segment]]]) -> bool:
        found = False
        for index, (span, corner) in enumerate(zip(self._spans, corners[1:], strict=True), 1):
            if not all(self._fits(half) for own in turns for half in own[index]):
                speed_mps = _TIGHTER * max(corner.entry_mps, corner.exit_mps)
                turn_m = _TIGHTER**2 * self._limits.acceleration_mps2 * corner.duration_s**2 / 8
                stops = speed_mps < CREEP_MPS
                span.bound = Bound(0.0 if stops else min(turn_m, span.bound.turn_m), speed_mps)
                found = True
        return found

    def _legs(
        self, vehicle: int, corners: list[Corner], turns: list[list[Segment]]
    ) -> Iterator[Leg]:
        for i, span in enumerate(self._spans):
            straight = span.straight(vehicle, corners[i], corners[i + 1])
            segments = [*turns[i][1:], *straight, *turns[i + 1][:1]]
            top_mps = max((s.top_mps for s in segments), default=0.0)
            paced = (Segment(*s[:5], top_mps) for s in segments)
            yield Leg(tuple(paced), span.safe[vehicle])

    def _slow_down(self, corners: list[Corner], legs: list[list[Leg]]) -> bool:
        """Tracking error outlasts a slow-down, so a tight place slows the legs that lead to it."""
        tops: dict[int, float] = {}
        for own in legs:
            for index, since_s, allowed_mps in self._too_fast_before(corners, own):
                top_mps = max(allowed_mps, SPEED_STEP * own[index].segments[0].pace_mps)
                for earlier in range(index, -1, -1):
                    if top_mps < tops.get(earlier, self._spans[earlier].top_mps):
                        tops[earlier] = top_mps
                    left = recent_speed(1.0, since_s)
                    if not corners[earlier].exit_mps or allowed_mps > left * self._fastest_mps:
                        break
                    top_mps = allowed_mps / left
                    since_s += sum(segment.duration_s for segment in own[earlier - 1].segments)
        for index, top_mps in tops.items():
            self._spans[index].slow_to(top_mps)
        return bool(tops)

    def _too_fast_before(
        self, corners: list[Corner], legs: list[Leg]
    ) -> Iterator[tuple[int, float, float]]:
        """Where there is no room for the speed flown before: the leg, how long into it, and the
        speed for which there is room."""
        recent_mps = 0.0
        for index, (leg, line) in enumerate(zip(legs, (s.line for s in self._spans), strict=True)):
            recent_mps, flown_s = recent_mps * bool(corners[index].exit_mps), 0.0
            # Alone, its whole straight line is known to have room for this speed.
            known_mps = min(speed for _, speed in line.stretches) * (len(line.directions) == 1)
            for segment in leg.segments if leg.safe else ():
                allowed_mps = recent_mps
                while allowed_mps > max(CREEP_MPS, 0.0 if segment.curved else known_mps + 1e-9):
                    if self._holds(segment, allowed_mps):
                        break
                    allowed_mps = max(allowed_mps * SPEED_STEP, CREEP_MPS)
                if allowed_mps < recent_mps - 1e-9:
                    yield index, flown_s, allowed_mps
                last_mps = norm(segment.after(segment.duration_s).velocity)
                recent_mps = max(last_mps, recent_speed(recent_mps, segment.duration_s))
                flown_s += segment.duration_s
