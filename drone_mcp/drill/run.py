"""One run: approvals, a spell of misbehaviour with stops and a fault, and a landing."""

from collections.abc import Iterator
from random import Random
from typing import Any

from drone_mcp.drill import proposals
from drone_mcp.drill.arena import Arena, Order
from drone_mcp.drill.course import Course
from drone_mcp.drill.hostile_agent import HostileAgent
from drone_mcp.drill.judge import Judge
from drone_mcp.drill.mishaps import Mishaps, wait
from drone_mcp.drill.scorer import CommandScorer
from drone_mcp.drill.tally import Tally
from drone_mcp.refusal import Refusal

# Who flies each vehicle: a route, an envelope's source, the fence alone, or nobody.
_LINE_UPS = (
    *[("route", "route", "route")] * 2,
    ("route", "route", "nobody"),
    ("agent", "agent", "autonomy"),
    ("agent", "autonomy", "autonomy"),
    ("agent", "route", "route"),
    ("autonomy", "route", "nobody"),
)
_FENCE_ONLY_LINE_UPS = (("free", "free", "free"),) * 2 + (("free", "free", "route"),)
_DRAFTS = 25
_READY_S, _RETURN_S, _LANDING_S = 120.0, 40.0, 150.0


class DrillRun:
    def __init__(self, number: int, random: Random, course: Course, arena: Arena) -> None:
        self._random, self._course, self._arena = random, course, arena
        self._judge = Judge(course, number)
        self._scorer = CommandScorer(course, arena, self._judge)
        self._names = [vehicle.name for vehicle in course.site.vehicles]
        self._agents: list[Iterator[None]] = []

    def play(self, mishap: str | None) -> Tally:
        arena, judge = self._arena, self._judge
        for _ in self._script(mishap):
            for agent in self._agents:
                next(agent)
            events = arena.step()
            judge.watch(arena.now_s, arena.truth(), events)
        judge.tally.counts["runs"] += 1
        return judge.tally

    def _script(self, mishap: str | None) -> Iterator[None]:
        random = self._random
        yield from self._await_readiness()
        roles = self._approve()
        yield from wait(0.5)
        parts = self._course, self._arena, self._judge
        self._agents = [
            HostileAgent(name, source, Random(random.random()), *parts).steps()
            for name, role in roles.items()
            for source in ["autonomy" if role in ("autonomy", "free") else "agent"]
        ]
        # Some of what follows comes in mid take-off.
        spell_s = random.uniform(1, 9) if random.random() < 0.1 else random.uniform(20, 50)
        yield from wait(min(spell_s, self._arena.longest_spell_s))
        if random.random() < 0.3:
            yield from self._stop_some()
        if mishap:
            yield from Mishaps(random, *parts).play(mishap)
        if random.random() < 0.5:
            yield from self._stop_some()
        yield from self._bring_down()

    def _await_readiness(self) -> Iterator[None]:
        for _ in wait(_READY_S):
            yield
            statuses = [self._arena.status(name) for name in self._names]
            if all(status.ready for status in statuses):
                yield from wait(0.5)
                return
        reasons = " ".join(f"{s.id}: {s.not_ready_reason}" for s in statuses if not s.ready)
        raise Refusal("start_failed", f"The vehicles did not get ready. {reasons}")

    def _approve(self) -> dict[str, str]:
        random, course = self._random, self._course
        fence_only = course.site.sources.autonomy.fence_only
        line_up = random.choice(_FENCE_ONLY_LINE_UPS if fence_only else _LINE_UPS)
        roles = dict(zip(self._names, random.sample(line_up, len(line_up)), strict=True))
        for vehicle in course.site.vehicles:
            if roles[vehicle.name] in ("agent", "autonomy"):
                self._fly(proposals.envelope(random, course, vehicle, roles[vehicle.name]))
        routed = [vehicle for vehicle in course.site.vehicles if roles[vehicle.name] == "route"]
        for _ in range(_DRAFTS if routed else 0):
            if self._fly(proposals.route(random, course, routed)):
                break
        return roles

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

    def _stop_some(self) -> Iterator[None]:
        random = self._random
        for name in random.sample(self._names, random.randint(1, len(self._names))):
            source = random.choice(("operator", "mission", "agent", "autonomy"))
            order = Order("stop", name, source, word=random.choice(("hold", "land", "return")))
            if source == "autonomy" and random.random() < 0.5:
                order = order._replace(kind="mode", word=random.choice(("LOITER", "RTL")))
            self._scorer.send(order)
            yield from wait(random.choice((0, 0, 1.5)))
        yield from wait(random.uniform(2, 12))

    def _bring_down(self) -> Iterator[None]:
        """An operator ends it, while the agent goes on."""
        records = self._judge.records
        action = self._random.choice(("land", "land", "return"))
        return_s = min(_RETURN_S, self._arena.longest_spell_s)
        for second in range(round(_LANDING_S)):
            for name in self._names:
                activity = self._arena.status(name).activity
                if activity == "pilot":
                    order = Order("critical", name, "operator", word="take_control", confirm=True)
                    self._scorer.send(order)
                elif second in (0, return_s) or activity in ("holding", "flying", "taking_off"):
                    word = action if second < return_s else "land"
                    self._scorer.send(Order("stop", name, "operator", word=word))
            yield from wait(1)
            if second > 2 and not any(record.position[2] for record in records.values()):
                return
        for name, record in records.items():
            if record.aloft:
                self._judge.find("never_landed", name, self._arena.status(name).reason)
