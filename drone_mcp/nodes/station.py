"""The station's process: its HTTP API in front, the fleet over ROS behind."""

import os

from drone_mcp.api.state_folder import StateFolder
from drone_mcp.ros.fleet import RosFleet
from drone_mcp.ros.host import Host, run
from drone_mcp.ros.stack import DEFAULT_PORT
from drone_mcp.station.server import serve


def _serve(host: Host) -> None:
    address = host.parameter("host", "127.0.0.1", "The address to listen on.")
    port = host.parameter("port", DEFAULT_PORT, "The port of the API and the dashboard.")
    simulated = host.parameter("simulated", False, "These are no aircraft.")
    fleet = RosFleet(host)
    # With these, `drone-mcp mcp` joins this stack with no flags.
    folder = StateFolder(host.state_dir)
    folder.create()
    site_file = host.node.get_parameter("site").value
    folder.note(
        site=os.path.abspath(site_file) if site_file else "",  # noqa: PTH100
        vehicles=str(len(host.site.vehicles)),
        ros_domain_id=os.environ.get("ROS_DOMAIN_ID", "0"),
        ros_namespace=host.node.get_namespace(),
    )
    with host.spinning():
        if not host.signals:
            serve(host.site, fleet, host.state_dir, host=address, port=port, simulated=simulated)


def main() -> None:
    run("station", _serve)


if __name__ == "__main__":
    main()
