"""Trajectories as one table of numbers, and the exact least distance between two of its rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from drone_mcp.airspace.limits import Limits
from drone_mcp.motion.flight import Flight
from drone_mcp.motion.ground import foot
from drone_mcp.motion.trajectory import Segment, pack
from drone_mcp.planning.sortie import Sortie

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]

# A table has one row for each segment, and these columns.
START, END = 0, 1
POSITION, VELOCITY, ACCELERATION = slice(2, 5), slice(5, 8), slice(8, 11)
ALT = 4
_LEVEL = [2, 3, 5, 6, 8, 9]
RADIUS = 11  # its tolerance and half the separation: two rows conflict below the sum
COLUMN_TOP = 12  # above 0, the row reserves all the air from COLUMN_FOOT to this far above it
PARKED = 13  # 1 on the ground
OWNER = 14  # the index of its sortie
GUST = 15  # how much farther apart it keeps from others in the air, to the sides
LIFT = 16  # the same while it lifts off, from those that do not
COLUMN_FOOT = 17  # the height of the ground under a column
_WIDTH = 18
_EPSILON_S = 1e-7
_HALVINGS = 44


def rows_of(tracks: Sequence[Sequence[Segment]], limits: Limits) -> Floats:
    """A table of each vehicle's segments, in which none is a column or parked."""
    return unpacked([[pack(segments)] for segments in tracks], limits)


