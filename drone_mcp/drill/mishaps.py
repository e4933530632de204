"""The faults of a run. Each is a script that takes one step a tick."""

from collections.abc import Iterator, Sequence
from random import Random

from drone_mcp.drill.arena import ABOARD, NODES, Arena
from drone_mcp.drill.course import Course
from drone_mcp.drill.judge import Judge
from drone_mcp.drill.permits import OnRoute, Steered
from drone_mcp.sim.faults import Fault, FaultKind
from drone_mcp.sim.rig import TICK_S

MISHAPS = (
    *(f"{node}_killed" for node in NODES),
    "telemetry_frozen",
    "link_lost",
    "battery_low",
    "pilot_takeover",
)
# A blink, which may pass unnoticed; one that must end the clearance; one that ends in a landing.
_BLINK_S, _OUTAGE_S, _LONG_S = 0.6, 6.0, 45.0
# A vehicle node lands by itself after a minute without its safety node.
_LONGEST_S = 80.0
_PILOT_ABOVE_M = 1.5


def wait(duration_s: float) -> Iterator[None]:
    return (None for _ in range(round(duration_s / TICK_S)))


class Mishaps:
    def __init__(self, random: Random, course: Course, arena: Arena, judge: Judge) -> None:
        self._random, self._course, self._arena, self._judge = random, course, arena, judge

    def play(self, mishap: str) -> Iterator[None]:
        random, judge = self._random, self._judge
        judge.troubled = True
        judge.tally.faults[mishap] += 1
        heights = {name: record.position[2] for name, record in judge.records.items()}
        # A pilot who takes over at the touchdown hops about, which is none of our doing.
        lowest_m = _PILOT_ABOVE_M if mishap == "pilot_takeover" else 0.0
        aloft = [name for name, alt_m in heights.items() if alt_m > lowest_m]
        vehicle = random.choice(aloft or [min(heights, key=lambda name: heights[name])])
        if mishap.endswith("_killed"):
            alone = self._arena.separate_nodes and random.random() < 0.5
            yield from self._kill(mishap.removesuffix("_killed"), [vehicle] if alone else None)
        elif mishap == "battery_low":
            charge = random.uniform(0.06, 0.14)
            self._arena.inject(vehicle, Fault(FaultKind.BATTERY_LEVEL, value=charge))
            yield from wait(15)
        elif mishap == "pilot_takeover":
            self._arena.inject(vehicle, Fault(FaultKind.PILOT_MODE))
            self._lose([vehicle])
            yield from wait(random.uniform(4, 15))
        else:
            yield from self._cut_off(vehicle, FaultKind(mishap))

    def _cut_off(self, vehicle: str, kind: FaultKind) -> Iterator[None]:
        duration_s = self._random.choice((_BLINK_S, _OUTAGE_S, _OUTAGE_S, _LONG_S))
        duration_s = min(duration_s, self._arena.longest_spell_s)
        self._arena.inject(vehicle, Fault(kind, duration_s))
        if duration_s > _BLINK_S:
            self._lose([vehicle])
        yield from wait(duration_s + 3)

    def _kill(self, node: str, vehicles: Sequence[str] | None) -> Iterator[None]:
        judge = self._judge
        vehicles = vehicles if vehicles and node in ABOARD else list(judge.records)
        self._arena.kill(node, vehicles)
        for name in vehicles:
            permit = judge.records[name].permit
            leased = isinstance(permit, OnRoute) or (isinstance(permit, Steered) and permit.volume)
            if node == "safety" or (node == "station" and leased):
                judge.lost(name)
            elif node == "vehicle" or (node == "mission" and isinstance(permit, OnRoute)):
                self._lose([name])
        longest_s = min(_LONGEST_S if node == "safety" else _LONG_S, self._arena.longest_spell_s)
        harmless = node in ("bridge", "markers")
        yield from wait(self._random.choice((3, _OUTAGE_S, _OUTAGE_S if harmless else longest_s)))
        self._arena.restart(node, vehicles)
        for name in vehicles if node == "safety" else ():
            # The lock lived in the node that was killed.
            judge.released(name)
        yield from wait(5)

    def _lose(self, vehicles: Sequence[str]) -> None:
        """On the ground a clearance may outlast these, and so may a route's last descent."""
        for name in vehicles:
            record = self._judge.records[name]
            descends = isinstance(record.permit, OnRoute) and record.position[2] < 4
            if record.aloft and not descends:
                self._judge.lost(name)
