"""The wind aboard: which margins apply, and whether the vehicle is blown beyond them."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.site import Site
from drone_mcp.airspace.vectors import sub
from drone_mcp.airspace.wind import MOST_WIND_MPS, checked_wind
from drone_mcp.motion.drift import too_windy

if TYPE_CHECKING:
    from drone_mcp.safety.control import VehicleControl


class WindMargins:
    """A plan keeps the margins that were approved, since its neighbours leave room for no more.

    The battery, and all that follows a stop, count with more wind as soon as it is declared.
    """

    def __init__(self, site: Site) -> None:
        self._site = site
        self.declared = self.in_force = site.limits

    @property
    def windiest(self) -> Limits:
        in_force, declared = self.in_force, self.declared
        risen = declared is not in_force and declared.wind.speed_mps > in_force.wind.speed_mps
        return declared if risen else in_force

    def declare(self, wind_mps: float, cleared: bool, airborne: bool) -> None:
        if wind_mps != self.declared.wind.speed_mps and 0 <= wind_mps <= MOST_WIND_MPS:
            self.declared = self._site.limits_in(wind_mps)
        if not cleared:
            self.in_force = self.windiest if airborne else self.declared

    @contextmanager
    def clearing(self, wind_mps: float, steered: bool) -> Iterator[None]:
        """The margins of a new clearance, unless it is refused. The wind may refuse it too."""
        limits = self._site.limits_in(checked_wind(wind_mps))
        limits = limits.steered() if steered else limits
        if refusal := too_windy(limits):
            raise refusal
        before, self.in_force = self.in_force, limits
        try:
            yield
        except Exception:
            self.in_force = before
            raise


def beyond_gusts(control: "VehicleControl") -> float:
    """The tracking error, less the room to its sides that the plan has kept for gusts."""
    gust_m = control.limits.wind.gust_m
    if not gust_m:
        return control.tracking_error_m
    east_m, north_m, up_m = sub(control.position, control.reference.position)
    return math.hypot(max(math.hypot(east_m, north_m) - gust_m, 0.0), up_m)


def why_off(control: "VehicleControl") -> str:
    """Wind pushes to the side, so it is not blamed for an error in height."""
    gust_m = control.limits.wind.gust_m
    gusts = f", and {gust_m:.1f} m more for gusts" if gust_m else ""
    allowed = f"the tolerance is {control.tolerance_m:.1f} m{gusts}."
    east_m, north_m, up_m = sub(control.position, control.reference.position)
    return f"{allowed} {_advice(control)}" if math.hypot(east_m, north_m) > abs(up_m) else allowed


def blown_off_its_pad(control: "VehicleControl") -> str:
    """What to say of a lift-off that has left its room. Without a wind it was given none."""
    limits = control.limits
    if control.command.kind != "takeoff" or not limits.wind.speed_mps:
        return ""
    drift_m = math.dist(control.position[:2], control.command.motion.position[:2])
    room_m = max(limits.lift_off_room_m, limits.tolerance_m + limits.wind.gust_m)
    if drift_m <= room_m:
        return ""
    drifted = f"It has drifted {drift_m:.1f} m as it lifts off, with room for {room_m:.1f} m."
    return f"{drifted} {_advice(control)}"


def _advice(control: "VehicleControl") -> str:
    planned_mps = control.limits.wind.speed_mps
    declared_mps = control.margins.declared.wind.speed_mps
    if declared_mps > planned_mps:
        return f"The wind has risen from {planned_mps:g} to {declared_mps:g} m/s: plan again."
    than = (
        f"more wind than the {planned_mps:g} m/s declared"
        if planned_mps
        else "wind, and none is declared"
    )
    return f"There seems to be {than}: declare it (drone-mcp set-wind) and plan again, or land."
