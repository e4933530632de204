"""The safety node: every command to a vehicle passes through here."""

import math
import time
from collections.abc import Callable
from typing import Any

from drone_mcp import msg, srv
from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.policy import SOURCES
from drone_mcp.airspace.site import Vehicle
from drone_mcp.mavros.command_names import offer_mavros_names
from drone_mcp.model.grant import Setpoint
from drone_mcp.model.status import Event, Verdict
from drone_mcp.model.vehicle import Command
from drone_mcp.motion.reservation import Reservation
from drone_mcp.ros import convert, photo_messages, topics, vehicle_wire, wire
from drone_mcp.ros.fence_feed import FenceFeed
from drone_mcp.ros.goal_actions import GoalActions
from drone_mcp.ros.memory_file import MemoryFile
from drone_mcp.ros.radio import StatusSender
from drone_mcp.ros.runtime import NodeRuntime, run
from drone_mcp.safety import tiers
from drone_mcp.safety.command_filter import CommandFilter
from drone_mcp.safety.shutdown import is_still_landing, land_for_shutdown
from drone_mcp.safety.supervisor import Supervisor
from drone_mcp.safety.traffic import Traffic

_STATUS_PERIOD_S = 0.2
_LOG_REPEAT_S = 5.0


class Reporter:
    """What all vehicles of the process tell the fleet. One message serves them all."""

    def __init__(self, runtime: NodeRuntime) -> None:
        self.traffic = Traffic(runtime.site)
        self.supervisors: list[Supervisor] = []
        self._runtime, node = runtime, runtime.node
        self._statuses = node.create_publisher(msg.FleetStatus, topics.STATUS, topics.STREAM)
        self.sender = StatusSender(runtime)
        self._claims = node.create_publisher(msg.Claim, topics.CLAIMS, topics.SHARED_LATCHED)
        self._events = node.create_publisher(msg.Event, topics.EVENTS, topics.RELIABLE)
        self._status = msg.FleetStatus(vehicles=[msg.VehicleStatus() for _ in runtime.vehicles])
        self._due_s = -math.inf
        self._logged: dict[tuple[str, str, str], tuple[float, int]] = {}
        self._to_log: list[tuple[bool, str]] = []  # whether it is a warning, and its text

    def tick(self, now_s: float) -> None:
        self.write_log()
        if now_s >= self._due_s:
            self._due_s = now_s + _STATUS_PERIOD_S - 0.01
            statuses = []
            for supervisor in self.supervisors:
                statuses.append(status := supervisor.status(now_s))
                self.traffic.update(now_s, status)
            self.sender.send(now_s, statuses)
            if self._statuses.get_subscription_count():
                for message, status in zip(self._status.vehicles, statuses, strict=True):
                    convert.fill_status(message, status)
                self._statuses.publish(self._status)

    def write_log(self) -> None:
        """rclpy takes longer over a line than we do over a stop, so no answer waits for one."""
        for is_warning, text in self._to_log:
            if is_warning:
                self._runtime.log.warning(text)
            else:
                self._runtime.log.info(text)
        self._to_log.clear()

    def hurry(self) -> None:
        """Something has changed that others act on, so the next tick tells them."""
        self._due_s = -math.inf

    def claim(self, run_id: str, number: int, space: Reservation) -> None:
        self.traffic.claim(run_id, number, space)
        self._claims.publish(convert.claim_message(space, run_id, number))
        self.hurry()

    def event(self, event: Event) -> None:
        self._events.publish(convert.event_message(event, self._runtime.stamp()))
        text = f"{event.vehicle} {event.kind} {event.code} {event.source}: {event.detail!r}"
        if event.kind != "refused":
            self.hurry()
            self._to_log.append((False, text))
            return
        key, now_s = (event.vehicle, event.source, event.code), time.monotonic()
        logged_s, unlogged = self._logged.get(key, (-math.inf, 0))
        if now_s - logged_s < _LOG_REPEAT_S:
            self._logged[key] = logged_s, unlogged + 1
        else:
            self._logged[key] = now_s, 0
            self._to_log.append((True, text + f" (and {unlogged} like it)" * bool(unlogged)))


