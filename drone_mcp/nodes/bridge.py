"""The bridge: a ROS node that is also an MCP server."""

from drone_mcp.ros.runtime import NodeRuntime, run
from drone_mcp.ros.safety_client import SafetyClient
from drone_mcp.ros.stack import DEFAULT_PORT, local_url
from drone_mcp.ros.traffic_feed import follow_packed
from drone_mcp.tools.http_server import serve_http
from drone_mcp.tools.node_vehicles import NodeVehicles


class RosVehicles(NodeVehicles):
    """The tools' Vehicles, over ROS."""

    def __init__(self, runtime: NodeRuntime) -> None:
        self._client = SafetyClient(runtime, "agent")
        super().__init__(runtime.site, runtime.now, self._client)
        follow_packed(runtime, lambda heard: self.traffic.update(runtime.now(), heard.status))

    def discovered(self) -> bool:
        return all(status.run_id and self._client.reaches(status.id) for status in self.statuses())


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
