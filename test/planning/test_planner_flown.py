"""What the planner calls clear is flown through the safety nodes, on the simulator."""

import itertools
import os

import pytest

from support.missions import at, keep_out, live_world, plan_of, random_route, ring
from support.rig import Field

CREW = ["drone1", "drone2", "drone3"]


def flown_gap_m(field, body):
    """How far the true closest approach lies from the previewed one."""
    plan = field.fly(body)
    field.wait(lambda: not field.runs, timeout_s=2 * plan.preview.duration_s)
    assert set(field.wait_outcomes()) == {"completed"}
    assert not field.findings()
    assert field.least_separation() > field.site.limits.separation_m
    return abs(field.least_separation() - plan.preview.closest_approach.distance_m)


@pytest.mark.parametrize("autopilot", ["ardupilot", "px4"])
def test_the_v_from_pads_in_a_row_flies_as_previewed(autopilot):
    body = {"kind": "formation", "shape": "v", "vehicles": CREW, "spacing_m": 7}
    field = Field(autopilot, 3)
    gap_m = flown_gap_m(field, body | {"waypoints": [at(0, 10, 5), at(0, 30, 5)]})
    assert gap_m < field.site.limits.tolerance_m


def test_a_survey_round_a_zone_flies_as_previewed():
    field = Field("px4", 3, [keep_out("barn", 20, 35, 30, 45)])
    body = {"kind": "survey", "vehicles": CREW, "alt_m": 8, "spacing_m": 10, "speed_mps": 4}
    body["area"] = ring((0, 20), (60, 20), (60, 60), (0, 60))
    assert flown_gap_m(field, body) < field.site.limits.tolerance(4)


def test_suggestions_fly_as_previewed():
    plans = (
        plan_of(random_route(seed, count), live_world(count), suggest=True)
        for seed in itertools.count()
        for count in [2 + seed % 4]
    )
    wanted, gaps_m = int(os.environ.get("DRONE_MCP_FLOWN_PLANS", "1")), []
    offered = itertools.islice((plan for plan in plans if plan.suggestion), wanted)
    for plan, autopilot in zip(offered, itertools.cycle(["px4", "ardupilot"])):
        body, field = plan.suggestion.mission, Field(autopilot, len(plan.vehicles))
        gaps_m.append(flown_gap_m(field, body))
        fastest_mps = max(flight["speed_mps"] for flight in body["flights"])
        assert gaps_m[-1] < field.site.limits.tolerance(fastest_mps)
    print(f"{wanted} flown; closest approach off by {sorted(round(gap, 2) for gap in gaps_m)} m")
