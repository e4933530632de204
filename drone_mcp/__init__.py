"""Lets AI agents fly ArduPilot and PX4 drones over MCP, once a person has approved."""

import os
import pkgutil
import sys

from drone_mcp import _released

# The generated `msg` and `srv` are installed apart from a checkout, which would hide them.
__path__ = pkgutil.extend_path(__path__, __name__)
_released.install()

# Whoever can join the ROS graph can fly, so the graph stays on this machine unless told otherwise.
os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
# The ROS wheels install into the environment's prefix and have no script to source.
os.environ.setdefault("AMENT_PREFIX_PATH", sys.prefix)
