"""The ground model, and the clearance that legs keep from it."""

import math
import pickle
from dataclasses import replace

import numpy as np
import pytest
import shapely

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.site import default_site
from drone_mcp.airspace.terrain import FLAT, Terrain
from drone_mcp.airspace.vectors import add, norm, sub
from drone_mcp.motion.legs import CREEP_MPS, safe_leg, why_not

LIMITS = Limits()
PADS = Terrain.of_pads([(0.0, 0.0, 0.0), (40.0, 0.0, 15.0), (0.0, 60.0, -4.0)])


def ridge(height_m=20.0):
    """Level ground with a wall 2 m thick, running north along east 51."""
    heights = np.zeros((201, 201))
    heights[:, 151] = height_m
    return Terrain.from_grid(-100, -100, 1, heights)


@pytest.mark.parametrize("margin_m", [0.0, 1.8, 7.0])
def test_bounds_hold_and_are_tight_on_rough_ground(margin_m):
    random = np.random.default_rng(1)
    ground = Terrain.from_grid(-50, -50, 5, random.normal(0, 4, (21, 21)))
    around = np.linspace(-margin_m, margin_m, 29 if margin_m else 1)
    for _ in range(12):
        a, b = (tuple(end) for end in random.uniform(-40, 40, (2, 3)).tolist())
        path = np.linspace(a, b, 500 if margin_m else 20_000)[:, None, None]
        agl = path[..., 2] - ground.heights_at(
            path[..., 0] + around, path[..., 1] + around[:, None]
        )
        least, greatest = ground.agl_along(a, b, margin_m)
        assert least - 1e-9 <= agl.min() <= least + (1.0 if margin_m else 0.02)
        assert greatest + 1e-9 >= agl.max() >= greatest - (1.0 if margin_m else 0.02)
        part = ground.agl_along(add(a, sub(b, a), 0.3), add(a, sub(b, a), 0.8), margin_m)
        assert least - 1e-9 <= part[0] <= part[1] <= greatest + 1e-9
        assert ground.agl_within(a, b, margin_m, least, greatest)
        assert not ground.agl_within(a, b, margin_m, least + 0.01)
        assert not ground.agl_within(a, b, margin_m, least, greatest - 0.01)


def test_a_thin_ridge_counts_across_a_leg_and_beside_it():
    ground = ridge()
    assert ground.agl_along((-90, -33, 25), (90, 41, 25)) == pytest.approx((5, 25))
    assert ground.agl_along((48, -50, 25), (48, 50, 25), 2) == (25, 25)
    assert ground.agl_along((48, -50, 25), (48, 50, 25), 3) == (5, 25)
    assert ground.height_at(50.5, 0) == 10
    assert ground.slope_deg(0, 0, 3) == 0
    assert ground.slope_deg(48, 0, 3) == pytest.approx(math.degrees(math.atan(20)))


@pytest.mark.parametrize("end", [(101, 0, 50), (0, 40, 50), (math.nan, 0, 50), (0, 0, math.nan)])
def test_no_path_is_clear_where_the_ground_is_not_known(end):
    heights = np.zeros((21, 21))
    heights[13, 10] = np.nan
    ground = Terrain.from_grid(-100, -100, 10, heights)
    assert ground.agl_within((0, 0, 50), (50, 0, 50), 1, 5)
    assert not ground.agl_within((0, 0, 50), end, 1, 5)
    assert ground.height_at(*end[:2]) == 0


def test_between_pads_the_nearest_one_counts():
    assert PADS.under((21, 0, 30)) == (21, 0, 15)
    assert PADS.agl_along((0, 0, 10), (19, 0, 10)) == (10, 10)
    assert PADS.agl_along((0, 0, 10), (19, 0, 10), 2) == (-5, 10)
    assert PADS.agl_along((0, 0, 10), (40, 0, 30)) == pytest.approx((5, 20))
    assert not PADS.modelled
    assert Terrain.of_pads([(0.0, 0.0, 0.0), (9.0, 0.0, 0.0)]) is FLAT


@pytest.mark.parametrize("ground", [FLAT, PADS, ridge()])
def test_a_fence_keeps_its_ground(ground):
    flat = default_site()
    site = replace(flat, ground=ground)
    for fence in (site.fence, Fence().intersection(site.fence), site.fence.over_free_ground):
        assert pickle.loads(pickle.dumps(fence)).ground == ground
    assert site.fence.digest == flat.fence.digest
    assert (site.digest == flat.digest) == (ground is FLAT)


