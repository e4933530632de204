"""The station, the mission runner, the MCP server and the markers."""

from launch import LaunchDescription

from drone_mcp.bringup.actions import describe, stack_actions
from drone_mcp.bringup.arguments import STATION, Arguments


def build(arguments: Arguments) -> list[object]:
    return stack_actions(arguments, arguments.stack_options(), ["station"])


def generate_launch_description() -> LaunchDescription:
    return describe(build, *STATION, "autopilot")
