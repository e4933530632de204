"""Random concave fences, with holes and height bands, against a brute-force oracle."""

import math
from functools import partial

import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.vectors import add, at_height, unit
from drone_mcp.airspace.zone import Zone
from drone_mcp.drill.course import star
from drone_mcp.drill.oracle import Prism, between, room
from drone_mcp.motion.legs import safe_leg
from drone_mcp.motion.trajectory import Motion, Trajectory
from drone_mcp.safety.targets import Target
from drone_mcp.safety.velocity_limiter import VelocityLimiter

LIMITS = Limits()
STEP_M = 0.1
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)


@st.composite
def airspaces(draw):
    """A fence, the oracle's copy of it, and a source of further chance."""
    random = draw(st.randoms(use_true_random=True))

    def prism(keep_in, spread_m, radius_m, floors, ceilings):
        centre = complex(random.uniform(-spread_m, spread_m), random.uniform(-spread_m, spread_m))
        # A star holds everything within a sixth of its radius.
        holes = [star(random, centre, radius_m / 6)] * draw(st.booleans())
        heights = draw(st.sampled_from(floors)), draw(st.sampled_from(ceilings))
        return Prism(keep_in, [star(random, centre, radius_m), *holes], *heights)

    prisms = [
        prism(True, 10, 70, (-math.inf, 3), (25, 40, math.inf))
        for _ in range(draw(st.integers(1, 2)))
    ] + [
        prism(False, 35, random.uniform(0.3, 25), (-math.inf, 6, 12), (13, 20, math.inf))
        for _ in range(draw(st.integers(0, 4)))
    ]
    return Fence(map(zone_of, prisms)), prisms, random


def zone_of(prism, union=""):
    outline = shapely.Polygon(prism.rings[0], prism.rings[1:])
    heights = (height if math.isfinite(height) else None for height in prism[2:])
    return Zone("zone", "keep_in" if prism.keep_in else "keep_out", outline, *heights, union)


def anywhere(random):
    return random.uniform(-55, 55), random.uniform(-55, 55), random.uniform(0, 30)


def roomy_point(prisms, random, room_m=2.0):
    points = (anywhere(random) for _ in range(300))
    return next((point for point in points if room(prisms, point) > room_m), None)


def least_room(prisms, a, b):
    """No more than STEP_M above the truth."""
    count = math.ceil(math.dist(a, b) / STEP_M / 2) or 1
    return min(room(prisms, between(a, b, step / count)) for step in range(count + 1))


@seeded
@given(airspaces())
def test_the_clearance_of_a_point_is_the_oracles(airspace):
    fence, prisms, random = airspace
    for point in (anywhere(random) for _ in range(30)):
        room_m = room(prisms, point)
        assert fence.clearance(point) == pytest.approx(max(room_m, 0), abs=1e-6)
        assert fence.admits(point, point) == (room_m > 0)


@seeded
@given(airspaces(), st.sampled_from([0, 0.25, 1, 3]))
def test_a_segment_is_admitted_only_if_all_of_it_has_the_margin(airspace, margin_m):
    fence, prisms, random = airspace
    a = roomy_point(prisms, random) or anywhere(random)
    # A chain of them, as a fence remembers the free space round the last.
    for share in (0.02, 0.1, 0.1, 0.4, 0.4):
        b = between(a, anywhere(random), share)
        b = random.choice((b, at_height(b, a[2]), at_height(a, b[2])))
        room_m = least_room(prisms, a, b)
        if fence.admits(a, b, margin_m):
            assert room_m >= margin_m - 1e-6
            a = b
        else:
            assert room_m <= margin_m + STEP_M
            breach = fence.first_breach(a, b, margin_m)
            assert room(prisms, breach) <= margin_m + 1e-3


