"""What the safety node adds to a setpoint, against a bare relay on the same executor.

This process sends each setpoint and stands in for the vehicle node, so both paths have two hops.
"""

import math
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseStamped
from report import Row, percentile, ratio_row

from drone_mcp import msg, srv
from drone_mcp.airspace.site_file import resolve_site
from drone_mcp.model.grant import Grant
from drone_mcp.model.vehicle import VehicleState
from drone_mcp.motion.flight import Envelope, Flight
from drone_mcp.motion.legs import free_leg
from drone_mcp.motion.trajectory import Trajectory
from drone_mcp.ros import convert, topics
from drone_mcp.ros.stack import ros_arguments
from support.domain import own_domain
from support.probe import ros_node
from support.stack import site_with
from support.terrain_files import write_raster

PERIOD_S = 0.05
RELAY = """
from geometry_msgs.msg import PoseStamped
from drone_mcp.ros import runtime, topics
def relay(ros):
    out = ros.node.create_publisher(PoseStamped, "relay/out", topics.RELIABLE)
    ros.node.create_subscription(PoseStamped, "relay/in", lambda m: out.publish(m), topics.STREAM)
    ros.spin()
runtime.run("relay", relay, follow_clock=False)
"""


def fence_of(vertices):
    """A ragged field, and 19 keep-out zones of several heights all over it."""

    def ring(count, east_m, north_m, radius_m):
        turns = [math.tau * k / count for k in range(count)]
        reach = [(radius_m * (1 + 0.1 * math.sin(7 * turn)), turn) for turn in turns]
        return [
            {"east_m": east_m + r * math.cos(turn), "north_m": north_m + r * math.sin(turn)}
            for r, turn in reach
        ]

    each = vertices // 40
    field = ring(vertices - 19 * each, 0, 0, 300)
    zones = [{"name": "field", "kind": "keep_in", "ceiling_m": 120, "polygon": field}]
    for n in range(19):
        polygon = ring(each, (-1) ** n * 45, 26 * n - 235, 12)
        zones.append(
            {"name": f"z{n}", "kind": "keep_out", "ceiling_m": 20 + n % 4 * 15, "polygon": polygon}
        )
    return zones


def hills(east_m, north_m):
    """Up to 18 m high, so that a flight at 30 m has few metres to spare over their tops."""
    return 18 * np.sin(north_m / 50) ** 2 * np.cos(east_m / 80)


class Flown:
    """A safety node whose drone1 flies north between the zones, with two vehicles parked."""

    def __init__(self, held, node, folder, name, vertices, source, ground=None):
        self.name, self.source, self._node = name, source, node
        folder.mkdir()
        sections = {"fence": fence_of(vertices)}
        if ground:
            write_raster(folder / "hills.tif", ground, reach_m=400)
            sections |= {"terrain": {"file": "hills.tif"}, "limits": {"max_agl_m": 120}}
        site_file = site_with(folder, ["px4"] * 3, **sections)
        self._site = resolve_site(site_file, None, None)
        parameters = ros_arguments({"site": str(site_file), "state_dir": str(folder)})
        start(held, "-m", "drone_mcp.nodes.safety", *parameters, "-r", f"__ns:=/{name}")
        ready = VehicleState("bench", True, True, True, True, 0.0, airborne=False, battery=1.0)
        ready = replace(ready, fence_digest=self._site.fence.digest)
        self._states = {v.name: replace(ready, position=v.pad) for v in self._site.vehicles}
        self._aloft = {"armed": True, "airborne": True, "phase": "holding"}
        self._states["drone1"] = replace(ready, position=(0.0, -100.0, 30.0), **self._aloft)
        self._leg = Trajectory.chain(free_leg((0, -100, 30), (0, 250, 30), 2, self._site.limits))
        self._outlets = {
            v: self._publisher(msg.VehicleState, topics.state(v)) for v in self._states
        }
        self._leases = self._publisher(msg.Lease, topics.LEASE)
        self._stream = (
            self._publisher(msg.Setpoint, "drone1/mission/setpoint")
            if source == "mission"
            else self._publisher(PoseStamped, "drone1/autonomy/setpoint_position/local")
        )
        self._grants = node.create_client(srv.Grant, f"{name}/{topics.grant('drone1')}")
        node.create_subscription(
            msg.VehicleCommand, f"{name}/drone1/command", self._on_command, topics.RELIABLE
        )
        node.create_subscription(
            msg.FleetStatus, f"{name}/{topics.STATUS}", self._on_status, topics.STREAM
        )
        self._status = self._granted = self._awaited = self.answered_s = None
        self._count = 0

    def _publisher(self, kind, topic):
        return self._node.create_publisher(kind, f"{self.name}/{topic}", topics.STREAM)

    def _on_status(self, message):
        self._status = message.vehicles[0]

    def _on_command(self, message):
        arrived_s = time.perf_counter()
        command = convert.command_from(message)
        position, velocity, _ = command.motion
        seen = {"sequence": command.sequence}
        if command.kind == "follow":
            seen |= {"position": position, "velocity": velocity}
            mark = position[1] if self.source == "mission" else command.yaw_rad
            if self._awaited is not None and abs(mark - self._awaited) < 1e-9:
                self.answered_s, self._awaited = arrived_s, None
        self._states["drone1"] = replace(self._states["drone1"], **seen)

    def keep_alive(self):
        for name, state in self._states.items():
            message = msg.VehicleState()
            convert.fill_state(message, state)
            self._outlets[name].publish(message)
        self._leases.publish(msg.Lease(mission_ids=["bench"]))

    def reachable(self):
        holding = self._status and self._status.ready and self._status.activity == "holding"
        return holding and self._grants.service_is_ready() and self._stream.get_subscription_count()

    def clear(self):
        site, status = self._site, self._status
        approved = (
            Flight("drone1", self._leg, None, None)
            if self.source == "mission"
            else Envelope("drone1", "autonomy", site.fence.zones[0], 5, 3600)
        )
        digests = site.digest, site.fence.digest
        grant = Grant("bench", "", approved, status.run_id, status.epoch, *digests)
        return self._grants.call_async(convert.grant_request(grant))

    def next_send(self):
        """Each setpoint has a mark, by which the command that comes of it is known."""
        self._count += 1
        time_s = self._count * PERIOD_S
        if self.source == "mission":
            position = self._leg.at(time_s).position
            message = msg.Setpoint(
                mission_id="bench", mission_time_s=time_s, clock_rate=1.0, position=position
            )
            self._awaited = position[1]
        else:
            message, self._awaited = PoseStamped(), self._count % 1000 / 1000
            convert.fill(message.pose.position, self._leg.at(time_s + 2).position)
            turn = message.pose.orientation
            turn.z, turn.w = math.sin(self._awaited / 2), math.cos(self._awaited / 2)
        return self._stream, message


