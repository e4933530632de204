"""The missions that a run asks to have approved: as near to the edges and each other as may be."""

import cmath
import math
from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import Any

import shapely

from drone_mcp.airspace.site import Vehicle
from drone_mcp.airspace.vectors import Vec, add, at_height
from drone_mcp.drill.course import Course, places
from drone_mcp.drill.oracle import between, clear_share

_LONGEST_LEG_S = 9.0
Flights = Iterator[tuple[float, list[dict[str, float]]]]  # each one's speed and waypoints
Shape = Callable[[Random, Course, Sequence[Vehicle]], Flights]


def envelope(random: Random, course: Course, vehicle: Vehicle, source: str) -> dict[str, Any]:
    """The whole field, up to the next vehicle's share of it."""
    field, (east_m, north_m, _) = course.prisms[0], vehicle.pad
    easts = [other.pad[0] for other in course.site.vehicles]
    half_m = (easts[1] - easts[0] - course.site.limits.separation_m) / 2 - 0.05
    west = east_m - (half_m if east_m > min(easts) else 1000)
    east = east_m + (half_m if east_m < max(easts) else 1000)
    share = shapely.Polygon(field.rings[0]).intersection(shapely.box(west, -1000, east, 1000))
    area = min(shapely.get_parts(share), key=shapely.Point(east_m, north_m).distance)
    return {
        "kind": "envelope",
        "vehicle": vehicle.name,
        "source": source,
        "area": places(area.exterior.coords[:-1]),
        "ceiling_m": field.ceiling_m,
        "speed_mps": random.choice((2, 3, 5, 5, 8, 10)),
        "duration_s": random.choice((25, 40, 70, 75)),
    }


def drafts(random: Random, course: Course, vehicles: Sequence[Vehicle]) -> Iterator[dict[str, Any]]:
    """Each shape gets several tries, or the easy ones would be all that ever flies."""
    for shape in [_any_shape(random, course, vehicles) for _ in range(3)]:
        yield from (route(random, course, vehicles, shape) for _ in range(5))


def _any_shape(random: Random, course: Course, vehicles: Sequence[Vehicle]) -> Shape:
    """Often they meet above one spot, or go far over a zone, since a stop there is the hardest."""
    meetings = [_stack, _cross] * 3 * (1 < len(vehicles) < 4)
    wide = [_over_the_wide_zone] * 4 * (len(course.prisms) > 4)
    return random.choice(
        [_abreast, _apart, _apart, *meetings, *wide, *[_bend] * 12 * course.curves]
    )


def route(
    random: Random, course: Course, vehicles: Sequence[Vehicle], shape: Shape | None = None
) -> dict[str, Any]:
    shape = shape or _any_shape(random, course, vehicles)
    flights: list[dict[str, Any]] = [
        {
            "vehicle": vehicle.name,
            "speed_mps": speed_mps,
            "finish": random.choice(("return", "return", "land", "hold")),
            "waypoints": waypoints,
        }
        for vehicle, (speed_mps, waypoints) in zip(
            vehicles, shape(random, course, vehicles), strict=True
        )
    ]
    for flight in flights:
        flight |= _manner(Random(repr(flight["waypoints"])), course)
        flight["turn_m"] = 50 if shape is _bend else flight["turn_m"]
    mission = {"kind": "route", "flights": flights}
    if course.ground.flat or random.random() < 0.4:
        return mission
    # The same layers, above the ground.
    points = [point for flight in flights for point in flight["waypoints"]]
    lowest_m = min(point["alt_m"] for point in points)
    for point in points:
        point["alt_m"] = 8.5 + 0.6 * (point["alt_m"] - lowest_m)
    return mission | {"alt_ref": "ground"}


def _manner(random: Random, course: Course) -> dict[str, Any]:
    """Most fly through their corners, some as widely as they can, and most turn the nose."""
    spot = places([course.anywhere(random)[:2]])[0]
    return {
        "turn_m": random.choice((0, 1, 4, 50)),
        "facing": random.choice((None, "forward", random.uniform(0, 360), spot)),
    }


def _layers(random: Random, course: Course, count: int, lowest_m: float) -> list[float]:
    top_m = course.prisms[0].ceiling_m - course.limits.tolerance_m - 0.7
    if not course.ground.flat:
        lowest_m = min(max(v.pad[2] for v in course.site.vehicles) + random.uniform(7, 18), top_m)
    steps = max(min(count, 4) - 1, 1)
    heights = [
        lowest_m + (top_m - lowest_m) * (n % (steps + 1)) / steps for n in range(max(count, 2))
    ]
    return random.sample(heights, count)