@seeded
@given(st.randoms(use_true_random=True))
def test_keep_in_zones_add_up_only_in_a_union(random):
    prisms = [Prism(True, [star(random, east_m, 40)], ceiling_m=20 + east_m) for east_m in (-9, 9)]
    united, apart = Fence(zone_of(prism, "both") for prism in prisms), Fence(map(zone_of, prisms))
    for point in (anywhere(random) for _ in range(20)):
        inside = [prism.room(point) > 0 for prism in prisms]
        assert (united.admits(point, point), apart.admits(point, point)) == (
            any(inside),
            all(inside),
        )


def can_stop(fence, position, velocity):
    rest = LIMITS.stopping_point(position, velocity)
    return fence.admits(position, rest, LIMITS.tolerance(math.hypot(*velocity)))


def assert_can_stop(prisms, motion):
    speed_mps = math.hypot(*motion.velocity)
    rest = LIMITS.stopping_point(motion.position, motion.velocity)
    for share in (0, 0.25, 0.5, 0.75, 1):
        room_m = room(prisms, between(motion.position, rest, share))
        assert room_m >= LIMITS.tolerance(speed_mps) - 1e-6


@seeded
@given(airspaces(), st.sampled_from([1, 5, 10]))
def test_every_moment_of_a_leg_has_its_stopping_path_inside(airspace, speed_mps):
    fence, prisms, random = airspace
    a = roomy_point(prisms, random)
    aim = anywhere(random)
    b = a and (fence.first_breach(a, aim, 1.6) or aim)
    if b and math.dist(a, b) > 0.01:
        leg = Trajectory.chain(safe_leg(a, b, speed_mps, fence, LIMITS))
        for step in range(30):
            assert_can_stop(prisms, leg.at(leg.duration_s * step / 30))


@settings(seeded, max_examples=25)
@given(airspaces())
def test_no_stream_of_velocities_takes_the_limiter_where_it_cannot_stop(airspace):
    fence, prisms, random = airspace
    start = roomy_point(prisms, random)
    if start is None:
        return

    limiter = VelocityLimiter(Motion(start), LIMITS.max_speed_mps, LIMITS)
    for tick in range(300):
        if tick % 100 == 0:
            wanted = random.gauss(0, 20), random.gauss(0, 20), random.gauss(0, 1)
            turned_at = limiter.motion.position
        limiter.aim(tick / 10, Target(velocity=wanted))
        motion = limiter.step(tick / 10, 0.1, partial(can_stop, fence))
        if tick % 5 == 0:
            assert_can_stop(prisms, motion)
    # Standing still would pass all that, so only an edge ahead may hold it up.
    speed_mps, heading = math.hypot(*motion.velocity), unit(wanted)
    reach_m = LIMITS.stopping_distance(speed_mps + 1) + 3
    ahead = add(motion.position, heading, reach_m)
    held_up = least_room(prisms, motion.position, ahead) < LIMITS.tolerance(speed_mps + 1) + 1
    assert held_up or math.dist(motion.position, turned_at) > 3 or math.hypot(*wanted) < 2


@pytest.mark.parametrize("speed_mps", [1, 5, 10])
def test_the_limiter_flies_at_the_speed_asked_for_and_on_up_to_the_edge(speed_mps):
    prism = Prism(True, [[(-10, -20), (200, -20), (200, 20), (-10, 20)]])
    fence, start = Fence([zone_of(prism)]), (150.0 if speed_mps == 1 else 0.0, 0.0, 10.0)
    limiter, fastest_mps = VelocityLimiter(Motion(start), LIMITS.max_speed_mps, LIMITS), 0
    for tick in range(700):
        limiter.aim(tick / 10, Target(velocity=(speed_mps, 0, 0)))
        motion = limiter.step(tick / 10, 0.1, partial(can_stop, fence))
        fastest_mps = max(fastest_mps, motion.velocity[0])
        assert_can_stop([prism], motion)
    assert fastest_mps == pytest.approx(speed_mps)
    assert 198.5 < motion.position[0] <= 199
