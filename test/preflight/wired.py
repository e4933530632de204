"""The vehicle node and the simulator's MAVROS interface, joined in one process with no DDS."""

from collections import Counter, defaultdict
from copy import deepcopy
from types import SimpleNamespace
from unittest.mock import Mock

from builtin_interfaces.msg import Time
from rclpy.logging import get_logger
from rclpy.task import Future

from drone_mcp.airspace.site import default_site
from drone_mcp.model.vehicle import Command
from drone_mcp.motion.trajectory import Motion
from drone_mcp.nodes.vehicle import VehicleNode
from drone_mcp.ros.runtime import TICK_S, NodeRuntime
from drone_mcp.sim.faults import Fault, FaultKind
from drone_mcp.sim.node import Simulator
from drone_mcp.sim.vehicle import Conditions


class Graph:
    """Stands for every node at once. A message arrives as it is sent, a reply a step later."""

    executor = None

    def __init__(self):
        self.publishers, self._listeners = Counter(), defaultdict(list)
        self.services, self._calls = {}, []

    def create_publisher(self, _kind, topic, _qos):
        """A topic that one end sends as bytes, the other end reads as bytes."""
        self.publishers[topic] += 1
        listeners = self._listeners[topic]
        return SimpleNamespace(
            publish=lambda message: [hear(message) for hear in listeners],
            get_subscription_count=listeners.__len__,
        )

    def create_subscription(self, _kind, topic, callback, _qos, raw=False):
        self._listeners[topic].append(callback)

    def create_service(self, _kind, name, answer, **_):
        self.services[name] = answer

    def create_client(self, kind, name):
        def call_async(request):
            self._calls.append((self.services[name](deepcopy(request), kind.Response()), Future()))
            return self._calls[-1][1]

        return Mock(
            service_is_ready=lambda: name in self.services,
            call_async=call_async,
            remove_pending_request=id,
        )

    def serve(self):
        for answering, reply in self._calls:
            try:
                answering.send(None)
            except StopIteration as end:
                reply.set_result(end.value)
        self._calls = [call for call in self._calls if not call[1].done()]

    def close(self):
        for answering, _ in self._calls:
            answering.close()

    def count_publishers(self, topic):
        return self.publishers[topic]

    def count_subscribers(self, topic):
        return len(self._listeners[topic])

    def resolve_topic_name(self, topic):
        return topic

    def get_publishers_info_by_topic(self, _topic):
        return []

    def get_fully_qualified_name(self):
        return "/vehicle"

    def get_logger(self):
        return get_logger("vehicle")


class Wired:
    """One vehicle, and the runtime of both its nodes."""

    every = NodeRuntime.every

    def __init__(self, folder, autopilot="ardupilot", **conditions):
        self.site, self.state_dir, self.node = default_site(1, autopilot), folder, Graph()
        self.vehicles, self.fence = self.site.vehicles, self.site.fence
        self._ticks, self._now_s, self._command = [], 0.0, Command("safety")
        self._vehicle = VehicleNode(self, self.vehicles[0], self, self, simulated=True)
        self._simulator = Simulator(self, Conditions(**conditions))
        self.aircraft, self.driver = self._simulator.aircraft("drone1"), self._vehicle.driver
        self.mavros, self.autopilot = self.aircraft.mavros, self.aircraft.autopilot
        self.problems = self.warnings = {}
        self.was_armed = False

    def now(self):
        return self._now_s

    def stamp(self):
        return Time(sec=int(self._now_s), nanosec=int(self._now_s % 1 * 1e9))

    def flat_stamp(self):
        return divmod(round(self._now_s * 1e9), 10**9)

    def every_tick(self, callback):
        self._ticks.append(callback)

    def report(self, _name, problems, warnings):
        self.problems, self.warnings = (
            {finding.code: finding for finding in each} for each in (problems, warnings)
        )

    def step(self):
        self._now_s += TICK_S
        self.node.serve()
        self._simulator.step(TICK_S, self.stamp())
        self.driver.on_command(self._now_s, self._command)
        for tick in self._ticks:
            tick(self._now_s)
        self.was_armed |= self.autopilot.armed

    def run(self, seconds):
        for _ in range(round(seconds / TICK_S)):
            self.step()

    def until(self, condition, seconds=20):
        end_s = self._now_s + seconds
        self.step()
        while not condition():
            assert self._now_s < end_s, (self.problems, self.state.fault)
            self.step()

    def until_it_finds(self, *codes, seconds=20):
        self.until(lambda: tuple(self.problems) == codes, seconds)
        return self

    def fault(self, kind, **details):
        self.aircraft.inject(Fault(FaultKind(kind), **details))

    def order(self, kind):
        sequence, up = self._command.sequence + 1, Motion((0.0, 0.0, 3.0))
        self._command = Command("safety", self.driver.run_id, sequence, kind, up)

    def take_off(self):
        """The fault that kept it down, or nothing."""
        self.order("takeoff")
        self.until(lambda: self.state.fault or self.state.phase == "holding", 60)
        return self.state.fault

    @property
    def state(self):
        return self.driver.state(self._now_s)
