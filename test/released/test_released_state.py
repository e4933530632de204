"""A state folder that the release wrote opens whole."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from drone_mcp.airspace.frame import SiteFrame
from support.postgres import Postgres, postgres_folder
from support.queue import QUEUE
from support.released import without_added_fields
from support.station import RunningStation, ok
from support.user_files import run

# Run by the release's own code.
WRITE = """
import json, pathlib, sys
import drone_mcp
from support.station import RunningStation, envelope, ok, route

if __name__ == "__main__":
    with RunningStation(pathlib.Path(sys.argv[1]), database_url=sys.argv[2] or None) as api:
        crane = {"east_m": -90, "north_m": -90, "radius_m": 5}
        zones = [{"name": "crane", "kind": "keep_out", "circle": crane}]
        fence = ok(api.operator.post("/api/fence/zones", json={"zones": zones}))["fence"]
        flown = api.flying(route("drone2", 60))
        api.fleet.fly(flown, until_s=16)
        api.fleet.set("drone2", east_m=12.0)
        api.fleet.sample()
        api.fleet.fly(flown, until_s=20)
        ok(api.operator.post(f"/api/missions/{flown}/abort"))
        api.propose(envelope())
        queue, offer = "/api/fleet/work-queue", {"name": "w", "providers": []}
        terms = {"prompt": "Look.", "cost_limit_usd": 1, "repository": {"url": "/r", "branch": "b"}}
        offer["heartbeat_interval_seconds"] = 3600
        task_id = ok(api.operator.post(queue, json=terms))["id"]
        worker = ok(api.worker.post("/api/fleet/register", json=offer))
        ok(api.worker.get(f"{queue}/poll", params=worker))
        ok(api.operator.post(f"/api/fleet/{worker['drone_id']}/command", json={"type": "stop"}))
        task = ok(api.viewer.get(f"{queue}/{task_id}"))
        approved = api.approved(route("drone3"))
        plans = [api.plan(p["id"]) for p in ok(api.viewer.get("/api/mission-plans"))["items"]]
        stored = [drone_mcp.__file__, api.tokens, flown, approved, plans, api.audit(), task]
        stored.append(api.viewer.get(f"/api/missions/{flown}/export?format=csv").text)
        stored.append(fence)
    print(json.dumps(stored))
"""


class Reopened(RunningStation):
    def __enter__(self):
        self.start()
        return self


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    if request.param == "sqlite":
        yield None
    elif not postgres_folder():
        pytest.skip("PostgreSQL's server is not installed")
    else:
        with Postgres() as server:
            yield server.emptied()


def test_plans_approvals_tokens_and_the_audit_chain_are_as_it_left_them(
    release, tmp_path, database_url, capsys
):
    script, folder = tmp_path / "write.py", tmp_path / "state"
    script.write_text(WRITE)
    then = {"PYTHONPATH": f"{release}{os.pathsep}{release / 'test'}"}
    command = [sys.executable, script, folder, database_url or ""]
    said = subprocess.check_output(command, cwd=release, env=os.environ | then)
    written_by, tokens, flown, approved, plans, audit, task, table, fence = json.loads(said)
    assert written_by.startswith(str(release))

    verified = run(capsys, "audit", "verify", "--anchor", audit[-1]["hash"], "--state-dir", folder)
    assert verified.out.startswith(f"The log is intact: {len(audit)} entries")
    assert "its origin assumed" in run(capsys, "logbook", "--state-dir", folder).out
    early = run(capsys, "export", flown, tmp_path / "early.csv", "--state-dir", folder)
    assert early.err.startswith("refused: origin_unknown:")

    with Reopened(folder, database_url=database_url) as api:
        for role, token in tokens.items():
            setattr(api, role, api.client(token))
        assert without_added_fields(ok(api.viewer.get("/api/fence")), fence) == fence
        assert len(plans) == 3
        for plan in plans:
            del plan["expires_in_s"], plan["review_url"]  # of the moment, and of the port
            assert without_added_fields(api.plan(plan["id"]), plan) == plan
        assert without_added_fields(api.audit()[: len(audit)], audit) == audit
        path, worker = f"{QUEUE}/{task['id']}", f"/api/fleet/{task['history'][0]['drone_id']}"
        assert without_added_fields(ok(api.viewer.get(path)), task) == task
        assert ok(api.worker.get(f"{worker}/commands/pending"))["commands"][0]["type"] == "stop"
        assert api.worker.post(f"{worker}/deregister").is_success
        assert ok(api.operator.post(f"{path}/cancel"))["retry_count"] == 0
        requeued = ok(api.operator.post(f"{path}/requeue", json={"cost_limit_usd": 2}))
        assert (requeued["cost_limit_usd"], requeued["repository"]) == (2, task["repository"])
        rest = api.propose({"kind": "remainder", "mission_id": flown})
        assert rest["status"] == "pending_approval"
        assert ok(api.dispatch(*approved))["status"] == "flying"
        assert ok(api.viewer.get("/api/audit/verify"))["faults"] == []
        (flight,) = ok(api.viewer.get("/api/flights"))["items"]
        assert (flight["vehicle"], flight["strayed_m"]) == ("drone2", 2)
        assert flight["origin_assumed"]
        assert ok(api.viewer.get(f"/api/missions/{flown}/record"))["origin_assumed"]
        bag = api.viewer.get(f"/api/flights/{flight['id']}/export?format=mcap").content
        assert b"/drone2/pose" in bag
        assert b"/drone2/battery" not in bag  # nothing is made up

        # The origin that was assumed at the first start stays.
        api.site = replace(api.site, frame=SiteFrame(47.4, 8.5, 400))
        api.restart()
        lines = api.viewer.get(f"/api/missions/{flown}/export?format=csv").text.splitlines()
        for line, released in zip(lines, table.splitlines(), strict=True):
            assert line.startswith(f"{released},")
            assert line.endswith((",origin", ",assumed"))
