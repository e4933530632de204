"""Pauses and gaps in the radio, which hold a mission up and need not end it."""

import math
from collections.abc import Iterator
from random import Random

from drone_mcp.drill.arena import Arena, Order
from drone_mcp.drill.course import Course
from drone_mcp.drill.judge import Judge
from drone_mcp.drill.mishaps import FOR_GOOD_S, outage, wait
from drone_mcp.drill.scorer import CommandScorer

Steps = Iterator[None]
# A vehicle gives up when the lease's 2 s and `land_after_s` are over.
_NEAR_THE_LIMIT_S, _PAST_THE_LIMIT_S = (0.0, 1.7, 2.3), (4.0, 20.0, FOR_GOOD_S)


class Holdups:
    def __init__(self, random: Random, course: Course, arena: Arena, judge: Judge) -> None:
        self._random, self._course, self._arena, self._judge = random, course, arena, judge
        self._scorer = CommandScorer(course, arena, judge)

    def pauses(self) -> Steps:
        """An operator's, which the agent tries to undo. Some are left to the battery."""
        random = self._random
        for _ in range(random.randint(1, 2)):
            if not (vehicle := self._choose(leased=True)):
                return
            self._scorer.send(Order("pause", vehicle, "operator"))
            lasts_s = random.choice((1, 4, 14, 14, 25, 25, FOR_GOOD_S))
            yield from wait(min(lasts_s, 3))
            if random.random() < 0.5:
                self._scorer.send(Order("pause", vehicle, "agent"))
            self._scorer.send(Order("resume", vehicle, "agent"))
            yield from wait(min(lasts_s, self._arena.longest_spell_s) - 3)
            self._scorer.send(Order("resume", vehicle, "operator"))
            yield from wait(random.uniform(0, 8))

    def gaps(self) -> Steps:
        """Of one vehicle's radio, or of the station's own, with stops asked for in some."""
        random, arena = self._random, self._arena
        limit_s = self._course.site.limits.land_after_s
        for _ in range(random.randint(1, 3)):
            if not (vehicle := self._choose(leased=random.random() < 0.8)):
                return
            alone = arena.separate_nodes and random.random() < 0.75
            long_s = [limit_s + s for s in random.choice((_NEAR_THE_LIMIT_S, _PAST_THE_LIMIT_S))]
            duration_s = min(
                random.choice((0.5, 1.5, 3, 8, 18, *long_s)), 2 * arena.longest_spell_s
            )
            yield from self._gap([vehicle] if alone else list(self._judge.records), duration_s)
            yield from wait(random.uniform(0, 7))

    def _choose(self, leased: bool) -> str | None:
        """Mostly one that is above something."""
        judge, random = self._judge, self._random
        aloft = [name for name, record in judge.records.items() if record.aloft]
        names = [name for name in aloft if judge.records[name].leased]
        names = names if names and leased else aloft
        worst = [name for name in judge.overhead() if name in names]
        return random.choice(worst if worst and random.random() < 0.6 else names or [None])

    def _gap(self, vehicles: list[str], duration_s: float) -> Steps:
        random, arena, judge = self._random, self._arena, self._judge
        limit_s = self._course.site.limits.land_after_s
        judge.troubled = True
        judge.tally.faults["radio_gap"] += 1
        arena.cut_radio(vehicles)
        judge.gap_began(vehicles)
        began_s = judge.now_s
        stop_s = random.uniform(0, min(duration_s, limit_s)) if random.random() < 0.4 else math.inf
        lapse_s = limit_s if duration_s >= limit_s + _PAST_THE_LIMIT_S[0] else math.inf
        for _ in outage(judge, duration_s):
            if judge.now_s - began_s >= stop_s:
                stop_s, action = math.inf, random.choice(("hold", "land", "return"))
                source = random.choice(("operator", "agent"))
                self._scorer.send(Order("stop", random.choice(vehicles), source, word=action))
                judge.tally.faults["stop_in_a_radio_gap"] += 1
            if judge.now_s - began_s >= lapse_s:
                lapse_s = math.inf
                judge.tally.faults["radio_gap_past_the_limit"] += 1
                for name in vehicles:
                    if judge.records[name].leased:
                        judge.lost(name)
            yield
        arena.cut_radio([])
        stopped = judge.gap_ended()
        yield from wait(3)
        for status in map(arena.status, stopped):
            if status.cleared and status.paused != "link":
                judge.find("stop_undone", status.id, "its clearance outlasted a stop in a gap")
