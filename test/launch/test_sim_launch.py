"""sim.launch.py comes up, flies the gated mission, and lands what is flying when it is ended."""

import threading
import unittest
from contextlib import suppress

import httpx
import pytest

from support.launching import STACK, Launched, fly_the_gated_mission, post_shutdown_test
from support.missions import flight, route
from support.waiting import wait_for


@pytest.mark.launch_test
def generate_test_description():
    launched = Launched()
    return launched.description(launched.include("sim", vehicles=2, speedup=5, autopilot="px4"))


class TestWhileRunning(unittest.TestCase):
    def test_it_flies_the_gated_mission(self, launched):
        clients = launched.when_ready()
        fly_the_gated_mission(clients)

        # Leaves a vehicle in the air, and watches it for as long as the station answers.
        clients.until_parked()
        clients.fly(route(flight("drone1", (0, 150, 8))))

        def height():
            launched.last_height_m = clients.vehicle("drone1")["alt_m"]
            return launched.last_height_m

        def watch():
            with suppress(httpx.HTTPError):
                wait_for(lambda: height() is None, "the station's end")

        wait_for(lambda: height() > 7, "the second take-off")
        threading.Thread(target=watch, daemon=True).start()


@post_shutdown_test()
class TestAfterShutdown(unittest.TestCase):
    def test_the_safety_node_ends_first_and_all_end_cleanly(self, launched):
        assert launched.assert_clean_exits("simulator", *STACK)[0] == "safety"

    def test_what_was_flying_came_down(self, launched):
        assert launched.last_height_m < 2
