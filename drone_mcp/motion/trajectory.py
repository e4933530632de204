"""Motion as segments of constant acceleration, which is what gets previewed and flown."""

import bisect
import math
import struct
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple, Self

from drone_mcp.airspace.vectors import ZERO, Vec, add, dot, norm, scale, sub, unit

# How far a curve may lie from the straight lines that stand for it.
CHORD_M = 0.05
_PACK = struct.Struct("12d").pack


class Motion(NamedTuple):
    position: Vec
    velocity: Vec = ZERO
    acceleration: Vec = ZERO


class Segment(NamedTuple):
    """The straight line from `position` to `end`, or in a turn a piece of a parabola."""

    start_s: float
    duration_s: float
    position: Vec
    velocity: Vec = ZERO
    acceleration: Vec = ZERO
    # The top speed of its leg. Tracking error outlasts a slow-down, so this sets the tolerance.
    pace_mps: float = 0.0

    def after(self, elapsed_s: float) -> Motion:
        # Spelt out, since every setpoint comes by here several times.
        _, _, (x, y, z), (vx, vy, vz), acceleration, _ = self
        (ax, ay, az), half_s = acceleration, elapsed_s / 2
        ux, uy, uz = vx + ax * elapsed_s, vy + ay * elapsed_s, vz + az * elapsed_s
        position = x + (vx + ux) * half_s, y + (vy + uy) * half_s, z + (vz + uz) * half_s
        return Motion(position, (ux, uy, uz), acceleration)

    @property
    def end_s(self) -> float:
        return self.start_s + self.duration_s

    @property
    def end(self) -> Vec:
        return self.after(self.duration_s).position

    @property
    def top_mps(self) -> float:
        """Its own, which it has at one of its ends."""
        return max(
            norm(self.velocity), norm(add(self.velocity, self.acceleration, self.duration_s))
        )

    @property
    def curved(self) -> bool:
        """So is one that turns back along its own line."""
        if self.acceleration == ZERO or self.velocity == ZERO:
            return False
        (vx, vy, vz), (ax, ay, az) = self.velocity, self.acceleration
        return (
            math.hypot(vy * az - vz * ay, vz * ax - vx * az, vx * ay - vy * ax) > 1e-9
            or dot(self.velocity, add(self.velocity, self.acceleration, self.duration_s)) < -1e-9
        )

    @property
    def bulge_m(self) -> float:
        """It stays this near to the line between its ends."""
        return norm(self.acceleration) * self.duration_s**2 / 8 if self.curved else 0.0

    def part(self, from_s: float, to_s: float) -> "Segment":
        """Between two times since its start."""
        return Segment(self.start_s + from_s, to_s - from_s, *self.after(from_s), self.pace_mps)

    def chords(self) -> list["Segment"]:
        """Its parts, none of which bulges by more than CHORD_M."""
        count = math.ceil(math.sqrt(self.bulge_m / CHORD_M))
        if count < 2:
            return [self]
        step_s = self.duration_s / count
        return [self.part(k * step_s, (k + 1) * step_s) for k in range(count)]


class Trajectory:
    """Segments end to end from time 0. It rests at its last point for ever after."""

    def __init__(self, segments: Iterable[Segment]) -> None:
        self.segments = tuple(segments)
        self._starts = [segment.start_s for segment in self.segments]

    @classmethod
    def chain(cls, segments: Iterable[Segment]) -> Self:
        """Times the segments one after another, whatever their own start_s."""
        timed, clock_s = [], 0.0
        for segment in segments:
            timed.append(Segment(clock_s, *segment[1:]))
            clock_s += segment.duration_s
        return cls(timed)

    @classmethod
    def from_numbers(cls, numbers: Sequence[float]) -> Self:
        rows = (numbers[i : i + 12] for i in range(0, len(numbers), 12))
        return cls(
            Segment(r[0], r[1], (r[2], r[3], r[4]), (r[5], r[6], r[7]), (r[8], r[9], r[10]), r[11])
            for r in rows
        )

    def to_numbers(self) -> list[float]:
        """Twelve for each segment, in the order of its fields."""
        return list(struct.unpack(f"{12 * len(self.segments)}d", self.packed))

    @cached_property
    def packed(self) -> bytes:
        """The same numbers as doubles. Deconfliction, overflight and the digest all read them."""
        return pack(self.segments)

    @property
    def duration_s(self) -> float:
        return self.segments[-1].end_s

    @property
    def start(self) -> Vec:
        return self.segments[0].position

    @cached_property
    def end(self) -> Vec:
        return self.segments[-1].end

    def segment_at(self, time_s: float) -> Segment:
        return self.segments[max(bisect.bisect_right(self._starts, time_s) - 1, 0)]

    def at(self, time_s: float) -> Motion:
        if time_s >= self.duration_s:
            return Motion(self.end)
        segment = self.segment_at(time_s)
        return segment.after(max(time_s - segment.start_s, 0.0))

    def from_time(self, time_s: float) -> Self:
        """What is left of it, on the same clock."""
        now = self.segment_at(time_s)
        rest = Segment(time_s, max(now.end_s - time_s, 0.0), *self.at(time_s), now.pace_mps)
        return type(self)([rest, *(s for s in self.segments if s.start_s > time_s)])

    @cached_property
    def chords(self) -> tuple[Segment, ...]:
        """The same motion, in segments that are straight to within CHORD_M."""
        if not self.bulge_m:
            return self.segments
        return tuple(part for segment in self.segments for part in segment.chords())

    @cached_property
    def bulge_m(self) -> float:
        return CHORD_M if any(segment.curved for segment in self.segments) else 0.0

    @cached_property
    def path(self) -> tuple[Vec, ...]:
        """The start, every corner and the end. A curve lies within `bulge_m` of it."""
        corners, heading = [self.start], ZERO
        for segment in self.chords:
            end = segment.end
            if math.dist(end, corners[-1]) < 1e-6:
                continue
            direction = unit(sub(end, segment.position))
            if math.dist(direction, heading) < 1e-6:
                corners.pop()
            corners.append(end)
            heading = direction
        return tuple(corners)

    @property
    def length_m(self) -> float:
        return sum(map(math.dist, self.path, self.path[1:]), 0.0)


def pack(segments: Iterable[Segment]) -> bytes:
    """Several times as fast as numpy's conversion."""
    return b"".join(
        [
            _PACK(t, dt, x, y, z, vx, vy, vz, ax, ay, az, pace_mps)
            for t, dt, (x, y, z), (vx, vy, vz), (ax, ay, az), pace_mps in segments
        ]
    )


def wait(position: Vec, duration_s: float) -> Segment:
    return Segment(0.0, duration_s, position)


def glide(start: Vec, end: Vec, duration_s: float) -> Segment:
    """Stands for what the autopilot flies by itself: a lift-off or a touchdown."""
    return Segment(0.0, duration_s, start, scale(sub(end, start), 1 / duration_s))
