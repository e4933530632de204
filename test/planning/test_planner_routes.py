import itertools
import json
import math
import pickle
from dataclasses import replace

import pytest

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.frame import SiteFrame
from drone_mcp.airspace.site import default_site
from drone_mcp.airspace.vectors import norm
from drone_mcp.model.status import VehicleStatus
from drone_mcp.motion.flight import HANDOVER_ALT_M, LIFT_S, TOUCHDOWN_S
from drone_mcp.motion.reservation import Reservation
from drone_mcp.planning.mission import mission_json, parse_mission
from drone_mcp.planning.plan import Plan
from drone_mcp.planning.planner import recheck
from drone_mcp.planning.world import World, first_origin
from drone_mcp.refusal import Refusal
from support.missions import at, flight, keep_out, live_world, plan_of, random_route, route

NORTH = route(flight("drone1", (0, 40, 10)))


def codes(violations):
    return [violation.code for violation in violations]


def test_a_flight_holds_take_off_legs_way_home_and_landing():
    plan = plan_of(NORTH)
    (flown,) = plan.flights
    corners = [(0, 0, 0), (0, 0, 10), (0, 40, 10), (0, 0, 10), (0, 0, 0)]
    assert list(flown.trajectory.path) == [pytest.approx(c, abs=1e-9) for c in corners]
    column_s, leg_s = 7 / 1.5 + 1.5, 40 / 2 + 2
    duration_s = LIFT_S + 2 * column_s + 2 * leg_s + TOUCHDOWN_S
    assert plan.preview.duration_s == pytest.approx(duration_s, abs=0.01)
    for time_s in (flown.lift_end_s, flown.touchdown_start_s):
        assert flown.trajectory.at(time_s).position[2] == pytest.approx(HANDOVER_ALT_M)
    preview = plan.preview
    assert preview.clear
    assert (preview.distance_m, preview.highest_m, preview.fence_distance_m) == (100, 10, 110)
    assert preview.battery_needed == pytest.approx(duration_s / 1200, abs=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_flights_are_continuous_within_the_limits_and_drawn_as_flown(seed):
    plan = plan_of(random_route(seed, 4), live_world(4))
    for flown, path in zip(plan.flights, plan.preview.paths, strict=True):
        for segment, following in itertools.pairwise(flown.trajectory.segments):
            assert math.dist(segment.end, following.position) < 1e-6
            assert segment.end_s == pytest.approx(following.start_s)
            assert norm(segment.acceleration) <= 1 + 1e-9
            assert abs(segment.velocity[2]) <= 1.5 + 1e-9
        for a, b in itertools.pairwise(path.points):
            time_s, *drawn = ((x + y) / 2 for x, y in zip(a, b, strict=True))
            assert math.dist(flown.trajectory.at(time_s).position, drawn) < 0.5


def test_nobody_leaves_until_all_are_up_and_a_delay_counts_from_then():
    plan = plan_of(route(flight("drone1", (0, 40, 5), delay_s=3), flight("drone2", (10, 40, 30))))
    low, up_s = plan.flights[0].trajectory, LIFT_S + 27 / 1.5 + 1.5
    assert low.at(up_s + 2.99).position == pytest.approx((0, 0, 5))
    assert low.at(up_s + 4).position == pytest.approx((0, 0.5, 5))


def test_a_waypoint_sets_its_own_speed_and_hold():
    body = route({"vehicle": "drone1", "waypoints": [at(0, 40, 10, speed_mps=4, hold_s=5)]})
    assert plan_of(body).preview.duration_s == pytest.approx(
        plan_of(NORTH).preview.duration_s - 22 + 14 + 5, abs=0.02
    )


def test_a_vehicle_in_the_air_starts_there_and_returns_to_its_pad():
    world = live_world(drone1={"position": (-20, 5, 12), "airborne": True})
    (flown,) = plan_of(NORTH, world).flights
    assert (flown.lift_end_s, flown.trajectory.start) == (None, (-20, 5, 12))
    assert flown.trajectory.end == pytest.approx((0, 0, 0), abs=1e-9)


def test_a_vehicle_that_has_not_reported_is_planned_from_its_pad_but_not_dispatched():
    world = World.of_site(default_site(), [VehicleStatus("drone2")])
    plan = plan_of(route(flight("drone2", (10, 40, 10))), world)
    assert plan.preview.clear
    assert plan.flights[0].trajectory.start == (10, 0, 0)
    assert plan.preview.battery_left is None
    assert codes(recheck(plan, world)) == ["start_moved"]


def test_a_leg_through_a_thin_zone_is_a_violation_with_its_place_and_time():
    plan = plan_of(NORTH, live_world(zones=[keep_out("wire", -5, 20, 5, 20.01)]))
    (violation,) = plan.preview.violations
    assert "waypoints[0] enters the keep-out zone 'wire'" in violation.detail
    assert violation.position.point == (0, 20, 10)
    assert plan.flights[0].trajectory.at(violation.time_s).position[1] == pytest.approx(20, abs=0.1)


def test_the_way_home_goes_round_a_zone_by_itself():
    world = live_world(zones=[keep_out("barn", -10, 20, 10, 40)])
    plan = plan_of(route(flight("drone1", (-40, 0, 10), (-40, 60, 10), (0, 60, 10))), world)
    assert plan.preview.clear
    assert plan.preview.fence_distance_m > 5
    assert any("goes round" in assumption for assumption in plan.preview.assumptions)


def test_no_way_home_at_the_last_height_is_a_violation():
    world = live_world(zones=[keep_out("wall", -300, 20, 300, 25, ceiling_m=15)])
    plan = plan_of(route(flight("drone1", (0, 60, 25), (0, 60, 10))), world)
    assert [v.detail[:12] for v in plan.preview.violations] == ["The way home"]


@pytest.mark.parametrize("finish", ["hold", "land"])
def test_a_flight_cannot_end_above_a_zone(finish):
    world = live_world(zones=[keep_out("pond", -10, 30, 10, 50, ceiling_m=2)])
    plan = plan_of(route(flight("drone1", (0, 40, 10), finish=finish)), world)
    assert codes(plan.preview.violations) == ["fence"]


@pytest.mark.parametrize(
    ("battery", "hold_s", "clear"),
    [(0.22, 0, True), (0.21, 0, False), (math.nan, 300, True), (math.nan, 400, False)],
)
def test_the_battery_must_keep_its_reserve_and_unknown_is_neither_empty_nor_full(
    battery, hold_s, clear
):
    body = route({"vehicle": "drone1", "waypoints": [at(0, 40, 10, hold_s=hold_s)]})
    plan = plan_of(body, live_world(drone1={"battery": battery}))
    assert codes(plan.preview.violations) == ([] if clear else ["battery"])


def test_a_vehicle_that_ends_in_a_hold_needs_battery_until_the_mission_ends():
    body = route(flight("drone1", (0, 9, 10), finish="hold"), flight("drone2", (10, 190, 10)))
    plan = plan_of(body, live_world(drone1={"battery": 0.3}))
    assert [(v.vehicle, v.code) for v in plan.preview.violations] == [("drone1", "battery")]


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        (route(flight("ghost", (0, 9, 9))), "unknown_vehicle", "drone1, drone2"),
        (route(*[flight("drone1", (0, 9, 9))] * 2), "duplicate_vehicle", "2 times"),
        (route(flight("drone1")), "invalid_mission", "flights[0].waypoints"),
        (route(), "invalid_mission", "flights"),
        (route(flight("drone1", (0, 9, 9), speed_mps=11)), "too_fast", "10 m/s"),
        (route(flight("drone1", (0, 9, 9), (0, 9, 0))), "too_low", "flights[0].waypoints[1]"),
        (route(flight("drone1", (math.nan, 9, 9))), "invalid_mission", "waypoints[0].east_m"),
        (route(flight("drone1", (0, 9, 9), sped=1)), "invalid_mission", "sped: unknown key"),
        (route(flight("drone1", (0, 9, 9), start=at(0, 0))), "invalid_mission", "offline"),
        (route(flight("a\x1b[2J", (0, 9, 9))), "invalid_mission", "control characters"),
        (route(flight("drone1", (True, 9, 9))), "invalid_mission", "east_m"),
        (
            route(
                {"vehicle": "drone1", "waypoints": [{"lat": 8.5456, "lon": 47.3978, "alt_m": 9}]}
            ),
            "position_far_away",
            "swapped",
        ),
        (route(flight("drone1", *[(0, 9, 9)] * 10_001)), "invalid_mission", "10,000"),
        (route(*[flight("drone1", (0, 9, 9))] * 2_001), "invalid_mission", "2,000"),
        ({"kind": "dance"}, "invalid_mission", "route, survey"),
        ([1], "invalid_mission", "JSON object"),
    ],
)
def test_nonsense_is_refused_with_its_place(body, code, words):
    with pytest.raises(Refusal) as refused:
        plan_of(body)
    assert refused.value.code == code
    assert words in str(refused.value)


