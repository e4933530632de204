import math

import pytest

from drone_mcp.airspace.fence import Fence
from support.missions import route
from support.rig import Field, barn, envelope, leg


@pytest.mark.parametrize("source", ["operator", "mission", "agent", "autonomy"])
def test_any_source_can_hold_and_the_stream_does_not_undo_it(autopilot, source):
    field = Field(autopilot)
    field.cruise()
    at_m = field.truth()[1]
    assert field.stop("hold", source=source).accepted
    assert field["drone1"].driver.phase == "holding"
    field.run(20)
    assert field.farthest_north() - at_m < 9
    assert field.speed() < 0.5
    assert field.truth()[2] == pytest.approx(10, abs=1)
    assert field.status("drone1").outcome == "aborted"


def test_a_stop_of_one_vehicle_brakes_its_whole_mission(autopilot):
    field = Field(autopilot, 3)
    field.cruise()
    at_m = field.truth("drone3")[1]
    field.stop("hold")
    assert field.wait_outcomes() == ["aborted"] * 3
    field.run(10)
    assert field.farthest_north("drone3") - at_m < 11


def test_a_dispatch_in_transit_cannot_undo_a_stop():
    field = Field()
    (grant,) = field.grants(field.plan(route(leg("drone1", (0, 10, 5)))))
    field.stop("hold")
    assert (
        field["drone1"].command_filter.grant(field.now_s, lambda: grant).code == "stopped_meanwhile"
    )


@pytest.mark.parametrize("after_s", [0.05, 0.4, 1, 1.6, 2.5, 3.5, 4.5])
def test_a_pending_take_off_cannot_undo_a_stop(autopilot, after_s):
    field = Field(autopilot)
    field.fly(route(leg("drone1", (0, 40, 20))))
    field.run(after_s)
    was_down = field.truth()[2] < 0.05
    field.stop("hold")
    field.run(25)
    assert max(point[2] for point in field.tracks["drone1"]) < (1 if was_down else 5)
    assert field.status("drone1").activity in (["parked"] if was_down else ["parked", "holding"])
    assert field.armed() == (field.status("drone1").activity == "holding")


@pytest.mark.parametrize("after_s", [0, 8])
def test_a_landing_outranks_a_hold_and_a_return(autopilot, after_s):
    field = Field(autopilot)
    field.cruise()
    field.stop("land")
    field.run(after_s)
    assert field.stop("hold").accepted
    assert field.stop("return").accepted
    field.wait_activity("parked")
    assert 40 < field.truth()[1] < 52


def test_return_goes_round_a_keep_out_zone(autopilot):
    field = Field(autopilot, zones=[barn(-15, 20, 15, 40)])
    field.fly(route(leg("drone1", (-30, 0, 10), (-30, 60, 10), (0, 60, 10), finish="hold")))
    field.wait_outcomes()
    field.stop("return")
    field.wait_activity("parked")
    assert math.hypot(*field.truth()) < 1.5
    assert min(map(field.fence.clearance, field.tracks["drone1"])) > 0.5


def test_return_holds_when_no_way_home_is_left():
    field = Field()
    field.cruise()
    field.stop("hold")
    field.set_fence(Fence([*field.fence.zones, barn(-300, 10, 300, 20)]))
    field.stop("return")
    field.run(30)
    assert field.truth()[1] > 40
    assert field.truth()[2] > 9
    assert "until a way home is clear" in field.status("drone1").reason


def test_returns_that_would_cross_keep_apart(autopilot):
    field = Field(autopilot, 2)
    first = leg("drone1", (0, 40, 10), (30, 40, 10), finish="hold")
    second = leg("drone2", (-20, 40, 10), finish="hold", delay_s=25)
    field.fly(route(first, second))
    field.wait_outcomes()
    for name in field.units:
        field.stop("return", name)
    field.wait_activity("parked")
    assert field.least_separation() > 3.5
    assert math.dist(field.truth("drone1"), (0, 0, 0)) < 1.5
    assert math.dist(field.truth("drone2"), (10, 0, 0)) < 1.5


@pytest.mark.parametrize("order", [1, -1])
def test_stacked_vehicles_land_apart_in_whatever_order_they_are_told(autopilot, order):
    field = Field(autopilot, 3).stack(10, 20, 30)
    for name in list(field.units)[::order]:
        field.stop("land", name)
    field.assert_ended_well(70)
    assert field.least_separation() > 2.5


def test_a_vehicle_does_not_land_on_a_parked_one_or_on_a_building(autopilot):
    field = Field(autopilot, 2, zones=[barn(4, 3, 20, 20, ceiling_m=5)])
    field.fly(route(leg("drone1", (10, 0, 12), (0, 0, 12), speed=1)))
    field.wait(lambda: field.truth()[0] > 9.3)
    field.stop("land")
    field.wait_activity("parked")
    assert field.least_separation() > 2.5
    assert min(map(field.fence.clearance, field.tracks["drone1"])) > 0


