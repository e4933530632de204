"""What a declared wind does to a multicopter. docs/safety.md has the measurements."""

import math
from typing import NamedTuple

from drone_mcp.refusal import Refusal

# The fastest that each autopilot flies its own simulated airframe through the air.
AIRSPEED_MPS = {"ardupilot": 14.25, "px4": 9.8}
MOST_WIND_MPS = 30.0

_PUSH_S = 0.25
# PX4 drifts 3.6 m in 4 m/s before it has learnt to lean, nearly twice as far as our simulator.
_LIFT_OFF_S = 0.8
# A leg into the wind leaves airspeed for gusts of this many times the mean.
_GUSTS = 1.5
_SLOWEST_MPS = 1.5
# Gusts that carry a vehicle this far double a flight's time, as the clock waits for it.
_TWICE_AS_LONG_M = 80.0
# With less airspeed to spare, a vehicle never wins back what the gusts take.
_HELD_SHARE = 0.85


class Wind(NamedTuple):
    """A mean wind from any side, on vehicles that fly this fast through the air."""

    speed_mps: float = 0.0
    airspeed_mps: float = min(AIRSPEED_MPS.values())
    steered: bool = False  # with no route, the room for gusts is part of the tolerance

    @property
    def push_m(self) -> float:
        """What its turbulence adds to the tracking tolerance."""
        return _PUSH_S * self.speed_mps + self.steered * self.carried_m

    @property
    def lift_off_m(self) -> float:
        """How much farther than that it carries a vehicle that leaves the ground, or meets it."""
        return max(_LIFT_OFF_S * self.speed_mps - self.push_m, 0.0)

    @property
    def gust_m(self) -> float:
        """The room that a route keeps to its sides, beyond the tolerance."""
        return 0.0 if self.steered else self.carried_m

    @property
    def carried_m(self) -> float:
        """How much farther than the turbulence a gust takes a vehicle that cannot outfly it.

        That is level, since wind takes no height. It is nothing up to about half the airspeed.
        """
        if not self.speed_mps:
            return 0.0
        speed_mps = min(self.speed_mps, self.held_mps)
        carried_m = 20 * speed_mps * math.exp(6 - 6 * self.airspeed_mps / speed_mps)
        return max(carried_m - _PUSH_S * speed_mps, 0.0)

    @property
    def held_mps(self) -> float:
        """The most wind in which such a vehicle keeps its place."""
        return _HELD_SHARE * self.airspeed_mps

    @property
    def top_speed_mps(self) -> float:
        """Over the ground, such that a leg can be flown straight into the wind."""
        if not self.speed_mps:
            return math.inf
        return max(round(self.airspeed_mps - _GUSTS * self.speed_mps, 1), _SLOWEST_MPS)

    @property
    def power(self) -> float:
        """The battery that a planned second takes, as a multiple of a hover in still air.

        Power goes with thrust to the 1.5, and a vehicle leans 45 degrees at its full airspeed.
        """
        leaning = math.pow(1 + min(self.speed_mps / self.airspeed_mps, 1.0) ** 2, 0.75)
        return leaning * (1 + self.gust_m / _TWICE_AS_LONG_M)


CALM = Wind()


def checked_wind(wind_mps: float) -> float:
    if not 0 <= wind_mps <= MOST_WIND_MPS:
        raise Refusal(
            "invalid_option", f"The wind is {wind_mps:g}.", f"Give 0 to {MOST_WIND_MPS:g}, in m/s."
        )
    return wind_mps
