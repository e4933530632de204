"""A clear mission that is as near as can be found to a conflicted one."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from typing import Any

from drone_mcp.airspace.vectors import Vec, at_height
from drone_mcp.motion.clearance import agl_band, is_upright
from drone_mcp.motion.legs import least_margin, safe_leg, safe_path
from drone_mcp.planning.detours import in_the_way, with_pads
from drone_mcp.planning.footprints import NOTICE_S
from drone_mcp.planning.itinerary import Itinerary, Stop, flight_body
from drone_mcp.planning.mission import (
    EnvelopeMission,
    Flown,
    Formation,
    Orbit,
    Remainder,
    Route,
    Survey,
    alt_ref_of,
    mission_json,
    parse_mission,
)
from drone_mcp.planning.overflight import overflies
from drone_mcp.planning.patterns.compile import compile_mission
from drone_mcp.planning.plan import Suggestion
from drone_mcp.planning.preview import Preview, listed
from drone_mcp.planning.route_plan import plan_route
from drone_mcp.planning.sortie import fly_alone
from drone_mcp.planning.stagger import layer_cost, layer_height, stagger
from drone_mcp.planning.traffic import ReservedSpace
from drone_mcp.planning.ways import cruising_at, level_view, way_over
from drone_mcp.planning.world import World, first_origin
from drone_mcp.refusal import Refusal

MAX_VEHICLES = 50
MAX_WAYPOINTS = 2_000
# Nobody asked for a lower flight, and trees and roofs are not on the map.
_LOWEST_LAYER_M = 10.0
_RETURN_INSTEAD_COST = 400.0

Proposal = tuple[str, dict[str, Any]]


def find_suggestion(
    mission: Flown,
    itineraries: Sequence[Itinerary],
    preview: Preview,
    world: World,
) -> Suggestion | None:
    too_large = sum(len(one.stops) for one in itineraries) > MAX_WAYPOINTS
    if too_large or len(itineraries) > MAX_VEHICLES:
        return None
    codes = {violation.code for violation in preview.violations}
    if not codes <= {"fence", "overflight", "terrain"}:
        return None
    # Delays and layers would break up a shape, so that is changed as a whole.
    if isinstance(mission, Orbit | Formation) and len(itineraries) > 1:
        speed_mps = itineraries[0].speed_mps
        proposals: Iterator[Proposal] = itertools.chain(
            _widened(mission, speed_mps, world), _out_of_the_way(mission, speed_mps, preview, world)
        )
    else:
        proposals = _rearranged(mission, itineraries, preview, world)
    if isinstance(mission, Survey) and mission.gsd_cm:
        # Another height is another resolution, and a route would not know what it has to cover.
        proposals = _mapped_otherwise(mission)
    elif "terrain" in codes and not isinstance(mission, Route):
        proposals = itertools.chain(_over_the_ground(mission, itineraries, world), proposals)
    return next((Suggestion(*found) for found in proposals if _is_clear(found[1], world)), None)


def _is_clear(body: dict[str, Any], world: World) -> bool:
    """Takes the body the way that it will take when the agent sends it."""
    try:
        mission = parse_mission(body)
        if isinstance(mission, EnvelopeMission | Remainder):
            return False
        world = replace(world, follows=alt_ref_of(mission) == "ground" and not world.ground.flat)
        return plan_route(mission, *compile_mission(mission, world), world).preview.clear
    except Refusal:
        return False


def _mapped_otherwise(survey: Survey) -> Iterator[Proposal]:
    body = mission_json(survey)
    if survey.finish != "return":
        yield "This finishes with a return.", {**body, "finish": "return"}
    if len(survey.vehicles) > 1:
        alone = survey.vehicles[0]
        starts = {name: start for name, start in body.get("starts", {}).items() if name == alone}
        yield f"{alone} maps it alone.", {**body, "vehicles": [alone], "starts": starts}


def _widened(mission: Orbit | Formation, speed_mps: float, world: World) -> Iterator[Proposal]:
    limits = world.limits
    gaps_m = [room * layer_height(speed_mps, limits) for room in (1.1, 1.5)]
    if not limits.overflight:
        # One that follows another has to stop short of where that one may come down.
        behind_m = limits.stopping_distance(speed_mps) + NOTICE_S * speed_mps
        gaps_m += [gap_m + behind_m for gap_m in gaps_m]
    for apart_m in gaps_m:
        if isinstance(mission, Formation):
            key, old_m, new_m = "spacing_m", mission.spacing_m, math.ceil(apart_m)
        else:
            radius_m = apart_m / (2 * math.sin(math.pi / len(mission.vehicles)))
            key, old_m, new_m = "radius_m", mission.radius_m, math.ceil(radius_m)
        if new_m > old_m:
            summary = f"{key} is {new_m:g} instead of {old_m:g}, to keep the vehicles apart."
            yield summary, {**mission_json(mission), key: new_m}


def _out_of_the_way(
    mission: Orbit | Formation, speed_mps: float, preview: Preview, world: World
) -> Iterator[Proposal]:
    body = mission_json(mission)
    if mission.finish != "return":
        yield "This finishes with a return.", {**body, "finish": "return"}
    if any(conflict.cause == "reserved" for conflict in preview.conflicts):
        for layers in (1, 2):
            rise_m = layers * layer_height(speed_mps, world.limits)
            yield _raised(mission, rise_m)


def _raised(mission: Survey | Orbit | Formation, rise_m: float) -> Proposal:
    body = mission_json(mission)
    if isinstance(mission, Formation):
        body["waypoints"] = [{**w, "alt_m": w["alt_m"] + rise_m} for w in body["waypoints"]]
    else:
        body["alt_m"] += rise_m
    return f"This moves the {mission.kind} {rise_m:g} m up.", body


def _over_the_ground(
    mission: Survey | Orbit | Formation, itineraries: Sequence[Itinerary], world: World
) -> Iterator[Proposal]:
    """The same pattern, high enough for its highest ground, or else following it."""
    ground, limits = world.ground, world.limits
    runs = [run for one in itineraries for run in one.work]
    margin_m = _margin(max(stop.speed_mps for run in runs for stop in run), world)
    lowest_m = min(stop.point[2] for run in runs for stop in run)
    following_m = agl_band(ground, limits, margin_m)[0] - lowest_m
    rise_m = following_m if world.follows else -math.inf
    for run in () if world.follows else runs:
        for a, b in zip(run, run[1:] or run, strict=False):
            least_m = ground.agl_along(a.point, b.point, margin_m)[0]
            rise_m = max(rise_m, agl_band(ground, limits, margin_m)[0] - least_m)
    if 0 < rise_m < math.inf:
        yield _raised(mission, math.ceil(rise_m))
    if mission.finish != "return":
        yield "This finishes with a return.", {**mission_json(mission), "finish": "return"}
    if not (world.follows or ground.flat):
        rise_m = max(math.ceil(following_m), 0)
        summary = (
            f"This has the {mission.kind} follow the ground, {lowest_m + rise_m:g} m above it."
        )
        yield summary, _raised(mission, rise_m)[1] | {"alt_ref": "ground"}


def _margin(speed_mps: float, world: World) -> float:
    return max(world.limits.tolerance(speed_mps), least_margin(world.limits))


def _rearranged(
    mission: Flown,
    itineraries: Sequence[Itinerary],
    preview: Preview,
    world: World,
) -> Iterator[Proposal]:
    repairs = _Repairs(itineraries, world)
    # Vehicles that are in nobody's way go first, and so stay as they are.
    trouble = Counter(name for conflict in preview.conflicts for name in conflict.vehicles)
    order = sorted(_apart_on_landing(itineraries, world), key=lambda one: trouble[one.vehicle])
    settled = stagger(order, repairs.choices, world, repairs.obstacles)
    if settled:
        by_name = {one.vehicle: one for one in settled}
        changed = [by_name[one.vehicle] for one in itineraries]
        grounded = {found.vehicle for found in preview.violations if found.code == "terrain"}
        geodetic = first_origin(mission) is not None
        kept = mission.model_dump(
            include={"name", "notes", "fence", "alt_ref"}, exclude_defaults=True
        )
        body: dict[str, Any] = {"kind": "route", **kept}
        body["flights"] = [flight_body(one, world, geodetic) for one in changed]
        yield _summary(itineraries, changed, grounded), body


def _apart_on_landing(itineraries: Sequence[Itinerary], world: World) -> list[Itinerary]:
    """No timing lets two vehicles come down in one place, so one of them goes home instead."""
    limits, ones = world.limits, list(itineraries)
    apart_m = limits.separation_m + 2 * limits.tolerance(limits.vertical_speed_mps)
    while True:
        crowded = (
            index
            for index, other in itertools.permutations(reversed(range(len(ones))), 2)
            if ones[index].finish != "return"
            and math.dist(ones[index].landing_place, ones[other].landing_place) < apart_m
            and ones[index].landing_place != ones[index].state.pad
        )
        if (index := next(crowded, None)) is None:
            return ones
        ones[index] = replace(ones[index], finish="return")


class _Repairs:
    """The ways to fly an itinerary inside the fence and clear of reserved space."""

    def __init__(self, itineraries: Sequence[Itinerary], world: World) -> None:
        self._world = world
        self._outside = world.obstacles({one.vehicle for one in itineraries})
        self.obstacles = with_pads(self._outside, itineraries, world.limits)
        self._traffic = ReservedSpace(self._outside, world.limits, world.ground)
        self._highest_m = world.fence.ceiling_m - least_margin(world.limits)
        self._highest_m -= min(world.ground.lowest_m, 0.0) if world.follows else 0.0
        fastest_mps = max(stop.speed_mps for one in itineraries for stop in one.stops)
        step_m = layer_height(fastest_mps, world.limits)
        layers = len(itineraries) + 3 if world.limits.overflight else 1
        rises = [step_m * layer for layer in range(layers)]
        self._changes = [(layer_cost(rise_m), rise_m) for rise_m in rises]
        # A terrain model has errors, so over one no vehicle is moved down to make room.
        if world.ground.flat:
            self._changes += [(layer_cost(3 * rise_m), -rise_m) for rise_m in rises[1:]]

    def choices(self, one: Itinerary) -> Iterator[tuple[float, Itinerary]]:
        heights = [self._off_the_ground(stop) for stop in one.stops]
        one = _with_heights(one, heights)
        if max(heights) > self._highest_m:
            top_m = math.floor(self._highest_m - 1)
            one = _with_heights(one, [min(alt_m, top_m) for alt_m in heights])
            heights = [stop.point[2] for stop in one.stops]
        ways = [(cost, rise_m, one) for cost, rise_m in self._changes]
        if one.finish != "return":
            homing = replace(one, finish="return")
            ways += [(cost + _RETURN_INSTEAD_COST, rise_m, homing) for cost, rise_m, _ in ways]
        for cost, rise_m, way in sorted(ways, key=lambda way: way[0]):
            too_low = rise_m < 0 and min(heights) + rise_m < _LOWEST_LAYER_M
            if too_low or max(heights) + rise_m > self._highest_m:
                continue
            raised = _with_heights(way, [alt_m + rise_m for alt_m in heights])
            if (routed := self._with_detours(raised)) and self._fits(routed):
                yield cost, routed

    def _off_the_ground(self, stop: Stop) -> float:
        """The nearest height to its own that keeps the clearance and max_agl_m."""
        world, (point, speed_mps, *_) = self._world, stop
        margin_m = _margin(speed_mps, world)
        low_m, high_m = agl_band(world.ground, world.limits, margin_m)
        least_m = greatest_m = point[2]
        if not world.follows:
            least_m, greatest_m = world.ground.agl_along(point, point, margin_m)
        if -math.inf < least_m < low_m:
            return point[2] + math.ceil(low_m - least_m)
        return (
            point[2] - math.ceil(greatest_m - high_m)
            if high_m < greatest_m < math.inf
            else point[2]
        )

    def _fits(self, one: Itinerary) -> bool:
        sortie = fly_alone(one, self._world, self.obstacles)
        if sortie.trespasses or self._traffic.against_flight(sortie.flight):
            return False
        return self._world.limits.overflight or not overflies(
            sortie.flight, self._outside, self._world.limits
        )

    def _with_detours(self, one: Itinerary) -> Itinerary | None:
        here = one.state.start
        if one.state.airborne:
            here = self._world.as_stop(here)
        else:
            here = at_height(here, one.stops[0].point[2])
            here = at_height(here, self._off_the_ground(Stop(here, one.stops[0].speed_mps)))
        top = Stop(here, one.stops[0].speed_mps, facing=one.stops[0].facing)
        stops: list[Stop] = []
        for stop in one.stops:
            corners = self._corners(here, stop)
            if corners is None:
                return None
            on_the_way = stop._replace(hold_s=0.0, turn_m=one.turn_m, photo=False)
            stops += [on_the_way._replace(point=corner) for corner in corners]
            stops.append(stop)
            here = stop.point
        # A take-off climbs to the first stop's height, which over the pad may break max_agl_m.
        first = stops[0].point
        if not one.state.airborne and first[2] > top.point[2] and not is_upright(first, top.point):
            stops.insert(0, top)
        return replace(one, stops=tuple(stops))

    def _corners(self, here: Vec, stop: Stop) -> list[Vec] | None:
        """What to put before the stop: nothing, or a level way round at either end's height."""
        world, (there, speed_mps, *_) = self._world, stop
        apart_m = world.limits.separation_m + world.limits.tolerance(speed_mps)
        fence, limits, obstacles = level_view(world, self.obstacles)
        flyable = safe_leg(here, there, speed_mps, fence, limits) is not None
        closed = in_the_way(obstacles, here, there, cruising_at(speed_mps, limits))
        level = there if world.limits.overflight else at_height(there, here[2])
        if flyable and not any(o.blocks(here, level, apart_m) for o in closed):
            return []
        for alt_m in sorted({here[2], there[2]}, reverse=True):
            if way := way_over(speed_mps, at_height(here, alt_m), there, world, self.obstacles):
                # A way that follows the ground need not dip below both ends.
                lowest_m = min(here[2], there[2])
                raised = list(dict.fromkeys(at_height(c, max(c[2], lowest_m)) for c in way))
                if raised != way and safe_path(raised, speed_mps, fence, limits):
                    way = raised
                return [corner for corner in way if corner not in (here, there)]
        return None


