"""Keeps reading an autopilot's parameters through MAVROS."""

import math

from mavros_msgs.srv import ParamPull
from rcl_interfaces.srv import GetParameters
from rclpy.node import Node

from drone_mcp.airspace.site import Site, Vehicle
from drone_mcp.mavros.parameters import IDENTITY, from_value
from drone_mcp.refusal import Refusal
from drone_mcp.ros.pending_call import PendingCall
from drone_mcp.vehicle.autopilots.findings import (
    parameters_to_read,
    unnoticed_mavros,
    without_other_names,
)
from drone_mcp.vehicle.autopilots.settings import Setting, required_settings

REREAD_S = 3.0
READ_TIMEOUT_S = 10.0
DOWNLOAD_TIMEOUT_S = 120.0
PATIENCE_S = 15.0  # MAVROS starts a download of its own 10 s after connecting


class ParameterReader:
    def __init__(self, node: Node, site: Site, vehicle: Vehicle) -> None:
        namespace, self._autopilot = vehicle.mavros_namespace, vehicle.autopilot
        self._identity_name, services = IDENTITY[vehicle.autopilot]
        self._wanted = parameters_to_read(site, vehicle.autopilot)
        self._required = [setting.name for setting in required_settings(site, vehicle.autopilot)]
        self._read = PendingCall(
            node, GetParameters, f"{namespace}/param/get_parameters", READ_TIMEOUT_S
        )
        self._identifiers = [
            PendingCall(node, GetParameters, f"{namespace}/{service}", READ_TIMEOUT_S)
            for service in services
        ]
        self._pull = PendingCall(node, ParamPull, f"{namespace}/param/pull", DOWNLOAD_TIMEOUT_S)
        self.forget()

    def forget(self) -> None:
        for call in (self._read, *self._identifiers, self._pull):
            call.take()
        self.values: dict[str, int | float] = {}
        self._names = self._wanted
        self._identity: object = None
        self._read_due_s = -math.inf
        self._pull_due_s = math.inf
        self._downloads = 0
        self._proven_incomplete = False

    @property
    def complete(self) -> bool:
        return all(name in self.values for name in self._required)

    @property
    def settled(self) -> bool:
        """Whether waiting longer would tell nothing new."""
        return self._identity is not None and (self.complete or self._proven_incomplete)

    def tick(self, now_s: float, *, refresh: bool) -> None:
        self._collect(now_s)
        if now_s >= self._read_due_s and (refresh or not self.settled):
            self._read_due_s = now_s + (REREAD_S if self.values else 0.0)
            for call in self._identifiers:
                call.start(now_s, names=[self._identity_name])
            if not self._read.busy and not self._read.start(now_s, names=self._names):
                self.values = {}
        if self.complete:
            self._pull_due_s, self._downloads = math.inf, 0
        elif self._pull_due_s == math.inf:
            self._pull_due_s = now_s + PATIENCE_S
        elif now_s >= self._pull_due_s and self._downloads < 2:
            # An unforced pull waits for a running download, but may succeed with a part of the
            # list, so only a forced one proves that a parameter does not exist.
            self._pull.start(now_s, force_pull=self._downloads == 1)

    def _collect(self, now_s: float) -> None:
        if self._read.finished(now_s):
            response = self._read.take()
            read = zip(
                self._names, map(from_value, response.values if response else ()), strict=False
            )
            self.values = {name: value for name, value in read if isinstance(value, int | float)}
            self._names = without_other_names(self._wanted, self.values)
            self._proven_incomplete = bool(response) and self._downloads >= 2
        for response in [call.take() for call in self._identifiers if call.finished(now_s)]:
            self._identity = (
                from_value(response.values[0]) if response and response.values else None
            )
        if self._pull.finished(now_s):
            response = self._pull.take()
            self._downloads += bool(response and response.success)
            self._pull_due_s, self._read_due_s = now_s + REREAD_S, -math.inf
            self._read.take()

    def problems(self, settings: tuple[Setting, ...]) -> list[Refusal]:
        if not self.complete and not self._proven_incomplete:
            return [
                Refusal(
                    "parameters_unread",
                    "MAVROS has not read the autopilot's parameters yet.",
                    "Wait: it takes from 10 s to a minute, and needs MAVROS's `param` plugin.",
                )
            ]
        objections = (setting.objection(self.values.get(setting.name)) for setting in settings)
        problems = [objection for objection in objections if objection is not None]
        if self._identity is not None:
            return problems + unnoticed_mavros(self._autopilot, self.values, self._identity)
        unread = Refusal(
            "parameters_unread",
            f"MAVROS has not told its {self._identity_name} on {self._identifiers[0].name}.",
            "Wait, and check `mavros_namespace` in the site file.",
        )
        return [*problems, unread]