def test_a_leg_keeps_the_clearance_and_its_tolerance():
    fence = Fence([], ridge())

    def top_speed(alt_m):
        leg = safe_leg((0, 0, alt_m), (90, 0, alt_m), 5, fence, LIMITS)
        return leg and max(norm(s.velocity) for s in leg if s.position[0] < 51 < s.end[0])

    assert top_speed(26) is None
    assert top_speed(27) < 2.5
    assert top_speed(28) == 5
    code, words = why_not(fence, LIMITS, (0, 0, 23), (90, 0, 23), CREEP_MPS)
    assert code == "terrain"
    assert "within 3.0 m of the ground, and needs 6.1 m" in words


def test_only_a_vertical_leg_may_reach_the_ground():
    fence = Fence([], ridge())
    assert safe_leg((0, 0, 0), (0, 0, 30), 2, fence, LIMITS)
    assert safe_leg((0, 0, 30), (0, 0, 0), 2, fence, LIMITS)
    assert safe_leg((0, 0, 30), (1, 0, 3), 2, fence, LIMITS) is None
    assert safe_leg((51, 0, 30), (51, 0, 10), 2, fence, LIMITS) is None


def test_the_greatest_height_applies_on_flat_ground_too():
    limits = Limits(max_agl_m=30)
    assert safe_leg((0, 0, 2), (50, 0, 28), 2, Fence(), limits)
    assert safe_leg((0, 0, 2), (0, 0, 29.5), 2, Fence(), limits) is None
    assert "too high" in why_not(Fence(), limits, (0, 0, 2), (0, 0, 29.5), CREEP_MPS)[1]


def test_a_leg_across_the_corner_of_a_voids_cell_is_not_clear():
    heights = np.zeros((5, 5))
    heights[1, 1] = np.nan
    ground = Terrain.from_grid(0, 0, 8, heights)
    assert not ground.agl_within((12, 18, 50), (18, 12, 50), 0.0, 5.0)
    assert ground.agl_within((14, 20, 50), (20, 14, 50), 0.0, 5.0)


def rough(seed, voids=0):
    random = np.random.default_rng(seed)
    heights = random.normal(0, 4, (41, 41))
    heights[tuple(random.integers(0, 41, (2, voids)))] = np.nan
    return Terrain.from_grid(-50, -50, 2.5, heights), random


@pytest.mark.parametrize("seed", range(6))
def test_a_whole_path_has_the_bounds_of_its_legs(seed, monkeypatch):
    monkeypatch.setattr("drone_mcp.airspace.terrain._CELLS_AT_ONCE", (20_000, 30)[seed % 2])
    ground, random = rough(seed, voids=seed // 2)
    for _ in range(15):
        # Some corners lie on the grid's lines, some legs along them, and a few beyond the grid.
        corners = random.uniform(-51, 51, (4, 3))
        corners[1], corners[2, 0] = corners[1].round(-1), corners[1, 0].round(-1)
        path = [tuple(corner) for corner in corners.tolist()]
        least, greatest = zip(*map(ground.agl_along, path, path[1:]), strict=True)
        assert ground.agl_over(path) == pytest.approx((min(least), max(greatest)), abs=1e-9)


@pytest.mark.parametrize("voids", [0, 5])
def test_the_quick_bound_on_a_rise_holds(voids):
    ground, random = rough(voids, voids)
    known = 0
    for a, reach_m in zip(random.uniform(-45, 45, (60, 3)), random.uniform(0, 6, 60), strict=True):
        b = a + random.uniform(-5, 5, 3)
        east, north, _ = np.linspace(a, b, 20).T
        rises = np.subtract(
            ground.ranges_round(east, north, reach_m), ground.heights_at(east, north)
        )
        if math.isfinite(most_m := ground.most_rise(tuple(a), tuple(b), reach_m)):
            known += 1
            assert np.abs(rises).max() <= most_m
    assert known > 30
    slope = Terrain.from_grid(0, 0, 2, np.add.outer(range(9), range(9)))
    assert slope.most_rise((8, 8, 0), (8, 8, 0), 3) == 3


def test_the_range_in_an_area_is_that_of_every_height_in_it():
    ground, random = rough(1, voids=40)
    east, north = np.meshgrid(*[np.linspace(-50, 50, 41)] * 2)
    for x, y, radius_m in random.uniform((-40, -40, 1), (40, 40, 60), (20, 3)):
        area = shapely.Point(x, y).buffer(radius_m)
        inside = ground.heights[shapely.contains_xy(area.buffer(1.45 * 2.5), east, north)]
        assert ground.range_in(area) == (np.nanmin(inside), np.nanmax(inside))
    assert ground.range_in(shapely.Polygon()) == (ground.lowest_m, ground.highest_m)
