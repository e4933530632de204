import math
import random

import pytest

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.site import default_site
from drone_mcp.airspace.vectors import add, norm, segment_distance, sub
from drone_mcp.motion.legs import safe_leg
from drone_mcp.motion.trajectory import Trajectory
from support.rig import barn

SITE = default_site()
FENCE = Fence([*SITE.fence.zones, barn(20, 20, 60, 60, ceiling_m=30)])


def test_every_moment_of_a_leg_keeps_the_limits_and_can_stop_inside():
    chance, limits, flown = random.Random(1), SITE.limits, 0

    def near_the_zone():
        return (chance.uniform(5, 75), chance.choice([18.3, 17, 61.6]), chance.uniform(2, 36))

    for _ in range(60):
        a, b, speed = near_the_zone(), near_the_zone(), chance.uniform(1, 10)
        pieces = safe_leg(a, b, speed, FENCE, limits)
        if pieces is None:
            assert FENCE.path_clearance(a, b) < 1.5
            continue
        leg, flown = Trajectory.chain(pieces), flown + 1
        assert leg.end == pytest.approx(b)
        before = leg.at(0)
        for step in range(1, math.ceil(leg.duration_s / 0.25) + 1):
            now = leg.at(step * 0.25)
            assert norm(now.velocity) <= speed + 1e-9
            assert abs(now.velocity[2]) <= limits.vertical_speed_mps + 1e-9
            assert (
                math.dist(now.velocity, before.velocity) <= 0.25 * limits.acceleration_mps2 + 1e-9
            )
            rest = limits.stopping_point(now.position, now.velocity)
            assert FENCE.admits(now.position, rest, limits.tolerance(norm(now.velocity)) - 1e-6)
            before = now
    assert flown > 20


def test_a_leg_in_open_air_is_not_slowed():
    leg = Trajectory.chain(safe_leg((0, 0, 10), (0, -100, 10), 5, FENCE, SITE.limits))
    assert leg.duration_s == pytest.approx(100 / 5 + 5 / 1)


def test_segment_distance_agrees_with_sampling():
    chance = random.Random(2)
    for _ in range(100):
        a, b, c, d = (tuple(chance.randint(-3, 3) for _ in range(3)) for _ in range(4))
        first, second = (
            [add(p, sub(q, p), n / 30) for n in range(31)] for p, q in ((a, b), (c, d))
        )
        sampled = min(math.dist(p, q) for p in first for q in second)
        assert sampled - 0.35 <= segment_distance(a, b, c, d) <= sampled + 1e-9
