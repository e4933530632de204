"""A clearance for one approved trajectory: the mission runner may play it, and nothing else."""

import math

from drone_mcp.airspace.vectors import describe, norm, sub, unit
from drone_mcp.model.grant import Setpoint
from drone_mcp.motion.flight import START_TOLERANCE_M, Flight
from drone_mcp.motion.ground import dead_ends
from drone_mcp.motion.legs import can_stop
from drone_mcp.motion.reservation import Reservation
from drone_mcp.motion.trajectory import Motion
from drone_mcp.refusal import Refusal
from drone_mcp.safety import maneuvers
from drone_mcp.safety.clearance import Clearance
from drone_mcp.safety.control import VehicleControl
from drone_mcp.safety.maneuvers import Steps
from drone_mcp.safety.states import Request, Trigger
from drone_mcp.safety.way_down import no_way_down

_FIRST_SETPOINT_S = 10.0
_SILENCE_S = 1.0
# Setpoints can arrive in a bunch, so the mission clock may run this far ahead of ours.
_CLOCK_SLACK_S = 0.5


class RouteClearance(Clearance):
    def __init__(
        self, control: VehicleControl, mission_id: str, holder: str, flight: Flight
    ) -> None:
        super().__init__(control, mission_id, "mission", holder)
        self._flight, self._trajectory = flight, flight.trajectory
        self._streaming = False  # setpoints go to the vehicle; otherwise the task flies it
        self._started = False
        self._heard_s = control.now_s
        self._credit_s = _CLOCK_SLACK_S
        self._check_start()
        self.check_fence()
        control.claim(Reservation.of_flight(flight, control.limits))

    @property
    def seconds_to_landing(self) -> float | None:
        lands = self._flight.touchdown_start_s is not None
        return self._trajectory.duration_s - self.time_s if lands else None

    @property
    def progress(self) -> float:
        return min(self.time_s / self._trajectory.duration_s, 1.0)

    def check_fence(self) -> None:
        limits = self._control.limits
        fence = limits.flyable(self._control.fence)
        shut_in = dead_ends(self._control.fence, limits)
        for segment in self._trajectory.segments:
            if segment.end_s < self.time_s:
                continue
            first = segment.after(max(self.time_s - segment.start_s, 0.0))
            last = segment.after(segment.duration_s)
            speed = min(segment.pace_mps, max(norm(first.velocity), norm(last.velocity))) * 0.999
            a, b = first.position, last.position
            if not can_stop(fence, limits, a, b, unit(sub(b, a)), speed):
                reach = limits.stopping_point(b, first.velocity)
                why = fence.explain(a, reach, limits.tolerance(speed))
                raise Refusal("fence", f"The path, with its margin, {why}.", "Plan it again.")
            if not shut_in.admits(a, b):
                raise no_way_down(f"From {describe(b)}")

    def on_setpoint(self, setpoint: Setpoint) -> None:
        control, time_s = self._control, setpoint.mission_time_s
        credit_s = (
            self._credit_s + control.now_s - self._heard_s if self._started else self._credit_s
        )
        step_s = time_s - self.time_s
        motion = self._trajectory.at(time_s)
        on_time = 0 <= step_s <= min(credit_s, _SILENCE_S) and 0 <= setpoint.clock_rate <= 1
        if not (on_time and math.dist(motion.position, setpoint.position) < 1e-3):
            raise Refusal(
                "not_approved",
                f"The setpoint for {time_s:.2f} s is not the next on the approved trajectory, "
                f"which stands at {self.time_s:.2f} s.",
                "Only the mission runner's stream is flown.",
            )
        lift_end_s = self._flight.lift_end_s
        if (
            lift_end_s is not None
            and time_s > lift_end_s
            and self.activity in ("parked", "taking_off")
        ):
            raise Refusal("not_approved", "The vehicle is not up yet.", "Wait for its take-off.")
        self.time_s, self._heard_s = time_s, control.now_s
        self._credit_s = min(credit_s - step_s, _CLOCK_SLACK_S)
        if not self._started:
            self._started = True
            self._begin("flying" if lift_end_s is None else "taking_off", self._fly())
        if self._streaming and time_s <= self._stream_end_s:
            control.follow(motion, setpoint.clock_rate)

    def tick(self) -> None:
        silent_s = self._control.now_s - self._heard_s
        landing = self.activity == "landing"
        if not landing and silent_s > (_SILENCE_S if self._started else _FIRST_SETPOINT_S):
            raise Refusal("source_silent", f"The mission runner was silent for {silent_s:.1f} s.")
        super().tick()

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
            yield from maneuvers.lift(control, top[2])
            yield from maneuvers.settle(control, top)
            self.activity = "flying"
            while self.time_s < flight.lift_end_s:
                control.follow(Motion(top))
                yield
        self._streaming = True
        yield from maneuvers.until(control, lambda: self.time_s >= self._stream_end_s)
        self._streaming = False
        yield from maneuvers.settle(control, trajectory.at(self._stream_end_s).position)
        if flight.touchdown_start_s is not None:
            self.activity = "landing"
            control.claim(
                Reservation(
                    flight.vehicle,
                    (control.position, trajectory.end),
                    None,
                    control.limits.tolerance_m,
                )
            )
            self.ending = Request(Trigger.HAND_OVER, source="mission", outcome="completed")
        else:
            why = "It hovers at its last waypoint."
            self.ending = Request(Trigger.DONE, source="mission", outcome="completed", reason=why)
