"""Calls to the safety nodes as one source, from any thread."""

import concurrent.futures
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from rclpy.clock import Clock, ClockType

from drone_mcp import msg, srv
from drone_mcp.airspace.vectors import Vec
from drone_mcp.fleet.calls import ANSWER_S, Pending, give_up, plain_text
from drone_mcp.model.lease import UNCONFIRMED, StopRequest
from drone_mcp.ros import convert, topics
from drone_mcp.ros.runtime import NodeRuntime
from drone_mcp.safety import tiers

SERVICES = {
    "stop": srv.Stop,
    "takeoff": srv.Steer,
    "goto": srv.Steer,
    "critical": srv.Critical,
    "take_photo": srv.TakePhoto,
}
_LOOK_S = 0.5
# No command but a stop arrives later than this, however long DDS waits for a silent peer.
_WITHDRAWN_S = 19.5


class SafetyClient:
    def __init__(
        self,
        runtime: NodeRuntime,
        source: str,
        on_stop: Callable[[StopRequest], None] | None = None,
    ) -> None:
        """Without `on_stop`, it tells the station of each stop, which a gap may hold up."""
        self._site, self._source = runtime.site, source
        if on_stop is None:
            stops = runtime.node.create_publisher(
                msg.StopRequest, topics.STOP_REQUESTS, topics.RELIABLE
            )
        self._on_stop = on_stop or (lambda stop: stops.publish(msg.StopRequest(**stop._asdict())))
        self._node = runtime.node
        self._clients = {
            (vehicle.name, name): self._client(vehicle.name, name)
            for vehicle in runtime.site.vehicles
            for name in tiers.offered(source, vehicle)
        }
        self._last_stops: dict[str, StopRequest] = {}
        # Each with when it was sent. The first is the oldest.
        self._stops_sent: deque[tuple[float, Pending, StopRequest]] = deque()
        self._others_sent: deque[tuple[float, Pending, tuple[str, str], Any]] = deque()
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        runtime.node.create_timer(_LOOK_S, self._look_for_answers, clock=steady)

    def reaches(self, vehicle: str) -> bool:
        return all(c.service_is_ready() for (v, _), c in self._clients.items() if v == vehicle)

    def stop(
        self, vehicle: str, action: str, caller: str, reason: str, alone: bool = False
    ) -> Pending:
        caller, reason = plain_text(caller), plain_text(reason)
        request = srv.Stop.Request(action=action, caller=caller, reason=reason, alone=alone)
        pending = self._call(vehicle, "stop", request)
        stop = StopRequest(vehicle, action, self._source, caller, reason, alone)
        self._last_stops[vehicle] = stop
        if pending.cancelled():
            stop = stop._replace(mission_id=UNCONFIRMED)
        else:
            self._stops_sent.append((time.monotonic(), pending, stop))
        self._on_stop(stop)
        return pending

    def critical(self, vehicle: str, action: str, caller: str) -> Pending:
        request = srv.Critical.Request(action=action, caller=plain_text(caller), confirm=True)
        return self._call(vehicle, "critical", request)

    def steer(
        self,
        vehicle: str,
        name: str,
        target: Vec,
        caller: str,
        speed_mps: float | None = None,
        heading_deg: float | None = None,
    ) -> Pending:
        request = convert.steer_request(plain_text(caller), target, speed_mps, heading_deg)
        return self._call(vehicle, name, request)

    def take_photo(self, vehicle: str, caller: str, pitch_deg: float | None) -> Pending:
        """For a vehicle that has a camera."""
        pitches = [] if pitch_deg is None else [float(pitch_deg)]
        request = srv.TakePhoto.Request(caller=plain_text(caller), pitch_deg=pitches)
        return self._call(vehicle, "take_photo", request)

    def _call(self, vehicle: str, name: str, request: Any) -> Pending:
        key = self._site.vehicle(vehicle).name, name
        pending = call(client := self._clients[key], request)
        if name != "stop" and not pending.cancelled():
            self._others_sent.append((time.monotonic(), pending, key, client))
        return pending

    def _client(self, vehicle: str, name: str) -> Any:
        full_name = topics.of_source(vehicle, self._source, name)
        return self._node.create_client(SERVICES[name], full_name)

    def _look_for_answers(self) -> None:
        now_s = time.monotonic()
        while self._stops_sent and now_s - self._stops_sent[0][0] > ANSWER_S:
            _, pending, stop = self._stops_sent.popleft()
            stands = stop.action == "land" or stop is self._last_stops[stop.vehicle]
            if stands and not _answered(pending):
                self._on_stop(stop._replace(mission_id=UNCONFIRMED))
        while self._others_sent and now_s - self._others_sent[0][0] > _WITHDRAWN_S:
            _, pending, key, client = self._others_sent.popleft()
            if client is self._clients[key] and not _answered(pending):
                # DDS would deliver it whenever the link returns, unless its writer is gone.
                self._clients[key] = self._client(*key)
                self._node.destroy_client(client)


def _answered(pending: Pending) -> bool:
    return pending.done() and not pending.cancelled()


def call(client: Any, request: Any) -> Pending:
    """A request is sent only to a service that is there, so none is delivered late."""
    pending: Pending = Future()
    if not client.service_is_ready():
        give_up(pending)
        return pending

    def answered(future: Any) -> None:
        with suppress(concurrent.futures.InvalidStateError):
            pending.set_result(convert.verdict_from(future.result().verdict))

    client.call_async(request).add_done_callback(answered)
    return pending
