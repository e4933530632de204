import math

import pytest

from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.policy import MonitorPolicy
from support.missions import route
from support.rig import Field, leg


@pytest.mark.parametrize(
    ("fault", "details", "finding"),
    [
        ("telemetry_frozen", {}, "stale_telemetry"),
        ("link_lost", {}, "stale_telemetry"),
        ("fix_lost", {}, "lost_fix"),
        ("position_jump", {"vector": (8, 0, 0)}, "position_jump"),
        ("stuck", {}, "off_corridor"),
        ("battery_level", {"value": 0.1}, "battery"),
    ],
)
def test_each_fault_ends_the_flight_with_an_event_that_says_why(autopilot, fault, details, finding):
    field = Field(autopilot)
    field.cruise()
    field.inject(fault, **details)
    field.run(3)
    assert field.findings()[0] == finding
    assert field.status("drone1").outcome == "failed"
    field.run(10)
    assert field.farthest_north() < 62


def test_a_gust_towards_the_edge_is_a_predicted_breach():
    field = Field()
    field.hover_in_envelope()
    field.goto(3.5, 20, 10)
    field.wait_activity("holding")
    field.inject("gust", vector=(25, 0, 0), duration_s=3)
    field.run(3)
    assert field.findings()[0] == "fence_predicted"


def test_a_vehicle_that_ignores_its_target_inside_the_tolerance_makes_no_progress():
    field = Field(limits=Limits(tolerance_m=4))
    field.fly(route(leg("drone1", (0, 3.3, 10, 60), speed=0.5)))
    field.wait(lambda: field.truth()[2] > 9.8)
    field.inject("stuck")
    assert field.wait_outcomes() == ["failed"]
    assert field.findings() == ["no_progress"]


def test_a_low_battery_brings_it_home_and_an_empty_one_down(autopilot):
    for charge, north_m in ((0.11, 0), (0.04, 52)):
        field = Field(autopilot)
        field.cruise()
        field.inject("battery_level", value=charge)
        field.wait_activity("parked")
        assert field.truth()[1] == pytest.approx(north_m, abs=8)


def test_a_battery_that_is_low_again_on_the_way_home_is_reported_once():
    field = Field("ardupilot")
    field.cruise()
    for level in (0.11, 0.3, 0.11):
        field.inject("battery_level", value=level)
        field.run(3)
        assert bool(field["drone1"].supervisor.reactions.monitor.standing) == (level < 0.3)
    assert field.findings() == ["battery"]


def test_an_unknown_battery_is_not_an_empty_one():
    field = Field()
    field.cruise()
    field.inject("battery_level", value=-1)
    assert field.wait_outcomes() == ["completed"]
    assert math.isnan(field.status("drone1").battery)


def test_the_site_chooses_the_action():
    field = Field(monitor=MonitorPolicy(lost_station="return"))
    field.cruise()
    field.dead.add("station")
    field.wait_activity("parked")
    assert math.hypot(*field.truth()) < 1.5


def test_frozen_telemetry_ends_in_a_landing():
    field = Field()
    field.cruise()
    field.inject("telemetry_frozen")
    field.run(25)
    assert field.truth()[2] > 9
    field.wait(lambda: not field.armed(), 60)


def test_of_two_that_close_on_each_other_the_later_name_gives_way(autopilot):
    field = Field(autopilot, 2)
    # Each is planned as if alone, which only a broken station would do.
    plans = [
        field.plan(route(leg("drone1", (0, 10, 10), (30, 40, 10), speed=2, finish="hold"))),
        field.plan(route(leg("drone2", (10, 10, 10), (-20, 40, 10), speed=2, finish="hold"))),
    ]
    for plan in plans:
        field.dispatch(plan)
    field.wait_outcomes()
    field.run(10)
    first = next(event for event in field.events if event.kind == "monitor")
    assert (first.vehicle, first.code) == ("drone2", "separation")
    assert field.least_separation() > 2


def test_a_jump_that_nobody_was_watching_for_does_not_stop_the_next_flight():
    field = Field()
    field.cruise()
    field.inject("pilot_mode", mode="LAND")
    field.wait_activity("pilot")
    field.inject("position_jump", vector=(8, 0, 0))
    field.wait_activity("parked")
    field.fly(route(leg("drone1", (0, 20, 5))))
    assert field.wait_outcomes() == ["completed"]


def test_a_lost_link_is_announced_once(autopilot):
    field = Field(autopilot)
    field.cruise()
    field.inject("link_lost")
    field.run(10)
    assert field.findings() == ["stale_telemetry"]