def test_a_mission_survives_its_shortest_body_and_its_notes_reach_the_preview():
    body = {**NORTH, "notes": ["Row 4 (a camera trigger) is not flown."]}
    assert mission_json(parse_mission(body)) == body
    assert f"Note from the proposer: {body['notes'][0]}" in plan_of(body).preview.assumptions


def test_a_missions_own_fence_narrows_the_sites_and_never_widens_it():
    barn = {"name": "barn", "kind": "keep_out", "circle": at(0, 20, radius_m=5)}
    plan = plan_of({**NORTH, "fence": [barn]}, suggest=True)
    assert codes(plan.preview.violations) == ["fence"]
    assert plan.suggestion.mission["fence"] == [barn]

    world = live_world()
    world = replace(world, fence=Fence([replace(world.fence.zones[0], union="all")]))
    wide = {"name": "wide", "kind": "keep_in", "union": "all", "circle": at(0, 0, radius_m=900)}
    far = route(flight("drone1", (0, 300, 10)))
    assert "fence" in codes(plan_of({**far, "fence": [wide]}, world).preview.violations)


@pytest.mark.parametrize(("lat", "lon"), [(-16.8, 179.9999), (78.2, 15.6)])
def test_offline_geometry_is_right_across_the_antimeridian_and_far_north(lat, lon):
    far_lat, far_lon = SiteFrame(lat, lon).to_lat_lon(300, 400)
    waypoints = [{"lat": far_lat, "lon": far_lon, "alt_m": 10}]
    body = route({"vehicle": "any name", "start": {"lat": lat, "lon": lon}, "waypoints": waypoints})
    preview = plan_of(body, World.offline(first_origin(parse_mission(body)))).preview
    assert preview.clear
    assert (preview.distance_m, preview.fence_distance_m) == (1020, None)


