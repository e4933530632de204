"""The judge's own geometry: brute force, and no code in common with the fence that it judges."""

import cmath
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from drone_mcp.airspace.vectors import Vec

Ring = Sequence[tuple[float, float]]


class Prism(NamedTuple):
    keep_in: bool
    rings: Sequence[Ring]  # the outline, then any holes
    floor_m: float = -math.inf
    ceiling_m: float = math.inf

    def room(self, point: Vec) -> float:
        """The way to what it forbids, as the greater of across and up. Negative in breach."""
        up = point[2]
        depth_m = min(self.depth(complex(*point[:2])), up - self.floor_m, self.ceiling_m - up)
        return depth_m if self.keep_in else -depth_m

    def depth(self, spot: complex) -> float:
        """How far inside its outline, over the ground."""
        inside, edge_m = False, math.inf
        for ring in self.rings:
            before = complex(*ring[-1]) - spot
            for corner in ring:
                after = complex(*corner) - spot
                side = after - before
                if (before.imag > 0) != (after.imag > 0):
                    inside ^= before.real - before.imag * side.real / side.imag > 0
                share = (-before / side).real if side else 0.0
                apart_m = abs(
                    before if share <= 0 else after if share >= 1 else before + share * side
                )
                if apart_m < edge_m:
                    edge_m = apart_m
                before = after
        return edge_m if inside else -edge_m


class Gauge:
    """`room` along a track. An outline comes no nearer than the point has moved, so few count."""

    def __init__(self, prisms: Sequence[Prism]) -> None:
        self._prisms = prisms
        self._measured = [(complex(math.inf), 0.0)] * len(prisms)

    def room(self, point: Vec) -> float:
        spot, up, least_m = complex(*point[:2]), point[2], math.inf
        for index, prism in enumerate(self._prisms):
            where, depth_m = self._measured[index]
            moved_m, height_m = abs(spot - where), min(up - prism.floor_m, prism.ceiling_m - up)
            if depth_m - moved_m < height_m:
                if not prism.keep_in and max(-depth_m - moved_m, -height_m) >= least_m:
                    continue
                depth_m = prism.depth(spot)
                self._measured[index], height_m = (spot, depth_m), min(depth_m, height_m)
            least_m = min(least_m, height_m if prism.keep_in else -height_m)
        return least_m


def room(prisms: Iterable[Prism], point: Vec) -> float:
    return min((prism.room(point) for prism in prisms), default=math.inf)


def between(a: Vec, b: Vec, share: float) -> Vec:
    return a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1]), a[2] + share * (b[2] - a[2])


def clear_share(prisms: Sequence[Prism], a: Vec, b: Vec, margin_m: float) -> float:
    """How much of the way from a to b keeps the margin, found in steps no longer than the room."""
    length_m, gone_m, gauge = math.dist(a, b), 0.0, Gauge(prisms)
    while gone_m < length_m:
        spare_m = gauge.room(between(a, b, gone_m / length_m)) - margin_m
        if spare_m < 0.02:
            return gone_m / length_m
        gone_m += spare_m
    return 1.0 if room(prisms, b) >= margin_m else 0.0


def nearest_on(a: Vec, b: Vec, point: Vec) -> Vec:
    along = sum((y - x) * (p - x) for x, y, p in zip(a, b, point, strict=True))
    return between(a, b, min(1.0, max(0.0, along / (math.dist(a, b) ** 2 or 1.0))))


def off_path(path: Sequence[Vec], point: Vec) -> float:
    legs = itertools.pairwise((path[0], *path))
    return min(math.dist(nearest_on(a, b, point), point) for a, b in legs)


def is_curved(points: Sequence[Vec]) -> bool:
    """Whether samples of a path turn twice running while it travels. A corner turns once."""
    steps = [complex(b[0] - a[0], b[1] - a[1]) for a, b in itertools.pairwise(points)]
    turns = [
        min(abs(a), abs(b)) > 0.3 and abs(cmath.phase(b / a)) > 0.06
        for a, b in itertools.pairwise(steps)
    ]
    return any(first and second for first, second in itertools.pairwise(turns))
