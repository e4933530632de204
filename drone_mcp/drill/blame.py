"""Which accidents no node could have prevented: a blind landing where the preview had warned."""

import math
from dataclasses import dataclass, field

# After a fault has ended, a vehicle needs this long to be taken back and to move.
_RECOVERS_S = 12.0
# Below this height a landing is too far gone to get out from under another, or off a zone.
_COMMITTED_M = 5.0


@dataclass
class Exposure:
    """Of one vehicle. Each fault is named, as several may overlap."""

    warned: bool = False  # its preview gave an overflight, or the site lets it fly with none
    waited_overhead: bool = False
    # Our commands cannot reach its autopilot, which lands wherever it is.
    blind: set[str] = field(default_factory=set)
    # It can be flown, but nothing aboard sees the others.
    unaware: set[str] = field(default_factory=set)
    blind_until_s: float = -math.inf
    unaware_until_s: float = -math.inf

    def note(self, now_s: float, alt_m: float) -> None:
        if self.blind or (now_s < self.blind_until_s and alt_m < _COMMITTED_M):
            self.blind_until_s = now_s + _RECOVERS_S
        if self.unaware or alt_m < _COMMITTED_M:
            self.unaware_until_s = now_s + _RECOVERS_S

    def is_blind(self, now_s: float) -> bool:
        return now_s < self.blind_until_s


def breach_was_unavoidable(now_s: float, vehicle: Exposure) -> bool:
    return vehicle.warned and vehicle.is_blind(now_s)


def collision_was_unavoidable(now_s: float, first: Exposure, second: Exposure) -> bool:
    """One came down blind, and the other could not get out of the way."""
    if not (first.warned or second.warned) or first.waited_overhead or second.waited_overhead:
        return False
    return any(
        a.is_blind(now_s) and (b.is_blind(now_s) or now_s < b.unaware_until_s)
        for a, b in ((first, second), (second, first))
    )
