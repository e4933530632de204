"""A stop during the lift-off, which the autopilot flies by itself."""

import time

import numpy as np
import pytest

from drone_mcp.airspace.limits import Limits
from support.missions import flight, route
from support.waiting import wait_for

pytestmark = pytest.mark.timeout(600)
LIMITS = Limits()
LIFT_M = 3


@pytest.fixture(scope="module")
def field(launch_airfield):
    with launch_airfield() as field:
        yield field


def hold_when(field, track, reached):
    """Gives the time of the stop."""
    field.make_ready()
    mission_id = field.fly(route(flight(track.name, (track.pad[0], 20, 10), finish="land")))
    wait_for(reached, "the moment to stop")
    field.tool("hold", vehicle=track.name)
    stopped_s = time.monotonic()
    assert field.ended(mission_id)["status"] == "aborted"
    return stopped_s


def test_a_hold_just_after_arming_keeps_it_on_the_ground(field, report):
    for track in field.tracks:
        stopped_s = hold_when(field, track, lambda t=track: t.armed)
        field.until_all("parked")
        highest_m = track.truth.since(stopped_s)[:, 3].max()
        report(f"{track}: rose {highest_m:.2f} m, and disarmed")
        assert highest_m < LIMITS.tolerance_m
        field.until_down()


def test_a_hold_in_the_climb_stays_in_the_column_that_was_reserved(field, report):
    for track in field.tracks:
        stopped_s = hold_when(field, track, lambda t=track: t.estimate.position[2] > 0.7)
        field.until_still(5)
        rows = track.truth.since(stopped_s)
        sideways_m = np.linalg.norm(rows[:, 1:3] - rows[0, 1:3], axis=1).max()
        report(
            f"{track}: stopped at {rows[0, 3]:.2f} m, climbing at {rows[0, 6]:.1f} m/s; peaked at "
            f"{rows[:, 3].max():.2f} m and hovers at {rows[-1, 3]:.2f} m"
        )
        assert rows[0, 3] < LIFT_M - 0.5, "the stop came too late to show anything"
        assert rows[:, 3].max() < LIFT_M + LIMITS.tolerance_m
        assert sideways_m < 2 * LIMITS.tolerance_m
        assert field.vehicle(track.name)["activity"] == "holding"
        field.tool("land", vehicle=track.name)
        field.until_all("parked")
