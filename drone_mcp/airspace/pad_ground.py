"""Ground that is known only at the pads."""

import math
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from drone_mcp.airspace.terrain import SLACK_M, UNKNOWN, Floats, Terrain, digest_of
from drone_mcp.airspace.vectors import Vec, sub

_FAR_M = 200_000.0


class PadGround(Terrain):
    """Everywhere as high as the nearest pad."""

    flat = False

    def __init__(self, pads: tuple[Vec, ...]) -> None:
        self._pads, self._points = pads, np.array(pads, dtype=float)
        self.lowest_m, self.highest_m = min(p[2] for p in pads), max(p[2] for p in pads)

    def __reduce__(self) -> tuple[Any, ...]:
        return PadGround, (self._pads,)

    @cached_property
    def digest(self) -> str:
        return digest_of(self._points)

    def height_at(self, east_m: float, north_m: float) -> float:
        return min(self._pads, key=lambda pad: math.hypot(pad[0] - east_m, pad[1] - north_m))[2]

    def heights_at(self, east_m: Floats, north_m: Floats) -> Floats:
        heights = super().heights_at(east_m, north_m)
        nearest = heights + np.inf
        for x, y, z in self._pads:
            distance = np.hypot(east_m - x, north_m - y)
            heights, nearest = np.where(distance < nearest, z, heights), np.fmin(nearest, distance)
        return heights

    def agl_along(self, a: Vec, b: Vec, margin_m: float = 0.0) -> tuple[float, float]:
        # A pad's ground lies behind a line half way to each other pad. Those lines, moved out
        # by the margin, leave each pad one stretch of the segment.
        normals, offsets = self._borders
        room = offsets + margin_m + SLACK_M - normals @ a[:2]
        rate = normals @ sub(b, a)[:2]
        with np.errstate(divide="ignore", invalid="ignore"):
            crossing = room / rate
        first = np.where(rate < 0, crossing, 0.0).max(axis=1)
        last = np.where(rate > 0, crossing, 1.0).min(axis=1)
        met = (first <= last) & ~((rate == 0) & (room < 0)).any(axis=1)
        agl = a[2] + (b[2] - a[2]) * np.array([first[met], last[met]]) - self._points[met, 2]
        return (float(agl.min()), float(agl.max())) if np.isfinite(agl).any() else UNKNOWN

    def agl_within(
        self, a: Vec, b: Vec, margin_m: float, low_m: float, high_m: float = math.inf
    ) -> bool:
        if min(a[2], b[2]) - self.highest_m >= low_m and max(a[2], b[2]) - self.lowest_m <= high_m:
            return True
        return super().agl_within(a, b, margin_m, low_m, high_m)

    def range_in(self, area: BaseGeometry) -> tuple[float, float]:
        heights = [z for z, cell in self._cells if cell.intersects(area)]
        return (min(heights), max(heights)) if heights else super().range_in(area)

    def higher_than(self, alt_m: float) -> BaseGeometry:
        return shapely.union_all([cell for z, cell in self._cells if z >= alt_m])

    def to_json(self) -> dict[str, Any]:
        return {"pads": self._points.tolist()}

    @cached_property
    def _cells(self) -> list[tuple[float, BaseGeometry]]:
        """The height of each pad's ground, and its ground plan."""
        everywhere = shapely.box(-_FAR_M, -_FAR_M, _FAR_M, _FAR_M)
        places = shapely.MultiPoint(self._points[:, :2])
        cells = shapely.get_parts(shapely.voronoi_polygons(places, extend_to=everywhere))
        return [
            (self.height_at(*cell.point_on_surface().coords[0]), cell)
            for cell in (cells if len(cells) > 1 else [everywhere])
        ]

    @cached_property
    def _borders(self) -> tuple[Floats, Floats]:
        places = self._points[:, :2]
        apart = places[None] - places[:, None]
        normals = apart / np.maximum(np.linalg.norm(apart, axis=2, keepdims=True), 1e-12)
        return normals, (normals * (places[None] + places[:, None]) / 2).sum(axis=2)
