"""A clearance for one approved trajectory, which is flown by the mission's clock."""

import math
from dataclasses import replace

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.frame import heading_to_yaw
from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.vectors import describe, finite
from drone_mcp.model.grant import Setpoint
from drone_mcp.model.lease import MOST_LEAD_S, Authority
from drone_mcp.motion.curves import Breach, stopping_breach
from drone_mcp.motion.drift import fence_in_reach, flight_space
from drone_mcp.motion.flight import START_TOLERANCE_M, Flight
from drone_mcp.motion.ground import dead_ends
from drone_mcp.motion.legs import why_not
from drone_mcp.motion.reservation import Reservation
from drone_mcp.motion.trajectory import Motion
from drone_mcp.refusal import Refusal
from drone_mcp.safety import maneuvers
from drone_mcp.safety.authority import ClockAboard
from drone_mcp.safety.clearance import Clearance
from drone_mcp.safety.control import VehicleControl
from drone_mcp.safety.maneuvers import Steps
from drone_mcp.safety.states import Request, Trigger
from drone_mcp.safety.way_down import no_way_down

_FIRST_WORD_S, _CLOCK_SILENCE_S, _STREAM_SILENCE_S = 10.0, 3.0, 1.0
# Setpoints can arrive in a bunch, so the mission clock may run this far ahead of ours.
_CLOCK_SLACK_S = 0.5
_GUST_PASSES_S = 60.0
_LAST_S, _ACROSS_M = 2.0, 0.5


