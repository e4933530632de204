"""The station's Fleet, over ROS."""

import math
from collections.abc import Sequence

from drone_mcp import msg, srv
from drone_mcp.airspace.fence import Fence
from drone_mcp.fleet.aboard import DIRECT_LEASE_S
from drone_mcp.fleet.calls import collect
from drone_mcp.fleet.downlink import Heard
from drone_mcp.model.grant import Grant
from drone_mcp.model.lease import Lease
from drone_mcp.model.status import Verdict
from drone_mcp.motion.flight import Flight
from drone_mcp.ros import convert, topics
from drone_mcp.ros.runtime import NodeRuntime
from drone_mcp.ros.safety_client import SafetyClient, call
from drone_mcp.ros.traffic_feed import follow_claims, follow_packed
from drone_mcp.station.fleet import PlanOutline
from drone_mcp.station.node_fleet import GRANT_S, TICK_PERIOD_S, NodeFleet


class RosFleet(NodeFleet):
    def __init__(self, runtime: NodeRuntime) -> None:
        super().__init__(runtime.site, runtime.now, SafetyClient(runtime, "operator", self.on_stop))
        node = runtime.node
        self._grants = {
            v.name: node.create_client(srv.Grant, topics.grant(v.name))
            for v in runtime.site.vehicles
        }
        self._runner = node.create_client(srv.StartMission, topics.START_MISSION)
        self._leases = node.create_publisher(msg.Lease, topics.LEASE, topics.STREAM)
        self._direct_leases = node.create_publisher(msg.Lease, topics.DIRECT_LEASE, topics.STREAM)
        self._unrelayed_s = -math.inf
        self._fences = node.create_publisher(msg.Fence, topics.FENCE, topics.LATCHED)
        self._plans = node.create_publisher(msg.PlanSketches, topics.PLANS, topics.LATCHED)
        follow_packed(runtime, self._hear)
        follow_claims(runtime, self._traffic)
        node.create_subscription(
            msg.Event,
            topics.EVENTS,
            lambda message: self.on_event(convert.event_from(message)),
            topics.RELIABLE,
        )
        node.create_subscription(
            msg.StopRequest,
            topics.STOP_REQUESTS,
            # Whoever writes there cannot pass for an operator.
            lambda message: self.on_stop(convert.stop_from(message)._replace(source="agent")),
            topics.RELIABLE,
        )
        runtime.every(TICK_PERIOD_S, self.tick)

    def reachable(self, vehicles: Sequence[str]) -> bool:
        now_s = self._now()
        return bool(self._runner.service_is_ready()) and all(
            self._grants[name].service_is_ready() and self._traffic.status(name, now_s).run_id
            for name in vehicles
        )

    def grant(self, grants: Sequence[Grant]) -> dict[str, Verdict]:
        requests = {grant.approved.vehicle: convert.grant_request(grant) for grant in grants}
        return collect({v: call(self._grants[v], r) for v, r in requests.items()}, GRANT_S)

    def start(self, mission_id: str, flights: Sequence[Flight]) -> Verdict:
        request = srv.StartMission.Request(
            mission_id=mission_id, flights=[convert.flight_message(f) for f in flights]
        )
        (verdict,) = collect({"the mission runner": call(self._runner, request)}, GRANT_S).values()
        return verdict

    def set_fence(self, fence: Fence) -> None:
        self._fences.publish(convert.fence_message(fence))

    def show(self, outlines: Sequence[PlanOutline]) -> None:
        plans = [
            msg.PlanSketch(
                id=outline.id,
                name=outline.name.encode(errors="replace").decode(),
                status=outline.status,
                spaces=[convert.claim_message(space) for space in outline.spaces],
                conflicts=[convert.point(place) for place in outline.conflicts],
            )
            for outline in outlines
        ]
        self._plans.publish(msg.PlanSketches(plans=plans))

    def _hear(self, heard: Heard) -> None:
        now_s = self._now()
        self._traffic.update(now_s, heard.status)
        self.on_status(heard.status)
        # A receipt gets here only from a vehicle that misses its uplink.
        if heard.receipt:
            self._unrelayed_s = now_s

    def _send_lease(self, lease: Lease) -> None:
        message = convert.lease_message(lease)
        self._leases.publish(message)
        if self._now() - self._unrelayed_s < DIRECT_LEASE_S:
            self._direct_leases.publish(message)
