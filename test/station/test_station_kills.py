"""kill -9 at random moments, under a client that sends each request until it is answered.

docs/deployment.md gives the command.
"""

import os
import random
import threading
from collections import Counter
from contextlib import ExitStack

import httpx
import pytest

from support.station import ok, route
from support.station_process import StationProcess
from support.waiting import wait_for

KILLS = int(os.environ.get("DRONE_MCP_KILLS", "0"))
PLANS = "/api/mission-plans"
pytestmark = pytest.mark.skipif(not KILLS, reason="DRONE_MCP_KILLS gives no number of kills")


class MortalStation(ExitStack):
    def __init__(self, *place):
        super().__init__()
        self._place = place
        self.interrupted = Counter()
        self.start()

    def start(self):
        self.close()
        self.running = self.enter_context(StationProcess(*self._place))
        wait_for(lambda: self.running.agent.get("/healthz").is_success)
        assert self.get("/api/missions", status="flying")["total"] == 0
        self._doomed = False

    def kill_soon(self):
        if not self._doomed:
            self._doomed = True
            self.timer = threading.Timer(random.uniform(0, 0.5), self.running.process.kill)
            self.timer.start()

    def get(self, path, **query):
        return ok(self.send("operator", "GET", path, params={"limit": 500, **query}))

    def post(self, role, path, key, body=None):
        """None if it took effect and its answer was lost."""
        answer = self.send(role, "POST", path, json=body, headers={"Idempotency-Key": key})
        return None if answer.json().get("code") == "request_interrupted" else ok(answer)

    def send(self, role, method, path, **request):
        while True:
            try:
                return getattr(self.running, role).request(method, path, **request)
            except httpx.TransportError:
                self.interrupted[path.rpartition("/")[2]] += 1
                self.start()

    def named(self, path, name):
        [found] = [each for each in self.get(path, limit=3)["items"] if each["name"] == name]
        return found


def fly_by_approval(station, name):
    plan = station.post("agent", PLANS, name, route(name=name)) or station.named(PLANS, name)
    station.kill_soon()
    path = f"{PLANS}/{plan['id']}"
    approval = station.post("operator", f"{path}/approve", name) or {}
    if code := approval.get("approval_code"):
        return station.post("agent", f"{path}/dispatch", name, {"approval_code": code})
    return station.post("operator", f"{path}/dispatch-now", name)


def fly_directly(station, name):
    return station.post("operator", "/api/missions", name, route(name=name))


@pytest.mark.timeout(60 + 60 * KILLS)
def test_every_request_takes_effect_exactly_once(tmp_path, database_url):
    with MortalStation(tmp_path, database_url) as station:
        names = []
        while station.interrupted.total() < KILLS:
            names.append(name := f"flight {len(names)}")
            fly = fly_directly if len(names) % 3 == 0 else fly_by_approval
            mission = fly(station, name) or station.named("/api/missions", name)
            station.post("agent", f"/api/missions/{mission['id']}/abort", name)
        station.timer.join()

        plans, missions = (station.get(path)["items"] for path in (PLANS, "/api/missions"))
        assert [plan["name"] for plan in plans] == names[::-1]
        assert [each["plan_id"] for each in missions] == [plan["id"] for plan in plans]
        launched = Counter((tmp_path / "launched").read_text().split())
        assert set(launched.values()) == {1}
        assert launched.keys() <= {each["id"] for each in missions}
        assert {each["status"] for each in missions if each["id"] not in launched} <= {"failed"}
        assert station.get("/api/audit/verify")["faults"] == []
        print(f"{len(names)} flights. The kills hit {dict(station.interrupted)}.")