class Relayed:
    name = "relay"

    def __init__(self, held, node):
        start(held, "-c", RELAY)
        self._stream = node.create_publisher(PoseStamped, "relay/in", topics.STREAM)
        node.create_subscription(PoseStamped, "relay/out", self._on_pose, topics.RELIABLE)
        self.answered_s = None

    def _on_pose(self, _):
        self.answered_s = time.perf_counter()

    def next_send(self):
        return self._stream, PoseStamped()


def start(held, *arguments):
    process = subprocess.Popen([sys.executable, "-P", *arguments], stderr=subprocess.DEVNULL)
    held.callback(process.wait)
    held.callback(process.kill)


def measure(samples):
    """Seconds for each path. They take turns, so all meet the same machine."""
    with ExitStack() as held:
        folder = Path(held.enter_context(tempfile.TemporaryDirectory()))
        domain = held.enter_context(own_domain())
        os.environ["ROS_DOMAIN_ID"] = str(domain)
        node, spin_for = held.enter_context(ros_node(domain, "bench"))
        flown = [
            Flown(held, node, folder / f"{source}{size}", f"{source}{size}", size, source)
            for source, size in (("mission", 1000), ("autonomy", 1000), ("autonomy", 10000))
        ]
        flown.append(Flown(held, node, folder / "hills", "hills", 1000, "autonomy", hills))
        paths = [*flown, Relayed(held, node)]

        def until(done):
            for _ in range(1200):
                if done():
                    return
                for each in flown:
                    each.keep_alive()
                spin_for(0.1)
            raise TimeoutError("The safety nodes did not answer.")

        until(lambda: all(each.reachable() for each in flown))
        grants = [each.clear() for each in flown]
        until(lambda: all(grant.done() for grant in grants))
        assert all(grant.result().verdict.accepted for grant in grants), grants[0].result()

        taken, slot_s = defaultdict(list), PERIOD_S / (len(paths) + 1)
        for count in range(samples + 40):
            for path in paths:
                publisher, message = path.next_send()
                path.answered_s, sent_s = None, time.perf_counter()
                publisher.publish(message)
                # The jitter makes it meet the node's own tick as often as chance has it.
                spin_for(slot_s * random.uniform(0.9, 1.1))
                if count >= 40:
                    # One that takes longer than its slot counts as a whole period.
                    taken[path.name].append(
                        path.answered_s - sent_s if path.answered_s else PERIOD_S
                    )
            for each in flown[count % 2 :: 2]:
                each.keep_alive()
            spin_for(slot_s * 0.8)
        return taken


def check_seconds(vertices):
    """The fence's geometry alone, on scattered legs, which no remembered free space helps."""
    with tempfile.TemporaryDirectory() as folder:
        fence = resolve_site(site_with(folder, fence=fence_of(vertices)), None, None).fence
    rng, taken = random.Random(1), []
    for _ in range(5000):
        a = rng.uniform(-200, 200), rng.uniform(-200, 200), rng.uniform(5, 100)
        b = a[0] + rng.uniform(-12, 12), a[1] + rng.uniform(-12, 12), a[2]
        started_s = time.perf_counter()
        fence.admits(a, b, 3.0)
        taken.append(time.perf_counter() - started_s)
    return taken


def rows(samples: int = 2000) -> list[Row]:
    taken = measure(samples)
    median, found = statistics.median, []
    for name, what, most in (
        ("mission1000", "a mission's setpoint", 1.5),
        ("autonomy1000", "a ROS node's", 1.2),
        ("hills", "a ROS node's over terrain", 1.2),
    ):
        for label, pick, limit in (("median", median, most), ("p99", percentile(99), 2)):
            title = f"{what} through the safety node, 1,000 vertices in 20 zones: {label}"
            found.append(
                ratio_row(title, pick(taken[name]), pick(taken["relay"]), "a relay", limit)
            )
    small, large = median(taken["autonomy1000"]), median(taken["autonomy10000"])
    found.append(ratio_row("the same with 10,000 vertices: median", large, small, "1,000", 2))
    small, large = median(check_seconds(1000)), median(check_seconds(10000))
    found.append(ratio_row("the fence check alone, 10,000 vertices", large, small, "1,000", 2))
    return found
