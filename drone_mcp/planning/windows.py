"""Which rows of a fleet's table could conflict, or be its closest approach.

Time is cut into windows, and each vehicle has a box in each that holds all of its motion there.
Runs of windows are swept first, then the windows of the runs that meet are compared, and only
then is any row looked at. So the work follows the encounters, and not the number of rows.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from drone_mcp.planning.sweep import overlapping, portions, spread
from drone_mcp.planning.tracks import (
    ACCELERATION,
    COLUMN_TOP,
    END,
    GUST,
    LIFT,
    OWNER,
    POSITION,
    RADIUS,
    START,
    VELOCITY,
    Flags,
    Floats,
    Indices,
    taken,
    with_columns,
)

_ROWS_A_WINDOW = 2  # for each vehicle
_WINDOWS_A_RUN, _LEAST_RUNS = 16, 4  # the first is a power of two
_ROWS_AT_ONCE, _RUNS_AT_ONCE = 12_000, 500
_ROUNDING_M = 1e-3


class Windows:
    """Of a `table_of` whose vehicles all begin at time 0."""

    def __init__(self, table: Floats) -> None:
        self._table = table
        owner = table[:, OWNER].astype(np.intp)
        self._vehicles = vehicles = int(owner[-1]) + 1
        self._edges = edges = _edges(table, vehicles)
        # A row begins in the window that ends at this edge, counted on through all vehicles.
        self._windows = edges.searchsorted(table[:, START])
        self._slots = owner * len(edges) + self._windows
        begun = np.bincount(self._slots, minlength=vehicles * len(edges)).cumsum()
        self._rows = (begun - 1).reshape(vehicles, -1)  # the one in force at each edge
        elapsed_s = edges - table[:, START].take(self._rows)
        self._places = np.empty((3, *self._rows.shape))  # [axis, vehicle, edge]
        for axis, (p, v, a) in enumerate(_axes(table)):
            p, v, a = (column.take(self._rows) for column in (p, v, a))
            self._places[axis] = p + elapsed_s * (v + elapsed_s / 2 * a)

    def least_seen(self, order: Indices) -> float:
        """A bound on the closest approach, from vehicles that follow each other in this order."""
        squares = sum(np.diff(axis[order], axis=0) ** 2 for axis in self._places)
        return math.sqrt(np.min(squares)) + _ROUNDING_M

    def near_rows(
        self, within_m: float, boxes_at_once: int, pairs_at_once: int
    ) -> Iterator[tuple[Indices, Indices]]:
        """Every two rows that may conflict or come this near. A pair may come several times."""
        table = self._table
        reach_m = np.maximum(table[:, RADIUS] + table[:, GUST] / 2 + table[:, LIFT], within_m / 2)
        reach_m += _ROUNDING_M
        firsts, counts = self._rows[:, :-1].ravel(), np.diff(self._rows).ravel() + 1
        for own, other in self._near_windows(reach_m, boxes_at_once, pairs_at_once):
            products = counts[own] * counts[other]
            for some in portions(products, pairs_at_once):
                pair, offset = spread(products[some])
                a, b = own[some][pair], other[some][pair]
                i, j = np.divmod(offset, counts[b])
                i, j = _not_apart(table, reach_m, i + firsts[a], j + firsts[b])
                if len(i):
                    yield i, j

    def _near_windows(
        self, reach_m: Floats, boxes_at_once: int, pairs_at_once: int
    ) -> Iterator[tuple[Indices, Indices]]:
        low, high = (bound.reshape(3, -1, _WINDOWS_A_RUN) for bound in self._boxes(reach_m))
        least, most = _folded(np.minimum, low), _folded(np.maximum, high)
        runs = np.arange(low.shape[1]).reshape(self._vehicles, -1)
        step = max(boxes_at_once // self._vehicles, 1)
        for first in range(0, runs.shape[1], step):
            some = runs[:, first : first + step].ravel()
            owner, run = np.divmod(some, runs.shape[1])
            found = overlapping(owner, run - first, least[:, some], most[:, some], pairs_at_once)
            for a, b in ((some[i], some[j]) for i, j in found):
                met = [
                    _meeting(low, high, a[k : k + _RUNS_AT_ONCE], b[k : k + _RUNS_AT_ONCE])
                    for k in range(0, len(a), _RUNS_AT_ONCE)
                ]
                pair, window = np.divmod(np.flatnonzero(np.concatenate(met)), _WINDOWS_A_RUN)
                yield a[pair] * _WINDOWS_A_RUN + window, b[pair] * _WINDOWS_A_RUN + window

    def _boxes(self, reach_m: Floats) -> tuple[Floats, Floats]:
        """[axis, vehicle, window]. A coordinate is extreme at an edge, a row's end or a turn."""
        table, places, slots = self._table, self._places, self._slots
        low, high = places.copy(), places.copy()
        np.minimum(places[..., :-1], places[..., 1:], out=low[..., 1:])
        np.maximum(places[..., :-1], places[..., 1:], out=high[..., 1:])

        def hold(axis: int, where: Indices, least: Floats, most: Floats) -> None:
            np.minimum.at(low[axis].ravel(), where, least)
            np.maximum.at(high[axis].ravel(), where, most)

        # In portions that stay in the processor's cache, each with the first row of the next.
        for begin in range(0, len(table), _ROWS_AT_ONCE):
            some = table[begin : begin + _ROWS_AT_ONCE + 1]
            span_s, following = some[:, END] - some[:, START], slots[begin + 1 : begin + len(some)]
            for axis, (p, v, a) in enumerate(_axes(some)):
                last = v + a * span_s
                # What this pairs with another vehicle's first row falls before the first window.
                end = (p + (v + last) * span_s / 2)[:-1]
                hold(axis, following, np.minimum(p[1:], end), np.maximum(p[1:], end))
                turns = np.flatnonzero(v * last < 0)
                after_s = -v[turns] / a[turns]
                peak = p[turns] + v[turns] * after_s / 2
                hold(axis, self._slot(begin + turns, some[:, START][turns] + after_s), peak, peak)

        tall = np.flatnonzero(table[:, COLUMN_TOP] > 0)
        columns = taken(table, tall)
        first, final = slots[tall], self._slot(tall, columns[:, END])
        which, offset = spread(final - first + 1)
        foot_m, top_m = with_columns(columns, *[columns[:, POSITION][:, 2]] * 2)
        hold(2, first[which] + offset, foot_m[which], top_m[which])

        reach_m = np.maximum.reduceat(reach_m, np.r_[0, self._rows[:-1, -1] + 1])[:, None]
        return low[..., 1:] - reach_m, high[..., 1:] + reach_m

    def _slot(self, rows: Indices, time_s: Floats) -> Indices:
        """As `_slots`, for a time in each of these rows. Most are in the window of its start."""
        slots, edges = self._slots[rows], self._edges[:-1]
        first = self._windows[rows]
        later = np.flatnonzero(time_s > self._edges[first])
        slots[later] += edges.searchsorted(time_s[later]) - first[later]
        return slots


