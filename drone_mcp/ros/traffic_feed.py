"""Fills a process's Traffic from the fleet's topics."""

import math
from collections.abc import Callable, Collection
from typing import Any

from drone_mcp import msg
from drone_mcp.fleet.downlink import Heard, StatusReader
from drone_mcp.fleet.relay import RELAY_PERIOD_S, TrafficRelay
from drone_mcp.model.status import VehicleStatus
from drone_mcp.ros import convert, packets, topics
from drone_mcp.ros.runtime import NodeRuntime
from drone_mcp.safety.traffic import Traffic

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


def follow_packed(
    runtime: NodeRuntime, then: Callable[[Heard], None], *, relayed: bool = True
) -> None:
    """How the ground's nodes hear the vehicles. The mission node does the relaying itself."""
    reader = StatusReader()

    def on_packet(packet: bytes) -> None:
        for heard in reader.read(packet):
            then(heard)

    for topic in (topics.PACKED_STATUS, topics.RELAYED_STATUS if relayed else topics.DOWNLINK):
        packets.subscribe(runtime, topic, on_packet, topics.SHARED_STREAM)


def follow_claims(runtime: NodeRuntime, traffic: Traffic, *, but: Collection[str] = ()) -> None:
    def on_message(message: Any) -> None:
        if message.vehicle not in but:
            traffic.claim(message.run_id, message.number, convert.reservation_from(message))

    runtime.node.create_subscription(msg.Claim, topics.CLAIMS, on_message, topics.SHARED_LATCHED)


def relay_statuses(runtime: NodeRuntime, traffic: Traffic) -> None:
    """For whoever subscribes to `<vehicle>/traffic`. Otherwise it costs nothing."""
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
    """The side aboard. Without the relay, it listens to every other vehicle that it can reach."""

    def __init__(
        self,
        runtime: NodeRuntime,
        traffic: Traffic,
        relayed: Callable[[float], bool] = lambda _: False,
    ) -> None:
        self._runtime, self._traffic, self._relayed = runtime, traffic, relayed
        self._ours = {vehicle.name for vehicle in runtime.vehicles}
        self._direct: Any = None
        self._direct_until_s = -math.inf
        follow_claims(runtime, traffic, but=self._ours)
        runtime.every_tick(self._tick)

    def _tick(self, now_s: float) -> None:
        node = self._runtime.node
        if not self._relayed(now_s):
            self._direct_until_s = now_s + _DIRECT_AT_LEAST_S
            # Announcing a subscription takes seconds of a narrow radio, on which it has no peers.
            if not self._direct and self._has_peers():
                self._direct = follow_statuses(self._runtime, self._traffic, but=self._ours)
        elif self._direct and now_s > self._direct_until_s:
            node.destroy_subscription(self._direct)
            self._direct = None

    def _has_peers(self) -> bool:
        node = self._runtime.node
        ours = sum(each.topic == topics.STATUS for each in node.publishers)
        return bool(node.count_publishers(topics.STATUS) > ours)
