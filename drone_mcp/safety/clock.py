"""A clock that slows smoothly while a vehicle lags (rule 4)."""

import math

# Per second. At 10 m/s this asks for 2 m/s² of the vehicles.
_SLEW = 0.2
# Lag as a share of the tracking tolerance: where slowing begins, and where it is complete.
LAGGING, _STALLED = 0.6, 0.9
_SLOWEST = 0.1
# A process that was starved must not make up for it with a jump.
_LONGEST_STEP_S = 0.2


class TrajectoryClock:
    def __init__(self) -> None:
        self.time_s = 0.0
        self.rate = 1.0

    def advance(
        self, elapsed_s: float, lag: float, gate_s: float = math.inf, at_rest: bool = False
    ) -> None:
        """It comes to a halt at `gate_s`. With all vehicles at rest its rate may jump."""
        elapsed_s = min(max(elapsed_s, 0.0), _LONGEST_STEP_S)
        wanted = min(1.0, max(_SLOWEST, (_STALLED - lag) / (_STALLED - LAGGING)))
        if at_rest:
            self.rate = wanted
        else:
            step = _SLEW * elapsed_s
            self.rate += min(step, max(-step, wanted - self.rate))
            self.rate = min(self.rate, math.sqrt(2 * _SLEW * max(gate_s - self.time_s, 0.0)))
        self.time_s = max(self.time_s, min(self.time_s + self.rate * elapsed_s, gate_s))
