"""The safety node over ground that is not flat, judged by the simulator's true heights."""

import math
from dataclasses import replace
from functools import partial

import pytest
import shapely

from drone_mcp import Fence, World, default_site, make_plan, parse_mission
from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.terrain import Terrain
from drone_mcp.airspace.zone import Zone
from drone_mcp.motion.ground import can_land_at
from drone_mcp.safety.targets import Target
from support.hills import Hills, ridge, shaped, terrace
from support.missions import flight, route
from support.rig import FENCE_ONLY

Steered = partial(Hills, sources=FENCE_ONLY)
CLEARANCE_M = Limits().min_clearance_m
BEHIND_THE_RIDGE = (0, 0, 40), (0, 110, 40), (0, 110, 10)


def goto(field, *target):
    return field.goto(*target, source="autonomy", caller="")


def ceiling(alt_m):
    return Zone("lid", "keep_in", shapely.box(-200, -200, 200, 200), ceiling_m=alt_m)


def test_a_leg_into_a_ridge_is_refused_with_a_height_that_clears_it():
    field = Steered(ridge(20))
    field.steer()
    verdict = goto(field, 0, 110, 12)
    assert (verdict.code, "Climb straight up to 27 m" in verdict.remedy) == ("terrain", True)
    assert goto(field, 0, 0, 27).accepted
    field.wait_activity("holding")
    assert goto(field, 0, 110, 27).accepted
    field.wait_activity("holding")
    assert min(field.clearances()) > CLEARANCE_M
    assert goto(field, 0, 110, 3).code == "too_low"
    assert field.findings() == []


def test_after_a_low_take_off_a_climb_need_not_be_aimed_exactly():
    field = Steered(ridge(20))
    field.steer((0.3, -0.2, 12), alt_m=3)
    assert field.agl() == pytest.approx(12, abs=0.3)


def test_a_take_off_counts_from_the_origin_and_says_so():
    field = Steered(shaped(lambda east, north: 15))
    verdict = field["drone1"].command_filter.takeoff(field.now_s, "autonomy", "", 10)
    assert (verdict.code, "the ground is at 15.0 m" in verdict.detail) == ("too_low", True)
    field.steer(alt_m=25)
    assert field.agl() == pytest.approx(10, abs=0.3)
    assert field.status("drone1").ground_m == pytest.approx(15)


@pytest.mark.parametrize(
    ("velocity", "limits"),
    [((0, 10, 0), Limits()), ((0, 6, -3), Limits()), ((0, 0, 5), Limits(max_agl_m=20))],
)
def test_a_stream_of_velocities_stops_short_of_both_limits(velocity, limits):
    field = Steered(ridge(30), "px4", limits=limits)
    field.steer()
    send = partial(field["drone1"].command_filter.target, source="autonomy")
    heights = []
    for _ in range(250):
        assert send(field.now_s, read=lambda: Target(velocity=velocity)).accepted
        field.run(0.1)
        heights.append(field.agl())
    assert CLEARANCE_M < min(heights) <= max(heights) < (limits.max_agl_m or math.inf)
    assert abs(heights[-1] - 12) > 2
    assert field.findings() == []


def test_the_monitor_stops_one_whose_braking_path_nears_the_ground():
    field = Steered(ridge(20))
    field.steer((0, 0, 27))
    assert goto(field, 0, 110, 27).accepted
    field.wait(lambda: field.truth()[1] > 58.5)
    field.inject("position_jump", vector=(0, 0, -2.4))
    field.wait(field.findings, 2)
    assert field.findings() == ["terrain"]
    field.wait_activity("holding")
    assert not field.status("drone1").cleared


@pytest.mark.parametrize("autopilot", ["ardupilot", "px4"])
def test_a_return_climbs_over_a_ridge(autopilot):
    field = Steered(ridge(25), autopilot)
    field.steer(*BEHIND_THE_RIDGE)
    assert field.stop("return").accepted
    field.assert_landed()
    assert math.dist(field.truth(), (0, 0, 0)) < 1.5
    assert min(field.clearances()) > CLEARANCE_M
    assert field.findings() == []


