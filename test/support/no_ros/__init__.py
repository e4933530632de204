"""The environment of a process that is to find no ROS."""

import os
from pathlib import Path

ROS = ("rclpy", "mavros_msgs", "geometry_msgs", "drone_mcp.msg", "drone_mcp.srv")
LINUX_ONLY = (
    "drone_mcp.cli.processes",
    "drone_mcp.cli.forks",
    "drone_mcp.bringup",
    "drone_mcp.agent",
)
_PATH = [str(Path(__file__).parent), *filter(None, [os.environ.get("PYTHONPATH")])]
WITHOUT_ROS = {"PYTHONPATH": os.pathsep.join(_PATH), "HIDDEN_MODULES": " ".join(ROS + LINUX_ONLY)}
