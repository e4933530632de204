"""A position as people and agents write it."""

import math
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from drone_mcp.airspace.frame import SiteFrame
from drone_mcp.airspace.vectors import Vec
from drone_mcp.refusal import Refusal

REACH_M = 100_000.0


class Strict(BaseModel):
    """Input that refuses unknown keys and numbers that are not finite."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)


class Position(Strict):
    """A place on the ground: either lat and lon, or east_m and north_m."""

    lat: float | None = Field(None, ge=-90, le=90, description="Degrees north, WGS 84.")
    lon: float | None = Field(None, ge=-180, le=180, description="Degrees east, WGS 84.")
    east_m: float | None = Field(
        None, ge=-REACH_M, le=REACH_M, description="Metres east of the site's origin."
    )
    north_m: float | None = Field(
        None, ge=-REACH_M, le=REACH_M, description="Metres north of the site's origin."
    )

    @model_validator(mode="after")
    def _one_whole_pair(self) -> Self:
        given = [value is not None for value in (self.lat, self.lon, self.east_m, self.north_m)]
        if given not in ([True, True, False, False], [False, False, True, True]):
            raise ValueError("give either lat and lon, or east_m and north_m")
        return self

    def east_north(self, frame: SiteFrame) -> tuple[float, float]:
        if self.lat is None or self.lon is None:
            return self.east_m or 0.0, self.north_m or 0.0
        east_m, north_m = frame.to_site(self.lat, self.lon)
        distance_m = math.hypot(east_m, north_m)
        if distance_m <= REACH_M:
            return east_m, north_m
        swapped = abs(self.lon) <= 90 and math.hypot(*frame.to_site(self.lon, self.lat)) <= REACH_M
        raise Refusal(
            "position_far_away",
            f"lat {self.lat}, lon {self.lon} is {distance_m / 1000:.0f} km from the site's origin "
            f"(lat {frame.lat}, lon {frame.lon}).",
            "Latitude and longitude look swapped: exchange them."
            if swapped
            else f"Give a position within {REACH_M / 1000:.0f} km of the origin.",
        )


class AirPosition(Position):
    """A place in the air."""

    alt_m: float = Field(ge=-1000, le=10_000, description="Metres above the site's ground level.")

    def point(self, frame: SiteFrame) -> Vec:
        return (*self.east_north(frame), self.alt_m)
