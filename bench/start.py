"""How long `up` and the station take to start, and how much memory `up` takes.

The baseline of `up` is the release: name its checkout, after `make setup` there, in RELEASE.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing, suppress
from pathlib import Path
from types import SimpleNamespace

import httpx
import sqlalchemy as sa
from flying import cpu_seconds, memory_mb
from report import Row

from drone_mcp.cli.ports import free_port_pair
from drone_mcp.ros.stack import ros_arguments
from drone_mcp.station import audit
from drone_mcp.station.db.store import Store
from drone_mcp.station.db.tables import AuditHeadRow, AuditRow, MissionRow, PlanRow
from support.domain import own_domain
from support.stack import Clients
from support.station import RunningStation, route

ROUNDS = 3
PLANS, ENTRIES = 10_000, 100_000


def environment(domain):
    """The ROS wheels point these at the installation that started Python, which is not the only."""
    ours = ("LD_LIBRARY_PATH", "AMENT_PREFIX_PATH", "_ROS_WHEELS_BOOTSTRAP_COMPLETE")
    return {k: v for k, v in os.environ.items() if k not in ours} | {"ROS_DOMAIN_ID": str(domain)}


def up_once(python):
    """Seconds until ready, processor seconds until then, and MB once both workers have worked."""
    with tempfile.TemporaryDirectory() as folder, own_domain() as domain:
        command = [python, "-P", "-m", "drone_mcp.cli.main", "up", "--json", "--state-dir", folder]
        began_s = time.monotonic()
        with subprocess.Popen(
            [*command, "--port", str(free_port_pair())],
            env=environment(domain),
            cwd=folder,  # the release's preview worker would import a checkout that it started in
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as process:
            try:
                ready = json.loads(process.stdout.readline())
                taken_s = time.monotonic() - began_s
                stack = SimpleNamespace(process=process, restarted=[])
                used_s, clients = cpu_seconds(stack), Clients(**ready)
                clients.tool("plan_mission", mission=route())
                clients.post("/api/mission-plans", route("drone2"))
                time.sleep(2)
                return taken_s, used_s, memory_mb(stack)
            finally:
                process.terminate()


def up_rows():
    pythons = {"today": sys.executable}
    if release := os.environ.get("RELEASE"):
        pythons["release"] = str(Path(release, ".venv/bin/python"))
    runs = defaultdict(list)
    for _ in range(ROUNDS):
        for name, python in pythons.items():
            runs[name].append(up_once(python))
    medians = {name: list(map(statistics.median, zip(*runs[name], strict=True))) for name in runs}
    timed = {name: "{:.2f} s, and {:.1f} s of CPU".format(*medians[name]) for name in runs}
    taken_s, _, used_mb = medians["today"]
    ready = f"from up to ready, three vehicles and a new state folder: median of {ROUNDS}"
    memory = "memory of up, three vehicles, after an agent's preview and an operator's"
    target = {"target": "at most 400 MB", "met": used_mb <= 400}
    if not release:
        unset = "none: RELEASE does not name a checkout of the release"
        return [Row(ready, timed["today"], unset), Row(memory, f"{used_mb:.0f} MB", **target)]
    before_s, _, before_mb = medians["release"]
    ratio, baseline = taken_s / before_s, f"{timed['release']} for the release"
    return [
        Row(ready, timed["today"], baseline, ratio, "at most 0.5 times", ratio <= 0.5),
        Row(memory, f"{used_mb:.0f} MB", f"{before_mb:.0f} MB for the release", **target),
    ]


def fill(state_dir):
    """Copies of one real plan, each flown, and a log whose chain holds."""
    with RunningStation(state_dir) as api:
        api.flying()
    with closing(Store(state_dir)) as store, store.write() as session:
        plan, mission = (
            dict(session.execute(sa.select(row.__table__)).one()._mapping)
            for row in (PlanRow, MissionRow)
        )
        numbers = range(2, PLANS + 1)
        session.execute(sa.insert(PlanRow), [plan | {"number": n, "id": f"p{n}"} for n in numbers])
        mission |= {"status": "completed", "ended_at": mission["started_at"]}
        missions = [mission | {"number": n, "id": f"m{n}", "plan_id": f"p{n}"} for n in numbers]
        session.execute(sa.insert(MissionRow), missions)
        head, entries = session.get_one(AuditHeadRow, 1), []
        said = {"actor": "agent", "action": "vehicle.stop", "vehicle": "drone1", "code": "hold"}
        for number in range(head.number + 1, ENTRIES + 1):
            entry = said | {"number": number, "at": float(number), "subject": f"m{number % PLANS}"}
            entry["detail"] = "A person walked into the field."
            head.number, head.hash = number, audit._hash(SimpleNamespace(**entry), head.hash)
            entries.append(entry | {"hash": head.hash})
        session.execute(sa.insert(AuditRow), entries)
        session.flush()
        found = audit.verify(session)
        assert (found.entries, found.faults) == (ENTRIES, [])


def station_once(state_dir):
    """Seconds from the start of its process until it is the active station, and says so."""
    port = free_port_pair()
    arguments = ros_arguments({"state_dir": str(state_dir), "port": port})

    def answers():
        with suppress(httpx.TransportError):
            return http.get(f"http://127.0.0.1:{port}/healthz").is_success

    with own_domain() as domain, httpx.Client(trust_env=False) as http:
        command = [sys.executable, "-P", "-m", "drone_mcp.nodes.station", *arguments]
        began_s = time.monotonic()
        with subprocess.Popen(command, env=environment(domain)) as process:
            try:
                while not answers():
                    assert process.poll() is None, "the station ended"
                    time.sleep(0.01)
                return time.monotonic() - began_s
            finally:
                process.terminate()


def station_row():
    with tempfile.TemporaryDirectory() as folder:
        full, empty = Path(folder, "full"), Path(folder, "empty")
        fill(full)
        Store(empty).prepare().close()
        pairs = [(station_once(full), station_once(empty)) for _ in range(5)]
    full_s, empty_s = map(statistics.median, zip(*pairs, strict=True))
    name = f"a station's start with {PLANS} flown plans and {ENTRIES} audit entries: median of 5"
    ratio, baseline = full_s / empty_s, f"{empty_s:.2f} s with none"
    return Row(name, f"{full_s:.2f} s", baseline, ratio, "at most 1.2 times", ratio <= 1.2)


def rows() -> list[Row]:
    return [*up_rows(), station_row()]
