"""Where vehicles may be, and whether a path stays there."""

import hashlib
import itertools
import json
import math
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import shapely
from shapely.geometry.base import BaseGeometry

from drone_mcp.airspace.terrain import FLAT, Terrain
from drone_mcp.airspace.vectors import Vec, add, describe, sub
from drone_mcp.airspace.zone import Zone

# Stands in for "everywhere" in a fence with no keep-in zone.
_WORLD = shapely.box(-1e8, -1e8, 1e8, 1e8)
_FAR_M = 1e7
# Lets a path lie exactly at its margin, whatever the rounding.
_SLACK_M = 1e-9
_CELL_M, _REMEMBERED_CELLS = 3.0, 4096


class Slab:
    """A band of heights over which the allowed ground plan does not change."""

    def __init__(self, low_m: float, high_m: float, allowed: BaseGeometry) -> None:
        self.low_m, self.high_m, self.allowed = low_m, high_m, allowed
        self._closed = allowed.is_empty
        self._edge = allowed if self._closed else allowed.boundary
        shapely.prepare([self.allowed, self._edge])
        self._room_m: dict[tuple[float, float], float | None] = {}

    def admits(self, a: Vec, b: Vec, margin_m: float) -> bool:
        low_m, high_m = self.low_m - margin_m, self.high_m + margin_m
        if (a[2] < low_m and b[2] < low_m) or (a[2] > high_m and b[2] > high_m):
            return True
        if self._closed:
            return False
        if self._in_known_room(a, b, margin_m):
            return True
        start, end = _between_heights(a, b, low_m, high_m)
        if not shapely.contains_xy(self.allowed, start[0], start[1]):
            return False
        return not shapely.dwithin(self._edge, _ground_track(start, end), margin_m)

    def above_or_below(self, point: Vec) -> float:
        return max(self.low_m - point[2], point[2] - self.high_m, 0.0)

    def beside(self, east_m: float, north_m: float) -> float:
        """How far the edge is over the ground; 0 outside."""
        if self._closed or not shapely.contains_xy(self.allowed, east_m, north_m):
            return 0.0
        # Unlike distance, shortest_line uses the prepared edge's index.
        return float(shapely.shortest_line(self._edge, shapely.points((east_m, north_m))).length)

    def _in_known_room(self, a: Vec, b: Vec, margin_m: float) -> bool:
        """A stream of setpoints asks about the same places, so their free circles are kept."""
        east_m = ((a[0] + b[0]) / 2 // _CELL_M + 0.5) * _CELL_M
        north_m = ((a[1] + b[1]) / 2 // _CELL_M + 0.5) * _CELL_M
        cell = east_m, north_m
        room_m = self._room_m.get(cell)
        if room_m is None:
            if cell not in self._room_m:
                # A place that is asked about only once is not worth measuring.
                if len(self._room_m) >= _REMEMBERED_CELLS:
                    self._room_m.clear()
                self._room_m[cell] = None
                return False
            room_m = self._room_m[cell] = self.beside(east_m, north_m)
        reach_m = room_m - margin_m - _SLACK_M
        return (
            math.hypot(a[0] - east_m, a[1] - north_m) < reach_m
            and math.hypot(b[0] - east_m, b[1] - north_m) < reach_m
        )


class Fence:
    """Inside every keep-in zone (or union of them) and outside every keep-out zone.

    Distances are the greater of the horizontal and the vertical one, so a margin is a cylinder,
    which holds the sphere of the same radius. It carries the site's ground, but its own questions
    and its digest are about the zones alone.
    """

    def __init__(self, zones: Iterable[Zone] = (), ground: Terrain = FLAT) -> None:
        if not ground.flat:
            zones = (replace(zone, lowest_m=min(ground.lowest_m, 0.0)) for zone in zones)
        self.zones, self.ground = tuple(zones), ground

    def __reduce__(self) -> tuple[Any, ...]:
        # Prepared geometries lose their index in a pickle, so they are built afresh.
        return type(self), (self.zones, self.ground)

    def on(self, ground: Terrain) -> "Fence":
        """The same zones over this ground."""
        return self if ground == self.ground else type(self)(self.zones, ground)

    @cached_property
    def digest(self) -> str:
        """Equal for equal fences on any host: it ignores what lies below a millimetre."""
        described = [
            [zone.name, zone.kind, zone.union, [float(height) for height in zone.heights]]
            + [[round(1000 * x) for corner in ring for x in corner] for ring in zone.rings]
            for zone in self.zones
        ]
        return hashlib.sha256(json.dumps(described).encode()).hexdigest()

    @cached_property
    def slabs(self) -> tuple[Slab, ...]:
        heights = {-math.inf, math.inf, *(h for zone in self.zones for h in zone.heights)}
        bands = itertools.pairwise(sorted(heights))
        return tuple(Slab(low, high, self._allowed_in(low, high)) for low, high in bands)

    @property
    def ceiling_m(self) -> float:
        """The greatest allowed height anywhere; infinite without a limit."""
        return max((slab.high_m for slab in self.slabs if not slab.allowed.is_empty), default=0.0)

    @property
    def footprint(self) -> BaseGeometry:
        """The ground plan that is allowed at any height."""
        return shapely.union_all([slab.allowed for slab in self.slabs])

    def allowed_between(self, low_m: float, high_m: float) -> BaseGeometry:
        """The ground plan that is allowed at every height from low_m to high_m."""
        touched = [s.allowed for s in self.slabs if s.low_m <= high_m and s.high_m >= low_m]
        return shapely.intersection_all(touched)

    def intersection(self, other: "Fence") -> "Fence":
        renamed = (replace(z, union=z.union and f"{z.union}/{other.digest}") for z in other.zones)
        ground = other.ground if self.ground.flat else self.ground
        return type(self)((*self.zones, *renamed), ground)

    @cached_property
    def over_free_ground(self) -> "Fence":
        """The part of this fence from which a vehicle can land straight down."""
        below = _OverFreeGround(self.zones, self.ground)
        below.slabs = _cumulative(self)
        return below

    def admits(self, a: Vec, b: Vec, margin_m: float = 0.0) -> bool:
        """Whether the whole segment from a to b stays margin_m inside."""
        # This also turns away NaN, and numbers that would overflow in the geometry.
        if not math.hypot(*a, *b, margin_m) < _FAR_M:
            return False
        margin_m = margin_m - _SLACK_M if margin_m > _SLACK_M else 0.0
        # Every setpoint comes by here, so the slabs at other heights are spared even a call.
        lower_m, upper_m = (a[2], b[2]) if a[2] < b[2] else (b[2], a[2])
        for slab in self.slabs:
            touched = upper_m >= slab.low_m - margin_m and lower_m <= slab.high_m + margin_m
            if touched and not slab.admits(a, b, margin_m):
                return False
        return True

    def clearance(self, point: Vec) -> float:
        """The distance to the nearest forbidden space: 0 outside, infinite without zones."""
        if not all(abs(x) < _FAR_M for x in point):
            return 0.0
        least_m = math.inf
        for slab in sorted(self.slabs, key=lambda slab: slab.above_or_below(point)):
            vertical_m = slab.above_or_below(point)
            if vertical_m < least_m:
                least_m = min(least_m, max(vertical_m, slab.beside(point[0], point[1])))
        return least_m if least_m < _FAR_M else math.inf

    def path_clearance(self, a: Vec, b: Vec) -> float:
        """The least clearance along the segment, to a millimetre."""
        low_m, high_m = 0.0, min(self.clearance(a), self.clearance(b))
        if math.isinf(high_m) or self.admits(a, b, high_m):
            return high_m
        while high_m - low_m > 1e-3:
            middle_m = (low_m + high_m) / 2
            low_m, high_m = (middle_m, high_m) if self.admits(a, b, middle_m) else (low_m, middle_m)
        return low_m

    def first_breach(self, a: Vec, b: Vec, margin_m: float = 0.0) -> Vec | None:
        """Where the segment first comes within margin_m of forbidden space."""
        if self.admits(a, b, margin_m):
            return None
        leg, good, bad = sub(b, a), 0.0, 1.0
        for _ in range(24):
            middle = (good + bad) / 2
            inside = self.admits(a, add(a, leg, middle), margin_m)
            good, bad = (middle, bad) if inside else (good, middle)
        return add(a, leg, bad)

    def kept_to_at(self, point: Vec) -> list["Fence"]:
        """Each zone, or union of zones, that this point does not breach."""
        return [part for part in self._parts if part.admits(point, point)]

    def explain(self, a: Vec, b: Vec, margin_m: float = 0.0) -> str:
        """What a refused segment does wrong, to follow a subject such as "The leg"."""
        crosses = not self.admits(a, b)
        margin_m = 0.0 if crosses else margin_m
        point = self.first_breach(a, b, margin_m) or a
        for part in self._parts:
            if part.clearance(point) <= margin_m + 1e-3:
                zone = part.zones[0]
                name = f"{zone.kind.replace('_', '-')} zone '{_title(part.zones)}'"
                if zone.kind == "keep_in" and point[2] + margin_m + 1e-3 >= zone.heights[1]:
                    name += f" (ceiling {zone.ceiling_m:g} m)"
                elif zone.kind == "keep_in" and point[2] - margin_m - 1e-3 <= zone.heights[0]:
                    name += f" (floor {zone.floor_m:g} m)"
                verb = "leaves" if zone.kind == "keep_in" else "enters"
                verb = verb if crosses else f"comes within {margin_m:.1f} m of the edge of"
                if zone.kind == "keep_out" and point[2] - margin_m > zone.heights[1] + 1e-3:
                    verb = "passes over"
                return f"{verb} the {name} at {describe(point)}"
        return f"leaves the fence at {describe(point)}"

    @cached_property
    def _groups(self) -> list[list[Zone]]:
        """Zones that act as one: each union of keep-in zones, and every other zone alone."""
        groups: dict[str | int, list[Zone]] = {}
        for index, zone in enumerate(self.zones):
            united = zone.kind == "keep_in" and zone.union
            groups.setdefault(united or index, []).append(zone)
        return list(groups.values())

    @cached_property
    def _parts(self) -> list["Fence"]:
        return [type(self)(zones, self.ground) for zones in self._groups]

    def _allowed_in(self, low_m: float, high_m: float) -> BaseGeometry:
        keep_in: list[BaseGeometry] = [_WORLD]
        keep_out: list[BaseGeometry] = []
        for zones in self._groups:
            present = [z.outline for z in zones if z.heights[0] <= low_m and z.heights[1] >= high_m]
            (keep_in if zones[0].kind == "keep_in" else keep_out).append(shapely.union_all(present))
        return _areas(shapely.intersection_all(keep_in).difference(shapely.union_all(keep_out)))


class _OverFreeGround(Fence):
    @cached_property
    def slabs(self) -> tuple[Slab, ...]:
        return _cumulative(Fence(self.zones, self.ground))

    @cached_property
    def over_free_ground(self) -> Fence:
        return self


def _title(zones: tuple[Zone, ...]) -> str:
    """Of zones that act as one, without the digest that `intersection` adds to a union."""
    if len({zone.name for zone in zones}) == 1:
        return zones[0].name
    return re.sub(r"(/[0-9a-f]{64})+$", "", zones[0].union)


def _cumulative(fence: Fence) -> tuple[Slab, ...]:
    """Each allows only what all those below it do, but for those that lie under the ground."""
    result: list[Slab] = []
    for slab in fence.slabs:
        if result and not slab.allowed.is_empty:
            free, buried = result[-1].allowed, _buried(fence, slab.low_m)
            free = free if buried.is_empty else free | buried
            slab = Slab(slab.low_m, slab.high_m, _areas(slab.allowed & free))
        result.append(slab)
    return tuple(result)


def _buried(fence: Fence, alt_m: float) -> BaseGeometry:
    """Where the ground is this high, unless its error could bare a keep-out zone below that."""
    ground = fence.ground
    buried = ground.higher_than(alt_m)
    for zone in fence.zones if ground.error_m and not buried.is_empty else ():
        ceiling_m = zone.heights[1]
        if zone.kind == "keep_out" and alt_m - ground.error_m < ceiling_m <= alt_m:
            buried -= zone.outline - ground.higher_than(ceiling_m + ground.error_m)
    return buried


def _areas(allowed: BaseGeometry) -> BaseGeometry:
    """Zones that only touch leave lines and points, in which nothing can fly."""
    parts = shapely.get_parts(shapely.get_parts(allowed))
    return shapely.MultiPolygon([part for part in parts if part.area > 0])


def _between_heights(a: Vec, b: Vec, low_m: float, high_m: float) -> tuple[Vec, Vec]:
    if a[2] > b[2]:
        a, b = b, a
    leg = sub(b, a)
    start = add(a, leg, (low_m - a[2]) / leg[2]) if a[2] < low_m else a
    end = add(a, leg, (high_m - a[2]) / leg[2]) if b[2] > high_m else b
    return start, end


def _ground_track(a: Vec, b: Vec) -> Any:
    if a[0] == b[0] and a[1] == b[1]:
        return shapely.points(a[:2])
    return shapely.linestrings((a[:2], b[:2]))
