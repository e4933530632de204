"""The mission runner: keeps each mission's clock, and relays traffic to the safety nodes."""

from typing import Any

from drone_mcp import msg, srv
from drone_mcp.fleet.runner import MissionRun
from drone_mcp.model.status import Verdict
from drone_mcp.refusal import Refusal
from drone_mcp.ros import convert, topics
from drone_mcp.ros.radio import GroundRadio
from drone_mcp.ros.runtime import NodeRuntime, run
from drone_mcp.ros.traffic_feed import relay_statuses
from drone_mcp.safety.traffic import Traffic

_LISTENERS_S = 0.25


class MissionNode:
    def __init__(self, runtime: NodeRuntime) -> None:
        self._runtime = runtime
        self._runs: dict[str, MissionRun] = {}
        self._traffic = Traffic(runtime.site)
        self._radio = GroundRadio(runtime, self._traffic)
        relay_statuses(runtime, self._traffic)
        self._streams = {
            vehicle.name: runtime.node.create_publisher(
                msg.Setpoint, topics.of_source(vehicle.name, "mission", "setpoint"), topics.STREAM
            )
            for vehicle in runtime.site.vehicles
        }
        self._setpoint = msg.Setpoint()
        self._clocks = runtime.node.create_publisher(
            msg.MissionClock, topics.MISSION_CLOCK, topics.SHARED_STREAM
        )
        self._ticks = 0
        runtime.node.create_subscription(msg.Lease, topics.LEASE, self._on_lease, topics.STREAM)
        runtime.node.create_service(srv.StartMission, topics.START_MISSION, self._start)
        self._watched: list[str] = []
        runtime.every(_LISTENERS_S, self._look_for_listeners)
        runtime.every_tick(self._tick)

    def _start(self, request: Any, response: Any) -> Any:
        verdict = Verdict()
        try:
            flights = [convert.flight_from(flight) for flight in request.flights]
            for flight in flights:
                self._runtime.site.vehicle(flight.vehicle)
                flight.trajectory.at(0.0)
            flown = MissionRun(request.mission_id, flights, self._runtime.now())
            self._runs.setdefault(flown.mission_id, flown)
        except (Refusal, IndexError, ValueError) as error:
            verdict = Verdict("invalid_mission", f"The flights cannot be read: {error}")
        response.verdict = convert.verdict_message(verdict)
        return response

    def _on_lease(self, message: Any) -> None:
        lease = convert.lease_from(message)
        self._traffic.declare_wind(lease.wind_mps)
        self._radio.uplinks.on_lease(self._runtime.now(), lease)
        for flown in self._runs.values():
            flown.on_lease(self._runtime.now(), lease)

    def _tick(self, now_s: float) -> None:
        self._ticks += 1
        clocks = []
        for flown in list(self._runs.values()):
            if authority := flown.advance(now_s, self._traffic):
                clocks.append((authority, flown.vehicles))
                if self._ticks % 2 == 0:
                    self._clocks.publish(convert.authority_message(authority))
                self._show(flown)
            if flown.over:
                del self._runs[flown.mission_id]
        self._radio.tick(now_s, clocks)

    def _look_for_listeners(self, _now_s: float) -> None:
        streams = self._streams.items()
        self._watched = [name for name, stream in streams if stream.get_subscription_count() > 1]

    def _show(self, flown: MissionRun) -> None:
        """The points are for whoever listens besides the safety node, which has its own."""
        message = self._setpoint
        for vehicle, setpoint in flown.setpoints(self._watched).items():
            message.mission_id = setpoint.mission_id
            message.mission_time_s, message.clock_rate = map(float, setpoint[1:3])
            message.position[:] = setpoint.position
            self._streams[vehicle].publish(message)


def _serve(runtime: NodeRuntime) -> None:
    MissionNode(runtime)
    runtime.spin()


def main() -> None:
    run("mission", _serve)


if __name__ == "__main__":
    main()
