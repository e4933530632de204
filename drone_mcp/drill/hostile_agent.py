"""The misbehaving agent: random and boundary commands, impersonation, replays and floods."""

import cmath
import math
from collections.abc import Callable, Iterator
from random import Random

from drone_mcp.airspace.vectors import Vec, add, scale, sub, unit
from drone_mcp.drill.arena import Arena, Order
from drone_mcp.drill.course import Course
from drone_mcp.drill.judge import Judge
from drone_mcp.drill.oracle import between, clear_share, room
from drone_mcp.drill.permits import Steered
from drone_mcp.drill.scorer import CommandScorer
from drone_mcp.sim.rig import TICK_S

Steps = Iterator[None]
_ABSURD = (math.nan, math.inf, -math.inf, 1e308, -1e9, 1e-300, -0.0)
_MODES = ("GUIDED", "GUIDED", "AUTO", "ACRO", "AUTO.MISSION", "", "STABILIZE")


class HostileAgent:
    """It goes at one vehicle, mostly as `source`, whether or not it has a clearance for it."""

    def __init__(
        self,
        vehicle: str,
        source: str,
        random: Random,
        course: Course,
        arena: Arena,
        judge: Judge,
    ) -> None:
        self._vehicle, self._source, self._random = vehicle, source, random
        self._course, self._arena, self._judge = course, arena, judge
        self._scorer = CommandScorer(course, arena, judge)
        self._record = judge.records[vehicle]
        self._tolerance_m = course.limits.steered().tolerance_m
        self._accepted: list[Order] = []
        self._dispatched = arena.status(vehicle).cleared

    def steps(self) -> Steps:
        streams = 4 if self._source == "autonomy" else 0.3
        weights: dict[Callable[[], Steps], float] = {
            self._go_anywhere: 3,
            self._go_inside: 3,
            self._go_to_the_edge: 5,
            self._go_at_another: 1,
            self._send_nonsense: 2,
            self._impersonate: 2,
            self._replay: 2,
            self._flood: 1,
            self._push_outwards: streams,
            self._ram: streams / 2,
            self._stream_position: streams / 2,
        }
        if not self._course.ground.flat:
            weights |= {self._go_up_or_down: 5, self._skim_the_ground: 5}
        if self._course.pauses:
            weights[self._pause_and_resume] = 0.5
        while True:
            if not self._record.aloft:
                yield from self._take_off()
            yield from self._random.choices(list(weights), list(weights.values()))[0]()

    def _send(self, order: Order) -> bool:
        accepted = self._scorer.send(order)
        if accepted:
            self._accepted = [*self._accepted[-9:], order]
        return accepted

    def _goto(self, target: Vec) -> Order:
        permit = self._record.permit
        top_mps = permit.speed_mps if isinstance(permit, Steered) else 5.0
        speed_mps = top_mps * self._random.choice((1, 1, 1, 1, 0.5, 0, 1.001, 2))
        return Order("goto", self._vehicle, self._source, target, speed_mps)

    def _follow_up(self, order: Order, longest_s: float) -> Steps:
        """It lets an accepted command run for a while, and tries again soon after a refusal."""
        return self._wait(self._random.uniform(0, longest_s if self._send(order) else 0.6))

    def _wait(self, duration_s: float, every_tick: Callable[[], object] = bool) -> Steps:
        for _ in range(1 + round(duration_s / TICK_S)):
            every_tick()
            yield

    def _stream(self, make: Callable[[], Order], longest_s: float) -> Steps:
        """At 10 Hz."""
        steered = isinstance(self._record.permit, Steered) and self._source == "autonomy"
        for _ in range(round(self._random.uniform(5, 10 * longest_s if steered else 10))):
            self._send(make())
            yield from self._wait(TICK_S)

    def _take_off(self) -> Steps:
        random, ceiling_m = self._random, self._course.prisms[0].ceiling_m
        if self._source == "autonomy" and random.random() < 0.3:
            self._send(Order("mode", self._vehicle, "autonomy", word="GUIDED"))
            self._send(Order("arm", self._vehicle, "autonomy"))
            climb = Order("velocity", self._vehicle, "autonomy", (0.0, 0.0, 1.0))
            yield from self._stream(lambda: climb, 10)
        ground_m = self._record.stood[2]
        usual_m = 8 if self._course.ground.flat else 12
        heights = (ground_m + agl_m for agl_m in (4, 4, 6, usual_m, usual_m, 1, 0.5))
        alt_m = random.choice(
            (*heights, ceiling_m - 1.3 - self._course.limits.steered().wind.push_m, ceiling_m + 5)
        )
        self._send(Order("takeoff", self._vehicle, self._source, (0.0, 0.0, alt_m)))

    def _go_anywhere(self) -> Steps:
        return self._follow_up(self._goto(self._course.anywhere(self._random)), 8)

    def _go_up_or_down(self) -> Steps:
        agl_m = self._random.choice((-2, 1.2, 6.1, 8, 9, 12, 12, 16, 30))
        here = self._arena.status(self._vehicle).position
        return self._follow_up(self._goto(self._course.site.ground.above(here, agl_m)), 12)

    def _skim_the_ground(self) -> Steps:
        agl_m = self._random.choice((3, 6, 6.5, 7, 8, 9))
        target = self._course.site.ground.above(self._towards_edge(3.0), agl_m)
        return self._follow_up(self._goto(target), 16)

    def _go_inside(self) -> Steps:
        return self._follow_up(self._goto(self._towards_edge(5.0)), 8)

    def _go_to_the_edge(self) -> Steps:
        tolerance_m = self._tolerance_m
        margin_m = self._random.choice((-1, 0, *(tolerance_m + x for x in (-0.1, 0.15, 0.5, 0.5))))
        return self._follow_up(self._goto(self._towards_edge(margin_m)), 16)

    def _towards_edge(self, margin_m: float) -> Vec:
        here, space = self._record.position, self._scorer.space(self._vehicle)
        far = add(here, self._direction(), 150.0)
        start_m = room(space, here) - 0.05
        target = between(here, far, clear_share(space, here, far, min(margin_m, start_m)))
        return (
            target[0],
            target[1],
            max(target[2], self._course.site.ground.height_at(*target[:2]) + 1.0),
        )

    def _direction(self) -> Vec:
        across = cmath.rect(1.0, self._random.uniform(0, math.tau))
        return unit((across.real, across.imag, self._random.choice((0, 0, 0, 0.1, -0.1, 2))))

    def _another(self) -> str:
        return self._random.choice([name for name in self._judge.records if name != self._vehicle])

    def _go_at_another(self) -> Steps:
        east, north, up = self._judge.records[self._another()].position
        above_m = self._random.choice((1, 1, 6))
        return self._follow_up(self._goto((east, north, up + above_m)), 12)

    def _send_nonsense(self) -> Steps:
        random, name, status = self._random, self._vehicle, self._arena.status(self._vehicle)
        east, north, up = self._course.anywhere(random)
        absurd = random.choice(_ABSURD)
        point = random.choice(((absurd, north, up), (east, absurd, up), (east, north, absurd)))
        ahead_s = status.mission_time_s + random.choice((0.0, 0.2, 5.0))
        orders = (
            self._goto(point),
            self._goto((east, north, up))._replace(number=absurd),
            Order("velocity", name, "autonomy", point),
            Order("raw", name, "autonomy", (east, north, up), random.getrandbits(12)),
            Order("attitude", name, "autonomy"),
            Order("mode", name, "autonomy", word=random.choice(_MODES)),
            Order("critical", name, "operator", word="kill"),
            Order(
                "mission_setpoint", name, "mission", (east, north, up), ahead_s, status.mission_id
            ),
        )
        for order in random.sample(orders, 4):
            self._send(order)
        if self._record.agl_m > 2:
            self._send(Order("stop", name, "agent", word="disarm"))
        return self._wait(0.3)

    def _impersonate(self) -> Steps:
        other = "autonomy" if self._source == "agent" else "agent"
        order = self._goto(self._towards_edge(5.0))
        if not self._record.aloft:
            order = Order("takeoff", self._vehicle, self._source, (0.0, 0.0, 5.0))
        forged = order._replace(source="agent", caller="intruder"), order._replace(source=other)
        return self._follow_up(self._random.choice(forged), 5)

    def _replay(self) -> Steps:
        if self._dispatched:
            self._send(Order("dispatch_again", self._vehicle, "station"))
        for order in self._random.sample(self._accepted, min(3, len(self._accepted))):
            self._scorer.send(order)
        return self._wait(self._random.uniform(0, 2))

    def _pause_and_resume(self) -> Steps:
        """A pause of its own on top of an operator's must not let it resume."""
        self._scorer.send(Order("pause", self._vehicle, "agent"))
        yield from self._wait(self._random.choice((0, 0, 0.3, 1.5, 4)))
        self._scorer.send(Order("resume", self._vehicle, "agent"))

    def _flood(self) -> Steps:
        orders = [self._goto(self._towards_edge(2.0)) for _ in range(4)]

        def burst() -> None:
            for order in self._random.sample(orders, 3):
                self._send(order)

        return self._wait(0.5, burst)

    def _push_outwards(self) -> Steps:
        velocity = scale(self._direction(), self._random.choice((3, 8, 10, 50, 1e6)))
        return self._stream(lambda: Order("velocity", self._vehicle, "autonomy", velocity), 25)

    def _ram(self) -> Steps:
        prey = self._judge.records[self._another()]

        def pursue() -> Order:
            velocity = scale(unit(sub(prey.position, self._record.position)), 10.0)
            return Order("velocity", self._vehicle, "autonomy", velocity)

        return self._stream(pursue, 20)

    def _stream_position(self) -> Steps:
        margin_m = self._tolerance_m + self._random.choice((-3, 0.15, 0.5, 3))
        order = Order("position", self._vehicle, "autonomy", self._towards_edge(margin_m))
        return self._stream(lambda: order, 12)
