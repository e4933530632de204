"""Parameters as MAVROS carries them."""

from typing import Any

from rcl_interfaces.msg import ParameterType, ParameterValue

from drone_mcp.airspace.site import AutopilotName

# The parameter by which MAVROS introduces itself to each autopilot, and the services that tell it.
# MAVROS's main node lies inside the namespace when launched with one, and else is the namespace.
IDENTITY: dict[AutopilotName, tuple[str, tuple[str, ...]]] = {
    "ardupilot": ("system_id", ("mavros/get_parameters", "get_parameters")),
    "px4": ("heartbeat_mav_type", ("sys/get_parameters",)),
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
