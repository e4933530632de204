"""Surveys and orbits are flown through their turns, with the nose where it was planned."""

import time

import numpy as np
import pytest

from drone_mcp.airspace.limits import Limits
from support.missions import at, ring

pytestmark = pytest.mark.timeout(600)
SURVEY = {"kind": "survey", "spacing_m": 12, "speed_mps": 5, "heading_deg": 90}
SURVEY["area"] = ring((0, 6), (50, 6), (50, 42), (0, 42))
ORBIT = {"kind": "orbit", "center": at(0, 40), "radius_m": 25, "speed_mps": 4}
# By the autopilot's own compass, whose error no setpoint can correct: PX4's reaches 10 degrees.
STEADY_DEG, TURNING_DEG, LAG_S = 4, 10, 0.6
SETTLES_S = 2


@pytest.fixture(scope="module", params=["ardupilot", "px4"])
def field(request, launch_airfield):
    with launch_airfield(request.param) as field:
        yield field


@pytest.mark.parametrize("body", [SURVEY, ORBIT], ids=lambda body: body["kind"])
def test_a_pattern_is_tracked_through_its_turns(field, report, body):
    field.make_ready()
    (track,), start_s = field.tracks, time.monotonic()
    mission_id = field.fly(body | {"vehicles": [track.name], "alt_m": 6})
    field.finish(mission_id)
    field.until_down()
    plan_id = field.get(f"/api/missions/{mission_id}")["plan_id"]
    (path,) = field.get(f"/api/mission-plans/{plan_id}")["preview"]["paths"]

    planned = track.planned.since(start_s)
    streamed = planned[planned[:, 3] > 3.001]
    truth = track.truth.since(streamed[0, 0], streamed[-1, 0])
    wanted = track.planned.at(truth[:, 0])
    off_m = np.linalg.norm(truth[:, 1:4] - wanted[:, :3], axis=1).max()

    times, degrees = np.array(path["headings"]).T
    nose = np.interp(wanted[:, 4], times, degrees)
    when_s, believed = track.compass.since(start_s).T
    believed = np.interp(truth[:, 0], when_s, np.unwrap(believed, period=360))
    off_deg, compass_deg = (abs((believed - h + 180) % 360 - 180) for h in (nose, truth[:, 7]))
    # It may have pointed anywhere at lift-off, and has half a turn's time to come round.
    begun = wanted[:, 4] > times[0] + 180 / Limits().yaw_rate_dps + 1
    lagged_deg = abs(nose - np.interp(wanted[:, 4] - LAG_S, times, degrees))
    steady = begun & (abs(nose - np.interp(wanted[:, 4] - SETTLES_S, times, degrees)) < 1e-6)
    # Both of the survey's turns, or nearly all of the lap.
    working = abs(path["return_start_s"] - 21 - wanted[:, 4]) < 18
    slowest_mps = np.linalg.norm(truth[working, 4:7], axis=1).min()
    flown_s, planned_s = (streamed[-1] - streamed[0])[[0, 5]]
    report(
        f"{track}: worst error {off_m:.2f} m; nose up to {off_deg[begun].max():.1f} degrees off, "
        f"and {off_deg[steady].max():.1f} on a steady heading, by a compass that is up to "
        f"{compass_deg.max():.1f} off; slowest {slowest_mps:.1f} m/s; "
        f"{flown_s:.1f} s for {planned_s:.1f} s of the plan; "
        f"real-time factor {track.real_time_factor(start_s):.2f}"
    )
    assert off_m <= Limits().tolerance(body["speed_mps"])
    assert slowest_mps > 0.5
    assert off_deg[steady].max() <= STEADY_DEG
    assert (off_deg - lagged_deg)[begun].max() <= TURNING_DEG
