"""Turns and headings, flown through the safety node on both simulated autopilots."""

import math
from dataclasses import replace

import pytest

from drone_mcp.airspace.frame import yaw_to_heading
from drone_mcp.motion.headings import Heading
from drone_mcp.refusal import Refusal
from support.missions import at, flight, keep_out, ring, route
from support.rig import Field

SURVEY = {"kind": "survey", "vehicles": ["drone1"], "alt_m": 6, "spacing_m": 10, "speed_mps": 6}
SURVEY["area"] = ring((0, 10), (50, 10), (50, 40), (0, 40))
ORBIT = {"kind": "orbit", "vehicles": ["drone1"], "center": at(0, 35), "radius_m": 25, "alt_m": 6}
ORBIT["speed_mps"] = 4
CORNER = route(flight("drone1", (0, 60, 6), (-60, 60, 6), speed_mps=6, turn_m=20, facing="forward"))


def watched(field, plan):
    """At each step of its work: its error over the tolerance, and the nose's in degrees."""
    (flown,), done_s, seen = plan.flights, plan.job.shares[0].done_s, []

    def look():
        clearance = field["drone1"].supervisor.clearance
        if clearance and done_s[0] <= (time_s := clearance.time_s) <= done_s[-1]:
            off_m = math.dist(field.truth(), flown.trajectory.at(time_s).position)
            tolerance_m = field.site.limits.tolerance(flown.trajectory.segment_at(time_s).pace_mps)
            heading_deg = yaw_to_heading(field["drone1"].aircraft.airframe.yaw_rad)
            off_deg = abs(math.remainder(heading_deg - flown.heading_at(time_s), 360))
            seen.append((off_m / tolerance_m, off_deg))

    field.after_step.append(look)
    return seen


@pytest.mark.parametrize("body", [SURVEY, ORBIT], ids=lambda body: body["kind"])
@pytest.mark.parametrize("autopilot", ["ardupilot", "px4"])
def test_a_pattern_is_tracked_with_the_nose_where_it_was_planned(autopilot, body):
    field = Field(autopilot)
    plan = field.fly(body)
    seen = watched(field, plan)
    assert (field.wait_outcomes(), field.findings()) == (["completed"], [])
    shares, degrees = zip(*seen, strict=True)
    assert max(shares) < 1
    assert max(degrees) < 5
    assert field.now_s < 1.1 * plan.preview.duration_s


@pytest.mark.parametrize("autopilot", ["ardupilot", "px4"])
def test_a_dead_mission_runner_stops_it_on_the_curve(autopilot):
    field = Field(autopilot)
    (flown,) = field.fly(CORNER).flights
    field.wait(lambda: field.truth()[1] > 38)
    field.runs.clear()
    field.run(2.8)
    time_s = field["drone1"].supervisor.clearance.time_s
    assert flown.trajectory.segment_at(time_s).curved
    assert math.dist(field.truth(), flown.trajectory.at(time_s).position) < 1 + 0.4 * 6


def test_the_safety_node_checks_the_curve_and_not_the_legs():
    plan = Field().plan(CORNER)
    field = Field(zones=[keep_out("mast", -7, 53, -6, 54)])
    with pytest.raises(Refusal, match="mast"):
        field.dispatch(plan)
    assert field.plan(CORNER).preview.clear


def test_the_safety_node_keeps_the_yaw_rate_whatever_it_is_granted():
    field = Field()
    plan = field.plan(CORNER)

    def with_headings(*headings):
        return replace(plan, flights=(replace(plan.flights[0], headings=headings),))

    with pytest.raises(Refusal, match="finite"):
        field.dispatch(with_headings(Heading(9, math.nan)))
    field.dispatch(with_headings(Heading(12, 0), Heading(12.001, 170)))
    control = field["drone1"].supervisor.control
    field.wait(lambda: 1 < yaw_to_heading(control.yaw_rad) < 180)
    field.run(2)
    assert yaw_to_heading(control.yaw_rad) == pytest.approx(97, abs=6)
