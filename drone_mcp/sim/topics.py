"""One simulated vehicle's MAVROS topics, with MAVROS's own names, types and QoS."""

import math
import struct
from collections.abc import Callable
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped, TwistStamped
from mavros_msgs import msg as mavros_msg
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import BatteryState, NavSatFix, NavSatStatus
from std_msgs.msg import Float64

from drone_mcp.ros import wire
from drone_mcp.sim import messages
from drone_mcp.sim.messages import LocalSetpoint, Message, Triple
from drone_mcp.sim.vehicle import SimulatedVehicle

LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
IGNORE_POSITION, IGNORE_VELOCITY, IGNORE_ACCELERATION = 0b111, 0b111 << 3, 0b111 << 6
_ZERO, _UNKNOWN_COVARIANCE = (0.0, 0.0, 0.0), ((0.0,) * 9, NavSatFix.COVARIANCE_TYPE_UNKNOWN)
_LOCAL_NED = mavros_msg.PositionTarget.FRAME_LOCAL_NED
_IGNORE_YAW = mavros_msg.PositionTarget.IGNORE_YAW
_IGNORE_YAW_RATE = mavros_msg.PositionTarget.IGNORE_YAW_RATE
_STILL_WANTED = 20  # messages, before it asks again whether anyone listens


class ReusedPublisher:
    """A publisher whose one message object is filled in and sent again and again."""

    def __init__(self, node: Node, kind: Any, topic: str, qos: QoSProfile, frame: str = "") -> None:
        self._publisher = node.create_publisher(kind, topic, qos)
        self._latest: Message | None = None
        self._wire, self._frame, self._wanted = wire.wire_of(kind), frame, 0
        self.message = kind()
        if frame:
            self.message.header.frame_id = frame

    def wanted(self) -> bool:
        if self._wanted:
            self._wanted -= 1
        elif self._publisher.get_subscription_count():
            self._wanted = _STILL_WANTED
        else:
            return False
        return True

    def wanted_or_changed(self, content: Message) -> bool:
        """A latched topic must stay current for whoever subscribes later."""
        changed, self._latest = content != self._latest, content
        return changed or self.wanted()

    def send(self, stamp: Time | None) -> None:
        if stamp is not None:
            self.message.header.stamp = stamp
        self._publisher.publish(self.message)

    def stream(self, stamp: Time, *values: Any) -> None:
        """Cheaper, for the fast topics: the flat values of all that follows the header."""
        self._publisher.publish(self._wire.write((stamp.sec, stamp.nanosec, self._frame, *values)))


