"""One source's ROS actions: the filter's commands, followed through the supervisor's goals."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.task import Future

from drone_mcp import msg
from drone_mcp.action import GoTo, Land, TakeOff
from drone_mcp.model.goal import NO_GOAL, Goal, GoalState
from drone_mcp.model.status import Verdict
from drone_mcp.ros import convert, topics
from drone_mcp.ros.runtime import NodeRuntime
from drone_mcp.safety import tiers
from drone_mcp.safety.command_filter import CommandFilter
from drone_mcp.safety.supervisor import Supervisor

_FEEDBACK_PERIOD_S = 0.2


@dataclass
class _Call:
    kind: Any
    handle: Any
    verdict: Verdict
    goal: Goal
    finished: Any = field(default_factory=Future)


class GoalActions:
    def __init__(
        self,
        runtime: NodeRuntime,
        source: str,
        command_filter: CommandFilter,
        supervisor: Supervisor,
    ) -> None:
        self._runtime, self._source = runtime, source
        self._filter, self._supervisor = command_filter, supervisor
        self._calls: list[_Call] = []
        self._fed_s = -math.inf
        supervisor.goals.listeners.append(self._on_end)
        now = runtime.now
        self._offer(
            Land,
            "land",
            lambda g: command_filter.stop(now(), source, g.caller, "land", g.reason),
        )
        if "takeoff" in tiers.OFFERED[source]:
            self._offer(
                TakeOff,
                "takeoff",
                lambda g: command_filter.takeoff(now(), source, g.caller, g.alt_m),
            )
        if "goto" in tiers.OFFERED[source]:
            self._offer(
                GoTo,
                "goto",
                lambda g: command_filter.goto(now(), source, g.caller, *convert.leg_from(g)),
            )

    def tick(self, now_s: float) -> None:
        for call in [call for call in self._calls if not call.goal.active]:
            self._calls.remove(call)
            self._finish(call)
        if self._calls and now_s - self._fed_s >= _FEEDBACK_PERIOD_S:
            self._fed_s = now_s
            for call in self._calls:
                feedback = call.kind.Feedback(**self._report(self._supervisor.goals.goal))
                call.handle.publish_feedback(feedback)

    def _offer(self, kind: Any, name: str, command: Callable[[Any], Verdict]) -> None:
        # A rejection carries no reason, so every goal is accepted and a refused one is aborted.
        async def execute(handle: Any) -> Any:
            if handle.is_cancel_requested:
                handle.canceled()
                return kind.Result()
            verdict, goal = command(handle.request), self._supervisor.goals.goal
            # A vehicle that stands on the ground has no landing to wait for.
            begun = verdict.accepted and goal.active
            call = _Call(kind, handle, verdict, goal if begun else NO_GOAL)
            self._calls.append(call)
            return await call.finished

        full_name = topics.action(self._supervisor.control.vehicle.name, self._source, name)
        ActionServer(self._runtime.node, kind, full_name, execute, cancel_callback=self._on_cancel)

    def _on_cancel(self, handle: Any) -> Any:
        for call in self._calls:
            if call.handle == handle:
                caller = handle.request.caller
                self._filter.cancel(self._runtime.now(), self._source, caller, call.goal.id)
                if call.goal.state != GoalState.CANCELLED:
                    return CancelResponse.REJECT
        return CancelResponse.ACCEPT

    def _on_end(self, goal: Goal) -> None:
        """Runs inside a stop, so it leaves the answering to the next tick."""
        for call in self._calls:
            if call.goal.id == goal.id:
                call.goal = goal

    def _finish(self, call: _Call) -> None:
        if call.verdict.accepted and call.goal.state == GoalState.SUCCEEDED:
            call.handle.succeed()
        elif call.handle.is_cancel_requested:
            call.handle.canceled()
        else:
            call.handle.abort()
        result = call.kind.Result(
            verdict=convert.verdict_message(call.verdict), **self._report(call.goal)
        )
        if not call.verdict.accepted:
            result.goal = msg.Goal(state=GoalState.FAILED.value, result=call.verdict.detail)
        call.finished.set_result(result)

    def _report(self, goal: Goal) -> dict[str, Any]:
        position = convert.point(self._supervisor.control.position)
        return {"goal": convert.filled(msg.Goal(), asdict(goal)), "position": position}
