"""`drone-mcp up`: the whole stack on this machine."""

import gc
import importlib
import json
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from drone_mcp.airspace.wind import MOST_WIND_MPS
from drone_mcp.files.pipes import take_over
from drone_mcp.refusal import Refusal

if TYPE_CHECKING:
    from drone_mcp.cli.processes import Processes
    from drone_mcp.ros.stack import StackOptions

_REPORT_EVERY_S = 10.0
_SERVERS = ("bridge", "station")
# What both servers and the preview workers need.
_SERVERS_SHARE = (
    "drone_mcp.api.schemas",
    "drone_mcp.station.auth.authenticator",
    "drone_mcp.station.http.problems",
    "drone_mcp.station.jobs",
    "httpx",
    "uvicorn",
)
NoRos = Annotated[
    bool, typer.Option("--no-ros", help="Simulate in one process, even where ROS 2 is installed.")
]


class Simulate(StrEnum):
    ardupilot = "ardupilot"
    px4 = "px4"
    site = "site"


class Discovery(StrEnum):
    LOCALHOST = "LOCALHOST"
    SUBNET = "SUBNET"
    SYSTEM_DEFAULT = "SYSTEM_DEFAULT"


def up(
    site: Annotated[
        Path | None, typer.Option(help="The site file. Without it, a simulated default site.")
    ] = None,
    sim: Annotated[
        Simulate | None,
        typer.Option(help="Simulate the vehicles with this autopilot, or as the `site` file says."),
    ] = None,
    vehicles: Annotated[
        int | None, typer.Option(min=1, help="How many. Default: 3, or the site's.")
    ] = None,
    speedup: Annotated[
        float, typer.Option(help="Run the simulator this much faster, at most.")
    ] = 1.0,
    idle_speedup: Annotated[
        float | None, typer.Option(help="The same while no vehicle is armed, to spare the CPU.")
    ] = None,
    wind: Annotated[
        float | None,
        typer.Option(help="Declare this mean wind, in m/s. The simulator then has it too."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Decides the simulator's wind and noise.")] = 0,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=1, max=65534, help="The station's; MCP is on the next.")
    ] = 8750,
    state_dir: Annotated[
        Path | None, typer.Option(help="For the database, tokens and audit log.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Once ready, print URLs and tokens as one line.")
    ] = False,
    respawn: Annotated[bool, typer.Option(help="Restart a node that dies.")] = True,
    discovery: Annotated[
        Discovery | None,
        typer.Option(help="How far ROS looks for other nodes. Default: this machine."),
    ] = None,
    markers: Annotated[bool, typer.Option(help="Publish rviz's markers and frames.")] = True,
    no_ros: NoRos = False,
    with_parent: Annotated[bool, typer.Option(hidden=True, help="End when stdin closes.")] = False,
    browser: Annotated[
        bool, typer.Option(hidden=True, help="Without ROS: open the dashboard at the first plan.")
    ] = False,
) -> None:
    """Start the nodes, the station and the MCP server. Ctrl-C lands what is flying.

    Without ROS 2, it runs the simulator and all of those in one process, and flies no aircraft.
    """
    from drone_mcp.resources import missing_ros

    simulator, missing = sim is not None or site is None, missing_ros()
    one_process = bool(no_ros or missing)
    if one_process and not simulator:
        raise Refusal(
            "simulation_only",
            "Without ROS 2, drone-mcp flies only its simulator, and never a real vehicle.",
            "Add `--sim site` to simulate this site's vehicles. For real ones, "
            + (missing.remedy if missing else "leave out --no-ros."),
        )
    # Loading makes little garbage, so collections would only slow it. They resume afterwards.
    gc.disable()
    # A pool of maths threads in each node would only fight over the cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if not one_process:
        from drone_mcp.cli.forks import outlive_a_kill

        # Before anything starts a thread, or takes memory.
        outlive_a_kill()
    from drone_mcp.api.state_folder import StateFolder
    from drone_mcp.ros.discovery import RANGE, choose_range
    from drone_mcp.ros.stack import StackOptions

    if not (0.1 <= speedup <= 100 and 0 <= (wind or 0) <= MOST_WIND_MPS):
        raise Refusal(
            "invalid_option",
            "--speedup or --wind is out of range.",
            "Give a speed-up of 0.1 to 100, and 0 to 30 m/s of wind.",
        )
    if idle_speedup is not None and not 1 <= idle_speedup <= speedup:
        raise Refusal(
            "invalid_option", f"--idle-speedup is {idle_speedup}.", "Give 1 to --speedup."
        )
    if not simulator and speedup != 1:
        raise Refusal(
            "invalid_option", "Only the simulator has --speedup.", "Add --sim, or leave it out."
        )
    options = StackOptions(
        StateFolder(state_dir).path,
        site,
        vehicles,
        "px4" if sim == "px4" else "ardupilot" if sim == "ardupilot" else None,
        simulator=simulator,
        speedup=speedup,
        idle_speedup=idle_speedup,
        seed=seed,
        wind_mps=wind or 0.0,
        declared_wind_mps=wind,
        host=host,
        port=port,
        markers=markers,
    )
    if one_process:
        from drone_mcp.cli.one_process import OneProcessRun

        why = f"{missing.detail.rstrip(':')}, so" if missing else "With --no-ros,"
        say(f"SIMULATION ONLY. {why} all runs in one process, which can reach no aircraft.")
        run: StackRun = OneProcessRun(options, as_json, browser)
    else:
        os.environ[RANGE], notes = choose_range(discovery, os.environ)
        for note in notes:
            say(note)
        run = StackRun(options, as_json, respawn)
    if with_parent:
        run.end_with_parent()
    run.until_signalled()


def say(text: str) -> None:
    # A closed terminal must not keep the vehicles from being landed.
    with suppress(OSError):
        sys.stderr.write(f"{text}\n")
        sys.stderr.flush()


def _load(modules: Iterable[str]) -> None:
    """What is loaded before a fork takes its time and its memory only once."""
    from drone_mcp.ros.type_support import load_for_imported_types

    # httpx does without its command line, which would load rich and pygments.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    for module in modules:
        importlib.import_module(module)
    load_for_imported_types()


def _require_all_running(processes: "Processes") -> None:
    for name, code in processes.newly_ended().items():
        raise Refusal(
            "start_failed", f"The {name} node ended with code {code}.", "Its message is above."
        )


class StackRun:
    """On ROS, with a process for each kind of node."""

    def __init__(self, options: "StackOptions", as_json: bool, respawn: bool = True) -> None:
        from drone_mcp.airspace.site_file import read_site
        from drone_mcp.api.state_folder import StateFolder
        from drone_mcp.cli.ports import require_free_port
        from drone_mcp.ros.stack import local_url

        self._options, self._as_json, self._signals = options, as_json, 0
        self._respawn, self._with_parent = respawn, False
        self._site = options.site()
        for note in read_site(options.site_file, datetime.now(UTC))[1] if options.site_file else ():
            say(note)
        for port in (options.port, options.port + 1):
            require_free_port(options.host, port)
        self._api = local_url(options.host, options.port)
        self._bridge = local_url(options.host, options.port + 1)
        StateFolder(options.state_dir).create()

    def end_with_parent(self) -> None:
        """A pipe closes however its writer ends, and on every system."""
        self._with_parent, self._parent_pipe = True, take_over(0)

    def _watch_the_parent(self) -> None:
        def watch() -> None:
            while os.read(self._parent_pipe, 4096):
                pass
            self._signals = max(self._signals, 1)

        if self._with_parent:
            threading.Thread(target=watch, name="parent", daemon=True).start()

    def _make_tokens(self) -> None:
        from drone_mcp.station.auth.tokens import first_access

        self._access = first_access(self._options.state_dir, self._site, self._api)

    def until_signalled(self) -> None:
        from drone_mcp.cli.processes import SPARE_DOMAINS, Processes, own_domain
        from drone_mcp.cli.respawn import Respawner
        from drone_mcp.ros.stack import RESPAWNS, stack

        self._count_signals()
        chosen = os.environ.get("ROS_DOMAIN_ID", "")
        if chosen and not (chosen.isdecimal() and int(chosen) <= 232):
            raise Refusal("invalid_option", f"ROS_DOMAIN_ID is {chosen!r}.", "Set it to 0 to 232.")
        # Real vehicles are where they are. A second simulation can move out of the way.
        spare = SPARE_DOMAINS if self._options.simulator and not chosen else ()
        specs = stack(self._options)
        flight = [spec for spec in specs if spec.executable not in _SERVERS]
        _load(spec.module for spec in flight)
        with own_domain([int(chosen or 0), *spare]) as domain:
            say(
                f"Starting in ROS domain {domain}, with the state folder {self._options.state_dir}."
            )
            processes = Processes([], domain)
            try:
                # These check their autopilots while the servers load.
                processes.fork(flight)
                self._make_tokens()
                _load(_SERVERS_SHARE)
                processes.fork([spec for spec in specs if spec not in flight])
                self._watch_the_parent()
                self._wait_until_ready(lambda: _require_all_running(processes))
                was_ready = not self._signals
                respawner = Respawner(processes, say, RESPAWNS if self._respawn else 0)
                while not self._signals:
                    respawner.tick()
                    time.sleep(0.1)
                say("Landing what is flying, then stopping. Press Ctrl-C again not to wait.")
                if was_ready and not processes.land(self._in_a_hurry):
                    self._let_the_vehicle_node_land(processes)
            finally:
                processes.land_and_stop(self._in_a_hurry)

    def _in_a_hurry(self) -> bool:
        return self._signals > 1

    def _let_the_vehicle_node_land(self, processes: "Processes") -> None:
        """Only the safety node could tell us when all are down, so this waits out the longest."""
        from drone_mcp.ros.stack import LANDING_S

        if not processes.is_running("vehicle"):
            say("THE SAFETY AND VEHICLE NODES ARE DOWN. A pilot has to land what is flying.")
            return
        wait_s = 2 * self._site.limits.land_after_s + LANDING_S
        say(
            f"THE SAFETY NODE IS DOWN. The vehicle node gets {wait_s:.0f} s to land what is "
            "flying. Press Ctrl-C again once all are on the ground."
        )
        processes.wait("vehicle", time.monotonic() + wait_s, self._in_a_hurry)

    def _count_signals(self) -> None:
        def count(*_: object) -> None:
            self._signals += 1

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, count)

    def _wait_until_ready(self, raise_a_failure: Callable[[], None]) -> None:
        gc.freeze()
        gc.enable()
        reported_s, announced = time.monotonic(), False
        while not self._signals:
            raise_a_failure()
            waiting = self._waiting_for()
            # A parent may be an MCP server, whose log an agent may be shown.
            if waiting is not None and not (announced or self._with_parent):
                announced = True
                say(f"Dashboard (the link signs you in once): {self._access.sign_in_url}")
            if waiting == []:
                self._announce()
                return
            if time.monotonic() - reported_s > _REPORT_EVERY_S:
                reported_s = time.monotonic()
                say("\n".join((waiting or ["Waiting for the station and the MCP server."])[:5]))
            time.sleep(0.1)

    def _waiting_for(self) -> list[str] | None:
        """Why each vehicle is not ready; None until the servers answer."""
        import httpx

        headers = {"Authorization": f"Bearer {self._access.operator_token}"}
        try:
            with httpx.Client(trust_env=False, verify=False, timeout=2) as http:
                http.get(f"{self._bridge}/healthz").raise_for_status()
                swarm = (
                    http.get(f"{self._api}/api/swarm", headers=headers).raise_for_status().json()
                )
        except httpx.HTTPError:
            return None
        return [
            f"{v['id']} is not ready: {v['not_ready_reason']}"
            for v in swarm["vehicles"]
            if not v["ready"]
        ]

    def _announce(self) -> None:
        access, mcp = self._access, f"{self._bridge}/mcp"
        kind = "simulated" if self._options.simulator else "REAL"
        say(f"Ready, with {kind} vehicles. API: {self._api}  MCP: {mcp}")
        if self._as_json:
            tokens = {"operator_token": access.operator_token, "agent_token": access.agent_token}
            sys.stdout.write(json.dumps({"api": self._api, "mcp": mcp, **tokens}) + "\n")
            sys.stdout.flush()
        else:
            say(f"An agent's bearer token for MCP over HTTP: {access.agent_token}")
