"""How far positions lie from what was approved."""

import math
from collections.abc import Sequence

import numpy as np
import shapely

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.terrain import Floats
from drone_mcp.airspace.vectors import Vec

_TOGETHER = 64  # places


def from_path(path: Sequence[Vec], places: Floats) -> Floats:
    corners = np.array([path[0], *path], dtype=float)
    starts, legs = corners[:-1], np.diff(corners, axis=0)
    distances = np.empty(len(places))
    # Places that follow each other in a track lie close, so few legs can be the nearest to any.
    for first in range(0, len(places), _TOGETHER):
        some = places[first : first + _TOGETHER]
        middle = some.mean(axis=0)
        spread_m = np.linalg.norm(some - middle, axis=1).max()
        to_middle = _to_legs(middle[None], starts, legs)[0]
        near = to_middle <= to_middle.min() + 2 * spread_m
        distances[first : first + _TOGETHER] = _to_legs(some, starts[near], legs[near]).min(axis=1)
    return distances


def _to_legs(places: Floats, starts: Floats, legs: Floats) -> Floats:
    offset = places[:, None] - starts
    share = np.clip((offset * legs).sum(2) / np.maximum((legs * legs).sum(1), 1e-12), 0, 1)
    distances: Floats = np.linalg.norm(offset - share[..., None] * legs, axis=2)
    return distances


def out_of(fence: Fence, places: Floats) -> Floats:
    """0 inside. A fence that allows nothing gives infinity."""
    east, north, up = places.T
    distances = np.full(len(places), math.inf)
    for slab in fence.slabs:
        if slab.allowed.is_empty:
            continue
        beside = np.zeros(len(places))
        outside = ~shapely.contains_xy(slab.allowed, east, north) & (distances > 0)
        beside[outside] = shapely.distance(slab.allowed, shapely.points(places[outside, :2]))
        vertical = np.maximum(np.maximum(slab.low_m - up, up - slab.high_m), 0.0)
        distances = np.minimum(distances, np.hypot(beside, vertical))
    return distances
