"""Nothing waits overhead."""

import json
from dataclasses import replace

import pytest

from drone_mcp.planning.plan import Plan
from drone_mcp.planning.planner import recheck
from drone_mcp.planning.world import World
from support.missions import at, flight, live_world, plan_of, ring, route

BARN_YARD = {"kind": "envelope", "vehicle": "drone1", "ceiling_m": 10, "duration_s": 60}
BARN_YARD["area"] = ring((-60, -10), (4, -10), (4, 60), (-60, 60))


def holding(vehicle, *point, hold_s=20, **more):
    return {"vehicle": vehicle, "waypoints": [at(*point, hold_s=hold_s)], **more}


def stack(east_m=0, **upper):
    """All are up at 19.5 s. The lower arrives at 36.5 s, and so does the upper."""
    return route(
        holding("low", 0, 0, 10, start=at(-30, 0)),
        holding("high", east_m, 0, 18, start=at(east_m + 30, 0), **upper),
    )


def causes(plan):
    return [(*conflict.vehicles, conflict.cause) for conflict in plan.preview.conflicts]


def test_two_holds_in_a_stack_conflict():
    (conflict,) = plan_of(stack(), World.offline()).preview.conflicts
    assert conflict.position.point == (0, 0, 10)
    assert conflict.describe() == (
        "low and high wait one above the other, 0.0 m apart over the ground, at 36.5 s; they need "
        "5.6 m. Move the wait aside, or leave it out."
    )


@pytest.mark.parametrize(("east_m", "clear"), [(5.59, False), (5.6, True)])
def test_waits_need_the_separation_and_both_tolerances_over_the_ground(east_m, clear):
    assert plan_of(stack(east_m), World.offline()).preview.clear == clear


@pytest.mark.parametrize("upper", [{"hold_s": 0}, {"delay_s": 20}])
def test_a_corner_above_a_hold_or_a_later_hold_is_allowed(upper):
    assert plan_of(stack(**upper), World.offline()).preview.clear


@pytest.mark.parametrize(
    ("lower", "upper", "time_s"),
    [
        (flight("a", (0, 0, 5), finish="land"), holding("b", 0, 0, 20, delay_s=30), 67.83),
        (flight("a", (0, 0, 10), finish="hold"), holding("b", 0, 0, 20), 37.83),
        (flight("a", (0, 40, 10), delay_s=30), holding("b", 0, 0, 20), 37.83),
    ],
    ids=["landed", "final hold", "delay"],
)
def test_every_kind_of_rest_counts(lower, upper, time_s):
    body = route(lower | {"start": at(0, 0)}, upper | {"start": at(30, 0)})
    (conflict,) = plan_of(body, World.offline()).preview.conflicts
    assert (conflict.cause, conflict.time_s) == ("overhead", time_s)


def test_waiting_for_the_others_to_climb_counts():
    body = route(
        flight("a", (0, 40, 10), start=at(0, 0, 10), finish="land"),
        flight("b", (0, -40, 20), start=at(0, 0, 20), finish="land"),
        flight("c", (50, 0, 10), start=at(40, 0)),
    )
    assert causes(plan_of(body, World.offline())) == [("a", "b", "overhead")]
    # Two that a stop has left in a stack can still be flown apart at once.
    assert plan_of(route(*body["flights"][:2]), World.offline()).preview.clear


@pytest.mark.parametrize("state", [{}, {"position": (10, 0, 10), "airborne": True}])
def test_nobody_waits_above_an_idle_vehicle(state):
    world = live_world(drone2=state)
    assert causes(plan_of(route(holding("drone1", 10, 4.7, 20)), world)) == [
        ("drone1", "drone2", "overhead")
    ]
    assert plan_of(route(holding("drone1", 10, 4.8, 20)), world).preview.clear
    assert plan_of(route(flight("drone1", (10, 0, 20))), world).preview.clear


@pytest.mark.parametrize(
    "lower", [BARN_YARD, route(holding("drone1", -30, 30, 10))], ids=["envelope", "route"]
)
def test_no_wait_is_stacked_on_another_missions_whichever_came_first(lower):
    upper = route(holding("drone2", -30, 30, 20))
    for first, second in ((lower, upper), (upper, lower)):
        world = live_world(reservations=plan_of(first).reservations())
        assert [c.cause for c in plan_of(second, world).preview.conflicts] == ["overhead"]
        assert [found.code for found in recheck(plan_of(second), world)] == ["traffic"]


def test_a_stored_plan_that_hovers_in_a_stack_is_refused_at_dispatch():
    stored = json.loads(json.dumps(plan_of(stack(), World.offline()).to_json()))
    stored["preview"]["conflicts"] = []
    del stored["preview"]["overflight_s"]
    plan = Plan.from_json(stored)
    assert (plan.preview.clear, plan.preview.overflight_s) == (True, 0)
    (found,) = recheck(plan, World.offline())
    assert (found.vehicle, found.code, found.time_s) == ("low", "overhead", 36.5)
    assert recheck(plan, World.offline(), starts=False) == []


def test_a_suggestion_parts_a_stack_in_time():
    suggestion = plan_of(stack(), World.offline(), suggest=True).suggestion
    assert suggestion.summary == "This delays high by 20 s."


def test_a_formation_gathers_and_parts_with_no_wait_above_a_parked_vehicle():
    # The leader's place is above drone3, and it has less far to go than drone2.
    world = live_world()
    far = replace(world.vehicles["drone2"], position=(60, -40, 0), pad=(60, -40, 0))
    world = replace(world, vehicles={**world.vehicles, "drone2": far})
    body = {"kind": "formation", "shape": "line", "vehicles": ["drone1", "drone2"]}
    body |= {"heading_deg": 0, "waypoints": [at(20, 0, 10), at(20, 40, 10), at(20, 0, 10)]}
    assert plan_of(body, world).preview.clear
