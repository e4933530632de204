"""The SITL launch files fly the gated mission on real autopilots, through real MAVROS."""

import os
import unittest

import pytest

from support.launching import (
    STACK,
    Launched,
    fly_the_gated_mission,
    parametrize,
    post_shutdown_test,
)

BINARIES = {name: os.environ.get(name.upper()) for name in ("ardupilot_sitl", "px4_sitl")}
FILES = [name for name, binary in BINARIES.items() if binary]
if not FILES:
    pytest.skip("neither ARDUPILOT_SITL nor PX4_SITL names a binary", allow_module_level=True)


@pytest.mark.launch_test
@pytest.mark.timeout(600)
@parametrize("file", FILES)
def generate_test_description(file):
    launched = Launched()
    return launched.description(launched.include(file, vehicles=2, sitl=BINARIES[file]))


class TestWhileRunning(unittest.TestCase):
    def test_it_flies_the_gated_mission(self, launched):
        fly_the_gated_mission(launched.when_ready())


@post_shutdown_test()
class TestAfterShutdown(unittest.TestCase):
    def test_all_end_cleanly(self, launched):
        links = [f"drone{n}_{part}" for n in (1, 2) for part in ("sitl", "mavros")]
        launched.assert_clean_exits(*links, *STACK)
