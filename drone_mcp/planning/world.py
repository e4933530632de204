"""Everything that a plan is checked against, as one value that can cross to another process."""

import math
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Protocol, Self

from drone_mcp.airspace.camera import DEFAULT_CAMERA, VehicleCamera
from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.frame import SiteFrame
from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.site import DEFAULT_ENDURANCE_S, DEFAULT_ORIGIN, Site
from drone_mcp.airspace.terrain import FLAT, Terrain
from drone_mcp.airspace.vectors import ZERO, Vec, at_height, finite
from drone_mcp.motion.reservation import Reservation
from drone_mcp.motion.turns import Leg
from drone_mcp.planning.following import over_ground
from drone_mcp.planning.mission import Mission, Start, positions_of
from drone_mcp.refusal import Refusal


class VehicleReport(Protocol):
    """What a vehicle says of itself. The safety node's VehicleStatus is one."""

    @property
    def id(self) -> str: ...
    @property
    def position(self) -> Vec: ...
    @property
    def velocity(self) -> Vec: ...
    @property
    def airborne(self) -> bool: ...
    @property
    def located(self) -> bool: ...
    @property
    def battery(self) -> float: ...


@dataclass(frozen=True)
class StartState:
    position: Vec
    pad: Vec
    velocity: Vec = ZERO
    airborne: bool = False
    battery: float = math.nan  # 0 to 1; NaN when unknown
    endurance_s: float = DEFAULT_ENDURANCE_S
    located: bool = True  # False: the position is the last known one, or the pad
    ground: Terrain = FLAT
    camera: VehicleCamera | None = None

    @property
    def start(self) -> Vec:
        """A parked vehicle stands on the ground, whatever height it reports."""
        return self.position if self.airborne else self.ground.under(self.position)


@dataclass(frozen=True)
class World:
    frame: SiteFrame
    fence: Fence
    limits: Limits
    vehicles: Mapping[str, StartState] = field(default_factory=dict)  # empty: any name will do
    reservations: tuple[Reservation, ...] = ()
    live: bool = False  # only an offline check may say where vehicles start
    follows: bool = False  # the heights of the mission's stops count from the ground under them
    # While one plan is made: the legs that its searches have timed, by all that they depend on.
    timed: dict[Hashable, list[Leg]] | None = field(default=None, compare=False, repr=False)

    @classmethod
    def of_site(
        cls,
        site: Site,
        reports: Iterable[VehicleReport] = (),
        reservations: Iterable[Reservation] = (),
        fence: Fence | None = None,
        wind_mps: float = 0.0,
    ) -> Self:
        """A running site. A vehicle that has not reported is on its pad."""
        reported = {report.id: report for report in reports}
        vehicles = {}
        for vehicle in site.vehicles:
            report = reported.get(vehicle.name)
            pad, endurance_s = vehicle.pad, vehicle.endurance_s
            if report is None or not finite(*report.position, *report.velocity):
                state = StartState(pad, pad, endurance_s=endurance_s, located=False)
            elif not report.located and report.position in (ZERO, pad):
                state = StartState(pad, pad, ZERO, False, report.battery, endurance_s, False)
            else:
                motion = report.velocity, report.airborne, report.battery
                state = StartState(report.position, pad, *motion, endurance_s, report.located)
            vehicles[vehicle.name] = replace(state, ground=site.ground, camera=vehicle.camera)
        fence = site.fence if fence is None else fence.on(site.ground)
        limits = site.limits_in(wind_mps)
        return cls(site.frame, fence, limits, vehicles, tuple(reservations), live=True)

    @classmethod
    def offline_site(cls, site: Site, fence: Fence | None = None, wind_mps: float = 0.0) -> Self:
        """A site on paper: every vehicle on its pad with a full battery."""
        vehicles = {
            v.name: StartState(
                v.pad,
                v.pad,
                battery=1.0,
                endurance_s=v.endurance_s,
                ground=site.ground,
                camera=v.camera,
            )
            for v in site.vehicles
        }
        fence = site.fence if fence is None else fence.on(site.ground)
        return cls(site.frame, fence, site.limits_in(wind_mps), vehicles)

    @classmethod
    def offline(
        cls, frame: SiteFrame | None = None, fence: Fence | None = None, wind_mps: float = 0.0
    ) -> Self:
        """No site: any vehicle name, full batteries, default limits and only this fence."""
        return cls(frame or DEFAULT_ORIGIN, fence or Fence(), Limits().in_wind(wind_mps))

    @property
    def ground(self) -> Terrain:
        return self.fence.ground

    @property
    def lowest_m(self) -> float:
        """The lowest ground, in the heights of the mission's stops."""
        return 0.0 if self.follows else min(self.ground.lowest_m, 0.0)

    def in_site(self, place: Vec, speed_mps: float) -> Vec:
        """A stop's place, with its height from the origin."""
        return over_ground(place, speed_mps, self.fence, self.limits) if self.follows else place

    def as_stop(self, point: Vec) -> Vec:
        """The reverse."""
        return at_height(point, self.ground.agl(point)) if self.follows else point

    @property
    def flyable(self) -> Fence:
        """The part of the fence that a flight may use."""
        return self.limits.flyable(self.fence)

    def state(self, vehicle: str, start: Start | None = None) -> StartState | None:
        """None where neither a site nor the mission says where it is."""
        if start and self.live:
            raise Refusal(
                "invalid_mission",
                f"The mission gives {vehicle} a start, which is only for offline checks.",
                "Leave it out: a live plan starts where the vehicle is.",
            )
        known = self.vehicles.get(vehicle)
        if self.vehicles and known is None:
            names = ", ".join(list(self.vehicles)[:30])
            raise Refusal(
                "unknown_vehicle", f"The site has no vehicle {vehicle!r}.", f"Use one of: {names}."
            )
        if start is None:
            return known
        position = self.ground.above((*start.east_north(self.frame), 0.0), start.alt_m)
        pad = known.pad if known else self.ground.under(position)
        endurance_s = known.endurance_s if known else DEFAULT_ENDURANCE_S
        return StartState(
            position, pad, ZERO, start.alt_m > 0, 1.0, endurance_s, ground=self.ground
        )

    def camera(self, vehicle: str) -> VehicleCamera:
        """For a mission that takes photos. With no site, it is the default site's."""
        camera = self.vehicles[vehicle].camera if self.vehicles else DEFAULT_CAMERA
        if camera is None:
            others = ", ".join([name for name, s in self.vehicles.items() if s.camera][:30])
            raise Refusal(
                "no_camera",
                f"The mission takes photos, and {vehicle} has no camera.",
                f"Use one of: {others}." if others else "Give it a `camera` in the site file.",
            )
        return camera

    def obstacles(self, own: Collection[str]) -> list[Reservation]:
        """The space of every vehicle but these: what it has reserved, or else where it idles."""
        reserved = [space for space in self.reservations if space.vehicle not in own]
        busy = {space.vehicle for space in reserved}
        return reserved + [
            self._idle(name, s)
            for name, s in self.vehicles.items()
            if name not in own and name not in busy
        ]

    def _idle(self, name: str, s: StartState) -> Reservation:
        if s.airborne:
            return Reservation.of_idle(name, s.start, s.velocity, self.limits, self.ground)
        return Reservation(name, (s.start,) * 3, radius_m=self.limits.parked_tolerance_m)


def first_origin(mission: Mission) -> SiteFrame | None:
    """The frame of a check without a site: at the mission's first latitude and longitude."""
    for position in positions_of(mission):
        if position.lat is not None and position.lon is not None:
            return SiteFrame(position.lat, position.lon)
    return None
