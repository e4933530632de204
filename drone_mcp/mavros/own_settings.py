"""MAVROS's own parameters: whom it talks to, and as whom."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from rcl_interfaces.msg import Parameter
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.node import Node

from drone_mcp.airspace.site import Vehicle
from drone_mcp.mavros.parameters import IDENTITY, from_value, to_value
from drone_mcp.refusal import Refusal
from drone_mcp.ros.graph import GraphAnswers
from drone_mcp.ros.pending_call import PendingCall
from drone_mcp.vehicle.autopilots.findings import SET_FOR_YOU, Values, unnoticed_mavros

TIMEOUT_S = 10.0
REREAD_S, RETRY_S = 10.0, 2.0
# Its main node takes these once, at its start. A later value reads back, and does nothing.
_FIXED = ("system_id", "target_system_id", "uas_url")


class _Need(NamedTuple):
    plugin: str
    name: str
    value: float | str
    accepts: Callable[[Any], bool]


_GROUND_STATION = _Need("sys", "heartbeat_mav_type", "GCS", lambda kind: kind == "GCS")
_HEARTBEAT = _Need("sys", "heartbeat_rate", 1.0, lambda rate_hz: rate_hz >= 1.0)
_PATIENCE = _Need("cmd", "command_ack_timeout", 1.0, lambda wait_s: wait_s <= 1.0)


class OwnSettings:
    """The plugins of MAVROS 2.15 ignore parameter files, so theirs are set by service."""

    def __init__(self, node: Node, vehicle: Vehicle, graph: GraphAnswers | None = None) -> None:
        self._node, self._vehicle, self._graph = node, vehicle, graph or GraphAnswers(node)
        self._needs = [_HEARTBEAT, _PATIENCE, *[_GROUND_STATION] * (vehicle.autopilot == "px4")]
        asked = {service: list(_FIXED) for service in IDENTITY["ardupilot"][1]}
        for need in self._needs:
            asked.setdefault(f"{need.plugin}/get_parameters", []).append(need.name)
        self._reads = {
            self._call(GetParameters, service): names for service, names in asked.items()
        }
        self._sets: dict[str, PendingCall] = {}  # made when needed, as endpoints are costly
        self.forget()

    def _call(self, kind: Any, service: str) -> PendingCall:
        name = f"{self._vehicle.mavros_namespace}/{service}"
        return PendingCall(self._node, kind, name, TIMEOUT_S)

    def forget(self) -> None:
        for call in (*self._reads, *self._sets.values()):
            call.take()
        self.values: dict[str, Any] = {}
        self._read_due_s = self._set_due_s = -math.inf

    @property
    def _unread(self) -> list[str]:
        names = (*_FIXED, *(need.name for need in self._needs if need is not _PATIENCE))
        return [name for name in names if self.values.get(name) is None]

    @property
    def settled(self) -> bool:
        return not self._unread

    @property
    def wrong(self) -> list[_Need]:
        known = [need for need in self._needs if self.values.get(need.name) is not None]
        return [need for need in known if not need.accepts(self.values[need.name])]

    def tick(self, now_s: float) -> None:
        for call, names in self._reads.items():
            if call.finished(now_s) and (response := call.take()):
                self.values |= zip(names, map(from_value, response.values), strict=False)
        for call in self._sets.values():
            if call.finished(now_s):
                call.take()  # only the read-back counts
                self._read_due_s = -math.inf
        if now_s >= self._read_due_s:
            self._read_due_s = now_s + REREAD_S * self.settled
            for call, names in self._reads.items():
                call.start(now_s, names=names)

    def correct(self, now_s: float) -> None:
        if now_s < self._set_due_s:
            return
        for plugin in {need.plugin for need in self.wrong}:
            if plugin not in self._sets:
                self._sets[plugin] = self._call(SetParameters, f"{plugin}/set_parameters")
            parameters = [
                Parameter(name=need.name, value=to_value(need.value))
                for need in self.wrong
                if need.plugin == plugin
            ]
            if self._sets[plugin].start(now_s, parameters=parameters):
                self._set_due_s = now_s + RETRY_S

    def misrouted(self) -> list[Refusal]:
        """What makes it unsafe even to upload a fence."""
        vehicle = self._vehicle
        if unread := self._unread:
            return [
                Refusal(
                    "parameters_unread",
                    f"MAVROS has not told its {unread[0]} under {vehicle.mavros_namespace}.",
                    "Wait, and check `mavros_namespace` in the site file.",
                )
            ]
        target, link = self.values["target_system_id"], self.values["uas_url"]
        give_its_own = (
            "Give each aircraft a system id of its own (SYSID_THISMAV or MAV_SYSID, on PX4 "
            "MAV_SYS_ID), and the same to its MAVROS as tgt_system and to the site as system_id."
        )
        # Whatever its namespace, MAVROS reaches its radio over topics that are named by the id.
        if self._graph.ask(_routers, link) > 1:
            detail = (
                f"More than one MAVROS serves system id {target} on {link}, so their aircraft "
                "get each other's commands. One that was killed counts for 20 s more."
            )
            return [Refusal("duplicate_system_id", detail, give_its_own)]
        if target != vehicle.system_id:
            detail = f"Its MAVROS flies system id {target}, and the site says {vehicle.system_id}."
            return [Refusal("wrong_system_id", detail, give_its_own)]
        return []

    def problems(self, autopilot_values: Values) -> list[Refusal]:
        if problems := self.misrouted():
            return problems
        autopilot = self._vehicle.autopilot
        identity = self.values[IDENTITY[autopilot][0]]
        problems = unnoticed_mavros(autopilot, autopilot_values, identity)
        if _HEARTBEAT in self.wrong:
            detail = (
                f"MAVROS's heartbeat_rate is {self.values[_HEARTBEAT.name]:g}, so the autopilot "
                "would not notice losing it in time."
            )
            problems.append(Refusal("mavros_not_ground_station", detail, SET_FOR_YOU))
        return problems

    def warnings(self) -> list[Refusal]:
        if _PATIENCE not in self.wrong:
            return []
        detail = (
            f"MAVROS's command_ack_timeout is {self.values[_PATIENCE.name]:g} s, for which a lost "
            "command holds up the next, even a kill."
        )
        return [Refusal("slow_commands", detail, SET_FOR_YOU)]


def _routers(node: Node, link: str) -> int:
    return int(node.count_publishers(f"{link}/mavlink_source"))
