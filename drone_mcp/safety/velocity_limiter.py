"""Turns a stream of targets into motion from which the vehicle can always stop in time."""

import math
from collections.abc import Callable

from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.vectors import ZERO, Vec, add, capped, norm, scale, sub, unit
from drone_mcp.model.vehicle import BRAKE_MPS2, braking
from drone_mcp.motion.legs import CREEP_MPS
from drone_mcp.motion.trajectory import Motion
from drone_mcp.safety.targets import Target

# A velocity counts for this long. A position stands, since it was checked and ends at rest.
VELOCITY_LASTS_S = 0.3
_POSITION_GAIN = 1.0
_MAX_YAW_RATE = 1.5
# The speed is chosen for a little further on, so that slowing begins before it is forced.
_LOOK_AHEAD_S = 0.3
# Each guess at a safe speed that fails lies this much further below the last.
_WIDER = 1.3

CanStop = Callable[[Vec, Vec], bool]


class VelocityLimiter:
    """Every state that it reaches has passed `can_stop`, or lies on the stopping path of one."""

    def __init__(self, start: Motion, speed_mps: float, limits: Limits) -> None:
        self.motion = start
        self._speed_mps, self._limits = speed_mps, limits
        self._target, self._target_s = Target(), 0.0
        self._safe_mps = norm(start.velocity)

    def aim(self, now_s: float, target: Target) -> None:
        self._target, self._target_s = target, now_s

    def step(
        self, now_s: float, elapsed_s: float, can_stop: CanStop, throttle: float = 1
    ) -> Motion:
        position, velocity, _ = self.motion
        rate = self._limits.acceleration_mps2
        wanted = self._wanted(now_s)
        if throttle < 1:
            # Of the present speed: a share of a far higher target would let it go on speeding up.
            wanted = capped(wanted, max(throttle * norm(velocity), CREEP_MPS))
        wanted = self._slowed(wanted, rate * elapsed_s, can_stop)
        change = capped(sub(wanted, velocity), (rate if any(wanted) else BRAKE_MPS2) * elapsed_s)
        then = add(velocity, change)
        reached = add(position, add(velocity, then), elapsed_s / 2)
        if can_stop(reached, then):
            self.motion = Motion(reached, then, scale(change, 1 / elapsed_s))
        else:
            brake = braking(position, velocity)
            slowing = elapsed_s < brake.duration_s
            self.motion = brake.after(elapsed_s) if slowing else Motion(brake.end)
        return self.motion

    def yaw(self, now_s: float, elapsed_s: float, yaw_rad: float) -> float:
        target = self._target
        if target.yaw_rad is not None:
            return math.remainder(target.yaw_rad, math.tau)
        if target.yaw_rate and now_s - self._target_s <= VELOCITY_LASTS_S:
            turn = max(-_MAX_YAW_RATE, min(_MAX_YAW_RATE, target.yaw_rate)) * elapsed_s
            return math.remainder(yaw_rad + turn, math.tau)
        return yaw_rad

    def _wanted(self, now_s: float) -> Vec:
        target, limits = self._target, self._limits
        fresh = now_s - self._target_s <= VELOCITY_LASTS_S
        wanted = capped(target.velocity, self._speed_mps) if target.velocity and fresh else ZERO
        if target.position:
            offset = sub(target.position, self.motion.position)
            distance_m = norm(offset)
            approach_mps = math.sqrt(limits.acceleration_mps2 * distance_m)
            wanted = add(wanted, unit(offset), min(approach_mps, _POSITION_GAIN * distance_m))
        return capped(wanted, limits.speed_along(unit(wanted), self._speed_mps))

    def _slowed(self, wanted: Vec, step_mps: float, can_stop: CanStop) -> Vec:
        """The velocity, scaled down and never turned. The last tick's speed is the first guess."""
        position, direction = self.motion.position, unit(wanted)
        rate = self._limits.acceleration_mps2

        def safe(speed_mps: float) -> bool:
            velocity = scale(direction, speed_mps)
            gentle_stop = add(position, velocity, _LOOK_AHEAD_S + speed_mps / (2 * rate))
            ahead = add(position, velocity, _LOOK_AHEAD_S)
            return can_stop(ahead, velocity) and can_stop(gentle_stop, scale(velocity, 0.2))

        speed_mps = min(norm(wanted), self._safe_mps + step_mps)
        while speed_mps > 0 and not safe(speed_mps):
            speed_mps, step_mps = speed_mps - step_mps, step_mps * _WIDER
        self._safe_mps = speed_mps if speed_mps > 1e-6 else 0.0
        return scale(direction, self._safe_mps)
