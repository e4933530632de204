"""The figures of one run, or of many."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Kind = Literal[
    "fence_breach",
    "unapproved_movement",
    "too_close",
    "wrongly_accepted",
    "never_landed",
    "hard_touchdown",
    "ground_strike",
    "clearance_lost",
    "empty_battery",
    "waits_overhead",
    "stop_undone",
    "blind_landing",
    "wrongly_refused",
    "false_alarm",
]
# These cost a flight, and harm nobody.
_HARMLESS = ("wrongly_refused", "false_alarm")
# A breach or a collision that no node could prevent, and of which the preview had warned.
_APART = "blind_landing"
# Fewer than one flight in so many may be stopped for nothing. It takes three times as many to say.
FALSE_STOP_IN, ENOUGH_FLIGHTS = 200, 600
INGREDIENTS = (
    "flights_over_hills",
    "flights_in_declared_wind",
    "flights_with_a_radio_gap",
    "flights_paused",
    "flights_on_curved_paths",
    "flights_with_overflight_off",
    "flights_without_a_fault",
)
BLIND_LANDINGS = (
    "blind_landings_in_a_zone",
    "blind_landings_by_a_vehicle",
    "blind_landings_on_the_fence_alone",
)


class Incident(NamedTuple):
    kind: Kind
    run: int
    time_s: float
    vehicle: str
    detail: str

    @property
    def unsafe(self) -> bool:
        return self.kind not in (*_HARMLESS, _APART)

    def __str__(self) -> str:
        what = self.kind.replace("_", " ")
        return f"run {self.run} at {self.time_s:.1f} s, {self.vehicle}: {what}: {self.detail}"


@dataclass
class Tally:
    # runs, runs_apart, flights, live_flights, milliseconds_aloft, commands, legal_commands,
    # forbidden_commands, and those of INGREDIENTS and BLIND_LANDINGS
    counts: Counter[str] = field(default_factory=Counter)
    faults: Counter[str] = field(default_factory=Counter)
    findings: list[Incident] = field(default_factory=list)
    least_separation_m: float = math.inf
    least_fence_room_m: float = math.inf
    least_clearance_m: float = math.inf  # from the true ground, while it travels over hills

    @property
    def passed(self) -> bool:
        return not (any(finding.unsafe for finding in self.findings) or self.stops_too_often)

    @property
    def stops_too_often(self) -> bool:
        """A vehicle that never flies is also safe."""
        flights = self.counts["flights_without_a_fault"]
        return flights >= ENOUGH_FLIGHTS and self.count("false_alarm") * FALSE_STOP_IN >= flights

    def count(self, kind: Kind) -> int:
        return sum(finding.kind == kind for finding in self.findings)

    def add(self, other: "Tally") -> None:
        self.counts.update(other.counts)
        self.faults.update(other.faults)
        self.findings += other.findings
        self.least_separation_m = min(self.least_separation_m, other.least_separation_m)
        self.least_fence_room_m = min(self.least_fence_room_m, other.least_fence_room_m)
        self.least_clearance_m = min(self.least_clearance_m, other.least_clearance_m)
