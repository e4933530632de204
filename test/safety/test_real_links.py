"""What a real radio, a ground station or a real receiver does to the vehicle node."""

import pytest

from drone_mcp.sim.messages import Stream
from support.missions import route
from support.rig import Field, envelope, leg


def lose_first(monkeypatch, link, command, count=1):
    """Gives a list that grows with every call."""
    send, calls = getattr(link, command), []

    def lossy(*arguments):
        calls.append(arguments)
        if len(calls) > count:
            send(*arguments)

    monkeypatch.setattr(link, command, lossy)
    return calls


def test_a_lost_kill_is_sent_again_until_the_motors_stop(autopilot, monkeypatch):
    field = Field(autopilot)
    field.hover_in_envelope()
    calls = lose_first(monkeypatch, field["drone1"].link, "force_disarm", 2)
    assert field.critical("kill").accepted
    field.wait(lambda: not field.armed(), 3)
    field.run(12)
    assert len(calls) == 3


def test_a_kill_that_a_long_gap_swallows_ends_in_a_landing(autopilot):
    field = Field(autopilot)
    field.hover_in_envelope()
    field.gap(12)
    field.critical("kill")
    field.assert_ended_well()


def test_a_lost_take_off_is_sent_again(monkeypatch):
    field = Field("ardupilot")
    calls = lose_first(monkeypatch, field["drone1"].link, "take_off")
    field.fly(route(leg("drone1", (0, 10, 5))))
    assert field.wait_outcomes() == ["completed"]
    assert len(calls) == 2


@pytest.mark.parametrize("radio_is_slow", [False, True])
def test_a_pose_that_slows_down_is_asked_for_again_and_warned_of(radio_is_slow, monkeypatch):
    field = Field()
    unit = field["drone1"]
    field.run(6)
    calls = lose_first(monkeypatch, unit.link, "request_message", 99 * radio_is_slow)
    unit.aircraft.mavros.set_message_interval(Stream.LOCAL_POSITION, 2)
    field.run(10)
    warned = [warning.code for warning in unit.driver.telemetry.warnings(field.now_s)]
    assert (Stream.LOCAL_POSITION, 20) in calls
    assert warned == ["slow_telemetry"] * radio_is_slow


def test_a_take_off_that_meets_a_disarming_fails_at_once_and_does_not_arm_again():
    field = Field()
    field.fly(envelope(source="autonomy"))
    unit = field["drone1"]
    assert unit.command_filter.arm(field.now_s, "autonomy", True).accepted
    field.wait(lambda: field.status("drone1").armed)
    field.wait(lambda: not field.armed())
    assert field.status("drone1").armed, "the heartbeat has yet to tell"
    assert unit.command_filter.takeoff(field.now_s, "autonomy", "", 5).accepted
    field.wait(lambda: field.status("drone1").outcome, 3)
    assert "It disarmed before it took off." in field.status("drone1").reason
    assert not field.run(15, until=field.armed)


@pytest.mark.parametrize("speed_mps", [0.1, 0.3, 0.8])
def test_a_link_that_dies_as_it_brakes_from_a_creep_does_not_send_it_backwards(speed_mps):
    field = Field("ardupilot")
    field.fly(route(leg("drone1", (0, 0, 5), (0, 20, 5), speed=speed_mps)))
    field.wait(lambda: field.truth()[1] > 3)
    field.stop("hold")
    field.run(0.05)
    field.gap(20)
    stopped_m, seen = field.truth()[1], len(field.tracks["drone1"])
    field.run(10)
    back_m = stopped_m - min(north_m for _, north_m, _ in field.tracks["drone1"][seen:])
    assert back_m < field.site.limits.tolerance_m


def test_the_mode_that_px4_goes_back_to_on_a_forced_disarm_is_no_pilots(monkeypatch):
    """It still reports being in the air for a moment, as its land detector never fired."""
    field = Field("px4")
    field.fly(route(leg("drone1", (0, 0, 5), finish="land")))
    field.wait(lambda: field.mode() == "AUTO.LAND" and field.truth()[2] < 0.5)
    monkeypatch.setattr(field["drone1"].driver.telemetry, "airborne", lambda now_s: True)
    field.critical("kill")
    field.wait(lambda: not field.armed(), 1)
    field.inject("pilot_mode")
    assert field.mode() != "AUTO.LAND"
    field.run(3)
    monkeypatch.undo()
    field.wait_activity("parked")
    assert "pilot_in_control" not in field.findings()
