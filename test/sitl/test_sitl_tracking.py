"""Two vehicles fly a gated mission inside the tracking tolerance, and land where it ends."""

import math
import time

import numpy as np
import pytest

from drone_mcp.airspace.limits import Limits
from support.missions import flight, route

pytestmark = pytest.mark.timeout(600)
LANDING_M = 1.5
ALT_M = 6
# At 1 m/s², 5 m/s takes 25 m to reach and to lose again.
SIDE_M = {2: 12, 5: 40}


@pytest.fixture(
    scope="module",
    params=[("ardupilot", "ardupilot"), ("px4", "px4"), ("ardupilot", "px4")],
    ids=["ardupilot", "px4", "mixed"],
)
def field(request, launch_airfield):
    with launch_airfield(*request.param) as field:
        yield field


def triangle(track, speed_mps):
    """North, a right angle, and home by the long side."""
    east_m, side_m = track.pad[0], SIDE_M[speed_mps]
    corners = (east_m, side_m, ALT_M), (east_m + side_m, side_m, ALT_M), (east_m, 0, ALT_M)
    return flight(track.name, *corners, speed_mps=speed_mps, finish="land")


def worst_error_m(track, series, start_s):
    """From the approved position at the same moment, over all that is streamed."""
    planned = track.planned.since(start_s)
    streamed_s = planned[planned[:, 3] > 3.001, 0]
    rows = series.since(streamed_s[0], streamed_s[-1])
    return np.linalg.norm(rows[:, 1:4] - track.planned.at(rows[:, 0])[:, :3], axis=1).max()


@pytest.mark.parametrize("speed_mps", [2, 5])
def test_two_vehicles_track_the_approved_mission(field, report, speed_mps):
    field.make_ready()
    assert "refused: no_clearance" in field.refusal("takeoff", vehicle="drone1", alt_m=5)
    start_s = time.monotonic()
    field.finish(field.fly(route(*(triangle(track, speed_mps) for track in field.tracks))))
    field.until_down()

    errors, misses, peaks = [], [], []
    for track in field.tracks:
        sources = track.estimate, track.truth
        errors += [worst_error_m(track, series, start_s) for series in sources]
        misses += [math.dist(series.position[:2], track.pad) for series in sources]
        peaks.append(np.linalg.norm(track.truth.since(start_s)[:, 4:7], axis=1).max())
        planned = track.planned.since(start_s)
        report(
            f"{track}: worst error {errors[-2]:.2f} m (true {errors[-1]:.2f}), landed "
            f"{misses[-2]:.2f} m off (true {misses[-1]:.2f}), peak {peaks[-1]:.1f} m/s, slowest "
            f"mission clock {planned[planned[:, 3] > ALT_M - 0.01, 4].min():.2f}, "
            f"real-time factor {track.real_time_factor(start_s):.2f}"
        )
    assert min(peaks) > 0.95 * speed_mps
    assert max(errors) <= Limits().tolerance(speed_mps)
    assert max(misses) <= LANDING_M
