"""A way down at all times, and no waiting overhead (rules 14 and 15), on true positions."""

import math
from types import SimpleNamespace

import pytest

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.site import default_site
from drone_mcp.refusal import Refusal
from drone_mcp.safety.targets import Target
from drone_mcp.safety.touchdown import until_disarmed
from drone_mcp.sim.vehicle import Conditions
from support.missions import keep_out, route
from support.rig import FENCE_ONLY, Field, barn, leg

CROWDS = {"80 m": (-40, 110, 40, 190), "300 m": (-150, 20, 150, 200)}


def above_a_crowd(autopilot, size="80 m", **more):
    field = Field(autopilot, zones=[keep_out("crowd", *CROWDS[size], ceiling_m=10)], **more)
    field.fly(route(leg("drone1", (0, 0, 20), (0, 195, 20), (0, 0, 20))))
    field.wait(lambda: field.truth()[1] > (142 if size == "80 m" else 158))
    return field


@pytest.mark.parametrize("size", CROWDS)
def test_holds_above_a_wide_zone_do_not_keep_it_there_until_it_falls(autopilot, size):
    field = above_a_crowd(autopilot, size)
    field.inject("battery_level", value=0.2)
    field.wait(lambda: field.stop("hold", source="agent") and not field.armed(), 400)
    field.assert_ended_well()


def test_a_landing_finds_free_ground_however_far(autopilot):
    field = above_a_crowd(autopilot, "300 m")
    field.stop("land")
    field.assert_ended_well(60)
    assert field.truth()[1] > 200


def test_a_battery_that_reports_nothing_is_timed_instead():
    field = Field()
    field.cruise()
    field.inject("battery_level", value=0.2)
    field.stop("hold")
    field.run(5)
    field.inject("battery_level", value=-1)
    field.assert_ended_well(300)
    assert field.findings() == ["battery"]


@pytest.mark.parametrize("charge", [1, 0.13])
def test_the_vehicle_node_flies_the_way_down_off_a_zone(autopilot, charge):
    field = above_a_crowd(autopilot)
    field["drone1"].dead.add("safety")
    field.inject("battery_level", value=charge)
    field.assert_ended_well(140)


@pytest.mark.parametrize("flown_m", [10, 45])
def test_a_way_down_that_a_gap_broke_off_goes_on_from_there(autopilot, flown_m):
    field = above_a_crowd(autopilot)
    field["drone1"].dead.add("safety")
    field.run(30)
    start = field.truth()
    field.wait(lambda: math.dist(field.truth(), start) > flown_m)
    broken_off = len(field.tracks["drone1"])
    field.gap(4)
    field.assert_ended_well(90)
    assert min(math.dist(p, start) for p in field.tracks["drone1"][broken_off:]) > flown_m - 1


@pytest.mark.parametrize(("restarts", "charge"), [(False, 1), (True, 1), (True, 0.2)])
def test_with_telemetry_frozen_for_good_it_still_leaves_the_zone(autopilot, restarts, charge):
    """A safety node that restarts with no position cannot work out a way of its own."""
    field = above_a_crowd(autopilot)
    field.inject("battery_level", value=charge)
    field.run(1)
    field.inject("telemetry_frozen")
    if restarts:
        field.restart("safety")
    field.assert_ended_well(220)


@pytest.mark.parametrize("dead", [("drone1",), ("drone2",), ("drone1", "drone2")])
def test_a_stack_comes_down_apart_when_safety_nodes_die(autopilot, dead):
    field = Field(autopilot, 2).stack(16, 8)
    for name in dead:
        field[name].dead.add("safety")
    field.dead.add("station")
    field.assert_ended_well(150)


@pytest.mark.parametrize("after_s", [0, 2, 4])
def test_land_all_and_then_the_upper_link_fails(autopilot, after_s):
    field = Field(autopilot, 2).stack(22, 14)
    field.land_all()
    field.run(after_s)
    field.inject("link_lost")
    field.assert_ended_well()


@pytest.mark.parametrize("after_s", [0, 1.5, 3])
def test_the_upper_link_fails_and_the_lower_has_a_gap(autopilot, after_s):
    field = Field(autopilot, 2).stack(16, 8)
    field.inject("link_lost")
    field.run(after_s)
    field.inject("link_lost", "drone2", duration_s=1.5)
    field.assert_ended_well()


