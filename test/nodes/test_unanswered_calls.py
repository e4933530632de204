"""A command whose call does not get through: a stop still arrives, and nothing else comes late."""

from concurrent.futures import Future
from types import SimpleNamespace

import pytest

from drone_mcp.fleet.calls import ANSWER_S, CARRIED_S, collect
from drone_mcp.model.status import Verdict
from drone_mcp.ros import convert, safety_client
from drone_mcp.ros.safety_client import SafetyClient
from drone_mcp.station.node_fleet import NodeFleet
from support.rig import Field, leg, route


class Client:
    def __init__(self, node):
        self._node = node

    def service_is_ready(self):
        return self._node.found

    def call_async(self, _request):
        future = Future()
        if self._node.answers:
            future.set_result(SimpleNamespace(verdict=convert.verdict_message(Verdict())))
        return future


class Ground(NodeFleet):
    """The station's lease reaches the rig. The agent's calls reach nothing."""

    reachable = grant = start = None

    def __init__(self, field, monkeypatch):
        super().__init__(field.site, lambda: field.now_s, None)
        self.field, self.found, self.answers, self.destroyed = field, True, False, []
        self._listener, self.leases = self, []
        monkeypatch.setattr(safety_client, "time", SimpleNamespace(monotonic=lambda: field.now_s))
        runtime = SimpleNamespace(site=field.site, node=self)
        self.agent = SafetyClient(runtime, "agent", self.on_stop)
        field.after_step.append(self._renew)

    def create_client(self, *_):
        return Client(self)

    def destroy_client(self, client):
        self.destroyed.append(client)

    def create_timer(self, _period_s, callback, clock):
        self.field.after_step.append(callback)

    def _send_lease(self, lease):
        self.leases.append(lease)
        self.field.hear_lease(lease)

    def stops(self):
        return [event.code for event in self.field.events if event.kind == "stop"]


@pytest.fixture
def ground(monkeypatch):
    return Ground(Field(), monkeypatch)


def test_a_stop_for_a_vehicle_not_yet_found_again_arrives_once_and_the_answer_says_so(monkeypatch):
    field = Field()
    field.fly(route(leg("drone1", (0, 0, 4), finish="hold")))
    field.wait(lambda: field.endings)
    ground = Ground(field, monkeypatch)
    ground.found = False
    (answer,) = collect({"drone1": ground.agent.stop("drone1", "land", "me", "")}).values()
    assert (answer.code, "may yet arrive" in answer.remedy) == ("unreachable", True)
    field.run(1)
    assert (field.status("drone1").activity, ground.stops()) == ("landing", ["land"])


@pytest.mark.parametrize(("answers", "repeated"), [(True, []), (False, ["hold"])])
def test_a_stop_that_was_sent_is_repeated_only_if_unanswered(ground, answers, repeated):
    ground.answers = answers
    ground.agent.stop("drone1", "hold", "me", "")
    ground.field.run(ANSWER_S + CARRIED_S + 1)
    assert ground.stops() == repeated
    assert ground.leases[-1].stops == ()


@pytest.mark.parametrize("found", [True, False])
@pytest.mark.parametrize(("first", "repeated"), [("hold", []), ("land", ["land"])])
def test_a_late_stop_does_not_undo_a_newer_one(ground, found, first, repeated):
    ground.found = found
    ground.agent.stop("drone1", first, "me", "")
    ground.found = ground.answers = True
    ground.agent.stop("drone1", "return", "me", "")
    ground.field.run(ANSWER_S + 1)
    assert ground.stops() == repeated


@pytest.mark.parametrize("answers", [True, False])
def test_any_other_command_is_withdrawn_when_it_has_waited_for_twenty_seconds(ground, answers):
    ground.answers = answers
    ground.agent.steer("drone1", "goto", (0.0, 0.0, 5.0), "me")
    ground.field.run(19)
    assert ground.destroyed == []
    ground.field.run(1)
    assert len(ground.destroyed) == (not answers)
