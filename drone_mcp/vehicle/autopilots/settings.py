"""The parameters that an autopilot must hold before it may fly at a site."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.site import AutopilotName, Site
from drone_mcp.refusal import Refusal

Number = int | float
GROUND_STATION_ID = 255
# What MAVROS itself must be started with, by the node under its namespace that takes them.
MAVROS_PARAMETERS: Mapping[str, Mapping[str, int | str]] = {
    "": {"system_id": GROUND_STATION_ID},
    "sys": {"heartbeat_mav_type": "GCS"},
}
HEARTBEAT_S = 1  # a link's time-out counts from the last heartbeat, up to this long before the loss
HIGHEST_CEILING_M = 1000.0
_ROUNDING = 0.01  # parameters are 32-bit floats


@dataclass(frozen=True)
class Setting:
    name: str
    value: Number  # what to set, in the type that the autopilot stores
    purpose: str  # completes "so that ..."
    also: tuple[int, ...] = ()  # other values that serve as well
    within: tuple[float, float] | None = None  # or a whole range of them

    def accepts(self, actual: Number) -> bool:
        if self.within is not None:
            return self.within[0] - _ROUNDING <= actual <= self.within[1] + _ROUNDING
        return actual == self.value or actual in self.also

    def objection(self, actual: Number | None) -> Refusal | None:
        if actual is None:
            return Refusal(
                "parameter_missing",
                f"The autopilot has no parameter {self.name}.",
                "Check `autopilot` in the site file, and the firmware's version.",
            )
        if self.accepts(actual):
            return None
        return Refusal(
            "wrong_parameter",
            f"{self.name} is {actual:g}, and must be {self._acceptable} so that {self.purpose}.",
            f"Set it to {self.value:g}, or run `drone-mcp doctor --fix`.",
        )

    @property
    def _acceptable(self) -> str:
        if self.within is None:
            return " or ".join(f"{value:g}" for value in (self.value, *self.also))
        low, high = self.within
        return f"{low:g}" if low == high else f"from {low:g} to {high:g}"


def required_settings(
    site: Site, autopilot: AutopilotName, fence: Fence | None = None, highest_m: float = 0.0
) -> tuple[Setting, ...]:
    """What the site needs under `fence`, by default the site file's.

    The autopilot's ceiling is a parameter, and nothing here changes one unasked. So that lowering
    the site's ceiling grounds nobody, it may stay as high as the site file's, or as `highest_m`,
    the highest that has been in force.
    """
    ceiling_m = min((fence or site.fence).ceiling_m, HIGHEST_CEILING_M)
    ceilings = ceiling_m, min(max(ceiling_m, site.fence.ceiling_m, highest_m), HIGHEST_CEILING_M)
    wait_s = math.ceil(site.limits.land_after_s) + HEARTBEAT_S
    return (_ardupilot if autopilot == "ardupilot" else _px4)(ceilings, wait_s)


_STOPS = "the vehicle stops within a second when its setpoints do"
_CEILING = "the autopilot's ceiling is the site's"
_BREACH = "a breach of the fence stops the vehicle, and does not send it straight home"
_LANDS = "the vehicle lands where it is when MAVROS is lost"
_WAITS = "the vehicle waits out the site's land_after_s before it lands"


def _ardupilot(ceilings: tuple[float, float], wait_s: int) -> tuple[Setting, ...]:
    return (
        Setting("GUID_TIMEOUT", 1.0, _STOPS, within=(0.5, 1.0)),
        Setting("FENCE_ENABLE", 1, "the autopilot enforces its fence"),
        Setting("FENCE_TYPE", 5, "it enforces the ceiling and the uploaded zones", also=(13,)),
        Setting("FENCE_ACTION", 4, _BREACH, also=(2,)),
        Setting("FENCE_ALT_MAX", float(ceilings[0]), _CEILING, within=ceilings),
        Setting("FS_GCS_ENABLE", 5, _LANDS),
        Setting("FS_GCS_TIMEOUT", float(wait_s), _WAITS, within=(wait_s, 2 * wait_s)),
    )


def _px4(ceilings: tuple[float, float], wait_s: int) -> tuple[Setting, ...]:
    wait_s = max(wait_s, 5)  # the least that PX4 allows
    return (
        Setting("COM_OF_LOSS_T", 1.0, _STOPS, within=(0.5, 1.0)),
        Setting("COM_OBL_RC_ACT", 5, "the vehicle holds when its setpoints stop"),
        Setting("GF_ACTION", 2, _BREACH, also=(5,)),
        Setting("GF_MAX_VER_DIST", float(ceilings[0]), _CEILING, within=ceilings),
        Setting("NAV_DLL_ACT", 3, _LANDS),
        Setting("COM_DL_LOSS_T", wait_s, _WAITS, within=(wait_s, 2 * wait_s)),
        Setting("COM_DLL_EXCEPT", 0, "no mode ignores the loss of MAVROS", also=(1,)),
    )


# The parameters that can make an autopilot fly straight home, with the values that do.
RETURN_FAILSAFES: Mapping[AutopilotName, Mapping[str, tuple[int, ...]]] = {
    "ardupilot": {
        "FS_THR_ENABLE": (1, 2, 4, 6),
        "FS_GCS_ENABLE": (1, 2, 3, 6),
        "FENCE_ACTION": (1, 3),
        "BATT_FS_LOW_ACT": (2, 3, 6),
        "BATT_FS_CRT_ACT": (2, 3, 6),
    },
    "px4": {
        "NAV_RCL_ACT": (2,),
        "NAV_DLL_ACT": (2,),
        "COM_OBL_RC_ACT": (3,),
        "GF_ACTION": (3,),
        "COM_LOW_BAT_ACT": (3,),
    },
}
# The least height of that flight, and the metres in one of its units.
RETURN_HEIGHT: Mapping[AutopilotName, tuple[str, float]] = {
    "ardupilot": ("RTL_ALT", 0.01),
    "px4": ("RTL_RETURN_ALT", 1.0),
}
