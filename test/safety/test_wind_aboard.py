"""What a safety node does with the declared wind, and with more than that."""

import math
from dataclasses import replace

import pytest

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.site import default_site
from drone_mcp.drill.windy_survey import fly_survey
from drone_mcp.safety.traffic import Traffic
from drone_mcp.safety.ways import WaySearch
from drone_mcp.sim.vehicle import Conditions
from support.missions import route
from support.rig import FENCE_ONLY, Field, barn, envelope, leg

NORTH = route(leg("drone1", (0, 30, 6)))


def windy(declared_mps, true_mps=0.0, autopilot="px4", **more):
    field = Field(autopilot, conditions=Conditions(1, true_mps), **more)
    field.declare_wind(declared_mps)
    return field


def control_of(field):
    return field["drone1"].supervisor.control


def grant(field, plan, **changes):
    changed = replace(field.grants(plan)[0], **changes)
    return field["drone1"].command_filter.grant(field.now_s, lambda: changed)


# With seed 80 a gust holds PX4 back on a slow leg, and the clock has to wait for it at once.
@pytest.mark.parametrize(("autopilot", "wind_mps", "seed"), [("px4", 6, 80), ("ardupilot", 8, 1)])
def test_a_survey_completes_in_the_declared_wind_on_the_previewed_battery(
    autopilot, wind_mps, seed
):
    result = fly_survey(autopilot, wind_mps, seed)
    assert (result.outcome, result.breach) == ("completed", False), result
    assert 0.6 < result.battery_share < 1


@pytest.mark.parametrize(
    ("declared_mps", "words"),
    [
        (0, ["from where it should be", "wind, and none is declared"]),
        (1, ["as it lifts off", "more wind than the 1 m/s declared"]),
    ],
)
def test_one_that_is_blown_about_more_than_declared_names_the_wind(declared_mps, words):
    field = windy(declared_mps, 6.5)
    field.fly(NORTH)
    assert field.wait_outcomes() == ["failed"]
    for word in (*words, "set-wind"):
        assert word in field.status("drone1").reason
    assert field.findings()[0] == "off_corridor"


def test_the_same_flight_completes_once_that_wind_is_declared():
    field = windy(6.5, 6.5)
    field.fly(NORTH)
    assert (field.wait_outcomes(), field.findings()) == (["completed"], [])


def test_a_flight_keeps_its_approved_margins_and_says_that_the_wind_has_risen():
    field = windy(1)
    field.cruise()
    field.declare_wind(7)
    assert control_of(field).limits.tolerance_m == 1.25
    field.inject("gust", vector=(14, 0, 0), duration_s=8)
    assert field.wait_outcomes() == ["failed"]
    assert "risen from 1 to 7 m/s" in field.status("drone1").reason
    assert control_of(field).limits.tolerance_m > 2.7


def test_margins_do_not_shrink_in_the_air():
    field = windy(4)
    field.fly(route(leg("drone1", (0, 10, 5), finish="hold")))
    field.declare_wind(0)
    assert field.wait_outcomes() == ["completed"]
    assert control_of(field).limits.tolerance_m == 2
    field.land_all()
    field.assert_ended_well()
    field.run(1)
    assert control_of(field).limits.tolerance_m == 1


def test_wind_that_is_declared_in_flight_sends_it_home_with_more_battery():
    def charge_when_sent_home(wind_mps):
        field = windy(0, autopilot="ardupilot")
        field.fly(route(leg("drone1", (0, 150, 10), speed=10, finish="hold")))
        field.wait_outcomes()
        to_land = control_of(field).needed_to_land
        field.declare_wind(wind_mps)
        assert (control_of(field).needed_to_land > to_land) == bool(wind_mps)
        field["drone1"].aircraft.airframe.charge = 0.25
        field.wait(lambda: "battery" in field.findings())
        return field.status("drone1").battery

    assert charge_when_sent_home(8) > charge_when_sent_home(0) + 0.015


@pytest.mark.parametrize(
    ("wind_mps", "code"), [(8.5, "wind"), (math.nan, "invalid_option"), (-1.0, "invalid_option")]
)
def test_a_grant_for_a_wind_that_cannot_be_flown_is_refused(wind_mps, code):
    field = windy(0)
    assert grant(field, field.plan(NORTH), wind_mps=wind_mps).code == code


def test_a_lift_off_without_its_room_is_refused_aboard_and_leaves_the_margins():
    field = windy(0, zones=[barn(-20, -5, -5, 5)], autopilot="ardupilot")
    verdict = grant(field, field.plan(route(leg("drone1", (0, 30, 6), speed=2))), wind_mps=6.0)
    assert (verdict.code, control_of(field).limits.tolerance_m) == ("wind", 1)
    assert "5.0 m from the fence, and in 6 m/s of wind needs 5.8 m" in verdict.detail