def _meeting(low: Floats, high: Floats, a: Indices, b: Indices) -> Flags:
    """For each pair of runs, the windows in which their boxes overlap."""
    meet = (low.take(a, 1) < high.take(b, 1)) & (low.take(b, 1) < high.take(a, 1))
    return np.asarray(meet[0] & meet[1] & meet[2])


def _folded(pick: np.ufunc, bounds: Floats) -> Floats:
    """Reduced along the last axis by halves, as numpy's own way is slow on so short a one."""
    while bounds.shape[-1] > 1:
        bounds = pick(bounds[..., ::2], bounds[..., 1::2])
    return bounds[..., 0]


def _not_apart(table: Floats, reach_m: Floats, i: Indices, j: Indices) -> tuple[Indices, Indices]:
    """Those that share some time, and in it come within reach both to the east and the north."""
    starts, ends = table[:, START], table[:, END]
    span_s = np.minimum(ends[i], ends[j]) - np.maximum(starts[i], starts[j])
    keep = np.flatnonzero(span_s > 0)
    for p, v, a in itertools.islice(_axes(table), 2):
        i, j, span_s = i[keep], j[keep], span_s[keep]
        lead_s = starts[j] - starts[i]
        # Each row's time at the middle of what they share.
        t, u = span_s / 2 + np.maximum(lead_s, 0.0), span_s / 2 - np.minimum(lead_s, 0.0)
        vi, vj, ai, aj = v[i], v[j], a[i], a[j]
        gap_m = np.abs(p[i] + t * (vi + t / 2 * ai) - p[j] - u * (vj + u / 2 * aj))
        closing_mps = np.abs(vi + t * ai - vj - u * aj) + np.abs(ai - aj) * span_s / 4
        keep = np.flatnonzero(gap_m - closing_mps * span_s / 2 < reach_m[i] + reach_m[j])
    return i[keep], j[keep]


def _edges(table: Floats, vehicles: int) -> Floats:
    """Busy times get short windows, and some even cuts keep long legs from filling one box."""
    runs = max(round(len(table) / (vehicles * _ROWS_A_WINDOW * _WINDOWS_A_RUN)), _LEAST_RUNS)
    count = runs * _WINDOWS_A_RUN
    some = np.sort(table[:: max(len(table) // (100 * count), 1), START])
    starts = some[:: max(len(some) // count, 1)]
    marks = np.union1d(starts, np.linspace(0.0, table[:, END].max(), _WINDOWS_A_RUN + 1))
    return np.interp(np.linspace(0, len(marks) - 1, count + 1), np.arange(len(marks)), marks)


def _axes(table: Floats) -> Iterator[tuple[Floats, Floats, Floats]]:
    """The position, velocity and acceleration to the east, then to the north, then up."""
    return zip(table.T[POSITION], table.T[VELOCITY], table.T[ACCELERATION], strict=True)
