"""Stops have ranks, and their answers tell the truth (rule 16)."""

import math

import pytest

from drone_mcp.airspace.policy import MonitorPolicy
from drone_mcp.sim.vehicle import Conditions
from support.rig import FENCE_ONLY, Field, envelope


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
    field.restart(node)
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


def test_a_safety_node_that_restarts_remembers_a_lock_out():
    field = Field(sources=FENCE_ONLY)
    field.stop("land")
    field.run(0.1)
    field.restart("safety")
    field.run(2)
    command_filter = field["drone1"].command_filter
    assert command_filter.arm(field.now_s, "autonomy", True).code == "no_clearance"
    assert field.critical("take_control").accepted
    assert command_filter.arm(field.now_s, "autonomy", True).accepted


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


@pytest.mark.parametrize("seed", range(3))
def test_holds_and_returns_in_turn_do_not_creep_up_or_down(seed):
    field = Field("px4", conditions=Conditions(seed=seed))
    field.cruise()
    start = len(field.tracks["drone1"])
    for action, duration_s in [("return", 3.5), ("hold", 0.2)] * 15:
        field.stop(action, source="agent")
        field.run(duration_s)
    assert all(abs(point[2] - 10) < 1 for point in field.tracks["drone1"][start:])