def test_a_hold_that_leaves_one_overhead_moves_it_aside_before_both_links_fail(autopilot):
    field = Field(autopilot, 2).stack(16, 8)
    assert "moves aside" in field.stop("hold", source="agent").detail
    field.run(15, lambda: field.stop("hold", source="agent") is None)
    assert math.dist(field.truth()[:2], field.truth("drone2")[:2]) > 3
    assert field.truth()[2] == pytest.approx(16, abs=1)
    assert field.status("drone1").activity == "holding"
    for name in field.units:
        field.inject("link_lost", name)
    field.assert_ended_well()


def test_four_in_a_stack_land_side_by_side_on_a_low_battery(autopilot):
    field = Field(autopilot, 4).stack(64, 56, 48, 40)
    for name in field.units:
        field.inject("battery_level", name, value=0.13)
    field.land_all()
    field.assert_ended_well(90)
    assert min(unit.aircraft.airframe.charge for unit in field.units.values()) > 0.05


@pytest.mark.parametrize("ceiling_m", [10, None])
def test_a_zone_added_under_a_landing_moves_it(autopilot, ceiling_m):
    field = Field(autopilot)
    field.fly(route(leg("drone1", (0, 40, 55), finish="hold")))
    field.wait_outcomes()
    field.stop("land")
    field.wait(lambda: field.truth()[2] < 50)
    field.set_fence(Fence([*field.fence.zones, barn(-10, 30, 10, 50, ceiling_m=ceiling_m)]))
    field.wait(lambda: not field.armed(), 120)
    assert field.findings()[0] == "fence_changed"
    assert all(field.fence.clearance(p) > 1 for p in field.tracks["drone1"] if p[2] < 40)


def test_a_landing_that_only_just_clears_a_zone_steps_aside_first(autopilot):
    field = Field(autopilot, zones=[keep_out("shed", 1.25, 30, 20, 50, ceiling_m=4)])
    field.fly(route(leg("drone1", (0, 0, 12), (0, 40, 12, 60), (0, 0, 12))))
    field.wait(lambda: field.truth()[1] > 39.9)
    field.run(5)
    field.stop("land")
    field.assert_ended_well()
    assert field.truth()[0] < -0.5


def test_the_autopilot_flies_only_the_last_three_metres(autopilot):
    field = Field(autopilot)
    field.hover_in_envelope()
    field.stop("land")
    field.wait(lambda: "LAND" in field.mode())
    assert 2 < field.truth()[2] < 4


def test_a_low_battery_flies_home_as_fast_as_it_came_and_is_then_not_ready(autopilot):
    field = Field(autopilot)
    field.fly(route(leg("drone1", (0, 190, 20), (-190, 190, 20), speed=10)))
    field.wait(lambda: field.truth()[0] < -100)
    field.inject("battery_level", value=0.13)
    field.wait_activity("returning")
    field.wait(lambda: field.truth()[1] < 120)
    assert field.speed() > 8
    field.assert_ended_well(90)
    assert math.hypot(*field.truth()) < 2
    field.run(5)
    assert not field.status("drone1").ready
    assert "battery" in field.status("drone1").not_ready_reason


def test_a_touchdown_that_ardupilot_does_not_notice_still_ends_the_mission():
    field = Field(conditions=Conditions(seed=1, wind_mps=8), limits=Limits(tolerance_m=4))
    field.fly(route(leg("drone1", (0, 20, 8))))
    assert field.wait_outcomes() == ["completed"]
    assert field.findings() == ["not_disarmed"]
    field.assert_ended_well(1)


def test_a_touchdown_that_hangs_in_the_air_fails_the_mission_and_keeps_the_motors_on(autopilot):
    field = Field(autopilot)
    field.fly(route(leg("drone1", (0, 20, 8))))
    field.wait(lambda: "LAND" in field.mode() and field.truth()[2] > 2)
    field.inject("stuck")
    assert field.wait_outcomes() == ["failed"]
    assert field.findings() == ["land_overdue"]
    assert field.armed()


