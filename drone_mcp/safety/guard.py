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
from drone_mcp.safety.helm import Helm, Outlet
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


class Guard:
    """Commands reach it only through `Gate`, which checks them."""

    def __init__(self, site: Site, vehicle: Vehicle, traffic: Traffic, outlet: Outlet) -> None:
        self.site = site
        self.helm = Helm(site, vehicle, traffic, outlet)
        self.epoch = 0
        self.clearance: Clearance | None = None
        self.last_clearance: Clearance | None = None
        self.site_fence = site.fence
        # A source that flies on the fence alone must not undo someone else's stop.
        self.fence_only_locked = False
        self._outlet = outlet
        self._monitor = Monitor(self.helm)
        # What it does while there is no clearance. "flying" is an operator moving it back in.
        self._intent = "parked"
        self._steps: Steps = iter(())
        self._outcome = self._reason = ""
        self._leased_s = self._station_s = self._watched_s = -math.inf
        self._land_at_s = math.inf

    @property
    def activity(self) -> str:
        if self._intent != "pilot" and self.helm.descending:
            return "landing"
        return self.clearance.activity if self.clearance else self._intent

    def on_state(self, now_s: float, state: VehicleState) -> None:
        helm = self.helm
        helm.now_s = now_s
        restarted = helm.state.run_id not in ("", state.run_id)
        if not state.located and (restarted or not helm.state.located) and helm.state.run_id:
            # The last position that could be trusted is the best that the others can go by.
            state = replace(state, position=helm.state.position, velocity=helm.state.velocity)
        self._monitor.on_state(state)
        helm.state, helm.heard_s = state, now_s
        if restarted and self.activity not in ("parked", "pilot"):
            self._react(Finding("restart", "The vehicle node restarted."), "hold")

    def on_lease(self, now_s: float, mission_ids: list[str]) -> None:
        self._station_s = now_s
        if self.clearance and self.clearance.mission_id in mission_ids:
            self._leased_s = now_s

    def on_fence(self, now_s: float, fence: Fence) -> None:
        helm = self.helm
        helm.now_s = now_s
        if fence.digest == self.site_fence.digest:
            return
        # The autopilot keeps its copy until the vehicle is down, so till then it can only shrink.
        down = self.activity == "parked" and helm.command.kind == "idle"
        self.site_fence, helm.fence = fence, fence if down else fence.intersection(helm.fence)
        if self.clearance:
            try:
                self.clearance.check_fence()
            except Refusal as refusal:
                detail = f"The fence changed. {refusal.detail}"
                self._react(Finding("fence_changed", detail), "hold")
        elif self._intent not in ("parked", "pilot", "holding") and not helm.descending:
            self._brake("holding" if self._intent == "flying" else self._intent)

    def tick(self, now_s: float) -> None:
        helm = self.helm
        helm.now_s = now_s
        try:
            self._follow_vehicle()
            self._watch()
            if self.clearance:
                self._tick_clearance(self.clearance)
            else:
                if now_s >= self._land_at_s and not helm.steering and self.activity != "landing":
                    self._react(Finding("hold_expired", "Nobody took over after a loss."), "land")
                next(self._steps, None)
        except Refusal as refusal:
            self._react(Finding(refusal.code, refusal.detail), "hold")
        except Exception as error:
            self._react(Finding("internal_error", f"A check failed: {error!r}."), "hold")
        helm.repeat()

    def status(self, now_s: float) -> VehicleStatus:
        helm, state, last = self.helm, self.helm.state, self.last_clearance
        helm.now_s = now_s
        problem = self.problem()
        return VehicleStatus(
            helm.vehicle.name,
            helm.run_id,
            self.epoch,
            state.simulated,
            *helm.position,
            *state.velocity,
            heading_deg=yaw_to_heading(state.yaw_rad),
            located=helm.located,
            armed=state.armed,
            airborne=helm.airborne,
            ready=problem is None,
            not_ready_reason=str(problem or ""),
            mode=state.mode,
            activity=self.activity if helm.heard and state.connected else "unknown",
            battery=state.battery,
            link_age_s=state.telemetry_age_s + now_s - helm.heard_s,
            mission_id=last.mission_id if last else "",
            holder=last.holder if last else "",
            outcome=self._outcome,
            reason=f"{self._reason} {helm.note}".strip(),
            mission_time_s=last.time_s if last else 0.0,
            tracking_error_m=helm.tracking_error_m,
            lag=helm.lag,
            claim_number=helm.claim_number,
            fence_digest=self.site_fence.digest,
        )

    def problem(self) -> Refusal | None:
        """What about the vehicle itself stands against a flight."""
        helm, state = self.helm, self.helm.state
        if not helm.heard:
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
        if not helm.fence.admits(helm.position, helm.position):
            remedy = "An operator can move it back in." if state.armed else "Carry it back in."
            return Refusal("not_ready", "It is outside the fence.", remedy)
        return None

    def clear(self, clearance: Clearance) -> None:
        # A new epoch, or the same grant could be delivered again and fly a second time.
        self.epoch += 1
        self.clearance = self.last_clearance = clearance
        self._outcome = self._reason = self.helm.note = ""
        self._steps = iter(())
        self._leased_s, self._land_at_s = self.helm.now_s, math.inf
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
        self.helm.order("take_control")
        self._become("holding")
        self._end_clearance("aborted", reason)
        self._monitor.forget(_LOSSES)

    def move_inside(self, steps: Steps) -> None:
        def then_hold() -> Steps:
            yield from steps
            self._brake("holding")

        self._intent, self._steps, self._land_at_s = "flying", then_hold(), math.inf

    def report(self, kind: str, code: str, detail: str, source: str = "", caller: str = "") -> None:
        helm, last = self.helm, self.last_clearance
        aloft = self.clearance or self._intent != "parked"
        mission_id = last.mission_id if last and aloft else ""
        self._outlet.event(
            Event(helm.vehicle.name, kind, code, detail, source, caller, mission_id, helm.position)
        )

    def _halt(self, action: str, outcome: Outcome, reason: str, *, restart: bool) -> None:
        helm, activity = self.helm, self.activity
        untouched = activity == "parked" and helm.command.kind == "idle"
        if helm.descending or activity == "pilot" or untouched:
            self._intent = activity
            if untouched:
                helm.claim(None)
        elif activity != "landing":
            self._brake(_ACTIVITY_OF[action])
        elif restart or self.clearance:
            self._brake("landing")
        self._end_clearance(outcome, reason)

    def _brake(self, intent: str) -> None:
        helm = self.helm
        helm.order("hold")
        self._become(intent)
        if intent != "holding":
            landing = intent == "landing"
            self._steps = stops.land(helm, helm.fence) if landing else stops.return_home(helm)

    def _become(self, intent: str) -> None:
        self._intent, self._steps, self._land_at_s = intent, iter(()), math.inf
        self.helm.note = ""
        self.helm.claim(None)

    def _end_clearance(self, outcome: Outcome, reason: str) -> None:
        self.epoch += 1
        clearance = self.clearance
        if clearance:
            self.report("clearance", outcome, reason, clearance.source, clearance.holder)
            self.clearance, self._outcome = None, outcome
        if clearance or self._intent != "parked":
            self._reason = reason

    def _tick_clearance(self, clearance: Clearance) -> None:
        helm = self.helm
        if clearance.leased and helm.now_s - self._leased_s > LEASE_S:
            self._react(Finding("lost_station", "The station's lease has lapsed."))
        elif helm.traffic.has_broken(clearance.mission_id, helm.now_s):
            self._halt("hold", "aborted", f"It stopped because {PEER_STOPPED}.", restart=False)
        else:
            clearance.tick()
            if clearance.completed and helm.state.phase == "ground":
                self._let_go("parked", "completed", "It has landed.")
            elif clearance.completed:
                self._halt("hold", "completed", "It hovers at its last waypoint.", restart=False)

    def _follow_vehicle(self) -> None:
        """Keeps our idea of who has the vehicle in step with the vehicle node's."""
        helm, state = self.helm, self.helm.state
        kind, idle = helm.command.kind, self._intent == "parked" and not self.clearance
        if not helm.heard:
            return
        if state.phase == "yielded" and (helm.taken_up or kind != "take_control"):
            if self._intent != "pilot":
                why = f"A pilot or a failsafe has control (mode {state.mode}). {state.fault}"
                self._let_go("pilot", "failed", why.strip())
                self.report("monitor", "pilot_in_control", why.strip())
                self.fence_only_locked = True
        elif state.fault and helm.taken_up and kind in ("arm", "takeoff", "follow"):
            lost = self._monitor.of_position()
            self._react(lost or Finding("vehicle_fault", state.fault), None if lost else "hold")
        elif state.phase == "ground" and not state.airborne and not state.armed:
            planned = self.clearance and self.clearance.activity in ("parked", "landing")
            if helm.taken_up and not planned and not (idle and kind == "idle"):
                self._let_go("parked", "failed", "It is on the ground, disarmed.")
        elif idle and kind == "idle" and state.phase != "ground":
            self._intent = "holding"
            self._react(Finding("restart", "The safety node restarted in flight."), "hold")

    def _let_go(self, intent: str, outcome: Outcome, reason: str) -> None:
        self.helm.yaw_rad = math.nan
        self.helm.order("idle")
        self._become(intent)
        self._end_clearance(outcome, reason)
        self._monitor.forget()
        if intent == "parked":
            self.helm.fence = self.site_fence

    def _watch(self) -> None:
        helm, clearance = self.helm, self.clearance
        if helm.now_s - self._watched_s < _WATCH_PERIOD_S or self.activity in ("parked", "pilot"):
            return
        self._watched_s = helm.now_s
        moving_in = self._intent == "flying" and not clearance
        space = clearance.space if clearance else None if moving_in else helm.fence
        station_silent = not clearance and helm.now_s - self._station_s > LEASE_S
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
            land_at_s = min(land_at_s, self.helm.now_s + self.helm.limits.land_after_s)
        self._land_at_s = math.inf if self.activity in ("parked", "pilot") else land_at_s
