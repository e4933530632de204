"""The station and a companion computer for each vehicle, on a network that can fail."""

import bisect
import itertools
import json
import math
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import pytest

from drone_mcp.ros.dds_profile import RADIO_PEERS
from drone_mcp.ros.stack import StackOptions, ros_arguments, stack
from drone_mcp.station.auth.tokens import first_access
from support.network import Network, why_unavailable
from support.stack import Clients, site_with
from support.waiting import wait_for

# Runs aboard, where the truth can be had even while the vehicle is cut off.
RECORDER = """
import json, sys, time, rclpy
from geometry_msgs.msg import PoseStamped
rclpy.init()
node = rclpy.create_node("recorder")
direct = 0
def count():
    global direct
    listeners = node.get_subscriptions_info_by_topic("/fleet/status")
    direct = sum(each.node_name == "safety" for each in listeners)
def record(m):
    p = m.pose.position
    print(json.dumps([[p.x, p.y, p.z], m.header.stamp.sec, direct]), flush=True)
node.create_timer(1, count)
node.create_subscription(PoseStamped, f"/{sys.argv[1]}/sim/truth", record, 10)
rclpy.spin(node)
"""


class Track:
    def __init__(self, lines):
        self.times_s, self.points = [], []
        threading.Thread(target=self._read, args=(lines,), daemon=True).start()

    def _read(self, lines):
        with lines:
            for line in lines:
                point, stamp_s, self.direct_listeners = json.loads(line)
                self.clock_offset_s = stamp_s - time.time()
                self.points.append(tuple(point))
                self.times_s.append(time.monotonic())

    @property
    def now(self):
        return self.points[-1]

    def since(self, time_s):
        return self.points[bisect.bisect(self.times_s, time_s) :]

    def least_distance(self, other):
        return min(
            math.dist(point, other.points[max(bisect.bisect(other.times_s, time_s) - 1, 0)])
            for time_s, point in zip(self.times_s, self.points, strict=False)
        )


class Field(Clients):
    """With `radios`, each vehicle reaches only the ground. `wait` waits until all are ready."""

    def __init__(self, held, folder, clock_offsets_s, site, radios=False, **output):
        self._output = output
        options = StackOptions(folder / "station", site, simulator=True)
        self.network = Network(held)
        ground = self.ground = self.network.add()
        self.aboard = {name: self.network.add(offset) for name, offset in clock_offsets_s.items()}
        self.network.switch_on()
        self._envs = {
            machine: self.network.environment(
                RADIO_PEERS, self.aboard.values() if machine is ground else [ground]
            )
            if radios
            else self.network.environment("ROS_STATIC_PEERS", [ground, *self.aboard.values()])
            for machine in (ground, *self.aboard.values())
        }
        self.nodes, self.tracks = {}, {}
        api, mcp = (f"http://127.0.0.1:{options.port + n}" for n in (0, 1))
        access = first_access(options.state_dir, options.site(), api)
        for spec in stack(options):
            if spec.side == "station" and spec.executable != "markers":
                self.nodes[spec.executable] = self._start(ground, spec)
        for name, machine in self.aboard.items():
            for spec in stack(replace(options, state_dir=folder / name)):
                if spec.side != "station":
                    self._start(machine, spec, only=name)
            recorder = self.run_python(machine, "-c", RECORDER, name, stdout=subprocess.PIPE)
            self.tracks[name] = Track(recorder.stdout)
        held.enter_context(ground.entered())
        super().__init__(api, f"{mcp}/mcp", access.operator_token, access.agent_token)
        held.enter_context(self.operator)
        held.enter_context(self.agent)

    def wait(self, timeout_s=150):
        mcp = self.mcp.removesuffix("/mcp")
        wait_for(lambda: self.answers(self.api) and self.answers(mcp), "the station", 150)
        self.until_parked(timeout_s)
        wait_for(lambda: all(track.points for track in self.tracks.values()), "the recorders")

    def run_python(self, machine, *arguments, **pipes):
        command = [sys.executable, "-P", *arguments]
        return machine.start(command, self._envs[machine], **self._output | pipes)

    def _start(self, machine, spec, **more):
        return self.run_python(machine, "-m", spec.module, *ros_arguments(spec.parameters | more))

    def least_separation(self):
        return min(a.least_distance(b) for a, b in itertools.combinations(self.tracks.values(), 2))


@contextmanager
def field_network(folder, clock_offsets_s, radios=False, **sections):
    if reason := why_unavailable():
        pytest.skip(reason)
    site = site_with(folder, (["ardupilot", "px4", "px4"] * 2)[: len(clock_offsets_s)], **sections)
    with ExitStack() as held:
        field = Field(held, folder, clock_offsets_s, site, radios)
        field.wait()
        yield field
