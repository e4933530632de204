"""Where to cut a survey's run of lines, so that every vehicle works for about as long."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from drone_mcp.planning.tracks import Floats

# The places at which a cut is tried: this many spread evenly, and before the longest transfers.
_EVEN_CUTS = 600
_TRANSFER_CUTS = 400
# In a sum of powers this high, the longest share counts most and the others still count.
_POWER = 16


class Portion(NamedTuple):
    """A part of one line, between two fractions of its length."""

    line: int
    first: float
    last: float


def leg_times(lengths_m: Floats, speed_mps: float, acceleration_mps2: float) -> Floats:
    """From rest to rest, in open air."""
    top_mps = np.clip(np.sqrt(acceleration_mps2 * lengths_m), 1e-9, speed_mps)
    times_s: Floats = lengths_m / top_mps + top_mps / acceleration_mps2
    return times_s


def share_out(
    lengths_m: Floats,
    transfers_s: Sequence[float],
    count: int,
    speed_mps: float,
    acceleration_mps2: float,
) -> list[list[Portion]]:
    """`transfers_s` lie between the lines. Nobody flies one at which the run is cut."""

    def time_s(some_m: Floats) -> Floats:
        return leg_times(some_m, speed_mps, acceleration_mps2)

    # A cut is a line's index plus the fraction of it that lies before the cut.
    ends_m = np.cumsum([0.0, *lengths_m])
    even_m = np.linspace(0.0, ends_m[-1], count * math.ceil(_EVEN_CUTS / count) + 1)
    even = np.interp(even_m, ends_m, np.arange(len(ends_m))).round(9)
    cuts = np.union1d(even, np.argsort(transfers_s)[-_TRANSFER_CUTS:] + 1.0)

    # The clock of one vehicle that flew it all, as a share ends and as one begins at each cut.
    done_s = np.cumsum(time_s(lengths_m) + np.array([0.0, *transfers_s]))
    before = np.maximum(np.ceil(cuts).astype(int) - 1, 0)
    ending_s = (done_s - time_s(lengths_m))[before] + time_s((cuts - before) * lengths_m[before])
    after = np.minimum(cuts.astype(int), len(lengths_m) - 1)
    beginning_s = done_s[after] - time_s((after + 1 - cuts) * lengths_m[after])

    chosen = cuts[_most_even(ending_s - beginning_s[:, None], count)].tolist()
    return [
        [
            Portion(line, max(first - line, 0.0), min(last - line, 1.0))
            for line in range(math.floor(first), math.ceil(last))
        ]
        for first, last in itertools.pairwise(chosen)
    ]


def _most_even(work_s: Floats, count: int) -> list[int]:
    """The `count` steps from the first cut to the last of which the longest is shortest."""
    cost = np.where(np.tri(len(work_s), dtype=bool), np.inf, work_s**_POWER)
    best, came_from = cost[0], []
    for _ in range(count - 1):
        totals = best[:, None] + cost
        came_from.append(totals.argmin(axis=0))
        best = totals.min(axis=0)
    chosen = [len(work_s) - 1]
    for earlier in reversed(came_from):
        chosen.append(int(earlier[chosen[-1]]))
    return [0, *reversed(chosen)]
