"""The real stack, on ROS or in one process, started with `drone-mcp up` as a user would."""

import asyncio
import json
import os
import secrets
import select
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

import httpx
import httpx2
import pytest
import yaml
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from drone_mcp.cli.ports import free_port_pair
from drone_mcp.ros.stack import StackOptions, ros_arguments
from drone_mcp.ros.stack import stack as nodes_of
from support.domain import own_domain
from support.no_ros import WITHOUT_ROS
from support.waiting import wait_for

CLI = [sys.executable, "-P", "-m", "drone_mcp.cli.main"]
TAPPED_CLI = [sys.executable, "-P", str(Path(__file__).with_name("tapped_cli.py"))]
NO_RESPAWN = ("--no-respawn",)  # as `extra`, where a killed node has to stay dead
# For a test that has a stack of each kind, and adds nothing on ROS that others do not cover.
ROS_ONLY_IN_FULL = pytest.mark.parametrize(
    "ros",
    [pytest.param(True, marks=pytest.mark.full), False],
    ids=["ros", "one_process"],
    indirect=True,
    scope="module",
)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def descendants(pid):
    children = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            children += map(int, listing.read_text().split())
    return [each for child in children for each in (child, *descendants(child))]


def site_with(folder, vehicles=("ardupilot", "px4"), camera=None, **sections):
    """Writes a site like the default one, with these autopilots and these sections replaced."""
    corners = [(-210, -210), (240, -210), (240, 210), (-210, 210)]
    field = {"name": "field", "kind": "keep_in", "ceiling_m": 120}
    site = {
        "origin": {"lat": 47.397742, "lon": 8.545594, "alt_m": 488},
        "vehicles": [
            {
                "name": f"drone{n + 1}",
                "autopilot": autopilot,
                "pad": {"east_m": 10 * n, "north_m": 0},
                "camera": camera,
            }
            for n, autopilot in enumerate(vehicles)
        ],
        "fence": [field | {"polygon": [{"east_m": e, "north_m": n} for e, n in corners]}],
    }
    path = Path(folder) / "site.yaml"
    path.write_text(yaml.safe_dump(site | sections))
    return path


