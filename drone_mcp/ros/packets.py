"""Topics of msg/Packet, as plain bytes: rclpy takes longer to convert a message than to send it."""

import struct
from collections.abc import Callable
from typing import Any

from drone_mcp import msg
from drone_mcp.ros import topics
from drone_mcp.ros.runtime import NodeRuntime

# A serialised Packet begins with CDR's mark for little-endian data, and the length of its array.
_HEAD = struct.Struct("<4sI")
_LITTLE_ENDIAN = b"\0\1\0\0"


def publisher(runtime: NodeRuntime, topic: str) -> Callable[[bytes], None]:
    publish = runtime.node.create_publisher(msg.Packet, topic, topics.STREAM).publish

    def send(data: bytes) -> None:
        publish(_HEAD.pack(_LITTLE_ENDIAN, len(data)) + data)

    return send


def subscribe(runtime: NodeRuntime, topic: str, then: Callable[[bytes], None], qos: Any) -> None:
    def on_message(raw: bytes) -> None:
        then(raw[_HEAD.size : _HEAD.size + _HEAD.unpack_from(raw)[1]])

    runtime.node.create_subscription(msg.Packet, topic, on_message, qos, raw=True)
