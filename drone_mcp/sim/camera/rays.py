"""How far off the ground is at each pixel.

That is given as nearness, 1 over the depth along the camera's axis. Across a plane it changes
linearly from pixel to pixel, so few rays have to be followed. The sky's is 0.
"""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from drone_mcp.airspace.camera_view import View
from drone_mcp.airspace.surface import bilinear
from drone_mcp.airspace.terrain import Floats, Grid, Terrain

Singles = NDArray[np.float32]
RANGE_M = 20_000.0
STRIDE_PX = 8
LENS_HEIGHT_M = 0.15  # of a vehicle that stands on the ground
_LEAST_STEP = 0.02  # of the way that a ray has come
_CREST_STEPS = 32
_WORST_ERROR_PX = 0.5
_RAYS_AT_ONCE = 30_000


class Relief:
    """The terrain, carried on beyond its edges and over its voids as `height_at` does."""

    def __init__(self, ground: Terrain) -> None:
        self.ground, self._steepest = ground, 1.0
        if isinstance(ground, Grid):
            self._filled = np.nan_to_num(ground.heights, nan=float(np.nanmean(ground.heights)))
            rises = (np.abs(np.diff(self._filled, axis=axis)).max() for axis in (0, 1))
            self._steepest = float(np.hypot(*rises)) / ground.step_m

    def heights_at(self, east_m: Floats, north_m: Floats) -> Floats:
        ground = self.ground
        if not isinstance(ground, Grid):
            return ground.heights_at(east_m, north_m)
        rows, columns = self._filled.shape
        x = ((east_m - ground.west_m) / ground.step_m).clip(0, columns - 1)
        y = ((north_m - ground.south_m) / ground.step_m).clip(0, rows - 1)
        return bilinear(self._filled, x, y)

    def nearness(self, start: Floats, rays: Floats) -> Floats:
        """1 over the multiple of each ray (3 by n) at which it first meets the ground."""
        lowest_m, highest_m = self.ground.lowest_m, self.ground.highest_m
        if lowest_m == highest_m:
            return np.asarray(rays[2] / (lowest_m - start[2])).clip(min=0.0)
        parts = np.array_split(rays, rays.shape[1] // _RAYS_AT_ONCE + 1, axis=1)
        return np.concatenate([self._march(start, part) for part in parts])

    def _gap(self, start: Floats, rays: Floats, along: Floats) -> Floats:
        east_m, north_m, alt_m = start[:, None] + rays * along
        gap_m: Floats = alt_m - self.heights_at(east_m, north_m)
        return gap_m

    def _march(self, start: Floats, rays: Floats) -> Floats:
        over_top_m, sinking = start[2] - self.ground.highest_m, np.maximum(-rays[2], 1e-9)
        closing = np.maximum(self._steepest * np.hypot(rays[0], rays[1]) - rays[2], 1e-9)
        end = RANGE_M / np.linalg.norm(rays, axis=0)
        end = np.where(rays[2] > 0, np.minimum(end, -over_top_m / np.maximum(rays[2], 1e-9)), end)
        near = max(over_top_m - 0.01, 0.0) / sinking
        far, above_m, below_m = np.zeros((3, len(near)))
        before, sank = near.copy(), np.ones(len(near), bool)
        going = np.flatnonzero(near < end)
        above_m[going] = self._gap(start, rays[:, going], near[going])
        while len(going):
            # No ground can rise to meet the ray within the first of these two steps.
            last, last_gap_m = near[going], above_m[going]
            along = last + np.maximum(last_gap_m / closing[going], _LEAST_STEP * last + 1e-3)
            gap_m = self._gap(start, rays[:, going], along)
            # The second may have jumped a crest, where the ray began to draw away from the ground.
            close = last_gap_m < closing[going] * _LEAST_STEP * last
            if len(at := np.flatnonzero(close & sank[going] & (gap_m > last_gap_m))):
                tried = np.linspace(before[going[at]], along[at], _CREST_STEPS)
                gaps_m = self._gap(start[:, None], rays[:, None, going[at]], tried)
                ray = np.flatnonzero((gaps_m <= 0).any(axis=0))
                step, at = (gaps_m <= 0).argmax(axis=0)[ray], at[ray]
                near[going[at]], above_m[going[at]] = tried[step - 1, ray], gaps_m[step - 1, ray]
                along[at], gap_m[at] = tried[step, ray], gaps_m[step, ray]
            before[going], sank[going] = last, gap_m <= last_gap_m
            met = gap_m <= 0
            far[going[met]], below_m[going[met]] = along[met], gap_m[met]
            on = ~met & (along < end[going])
            going = going[on]
            near[going], above_m[going] = along[on], gap_m[on]
        hit = np.flatnonzero(far)
        rays, near, far, above_m, below_m = (
            a[..., hit] for a in (rays, near, far, above_m, below_m)
        )
        for _ in range(2):
            along = near + (far - near) * above_m / (above_m - below_m)
            gap_m = self._gap(start, rays, along)
            met = gap_m <= 0
            near, above_m = np.where(met, near, along), np.where(met, above_m, gap_m)
            far, below_m = np.where(met, along, far), np.where(met, gap_m, below_m)
        nearness = np.zeros(len(end))
        nearness[hit] = 1 / (near + (far - near) * above_m / (above_m - below_m))
        return nearness


class DepthMap:
    """A view drawn at `size`. Rays are followed on a lattice, and singly where the ground bends."""

    def __init__(self, relief: Relief, view: View, size: tuple[int, int]) -> None:
        self._relief, self._view, self.size = relief, view, size
        under_m = relief.ground.height_at(*view.position[:2])
        self.start = np.array([*view.position[:2], max(view.position[2], under_m + LENS_HEIGHT_M)])
        # The lattice reaches beyond the picture, so that each point in it has neighbours.
        x, y = ((np.arange(-(-side // STRIDE_PX) + 4) - 1.5) * STRIDE_PX for side in size)
        self.lattice_rays = rays = self._rays(x, y[:, None])
        self.lattice = relief.nearness(self.start, rays.reshape(3, -1)).reshape(rays.shape[1:])
        self.nearness = enlarged(self.lattice, size)
        self._follow_singly(self.start[2] - under_m)

    def _rays(self, x: NDArray[np.floating], y: NDArray[np.floating]) -> Floats:
        optics, (right, down, ahead) = self._view.optics, self._view.axes
        across = (x / self.size[0] - 0.5) * optics.width_px / optics.focal_px
        along = (y / self.size[1] - 0.5) * optics.height_px / optics.focal_px
        return np.array([across * right[i] + (along * down[i] + ahead[i]) for i in range(3)])

    def _follow_singly(self, agl_m: float) -> None:
        lattice, optics = self.lattice, self._view.optics
        bend = np.abs(np.diff(lattice, 2, axis=0))[:, 1:-1] + np.abs(np.diff(lattice, 2))[1:-1]
        error_px = bend / 4 * agl_m * optics.focal_px * self.size[0] / optics.width_px
        # A pixel also takes up to a quarter of its value from a point at its own point's corner.
        corners = [error_px[y : y - 2 or None, x : x - 2 or None] for y in (0, 2) for x in (0, 2)]
        bent = np.maximum(error_px[1:-1, 1:-1], np.max(corners, axis=0) / 4) > _WORST_ERROR_PX
        if bent.any():
            width, height = self.size
            y, x = np.nonzero(bent.repeat(STRIDE_PX, 0).repeat(STRIDE_PX, 1)[:height, :width])
            self.nearness[y, x] = self._relief.nearness(self.start, self._rays(x + 0.5, y + 0.5))

    def ground(self, rows: slice) -> tuple[Floats, Floats]:
        """East and north of what these rows show. For the sky, some place far off."""
        width, height = self.size
        rays = self._rays(np.arange(width) + 0.5, np.arange(height)[rows, None] + 0.5)
        depth_m = 1 / np.maximum(self.nearness[rows], 1 / RANGE_M)
        return self.start[0] + rays[0] * depth_m, self.start[1] + rays[1] * depth_m

    def pixel_m(self) -> Floats:
        """On the lattice: the longer side of the ground that a pixel covers."""
        places = self.lattice_rays[:2] / np.maximum(self.lattice, 1 / RANGE_M)
        sides = []
        for axis in (0, 1):
            steps = np.hypot(*np.diff(places, axis=axis + 1)).swapaxes(0, axis)
            # The shorter step, since the other may go over a crest.
            shorter = np.concatenate([steps[:1], np.minimum(steps[1:], steps[:-1]), steps[-1:]])
            sides.append(shorter.swapaxes(0, axis))
        return np.where(self.lattice > 1 / RANGE_M, np.maximum(*sides) / STRIDE_PX, RANGE_M / 100)


def lattice_box(size: tuple[int, int]) -> tuple[float, float, float, float]:
    """The part of the lattice that the picture covers."""
    return 2, 2, 2 + size[0] / STRIDE_PX, 2 + size[1] / STRIDE_PX


def enlarged(lattice: Floats, size: tuple[int, int]) -> Singles:
    image = Image.fromarray(lattice.astype(np.float32))
    return np.array(image.resize(size, Image.Resampling.BILINEAR, lattice_box(size)))
