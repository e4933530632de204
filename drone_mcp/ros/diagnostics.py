"""What keeps each vehicle from flying, on /diagnostics."""

from collections.abc import Sequence
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from drone_mcp.refusal import Refusal
from drone_mcp.ros.runtime import NodeRuntime

TOPIC = "/diagnostics"
PERIOD_S = 1.0


class Diagnostics:
    """One status for each vehicle of the process, with a key for each finding's code."""

    def __init__(self, runtime: NodeRuntime) -> None:
        self._runtime = runtime
        self._findings: dict[str, tuple[Sequence[Refusal], Sequence[Refusal]]] = {}
        self._publisher = runtime.node.create_publisher(DiagnosticArray, TOPIC, 10)
        runtime.every(PERIOD_S, self._publish)

    def report(
        self, vehicle_name: str, problems: Sequence[Refusal], warnings: Sequence[Refusal] = ()
    ) -> None:
        self._findings[vehicle_name] = problems, warnings

    def _publish(self, _now_s: float) -> None:
        if self._publisher.get_subscription_count():
            array = DiagnosticArray(status=[self._status(v.name) for v in self._runtime.vehicles])
            array.header.stamp = self._runtime.stamp()
            self._publisher.publish(array)

    def _status(self, name: str) -> Any:
        status = DiagnosticStatus(name=f"drone_mcp: {name}", hardware_id=name)
        if name not in self._findings:
            status.level, status.message = DiagnosticStatus.STALE, "Not checked yet."
            return status
        problems, warnings = self._findings[name]
        findings = [*problems, *warnings]
        if findings:
            status.level = DiagnosticStatus.ERROR if problems else DiagnosticStatus.WARN
        status.message = findings[0].detail if findings else "Ready."
        status.values = [KeyValue(key=each.code, value=str(each)) for each in findings]
        return status
