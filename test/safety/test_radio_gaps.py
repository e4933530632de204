"""Rule 8: a gap in the link to the station pauses a mission. Judged on true positions."""

import math
from functools import partial

import pytest

from drone_mcp.airspace.policy import MonitorPolicy
from drone_mcp.model.lease import LEAST_LEAD_S, Authority, StopRequest
from drone_mcp.safety.clock import LAGGING
from drone_mcp.sim.radio import Radio
from support.missions import ring, route
from support.rig import FENCE_ONLY, Field, envelope, leg


@pytest.fixture(params=["ardupilot", "px4"])
def autopilot(request):
    """PX4 brakes the worse, so it is the one that CI flies."""
    return request.param


def in_trail(autopilot, radio=None, **more):
    """One behind the other at 5 m/s, about as close as a plan may have them."""
    field = Field(autopilot, 2, radio=radio or Radio(), **more)
    flights = (
        leg(name, (east, 0, 10), (east - 150, 0, 10), finish="land")
        for name, east in (("drone1", 0), ("drone2", 10))
    )
    plan = field.fly(route(*flights))
    field.wait(lambda: field.truth()[0] < -40)
    return field, plan


def cut(field, vehicle, duration_s):
    field.radio.cut_off.add(vehicle)
    field.run(duration_s)
    field.radio.cut_off.clear()


def ending(field, within_s=300):
    field.wait(lambda: field.endings, within_s)
    return field.endings["mission-1"]


def kept_apart(field, plan, speed_mps):
    least_m = plan.preview.closest_approach.distance_m - 2 * field.site.limits.tolerance(speed_mps)
    return field.least_separation() >= max(least_m, field.site.limits.separation_m)


@pytest.mark.parametrize(("vehicle", "gap_s"), [("drone1", 3), ("drone1", 12), ("drone2", 12)])
def test_a_gap_pauses_the_mission_and_it_goes_on(autopilot, vehicle, gap_s):
    field, plan = in_trail(autopilot)
    field.radio.cut_off.add(vehicle)
    field.run(2.3)
    assert field.status(vehicle).paused == "link"
    assert all(unit.supervisor.control.reference.velocity[0] > -4 for unit in field.units.values())
    field.run(gap_s - 2.3)
    times_s = [unit.supervisor.clearance.time_s for unit in field.units.values()]
    assert max(times_s) - min(times_s) <= 0.41
    field.radio.cut_off.clear()
    assert ending(field) == ("completed", "")
    assert field.findings() == ["lost_station"]
    assert kept_apart(field, plan, 5)


def test_braking_for_late_packets_and_going_on_stays_well_inside_the_tolerance():
    """ArduCopter is the slower to turn from braking to speeding up."""
    field, plan = in_trail("ardupilot", Radio(loss=0.2, delay_s=0.2, seed=1))
    controls, shares = [unit.supervisor.control for unit in field.units.values()], []

    def ended():
        shares.extend(c.tracking_error_m / c.tolerance_m for c in controls if c.steering)
        return field.endings

    field.wait(ended, 300)
    assert ending(field) == ("completed", "")
    assert max(shares) < LAGGING
    assert kept_apart(field, plan, 5)


def test_short_gaps_one_after_another_do_not_leave_a_vehicle_further_and_further_behind():
    field, plan = in_trail("ardupilot")
    clearances = [unit.supervisor.clearance for unit in field.units.values()]
    for _ in range(15):
        cut(field, "drone1", 1.5)
        field.run(1.5)
        assert abs(clearances[0].time_s - clearances[1].time_s) < 2 * LEAST_LEAD_S
    assert ending(field) == ("completed", "")
    assert kept_apart(field, plan, 5)


def test_it_is_told_when_it_waits_and_when_it_goes_on():
    field, _ = in_trail("ardupilot")
    cut(field, "drone1", 5)
    field.run(2)
    assert [e.code for e in field.events if e.kind != "clearance"] == ["lost_station", "resumed"]


