"""Rules 7 to 9: pilots, dead nodes and silence."""

import math

import pytest

from support.missions import route
from support.rig import Field, envelope, leg


def kill(field, node):
    (field if node in ("station", "mission") else field["drone1"]).dead.add(node)


@pytest.mark.parametrize("node", ["vehicle", "safety", "mission"])
def test_a_vehicle_stops_within_its_allowance_when_a_node_dies(autopilot, node):
    field = Field(autopilot)
    field.cruise()
    at_m, limits = field.truth()[1], field.site.limits
    kill(field, node)
    field.run(20)
    assert field.farthest_north() - at_m < limits.stopping_distance(5) + limits.tolerance(5)
    assert field.speed() < 0.6
    # From the ground, a dead safety node looks like a gap for as long as a gap may last.
    assert field.status("drone1").paused == ("link" if node == "safety" else "")
    field.run(15)
    assert field.status("drone1").outcome == "failed"


@pytest.mark.parametrize("node", ["safety", "mission", "station"])
def test_after_a_loss_it_holds_and_then_lands(autopilot, node):
    field = Field(autopilot)
    field.cruise()
    kill(field, node)
    field.run(25)
    assert field.truth()[2] > 9
    field.wait(lambda: not field.armed(), 90)
    assert field.farthest_north() < 62


@pytest.mark.parametrize("node", ["vehicle", "safety"])
@pytest.mark.parametrize("down_s", [0, 5])
def test_nothing_resumes_after_a_restart(autopilot, node, down_s):
    field = Field(autopilot)
    field.cruise()
    kill(field, node)
    field.run(down_s)
    field["drone1"].restart(node)
    field.run(100)
    assert field.farthest_north() < 56
    assert not field.status("drone1").cleared
    assert field.status("drone1").activity == "parked"


def test_a_restarted_vehicle_node_does_not_take_off_on_an_old_command(autopilot):
    field = Field(autopilot)
    field.fly(route(leg("drone1", (0, 40, 10))))
    field["drone1"].link.set_armed, arm = (lambda armed: None), field["drone1"].link.set_armed
    field.run(0.4)
    field["drone1"].link.set_armed = arm
    field["drone1"].restart("vehicle")
    assert not field.run(30, field.armed)


def test_a_restarted_station_does_not_renew_the_old_lease():
    field = Field()
    field.cruise()
    field.leases.clear()
    assert field.wait_outcomes() == ["failed"]
    assert field.findings() == ["lost_station"]


def test_an_operators_hold_lasts_while_the_station_is_there():
    field = Field()
    field.cruise()
    field.stop("hold")
    field.run(90)
    assert field.status("drone1").activity == "holding"
    kill(field, "station")
    field.wait(lambda: not field.armed(), 80)


def test_return_works_with_the_station_down(autopilot):
    field = Field(autopilot)
    field.cruise()
    kill(field, "station")
    field.run(5)
    field.stop("return", source="agent")
    field.wait_activity("parked")
    assert math.hypot(*field.truth()) < 1.5


def test_a_pilots_mode_silences_every_source_until_an_operator_takes_over(autopilot):
    field = Field(autopilot, 2)
    field.cruise()
    field.inject("pilot_mode")
    pilots_mode, sent = field.mode(), []
    assert field.wait_outcomes() == ["failed", "aborted"]
    link = field["drone1"].link
    send, link.send_setpoint = link.send_setpoint, lambda *setpoint: sent.append(setpoint)
    for action in ("hold", "land", "return"):
        assert field.stop(action).code == "pilot_in_control"
    assert field.goto(0, 0, 10).code == "pilot_in_control"
    assert field.critical("take_control", source="agent").code == "tier"
    field.run(90)
    assert (field.mode(), sent) == (pilots_mode, [])

    link.send_setpoint = send
    assert field.critical("take_control").accepted
    field.run(5)
    assert field.mode() in ("GUIDED", "OFFBOARD")
    assert field.stop("land").accepted
    field.wait_activity("parked", "drone1")


def test_a_pilot_who_interrupts_our_landing_keeps_the_vehicle(autopilot):
    field = Field(autopilot)
    field.hover_in_envelope()
    field.stop("land")
    field.wait(lambda: field.truth()[2] < 7)
    field.inject("pilot_mode")
    pilots_mode = field.mode()
    field.run(20)
    assert (field.mode(), field.status("drone1").activity) == (pilots_mode, "pilot")


def test_unknown_counts_as_airborne(autopilot):
    field = Field(autopilot)
    field.inject("link_lost")
    field.run(15)
    status = field.status("drone1")
    assert (status.airborne, status.ready) == (True, False)
    assert field.stop("disarm").code == "airborne"
    assert field.stop("land").code == "unreachable"


def test_a_vehicle_gets_out_from_under_a_lost_one(autopilot):
    field = Field(autopilot, 2).stack(20, 8)
    field.inject("link_lost")
    field.assert_ended_well()
    assert "near_lost_vehicle" in field.findings()


def test_a_vehicle_gets_out_from_under_one_that_a_pilot_has(autopilot):
    field = Field(autopilot, 2).stack(20, 8)
    field.inject("pilot_mode", mode="LAND" if autopilot == "ardupilot" else "AUTO.LAND")
    field.assert_ended_well()


def test_a_vehicle_lost_as_it_lifts_off_reserves_the_air_that_it_climbs_into():
    field = Field()
    field.fly(route(leg("drone1", (0, 40, 10))))
    field.wait(lambda: field.truth()[2] > 0.05)
    field.inject("link_lost")
    field.run(8)
    assert field.truth()[2] > 2.5
    assert any(
        s.distance(field.truth(), field.truth()) < 0.5 for s in field.traffic.claims(field.now_s)
    )


@pytest.mark.parametrize("nodes", [["vehicle"], ["safety"], ["vehicle", "safety"]])
def test_a_restart_without_a_fix_does_not_put_a_vehicle_back_on_its_pad(nodes):
    field = Field()
    field.cruise(speed=2)
    field.inject("fix_lost")
    field.run(0.5)
    for node in nodes:
        field["drone1"].restart(node)
    field.run(3)
    status = field.status("drone1")
    assert not status.located
    assert math.dist(status.position, field.truth()) < 5


def test_the_vehicle_node_brakes_by_itself_after_three_tenths_of_a_second(autopilot):
    field = Field(autopilot)
    field.cruise()
    sent = []
    kill(field, "safety")
    field["drone1"].link.send_setpoint = lambda motion, _: sent.append((field.now_s, motion))
    killed_s = field.now_s
    field.run(1)
    braked_s = next(time_s for time_s, motion in sent if motion.acceleration[1] < -1.5)
    assert 0.25 < braked_s - killed_s < 0.4


def test_px4_is_never_armed_on_an_old_setpoint():
    field = Field("px4")
    field.hover_in_envelope()
    field.stop("land")
    field.wait_activity("parked")
    field.fly(envelope(source="autonomy"))
    assert field["drone1"].command_filter.arm(field.now_s, "autonomy", True).accepted
    field.wait(field.armed, 10)
    assert not field.run(10, lambda: field.truth()[2] > 0)