def test_a_stored_plan_keeps_its_digest_and_any_change_alters_it():
    plan = plan_of(random_route(1, 3), pickle.loads(pickle.dumps(live_world())), suggest=True)
    text = json.dumps(plan.to_json(), allow_nan=False)
    stored = Plan.from_json(json.loads(text.replace("-0.0,", "0,")))
    assert (stored.preview, stored.suggestion) == (plan.preview, plan.suggestion)
    assert stored.reservations() == plan.reservations()
    assert stored.digest("site", "fence") == plan.digest("site", "fence")

    nudged = json.loads(text)
    nudged["flights"][1]["trajectory"][14] += 0.001
    renamed = replace(plan, flights=(replace(plan.flights[0], vehicle="x"), *plan.flights[1:]))
    digests = [other.digest("site", "fence") for other in (plan, Plan.from_json(nudged), renamed)]
    assert len({*digests, plan.digest("other", "fence"), plan.digest("site", "other")}) == 5


@pytest.mark.parametrize(
    ("changes", "found"),
    [
        ({"drone1": {"position": (1, 0, 0.8)}}, []),
        ({"drone1": {"position": (2, 0, 0)}}, ["start_moved"]),
        ({"drone1": {"position": (0, 0, 1), "airborne": True}}, ["start_moved"]),
        ({"drone1": {"battery": 0.2}}, ["battery"]),
        ({"drone2": {"position": (1, 20, 30), "airborne": True}}, ["traffic"]),
        ({"reservations": [Reservation("drone3", ((-9, 20, 12), (9, 20, 12)))]}, ["traffic"]),
        ({"zones": [keep_out("new", -5, 20, 5, 25)]}, ["fence"]),
        # Beside the path, but within the tolerance at the speed that was approved.
        ({"zones": [keep_out("new", 1.5, 20, 5, 25)]}, ["fence"]),
        ({"zones": [keep_out("new", 2, 20, 5, 25)]}, []),
    ],
)
def test_a_recheck_sees_what_has_changed(changes, found):
    plan, world = plan_of(NORTH), live_world(**changes)
    assert codes(recheck(plan, world)) == found
    assert codes(recheck(plan, world, starts=False)) == [c for c in found if c == "fence"]


def test_a_plan_that_creeps_along_the_fence_passes_its_own_recheck():
    world = live_world(zones=[keep_out("barn", 1.3, 20, 5, 25)])
    plan = plan_of(route(flight("drone1", (0, 208, 118), (-208, 208, 10), speed_mps=10)), world)
    assert plan.preview.clear
    assert recheck(plan, replace(world, fence=Fence(world.fence.zones))) == []


@pytest.mark.parametrize("name", ["drone{}", "ü" * 60 + "{}"])
def test_the_compact_preview_of_twenty_conflicted_vehicles_stays_small(name):
    flights = (
        flight(name.format(n), (0, 50, 10), (0, 900, 10), start=at(10 * n, 0)) for n in range(20)
    )
    body = {**route(*flights), "notes": ["long " * 200] * 30}
    preview = plan_of(body, World.offline(fence=default_site(20).fence)).preview
    compact = preview.compact()
    assert len(compact.model_dump_json(indent=2).encode()) < 3_600
    assert compact.conflicts[0] == preview.conflicts[0]
    assert len(compact.conflicts) + compact.omitted["conflicts"] == len(preview.conflicts) > 20
    assert len(compact.violations) + compact.omitted["violations"] == len(preview.violations)
