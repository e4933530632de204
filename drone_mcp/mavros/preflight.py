"""A vehicle does not arm until its autopilot's fence and failsafes read back as the site needs."""

import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from rclpy.node import Node

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.site import Site, Vehicle
from drone_mcp.mavros.fence_keeper import FenceKeeper
from drone_mcp.mavros.health_watch import HealthWatch
from drone_mcp.mavros.parameter_reader import ParameterReader
from drone_mcp.mavros.rival_publishers import rival_publishers
from drone_mcp.mavros.transfer_repeater import TransferRepeater, repeater_for
from drone_mcp.refusal import Refusal
from drone_mcp.ros.graph import GraphAnswers
from drone_mcp.vehicle.autopilots.findings import Values, fence_warnings, return_warnings
from drone_mcp.vehicle.autopilots.settings import required_settings
from drone_mcp.vehicle.health import Health

GRAPH_CHECK_S = 3.0  # of wall time, on which discovery runs
LAST_CHECK_S = 30.0


class Preflight:
    """Never blocks, and never sets a parameter of the autopilot.

    `problems` is empty only when the vehicle may arm. `warnings` do not keep it from flying.
    An armed vehicle is judged against the fence that it took off with.
    """

    def __init__(
        self,
        node: Node,
        site: Site,
        vehicle: Vehicle,
        state_dir: Path,
        graph: GraphAnswers | None = None,
    ) -> None:
        self._node, self._site, self._vehicle = node, site, vehicle
        self._graph = graph or GraphAnswers(node)
        self._parameters = ParameterReader(node, site, vehicle, self._graph)
        self._fence = FenceKeeper(node, site, vehicle, Path(state_dir))
        self._watch = HealthWatch(node, vehicle)
        self._repeater: TransferRepeater | None = None
        self._highest_ceiling_m = 0.0
        self._rivals: list[Refusal] = []
        self._graph_due_s = -math.inf
        self.problems: list[Refusal] = [_unchecked()]
        self.warnings: list[Refusal] = []

    @property
    def fence_digest(self) -> str:
        """Of the site fence whose copy the autopilot last read back; empty for none."""
        return self._fence.held.digest if self._fence.held else ""

    @property
    def low_voltage_v(self) -> float | None:
        """At which ArduCopter's battery failsafe acts."""
        return self._parameters.values.get("BATT_LOW_VOLT")

    @property
    def parameters(self) -> Values:
        """The autopilot's, as last read. Empty until then."""
        return self._parameters.values

    @property
    def mavros_system_id(self) -> int | None:
        return self._parameters.mavros.values.get("system_id")

    @property
    def battery_failsafe(self) -> bool:
        return self._watch.health.battery_failsafe

    def last_check(self, now: Callable[[], float], tick: Callable[[], None]) -> Iterator[None]:
        """Rule 10 at the moment of arming. It ends once all has read back anew, or raises.

        A ground station may have changed the fence since the last look, and nothing says so.
        """
        began_s, watch, ardupilot = now(), self._watch, self._vehicle.autopilot == "ardupilot"
        self._graph.forget()
        self._graph_due_s = -math.inf
        self._parameters.read_again()
        self._fence.read_again(began_s)
        while now() - began_s < LAST_CHECK_S:
            tick()
            for problem in self.problems:
                if not problem.code.endswith("_unread"):
                    detail = f"It was not armed. {problem.detail}"
                    raise Refusal(problem.code, detail, problem.remedy)
            times_s = [self._parameters.read_s, self._fence.read_s]
            times_s += [watch.health.heard_s] * ardupilot
            if not self.problems and min(times_s) >= began_s:
                if not ardupilot or watch.fence_enabled_s >= began_s:
                    return
                # It reports its fence as on while any part is, such as the ceiling alone.
                watch.enable_fence()
            yield
        raise Refusal(
            "settings_unchecked",
            f"The autopilot's fence and failsafes did not read back within {LAST_CHECK_S:g} s.",
            "Check the link to the autopilot, and try again.",
        )

    def tick(
        self,
        now_s: float,
        *,
        connected: bool,
        armed: bool,
        fence: Fence,
        home_m: float | None = None,
        mode: str = "",
        located: bool = True,
    ) -> None:
        if not connected:
            self._parameters.forget()
            self._fence.forget()
            self.problems = [_unchecked()]
            return
        self._parameters.tick(now_s, refresh=not armed)
        self._parameters.mavros.correct(now_s)
        if misrouted := self._parameters.mavros.misrouted():
            self.problems = misrouted
            return
        self._watch.tick(now_s, armed=armed, mode=mode, located=located)
        self._keep_fence(now_s, armed, fence)
        self._look_for_rivals()

        if armed:
            fence = self._fence.held or fence
        self._highest_ceiling_m = max(self._highest_ceiling_m, fence.ceiling_m)
        vehicle = self._vehicle
        settings = required_settings(
            self._site, vehicle.autopilot, fence, self._highest_ceiling_m, home_m
        )
        self.problems = self._parameters.problems(settings) + self._rivals
        if self._fence.problem is not None:
            self.problems.append(self._fence.problem)
        self.problems = with_health(self.problems, self._watch.health, now_s, armed, mode)
        self.warnings = fence_warnings(self._fence.copy_of(fence))
        self.warnings += self._parameters.mavros.warnings()
        self.warnings += return_warnings(vehicle, fence, self._parameters.values)

    def _keep_fence(self, now_s: float, armed: bool, fence: Fence) -> None:
        self._repeater = self._repeater or self._graph.ask(repeater_for, self._parameters.mavros)
        self._fence.tick(now_s, armed=armed, fence=fence)
        if self._repeater:
            self._repeater.tick(now_s, transferring=self._fence.transferring)

    def _look_for_rivals(self) -> None:
        if time.monotonic() >= self._graph_due_s:
            self._graph_due_s = time.monotonic() + GRAPH_CHECK_S
            vehicle, ours = self._vehicle, (self._node.get_fully_qualified_name(),)
            self._rivals = self._graph.ask(
                rival_publishers, vehicle.name, vehicle.mavros_namespace, ours
            )


def with_health(
    problems: list[Refusal], health: Health, now_s: float, armed: bool, mode: str
) -> list[Refusal]:
    """A fence that its parameters leave off has not been switched off by anybody."""
    unset = any(p.code.startswith(("wrong_", "parameter", "fence_")) for p in problems)
    found = health.problems(now_s, armed=armed, mode=mode)
    return problems + [p for p in found if not (unset and p.code == "fence_disabled")]


def _unchecked() -> Refusal:
    return Refusal(
        "settings_unchecked",
        "The autopilot's fence and failsafes have not been checked.",
        "They are checked as soon as MAVROS is connected.",
    )
