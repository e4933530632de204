"""PX4."""

from collections.abc import Mapping
from typing import ClassVar

from drone_mcp.airspace.vectors import Vec
from drone_mcp.vehicle.autopilots.base import Autopilot, Link


class Px4(Autopilot):
    steered_mode = "OFFBOARD"
    landing_mode = "AUTO.LAND"
    waiting_mode = "AUTO.LOITER"
    needs_stream = True
    # It leaves drag to a slow integrator, so it lags in a leg and overshoots the end. This is
    # twice what PX4 assumes of rotors (EKF2_MCOEF), so such an airframe tracks no worse for it.
    drag_per_s = 0.3
    # An onboard link streams all of this unasked, but a telemetry radio does so too slowly.
    requested_messages: ClassVar[Mapping[int, float]] = {
        32: 20,  # LOCAL_POSITION_NED
        33: 5,  # GLOBAL_POSITION_INT
        245: 5,  # EXTENDED_SYS_STATE
    }

    def lift(self, link: Link, target: Vec, height_m: float) -> Vec | None:
        # Its take-off command counts from sea level and changes mode; a setpoint does neither.
        return target
