import itertools
import math

import numpy as np
import pytest
import shapely

from drone_mcp.planning.patterns.crew import cheapest
from drone_mcp.planning.world import World
from drone_mcp.refusal import Refusal
from support.missions import at, flight, keep_out, live_world, plan_of, ring, route

FIELD = [(-40, 30), (80, 30), (80, 110), (-40, 110)]
HORSESHOE = [(-40, 30), (80, 30), (80, 110), (50, 110), (50, 60), (0, 60), (0, 110), (-40, 110)]


def crew(count):
    return [f"drone{n + 1}" for n in range(count)]


def survey(count=3, corners=FIELD, **more):
    body = {"kind": "survey", "vehicles": crew(count), "area": ring(*corners), "alt_m": 15}
    return {**body, "spacing_m": 10, "speed_mps": 4, **more}


def formation(shape, count, *points, **more):
    waypoints = [at(*point) for point in points]
    body = {"kind": "formation", "shape": shape, "vehicles": crew(count)}
    return {**body, "waypoints": waypoints, **more}


def orbit(count, **more):
    body = {"kind": "orbit", "vehicles": crew(count), "center": at(10, 70)}
    return {**body, "radius_m": 30, "alt_m": 12, **more}


def seen(plan, width_m):
    ground = [shapely.LineString(f.trajectory.path) for f in plan.flights]
    return shapely.union_all(shapely.buffer(ground, width_m / 2 + 0.01))


def positions(plan, time_s):
    return np.array([flown.trajectory.at(time_s).position for flown in plan.flights])


def when_leader_passes(plan, point):
    leader = plan.flights[0].trajectory
    times = np.arange(0, leader.duration_s, 0.1)
    return next(t for t in times if math.dist(leader.at(t).position, point) < 0.3)


@pytest.mark.parametrize("count", [1, 3, 8])
@pytest.mark.parametrize("corners", [FIELD, HORSESHOE])
def test_a_survey_is_clear_and_covers_its_area(count, corners):
    plan = plan_of(survey(count, corners), live_world(8))
    assert plan.preview.clear
    area = shapely.Polygon(corners)
    assert area.difference(seen(plan, 10)).area < 0.01 * area.area


def test_a_survey_is_shared_evenly():
    area = shapely.Polygon(FIELD).buffer(0.1)
    plan = plan_of(survey(3, finish="land", heading_deg=90), World.offline())
    lengths = []
    for flown in plan.flights:
        path = flown.trajectory.path
        legs = itertools.pairwise(path)
        lines = [shapely.LineString((a, b)) for a, b in legs if abs(a[1] - b[1]) < 1e-6]
        lengths.append(sum(line.length for line in lines if area.covers(line)))
    assert sum(lengths) == pytest.approx(8 * 120)
    # Offline, each takes off and lands at the ends of its share.
    times_s = [path.duration_s for path in plan.preview.paths]
    assert max(times_s) - min(times_s) < 1


def test_the_transfers_of_a_comb_count_towards_a_share():
    teeth = [(x + dx, y) for x in (90, 30, -30) for dx, y in ((20, 150), (0, 150), (0, 50))]
    comb = [(-30, 30), (110, 30), *teeth[:3], (50, 50), *teeth[3:6], (-10, 50), *teeth[6:8]]
    plan = plan_of(survey(3, comb, heading_deg=90, finish="land"), World.offline())
    times_s = [path.duration_s for path in plan.preview.paths]
    assert max(times_s) < 1.1 * min(times_s)


def test_more_vehicles_than_lines_each_get_a_part():
    plan = plan_of(survey(4, [(0, 30), (200, 30), (200, 38), (0, 38)]), live_world(4))
    assert plan.preview.clear
    assert "with 1 line," in plan.preview.assumptions[0]
    assert seen(plan, 8).covers(shapely.box(0, 30, 200, 38))


def test_a_survey_goes_round_a_zone_and_says_what_it_leaves_out():
    world = live_world(zones=[keep_out("barn", 0, 60, 30, 80)])
    plan = plan_of(survey(), world)
    assert plan.preview.clear
    assert "NOT surveyed" in plan.preview.assumptions[0]
    rest = shapely.Polygon(FIELD).difference(shapely.box(0, 60, 30, 80).buffer(9))
    assert rest.difference(seen(plan, 10)).area < 0.01 * rest.area


def test_a_hole_gets_no_lines():
    hole = ring((-20, 50), (60, 50), (60, 90), (-20, 90))
    assert "6,400 m² with 12 lines" in plan_of(survey(holes=[hole])).preview.assumptions[0]


def test_a_camera_sets_the_spacing():
    body = survey(spacing_m=None, camera={"footprint_m": 40, "overlap": 0.5})
    assert "4 lines, 20 m apart, on a heading of 90" in plan_of(body).preview.assumptions[0]


def test_a_survey_above_the_ceiling_says_why_not():
    assert "ceiling 120 m" in plan_of(survey(alt_m=130)).preview.violations[0].detail


