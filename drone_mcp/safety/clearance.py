"""What every clearance has: one source, one holder, and a task that the supervisor steps."""

from abc import ABC, abstractmethod

from drone_mcp.airspace.fence import Fence
from drone_mcp.safety.control import VehicleControl
from drone_mcp.safety.maneuvers import Steps
from drone_mcp.safety.states import Request


class Clearance(ABC):
    """It commands the vehicle only while the supervisor steps it, and leaves landing to that."""

    def __init__(self, control: VehicleControl, mission_id: str, source: str, holder: str) -> None:
        self.mission_id, self.source, self.holder = mission_id, source, holder
        self.leased = True
        self.activity = "holding" if control.airborne else "parked"
        self.time_s = 0.0
        self.paused = ""  # "asked" or "link", while it waits and keeps its vehicle
        # What it asks of the supervisor once it has nothing more to fly.
        self.ending: Request | None = None
        self._control = control
        self._steps: Steps = iter(())

    @property
    def completed(self) -> bool:
        return self.ending is not None

    @property
    def space(self) -> Fence:
        """Where its vehicle has to stay."""
        return self._control.fence

    @property
    def seconds_to_landing(self) -> float | None:
        """Where a landing is part of what was approved."""
        return None

    @property
    def progress(self) -> float:
        """Of its present goal, from 0 to 1."""
        return self._control.progress

    @property
    def authority_s(self) -> float:
        """The mission time up to which it may fly, less what its clock is behind."""
        return 0.0

    @property
    def halted_s(self) -> float:
        """How long its mission's clock has stood still."""
        return 0.0

    @abstractmethod
    def check_fence(self) -> None:
        """Refuses if what is left to fly does not fit the control's fence."""

    def tick(self) -> None:
        next(self._steps, None)

    def _begin(self, activity: str, steps: Steps) -> None:
        self.activity, self._steps = activity, steps
        next(steps, None)
