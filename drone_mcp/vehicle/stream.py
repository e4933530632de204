"""The setpoints that go to MAVROS, in its local frame."""

import math

from drone_mcp.airspace.vectors import Vec, add, at_height, capped, dot, norm
from drone_mcp.model.vehicle import LEVEL_MPS, SAME_HEIGHT_M, braking
from drone_mcp.motion.trajectory import Motion, Segment
from drone_mcp.vehicle.autopilots.base import Link
from drone_mcp.vehicle.telemetry import Telemetry

# Long enough to brake. After it the stream stops, or PX4 would fly back to it with the link.
BLIND_S = 3.0
# An autopilot flies on with its last setpoint for this long, acceleration and all.
_LEFT_ALONE_S = 1.0
_HARMLESS_MPS = 0.5


class SetpointStream:
    """It plays one segment, and then that segment's end for as long as it is asked to send."""

    def __init__(self, link: Link, telemetry: Telemetry, drag_per_s: float = 0.0) -> None:
        self.now_s = self.sent_s = self._began_s = 0.0
        self.yaw_rad = math.nan
        self._link, self._seen, self._drag_per_s = link, telemetry, drag_per_s
        self._playing: Segment | None = None
        self._against_drag = True
        self._slows_from_mps = _HARMLESS_MPS

    @property
    def on(self) -> bool:
        return self._playing is not None

    @property
    def reference(self) -> Motion:
        """Where it is told to be; with no stream, where it is."""
        playing, time_s = self._playing, self.now_s - self._began_s
        if playing is None:
            return Motion(self._seen.local)
        if time_s >= playing.end_s:
            return Motion(playing.end)
        if time_s <= playing.start_s:
            return Motion(*playing[2:5])
        return playing.after(time_s - playing.start_s)

    @property
    def in_site_frame(self) -> Vec:
        return add(self.reference.position, self._seen.local_origin)

    def play(self, segment: Segment, against_drag: bool = True) -> None:
        self._playing, self._began_s, self._against_drag = segment, self.now_s, against_drag
        self.send()

    def brake(self) -> None:
        """Holding the present position would make it overshoot and fly back."""
        here, velocity = self._seen.local, self._seen.velocity
        told, told_velocity, _ = self.reference
        # The height that it was told stays, or stop after stop would add up the estimate's error.
        if self.on and abs(told_velocity[2]) < LEVEL_MPS and abs(told[2] - here[2]) < SAME_HEIGHT_M:
            here, velocity = at_height(here, told[2]), at_height(velocity, 0.0)
        # Here the drag is welcome.
        self.play(braking(here, velocity), against_drag=False)

    def stop(self) -> None:
        self._playing = None

    def send(self) -> None:
        if self._seen.silent_s(self.now_s) > BLIND_S:
            self.stop()
        if self._playing:
            self.sent_s = self.now_s
            position, velocity, acceleration = self._safe_if_last(self.reference)
            if self._against_drag:
                acceleration = add(acceleration, at_height(velocity, 0.0), self._drag_per_s)
            self._link.send_setpoint(Motion(position, velocity, acceleration), self.yaw_rad)

    def _safe_if_last(self, motion: Motion) -> Motion:
        """Rule 9: left alone, it may not set off backwards faster than it came."""
        position, velocity, acceleration = motion
        if dot(velocity, acceleration) >= 0:
            self._slows_from_mps = _HARMLESS_MPS
            return motion
        self._slows_from_mps = max(self._slows_from_mps, norm(velocity))
        most_mps2 = self._slows_from_mps / _LEFT_ALONE_S
        return Motion(position, velocity, capped(acceleration, most_mps2))