def test_disarming_is_a_stop_on_the_ground_and_critical_in_the_air(autopilot):
    field = Field(autopilot)
    field.fly(envelope(source="autonomy"))
    assert field["drone1"].command_filter.arm(field.now_s, "autonomy", True).accepted
    field.wait(lambda: field.status("drone1").armed, 5)
    assert field.stop("disarm", source="agent").accepted
    field.wait(lambda: not field.armed(), 3)
    field.wait_activity("parked")

    field.cruise()
    assert field.stop("disarm").code == "airborne"
    assert field.critical("kill", source="agent").code == "tier"
    assert field.critical("kill", confirm=False).code == "confirm_required"
    field.run(1)
    assert field.armed()
    assert field.critical("kill").accepted
    field.wait(lambda: not field.armed(), 1)


def test_only_an_operator_can_interrupt_a_landing(autopilot):
    field = Field(autopilot)
    field.hover_in_envelope()
    field.stop("land")
    field.wait(lambda: field.truth()[2] < 8)
    assert field.critical("interrupt_landing", source="agent").code == "tier"
    assert field.critical("interrupt_landing").accepted
    field.run(30)
    assert field.truth()[2] > 5
    assert field.status("drone1").activity == "holding"


def test_an_operator_moves_a_vehicle_back_into_the_fence_and_nowhere_else(autopilot):
    field = Field(autopilot)
    field.fly(route(leg("drone1", (0, 40, 10), finish="hold")))
    field.wait_outcomes()
    assert field.goto(0, 30, 10, source="operator").code == "no_clearance"
    zones = [barn(-10, 35, 10, 60), barn(-10, 15, 10, 20)]
    field.set_fence(Fence([*field.fence.zones, *zones]))
    field.run(1)
    assert "outside the fence" in field.status("drone1").not_ready_reason
    assert field.findings() == ["fence_predicted"]
    assert field.goto(0, 28, 10).code == "no_clearance"
    assert field.goto(0, 50, 10, source="operator").code == "fence"
    assert field.goto(0, 8, 10, source="operator").code == "fence"
    assert field.goto(0, 28, 10, source="operator").accepted
    field.wait_activity("holding")
    assert math.dist(field.truth(), (0, 28, 10)) < 1.5
    assert field.status("drone1").ready


@pytest.mark.parametrize(("reach_m", "leaves"), [(30, True), (900, False)])
def test_a_vehicle_outside_the_fence_lands_inside_where_that_is_near(reach_m, leaves):
    field = Field()
    field.fly(route(leg("drone1", (0, 205, 10))))
    field.wait(lambda: field.truth()[1] > 195)
    field.set_fence(Fence([*field.fence.zones, barn(-reach_m, -20, reach_m, 300)]))
    assert field.stop("land").accepted
    field.wait(lambda: not field.armed(), 60)
    assert field.fence.admits(field.truth(), field.truth()) == leaves


@pytest.mark.parametrize("action", ["hold", "land", "return"])
@pytest.mark.parametrize("alt_m", [0.05, 0.45, 0.7, 2])
def test_a_stop_in_mid_lift_off_ends_the_climb(autopilot, action, alt_m):
    field = Field(autopilot)
    field.fly(route(leg("drone1", (0, 40, 20))))
    field.wait(lambda: field.truth()[2] > alt_m)
    assert field.stop(action).accepted
    field.run(30)
    assert max(point[2] for point in field.tracks["drone1"]) < 4
    assert field.findings() == []
    assert field.status("drone1").activity == ("holding" if field.armed() else "parked")
    assert field.truth()[2] > 0.3 and action == "hold" if field.armed() else field.truth()[2] == 0


def test_a_return_from_just_above_the_ground_is_a_landing():
    field = Field()
    field.fly(route(leg("drone1", (0, 20, 5), finish="land")))
    field.wait(lambda: field.truth()[1] > 19 and field.truth()[2] < 0.6)
    assert field.critical("interrupt_landing").accepted
    field.run(3)
    assert field.armed()
    field.stop("return")
    field.wait_activity("parked")
    assert field.truth()[1] > 19


def test_a_vehicle_at_the_very_edge_steps_inward_before_it_lands():
    field = Field()
    field.fly(route(leg("drone1", (0, 20, 10), finish="hold")))
    field.wait_outcomes()
    field.set_fence(Fence([*field.fence.zones, barn(-10, 20.7, 10, 30)]))
    field.stop("land")
    field.wait_activity("parked")
    assert field.fence.clearance(field.truth()) > 1.5
