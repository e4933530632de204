from drone_mcp.tools import waiting
from support.station import ok


def test_arrival_waits_while_the_vehicle_flies_and_keeps_no_stop_waiting(api, agent):
    api.fleet.set("drone1", activity="flying", airborne=True, alt_m=5, mission_id="m")
    assert not agent.call("wait_for", event="arrival", id="drone1", timeout_s=0)["done"]
    wait = agent.start("wait_for", event="arrival", id="drone1")
    agent.call("hold", vehicle="drone2")
    assert not wait.done()
    api.fleet.set("drone1", activity="holding", north_m=30)
    arrived = wait.result(60).structured_content
    assert arrived["done"]
    assert arrived["summary"].endswith("is holding at east 0.0 m, north 30.0 m, 5.0 m up.")


def test_a_vehicle_that_was_stopped_or_lost_is_not_said_to_have_arrived(api, agent):
    stopped = {"mission_id": "m", "outcome": "failed", "reason": "It left its corridor."}
    api.fleet.set("drone1", activity="holding", airborne=True, **stopped)
    summary = agent.call("wait_for", event="arrival", id="drone1")["summary"]
    assert summary.endswith("may be short of its target. Why: It left its corridor.")
    api.fleet.set("drone1", located=False)
    assert not agent.call("wait_for", event="arrival", id="drone1", timeout_s=0)["done"]


def test_no_wait_outlasts_the_bound(api, agent, monkeypatch):
    assert waiting.LONGEST_WAIT_S == 25
    monkeypatch.setattr(waiting, "LONGEST_WAIT_S", 0.1)
    answer = agent.call("wait_for", event="plan_decision", id=api.propose()["id"], timeout_s=3600)
    assert not answer["done"]
    assert "again" in answer["summary"]


def test_a_rejection_reaches_the_agent_with_its_reason(api, agent):
    plan_id = api.propose()["id"]
    wait = agent.start("wait_for", event="plan_decision", id=plan_id)
    ok(api.operator.post(f"/api/mission-plans/{plan_id}/reject", json={"reason": "Too low."}))
    plan = wait.result(60).structured_content["plan"]
    assert (plan["status"], plan["reason"]) == ("rejected", "Too low.")


def test_an_agent_can_follow_a_plan_that_the_operator_dispatches_to_its_end(api, agent):
    plan_id, _ = api.approved()
    assert agent.call("wait_for", event="plan_decision", id=plan_id)["done"]
    assert not agent.call("wait_for", event="plan_dispatch", id=plan_id, timeout_s=0)["done"]
    ok(api.operator.post(f"/api/mission-plans/{plan_id}/dispatch-now"))
    mission_id = agent.call("wait_for", event="plan_dispatch", id=plan_id)["plan"]["mission_id"]
    assert not agent.call("wait_for", event="mission_end", id=mission_id, timeout_s=0)["done"]
    api.fleet.fly(mission_id)
    ended = agent.call("wait_for", event="mission_end", id=mission_id)
    assert (ended["done"], ended["mission"]["status"]) == (True, "completed")


def test_waiting_for_what_does_not_exist_is_refused(api, agent):
    for event, code in [
        ("arrival", "unknown_vehicle"),
        ("mission_end", "unknown_mission"),
        ("plan_decision", "unknown_plan"),
        ("sunrise", "invalid_arguments"),
    ]:
        assert agent.refused("wait_for", event=event, id="nothing")[0] == code