def test_a_return_goes_round_a_hill_that_the_ceiling_leaves_no_room_above():
    field = Steered(ridge(40, half_length_m=40), zones=[ceiling(30)])
    field.steer((70, 0, 12), (70, 110, 12), (0, 110, 12))
    assert field.stop("return").accepted
    field.assert_landed()
    assert math.dist(field.truth(), (0, 0, 0)) < 1.5
    assert min(field.clearances()) > CLEARANCE_M
    assert field.findings() == []


def test_a_return_from_high_ground_stays_under_max_agl():
    field = Steered(terrace(30), limits=Limits(max_agl_m=25))
    field.steer((0, 20, 14), (0, 60, 44), (0, 90, 44))
    assert field.stop("return").accepted
    field.assert_landed()
    assert math.dist(field.truth(), (0, 0, 0)) < 1.5
    assert CLEARANCE_M < min(field.clearances()) < max(field.clearances()) < 25


@pytest.mark.parametrize("dead", [(), ("safety",)])
def test_a_landing_leaves_a_steep_slope_for_level_ground(dead):
    field = Steered(terrace(30), limits=Limits(land_after_s=3))
    field.steer((0, 0, 30), (0, 45, 30))
    field.run(1)
    field["drone1"].dead.update(dead)
    assert dead or field.stop("land").accepted
    field.assert_landed()
    assert field.site.ground.slope_deg(*field.truth()[:2], 0.5) < 15
    assert min(field.clearances()) > CLEARANCE_M


@pytest.mark.parametrize("autopilot", ["ardupilot", "px4"])
@pytest.mark.parametrize("error_m", [-4, 4])
def test_a_landing_survives_a_wrong_model_and_the_next_flight_keeps_the_datum(autopilot, error_m):
    field = Steered(terrace(5), autopilot, truth=terrace(5 + error_m))
    field.steer((0, 80, 20), alt_m=20)
    assert field["drone1"].command_filter.stop(field.now_s, "autonomy", "", "land").accepted
    field.assert_landed()
    assert field["drone1"].aircraft.airframe.hardest_touchdown_mps < 1.3
    status = field.status("drone1")
    assert status.ready, status.not_ready_reason
    assert status.alt_m == status.ground_m == pytest.approx(5 + error_m, abs=0.6)
    field.steer(alt_m=20)
    assert field.truth()[2] == pytest.approx(20, abs=0.8)
    assert field.findings() == []


def test_the_battery_sends_it_home_in_time_for_the_climb():
    def left_at_return(ground):
        field = Steered(ground)
        field.steer((0, 0, 70), (0, 110, 70), (0, 110, 10))
        field.inject("battery_level", value=0.3)
        field.wait(field.findings)
        return field["drone1"].aircraft.airframe.charge * 1200

    # 56 m up at 1.5 m/s, and down again at 1 m/s.
    assert left_at_return(ridge(60)) - left_at_return(ridge(1)) == pytest.approx(93, abs=15)


def test_no_landing_counts_on_a_zone_being_just_under_the_ground():
    """The file's ground may be metres too high, and the zone then stands above the true one."""
    site = default_site(1)
    crowd = Zone("crowd", "keep_out", shapely.box(-50, 50, 50, 150), ceiling_m=4.0)
    body = route(flight("drone1", (0, 100, 40), finish="land"))
    for ground_m, buried in ((5, False), (17, True)):
        heights = [[ground_m * (north_m >= 30)] * 51 for north_m in range(-250, 251, 10)]
        hilly = replace(site, fence=Fence([*site.fence.zones, crowd]))
        hilly = hilly.on(Terrain.from_grid(-250, -250, 10, heights))
        assert can_land_at(hilly.fence, (0, 100, 40), 1.0) == buried
        plan = make_plan(parse_mission(body), World.offline_site(hilly), suggest=False)
        named = any("'crowd'" in found.detail for found in plan.preview.violations)
        assert (plan.preview.clear, named) == (buried, not buried)
