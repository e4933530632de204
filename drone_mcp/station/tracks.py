"""What the vehicles really flew, from telemetry."""

import math
import threading
from collections import defaultdict, deque
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from drone_mcp.airspace.vectors import Vec, finite
from drone_mcp.api.schemas import TrackPoint
from drone_mcp.model.status import VehicleStatus
from drone_mcp.planning.preview import Approach, Place, figure
from drone_mcp.station.secret import storable

_TRAIL_POINTS = 400
_TRAIL_STEP_M = 0.5
_TRACK_STEP_M = 0.1
_TRACK_STEP_S = 2.0
# Over a longer gap in the samples, a straight line says nothing of where a vehicle was.
_LONGEST_GAP_S = 1.0


def _point(time_s: float, status: VehicleStatus) -> TrackPoint:
    east_m, north_m, alt_m = (round(x, 2) for x in status.position)
    return round(time_s, 2), east_m, north_m, alt_m


def _is_placed(status: VehicleStatus) -> bool:
    return status.located and finite(*status.position)


def is_heard(status: VehicleStatus) -> bool:
    return status.located or status.activity != "unknown"


class Sample(NamedTuple):
    """Stored as a list, so new fields go at the end. The oldest have only the first four."""

    time_s: float
    east_m: float
    north_m: float
    alt_m: float
    located: bool = True  # or else its position, velocity and heading say nothing
    at: float | None = None  # wall time
    velocity: Vec | None = None
    heading_deg: float | None = None
    ground_m: float | None = None
    battery: float | None = None
    armed: bool | None = None
    mode: str = ""
    activity: str = ""
    clearance: str = ""  # the id of the mission that it was cleared for

    @property
    def position(self) -> Vec:
        return self.east_m, self.north_m, self.alt_m

    @property
    def point(self) -> TrackPoint:
        return self.time_s, self.east_m, self.north_m, self.alt_m

    def wall_time(self, started_at: float) -> float:
        return self.at or started_at + self.time_s


class Sampler:
    """Keeps a vehicle's status when it has moved or changed its state, and else now and then."""

    def __init__(self) -> None:
        self._last: Sample | None = None
        self._state: object = None
        self._kept: list[Sample] = []

    def add(self, time_s: float, at: float | None, status: VehicleStatus) -> None:
        placed, last = _is_placed(status), self._last
        clearance = status.mission_id if status.cleared else ""
        state = status.armed, storable(status.mode), status.activity, clearance
        if (
            last is None
            or (placed, state) != self._state
            or time_s - last.time_s >= _TRACK_STEP_S
            or (placed and math.dist(last.position, status.position) >= _TRACK_STEP_M)
        ):
            east, north, up = (round(x, 2) for x in status.velocity)
            self._state = placed, state
            self._last = Sample(
                *(_point(time_s, status) if placed else (round(time_s, 2), 0.0, 0.0, 0.0)),
                placed,
                at,
                (east, north, up) if finite(east, north, up) else None,
                figure(status.heading_deg, 1),
                figure(status.ground_m, 2),
                figure(status.battery, 3),
                *state,
            )
            self._kept.append(self._last)

    def take(self) -> list[Sample]:
        kept, self._kept = self._kept, []
        return kept


def points_of(samples: Mapping[str, Sequence[Sample]]) -> dict[str, list[TrackPoint]]:
    return {vehicle: [s.point for s in own if s.located] for vehicle, own in samples.items()}


class TrailRecorder:
    """Each vehicle's last stretch of flight, whether or not it had a mission."""

    def __init__(self) -> None:
        self._points: dict[str, deque[TrackPoint]] = defaultdict(
            lambda: deque(maxlen=_TRAIL_POINTS)
        )

    def add(self, time_s: float, vehicles: Sequence[VehicleStatus]) -> None:
        for status in vehicles:
            if status.airborne and _is_placed(status):
                trail = self._points[status.id]
                if not trail or math.dist(trail[-1][1:], status.position) >= _TRAIL_STEP_M:
                    trail.append(_point(time_s, status))

    def snapshot(self) -> dict[str, list[TrackPoint]]:
        return {vehicle: list(trail.copy()) for vehicle, trail in self._points.copy().items()}


