"""What deconfliction and the whole preview cost, in CPU time, each beside its baseline."""

import gc
import math
import random
import statistics
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import shapely
from report import Row

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.zone import Zone
from drone_mcp.motion.trajectory import Trajectory
from drone_mcp.planning.deconfliction import deconflict
from drone_mcp.planning.itinerary import itineraries_of
from drone_mcp.planning.mission import parse_mission
from drone_mcp.planning.planner import make_plan
from drone_mcp.planning.sortie import Sortie, fly_together
from drone_mcp.planning.world import World

WAYPOINTS = 50
PAD_SPACING_M = 60.0
# Each vehicle roams this far from its pad, so its air overlaps that of eight neighbours.
ROAM_M = 45.0
TURN_M = 5.0
SAMPLE_S = 0.1
SAMPLES_AT_ONCE = 1_000


def scenario(count: int, turn_m: float = 0.0) -> tuple[dict[str, Any], World]:
    """A square of pads, and so the same density whatever their number."""
    rng, abreast = random.Random(1), math.ceil(math.sqrt(count))
    flights = []
    for number in range(count):
        north_m, east_m = (PAD_SPACING_M * step for step in divmod(number, abreast))
        waypoints = [
            {
                "east_m": east_m + rng.uniform(-ROAM_M, ROAM_M),
                "north_m": north_m + rng.uniform(-ROAM_M, ROAM_M),
                "alt_m": rng.uniform(10, 40),
            }
            for _ in range(WAYPOINTS)
        ]
        start = {"east_m": east_m, "north_m": north_m}
        flight = {"vehicle": f"v{number}", "start": start, "speed_mps": 4, "turn_m": turn_m}
        flights.append(flight | {"waypoints": waypoints})
    edge_m = abreast * PAD_SPACING_M
    field = Zone("field", "keep_in", shapely.box(-60, -60, edge_m, edge_m), ceiling_m=120)
    return {"kind": "route", "flights": flights}, World.offline(fence=Fence([field]))


def cpu_seconds(work: Callable[[], object]) -> float:
    gc.collect()
    started = time.process_time()
    work()
    return time.process_time() - started


def peak_bytes(work: Callable[[], object]) -> int:
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def sample(sorties: list[Sortie], world: World, times: np.ndarray) -> np.ndarray:
    """[time, east | north | up | half the distance needed, vehicle]."""
    limits, states = world.limits, np.empty((len(times), 4, len(sorties)))
    for index, sortie in enumerate(sorties):
        segments = np.reshape(sortie.flight.trajectory.to_numbers(), (-1, 12))
        now = segments[np.searchsorted(segments[:, 0], times, side="right") - 1]
        t = np.minimum(times - now[:, 0], now[:, 1])[:, None]
        states[:, :3, index] = now[:, 2:5] + t * (now[:, 5:8] + t / 2 * now[:, 8:11])
        states[:, 3, index] = limits.separation_m / 2 + limits.tolerance(now[:, 11])
    return states


def all_pairs(states: np.ndarray) -> set[tuple[int, int]]:
    """The baseline: every pair at every sample, in blocks that fit the processor's cache."""
    count, found = states.shape[2], set()
    for x, y, z, radius in states:
        for first in range(0, count, 50):
            some, rest = np.s_[first : first + 50, None], np.s_[None, first:]
            squared = (x[some] - x[rest]) ** 2 + (y[some] - y[rest]) ** 2 + (z[some] - z[rest]) ** 2
            near = np.flatnonzero(squared < (radius[some] + radius[rest]) ** 2)
            a, b = np.divmod(near, count - first)
            found.update(zip((a[a < b] + first).tolist(), (b[a < b] + first).tolist(), strict=True))
    return found


def unpacked(sorties: list[Sortie]) -> list[Sortie]:
    """With trajectories whose numbers nothing has packed yet."""
    fresh = (
        replace(s.flight, trajectory=Trajectory(s.flight.trajectory.segments)) for s in sorties
    )
    return [replace(s, flight=flight) for s, flight in zip(sorties, fresh, strict=True)]


def deconfliction_rows(count: int) -> list[Row]:
    body, world = scenario(count, TURN_M)
    sorties = fly_together(itineraries_of(parse_mission(body), world), world, ())
    encounters = deconflict(sorties, world.limits)
    found = {tuple(int(name[1:]) for name in c.vehicles) for c in encounters.conflicts}

    # In turns, so that both meet the same load. Taking the samples is not charged to the baseline.
    times = np.arange(0, max(s.flight.trajectory.duration_s for s in sorties), SAMPLE_S)
    seen: set[tuple[int, int]] = set()
    first, again, sampled = [], [], []
    for some in np.array_split(times, math.ceil(len(times) / SAMPLES_AT_ONCE)):
        states = sample(sorties, world, some)
        sampled.append(cpu_seconds(lambda states=states: seen.update(all_pairs(states))))
        check = partial(deconflict, unpacked(sorties), world.limits)
        first.append(cpu_seconds(check))
        again.append(cpu_seconds(check))
    sampled_s, missed = sum(sampled), len(seen - found)
    return [
        Row(
            f"deconfliction of {count:,} vehicles that curve through {WAYPOINTS} waypoints, {what}",
            f"{exact_s:.3f} s, {len(found):,} conflicts, {missed} of the baseline's missed",
            f"{sampled_s:.1f} s, {len(seen):,} conflicts: all pairs at {len(times):,} samples",
            sampled_s / exact_s,
            "at least 300 times faster, and nothing missed",
            met=sampled_s >= 300 * exact_s and encounters.complete and not missed,
        )
        for what, exact_s in (
            ("from packed numbers", statistics.median(again)),
            ("packing them included", statistics.median(first)),
        )
    ]


def preview_rows(few: int, many: int) -> list[Row]:
    def preview(count: int) -> Callable[[], object]:
        body, world = scenario(count)
        # These flights outlast a battery, and only the smaller fleet would be offered a first part.
        return lambda: make_plan(parse_mission(body), world, False).preview.model_dump_json()

    def row(what: str, small: float, large: float, unit: str) -> Row:
        return Row(
            f"the whole preview of {many:,} vehicles: {what}",
            f"{large:.3g} {unit}",
            f"{small:.3g} {unit} for {few} vehicles at the same density",
            large / small,
            "at most 12 times",
            met=large <= 12 * small,
        )

    small, large = preview(few), preview(many)
    # In turns, and with equal work in each, so that both meet the same load.
    turns = [
        (statistics.mean(cpu_seconds(small) for _ in range(many // few)), cpu_seconds(large))
        for _ in range(3)
    ]
    small_s, large_s = map(statistics.median, zip(*turns, strict=True))
    return [
        row("time", small_s, large_s, "s"),
        row("peak memory", peak_bytes(small) / 1e6, peak_bytes(large) / 1e6, "MB"),
    ]


def rows() -> list[Row]:
    return [*deconfliction_rows(1_000), *preview_rows(100, 1_000)]


if __name__ == "__main__":
    print(*rows(), sep="\n")