class Clients:
    """An operator on the API and an agent on MCP."""

    slowed = nullcontext  # a probe may slow the simulator while a request is under way

    def __init__(self, api, mcp, operator_token, agent_token):
        self.api, self.mcp = api, mcp
        self.operator_token, self.agent_token = operator_token, agent_token
        self.operator, self.agent = (
            httpx.Client(
                base_url=api,
                headers={"Authorization": f"Bearer {token}"},
                timeout=60,
                trust_env=False,
                verify=False,
            )
            for token in (operator_token, agent_token)
        )

    def call(self, tool, token=None, **arguments):
        """One tool call through the official client. Gives its raw result."""

        async def call():
            headers = {"Authorization": f"Bearer {token or self.agent_token}"}
            async with (
                httpx2.AsyncClient(
                    headers=headers, timeout=60, trust_env=False, verify=False
                ) as http,
                Client(streamable_http_client(self.mcp, http_client=http)) as client,
            ):
                return await client.call_tool(tool, arguments)

        with nullcontext() if tool == "wait_for" else self.slowed():
            return asyncio.run(call())

    def tool(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert not result.is_error, result.content[0].text
        return result.structured_content

    def refusal(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert result.is_error, result.structured_content
        return result.content[0].text

    def get(self, path):
        return self.operator.get(path).raise_for_status().json()

    def post(self, path, body=None):
        with self.slowed():
            response = self.operator.post(path, json=body)
        assert response.is_success, response.text
        return response.json()

    def answers(self, url):
        with suppress(httpx.HTTPError):
            return self.operator.get(f"{url}/healthz").is_success

    def vehicle(self, name):
        return next(v for v in self.get("/api/swarm")["vehicles"] if v["id"] == name)

    def fly(self, mission):
        """Proposes over MCP, approves as the operator and dispatches. Gives the mission's id."""
        plan = self.tool("plan_mission", mission=mission)
        assert plan["status"] == "pending_approval", plan
        code = self.post(f"/api/mission-plans/{plan['id']}/approve")["approval_code"]
        return self.tool("dispatch_mission", plan_id=plan["id"], approval_code=code)["id"]

    def ended(self, mission_id, timeout_s=150):
        def ended():
            mission = self.get(f"/api/missions/{mission_id}")
            return mission["status"] != "flying" and mission

        return wait_for(ended, "the mission's end", timeout_s)

    def until_parked(self, timeout_s=150):
        def parked():
            swarm = self.get("/api/swarm")["vehicles"]
            return all(v["activity"] == "parked" and v["ready"] and not v["cleared"] for v in swarm)

        wait_for(parked, "every vehicle to be parked and ready", timeout_s)


class Stack(Clients):
    def __init__(self, process, ready, state_dir, domain, log, tap=None, specs=()):
        super().__init__(**ready)
        self.process, self.state_dir, self.domain, self.log = process, state_dir, domain, log
        self.env = os.environ | {
            "ROS_DOMAIN_ID": str(domain),
            "DRONE_MCP_STATE_DIR": str(state_dir),
        }
        self.tap = tap
        self.env |= WITHOUT_ROS if tap else {}
        self.restarted = []
        self._specs, self._pids = {spec.executable: spec for spec in specs}, {}

    def pid(self, node):
        for pid in descendants(self.process.pid):
            with suppress(OSError):
                if self._specs[node].module in Path(f"/proc/{pid}/cmdline").read_text().split("\0"):
                    self._pids[node] = pid
        return self._pids[node]

    def kill(self, node):
        """simulator, vehicle, safety, mission, station, bridge or markers."""
        pid = self.pid(node)
        os.kill(pid, signal.SIGKILL)
        wait_for(lambda: not is_alive(pid), f"the {node} node to die")

    def said(self, words):
        """Waits until `up` has."""
        wait_for(lambda: words in self.log.read_text(), f"`up` to say {words!r}")

    def restart(self, node, script=None):
        """For a stack with NO_RESPAWN. A `script` runs in the node's place, with its parameters."""
        spec = self._specs[node]
        program = [str(script)] if script else ["-P", "-m", spec.module]
        argv = [sys.executable, *program, *ros_arguments(spec.parameters)]
        with self.log.open("a") as log:
            self.restarted.append(subprocess.Popen(argv, env=self.env, stdout=log, stderr=log))
        self._pids[node] = self.restarted[-1].pid

    def cli(self, *arguments, stdin=""):
        return subprocess.run(
            [*CLI, *arguments],
            env=self.env,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=90,
            check=False,
        )


@contextmanager
def running_stack(
    folder,
    *,
    sim="ardupilot",
    vehicles=None,
    site=None,
    speedup=10,
    extra=(),
    ros=True,
    ready_within_s=150,
):
    """A ready stack. Its output is in `log`, and is shown when a test fails."""
    folder = Path(folder)
    state_dir, log = folder / "state", folder / "up.log"
    tap = None if ros else f"\0drone-mcp-tap-{secrets.token_hex(8)}"
    cli = CLI if ros else [*TAPPED_CLI, tap[1:]]
    command = [*cli, "up", "--json", "--sim", sim, "--speedup", str(speedup)]
    command += ["--no-markers", *extra]  # `extra` can bring them back
    command += ["--idle-speedup", "2"] * (speedup > 2)
    port = free_port_pair()
    command += ["--port", str(port), "--state-dir", str(state_dir)]
    command += ["--vehicles", str(vehicles)] * bool(vehicles) + ["--site", str(site)] * bool(site)
    options = StackOptions(
        state_dir,
        site and Path(site),
        vehicles,
        None if sim == "site" else sim,
        simulator=True,
        speedup=speedup,
        port=port,
    )
    with ExitStack() as held:
        domain = held.enter_context(own_domain())
        process = subprocess.Popen(
            command,
            env=os.environ | {"ROS_DOMAIN_ID": str(domain)} | ({} if ros else WITHOUT_ROS),
            stdout=subprocess.PIPE,
            stderr=held.enter_context(log.open("a")),
            text=True,
        )
        stack = None
        try:
            assert select.select([process.stdout], [], [], ready_within_s)[0], log.read_text()
            line = process.stdout.readline()
            assert line, log.read_text()
            stack = Stack(process, json.loads(line), state_dir, domain, log, tap, nodes_of(options))
            yield stack
        finally:
            _end(process, stack.restarted if stack else [])
            if stack:
                stack.operator.close()
                stack.agent.close()
            print(log.read_text()[-6000:])


def _end(process, restarted):
    """Two signals, so that it does not wait for a landing."""
    started = descendants(process.pid)
    for _ in range(3):
        for each in (process, *restarted):
            each.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.3)
    for each in (process, *restarted):
        try:
            each.wait(20)
        except subprocess.TimeoutExpired:
            each.kill()
            each.wait()
    process.stdout.close()
    wait_for(lambda: not any(map(is_alive, started)), "the stack's processes to end", 30)
