"""ArduCopter."""

from collections.abc import Mapping
from typing import ClassVar

from drone_mcp.airspace.vectors import Vec
from drone_mcp.vehicle.autopilots.base import Autopilot, Link


class ArduPilot(Autopilot):
    steered_mode = "GUIDED"
    landing_mode = "LAND"
    needs_stream = False
    # It streams nothing unasked. Without GPS_RAW_INT the fix reads "no fix" even in flight.
    requested_messages: ClassVar[Mapping[int, float]] = {
        24: 2,  # GPS_RAW_INT
        30: 5,  # ATTITUDE
        32: 20,  # LOCAL_POSITION_NED
        33: 5,  # GLOBAL_POSITION_INT
        147: 1,  # BATTERY_STATUS
        242: 1,  # HOME_POSITION
        245: 5,  # EXTENDED_SYS_STATE
    }

    def lift(self, link: Link, target: Vec, height_m: float) -> Vec | None:
        # The height counts from home, which moves here on arming. A setpoint would cancel it.
        link.take_off(height_m)
        return None
