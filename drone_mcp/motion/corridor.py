"""A height profile between a lowest and a highest height at each of a row of places."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from drone_mcp.airspace.terrain import Floats, Indices

# Where the next corner is looked for: so far to the furthest one in sight, and so high.
_TRIED_SHARES = np.array([1.0, 0.93, 0.85, 0.75, 0.6, 0.45, 0.3])[:, None]
_TRIED_LEVELS = np.array([0.0, 0.5, 1.0])
_FIRST_LOOK = 200  # places ahead. Most lines end within them


def fewest_corners(low: Floats, high: Floats, start_m: float) -> list[tuple[int, float]]:
    """Straight lines through the corridor. Each ends where the next one gets furthest."""
    last = len(low) - 1

    def in_sight(index: int, alt_m: float) -> tuple[Floats, Floats]:
        """The least and greatest slope of a line from here to each later place that it reaches."""
        least, most, reach = _slopes(low[index + 1 :] - alt_m, high[index + 1 :] - alt_m)
        return least[:reach], most[:reach]

    least, most = in_sight(0, start_m)
    if len(least) == last:
        return []
    # [low | high, place, how far on]. No line gets through the wall behind the last place.
    walled = np.full((2, 2 * last + 1), [[np.inf], [-np.inf]])
    walled[:, :last] = low[1:], high[1:]
    after = sliding_window_view(walled, last + 1, axis=1)

    corners: list[tuple[int, float]] = []
    index, alt_m = 0, start_m
    while index + len(least) < last:
        steps = np.ceil(_TRIED_SHARES * len(least)).astype(np.intp)
        slopes = least[steps - 1] + _TRIED_LEVELS * (most[steps - 1] - least[steps - 1])
        indices, alts_m = index + steps.repeat(len(_TRIED_LEVELS)), (alt_m + steps * slopes).ravel()
        best = (indices + _reaches(after, indices, alts_m, _FIRST_LOOK)).argmax()
        index, alt_m = int(indices[best]), float(alts_m[best])
        corners.append((index, alt_m))
        least, most = in_sight(index, alt_m)
    return corners


def _reaches(after: Floats, indices: Indices, alts_m: Floats, ahead: int) -> Indices:
    """How many places a line from each of these corners reaches."""
    reach = _slopes(*(after[:, indices, :ahead] - alts_m[:, None]))[2]
    if (more := reach == ahead).any():
        reach[more] = _reaches(after, indices[more], alts_m[more], 2 * ahead)
    return reach


def _slopes(low: Floats, high: Floats) -> tuple[Floats, Floats, Indices]:
    """Of lines from height 0 that keep within each row so far, and how many places they reach."""
    steps = np.arange(1.0, low.shape[-1] + 1)
    least = np.fmax.accumulate(low / steps, axis=-1)
    most = np.fmin.accumulate(high / steps, axis=-1)
    return least, most, (least <= most + 1e-12).sum(axis=-1)
