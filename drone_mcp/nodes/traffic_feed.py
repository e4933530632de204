"""Fills a process's Traffic from the fleet's topics."""

from collections.abc import Callable, Collection
from typing import Any

from drone_mcp import msg
from drone_mcp.nodes import convert, topics
from drone_mcp.nodes.host import Host
from drone_mcp.safety.status import VehicleStatus
from drone_mcp.safety.traffic import Traffic


def follow_statuses(
    host: Host,
    traffic: Traffic,
    *,
    but: Collection[str] = (),
    then: Callable[[VehicleStatus], None] | None = None,
) -> None:
    def on_message(message: Any) -> None:
        now_s = host.now()
        for each in message.vehicles:
            if each.id not in but:
                status = convert.status_from(each)
                traffic.update(now_s, status)
                if then:
                    then(status)

    host.node.create_subscription(msg.FleetStatus, topics.STATUS, on_message, topics.SHARED_STREAM)


def follow_claims(host: Host, traffic: Traffic, *, but: Collection[str] = ()) -> None:
    def on_message(message: Any) -> None:
        if message.vehicle not in but:
            traffic.claim(message.run_id, message.number, convert.reservation_from(message))

    host.node.create_subscription(msg.Claim, topics.CLAIMS, on_message, topics.SHARED_LATCHED)
