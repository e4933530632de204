"""Keeps reading an autopilot's parameters through MAVROS."""

import math

from rcl_interfaces.srv import GetParameters
from rclpy.node import Node

from drone_mcp.airspace.site import Site, Vehicle
from drone_mcp.mavros.own_settings import OwnSettings
from drone_mcp.mavros.parameter_download import ParameterDownload
from drone_mcp.mavros.parameters import from_value
from drone_mcp.refusal import Refusal
from drone_mcp.ros.graph import GraphAnswers
from drone_mcp.ros.pending_call import PendingCall
from drone_mcp.vehicle.autopilots.camera_settings import camera_parameters
from drone_mcp.vehicle.autopilots.findings import parameters_to_read, unsupported
from drone_mcp.vehicle.autopilots.settings import Setting, required_settings

REREAD_S = 3.0
READ_TIMEOUT_S = 10.0


class ParameterReader:
    """MAVROS answers from its copy, to which either autopilot reports every change."""

    def __init__(
        self, node: Node, site: Site, vehicle: Vehicle, graph: GraphAnswers | None = None
    ) -> None:
        namespace, self._autopilot = vehicle.mavros_namespace, vehicle.autopilot
        self._wanted = parameters_to_read(site, vehicle.autopilot) + camera_parameters(vehicle)
        settings = required_settings(site, vehicle.autopilot)
        self._required = [setting.name for setting in settings if not setting.optional]
        self._download = ParameterDownload(node, namespace, self._required)
        self._read = PendingCall(
            node, GetParameters, f"{namespace}/param/get_parameters", READ_TIMEOUT_S
        )
        self.mavros = OwnSettings(node, vehicle, graph)
        self.forget()

    def forget(self) -> None:
        self.mavros.forget()
        self._forget_values()

    def _forget_values(self) -> None:
        self._download.forget()
        self._read.take()
        self.values: dict[str, int | float] = {}
        self._names: list[str] = []
        self.read_s = -math.inf  # when `values` were asked for
        self._asked_s = self._due_s = -math.inf

    @property
    def complete(self) -> bool:
        return all(name in self.values for name in self._required)

    @property
    def settled(self) -> bool:
        """Whether waiting longer would tell nothing new."""
        return self.mavros.settled and self.read_s > -math.inf

    def read_again(self) -> None:
        self._due_s = -math.inf

    def tick(self, now_s: float, *, refresh: bool) -> None:
        self.mavros.tick(now_s)
        if self._read.finished(now_s):
            self._collect()
        self._download.tick(now_s)
        known = self._download.names
        if known is None or self._read.busy:
            return
        if self._due_s == -math.inf or (refresh and now_s >= self._due_s):
            # MAVROS logs a warning for each name that it does not have.
            self._names = [name for name in self._wanted if name in known]
            self._asked_s, self._due_s = now_s, now_s + REREAD_S
            if not self._read.start(now_s, names=self._names):
                self._forget_values()

    def _collect(self) -> None:
        response = self._read.take()
        read = zip(self._names, map(from_value, response.values if response else ()), strict=False)
        self.values = {name: value for name, value in read if isinstance(value, int | float)}
        self.read_s = self._asked_s
        if not response or len(self.values) < len(self._names):
            self._forget_values()  # MAVROS has begun another download

    def problems(self, settings: tuple[Setting, ...]) -> list[Refusal]:
        # Mixed-up aircraft come first, since they spoil the download too.
        if self.mavros.settled and (misrouted := self.mavros.misrouted()):
            return misrouted
        if self.read_s == -math.inf:
            return [
                Refusal(
                    "parameters_unread",
                    "MAVROS has not read the autopilot's parameters yet "
                    f"({self._download.count or 0} so far).",
                    "Wait: it takes from 10 s to two minutes, and needs MAVROS's `param` plugin.",
                )
            ]
        objections = (setting.objection(self.values.get(setting.name)) for setting in settings)
        return unsupported(self._autopilot, self.values) or [
            *(objection for objection in objections if objection is not None),
            *self.mavros.problems(self.values),
        ]
