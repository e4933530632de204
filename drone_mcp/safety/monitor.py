"""What the vehicle really does, judged from telemetry alone."""

import itertools
import math
from collections.abc import Iterator, Set
from dataclasses import replace
from typing import NamedTuple

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.vectors import Vec, add, dot, norm, segment_distance, sub
from drone_mcp.model.status import VehicleStatus
from drone_mcp.model.vehicle import VehicleState, braking_point, sweep_m
from drone_mcp.motion.energy import BRAKING_S, DETOUR, battery_needed
from drone_mcp.motion.ground import can_land_at, foot
from drone_mcp.motion.reservation import Reservation
from drone_mcp.safety import heights, wind
from drone_mcp.safety.clearance import Clearance
from drone_mcp.safety.clock import LAGGING
from drone_mcp.safety.control import VehicleControl

_FENCE_ROOM_M = 0.25
_OFF_CORRIDOR_S = 0.5
_RECENT_S = 0.3
_NO_PROGRESS_S, _PROGRESS_M = 8.0, 0.5
_JUMP_M = 2.5
# What the way home takes falls as the charge does, so these come and go. They are news once.
_TOLD_ONCE = frozenset({"battery", "battery_empty"})
_MOST_WANDER_M = 4.0
_GIVE_WAY_M = 0.75
_WAITING_MPS, _OVERHEAD_S = 0.7, 3.0
# Lower than this, taking a landing back from the autopilot would come too late.
_COMMITTED_M = 2.0


class Finding(NamedTuple):
    code: str  # a key of the site's `monitor` section, or one that always means landing
    detail: str
    urgent: bool = True  # even a return or a landing's side-step has to brake for it
    action: str = ""  # where the site has no say


