"""Reads an elevation file into the site frame: GeoTIFF or SRTM .hgt, also zipped."""

import hashlib
import math
import warnings
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyproj
import rasterio
import shapely
from numpy.polynomial.chebyshev import chebpts2, chebvander
from rasterio.windows import Window
from shapely.geometry.base import BaseGeometry

from drone_mcp.airspace.formats.heights import FOOT_M
from drone_mcp.airspace.frame import SiteFrame
from drone_mcp.airspace.surface import bilinear
from drone_mcp.airspace.terrain import Floats, Grid
from drone_mcp.files.text import unreadable
from drone_mcp.refusal import Refusal

Unit = Literal["m", "ft"]
Mapping = Callable[[Floats, Floats], tuple[Floats, Floats]]

# Ground is kept this far round the fence, for a vehicle that has strayed.
SURROUND_M = 100.0
MAX_PIXELS = 16_000_000
_MAX_UNZIPPED_BYTES = 2**28
_MOST_CELLS_A_SIDE = 700
# Anything else is a void that the file does not declare, such as -9999.
_ON_EARTH_M = (-500.0, 9000.0)
_DEGREE = 7
_DISAGREES_M = 20.0
_DRIVERS = {".hgt": "SRTMHGT", ".tif": "GTiff", ".tiff": "GTiff"}
_FORMATS = "Give a GeoTIFF or an SRTM .hgt tile, or a .zip with one of them in it."


def load_terrain(
    path: Path, frame: SiteFrame, area: BaseGeometry, unit: Unit | None = None
) -> tuple[Grid, list[str]]:
    """The ground round `area`, and what a person should know of it. Voids are left in it."""
    address, driver = _locate(path)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
            with rasterio.open(address, driver=driver) as dataset:
                source = _Source(dataset, path, frame, unit)
                return source.resampled(area), source.notes
    except rasterio.errors.RasterioError as error:
        cause = "this is not a GeoTIFF, or it is damaged or cut short"
        if driver == "SRTMHGT":
            cause = "this is not a whole SRTM tile under its own name, such as N47E008.hgt"
        raise unreadable(str(path), cause, _FORMATS) from error


def _locate(path: Path) -> tuple[str, str]:
    """The driver is named, as GDAL would also open formats that fetch from the network."""
    try:
        with path.open("rb") as file:
            zipped = file.read(2) == b"PK"
        if not zipped:
            return str(path.resolve()), _DRIVERS.get(path.suffix.lower(), "GTiff")
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise unreadable(str(path), cause, "Check the file and its path.") from error
    # macOS adds a hidden twin of every file.
    named = [(member, Path(member.filename)) for member in members]
    found = [(m, p) for m, p in named if p.suffix.lower() in _DRIVERS and p.name[0] != "."]
    if len(found) != 1:
        raise unreadable(str(path), f"it holds {len(found)} elevation files", _FORMATS)
    member, inner = found[0]
    if member.file_size > _MAX_UNZIPPED_BYTES:
        detail = f"{path} unpacks to more than {_MAX_UNZIPPED_BYTES // 2**20} MB."
        raise Refusal("file_too_large", detail, "Unzip it, so that only the site's part is read.")
    return f"/vsizip/{{{path.resolve()}}}/{member.filename}", _DRIVERS[inner.suffix.lower()]


