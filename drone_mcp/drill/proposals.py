"""The missions that a run asks to have approved: as near to the edges and each other as may be."""

import math
from collections.abc import Sequence
from random import Random
from typing import Any

import shapely

from drone_mcp.airspace.site import Vehicle
from drone_mcp.airspace.vectors import Vec, at_height
from drone_mcp.drill.course import PAD_SPACING_M, Course, places
from drone_mcp.drill.oracle import between, clear_share

_LONGEST_LEG_S = 9.0


def envelope(random: Random, course: Course, vehicle: Vehicle, source: str) -> dict[str, Any]:
    """The whole field, up to the next vehicle's share of it."""
    field, (east_m, north_m, _) = course.prisms[0], vehicle.pad
    easts = [other.pad[0] for other in course.site.vehicles]
    half_m = (PAD_SPACING_M - course.site.limits.separation_m) / 2 - 0.05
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
        "duration_s": random.choice((25, 40, 300, 300)),
    }


def route(random: Random, course: Course, vehicles: Sequence[Vehicle]) -> dict[str, Any]:
    """Often they all wait above one spot, since a stop there is the hardest."""
    east_m, north_m, _ = course.anywhere(random)
    stack = (east_m / 3, north_m / 3, 0.0) if random.random() < 0.4 else None
    top_m = course.prisms[0].ceiling_m - course.site.limits.tolerance_m - 0.7
    heights = random.sample((2.0, (2.0 + top_m) / 2, top_m), len(vehicles))
    flights = []
    for vehicle, alt_m in zip(vehicles, heights, strict=True):
        speed_mps = 2 if stack else random.choice((2, 3, 5, 8, 10))
        start = at_height(vehicle.pad, alt_m)
        if stack:
            waypoints = places((at_height(stack, alt_m), start))
            waypoints[0]["hold_s"] = 25
        else:
            waypoints = places(_wander(random, course, start, speed_mps))
        flights.append(
            {
                "vehicle": vehicle.name,
                "speed_mps": speed_mps,
                "delay_s": random.choice((0, 0, 4)),
                "finish": random.choice(("return", "land", "hold")),
                "waypoints": waypoints,
            }
        )
    return {"kind": "route", "flights": flights}


def _wander(random: Random, course: Course, start: Vec, speed_mps: float) -> list[Vec]:
    points, margin_m = [start], course.site.limits.tolerance_m + 0.7
    for _ in range(random.randint(1, 3)):
        here, aim = points[-1], course.anywhere(random)
        aim = aim if random.random() < 0.4 else at_height(aim, here[2])
        far = between(here, aim, _LONGEST_LEG_S * speed_mps / math.dist(here, aim))
        far = at_height(far, aim[2])
        points.append(between(here, far, clear_share(course.prisms, here, far, margin_m)))
    return points
