"""What one vehicle is told of another: details that seldom change, and its motion in 12 bytes."""

import math
import struct
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from operator import attrgetter
from typing import Any

from drone_mcp.airspace.site import Site
from drone_mcp.airspace.vectors import ZERO, Vec, finite, norm
from drone_mcp.airspace.zone import Zone
from drone_mcp.fleet.downlink import pack_numbers, unpack_numbers
from drone_mcp.model.status import VehicleStatus
from drone_mcp.model.vehicle import BRAKE_MPS2, braking_point
from drone_mcp.motion.reservation import Reservation

# All that a safety node asks of another vehicle, besides its motion.
DETAILS = ["located", "armed", "airborne", "activity", "claim_number"]
DETAILS += ["mission_id", "outcome", "cause", "alone", "paused"]
_details_of = attrgetter(*DETAILS)
_LAST_SEEN = ["east_m", "north_m", "alt_m", "east_mps", "north_mps", "up_mps"]
_LAST_SEEN += ["ground_m", "way_down"]

# A position is sent modulo 204.8 m, and read as the one nearest to a point that comes with it.
NEAR_M = 100.0
_STEP_M, _STEP_MPS, _STEP_S, _WAY_STEP_M, _WAY_UP_M = 0.025, 1 / 32, 0.05, 0.125, 0.5
# Position, velocity, the age of its telemetry, and its way down from where it would stop.
_BITS = (13, 13, 13, 10, 10, 9, 3, 7, 7, 3)
_SIZE = sum(_BITS) // 8
_NO_WAY = -4
# One on the ground adds its height's error, and how far its ground is above the site's.
_STANDING = struct.Struct("<ee")
_CLAIM_STEP_M = 0.01


def rounding_m(velocity: Vec) -> float:
    """The most by which rounding moves a point of its way down, or of its stopping path."""
    # Half a second of extrapolation, and as long again before it brakes.
    ahead_s = 1.0 + norm(velocity) / BRAKE_MPS2
    return max(math.sqrt(3) / 2 * (_STEP_M + _STEP_MPS * ahead_s), _WAY_STEP_M / math.sqrt(2))


def details_of(status: VehicleStatus, site: Site) -> list[Any]:
    more: dict[str, Any] = {}
    if not status.located:
        # It stays where it was last seen. Its age counts once, half way through its wait.
        half_s = site.limits.land_after_s / 2
        more = {name: getattr(status, name) for name in _LAST_SEEN}
        more["link_age_s"] = half_s if status.link_age_s >= half_s else 0.0
    elif status.airborne:
        more = {"ground_m": round(_ground_offset(status, site), 2)}
    if (status.airborne or not status.located) and math.isfinite(status.height_error_m):
        more["height_error_m"] = round(status.height_error_m, 3)
    return [_details_of(status), more]


def pack_motion(status: VehicleStatus, position: Vec, site: Site) -> bytes | None:
    """Of a located vehicle that is now at `position`. None for what these bits cannot hold."""
    way = status.way_down
    if len(way) > 1 or not finite(*position, *status.velocity, status.link_age_s):
        return None
    x, y, z = (round(each / _STEP_M) for each in position)
    u, v, w = (round(each / _STEP_MPS) for each in status.velocity)
    aside = 0, 0, _NO_WAY
    if way:
        rest = _rest((x, y, z), (u, v, w))
        east, north = (round((way[0][k] - rest[k]) / _WAY_STEP_M) for k in (0, 1))
        # Its column may begin higher than it does, and never lower.
        aside = east, north, max(math.ceil((way[0][2] - rest[2]) / _WAY_UP_M), _NO_WAY + 1)
    age = math.ceil(status.link_age_s / _STEP_S - 1e-6) - 4
    packed = 0
    for index, (value, bits) in enumerate(zip((x, y, z, u, v, w, age, *aside), _BITS, strict=True)):
        if index > 2 and not -(1 << bits - 1) <= value < 1 << bits - 1:
            return None
        packed = packed << bits | value & (1 << bits) - 1
    if status.airborne:
        return packed.to_bytes(_SIZE)
    if abs(status.height_error_m) > 16 or abs(offset_m := _ground_offset(status, site)) > 16:
        return None
    return packed.to_bytes(_SIZE) + _STANDING.pack(status.height_error_m, offset_m)


