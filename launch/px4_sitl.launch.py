"""PX4 SITL and MAVROS for each vehicle, and the whole stack."""

from launch import LaunchDescription

from drone_mcp.bringup.actions import describe, sitl_actions
from drone_mcp.bringup.arguments import STATION


def generate_launch_description() -> LaunchDescription:
    return describe(
        lambda arguments: sitl_actions(arguments, "px4"),
        *STATION,
        "sitl",
        "fcu_url",
        "ardupilot_sitl",
    )
