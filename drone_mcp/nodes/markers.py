"""The markers node: shows the site in rviz and puts the vehicles into TF. It commands nothing."""

import math
from collections import deque
from dataclasses import replace
from typing import Any

from visualization_msgs.msg import Marker, MarkerArray

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.vectors import Vec, finite
from drone_mcp.fleet.downlink import Heard
from drone_mcp.model.status import VehicleStatus
from drone_mcp.msg import Event, FleetStatus, PlanSketches
from drone_mcp.msg import Fence as FenceMessage
from drone_mcp.ros import convert, topics
from drone_mcp.ros.frames import Frames
from drone_mcp.ros.marker_shapes import CLOSE_UP_PIXEL_M, Drawing
from drone_mcp.ros.runtime import NodeRuntime, run
from drone_mcp.ros.rviz_view import View
from drone_mcp.ros.traffic_feed import follow_packed

LAYERS = ("fence", "pads", "plans", "vehicles", "refusal", "close_up")
_STILL_LAYERS = ("pads", "plans", "refusal")
_PERIOD_S = 0.2
_TF_PERIOD_S = 0.1
_SILENT_AFTER_S = 2.0
_TRAIL_STEP_M = 1.0
_TRAIL_POINTS = 300


class Markers:
    def __init__(self, runtime: NodeRuntime) -> None:
        self._runtime = runtime
        node = runtime.node
        self._layers = {
            layer: node.create_publisher(MarkerArray, f"markers/{layer}", topics.LATCHED)
            for layer in LAYERS
        }
        self._frames = Frames(runtime)
        self._pads = {vehicle.name: vehicle.pad for vehicle in runtime.site.vehicles}
        self._heard: dict[str, tuple[VehicleStatus, float]] = {}
        self._trails = {name: deque[Any](maxlen=_TRAIL_POINTS) for name in self._pads}
        self._plans: list[Any] = []
        self._refused: tuple[Any, Vec] | None = None
        self._close_up: dict[str, list[Any]] = {}

        self._show_fence(runtime.site.fence)
        node.create_subscription(FenceMessage, topics.FENCE, self._on_fence, topics.LATCHED)
        node.create_subscription(PlanSketches, topics.PLANS, self._on_plans, topics.LATCHED)
        node.create_subscription(Event, topics.EVENTS, self._on_event, topics.RELIABLE)
        # Until a safety node is heard, so that a recording of this topic can be shown too.
        self._played = node.create_subscription(
            FleetStatus, topics.STATUS, self._on_played, topics.SHARED_STREAM
        )
        follow_packed(runtime, self._on_packed)
        runtime.every(_PERIOD_S, self._show_vehicles)
        runtime.every(_TF_PERIOD_S, self._place_vehicles)

    def _on_fence(self, message: Any) -> None:
        self._show_fence(convert.fence_from(message))

    def _on_plans(self, message: Any) -> None:
        self._plans = message.plans
        self._show("plans")

    def _on_event(self, message: Any) -> None:
        if message.kind == "refused" and message.vehicle in self._pads:
            self._refused = message, self._position(message.vehicle)
            self._show("refusal")

    def _on_played(self, message: Any) -> None:
        for each in message.vehicles:
            self._on_status(convert.status_from(each))

    def _on_packed(self, heard: Heard) -> None:
        if self._played:
            self._runtime.node.destroy_subscription(self._played)
            self._played = None
        self._on_status(heard.status)

    def _on_status(self, status: VehicleStatus) -> None:
        if status.id in self._pads and finite(*status.position):
            self._heard[status.id] = status, self._runtime.now()
            trail = self._trails[status.id]
            if not trail or math.dist(convert.vec(trail[-1]), status.position) >= _TRAIL_STEP_M:
                trail.append(convert.point(status.position))

    def _show_fence(self, fence: Fence) -> None:
        site = self._runtime.site
        self._pixel_m = View.of(site, fence).pixel_m
        drawing = Drawing(site.ground, self._pixel_m)
        drawing.terrain(fence)
        drawing.fence(fence.on(site.ground))
        self._layers["fence"].publish(drawing.message)
        for layer in _STILL_LAYERS:
            self._show(layer)

    def _show(self, layer: str) -> None:
        self._close_up.pop(layer, None)
        self._layers[layer].publish(self._draw(layer, self._pixel_m))

    def _show_vehicles(self, now_s: float) -> None:
        # Building the messages is most of this node's work, so it waits for someone to look.
        if self._layers["vehicles"].get_subscription_count():
            self._show("vehicles")
        if self._layers["close_up"].get_subscription_count():
            message = self._draw("vehicles", CLOSE_UP_PIXEL_M)
            for layer in _STILL_LAYERS:
                if layer not in self._close_up:
                    drawn = self._draw(layer, CLOSE_UP_PIXEL_M).markers
                    self._close_up[layer] = [each for each in drawn if each.action == Marker.ADD]
                message.markers += self._close_up[layer]
            self._layers["close_up"].publish(message)

    def _draw(self, layer: str, pixel_m: float) -> Any:
        drawing = Drawing(self._runtime.site.ground, pixel_m)
        if layer == "pads":
            drawing.pads(self._runtime.site.vehicles)
            drawing.places(self._runtime.site.places)
        elif layer == "plans":
            for plan in self._plans:
                spaces = [convert.reservation_from(space) for space in plan.spaces]
                drawing.plan(plan.name, plan.status, spaces, map(convert.vec, plan.conflicts))
        elif layer == "vehicles":
            statuses = [self._status(name, self._runtime.now()) for name in self._heard]
            # In a crowd the last get no label, and a parked vehicle needs one least.
            for status in sorted(statuses, key=lambda each: (not each.airborne, each.id)):
                drawing.vehicle(status, self._trails[status.id])
        elif self._refused:
            drawing.refusal(convert.event_from(self._refused[0]), self._refused[1])
        return drawing.message

    def _place_vehicles(self, now_s: float) -> None:
        heard = self._heard.values()
        located = [each for each, at_s in heard if each.located and now_s - at_s <= _SILENT_AFTER_S]
        self._frames.tick(now_s, located)

    def _status(self, name: str, now_s: float) -> VehicleStatus:
        status, heard_s = self._heard[name]
        return replace(status, located=False) if now_s - heard_s > _SILENT_AFTER_S else status

    def _position(self, name: str) -> Vec:
        return self._heard[name][0].position if name in self._heard else self._pads[name]


def main() -> None:
    def body(runtime: NodeRuntime) -> None:
        Markers(runtime)
        runtime.spin()

    run("markers", body)


if __name__ == "__main__":
    main()
