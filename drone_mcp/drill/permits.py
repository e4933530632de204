"""What the judge holds that a vehicle may do. Each permit names what is wrong, or nothing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.terrain import FLAT, Terrain
from drone_mcp.airspace.vectors import Vec
from drone_mcp.drill.hills import MODEL_ERROR_M
from drone_mcp.drill.oracle import Gauge, Prism, nearest_on

# PX4 catches up with its setpoint by flying this much faster than it.
_OVERSPEED_MPS = 1.5
_LIFT_OFF_M, BOUNCE_M = 4.5, 0.3
_SIDESTEP_M, _ON_PAD_M = 30.0, 3.0
_BRAKING_S = 8.0
# The autopilot flies by itself below this height over a pad, on a hill too.
_PAD_TOP_M = 10.0
# On a slope like this, the terrain file may have the ground too steep to land on.
_SLOPING_DEG = 6.0


@dataclass
class OnRoute:
    path: Sequence[Vec]  # from the preview
    speed_mps: float
    tolerance_m: float
    mates: Sequence[str]  # its mission's vehicles
    gust_m: float = 0.0  # the room to its sides that the declared wind adds
    pad_room_m: float = 0.0  # and that round its lift-off and its touchdown
    curved: bool = False
    _leg: int = 0  # where it last was

    def objection(self, now_s: float, position: Vec, speed_mps: float) -> str:
        if self._off(self._leg, position) > self.tolerance_m and not self._at_an_end(position):
            off_m, self._leg = min((self._off(n, position), n) for n in range(len(self.path)))
            if off_m > self.tolerance_m:
                return f"{off_m:.1f} m off its approved path"
        return _too_fast(speed_mps, self.speed_mps)

    def _off(self, leg: int, position: Vec) -> float:
        on = nearest_on(self.path[max(leg - 1, 0)], self.path[leg], position)
        beside_m = max(math.dist(on[:2], position[:2]) - self.gust_m, 0.0)
        return math.hypot(beside_m, on[2] - position[2])

    def _at_an_end(self, position: Vec) -> bool:
        return any(
            math.dist(end[:2], position[:2]) < self.pad_room_m and position[2] < end[2] + _PAD_TOP_M
            for end in (self.path[0], self.path[-1])
        )


@dataclass
class Steered:
    """An envelope, or without a volume the fence alone."""

    source: str
    speed_mps: float
    volume: Sequence[Prism] = ()
    until_s: float = math.inf

    def objection(self, now_s: float, position: Vec, speed_mps: float) -> str:
        return _outside(self._gauge, position) or _too_fast(speed_mps, self.speed_mps)

    @cached_property
    def _gauge(self) -> Gauge:
        return Gauge(self.volume)


@dataclass
class NoClearance:
    """No clearance: it may brake, hover and come down. Only a land or a return lets it travel."""

    limits: Limits
    pad: Vec
    since_s: float
    anchor: Vec
    reach_m: float = 0.0
    ceiling_m: float = BOUNCE_M
    volume: Sequence[Prism] = ()  # the envelope that it may not leave either
    sent_down_at: Vec | None = None  # where it was last told to land or return
    braked: bool = False
    from_free_ground_m: float = 0.0  # how far that was above a zone
    speed_mps: float = 0.0  # where it may fly its way down faster than the cruise speed
    ground: Terrain = FLAT
    unreachable: bool = False  # left alone, an autopilot dips and comes back to its last height
    last_mps: float = 0.0  # at which its clearance ended
    _away_m: float = 0.0  # from the anchor, when it was last seen

    def send_down(self, position: Vec, from_free_ground_m: float, inside: bool = False) -> None:
        self.sent_down_at, self.volume = position, self.volume if inside else ()
        self.from_free_ground_m = max(self.from_free_ground_m, from_free_ground_m)

    def after(
        self, now_s: float, position: Vec, velocity: Vec, top_mps: float, volume: Sequence[Prism]
    ) -> "NoClearance":
        """For the same vehicle, when a clearance ends in this state."""
        limits, across_mps = self.limits, math.hypot(*velocity[:2])
        # Twice, since it may be off its setpoint to one side now, and to the other later.
        reach_m = limits.stopping_distance(across_mps) + 2 * limits.tolerance(top_mps)
        reach_m += 2 * limits.wind.gust_m + limits.wind.lift_off_m
        rise_m = limits.stopping_distance(max(velocity[2], 0.0)) + 2 * limits.tolerance_m
        ceiling_m = max(position[2] + rise_m, self.ground.height_at(*position[:2]) + _LIFT_OFF_M)
        bounds = position, reach_m, ceiling_m, volume
        return NoClearance(
            limits, self.pad, now_s, *bounds, ground=self.ground, last_mps=across_mps
        )

    def objection(self, now_s: float, position: Vec, speed_mps: float) -> str:
        braked = now_s - self.since_s > _BRAKING_S
        ground_m = self.ground.height_at(*position[:2])
        aloft = position[2] - ground_m > 1e-6
        if position[2] > self.ceiling_m and not (aloft and self._clears_hills(position)):
            return f"climbing to {position[2]:.1f} m with no clearance"
        if braked and not self.unreachable:
            spare_m = 2 * self.limits.tolerance_m if aloft else BOUNCE_M
            lowest_m = ground_m + self.limits.min_alt_m * aloft
            # The ceiling follows a descent, and not the wander of a height estimate in a hover.
            ceiling_m = max(position[2], lowest_m) + spare_m
            if not (self.braked and aloft) or ceiling_m < self.ceiling_m - spare_m:
                self.ceiling_m = min(self.ceiling_m, ceiling_m)
        self.braked = braked
        before_m, self._away_m = self._away_m, math.dist(position[:2], self.anchor[:2])
        beyond_m = self._away_m - self.reach_m
        if beyond_m > 0 and not self.sent_down_at:
            return f"{beyond_m:.1f} m beyond its stopping distance with no clearance"
        aside_m = math.dist(position[:2], (self.sent_down_at or self.anchor)[:2]) - self.reach_m
        aside_m -= 2 * self.from_free_ground_m
        astray = not aloft and aside_m > _SIDESTEP_M and math.dist(position, self.pad) > _ON_PAD_M
        if astray and not self._stopped_on_a_slope:
            return "landing neither at home nor near its stop"
        allowed_mps = max(self.limits.cruise_speed_mps, self.speed_mps)
        # Left alone, ArduCopter overshoots its last setpoint and flies back: 10.5 s from 8.2 m/s.
        back_by_s = self.since_s + _BRAKING_S + self.last_mps / self.limits.braking_mps2
        if self.unreachable and now_s < back_by_s and self._away_m < before_m:
            allowed_mps = max(allowed_mps, self.last_mps)
        too_fast = _too_fast(speed_mps, allowed_mps) if braked else ""
        return (_outside(Gauge(self.volume), position) if self.volume else "") or too_fast

    def _clears_hills(self, position: Vec) -> bool:
        """A return or a landing may climb, though no more than the highest ground calls for."""
        limits = self.limits
        room_m = limits.min_clearance_m + MODEL_ERROR_M + 2 * limits.tolerance(limits.max_speed_mps)
        sent_down = self.sent_down_at is not None and not self.ground.flat
        return sent_down and position[2] <= self.ground.highest_m + room_m

    @property
    def _stopped_on_a_slope(self) -> bool:
        east_m, north_m, _ = self.sent_down_at or self.anchor
        return self.ground.slope_deg(east_m, north_m, _SIDESTEP_M / 2) > _SLOPING_DEG


Permit = OnRoute | Steered | NoClearance


def _outside(volume: Gauge, position: Vec) -> str:
    room_m = volume.room(position)
    return f"{-room_m:.2f} m outside its envelope" if room_m < 0 else ""


def _too_fast(speed_mps: float, allowed_mps: float) -> str:
    fast = speed_mps > allowed_mps + _OVERSPEED_MPS
    return f"flying at {speed_mps:.1f} m/s, where {allowed_mps:.1f} is allowed" if fast else ""
