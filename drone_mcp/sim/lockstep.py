"""When a sped-up simulation may take its next step."""

FORGET_AFTER_S = 5.0


class Lockstep:
    """Paces steps by the wall clock, and holds them until every process has answered the last."""

    def __init__(self, wall_step_s: float) -> None:
        self.wall_step_s = wall_step_s
        self._due_s = 0.0
        self._answered_ns: dict[str, int] = {}
        self._heard_s: dict[str, float] = {}

    def answered(self, process: str, stamp_ns: int, wall_s: float) -> None:
        self._answered_ns[process], self._heard_s[process] = stamp_ns, wall_s

    def forget_silent(self, stamp_ns: int, wall_s: float) -> list[str]:
        """Give up on the processes that have held this step up for too long, and name them."""
        silent = [
            process
            for process, answered_ns in self._answered_ns.items()
            if answered_ns != stamp_ns and wall_s - self._heard_s[process] > FORGET_AFTER_S
        ]
        for process in silent:
            del self._answered_ns[process], self._heard_s[process]
        return silent

    def may_step(self, stamp_ns: int, wall_s: float) -> bool:
        return wall_s >= self._due_s and all(ns == stamp_ns for ns in self._answered_ns.values())

    def stepped(self, wall_s: float) -> None:
        # Time lost to a slow process is not made up for, beyond one step.
        self._due_s = max(self._due_s + self.wall_step_s, wall_s)
