"""Setpoints in MAVROS's own forms."""

import math

import pytest

from drone_mcp.airspace.policy import Source, Sources
from drone_mcp.airspace.site import DEFAULT_ORIGIN
from drone_mcp.model.vehicle import VehicleState
from drone_mcp.refusal import Refusal
from drone_mcp.safety.targets import RawSetpoint, Target, global_target, local_target
from support.rig import FENCE_ONLY, Field, barn, envelope

STATE = VehicleState(local_origin=(10, 20, 1), yaw_rad=math.pi / 2)

STEERED = {"ardupilot": "GUIDED", "px4": "OFFBOARD"}


def stream(field, target, duration_s, vehicle="drone1"):
    codes = set()
    command_filter = field[vehicle].command_filter
    field.run(
        duration_s,
        lambda: codes.add(command_filter.target(field.now_s, "autonomy", lambda: target).code),
    )
    return codes - {""}


def up_on_the_fence_alone(autopilot, count=1, **more):
    field = Field(autopilot, count, sources=FENCE_ONLY, **more)
    for unit in field.units.values():
        assert unit.command_filter.takeoff(field.now_s, "autonomy", "", 10).accepted
    field.wait_activity("holding")
    return field


def test_local_setpoints_count_from_the_vehicles_own_origin():
    raw = RawSetpoint(1, 3520, (1, 2, 3), (4, 5, 6))
    assert local_target(raw, STATE) == Target((11, 22, 4), (4, 5, 6))


def test_a_body_velocity_turns_with_the_vehicle():
    target = local_target(RawSetpoint(8, 3527, (math.nan,) * 3, (2, 1, 0)), STATE)
    assert target.velocity == pytest.approx((-1, 2, 0))


@pytest.mark.parametrize(("frame", "height_m"), [(5, 498), (6, 10)])
def test_global_heights_count_from_the_sea_or_the_ground(frame, height_m):
    raw = RawSetpoint(frame, 3576, (*DEFAULT_ORIGIN.to_lat_lon(30, 40), height_m), (0, 0, 0))
    assert global_target(raw, DEFAULT_ORIGIN).position == pytest.approx((30, 40, 10))


@pytest.mark.parametrize(
    ("frame", "mask", "position", "code"),
    [
        (7, 3576, (0, 0, 5), "unsupported_frame"),
        (8, 3576, (0, 0, 5), "unsupported_frame"),
        (0, 3576, (0, 0, 5), "unsupported_frame"),
        (1, 3135, (0, 0, 5), "unsupported_mask"),
        (1, 3576 | 4, (0, 0, 5), "unsupported_mask"),
        (1, 3576 | 512, (0, 0, 5), "unsupported_mask"),
        (1, 3576, (0, math.inf, 5), "invalid_number"),
    ],
)
def test_what_cannot_be_checked_is_refused(frame, mask, position, code):
    with pytest.raises(Refusal) as refused:
        local_target(RawSetpoint(frame, mask, position, (0, 0, 0)), STATE)
    assert refused.value.code == code


@pytest.mark.parametrize(
    "velocity", [(0, 50, 0), (-7, -7, 0), (0, 0, 9), (0, 0, -9), (1e308, 0, 0)]
)
def test_a_velocity_at_the_fence_is_scaled_down_to_stop_inside(autopilot, velocity):
    field = up_on_the_fence_alone(autopilot)
    assert stream(field, Target(velocity=velocity), 110) == set()
    assert field.findings() == []
    assert field.speed() < 0.6
    assert min(map(field.fence.clearance, field.tracks["drone1"])) > 0.2
    assert field.fence.clearance(field.truth()) < 2.5 or 0.3 < field.truth()[2] < 2


def test_a_velocity_ends_when_its_stream_does(autopilot):
    field = up_on_the_fence_alone(autopilot)
    stream(field, Target(velocity=(0, 5, 0)), 10)
    at_m = field.truth()[1]
    field.run(10)
    assert field.farthest_north() - at_m < 12


def test_a_position_behind_a_zone_is_refused_and_not_moved(autopilot):
    field = up_on_the_fence_alone(autopilot, zones=[barn(-5, 20, 5, 30)])
    assert stream(field, Target(position=(0, 50, 10)), 10) == {"fence"}
    assert math.dist(field.truth(), (0, 0, 10)) < 1.2
    assert stream(field, Target(position=(-30, 50, 15)), 30) == set()
    assert math.dist(field.truth(), (-30, 50, 15)) < 1.2


def test_two_on_the_fence_alone_cannot_be_steered_into_each_other(autopilot):
    field = up_on_the_fence_alone(autopilot, 2)
    for speed_mps, duration_s in ((-8, 10), (8, 40)):
        for _ in range(duration_s * 10):
            stream(field, Target(velocity=(speed_mps, 0, 0)), 0.05)
            stream(field, Target(velocity=(-speed_mps, 0, 0)), 0.05, "drone2")
    assert 2 < field.least_separation() < 7


