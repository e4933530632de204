"""Which vehicles of one mission come too near each other, in continuous time.

Time is cut into windows. A segment's box within a window holds all of its motion there, so a sweep
over the boxes finds every pair that could be near, and `tracks` then measures those exactly.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from drone_mcp.airspace.limits import Limits
from drone_mcp.planning.preview import Approach, Conflict, Place
from drone_mcp.planning.sortie import Sortie
from drone_mcp.planning.tracks import (
    COLUMN_TOP,
    END,
    OWNER,
    POSITION,
    RADIUS,
    START,
    Floats,
    Indices,
    breaches,
    gaps_below,
    position_at,
    table_of,
)

# More say nothing new, and a fleet in one heap has millions.
MAX_CONFLICTS = 5_000
# Work goes in portions that stay in the processor's cache, whatever the mission's size.
_BOXES_AT_ONCE = 16_000
_PAIRS_AT_ONCE = 50_000
_SEGMENTS_A_WINDOW = 3  # for each vehicle


@dataclass(frozen=True)
class Encounters:
    closest: Approach | None
    conflicts: list[Conflict]
    complete: bool = True  # False: the search ended at MAX_CONFLICTS


def deconflict(sorties: Sequence[Sortie], limits: Limits) -> Encounters:
    if len(sorties) < 2:
        return Encounters(None, [])
    until_s = max(sortie.flight.trajectory.duration_s for sortie in sorties) + 1.0
    table = table_of(sorties, limits, until_s)
    findings = _Findings(table, [sortie.flight.vehicle for sortie in sorties])
    for rows, window, start_s, end_s in _portions(table, len(sorties)):
        for first, second in _near_pairs(
            _taken(table, rows), window, start_s, end_s, findings.closest_m
        ):
            findings.measure(rows[first], rows[second])
            if len(findings.conflicts) > MAX_CONFLICTS:
                return findings.encounters(complete=False)
    return findings.encounters(complete=True)


_Finding = tuple[float, float, int, int]  # the distance, its time and the two rows


class _Findings:
    def __init__(self, table: Floats, vehicles: list[str]) -> None:
        self._table, self._vehicles = table, vehicles
        self.conflicts: dict[tuple[int, int], _Finding] = {}
        # Any pair bounds the closest approach, and so how far the search has to look.
        rows = np.flatnonzero(np.diff(table[:, OWNER], prepend=-1))
        rows = rows[np.lexsort(table[rows, POSITION].T[::-1])]
        gaps = np.linalg.norm(np.diff(table[rows, POSITION], axis=0), axis=1)
        best = int(gaps.argmin())
        first, second = sorted(rows[best : best + 2].tolist())
        self._closest: _Finding = (round(float(gaps[best]), 6), 0.0, first, second)

    @property
    def closest_m(self) -> float:
        return self._closest[0] + 1e-6

    def measure(self, rows: Indices, others: Indices) -> None:
        rows, others = np.minimum(rows, others), np.maximum(rows, others)
        first, second = _taken(self._table, rows), _taken(self._table, others)
        gaps = gaps_below(first, second, np.full(len(rows), self.closest_m), np.zeros(len(rows)))
        if len(gaps.which):
            # Rounding lets the earliest of equal distances win.
            distances = gaps.distance_m.round(6)
            best = np.lexsort((gaps.time_s, distances))[0]
            pair = int(rows[gaps.which[best]]), int(others[gaps.which[best]])
            found = (float(distances[best]), float(gaps.time_s[best]), *pair)
            self._closest = min(self._closest, found)

        which, distances, times = breaches(first, second)
        distances = distances.round(6)
        owners = first[which, OWNER].astype(int), second[which, OWNER].astype(int)
        order = np.lexsort((times, distances))
        _, leading = np.unique(
            (owners[0] * len(self._vehicles) + owners[1])[order], return_index=True
        )
        columns = (*owners, distances, times, rows[which], others[which])
        for a, b, *values in zip(*(c[order[leading]].tolist() for c in columns), strict=True):
            found = (values[0], values[1], values[2], values[3])
            self.conflicts[a, b] = min(self.conflicts.get((a, b), found), found)

    def encounters(self, complete: bool) -> Encounters:
        found = np.array([self._closest, *sorted(self.conflicts.values())[:MAX_CONFLICTS]])
        pairs = self._table[found[:, 2:].astype(int)]
        closest, *others = (
            {
                "vehicles": [self._vehicles[int(owner)] for owner in owners],
                "distance_m": round(distance_m, 3),
                "time_s": round(time_s, 2),
                "position": Place.of(position),
                "needed_m": round(needed_m, 2),
                "cause": "column" if in_column else "paths",
            }
            for (distance_m, time_s), owners, position, needed_m, in_column in zip(
                found[:, :2].tolist(),
                pairs[:, :, OWNER].tolist(),
                position_at(pairs[:, 0], found[:, 1]).tolist(),
                pairs[:, :, RADIUS].sum(axis=1).tolist(),
                pairs[:, :, COLUMN_TOP].any(axis=1).tolist(),
                strict=True,
            )
        )
        conflicts = [Conflict.model_validate(other) for other in others]
        return Encounters(Approach.model_validate(closest), conflicts, complete)


def _portions(table: Floats, vehicles: int) -> Iterator[tuple[Indices, Indices, Floats, Floats]]:
    """For some windows at a time: each row that lasts into one, the window, and their overlap."""
    starts, ends = table[:, START], table[:, END]
    # Busy times get short windows, and a few even cuts keep long legs from filling one box.
    step = max(vehicles * _SEGMENTS_A_WINDOW, 16)
    edges = np.union1d(np.sort(starts)[::step], np.linspace(0.0, ends.max(), 9))
    windows = len(edges) - 1
    first = np.searchsorted(edges, starts, side="right") - 1
    last = np.minimum(np.searchsorted(edges, ends, side="left") - 1, windows - 1)
    rows, offset = _spread(np.maximum(last - first + 1, 0))
    window = first[rows] + offset
    order = np.argsort(window.astype(np.min_scalar_type(windows)), kind="stable")
    rows, window = rows[order], window[order]
    cuts = np.unique(np.searchsorted(window, window[::_BOXES_AT_ONCE]))[1:]
    for some, theirs in zip(np.split(rows, cuts), np.split(window, cuts), strict=True):
        start_s = np.maximum(starts[some], edges[theirs])
        yield some, theirs - theirs[0], start_s, np.minimum(ends[some], edges[theirs + 1])


def _near_pairs(
    rows: Floats, window: Indices, start_s: Floats, end_s: Floats, within_m: float
) -> Iterator[tuple[Indices, Indices]]:
    """Every two rows of different vehicles whose boxes overlap in space and time."""
    a, b = position_at(rows, start_s).T, position_at(rows, end_s).T
    low, high = np.minimum(a, b), np.maximum(a, b)
    top = rows[:, COLUMN_TOP]
    low[2], high[2] = np.where(top > 0, 0.0, low[2]), np.maximum(high[2], top)
    reach = np.maximum(rows[:, RADIUS], within_m / 2) + 1e-3
    corner = low.min(axis=1, keepdims=True) - reach.max()
    low, high = low - corner - reach, high - corner + reach

    # Each window is cut into strips that run east. All are laid end to end, and swept at once.
    strip_m = 2 * float((high[1] - low[1]).mean())
    first, last = (low[1] / strip_m).astype(int), (high[1] / strip_m).astype(int)
    box, offset = _spread(last - first + 1)
    origin = (window[box] * (last.max() + 1) + first[box] + offset) * (high[0].max() + 1.0)
    west = origin + low[0][box]
    order = np.argsort(west)
    box, begins_here = box[order], offset[order] == 0
    counts = np.searchsorted(west[order], origin[order] + high[0][box], side="right")
    counts -= np.arange(1, len(box) + 1)

    owner = rows[:, OWNER][box]
    spans = [(start_s[box], end_s[box]), *((low[k][box], high[k][box]) for k in (1, 2))]
    total = np.cumsum(counts)
    cuts = np.searchsorted(total, np.arange(_PAIRS_AT_ONCE, total[-1], _PAIRS_AT_ONCE))
    for some in np.split(np.arange(len(box)), np.unique(cuts)):
        i, offset = _spread(counts[some])
        i = some[i]
        j = i + offset + 1
        # Two boxes may share several strips, and count in the first.
        keep = np.flatnonzero((owner[i] != owner[j]) & (begins_here[i] | begins_here[j]))
        for begin, end in spans:
            i, j = i[keep], j[keep]
            keep = np.flatnonzero((begin[i] < end[j]) & (begin[j] < end[i]))
        if len(keep):
            yield box[i[keep]], box[j[keep]]


def _taken(table: Floats, rows: Indices) -> Floats:
    """With one field after another in memory, the arithmetic runs several times as fast."""
    return np.asfortranarray(table.take(rows, 0))


def _spread(counts: Indices) -> tuple[Indices, Indices]:
    """For [2, 1]: the indices [0, 0, 1], and [0, 1, 0] within each."""
    index = np.repeat(np.arange(len(counts)), counts)
    return index, np.arange(len(index)) - (np.cumsum(counts) - counts)[index]
