"""An ordinary MAVROS offboard node that flies one circle, and lands.

It knows nothing of drone_mcp. Its commands go to <vehicle>/autonomy/ where they would go to MAVROS:

    ros2 run drone_mcp circle_example --ros-args -p vehicle:=drone1
"""

import cmath
import math
from contextlib import suppress
from typing import Any

import rclpy
from geometry_msgs.msg import PoseStamped
from mavros_msgs.msg import State
from mavros_msgs.srv import CommandBool, CommandTOL, SetMode
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.task import Future

# How far round the circle the target stays ahead of the vehicle.
LEAD_RAD = 0.4


class CircleFlight(Node):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("circle_example")
        vehicle = self.declare_parameter("vehicle", "drone1").value
        mavros = self.declare_parameter("mavros", f"{vehicle}/mavros").value
        commands = self.declare_parameter("commands", f"{vehicle}/autonomy").value
        self.radius_m: float = self.declare_parameter("radius_m", 8.0).value
        self.height_m: float = self.declare_parameter("height_m", 5.0).value

        self.setpoints = self.create_publisher(
            PoseStamped, f"{commands}/setpoint_position/local", qos_profile_sensor_data
        )
        self.set_mode = self.create_client(SetMode, f"{commands}/set_mode")
        self.arming = self.create_client(CommandBool, f"{commands}/cmd/arming")
        self.land = self.create_client(CommandTOL, f"{commands}/cmd/land")
        self.create_subscription(State, f"{mavros}/state", self.on_state, 10)
        self.create_subscription(
            PoseStamped, f"{mavros}/local_position/pose", self.on_pose, qos_profile_sensor_data
        )

        self.landing = Future()
        self.centre: complex | None = None  # east of where it starts, as east + north * 1j
        self.alt_m = self.turned_rad = 0.0
        self.circling = False

    def on_state(self, state: Any) -> None:
        if not state.armed and not self.circling and self.land.service_is_ready():
            self.get_logger().info("Asking to arm.", throttle_duration_sec=10)
            self.set_mode.call_async(SetMode.Request(custom_mode="OFFBOARD"))
            self.arming.call_async(CommandBool.Request(value=True))

    def on_pose(self, pose: Any) -> None:
        here = pose.pose.position
        if self.centre is None:
            self.centre = complex(here.x + self.radius_m, here.y)
            self.alt_m = here.z + self.height_m
        self.circling = self.circling or here.z > self.alt_m - 0.5
        if self.circling:
            angle_rad = cmath.phase(self.centre - complex(here.x, here.y))
            self.turned_rad += math.remainder(angle_rad - self.turned_rad, math.tau)
        aim_rad = min(self.turned_rad + LEAD_RAD, math.tau) if self.circling else 0.0
        target = self.centre - cmath.rect(self.radius_m, aim_rad)

        if self.turned_rad > math.tau - 0.05:
            self.land.call_async(CommandTOL.Request()).add_done_callback(self.landing.set_result)
            return
        setpoint = PoseStamped()
        setpoint.header.stamp = self.get_clock().now().to_msg()
        setpoint.pose.position.x, setpoint.pose.position.y = target.real, target.imag
        setpoint.pose.position.z = self.alt_m
        setpoint.pose.orientation = pose.pose.orientation
        self.setpoints.publish(setpoint)


def main() -> None:
    rclpy.init()
    circle = CircleFlight()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin_until_future_complete(circle, circle.landing)
        circle.get_logger().info("The circle is flown, and it is landing.")
    circle.destroy_node()
    rclpy.try_shutdown()


if __name__ == "__main__":
    main()
