"""The one planner behind every preview and every flight."""

import re
from dataclasses import replace

from drone_mcp.airspace.fence import Fence
from drone_mcp.files.words import one_line
from drone_mcp.planning.envelope_plan import envelope_time_aloft, plan_envelope
from drone_mcp.planning.job_plan import STOPS_INSTEAD, first_part, suggest_first_part
from drone_mcp.planning.mission import (
    EnvelopeMission,
    Flown,
    Mission,
    Pattern,
    Remainder,
    Route,
    alt_ref_of,
)
from drone_mcp.planning.overflight import (
    OVERFLIGHT_HEADING,
    Overflight,
    envelope_overflight,
    overflight_of,
)
from drone_mcp.planning.overhead import stacked_waits
from drone_mcp.planning.patterns.compile import compile_mission
from drone_mcp.planning.plan import Plan
from drone_mcp.planning.preview import Conflict, Preview, Violation
from drone_mcp.planning.route_plan import plan_route
from drone_mcp.planning.suggestion import find_suggestion
from drone_mcp.planning.traffic import ReservedSpace
from drone_mcp.planning.violations import (
    at_start,
    battery_violations,
    envelope_fence_violations,
    envelope_start_violations,
    recheck_fence,
    start_violations,
    time_aloft,
    way_down_violations,
)
from drone_mcp.planning.wind_checks import (
    drift_fence_violations,
    drift_traffic_violations,
    risen_wind_violations,
)
from drone_mcp.planning.world import World
from drone_mcp.refusal import Refusal


def make_plan(mission: Mission, world: World, suggest: bool = True) -> Plan:
    """Raises Refusal for a mission that makes no sense. Any other gets a plan, clear or not."""
    if isinstance(mission, EnvelopeMission):
        return plan_envelope(mission, replace(world, limits=world.limits.steered()))
    if isinstance(mission, Remainder):
        raise Refusal(
            "no_remainder",
            "Only the station knows how far a mission got.",
            "Propose it there, with `drone-mcp remainder MISSION_ID`.",
        )
    world = replace(within_own_fence(mission, world), timed={})
    itineraries, remarks = compile_mission(mission, world)
    plan = plan_route(mission, itineraries, remarks, world)
    if isinstance(mission, Pattern) and mission.turn_m != 0 and plan.preview.obstructed:
        stopping = mission.model_copy(update={"turn_m": 0.0})
        ones, said = compile_mission(stopping, world)
        other = plan_route(stopping, ones, said := [*said, STOPS_INSTEAD], world)
        if not other.preview.obstructed:
            plan, itineraries, remarks = other, ones, said
    if plan.preview.clear or not (suggest or mission.one_battery):
        return plan
    part = first_part(plan, {one.vehicle: one.state for one in itineraries}, remarks, world)
    if mission.one_battery:
        return part
    suggestion = suggest_first_part(mission, part)
    return replace(
        plan, suggestion=suggestion or find_suggestion(mission, itineraries, plan.preview, world)
    )


def within_own_fence(mission: Flown, world: World) -> World:
    """The world as this mission sees it: with its own fence, and its kind of heights."""
    if alt_ref_of(mission) == "ground" and not world.ground.flat:
        world = replace(world, follows=True)
    if not (isinstance(mission, Route) and mission.fence):
        return world
    zones = [zone.zone(world.frame, world.ground) for zone in mission.fence]
    numbers = {name: n for n, name in enumerate(dict.fromkeys(z.union for z in zones))}
    own = Fence(
        replace(
            zone,
            name=_quotable(zone.name, f"fence[{index}]"),
            union=zone.union and _quotable(zone.union, f"union[{numbers[zone.union]}]"),
        )
        for index, zone in enumerate(zones)
    )
    return replace(world, fence=world.fence.intersection(own))


def _quotable(name: str, otherwise: str) -> str:
    """The station's own sentences quote it, so a proposer gets no room in it for another."""
    return name if re.fullmatch(r"[\w -]{1,24}", name) and name == one_line(name) else otherwise


def recheck(plan: Plan, world: World, starts: bool = True) -> list[Violation]:
    """What stands against flying this plan, unchanged, in the world as it is now.

    Without `starts`, only the fence is checked, which suits a plan that is already flying.
    """
    found = risen_wind_violations(plan.vehicles[0], plan.limits, world.limits) if starts else []
    if plan.wind_mps or world.limits.wind.speed_mps:
        world = replace(world, limits=plan.limits)
    found += envelope_fence_violations(plan.envelope, world) if plan.envelope else []
    for flight in plan.flights:
        found += recheck_fence(flight, world) + way_down_violations(flight, world)
        found += drift_fence_violations(flight, world)
    if not starts:
        return found

    states = {name: state for name in plan.vehicles if (state := world.state(name))}
    for name, state in states.items():
        if not state.located:
            detail = f"{name} has no fresh position. Wait until it is ready."
            found.append(at_start(name, "start_moved", detail, state.start))
    traffic = ReservedSpace(world.obstacles(plan.vehicles), world.limits, world.ground)
    if envelope := plan.envelope:
        found += map(_as_violation, traffic.against_envelope(envelope))
        if known := states.get(envelope.vehicle):
            aloft_s = envelope_time_aloft(envelope, world)
            found += envelope_start_violations(envelope, known, world)
            found += battery_violations(envelope.vehicle, aloft_s, known, world)
    duration_s = max((flight.trajectory.duration_s for flight in plan.flights), default=0.0)
    for flight in plan.flights:
        found += map(_as_violation, traffic.against_flight(flight))
        if known := states.get(flight.vehicle):
            aloft_s = time_aloft(flight, duration_s, world)
            found += start_violations(flight, known)
            found += battery_violations(flight.vehicle, aloft_s, known, world, flight)
    found += [
        _as_violation(conflict, "overhead", "Plan again.")
        for conflict in stacked_waits(plan.flights, world.limits)
    ]
    found += drift_traffic_violations(plan.flights, world)
    if not world.limits.overflight:
        found += _overflight(plan, world).violations
    return found


def with_overflight(plan: Plan, world: World) -> Preview:
    """Its preview, with the overflight that it has in the world as it is now."""
    overflight, old = _overflight(plan, world), plan.preview
    kept = [text for text in old.assumptions if not text.startswith(OVERFLIGHT_HEADING)]
    assumptions = [*kept[:1], *overflight.assumptions, *kept[1:]]
    return old.model_copy(update={"overflight_s": overflight.seconds, "assumptions": assumptions})


def _overflight(plan: Plan, world: World) -> Overflight:
    if plan.envelope:
        return envelope_overflight(plan.envelope, world)
    return overflight_of(plan.flights, world)


def _as_violation(
    conflict: Conflict,
    code: str = "traffic",
    remedy: str = "Wait until that space is free, or plan again.",
) -> Violation:
    return Violation(
        vehicle=conflict.vehicles[0],
        code=code,
        detail=f"{conflict.describe()} {remedy}",
        time_s=conflict.time_s,
        position=conflict.position,
    )