def _meeting(
    random: Random, course: Course, vehicles: Sequence[Vehicle]
) -> Iterator[tuple[Vec, Vec]]:
    """Each one's place above its pad, and above the spot."""
    middle_m = sum(vehicle.pad[0] for vehicle in vehicles) / len(vehicles)
    spot = (middle_m + random.uniform(-5, 5), random.choice((-1, 1)) * random.uniform(8, 25), 0.0)
    for vehicle, alt_m in zip(vehicles, _layers(random, course, len(vehicles), 6), strict=True):
        yield at_height(vehicle.pad, alt_m), at_height(spot, alt_m)


def _stack(random: Random, course: Course, vehicles: Sequence[Vehicle]) -> Flights:
    """Rule 15 forbids this one."""
    for start, spot in _meeting(random, course, vehicles):
        waypoints = places((spot, start))
        waypoints[0]["hold_s"] = 20
        yield 2, waypoints


def _cross(random: Random, course: Course, vehicles: Sequence[Vehicle]) -> Flights:
    """All pass the spot at the same moment."""
    ways = list(_meeting(random, course, vehicles))
    takes_s = max(math.dist(*way) for way in ways) / random.choice((1.5, 2, 3))
    for start, spot in ways:
        yield max(math.dist(start, spot) / takes_s, 0.3), places([between(start, spot, 1.5)])


def _abreast(random: Random, course: Course, vehicles: Sequence[Vehicle]) -> Flights:
    speed_mps, north_m = random.choice((2, 3, 5)), random.uniform(-60, 60)
    for vehicle, alt_m in zip(vehicles, _layers(random, course, len(vehicles), 7), strict=True):
        start = at_height(vehicle.pad, alt_m)
        yield speed_mps, places([_as_far_as(course, start, (start[0], north_m, alt_m))])


def _over_the_wide_zone(random: Random, course: Course, vehicles: Sequence[Vehicle]) -> Flights:
    norths = [north_m for _, north_m in course.prisms[4].rings[0]]
    north_m, speed_mps = random.uniform(min(norths), max(norths)), random.choice((3, 5, 5, 8))
    middle_m = sum(vehicle.pad[0] for vehicle in vehicles) / len(vehicles)
    for vehicle, alt_m in zip(vehicles, _layers(random, course, len(vehicles), 9), strict=True):
        start = at_height(vehicle.pad, alt_m)
        far = _as_far_as(course, start, (2 * start[0] - middle_m, north_m, alt_m))
        waypoints = places((far, start))
        waypoints[0]["hold_s"] = random.choice((0, 10))
        yield speed_mps, waypoints


def _apart(random: Random, course: Course, vehicles: Sequence[Vehicle]) -> Flights:
    layers = _layers(random, course, len(vehicles), course.lowest_m)
    for vehicle, alt_m in zip(vehicles, layers, strict=True):
        speed_mps = random.choice((2, 3, 5, 8, 10))
        yield speed_mps, places(_wander(random, course, at_height(vehicle.pad, alt_m), speed_mps))


def _bend(random: Random, course: Course, vehicles: Sequence[Vehicle]) -> Flights:
    """Out and round, for as far as the fence lets it. Neighbours fly theirs side by side."""
    speed_mps, side = random.choice((2, 3, 5, 8)), random.choice((-1, 1))
    turn_rad = random.choice((-1, 1)) * random.uniform(0.5, 1.3)
    length_m = random.uniform(2, 4) * speed_mps + 3
    for vehicle, alt_m in zip(vehicles, _layers(random, course, len(vehicles), 6), strict=True):
        points = [at_height(vehicle.pad, alt_m)]
        for number in range(4):
            leg = cmath.rect(length_m, side * math.pi / 2 + number * turn_rad)
            far = add(points[-1], (leg.real, leg.imag, 0.0))
            points.append(_as_far_as(course, points[-1], far))
            if math.dist(points[-1], far) > 0.01:
                break
        yield speed_mps, places(points)


def _as_far_as(course: Course, here: Vec, far: Vec) -> Vec:
    margin_m = course.limits.tolerance_m + course.limits.wind.gust_m + 0.7
    return between(here, far, clear_share(course.prisms, here, far, margin_m))


def _wander(random: Random, course: Course, start: Vec, speed_mps: float) -> list[Vec]:
    points = [start]
    for _ in range(random.randint(1, 3)):
        here, aim = points[-1], course.anywhere(random)
        aim = aim if random.random() < 0.4 else at_height(aim, here[2])
        far = between(here, aim, _LONGEST_LEG_S * speed_mps / math.dist(here, aim))
        points.append(_as_far_as(course, here, at_height(far, aim[2])))
    return points
