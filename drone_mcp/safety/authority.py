"""A vehicle's own copy of its mission's clock. It never runs past the last authority (rule 8)."""

import math

from drone_mcp.airspace.vectors import finite
from drone_mcp.model.lease import GENTLEST_BRAKING, MOST_LEAD_S, Authority
from drone_mcp.refusal import Refusal
from drone_mcp.safety.clock import TrajectoryClock, braking_for, rate_for

# It closes on the ground's clock by this share of the difference in a second, at most this fast.
_GAIN, _FASTEST = 1.0, 1.03
# More than the ground's, or it could not catch up with a clock that speeds up.
_SLEW = 0.3
_STALE_S = 0.5
# Whatever it is told, it flies no further than this on one message.
_LONGEST_AUTHORITY_S = 1 / (2 * GENTLEST_BRAKING) + 3 * MOST_LEAD_S


class ClockAboard:
    def __init__(self, top_mps: float, time_s: float) -> None:
        self.until_s = self.confirmed_s = time_s
        self.clock = TrajectoryClock()
        self.clock.time_s, self.clock.rate = time_s, 0.0
        self._hardest = braking_for(top_mps)
        self._heard: Authority | None = None
        self._heard_s = -math.inf

    def hear(self, now_s: float, authority: Authority) -> None:
        last, clock = self._heard, self.clock
        if not finite(authority.time_s, authority.rate, authority.until_s, authority.braking):
            raise Refusal("invalid_number", "The mission clock is not a finite number.")
        if last and authority.run_id != last.run_id:
            raise Refusal("not_approved", "That clock is of another run of the mission node.")
        if last and authority.sequence <= last.sequence:
            return
        self._heard, self._heard_s = authority, now_s
        clock.braking = min(max(authority.braking, GENTLEST_BRAKING), self._hardest)
        # A pause takes authority back, but none that it needs for braking.
        until_s = max(authority.until_s, min(self.until_s, clock.halt_s))
        self.until_s = min(until_s, clock.time_s + _LONGEST_AUTHORITY_S)
        # Less what it is behind, or each short gap would leave it further behind the others.
        self.confirmed_s = self.until_s - max(authority.time_s - clock.time_s, 0.0)

    def advance(
        self, now_s: float, elapsed_s: float, lag: float, gate_s: float, at_rest: bool
    ) -> None:
        heard, clock, age_s = self._heard, self.clock, now_s - self._heard_s
        if heard is None or age_s > _STALE_S or heard.time_s >= heard.until_s:
            # All go to the end of the authority, which is what keeps them apart.
            rate = rate_for(lag)
        else:
            ground_s = heard.time_s + heard.rate * (age_s - elapsed_s)
            rate = min(max(heard.rate + _GAIN * (ground_s - clock.time_s), 0.0), _FASTEST)
        slew = math.inf if at_rest else _SLEW if rate > clock.rate else _SLEW + clock.braking
        clock.approach(elapsed_s, rate, min(self.until_s, gate_s), slew)
