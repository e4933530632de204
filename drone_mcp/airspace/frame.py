"""The site frame: east, north and up, in metres from the site's origin."""

import math
from dataclasses import dataclass

from pyproj import Geod

_WGS84 = Geod(ellps="WGS84")


@dataclass(frozen=True)
class SiteFrame:
    """An azimuthal equidistant projection, to which the antimeridian and poles are ordinary."""

    lat: float
    lon: float
    alt_m: float = 0.0  # the ground's height above sea level

    def to_site(self, lat: float, lon: float) -> tuple[float, float]:
        azimuth_deg, _, distance_m = _WGS84.inv(self.lon, self.lat, lon, lat)
        azimuth = math.radians(azimuth_deg)
        return distance_m * math.sin(azimuth), distance_m * math.cos(azimuth)

    def to_lat_lon(self, east_m: float, north_m: float) -> tuple[float, float]:
        azimuth_deg = math.degrees(math.atan2(east_m, north_m))
        lon, lat, _ = _WGS84.fwd(self.lon, self.lat, azimuth_deg, math.hypot(east_m, north_m))
        return lat, lon


def yaw_to_heading(yaw_rad: float) -> float:
    """From ROS's yaw (counter-clockwise from east) to a compass heading in degrees."""
    return (90.0 - math.degrees(yaw_rad)) % 360.0


def heading_to_yaw(heading_deg: float) -> float:
    return math.remainder(math.radians(90.0 - heading_deg), math.tau)
