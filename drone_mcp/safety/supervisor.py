"""One vehicle's safety node, less the ROS: who may fly it now, and what happens when that ends."""

import math
from dataclasses import replace

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.frame import yaw_to_heading
from drone_mcp.airspace.site import Site, Vehicle
from drone_mcp.model.grant import PEER_STOPPED
from drone_mcp.model.status import Event, Outcome, VehicleStatus
from drone_mcp.model.vehicle import VehicleState
from drone_mcp.refusal import Refusal
from drone_mcp.safety import stops
from drone_mcp.safety.clearance import Clearance
from drone_mcp.safety.control import SafetyPublisher, VehicleControl
from drone_mcp.safety.maneuvers import Steps
from drone_mcp.safety.monitor import Finding, Monitor
from drone_mcp.safety.traffic import Traffic

LEASE_S = 2.0
_WATCH_PERIOD_S = 0.075
# After one of these a hold must not last, since nobody may be left to end it (rule 8).
_LOSSES = frozenset(
    {"stale_telemetry", "lost_fix", "position_jump", "lost_station"}
    | {"restart", "source_silent", "vehicle_fault", "internal_error"}
)
# In rising rank: a landing outranks a return, and a return a hold.
_ACTIVITY_OF = {"hold": "holding", "return": "returning", "land": "landing"}
_RANK = {activity: rank for rank, activity in enumerate(_ACTIVITY_OF.values())}


