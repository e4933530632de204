"""What the judge asks of a vehicle whose mission is paused, or waits out a gap (rule 8)."""

import math
from dataclasses import dataclass, field

from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.vectors import Vec

PAUSE, GAP = "a pause", "a gap in the radio"
# The gentlest braking of a mission's clock takes half of this.
_BRAKED_S = 10.0
# A pass above another vehicle is flown to its end first, for at most this long.
_LONGEST_PASS_S = 45.0


@dataclass
class Standstill:
    """It may brake from the approved speed, and then has to stay where it is."""

    limits: Limits
    speed_mps: float
    low_m: float  # below this height the autopilot finishes a lift-off or a touchdown
    began_s: float
    from_s: float  # by then it has heard of it
    causes: set[str] = field(default_factory=set)
    anchor: Vec | None = None
    braked: bool = False
    parked: bool = False

    def add(self, cause: str, now_s: float, heard_in_s: float) -> None:
        if cause == GAP and now_s < self.from_s:
            # The news of a pause may be lost in it.
            self.from_s = now_s + heard_in_s
        self.causes.add(cause)

    def passes_overhead(self, now_s: float) -> None:
        if PAUSE in self.causes and not self.braked and now_s < self.began_s + _LONGEST_PASS_S:
            self.from_s, self.anchor = max(self.from_s, now_s), None

    def objection(self, now_s: float, position: Vec, agl_m: float) -> str:
        if now_s < self.from_s:
            return ""
        if self.anchor is None:
            self.anchor = position
        elif not self.braked and now_s > self.from_s + _BRAKED_S:
            self.anchor, self.braked, self.parked = position, True, agl_m <= 0
        limits, during = self.limits, " and ".join(sorted(self.causes))
        if self.parked and agl_m > limits.min_alt_m:
            return f"lifting off during {during}"
        if agl_m < self.low_m:
            self.anchor = (*self.anchor[:2], position[2])
        # Twice, since it may be off its setpoint to one side now, and to the other later.
        reach_m = 2 * limits.tolerance(0.0 if self.braked else self.speed_mps)
        reach_m += 1.0 if self.braked else limits.stopping_distance(self.speed_mps)
        blown_m = 2 * limits.wind.gust_m + limits.wind.lift_off_m * (agl_m < self.low_m)
        across_m = max(math.dist(position[:2], self.anchor[:2]) - blown_m, 0.0)
        if (moved_m := math.hypot(across_m, position[2] - self.anchor[2])) > reach_m:
            return f"flying on for {moved_m:.1f} m during {during}"
        return ""
