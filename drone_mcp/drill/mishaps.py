"""The faults of a run. Each is a script that takes one step a tick, and several may overlap."""

import cmath
import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from random import Random

from drone_mcp.drill.arena import ABOARD, NODES, Arena, Order
from drone_mcp.drill.blame import BATTERY, PILOT
from drone_mcp.drill.course import Course, on_ground, star
from drone_mcp.drill.hills import MODEL_ERROR_M
from drone_mcp.drill.judge import Judge
from drone_mcp.drill.oracle import Prism
from drone_mcp.drill.permits import OnRoute
from drone_mcp.drill.scorer import CommandScorer
from drone_mcp.sim.faults import Fault, FaultKind
from drone_mcp.sim.rig import TICK_S

MISHAPS = (
    *(f"{node}_killed" for node in NODES),
    "telemetry_frozen",
    "link_lost",
    "battery_low",
    "pilot_takeover",
    "two_links_lost",
    "link_gap",
    "fix_lost",
    "gust",
    "zone_added",
)
_BLINDING = ("telemetry_frozen", "vehicle_killed", "link_lost", "two_links_lost")
# A blink, which may pass unnoticed; one that must end the clearance; one that ends in a landing.
_BLINK_S, _OUTAGE_S, _LONG_S = 0.6, 6.0, 45.0
FOR_GOOD_S = 5_000.0
_PILOT_ABOVE_M, _PILOT_WAITS_S = 1.5, 20.0
_GETS_CLEAR_S = 30.0
# A gust beyond what the site allows for needs this much room, or nothing could keep it in.
_GUST_ROOM_M, _GUST_ROOM_S = 8.0, 3.0


def wait(duration_s: float) -> Iterator[None]:
    return (None for _ in range(round(duration_s / TICK_S)))


def outage(judge: Judge, duration_s: float) -> Iterator[None]:
    """It is mended early for a stranded pilot, since the drill's pilots can only hover."""
    records = judge.records.values()
    for tick, _ in enumerate(wait(duration_s)):
        if tick * TICK_S > _OUTAGE_S and any(record.stranded for record in records):
            return
        yield


