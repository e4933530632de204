"""The station and three companion computers, on a network that fails. It runs in real time."""

import bisect
import itertools
import json
import math
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import replace

import httpx
import pytest

from drone_mcp.ros.stack import StackOptions, ros_arguments, stack
from drone_mcp.station.auth.tokens import first_access
from support.network import Network, why_unavailable
from support.rig import leg, route
from support.stack import Clients, site_with
from support.waiting import wait_for

pytestmark = pytest.mark.timeout(400)

CLOCK_OFFSETS_S = {"drone1": 3600, "drone2": -86400, "drone3": 17}
LAND_AFTER_S = 6
# Runs aboard, where the truth can be had even while the vehicle is cut off.
RECORDER = """
import json, sys, time, rclpy
from geometry_msgs.msg import PoseStamped
rclpy.init()
node = rclpy.create_node("recorder")
def record(m):
    p, direct = m.pose.position, node.get_subscriptions_info_by_topic("/fleet/status")
    direct = sum(each.node_name == "safety" for each in direct)
    print(json.dumps([[p.x, p.y, p.z], m.header.stamp.sec, direct]), flush=True)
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
    def __init__(self, held, folder):
        site = site_with(folder, ["ardupilot", "px4", "px4"], limits={"land_after_s": LAND_AFTER_S})
        options = StackOptions(folder / "station", site, simulator=True)
        self.network = Network(held)
        ground = self.network.add()
        self.aboard = {name: self.network.add(offset) for name, offset in CLOCK_OFFSETS_S.items()}
        self._env, self.nodes, self.tracks = self.network.environment(), {}, {}
        api, mcp = (f"http://127.0.0.1:{options.port + n}" for n in (0, 1))
        access = first_access(options.state_dir, options.site(), api)
        for spec in stack(options):
            if spec.side == "station" and spec.executable != "markers":
                self.nodes[spec.executable] = self._start(ground, spec)
        for name, machine in self.aboard.items():
            for spec in stack(replace(options, state_dir=folder / name)):
                if spec.side != "station":
                    self._start(machine, spec, only=name)
            command = [sys.executable, "-P", "-c", RECORDER, name]
            self.tracks[name] = Track(
                machine.start(command, self._env, stdout=subprocess.PIPE).stdout
            )
        held.enter_context(ground.entered())
        super().__init__(api, f"{mcp}/mcp", access.operator_token, access.agent_token)
        held.enter_context(self.operator)
        held.enter_context(self.agent)
        wait_for(lambda: self._answers(api) and self._answers(mcp), "the station", 150)
        self.until_parked()
        wait_for(lambda: all(track.points for track in self.tracks.values()), "the recorders")

    def _start(self, machine, spec, **more):
        command = [sys.executable, "-P", "-m", spec.module, *ros_arguments(spec.parameters | more)]
        return machine.start(command, self._env)

    def _answers(self, url):
        with suppress(httpx.HTTPError):
            return self.operator.get(f"{url}/healthz").is_success


def timed(succeeds):
    began_s = time.monotonic()
    assert succeeds()
    return time.monotonic() - began_s


@pytest.fixture
def field(tmp_path):
    if reason := why_unavailable():
        pytest.skip(reason)
    with ExitStack() as held:
        yield Field(held, tmp_path)


def test_a_vehicle_that_is_cut_off_lands_by_itself_and_the_others_keep_clear(field):
    one, two, three = field.tracks.values()
    for name, offset_s in CLOCK_OFFSETS_S.items():
        assert field.tracks[name].clock_offset_s == pytest.approx(offset_s, abs=5)

    # On a good link. drone1 ends where its straight way home will lead over drone2.
    ends = {"drone1": (0, 30, 4), "drone2": (10, 10, 4), "drone3": (20, 10, 4)}
    first = route(*(leg(name, end, speed=3, finish="hold") for name, end in ends.items()))
    assert field.ended(field.fly(first))["status"] == "completed"
    assert all(math.dist(field.tracks[name].now, end) < 1.5 for name, end in ends.items())
    assert one.direct_listeners == 0, "with the relay up, no safety node hears all the others"

    field.network.lose(10)
    holds_s = [
        timed(lambda: field.post("/api/vehicles/drone3/hold")["accepted"]) for _ in range(40)
    ]
    print(f"holds with 10% loss: median {sorted(holds_s)[20]:.3f} s, longest {max(holds_s):.3f} s")
    slow = route(leg("drone1", (0, 90, 4), speed=0.3), leg("drone2", (-20, 12, 4), speed=1))
    mission_id = field.fly(slow)
    wait_for(lambda: two.now[0] < 2, "drone2 to fly in spite of the loss")
    assert field.get(f"/api/missions/{mission_id}")["status"] == "flying"

    field.network.lose(10, cut_off=field.aboard["drone2"])
    cut_at, cut_s = two.now, time.monotonic()
    assert field.ended(mission_id)["status"] == "failed"
    assert field.vehicle("drone2")["activity"] == "unknown"
    through_it = route(leg("drone3", (0, 11, 4), finish="hold"))
    assert field.tool("plan_mission", mission=through_it)["status"] == "conflicted"
    field.tool("return_home", vehicle="drone1")
    wait_for(lambda: two.now[2] < 3, "drone2 to begin its landing")
    assert time.monotonic() - cut_s > LAND_AFTER_S, "it holds first"
    wait_for(lambda: two.now[2] == 0, "drone2 to land")
    assert math.dist(two.now[:2], cut_at[:2]) < 4
    landed_s = time.monotonic()

    field.network.lose(0)
    wait_for(lambda: field.vehicle("drone2")["activity"] == "parked", "drone2 to be heard again")
    wait_for(lambda: one.now[2] == 0, "drone1 to get home")
    assert math.dist(one.now, (0, 0, 0)) < 1.5

    # Without the ground's relay, the safety nodes turn to each other.
    field.nodes["mission"].kill()
    wait_for(lambda: one.direct_listeners == 3, "the safety nodes to listen to each other")
    field.tool("land_all")
    field.until_parked()

    assert max(point[2] for point in two.since(landed_s)) == 0, "nothing resumes"
    assert field.get(f"/api/missions/{mission_id}")["status"] == "failed"
    least_m = min(a.least_distance(b) for a, b in itertools.combinations((one, two, three), 2))
    print(f"least separation {least_m:.1f} m; landed {math.dist(two.now[:2], cut_at[:2]):.1f} m on")
    assert least_m > 2
