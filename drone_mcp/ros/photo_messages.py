"""Between the ROS messages about photos and the plain objects that the logic uses."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

from drone_mcp import msg
from drone_mcp.model.photo import CameraOrder, CameraStatus, Photo
from drone_mcp.ros import topics
from drone_mcp.ros.convert import filled
from drone_mcp.ros.runtime import NodeRuntime


def seconds(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9)


def order_publisher(runtime: NodeRuntime, topic: str) -> Callable[[CameraOrder], None]:
    publisher = runtime.node.create_publisher(msg.CameraOrder, topic, topics.RELIABLE)

    def publish(order: CameraOrder) -> None:
        publisher.publish(filled(msg.CameraOrder(stamp=runtime.stamp()), order._asdict()))

    return publish


def order_from(message: Any) -> CameraOrder:
    return CameraOrder(*[getattr(message, name) for name in CameraOrder._fields])


def photo_message(photo: Photo) -> Any:
    return filled(msg.Photo(), vars(photo) | {"position": [float(x) for x in photo.position]})


def photo_from(message: Any) -> Photo:
    values = {field.name: getattr(message, field.name) for field in fields(Photo)}
    values["position"] = tuple(message.position.tolist())
    return Photo(**values)


def camera_status_from(message: Any) -> CameraStatus:
    return CameraStatus(*[getattr(message, field.name) for field in fields(CameraStatus)])
