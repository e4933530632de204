"""The bridge: a ROS node that is also an MCP server."""

from collections.abc import Sequence

from drone_mcp.airspace.vectors import Vec
from drone_mcp.model.status import StopAction, VehicleStatus, Verdict
from drone_mcp.ros.runtime import NodeRuntime, run
from drone_mcp.ros.safety_client import SafetyClient, collect_async
from drone_mcp.ros.stack import DEFAULT_PORT, local_url
from drone_mcp.ros.traffic_feed import follow_statuses
from drone_mcp.safety.traffic import Traffic
from drone_mcp.tools.http_server import serve_http


class RosVehicles:
    """The tools' Vehicles, over ROS."""

    def __init__(self, runtime: NodeRuntime) -> None:
        self.site, self._runtime = runtime.site, runtime
        self._agent = SafetyClient(runtime, "agent")
        self._traffic = Traffic(runtime.site)
        follow_statuses(runtime, self._traffic)

    def statuses(self) -> list[VehicleStatus]:
        return self._traffic.statuses(self._runtime.now())

    def discovered(self) -> bool:
        return all(status.run_id and self._agent.reaches(status.id) for status in self.statuses())

    async def stop(
        self, vehicles: Sequence[str], action: StopAction, caller: str, reason: str = ""
    ) -> dict[str, Verdict]:
        return await collect_async(
            {v: self._agent.stop(v, action, caller, reason) for v in vehicles}
        )

    async def takeoff(self, vehicle: str, alt_m: float, caller: str) -> Verdict:
        pending = self._agent.steer(vehicle, "takeoff", (0.0, 0.0, alt_m), caller)
        return (await collect_async({vehicle: pending}))[vehicle]

    async def goto(
        self,
        vehicle: str,
        target: Vec,
        caller: str,
        speed_mps: float | None = None,
        heading_deg: float | None = None,
    ) -> Verdict:
        pending = self._agent.steer(vehicle, "goto", target, caller, speed_mps, heading_deg)
        return (await collect_async({vehicle: pending}))[vehicle]


def _serve(runtime: NodeRuntime) -> None:
    address = runtime.parameter("host", "127.0.0.1", "The address to listen on.")
    port = runtime.parameter("port", DEFAULT_PORT, "The station's port. MCP is served on the next.")
    station_url = runtime.parameter("station_url", local_url(address, port), "The station's API.")
    vehicles = RosVehicles(runtime)
    with runtime.spinning():
        runtime.wait_until(vehicles.discovered, 5.0)
        if not runtime.signals:
            serve_http(vehicles, station_url, runtime.state_dir, address, port + 1)


def main() -> None:
    run("bridge", _serve, follow_clock=False)


if __name__ == "__main__":
    main()
