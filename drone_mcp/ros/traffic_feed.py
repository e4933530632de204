"""Fills a process's Traffic from the fleet's topics."""

import math
from collections.abc import Callable, Collection
from typing import Any

from drone_mcp import msg
from drone_mcp.fleet.relay import RELAY_PERIOD_S, TrafficRelay
from drone_mcp.model.status import VehicleStatus
from drone_mcp.ros import convert, topics
from drone_mcp.ros.runtime import NodeRuntime
from drone_mcp.safety.traffic import Traffic

# Well before the others would count as lost.
_RELAY_SILENT_S = 0.7
_DIRECT_AT_LEAST_S = 10.0


def follow_statuses(
    runtime: NodeRuntime,
    traffic: Traffic,
    *,
    but: Collection[str] = (),
    then: Callable[[VehicleStatus], None] | None = None,
) -> Any:
    def on_message(message: Any) -> None:
        now_s = runtime.now()
        for each in message.vehicles:
            if each.id not in but:
                status = convert.status_from(each)
                traffic.update(now_s, status)
                if then:
                    then(status)

    return runtime.node.create_subscription(
        msg.FleetStatus, topics.STATUS, on_message, topics.SHARED_STREAM
    )


def follow_claims(runtime: NodeRuntime, traffic: Traffic, *, but: Collection[str] = ()) -> None:
    def on_message(message: Any) -> None:
        if message.vehicle not in but:
            traffic.claim(message.run_id, message.number, convert.reservation_from(message))

    runtime.node.create_subscription(msg.Claim, topics.CLAIMS, on_message, topics.SHARED_LATCHED)


def relay_statuses(runtime: NodeRuntime, traffic: Traffic) -> None:
    """The ground's side. It costs nothing while one process serves all the vehicles."""
    relay = TrafficRelay(runtime.site, traffic)
    outlets = {
        v.name: runtime.node.create_publisher(
            msg.FleetStatus, topics.traffic(v.name), topics.STREAM
        )
        for v in runtime.site.vehicles
    }

    def tick(now_s: float) -> None:
        listeners = [name for name, outlet in outlets.items() if outlet.get_subscription_count()]
        for name, statuses in (relay.reports(now_s, listeners) if listeners else {}).items():
            report = msg.FleetStatus(vehicles=[msg.VehicleStatus() for _ in statuses])
            for message, status in zip(report.vehicles, statuses, strict=True):
                convert.fill_status(message, status)
            outlets[name].publish(report)

    runtime.every(RELAY_PERIOD_S, tick)


class PeerFeed:
    """The side aboard. Without the relay, it listens to every other vehicle itself."""

    def __init__(self, runtime: NodeRuntime, traffic: Traffic) -> None:
        self._runtime, self._traffic = runtime, traffic
        self._ours = {vehicle.name for vehicle in runtime.vehicles}
        self._relayed_s = dict.fromkeys(self._ours, -math.inf)
        self._known_to_relay: set[str] = set()
        self._direct: Any = None
        self._direct_until_s = -math.inf
        for name in self._ours:
            runtime.node.create_subscription(
                msg.FleetStatus,
                topics.traffic(name),
                lambda report, name=name: self._on_report(name, report),
                topics.STREAM,
            )
        follow_claims(runtime, traffic, but=self._ours)
        runtime.every_tick(self._tick)

    def _on_report(self, name: str, report: Any) -> None:
        now_s = self._relayed_s[name] = self._runtime.now()
        self._traffic.vouch_for(now_s, self._known_to_relay)
        for each in report.vehicles:
            if each.id not in self._ours:
                self._known_to_relay.add(each.id)
                self._traffic.update(now_s, convert.status_from(each))

    def _tick(self, now_s: float) -> None:
        if now_s - min(self._relayed_s.values()) > _RELAY_SILENT_S:
            self._known_to_relay.clear()
            self._direct_until_s = now_s + _DIRECT_AT_LEAST_S
            self._direct = self._direct or follow_statuses(
                self._runtime, self._traffic, but=self._ours
            )
        elif self._direct and now_s > self._direct_until_s:
            self._runtime.node.destroy_subscription(self._direct)
            self._direct = None
