"""What following the ground adds to a survey's preview, in CPU time."""

import copy
import statistics
from collections.abc import Callable
from typing import Any

import numpy as np
import shapely
from planner import cpu_seconds
from report import Row, ratio_row

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.site import DEFAULT_ORIGIN
from drone_mcp.airspace.terrain import FLAT, Terrain
from drone_mcp.airspace.zone import Zone
from drone_mcp.planning.mission import parse_mission
from drone_mcp.planning.planner import make_plan
from drone_mcp.planning.world import StartState, World

SIDE_M, VEHICLES = 1_000, 10
AGL_M, SPACING_M, SPEED_MPS = 60, 25, 8
STEP_M = 2.0  # the finest grid that a site makes of a terrain file
# The length and the height of each kind of wave, from hills down to knolls.
WAVES_M = ((900, 22), (400, 8), (150, 2.5), (50, 0.6))


def hills(seed: int) -> Terrain:
    rng, axis = np.random.default_rng(seed), np.arange(-300, SIDE_M + 301, STEP_M)
    east, north = np.meshgrid(axis, axis)
    heights = np.zeros_like(east)
    for length_m, height_m in WAVES_M * 3:
        yaw, phase = rng.uniform(0, 2 * np.pi, 2)
        along_m = east * np.cos(yaw) + north * np.sin(yaw)
        heights += height_m * np.sin(2 * np.pi * along_m / length_m + phase)
    origin = axis.searchsorted(0)
    return Terrain.from_grid(axis[0], axis[0], STEP_M, heights - heights[origin, origin])


def scenario(ground: Terrain) -> tuple[dict[str, Any], World]:
    """The pads stand in a row beside the area, each at its own vehicle's lines."""
    pads = [ground.under((-60.0, (n + 0.5) * SIDE_M / VEHICLES, 0.0)) for n in range(VEHICLES)]
    vehicles = {
        f"v{n}": StartState(pad, pad, battery=1.0, endurance_s=2_400, ground=ground)
        for n, pad in enumerate(pads)
    }
    field = Zone("field", "keep_in", shapely.box(-200, -200, SIDE_M + 200, SIDE_M + 200), None, 400)
    limits = Limits(max_speed_mps=10, min_clearance_m=15, max_agl_m=120)
    corners = [(0, 0), (SIDE_M, 0), (SIDE_M, SIDE_M), (0, SIDE_M)]
    body = {
        "kind": "survey",
        "vehicles": list(vehicles),
        "area": [{"east_m": east_m, "north_m": north_m} for east_m, north_m in corners],
        "alt_ref": "ground",
        "alt_m": AGL_M,
        "spacing_m": SPACING_M,
        "speed_mps": SPEED_MPS,
        "heading_deg": 90,
    }
    return body, World(DEFAULT_ORIGIN, Fence([field], ground), limits, vehicles)


def preview(ground: Terrain) -> Callable[[], str]:
    """On a fresh copy of the ground, so that nothing is known of it from an earlier preview."""
    body, world = scenario(copy.copy(ground))

    def work() -> str:
        found = make_plan(parse_mission(body), world).preview
        if not found.clear:
            raise RuntimeError(f"The survey is not clear: {found.compact()}")
        return found.model_dump_json()

    return work


def rows() -> list[Row]:
    grounds = [hills(seed) for seed in (1, 2, 3)]
    preview(FLAT)()  # the first one pays for what is loaded late
    # In turns, so that both meet the same load.
    turns = [(cpu_seconds(preview(FLAT)), cpu_seconds(preview(ground))) for ground in 5 * grounds]
    flat_s, hilly_s = map(statistics.mean, zip(*turns, strict=True))
    reliefs_m = [ground.highest_m - ground.lowest_m for ground in grounds]
    name = (
        f"the preview of {SIDE_M**2 / 1e4:g} ha for {VEHICLES} vehicles that follow hills with "
        f"{min(reliefs_m):.0f} to {max(reliefs_m):.0f} m of relief"
    )
    return [ratio_row(name, hilly_s, flat_s, "the same survey on flat ground", 3)]


if __name__ == "__main__":
    print(*rows(), sep="\n")
