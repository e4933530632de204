"""A mission is interrupted in mid-leg at 5 m/s: by a stop, by a pilot, or by a process dying."""

import math
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import numpy as np
import pytest

from drone_mcp.airspace.limits import Limits
from support.missions import flight, route
from support.waiting import wait_for

pytestmark = pytest.mark.timeout(600)
LIMITS = Limits()
SPEED_MPS, LEG_M, ALT_M = 5, 70, 5
CRUISING_AFTER_M = 22
LANDING_M = 1.5


@pytest.fixture(scope="module")
def field(launch_airfield):
    with launch_airfield() as field:
        yield field


class Leg:
    """Every vehicle flies north or south, from where it is, until all are cruising."""

    def __init__(self, field):
        field.make_ready()
        self._field, tracks = field, field.tracks
        starts = [track.estimate.position for track in tracks]
        self._sign = -1 if starts[0][1] > 10 else 1
        flights = (
            flight(
                t.name,
                (east, north + self._sign * LEG_M, ALT_M),
                speed_mps=SPEED_MPS,
                finish="hold",
            )
            for t, (east, north, _) in zip(tracks, starts, strict=True)
        )
        self.mission_id = field.fly(route(*flights))

        def cruising():
            pairs = zip(tracks, starts, strict=True)
            far = all(abs(t.estimate.position[1] - s[1]) > CRUISING_AFTER_M for t, s in pairs)
            return far and all(track.speed_mps > 0.96 * SPEED_MPS for track in tracks)

        wait_for(cruising, "every vehicle to cruise")
        self.interrupted_s = time.monotonic()

    def check_stop(self, report):
        """How far each has flown on, against the stopping path of the site's margins."""
        overruns = []
        for track in self._field.tracks:
            speed_mps = np.linalg.norm(track.truth.at(self.interrupted_s)[3:6])
            allowed_m = LIMITS.stopping_distance(speed_mps)
            flown_m, true_m = self._farthest_m(track.estimate), self._farthest_m(track.truth)
            report(
                f"{track}: from {speed_mps:.1f} m/s stopped in {flown_m:.1f} m (true {true_m:.1f}) "
                f"of {allowed_m:.1f} allowed, real-time factor "
                f"{track.real_time_factor(self.interrupted_s):.2f}"
            )
            overruns.append(max(flown_m, true_m) - allowed_m)
        assert max(overruns) <= 0

    def _farthest_m(self, series):
        north_m = series.since(self.interrupted_s)[:, 2] - series.at(self.interrupted_s)[1]
        return (self._sign * north_m).max()


def assert_stay(field, duration_s):
    """Watches for a set time, since the point is that nothing happens. They may come down."""
    start_s = time.monotonic()
    time.sleep(duration_s)
    for track in field.tracks:
        places = track.truth.since(start_s)[:, 1:3]
        assert np.linalg.norm(places - places[0], axis=1).max() < 2 * LIMITS.tolerance_m, str(track)


def each(field, tool):
    """At once, or the second vehicle would be braking already for the first one's stop."""
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda track: field.tool(tool, vehicle=track.name), field.tracks))


@pytest.mark.parametrize("stop", ["abort", "hold"])
def test_a_stop_leaves_them_hovering(field, report, stop):
    leg = Leg(field)
    if stop == "abort":
        field.tool("abort_mission", mission_id=leg.mission_id)
    else:
        each(field, "hold")
    field.until_still()
    assert_stay(field, 5)
    leg.check_stop(report)
    assert field.ended(leg.mission_id)["status"] == "aborted"
    assert {vehicle["activity"] for vehicle in field.swarm()} == {"holding"}
    assert all(abs(t.truth.position[2] - ALT_M) < 1.5 * LIMITS.tolerance_m for t in field.tracks)


def test_return_brakes_and_lands_on_the_pads(field, report):
    leg = Leg(field)
    each(field, "return_home")
    # The way home can lead on along the leg, so the stop is measured before it begins.
    stopped_s = {}

    def stopped():
        for track in field.tracks:
            if track.speed_mps < 0.5:
                stopped_s.setdefault(track.name, time.monotonic())
        return len(stopped_s) == len(field.tracks)

    wait_for(stopped, "every vehicle to stop")
    leg.check_stop(report)
    field.until_down()
    for track in field.tracks:
        misses = [math.dist(s.position[:2], track.pad) for s in (track.estimate, track.truth)]
        report(f"{track}: landed {misses[0]:.2f} m from its pad (true {misses[1]:.2f})")
        assert max(misses) <= LANDING_M
    assert field.ended(leg.mission_id)["status"] == "aborted"


def test_land_all_brakes_and_lands_there(field, report):
    leg = Leg(field)
    field.tool("land_all")
    field.until_down()
    leg.check_stop(report)
    field.until_all("parked")
    assert field.ended(leg.mission_id)["status"] == "aborted"


def test_we_yield_to_a_pilot_and_never_switch_back(field, report):
    leg = Leg(field)
    ours = {track.name: track.heartbeats[-1][1] for track in field.tracks}
    for link in field.links.values():
        link.take_over()
    field.until_all("pilot")
    field.until_still()
    for track in field.tracks:
        for tool in ("hold", "return_home", "land"):
            assert "pilot_in_control" in field.refusal(tool, vehicle=track.name)
    # Past the time after which a hold of ours would have become a landing.
    assert_stay(field, LIMITS.land_after_s + 5)

    for track in field.tracks:
        modes = [mode for mode, _ in groupby(track.modes_since(leg.interrupted_s - 3))]
        streamed_s = track.streamed.samples[-1][0] - leg.interrupted_s
        report(f"{track}: stayed in {track.mode}; our last setpoint came after {streamed_s:.1f} s")
        assert modes == [ours[track.name], modes[-1]]
        assert track.armed
        assert streamed_s < 3
    assert field.ended(leg.mission_id)["status"] == "failed"

    for track in field.tracks:
        field.take_control(track.name)
    wait_for(lambda: all(t.heartbeats[-1][1] == ours[t.name] for t in field.tracks), "our modes")
    field.until_all("holding")


@pytest.mark.parametrize(
    "program",
    ["drone_mcp/safety", "drone_mcp/vehicle", "mavros/mavros_node"],
    ids=["safety", "vehicle", "mavros"],
)
def test_a_process_dies_and_comes_back_and_nothing_resumes(field, report, program):
    killed = field.pids(program)
    assert killed
    leg = Leg(field)
    for pid in killed:
        os.kill(pid, signal.SIGKILL)
    wait_for(lambda: len(set(field.pids(program)) - set(killed)) == len(killed), "the restart")
    # Rule 8 lands them, and by rule 7 PX4's failsafe is no pilot.
    wait_for(lambda: any(v["activity"] != "flying" for v in field.swarm()), "the loss to show")
    field.until_all("parked")
    field.until_still()
    assert_stay(field, 5)

    for track, vehicle in zip(field.tracks, field.swarm(), strict=True):
        report(f"{track}: ends as {vehicle['activity']}, in {track.mode}")
        assert not vehicle["cleared"]
        assert not track.armed
        # Left to themselves both autopilots come part of the way back, but only along the leg.
        east_m = track.truth.since(leg.interrupted_s)[:, 1]
        assert abs(east_m - east_m[0]).max() < LIMITS.tolerance(SPEED_MPS)
    leg.check_stop(report)
    assert field.ended(leg.mission_id)["status"] == "failed"
