"""The shell of every node's process: parameters, the site, ROS time, a tick, and a clean exit."""

import gc
import json
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, get_args

import rclpy
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future
from rosgraph_msgs.msg import Clock

from drone_mcp.airspace.site import AutopilotName
from drone_mcp.airspace.site_file import resolve_site
from drone_mcp.api.state_folder import default_state_dir
from drone_mcp.msg import ClockAck
from drone_mcp.refusal import Refusal
from drone_mcp.ros import topics
from drone_mcp.ros.dds_profile import profile_environment, radio_profile

TICK_S = 0.05
Value = TypeVar("Value", str, int, float, bool)


def make_executor(context: Any = None) -> Any:
    try:
        from rclpy.experimental import EventsExecutor
    except ImportError:
        return SingleThreadedExecutor(context=context)
    return EventsExecutor(context=context)


class NodeRuntime:
    """One ROS node that serves `vehicles`: all of the site's, or those named in `only`."""

    def __init__(
        self, name: str, *, follow_clock: bool = True, args: list[str] | None = None
    ) -> None:
        self.signals = 0
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._count_signal)
        os.environ.update(profile_environment())
        with radio_profile(name):
            rclpy.init(args=args, signal_handler_options=SignalHandlerOptions.NO)
            self.node = Node(name)
        self.log = self.node.get_logger()
        self.executor = make_executor()
        self.executor.add_node(self.node)

        path = self.parameter("site", "", "The site file; empty for the default site.")
        count = self.parameter("vehicles", 0, "Use the site's first so many vehicles; 0 for all.")
        autopilot = self.parameter("autopilot", "", "ardupilot or px4, whatever the site says.")
        only = self.parameter("only", "", "The vehicles to serve, by name, with commas between.")
        folder = self.parameter("state_dir", "", "The folder for what outlives a restart.")
        self.site = resolve_site(Path(path) if path else None, count or None, _named(autopilot))
        names = [name.strip() for name in only.split(",") if name.strip()]
        self.vehicles = tuple(map(self.site.vehicle, names)) or self.site.vehicles
        self.state_dir = Path(folder).expanduser() if folder else default_state_dir()

        self.sim_time = bool(self.node.get_parameter("use_sim_time").value)
        self.node.add_on_set_parameters_callback(self._keep_the_clock)
        self._ticks: list[Callable[[float], None]] = []
        self._sim_now_s = self._ticked_s = 0.0
        self._sim_stamp = 0, 0
        self._ticked_wall_s = time.monotonic()
        if follow_clock and self.sim_time:
            self._ack = ClockAck(process=f"{name}-{os.getpid()}")
            self._acks = self.node.create_publisher(ClockAck, topics.CLOCK_ACK, topics.RELIABLE)
            self.node.create_subscription(Clock, topics.CLOCK, self._on_clock, topics.STREAM)
        elif follow_clock:
            self.node.create_timer(TICK_S, self._tick)

    def parameter(self, name: str, default: Value, description: str = "") -> Value:
        descriptor = ParameterDescriptor(
            description=description, read_only=True, dynamic_typing=True
        )
        value = self.node.declare_parameter(name, default, descriptor).value
        kind = type(default)
        if value is None:
            return default
        if type(value) is kind or (type(value) is int and kind in (float, str)):
            return kind(value)
        raise Refusal(
            "invalid_parameter", f"The parameter {name} is {value!r}.", f"Give a {kind.__name__}."
        )

    def write_state(self, name: str, content: object) -> None:
        """As JSON in the state folder, where a reader finds the old file or the new, never half."""
        draft = self.state_dir / f"{name}.{os.getpid()}"
        self.state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft.write_text(json.dumps(content))
        draft.replace(self.state_dir / name)

    def now(self) -> float:
        """ROS time in seconds, for intervals only: in real time it is immune to clock steps."""
        return self._sim_now_s if self.sim_time else time.monotonic()

    def stamp(self) -> Any:
        return self.node.get_clock().now().to_msg()

    def flat_stamp(self) -> tuple[int, int]:
        """The stamp's seconds and nanoseconds, for a stream of a node that follows the clock."""
        return self._sim_stamp if self.sim_time else divmod(time.time_ns(), 1_000_000_000)

    def every_tick(self, callback: Callable[[float], None]) -> None:
        """Calls it with `now()` 20 times a second of ROS time."""
        self._ticks.append(callback)

    def every(self, period_s: float, callback: Callable[[float], None], turn: int = 0) -> None:
        """Callers with different turns get different ticks, so that no one tick is long."""
        stride, count = max(1, round(period_s / TICK_S)), -turn

        def sometimes(now_s: float) -> None:
            nonlocal count
            if count % stride == 0:
                callback(now_s)
            count += 1

        self.every_tick(sometimes)

    def spin_until(self, done: Callable[[], bool]) -> None:
        # The events executor runs nothing in a wait without a timeout.
        never = Future()
        while not done():
            self.executor.spin_until_future_complete(never, 0.1)

    def spin(self) -> None:
        """Until SIGINT or SIGTERM."""
        _freeze_heap()
        self.spin_until(lambda: self.signals > 0)

    def linger(self, busy: Callable[[], bool]) -> None:
        """Goes on after the first signal while there is work, until a second one."""
        self.spin_until(
            lambda: not busy() or self.signals > 1 or time.monotonic() - self._ticked_wall_s > 3
        )

    @contextmanager
    def spinning(self) -> Iterator[None]:
        """Spins on another thread, for a process whose main thread runs a server."""
        _freeze_heap()
        finished = threading.Event()

        def spin() -> None:
            try:
                self.spin_until(finished.is_set)
            finally:
                if not finished.is_set():
                    # A server with no ROS behind it would only look alive.
                    os.kill(os.getpid(), signal.SIGTERM)

        thread = threading.Thread(target=spin, name="ros")
        thread.start()
        try:
            yield
        finally:
            finished.set()
            thread.join()

    def wait_until(self, done: Callable[[], bool], timeout_s: float) -> None:
        """For the main thread, while another spins."""
        end_s = time.monotonic() + timeout_s
        while not (done() or self.signals or time.monotonic() > end_s):
            time.sleep(0.02)

    def close(self) -> None:
        self.executor.shutdown()
        self.node.destroy_node()
        rclpy.try_shutdown()

    def _keep_the_clock(self, changes: list[Any]) -> Any:
        """rclpy declares this one itself, so it cannot be read-only as ours are."""
        if any(c.name == "use_sim_time" and c.value != self.sim_time for c in changes):
            return SetParametersResult(successful=False, reason="Restart the node to change it.")
        return SetParametersResult(successful=True)

    def _count_signal(self, *_: object) -> None:
        self.signals += 1

    def _on_clock(self, message: Any) -> None:
        self._sim_stamp = seconds, nanoseconds = message.clock.sec, message.clock.nanosec
        self._sim_now_s = seconds + nanoseconds * 1e-9
        if abs(self._sim_now_s - self._ticked_s) > TICK_S - 1e-3:
            self._ticked_s = self._sim_now_s
            self._tick()
        self._ack.stamp = message.clock
        self._acks.publish(self._ack)

    def _tick(self) -> None:
        now_s = self.now()
        self._ticked_wall_s = time.monotonic()
        for callback in self._ticks:
            callback(now_s)


def run(
    name: str,
    body: Callable[[NodeRuntime], None],
    *,
    follow_clock: bool = True,
    args: list[str] | None = None,
) -> None:
    """The whole of a node's main(). `body` builds the node and spins."""
    try:
        runtime = NodeRuntime(name, follow_clock=follow_clock, args=args)
        try:
            body(runtime)
        finally:
            runtime.close()
    except Refusal as refusal:
        sys.stderr.write(f"refused: {refusal.code}: {refusal}\n")
        sys.exit(2)


def _freeze_heap() -> None:
    """A full garbage collection walks every library's objects, and would hold up setpoints."""
    gc.freeze()


def _named(autopilot: str) -> AutopilotName | None:
    known: tuple[AutopilotName, ...] = get_args(AutopilotName)
    for name in known:
        if name == autopilot:
            return name
    if autopilot:
        raise Refusal("invalid_parameter", f"No autopilot {autopilot!r}.", "Give ardupilot or px4.")
    return None
