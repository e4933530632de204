"""Landings, returns and steps aside that do not cause the accident themselves (rule 6)."""

from collections.abc import Callable, Generator, Iterator

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.vectors import Vec
from drone_mcp.motion.energy import battery_needed, landing_time
from drone_mcp.motion.ground import foot, handover_agl
from drone_mcp.motion.reservation import Reservation
from drone_mcp.safety import heights, maneuvers
from drone_mcp.safety.control import VehicleControl
from drone_mcp.safety.maneuvers import Steps
from drone_mcp.safety.traffic import Obstacle
from drone_mcp.safety.ways import Way, WaySearch, landing_room, leads_inward

# Long enough for a claim made on another machine at the same moment to arrive.
_CLAIM_TRAVELS_S = 0.5
_RETRY_S = 1.0
_ALL_BUT_DOWN = 0.7  # of the lowest height to fly at
# With no position nothing watches the flight, so the position gets this many more chances.
_BLIND_WAITS = 3

Find = Callable[[WaySearch], Way | None]


def land(control: VehicleControl, fence: Fence, spot: Vec | None = None) -> Steps:
    """To the nearest free ground and down, until the autopilot may be left to touch down.

    `spot` is one that it is above, and has claimed already.
    """
    if spot and control.steerable:
        yield from _descend(control, spot)
        return
    yield from maneuvers.come_to_rest(control)
    while not _all_but_down(control):
        if not control.located:
            if (yield from _land_blind(control, fence)):
                break
            continue
        way = yield from _reserve(control, fence, WaySearch.nearest, last_resort=control.hurried)
        if control.steerable and not (way and _battery_covers(control, way)):
            out_of_reach = not way and not fence.admits(control.position, control.position)
            if way or out_of_reach or not _battery_covers(control, None, spare_s=15):
                # All that is left is to come down under power.
                way, control.unchecked = Way.straight_down(control.position, fence.ground), True
        if way:
            yield from _fly(control, way)
            yield from _descend(control, way.trajectory.end)
            break
        yield from _wait_to_retry(control, "It holds until there is a free spot to land on.")
    control.note = ""


def return_home(control: VehicleControl) -> Steps:
    """To above its pad."""
    waiting = "It holds until a way home is clear of the fence and of traffic."
    return _go(control, lambda search: search.home(control.vehicle.pad), waiting)


def step_aside(control: VehicleControl) -> Steps:
    """To above free ground."""
    return _go(control, WaySearch.nearest, "It holds until there is room to move aside.")


def moves_inward(control: VehicleControl, fence: Fence, here: Vec, target: Vec) -> bool:
    """Whether a slow leg ends well inside the fence, and on its way loses no room that it had."""
    return leads_inward(fence, here, target, landing_room(control.limits))


def _go(control: VehicleControl, find: Find, waiting: str) -> Steps:
    yield from maneuvers.come_to_rest(control)
    while not _all_but_down(control):
        if way := (yield from _reserve(control, control.fence, find)):
            yield from _fly(control, way)
            return
        # Nothing waits overhead (rule 15).
        if control.vehicle_below() and (
            way := (yield from _reserve(control, control.fence, WaySearch.nearest))
        ):
            yield from _fly(control, way)
            control.order("hold")
            control.claim(None)
        yield from _wait_to_retry(control, waiting)


def _all_but_down(control: VehicleControl) -> bool:
    """It would scrape along the ground."""
    return control.located and heights.agl(control) < _ALL_BUT_DOWN * control.limits.min_alt_m


def _battery_covers(control: VehicleControl, way: Way | None, spare_s: float = 0.0) -> bool:
    aloft_s = landing_time(heights.agl(control), control.limits) + spare_s
    aloft_s += way.trajectory.duration_s if way else 0.0
    in_place = way is not None and not way.speed_mps
    return in_place or control.charge >= battery_needed(aloft_s, control.endurance_s)


def _wait_to_retry(control: VehicleControl, note: str) -> Steps:
    control.note = note
    # Each vehicle waits for a time of its own, so two that clashed do not clash again.
    return maneuvers.pause(control, _RETRY_S + 0.3 * (control.vehicle.system_id % 7))


