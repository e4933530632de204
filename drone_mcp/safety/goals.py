"""Keeps a vehicle's goal: the one under way, or how the last one ended."""

from dataclasses import replace

from drone_mcp.model.goal import Goal, GoalState
from drone_mcp.safety.states import COMING_DOWN, GOAL_OF, Request, State, Trigger

_ENDS = {
    "completed": GoalState.SUCCEEDED,
    "aborted": GoalState.CANCELLED,
    "failed": GoalState.FAILED,
}


class Goals:
    def __init__(self) -> None:
        self.goal = Goal()

    def begin(self, kind: str, caller: str) -> None:
        self.goal = Goal(self.goal.id + 1, kind, caller, GoalState.ACTIVE)

    def advance(self, progress: float) -> None:
        if self.goal.active and progress > self.goal.progress:
            self.goal = replace(self.goal, progress=progress)

    def arrive(self) -> None:
        if self.goal.active:
            self.goal = replace(self.goal, state=GoalState.SUCCEEDED, progress=1.0)

    def on_transition(self, before: State, after: State, request: Request) -> None:
        as_meant = before in COMING_DOWN or request.trigger in (Trigger.DONE, Trigger.HAND_OVER)
        if after in COMING_DOWN and as_meant:
            return  # a route and a return last until it is down
        if request.outcome == "completed":
            self.arrive()
        elif self.goal.active:
            self.goal = replace(self.goal, state=_ENDS[request.outcome], result=request.reason)
        if after in GOAL_OF:
            self.begin(GOAL_OF[after], request.caller or request.source)