class SafetyNode:
    def __init__(self, runtime: NodeRuntime, vehicle: Vehicle, reporter: Reporter) -> None:
        self._runtime, self._name = runtime, vehicle.name
        self.claim, self.event, self._hurry = reporter.claim, reporter.event, reporter.hurry
        self._commands = runtime.node.create_publisher(
            msg.VehicleCommand, topics.command(vehicle.name), topics.RELIABLE
        )
        self._file = MemoryFile(runtime, vehicle)
        self.supervisor = supervisor = Supervisor(
            runtime.site, vehicle, reporter.traffic, self, self._file.memory
        )
        self.command_filter = command_filter = CommandFilter(supervisor, self)
        wire.subscribe(
            runtime.node,
            msg.VehicleState,
            topics.state(vehicle.name),
            lambda values: supervisor.on_state(runtime.now(), vehicle_wire.state_of(values)),
            topics.STREAM,
        )
        self._serve(
            srv.Grant,
            topics.grant(vehicle.name),
            lambda request: command_filter.grant(
                runtime.now(), lambda: convert.grant_from(request)
            ),
        )
        if vehicle.camera:
            orders = topics.camera_order(vehicle.name)
            command_filter.photos.send = photo_messages.order_publisher(runtime, orders)
        self._actions: list[GoalActions] = []
        for source in SOURCES:
            self._offer(source)
            if runtime.site.sources[source].mavros_names:
                offer_mavros_names(runtime, vehicle, source, command_filter, supervisor.control)
            if runtime.site.sources[source].actions:
                self._actions.append(GoalActions(runtime, source, command_filter, supervisor))

    def tick(self, now_s: float) -> None:
        self.supervisor.tick(now_s)
        self.command_filter.photos.tick(now_s)
        self._file.keep(self.supervisor.memory)
        for actions in self._actions:
            actions.tick(now_s)

    def command(self, command: Command) -> None:
        self._commands.publish(vehicle_wire.command_bytes(command))

    def _offer(self, source: str) -> None:
        command_filter, now = self.command_filter, self._runtime.now
        services: dict[str, tuple[Any, Callable[[Any], Verdict]]] = {
            "stop": (
                srv.Stop,
                lambda r: command_filter.stop(now(), source, r.caller, r.action, r.reason, r.alone),
            ),
            "takeoff": (
                srv.Steer,
                lambda r: command_filter.takeoff(now(), source, r.caller, r.position.z),
            ),
            "goto": (
                srv.Steer,
                lambda r: command_filter.goto(now(), source, r.caller, *convert.leg_from(r)),
            ),
            "take_photo": (
                srv.TakePhoto,
                lambda r: command_filter.take_photo(now(), source, r.caller, *r.pitch_deg),
            ),
            "critical": (
                srv.Critical,
                lambda r: command_filter.critical(now(), source, r.caller, r.action, r.confirm),
            ),
        }
        for name in tiers.offered(source, self.supervisor.control.vehicle):
            full_name = topics.of_source(self._name, source, name)
            if name == "setpoint":
                node = self._runtime.node
                node.create_subscription(msg.Setpoint, full_name, self._on_setpoint, topics.STREAM)
            else:
                self._serve(services[name][0], full_name, services[name][1])

    def _on_setpoint(self, m: Any) -> None:
        x, y, z = m.position.tolist()
        setpoint = Setpoint(m.mission_id, m.mission_time_s, m.clock_rate, (x, y, z))
        self.command_filter.setpoint(self._runtime.now(), setpoint)

    def _serve(self, kind: Any, name: str, decide: Callable[[Any], Verdict]) -> None:
        def answer(request: Any, response: Any) -> Any:
            response.verdict = convert.verdict_message(decide(request))
            # Not at the next tick, or a restart could forget a stop that was answered.
            self._file.keep(self.supervisor.memory)
            self._hurry()
            return response

        self._runtime.node.create_service(kind, name, answer)


def _serve(runtime: NodeRuntime) -> None:
    reporter = Reporter(runtime)
    nodes = [SafetyNode(runtime, vehicle, reporter) for vehicle in runtime.vehicles]
    supervisors = reporter.supervisors = [node.supervisor for node in nodes]

    def on_lease(message: Any) -> None:
        lease = convert.lease_from(message)
        for node in nodes:
            node.command_filter.lease(runtime.now(), lease)

    def on_clock(message: Any) -> None:
        authority = convert.authority_from(message)
        for node in nodes:
            node.command_filter.authority(runtime.now(), authority)

    def on_fence(fence: Fence) -> None:
        for supervisor in supervisors:
            supervisor.on_fence(runtime.now(), fence)

    if runtime.node.get_parameter("only").value:
        reporter.sender.use_radio(reporter.traffic, [node.command_filter for node in nodes])
        runtime.node.create_subscription(msg.Lease, topics.DIRECT_LEASE, on_lease, topics.STREAM)
    else:
        runtime.node.create_subscription(msg.Lease, topics.LEASE, on_lease, topics.STREAM)
        runtime.node.create_subscription(
            msg.MissionClock, topics.MISSION_CLOCK, on_clock, topics.SHARED_STREAM
        )
    FenceFeed(runtime, on_fence)
    for node in nodes:
        runtime.every_tick(node.tick)
    runtime.every_tick(reporter.tick)
    runtime.spin()

    for node in nodes:
        land_for_shutdown(runtime.now(), node.command_filter, node.supervisor)
    runtime.linger(lambda: any(map(is_still_landing, supervisors)))
    reporter.write_log()


def main() -> None:
    run("safety", _serve)


if __name__ == "__main__":
    main()