@pytest.mark.parametrize("action", ["hold", "land", "return"])
def test_a_stop_asked_for_in_the_gap_wins(action):
    field, _ = in_trail("ardupilot")
    field.radio.cut_off.add("drone1")
    field.run(6)
    field.ask_stop(StopRequest("drone1", action, "agent", "someone"))
    halted_s = field["drone1"].supervisor.clearance.time_s
    cut(field, "drone1", 3)
    assert ending(field) == ("aborted", f"drone1: {action} by someone")
    assert field["drone1"].supervisor.last_clearance.time_s == halted_s
    field.run(1)
    assert field.status("drone1").activity.startswith(action)
    assert field.status("drone2").activity == "holding"


def test_a_stop_of_another_vehicle_in_the_gap_leaves_both_holding():
    field, _ = in_trail("ardupilot")
    field.radio.cut_off.add("drone1")
    field.run(4)
    field.stop("hold", "drone2")
    cut(field, "drone1", 5)
    field.run(45)
    assert [field.status(name).activity for name in field.units] == ["holding"] * 2
    assert field.status("drone1").outcome == "aborted"


@pytest.mark.parametrize("node", ["station", "mission", "safety", "vehicle"])
def test_a_restart_in_the_gap_ends_it(node):
    field, _ = in_trail("ardupilot")
    field.radio.cut_off.add("drone1")
    field.run(6)
    halted = field.truth()
    if node in ("safety", "vehicle"):
        field.restart(node)
    else:
        field.dead.add(node)
        field.run(1)
        field.dead.clear()
    field.radio.cut_off.clear()
    assert ending(field, 10)[0] == "failed"
    field.run(10)
    assert math.dist(field.truth(), halted) < 2


def test_a_gap_that_lasts_ends_in_a_landing_and_the_others_fly_home(autopilot):
    field = Field(autopilot, 2, radio=Radio())
    field.fly(route(leg("drone1", (-30, 100, 10)), leg("drone2", (40, 100, 10))))
    field.wait(lambda: field.truth()[1] > 50)
    field.radio.cut_off.add("drone1")
    field.run(31)
    assert field.truth()[2] > 9
    assert not field.endings
    field.run(6)
    assert field.truth()[2] < 8
    assert ending(field)[0] == "failed"
    field.assert_ended_well()
    assert math.dist(field.truth("drone2"), (10, 0, 0)) < 1.5


def test_a_site_that_returns_on_a_lost_station_does_not_wait():
    field = Field(radio=Radio(), monitor=MonitorPolicy(lost_station="return"))
    field.cruise()
    cut(field, "drone1", 3)
    assert ending(field, 1)[0] == "failed"
    field.wait_activity("returning")


def test_an_envelope_waits_out_a_gap_too(autopilot):
    field = Field(autopilot, radio=Radio())
    field.hover_in_envelope(box=(-40, -10, 5, 150))
    assert field.goto(-10, 120, 10).accepted
    field.run(6)
    field.radio.cut_off.add("drone1")
    field.run(9)
    assert field.speed() < 0.7
    assert field.goto(-10, 0, 10).code == "paused"
    field.radio.cut_off.clear()
    field.wait(lambda: field.truth()[1] > 119, 40)
    assert field.status("drone1").cleared


def test_a_survey_completes_on_a_bad_link(autopilot):
    field = Field(autopilot, 3, radio=Radio(loss=0.2, delay_s=0.2))
    area = ring((0, 20), (90, 20), (90, 80), (0, 80))
    body = {"kind": "survey", "vehicles": list(field.units), "area": area}
    plan = field.fly(body | {"alt_m": 8, "spacing_m": 15, "speed_mps": 5})
    began_s, gaps = field.now_s, 0
    while not field.run(30, lambda: field.endings):
        cut(field, f"drone{gaps % 3 + 1}", 10)
        gaps += 1
    assert ending(field) == ("completed", "")
    assert kept_apart(field, plan, 5)
    assert gaps > 2
    assert field.now_s - began_s < 1.25 * plan.preview.duration_s + 13 * gaps


def test_px4_keeps_tolerance_to_spare_where_a_gap_halts_it():
    field = Field("px4", radio=Radio())
    field.cruise(speed=4)
    field.run(20)
    control, errors_m = field["drone1"].supervisor.control, []
    field.after_step.append(lambda: errors_m.append(control.tracking_error_m))
    cut(field, "drone1", 8)
    assert field.speed() < 0.7
    assert max(errors_m) < 0.7 * control.limits.tolerance(4)


