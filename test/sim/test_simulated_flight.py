"""Tracking, stopping and the autopilots' own fences, against figures measured on the real ones."""

import math

import pytest

from drone_mcp.sim.messages import FenceItem, Landed, LocalSetpoint
from sim.bench import STILL, Bench, worst_tracking_error

FENCED = {
    "ardupilot": {"FENCE_ENABLE": 1, "FENCE_TYPE": 5, "FENCE_ALT_MAX": 30.0},
    "px4": {"GF_MAX_VER_DIST": 30.0},
}


def fenced(autopilot, half_m=30.0):
    bench = Bench(autopilot, parameters=FENCED[autopilot])
    assert bench.mavros.push_fence(bench.square_fence(half_m)).success
    return bench.hover()


@pytest.mark.parametrize(
    ("autopilot", "speed_mps", "fields", "measured_m"),
    [
        ("ardupilot", 2, {}, 0.89),
        ("ardupilot", 5, {}, 1.78),
        ("ardupilot", 2, {"velocity": False}, 2.86),
        ("ardupilot", 5, {"velocity": False}, 10.0),
        ("ardupilot", 5, {"acceleration": True}, 0.61),
        ("px4", 2, {}, 1.5),
        ("px4", 5, {}, 2.8),
        ("px4", 2, {"velocity": False}, 3.7),
        ("px4", 5, {"velocity": False}, 7.4),
        ("px4", 2, {"acceleration": True}, 1.3),
        ("px4", 5, {"acceleration": True}, 2.4),
    ],
)
def test_it_tracks_a_square_as_badly_as_the_real_one(autopilot, speed_mps, fields, measured_m):
    worst_m = worst_tracking_error(Bench(autopilot).hover(), speed_mps, **fields)
    assert worst_m == pytest.approx(measured_m, rel=0.2)


@pytest.mark.parametrize(
    ("autopilot", "parameters", "asked", "measured_m", "mode"),
    [
        ("ardupilot", {}, None, 22.0, "GUIDED"),
        ("ardupilot", {"GUID_TIMEOUT": 1.0}, None, 11.9, "GUIDED"),
        ("ardupilot", {}, "BRAKE", 9.6, "BRAKE"),
        ("ardupilot", {}, "LOITER", 6.9, "LOITER"),
        ("ardupilot", {}, "LAND", 7.6, "LAND"),
        ("px4", {}, None, 9.2, "AUTO.RTL"),
        ("px4", {"COM_OBL_RC_ACT": 5}, None, 11.7, "AUTO.LOITER"),
        ("px4", {}, "AUTO.LOITER", 9.2, "AUTO.LOITER"),
    ],
)
def test_it_flies_on_as_far_as_the_real_one(autopilot, parameters, asked, measured_m, mode):
    bench = Bench(autopilot, parameters=parameters).hover()
    bench.cruise()
    if asked:
        bench.mavros.set_mode(asked)
    assert bench.overrun(8)[0] == pytest.approx(measured_m, rel=0.1)
    assert bench.state.mode == mode


def test_ardupilot_flies_back_after_its_stream_has_timed_out():
    bench = Bench("ardupilot").hover()
    bench.cruise()
    assert bench.overrun(15)[1] == pytest.approx(15.0, abs=0.5)


def test_ardupilot_sinks_in_loiter():
    bench = Bench("ardupilot").hover(20)
    bench.mavros.set_mode("LOITER")
    bench.run(6)
    assert 20 - bench.pose[2] == pytest.approx(12.7, abs=1.0)


def test_one_setpoint_ends_ardupilots_climb():
    bench = Bench("ardupilot")
    bench.mavros.set_mode("GUIDED")
    bench.mavros.arming(True)
    bench.mavros.takeoff(10)
    bench.run(10, until=lambda: bench.pose[2] > 3)
    bench.run(0.2, LocalSetpoint((0, 0, 4)))
    assert bench.landed == Landed.IN_AIR
    bench.run(15)
    assert max(alt_m for _, _, alt_m in bench.track) == pytest.approx(6.8, abs=1.0)
    assert bench.pose[2] == pytest.approx(4, abs=0.1)