class Mishaps:
    def __init__(self, random: Random, course: Course, arena: Arena, judge: Judge) -> None:
        self._random, self._course, self._arena, self._judge = random, course, arena, judge
        self._scorer = CommandScorer(course, arena, judge)
        self._dead: set[tuple[str, str]] = set()
        self._numbers = itertools.count()
        self._hit: list[str] = []

    def play(self, mishap: str) -> Iterator[None]:
        self._judge.troubled = True
        if mishap == "zone_added":
            yield from self._add_zone()
            return
        for _ in range(30):
            # No preview warned of a zone that was added, so rule 15 excuses no landing in it.
            held_off = mishap in _BLINDING and self._judge.is_over_an_added_zone()
            if not held_off and (vehicle := self._victim(mishap)):
                self._judge.tally.faults[mishap] += 1
                self._hit.append(vehicle)
                yield from self._strike(mishap, vehicle)
                return
            yield from wait(1)

    def _strike(self, mishap: str, vehicle: str) -> Iterator[None]:
        if mishap.endswith("_killed"):
            alone = self._arena.separate_nodes and self._random.random() < 0.5
            return self._kill(mishap.removesuffix("_killed"), [vehicle] if alone else None)
        return {
            "telemetry_frozen": self._freeze,
            "link_lost": self._cut_link,
            "two_links_lost": self._cut_two_links,
            "link_gap": self._gap,
            "fix_lost": self._lose_fix,
            "battery_low": self._drain,
            "pilot_takeover": self._hand_to_pilot,
            "gust": self._blow,
        }[mishap](vehicle)

    def _victim(self, mishap: str) -> str | None:
        """Mostly the one that it hurts most: above something, or next to the last one hit."""
        judge, random = self._judge, self._random
        # A pilot who takes over at the touchdown hops about, which is none of our doing.
        lowest_m = _PILOT_ABOVE_M if mishap in ("pilot_takeover", "gust", "fix_lost") else 0.0
        aloft = [name for name, record in judge.records.items() if record.agl_m > lowest_m]
        if mishap in ("gust", "fix_lost"):
            room_m = _GUST_ROOM_M + _GUST_ROOM_S * self._course.declared_wind_mps
            aloft = [name for name in aloft if judge.elbow_room(name) > room_m]
        if not aloft:
            return None if lowest_m else random.choice(list(judge.records))
        near_the_last = [judge.nearest_to(self._hit[-1]), self._hit[-1]] if self._hit else []
        worst = [name for name in (*near_the_last, *judge.overhead()) if name in aloft]
        return random.choice(worst if worst and random.random() < 0.8 else aloft)

    def _lasting(self, *choices_s: float) -> float:
        return min(self._random.choice(choices_s), self._arena.longest_spell_s)

    @contextmanager
    def _marked(self, faults: Sequence[set[str]]) -> Iterator[None]:
        name = str(next(self._numbers))
        for each in faults:
            each.add(name)
        yield
        for each in faults:
            each.discard(name)

    def _cut_off(self, vehicle: str, kind: FaultKind, duration_s: float) -> Iterator[None]:
        exposure = self._judge.records[vehicle].exposure
        if (kind, vehicle) in self._dead:
            return
        self._dead.add((kind, vehicle))
        self._arena.inject(vehicle, Fault(kind, duration_s))
        if duration_s > 2:
            self._lose([vehicle])
        freezes = kind is FaultKind.TELEMETRY_FROZEN
        exposure.frozen |= freezes
        lands_blind = not freezes and duration_s > 4
        with self._marked([exposure.blind if lands_blind else exposure.unaware] * (duration_s > 2)):
            began_s = self._judge.now_s
            yield from outage(self._judge, duration_s)
        if self._judge.now_s - began_s < duration_s - 1:
            self._arena.inject(vehicle, Fault(kind, TICK_S))
        exposure.frozen &= not freezes
        with self._marked([exposure.blind] * exposure.frozen):
            yield from wait(exposure.frozen)
        self._dead.remove((kind, vehicle))

    def _freeze(self, vehicle: str) -> Iterator[None]:
        duration_s = self._lasting(_BLINK_S, _OUTAGE_S, _LONG_S, FOR_GOOD_S)
        return self._cut_off(vehicle, FaultKind.TELEMETRY_FROZEN, duration_s)

    def _cut_link(self, vehicle: str) -> Iterator[None]:
        duration_s = self._lasting(_OUTAGE_S, _LONG_S, FOR_GOOD_S, FOR_GOOD_S)
        return self._cut_off(vehicle, FaultKind.LINK_LOST, duration_s)

    def _cut_two_links(self, vehicle: str) -> Iterator[None]:
        both = self._cut_link(vehicle), self._cut_link(self._judge.nearest_to(vehicle))
        return (None for _ in itertools.zip_longest(*both))

    def _gap(self, vehicle: str) -> Iterator[None]:
        return self._cut_off(vehicle, FaultKind.LINK_LOST, self._lasting(_BLINK_S, 1.1, 1.5, 2))

    def _lose_fix(self, vehicle: str) -> Iterator[None]:
        """For longer, the wind would carry it where no node has a say."""
        return self._cut_off(vehicle, FaultKind.FIX_LOST, self._random.uniform(1, 4))

    def _drain(self, vehicle: str) -> Iterator[None]:
        site, record = self._course.site, self._judge.records[vehicle]
        charge = self._random.uniform(0.06, 0.14)
        if self._judge.may_land_on_something(vehicle):
            # No node could make up for a drop that leaves too little to reach free ground.
            aside_s = _GETS_CLEAR_S + self._judge.depth(record.position) + record.agl_m
            lasts_s = site.vehicle(vehicle).endurance_s / self._course.limits.wind.power
            charge = max(charge, site.limits.failsafe_battery + aside_s / lasts_s)
        charge = min(charge, self._arena.charge(vehicle))
        if ("battery", vehicle) in self._dead or not charge > 0:
            return
        self._dead.add(("battery", vehicle))
        self._arena.inject(vehicle, Fault(FaultKind.BATTERY_LEVEL, value=charge))
        # From here on the autopilot's failsafe has it.
        spare = charge - site.limits.failsafe_battery
        yield from wait(max(spare, 0.0) * site.vehicle(vehicle).endurance_s)
        record.exposure.blind.add(BATTERY)

    def _hand_to_pilot(self, vehicle: str) -> Iterator[None]:
        """The pilot hovers, and then gives it back, or leaves it to land on free ground."""
        arena, record = self._arena, self._judge.records[vehicle]
        arena.inject(vehicle, Fault(FaultKind.PILOT_MODE))
        record.piloted = True
        record.exposure.blind.add(PILOT)
        self._lose([vehicle])
        yield from wait(self._random.uniform(4, 15))
        hands_back = self._random.random() < 0.7 or not arena.separate_nodes
        order = Order("critical", vehicle, "operator", word="take_control", confirm=True)
        patience_s = self._judge.now_s + _PILOT_WAITS_S
        while record.aloft and (hands_back or self._judge.may_land_on_something(vehicle)):
            overdue = self._judge.now_s > patience_s
            record.stranded = overdue and self._judge.may_land_on_something(vehicle)
            if arena.status(vehicle).activity == "pilot" and arena.send(order) == "":
                self._judge.released(vehicle)
            yield from wait(6)
            if arena.status(vehicle).activity not in ("pilot", "unknown"):
                record.exposure.blind.discard(PILOT)
                break
        record.stranded = False

    def _blow(self, vehicle: str) -> Iterator[None]:
        gust = cmath.rect(self._random.uniform(5, 10), self._random.uniform(0, math.tau))
        self._arena.inject(vehicle, Fault(FaultKind.GUST, 2.5, vector=(gust.real, gust.imag, 0.0)))
        self._judge.records[vehicle].blown_until_s = self._judge.now_s + 12
        return iter(())

    def _add_zone(self) -> Iterator[None]:
        """Under a vehicle that is high enough to get clear, and best under one that is landing."""
        arena, judge, random = self._arena, self._judge, self._random
        lands_first = random.random() < 0.7
        for _ in range(round(min(60, arena.longest_spell_s))):
            yield from wait(1)
            high = [name for name, record in judge.records.items() if record.agl_m > 10.5]
            sinking = [name for name in high if judge.records[name].velocity[2] < -0.5]
            if high and lands_first:
                highest = max(high, key=lambda name: judge.records[name].position[2])
                self._scorer.send(Order("stop", highest, "operator", word="land"))
            if not (chosen := sinking if lands_first else high):
                continue
            under = complex(*judge.records[random.choice(chosen)].position[:2])
            zone = Prism(False, [star(random, under, random.uniform(5, 11))], ceiling_m=4.0)
            zone = on_ground(zone, self._course.ground)
            if judge.has_room_for(zone) and arena.add_zone(zone):
                judge.zone_added(zone)
                judge.tally.faults["zone_added"] += 1
                return

    def _kill(self, node: str, vehicles: Sequence[str] | None) -> Iterator[None]:
        judge = self._judge
        vehicles = vehicles if vehicles and node in ABOARD else list(judge.records)
        killed = {(node, name) for name in vehicles}
        if killed & self._dead:
            return
        self._dead |= killed
        self._arena.kill(node, vehicles)
        for name in vehicles:
            record = judge.records[name]
            permit = record.permit
            if node == "safety" or (node == "station" and record.leased):
                judge.lost(name)
            elif node == "vehicle" or (node == "mission" and isinstance(permit, OnRoute)):
                self._lose([name])
        exposures = [judge.records[name].exposure for name in vehicles if node in ABOARD]
        # Only a safety node that stays away leaves the vehicle node to fly its way down.
        long_s = (80, FOR_GOOD_S) if node == "safety" else (_LONG_S, 80)
        harmless = node in ("bridge", "markers")
        duration_s = _OUTAGE_S if harmless else self._lasting(3, _OUTAGE_S, *long_s, FOR_GOOD_S)
        with self._marked([e.unaware if node == "safety" else e.blind for e in exposures]):
            yield from outage(judge, duration_s)
        self._arena.restart(node, vehicles)
        self._dead -= killed
        # A vehicle node that has restarted knows no way down, until a safety node tells it.
        orphans = [name for name in vehicles if ("safety", name) in self._dead]
        if node == "vehicle" and orphans:
            with self._marked([judge.records[name].exposure.blind for name in orphans]):
                while any(("safety", name) in self._dead for name in orphans):
                    yield

    def _lose(self, vehicles: Sequence[str]) -> None:
        """On the ground a clearance may outlast these, and so may a route's last descent."""
        for name in vehicles:
            record = self._judge.records[name]
            descends = (
                isinstance(record.permit, OnRoute)
                and record.agl_m < 4 + MODEL_ERROR_M * 2 * self._course.ground.modelled
            )
            if record.aloft and not descends:
                self._judge.lost(name)
