"""MAVROS's own command names and types under <vehicle>/<source>/, in front of the filter."""

import math
from collections.abc import Callable
from typing import Any

from geographic_msgs.msg import GeoPoseStamped
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from mavros_msgs.msg import AttitudeTarget, GlobalPositionTarget, PositionTarget
from mavros_msgs.srv import CommandBool, CommandTOL, SetMode

from drone_mcp.airspace.site import Vehicle
from drone_mcp.airspace.vectors import ZERO
from drone_mcp.model.status import Verdict
from drone_mcp.ros import topics, wire
from drone_mcp.ros.runtime import NodeRuntime
from drone_mcp.safety import targets
from drone_mcp.safety.command_filter import CommandFilter
from drone_mcp.safety.control import VehicleControl
from drone_mcp.safety.targets import RawSetpoint, Target

_MAV_RESULT_DENIED = 2


def _pose(frame: int, values: list[Any]) -> RawSetpoint:
    """Of a PoseStamped or a GeoPoseStamped."""
    _, _, _, first, second, third, x, y, z, w = values
    yaw_rad = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    return RawSetpoint(frame, targets.POSITION_AND_YAW, (first, second, third), ZERO, yaw_rad)


def _twist(values: list[Any]) -> RawSetpoint:
    """With or without a header."""
    *_, east, north, up, _, _, yaw_rate = values
    mask = targets.VELOCITY_AND_YAW_RATE
    return RawSetpoint(targets.LOCAL, mask, ZERO, (east, north, up), 0.0, yaw_rate)


def _raw(values: list[Any]) -> RawSetpoint:
    """Of a PositionTarget or a GlobalPositionTarget."""
    _, _, _, frame, mask, *x, yaw_rad, yaw_rate = values
    return RawSetpoint(frame, mask, (x[0], x[1], x[2]), (x[3], x[4], x[5]), yaw_rad, yaw_rate)


def offer_mavros_names(
    runtime: NodeRuntime,
    vehicle: Vehicle,
    source: str,
    command_filter: CommandFilter,
    control: VehicleControl,
) -> None:
    frame = runtime.site.frame

    def local(raw: RawSetpoint) -> Target:
        return targets.local_target(raw, control.state)

    def on_earth(raw: RawSetpoint) -> Target:
        return targets.global_target(raw, frame, control.home[2])

    def take_off(request: Any) -> Verdict:
        # As on the real thing: PX4 counts from sea level, ArduPilot from home.
        zero_m = -frame.alt_m if vehicle.autopilot == "px4" else control.home[2]
        return command_filter.takeoff(runtime.now(), source, "", request.altitude + zero_m)

    def topic(kind: Any, name: str, read: Callable[[list[Any]], Target]) -> None:
        wire.subscribe(
            runtime.node,
            kind,
            topics.of_source(vehicle.name, source, name),
            lambda values: command_filter.target(runtime.now(), source, lambda: read(values), name),
            topics.STREAM,
        )

    def service(kind: Any, name: str, decide: Callable[[Any], Verdict]) -> None:
        def answer(request: Any, response: Any) -> Any:
            verdict = decide(request)
            accepted = verdict.accepted and not verdict.outranked
            if kind is SetMode:
                response.mode_sent = accepted
            else:
                response.success, response.result = accepted, 0 if accepted else _MAV_RESULT_DENIED
            return response

        runtime.node.create_service(kind, topics.of_source(vehicle.name, source, name), answer)

    topic(PoseStamped, "setpoint_position/local", lambda v: local(_pose(targets.LOCAL, v)))
    topic(
        GeoPoseStamped, "setpoint_position/global", lambda v: on_earth(_pose(targets.ABOVE_SEA, v))
    )
    topic(TwistStamped, "setpoint_velocity/cmd_vel", lambda v: local(_twist(v)))
    topic(Twist, "setpoint_velocity/cmd_vel_unstamped", lambda v: local(_twist(v)))
    topic(PositionTarget, "setpoint_raw/local", lambda v: local(_raw(v)))
    topic(GlobalPositionTarget, "setpoint_raw/global", lambda v: on_earth(_raw(v)))
    topic(AttitudeTarget, "setpoint_raw/attitude", lambda _: targets.refuse_attitude())
    service(CommandBool, "cmd/arming", lambda r: command_filter.arm(runtime.now(), source, r.value))
    service(CommandTOL, "cmd/takeoff", take_off)
    service(
        CommandTOL, "cmd/land", lambda _: command_filter.stop(runtime.now(), source, "", "land")
    )
    service(
        SetMode, "set_mode", lambda r: command_filter.set_mode(runtime.now(), source, r.custom_mode)
    )
