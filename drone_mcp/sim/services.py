"""One simulated vehicle's MAVROS services, which answer as late as the real ones would."""

from collections.abc import Callable
from typing import Any

from mavros_msgs import srv
from rcl_interfaces.msg import SetParametersResult
from rcl_interfaces.srv import GetParameters, ListParameters, SetParameters
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future

from drone_mcp.mavros.parameters import from_value, to_value
from drone_mcp.sim.mavros import Mavros
from drone_mcp.sim.messages import FenceItem, Reply

# Fills in the response, and returns how many simulated seconds to keep it back.
Handler = Callable[[Any, Any], float]


class Services:
    def __init__(self, node: Node, mavros: Mavros, namespace: str) -> None:
        self._node, self._mavros, self._namespace = node, mavros, namespace
        self._group = ReentrantCallbackGroup()
        self._waiting: list[tuple[float, Any]] = []
        self._last_turn: Any = None
        self._command(srv.CommandBool, "cmd/arming", lambda asked: mavros.arming(asked.value))
        self._command(srv.CommandTOL, "cmd/land", lambda asked: mavros.land())
        self._command(srv.CommandTOL, "cmd/takeoff", self._takeoff)
        self._command(srv.CommandLong, "cmd/command", self._command_long)
        self._serve(srv.SetMode, "set_mode", self._set_mode)
        self._serve(srv.MessageInterval, "set_message_interval", self._set_message_interval)
        self._serve(srv.StreamRate, "set_stream_rate", self._set_stream_rate)
        self._serve(GetParameters, "param/get_parameters", _reader(mavros.get_parameter))
        self._serve(ListParameters, "param/list_parameters", self._list_parameters)
        self._serve(srv.ParamSetV2, "param/set", self._set_parameter)
        self._serve(srv.ParamPull, "param/pull", self._pull_parameters)
        self._serve(srv.WaypointPush, "geofence/push", self._push_fence)
        self._serve(srv.WaypointPull, "geofence/pull", self._pull_fence)

    def serve_own_parameters(self, service: str) -> None:
        self._serve(GetParameters, service, _reader(self._mavros.own_parameters.get))

    def serve_plugin_parameters(self, plugin: str) -> None:
        self.serve_own_parameters(f"{plugin}/get_parameters")
        self._serve(SetParameters, f"{plugin}/set_parameters", self._set_own_parameters)

    def release_replies(self) -> None:
        if not self._waiting:
            return
        now_s = self._mavros.autopilot.uptime_s
        due = [future for due_s, future in self._waiting if due_s <= now_s]
        self._waiting = [entry for entry in self._waiting if entry[0] > now_s]
        for future in due:
            future.set_result(True)

    def _after(self, delay_s: float) -> Any:
        future: Any = Future(executor=self._node.executor)
        self._waiting.append((self._mavros.autopilot.uptime_s + delay_s, future))
        return future

    async def _in_turn(self, send: Callable[[], Reply]) -> Reply:
        """Behind a command that the autopilot leaves unanswered, even a kill waits to be sent."""
        mavros, ahead = self._mavros, self._last_turn
        turn = self._last_turn = Future(executor=self._node.executor)
        try:
            if ahead is not None:
                await ahead
            while mavros.link_up and mavros.commands_busy_s:
                await self._after(mavros.commands_busy_s)
            return send()
        finally:
            turn.set_result(True)

    def _serve(self, kind: Any, name: str, handler: Handler) -> None:
        async def answer(request: Any, response: Any) -> Any:
            if delay_s := handler(request, response):
                await self._after(delay_s)
            return response

        self._offer(kind, name, answer)

    def _command(self, kind: Any, name: str, call: Callable[[Any], Reply]) -> None:
        async def answer(request: Any, response: Any) -> Any:
            response.success, response.result, delay_s = await self._in_turn(lambda: call(request))
            if delay_s:
                await self._after(delay_s)
            return response

        self._offer(kind, name, answer)

    def _offer(self, kind: Any, name: str, answer: Callable[[Any, Any], Any]) -> None:
        name = f"{self._namespace}/{name}"
        self._node.create_service(kind, name, answer, callback_group=self._group)

    def _takeoff(self, request: Any) -> Reply:
        return self._mavros.takeoff(request.altitude, request.latitude, request.longitude)

    def _command_long(self, request: Any) -> Reply:
        parameters = (getattr(request, f"param{number}") for number in range(1, 8))
        return self._mavros.command(request.command, *parameters)

    def _set_mode(self, request: Any, response: Any) -> float:
        response.mode_sent = self._mavros.set_mode(request.custom_mode).success
        return 0.0

    def _set_message_interval(self, request: Any, response: Any) -> float:
        reply = self._mavros.set_message_interval(request.message_id, request.message_rate)
        response.success = reply.success
        return reply.delay_s

    def _set_stream_rate(self, request: Any, response: Any) -> float:
        self._mavros.set_stream_rate(request.stream_id, request.message_rate * request.on_off)
        return 0.0

    def _set_parameter(self, request: Any, response: Any) -> float:
        name, value = request.param_id, from_value(request.value)
        if not isinstance(value, int | float):
            return 0.0
        reply = self._mavros.set_parameter(name, value, force=request.force_set)
        response.success = reply.success
        if reply.success:
            response.value = to_value(self._mavros.autopilot.parameters[name])
        elif reply.delay_s:
            response.value = request.value  # echoed, although nothing was stored
        return reply.delay_s

    def _set_own_parameters(self, request: Any, response: Any) -> float:
        own = self._mavros.own_parameters
        for parameter in request.parameters:
            value = from_value(parameter.value)
            fits = parameter.name in own and type(value) is type(own[parameter.name])
            if fits:
                own[parameter.name] = value
            response.results.append(SetParametersResult(successful=fits))
        return 0.0

    def _list_parameters(self, request: Any, response: Any) -> float:
        response.result.names = self._mavros.list_parameters()
        return 0.0

    def _pull_parameters(self, request: Any, response: Any) -> float:
        reply = self._mavros.pull_parameters(force=request.force_pull)
        response.success, response.param_received, delay_s = reply
        return delay_s

    def _push_fence(self, request: Any, response: Any) -> float:
        items = [
            FenceItem(
                each.command, each.param1, each.x_lat, each.y_long, each.frame, each.is_current
            )
            for each in request.waypoints
        ]
        response.success, response.wp_transfered, delay_s = self._mavros.push_fence(items)
        return delay_s

    def _pull_fence(self, request: Any, response: Any) -> float:
        response.success, response.wp_received, delay_s = self._mavros.pull_fence()
        return delay_s


def _reader(get: Callable[[str], int | float | str | None]) -> Handler:
    def handler(request: Any, response: Any) -> float:
        response.values = [to_value(get(name)) for name in request.names]
        return 0.0

    return handler
