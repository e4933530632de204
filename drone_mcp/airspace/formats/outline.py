"""From rings in degrees to valid polygons in a site's frame."""

from collections.abc import Sequence

import numpy as np
import shapely
from pyproj import Geod
from shapely.geometry.base import BaseGeometry

from drone_mcp.airspace.formats.shape import MAX_VERTICES, Ring, Shape, too_many_vertices
from drone_mcp.airspace.frame import SiteFrame
from drone_mcp.files.text import unreadable

_WGS84 = Geod(ellps="WGS84")
_EARTH_M = 6_371_000.0
_EDGE_ERROR_M = 0.05


def frame_at(shape: Shape) -> SiteFrame:
    """A frame in the middle of the shape, in which its area is true."""
    if shape.disc:
        return SiteFrame(shape.disc.lat, shape.disc.lon)
    outline = shape.polygons[0][0]
    lon, lat = _unwrapped(outline, outline[0, 0]).mean(axis=0)
    return SiteFrame(float(lat), float(lon))


def project(corners: Ring, frame: SiteFrame) -> Ring:
    """`SiteFrame.to_site` for many points at once."""
    origin = np.full((2, len(corners)), [[frame.lon], [frame.lat]])
    azimuth_deg, _, distance_m = _WGS84.inv(*origin, *corners.T.tolist())
    azimuth = np.radians(azimuth_deg)
    return np.column_stack((distance_m * np.sin(azimuth), distance_m * np.cos(azimuth)))


def distance_at_least_m(shape: Shape, frame: SiteFrame) -> float:
    """A quick lower bound on how far the shape is from the frame's origin."""
    if shape.disc:
        return float(np.hypot(*frame.to_site(shape.disc.lat, shape.disc.lon))) - shape.disc.radius_m
    corners = np.vstack([_unwrapped(rings[0], frame.lon) for rings in shape.polygons])
    (west, south), (east, north) = corners.min(axis=0), corners.max(axis=0)
    lat, lon = (south + north) / 2, (west + east) / 2
    # No point of the box is further from its middle than along a parallel and then a meridian.
    across = np.radians(east - west) * np.cos(np.radians(np.clip(0, south, north)))
    reach_m = 1.01 * _EARTH_M * (np.radians(north - south) + across) / 2
    return float(np.hypot(*frame.to_site(lat, lon)) - reach_m)


def outlines(
    shape: Shape, frame: SiteFrame, *, gis_edges: bool, repair: bool
) -> tuple[list[shapely.Polygon], bool]:
    """The shape's polygons in site metres, and whether one had to be repaired."""
    near_lon = shape.polygons[0][0][0, 0]
    parts, repaired = [], False
    for rings in shape.polygons:
        if any(len(np.unique(ring[:, 0] + 1j * ring[:, 1])) < 3 for ring in rings):
            cause = f"'{shape.name}' has a ring with fewer than three different corners"
            raise unreadable(shape.place, cause, "Give at least three.")
        outline, *holes = (_unwrapped(ring, near_lon) for ring in rings)
        if abs(outline[-1, 0] - outline[0, 0]) > 180:
            cause = f"'{shape.name}' goes round a pole"
            raise unreadable(shape.place, cause, "Split it into parts that do not.")
        part: BaseGeometry = shapely.Polygon(outline, holes)
        if not part.is_valid:
            reason = shapely.is_valid_reason(part)
            part, repaired = _filled(outline), True
            if not repair or part.is_empty:
                raise unreadable(
                    shape.place,
                    f"'{shape.name}' crosses itself or has a misplaced hole: {reason} "
                    "(longitude, latitude)",
                    "List the corners in order round the edge, with every hole inside it.",
                )
        parts.append(part)
    # Joined while still in degrees, the halves of a shape cut at the antimeridian leave no seam.
    joined = shapely.union_all(parts) if len(parts) > 1 else parts[0]
    placed = []
    for polygon in polygons_of(joined):
        edges: Sequence[Ring] = [shapely.get_coordinates(r) for r in shapely.get_rings(polygon)]
        if gis_edges:
            edges = [_with_bends(ring, shape.place) for ring in edges]
        outline, *holes = (project(ring, frame) for ring in edges)
        flat = shapely.Polygon(outline, holes)
        # A hole that touches its outline in degrees may cross it by a hair in metres.
        placed += polygons_of(flat if flat.is_valid else shapely.make_valid(flat))
    if sum(polygon.area for polygon in placed) < 0.01:
        raise unreadable(shape.place, f"'{shape.name}' has no area", "Check its corners.")
    return placed, repaired


def polygons_of(geometry: BaseGeometry) -> list[shapely.Polygon]:
    parts = shapely.get_parts(shapely.get_parts(geometry))
    return [part for part in parts if isinstance(part, shapely.Polygon) and not part.is_empty]


def _filled(outline: Ring) -> BaseGeometry:
    """All that a ring which crosses itself encloses, however one counts."""
    edges = shapely.get_parts(shapely.node(shapely.LineString([*outline, outline[0]])))
    return shapely.union_all(shapely.get_parts(shapely.polygonize(edges)))


def _unwrapped(ring: Ring, near_lon: float) -> Ring:
    """Longitudes that run on past 180, so that every edge takes the short way."""
    turns = np.cumsum(np.round(np.diff(ring[:, 0], prepend=near_lon) / 360))
    return np.column_stack((ring[:, 0] - 360 * turns, ring[:, 1]))


def _with_bends(ring: Ring, place: str) -> Ring:
    """Adds corners to long edges, since a line that is straight in degrees bends in metres."""
    lon_step, lat_step = np.abs(np.radians(np.diff(ring, axis=0))).T
    bend_m = _EARTH_M * lon_step * (lon_step / 2 + 2 * lat_step) / 8
    counts = np.maximum(np.ceil(np.sqrt(bend_m / _EDGE_ERROR_M)), 1).astype(int)
    if counts.sum() > MAX_VERTICES:
        raise too_many_vertices(place, int(counts.sum()))
    edge = np.repeat(np.arange(len(counts)), counts)
    step = (np.arange(len(edge)) - (np.cumsum(counts) - counts)[edge])[:, None]
    count = counts[edge, None]
    # The same from either end, so that zones which share an edge leave no gap.
    between = (ring[edge] * (count - step) + ring[edge + 1] * step) / count
    return np.where(step == 0, ring[edge], between)