class Monitor:
    def __init__(self, control: VehicleControl) -> None:
        self._control = control
        self._on_corridor_s = 0.0
        self._progress: tuple[float, Vec] = (0.0, control.position)
        self._jump_m = 0.0
        self._standing: set[str] = set()
        self.standing: list[Finding] = []  # all that the last look found
        self._clear_below_s = 0.0
        self.spare_battery = math.inf  # beyond what the way home takes, at the last look

    def on_state(self, state: VehicleState) -> None:
        """Called before the control takes the new state."""
        control, last = self._control, self._control.state
        if control.located and state.located and last.airborne:
            elapsed_s = control.now_s - control.heard_s + last.telemetry_age_s
            # Measured against the whole way that it could have come, as messages can bunch up.
            reach = add(last.position, last.velocity, elapsed_s + 0.3)
            jump_m = segment_distance(last.position, reach, state.position, state.position)
            if jump_m > _JUMP_M:
                self._jump_m = jump_m

    def of_position(self) -> Finding | None:
        """Whether there is a position to fly by."""
        control, state = self._control, self._control.state
        jump_m, self._jump_m = self._jump_m, 0.0
        if not control.heard:
            return Finding("stale_telemetry", "The vehicle node has fallen silent.")
        if not state.located and not state.has_fix and state.telemetry_age_s < 0.5:
            return Finding("lost_fix", "The satellite fix was lost.")
        if not state.located:
            return Finding("stale_telemetry", "MAVROS's telemetry has stopped.")
        if jump_m:
            return Finding("position_jump", f"The position jumped by {jump_m:.1f} m.")
        return None

    def of_claimed_way(self) -> Finding | None:
        """Whether the fence still allows the way down that it is on."""
        claimed, fence = self._control.claimed, self._control.fence
        for a, b in itertools.pairwise(claimed.path if claimed else ()):
            if not fence.admits(a, b):
                return Finding(
                    "fence_changed", f"The fence changed. Its way {fence.explain(a, b)}."
                )
        return None

    def new_findings(
        self,
        clearance: Clearance | None,
        space: Fence | None,
        station_silent: bool,
        waits: bool = False,
    ) -> list[Finding]:
        """Looks again, and gives the part of `standing` that is news.

        With no `space`, the vehicle is known to be outside the fence. `waits` is for one that no
        plan or stop is about to move.
        """
        try:
            findings = list(self._findings(clearance, space, waits))
        except Exception as error:
            findings = [Finding("internal_error", f"The monitor failed: {error!r}.")]
        if station_silent:
            findings.append(Finding("lost_station", "The station is silent.", urgent=False))
        moving = self._control.moving
        new = [f for f in findings if f.code not in self._standing or (f.urgent and moving)]
        self.standing = findings
        self._standing = {finding.code for finding in findings} | (self._standing & _TOLD_ONCE)
        return new

    def told(self, finding: Finding) -> Finding:
        """For one that is acted on between two looks, so that it is not news twice."""
        self._standing.add(finding.code)
        return finding

    def forget(self, codes: Set[str] | None = None) -> None:
        self._standing = self._standing - codes if codes else set()
        # One that came while nobody looked must not stop the next flight.
        self._jump_m = self._jump_m if codes else 0.0
        self.standing = [finding for finding in self.standing if finding.code in self._standing]

    def _findings(
        self, clearance: Clearance | None, space: Fence | None, waits: bool
    ) -> Iterator[Finding]:
        control = self._control
        here = control.position
        if not control.steering:
            self._on_corridor_s, self._progress = control.now_s, (control.now_s, here)
        if lost := self.of_position():
            yield lost
            yield from self._battery_empty()
            return
        if not control.airborne:
            return
        if control.descending:
            if control.command.kind != "kill" and heights.agl(control) > max(
                _COMMITTED_M, control.limits.min_alt_m
            ):
                yield from self._blocked_descent()
            return
        control.recovering &= not control.fence.admits(here, here, 2 * _FENCE_ROOM_M)
        if control.steering:
            mission_id = clearance.mission_id if clearance else ""
            if (
                astray := self._fence(space)
                or self._terrain()
                or self._tracking()
                or self._separation(mission_id)
            ):
                yield astray
        elif control.moving:
            yield from self._blocked_descent()
        elif blown := wind.blown_off_its_pad(control):
            yield Finding("off_corridor", blown)
        elif space and not space.admits(here, here):
            yield Finding("fence_predicted", "It is outside the fence.", urgent=False)
        yield from self._battery(clearance)
        yield from self._under_lost_vehicle()
        yield from self._overhead(_OVERHEAD_S * bool(clearance) if waits else math.inf)

    def _blocked_descent(self) -> Iterator[Finding]:
        control = self._control
        here, limits = control.position, control.limits
        if control.unchecked:
            return
        other = control.vehicle_below(limits.tolerance_m / 2) or next(self._may_land_here(), None)
        if other:
            yield Finding(
                "landing_blocked", f"{other} is in the way of its landing.", action="replan"
            )
        elif not can_land_at(control.fence, here, _FENCE_ROOM_M):
            why = control.fence.explain(here, control.fence.ground.under(here), _FENCE_ROOM_M)
            yield Finding("landing_blocked", f"Its landing {why}.", action="replan")

    def _overhead(self, allowed_s: float) -> Iterator[Finding]:
        control, what = self._control, None
        if allowed_s < math.inf and math.hypot(*control.state.velocity[:2]) < _WAITING_MPS:
            what, here = control.vehicle_below(), control.position
            if not (control.limits.overflight or can_land_at(control.fence, here, 0.0)):
                what = what or ("a keep-out zone" if control.fence.admits(here, here) else None)
        if what is None:
            self._clear_below_s = control.now_s
        elif control.now_s - self._clear_below_s > allowed_s:
            yield Finding("overhead", f"It waits above {what}.", urgent=False, action="step_aside")

    def _fence(self, space: Fence | None) -> Finding | None:
        here, velocity = self._control.position, self._control.state.velocity
        rest = braking_point(here, velocity)
        if space is None or self._control.recovering or space.admits(here, rest, _FENCE_ROOM_M):
            return None
        why = space.explain(here, rest, _FENCE_ROOM_M)
        return Finding("fence_predicted", f"At {norm(velocity):.1f} m/s its braking path {why}.")

    def _terrain(self) -> Finding | None:
        why = heights.ground_ahead(self._control)
        return Finding("terrain", why) if why else None

    def _tracking(self) -> Finding | None:
        control = self._control
        now_s, here, error_m = control.now_s, control.position, wind.beyond_gusts(control)
        lag = error_m / control.tolerance_m
        # A position that has stopped coming is a finding of its own.
        if lag <= 1 or control.state.telemetry_age_s > _RECENT_S:
            self._on_corridor_s = now_s
        if lag < LAGGING or math.dist(here, self._progress[1]) > _PROGRESS_M:
            self._progress = now_s, here
        off = f"{control.tracking_error_m:.1f} m from where it should be"
        if now_s - self._on_corridor_s > _OFF_CORRIDOR_S:
            allowed_m = control.tolerance_m
            # Its way down leaves this much more room, so the same wind does not stop it again.
            beyond_m = control.widened_m + error_m - allowed_m + 1.0
            control.wander_m = min(max(control.wander_m, beyond_m), _MOST_WANDER_M)
            return Finding("off_corridor", f"It is {off}; {wind.why_off(control)}")
        if now_s - self._progress[0] > _NO_PROGRESS_S:
            return Finding("no_progress", f"It has stood for {_NO_PROGRESS_S:g} s, {off}.")
        return None

    def _separation(self, mission_id: str) -> Finding | None:
        control = self._control
        here, limits = control.position, control.limits
        reach_m = limits.separation_m + 2 * limits.stopping_distance(limits.max_speed_mps)
        clear_m = limits.separation_m + _GIVE_WAY_M + sweep_m(control.state.velocity)
        name = control.vehicle.name
        for other in control.traffic.near(name, here, reach_m, control.now_s, clear_m):
            there = control.traffic.position_now(other, control.now_s)
            if other.cleared and other.mission_id == mission_id:
                # One that has gone quiet stops no sooner than this, and the clock allows for it.
                there, (east, north, up) = control.traffic.least_flown(other, control.now_s)
                if (east, north, up) != other.velocity:
                    other = replace(other, east_mps=east, north_mps=north, up_mps=up)
            closing = dot(control.state.velocity, sub(there, here)) > 0.2 * math.dist(here, there)
            if closing and self._too_near(other, there, mission_id):
                distance_m = math.dist(here, there)
                return Finding("separation", f"It closes on {other.id}, {distance_m:.1f} m away.")
        return None

    def _too_near(self, other: VehicleStatus, there: Vec, mission_id: str) -> bool:
        control = self._control
        here, velocity = control.position, control.state.velocity
        separation_m = control.limits.separation_m + control.traffic.rounded_m[other.id]
        if other.cleared and other.mission_id == mission_id:
            # Timing keeps these apart, so their braking paths may well cross.
            soon = add(here, sub(velocity, other.velocity))
            return segment_distance(here, soon, there, there) < separation_m + 0.25
        # Right of way: whoever we do not steer, and then the name that sorts first.
        steered = other.activity in ("flying", "returning")
        give_way = not steered or other.id < control.vehicle.name
        paths = (here, braking_point(here, velocity), there, braking_point(there, other.velocity))
        return segment_distance(*paths) < separation_m + (_GIVE_WAY_M if give_way else 0.25)

    def _battery(self, clearance: Clearance | None) -> Iterator[Finding]:
        control = self._control
        here, limits = control.position, control.margins.windiest
        away_m = math.dist(here[:2], control.vehicle.pad[:2])
        home_s = (
            heights.up_and_down_time(control)
            + 2 * BRAKING_S
            + DETOUR * away_m / limits.cruise_speed_mps
        )
        planned_s = clearance.seconds_to_landing if clearance else None
        home_s = home_s if planned_s is None else min(home_s, planned_s)
        # A plan keeps the whole reserve, so one that goes as planned never gets here.
        needed = battery_needed(home_s, control.endurance_s) + limits.battery_reserve / 2
        charge = control.charge
        self.spare_battery = charge - needed
        if empty := list(self._battery_empty()):
            yield from empty
        elif charge < needed:
            yield self._low("battery", needed, "get home")

    def _battery_empty(self) -> Iterator[Finding]:
        control = self._control
        if control.airborne and control.charge < (needed := control.needed_to_land):
            yield self._low("battery_empty", needed, "land on free ground")

    def _low(self, code: str, needed: float, what: str) -> Finding:
        has = "should have" if math.isnan(self._control.state.battery) else "has"
        detail = (
            f"The battery {has} {self._control.charge:.0%} and it takes {needed:.0%} to {what}."
        )
        return Finding(code, detail, urgent=False)

    def _under_lost_vehicle(self) -> Iterator[Finding]:
        for other in self._may_land_here():
            detail = f"{other} is out of our control, and may come down here."
            yield Finding("near_lost_vehicle", detail, urgent=False)
            return

    def _may_land_here(self) -> Iterator[str]:
        control = self._control
        here, limits = control.position, control.limits
        for other in control.traffic.out_of_control(control.vehicle.name, control.now_s):
            spaces = control.traffic.lost_spaces(other)
            if not spaces:
                column = (other.position, foot(control.fence.ground, other.position))
                spaces = [Reservation(other.id, column, None, limits.tolerance_m / 2)]
            if any(space.blocks(here, here, limits.separation_m) for space in spaces):
                yield other.id