class Supervisor:
    """Commands reach it only through `CommandFilter`, which checks them."""

    def __init__(
        self, site: Site, vehicle: Vehicle, traffic: Traffic, publisher: SafetyPublisher
    ) -> None:
        self.site = site
        self.control = VehicleControl(site, vehicle, traffic, publisher)
        self.epoch = 0
        self.clearance: Clearance | None = None
        self.last_clearance: Clearance | None = None
        self.site_fence = site.fence
        # A source that flies on the fence alone must not undo someone else's stop.
        self.fence_only_locked = False
        self._publisher = publisher
        self._monitor = Monitor(self.control)
        # What it does while there is no clearance. "flying" is an operator moving it back in.
        self._intent = "parked"
        self._steps: Steps = iter(())
        self._outcome = self._reason = ""
        self._leased_s = self._station_s = self._watched_s = -math.inf
        self._land_at_s = math.inf

    @property
    def activity(self) -> str:
        if self._intent != "pilot" and self.control.descending:
            return "landing"
        return self.clearance.activity if self.clearance else self._intent

    def on_state(self, now_s: float, state: VehicleState) -> None:
        control = self.control
        control.now_s = now_s
        restarted = control.state.run_id not in ("", state.run_id)
        if not state.located and (restarted or not control.state.located) and control.state.run_id:
            # The last position that could be trusted is the best that the others can go by.
            state = replace(state, position=control.state.position, velocity=control.state.velocity)
        self._monitor.on_state(state)
        control.state, control.heard_s = state, now_s
        if restarted and self.activity not in ("parked", "pilot"):
            self._react(Finding("restart", "The vehicle node restarted."), "hold")

    def on_lease(self, now_s: float, mission_ids: list[str]) -> None:
        self._station_s = now_s
        if self.clearance and self.clearance.mission_id in mission_ids:
            self._leased_s = now_s

    def on_fence(self, now_s: float, fence: Fence) -> None:
        control = self.control
        control.now_s = now_s
        if fence.digest == self.site_fence.digest:
            return
        # The autopilot keeps its copy until the vehicle is down, so till then it can only shrink.
        down = self.activity == "parked" and control.command.kind == "idle"
        self.site_fence, control.fence = fence, fence if down else fence.intersection(control.fence)
        if self.clearance:
            try:
                self.clearance.check_fence()
            except Refusal as refusal:
                detail = f"The fence changed. {refusal.detail}"
                self._react(Finding("fence_changed", detail), "hold")
        elif self._intent not in ("parked", "pilot", "holding") and not control.descending:
            self._brake("holding" if self._intent == "flying" else self._intent)

    def tick(self, now_s: float) -> None:
        control = self.control
        control.now_s = now_s
        try:
            self._follow_vehicle()
            self._watch()
            if self.clearance:
                self._tick_clearance(self.clearance)
            else:
                if now_s >= self._land_at_s and not control.steering and self.activity != "landing":
                    self._react(Finding("hold_expired", "Nobody took over after a loss."), "land")
                next(self._steps, None)
        except Refusal as refusal:
            self._react(Finding(refusal.code, refusal.detail), "hold")
        except Exception as error:
            self._react(Finding("internal_error", f"A check failed: {error!r}."), "hold")
        control.repeat()

    def status(self, now_s: float) -> VehicleStatus:
        control, state, last = self.control, self.control.state, self.last_clearance
        control.now_s = now_s
        problem = self.problem()
        return VehicleStatus(
            control.vehicle.name,
            control.run_id,
            self.epoch,
            state.simulated,
            *control.position,
            *state.velocity,
            heading_deg=yaw_to_heading(state.yaw_rad),
            located=control.located,
            armed=state.armed,
            airborne=control.airborne,
            ready=problem is None,
            not_ready_reason=str(problem or ""),
            mode=state.mode,
            activity=self.activity if control.heard and state.connected else "unknown",
            battery=state.battery,
            link_age_s=state.telemetry_age_s + now_s - control.heard_s,
            mission_id=last.mission_id if last else "",
            holder=last.holder if last else "",
            outcome=self._outcome,
            reason=f"{self._reason} {control.note}".strip(),
            mission_time_s=last.time_s if last else 0.0,
            tracking_error_m=control.tracking_error_m,
            lag=control.lag,
            claim_number=control.claim_number,
            fence_digest=self.site_fence.digest,
        )

    def problem(self) -> Refusal | None:
        """What about the vehicle itself stands against a flight."""
        control, state = self.control, self.control.state
        if not control.heard:
            return Refusal("not_ready", "Its vehicle node is silent.", "Start it, or run doctor.")
        if self._intent == "pilot" or (state.armed and state.phase == "ground"):
            return Refusal(
                "pilot_in_control",
                f"A pilot or a failsafe has control (mode {state.mode}).",
                "Let them land it, or have an operator take control back.",
            )
        for problem in state.problems:
            return Refusal("not_ready", problem.detail, problem.remedy)
        if state.phase == "ground" and state.fence_digest != self.site_fence.digest:
            return Refusal("not_ready", "Its autopilot is being given the fence.", "Wait a moment.")
        if not control.fence.admits(control.position, control.position):
            remedy = "An operator can move it back in." if state.armed else "Carry it back in."
            return Refusal("not_ready", "It is outside the fence.", remedy)
        return None

    def clear(self, clearance: Clearance) -> None:
        # A new epoch, or the same grant could be delivered again and fly a second time.
        self.epoch += 1
        self.clearance = self.last_clearance = clearance
        self._outcome = self._reason = self.control.note = ""
        self._steps = iter(())
        self._leased_s, self._land_at_s = self.control.now_s, math.inf
        self._monitor.forget()
        detail = f"Cleared for {clearance.source}."
        self.report("clearance", "granted", detail, clearance.source, clearance.holder)

    def stop(self, action: str, outcome: Outcome, reason: str) -> None:
        """A caller's stop (rule 5). The braking command leaves before anything else is done."""
        self._halt(action, outcome, reason, restart=False)
        # Someone is in charge again. A loss that lasts is found anew.
        self._land_at_s = math.inf
        self._monitor.forget(_LOSSES)

    def take_control(self, reason: str) -> None:
        self.control.order("take_control")
        self._become("holding")
        self._end_clearance("aborted", reason)
        self._monitor.forget(_LOSSES)

    def move_inside(self, steps: Steps) -> None:
        def then_hold() -> Steps:
            yield from steps
            self._brake("holding")

        self._intent, self._steps, self._land_at_s = "flying", then_hold(), math.inf

    def report(self, kind: str, code: str, detail: str, source: str = "", caller: str = "") -> None:
        control, last = self.control, self.last_clearance
        aloft = self.clearance or self._intent != "parked"
        mission_id = last.mission_id if last and aloft else ""
        self._publisher.event(
            Event(
                control.vehicle.name,
                kind,
                code,
                detail,
                source,
                caller,
                mission_id,
                control.position,
            )
        )

    def _halt(self, action: str, outcome: Outcome, reason: str, *, restart: bool) -> None:
        control, activity = self.control, self.activity
        untouched = activity == "parked" and control.command.kind == "idle"
        if control.descending or activity == "pilot" or untouched:
            self._intent = activity
            if untouched:
                control.claim(None)
        elif activity != "landing":
            self._brake(_ACTIVITY_OF[action])
        elif restart or self.clearance:
            self._brake("landing")
        self._end_clearance(outcome, reason)

    def _brake(self, intent: str) -> None:
        control = self.control
        control.order("hold")
        self._become(intent)
        if intent != "holding":
            landing = intent == "landing"
            self._steps = (
                stops.land(control, control.fence) if landing else stops.return_home(control)
            )

    def _become(self, intent: str) -> None:
        self._intent, self._steps, self._land_at_s = intent, iter(()), math.inf
        self.control.note = ""
        self.control.claim(None)

    def _end_clearance(self, outcome: Outcome, reason: str) -> None:
        self.epoch += 1
        clearance = self.clearance
        if clearance:
            self.report("clearance", outcome, reason, clearance.source, clearance.holder)
            self.clearance, self._outcome = None, outcome
        if clearance or self._intent != "parked":
            self._reason = reason

    def _tick_clearance(self, clearance: Clearance) -> None:
        control = self.control
        if clearance.leased and control.now_s - self._leased_s > LEASE_S:
            self._react(Finding("lost_station", "The station's lease has lapsed."))
        elif control.traffic.has_broken(clearance.mission_id, control.now_s):
            self._halt("hold", "aborted", f"It stopped because {PEER_STOPPED}.", restart=False)
        else:
            clearance.tick()
            if clearance.completed and control.state.phase == "ground":
                self._let_go("parked", "completed", "It has landed.")
            elif clearance.completed:
                self._halt("hold", "completed", "It hovers at its last waypoint.", restart=False)

    def _follow_vehicle(self) -> None:
        """Keeps our idea of who has the vehicle in step with the vehicle node's."""
        control, state = self.control, self.control.state
        kind, idle = control.command.kind, self._intent == "parked" and not self.clearance
        if not control.heard:
            return
        if state.phase == "yielded" and (control.taken_up or kind != "take_control"):
            if self._intent != "pilot":
                why = f"A pilot or a failsafe has control (mode {state.mode}). {state.fault}"
                self._let_go("pilot", "failed", why.strip())
                self.report("monitor", "pilot_in_control", why.strip())
                self.fence_only_locked = True
        elif state.fault and control.taken_up and kind in ("arm", "takeoff", "follow"):
            lost = self._monitor.of_position()
            self._react(lost or Finding("vehicle_fault", state.fault), None if lost else "hold")
        elif state.phase == "ground" and not state.airborne and not state.armed:
            planned = self.clearance and self.clearance.activity in ("parked", "landing")
            if control.taken_up and not planned and not (idle and kind == "idle"):
                self._let_go("parked", "failed", "It is on the ground, disarmed.")
        elif idle and kind == "idle" and state.phase != "ground":
            self._intent = "holding"
            self._react(Finding("restart", "The safety node restarted in flight."), "hold")

    def _let_go(self, intent: str, outcome: Outcome, reason: str) -> None:
        self.control.yaw_rad = math.nan
        self.control.order("idle")
        self._become(intent)
        self._end_clearance(outcome, reason)
        self._monitor.forget()
        if intent == "parked":
            self.control.fence = self.site_fence

    def _watch(self) -> None:
        control, clearance = self.control, self.clearance
        if control.now_s - self._watched_s < _WATCH_PERIOD_S or self.activity in (
            "parked",
            "pilot",
        ):
            return
        self._watched_s = control.now_s
        moving_in = self._intent == "flying" and not clearance
        space = clearance.space if clearance else None if moving_in else control.fence
        station_silent = not clearance and control.now_s - self._station_s > LEASE_S
        for finding in self._monitor.new_findings(clearance, space, station_silent):
            self._react(finding)

    def _react(self, finding: Finding, action: str | None = None) -> None:
        """Without an action of its own or the site's, a finding means landing."""
        action = action or getattr(self.site.monitor, finding.code, "land")
        land_at_s = self._land_at_s
        covered = not self.clearance and _RANK.get(self.activity, -1) >= _RANK[_ACTIVITY_OF[action]]
        if finding.urgent or not covered:
            self._halt(action, "failed", finding.detail, restart=True)
            self.fence_only_locked = True
        self.report("monitor", finding.code, f"{finding.detail} Action: {action}.")
        if finding.code in _LOSSES:
            land_at_s = min(land_at_s, self.control.now_s + self.control.limits.land_after_s)
        self._land_at_s = math.inf if self.activity in ("parked", "pilot") else land_at_s