def unpacked(tracks: Sequence[Sequence[bytes]], limits: Limits) -> Floats:
    """`rows_of`, for segments that are packed already, each vehicle's in one or more parts."""
    each = [np.frombuffer(part).reshape(-1, 12) for parts in tracks for part in parts]
    counts = [sum(map(len, parts)) // (12 * 8) for parts in tracks]
    # With one field after another in memory, the arithmetic runs several times as fast.
    table = np.zeros((sum(counts), _WIDTH), order="F")
    np.concatenate(each, out=table[:, :12])
    table[:, END] += table[:, START]
    table[:, RADIUS] = (
        limits.separation_m / 2 + limits.tolerance_m + limits.tolerance_s * table[:, RADIUS]
    )
    table[:, OWNER] = np.repeat(np.arange(len(tracks)), counts)
    return table


def taken(table: Floats, rows: Indices) -> Floats:
    """These rows, again with one field after another in memory."""
    return table.T.take(rows, 1).T


def table_of(sorties: Sequence[Sortie], limits: Limits, until_s: float) -> Floats:
    """Each vehicle's rows in order of time, the last of which is its rest until `until_s`."""
    tracks, facts = [], []
    for sortie in sorties:
        trajectory, descent_s = sortie.flight.trajectory, sortie.descent_start_s
        end_s, holds = trajectory.duration_s, descent_s is None
        # One that ends in a hold will land there, at a time that no plan knows.
        top_mps = min(limits.vertical_speed_mps, sortie.itinerary.descent_mps or np.inf)
        top_mps = max(top_mps, trajectory.segments[-1].pace_mps) * holds
        rest = Segment(end_s, until_s - end_s, trajectory.end, pace_mps=top_mps)
        tracks.append([trajectory.packed, pack([rest])])
        risen_s = 0.0 if sortie.flight.lift_end_s is None else max(sortie.up_s, sortie.climbed_s)
        facts.append((len(trajectory.segments) + 1, risen_s, end_s if holds else descent_s))

    table = unpacked(tracks, limits)
    counts, up_s, down_s = (np.array(column) for column in zip(*facts, strict=True))
    start, rests = table[:, START], np.cumsum(counts) - 1
    grounds = [sortie.itinerary.state.ground for sortie in sorties]
    for time_s, tall in (
        (up_s, start < np.repeat(up_s - _EPSILON_S / 100, counts)),
        (down_s, start >= np.repeat(down_s, counts)),
    ):
        # The column reaches up to where the vehicle is when its climb ends, or its descent begins.
        begun = np.add.reduceat(start <= np.repeat(time_s, counts), rests + 1 - counts)
        tops = position_at(taken(table, rests - counts + begun), time_s)
        feet = np.array([foot(*each)[2] for each in zip(grounds, tops.tolist(), strict=True)])
        rows = np.flatnonzero(tall)
        owner = table[rows, OWNER].astype(int)
        table[rows, COLUMN_TOP], table[rows, COLUMN_FOOT] = (tops[:, 2] - feet)[owner], feet[owner]
    parked = rests[[sortie.descent_start_s is not None for sortie in sorties]]
    table[parked, COLUMN_TOP], table[parked, PARKED] = 0.0, 1.0
    if limits.wind.speed_mps:
        _add_wind(table, [sortie.flight for sortie in sorties], limits)
    return table


def _add_wind(table: Floats, flights: Sequence[Flight], limits: Limits) -> None:
    lifts = np.array([(flight.lift_start_s, flight.lift_end_s or 0.0) for flight in flights])
    waiting, low = table[:, START] < lifts[table[:, OWNER].astype(int)].T - _EPSILON_S
    table[waiting, COLUMN_TOP], table[waiting, PARKED] = 0.0, 1.0
    parked = table[:, PARKED] > 0
    table[parked, RADIUS] -= limits.wind.push_m
    table[~parked, GUST] = limits.wind.gust_m
    table[low & ~parked, LIFT] = limits.wind.lift_off_m


def drift_between(first: Floats, second: Floats) -> Floats:
    """What wind adds to the distance that each pair of rows needs over the ground.

    It carries both the same way, so one vehicle's room does for the pair.
    """
    drift_m = np.maximum(first[:, GUST], np.abs(first[:, LIFT] - second[:, LIFT]))
    return np.where(first[:, PARKED] + second[:, PARKED] > 0, 0.0, drift_m)


def position_at(rows: Floats, time_s: Floats) -> Floats:
    elapsed = (time_s - rows[:, START])[:, None]
    return rows[:, POSITION] + elapsed * (rows[:, VELOCITY] + elapsed / 2 * rows[:, ACCELERATION])


def extent(rows: Floats, start_s: Floats, end_s: Floats) -> tuple[Floats, Floats]:
    """The least and the greatest of each coordinate between two times."""
    a, b = position_at(rows, start_s), position_at(rows, end_s)
    low, high = np.minimum(a, b), np.maximum(a, b)
    first = _velocity_at(rows, start_s)
    row, axis = np.nonzero(first * _velocity_at(rows, end_s) < 0)
    # In a turn a coordinate may rise and fall again.
    peak = a[row, axis] - first[row, axis] ** 2 / (2 * rows[:, ACCELERATION][row, axis])
    low[row, axis] = np.minimum(low[row, axis], peak)
    high[row, axis] = np.maximum(high[row, axis], peak)
    return low, high


def with_columns(rows: Floats, low_m: Floats, high_m: Floats) -> tuple[Floats, Floats]:
    """These bounds on the rows' heights, widened to hold their columns."""
    tall, foot_m = rows[:, COLUMN_TOP] > 0, rows[:, COLUMN_FOOT]
    top_m = np.maximum(high_m, foot_m + rows[:, COLUMN_TOP])
    return np.where(tall, foot_m, low_m), np.where(tall, top_m, high_m)


class Gaps(NamedTuple):
    which: Indices  # of the pairs that were given
    distance_m: Floats
    time_s: Floats


def breaches(first: Floats, second: Floats) -> Gaps:
    """The pairs of rows that conflict, with whole columns counted."""
    needed_m = first[:, RADIUS] + second[:, RADIUS] - 1e-9
    needed_m[first[:, PARKED] * second[:, PARKED] > 0] = -1.0
    slack_m = (first[:, COLUMN_TOP] + second[:, COLUMN_TOP]) / 2
    first, second, drift_m = _as_columns(first), _as_columns(second), drift_between(first, second)
    if not drift_m.any():
        return gaps_below(first, second, needed_m, slack_m)
    # Wind takes no height, so the space is an ellipsoid: a sphere, once the ground is shrunk.
    shrink = needed_m / (needed_m + drift_m)
    factors = np.ones_like(first)
    factors[:, _LEVEL] = shrink[:, None]
    which, distance_m, time_s = gaps_below(first * factors, second * factors, needed_m, slack_m)
    return Gaps(which, distance_m / shrink[which], time_s)


def gaps_below(first: Floats, second: Floats, limit_m: Floats, slack_m: Floats) -> Gaps:
    """The pairs of rows that come nearer than `limit_m` while both last, and how near.

    The first `slack_m` of a difference in height do not count.
    """
    start = np.maximum(first[:, START], second[:, START])
    span = np.minimum(first[:, END], second[:, END]) - start
    p = position_at(first, start) - position_at(second, start)
    v = _velocity_at(first, start) - _velocity_at(second, start)
    a = first[:, ACCELERATION] - second[:, ACCELERATION]

    # The relative path strays from its chord by at most a t^2 / 8, which settles most pairs.
    chord = span[:, None] * (v + span[:, None] / 2 * a)
    share = np.clip(-_dot(p, chord) / np.maximum(_dot(chord, chord), 1e-30), 0.0, 1.0)
    nearest = p + share[:, None] * chord
    at_least = np.sqrt(_dot(nearest, nearest)) - np.sqrt(_dot(a, a)) * span**2 / 8 - slack_m
    which = np.flatnonzero((span > _EPSILON_S) & (at_least < limit_m))
    if not len(which):
        return Gaps(which, np.empty(0), np.empty(0))

    distance_m, elapsed = _least(p[which], v[which], a[which], span[which], slack_m[which])
    near = distance_m < limit_m[which]
    return Gaps(which[near], distance_m[near], (start[which] + elapsed)[near])


def _least(p: Floats, v: Floats, a: Floats, span: Floats, slack_m: Floats) -> tuple[Floats, Floats]:
    """The squared distance is smooth and made of quartics, so it is least at one's minimum."""
    times = np.zeros((len(p), 10))
    times[:, 1:4] = _minima(p, v, a, span)
    if len(tall := np.flatnonzero(slack_m > 0)):
        # Above the slack, below it, and within it, where only the ground plan counts.
        up, flat = slack_m[tall, None] * [0.0, 0.0, 1.0], np.array([1.0, 1.0, 0.0])
        tp, tv, ta = p[tall], v[tall], a[tall]
        found = _minima(
            np.concatenate([tp - up, tp + up, tp * flat]),
            np.concatenate([tv, tv, tv * flat]),
            np.concatenate([ta, ta, ta * flat]),
            np.tile(span[tall], 3),
        )
        times[tall, 1:] = np.hstack(np.split(found, 3))
    times = np.sort(np.column_stack([times, span]), axis=1)
    t = times[:, :, None]
    gap = p[:, None] + t * (v[:, None] + t / 2 * a[:, None])
    gap[:, :, 2] = np.maximum(np.abs(gap[:, :, 2]) - slack_m[:, None], 0.0)
    distances = np.sqrt(_dot(gap, gap))
    least = distances.min(axis=1)
    earliest = (distances <= least[:, None] + 1e-9).argmax(axis=1)
    return least, times[np.arange(len(p)), earliest]


def _minima(p: Floats, v: Floats, a: Floats, span: Floats) -> Floats:
    """Three times for each |p + v t + a t^2 / 2|, among which are all its minima in the span.

    Its square's slope is a cubic. Between that cubic's turning points, halving finds a root
    without the loss of precision that the closed form has as the acceleration nears zero.
    """
    c0, c1, c2, c3 = _dot(p, v), _dot(v, v) + _dot(p, a), 1.5 * _dot(v, a), 0.5 * _dot(a, a)
    times = np.zeros((len(p), 3))
    times[:, 0] = np.clip(-c0 / np.maximum(_dot(v, v), 1e-30), 0.0, span)
    if not len(curved := np.flatnonzero(c3 > 1e-30)):
        return times
    c0, c1, c2, c3, span = (x[curved] for x in (c0, c1, c2, c3, span))
    root = np.sqrt(np.maximum(c2**2 - 3 * c3 * c1, 0.0))
    turns = np.clip((-c2 + root * [[-1.0], [1.0]]) / (3 * c3), 0.0, span)
    ends = np.vstack([0 * span, turns, span])
    falls = c0 + ends * (c1 + ends * (c2 + ends * c3)) < 0
    times[curved] = np.where(falls[:-1], ends[1:], ends[:-1]).T
    # Only a stretch in which the distance falls and then rises has a minimum inside it.
    stretch, pair = np.nonzero(falls[:-1] & ~falls[1:])
    c0, c1, c2, c3, low = c0[pair], c1[pair], c2[pair], c3[pair], ends[stretch, pair]
    width = ends[stretch + 1, pair] - low
    for _ in range(_HALVINGS if len(pair) else 0):
        width /= 2
        middle = low + width
        low += width * (c0 + middle * (c1 + middle * (c2 + middle * c3)) < 0)
    times[curved[pair], stretch] = low
    return times


def _as_columns(rows: Floats) -> Floats:
    """A column stands still at half its height; the slack covers the rest of it."""
    if not len(tall := np.flatnonzero(rows[:, COLUMN_TOP] > 0)):
        return rows
    rows = rows.copy(order="K")
    rows[tall, ALT] = rows[tall, COLUMN_FOOT] + rows[tall, COLUMN_TOP] / 2
    rows[tall, VELOCITY] = rows[tall, ACCELERATION] = 0.0
    return rows


def _velocity_at(rows: Floats, time_s: Floats) -> Floats:
    return rows[:, VELOCITY] + (time_s - rows[:, START])[:, None] * rows[:, ACCELERATION]


def _dot(a: Floats, b: Floats) -> Floats:
    product: Floats = np.einsum("...i,...i->...", a, b)
    return product
