import itertools
import math
import random

import pytest
import shapely

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.zone import Zone
from drone_mcp.motion.legs import safe_leg
from drone_mcp.motion.reservation import Reservation
from drone_mcp.motion.routing import find_route
from support.missions import keep_out

LIMITS = Limits()
FIELD = Zone("field", "keep_in", shapely.box(-100, -100, 100, 100), ceiling_m=50)
SOUTH, NORTH = (0, -50, 10), (0, 50, 10)


def checked(start, goal, fence, obstacles=()):
    way = find_route(start, goal, fence, LIMITS, obstacles)
    if way:
        assert (way[0], way[-1]) == (start, (*goal[:2], start[2]))
        for a, b in itertools.pairwise(way):
            assert a[2] == b[2]
            assert safe_leg(a, b, 2, fence, LIMITS) is not None
            assert not any(obstacle.blocks(a, b, 3.8) for obstacle in obstacles)
    return way


def test_a_free_line_is_straight_and_level():
    assert checked(SOUTH, (0, 50, 0), Fence([FIELD])) == [SOUTH, NORTH]


@pytest.mark.parametrize("west", [-10, 1.3])
def test_it_takes_the_short_side_and_leaves_room(west):
    fence = Fence([FIELD, keep_out("barn", west, -10, 60, 10)])
    way = checked(SOUTH, NORTH, fence)
    assert all(corner[0] <= 0 for corner in way)
    assert min(map(fence.path_clearance, way, way[1:])) > 5
    assert sum(map(math.dist, way, way[1:])) < 112


@pytest.mark.parametrize(("gap_m", "passable"), [(3.5, True), (2, False)])
def test_a_narrow_gap_is_used_where_it_is_the_only_way(gap_m, passable):
    walls = [keep_out("a", -100, -2, 30, 2), keep_out("b", 30 + gap_m, -2, 100, 2)]
    assert bool(checked(SOUTH, NORTH, Fence([FIELD, *walls]))) == passable


def test_heights_count():
    fence = Fence([FIELD, keep_out("wall", -100, -2, 100, 2, ceiling_m=15)])
    assert checked(SOUTH, NORTH, fence) is None
    assert len(checked((0, -50, 25), NORTH, fence)) == 2


def test_it_leaves_from_close_beside_a_zone():
    assert checked((0, -11.2, 10), NORTH, Fence([FIELD, keep_out("barn", -10, -10, 10, 10)]))


@pytest.mark.parametrize(
    "obstacle",
    [
        Reservation.of_idle("x", (0, 0, 30), (0, 0, 0), LIMITS),
        Reservation("x", ((-40, 0, 2), (40, 0, 20)), radius_m=2),
        Reservation("x", volume=Zone("e", "keep_in", shapely.box(-9, -9, 9, 9), ceiling_m=8)),
    ],
)
def test_it_goes_round_reserved_space(obstacle):
    assert len(checked(SOUTH, NORTH, Fence([FIELD]), [obstacle])) > 2


@pytest.mark.parametrize("goal", [(0, 0, 0), (0, 200, 0), (math.nan, 0, 0)])
def test_there_is_no_way_to_a_closed_place(goal):
    assert checked(SOUTH, goal, Fence([FIELD, keep_out("barn", -9, -9, 9, 9)])) is None


@pytest.mark.parametrize("seed", range(25))
def test_it_finds_a_way_wherever_the_free_space_is_connected(seed):
    rng = random.Random(seed)
    corners = [(rng.uniform(70, 100), math.tau * n / 60) for n in range(60)]
    outline = shapely.Polygon([(r * math.cos(a), r * math.sin(a)) for r, a in corners])
    zones = [Zone("field", "keep_in", outline)]
    for n in range(14):
        x, y = rng.uniform(-90, 60), rng.uniform(-90, 60)
        zones.append(keep_out(str(n), x, y, x + rng.uniform(2, 50), y + rng.uniform(2, 50)))
    fence = Fence(zones)
    free = max(shapely.get_parts(fence.allowed_between(9, 11).buffer(-2.5)), key=shapely.area)
    points = ((rng.uniform(-100, 100), rng.uniform(-100, 100), 10) for _ in range(10_000))
    inside = (point for point in points if shapely.contains_xy(free, *point[:2]))
    for _ in range(4):
        assert checked(next(inside), next(inside), fence)
