"""Which vehicles of one mission wait one above the other."""

from collections.abc import Sequence

import numpy as np

from drone_mcp.airspace.limits import Limits
from drone_mcp.motion.flight import Flight
from drone_mcp.planning.deconfliction import MAX_CONFLICTS
from drone_mcp.planning.preview import Conflict, Place
from drone_mcp.planning.sweep import near_pairs
from drone_mcp.planning.tracks import (
    ACCELERATION,
    END,
    OWNER,
    PARKED,
    POSITION,
    RADIUS,
    START,
    VELOCITY,
    Flags,
    Floats,
    Gaps,
    Indices,
    rows_of,
)
from drone_mcp.planning.waits import waits_of


def at_rest(rows: Floats) -> Flags:
    return np.asarray(~(rows[:, VELOCITY].any(axis=1) | rows[:, ACCELERATION].any(axis=1)))


def stacked(first: Floats, second: Floats) -> Gaps:
    """The pairs of rows that are at rest together, too near over the ground, and from when."""
    start_s = np.maximum(first[:, START], second[:, START])
    together = np.minimum(first[:, END], second[:, END]) - start_s > 1e-7
    together &= at_rest(first) & at_rest(second) & (first[:, PARKED] * second[:, PARKED] == 0)
    distance_m = np.hypot(*(first[:, POSITION] - second[:, POSITION]).T[:2])
    which = np.flatnonzero(together & (distance_m < first[:, RADIUS] + second[:, RADIUS] - 1e-9))
    return Gaps(which, distance_m[which], start_s[which])


def stacked_waits(flights: Sequence[Flight], limits: Limits) -> list[Conflict]:
    """The first such wait of each pair. It needs only the flights, and so suits a stored plan."""
    if len(flights) < 2:
        return []
    until_s = max(flight.trajectory.duration_s for flight in flights) + 1.0
    table = rows_of([waits_of(flight, until_s) for flight in flights], limits)

    def boxes(rows: Indices, *_: Floats) -> tuple[Floats, Floats]:
        place, radius_m = table[rows, POSITION].T[:2], table[rows, RADIUS]
        return place - radius_m, place + radius_m

    earliest: dict[tuple[int, int], tuple[float, float, int, int]] = {}
    for a, b in near_pairs(table[:, OWNER], table[:, START], table[:, END], boxes):
        a, b = np.minimum(a, b), np.maximum(a, b)
        which, distances, times = stacked(table[a], table[b])
        for found in zip(
            *(x.tolist() for x in (times, distances, a[which], b[which])), strict=True
        ):
            pair = int(table[found[2], OWNER]), int(table[found[3], OWNER])
            earliest[pair] = min(earliest.get(pair, found), found)
        if len(earliest) >= MAX_CONFLICTS:
            break
    return [
        Conflict(
            vehicles=[flights[owner].vehicle for owner in pair],
            distance_m=round(distance_m, 3),
            time_s=round(time_s, 2),
            position=Place.of(table[row, POSITION].tolist()),
            needed_m=round(float(table[row, RADIUS] + table[other, RADIUS]), 2),
            cause="overhead",
        )
        for pair, (time_s, distance_m, row, other) in sorted(earliest.items())[:MAX_CONFLICTS]
    ]