def pack_unusual(status: VehicleStatus, position: Vec) -> bytes:
    east_m, north_m, alt_m = position
    return pack_numbers(replace(status, east_m=east_m, north_m=north_m, alt_m=alt_m))


class Neighbour:
    """The reader's side, for one other vehicle."""

    def __init__(self, name: str, run_id: str, details: Sequence[Any], site: Site) -> None:
        """A lost one keeps its `run_id`, by which its claim is known."""
        values, more = details
        self._site, self._more = site, more
        self._known = {"id": name, "run_id": run_id, **dict(zip(DETAILS, values, strict=True))}

    def last_seen(self) -> VehicleStatus | None:
        """For one that is not located, of which no motion is sent."""
        if self._known["located"]:
            return None
        way = tuple(map(tuple, self._more["way_down"]))
        return VehicleStatus(**self._known, **self._more | {"way_down": way})

    def read_motion(self, data: bytes, at: int, near: Vec) -> tuple[VehicleStatus, int]:
        (packed,), at = struct.unpack_from(f"{_SIZE}s", data, at), at + _SIZE
        number, values = int.from_bytes(packed), []
        for bits, middle in zip(_BITS[::-1], (*[0.0] * 7, *near[::-1]), strict=True):
            lowest = round(middle / _STEP_M) - (1 << bits - 1)
            values.append(lowest + (number - lowest) % (1 << bits))
            number >>= bits
        up, north, east, age, w, v, u, z, y, x = values
        way: tuple[Vec, ...] = ()
        if up != _NO_WAY:
            a, b, c = _rest((x, y, z), (u, v, w))
            way = ((a + east * _WAY_STEP_M, b + north * _WAY_STEP_M, c + up * _WAY_UP_M),)
        if self._known["airborne"]:
            error_m, offset_m = self._more.get("height_error_m", math.nan), self._more["ground_m"]
        else:
            (error_m, offset_m), at = _STANDING.unpack_from(data, at), at + _STANDING.size
        status = VehicleStatus(
            **self._known,
            east_m=x * _STEP_M,
            north_m=y * _STEP_M,
            alt_m=z * _STEP_M,
            east_mps=u * _STEP_MPS,
            north_mps=v * _STEP_MPS,
            up_mps=w * _STEP_MPS,
            link_age_s=(age + 4) * _STEP_S,
            way_down=way,
            ground_m=self._site.ground.height_at(x * _STEP_M, y * _STEP_M) + offset_m,
            height_error_m=error_m,
        )
        return status, at

    def read_unusual(self, data: bytes, at: int) -> tuple[VehicleStatus, int]:
        numbers, _, at = unpack_numbers(data, at)
        return VehicleStatus(**self._known, **numbers), at


def claim_entry(run_id: str, number: int, space: Reservation) -> list[Any]:
    """Its corners in centimetres, each counted from the one before, which compresses well."""
    corners = [[round(x / _CLAIM_STEP_M) for x in corner] for corner in (ZERO, *space.path)]
    steps = [b[k] - a[k] for a, b in pairwise(corners) for k in range(3)]
    radius = math.ceil(space.radius_m / _CLAIM_STEP_M) + bool(space.path)
    return [run_id, number, radius, steps, space.volume and space.volume.to_json()]


def claim_from(vehicle: str, entry: Sequence[Any]) -> tuple[str, int, Reservation]:
    run_id, number, radius, steps, volume = entry
    axes = ([x * _CLAIM_STEP_M for x in accumulate(steps[k::3])] for k in range(3))
    path = tuple((x, y, z) for x, y, z in zip(*axes, strict=True))
    zone = Zone.from_json(volume) if volume else None
    return run_id, number, Reservation(vehicle, path, zone, radius * _CLAIM_STEP_M)


def _rest(steps: tuple[int, int, int], speeds: tuple[int, int, int]) -> Vec:
    (x, y, z), (u, v, w) = steps, speeds
    position = x * _STEP_M, y * _STEP_M, z * _STEP_M
    return braking_point(position, (u * _STEP_MPS, v * _STEP_MPS, w * _STEP_MPS))


def _ground_offset(status: VehicleStatus, site: Site) -> float:
    return status.ground_m - site.ground.height_at(status.east_m, status.north_m)
