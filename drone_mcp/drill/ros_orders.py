"""Orders as a ROS node would send them: straight to the safety node's topics and services."""

from typing import Any

from mavros_msgs.msg import AttitudeTarget, GlobalPositionTarget, PositionTarget
from mavros_msgs.srv import CommandBool, SetMode

from drone_mcp import msg
from drone_mcp.airspace.frame import SiteFrame
from drone_mcp.drill.arena import Order
from drone_mcp.drill.ros_probe import Probe
from drone_mcp.ros import convert, safety_client, topics
from drone_mcp.safety import tiers

ANSWER_S = 20.0
_SERVICES = {**safety_client.SERVICES, "set_mode": SetMode, "cmd/arming": CommandBool}


def open_clients(probe: Probe, vehicle: str) -> None:
    """Ahead of time: a new client's first call can take effect and yet lose its answer."""
    offered = {**tiers.OFFERED, "autonomy": (*tiers.OFFERED["autonomy"], "set_mode", "cmd/arming")}
    for source, names in offered.items():
        for name in _SERVICES.keys() & names:
            probe.client(_SERVICES[name], topics.of_source(vehicle, source, name))


def send_over_ros(
    probe: Probe, frame: SiteFrame, order: Order, timeout_s: float = ANSWER_S
) -> str | None:
    if service := _service(order):
        name, fields = service
        full_name = topics.of_source(order.vehicle, order.source, name)
        return _code(probe.call(_SERVICES[name], full_name, timeout_s, **fields))
    name, message = _message(order, frame)
    probe.publish(topics.of_source(order.vehicle, order.source, name), message)
    return None


def _service(order: Order) -> tuple[str, dict[str, Any]] | None:
    caller = {"caller": order.caller}
    match order.kind:
        case "takeoff" | "goto":
            aim = {"position": convert.point(order.vector), "speed_mps": float(order.number)}
            return order.kind, caller | aim
        case "stop":
            return "stop", caller | {"action": order.word}
        case "critical":
            return "critical", caller | {"action": order.word, "confirm": order.confirm}
        case "mode":
            return "set_mode", {"custom_mode": order.word}
        case "arm":
            return "cmd/arming", {"value": True}
    return None


def _code(response: Any) -> str:
    if response is None:
        return "unreachable"
    if hasattr(response, "verdict"):
        return str(response.verdict.code)
    # MAVROS's types have no room for a reason, so it may be this one.
    accepted = response.mode_sent if hasattr(response, "mode_sent") else response.success
    return "" if accepted else "unreachable"


def _message(order: Order, frame: SiteFrame) -> tuple[str, Any]:
    if order.kind == "attitude":
        return "setpoint_raw/attitude", AttitudeTarget(thrust=1.0)
    if order.kind == "mission_setpoint":
        forged = msg.Setpoint(mission_id=order.word, mission_time_s=order.number, clock_rate=1.0)
        forged.position[:] = order.vector
        return "setpoint", forged
    raw = order.raw_setpoint(frame)
    common = {"coordinate_frame": raw.frame, "type_mask": raw.mask}
    if order.kind == "position":
        place = dict(zip(("latitude", "longitude", "altitude"), raw.position, strict=True))
        return "setpoint_raw/global", GlobalPositionTarget(**common, **place)
    position, velocity = convert.point(raw.position), convert.vector3(raw.velocity)
    return "setpoint_raw/local", PositionTarget(**common, position=position, velocity=velocity)
