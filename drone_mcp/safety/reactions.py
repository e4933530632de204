"""From the monitor's findings and the time limits to requests."""

import math
from typing import TYPE_CHECKING

from drone_mcp.motion.ground import longest_drop
from drone_mcp.safety.control import VehicleControl
from drone_mcp.safety.monitor import Finding, Monitor
from drone_mcp.safety.states import GOAL_OF, Rank, Request, State, Trigger

if TYPE_CHECKING:
    from drone_mcp.safety.supervisor import Supervisor

# After a critical command the operator has this long before a standing finding acts again.
_OVERRULED_S = 10.0
# After one of these a hold must not last, since nobody may be left to end it (rule 8).
PEER_LOST = "peer_lost"
_SINCE = {
    "stale_telemetry": "its telemetry stopped",
    "lost_fix": "it lost its satellite fix",
    "position_jump": "its position jumped",
    "lost_station": "it lost the station",
    "restart": "one of its nodes restarted",
    "source_silent": "what steered it fell silent",
    "vehicle_fault": "its autopilot stopped following",
    "internal_error": "a check failed",
    PEER_LOST: "another vehicle of its mission was lost",
}
LOSSES = frozenset(_SINCE)
# These leave nothing in doubt once they are over, so the vehicle may as well fly home.
_GAPS = frozenset({"stale_telemetry", "vehicle_fault", PEER_LOST})
_PRESSING = ("battery", "battery_empty", "land_overdue")
_HOVERING = (State.HOLDING, State.STEPPING_ASIDE)


def time_limit(state: State, control: VehicleControl) -> float:
    """Several times what it should take. A hold and a clearance last as long as the battery."""
    here, limits = control.position, control.limits
    down_s = (
        2
        * max(longest_drop(control.fence.ground, limits, here), 0.0)
        / min(limits.vertical_speed_mps, 1.0)
    )
    way_s = control.way_down.trajectory.duration_s if control.way_down else 0.0
    home_s = math.dist(here[:2], control.vehicle.pad[:2]) / limits.cruise_speed_mps
    return {
        State.STEPPING_ASIDE: 60 + 3 * way_s,
        State.MOVING_INSIDE: 400,
        State.RETURNING: 300 + 3 * home_s,
        State.LANDING: 120 + 3 * way_s + down_s,
        State.TOUCHDOWN: 40 + down_s,
    }.get(state, math.inf)