def test_a_new_zone_beside_its_pad_stops_a_flight_that_would_land_there():
    field = windy(6, autopilot="ardupilot")
    field.cruise()
    field.set_fence(Fence([*field.fence.zones, barn(-20, -5, -5.5, 5)]))
    assert field.wait_outcomes() == ["failed"]
    assert "Its touchdown" in field.status("drone1").reason


def test_its_claim_is_wide_at_the_pad_and_only_a_flying_vehicle_gets_more_room():
    field = windy(8, autopilot="ardupilot", count=2)
    field.fly(NORTH)
    claim = control_of(field).claimed
    assert claim.blocks((-7.3, 0, 1), (-7.3, 0, 1), 0.1)
    assert not claim.blocks((-5, 25, 6), (-5, 25, 6), 0.1)
    (parked,) = field.traffic.obstacles("drone1", field.now_s)
    field.wait(lambda: field.truth()[2] > 5)
    field.stop("hold")
    field.publish()
    (hovering,) = field.traffic.obstacles("drone2", field.now_s)
    assert (parked.space.radius_m, hovering.space.radius_m) == (1, 3)


def test_an_envelope_is_flown_in_wind():
    field = windy(4, 4)
    field.fly(envelope(box=(-40, -10, 6, 60)))
    assert field["drone1"].command_filter.takeoff(field.now_s, "agent", "agent", 8).accepted
    field.wait_activity("holding", "drone1")
    assert field.goto(-20, 20, 8).accepted
    field.wait_activity("holding", "drone1")
    assert (field.status("drone1").cleared, field.findings()) == (True, [])


def test_on_the_fence_alone_a_take_off_needs_the_same_room():
    def take_off(wind_mps, pad_m=10.0, zones=()):
        first, second = Field(count=2).site.vehicles
        vehicles = first, replace(second, pad=(pad_m, 0.0, 0.0))
        field = windy(wind_mps, 0, "ardupilot", vehicles=vehicles, zones=zones, sources=FENCE_ONLY)
        return field["drone1"].command_filter.takeoff(field.now_s, "autonomy", "", 5)

    assert take_off(6).accepted
    assert "max_wind_mps is 8" in take_off(9).detail
    assert "too near drone2" in take_off(6, pad_m=7.0).detail
    assert "needs 5.8 m" in take_off(6, zones=[barn(-20, -5, -5, 5)]).detail


def test_neighbours_that_are_sent_home_in_wind_find_room_on_their_pads():
    field = windy(6, 6, count=2)
    field.fly(route(leg("drone1", (-10, 15, 5)), leg("drone2", (20, 15, 5))))
    field.wait(lambda: field.truth()[1] > 10)
    for name in field.units:
        assert field.stop("return", name).accepted
    field.assert_ended_well(60)
    assert all(math.dist(field.truth(v.name), v.pad) < 4 for v in field.site.vehicles)


def test_one_that_a_gust_carries_off_its_pad_flies_back_before_it_lands():
    field = windy(8)
    field.fly(route(leg("drone1", (0, 3, 5))))
    field.wait(lambda: field.truth()[2] > 4.5)
    field.wait(lambda: field.truth()[2] < 4)
    field.inject("gust", vector=(11, 0, 0), duration_s=10)
    assert (field.wait_outcomes(), field.findings()) == (["completed"], [])
    assert max(east_m for east_m, _, _ in field.tracks["drone1"]) > 8
    assert math.hypot(*field.truth()) < 2


@pytest.mark.parametrize("alt_m", [18, 22.25])
def test_a_landing_beside_a_zone_moves_off_it_by_the_wind_s_wide_margins(alt_m):
    """That is farther than the short steps with which a way begins, also at the ceiling."""
    field = windy(6.5, zones=[barn(-60, 30, 60, 90, ceiling_m=4)])
    field.fly(envelope(box=(-40, -30, 40, 60), ceiling_m=30, speed_mps=1.5, duration_s=70))
    commands = field["drone1"].command_filter
    assert commands.takeoff(field.now_s, "agent", "agent", alt_m).accepted
    field.wait_activity("holding")
    assert commands.goto(field.now_s, "agent", "agent", (0, 29.3, alt_m), None).accepted
    field.wait_activity("holding")
    room_m = control_of(field).limits.tolerance_m
    field.assert_ended_well()
    assert 30 - field.truth()[1] > room_m > 7


def test_a_long_way_to_free_ground_is_flown_rather_than_land_at_an_edge_in_wind():
    lane = [barn(-45, -20, -1, 200, ceiling_m=4), barn(1, -20, 45, 200, ceiling_m=4)]
    site = default_site(1, "px4")
    fence = Fence([*site.fence.zones, lane[0], replace(lane[1], name="shed")])

    def flown_m(wind_mps):
        limits = site.limits_in(wind_mps)
        return (
            WaySearch((0, 60, 15), fence, limits, Traffic(site), (), 2)
            .nearest()
            .trajectory.length_m
        )

    assert flown_m(0) == 0
    assert flown_m(4) > 45
