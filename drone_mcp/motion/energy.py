"""How much battery a flight takes. A multicopter's draw hardly depends on what it does."""

import math

from drone_mcp.airspace.limits import Limits
from drone_mcp.motion.flight import HANDOVER_ALT_M, TOUCHDOWN_S

# A battery that reports nothing is neither empty nor full.
UNKNOWN_BATTERY = 0.5


def battery_needed(duration_s: float, endurance_s: float) -> float:
    """The share of a full battery that this long in the air takes, without the reserve."""
    return duration_s / endurance_s


def flying_time(battery: float, endurance_s: float, limits: Limits) -> float:
    """The seconds in the air that this battery gives before it is down to the reserve."""
    level = UNKNOWN_BATTERY if math.isnan(battery) else battery
    return (level - limits.battery_reserve) * endurance_s


def landing_time(alt_m: float, limits: Limits) -> float:
    """The seconds from a hover at this height to the ground."""
    speed_mps = limits.vertical_speed_mps
    descent_s = max(alt_m - HANDOVER_ALT_M, 0.0) / speed_mps + speed_mps / limits.acceleration_mps2
    return descent_s + TOUCHDOWN_S
