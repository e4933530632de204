"""A radio between the ground's nodes and the safety node: the drill passes their messages on."""

from functools import partial
from typing import Any

from drone_mcp import msg
from drone_mcp.drill.ros_probe import Probe
from drone_mcp.model.lease import StopRequest
from drone_mcp.ros import topics
from drone_mcp.ros.stack import Remap

_UP = {topics.LEASE: msg.Lease, topics.MISSION_CLOCK: msg.MissionClock}
_DOWN = {topics.PACKED_STATUS: msg.Packet}
# For the safety node, which then meets the ground's nodes on none of these topics.
REMAPS: dict[str, str] = {topic: Remap(f"aboard/{topic}") for topic in (*_UP, *_DOWN)}


class RosRadio:
    def __init__(self, probe: Probe) -> None:
        self.cut = False
        node = probe.node
        self._stops = node.create_publisher(msg.StopRequest, topics.STOP_REQUESTS, topics.RELIABLE)
        ways = [(kind, topic, REMAPS[topic]) for topic, kind in _UP.items()]
        ways += [(kind, REMAPS[topic], topic) for topic, kind in _DOWN.items()]
        for kind, source, sink in ways:
            pass_on = partial(self._pass_on, node.create_publisher(kind, sink, topics.STREAM))
            node.create_subscription(kind, source, pass_on, topics.SHARED_STREAM)

    def tell_the_station(self, stop: StopRequest) -> None:
        """All that is left of a stop whose call is lost in a gap."""
        self._stops.publish(msg.StopRequest(**stop._asdict()))

    def _pass_on(self, publisher: Any, message: Any) -> None:
        if not self.cut:
            publisher.publish(message)