def _with_heights(one: Itinerary, heights: Sequence[float]) -> Itinerary:
    stops = (
        stop._replace(point=at_height(stop.point, alt_m))
        for stop, alt_m in zip(one.stops, heights, strict=True)
    )
    return replace(one, stops=tuple(stops))


def _summary(asked: Sequence[Itinerary], changed: Sequence[Itinerary], grounded: Set[str]) -> str:
    """`grounded` are the vehicles that broke a limit above the ground."""
    delays, heights, climbs, detours, returns = [], [], [], [], []
    for old, new in zip(asked, changed, strict=True):
        if new.delay_s != old.delay_s:
            delays.append(f"{new.vehicle} by {new.delay_s - old.delay_s:g} s")
        old_m, new_m = (max(stop.point[2] for stop in one.stops) for one in (old, new))
        bends = len(new.stops) != len(old.stops)
        if bends and new_m > old_m and new.vehicle in grounded:
            climbs.append(f"{new.vehicle} (up to {math.ceil(new_m)} m)")
            bends = False
        elif new_m != old_m:
            way = "up" if new_m > old_m else "down"
            heights.append(f"{new.vehicle} {round(abs(new_m - old_m), 1):g} m {way}")
        elif not bends and new.stops != old.stops:
            heights.append(f"waypoints of {new.vehicle} clear of the ground")
        if bends:
            detours.append(new.vehicle)
        if new.finish != old.finish:
            returns.append(new.vehicle)
    wording = (
        ("delays {}", delays),
        ("moves {}", heights),
        ("adds waypoints that clear the ground for {}", climbs),
        ("adds a detour for {}", detours),
        ("has {} finish with a return", returns),
    )
    changes = [words.format(listed(names)) for words, names in wording if names]
    return f"This {'; '.join(changes) or 'rounds the positions to a millimetre'}."
