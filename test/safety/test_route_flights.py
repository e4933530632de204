import math
from dataclasses import replace

import pytest

from drone_mcp.airspace.fence import Fence
from drone_mcp.model.grant import Setpoint
from drone_mcp.refusal import Refusal
from drone_mcp.sim.vehicle import Conditions
from support.missions import route
from support.rig import Field, barn, leg


@pytest.mark.parametrize("speed", [2, 5, 10])
def test_a_square_is_flown_in_wind_and_ends_on_the_pad(autopilot, speed):
    field = Field(autopilot, conditions=Conditions(seed=speed, wind_mps=2))
    corners = [(0, 60, 10), (-60, 60, 15), (-60, 0, 10)]
    field.fly(route(leg("drone1", *corners, speed=speed)))
    assert field.wait_outcomes() == ["completed"]
    assert field.findings() == []
    for corner in corners:
        assert min(math.dist(corner, point) for point in field.tracks["drone1"]) < 1.5
    assert math.hypot(*field.truth()) < 1.5
    assert not field.armed()


def test_the_closest_approach_flown_is_the_one_previewed(autopilot):
    field = Field(autopilot, 2)
    plan = field.fly(route(leg("drone1", (30, 40, 10)), leg("drone2", (-20, 40, 19), delay_s=1)))
    assert field.wait_outcomes() == ["completed", "completed"]
    previewed_m = plan.preview.closest_approach.distance_m
    assert field.least_separation() == pytest.approx(previewed_m, abs=1.8)


def test_a_flight_can_end_in_the_air_and_another_start_there(autopilot):
    field = Field(autopilot)
    field.fly(route(leg("drone1", (0, 20, 8), finish="hold")))
    assert field.wait_outcomes() == ["completed"]
    field.run(60)
    assert math.dist(field.truth(), (0, 20, 8)) < 1.5
    field.fly(route(leg("drone1", (20, 20, 8), finish="land")))
    assert field.wait_outcomes() == ["completed"]
    assert math.dist(field.truth(), (20, 20, 0)) < 1.5


def test_a_vehicle_flies_again_from_where_it_landed(autopilot):
    field = Field(autopilot, 2)
    for north_m in (30, 60):
        field.fly(route(leg("drone2", (10, north_m, 6), finish="land")))
        assert field.wait_outcomes() == ["", "completed"]
        assert math.dist(field.truth("drone2"), (10, north_m, 0)) < 1.5


def test_the_mission_clock_waits_until_every_vehicle_is_up():
    field = Field("px4", 2)
    field.inject("stuck", "drone2", duration_s=12)
    field.fly(route(leg("drone1", (0, 40, 10)), leg("drone2", (10, 40, 10))))
    field.run(12)
    assert math.dist(field.truth(), (0, 0, 3)) < 1.2
    assert field.wait_outcomes() == ["completed", "completed"]


def test_the_clock_slows_for_all_when_one_lags():
    field = Field("ardupilot", 2)
    field.cruise(speed=2)
    field.inject("stuck", "drone2", duration_s=0.5)
    speeds = []
    field.run(6, lambda: speeds.append(field.speed()))
    assert 0.2 < min(speeds) < 1.8
    assert field.wait_outcomes() == ["completed", "completed"]


def test_a_failed_take_off_fails_the_mission_with_the_autopilots_words():
    field = Field("ardupilot", 2)
    field.fly(route(leg("drone1", (0, 40, 10)), leg("drone2", (10, 40, 10))))
    field["drone2"].link.set_armed = lambda armed: None
    assert field.wait_outcomes() == ["aborted", "failed"]
    assert "did not arm" in field.status("drone2").reason
    field.run(10)
    assert field.farthest_north() < 1.5


def test_a_vehicle_does_not_arm_before_its_settings_read_back(autopilot):
    field = Field(autopilot)
    field.fly(route(leg("drone1", (0, 40, 10))))
    field["drone1"].driver.setup_problems = (Refusal("parameter", "GUID_TIMEOUT is 3."),)
    assert not field.run(20, field.armed)
    assert field.status("drone1").outcome == "failed"
    assert "GUID_TIMEOUT" in field.status("drone1").not_ready_reason


@pytest.mark.parametrize(
    "forge",
    [
        lambda s, at: s._replace(position=(30.0, *s.position[1:])),
        lambda s, at: s._replace(position=(math.nan,) * 3),
        lambda s, at: Setpoint(s.mission_id, s.mission_time_s + 5, 1, at(s.mission_time_s + 5)),
        lambda s, at: Setpoint(s.mission_id, s.mission_time_s - 5, 1, at(s.mission_time_s - 5)),
        lambda s, at: s._replace(mission_time_s=math.nan),
        lambda s, at: s._replace(clock_rate=3.0),
        lambda s, at: s._replace(mission_id="another"),
    ],
)
def test_only_the_next_point_of_the_approved_trajectory_passes(forge):
    field = Field()
    trajectory = field.fly(route(leg("drone1", (0, 100, 10)))).flights[0].trajectory
    field.wait(lambda: field.truth()[1] > 20)
    clearance, command_filter = field["drone1"].supervisor.clearance, field["drone1"].command_filter
    time_s = clearance.time_s
    honest = Setpoint(clearance.mission_id, time_s, 1.0, trajectory.at(time_s).position)
    assert not command_filter.setpoint(
        field.now_s, forge(honest, lambda t: trajectory.at(t).position)
    ).accepted
    assert command_filter.setpoint(field.now_s, honest).accepted


