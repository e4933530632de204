"""A clock that slows smoothly while a vehicle lags (rule 4), and can brake to a halt."""

import math

from drone_mcp.model.lease import GENTLEST_BRAKING, HARDEST_BRAKING
from drone_mcp.model.vehicle import BRAKE_MPS2, SETTLE_S

# Per second. At 10 m/s this asks for 2 m/s² of the vehicles.
_SLEW = 0.2
# Lag as a share of the tracking tolerance: where slowing begins, and where it is complete.
LAGGING, _STALLED = 0.6, 0.9
_SLOWEST = 0.1
# A process that was starved must not make up for it with a jump.
_LONGEST_STEP_S = 0.2


def braking_for(top_mps: float) -> float:
    """The fall of a clock's rate in a second that brakes the fastest vehicle as a hold would."""
    return min(HARDEST_BRAKING, max(GENTLEST_BRAKING, BRAKE_MPS2 / max(top_mps, 1e-3)))


def rate_for(lag: float) -> float:
    return min(1.0, max(_SLOWEST, (_STALLED - lag) / (_STALLED - LAGGING)))


class TrajectoryClock:
    def __init__(self, braking: float = GENTLEST_BRAKING) -> None:
        self.time_s = 0.0
        self.rate = 1.0
        self.braking = braking
        self.halting = 0.0  # how much its rate falls in a second, while it brakes for a gate
        self._settling_s = 0.0

    @property
    def halt_s(self) -> float:
        """Where it would stand if it braked now."""
        return self.time_s + self.rate**2 / (2 * self.braking)

    def advance(
        self, elapsed_s: float, lag: float, gate_s: float = math.inf, at_rest: bool = False
    ) -> None:
        """It comes to a halt at `gate_s`. With all vehicles at rest its rate may jump."""
        rate = rate_for(lag)
        # It slows as hard as it may brake, or it runs away from a slow vehicle that a gust holds.
        slew = _SLEW if rate > self.rate else max(_SLEW, self.braking)
        self.approach(elapsed_s, rate, gate_s, math.inf if at_rest else slew)

    def approach(self, elapsed_s: float, rate: float, gate_s: float, slew: float) -> None:
        """One step towards this rate."""
        elapsed_s = min(max(elapsed_s, 0.0), _LONGEST_STEP_S)
        step = slew * elapsed_s if slew < math.inf else slew
        before = self.rate
        if self._settling_s and slew < math.inf:
            rate = min(rate, before)
        self.rate += min(step, max(-step, rate - self.rate))
        most = math.sqrt(2 * self.braking * max(gate_s - self.time_s, 0.0))
        self.halting = self.braking if 0 < most < min(before, self.rate) else 0.0
        # The rate stays down as long as it fell, until the autopilot has settled.
        settling_s = self._settling_s + (elapsed_s if self.halting else -elapsed_s)
        self._settling_s = min(max(settling_s, 0.0), SETTLE_S)
        self.rate = min(self.rate, most)
        self.time_s = max(self.time_s, min(self.time_s + self.rate * elapsed_s, gate_s))
