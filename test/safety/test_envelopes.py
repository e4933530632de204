import math

import pytest

from drone_mcp.airspace.fence import Fence
from support.rig import Field, barn, envelope


def test_nothing_flies_without_a_clearance(autopilot):
    field = Field(autopilot)
    command_filter = field["drone1"].command_filter
    for source in ("operator", "mission", "agent", "autonomy"):
        verdicts = (
            command_filter.takeoff(field.now_s, source, "agent", 5),
            command_filter.goto(field.now_s, source, "agent", (0, 5, 5)),
            command_filter.arm(field.now_s, source, True),
            command_filter.set_mode(field.now_s, source, "GUIDED"),
        )
        assert {verdict.code for verdict in verdicts} == {"no_clearance"}
    assert not field.run(15, field.armed)


def test_goto_answers_with_distance_and_eta_and_arrives_then(autopilot):
    field = Field(autopilot)
    field.hover_in_envelope()
    verdict, began_s = field.goto(-30, 40, 10, speed_mps=3, heading_deg=270), field.now_s
    assert verdict.distance_m == pytest.approx(50, abs=1)
    field.wait_activity("holding")
    # It has arrived once it has settled, which may take 4 s more.
    assert 0 <= field.now_s - began_s - verdict.eta_s < 4.5
    assert math.dist(field.truth(), (-30, 40, 10)) < 1.5
    assert field.status("drone1").heading_deg == pytest.approx(270, abs=5)


@pytest.mark.parametrize(
    ("target", "more", "code"),
    [
        ((20, 20, 10), {}, "outside_envelope"),
        ((4.5, 20, 10), {}, "outside_envelope"),
        ((0, 20, 19.5), {}, "outside_envelope"),
        ((1e300, 0, 10), {}, "outside_envelope"),
        ((-30, 30, 10), {}, "fence"),
        ((0, 20, 0.2), {}, "too_low"),
        ((0, math.nan, 10), {}, "invalid_number"),
        ((0, 20, 10), {"speed_mps": 6}, "too_fast"),
        ((0, 20, 10), {"speed_mps": -1}, "invalid_number"),
        ((0, 20, 10), {"caller": "another agent"}, "not_holder"),
        ((0, 20, 10), {"source": "autonomy"}, "no_clearance"),
    ],
)
def test_a_refused_goto_moves_nothing(target, more, code):
    field = Field(zones=[barn(-16, 14, -14, 16)])
    field.hover_in_envelope()
    assert field.goto(*target, **more).code == code
    field.run(5)
    assert math.dist(field.truth(), (0, 0, 10)) < 0.5
    assert field.status("drone1").cleared


def test_takeoff_is_checked_too():
    field = Field()
    field.fly(envelope())
    assert field.goto(0, 10, 5).code == "not_airborne"
    for alt_m, code in ((25, "outside_envelope"), (0.1, "too_low"), (math.inf, "invalid_number")):
        assert (
            field["drone1"].command_filter.takeoff(field.now_s, "agent", "agent", alt_m).code
            == code
        )
    assert not field.run(10, field.armed)


def test_a_new_goto_replaces_the_last_at_full_speed(autopilot):
    field = Field(autopilot)
    field.hover_in_envelope()
    field.goto(0, 54, 10)
    field.wait(lambda: field.speed() > 4.8)
    assert field.goto(-38, -8, 18).accepted
    field.wait_activity("holding")
    assert field.findings() == []
    assert math.dist(field.truth(), (-38, -8, 18)) < 1.5


def test_when_the_time_is_up_it_lands_inside(autopilot):
    field = Field(autopilot)
    field.hover_in_envelope(duration_s=25)
    field.goto(-20, 55, 10, speed_mps=2)
    field.wait_activity("landing")
    assert field.goto(0, 0, 10).code == "clearance_expired"
    assert field.wait_outcomes() == ["completed"]
    east_m, north_m, alt_m = field.truth()
    assert (-40 < east_m < 5, 5 < north_m < 50, alt_m) == (True, True, 0)


def test_an_unused_envelope_lapses():
    field = Field()
    field.fly(envelope(duration_s=10))
    assert field.wait_outcomes() == ["completed"]
    assert (
        field["drone1"].command_filter.takeoff(field.now_s, "agent", "agent", 5).code
        == "no_clearance"
    )


def test_a_stop_ends_the_envelope():
    field = Field()
    field.hover_in_envelope()
    field.stop("hold")
    assert field.goto(0, 10, 10).code == "no_clearance"


def test_a_flood_of_gotos_between_ticks_does_not_put_off_the_braking():
    field = Field()
    field.hover_in_envelope()
    field.goto(0, 54, 10)
    field.wait(lambda: field.speed() > 4.8)
    command_filter, at_m = field["drone1"].command_filter, field.truth()[1]

    def flood():
        for delay_s in (0.015, 0.03, 0.045):
            assert command_filter.goto(field.now_s + delay_s, "agent", "agent", (0, 0, 10)).accepted

    field.run(6, flood)
    assert field.farthest_north() - at_m < 8


def test_an_expired_envelope_takes_no_mode_and_lands_by_the_new_fence():
    field = Field(zones=[barn(-4, 16, 4, 24, ceiling_m=5)])
    field.hover_in_envelope(source="autonomy", duration_s=35, box=(-40, -10, 40, 60))
    field.goto(0, 20, 10, source="autonomy")
    field.wait_activity("landing")
    assert (
        field["drone1"].command_filter.set_mode(field.now_s, "autonomy", "GUIDED").code
        == "clearance_expired"
    )
    field.wait(lambda: field["drone1"].supervisor.control.steering)
    east_m, north_m, _ = field.traffic.claims(field.now_s)[0].path[-1]
    shed = barn(east_m - 3, north_m - 3, east_m + 3, north_m + 3, ceiling_m=5)
    field.set_fence(Fence([*field.fence.zones, shed]))
    assert field.wait_outcomes() == ["completed"]
    assert min(map(field.fence.clearance, field.tracks["drone1"])) > 0


def test_a_goto_in_mid_leg_does_not_make_it_overshoot_the_approved_speed():
    field, speeds = Field("ardupilot"), []
    field.hover_in_envelope(speed_mps=2.2)
    field.after_step.append(lambda: speeds.append(field.speed()))
    for north_m in (40, 45, 50):
        assert field.goto(0, north_m, 10).accepted
        field.run(7)
    assert 2.2 < max(speeds) < 2.6