class _Source:
    """An open raster. Its surface is bilinear between the pixels' centres."""

    def __init__(self, dataset: Any, path: Path, frame: SiteFrame, unit: Unit | None) -> None:
        self._dataset, self._path, self._frame = dataset, path, frame
        self.notes: list[str] = []
        if dataset.count > 2 or dataset.dtypes[0] == "uint8" or "complex" in dataset.dtypes[0]:
            remedy = "Export the elevation values themselves, not a rendered image or hillshade."
            raise self._wrong("this is a picture, not a grid of heights", remedy)
        if not dataset.crs or dataset.transform.is_identity or dataset.transform.is_degenerate:
            remedy = "Export it with its CRS, or assign it: rio edit-info --crs EPSG:CODE FILE."
            raise self._wrong("it has no CRS, or no position in one", remedy)
        self._crs = pyproj.CRS.from_wkt(dataset.crs.to_wkt())
        site = pyproj.CRS(proj="aeqd", lat_0=frame.lat, lon_0=frame.lon, datum="WGS84")
        try:
            self._transformer = pyproj.Transformer.from_crs(site, self._crs.to_2d(), always_xy=True)
        except pyproj.exceptions.ProjError as error:
            cause = f"its CRS, '{self._crs.name}', is not tied to a place on Earth"
            raise self._wrong(cause, "Export it in a geographic or projected CRS.") from error
        self._metres = FOOT_M if unit == "ft" else 1.0
        self._origin_m = self._anchor(unit)

    def resampled(self, area: BaseGeometry) -> Grid:
        """A grid that is nowhere lower than the file's own surface."""
        (x, x_east, x_north), (y, y_east, y_north) = self._pixels(*np.eye(3)[1:])
        pixel_m = 1 / max(math.hypot(x_east - x, y_east - y), math.hypot(x_north - x, y_north - y))
        west, south, east, north = np.add(area.bounds, np.array([-1, -1, 1, 1]) * SURROUND_M)
        widest_m = max(east - west, north - south)
        step_m = float(max(2 if pixel_m < 20 else 4, math.ceil(widest_m / _MOST_CELLS_A_SIDE)))
        easts, norths = (
            step_m * np.arange(math.floor(low / step_m), math.ceil(high / step_m) + 1)
            for low, high in ((west, east), (south, north))
        )
        self._check_inside(area)
        columns, rows = _on_lattice(self._pixels, easts, norths)(easts, norths)
        # Cells that the file's edge cuts take its last heights.
        within = self._has(columns, rows, 1.5 * step_m / pixel_m)
        pixels, left, top = self._read(columns[within], rows[within])
        heights = np.where(within, _clamped(pixels, columns - left, rows - top), np.nan)

        # Sampling cuts the top off whatever lies between the samples, so each cell is lifted
        # by as much as the file stands above it. That is nothing on an even slope.
        lift = np.zeros((len(norths) + 1, len(easts) + 1))
        sampled = np.nan_to_num(heights, nan=1e9)
        for east_m, north_m, height_m in self._creases(pixels, left, top, 6 * pixel_m / step_m):
            across, up = (east_m - easts[0]) / step_m, (north_m - norths[0]) / step_m
            on = (across >= 0) & (across < len(easts) - 1) & (up >= 0) & (up < len(norths) - 1)
            across, up = across[on], up[on]
            cut_m = height_m[on] - bilinear(sampled, across, up)
            cells = up.astype(int) + 1, across.astype(int) + 1
            np.maximum.at(lift, cells, np.nan_to_num(cut_m, nan=np.inf))
        heights += np.maximum.reduce([lift[1:, 1:], lift[1:, :-1], lift[:-1, 1:], lift[:-1, :-1]])
        heights = np.where(np.isfinite(heights), heights - self._origin_m, np.nan).round(3)

        # Named by what was read, since hosts may round the projection differently.
        read = repr([tuple(self._dataset.transform), left, top, self._frame, step_m, heights.shape])
        digest = hashlib.sha256(read.encode() + np.nan_to_num(pixels).astype("<f8").tobytes())
        if np.isnan(heights).all():
            raise self._wrong("it has only voids round the fence", "Use a void-filled file.")
        corner = float(easts[0]), float(norths[0])
        return Grid(*corner, step_m, heights, self._path.name, digest.hexdigest())

    def _creases(
        self, pixels: Floats, left: int, top: int, a_pixel: float
    ) -> Iterator[tuple[Floats, Floats, Floats]]:
        """Places along the lines through the pixels' centres, where alone the surface can peak."""
        whole = [np.arange(float(size)) for size in pixels.shape[::-1]]
        parts = max(math.ceil(a_pixel / 2) * 2 - 1, 1)
        fine = [np.arange((len(axis) - 1) * parts + 1) / parts for axis in whole]
        places = _on_lattice(lambda x, y: self._places(x + left, y + top), *whole)
        for xs, ys in [(fine[0], whole[1]), (whole[0], fine[1])][: 1 + (parts > 1)]:
            for some in np.array_split(ys, math.ceil(len(xs) * len(ys) / 500_000)):
                yield *places(xs, some), bilinear(pixels, xs[None, :], some[:, None])

    def _anchor(self, unit: Unit | None) -> float:
        """The file's height at the origin. Its vertical datum is never needed."""
        self._check_inside(shapely.Point(0, 0), "the origin")
        column, row = self._pixels(np.zeros(1), np.zeros(1))
        pixels, left, top = self._read(column, row)
        origin_m, alt_m = float(_clamped(pixels, column - left, row - top)[0]), self._frame.alt_m
        stated = (self._dataset.units[0] or "").lower()
        # A file laid out in feet seldom has its heights in metres.
        words = stated or self._crs.axis_info[-1].unit_name.lower()
        if unit is None and any(word in words for word in ("ft", "foot", "feet")):
            cause = "its heights are in feet" if stated else "its CRS is in feet"
            remedy = "Add unit: ft beside the file, or unit: m if the heights are metres."
            raise self._wrong(cause, remedy)
        if math.isnan(origin_m):
            raise self._wrong("it has a void at the origin", "Use a void-filled file.")
        reads = f"it reads {origin_m:.0f} m at the origin, whose alt_m is {alt_m:g}"
        if abs(origin_m - alt_m) > _DISAGREES_M:
            if unit is None and abs(origin_m * FOOT_M - alt_m) < _DISAGREES_M and alt_m > 0:
                remedy = "Add unit: ft beside the file, or unit: m if the heights are metres."
                raise self._wrong(f"{reads}, so its heights look like feet", remedy)
            self.notes.append(
                f"{self._path.name}: {reads}. Only differences of height are taken from the "
                "file, but check that alt_m is right."
            )
        return origin_m

    def _check_inside(self, area: BaseGeometry, what: str = "the fence") -> None:
        corners = shapely.get_coordinates(area.convex_hull)
        outside = ~self._has(*self._pixels(*corners.T), 0.01)
        if outside.any():
            east_m, north_m = corners[outside.argmax()]
            lat, lon = self._frame.to_lat_lon(east_m, north_m)
            raise self._wrong(
                f"it does not cover {what}: it has no height at east {east_m:.0f} m, north "
                f"{north_m:.0f} m (lat {lat:.5f}, lon {lon:.5f})",
                "Use a file that reaches there (`rio merge` joins tiles), or a smaller fence.",
            )

    def _has(self, columns: Floats, rows: Floats, beyond: float) -> Any:
        width, height = self._dataset.width, self._dataset.height
        return (np.abs(columns - (width - 1) / 2) <= width / 2 + beyond) & (
            np.abs(rows - (height - 1) / 2) <= height / 2 + beyond
        )

    def _read(self, columns: Floats, rows: Floats) -> tuple[Floats, int, int]:
        """In metres, the pixels round these places, and the first one's column and row."""
        dataset = self._dataset
        (left, right), (top, bottom) = (
            (max(math.floor(v.min()) - 1, 0), min(math.ceil(v.max()) + 2, size))
            for v, size in ((columns, dataset.width), (rows, dataset.height))
        )
        count = max((right - left) * (bottom - top), math.prod(dataset.block_shapes[0]))
        if count > MAX_PIXELS:
            raise Refusal(
                "file_too_large",
                f"{self._path}: the site takes {count:,} of its pixels; the limit is "
                f"{MAX_PIXELS:,}.",
                "Make a coarser copy that keeps the peaks: rio warp --resampling max --res SIZE.",
            )
        if min(right - left, bottom - top) < 2:
            raise self._wrong("it is less than two pixels across", "Export a larger area.")
        window = Window.from_slices((top, bottom), (left, right))
        pixels = dataset.read(1, window=window, masked=True).astype(float).filled(np.nan)
        pixels = (pixels * dataset.scales[0] + dataset.offsets[0]) * self._metres
        pixels[(pixels < _ON_EARTH_M[0]) | (pixels > _ON_EARTH_M[1])] = np.nan
        return pixels, left, top

    def _pixels(self, east_m: Floats, north_m: Floats) -> tuple[Floats, Floats]:
        """Columns and rows, whole at a pixel's centre."""
        x, y = np.nan_to_num(self._transformer.transform(east_m, north_m), posinf=1e12)
        if self._crs.is_geographic:
            middle = (self._dataset.bounds.left + self._dataset.bounds.right) / 2
            x = middle + (x - middle + 180) % 360 - 180
        a, b, c, d, e, f = (~self._dataset.transform)[:6]
        return a * x + b * y + c - 0.5, d * x + e * y + f - 0.5

    def _places(self, columns: Floats, rows: Floats) -> tuple[Floats, Floats]:
        a, b, c, d, e, f = self._dataset.transform[:6]
        x, y = columns + 0.5, rows + 0.5
        found = self._transformer.transform(
            a * x + b * y + c, d * x + e * y + f, direction="INVERSE"
        )
        return np.asarray(found[0]), np.asarray(found[1])

    def _wrong(self, cause: str, remedy: str) -> Refusal:
        return unreadable(str(self._path), cause, remedy)


def _on_lattice(exact: Mapping, xs: Floats, ys: Floats) -> Mapping:
    """A projection is smooth, so a polynomial stands in for millions of slow exact transforms."""
    nodes = chebpts2(_DEGREE + 1)
    fit = np.linalg.inv(chebvander(nodes, _DEGREE))
    first, second = exact(*np.meshgrid(*(np.interp(nodes, (-1, 1), v[[0, -1]]) for v in (xs, ys))))

    def weights(at: Floats, axis: Floats) -> Floats:
        return chebvander(np.interp(at, axis[[0, -1]], (-1, 1)), _DEGREE) @ fit

    def on_grid(x: Floats, y: Floats) -> tuple[Floats, Floats]:
        across, down = weights(x, xs).T, weights(y, ys)
        return down @ first @ across, down @ second @ across

    return on_grid


def _clamped(pixels: Floats, columns: Floats, rows: Floats) -> Floats:
    height, width = pixels.shape
    return bilinear(pixels, columns.clip(0, width - 1), rows.clip(0, height - 1))
