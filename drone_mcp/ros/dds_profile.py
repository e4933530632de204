"""Our Fast DDS settings, for the nodes and for a MAVROS that a launch file starts."""

import os

from drone_mcp.resources import config_file


def profile_environment() -> dict[str, str]:
    """Empty when the user has a profile of their own."""
    old, new = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
    if os.environ.get(old) or os.environ.get(new):
        return {}
    if os.environ.get("ROS_DISTRO") == "jazzy":
        return {old: str(config_file("fastdds_jazzy.xml"))}
    return {new: str(config_file("fastdds.xml"))}
