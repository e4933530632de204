"""Every flight ends well (rules 7 and 14 to 16). All is judged on true positions."""

import math

import pytest

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.policy import AutonomySource, MonitorPolicy, Sources
from drone_mcp.refusal import Refusal
from drone_mcp.safety.targets import Target
from drone_mcp.sim.vehicle import Conditions
from support.missions import keep_out, route
from support.rig import Field, barn, envelope, leg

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
    gap(field, 4)
    field.assert_ended_well(90)
    assert min(math.dist(p, start) for p in field.tracks["drone1"][broken_off:]) > flown_m - 1


def test_with_telemetry_frozen_for_good_it_still_leaves_the_zone(autopilot):
    field = above_a_crowd(autopilot)
    field.inject("telemetry_frozen")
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


def gap(field, duration_s):
    field.inject("link_lost", duration_s=duration_s)


def restart(field, *nodes):
    field["drone1"].dead.update(nodes)
    field.run(4)
    for node in nodes:
        field["drone1"].restart(node)


SILENCES = {
    "a gap of 1 s": lambda field: gap(field, 1.1),
    "a gap of 2 s": lambda field: gap(field, 2),
    "a gap of 6 s": lambda field: gap(field, 6),
    "a new vehicle node": lambda field: restart(field, "vehicle"),
    "two new nodes": lambda field: restart(field, "vehicle", "safety"),
}


@pytest.mark.parametrize("silence", SILENCES)
@pytest.mark.parametrize("action", ["land", "return"])
def test_a_failsafe_that_our_silence_set_off_is_no_pilot(autopilot, silence, action):
    field = Field(autopilot)
    field.cruise()
    SILENCES[silence](field)
    field.run(12)
    assert field.status("drone1").activity == "holding"
    assert field.farthest_north() < 56
    assert field.stop(action, source="agent").accepted
    field.assert_ended_well(90)
    assert (math.hypot(*field.truth()) < 1.5) == (action == "return")
    assert "pilot_in_control" not in field.findings()


def test_after_15_s_without_a_fix_it_comes_down(autopilot):
    field = Field(autopilot)
    field.fly(route(leg("drone1", (0, 100, 50))))
    field.wait(lambda: field.truth()[1] > 20)
    field.inject("fix_lost", duration_s=15)
    field.run(20)
    assert field.stop("land").accepted
    field.assert_ended_well(90)


@pytest.mark.parametrize(("mode", "gap_s"), [("AUTO.LOITER", 5), ("POSCTL", 5), ("AUTO.LAND", 5)])
def test_a_pilot_who_takes_over_during_a_gap_keeps_the_vehicle(mode, gap_s):
    field = Field("px4")
    field.fly(route(leg("drone1", (0, 100, 40))))
    field.wait(lambda: field.truth()[1] > 20)
    gap(field, gap_s)
    field.run(2)
    field.inject("pilot_mode", mode=mode)
    assert not field.run(12, lambda: field.mode() != mode)
    assert field.stop("return").code == "pilot_in_control"
    assert "pilot_in_control" in field.findings()


def test_a_link_that_returns_takes_a_blind_landing_off_the_zone(autopilot):
    field = Field(autopilot, zones=[barn(-15, 20, 15, 80, ceiling_m=5)])
    field.fly(route(leg("drone1", (0, 0, 50), (0, 60, 50, 100), (0, 0, 50))))
    field.wait(lambda: field.truth()[1] > 59)
    gap(field, 42)
    field.wait(lambda: field.truth()[2] < 47)
    field.assert_ended_well()


@pytest.mark.parametrize("began_by", ["operator", "monitor"])
def test_an_agents_hold_does_not_cancel_anothers_return(autopilot, began_by):
    field = Field(autopilot, monitor=MonitorPolicy(off_corridor="return"))
    field.cruise()
    if began_by == "operator":
        field.stop("return")
    else:
        field.inject("stuck", duration_s=2)
    field.run(8)
    reason = field.status("drone1").reason
    verdict = field.stop("hold", source="agent")
    assert verdict.outranked
    assert "goes on returning" in verdict.detail
    field.run(1)
    assert field.status("drone1").reason == reason
    field.assert_ended_well()
    assert math.hypot(*field.truth()) < 1.5


@pytest.mark.parametrize(
    ("first", "second"), [("agent", "agent"), ("agent", "operator"), ("operator", "operator")]
)
def test_a_hold_cancels_a_return_of_no_higher_rank(first, second):
    field = Field()
    field.cruise()
    field.stop("return", source=first)
    field.run(8)
    assert not field.stop("hold", source=second).outranked
    field.run(40)
    assert field.status("drone1").activity == "holding"


