"""Launch ends all its processes at once, but the safety node needs the others while it lands."""

import signal
from typing import Any

from launch.actions import EmitEvent, ExecuteProcess, OpaqueFunction
from launch.event_handlers import OnProcessExit
from launch.events import matches_action
from launch.events.process import SignalProcess
from launch_ros.actions import Node

# Out of the terminal's reach, so that only launch signals it; and gone when launch is killed.
_SHELTER = "setsid setpriv --pdeathsig TERM"


class OrderedProcess(ExecuteProcess):  # type: ignore[misc]
    """A process that shutdown leaves running until `outlives` has ended."""

    def __init__(self, *, outlives: "OrderedProcess | None" = None, **options: Any) -> None:
        super().__init__(prefix=_SHELTER, **options)
        self._outlives = outlives

    @property
    def running(self) -> bool:
        transport = self._subprocess_transport
        return transport is not None and transport.get_returncode() is None

    # Launch has no public way to delay a shutdown.
    def _shutdown_process(self, context: Any, *, send_sigint: bool) -> Any:
        if self._outlives is None or not self._outlives.running:
            return self._terminate(context)
        later = OpaqueFunction(function=self._terminate)
        context.register_event_handler(OnProcessExit(target_action=self._outlives, on_exit=later))
        return None

    def _terminate(self, context: Any) -> Any:
        escalation = super()._shutdown_process(context, send_sigint=False)
        # ArduPilot ends cleanly only on SIGTERM, and the others do on either signal.
        ask = SignalProcess(signal_number=signal.SIGTERM, process_matcher=matches_action(self))
        return escalation and [*escalation, EmitEvent(event=ask)]


class OrderedNode(OrderedProcess, Node):  # type: ignore[misc]
    pass
