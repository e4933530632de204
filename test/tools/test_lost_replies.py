"""The three ways in which a request to the station fails."""

import threading

import pytest

from support.lossy_proxy import LossyProxy
from support.scripted_bridge import RunningBridge
from support.station import route
from support.waiting import wait_for


@pytest.fixture
def proxy(api):
    with LossyProxy(api.port) as proxy:
        yield proxy


@pytest.fixture
def agent(api, proxy):
    with RunningBridge(api, proxy.url) as bridge:
        yield bridge.agent()


@pytest.fixture
def approved(api):
    return dict(zip(("plan_id", "approval_code"), api.approved(), strict=True))


@pytest.mark.parametrize(
    "fates", [["lose reply"], ["lose request", "reply 504"]], ids=["once", "twice"]
)
def test_a_dispatch_whose_reply_is_lost_flies_once_and_is_answered(
    api, proxy, agent, approved, fates
):
    proxy.fates = list(fates)
    mission = agent.call("dispatch_mission", **approved)
    assert [grants[0].mission_id for grants in api.fleet.launched] == [mission["id"]]
    assert proxy.requests == [proxy.requests[0]] * (len(fates) + 1)
    assert proxy.requests[0][2], "it had no Idempotency-Key"


def test_after_two_resends_the_outcome_is_unknown(api, proxy, agent, approved):
    proxy.fates = ["lose reply"] * 3
    code, text = agent.refused("dispatch_mission", **approved)
    assert (code, len(proxy.requests), len(api.fleet.launched)) == ("outcome_unknown", 3, 1)
    assert "get_mission_plan" in text
    assert agent.call("get_mission_plan", plan_id=approved["plan_id"])["status"] == "dispatched"
    assert agent.refused("dispatch_mission", **approved)[0] == "plan_not_approved"
    assert len(api.fleet.launched) == 1


def test_a_station_that_dies_with_the_request_is_not_called_unreachable(
    api, proxy, agent, approved
):
    proxy.fates = ["lose reply and close"]
    assert agent.refused("dispatch_mission", **approved)[0] == "outcome_unknown"
    assert len(api.fleet.launched) == 1
    code, text = agent.refused("dispatch_mission", **approved)
    assert (code, "nothing was sent" in text) == ("station_unreachable", True)


def test_a_resend_that_finds_the_first_still_running_is_no_refusal(
    api, proxy, agent, approved, monkeypatch
):
    launching, may_launch = proxy.hang_up, threading.Event()
    monkeypatch.setattr(
        api.fleet, "before_launch", lambda _: (launching.set(), may_launch.wait(60))
    )
    proxy.fates = ["hang up early"]
    try:
        assert agent.refused("dispatch_mission", **approved)[0] == "outcome_unknown"
    finally:
        may_launch.set()
    wait_for(lambda: api.fleet.launched)


def test_a_proposal_whose_reply_is_lost_makes_one_plan(api, proxy, agent):
    before = api.viewer.get("/api/mission-plans").json()["total"]
    proxy.fates = ["lose reply"]
    agent.call("plan_mission", mission=route())
    assert api.viewer.get("/api/mission-plans").json()["total"] == before + 1


def test_a_refusal_is_passed_on_and_a_read_is_not_resent(api, proxy, agent, approved):
    api.fleet.online = False
    code, text = agent.refused("dispatch_mission", **approved)
    assert (code, "503" in text) == ("fleet_unreachable", True)
    proxy.fates = ["lose reply"]
    assert agent.refused("get_site")[0] == "no_reply"
    assert len(proxy.requests) == 2