def test_px4_takes_off_to_a_height_above_sea_level():
    bench = Bench("px4")
    bench.mavros.arming(True)
    assert bench.mavros.takeoff(498).success
    bench.run(5, until=lambda: bench.landed == Landed.TAKEOFF)
    bench.run(25)
    assert (bench.state.mode, bench.pose[2]) == ("AUTO.LOITER", pytest.approx(10, abs=0.7))


def test_px4_lifts_off_at_once_when_armed_on_an_old_setpoint():
    bench, old = Bench("px4").hover(3), LocalSetpoint((0, 0, 10), STILL)
    bench.mavros.land()
    bench.run(40, old, until=lambda: not bench.state.armed)
    assert bench.state.mode == "OFFBOARD"
    assert bench.mavros.arming(True).success
    bench.run(10, old, until=lambda: bench.pose[2] > 5)


@pytest.mark.parametrize(
    ("autopilot", "beyond_m", "mode"), [("ardupilot", 6.6, "RTL"), ("px4", 8.5, "AUTO.LOITER")]
)
def test_the_autopilots_fence_acts_only_after_the_crossing(autopilot, beyond_m, mode):
    bench = fenced(autopilot)
    bench.cruise(seconds=13)
    assert max(east_m for east_m, _, _ in bench.track) - 30 == pytest.approx(beyond_m, rel=0.2)
    assert bench.state.mode == mode


def test_ardupilot_drops_a_target_outside_its_fence_without_a_word():
    bench = fenced("ardupilot")
    said = list(bench.texts)
    for target in [(40, 0, 10), (0, 0, 35)]:
        bench.run(5, LocalSetpoint(target))
    assert math.dist(bench.pose, (0, 0, 10)) < 0.2
    assert (bench.state.mode, bench.texts) == ("GUIDED", said)


def test_ardupilot_holds_back_only_a_bare_velocity_at_its_fence():
    bench = fenced("ardupilot")
    bench.run(25, LocalSetpoint(None, (5, 0, 0)))
    assert 30 - max(east_m for east_m, _, _ in bench.track) == pytest.approx(1.8, abs=0.7)
    assert bench.state.mode == "GUIDED"


def test_ardupilot_flies_into_an_exclusion_circle_that_lies_before_its_target():
    bench = fenced("ardupilot")
    circle = FenceItem(5004, 5.0, *bench.site.frame.to_lat_lon(15, 0))
    bench.mavros.push_fence([*bench.square_fence(30), circle])
    bench.run(10, LocalSetpoint((27, 0, 10)), until=lambda: bench.state.mode == "RTL")
    assert "Polygon fence breached" in bench.texts
    bench.run(90, until=lambda: not bench.state.armed)
    assert max(alt_m for _, _, alt_m in bench.track) == pytest.approx(15, abs=0.3)
    assert math.hypot(*bench.vehicle.position) < 0.5


def test_px4_does_not_enforce_a_fence_that_leaves_out_home():
    bench = Bench("px4")
    elsewhere = [FenceItem(5003, 20.0, *bench.site.frame.to_lat_lon(25, 0))]
    assert bench.mavros.push_fence(elsewhere).success
    bench.hover().cruise(seconds=14)
    assert (bench.state.mode, bench.pose[0] > 50) == ("OFFBOARD", True)


@pytest.mark.parametrize("autopilot", ["ardupilot", "px4"])
def test_a_seed_decides_the_whole_flight(autopilot):
    def flown(seed):
        return Bench(autopilot, seed=seed, wind_mps=5.0, gps_noise_m=0.5).hover().track

    assert flown(1) == flown(1) != flown(2)


def test_gps_noise_moves_the_vehicle_and_not_its_telemetry():
    bench = Bench("ardupilot", gps_noise_m=1.0).hover()
    hovering = LocalSetpoint((0, 0, 10), STILL)
    bench.run(600, hovering)
    east = [east_m for east_m, _, _ in bench.track]
    assert math.sqrt(sum(x * x for x in east) / len(east)) == pytest.approx(1.0, rel=0.4)
    assert math.dist(bench.pose, (0, 0, 10)) < 0.8
