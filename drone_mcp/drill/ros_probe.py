"""The drill's own ROS node. It answers the simulator's clock, so time passes only when it says."""

import collections
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time
from rosgraph_msgs.msg import Clock

from drone_mcp import msg
from drone_mcp.airspace.site import Site
from drone_mcp.airspace.vectors import Vec
from drone_mcp.model.status import Event, VehicleStatus
from drone_mcp.refusal import Refusal
from drone_mcp.ros import convert, topics
from drone_mcp.ros.runtime import make_executor

PATIENCE_S = 120.0
# The simulator goes on without a process that has been silent for a few seconds.
_REPEAT_ACK_S = 0.5


class Probe:
    def __init__(self, node: Node, executor: Any, site: Site) -> None:
        self.node, self._executor = node, executor
        self.events: list[Event] = []
        self._statuses: dict[str, Any] = {}
        self._count = len(site.vehicles)
        self._samples: dict[int, dict[str, Vec]] = collections.defaultdict(dict)
        self._ack = msg.ClockAck(process=f"drill-{os.getpid()}")
        self._acks = node.create_publisher(msg.ClockAck, topics.CLOCK_ACK, topics.RELIABLE)
        self._taken_ns = 0
        self._endpoints: dict[str, Any] = {}
        for vehicle in site.vehicles:
            record = partial(self._on_truth, vehicle.name)
            node.create_subscription(PoseStamped, f"{vehicle.name}/sim/truth", record, 1000)
        node.create_subscription(msg.Event, topics.EVENTS, self._on_event, 1000)
        node.create_subscription(msg.FleetStatus, topics.STATUS, self._on_status, topics.STREAM)
        node.create_subscription(Clock, topics.CLOCK, self._on_clock, topics.STREAM)
        node.create_timer(_REPEAT_ACK_S, lambda: self._acks.publish(self._ack))

    def next_sample(self) -> tuple[float, dict[str, Vec]]:
        """Lets the simulator take a step, and gives its time and the true positions."""
        self._ack.stamp = Time(nanoseconds=self._taken_ns).to_msg()
        self._acks.publish(self._ack)
        self.require(self._complete, "the simulator's next step")
        self._taken_ns = min(self._complete())
        sample = self._samples[self._taken_ns]
        for stamp_ns in [ns for ns in self._samples if ns <= self._taken_ns]:
            del self._samples[stamp_ns]
        return self._taken_ns * 1e-9, sample

    def status(self, vehicle: str) -> VehicleStatus:
        message = self._statuses.get(vehicle)
        return convert.status_from(message) if message else VehicleStatus(vehicle)

    def wait(self, done: Callable[[], object], timeout_s: float, poll_s: float = 0.05) -> bool:
        end_s = time.monotonic() + timeout_s
        while not done():
            if time.monotonic() > end_s:
                return False
            self._executor.spin_once(timeout_sec=poll_s)
        return True

    def require(self, done: Callable[[], object], what: str, poll_s: float = 0.05) -> None:
        if not self.wait(done, PATIENCE_S, poll_s):
            raise Refusal("drill_stalled", f"Waited {PATIENCE_S:g} s for {what}.")

    def await_clock_followers(self, names: set[str]) -> None:
        """Until a new process of each of these nodes answers the clock."""
        missing = set(names)
        subscription = self.node.create_subscription(
            msg.ClockAck,
            topics.CLOCK_ACK,
            lambda ack: missing.discard(ack.process.rpartition("-")[0]),
            topics.RELIABLE,
        )
        self.require(lambda: not missing, f"the nodes {', '.join(sorted(names))} to start")
        self.node.destroy_subscription(subscription)

    def client(self, kind: Any, name: str) -> Any:
        if name not in self._endpoints:
            self._endpoints[name] = self.node.create_client(kind, name)
        return self._endpoints[name]

    def call(self, kind: Any, name: str, timeout_s: float, **fields: Any) -> Any:
        """The response, or None."""
        client = self.client(kind, name)
        self.require(client.service_is_ready, name)
        future = client.call_async(convert.filled(kind.Request(), fields))
        return future.result() if self.wait(future.done, timeout_s) else None

    def publish(self, name: str, message: Any) -> None:
        if name not in self._endpoints:
            publisher = self.node.create_publisher(type(message), name, topics.STREAM)
            self._endpoints[name] = publisher
            self.require(publisher.get_subscription_count, name, 0.005)
        self._endpoints[name].publish(message)

    def _complete(self) -> list[int]:
        return [ns for ns, sample in self._samples.items() if len(sample) == self._count]

    def _on_clock(self, message: Any) -> None:
        # Held before discovery has found every truth topic, the clock would never move again.
        if not self._taken_ns and not self._complete():
            self._ack.stamp = message.clock
            self._acks.publish(self._ack)

    def _on_truth(self, vehicle: str, message: Any) -> None:
        stamp = message.header.stamp
        self._samples[stamp.sec * 10**9 + stamp.nanosec][vehicle] = convert.vec(
            message.pose.position
        )

    def _on_event(self, message: Any) -> None:
        if message.kind != "refused":
            self.events.append(convert.event_from(message))

    def _on_status(self, message: Any) -> None:
        self._statuses.update((status.id, status) for status in message.vehicles)


@contextmanager
def probing(site: Site, domain: int) -> Iterator[Probe]:
    context = rclpy.Context()
    rclpy.init(
        args=[], context=context, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO
    )
    node = rclpy.create_node("drill", context=context, start_parameter_services=False)
    executor = make_executor(context)
    executor.add_node(node)
    try:
        yield Probe(node, executor, site)
    finally:
        executor.shutdown()
        node.destroy_node()
        context.shutdown()
