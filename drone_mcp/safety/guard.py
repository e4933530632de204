"""One vehicle's safety node, less the ROS: who may fly it now, and what happens when that ends."""

import math

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.frame import yaw_to_heading
from drone_mcp.airspace.site import Site, Vehicle
from drone_mcp.refusal import Refusal
from drone_mcp.safety import stops
from drone_mcp.safety.clearance import Clearance
from drone_mcp.safety.helm import Helm, Outlet
from drone_mcp.safety.maneuvers import Steps
from drone_mcp.safety.monitor import Finding, Monitor
from drone_mcp.safety.order import PEER_STOPPED
from drone_mcp.safety.status import Event, Outcome, VehicleStatus
from drone_mcp.safety.traffic import Traffic
from drone_mcp.safety.vehicle import VehicleState

LEASE_S = 2.0
# After these a hold cannot be left to last, since nobody may be able to end it (rule 8).
_LOSSES = (
    "stale_telemetry",
    "lost_fix",
    "position_jump",
    "lost_station",
    "restart",
    "source_silent",
)
_ACTIVITY_OF = {"hold": "holding", "return": "returning", "land": "landing"}


class Guard:
    """Commands reach it only through `Gate`, which checks them."""

    def __init__(self, site: Site, vehicle: Vehicle, traffic: Traffic, outlet: Outlet) -> None:
        self.site = site
        self.helm = Helm(site, vehicle, traffic, outlet)
        self.epoch = 0
        self.clearance: Clearance | None = None
        self.site_fence = site.fence
        # A source that flies on the fence alone must not undo someone else's stop.
        self.fence_only_locked = False
        self._outlet = outlet
        self._monitor = Monitor(self.helm)
        self._activity = "parked"  # while there is no clearance
        self._steps: Steps = iter(())
        self._last: Clearance | None = None
        self._outcome = self._reason = ""
        self._leased_s = self._station_s = -math.inf
        self._land_at_s = math.inf
        self._standing: set[str] = set()
        self._watched_s = -math.inf
        self._outside_allowed = False

    @property
    def activity(self) -> str:
        return self.clearance.activity if self.clearance else self._activity

    def on_state(self, now_s: float, state: VehicleState) -> None:
        helm = self.helm
        helm.now_s = now_s
        restarted = helm.state.run_id not in ("", state.run_id)
        self._monitor.on_state(state)
        if math.isinf(state.telemetry_age_s) and restarted:
            # Until the new run has telemetry, the last position is the best that anyone has.
            state = VehicleState(**{**vars(state), "position": helm.state.position})
        helm.state, helm.heard_s = state, now_s
        if restarted and self.activity != "parked":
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
        self.site_fence = fence
        # The autopilot keeps its copy until the vehicle is down, so till then it can only shrink.
        helm.fence = (
            fence
            if self.activity == "parked" and not self.clearance
            else fence.intersection(helm.fence)
        )
        if self.clearance:
            try:
                self.clearance.check_fence()
            except Refusal as refusal:
                self._react(
                    Finding("fence_changed", f"The fence changed. {refusal.detail}"), "hold"
                )
        elif self.activity in ("returning", "landing", "flying"):
            self._replan()

    def tick(self, now_s: float) -> None:
        helm = self.helm
        helm.now_s = now_s
        try:
            self._follow_vehicle()
            if now_s - self._watched_s > 0.075 and self.activity not in ("parked", "pilot"):
                self._watched_s = now_s
                self._watch()
            self._check_clearance()
            if self.clearance:
                self.clearance.tick()
                self._complete()
            else:
                next(self._steps, None)
        except Refusal as refusal:
            self._react(Finding(refusal.code, refusal.detail), "hold")
        except Exception as error:
            self._react(Finding("internal_error", f"A check failed: {error!r}."), "hold")
        helm.repeat()

    def status(self, now_s: float) -> VehicleStatus:
        helm, state, last = self.helm, self.helm.state, self._last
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
        if self._activity == "pilot" or (state.armed and state.phase == "ground"):
            return Refusal(
                "pilot_in_control",
                f"A pilot or a failsafe has control (mode {state.mode}).",
                "Let them land it, or have an operator take control back.",
            )
        for problem in state.problems:
            return Refusal("not_ready", problem.detail, problem.remedy)
        if not state.armed and state.fence_digest != self.site_fence.digest:
            return Refusal("not_ready", "Its autopilot is being given the fence.", "Wait a moment.")
        if not helm.fence.admits(helm.position, helm.position):
            remedy = "An operator can move it back in." if state.armed else "Carry it back in."
            return Refusal("not_ready", "It is outside the fence.", remedy)
        return None

    def clear(self, clearance: Clearance) -> None:
        self.clearance = self._last = clearance
        self._steps, self._outcome, self._reason, self.helm.note = iter(()), "", "", ""
        self._leased_s, self._land_at_s = self.helm.now_s, math.inf
        self._standing.clear()
        self._outside_allowed = False
        self.report(
            "clearance",
            "granted",
            f"Cleared for {clearance.source}.",
            clearance.source,
            clearance.holder,
        )

    def stop(self, action: str, outcome: Outcome, reason: str, *, override: bool = False) -> None:
        """Rule 5. The braking command leaves before anything else is done."""
        helm, activity = self.helm, self.activity
        self.epoch += 1
        down = activity == "parked" and helm.command.kind == "idle"
        descending = helm.command.kind in ("land", "disarm")
        if activity == "pilot" or down or (descending and not override):
            self._end_clearance(outcome, reason, "landing" if descending else activity)
            return
        if activity == "landing" and not override:
            if not self.clearance:
                return
            action = "land"
        helm.order("hold")
        helm.claim(None)
        helm.note, self._land_at_s, self._outside_allowed = "", math.inf, False
        self._end_clearance(outcome, reason, _ACTIVITY_OF[action])
        self._reason = reason
        self._steps = iter(())
        if action != "hold":
            self._steps = (
                stops.land(helm, helm.fence) if action == "land" else stops.return_home(helm)
            )

    def take_control(self, reason: str) -> None:
        self.epoch += 1
        self.helm.order("take_control")
        self.helm.claim(None)
        self._end_clearance("aborted", reason, "holding")
        self._steps, self._land_at_s, self._reason = iter(()), math.inf, reason

    def recover(self, steps: Steps) -> None:
        """An operator's flight back inside, for which the monitor leaves the fence aside."""
        self._activity, self._steps, self._land_at_s = "flying", self._then_hold(steps), math.inf
        self._outside_allowed = True

    def report(self, kind: str, code: str, detail: str, source: str = "", caller: str = "") -> None:
        helm, last = self.helm, self._last
        mission_id = (
            last.mission_id if last and (self.clearance or self.activity != "parked") else ""
        )
        self._outlet.event(
            Event(helm.vehicle.name, kind, code, detail, source, caller, mission_id, helm.position)
        )

    def _then_hold(self, steps: Steps) -> Steps:
        yield from steps
        self.stop("hold", "completed", "It was moved back inside the fence.")

    def _end_clearance(self, outcome: Outcome, reason: str, activity: str) -> None:
        clearance = self.clearance
        if clearance:
            self.report("clearance", outcome, reason, clearance.source, clearance.holder)
            self.clearance, self._outcome, self._reason = None, outcome, reason
            self._steps = iter(())
            if activity != "landing":
                self.helm.claim(None)
        self._activity = activity

    def _complete(self) -> None:
        clearance, helm = self.clearance, self.helm
        if clearance and clearance.completed:
            down = helm.state.phase == "ground"
            helm.order("idle" if down else "hold")
            self._end_clearance(
                "completed",
                "It has landed." if down else "It holds.",
                "parked" if down else "holding",
            )

    def _follow_vehicle(self) -> None:
        """Keeps our idea of who has the vehicle in step with the vehicle node's."""
        helm, state, activity = self.helm, self.helm.state, self.activity
        if not helm.heard:
            return
        if state.phase == "yielded" and (helm.taken_up or helm.command.kind != "take_control"):
            if activity != "pilot":
                why = (
                    f"A pilot or a failsafe took control (mode {state.mode}). {state.fault}".strip()
                )
                self.report("monitor", "pilot_in_control", why)
                self._let_go("pilot", why)
                self.fence_only_locked = True
        elif helm.taken_up and state.fault and helm.command.kind != "idle" and state.located:
            if helm.command.kind not in ("hold", "land"):
                self._react(Finding("vehicle_fault", state.fault), "hold")
        elif state.phase == "ground" and not state.airborne and not state.armed:
            if activity == "parked":
                helm.fence = helm.fence if self.clearance else self.site_fence
            elif helm.taken_up and not (self.clearance and activity == "landing"):
                self._let_go("parked", "It is on the ground, disarmed.")
        elif activity == "parked" and not self.clearance and state.phase != "ground":
            if helm.command.sequence == 0:
                self._found_flying()

    def _let_go(self, activity: str, reason: str) -> None:
        self.epoch += bool(self.clearance)
        self.helm.order("idle")
        self.helm.claim(None)
        self._end_clearance("failed", reason, activity)
        self._steps, self._land_at_s, self.helm.note = iter(()), math.inf, ""
        self.helm.yaw_rad = math.nan
        self._standing.clear()
        if activity == "pilot":
            self._reason = reason

    def _found_flying(self) -> None:
        self._activity = "holding"
        landing = self.helm.state.phase == "landing"
        self._react(Finding("restart", "The safety node restarted."), "land" if landing else "hold")

    def _check_clearance(self) -> None:
        clearance, now_s = self.clearance, self.helm.now_s
        if clearance is None:
            if now_s >= self._land_at_s:
                self._react(Finding("hold_expired", "Nobody has taken over after a loss."), "land")
        elif clearance.leased and now_s - self._leased_s > LEASE_S:
            self._react(Finding("lost_station", "The station's lease has lapsed."))
        elif self.helm.traffic.has_broken(clearance.mission_id, now_s):
            self.stop("hold", "aborted", f"It stopped because {PEER_STOPPED}.")

    def _watch(self) -> None:
        helm, clearance = self.helm, self.clearance
        findings = [found] if (found := self._monitor.of_position()) else []
        if not findings and helm.airborne:
            space = clearance.space if clearance else None if self._outside_allowed else helm.fence
            motion = self._monitor.of_motion(space, clearance.mission_id if clearance else "")
            if motion:
                self._react(motion)
            findings += self._monitor.of_situation(self.clearance)
        if not self.clearance and helm.now_s - self._station_s > LEASE_S:
            findings.append(Finding("lost_station", "The station is silent."))
        # Each is acted on once, so that an operator can overrule it.
        for finding in findings:
            if finding.code not in self._standing:
                self._react(finding)
        lasting = self._standing & {"battery"}
        self._standing = lasting | {finding.code for finding in findings}
        if self.activity != "landing":
            self._standing.discard("battery_empty")

    def _react(self, finding: Finding, action: str | None = None) -> None:
        code, activity = finding.code, self.activity
        action = action or getattr(self.site.monitor, code, "land")
        self.report("monitor", code, f"{finding.detail} Action: {action}.")
        self.fence_only_locked = True
        land_at_s = self._land_at_s
        # These say nothing against the way home or the landing that is under way.
        harmless = code in ("lost_station", "battery", "battery_empty", "near_lost_vehicle")
        resumed = {"landing": "land", "returning": "return"}.get(activity)
        if (
            harmless
            and not self.clearance
            and resumed in ("land", "return" if action != "land" else "land")
        ):
            if self.helm.steering or activity == "landing":
                return
            action = "return"
        descending = self.helm.command.kind in ("land", "disarm")
        self.stop(
            "land" if activity == "landing" else action,
            "failed",
            finding.detail,
            override=not descending,
        )
        if self.activity in ("holding", "returning"):
            lost_s = self.helm.now_s + self.helm.limits.land_after_s
            self._land_at_s = min(
                land_at_s, lost_s if code in _LOSSES and action == "hold" else math.inf
            )

    def _replan(self) -> None:
        action = {"landing": "land", "returning": "return"}.get(self.activity, "hold")
        if self.helm.command.kind != "land":
            self.stop(action, "aborted", "The fence changed.", override=True)