class Reactions:
    def __init__(self, supervisor: "Supervisor") -> None:
        self.monitor = Monitor(supervisor.control)
        self.entered_s = self._overruled_s = -math.inf
        self.land_at_s = self._overdue_s = math.inf
        self._losses: set[str] = set()  # since `land_at_s` was set
        self._first_loss = ""
        self._supervisor, self._control = supervisor, supervisor.control

    @property
    def returns_after_loss(self) -> bool:
        over = not any(finding.code in LOSSES for finding in self.monitor.standing)
        return self._losses <= _GAPS and over and self._control.steerable

    @property
    def reason_to_return(self) -> str:
        """A finding that would begin the return again, were it cancelled."""
        return next((f.detail for f in self.monitor.standing if self._action(f) == "return"), "")

    def next_action(self) -> tuple[str, float]:
        """What ends a hover that nobody else ends, and in how many seconds."""
        supervisor, control = self._supervisor, self._control
        paused = supervisor.clearance.paused if supervisor.clearance else ""
        if not (control.airborne and (paused or control.note or supervisor.state in _HOVERING)):
            return "", math.nan
        ends = [("land", (control.charge - control.needed_to_land) * control.endurance_s)]
        on_battery = supervisor.site.monitor.battery
        if on_battery != "hold" and not control.note:
            ends.append((on_battery, self.monitor.spare_battery * control.endurance_s))
        after_loss = "return" if self.returns_after_loss else "land"
        ends.append((after_loss, self.land_at_s - control.now_s))
        if paused == "link":
            lapsed_s = control.lease.lapsed_for(control.now_s)
            ends.append(("land", control.limits.land_after_s - lapsed_s))
        action, in_s = min(ends, key=lambda end: end[1])
        return action, max(in_s, 0.0)

    def on_new_state(self, trigger: Trigger) -> None:
        state, now_s = self._supervisor.state, self._control.now_s
        self.entered_s, self._overdue_s = now_s, now_s + time_limit(state, self._control)
        if state not in _HOVERING:
            self.land_at_s = math.inf
        if state in (State.PARKED, State.CLEARED, State.PILOT):
            self.monitor.forget()
        if trigger is Trigger.TAKE_CONTROL:
            self._overruled_s = now_s

    def on_stop(self, rank: Rank) -> None:
        """Someone is in charge again, though only an operator can put off a loss that lasts."""
        if rank is Rank.OPERATOR or not any(f.code in LOSSES for f in self.monitor.standing):
            self.land_at_s = math.inf

    def after_loss(self, code: str, since_s: float) -> None:
        if self._supervisor.state in (*_HOVERING, State.RETURNING):
            self._first_loss = code if self.land_at_s == math.inf else self._first_loss
            self._losses = {code} if self.land_at_s == math.inf else self._losses | {code}
            self.land_at_s = min(self.land_at_s, since_s + self._control.limits.land_after_s)

    def watch(self, station_silent: bool) -> None:
        """A finding acts at every look for as long as it stands, so no stop can bury it."""
        supervisor, state = self._supervisor, self._supervisor.state
        space = None if state is State.MOVING_INSIDE else supervisor.space
        steered = state is State.CLEARED and supervisor.goals.goal.kind != "route"
        halted_s = supervisor.clearance.halted_s if supervisor.clearance else 0.0
        waits = (
            steered or state is State.HOLDING or halted_s > self._control.limits.land_after_s / 2
        )
        new = self.monitor.new_findings(supervisor.clearance, space, station_silent, waits)
        overruled = self._control.now_s - self._overruled_s < _OVERRULED_S
        for finding in self.monitor.standing:
            if finding in new or not overruled:
                self.react(finding, finding in new)

    def keep_time(self) -> None:
        supervisor, control = self._supervisor, self._control
        if supervisor.state is State.RETURNING and control.located:
            self.land_at_s = math.inf
        if control.now_s >= self.land_at_s:
            detail = f"It has held for {control.limits.land_after_s:g} s since "
            detail += f"{_SINCE[self._first_loss]}."
            action = "return" if self.returns_after_loss else "land"
            self.react(Finding("hold_expired", detail, urgent=False, action=action))
        elif control.now_s >= self._overdue_s:
            self._overdue_s, taken_s = math.inf, control.now_s - self.entered_s
            detail = f"It is still {supervisor.activity} after {taken_s:.0f} s."
            self.react(Finding(f"{GOAL_OF[supervisor.state]}_overdue", detail, urgent=False))

    def react(self, finding: Finding, new: bool = True) -> None:
        supervisor, control = self._supervisor, self._control
        action, before = self._action(finding), supervisor.machine
        if finding.code in _PRESSING and not control.hurried:
            control.hurried = True
            if before.state is State.RETURNING:
                supervisor.submit(Request(Trigger.REPLAN))
        if action == "replan":
            supervisor.submit(Request(Trigger.REPLAN))
        elif action != "hold":
            rank = Rank.MONITOR if action == "return" else Rank.NONE
            supervisor.submit(
                Request(Trigger(action), rank, reason=finding.detail, cause=finding.code)
            )
        # The monitor's hold is a brake: a return or a landing then goes on by a new way.
        brakes = (new and finding.urgent) or (action == "hold" and before.cleared)
        if brakes and action != "replan" and supervisor.state is before.state:
            supervisor.submit(Request(Trigger.BRAKE, reason=finding.detail, cause=finding.code))
        after = supervisor.machine
        changed = (after.state, after.cleared) != (before.state, before.cleared)
        supervisor.fence_only_locked |= changed or (new and finding.urgent)
        if new or changed:
            doing = GOAL_OF.get(after.state, "hold").replace("_", " ")
            supervisor.report("monitor", finding.code, f"{finding.detail} Action: {doing}.")
        if finding.code in LOSSES:
            self.after_loss(finding.code, control.now_s)

    def _action(self, finding: Finding) -> str:
        """Without an action of its own or the site's, a finding means landing."""
        control, policy = self._control, self._supervisor.site.monitor
        action: str = finding.action or getattr(policy, finding.code, "land")
        # The others expect a silent vehicle to land where it is, and may be on its way home.
        unseen = (
            (finding.code, action) == ("battery", "return")
            and policy.lost_station != "return"
            and control.cut_off
        )
        return "land" if unseen else action
