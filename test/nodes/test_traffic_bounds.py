"""The quick way past far vehicles gives the answer of the slow one."""

import random
from unittest.mock import Mock

import shapely

from drone_mcp.airspace.site import default_site
from drone_mcp.airspace.zone import Zone
from drone_mcp.model.status import VehicleStatus
from drone_mcp.model.vehicle import VehicleState
from drone_mcp.motion.reservation import Reservation
from drone_mcp.safety.control import VehicleControl
from drone_mcp.safety.monitor import Monitor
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


def test_skipping_neighbours_out_of_reach_misses_no_separation_finding():
    rng, site, found, skipped = random.Random(2), default_site(2, "px4"), 0, 0
    quick, slow = Traffic(site), Traffic(site)
    slow.near = lambda _name, _here, _reach_m, now_s, _clear_m: [slow.status("drone2", now_s)]
    controls = [VehicleControl(site, site.vehicles[0], each, Mock()) for each in (quick, slow)]
    for _ in range(4000):
        # Head on, which is how two vehicles come nearest from afar.
        away_m, ours_mps, theirs_mps = rng.uniform(1, 40), rng.uniform(0, 6), rng.uniform(-6, 1)
        other = VehicleStatus(
            "drone2",
            "run",
            east_m=away_m,
            alt_m=10,
            east_mps=theirs_mps,
            located=True,
            link_age_s=0.0,
            mission_id=rng.choice(["ours", "theirs"]),
        )
        now_s, rounded_m = rng.choice([0, 0.5, 1.5, 3]), rng.choice([0, 1])
        for control in controls:
            control.traffic.update(0.0, other, rounded_m)
            control.now_s = now_s
            control.hear(VehicleState(located=True, position=(0, 0, 10), velocity=(ours_mps, 0, 0)))
        quickly, slowly = (Monitor(control)._separation("ours") for control in controls)
        assert quickly == slowly
        found += slowly is not None
        skipped += not list(quick.near("drone1", (0, 0, 10), 100, now_s, 10))
    assert min(found, skipped) > 500
