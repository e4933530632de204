"""The judge's own geometry: brute force, and no code in common with the fence that it judges."""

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
        east, north, up = point
        spot, inside, edge_m = complex(east, north), False, math.inf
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
        depth_m = min(edge_m if inside else -edge_m, up - self.floor_m, self.ceiling_m - up)
        return depth_m if self.keep_in else -depth_m


def room(prisms: Iterable[Prism], point: Vec) -> float:
    return min((prism.room(point) for prism in prisms), default=math.inf)


def between(a: Vec, b: Vec, share: float) -> Vec:
    east, north, up = (x + share * (y - x) for x, y in zip(a, b, strict=True))
    return east, north, up


def clear_share(prisms: Sequence[Prism], a: Vec, b: Vec, margin_m: float) -> float:
    """How much of the way from a to b keeps the margin, found in steps no longer than the room."""
    length_m, gone_m = math.dist(a, b), 0.0
    while gone_m < length_m:
        spare_m = room(prisms, between(a, b, gone_m / length_m)) - margin_m
        if spare_m < 0.02:
            return gone_m / length_m
        gone_m += spare_m
    return 1.0 if room(prisms, b) >= margin_m else 0.0


def off_path(path: Sequence[Vec], point: Vec) -> float:
    least_m = math.dist(path[0], point)
    for a, b in itertools.pairwise(path):
        along = sum((y - x) * (p - x) for x, y, p in zip(a, b, point, strict=True))
        share = min(1.0, max(0.0, along / (math.dist(a, b) ** 2 or 1.0)))
        least_m = min(least_m, math.dist(between(a, b, share), point))
    return least_m
