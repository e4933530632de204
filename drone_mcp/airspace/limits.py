"""The site's speeds and margins."""

from typing import Any, Self

from pydantic import Field, model_validator

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.position import Strict
from drone_mcp.airspace.vectors import Vec, add, norm
from drone_mcp.airspace.wind import CALM, Wind


class Limits(Strict):
    cruise_speed_mps: float = Field(2.0, ge=0.2, le=30)
    max_speed_mps: float = Field(10.0, ge=0.2, le=30)
    vertical_speed_mps: float = Field(1.5, ge=0.2, le=5)
    acceleration_mps2: float = Field(1.0, ge=0.2, le=2)
    # ArduCopter turns at 60 degrees a second at most, and needs some of that to catch up.
    yaw_rate_dps: float = Field(45.0, ge=5, le=180, description="Of the nose, in a planned flight.")
    min_alt_m: float = Field(1.0, ge=0.5, le=50, description="The lowest height to fly to.")
    separation_m: float = Field(2.0, gt=0, le=100)
    tolerance_m: float = Field(1.0, gt=0, le=100, description="Tracking tolerance at rest.")
    tolerance_s: float = Field(0.4, ge=0, le=10, description="Its growth with speed.")
    # These give 13 m from 5 m/s. ArduCopter flies on for about 12 m when its setpoints stop.
    reaction_s: float = Field(1.6, ge=0.3, le=10)
    braking_mps2: float = Field(2.5, ge=0.5, le=10)
    battery_reserve: float = Field(0.15, ge=0, le=0.9, description="Left after every landing.")
    land_after_s: float = Field(30.0, ge=1, le=600, description="Hold this long after a loss.")
    overflight: bool = Field(True, description="Vehicles may pass over each other and over zones.")
    min_clearance_m: float = Field(5.0, ge=1, le=200, description="From a terrain file's ground.")
    max_agl_m: float | None = Field(None, gt=0, le=3000, description="Above the ground.")
    height_error_m: float = Field(5.0, ge=0.5, le=100, description="Of a receiver's own height.")
    max_wind_mps: float = Field(8.0, ge=0, le=25, description="No plan is clear in more.")
    airspeed_mps: float | None = Field(
        None, ge=3, le=60, description="The slowest vehicle's most. Default: by its autopilot."
    )

    @model_validator(mode="after")
    def _cruise_within_limit(self) -> Self:
        if self.cruise_speed_mps > self.max_speed_mps:
            raise ValueError("cruise_speed_mps is above max_speed_mps: lower it")
        return self

    @property
    def failsafe_battery(self) -> float:
        """The highest charge at which an autopilot's own battery failsafe may act.

        Our own way down has to end above it. The floor is PX4's default.
        """
        return max(0.07, self.battery_reserve / 2)

    @property
    def kept_battery(self) -> float:
        """What a flight has to end with. With less, the autopilot would end it first."""
        return max(self.battery_reserve, self.failsafe_battery)

    @property
    def wind(self) -> Wind:
        """That these margins allow for."""
        return CALM

    @property
    def parked_tolerance_m(self) -> float:
        """Wind does not move a vehicle that stands on the ground."""
        return self.tolerance_m - self.wind.push_m

    @property
    def lift_off_room_m(self) -> float:
        """All round a vehicle that the autopilot lifts off or sets down."""
        return self.tolerance_m + self.wind.lift_off_m

    def in_wind(self, wind_mps: float, airspeed_mps: float = CALM.airspeed_mps) -> "Limits":
        """These calm limits in a declared wind. Their own `airspeed_mps` counts where it is set."""
        if not wind_mps:
            return self
        wind = Wind(wind_mps, self.airspeed_mps or airspeed_mps)
        changed = {
            "tolerance_m": self.tolerance_m + wind.push_m,
            "cruise_speed_mps": min(self.cruise_speed_mps, wind.top_speed_mps),
        }
        return LimitsInWind(**self.model_dump() | changed, declared=wind)

    def steered(self) -> "Limits":
        """For a flight with no route, whose tolerance has to hold the gusts as well."""
        return self

    def flyable(self, fence: Fence) -> Fence:
        """The part of the fence that a flight may use."""
        return fence if self.overflight else fence.over_free_ground

    def tolerance(self, speed_mps: float) -> float:
        """How far a vehicle at this speed may be from where it should be."""
        return self.tolerance_m + self.tolerance_s * speed_mps

    def stopping_distance(self, speed_mps: float) -> float:
        """How far a vehicle flies on when every one of our nodes falls silent."""
        return speed_mps * (self.reaction_s + speed_mps / (2 * self.braking_mps2))

    def stopping_point(self, position: Vec, velocity: Vec) -> Vec:
        return add(position, velocity, self.reaction_s + norm(velocity) / (2 * self.braking_mps2))

    def speed_along(self, direction: Vec, speed_mps: float) -> float:
        """The speed, less what a climb or descent along this unit vector takes off it."""
        steepness = abs(direction[2])
        if steepness * speed_mps <= self.vertical_speed_mps:
            return speed_mps
        return self.vertical_speed_mps / steepness


class LimitsInWind(Limits):
    """Its tolerance and cruise speed have the wind in them already."""

    tolerance_m: float
    declared: Wind

    @property
    def wind(self) -> Wind:
        return self.declared

    def steered(self) -> Limits:
        wind = self.declared
        changed = {
            "tolerance_m": self.tolerance_m + wind.gust_m,
            "declared": wind._replace(steered=True),
        }
        return self.model_copy(update=changed)


def stored_limits(data: dict[str, Any]) -> Limits:
    return (LimitsInWind if "declared" in data else Limits).model_validate(data)


# For an offline check, where no site says how fast its vehicles may go.
WITHOUT_A_SITE = Limits(max_speed_mps=30)
