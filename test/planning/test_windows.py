"""The search for rows that may be near, against measuring every pair of rows."""

import itertools
import random

import numpy as np
import pytest

from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.vectors import add
from drone_mcp.motion.trajectory import Segment
from drone_mcp.planning import tracks, windows

UNTIL_S = 400.0


def wandering(rng, home, longest_s):
    """Curves that turn back, long and short, and now and then a jump, which no plan has."""
    segments, time_s, place = [], 0.0, home
    while time_s < UNTIL_S:
        span_s = min(rng.uniform(0.01, 1) * longest_s, UNTIL_S - time_s)
        out, goal = ([rng.uniform(-m, m) for m in (30, 30, 15)] for _ in range(2))
        velocity = tuple(3 * m / span_s for m in out)
        change = tuple(
            2 * (end - start - mps * span_s) / span_s**2
            for start, end, mps in zip(place, add(home, goal), velocity, strict=True)
        )
        segments.append(Segment(time_s, span_s, place, velocity, change, rng.uniform(0, 5)))
        time_s, place = time_s + span_s, add(segments[-1].end, out, rng.random() < 0.2)
    return segments


def random_table(seed, abreast=3, apart_m=40, longest_s=(3, 20, 200)):
    rng = random.Random(seed)
    homes = [(apart_m * x, apart_m * y, 30) for x, y in itertools.product(range(abreast), repeat=2)]
    table = tracks.rows_of([wandering(rng, h, rng.choice(longest_s)) for h in homes], Limits())
    picks = np.random.default_rng(seed).random((2, len(table))) < 0.1
    table[picks[0], tracks.COLUMN_TOP] = 70.0
    table[picks[0], tracks.VELOCITY] = table[picks[0], tracks.ACCELERATION] = 0.0
    table[:, tracks.GUST], table[picks[1], tracks.LIFT] = 5.0 * (seed % 2), 8.0 * (seed % 2)
    return table


def found_in(table, within_m, *at_once):
    batches = windows.Windows(table).near_rows(within_m, *at_once)
    return {(min(pair), max(pair)) for batch in batches for pair in zip(*batch, strict=True)}


@pytest.mark.parametrize("seed", range(12))
def test_no_pair_that_conflicts_or_comes_near_is_missed(seed, monkeypatch):
    table, within_m = random_table(seed), (0.0, 0.0, 25.0)[seed % 3]
    owner, start, end = table[:, [tracks.OWNER, tracks.START, tracks.END]].T
    i, j = np.nonzero((owner[:, None] < owner) & (start[:, None] < end) & (start < end[:, None]))
    first, second, none = table[i], table[j], np.zeros(len(i))
    near = tracks.gaps_below(first, second, none + within_m, none).which
    which = np.union1d(tracks.breaches(first, second).which, near)
    assert len(which) > 20
    at_once = 16_000, 50_000
    if seed >= 9:
        at_once = 9, 50
        monkeypatch.setattr(windows, "_ROWS_AT_ONCE", 7)
        monkeypatch.setattr(windows, "_RUNS_AT_ONCE", 3)
    assert set(zip(i[which], j[which], strict=True)) <= found_in(table, within_m, *at_once)


def test_few_rows_of_a_busy_fleet_are_measured():
    table = random_table(0, abreast=6, apart_m=80, longest_s=[6])
    assert 0 < len(found_in(table, 0.0, 16_000, 50_000)) < len(table) / 10
