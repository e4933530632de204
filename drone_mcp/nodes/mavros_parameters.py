"""Parameters as MAVROS carries them."""

from typing import Any

from rcl_interfaces.msg import ParameterType, ParameterValue

from drone_mcp.airspace.site import AutopilotName

# The service that tells how MAVROS introduces itself to each autopilot, and the parameter to read.
IDENTITY: dict[AutopilotName, tuple[str, str]] = {
    "ardupilot": ("get_parameters", "system_id"),
    "px4": ("sys/get_parameters", "heartbeat_mav_type"),
}


def to_value(value: float | str | None) -> Any:
    if isinstance(value, int):
        return ParameterValue(type=ParameterType.PARAMETER_INTEGER, integer_value=value)
    if isinstance(value, float):
        return ParameterValue(type=ParameterType.PARAMETER_DOUBLE, double_value=value)
    if isinstance(value, str):
        return ParameterValue(type=ParameterType.PARAMETER_STRING, string_value=value)
    return ParameterValue()


def from_value(value: Any) -> int | float | str | None:
    """None for a parameter that is unknown, or has not been downloaded yet."""
    match value.type:
        case ParameterType.PARAMETER_INTEGER:
            return int(value.integer_value)
        case ParameterType.PARAMETER_DOUBLE:
            return float(value.double_value)
        case ParameterType.PARAMETER_STRING:
            return str(value.string_value)
    return None
