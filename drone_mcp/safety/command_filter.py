"""The one way in for commands. Deny by default: an exception in a check is a refusal."""

from collections.abc import Callable
from dataclasses import replace
from typing import get_args

from drone_mcp.airspace.frame import heading_to_yaw
from drone_mcp.airspace.vectors import Vec, at_height
from drone_mcp.model.grant import Grant, Setpoint
from drone_mcp.model.lease import UNCONFIRMED, Authority, Lease
from drone_mcp.model.status import FENCE_ONLY, Event, Outcome, StopAction, Verdict
from drone_mcp.motion.flight import Flight
from drone_mcp.motion.legs import least_margin
from drone_mcp.refusal import Refusal
from drone_mcp.safety import operator_commands, tiers
from drone_mcp.safety.answers import what_it_will_do
from drone_mcp.safety.clearance import Clearance
from drone_mcp.safety.control import SafetyPublisher
from drone_mcp.safety.free_clearance import FreeClearance
from drone_mcp.safety.photo_orders import PhotoOrders
from drone_mcp.safety.route_clearance import RouteClearance
from drone_mcp.safety.states import State
from drone_mcp.safety.supervisor import Supervisor
from drone_mcp.safety.targets import Target, require_finite, stop_for_mode

_ACCEPTED = Verdict()
_ENDED = Verdict("no_clearance", "That mission has ended.")


def _holds(clearance: Clearance, caller: str) -> bool:
    """Only agents are told apart: nothing vouches for the name that a ROS node gives."""
    return clearance.source != "agent" or caller in ("", clearance.holder)