def _reserve(
    control: VehicleControl, fence: Fence, find: Find, last_resort: bool = False
) -> Generator[None, None, Way | None]:
    """Claim first, look again, then go: of two vehicles that chose at once, both see the other."""
    name, traffic = control.vehicle.name, control.traffic
    for search in _searches(control, fence, last_resort):
        if not control.steerable:
            break
        known = traffic.obstacles(name, control.now_s)
        if way := find(search):
            radius_m = search.limits.tolerance(way.speed_mps)
            control.claim(Reservation(name, way.path, radius_m=radius_m))
            yield from maneuvers.pause(control, _CLAIM_TRAVELS_S)
            since = traffic.obstacles(name, control.now_s)
            search.obstacles, search.columns = (
                [o for o in since if not o.body and o not in known],
                (),
            )
            if not search.is_free(way):
                break
            control.widened_m = search.limits.tolerance_m - control.limits.tolerance_m
            return way
        # One search a tick, since other vehicles' setpoints wait meanwhile.
        yield
    control.claim(None)
    return None


def _searches(control: VehicleControl, fence: Fence, last_resort: bool) -> Iterator[WaySearch]:
    """From the most careful to the least. Each starts from how things stand by then."""
    limits, traffic = control.limits, control.traffic
    widened = limits.model_copy(update={"tolerance_m": limits.tolerance_m + control.wander_m})
    speeds = dict.fromkeys((control.top_mps if control.hurried else 0.0, 0.0))
    # The preview has told nobody of a way down that passes over a zone, so it avoids them. One
    # that is above a zone already has to cross it.
    above_a_zone = not fence.over_free_ground.admits(control.position, control.position, 0.25)
    fences = [] if above_a_zone else [fence.over_free_ground]
    fences += [fence] if above_a_zone or limits.overflight else []

    def search(within: Fence, margins: Limits, speed_mps: float, claims: bool = True) -> WaySearch:
        here = control.holding_point
        near = [
            o for o in traffic.obstacles(control.vehicle.name, control.now_s) if claims or o.body
        ]
        columns = [Obstacle(o.space.at_height(here[2]), body=True) for o in near if o.body]
        speed_mps = max(speed_mps, limits.cruise_speed_mps)
        return WaySearch(
            here, within, margins, traffic, near, speed_mps, columns * claims, control.vehicle.pad
        )

    for within in fences:
        for margins in (widened, limits) if control.wander_m else (limits,):
            for speed_mps in speeds:
                yield search(within, margins, speed_mps)
    if last_resort:
        # Space that is only reserved gives way to a battery that is running out.
        yield search(fence, limits, control.top_mps, claims=False)


def _fly(control: VehicleControl, way: Way) -> Steps:
    control.note = ""
    if way.speed_mps:
        here = control.position
        control.recovering = not control.fence.admits(here, here, 0.5)
        yield from maneuvers.fly(control, way.trajectory)
        end, ground = way.trajectory.end, control.fence.ground
        # From so low the autopilot lands it at once, with no descent to settle in.
        if ground.agl(end) <= handover_agl(ground, control.limits) and not control.hurried:
            yield from maneuvers.swing_back(control, end)


def _descend(control: VehicleControl, top: Vec) -> Steps:
    radius_m = control.limits.tolerance_m + control.widened_m
    ground = control.fence.ground
    control.claim(Reservation(control.vehicle.name, (top, foot(ground, top)), radius_m=radius_m))
    handover = ground.above(top, handover_agl(ground, control.limits))
    if top[2] > handover[2]:
        control.order("descend", handover)
        yield from maneuvers.until(control, lambda: control.state.phase == "landing")


def _land_blind(control: VehicleControl, fence: Fence) -> Generator[None, None, bool]:
    """True where the autopilot is to land it from here, and False once there is a position."""
    name, traffic, limits = control.vehicle.name, control.traffic, control.limits
    until_s = control.now_s + _BLIND_WAITS * limits.land_after_s
    while not control.located:
        way, state = control.way_down, control.state
        rest = way.trajectory.start if way else control.position
        # After our restart only the vehicle node knows the way, if anyone does.
        under_way = control.command.kind == "way_down" and (way or state.phase != "holding")
        if control.reachable and not under_way:
            obstacles = traffic.obstacles(name, control.now_s)
            free = WaySearch(
                rest, fence, limits, traffic, obstacles, 0.0, (), control.vehicle.pad
            ).here_will_do()
            if free or not _battery_covers(control, None, spare_s=15):
                return True
            control.note = "It has no position, and waits for one, as the ground below is not free."
            # Without a fix the autopilot cannot follow a path either.
            has_fix = state.has_fix or state.telemetry_age_s > 1
            needed = control.needed_to_land + (0.0 if way else limits.battery_reserve)
            if has_fix and (control.now_s > until_s or control.charge < needed):
                control.order("way_down")
        yield from maneuvers.pause(control, 0.25)
    control.order("hold")
    yield from maneuvers.come_to_rest(control)
    return False
