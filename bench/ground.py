"""The CPU time of the ground's nodes, while a stand-in answers for 250 companion computers."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from flying import mission_end, northwards
from report import Row

from drone_mcp.cli.ports import free_port_pair
from drone_mcp.ros.stack import StackOptions, ros_arguments, stack
from drone_mcp.station.auth.tokens import first_access
from support.domain import own_domain
from support.stack import Clients, descendants, site_with
from support.waiting import wait_for

STAND_IN = str(Path(__file__).with_name("stand_in.py"))
COUNTED = ("station", "mission", "bridge")
TARGET_CORES = 0.5


def cpu_seconds(process):
    """With its children, those that have ended too."""
    ticks = 0
    for pid in (process.pid, *descendants(process.pid)):
        with suppress(OSError):
            ticks += sum(
                map(int, Path(f"/proc/{pid}/stat").read_text().rsplit(") ")[1].split()[11:15])
            )
    return ticks / os.sysconf("SC_CLK_TCK")


class Ground(Clients):
    def __init__(self, held, folder, count):
        corners = [(-210, -210), (10 * count + 200, -210), (10 * count + 200, 210), (-210, 210)]
        polygon = [{"east_m": east, "north_m": north} for east, north in corners]
        fence = [{"name": "field", "kind": "keep_in", "ceiling_m": 120, "polygon": polygon}]
        site = site_with(folder, ["ardupilot"] * count, fence=fence)
        options = StackOptions(folder / "state", site, simulated=True, port=free_port_pair())
        api, mcp = (f"http://127.0.0.1:{options.port + n}" for n in (0, 1))
        access = first_access(options.state_dir, options.site(), api)
        env = os.environ | {"ROS_DOMAIN_ID": str(held.enter_context(own_domain()))}
        env |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "OPENBLAS_NUM_THREADS": "1"}
        commands = {
            spec.executable: ["-m", spec.module, *ros_arguments(spec.parameters)]
            for spec in stack(options)
            if spec.side == "station"
        }
        commands["stand-in"] = [STAND_IN, *ros_arguments({"site": str(site)})]
        self.nodes = {}
        for name, command in commands.items():
            process = self.nodes[name] = subprocess.Popen(
                [sys.executable, "-P", *command], env=env, stdout=subprocess.DEVNULL
            )
            held.callback(process.wait)
            held.callback(process.kill)
        super().__init__(api, f"{mcp}/mcp", access.operator_token, access.agent_token)
        held.enter_context(self.operator)
        held.enter_context(self.agent)
        wait_for(lambda: self.answers(api) and self.answers(mcp), "the station", 150)
        self.until_parked()

    def used_s(self):
        return {name: cpu_seconds(process) for name, process in self.nodes.items()}

    def cores_during(self, wait):
        began_s, before_s = time.monotonic(), self.used_s()
        result = wait()
        taken_s, after_s = time.monotonic() - began_s, self.used_s()
        cores = {name: (after_s[name] - before_s[name]) / taken_s for name in after_s}
        return cores, result, taken_s


def described(cores):
    parts = ", ".join(f"{name} {cores[name]:.2f}" for name in COUNTED)
    return f"{sum(cores[name] for name in COUNTED):.2f} cores ({parts})"


def rows(count: int = 250) -> Iterator[Row]:
    with ExitStack() as held:
        began_s = time.monotonic()
        ground = Ground(held, Path(held.enter_context(tempfile.TemporaryDirectory())), count)
        ready_s = time.monotonic() - began_s
        parked, _, _ = ground.cores_during(lambda: time.sleep(5))
        mission_id = ground.fly(northwards(range(1, count + 1), 70, 2))
        cores, mission, taken_s = ground.cores_during(lambda: mission_end(ground, mission_id))
    used, idle = (sum(each[name] for name in COUNTED) for each in (cores, parked))
    yield Row(
        f"The ground's nodes, with {count} stand-ins in one mission",
        f"{described(cores)}, beside {cores['markers']:.2f} for the markers and "
        f"{cores['stand-in']:.2f} for the stand-in; {mission['status']}, its "
        f"{mission['mission_time_s']:.0f} s in {taken_s:.0f} s; ready after {ready_s:.0f} s",
        f"{described(parked)} with all of them parked",
        used / idle,
        f"completed on {TARGET_CORES} cores",
        mission["status"] == "completed" and used <= TARGET_CORES,
    )
