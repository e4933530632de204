"""Which accidents rule 15 excuses: the blind landing of an autopilot that we cannot reach."""

import math
from dataclasses import dataclass, field

from drone_mcp.drill.oracle import Prism

# After a fault has ended, a vehicle needs this long to be taken back and to move.
_RECOVERS_S = 12.0
# Below this height a landing is too far gone to get out from under another, or off a zone.
_COMMITTED_M = 5.0
# Under these it lands blind too, but no preview speaks of them.
PILOT, BATTERY = "pilot", "battery"


@dataclass
class Exposure:
    """Of one vehicle. Each fault is named, as several may overlap."""

    warned: bool = False  # its preview gave an overflight, or the site lets it fly with none
    previewed: bool = True
    waited_overhead: bool = False
    # Our commands cannot reach its autopilot, which lands wherever it is.
    blind: set[str] = field(default_factory=set)
    # It can be flown, but nothing aboard sees the others.
    unaware: set[str] = field(default_factory=set)
    frozen: bool = False  # without its telemetry, a link that has come back is of no use
    radio_down: bool = False  # its nodes run, and hear of nobody
    blind_until_s: float = -math.inf
    unaware_until_s: float = -math.inf
    unlinked: bool = False  # the present blindness is from a lost link
    blind_from_m: float = -math.inf  # its highest while blind

    def note(self, now_s: float, alt_m: float, agl_m: float) -> None:
        if not self.is_blind(now_s):
            self.unlinked, self.blind_from_m = False, -math.inf
        if self.blind or (self.is_blind(now_s) and (self.frozen or agl_m < _COMMITTED_M)):
            self.blind_until_s = now_s + _RECOVERS_S
            self.unlinked |= bool(self.blind - {PILOT, BATTERY})
            self.blind_from_m = max(self.blind_from_m, alt_m)
        if self.unaware or self.radio_down or agl_m < _COMMITTED_M:
            self.unaware_until_s = now_s + _RECOVERS_S

    def is_blind(self, now_s: float) -> bool:
        return now_s < self.blind_until_s

    def lands_blind(self, now_s: float) -> bool:
        return self.is_blind(now_s) and self.unlinked


def breach_was_unavoidable(now_s: float, vehicle: Exposure, zone: Prism) -> bool:
    """It was passing over that zone, and came down into it."""
    was_above = not zone.keep_in and vehicle.blind_from_m > zone.ceiling_m
    return vehicle.warned and vehicle.lands_blind(now_s) and was_above


def collision_was_unavoidable(now_s: float, first: Exposure, second: Exposure) -> bool:
    """One came down blind, and the other could not get out of the way."""
    if not (first.warned or second.warned) or first.waited_overhead or second.waited_overhead:
        return False
    return any(
        a.lands_blind(now_s) and (b.is_blind(now_s) or now_s < b.unaware_until_s)
        for a, b in ((first, second), (second, first))
    )