def test_the_v_is_clear_where_slots_in_vehicle_order_collide():
    plan = plan_of(formation("V", 3, (0, 10, 10), (0, 80, 10)))
    assert plan.preview.clear
    side = 10 / math.sqrt(2)
    middle = positions(plan, when_leader_passes(plan, (0, 50, 10)))
    behind = np.array([(0, 0, 0), (-side, -side, 0), (side, -side, 0)])
    assert middle - middle[0] == pytest.approx(behind)

    naive = route(
        flight("drone1", (0, 10, 10), (0, 80, 10)),
        flight("drone2", (side, 10 - side, 10), (side, 80 - side, 10)),
        flight("drone3", (-side, 10 - side, 10), (-side, 80 - side, 10)),
    )
    conflicts = plan_of(naive).preview.conflicts
    assert ["drone2", "drone3"] in [conflict.vehicles for conflict in conflicts]


@pytest.mark.parametrize("count", [2, 5, 12])
@pytest.mark.parametrize("shape", ["line", "column", "v", "grid"])
def test_a_formation_is_clear_through_turns_and_keeps_its_shape(shape, count):
    body = formation(shape, count, (0, 30, 10), (0, 90, 10), (60, 90, 15), (0, 90, 15))
    plan = plan_of(body, live_world(count))
    assert plan.preview.clear
    north, east = (
        positions(plan, when_leader_passes(plan, point)) for point in ((0, 60, 10), (30, 90, 12.5))
    )
    north, east = north - north[0], east - east[0]
    assert east == pytest.approx(north[:, [1, 0, 2]] * [1, -1, 1], abs=1e-3)
    assert np.linalg.norm(north[1:], axis=1).min() == pytest.approx(10)


def test_a_formation_that_has_only_just_stopped_parts_with_room_to_settle():
    body = formation("column", 6, (16, 43, 20), (43, 48, 20), (-18, -43, 20), speed_mps=5)
    assert plan_of(body, live_world(6)).preview.clear


def test_a_formation_with_a_heading_does_not_turn():
    plan = plan_of(formation("line", 2, (0, 30, 10), (60, 30, 10), heading_deg=0))
    leader, follower = positions(plan, when_leader_passes(plan, (30, 30, 10)))
    assert follower - leader == pytest.approx((10, 0, 0))


def test_a_formation_gathers_from_the_air_and_round_a_zone():
    airborne = {"position": (30, -10, 25), "airborne": True}
    world = live_world(zones=[keep_out("barn", -20, 20, 30, 30)], drone3=airborne)
    assert plan_of(formation("v", 3, (0, 60, 10), (0, 90, 10)), world).preview.clear


@pytest.mark.parametrize(("count", "clockwise"), [(1, True), (3, False), (6, True)])
def test_an_orbit_is_clear_and_goes_round_evenly(count, clockwise):
    plan = plan_of(orbit(count, laps=2, clockwise=clockwise), live_world(6))
    assert plan.preview.clear
    for flown in plan.flights:
        on_circle = [
            p for p in flown.trajectory.path if abs(math.dist(p, (10, 70, 12)) - 30) < 1e-6
        ]
        angles = np.unwrap([math.atan2(p[1] - 70, p[0] - 10) for p in on_circle])
        assert angles[-1] - angles[0] == pytest.approx(2 * math.tau * (-1 if clockwise else 1))
    middle = positions(plan, plan.preview.duration_s / 2)
    assert count == 1 or middle.mean(axis=0) == pytest.approx((10, 70, 12), abs=1e-3)


@pytest.mark.parametrize("body", [survey(), orbit(3), formation("v", 3, (0, 0, 9), (0, 50, 9))])
def test_patterns_are_checked_offline_with_or_without_starts(body):
    starts = {name: at(10 * n, -30) for n, name in enumerate(crew(3))}
    assert plan_of(body, World.offline()).preview.clear
    plan = plan_of({**body, "starts": starts}, World.offline())
    assert plan.preview.clear
    assert plan.flights[2].trajectory.start == (20, -30, 0)


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (survey(spacing_m=None), "invalid_mission"),
        (survey(corners=[(-200, -200), (200, -200), (200, 200)], spacing_m=0.1), "too_large"),
        (survey(corners=[(0, 0), (9, 9), (9, 0), (0, 9)]), "invalid_polygon"),
        (survey(alt_m=0), "too_low"),
        (orbit(1, vehicles=["drone1", "drone1"]), "duplicate_vehicle"),
        (orbit(4), "unknown_vehicle"),
        (orbit(1, starts={"drone1": at(0, 0)}), "invalid_mission"),
        (formation("blob", 2, (0, 9, 9)), "invalid_mission"),
    ],
)
def test_a_senseless_pattern_is_refused(body, code):
    with pytest.raises(Refusal) as refused:
        plan_of(body)
    assert refused.value.code == code


@pytest.mark.parametrize("width_m", [0.0, 30.0, 20_000.0])
def test_vehicles_get_the_parts_with_the_least_sum_however_far_off_they_are(width_m):
    from scipy.optimize import linear_sum_assignment

    starts, parts = np.random.default_rng(1).uniform(0, width_m, (2, 60, 2)).round()
    cost = ((starts[:, None] - parts) ** 2).sum(axis=2)
    chosen = cheapest(cost)
    assert sorted(chosen) == list(range(60))
    assert cost[range(60), chosen].sum() == cost[linear_sum_assignment(cost)].sum()
