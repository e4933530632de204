"""The station's process: its HTTP API in front, the fleet over ROS behind."""

import os

from drone_mcp.api.state_folder import StateFolder
from drone_mcp.ros.fleet import RosFleet
from drone_mcp.ros.runtime import NodeRuntime, run
from drone_mcp.ros.stack import DEFAULT_PORT
from drone_mcp.station.server import serve


def _serve(runtime: NodeRuntime) -> None:
    address = runtime.parameter("host", "127.0.0.1", "The address to listen on.")
    port = runtime.parameter("port", DEFAULT_PORT, "The port of the API and the dashboard.")
    simulated = runtime.parameter("simulated", False, "These are no aircraft.")
    fleet = RosFleet(runtime)
    # With these, `drone-mcp mcp` joins this stack with no flags.
    folder = StateFolder(runtime.state_dir)
    folder.create()
    site_file = runtime.node.get_parameter("site").value
    folder.note(
        site=os.path.abspath(site_file) if site_file else "",  # noqa: PTH100
        vehicles=str(len(runtime.site.vehicles)),
        ros_domain_id=os.environ.get("ROS_DOMAIN_ID", "0"),
        ros_namespace=runtime.node.get_namespace(),
    )
    with runtime.spinning():
        if not runtime.signals:
            serve(
                runtime.site,
                fleet,
                runtime.state_dir,
                host=address,
                port=port,
                simulated=simulated,
            )


def main() -> None:
    run("station", _serve)


if __name__ == "__main__":
    main()
