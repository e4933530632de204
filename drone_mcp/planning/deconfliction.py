"""Which vehicles of one mission come too near each other, in continuous time.

`windows` finds every pair of segments that could be near, and `tracks` measures those exactly.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from drone_mcp.airspace.limits import Limits
from drone_mcp.planning.preview import Approach, Conflict, Place
from drone_mcp.planning.sortie import Sortie
from drone_mcp.planning.sweep import BOXES_AT_ONCE, PAIRS_AT_ONCE
from drone_mcp.planning.tracks import (
    COLUMN_TOP,
    OWNER,
    POSITION,
    RADIUS,
    Floats,
    Indices,
    breaches,
    drift_between,
    gaps_below,
    position_at,
    table_of,
    taken,
)
from drone_mcp.planning.windows import Windows

# More say nothing new, and a fleet in one heap has millions.
MAX_CONFLICTS = 5_000
_BOXES_AT_ONCE, _PAIRS_AT_ONCE = BOXES_AT_ONCE, PAIRS_AT_ONCE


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
    windows = Windows(table)
    findings = _Findings(table, [sortie.flight.vehicle for sortie in sorties], windows)
    for first, second in windows.near_rows(findings.closest_m, _BOXES_AT_ONCE, _PAIRS_AT_ONCE):
        findings.measure(first, second)
        if len(findings.conflicts) > MAX_CONFLICTS:
            return findings.encounters(complete=False)
    return findings.encounters(complete=True)


_Finding = tuple[float, float, int, int]  # the distance, its time and the two rows


class _Findings:
    def __init__(self, table: Floats, vehicles: list[str], windows: Windows) -> None:
        self._table, self._vehicles = table, vehicles
        self.conflicts: dict[tuple[int, int], _Finding] = {}
        # Any pair bounds the closest approach, and so how far the search has to look.
        rows = table[:, OWNER].searchsorted(np.arange(len(vehicles)))
        order = np.lexsort(table[rows, POSITION].T[::-1])
        rows, self._seen_m = rows[order], windows.least_seen(order)
        gaps = np.linalg.norm(np.diff(table[rows, POSITION], axis=0), axis=1)
        best = int(gaps.argmin())
        first, second = sorted(rows[best : best + 2].tolist())
        self._closest: _Finding = (round(float(gaps[best]), 6), 0.0, first, second)

    @property
    def closest_m(self) -> float:
        return min(self._closest[0], self._seen_m) + 1e-6

    def measure(self, rows: Indices, others: Indices) -> None:
        rows, others = np.minimum(rows, others), np.maximum(rows, others)
        first, second = taken(self._table, rows), taken(self._table, others)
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
                (
                    pairs[:, :, RADIUS].sum(axis=1) + drift_between(pairs[:, 0], pairs[:, 1])
                ).tolist(),
                pairs[:, :, COLUMN_TOP].any(axis=1).tolist(),
                strict=True,
            )
        )
        conflicts = [Conflict.model_validate(other) for other in others]
        return Encounters(Approach.model_validate(closest), conflicts, complete)