def test_an_offboard_node_lifts_off_by_streaming_and_arming(autopilot):
    field = Field(autopilot)
    field.fly(envelope(source="autonomy"))
    command_filter, target = field["drone1"].command_filter, Target(position=(0, 5, 6))
    stream(field, target, 3)
    assert not field.armed()
    assert command_filter.set_mode(field.now_s, "autonomy", "offboard").accepted
    assert command_filter.arm(field.now_s, "autonomy", True).accepted
    assert stream(field, target, 25) == set()
    assert math.dist(field.truth(), (0, 5, 6)) < 1.2
    assert command_filter.set_mode(field.now_s, "autonomy", "FLIP").code == "unsupported_mode"
    assert command_filter.set_mode(field.now_s, "autonomy", "LOITER").accepted
    field.run(10)
    assert field.mode() in ("GUIDED", "OFFBOARD")
    assert field.truth()[2] > 5


def test_an_offboard_nodes_retries_cannot_undo_an_operators_stop():
    field = up_on_the_fence_alone("ardupilot")
    command_filter = field["drone1"].command_filter
    field.stop("hold")
    assert command_filter.set_mode(field.now_s, "autonomy", "GUIDED").code == "no_clearance"
    assert stream(field, Target(velocity=(0, 5, 0)), 5) == {"no_clearance"}
    assert field.farthest_north() < 1
    assert field.critical("take_control").accepted
    assert command_filter.set_mode(field.now_s, "autonomy", "GUIDED").accepted


def test_a_source_below_the_flight_tier_can_only_stop():
    field = Field(sources=Sources(agent=Source(tier="stop")))
    with pytest.raises(Refusal) as refused:
        field.fly(envelope())
    assert refused.value.code == "tier"
    assert field.stop("land", source="agent").accepted


@pytest.mark.parametrize("offset_m", [0, 3])
def test_two_on_the_fence_alone_stop_apart_from_head_on_at_full_speed(autopilot, offset_m):
    field = up_on_the_fence_alone(autopilot, 2)
    for name, east_m, north_m in (("drone1", -140, 0), ("drone2", 140, offset_m)):
        assert (
            field[name]
            .command_filter.goto(field.now_s, "autonomy", "", (east_m, north_m, 10), 5)
            .accepted
        )
    field.wait_activity("holding")
    closing_mps = 0
    for _ in range(300):
        stream(field, Target(velocity=(10, 0, 0)), 0.05)
        stream(field, Target(velocity=(-10, 0, 0)), 0.05, "drone2")
        closing_mps = max(closing_mps, field.speed() + field.speed("drone2"))
    assert closing_mps > 17
    assert field.least_separation() > 3
    assert math.dist(field.truth(), field.truth("drone2")) < 20


def test_a_refused_command_does_not_take_the_vehicle_on_the_fence_alone():
    parked = Field(sources=FENCE_ONLY)
    command_filter = parked["drone1"].command_filter
    assert command_filter.takeoff(parked.now_s, "autonomy", "", 500).code == "fence"
    assert not parked.status("drone1").cleared

    field = up_on_the_fence_alone("ardupilot", 1)
    assert field["drone1"].command_filter.set_mode(field.now_s, "autonomy", "LOITER").accepted
    field.run(2)
    held, command = field.truth(), field["drone1"].supervisor.control.command
    assert field.goto(0, 5, 0.1, source="autonomy").code == "too_low"
    assert field["drone1"].supervisor.control.command == command
    assert stream(field, Target(velocity=(0, 3, 0)), 3) == {"no_clearance"}
    assert math.dist(field.truth(), held) < 0.5
    assert field.goto(0, 5, 10, source="autonomy").accepted


def test_many_tiny_steps_do_not_add_up_to_a_near_miss():
    field = up_on_the_fence_alone("ardupilot", 2)
    control = field["drone1"].supervisor.control
    assert field.goto(5.2, 0, 10, source="autonomy", speed_mps=1).accepted
    field.wait_activity("holding")
    for _ in range(500):
        east_m, *rest = control.reference.position
        field.goto(east_m + 0.009, *rest, source="autonomy", speed_mps=0.1)
        field.run(0.25)
    assert field.least_separation() > 3.8


@pytest.mark.parametrize("asks_every_s", [0.05, 5])
def test_a_node_that_waits_for_its_mode_sees_it_and_lifts_only_to_a_fresh_setpoint(
    autopilot, asks_every_s
):
    field = Field(autopilot)
    field.fly(envelope(source="autonomy"))
    command_filter, mode = field["drone1"].command_filter, STEERED[autopilot]
    stream(field, Target(position=(0, 5, 6)), 1)
    while field.mode() != mode:
        assert command_filter.set_mode(field.now_s, "autonomy", mode).accepted
        assert field.now_s < 30
        field.run(asks_every_s)
    assert not field.run(20, lambda: field.armed() or field.mode() != mode)
    assert command_filter.arm(field.now_s, "autonomy", True).accepted
    field.wait(field.armed, 5)
    assert not field.run(4, lambda: field.truth()[2] > 0)
    assert stream(field, Target(position=(0, -5, 6)), 25) == set()
    assert math.dist(field.truth(), (0, -5, 6)) < 1.2


@pytest.mark.parametrize("ended_by", ["stop", "safety"])
def test_px4_is_not_left_in_offboard_on_the_ground(ended_by):
    field = Field("px4")
    field.fly(envelope(source="autonomy"))
    assert field["drone1"].command_filter.set_mode(field.now_s, "autonomy", "OFFBOARD").accepted
    field.wait(lambda: field.mode() == "OFFBOARD", 3)
    if ended_by == "stop":
        field.stop("hold")
    else:
        field["drone1"].dead.add("safety")
    field.run(6)
    assert not field["drone1"].aircraft.mavros.arming(True).success
