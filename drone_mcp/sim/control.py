"""An autopilot's position control: a smooth reference, and a loop that follows it.

The same code serves the horizontal plane (complex numbers) and the vertical (floats).
"""

import math
from typing import Generic, NamedTuple, TypeVar

Axis = TypeVar("Axis", float, complex)


class Gains(NamedTuple):
    position_per_s: float
    velocity_per_s: float
    integral_per_s2: float
    max_speed_mps: float
    max_accel_mps2: float


def capped(value: Axis, limit: float) -> Axis:
    size = abs(value)
    return value * (limit / size) if size > limit else value


def closing_rate(error: Axis, gain_per_s: float, braking: float) -> Axis:
    """How fast to close an error: in proportion when near, and slowly enough to stop when far."""
    size, near = abs(error), braking / gain_per_s**2
    if size <= near:
        return error * gain_per_s
    return error * (math.sqrt(braking * (2.0 * size - near)) / size)


class Channel(Generic[Axis]):
    """Control of one axis. Each step: `shape` or `demand`, then `follow`."""

    def __init__(self, zero: Axis, gains: Gains, jerk_mps3: float) -> None:
        self._zero: Axis = zero
        self._gains, self._jerk_mps3 = gains, jerk_mps3
        self._integral: Axis = zero
        self._holds_position = True
        self.position: Axis = zero
        self.velocity: Axis = zero
        self.acceleration: Axis = zero

    def restart(self, position: Axis, velocity: Axis) -> None:
        """Begin a new reference from the vehicle's present motion."""
        self.position, self.velocity, self.acceleration = position, velocity, self._zero

    def rest(self, position: Axis) -> None:
        self.restart(position, self._zero)
        self._integral = self._zero

    def shape(
        self,
        position: Axis | None,
        velocity: Axis,
        acceleration: Axis,
        max_speed_mps: float,
        max_accel_mps2: float,
        dt: float,
    ) -> None:
        """Move the reference towards a target, within limits of speed, acceleration and jerk."""
        gain = min(self._jerk_mps3 / max_accel_mps2, 5.0)
        if position is not None:
            closing = closing_rate(position - self.position, gain / 2, max_accel_mps2 / 2)
            velocity = velocity + capped(closing, max_speed_mps)
        wanted = capped(
            closing_rate(velocity - self.velocity, gain, self._jerk_mps3), max_accel_mps2
        )
        self.acceleration += capped(wanted + acceleration - self.acceleration, self._jerk_mps3 * dt)
        self.position += (self.velocity + self.acceleration * (dt / 2)) * dt
        self.velocity += self.acceleration * dt
        self._holds_position = True

    def demand(self, position: Axis | None, velocity: Axis, acceleration: Axis) -> None:
        """Take a target as the reference, unsmoothed."""
        self._holds_position = position is not None
        if position is not None:
            self.position = position
        self.velocity, self.acceleration = velocity, acceleration

    def follow(self, position: Axis, velocity: Axis, dt: float) -> Axis:
        """The acceleration that brings a vehicle in this state onto the reference."""
        position_gain, velocity_gain, integral_gain, max_speed, max_accel = self._gains
        wanted = self.velocity
        if self._holds_position:
            wanted = wanted + (self.position - position) * position_gain
        error = capped(wanted, max_speed) - velocity
        push = self.acceleration + error * velocity_gain + self._integral
        if abs(push) > max_accel:
            return capped(push, max_accel)
        self._integral += error * (integral_gain * dt)
        return push
