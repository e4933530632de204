"""When the vehicles of a plan pass above closed ground, other traffic or each other."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import shapely

from drone_mcp.airspace.limits import Limits
from drone_mcp.motion.flight import Flight
from drone_mcp.motion.reservation import Reservation
from drone_mcp.motion.trajectory import pack
from drone_mcp.planning.footprints import (
    NOTICE_S,
    Footprints,
    Shapes,
    Spans,
    times_near_each_other,
    times_near_shapes,
)
from drone_mcp.planning.sweep import PAIRS_AT_ONCE, near_pairs
from drone_mcp.planning.tracks import (
    OWNER,
    PARKED,
    RADIUS,
    START,
    VELOCITY,
    Flags,
    Floats,
    Indices,
    unpacked,
)
from drone_mcp.planning.underneath import ClosedGround, ground_track
from drone_mcp.planning.waits import final_rest

# With more spans than this in hand, those in time that counts already are not looked into.
_FEW_SPANS = 2_000
# A fleet in one heap has millions of pairs. Beyond this many, the whole mission counts.
_MOST_PAIRS, _MOST_PAIRS_A_ROW = 1_000_000, 30

# When a flight first passes each thing, by the index of the flight and of the thing.
Firsts = dict[tuple[int, int], float]


class Passes:
    """Each search adds the times that it finds to `seconds`."""

    def __init__(self, flights: Sequence[Flight], limits: Limits) -> None:
        self._limits = limits
        self._duration_s = max(flight.trajectory.duration_s for flight in flights)
        table = unpacked(
            [(f.trajectory.packed, pack([final_rest(f, self._duration_s)])) for f in flights],
            limits,
        )
        self._owner = table[:, OWNER].astype(int)
        lift_end_s, touchdown_s, end_s = np.array(
            [(f.lift_end_s or 0.0, f.touchdown_start_s, f.trajectory.duration_s) for f in flights],
            dtype=float,
        )[self._owner].T
        landing = table[:, START] >= touchdown_s  # never, where that is NaN
        waiting = table[:, START] < np.array([f.lift_start_s for f in flights])[self._owner] - 1e-6
        table[:, PARKED] = waiting | (landing & (table[:, START] >= end_s))
        table[:, RADIUS] -= table[:, PARKED] * limits.wind.push_m
        # The autopilot's own lift-off and touchdown have no stopping path.
        table[landing | (table[:, START] < lift_end_s - 1e-6), VELOCITY] = 0.0
        self._all = Footprints.of(table, limits)
        # The times found so far, in order and apart. The first keeps the lists from being empty.
        self._starts, self._ends = np.array([-1.0]), np.array([-1.0])

    @property
    def seconds(self) -> float:
        total_s = float((self._ends - self._starts).sum())
        return math.ceil(10 * total_s - 1e-7) / 10

    def over_ground(self, grounds: Sequence[ClosedGround]) -> Firsts:
        """With the tolerance that the fence allows for, so that a creep along an edge is none."""
        limits = self._limits
        shapes = np.array([ground.shape for ground in grounds], dtype=object)
        floor_m = np.array([ground.floor_m for ground in grounds])
        own_m = np.full(len(self._owner), limits.tolerance_m)
        return self._over(shapes, floor_m, np.zeros(len(shapes)), own_m, limits.tolerance_s)

    def over_traffic(self, obstacles: Sequence[Reservation]) -> Firsts:
        shapes = np.array([ground_track(obstacle) for obstacle in obstacles], dtype=object)
        radii_m = np.array([obstacle.radius_m for obstacle in obstacles])
        own_m = self._all.radius_m + self._limits.separation_m / 2
        return self._over(shapes, np.full(len(shapes), -np.inf), radii_m, own_m, 0.0)

    def over_each_other(self) -> Firsts:
        every, owner = self._all, self._owner
        firsts: Firsts = {}
        if not owner[-1]:
            return firsts

        def boxes(rows: Indices, start_s: Floats, end_s: Floats) -> tuple[Floats, Floats]:
            own = every.take(rows)
            return _boxes(own, start_s, end_s + NOTICE_S, own.radius_m)

        budget = _MOST_PAIRS + _MOST_PAIRS_A_ROW * len(owner)
        early_s = np.maximum(every.start_s - NOTICE_S, 0.0)
        for a, b in near_pairs(owner.astype(float), early_s, every.end_s, boxes):
            a, b = np.concatenate([a, b]), np.concatenate([b, a])
            if (budget := budget - len(a) // 2) < 0:
                whole = Spans(np.array([0]), np.array([0.0]), np.array([self._duration_s]))
                self._count(iter([whole]), owner[a], owner[b], firsts)
                break
            found = times_near_each_other(every.take(a), every.take(b), self._counted)
            self._count(found, owner[a], owner[b], firsts)
        return firsts

    def _over(
        self, shapes: Shapes, floor_m: Floats, theirs_m: Floats, own_m: Floats, growth_s: float
    ) -> Firsts:
        every = self._all
        firsts: Firsts = {}
        if not len(shapes):
            return firsts
        shapely.prepare(shapes)
        top_mps = np.maximum(every.speed_mps, every.speed_at(every.end_s))
        reach_m = own_m + growth_s * top_mps + theirs_m.max()
        low, high = _boxes(every, every.start_s, every.end_s, reach_m)
        near = shapely.STRtree(shapes).query(np.asarray(shapely.box(*low, *high)))
        for first in range(0, near.shape[1], PAIRS_AT_ONCE):
            rows, others = near[:, first : first + PAIRS_AT_ONCE]
            margin_m = own_m[rows] + theirs_m[others]
            skip = partial(self._known, others, firsts)
            found = times_near_shapes(
                every.take(rows), shapes[others], floor_m[others], margin_m, growth_s, skip
            )
            self._count(found, self._owner[rows], others, firsts)
        return firsts

    def _count(
        self, found: Iterator[Spans], owners: Indices, others: Indices, firsts: Firsts
    ) -> None:
        for which, start_s, end_s in found:
            starts, ends = np.append(self._starts, start_s), np.append(self._ends, end_s)
            order = np.argsort(starts)
            starts, ends = starts[order], np.maximum.accumulate(ends[order])
            gaps = starts[1:] > ends[:-1]
            self._starts, self._ends = starts[np.append(True, gaps)], ends[np.append(gaps, True)]

            order = np.argsort(start_s)
            own, other = owners[which[order]], others[which[order]]
            _, first = np.unique(own * (other.max() + 1) + other, return_index=True)
            pairs = zip(own[first].tolist(), other[first].tolist(), strict=True)
            for pair, time_s in zip(pairs, start_s[order[first]].tolist(), strict=True):
                firsts[pair] = min(firsts.get(pair, time_s), time_s)

    def _known(
        self, others: Indices, firsts: Firsts, which: Indices, start_s: Floats, end_s: Floats
    ) -> Flags:
        """Each shape that is passed gets named, even in time that counts already."""
        named = np.isin(others[which], [other for _, other in firsts])
        return named & self._counted(which, start_s, end_s)

    def _counted(self, which: Indices, start_s: Floats, end_s: Floats) -> Flags:
        before = np.searchsorted(self._starts, start_s, side="right") - 1
        return (len(which) > _FEW_SPANS) & (end_s <= self._ends[before])


def _boxes(
    own: Footprints, start_s: Floats, end_s: Floats, reach_m: Floats
) -> tuple[Floats, Floats]:
    low, high = own.between(start_s, end_s).box()
    return low - reach_m, high + reach_m