class CommandFilter:
    def __init__(self, supervisor: Supervisor, publisher: SafetyPublisher) -> None:
        self.closing = False  # the node is shutting down, and grants nothing more
        self._supervisor, self._control, self._publisher = supervisor, supervisor.control, publisher
        self._sources = supervisor.site.sources
        self._carried_out: dict[tuple[str, str], str] = {}  # the last unconfirmed stop of each kind
        self.photos = PhotoOrders(supervisor)

    def grant(self, now_s: float, read: Callable[[], Grant]) -> Verdict:
        """`read` runs inside the check, since a malformed request must end as a refusal."""
        return self._answer(now_s, "station", "", lambda: self._grant(read()))

    def stop(
        self,
        now_s: float,
        source: str,
        caller: str,
        action: str,
        reason: str = "",
        alone: bool = False,
    ) -> Verdict:
        return self._answer(
            now_s, source, caller, lambda: self._stop(source, caller, action, reason, alone)
        )

    def lease(self, now_s: float, lease: Lease, age_s: float = 0.0) -> None:
        """A stop that a gap held up comes with the lease, so that it wins (rule 8)."""
        clearance, name = self._supervisor.clearance, self._control.vehicle.name
        due = {}
        for stop in (stop for stop in lease.stops if stop.vehicle == name):
            key = stop.source, stop.action
            if stop.mission_id.startswith(UNCONFIRMED):
                if self._carried_out.get(key) != stop.mission_id:
                    due[key], self._carried_out[key] = stop, stop.mission_id
            elif clearance and stop.mission_id == clearance.mission_id:
                due[key] = stop
        for stop in due.values():
            self.stop(now_s, stop.source, stop.caller, stop.action, stop.reason, stop.alone)
        self._supervisor.on_lease(now_s - age_s, lease.mission_ids, lease.paused_ids)
        control = self._control
        control.margins.declare(lease.wind_mps, bool(self._supervisor.clearance), control.airborne)
        control.traffic.declare_wind(lease.wind_mps)

    def authority(self, now_s: float, authority: Authority) -> None:
        """Every vehicle hears every mission's."""
        clearance = self._supervisor.clearance
        if isinstance(clearance, RouteClearance) and clearance.mission_id == authority.mission_id:
            self._answer(now_s, "mission", "", lambda: clearance.on_authority(authority))

    def setpoint(self, now_s: float, setpoint: Setpoint) -> Verdict:
        def check() -> None:
            tiers.require_for(self._sources, "mission", "setpoint")
            clearance = self._supervisor.clearance
            if not isinstance(clearance, RouteClearance) or not its_own:
                raise self._no_clearance("mission")
            clearance.on_setpoint(setpoint)

        last = self._supervisor.last_clearance
        its_own = last is not None and last.mission_id == setpoint.mission_id
        if its_own and not self._supervisor.clearance:
            # The runner learns of a mission's end a moment late, which is worth no event.
            return _ENDED
        return self._answer(now_s, "mission", "", check, setpoint.position)

    def takeoff(self, now_s: float, source: str, caller: str, alt_m: float) -> Verdict:
        def check() -> Verdict | None:
            require_finite(alt_m)
            tiers.require_for(self._sources, source, "takeoff")
            self._engage(source, caller, lambda new: new.climb_to(alt_m))
            clearance = self._free(source, caller)
            return self._supervisor.steer(
                "takeoff", caller or source, lambda: clearance.takeoff(alt_m)
            )

        return self._answer(now_s, source, caller, check, at_height(self._control.position, alt_m))

    def goto(
        self,
        now_s: float,
        source: str,
        caller: str,
        target: Vec,
        speed_mps: float | None = None,
        heading_deg: float | None = None,
    ) -> Verdict:
        def check() -> Verdict | None:
            require_finite(*target, speed_mps or 0.0, heading_deg or 0.0)
            tiers.require_for(self._sources, source, "goto")
            if source == "operator":
                control = self._control
                here = control.position
                if control.fence.admits(here, here, least_margin(control.limits)):
                    raise self._no_clearance("operator")
                return operator_commands.move_inside(self._supervisor, caller, target)
            yaw_rad = None if heading_deg is None else heading_to_yaw(heading_deg)
            self._engage(source, caller, lambda new: new.way_to(target, speed_mps))
            clearance = self._free(source, caller)
            return self._supervisor.steer(
                "goto", caller or source, lambda: clearance.goto(target, speed_mps, yaw_rad)
            )

        return self._answer(now_s, source, caller, check, target)

    def take_photo(
        self, now_s: float, source: str, caller: str, pitch_deg: float | None = None
    ) -> Verdict:
        def check() -> Verdict:
            require_finite(pitch_deg or 0.0)
            tiers.require_for(self._sources, source, "take_photo")
            return self.photos.take(self._free(source, caller), pitch_deg)

        return self._answer(now_s, source, caller, check)

    def cancel(self, now_s: float, source: str, caller: str, goal_id: int) -> Verdict:
        """A go-to brakes and keeps its clearance. For any other goal this is a hold."""
        supervisor = self._supervisor

        def check() -> Verdict | None:
            goal, clearance = supervisor.goals.goal, supervisor.clearance
            if goal.id != goal_id or not goal.active:
                return None
            own_leg = goal.kind == "goto" and clearance and clearance.source == source
            if not own_leg or not isinstance(clearance, FreeClearance):
                return self._stop(source, caller, "hold", f"Its {goal.kind} was cancelled.")
            supervisor.steer("", caller or source, clearance.brake)
            supervisor.goals.cancel(f"cancelled by {caller or source}")
            return None

        return self._answer(now_s, source, caller, check)

    def target(
        self,
        now_s: float,
        source: str,
        read: Callable[[], Target],
        command: str = "setpoint_raw/local",
    ) -> Verdict:
        """A setpoint in one of MAVROS's forms. `read` runs inside the check, as it may refuse."""
        self._control.now_s = now_s
        try:
            tiers.require_for(self._sources, source, command)
            target = read()
        except Exception as error:
            return self._refuse(error, source, "", None)

        def check() -> None:
            # An offboard node streams before it asks for its mode, and nothing is wrong with that.
            if not (self._supervisor.activity == "parked" and self._may_engage(source)):
                clearance = self._free(source, "")
                self._supervisor.steer("setpoints", source, lambda: clearance.on_target(target))

        return self._answer(now_s, source, "", check, target.position)

    def arm(self, now_s: float, source: str, armed: bool) -> Verdict:
        def check() -> Verdict | None:
            tiers.require_for(self._sources, source, "cmd/arming")
            self._engage(source, "")
            return self._supervisor.steer("", source, self._free(source, "").arm)

        return (
            self._answer(now_s, source, "", check)
            if armed
            else self.stop(now_s, source, "", "disarm")
        )

    def set_mode(self, now_s: float, source: str, mode: str) -> Verdict:
        def check() -> Verdict | None:
            action = stop_for_mode(mode)
            if action:
                return self._stop(source, "", action, "")
            tiers.require_for(self._sources, source, "set_mode")
            self._engage(source, "")
            return self._supervisor.steer("", source, self._free(source, "").stand_by)

        return self._answer(now_s, source, "", check)

    def critical(
        self, now_s: float, source: str, caller: str, action: str, confirm: bool
    ) -> Verdict:
        def check() -> Verdict:
            tiers.require_for(self._sources, source, "critical")
            return operator_commands.critical(self._supervisor, source, caller, action, confirm)

        return self._answer(now_s, source, caller, check)

    def _grant(self, grant: Grant) -> None:
        supervisor, control, approved = self._supervisor, self._control, grant.approved
        source = "mission" if isinstance(approved, Flight) else approved.source
        tiers.require_for(self._sources, source, "grant")
        if (grant.run_id, grant.epoch) != (control.run_id, supervisor.epoch):
            raise Refusal(
                "stopped_meanwhile",
                "It was stopped, or its safety node restarted, during the dispatch.",
                "Plan it again.",
            )
        same = (grant.site_digest, grant.fence_digest) == (
            supervisor.site.digest,
            supervisor.site_fence.digest,
        )
        if not same or approved.vehicle != control.vehicle.name:
            raise Refusal(
                "site_mismatch",
                f"{control.vehicle.name}'s safety node has another site or fence than the plan.",
                "Start every node with the same site file.",
            )
        self._require_idle()
        self.photos.check(approved)
        named = control, grant.mission_id
        clearance: Clearance
        with control.margins.clearing(grant.wind_mps, steered=source != "mission"):
            if isinstance(approved, Flight):
                clearance = RouteClearance(*named, grant.holder, approved)
            else:
                clearance = FreeClearance(*named, source, grant.holder, approved)
            supervisor.clear(clearance)
        self.photos.begin(clearance, approved)

    def _stop(
        self, source: str, caller: str, action: str, reason: str, alone: bool = False
    ) -> Verdict:
        supervisor, control, clearance = self._supervisor, self._control, self._supervisor.clearance
        tiers.require_for(self._sources, source, "stop")
        if action not in get_args(StopAction):
            raise Refusal(
                "unknown_action", f"No stop {action[:40]!r}.", "Use hold, land, return or disarm."
            )
        if action == "disarm" and control.airborne:
            raise Refusal(
                "airborne", "Disarming in the air is a critical command.", "Land it instead."
            )
        own = bool(clearance and clearance.source == source and _holds(clearance, caller))
        finished = own and isinstance(clearance, FreeClearance) and action != "hold"
        why = f"{action} by {caller or source}" + (f": {reason[:500]}" if reason else "")
        supervisor.fence_only_locked |= not self._sources[source].fence_only
        outcome: Outcome = "completed" if finished else "aborted"
        outranked_by = supervisor.stop(action, outcome, why, source, caller, alone)
        if supervisor.state is State.PILOT:
            raise supervisor.problem() or self._no_clearance(source)
        detail = what_it_will_do(supervisor, action, outranked_by)
        if outranked_by and not clearance:
            supervisor.report("refused", "outranked", f"{why}. {detail}", source, caller)
        else:
            supervisor.report("stop", action, reason[:500], source, caller)
        if not control.reachable:
            raise Refusal(
                "unreachable",
                "Any clearance is revoked, but its autopilot cannot be reached.",
                "It brakes by itself without setpoints. Use the radio control if it must do more.",
            )
        return Verdict(detail=detail, outranked=bool(outranked_by))

    def _engage(
        self, source: str, caller: str, check: Callable[[FreeClearance], object] | None = None
    ) -> None:
        """Takes the vehicle on the fence alone, but not with a command that `check` refuses."""
        supervisor, control = self._supervisor, self._control
        if self._may_engage(source):
            self._require_idle()
            name = f"{FENCE_ONLY}{control.vehicle.name}-{supervisor.epoch}"
            with control.margins.clearing(control.margins.declared.wind.speed_mps, steered=True):
                supervisor.clear(FreeClearance(control, name, source, caller, None, check))

    def _free(self, source: str, caller: str) -> FreeClearance:
        """The clearance under which this caller may steer. MAVROS's forms name no caller."""
        control, clearance = self._control, self._supervisor.clearance
        if not isinstance(clearance, FreeClearance) or clearance.source != source:
            raise self._no_clearance(source)
        if not _holds(clearance, caller):
            raise Refusal(
                "not_holder",
                f"The envelope of {control.vehicle.name} was approved for someone else.",
                "Propose your own once it has ended. You may still stop the vehicle.",
            )
        clearance.require_time()
        return clearance

    def _may_engage(self, source: str) -> bool:
        supervisor = self._supervisor
        return self._sources[source].fence_only and not (
            supervisor.clearance or supervisor.fence_only_locked or self._control.cut_off
        )

    def _require_idle(self) -> None:
        supervisor = self._supervisor
        problem = supervisor.problem()
        if problem:
            raise problem
        if supervisor.clearance or supervisor.activity not in ("parked", "holding") or self.closing:
            doing = "cleared for another flight" if supervisor.clearance else supervisor.activity
            doing = "being shut down" if self.closing else doing
            raise Refusal(
                "busy", f"{self._control.vehicle.name} is {doing}.", "Wait for that to end."
            )

    def _no_clearance(self, source: str) -> Refusal:
        supervisor = self._supervisor
        problem = supervisor.problem()
        if problem and problem.code == "pilot_in_control":
            return problem
        remedy = "Propose an envelope or a route, have a person approve it, and dispatch it."
        if self._sources[source].fence_only and not supervisor.clearance:
            locked = "It was stopped: an operator has to release it with take_control."
            remedy = locked if supervisor.fence_only_locked else "Ask for GUIDED or OFFBOARD first."
            if self._control.cut_off:
                remedy = "It hears neither the station nor the other vehicles: check its radio."
        name = self._control.vehicle.name
        return Refusal("no_clearance", f"No approved plan lets {source} steer {name} now.", remedy)

    def _answer(
        self,
        now_s: float,
        source: str,
        caller: str,
        check: Callable[[], Verdict | None],
        target: Vec | None = None,
    ) -> Verdict:
        self._control.now_s = now_s
        try:
            verdict = check()
            return (
                replace(verdict, goal_id=self._supervisor.goals.goal.id) if verdict else _ACCEPTED
            )
        except Exception as error:
            return self._refuse(error, source, caller, target)

    def _refuse(self, error: Exception, source: str, caller: str, target: Vec | None) -> Verdict:
        if not isinstance(error, Refusal):
            error = Refusal("internal_error", f"A check failed: {error!r}.", "Please report this.")
        control, clearance = self._control, self._supervisor.clearance
        drawable = target and all(abs(x) < 1e6 for x in target)
        self._publisher.event(
            Event(
                control.vehicle.name,
                "refused",
                error.code,
                str(error),
                source,
                caller,
                clearance.mission_id if clearance else "",
                target if drawable else control.position,
            )
        )
        return Verdict(error.code, error.detail, error.remedy)