@pytest.mark.parametrize("gap_s", [1.1, 6])
def test_a_gap_to_the_autopilot_ends_in_a_return_of_all(autopilot, gap_s):
    field = Field(autopilot, 2)
    field.cruise()
    field.gap(gap_s)
    field.assert_ended_well()
    assert ending(field)[0] == "failed"
    assert all(math.dist(field.truth(v.name), v.pad) < 1.5 for v in field.site.vehicles)


def test_no_clock_takes_a_vehicle_far_or_fast():
    field = Field()
    field.cruise()
    field.dead.add("mission")
    unit = field["drone1"]
    heard = unit.supervisor.clearance._aboard._heard
    began_s, forged = heard.time_s, heard._replace(time_s=900.0, rate=50.0, until_s=1e9)
    unit.hear(forged._replace(sequence=10**6))
    field.run(2)
    assert unit.supervisor.clearance.time_s - began_s < 2.2
    assert unit.supervisor.clearance.authority_s - began_s < 6.3
    for bad in (forged._replace(run_id="another"), forged._replace(until_s=math.nan)):
        unit.hear(Authority(*bad)._replace(sequence=10**7))
        assert field.events[-1].kind == "refused"
        field.events.clear()


def test_a_clearance_on_the_ground_is_not_used_in_a_gap():
    field = Field(radio=Radio())
    field.fly(envelope())
    field.radio.cut_off.add("drone1")
    field.run(3)
    assert field["drone1"].command_filter.takeoff(field.now_s, "agent", "agent", 5).code == "paused"


def test_a_vehicle_says_whether_it_hears_the_station():
    field = Field(radio=Radio())
    supervisor = field["drone1"].supervisor
    field.run(0.2)
    assert supervisor.status(field.now_s).hears_station
    field.radio.cut_off.add("drone1")
    field.run(2.5)
    assert not supervisor.status(field.now_s).hears_station
    field.restart("safety")
    assert not field["drone1"].supervisor.status(field.now_s).hears_station


@pytest.mark.parametrize(("lost_station", "returns"), [("hold", False), ("return", True)])
def test_one_that_hears_nobody_lands_on_a_low_battery_where_the_others_expect_it(
    lost_station, returns
):
    field = Field("ardupilot", 2, radio=Radio(), monitor=MonitorPolicy(lost_station=lost_station))
    field.fly(route(leg("drone1", (0, 60, 10), finish="hold")))
    field.wait_outcomes()
    field.radio.cut_off.add("drone1")
    field.run(4)
    field.inject("battery_level", value=0.12)
    field.assert_ended_well()
    assert "battery" in field.findings()
    assert field.truth()[1] == pytest.approx(0 if returns else 60, abs=2)


def on_the_fence_alone():
    field = Field("ardupilot", 2, radio=Radio(), sources=FENCE_ONLY)
    field.run(1)
    return field, partial(field["drone1"].command_filter.takeoff, source="autonomy", caller="")


@pytest.mark.parametrize("station_only", [True, False])
def test_a_flight_on_the_fence_alone_needs_news_of_the_others_but_no_station(station_only):
    field, take_off = on_the_fence_alone()
    assert take_off(field.now_s, alt_m=10).accepted
    field.wait_activity("holding", "drone1")
    assert field.goto(0, 100, 10, source="autonomy", speed_mps=5).accepted
    field.wait(lambda: field.truth()[1] > 20)
    field.dead.add("station") if station_only else field.radio.cut_off.add("drone1")
    field.run(25)
    assert field.truth()[1] == pytest.approx(100 if station_only else 37, abs=3)
    assert field.goto(0, 60, 10, source="autonomy").accepted is station_only


def test_one_that_hears_nobody_does_not_lift_off_on_the_fence_alone():
    field, take_off = on_the_fence_alone()
    field.radio.cut_off.add("drone1")
    field.run(3)
    assert "check its radio" in take_off(field.now_s, alt_m=10).remedy
    field.radio.cut_off.clear()
    field.run(2)
    assert take_off(field.now_s, alt_m=10).accepted
