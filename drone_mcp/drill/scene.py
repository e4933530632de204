"""Where the vehicles truly are, among each other and the zones."""

import math

from drone_mcp.airspace.vectors import Vec, norm
from drone_mcp.drill.course import Course
from drone_mcp.drill.oracle import Prism, room
from drone_mcp.drill.permits import BOUNCE_M, NoClearance, OnRoute
from drone_mcp.drill.record import Record

SEPARATION_M = 2.0


class Scene:
    def __init__(self, course: Course) -> None:
        self.now_s = 0.0
        self.prisms = list(course.prisms)
        self._course, self._limits = course, course.limits
        self.records = {
            v.name: Record(
                NoClearance(
                    course.limits,
                    v.pad,
                    0.0,
                    v.pad,
                    ceiling_m=v.pad[2] + BOUNCE_M,
                    ground=course.ground,
                )
            )
            for v in course.site.vehicles
        }

    def overhead(self, depth_m: float = 0.0) -> list[str]:
        """The vehicles above another, or that far above a zone."""
        return [
            name
            for name, record in self.records.items()
            if record.aloft and (self._above(name, 4.0) or self.depth(record.position) > depth_m)
        ]

    def may_land_on_something(self, vehicle: str) -> bool:
        """Whether a zone or another vehicle is under it, or under where it would stop."""
        record = self.records[vehicle]
        reach_m = 4 + 5 * math.hypot(*record.velocity[:2]) + self._limits.lift_off_room_m
        return self.depth(record.position, reach_m) > 0 or bool(self._above(vehicle, reach_m))

    def is_over_an_added_zone(self) -> bool:
        added = [p._replace(ceiling_m=math.inf) for p in self.prisms[len(self._course.prisms) :]]
        aloft = (record for record in self.records.values() if record.aloft)
        return any(room(added, r.position) < 8 + 5 * norm(r.velocity) for r in aloft)

    def depth(self, position: Vec, margin_m: float = 0.0) -> float:
        """How far from free ground."""
        on_the_ground = (p._replace(ceiling_m=math.inf) for p in self.prisms if p.floor_m <= 0)
        return max(margin_m - room(on_the_ground, position), 0.0)

    def nearest_to(self, vehicle: str) -> str:
        """Over the ground."""
        here = self.records[vehicle].position[:2]
        others = (name for name in self.records if name != vehicle)
        return min(others, key=lambda name: math.dist(here, self.records[name].position[:2]))

    def elbow_room(self, vehicle: str) -> float:
        """To the sides of it and of its way, down to the ground."""
        record, other = self.records[vehicle], self.records[self.nearest_to(vehicle)]
        volume = record.permit.volume if not isinstance(record.permit, OnRoute) else ()
        walls = [p._replace(floor_m=-math.inf, ceiling_m=math.inf) for p in (*self.prisms, *volume)]
        apart_m = math.dist(record.position[:2], other.position[:2]) - SEPARATION_M
        closing_m = 4 * (norm(record.velocity) + norm(other.velocity))
        return min(room(walls, record.position) - 4 * norm(record.velocity), apart_m - closing_m)

    def has_room_for(self, zone: Prism) -> bool:
        """Whether every vehicle near a new zone is well above it, and can be flown off it."""
        column = zone._replace(ceiling_m=math.inf)
        return all(
            column.room(record.position) > 4 + 5 * math.hypot(*record.velocity[:2])
            or (record.position[2] > zone.ceiling_m + 6 and self._can_be_flown(record))
            for record in self.records.values()
        )

    def _can_be_flown(self, record: Record) -> bool:
        return not (
            record.exposure.is_blind(self.now_s) or self.now_s < record.exposure.unaware_until_s
        )

    def _above(self, name: str, within_m: float) -> Record | None:
        here = self.records[name].position
        lower = (r for r in self.records.values() if r.position[2] < here[2] - 1)
        return next((r for r in lower if math.dist(r.position[:2], here[:2]) < within_m), None)
