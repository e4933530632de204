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
from drone_mcp.ros import convert, topics
from drone_mcp.ros.fence_feed import FenceFeed
from drone_mcp.ros.host import Host, run
from drone_mcp.ros.traffic_feed import PeerFeed
from drone_mcp.safety import tiers
from drone_mcp.safety.gate import Gate
from drone_mcp.safety.guard import Guard
from drone_mcp.safety.traffic import Traffic

_STATUS_PERIOD_S = 0.2
_LOG_REPEAT_S = 5.0


class Reporter:
    """What all vehicles of the process tell the fleet. One message serves them all."""

    def __init__(self, host: Host) -> None:
        self.traffic = Traffic(host.site)
        self.guards: list[Guard] = []
        self._host, node = host, host.node
        self._statuses = node.create_publisher(msg.FleetStatus, topics.STATUS, topics.STREAM)
        self._claims = node.create_publisher(msg.Claim, topics.CLAIMS, topics.SHARED_LATCHED)
        self._events = node.create_publisher(msg.Event, topics.EVENTS, topics.RELIABLE)
        self._status = msg.FleetStatus(vehicles=[msg.VehicleStatus() for _ in host.vehicles])
        self._due_s = -math.inf
        self._logged: dict[tuple[str, str, str], tuple[float, int]] = {}

    def tick(self, now_s: float) -> None:
        if now_s >= self._due_s:
            self._due_s = now_s + _STATUS_PERIOD_S - 0.01
            for guard, message in zip(self.guards, self._status.vehicles, strict=True):
                status = guard.status(now_s)
                self.traffic.update(now_s, status)
                convert.fill_status(message, status)
            self._statuses.publish(self._status)

    def hurry(self) -> None:
        """Something has changed that others act on, so the next tick tells them."""
        self._due_s = -math.inf

    def claim(self, run_id: str, number: int, space: Reservation) -> None:
        self.traffic.claim(run_id, number, space)
        self._claims.publish(convert.claim_message(space, run_id, number))
        self.hurry()

    def event(self, event: Event) -> None:
        self._events.publish(convert.event_message(event, self._host.stamp()))
        text = f"{event.vehicle} {event.kind} {event.code} {event.source}: {event.detail!r}"
        if event.kind != "refused":
            self.hurry()
            self._host.log.info(text)
            return
        key, now_s = (event.vehicle, event.source, event.code), time.monotonic()
        logged_s, unlogged = self._logged.get(key, (-math.inf, 0))
        if now_s - logged_s < _LOG_REPEAT_S:
            self._logged[key] = logged_s, unlogged + 1
        else:
            self._logged[key] = now_s, 0
            self._host.log.warning(text + (f" (and {unlogged} like it)" if unlogged else ""))


class SafetyNode:
    def __init__(self, host: Host, vehicle: Vehicle, reporter: Reporter) -> None:
        self._host, self._name = host, vehicle.name
        self.claim, self.event, self._hurry = reporter.claim, reporter.event, reporter.hurry
        self._commands = host.node.create_publisher(
            msg.VehicleCommand, topics.command(vehicle.name), topics.RELIABLE
        )
        self._command = msg.VehicleCommand()
        self.guard = guard = Guard(host.site, vehicle, reporter.traffic, self)
        self.gate = gate = Gate(guard, self)
        host.node.create_subscription(
            msg.VehicleState,
            topics.state(vehicle.name),
            lambda message: guard.on_state(host.now(), convert.state_from(message)),
            topics.STREAM,
        )
        self._serve(
            srv.Grant,
            topics.grant(vehicle.name),
            lambda request: gate.grant(host.now(), lambda: convert.grant_from(request)),
        )
        for source in SOURCES:
            self._offer(source)
            if host.site.sources[source].mavros_names:
                offer_mavros_names(host, vehicle, source, gate, guard.helm)

    def command(self, command: Command) -> None:
        convert.fill_command(self._command, command)
        self._commands.publish(self._command)

    def _offer(self, source: str) -> None:
        gate, now = self.gate, self._host.now

        def goto(r: Any) -> Verdict:
            heading_deg = r.heading_deg[0] if r.heading_deg else None
            target = convert.vec(r.position)
            return gate.goto(now(), source, r.caller, target, r.speed_mps or None, heading_deg)

        services: dict[str, tuple[Any, Callable[[Any], Verdict]]] = {
            "stop": (srv.Stop, lambda r: gate.stop(now(), source, r.caller, r.action, r.reason)),
            "takeoff": (srv.Steer, lambda r: gate.takeoff(now(), source, r.caller, r.position.z)),
            "goto": (srv.Steer, goto),
            "critical": (
                srv.Critical,
                lambda r: gate.critical(now(), source, r.caller, r.action, r.confirm),
            ),
        }
        for name in tiers.OFFERED[source]:
            full_name = topics.of_source(self._name, source, name)
            if name == "setpoint":
                node = self._host.node
                node.create_subscription(msg.Setpoint, full_name, self._on_setpoint, topics.STREAM)
            else:
                self._serve(services[name][0], full_name, services[name][1])

    def _on_setpoint(self, m: Any) -> None:
        x, y, z = m.position.tolist()
        setpoint = Setpoint(m.mission_id, m.mission_time_s, m.clock_rate, (x, y, z))
        self.gate.setpoint(self._host.now(), setpoint)

    def _serve(self, kind: Any, name: str, decide: Callable[[Any], Verdict]) -> None:
        def answer(request: Any, response: Any) -> Any:
            response.verdict = convert.verdict_message(decide(request))
            self._hurry()
            return response

        self._host.node.create_service(kind, name, answer)


def _serve(host: Host) -> None:
    reporter = Reporter(host)
    nodes = [SafetyNode(host, vehicle, reporter) for vehicle in host.vehicles]
    guards = reporter.guards = [node.guard for node in nodes]
    if len(host.vehicles) < len(host.site.vehicles):
        PeerFeed(host, reporter.traffic)

    def on_lease(message: Any) -> None:
        for guard in guards:
            guard.on_lease(host.now(), message.mission_ids)

    def on_fence(fence: Fence) -> None:
        for guard in guards:
            guard.on_fence(host.now(), fence)

    host.node.create_subscription(msg.Lease, topics.LEASE, on_lease, topics.STREAM)
    FenceFeed(host, on_fence)
    for guard in guards:
        host.every_tick(guard.tick)
    host.every_tick(reporter.tick)
    host.spin()

    for node in nodes:
        node.gate.closing = True
        if node.guard.clearance or node.guard.activity != "parked":
            node.gate.stop(host.now(), "operator", "shutdown", "land", "The safety node is ending.")
    host.linger(lambda: any(g.activity == "landing" and g.helm.located for g in guards))


def main() -> None:
    run("safety", _serve)


if __name__ == "__main__":
    main()
