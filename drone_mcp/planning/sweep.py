"""Which rows of a table could be near each other, without trying every pair.

Time is cut into windows. A row's box within a window holds all of its motion there, so a sweep
over the boxes finds every pair that could be near.
"""

from collections.abc import Callable, Iterator

import numpy as np

from drone_mcp.planning.tracks import Floats, Indices

# Work goes in portions that stay in the processor's cache, whatever the mission's size.
BOXES_AT_ONCE = 16_000
PAIRS_AT_ONCE = 50_000
_SEGMENTS_A_WINDOW = 3  # for each vehicle

# For rows between two times: their lowest and highest corners, as east, north and perhaps up.
Boxes = Callable[[Indices, Floats, Floats], tuple[Floats, Floats]]


def near_pairs(
    owners: Floats,
    starts: Floats,
    ends: Floats,
    boxes: Boxes,
) -> Iterator[tuple[Indices, Indices]]:
    """Every two rows of different vehicles whose boxes overlap. A pair may come several times."""
    vehicles = int(owners.max()) + 1
    for rows, window, start_s, end_s in _in_windows(starts, ends, vehicles, BOXES_AT_ONCE):
        low, high = boxes(rows, start_s, end_s)
        found = overlapping(owners[rows], window, low, high, PAIRS_AT_ONCE, (start_s, end_s))
        yield from ((rows[first], rows[second]) for first, second in found)


def _in_windows(
    starts: Floats, ends: Floats, vehicles: int, at_once: int
) -> Iterator[tuple[Indices, Indices, Floats, Floats]]:
    """For some windows at a time: each row that lasts into one, the window, and their overlap."""
    # Busy times get short windows, and a few even cuts keep long legs from filling one box.
    step = max(vehicles * _SEGMENTS_A_WINDOW, 16)
    edges = np.union1d(np.sort(starts)[::step], np.linspace(0.0, ends.max(), 9))
    windows = len(edges) - 1
    first = np.searchsorted(edges, starts, side="right") - 1
    last = np.minimum(np.searchsorted(edges, ends, side="left") - 1, windows - 1)
    rows, offset = spread(np.maximum(last - first + 1, 0))
    window = first[rows] + offset
    order = np.argsort(window.astype(np.min_scalar_type(windows)), kind="stable")
    rows, window = rows[order], window[order]
    cuts = np.unique(np.searchsorted(window, window[::at_once]))[1:]
    for some, theirs in zip(np.split(rows, cuts), np.split(window, cuts), strict=True):
        start_s = np.maximum(starts[some], edges[theirs])
        yield some, theirs - theirs[0], start_s, np.minimum(ends[some], edges[theirs + 1])


def overlapping(
    owners: Floats | Indices,
    window: Indices,
    low: Floats,
    high: Floats,
    at_once: int,
    *times: tuple[Floats, Floats],
) -> Iterator[tuple[Indices, Indices]]:
    """Every two boxes of one window and different owners that overlap, and so do their `times`."""
    corner = low.min(axis=1, keepdims=True) - 1e-3
    low, high = low - corner - 1e-3, high - corner + 1e-3

    # Each window is cut into strips that run east. All are laid end to end, and swept at once.
    strip_m = 2 * float((high[1] - low[1]).mean())
    first, last = (low[1] / strip_m).astype(int), (high[1] / strip_m).astype(int)
    box, offset = spread(last - first + 1)
    origin = (window[box] * (last.max() + 1) + first[box] + offset) * (high[0].max() + 1.0)
    west = origin + low[0][box]
    order = np.argsort(west)
    box, begins_here = box[order], offset[order] == 0
    counts = np.searchsorted(west[order], origin[order] + high[0][box], side="right")
    counts -= np.arange(1, len(box) + 1)

    owner = owners[box]
    spans = [
        (begin[box], end[box]) for begin, end in (*times, *zip(low[1:], high[1:], strict=True))
    ]
    for some in portions(counts, at_once):
        i, offset = spread(counts[some])
        i = some[i]
        j = i + offset + 1
        # Two boxes may share several strips, and count in the first.
        keep = np.flatnonzero((owner[i] != owner[j]) & (begins_here[i] | begins_here[j]))
        for begin, end in spans:
            i, j = i[keep], j[keep]
            keep = np.flatnonzero((begin[i] < end[j]) & (begin[j] < end[i]))
        if len(keep):
            yield box[i[keep]], box[j[keep]]


def portions(counts: Indices, at_once: int) -> list[Indices]:
    """The indices of these counts, in groups that add up to about `at_once`."""
    total = np.cumsum(counts)
    cuts = np.searchsorted(total, np.arange(at_once, counts.sum(), at_once))
    return np.split(np.arange(len(counts)), np.unique(cuts))


def spread(counts: Indices) -> tuple[Indices, Indices]:
    """For [2, 1]: the indices [0, 0, 1], and [0, 1, 0] within each."""
    index = np.repeat(np.arange(len(counts)), counts)
    return index, np.arange(len(index)) - (np.cumsum(counts) - counts)[index]
