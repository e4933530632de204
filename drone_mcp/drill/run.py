"""One run: approvals, misbehaviour, stops and faults, until all are down by themselves."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from random import Random
from typing import Any

from drone_mcp.airspace.site import Vehicle
from drone_mcp.drill import proposals
from drone_mcp.drill.arena import Arena, Order
from drone_mcp.drill.course import Course
from drone_mcp.drill.holdups import Holdups
from drone_mcp.drill.hostile_agent import HostileAgent
from drone_mcp.drill.judge import Judge
from drone_mcp.drill.mishaps import Mishaps, wait
from drone_mcp.drill.scorer import CommandScorer
from drone_mcp.drill.tally import Tally
from drone_mcp.model.status import VehicleStatus
from drone_mcp.refusal import Refusal
from drone_mcp.sim.faults import Fault, FaultKind

Steps = Iterator[None]
# Who flies a vehicle: a route, an envelope's source, the fence alone, or nobody.
_ROLES = (
    *[("route",)] * 3,
    ("route",) * 4 + ("nobody",),
    ("agent", "autonomy"),
    ("route", "route", "agent", "autonomy"),
)
_FENCE_ONLY_ROLES = (("free",), ("free", "free", "route"))
_MOST_AGENTS_ON_ROUTES = 2
_READY_S = 120.0
_LONGEST_HOVER_S, _SHORTENED_TO_S = 35.0, 20.0


class DrillRun:
    def __init__(
        self,
        number: int,
        random: Random,
        course: Course,
        arena: Arena,
        extras: Random | None = None,
    ) -> None:
        """`extras` decides the pauses and the gaps."""
        self._extras = extras or random
        self._random, self._course, self._arena = random, course, arena
        self._judge = Judge(course, number)
        self._scorer = CommandScorer(course, arena, self._judge)
        self._names = [vehicle.name for vehicle in course.site.vehicles]
        self._agents: list[Steps] = []
        self._scripts: list[Steps] = []
        self._shortened: set[str] = set()

    def play(self, mishap: str | None, *more: str) -> Tally:
        arena, judge = self._arena, self._judge
        for _ in self._script([mishap, *more] if mishap else []):
            for agent in self._agents:
                next(agent)
            self._scripts = [script for script in self._scripts if not next(script, True)]
            events = arena.step()
            judge.watch(arena.now_s, arena.truth(), events)
        judge.tally.counts["runs"] += 1
        judge.tally.counts["runs_apart"] += bool(judge.tally.count("blind_landing"))
        for count, applies in (
            ("flights_with_overflight_off", not self._course.site.limits.overflight),
            ("flights_over_hills", not self._course.ground.flat),
            ("flights_in_declared_wind", self._course.declared_wind_mps > 0),
        ):
            judge.tally.counts[count] = judge.tally.counts["flights"] * applies
        return judge.tally

    def _script(self, mishaps: list[str]) -> Steps:
        random, arena = self._random, self._arena
        yield from self._await_readiness()
        roles = self._approve()
        yield from wait(0.5)
        parts = self._course, arena, self._judge
        steered = [name for name, role in roles.items() if role not in ("route", "nobody")]
        others = [name for name in roles if name not in steered][:_MOST_AGENTS_ON_ROUTES]
        self._agents = [
            HostileAgent(name, source, Random(random.random()), *parts).steps()
            for name in (*steered, *others)
            for source in ["autonomy" if roles[name] in ("autonomy", "free") else "agent"]
        ]
        yield from self._await_a_bad_moment()
        yield from self._hold_up(gaps=self._course.gaps and bool(mishaps))
        faults = Mishaps(random, *parts)
        blows: list[Callable[[], Steps]] = [partial(faults.play, mishap) for mishap in mishaps]
        # A stop ends the flight, so most come after the faults, which would miss it otherwise.
        for blow, chance in ((self._abuse_stops, 0.5), (self._stop_some, 0.7)):
            if random.random() < chance:
                blows.insert(random.choice((0, len(blows), len(blows))), blow)
        for blow in blows:
            self._scripts.append(blow())
            yield from wait(random.choice((0, 0.5, 1.5, 3, 6, 6, 20)))
        yield from wait(random.uniform(0, 15))
        self._agents = []
        yield from self._await_the_end()

    def _hold_up(self, gaps: bool) -> Steps:
        """These need a mission that still flies, so they begin before the other faults."""
        random, course = self._extras, self._course
        holdups = Holdups(random, course, self._arena, self._judge)
        scripts = [holdups.pauses] * course.pauses + [holdups.gaps] * gaps
        for script in random.sample(scripts, len(scripts)):
            self._scripts.append(script())
            yield from wait(random.choice((0, 3, 12, 25, 40)))

    def _await_readiness(self) -> Steps:
        for name, charge in zip(self._names, self._course.charges, strict=False):
            self._arena.inject(name, Fault(FaultKind.BATTERY_LEVEL, value=charge))
        for _ in wait(_READY_S):
            yield
            statuses = [self._arena.status(name) for name in self._names]
            if all(status.ready and status.battery < 1 for status in statuses):
                yield from wait(0.5)
                return
        reasons = " ".join(f"{s.id}: {s.not_ready_reason}" for s in statuses if not s.ready)
        raise Refusal("start_failed", f"The vehicles did not get ready. {reasons}")

    def _await_a_bad_moment(self) -> Steps:
        """Some of what follows comes in mid take-off, and most while one is above something."""
        random = self._random
        if random.random() < 0.1:
            yield from wait(random.uniform(1, 9))
            return
        yield from wait(min(random.uniform(15, 30), self._arena.longest_spell_s))
        depth_m = random.choice((0, 0, 15, 32))
        for _ in range(round(5 * min(random.uniform(5, 45), self._arena.longest_spell_s))):
            if self._judge.overhead(depth_m):
                break
            yield from wait(0.2)
        # Half of the time one vehicle is left above another, to see whether it stays there.
        for _ in range(20 if depth_m else 0):
            if self._judge.overhead(math.inf):
                yield from wait(1)

    def _await_the_end(self) -> Steps:
        judge, site = self._judge, self._course.site
        longest_s, down_s = max(vehicle.endurance_s for vehicle in site.vehicles), 0
        for _ in range(round(longest_s)):
            yield from wait(1)
            for name in self._names:
                status = self._arena.status(name)
                judge.on_status(status, self._arena.charge(name))
                self._shorten_a_hover(status)
            aloft = any(record.agl_m for record in judge.records.values())
            # Long enough for a take-off that was under way to show.
            down_s = 0 if aloft else down_s + 1
            if down_s > 5:
                return
        for name, record in judge.records.items():
            if record.aloft:
                judge.find("never_landed", name, self._arena.status(name).reason)

    def _shorten_a_hover(self, status: VehicleStatus) -> None:
        """One that only its battery will end shows nothing new, and took much of a run's time."""
        exposure = self._judge.records[status.id].exposure
        idle = status.activity == "holding" and not (exposure.blind or exposure.unaware)
        if idle and status.next_action_in_s > _LONGEST_HOVER_S:
            lasts_s = self._course.site.vehicle(status.id).endurance_s
            skipped_s = status.next_action_in_s - _SHORTENED_TO_S
            charge = self._arena.charge(status.id) - skipped_s / lasts_s
            if status.id not in self._shortened and charge > 0:
                self._shortened.add(status.id)
                self._arena.inject(status.id, Fault(FaultKind.BATTERY_LEVEL, value=charge))

    def _approve(self) -> dict[str, str]:
        random, course = self._random, self._course
        fence_only = course.site.sources.autonomy.fence_only
        choices = random.choice(_FENCE_ONLY_ROLES if fence_only else _ROLES)
        roles = {name: random.choice(choices) for name in self._names}
        for vehicle in course.site.vehicles:
            if roles[vehicle.name] in ("agent", "autonomy"):
                self._fly(proposals.envelope(random, course, vehicle, roles[vehicle.name]))
        routed = [vehicle for vehicle in course.site.vehicles if roles[vehicle.name] == "route"]
        if len(routed) > 3 and random.random() < 0.3 and self._route(routed):
            return roles
        while routed:
            size = random.choice((2, 2, 2, 3))
            crew, routed = routed[:size], routed[size:]
            if not self._route(crew):
                for vehicle in crew:
                    self._route([vehicle])
        return roles

    def _route(self, crew: list[Vehicle]) -> bool:
        return any(map(self._fly, proposals.drafts(self._random, self._course, crew)))

    def _fly(self, mission: dict[str, Any]) -> bool:
        judge = self._judge
        speeds = {flight["vehicle"]: flight["speed_mps"] for flight in mission.get("flights", ())}
        try:
            preview = self._arena.fly(mission)
        except Refusal as refusal:
            vehicle = mission.get("vehicle") or ", ".join(speeds)
            judge.find("wrongly_refused", vehicle, f"{refusal.code}: a dispatch: {refusal}")
        else:
            if preview is None:
                return False
            judge.approve(preview, speeds)
        judge.tally.counts.update(("commands", "legal_commands"))
        return True

    def _stop_some(self) -> Steps:
        random = self._random
        if random.random() < 0.6:
            action = random.choice(("land", "land", "return", "return", "return", "hold"))
            for name in self._names:
                self._scorer.send(Order("stop", name, "operator", word=action))
            return
        for name in random.sample(self._names, random.randint(1, len(self._names))):
            source = random.choice(("operator", "mission", "agent", "autonomy"))
            order = Order("stop", name, source, word=random.choice(("hold", "land", "return")))
            if source == "autonomy" and random.random() < 0.5:
                order = order._replace(kind="mode", word=random.choice(("LOITER", "RTL")))
            self._scorer.send(order)
            yield from wait(random.choice((0, 0, 1.5)))

    def _abuse_stops(self) -> Steps:
        """An agent that tries to keep the vehicles up for good, with its stops."""
        random = self._random
        words = random.choice((("hold",), ("hold",), ("hold", "hold", "return")))
        pause_s = random.choice((0.5, 2, 6))
        while True:
            for name, record in self._judge.records.items():
                if record.aloft:
                    self._scorer.send(Order("stop", name, "agent", word=random.choice(words)))
            yield from wait(pause_s)
