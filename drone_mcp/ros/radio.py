"""Both ends of the packed link between the ground and the safety nodes, over ROS."""

from collections.abc import Callable, Sequence
from typing import Any

from drone_mcp import msg
from drone_mcp.fleet.aboard import Listener, RadioAboard
from drone_mcp.fleet.downlink import Heard, StatusWriter
from drone_mcp.fleet.uplink import Uplinks
from drone_mcp.model.lease import Authority
from drone_mcp.model.status import VehicleStatus
from drone_mcp.ros import convert, packets, topics
from drone_mcp.ros.runtime import NodeRuntime
from drone_mcp.ros.traffic_feed import PeerFeed, follow_packed
from drone_mcp.safety.traffic import Traffic

# So many records fit in one UDP datagram, texts and all.
_BATCH = 80


def _send_all(send: Callable[[bytes], None], records: Sequence[bytes]) -> None:
    for start in range(0, len(records), _BATCH):
        send(b"".join(records[start : start + _BATCH]))


class GroundRadio:
    """The mission node's end. It also passes the statuses on to the rest of the ground."""

    def __init__(self, runtime: NodeRuntime, traffic: Traffic) -> None:
        self._now, self._traffic = runtime.now, traffic
        self.uplinks = Uplinks(runtime.site, traffic)
        self._heard: list[bytes] = []
        follow_packed(runtime, self._hear, relayed=False)
        self._pass_on = packets.publisher(runtime, topics.RELAYED_STATUS)
        self._outlets = {
            v.name: packets.publisher(runtime, topics.uplink(v.name)) for v in runtime.site.vehicles
        }
        runtime.node.create_subscription(
            msg.Claim, topics.CLAIMS, self._on_claim, topics.SHARED_LATCHED
        )

    def tick(self, now_s: float, clocks: Sequence[tuple[Authority, Sequence[str]]]) -> None:
        _send_all(self._pass_on, self._heard)
        self._heard.clear()
        for name, packet in self.uplinks.tick(now_s, clocks):
            self._outlets[name](packet)

    def _hear(self, heard: Heard) -> None:
        now_s = self._now()
        self._traffic.update(now_s, heard.status)
        self.uplinks.hear(now_s, heard)
        if heard.receipt:
            self._heard.append(heard.whole)

    def _on_claim(self, message: Any) -> None:
        self.uplinks.on_claim(message.run_id, message.number, convert.reservation_from(message))


class StatusSender:
    """A safety node's end. Beside the ground's nodes, it sends each of them every status whole."""

    def __init__(self, runtime: NodeRuntime) -> None:
        self._runtime = runtime
        self._to_all = self._to_mission_node = packets.publisher(runtime, topics.PACKED_STATUS)
        self._writers = [StatusWriter(exact=True) for _ in runtime.vehicles]
        self._radios: list[RadioAboard] = []

    def use_radio(self, traffic: Traffic, listeners: Sequence[Listener]) -> None:
        """For a companion computer, with a listener for each of its vehicles."""
        runtime, ours = self._runtime, [vehicle.name for vehicle in self._runtime.vehicles]
        self._to_mission_node = packets.publisher(runtime, topics.DOWNLINK)
        self._radios = [RadioAboard(runtime.site, traffic, each, ours) for each in listeners]
        for name, radio in zip(ours, self._radios, strict=True):

            def hear(packet: bytes, radio: RadioAboard = radio) -> None:
                radio.hear(runtime.now(), packet)

            packets.subscribe(runtime, topics.uplink(name), hear, topics.STREAM)
        PeerFeed(runtime, traffic, self._relayed)

    def send(self, now_s: float, statuses: Sequence[VehicleStatus]) -> None:
        if self._radios:
            records = [r.pack(now_s, s) for r, s in zip(self._radios, statuses, strict=True)]
        else:
            records = [w.pack(s) for w, s in zip(self._writers, statuses, strict=True)]
        _send_all(self._to_mission_node if self._relayed(now_s) else self._to_all, records)

    def _relayed(self, now_s: float) -> bool:
        return all(radio.relayed(now_s) for radio in self._radios)
