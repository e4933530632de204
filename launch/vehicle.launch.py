"""The vehicle and safety nodes, beside a MAVROS that is already there."""

from launch import LaunchDescription

from drone_mcp.bringup.actions import describe, stack_actions
from drone_mcp.bringup.arguments import Arguments


def build(arguments: Arguments) -> list[object]:
    return stack_actions(arguments, arguments.stack_options(), ["vehicle"])


def generate_launch_description() -> LaunchDescription:
    return describe(build, "vehicle", "autopilot")