class RouteClearance(Clearance):
    """A caller may stream the points instead of sending the clock, with no gap."""

    def __init__(
        self, control: VehicleControl, mission_id: str, holder: str, flight: Flight
    ) -> None:
        super().__init__(control, mission_id, "mission", holder)
        self._flight, self._trajectory = flight, flight.trajectory
        self._aboard: ClockAboard | None = None
        self._streaming = False  # the clock's points go to the vehicle; otherwise the task flies it
        self._started = False
        self._heard_s = self._ticked_s = self._moved_s = control.now_s
        self._credit_s = _CLOCK_SLACK_S
        if not finite(*(number for heading in flight.headings for number in heading)):
            raise Refusal("invalid_number", "A heading is not a finite number.", "Plan it again.")
        self._check_start()
        self.check_fence()
        control.claim(self.remaining_space())

    @property
    def seconds_to_landing(self) -> float | None:
        lands = self._flight.touchdown_start_s is not None
        return self._trajectory.duration_s - self.time_s if lands else None

    @property
    def progress(self) -> float:
        return min(self.time_s / self._trajectory.duration_s, 1.0)

    @property
    def authority_s(self) -> float:
        return self._aboard.confirmed_s if self._aboard else math.inf if self._started else 0.0

    @property
    def halted_s(self) -> float:
        return self._control.now_s - self._moved_s

    def remaining_space(self) -> Reservation:
        control = self._control
        left = replace(self._flight, trajectory=self._trajectory.from_time(self.time_s))
        if self.time_s >= (left.lift_end_s or 0.0):
            left = replace(left, lift_end_s=None)
        return flight_space(left, control.limits, control.fence.ground)

    def check_fence(self) -> None:
        limits = self._control.limits
        fence = limits.flyable(self._control.fence)
        shut_in = dead_ends(self._control.fence, limits)
        for segment in self._trajectory.segments:
            if segment.end_s < self.time_s:
                continue
            left = segment.part(max(self.time_s - segment.start_s, 0.0), segment.duration_s)
            if breach := stopping_breach(left, fence, limits):
                raise _no_room(breach, fence, limits)
            for part in left.chords() if shut_in.zones else ():
                if not shut_in.admits(part.position, part.end, part.bulge_m):
                    raise no_way_down(f"From {describe(part.end)}")
        if too_near := fence_in_reach(self._flight, fence, limits, self.time_s):
            raise too_near.refusal

    def on_authority(self, authority: Authority) -> None:
        now_s = self._control.now_s
        top_mps = 0.0 if self._aboard else max(s.pace_mps for s in self._trajectory.segments)
        aboard = self._aboard or ClockAboard(top_mps, self.time_s)
        # Until the lease is back, a stop that was asked for in the gap may not have come yet.
        if self.paused != "link":
            aboard.hear(now_s, authority)
        self._aboard, self._heard_s = aboard, now_s

    def on_setpoint(self, setpoint: Setpoint) -> None:
        control, time_s = self._control, setpoint.mission_time_s
        credit_s = self._credit_s + (control.now_s - self._heard_s) * self._started
        step_s = time_s - self.time_s
        motion = self._trajectory.at(time_s)
        next_one = 0 <= step_s <= min(credit_s, _STREAM_SILENCE_S)
        on_time = abs(step_s) <= 3 * MOST_LEAD_S if self._aboard else next_one
        on_path = math.dist(motion.position, setpoint.position) < 1e-3
        if not (on_time and on_path and 0 <= setpoint.clock_rate <= 1):
            raise Refusal(
                "not_approved",
                f"The setpoint for {time_s:.2f} s is not the next on the approved trajectory, "
                f"which stands at {self.time_s:.2f} s.",
                "Only the approved trajectory is flown, by the mission's clock.",
            )
        if self._aboard:
            return
        if time_s > self._gate_s:
            raise Refusal("not_approved", "The vehicle is not up yet.", "Wait for its take-off.")
        self._heard_s, self._credit_s = control.now_s, min(credit_s - step_s, _CLOCK_SLACK_S)
        self._go_to(time_s, setpoint.clock_rate)

    def tick(self) -> None:
        control, aboard = self._control, self._aboard
        elapsed_s, self._ticked_s = control.now_s - self._ticked_s, control.now_s
        if self.activity != "landing":
            self._require_the_runner()
        if aboard and aboard.until_s > 0:
            at_rest = self._trajectory.segment_at(self.time_s).pace_mps == 0
            aboard.advance(control.now_s, elapsed_s, control.lag, self._gate_s, at_rest)
            self._go_to(aboard.clock.time_s, min(aboard.clock.rate, 1.0), aboard.clock.halting)
        super().tick()

    def _require_the_runner(self) -> None:
        """Its silence is a gap in the link for as long as the station's is too."""
        silent_s = self._control.now_s - self._heard_s
        if self._started and not self._aboard:
            gone = silent_s > _STREAM_SILENCE_S
        else:
            patience_s = _CLOCK_SILENCE_S if self._aboard else _FIRST_WORD_S
            gone = self._control.lease.heard_for(self._heard_s) > patience_s
        if gone:
            raise Refusal("source_silent", f"The mission runner was silent for {silent_s:.1f} s.")

    def _go_to(self, time_s: float, rate: float, halting: float = 0.0) -> None:
        if time_s > self.time_s:
            self._moved_s = self._control.now_s
        self.time_s = time_s
        if not self._started:
            self._started = True
            self._begin("flying" if self._flight.lift_end_s is None else "parked", self._fly())
        if self._streaming:
            if (heading_deg := self._flight.heading_at(time_s)) is not None:
                self._control.turn_to(heading_to_yaw(heading_deg))
            self._control.follow(
                self._trajectory.at(min(time_s, self._stream_end_s)), rate, halting
            )

    @property
    def _gate_s(self) -> float:
        lift_end_s = self._flight.lift_end_s
        down = lift_end_s is not None and self.activity in ("parked", "taking_off")
        return lift_end_s or 0.0 if down else math.inf

    @property
    def _stream_end_s(self) -> float:
        touchdown_s = self._flight.touchdown_start_s
        return self._trajectory.duration_s if touchdown_s is None else touchdown_s

    def _check_start(self) -> None:
        control = self._control
        planned, here = self._trajectory.start, control.position
        moved_m = math.dist(planned, here) if control.airborne else math.dist(planned[:2], here[:2])
        if control.airborne != (self._flight.lift_end_s is None) or moved_m > START_TOLERANCE_M:
            raise Refusal(
                "start_moved",
                f"The plan starts at {describe(planned)}, and the vehicle is at {describe(here)}.",
                "Plan it again.",
            )

    def _fly(self) -> Steps:
        control, flight, trajectory = self._control, self._flight, self._trajectory
        if flight.lift_end_s is not None:
            top = trajectory.at(flight.lift_end_s).position
            yield from maneuvers.until(
                control, lambda: self.time_s >= flight.lift_start_s and not self.paused
            )
            self.activity = "taking_off"
            yield from maneuvers.lift(control, top[2])
            yield from maneuvers.settle(control, top)
            self.activity = "flying"
            while self.time_s < flight.lift_end_s:
                control.follow(Motion(top))
                yield
        self._streaming = True
        yield from maneuvers.until(control, lambda: self.time_s >= self._stream_end_s)
        self._streaming = False
        end = trajectory.at(self._stream_end_s).position
        before = trajectory.at(max(self._stream_end_s - _LAST_S, 0.0)).position
        if flight.touchdown_start_s is not None and math.dist(before[:2], end[:2]) > _ACROSS_M:
            # With no descent to settle in, PX4 would be left to land as it swings past the spot.
            yield from maneuvers.swing_back(control, end)
        if control.limits.wind.gust_m:
            # The autopilot lands where it is, and a gust may have carried it to the next pad.
            yield from maneuvers.settle(control, end, _GUST_PASSES_S)
        else:
            yield from maneuvers.settle(control, end)
        if flight.touchdown_start_s is not None:
            self.activity = "landing"
            column = (control.position, trajectory.end)
            control.claim(Reservation(flight.vehicle, column, None, control.limits.lift_off_room_m))
            self.ending = Request(Trigger.HAND_OVER, source="mission", outcome="completed")
        else:
            why = "It hovers at its last waypoint."
            self.ending = Request(Trigger.DONE, source="mission", outcome="completed", reason=why)


def _no_room(breach: Breach, fence: Fence, limits: Limits) -> Refusal:
    code, why = why_not(fence, limits, breach.start, breach.end, breach.speed_mps, breach.doubt_m)
    subject = "The path" if code == "terrain" else "The path, with its margin,"
    return Refusal(code, f"{subject} {why}.", "Plan it again.")
