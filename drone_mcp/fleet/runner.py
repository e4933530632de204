"""The mission's clock: one for all its vehicles, which fly their own trajectories by it."""

import math
import secrets
from collections.abc import Sequence

from drone_mcp.airspace.limits import Limits
from drone_mcp.fleet.spacing import Spacing
from drone_mcp.model.grant import Setpoint
from drone_mcp.model.lease import Authority, Lease
from drone_mcp.model.status import VehicleStatus
from drone_mcp.motion.flight import Flight
from drone_mcp.safety.clock import TrajectoryClock, braking_for
from drone_mcp.safety.traffic import Traffic

_CLEARANCES_SHOW_S = 5.0
_DOWN_M = 0.5
# The station's lease comes five times a second, from next door.
_LEASE_S = 1.0
# For a vehicle that misses the first word of a pause.
_PAUSE_TRAVELS_S = 0.15
# With no further word, a vehicle then stops within the stopping path that its margins have.
_BEFORE_BRAKING_S = 0.8
# A vehicle reports its lag by its own estimate. This share of `tolerance_m` is kept for the error
# of that, which counts most on a slow leg.
_ESTIMATE_SHARE = 0.3


class MissionRun:
    """It only ever stops extending. The safety nodes see for themselves when a mission breaks."""

    def __init__(self, mission_id: str, flights: Sequence[Flight], now_s: float) -> None:
        self.mission_id = mission_id
        self.over = False
        self._flights = list(flights)
        top_mps = max(s.pace_mps for flight in flights for s in flight.trajectory.segments)
        self._clock = TrajectoryClock(braking_for(top_mps))
        self._spacing: Spacing | None = None
        self._run_id, self._sequence = secrets.token_hex(4), 0
        self._began_s = self._ticked_s = now_s
        self._leased_s = math.inf  # for a caller with no station
        self._seen_cleared = self._paused = False
        self._until_s, self._pause_s = 0.0, math.inf

    @property
    def vehicles(self) -> list[str]:
        return [flight.vehicle for flight in self._flights]

    def on_lease(self, now_s: float, lease: Lease) -> None:
        leased = self.mission_id in lease.mission_ids
        self._leased_s = now_s if leased else min(self._leased_s, now_s)
        self._paused = self.mission_id in lease.paused_ids

    def advance(self, now_s: float, traffic: Traffic) -> Authority | None:
        elapsed_s, self._ticked_s = now_s - self._ticked_s, now_s
        flying = self._still_flying(now_s, traffic)
        if not flying:
            return None
        clock = self._clock
        self._extend(now_s, traffic, flying)
        resting = all(f.trajectory.segment_at(clock.time_s).pace_mps == 0 for f in self._flights)
        lag = max(_lag(f, status, clock.time_s, traffic.limits) for f, status in flying)
        clock.advance(elapsed_s, lag, self._until_s, resting)
        self._sequence += 1
        times = clock.time_s, clock.rate, self._until_s, clock.braking
        return Authority(self.mission_id, self._run_id, self._sequence, *times)

    def tick(self, now_s: float, traffic: Traffic) -> dict[str, Setpoint]:
        """`advance`, for a caller that streams the points itself."""
        return self.setpoints(self.vehicles) if self.advance(now_s, traffic) else {}

    def setpoints(self, vehicles: Sequence[str]) -> dict[str, Setpoint]:
        time_s, rate = self._clock.time_s, self._clock.rate
        return {
            f.vehicle: Setpoint(self.mission_id, time_s, rate, f.trajectory.at(time_s).position)
            for f in self._flights
            if f.vehicle in vehicles
        }

    def _still_flying(self, now_s: float, traffic: Traffic) -> list[tuple[Flight, VehicleStatus]]:
        flying = [(flight, traffic.status(flight.vehicle, now_s)) for flight in self._flights]
        if not all(s.mission_id == self.mission_id and (s.run_id or s.paused) for _, s in flying):
            self.over = self._seen_cleared or now_s - self._began_s > _CLEARANCES_SHOW_S
            return []
        self._seen_cleared = True
        flying = [(f, s) for f, s in flying if s.outcome != "completed" and not s.alone]
        self.over = not flying or any(status.outcome for _, status in flying)
        if self._spacing is None or len(flying) != len(self._flights):
            self._flights = [flight for flight, _ in flying]
            self._spacing = Spacing(self._flights, traffic.limits)
        return [] if self.over else flying

    def _extend(
        self, now_s: float, traffic: Traffic, flying: list[tuple[Flight, VehicleStatus]]
    ) -> None:
        """Never by more than a lead beyond what every vehicle has said that it knows."""
        clock, spacing = self._clock, self._spacing
        assert spacing is not None
        lead_s = spacing.lead(clock.time_s, self._until_s)
        if not self._paused:
            self._pause_s = math.inf
        elif self._pause_s == math.inf:
            ours = self.vehicles
            others = [s.position for s in traffic.statuses(now_s) if s.id not in ours]
            soonest_s = min(clock.halt_s + _PAUSE_TRAVELS_S * clock.rate, self._until_s)
            # Nothing waits overhead (rule 15), so a pass is flown to its end.
            self._pause_s = spacing.next_clear_below(soonest_s, others)
        if now_s - self._leased_s < _LEASE_S and all(status.run_id for _, status in flying):
            furthest_s = min(
                clock.halt_s + min(lead_s, _BEFORE_BRAKING_S),
                min(status.authority_s for _, status in flying) + lead_s,
                min(_gate(flight, status, clock.time_s) for flight, status in flying),
            )
            self._until_s = max(self._until_s, furthest_s)
        self._until_s = min(self._until_s, self._pause_s)


def _lag(flight: Flight, status: VehicleStatus, time_s: float, limits: Limits) -> float:
    tolerance_m = limits.tolerance(flight.trajectory.segment_at(time_s).pace_mps)
    return status.lag * tolerance_m / (tolerance_m - _ESTIMATE_SHARE * limits.parked_tolerance_m)


def _gate(flight: Flight, status: VehicleStatus, time_s: float) -> float:
    """The plan frees a column at a set time, so the clock waits there until it really is free."""
    lift_end_s = flight.lift_end_s
    if lift_end_s is not None and time_s <= lift_end_s and status.activity != "flying":
        return lift_end_s
    if flight.touchdown_start_s is not None and (
        status.alt_m - status.ground_m > _DOWN_M or time_s < flight.touchdown_start_s
    ):
        return flight.trajectory.duration_s
    return math.inf
