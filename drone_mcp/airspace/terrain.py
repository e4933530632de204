"""The ground's height in the site frame, where 0 is the ground at the origin (rule 17).

It is flat (`FLAT`), known at the pads only (`Terrain.of_pads`) or modelled (`Terrain.from_grid`).
Whatever has a fence has it, as `fence.ground`. How far a flight keeps from it is decided in one
place: `clears_ground` in motion/clearance.py, which `can_stop` and `safe_leg` ask.
"""

import hashlib
import itertools
import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from shapely.geometry.base import BaseGeometry

from drone_mcp.airspace.surface import above_band, above_path, bilinear, in_squares
from drone_mcp.airspace.vectors import Vec, add, sub

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
UNKNOWN = (-math.inf, math.inf)
# Lets a path lie exactly at its clearance, whatever the rounding.
SLACK_M = 1e-6
# A longer segment is halved before it is measured, as most of it is usually far from the ground.
_MEASURED_CELLS = 48
_REMEMBERED_BOXES = 4096
_TILE = 16  # cells a side
_CELLS_AT_ONCE = 20_000


class Terrain:
    """Level ground at height 0. The two constructors give the other kinds."""

    modelled = False  # known everywhere, so that `min_clearance_m` applies
    flat = True
    name = ""  # of the file that it came from
    lowest_m = highest_m = 0.0
    error_m = 0.0  # how much lower than this a landing may find the ground

    @staticmethod
    def from_grid(
        west_m: float, south_m: float, step_m: float, heights: ArrayLike, name: str = ""
    ) -> "Grid":
        """heights[row][column] lies `row` steps north and `column` steps east of the corner."""
        return Grid(west_m, south_m, step_m, heights, name)

    @staticmethod
    def of_pads(pads: Iterable[Vec]) -> "Terrain":
        """Ground that is everywhere as high as the nearest pad, for want of a survey."""
        from drone_mcp.airspace.pad_ground import PadGround  # which builds on this module

        pads = tuple(pads)
        return PadGround(pads) if any(pad[2] for pad in pads) else FLAT

    def __reduce__(self) -> str | tuple[Any, ...]:
        return "FLAT"

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Terrain) and self.digest == other.digest)

    def __hash__(self) -> int:
        return hash(self.digest)

    @cached_property
    def digest(self) -> str:
        """Empty for flat ground."""
        return ""

    def height_at(self, east_m: float, north_m: float) -> float:
        return 0.0

    def heights_at(self, east_m: Floats, north_m: Floats) -> Floats:
        """Many at once, and NaN where the ground is not known."""
        return np.zeros(np.broadcast(east_m, north_m).shape)

    def ranges_round(
        self, east_m: Floats, north_m: Floats, reach_m: float
    ) -> tuple[Floats, Floats]:
        """The lowest and the highest ground in a square round each of a row of places."""
        sides = np.linspace(-reach_m, reach_m, 3)
        heights = self.heights_at(
            east_m[:, None, None] + sides, north_m[:, None, None] + sides[:, None]
        )
        return heights.min(axis=(1, 2)), heights.max(axis=(1, 2))

    def most_rise(self, a: Vec, b: Vec, reach_m: float) -> float:
        """Round any place from a to b, `ranges_round` lies this near its own height, or nearer.

        It is far quicker to ask, and infinite where the heights are not all known.
        """
        return math.inf

    def under(self, point: Vec) -> Vec:
        return (point[0], point[1], self.height_at(point[0], point[1]))

    def above(self, point: Vec, agl_m: float) -> Vec:
        """The place this far above the ground that lies under the point."""
        return (point[0], point[1], self.height_at(point[0], point[1]) + agl_m)

    def agl(self, point: Vec) -> float:
        return point[2] - self.height_at(point[0], point[1])

    def slope_deg(self, east_m: float, north_m: float, radius_m: float) -> float:
        """The steepest slope this near; 90 where a model has no heights."""
        return 0.0

    def agl_along(self, a: Vec, b: Vec, margin_m: float = 0.0) -> tuple[float, float]:
        """The least and greatest height of the segment above any ground within margin_m of it.

        Nothing is sampled, so a part of a segment never has wider bounds than the whole. They
        are infinite where a model has no heights.
        """
        return (a[2], b[2]) if a[2] <= b[2] else (b[2], a[2])

    def agl_over(self, path: Sequence[Vec]) -> tuple[float, float]:
        """`agl_along` with no margin, over all the legs between two or more corners."""
        least, greatest = zip(*map(self.agl_along, path, path[1:]), strict=True)
        return min(least), max(greatest)

    def agl_within(
        self, a: Vec, b: Vec, margin_m: float, low_m: float, high_m: float = math.inf
    ) -> bool:
        """Whether `agl_along` lies from low_m to high_m, which is far quicker to ask."""
        least_m, greatest_m = self.agl_along(a, b, margin_m)
        return least_m >= low_m - SLACK_M and greatest_m <= high_m + SLACK_M

    def range_in(self, area: BaseGeometry) -> tuple[float, float]:
        """Bounds on the ground's height in an area, as far as it is known."""
        return self.lowest_m, self.highest_m

    def higher_than(self, alt_m: float) -> BaseGeometry:
        """An area in which all ground is at least this high. Flat ground has none."""
        return shapely.Polygon()

    def unknown_in(self, area: BaseGeometry) -> tuple[float, float] | None:
        """A place in the area at which a model has no height."""
        return None

    def to_json(self) -> dict[str, Any]:
        return {}

    @staticmethod
    def from_json(data: dict[str, Any]) -> "Terrain":
        if "heights" in data:
            return Grid(**data)
        return Terrain.of_pads((x, y, z) for x, y, z in data.get("pads", ()))


