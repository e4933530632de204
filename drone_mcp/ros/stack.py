"""The one place that says which processes a site needs. `up` and the launch files consume it."""

import json
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from drone_mcp.airspace.site import AutopilotName, Site
from drone_mcp.airspace.site_file import resolve_site

DEFAULT_PORT = 8750
# A node that dies is restarted after this long, so many times.
RESPAWN_DELAY_S, RESPAWNS = 2.0, 10
LANDING_S = 300  # how long a landing may take after Ctrl-C
Parameters = dict[str, str | int | float | bool]
Side = Literal["simulator", "vehicle", "station"]


class Remap(str):
    """In place of a parameter's value: another name for the topic of that name."""

    __slots__ = ()


@dataclass(frozen=True)
class StackOptions:
    state_dir: Path
    site_file: Path | None = None
    vehicles: int | None = None  # the site's first so many
    autopilot: AutopilotName | None = None  # whatever the site says
    only: tuple[str, ...] = ()  # the vehicles whose nodes run on this machine; empty for all
    simulator: bool = False  # start the built-in simulator
    simulated: bool = False  # the vehicles are someone else's simulation, such as SITL
    speedup: float = 1.0
    idle_speedup: float | None = None  # while no vehicle is armed
    seed: int = 0
    wind_mps: float = 0.0  # the simulator's
    host: str = "127.0.0.1"
    port: int = DEFAULT_PORT
    declared_wind_mps: float | None = None  # None leaves the station with what it last had
    markers: bool = True

    def site(self) -> Site:
        return resolve_site(self.site_file, self.vehicles, self.autopilot)


@dataclass(frozen=True)
class NodeSpec:
    executable: str  # for `ros2 run drone_mcp`
    module: str  # for `python -m`
    side: Side
    parameters: Parameters


def stack(options: StackOptions) -> list[NodeSpec]:
    """Each kind of node serves all of its vehicles from one process, which costs far less."""
    simulated = options.simulator or options.simulated
    common: Parameters = {
        "site": str(options.site_file.resolve()) if options.site_file else "",
        "vehicles": options.vehicles or 0,
        "autopilot": options.autopilot or "",
        "state_dir": str(options.state_dir.resolve()),
    }
    paced: Parameters = {**common, "use_sim_time": options.simulator and options.speedup != 1}
    aboard: Parameters = {**paced, "only": ",".join(options.only)}
    served: Parameters = {"host": options.host, "port": options.port, "simulated": simulated}
    weather: Parameters = {"seed": options.seed, "wind_mps": float(options.wind_mps)}
    declared: Parameters = {}
    if options.declared_wind_mps is not None:
        declared = {"wind_mps": float(options.declared_wind_mps), "wind_declared_at": time.time()}

    def node(name: str, side: Side, parameters: Parameters) -> NodeSpec:
        return NodeSpec(name, f"drone_mcp.nodes.{name}", side, parameters)

    simulator = {**common, **weather, "speedup": float(options.speedup)}
    simulator["idle_speedup"] = float(options.idle_speedup or options.speedup)
    cameras = any(
        v.camera for v in options.site().vehicles if v.name in options.only or not options.only
    )
    return [
        *[NodeSpec("simulator", "drone_mcp.sim.node", "simulator", simulator)] * options.simulator,
        node("vehicle", "vehicle", {**aboard, "simulated": simulated}),
        node("safety", "vehicle", aboard),
        *[node("camera", "vehicle", aboard)] * cameras,
        node("mission", "station", paced),
        node("station", "station", {**paced, **served, **declared}),
        node("bridge", "station", {**common, **served}),
        *[node("markers", "station", paced)] * options.markers,
    ]


def stack_notes(
    site_file: Path | None, vehicles: int, autopilot: str | None, *, simulated: bool
) -> dict[str, str]:
    """For the state folder. With these, `drone-mcp mcp` joins the stack with no flags."""
    return {
        "site": os.path.abspath(site_file) if site_file else "",  # noqa: PTH100
        "vehicles": str(vehicles),
        "autopilot": autopilot or "",
        "kind": "simulated" if simulated else "real",
        # Only a simulation in one process has these.
        "socket": "",
        "with_parent": "",
    }


def local_url(address: str, port: int) -> str:
    """Where a program on this machine reaches a server that listens on this address."""
    reached = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"http://[{reached}]:{port}" if ":" in reached else f"http://{reached}:{port}"


def ros_arguments(parameters: Parameters) -> list[str]:
    """JSON is YAML too, and keeps a path that looks like a number a string."""
    pairs = (
        ("-r", f"{name}:={value}")
        if isinstance(value, Remap)
        else ("-p", f"{name}:={json.dumps(value, ensure_ascii=False)}")
        for name, value in parameters.items()
    )
    return ["--ros-args", *(word for pair in pairs for word in pair)]
