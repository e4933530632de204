"""vehicle.launch.py and station.launch.py inside someone else's launch file, under a namespace."""

import unittest

import pytest

from support.launching import STACK, Launched, fly_the_gated_mission, post_shutdown_test
from support.stack import site_with


@pytest.mark.launch_test
def generate_test_description():
    from launch.actions import GroupAction
    from launch_ros.actions import Node, PushRosNamespace

    launched = Launched()
    site = site_with(launched.folder)
    # Stands in for a MAVROS that is already there, which ours find only in the right namespace.
    mavros = Node(
        package="drone_mcp",
        executable="simulator",
        namespace="farm",
        parameters=[{"site": str(site)}],
    )
    theirs = [
        PushRosNamespace("farm"),
        launched.include("vehicle", site=site, vehicle="drone1"),
        launched.include("station", site=site),
    ]
    second_computer = launched.include("vehicle", site=site, vehicle="drone2", namespace="farm")
    return launched.description(mavros, GroupAction(theirs), second_computer)


class TestWhileRunning(unittest.TestCase):
    def test_it_flies_the_gated_mission(self, launched):
        fly_the_gated_mission(launched.when_ready())


@post_shutdown_test()
class TestAfterShutdown(unittest.TestCase):
    def test_all_end_cleanly(self, launched):
        # The site has no cameras, so no camera node starts.
        stack = (name for name in STACK if name != "camera")
        launched.assert_clean_exits("simulator", "vehicle", "safety", *stack)