FLAT = Terrain()


class Grid(Terrain):
    """Heights at the corners of square cells, and bilinear between them. NaN is a void.

    A margin is taken as a square, which holds the circle. Where the grid has no heights no path
    is clear, and `height_at` gives a stand-in so that a stray vehicle still has some ground.
    """

    modelled = True
    flat = False
    error_m = 10.0

    def __init__(
        self,
        west_m: float,
        south_m: float,
        step_m: float,
        heights: ArrayLike,
        name: str = "",
        source: str = "",
    ) -> None:
        """`source` is the digest of what the heights were worked out from, if anything."""
        self.west_m, self.south_m, self.step_m, self.name = west_m, south_m, step_m, name
        self._source = source
        self.heights: Floats = np.array(heights, dtype=float, order="C")
        if self.heights.ndim != 2 or min(self.heights.shape) < 2 or not step_m > 0:
            raise ValueError("A grid needs at least 2 by 2 heights, and a step above 0.")
        self.lowest_m = float(np.nanmin(self.heights))
        self.highest_m = float(np.nanmax(self.heights))
        self._top, self._right = (size - 1 for size in self.heights.shape)
        self._boxes: dict[tuple[int, int, int, int], tuple[float, float]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Grid, (self.west_m, self.south_m, self.step_m, self.heights, self.name, self._source)

    @cached_property
    def digest(self) -> str:
        layout = [self.west_m, self.south_m, self.step_m, self._right]
        return self._source or digest_of(np.concatenate([layout, self.heights.ravel()]))

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """West, south, east and north."""
        west_m, south_m, step_m = self.west_m, self.south_m, self.step_m
        return west_m, south_m, west_m + self._right * step_m, south_m + self._top * step_m

    def height_at(self, east_m: float, north_m: float) -> float:
        x, y = (east_m - self.west_m) / self.step_m, (north_m - self.south_m) / self.step_m
        if 0 <= x < self._right and 0 <= y < self._top:
            column, row = int(x), int(y)
        else:
            # In this order, min and max turn NaN into an edge of the grid.
            x, y = max(0.0, min(x, self._right)), max(0.0, min(y, self._top))
            column, row = min(int(x), self._right - 1), min(int(y), self._top - 1)
        at = self._filled.item
        sw, se = at(row, column), at(row, column + 1)
        nw, ne = at(row + 1, column), at(row + 1, column + 1)
        south, north = sw + (se - sw) * (x - column), nw + (ne - nw) * (x - column)
        return float(south + (north - south) * (y - row))

    def heights_at(self, east_m: Floats, north_m: Floats) -> Floats:
        x, y = (east_m - self.west_m) / self.step_m, (north_m - self.south_m) / self.step_m
        inside = (x >= 0) & (x <= self._right) & (y >= 0) & (y <= self._top)
        if inside.all():
            return bilinear(self.heights, x, y)
        return np.where(inside, bilinear(self.heights, np.nan_to_num(x), np.nan_to_num(y)), np.nan)

    def most_rise(self, a: Vec, b: Vec, reach_m: float) -> float:
        if (box := self._box(a, b, reach_m)) is None:
            return math.inf
        step = float(self._steps[box[0] : box[1], box[2] : box[3]].max())
        return math.inf if math.isnan(step) else 2 * step * reach_m / self.step_m

    def slope_deg(self, east_m: float, north_m: float, radius_m: float) -> float:
        here = (east_m, north_m, 0.0)
        if (box := self._box(here, here, radius_m)) is None:
            return 90.0
        part = self.heights[box[0] : box[1], box[2] : box[3]]
        east, north = np.abs(np.diff(part, axis=1)), np.abs(np.diff(part, axis=0))
        rise = np.hypot(np.maximum(east[1:], east[:-1]), np.maximum(north[:, 1:], north[:, :-1]))
        steepest = float(rise.max())
        return 90.0 if math.isnan(steepest) else math.degrees(math.atan2(steepest, self.step_m))

    def agl_along(self, a: Vec, b: Vec, margin_m: float = 0.0) -> tuple[float, float]:
        if self._box(a, b, margin_m) is None:
            return UNKNOWN
        step_m, leg = self.step_m, sub(b, a)
        start = (a[0] - self.west_m) / step_m, (a[1] - self.south_m) / step_m, a[2]
        leg = leg[0] / step_m, leg[1] / step_m, leg[2]
        found = above_band(self.heights, start, leg, margin_m / step_m)
        return UNKNOWN if math.isnan(found[0]) else found

    def agl_over(self, path: Sequence[Vec]) -> tuple[float, float]:
        corners = np.array(path)
        if self._box(corners.min(axis=0).tolist(), corners.max(axis=0).tolist(), 0.0) is None:
            return UNKNOWN
        corners[:, :2] = (corners[:, :2] - (self.west_m, self.south_m)) / self.step_m
        crossed = np.abs(np.diff(corners[:, :2], axis=0)).sum(axis=1).cumsum()
        firsts = np.flatnonzero(np.diff(crossed // _CELLS_AT_ONCE, prepend=-1))
        parts = itertools.pairwise([*firsts, len(corners)])
        found = np.array([above_path(self.heights, corners[i : j + 1]) for i, j in parts])
        return UNKNOWN if np.isnan(found).any() else (float(found.min()), float(found.max()))

    def agl_within(
        self, a: Vec, b: Vec, margin_m: float, low_m: float, high_m: float = math.inf
    ) -> bool:
        if (box := self._box(a, b, margin_m)) is None:
            return False
        lower_m, upper_m = (a[2], b[2]) if a[2] < b[2] else (b[2], a[2])
        # Whole tiles first, as the next question is likely to lie on the same ones.
        bottom, top, left, right = box
        tiles = (
            bottom - bottom % _TILE,
            top + -top % _TILE,
            left - left % _TILE,
            right + -right % _TILE,
        )
        for part in tiles, box:
            lowest_m, highest_m = self._boxes.get(part) or self._measure(part)
            if lower_m - highest_m >= low_m and upper_m - lowest_m <= high_m:
                return True
        if math.dist(a[:2], b[:2]) <= _MEASURED_CELLS * self.step_m:
            return super().agl_within(a, b, margin_m, low_m, high_m)
        middle = add(a, sub(b, a), 0.5)
        return all(self.agl_within(end, middle, margin_m, low_m, high_m) for end in (a, b))

    def range_in(self, area: BaseGeometry) -> tuple[float, float]:
        # Testing places is slow. After a few, only the lower and the higher ones are left to test.
        heights, wider, some = self.heights, self._wider(area), np.zeros(self.heights.shape, bool)
        some[::8, ::8] = True
        found = heights[self._inside(wider, some & ~np.isnan(heights))]
        beyond = (heights < found.min(initial=np.inf)) | (heights > found.max(initial=-np.inf))
        found = np.concatenate([found, heights[self._inside(wider, beyond)]])
        return (float(found.min()), float(found.max())) if len(found) else super().range_in(area)

    def higher_than(self, alt_m: float) -> BaseGeometry:
        high = self.heights >= alt_m
        cells = high[1:, 1:] & high[1:, :-1] & high[:-1, 1:] & high[:-1, :-1]
        rows, ends = np.nonzero(np.diff(cells, axis=1, prepend=False, append=False))
        x, y = self.west_m + self.step_m * ends, self.south_m + self.step_m * rows[::2]
        return shapely.union_all(shapely.box(x[::2], y, x[1::2], y + self.step_m))

    def unknown_in(self, area: BaseGeometry) -> tuple[float, float] | None:
        if not (outside := area.difference(shapely.box(*self.bounds))).is_empty:
            spot = outside.point_on_surface()
            return spot.x, spot.y
        voids = np.isnan(self.heights)
        if voids.any() and len((found := self._inside(self._wider(area), voids))[0]):
            row, column = int(found[0][0]), int(found[1][0])
            return self.west_m + column * self.step_m, self.south_m + row * self.step_m
        return None

    def levelled(self, pads: Iterable[Vec], radius_m: float) -> "Grid":
        """With the ground round each of these pads at that pad's height."""
        heights, pads = self.heights.copy(), list(pads)
        # A pad's own cell comes last, so that a neighbour's surround does not tilt it.
        for reach_m, pad in itertools.product((radius_m, 0.0), pads):
            if box := self._box(pad, pad, reach_m):
                heights[box[0] : box[1], box[2] : box[3]] = pad[2]
        source = hashlib.sha256((self.digest + digest_of(np.array(pads))).encode()).hexdigest()
        return Grid(self.west_m, self.south_m, self.step_m, heights, self.name, source)

    def to_json(self) -> dict[str, Any]:
        heights = np.where(np.isnan(self.heights), None, self.heights).tolist()  # type: ignore[call-overload]
        layout = {"west_m": self.west_m, "south_m": self.south_m, "step_m": self.step_m}
        return {**layout, "heights": heights, "name": self.name}

    def _measure(self, box: tuple[int, int, int, int]) -> tuple[float, float]:
        if len(self._boxes) >= _REMEMBERED_BOXES:
            self._boxes.clear()
        part = self.heights[box[0] : box[1], box[2] : box[3]]
        known = self._boxes[box] = float(part.min()), float(part.max())
        return known

    def _wider(self, area: BaseGeometry) -> BaseGeometry:
        """It holds the corners of every cell that the area touches."""
        wider = area.buffer(1.45 * self.step_m)
        shapely.prepare(wider)
        return wider

    def _inside(self, area: BaseGeometry, marked: NDArray[np.bool_]) -> tuple[Indices, Indices]:
        """The rows and columns of those marked heights that lie in the area."""
        west, south, east, north = area.bounds
        x = self.west_m + self.step_m * np.arange(self._right + 1)
        y = self.south_m + self.step_m * np.arange(self._top + 1)
        (bottom, top), (left, right) = y.searchsorted([south, north]), x.searchsorted([west, east])
        rows, columns = np.nonzero(marked[bottom:top, left:right])
        rows, columns = rows + bottom, columns + left
        inside = shapely.contains_xy(area, x[columns], y[rows])
        return rows[inside], columns[inside]

    def ranges_round(
        self, east_m: Floats, north_m: Floats, reach_m: float
    ) -> tuple[Floats, Floats]:
        x = ((east_m - self.west_m) / self.step_m).clip(0, self._right)
        y = ((north_m - self.south_m) / self.step_m).clip(0, self._top)
        return in_squares(self.heights, x, y, reach_m / self.step_m)

    @cached_property
    def _steps(self) -> Floats:
        """From each height to the next one east or north, whichever is more."""
        heights, steps = self.heights, np.zeros_like(self.heights)
        np.subtract(heights[1:], heights[:-1], out=steps[:-1])
        east = np.diff(heights, axis=1)
        np.maximum(np.abs(steps, out=steps)[:, :-1], np.abs(east, out=east), out=steps[:, :-1])
        return steps

    @cached_property
    def _filled(self) -> Floats:
        voids = np.isnan(self.heights)
        return (
            np.where(voids, np.nanmean(self.heights), self.heights) if voids.any() else self.heights
        )

    def _box(self, a: Vec, b: Vec, margin_m: float) -> tuple[int, int, int, int] | None:
        """The rows and columns of the heights that bear on a segment; None beyond the grid."""
        # Every setpoint and every leg comes by here, and min and max are slower.
        (ax, ay, az), (bx, by, bz), step_m = a, b, self.step_m
        (ax, bx), (ay, by) = (ax, bx) if ax < bx else (bx, ax), (ay, by) if ay < by else (by, ay)
        left, right = (ax - margin_m - self.west_m) / step_m, (bx + margin_m - self.west_m) / step_m
        bottom = (ay - margin_m - self.south_m) / step_m
        top = (by + margin_m - self.south_m) / step_m
        inside = left >= 0 and right <= self._right and bottom >= 0 and top <= self._top
        if not (inside and math.isfinite(az + bz)):
            return None
        row, column = min(int(bottom), self._top - 1), min(int(left), self._right - 1)
        return row, int(top) + 2, column, int(right) + 2


def digest_of(numbers: Floats) -> str:
    """It ignores what lies below a millimetre, as a fence's does."""
    millimetres = np.nan_to_num(numbers * 1000, nan=-1e15).round().astype("<i8")
    return hashlib.sha256(millimetres.tobytes()).hexdigest()