class Topics:
    def __init__(self, node: Node, vehicle: SimulatedVehicle, namespace: str) -> None:
        self._vehicle = vehicle

        def sensor(kind: Any, topic: str, frame: str = "") -> ReusedPublisher:
            return ReusedPublisher(
                node, kind, f"{namespace}/{topic}", qos_profile_sensor_data, frame
            )

        def latched(kind: Any, topic: str) -> ReusedPublisher:
            return ReusedPublisher(node, kind, f"{namespace}/{topic}", LATCHED)

        self._state = latched(mavros_msg.State, "state")
        self._extended_state = latched(mavros_msg.ExtendedState, "extended_state")
        self._home = latched(mavros_msg.HomePosition, "home_position/home")
        self._fences = latched(mavros_msg.WaypointList, "geofence/fences")
        self._health = latched(mavros_msg.SysStatus, "sys_status")
        self._pose = sensor(PoseStamped, "local_position/pose", "map")
        # MAVROS labels this base_link, although it holds east, north and up.
        self._velocity = sensor(TwistStamped, "local_position/velocity_local", "base_link")
        self._fix = sensor(NavSatFix, "global_position/global", "base_link")
        self._relative_alt = sensor(Float64, "global_position/rel_alt")
        self._battery = sensor(BatteryState, "battery")
        self._text = sensor(mavros_msg.StatusText, "statustext/recv")
        truth_topic = f"{vehicle.name}/sim/truth"
        self._truth = ReusedPublisher(node, PoseStamped, truth_topic, QoSProfile(depth=10), "site")
        if vehicle.camera.has_shutter:
            raw_topic = f"{vehicle.mavros.own_parameters['uas_url']}/mavlink_source"
            self._raw = ReusedPublisher(
                node, mavros_msg.Mavlink, raw_topic, qos_profile_sensor_data
            )
        self._senders: dict[type, Callable[[Any, Time], None]] = {
            messages.State: self._send_state,
            messages.ExtendedState: self._send_extended_state,
            messages.SysStatus: self._send_health,
            messages.Home: self._send_home,
            messages.FenceList: self._send_fences,
            messages.LocalPosition: self._send_local_position,
            messages.GlobalPosition: self._send_global_position,
            messages.Battery: self._send_battery,
            messages.StatusText: self._send_text,
            messages.Packet: self._send_packet,
        }
        raw = f"{namespace}/setpoint_raw/local"
        wire.subscribe(node, mavros_msg.PositionTarget, raw, self._on_raw, qos_profile_sensor_data)
        for kind, topic, callback in (
            (PoseStamped, "setpoint_position/local", self._on_position),
            (TwistStamped, "setpoint_velocity/cmd_vel", self._on_velocity),
        ):
            node.create_subscription(
                kind, f"{namespace}/{topic}", callback, qos_profile_sensor_data
            )

    def publish(self, published: list[Message], stamp: Time) -> None:
        for message in published:
            self._senders[type(message)](message, stamp)
        if self._truth.wanted():
            turn = _quaternion(*self._vehicle.airframe.attitude_rad)
            self._truth.stream(stamp, *self._vehicle.position, *turn)

    def _send_state(self, state: messages.State, stamp: Time) -> None:
        if self._state.wanted_or_changed(state):
            out = self._state.message
            out.connected, out.armed, out.guided, out.mode, out.system_status = state
            self._state.send(stamp)

    def _send_extended_state(self, state: messages.ExtendedState, stamp: Time) -> None:
        if self._extended_state.wanted_or_changed(state):
            self._extended_state.stream(stamp, 0, state.landed_state)

    def _send_health(self, health: messages.SysStatus, stamp: Time) -> None:
        if self._health.wanted_or_changed(health):
            out = self._health.message
            out.sensors_present, out.sensors_enabled, out.sensors_health = health
            self._health.send(stamp)

    def _send_home(self, home: messages.Home, stamp: Time) -> None:
        if self._home.wanted_or_changed(home):
            out = self._home.message
            out.geo.latitude, out.geo.longitude, out.geo.altitude = home[:3]
            out.position.x, out.position.y, out.position.z = home.position
            self._home.send(stamp)

    def _send_fences(self, fence: messages.FenceList, stamp: Time) -> None:
        self._fences.message.waypoints = [
            mavros_msg.Waypoint(
                frame=item.frame,
                command=item.command,
                is_current=item.is_current,
                param1=item.param1,
                x_lat=item.lat,
                y_long=item.lon,
            )
            for item in fence.items
        ]
        self._fences.send(None)

    def _send_local_position(self, local: messages.LocalPosition, stamp: Time) -> None:
        if self._pose.wanted():
            self._pose.stream(stamp, *local.position, *_quaternion(*local.tilt_rad, local.yaw_rad))
        if self._velocity.wanted():
            self._velocity.stream(stamp, *local.velocity, *_ZERO)

    def _send_global_position(self, fix: messages.GlobalPosition, stamp: Time) -> None:
        if self._fix.wanted():
            status = NavSatStatus.STATUS_FIX if fix.has_fix else NavSatStatus.STATUS_NO_FIX
            place = fix.lat, fix.lon, fix.ellipsoid_alt_m
            self._fix.stream(stamp, status, NavSatStatus.SERVICE_GPS, *place, *_UNKNOWN_COVARIANCE)
        if self._relative_alt.wanted():
            self._relative_alt.message.data = fix.relative_alt_m
            self._relative_alt.send(None)

    def _send_battery(self, battery: messages.Battery, stamp: Time) -> None:
        if self._battery.wanted():
            out = self._battery.message
            out.voltage, out.current, out.percentage = battery
            out.present = True
            self._battery.send(stamp)

    def _send_text(self, text: messages.StatusText, stamp: Time) -> None:
        self._text.message.severity, self._text.message.text = text
        self._text.send(stamp)

    def _send_packet(self, packet: messages.Packet, stamp: Time) -> None:
        out = self._raw.message
        out.framing_status, out.magic = out.FRAMING_OK, out.MAVLINK_V20
        out.sysid, out.compid = self._vehicle.mavros.own_parameters["target_system_id"], 1
        out.seq, out.msgid = (out.seq + 1) % 256, packet.message_id
        # MAVLink 2 leaves out the zeros at a payload's end. What lies beyond is not zeros.
        payload = packet.payload.rstrip(b"\0")
        out.len, words = len(payload), math.ceil(len(payload) / 8)
        out.payload64 = struct.unpack(f"<{words}Q", payload.ljust(8 * words, b"\xa5"))
        self._raw.send(stamp)

    def _on_raw(self, values: list[Any]) -> None:
        _, _, _, frame, mask, *x, yaw_rad, yaw_rate_rps = values
        if frame != _LOCAL_NED:
            return
        self._vehicle.mavros.setpoint(
            LocalSetpoint(
                None if mask & IGNORE_POSITION else (x[0], x[1], x[2]),
                None if mask & IGNORE_VELOCITY else (x[3], x[4], x[5]),
                None if mask & IGNORE_ACCELERATION else (x[6], x[7], x[8]),
                None if mask & _IGNORE_YAW else yaw_rad,
                None if mask & _IGNORE_YAW_RATE else yaw_rate_rps,
            )
        )

    def _on_position(self, target: Any) -> None:
        q = target.pose.orientation
        yaw_rad = math.atan2(2 * (q.w * q.z + q.x * q.y), 1 - 2 * (q.y * q.y + q.z * q.z))
        self._vehicle.mavros.setpoint(LocalSetpoint(_triple(target.pose.position), yaw_rad=yaw_rad))

    def _on_velocity(self, target: Any) -> None:
        velocity, yaw_rate_rps = _triple(target.twist.linear), target.twist.angular.z
        self._vehicle.mavros.setpoint(LocalSetpoint(velocity=velocity, yaw_rate_rps=yaw_rate_rps))


def _triple(vector: Any) -> Triple:
    return vector.x, vector.y, vector.z


def _quaternion(roll: float, pitch: float, yaw: float) -> tuple[float, float, float, float]:
    """x, y, z and w."""
    sin_r, sin_p, sin_y = math.sin(roll / 2), math.sin(pitch / 2), math.sin(yaw / 2)
    cos_r, cos_p, cos_y = math.cos(roll / 2), math.cos(pitch / 2), math.cos(yaw / 2)
    return (
        sin_r * cos_p * cos_y - cos_r * sin_p * sin_y,
        cos_r * sin_p * cos_y + sin_r * cos_p * sin_y,
        cos_r * cos_p * sin_y - sin_r * sin_p * cos_y,
        cos_r * cos_p * cos_y + sin_r * sin_p * sin_y,
    )
