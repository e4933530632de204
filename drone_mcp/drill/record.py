"""What the judge knows of one vehicle."""

import math
from collections.abc import Sequence

from drone_mcp.airspace.vectors import ZERO, Vec
from drone_mcp.drill import blame
from drone_mcp.drill.permits import NoClearance, OnRoute, Permit, Steered
from drone_mcp.drill.standstill import Standstill


class Record:
    def __init__(self, parked: NoClearance) -> None:
        self.permit: Permit = parked
        self.parked = parked
        self.position, self.velocity = parked.pad, ZERO
        self.agl_m = 0.0  # above the true ground
        self.stood = parked.pad
        self.top_mps = 0.0
        self.aloft = False
        self.brought_down = False  # a landing or a return may have been ordered
        self.asked_to_lift = False
        self.ends_s = math.inf  # a loss must have ended its clearance by then
        self.breaks_s = math.inf  # and its mission, unless it completes before the loss shows
        self.locked = False  # someone else has stopped it, which autonomy may not undo
        self.exposure = blame.Exposure()
        self.piloted = False
        self.stranded = False  # its pilot is above something, and cannot give it back
        self.blown_until_s = -math.inf
        self.flown_mps = 0.0  # the most that its flight was approved for
        self.hurried = False  # its way down may be flown as fast
        self.clear_below_s = 0.0
        self.sent_home = False  # by an operator, who has not called it off
        self.hovered_s = 0
        self.fence_checked: tuple[Vec, float] = (parked.pad, -math.inf)
        self.crew: Sequence[str] = ()  # the vehicles of its mission
        self.standstill: Standstill | None = None
        self.paused_by: set[str] = set()  # the sources whose pause of its mission stands
        self.goes_on_s = -math.inf  # by then it has heard that its standstill is over
        self.stop_owed = False  # one was asked for in the present gap
        self.counted: set[str] = set()  # the counts that its present flight is in

    @property
    def leased(self) -> bool:
        """Whether its clearance came from the station, which has to stand behind it."""
        permit = self.permit
        return isinstance(permit, OnRoute) or (isinstance(permit, Steered) and bool(permit.volume))
