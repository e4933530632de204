"""The only code that commands MAVROS's flight topics and services."""

import math
import time
from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import PoseStamped, TwistStamped
from mavros_msgs.msg import ExtendedState, HomePosition, PositionTarget, State, StatusText
from mavros_msgs.srv import CommandBool, CommandLong, CommandTOL, MessageInterval, SetMode
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import BatteryState, NavSatFix

from drone_mcp.motion.trajectory import Motion
from drone_mcp.ros import topics, wire
from drone_mcp.ros.runtime import NodeRuntime
from drone_mcp.vehicle.telemetry import Telemetry

_ARM_DISARM, _FORCE = 400, 21196.0
# Home is sent rarely, so the last one is wanted. A stored state would pass for a fresh one.
_LAST_SENT = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_SETPOINT, _LOCAL_NED = wire.wire_of(PositionTarget), PositionTarget.FRAME_LOCAL_NED
_NO_YAW_RATE = PositionTarget.IGNORE_YAW_RATE
_NO_TURN = _NO_YAW_RATE + PositionTarget.IGNORE_YAW
_FOUND_FOR_S = 0.5
_SERVICES = (
    (SetMode, "set_mode"),
    (CommandBool, "cmd/arming"),
    (CommandTOL, "cmd/takeoff"),
    (CommandLong, "cmd/command"),
    (MessageInterval, "set_message_interval"),
)


class MavrosLink:
    def __init__(self, runtime: NodeRuntime, namespace: str) -> None:
        self._runtime = runtime
        self._found_s: dict[Any, float] = {}  # when each client's service was last seen
        self._ends: dict[str, tuple[Any, dict[Any, Any]]] = {}
        self._requests: dict[int, tuple[float, Any]] = {}  # each message's rate, and the call
        self.turn_to(namespace)

    def turn_to(self, namespace: str) -> None:
        """Commands go there from now on, and `feed` listens there."""
        node, self._namespace = self._runtime.node, namespace
        if namespace not in self._ends:
            topic = f"{namespace}/setpoint_raw/local"
            self._ends[namespace] = (
                node.create_publisher(PositionTarget, topic, topics.STREAM),
                {kind: node.create_client(kind, f"{namespace}/{name}") for kind, name in _SERVICES},
            )
        self._setpoints, self._clients = self._ends[namespace]

    def feed(self, seen: Telemetry) -> None:
        now = self._runtime.now

        def on_pose(values: list[Any]) -> None:
            seconds, nanoseconds, seen.local_frame, x, y, z, *turn = values
            roll, pitch, yaw = _angles(*turn)
            seen.on_pose(now(), seconds + nanoseconds * 1e-9, (x, y, z), yaw)
            seen.tilt_rad = roll, pitch

        def on_velocity(values: list[Any]) -> None:
            _, _, _, east, north, up, about_east, about_north, about_up = values
            seen.on_velocity(now(), (east, north, up))
            seen.angular_velocity = about_east, about_north, about_up

        def on_fix(values: list[Any]) -> None:
            seconds, nanoseconds, _, status, _, lat, lon, ellipsoid_m, _, _ = values
            seen.on_fix(now(), seconds + nanoseconds * 1e-9, status >= 0, lat, lon, ellipsoid_m)

        def on_extended_state(values: list[Any]) -> None:
            _, _, _, _, landed_state = values
            seen.on_landed_state(now(), landed_state)

        # MAVROS publishes most of its topics best-effort, which a reliable reader never hears.
        for kind, name, hear in (
            (ExtendedState, "extended_state", on_extended_state),
            (PoseStamped, "local_position/pose", on_pose),
            (TwistStamped, "local_position/velocity_local", on_velocity),
            (NavSatFix, "global_position/global", on_fix),
        ):
            topic = f"{self._namespace}/{name}"
            wire.subscribe(self._runtime.node, kind, topic, hear, topics.STREAM)

        handlers: list[tuple[Any, str, Callable[[Any], None]]] = [
            (State, "state", lambda m: seen.on_state(now(), m.connected, m.armed, m.mode)),
            (
                HomePosition,
                "home_position/home",
                lambda m: seen.on_home(m.position.z, m.geo.latitude, m.geo.longitude),
            ),
            (
                BatteryState,
                "battery",
                lambda m: seen.on_battery(now(), m.percentage, m.location, m.voltage),
            ),
            (StatusText, "statustext/recv", lambda m: seen.on_text(now(), m.text)),
        ]
        for kind, name, handler in handlers:
            qos = {HomePosition: _LAST_SENT, State: topics.RELIABLE}.get(kind, topics.STREAM)
            self._runtime.node.create_subscription(kind, f"{self._namespace}/{name}", handler, qos)

    def send_setpoint(self, motion: Motion, yaw_rad: float) -> None:
        mask, yaw_rad = (_NO_TURN, 0.0) if math.isnan(yaw_rad) else (_NO_YAW_RATE, yaw_rad)
        position, velocity, acceleration = motion
        # MAVROS wants east, north and up in this frame, and converts them itself.
        head = *self._runtime.flat_stamp(), "", _LOCAL_NED, mask
        self._setpoints.publish(
            _SETPOINT.write((*head, *position, *velocity, *acceleration, yaw_rad, 0.0))
        )

    def set_mode(self, mode: str) -> None:
        self._call(SetMode, custom_mode=mode)

    def set_armed(self, armed: bool) -> None:
        self._call(CommandBool, value=armed)

    def take_off(self, height_m: float) -> None:
        self._call(CommandTOL, altitude=float(height_m))

    def force_disarm(self) -> None:
        self._call(CommandLong, command=_ARM_DISARM, param1=0.0, param2=_FORCE)

    def request_message(self, message_id: int, rate_hz: float) -> None:
        call = self._call(MessageInterval, message_id=message_id, message_rate=float(rate_hz))
        self._requests[message_id] = rate_hz, call

    def repeat_a_lost_request(self) -> None:
        """Nothing else would show that the attitude or the battery is missing."""
        if all(call is None or call.done() for _, call in self._requests.values()):
            for message_id, (rate_hz, call) in list(self._requests.items()):
                del self._requests[message_id]
                if call is None or not call.result().success:
                    self.request_message(message_id, rate_hz)
                    return

    def _call(self, kind: Any, **fields: Any) -> Any:
        client, now_s = self._clients[kind], time.monotonic()
        # Asking walks every endpoint of the network, and requests for streams come in bursts.
        if now_s - self._found_s.get(client, -math.inf) > _FOUND_FOR_S:
            if not client.service_is_ready():
                return None
            self._found_s[client] = now_s
        return client.call_async(kind.Request(**fields))


def yaw_of(pose: Any) -> float:
    q = pose.orientation
    return _angles(q.x, q.y, q.z, q.w)[2]


def _angles(x: float, y: float, z: float, w: float) -> tuple[float, float, float]:
    """Roll, pitch and yaw, of a quaternion of any length."""
    east, north = w * w + x * x - y * y - z * z, 2 * (w * z + x * y)  # where the nose points
    return (
        math.atan2(2 * (w * x + y * z), w * w - x * x - y * y + z * z),
        math.atan2(2 * (w * y - x * z), math.hypot(east, north)),
        math.atan2(north, east),
    )
