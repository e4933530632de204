"""The mission runner's logic: all of a mission's trajectories on one clock."""

import math
from collections.abc import Sequence

from drone_mcp.model.grant import Setpoint
from drone_mcp.model.status import VehicleStatus
from drone_mcp.motion.flight import Flight
from drone_mcp.motion.trajectory import Segment
from drone_mcp.safety.clock import TrajectoryClock
from drone_mcp.safety.traffic import Traffic

_CLEARANCES_SHOW_S = 3.0
_DOWN_M = 0.5


class MissionRun:
    """It only ever falls silent. The safety nodes see for themselves when a mission breaks."""

    def __init__(self, mission_id: str, flights: Sequence[Flight], now_s: float) -> None:
        self.mission_id = mission_id
        self.over = False
        self._flights = list(flights)
        self._clock = TrajectoryClock()
        self._began_s = self._ticked_s = now_s
        self._seen_cleared = False

    def tick(self, now_s: float, traffic: Traffic) -> dict[str, Setpoint]:
        elapsed_s, self._ticked_s = now_s - self._ticked_s, now_s
        flying = [(flight, traffic.status(flight.vehicle, now_s)) for flight in self._flights]
        if not all(status.mission_id == self.mission_id and status.run_id for _, status in flying):
            self.over = self._seen_cleared or now_s - self._began_s > _CLEARANCES_SHOW_S
            return {}
        self._seen_cleared = True
        flying = [pair for pair in flying if pair[1].outcome != "completed"]
        self._flights = [flight for flight, _ in flying]
        if not flying or any(status.outcome for _, status in flying):
            self.over = True
            return {}
        clock = self._clock
        clock.advance(
            elapsed_s,
            max(status.lag for _, status in flying),
            min(_gate(flight, status, clock.time_s) for flight, status in flying),
            all(_at_rest(flight.trajectory.segment_at(clock.time_s)) for flight in self._flights),
        )
        return {
            flight.vehicle: Setpoint(
                self.mission_id,
                clock.time_s,
                clock.rate,
                flight.trajectory.at(clock.time_s).position,
            )
            for flight in self._flights
        }


def _gate(flight: Flight, status: VehicleStatus, time_s: float) -> float:
    """The plan frees a column at a set time, so the clock waits there until it really is free."""
    lift_end_s = flight.lift_end_s
    if lift_end_s is not None and time_s <= lift_end_s and status.activity != "flying":
        return lift_end_s
    if flight.touchdown_start_s is not None and (
        status.alt_m > _DOWN_M or time_s < flight.touchdown_start_s
    ):
        return flight.trajectory.duration_s
    return math.inf


def _at_rest(segment: Segment) -> bool:
    """As far as the stream goes: a lift-off or a touchdown is the autopilot's."""
    return segment.pace_mps == 0