def test_a_flood_of_small_steps_cannot_speed_a_mission_up():
    field = Field()
    trajectory = field.fly(route(leg("drone1", (0, 100, 10)))).flights[0].trajectory
    field.wait(lambda: field.truth()[1] > 20)
    clearance = field["drone1"].supervisor.clearance
    began_s = clearance.time_s
    for _ in range(200):
        time_s = clearance.time_s + 0.05
        setpoint = Setpoint(clearance.mission_id, time_s, 1.0, trajectory.at(time_s).position)
        field["drone1"].command_filter.setpoint(field.now_s, setpoint)
    assert clearance.time_s - began_s <= 0.51


def test_the_safety_node_checks_the_whole_path_itself():
    plan = Field().plan(route(leg("drone1", (0, 100, 10))))
    fenced = Field(zones=[barn(-1, 49, 1, 50)])
    with pytest.raises(Refusal, match="enters the keep-out zone 'barn'"):
        fenced.dispatch(plan)


def test_a_grant_is_refused_for_another_start_site_or_fence():
    field = Field()
    plan = field.plan(route(leg("drone1", (0, 30, 10), finish="land")))
    (grant,) = field.grants(plan)
    for change in ({"site_digest": "other"}, {"fence_digest": "other"}):
        changed = replace(grant, **change)
        assert (
            field["drone1"].command_filter.grant(field.now_s, lambda g=changed: g).code
            == "site_mismatch"
        )
    field.dispatch(plan)
    field.wait_outcomes()
    with pytest.raises(Refusal) as refused:
        field.dispatch(plan)
    assert refused.value.code == "start_moved"


def test_a_grant_delivered_twice_flies_once():
    field = Field()
    plan = field.plan(route(leg("drone1", (0, 10, 5))))
    (grant,) = field.grants(plan)
    field.dispatch(plan)
    field.wait_outcomes()
    assert (
        field["drone1"].command_filter.grant(field.now_s, lambda: grant).code == "stopped_meanwhile"
    )


def test_an_exception_in_a_check_is_a_refusal():
    field = Field()
    assert field["drone1"].command_filter.grant(field.now_s, lambda: 1 / 0).code == "internal_error"
    assert field.events[-1].kind == "refused"


def test_a_new_zone_on_the_path_stops_the_flight_and_one_beside_it_does_not(autopilot):
    field = Field(autopilot)
    field.cruise()
    field.set_fence(Fence([*field.fence.zones, barn(50, 90, 60, 100)]))
    field.run(1)
    assert field.status("drone1").cleared
    field.set_fence(Fence([*field.fence.zones, barn(-5, 90, 5, 100)]))
    field.run(20)
    assert field.findings() == ["fence_changed"]
    assert field.farthest_north() < 60


def test_a_wider_fence_counts_only_after_landing():
    field = Field(zones=[barn(-30, 20, -20, 30)])
    field.hover_in_envelope()
    field.set_fence(Fence(field.fence.zones[:1]))
    assert field.goto(-25, 25, 10).code == "fence"
    field.stop("land")
    field.wait_activity("parked")
    field.hover_in_envelope()
    assert field.goto(-25, 25, 10).accepted


@pytest.mark.parametrize("speed", [2, 10])
def test_a_leg_that_ends_at_the_fence_is_slowed_to_stay_inside(autopilot, speed):
    field = Field(autopilot, zones=[barn(-30, 80, 30, 90)])
    field.fly(route(leg("drone1", (0, 78.3, 10, 5), speed=speed)))
    assert field.wait_outcomes() == ["completed"]
    assert 77.5 < field.farthest_north() < 79.8


def test_px4_stays_in_its_tolerance_through_a_corner_at_the_top_speed():
    field = Field("px4", conditions=Conditions(seed=10))
    field.fly(route(leg("drone1", (0, 190, 5), (30, 190, 5), speed=10, finish="hold")))
    assert field.wait_outcomes() == ["completed"]


def test_the_drift_of_a_lift_off_in_wind_settles_before_the_flight_begins():
    field = Field("px4", conditions=Conditions(seed=5, wind_mps=3))
    field.fly(route(leg("drone1", (0, 20, 5), finish="hold")))
    assert field.wait_outcomes() == ["completed"]


@pytest.mark.parametrize(("alt_m", "finish"), [(2, "return"), (3, "return"), (2, "hold")])
def test_px4_lands_on_its_pad_from_a_leg_too_low_for_a_descent(alt_m, finish):
    field = Field("px4")
    field.fly(route(leg("drone1", (-12, -12, alt_m), speed=2, finish=finish)))
    assert field.wait_outcomes() == ["completed"]
    field.stop("return")
    field.assert_ended_well()
    assert math.hypot(*field.truth()) < 0.6
