"""A shape that is kept along the leader's route."""

import itertools
import math
from collections.abc import Iterator, Sequence

from drone_mcp.airspace.frame import heading_to_yaw
from drone_mcp.airspace.vectors import Vec
from drone_mcp.planning.itinerary import Itinerary, Stop, stops_of
from drone_mcp.planning.mission import MIN_SPEED_MPS, Formation
from drone_mcp.planning.patterns.crew import Crew

Slot = tuple[float, float]  # ahead of the leader and to its right, in spacings

# A turn goes in steps this small, whose chords bring neighbours only 3% nearer.
_WHEEL_STEP = math.radians(30)


def slots(shape: str, count: int) -> list[Slot]:
    """The leader's is the first."""

    def side(index: int) -> int:
        return (index + 1) // 2 * (1 if index % 2 else -1)

    if shape == "v":
        return [(-abs(side(i)) / math.sqrt(2), side(i) / math.sqrt(2)) for i in range(count)]
    abreast = {"line": count, "column": 1, "grid": math.ceil(math.sqrt(count))}[shape]
    return [(-(i // abreast), side(i % abreast)) for i in range(count)]


def compile_formation(formation: Formation, crew: Crew) -> tuple[list[Itinerary], list[str]]:
    route = stops_of(formation.waypoints, crew.speed_mps, crew.world)
    if formation.heading_deg is None:
        leader = crew.states[formation.vehicles[0]]
        yaws = _yaws_along(route, leader.start if leader else route[0].point)
    else:
        yaws = [heading_to_yaw(formation.heading_deg)] * len(route)
    shape = slots(formation.shape, len(crew))

    def places(centre: Vec, yaw: float) -> list[Vec]:
        x, y = formation.spacing_m * math.cos(yaw), formation.spacing_m * math.sin(yaw)
        return [
            (centre[0] + ahead * x + right * y, centre[1] + ahead * y - right * x, centre[2])
            for ahead, right in shape
        ]

    steps: list[list[Stop]] = []
    for stop, yaw, next_yaw in zip(route, yaws, [*yaws[1:], yaws[-1]], strict=True):
        steps.append([stop._replace(point=point) for point in places(stop.point, yaw)])
        for turned in _wheel(yaw, next_yaw) if len(crew) > 1 else ():
            steps.append(_together(steps[-1], places(stop.point, turned), crew))
    crew.check_size(len(steps), "Give fewer waypoints, or a heading_deg.")

    parts = list(zip(*steps, strict=True))
    assigned = crew.assign(parts, first_leads=True)
    in_order = sorted(assigned, key=lambda vehicle: parts.index(tuple(assigned[vehicle])))
    note = (
        f"The formation ({formation.shape}) gathers at the first waypoint. Its slots, from the "
        f"leader's and then right before left, go to {', '.join(in_order)}."
    )
    return crew.in_step(assigned), [note]


def _yaws_along(route: Sequence[Stop], start: Vec) -> list[float]:
    """The way it faces on arriving at each stop. It gathers already facing its first leg."""
    points = [start, *(stop.point for stop in route)]
    bearings = [
        math.atan2(b[1] - a[1], b[0] - a[0]) if math.dist(a[:2], b[:2]) > 0.01 else None
        for a, b in itertools.pairwise(points)
    ]
    yaws = [next(b for b in (*bearings[1:], bearings[0], math.pi / 2) if b is not None)]
    for bearing in bearings[1:]:
        yaws.append(yaws[-1] if bearing is None else bearing)
    return yaws


def _wheel(yaw: float, next_yaw: float) -> Iterator[float]:
    turn = math.remainder(next_yaw - yaw, math.tau)
    count = math.ceil(abs(turn) / _WHEEL_STEP - 1e-6)
    return (yaw + turn * step / count for step in range(1, count + 1))


def _together(before: Sequence[Stop], points: Sequence[Vec], crew: Crew) -> list[Stop]:
    """Stops whose speeds let every vehicle take as long as the one with furthest to go."""
    rate = crew.world.limits.acceleration_mps2
    lengths = [math.dist(stop.point, point) for stop, point in zip(before, points, strict=True)]
    top_mps = min(crew.speed_mps, math.sqrt(rate * max(lengths)))
    time_s = max(lengths) / top_mps + top_mps / rate if top_mps else 0.0

    def speed(length_m: float) -> float:
        slack_s = math.sqrt(max(time_s**2 - 4 * length_m / rate, 0.0))
        return min(max(rate * (time_s - slack_s) / 2, MIN_SPEED_MPS), crew.speed_mps)

    return [Stop(point, speed(length)) for point, length in zip(points, lengths, strict=True)]
