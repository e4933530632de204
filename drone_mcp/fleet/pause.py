"""Who has paused a mission, and who may therefore resume it."""

from dataclasses import dataclass, replace

from drone_mcp.planning.preview import listed
from drone_mcp.refusal import Refusal


@dataclass(frozen=True)
class Pause:
    by: str  # the first operator to ask, or else the first caller
    reason: str
    by_operator: bool
    callers: frozenset[str]
    last_asked_s: float  # on the monotonic clock

    def on_top_of(self, old: "Pause | None") -> "Pause":
        if old is None:
            return self
        leading = self if self.by_operator and not old.by_operator else old
        return replace(leading, callers=old.callers | self.callers, last_asked_s=self.last_asked_s)

    def require_right_of(self, agent: str, holder: str, dispatched_by: str) -> None:
        """An agent may resume its own mission, or take back a pause that nobody else asked for."""
        if self.by_operator:
            raise Refusal(
                "forbidden",
                f"The operator {self.by} paused it, so only an operator resumes it.",
                "Ask them. You may still stop it.",
            )
        if agent not in (holder, dispatched_by) and self.callers != {agent}:
            raise Refusal(
                "forbidden",
                f"It is the mission of {holder}, paused by {listed(sorted(self.callers))}.",
                f"Ask {holder} or an operator to resume it.",
            )
