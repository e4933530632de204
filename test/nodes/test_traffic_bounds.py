"""The quick way past far vehicles gives the answer of the slow one."""

import random

import shapely

from drone_mcp.airspace.site import default_site
from drone_mcp.airspace.zone import Zone
from drone_mcp.model.status import VehicleStatus
from drone_mcp.motion.reservation import Reservation
from drone_mcp.safety.traffic import Traffic


def test_skipping_far_vehicles_misses_no_obstacle():
    rng, traffic, blocked = random.Random(1), Traffic(default_site(3, "px4")), 0

    def near(point, reach_m):
        return tuple(x + rng.uniform(-reach_m, reach_m) for x in point)

    def somewhere():
        return rng.uniform(-50, 50), rng.uniform(-50, 50), rng.uniform(5, 10)

    for now_s in (step * 0.4 for step in range(2000)):
        name, roll, (east, north, _) = rng.choice(["drone2", "drone3"]), rng.random(), somewhere()
        if roll < 0.1:
            volume = Zone("v", "keep_in", shapely.box(east, north, east + 30, north + 20))
            traffic.claim("run", rng.randint(1, 2), Reservation(name, volume=volume))
        elif roll < 0.2:
            traffic.claim("run", 1, Reservation(name, (somewhere(), somewhere()), radius_m=5))
        elif roll < 0.8:
            status = VehicleStatus(
                name,
                "run",
                0,
                True,
                *somewhere(),
                *near((0, 0, 0), 6),
                located=rng.random() < 0.9,
                activity=rng.choice(["flying", "pilot"]),
                claim_number=rng.choice([0, 0, 1, 2]),
            )
            traffic.update(now_s, status)
        a = somewhere()
        b = near(a, 15)
        slowly = traffic.blocker(traffic.obstacles("drone1", now_s), a, b, 3.0)
        assert traffic.in_the_way("drone1", now_s, a, b, 3.0) == slowly
        blocked += slowly is not None
    assert 200 < blocked < 1800
