"""What the vehicle node asks of MAVROS, and what it must know of an autopilot."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Protocol

from drone_mcp.airspace.vectors import Vec
from drone_mcp.motion.trajectory import Motion


class Link(Protocol):
    """MAVROS's commands. None waits or answers: only telemetry says what came of one."""

    def send_setpoint(self, motion: Motion, yaw_rad: float) -> None:
        """In MAVROS's local frame; a NaN yaw is left out."""

    def set_mode(self, mode: str) -> None: ...

    def set_armed(self, armed: bool) -> None: ...

    def take_off(self, height_m: float) -> None: ...

    def force_disarm(self) -> None: ...

    def request_message(self, message_id: int, rate_hz: float) -> None: ...


class Autopilot(ABC):
    steered_mode: ClassVar[str]
    landing_mode: ClassVar[str]
    # The mode in which it waits out a gap in its setpoints, unless it stays in the steered one.
    waiting_mode: ClassVar[str] = ""
    # Whether it wants setpoints before it enters or arms in the steered mode.
    needs_stream: ClassVar[bool]
    # Setpoints carry this much acceleration per m/s of level speed, against the air's drag.
    drag_per_s: ClassVar[float] = 0.0
    # MAVLink message ids to ask for, and their rates in Hz.
    requested_messages: ClassVar[Mapping[int, float]]

    @abstractmethod
    def lift(self, link: Link, target: Vec, height_m: float) -> Vec | None:
        """Starts the climb of an armed vehicle, and gives the local point to stream meanwhile."""