def test_a_return_with_no_way_home_ends_in_a_landing():
    field = Field()
    field.cruise()
    field.stop("return")
    field.set_fence(Fence([*field.fence.zones, barn(-300, 10, 300, 20)]))
    field.wait(lambda: not field.armed(), 450)
    assert field.findings()[-1] == "return_overdue"
    assert field["drone1"].aircraft.airframe.charge > 0.5


def test_a_goto_that_the_battery_could_not_come_down_from_is_refused():
    field = Field(zones=[keep_out("crowd", *CROWDS["300 m"], ceiling_m=5)])
    field.hover_in_envelope(box=(-200, -20, 200, 205), speed_mps=1)
    field.inject("battery_level", value=0.2)
    field.run(2)
    assert field.goto(0, 110, 10).code == "no_way_down"
    assert field.goto(0, 25, 10).accepted


def test_no_command_leads_into_a_yard_that_only_a_climb_could_leave():
    walls = [(-30, 20, 0, 22), (-30, 48, 0, 50), (-30, 20, -28, 50), (-2, 20, 0, 50)]
    zones = [barn(*wall, ceiling_m=12) for wall in walls] + [barn(-30, 20, 0, 50, ceiling_m=3)]
    field = Field(zones=zones)
    plan = field.plan(route(leg("drone1", (0, 0, 17), (-15, 35, 17), (-15, 35, 7), (-15, 35, 17))))
    assert [violation.code for violation in plan.preview.violations] == ["no_way_down"]
    with pytest.raises(Refusal, match="no level flight"):
        field.dispatch(plan)
    field.hover_in_envelope(source="autonomy")
    for point in ((0, 0, 17), (-15, 35, 17)):
        assert field.goto(*point, source="autonomy").accepted
        field.wait_activity("holding")
    assert field.goto(-15, 35, 7, source="autonomy").code == "no_way_down"
    sink, command_filter = Target(velocity=(0, 0, -1)), field["drone1"].command_filter
    field.run(20, lambda: command_filter.target(field.now_s, "autonomy", lambda: sink) is None)
    assert field.truth()[2] > 13
    field.stop("land")
    field.assert_ended_well()


def test_with_overflight_off_nothing_is_steered_over_a_zone_or_a_vehicle():
    field = Field(
        count=2,
        zones=[barn(-30, 20, -10, 40, ceiling_m=3)],
        limits=Limits(overflight=False),
        sources=FENCE_ONLY,
    )
    assert field["drone1"].command_filter.takeoff(field.now_s, "autonomy", "", 15).accepted
    field.wait_activity("holding", "drone1")
    assert "passes over the keep-out zone" in field.goto(-40, 60, 15, source="autonomy").detail
    assert field.goto(30, 0, 15, source="autonomy").code == "traffic"
    assert field.goto(0, 60, 15, source="autonomy").accepted


def test_on_the_fence_alone_it_may_pass_over_a_vehicle_and_not_wait_there():
    field = Field(count=2, sources=FENCE_ONLY)
    assert field["drone1"].command_filter.takeoff(field.now_s, "autonomy", "", 15).accepted
    field.wait_activity("holding", "drone1")
    assert field.goto(10, 0, 15, source="autonomy").code == "traffic"
    assert field.goto(30, 0, 15, source="autonomy").accepted


def test_a_return_goes_round_what_it_could_pass_over(autopilot):
    field = Field(autopilot, zones=[barn(-15, 20, 15, 40, ceiling_m=4)])
    field.fly(route(leg("drone1", (-30, 0, 15), (-30, 60, 15), (0, 60, 15), finish="hold")))
    field.wait_outcomes()
    field.stop("return")
    field.assert_ended_well()
    assert min(map(field.fence.over_free_ground.clearance, field.tracks["drone1"])) > 1


def test_a_low_hop_in_a_landing_is_not_taken_for_standing():
    state = SimpleNamespace(armed=True, mode="AUTO.LAND")
    orders = []
    control = SimpleNamespace(now_s=0.0, located=True, state=state, order=orders.append)
    control.fence, control.home, control.vehicle = Fence(), (0, 0, 0), default_site().vehicles[0]
    steps = until_disarmed(control, lambda _: None)
    for alt_m in [0.45, 0.7, 1.0, 1.0, 0.7, 0.3, *[0.0] * 12]:
        control.now_s, control.position = control.now_s + 1, (0, 0, alt_m)
        next(steps)
        assert bool(orders) == (control.now_s > 14)