def test_even_an_operators_hold_is_told_that_a_low_battery_goes_on_returning():
    field = Field()
    field.cruise()
    field.inject("battery_level", value=0.1)
    field.run(2)
    assert "battery" in field.stop("hold").detail
    field.assert_ended_well(90)


@pytest.mark.parametrize("node", ["safety", "vehicle"])
def test_a_restart_does_not_cancel_a_return(autopilot, node):
    field = Field(autopilot)
    field.cruise()
    field.stop("return")
    field.run(8)
    restart(field, node)
    field.run(6)
    assert field.stop("hold", source="agent").outranked
    field.assert_ended_well(90)
    assert math.hypot(*field.truth()) < 1.5


@pytest.mark.parametrize("seed", range(4))
def test_a_return_finishes_in_gusts_that_blow_it_off_its_path(autopilot, seed):
    field = Field(autopilot, conditions=Conditions(seed=seed, wind_mps=2))
    field.cruise()
    field.stop("return")
    for sign in (1, -1):
        field.run(8)
        field.inject("gust", vector=(sign * 14, 0, 0), duration_s=3)
    field.assert_ended_well(120)
    assert math.hypot(*field.truth()) < 2
    assert "off_corridor" in field.findings() or autopilot == "ardupilot"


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


@pytest.mark.parametrize("action", ["hold", "return"])
def test_a_stop_that_a_landing_outranks_says_so_and_is_not_logged_as_done(autopilot, action):
    field = Field(autopilot)
    field.cruise()
    field.stop("land")
    field.run(6)
    verdict = field.stop(action, source="agent")
    assert verdict.outranked
    assert "goes on landing" in verdict.detail
    field.run(1)
    assert [event.code for event in field.events if event.kind == "stop"] == ["land"]
    assert (field.events[-1].kind, field.events[-1].code) == ("refused", "outranked")
    assert field.status("drone1").reason == "land by someone"


@pytest.mark.parametrize(
    ("fault", "code"), [("pilot_mode", "pilot_in_control"), ("link_lost", "unreachable")]
)
def test_a_refused_stop_leaves_the_reason_of_the_last(autopilot, fault, code):
    field = Field(autopilot)
    field.cruise()
    field.inject(fault)
    field.run(5)
    reason = field.status("drone1").reason
    assert field.stop("land", source="agent").code == code
    field.run(0.5)
    assert field.status("drone1").reason.startswith(reason)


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


def test_a_safety_node_that_restarts_remembers_a_lock_out():
    field = Field(sources=Sources(autonomy=AutonomySource(fence_only=True)))
    field.stop("land")
    field.run(0.1)
    restart(field, "safety")
    field.run(2)
    command_filter = field["drone1"].command_filter
    assert command_filter.arm(field.now_s, "autonomy", True).code == "no_clearance"
    assert field.critical("take_control").accepted
    assert command_filter.arm(field.now_s, "autonomy", True).accepted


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
        sources=Sources(autonomy=AutonomySource(fence_only=True)),
    )
    assert field["drone1"].command_filter.takeoff(field.now_s, "autonomy", "", 15).accepted
    field.wait_activity("holding", "drone1")
    assert "passes over the keep-out zone" in field.goto(-40, 60, 15, source="autonomy").detail
    assert field.goto(30, 0, 15, source="autonomy").code == "traffic"
    assert field.goto(0, 60, 15, source="autonomy").accepted


def test_on_the_fence_alone_it_may_pass_over_a_vehicle_and_not_wait_there():
    field = Field(count=2, sources=Sources(autonomy=AutonomySource(fence_only=True)))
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


def test_a_goal_tells_how_a_goto_went():
    field = Field()
    field.fly(envelope())
    first = field["drone1"].command_filter.takeoff(field.now_s, "agent", "agent", 10).goal_id
    field.wait_activity("holding")
    goal = field.status("drone1").goal
    assert (goal.id, goal.kind, goal.state, goal.progress) == (first, "takeoff", "succeeded", 1)
    second = field.goto(0, 50, 10).goal_id
    field.wait(lambda: field.truth()[1] > 25)
    assert field.status("drone1").goal.progress == pytest.approx(0.5, abs=0.1)
    field.stop("hold")
    field.run(1)
    goal = field.status("drone1").goal
    assert second > first
    assert (goal.id, goal.state, goal.result) == (second, "cancelled", "hold by someone")