class Recording:
    """One mission's tracks and figures. Its times count from the dispatch, on ROS time."""

    def __init__(self, mission_id: str, vehicles: Collection[str]) -> None:
        self._mission_id = mission_id
        self._vehicles = frozenset(vehicles)
        self._lock = threading.Lock()
        self._start_s: float | None = None
        self._before: tuple[float, NDArray[np.float64]] | None = None
        self._samplers = {vehicle: Sampler() for vehicle in vehicles}
        self._closest: Approach | None = None
        self._closest_m = math.inf
        self._mission_time_s = 0.0
        self._times_s: dict[str, float] = {}  # each vehicle's own, for a remainder
        self._completed: set[str] = set()
        self._tracking_error_m = 0.0

    def add(
        self, time_s: float, vehicles: Sequence[VehicleStatus], at: float | None = None
    ) -> None:
        if self._start_s is None:
            self._start_s = time_s
        time_s -= self._start_s
        own = [index for index, status in enumerate(vehicles) if status.id in self._vehicles]
        with self._lock:
            for status in (vehicles[index] for index in own):
                self._follow(status)
                if is_heard(status):
                    self._samplers[status.id].add(time_s, at, status)
            if len(vehicles) > 1:
                self._measure(time_s, vehicles, own)

    def take_samples(self) -> dict[str, list[Sample]]:
        with self._lock:
            return {name: kept for name, one in self._samplers.items() if (kept := one.take())}

    def take_unsaved(self) -> dict[str, list[TrackPoint]]:
        return points_of(self.take_samples())

    def figures(self) -> dict[str, Any]:
        return {
            "mission_time_s": round(self._mission_time_s, 2),
            "vehicle_times_s": self._times_s.copy(),
            "completed": sorted(self._completed.copy()),
            "max_tracking_error_m": round(self._tracking_error_m, 2),
            "closest_approach": self._closest and self._closest.model_dump(),
        }

    def _follow(self, status: VehicleStatus) -> None:
        if status.mission_id == self._mission_id:
            self._mission_time_s = max(self._mission_time_s, status.mission_time_s)
            self._times_s[status.id] = max(self._times_s.get(status.id, 0.0), status.mission_time_s)
            if status.outcome == "completed":
                self._completed.add(status.id)
            if status.cleared and math.isfinite(status.tracking_error_m):
                self._tracking_error_m = max(self._tracking_error_m, status.tracking_error_m)

    def _measure(self, time_s: float, vehicles: Sequence[VehicleStatus], own: list[int]) -> None:
        """The least distance since the sample before, with each vehicle moving in a line."""
        places = np.array([s.position if _is_placed(s) else (math.nan,) * 3 for s in vehicles])
        before_s, before = self._before or (time_s, places)
        self._before = time_s, places
        moves = (places if time_s - before_s > _LONGEST_GAP_S else before) - places
        # Only pairs that were near enough to set a new low are worked out.
        reach_m = self._closest_m + 2 * np.linalg.norm(np.nan_to_num(moves), axis=1).max()
        near = sum((axis[own, None] - axis) ** 2 for axis in places.T) <= np.square(reach_m)
        near[range(len(own)), own] = False
        rows, others = near.nonzero()
        if not len(rows):
            return
        ours = np.array(own)[rows]
        apart, back = places[ours] - places[others], np.nan_to_num(moves[ours] - moves[others])
        share = np.clip(-(apart * back).sum(1) / np.maximum((back * back).sum(1), 1e-12), 0, 1)
        distances = np.linalg.norm(apart + share[:, None] * back, axis=1)
        pair = int(distances.argmin())
        if distances[pair] < self._closest_m:
            self._closest_m = float(distances[pair])
            first = vehicles[ours[pair]]
            self._closest = Approach(
                vehicles=[first.id, vehicles[others[pair]].id],
                distance_m=round(self._closest_m, 2),
                time_s=round(time_s - float(share[pair]) * (time_s - before_s), 2),
                position=Place.of(first.position),
            )
