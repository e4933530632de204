"""A camera whose driver publishes Image or CompressedImage: as a stream, or when triggered."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CompressedImage, Image
from std_srvs.srv import Trigger

from drone_mcp.airspace.camera import VehicleCamera
from drone_mcp.camera import pictures
from drone_mcp.camera.photographer import Capture
from drone_mcp.ros.graph import GraphAnswers
from drone_mcp.ros.photo_messages import seconds
from drone_mcp.ros.runtime import NodeRuntime

_KINDS = {"sensor_msgs/msg/CompressedImage": CompressedImage, "sensor_msgs/msg/Image": Image}
_DEPTH = 10
# A reader knows of a writer a moment before the writer knows of it.
_MATCHED_S = 0.5


class ImageSource:
    def __init__(
        self,
        runtime: NodeRuntime,
        vehicle: str,
        camera: VehicleCamera,
        wanted: Callable[[], bool],
        deliver: Callable[[Capture], None],
    ) -> None:
        self._runtime, self._node = runtime, runtime.node
        self._graph = GraphAnswers(runtime.node, len(runtime.vehicles))
        self._wanted, self._deliver = wanted, deliver
        self._topic = runtime.node.resolve_topic_name(camera.image_topic(vehicle))
        self._trigger = runtime.node.create_client(Trigger, camera.trigger_service(vehicle))
        self._subscription: Any = None
        self._subscribed_s = 0.0
        self._call: Any = None

    def problem(self) -> str:
        if self._graph.ask(_publisher, self._topic):
            return ""
        return (
            f"Nothing publishes Image or CompressedImage on {self._topic}. Start the camera's "
            "driver, or correct camera.topic in the site file."
        )

    def wake(self) -> None:
        if self._subscription is None and (publisher := _publisher(self._node, self._topic)):
            kind = _KINDS[publisher.topic_type]
            # Best effort loses most large pictures, and reliable hears no best-effort driver.
            qos = QoSProfile(depth=_DEPTH, reliability=publisher.qos_profile.reliability)
            self._subscribed_s = self._runtime.now()
            self._subscription = self._node.create_subscription(
                kind, self._topic, partial(self._hear, kind), qos, raw=True
            )

    def rest(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def trigger(self) -> bool:
        self.wake()  # its driver may have started since
        if self._subscription is None or self._runtime.now() - self._subscribed_s < _MATCHED_S:
            return False
        if self._trigger.service_is_ready():
            if self._call is not None and not self._call.done():
                self._trigger.remove_pending_request(self._call)
            self._call = self._trigger.call_async(Trigger.Request())
        return True

    def _hear(self, kind: Any, serialized: bytes) -> None:
        if self._wanted():
            m = deserialize_message(serialized, kind)
            if kind is Image:
                layout = m.encoding, m.width, m.height, m.step, bool(m.is_bigendian)
                read = partial(pictures.from_raw, m.data.tobytes(), *layout)
            else:
                read = partial(pictures.from_compressed, m.data.tobytes())
            self._deliver(Capture(seconds(m.header.stamp), read))


def _publisher(node: Node, topic: str) -> Any:
    publishers = node.get_publishers_info_by_topic(topic)
    return next((each for each in publishers if each.topic_type in _KINDS), None)
