"""Where the other vehicles are, and the space that they have claimed."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.site import Site
from drone_mcp.airspace.vectors import ZERO, Vec, add, at_height, norm
from drone_mcp.airspace.wind import MOST_WIND_MPS
from drone_mcp.model.heights import Reading, against_each_other
from drone_mcp.model.status import VehicleStatus
from drone_mcp.model.vehicle import braking_point, sweep_m
from drone_mcp.motion.ground import foot
from drone_mcp.motion.reservation import Reservation
from drone_mcp.refusal import Refusal
from drone_mcp.safety.lost import LOST_S, along_its_path, curtain, unheard, waits_out_a_gap

_UNKNOWN_CLAIM_M = 30.0
_EXTRAPOLATED_S = 0.5
_MOTION = ("east_m", "north_m", "alt_m", "east_mps", "north_mps", "up_mps", "ground_m")


class Obstacle(NamedTuple):
    space: Reservation
    # A vehicle itself, rather than its plans. However near it is, one may move away from it.
    body: bool


class Traffic:
    """One for each process, however many vehicles that serves."""

    def __init__(self, site: Site) -> None:
        self._site, self._limits, self._ground = site, site.limits, site.ground
        self._statuses = {
            v.name: VehicleStatus(
                v.name, east_m=v.pad[0], north_m=v.pad[1], alt_m=v.pad[2], ground_m=v.pad[2]
            )
            for v in site.vehicles
        }
        self._heard_s = dict.fromkeys(self._statuses, -math.inf)
        # How far off each one's place and paths may be, for having been packed for the radio.
        self.rounded_m = dict.fromkeys(self._statuses, 0.0)
        # Each one's place as east + north * 1j, and how far round that it may soon be.
        self._places = {v.name: (complex(*v.pad[:2]), 0.0) for v in site.vehicles}
        self._ever_located = dict.fromkeys(self._statuses, False)
        self._claims: dict[str, tuple[str, int, Reservation]] = {}
        self._ways_down: dict[str, Reservation] = {}
        # Worked out when first asked for, and dropped with the next news.
        self._bounds: dict[str, tuple[float, float, float, float]] = {}
        self._stopped: tuple[float, dict[str, list[VehicleStatus]]] = (math.nan, {})
        self._doubtful: tuple[float, list[str]] = (math.nan, [])
        self._curtains: dict[str, tuple[Reservation, Reservation, Reservation]] = {}
        self._heights: tuple[float, dict[str, Refusal]] = (-math.inf, {})

    @property
    def limits(self) -> Limits:
        return self._limits

    def declare_wind(self, wind_mps: float) -> None:
        """The others are blown about too, so the room that is kept round them grows."""
        if wind_mps != self._limits.wind.speed_mps and 0 <= wind_mps <= MOST_WIND_MPS:
            self._limits = self._site.limits_in(wind_mps)
            self._bounds.clear()
            for vehicle, way in self._ways_down.items():
                self._ways_down[vehicle] = replace(way, radius_m=self._room_m(vehicle))

    def update(self, now_s: float, status: VehicleStatus, rounded_m: float = 0.0) -> None:
        known = self._statuses.get(status.id)
        if known is None:
            return
        self.rounded_m[status.id] = rounded_m
        placed = status.located or (known.located and known.run_id == status.run_id)
        if not placed and self._ever_located[status.id]:
            # A node that has restarted knows less of its vehicle than we still do.
            status = replace(status, **{name: getattr(known, name) for name in _MOTION})
        if status.located and not known.located:
            self._heights = -math.inf, {}
        self._ever_located[status.id] |= status.located
        self._statuses[status.id], self._heard_s[status.id] = status, now_s
        place = complex(status.east_m, status.north_m)
        self._places[status.id] = place, sweep_m(status.velocity) + rounded_m
        self._bounds.pop(status.id, None)
        # A safety node that has restarted has none yet, while its vehicle node keeps the last.
        if status.way_down or not status.airborne or status.activity == "pilot":
            self.set_way_down(status.id, status.way_down)
        self._stopped, self._doubtful = (math.nan, {}), (math.nan, [])

    def set_way_down(self, vehicle: str, corners: tuple[Vec, ...]) -> None:
        known = self._ways_down.get(vehicle)
        if not corners:
            self._ways_down.pop(vehicle, None)
        elif known is None or known.path[:-1] != corners:
            path = (*corners, foot(self._ground, corners[-1]))
            self._ways_down[vehicle] = Reservation(vehicle, path, None, self._room_m(vehicle))
            self._bounds.pop(vehicle, None)

    def vouch_for(self, now_s: float, vehicles: Iterable[str]) -> None:
        """Someone else still hears them, and would say if they were near or lost."""
        self._heard_s.update(dict.fromkeys(vehicles, now_s))
        self._doubtful = math.nan, []

    def for_passing_on(self, now_s: float) -> Iterator[VehicleStatus]:
        """Everyone ever heard, as of now. A lost one keeps its run, by which its claim is known."""
        for name, last in self._statuses.items():
            if last.run_id:
                status = self.status(name, now_s)
                east_m, north_m, alt_m = self.position_now(status, now_s)
                yield replace(
                    status, run_id=last.run_id, east_m=east_m, north_m=north_m, alt_m=alt_m
                )

    def claim(self, run_id: str, number: int, space: Reservation) -> None:
        self._claims[space.vehicle] = run_id, number, space
        self._bounds.pop(space.vehicle, None)

    def has_claim(self, vehicle: str, run_id: str, number: int) -> bool:
        """That one, or a later one."""
        held = self._claims.get(vehicle)
        return held is not None and held[0] == run_id and held[1] >= number

    def status(self, vehicle: str, now_s: float) -> VehicleStatus:
        """A silent safety node's vehicle is unknown, at the place where it was last seen."""
        status, silent_s = self._statuses[vehicle], now_s - self._heard_s[vehicle]
        if silent_s <= LOST_S or not status.run_id:
            return status
        return unheard(status, silent_s, self._site)

    def statuses(self, now_s: float) -> list[VehicleStatus]:
        return [self.status(vehicle, now_s) for vehicle in self._statuses]

    def is_cut_off(self, vehicle: str, now_s: float) -> bool:
        """It has heard other vehicles, and now hears none of them."""
        heard_s = max((s for name, s in self._heard_s.items() if name != vehicle), default=now_s)
        return LOST_S < now_s - heard_s < math.inf

    def near(
        self, vehicle: str, point: Vec, reach_m: float, now_s: float, clear_m: float = math.inf
    ) -> Iterator[VehicleStatus]:
        """The others within reach over the ground, but for any whose sweep stays clear_m away."""
        here = complex(point[0], point[1])
        for name, (place, swept_m) in self._places.items():
            beside_m = abs(place - here)
            if beside_m < reach_m and not beside_m > clear_m + swept_m and name != vehicle:
                yield self.status(name, now_s)

    def position_now(self, status: VehicleStatus, now_s: float) -> Vec:
        age_s = min(now_s - self._heard_s[status.id], _EXTRAPOLATED_S) if status.located else 0.0
        return add(status.position, status.velocity, age_s)

    def least_flown(self, status: VehicleStatus, now_s: float) -> tuple[Vec, Vec]:
        """Its position and velocity, had it braked when it was last heard."""
        age_s = now_s - self._heard_s[status.id] + status.link_age_s
        rest = braking_point(status.position, status.velocity)
        if status.located and age_s * norm(status.velocity) < math.dist(status.position, rest):
            return add(status.position, status.velocity, age_s - status.link_age_s), status.velocity
        return rest, ZERO

    def stopped_in(self, mission_id: str, now_s: float) -> list[VehicleStatus]:
        """Its vehicles that were stopped or lost."""
        if self._stopped[0] != now_s:
            self._stopped = now_s, {}
            for status in self.statuses(now_s):
                if status.outcome in ("aborted", "failed"):
                    self._stopped[1].setdefault(status.mission_id, []).append(status)
        return self._stopped[1].get(mission_id, [])

    def has_broken(self, mission_id: str, now_s: float) -> bool:
        return not all(status.alone for status in self.stopped_in(mission_id, now_s))

    def spaces_of(self, status: VehicleStatus, now_s: float) -> list[Reservation]:
        """All that it takes up or has claimed, with the column that it will come down."""
        spaces = [obstacle.space for obstacle in self._obstacles_of(status, now_s)]
        rest = braking_point(status.position, status.velocity)
        column = (rest, foot(self._ground, rest))
        return [*spaces, Reservation(status.id, column, None, self._room_m(status.id))]

    def height_problem(self, vehicle: str, now_s: float) -> Refusal | None:
        """Whether its own height disagrees with the others' (rule 17)."""
        if now_s - self._heights[0] > 1:
            placed = (status for status in self.statuses(now_s) if status.located or status.armed)
            readings = (Reading(s.id, s.height_error_m, s.airborne) for s in placed)
            self._heights = now_s, against_each_other(self._site, readings)
        return self._heights[1].get(vehicle)

    def claims(self, now_s: float) -> list[Reservation]:
        """The space held now, with that of lost vehicles."""
        return [
            obstacle.space
            for status in self.statuses(now_s)
            for obstacle in self._obstacles_of(status, now_s)
            if not obstacle.body or _is_lost(status)
        ]

    def obstacles(self, vehicle: str, now_s: float) -> list[Obstacle]:
        others = (status for status in self.statuses(now_s) if status.id != vehicle)
        return [obstacle for status in others for obstacle in self._obstacles_of(status, now_s)]

    def blocker(
        self, obstacles: list[Obstacle], a: Vec, b: Vec, tolerance_m: float
    ) -> Reservation | None:
        """What the segment comes too near. Getting no nearer than at its start is allowed."""
        separation_m = self._limits.separation_m
        if not self._limits.overflight:
            a, b = at_height(a, 0.0), at_height(b, 0.0)
            obstacles = [Obstacle(space.ground_plan, body) for space, body in obstacles]
        for space, body in obstacles:
            needed_m = separation_m + tolerance_m + space.radius_m
            distance_m = space.distance(a, b, needed_m)
            if distance_m >= needed_m:
                continue
            start_m = space.distance(a, a)
            # No more slack than rounding needs, or many small steps would add up.
            if distance_m < start_m - 1e-9 or not (body or start_m >= separation_m):
                return space
        return None

    def in_the_way(
        self, vehicle: str, now_s: float, a: Vec, b: Vec, tolerance_m: float
    ) -> Reservation | None:
        """`blocker` among all the vehicle's obstacles, without building those that are far away."""
        near: list[Obstacle] = []
        for status in self._around(vehicle, now_s, a, b, tolerance_m):
            near += self._obstacles_of(status, now_s)
        return self.blocker(near, a, b, tolerance_m) if near else None

    def below(self, vehicle: str, now_s: float, top: Vec, margin_m: float) -> str | None:
        """A vehicle that is in the column under this point, or lost where it may be."""
        needed_m, ground = self._limits.separation_m + margin_m, foot(self._ground, top)
        for status in self._around(vehicle, now_s, top, top, margin_m):
            if lost := self.lost_space(status):
                if lost.blocks(top, ground, needed_m):
                    return status.id
                continue
            rounded_m = self.rounded_m[status.id]
            beside_m = math.dist(status.position[:2], top[:2]) - rounded_m
            if status.alt_m - rounded_m < top[2] - 1 and beside_m < needed_m:
                return status.id
        return None

    def when_all_stop(
        self, vehicle: str, mission_id: str, now_s: float, around: Vec | None = None
    ) -> list[Obstacle]:
        """What a way down has to avoid: the others' own, and the space of other missions."""
        obstacles: list[Obstacle] = []
        margin_m = self._limits.tolerance_m
        near = (
            self._around(vehicle, now_s, around, around, margin_m)
            if around
            else (status for status in self.statuses(now_s) if status.id != vehicle)
        )
        for status in near:
            way = self._ways_down.get(status.id)
            if not (way and status.located):
                obstacles += self._obstacles_of(status, now_s)
                continue
            obstacles.append(Obstacle(way, body=True))
            # A vehicle of the same mission stops too, and so gives up its path.
            if not (status.cleared and status.mission_id == mission_id):
                obstacles += (each for each in self._obstacles_of(status, now_s) if not each.body)
        return obstacles

    def out_of_control(self, vehicle: str, now_s: float) -> list[VehicleStatus]:
        """The others in the air that are lost, or under a pilot or a failsafe."""
        if self._doubtful[0] != now_s:
            names = [
                name
                for name, last in self._statuses.items()
                if not last.located
                or last.activity == "pilot"
                or now_s - self._heard_s[name] > LOST_S
            ]
            self._doubtful = now_s, names
        return [
            status
            for name in self._doubtful[1]
            if name != vehicle
            and (
                _is_lost(status := self.status(name, now_s))
                or (status.activity == "pilot" and status.airborne)
            )
            and not waits_out_a_gap(status, self._limits)
        ]

    def lost_spaces(self, status: VehicleStatus) -> list[Reservation]:
        """Where a lost vehicle may come down: under its stopping path, or by its way down."""
        lost, way = self.lost_space(status), self._ways_down.get(status.id)
        return [lost, way] if lost and way and len(way.path) > 2 else [lost] if lost else []

    def lost_space(self, status: VehicleStatus) -> Reservation | None:
        """A vehicle lost in the air stops somewhere ahead, and lands there unable to look."""
        if not _is_lost(status):
            return None
        limits, claim = self._limits, self._claim_of(status)
        motion, rounded_m = (status.position, status.velocity), self.rounded_m[status.id]
        straight = curtain(status.id, *motion, status.ground_m, limits, rounded_m)
        if not (claim and claim.path):
            return straight
        known = self._curtains.get(status.id)
        if not known or known[0] is not straight or known[1] is not claim:
            known = straight, claim, along_its_path(straight, status, claim.path, limits)
            self._curtains[status.id] = known
        return known[2]

    def _room_m(self, vehicle: str) -> float:
        return self._limits.tolerance_m + self.rounded_m[vehicle]

    def _claim_of(self, status: VehicleStatus) -> Reservation | None:
        run_id, number, claim = self._claims.get(status.id, ("", 0, None))
        current = run_id == self._statuses[status.id].run_id and number >= status.claim_number > 0
        return claim if current else None

    def _around(
        self, vehicle: str, now_s: float, a: Vec, b: Vec, tolerance_m: float
    ) -> Iterator[VehicleStatus]:
        """The others whose obstacles may come near this segment."""
        margin_m = self._limits.separation_m + tolerance_m
        west, east = (a[0], b[0]) if a[0] < b[0] else (b[0], a[0])
        south, north = (a[1], b[1]) if a[1] < b[1] else (b[1], a[1])
        west, east = west - margin_m, east + margin_m
        south, north = south - margin_m, north + margin_m
        for name, heard_s in self._heard_s.items():
            if name != vehicle:
                box = self._bounds.get(name) or self._measure_bounds(name)
                apart = box[0] > east or box[2] < west or box[1] > north or box[3] < south
                if not apart or now_s - heard_s > LOST_S:
                    yield self.status(name, now_s)

    def _measure_bounds(self, vehicle: str) -> tuple[float, float, float, float]:
        """A box on the ground that holds all of its obstacles until it is next heard, or lost."""
        status = self._statuses[vehicle]
        here, velocity = status.position, status.velocity
        farthest = braking_point(add(here, velocity, _EXTRAPOLATED_S), velocity)
        radius_m = self._room_m(vehicle) + _UNKNOWN_CLAIM_M * bool(status.claim_number)
        west, east = sorted((here[0], farthest[0]))
        south, north = sorted((here[1], farthest[1]))
        claim = self._claims.get(vehicle) if status.claim_number else None
        for space in (claim[2] if claim else None, self._ways_down.get(vehicle)):
            if space:
                bounds, radius_m = space.bounds, max(radius_m, space.radius_m)
                west, south = min(west, bounds[0]), min(south, bounds[1])
                east, north = max(east, bounds[2]), max(north, bounds[3])
        margin_m = radius_m if status.located else math.inf
        box = west - margin_m, south - margin_m, east + margin_m, north + margin_m
        self._bounds[vehicle] = box
        return box

    def _obstacles_of(self, status: VehicleStatus, now_s: float) -> Iterator[Obstacle]:
        claim = self._claim_of(status)
        if lost := self.lost_spaces(status):
            yield from (Obstacle(space, body=True) for space in lost)
            # It may be anywhere in a volume, and goes on along a path once a gap is over.
            if claim and (claim.volume or status.paused):
                yield Obstacle(claim, body=False)
            return
        position = self.position_now(status, now_s)
        path: tuple[Vec, ...] = (position, braking_point(position, status.velocity))
        radius_m = self._limits.tolerance_m
        if not (status.airborne or status.armed):
            # Its height is only noise, and a take-off beside it gets no nearer.
            path = (at_height(position, status.ground_m),) * 2
            radius_m = self._limits.parked_tolerance_m
        if claim:
            yield Obstacle(claim, body=False)
            radius_m = 0.0
        elif status.claim_number:
            radius_m = _UNKNOWN_CLAIM_M
        elif status.activity == "pilot":
            # A pilot or a failsafe lands without asking what is below.
            path = (*path, foot(self._ground, path[1]))
        radius_m += self.rounded_m[status.id]
        yield Obstacle(Reservation(status.id, path, radius_m=radius_m), body=True)


def _is_lost(status: VehicleStatus) -> bool:
    return not status.located and (status.alt_m - status.ground_m >= 0.5 or status.armed)
