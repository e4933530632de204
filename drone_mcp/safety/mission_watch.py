"""Whether a clearance still stands: by the station's lease, and by the rest of its mission."""

import itertools
import math
from typing import TYPE_CHECKING

from drone_mcp.model.grant import PEER_STOPPED
from drone_mcp.model.status import VehicleStatus
from drone_mcp.motion.reservation import Reservation
from drone_mcp.safety.clearance import Clearance
from drone_mcp.safety.monitor import Finding
from drone_mcp.safety.reactions import LOSSES, PEER_LOST
from drone_mcp.safety.route_clearance import RouteClearance
from drone_mcp.safety.states import Request, Trigger

if TYPE_CHECKING:
    from drone_mcp.safety.supervisor import Supervisor

# Its claim shrinks this often, so that a vehicle that was stopped alone finds its way home.
_LOOK_S, _CLAIM_S = 0.5, 10.0


class MissionWatch:
    def __init__(self, supervisor: "Supervisor") -> None:
        self._supervisor, self._control = supervisor, supervisor.control
        self._looked_s = self._claimed_s = -math.inf
        self._left: set[str] = set()

    def lets_it_go_on(self, clearance: Clearance) -> bool:
        """If not, the clearance has been ended."""
        control = self._control
        stopped = control.traffic.stopped_in(clearance.mission_id, control.now_s)
        if not all(status.alone for status in stopped) or self._in_the_way(clearance, stopped):
            lost = any(status.cause in LOSSES for status in stopped)
            why, cause = f"It stopped because {PEER_STOPPED}.", PEER_LOST if lost else ""
            self._supervisor.submit(
                Request(Trigger.HOLD, outcome="aborted", reason=why, cause=cause)
            )
            if lost:
                self._supervisor.reactions.after_loss(PEER_LOST, control.now_s)
            return False
        if clearance.leased:
            return self._is_leased(clearance)
        # On the fence alone, only the news of the others keeps it clear of them.
        if control.cut_off:
            detail = "It hears neither the station nor the other vehicles."
            self._supervisor.reactions.react(Finding("lost_station", detail))
            return False
        return True

    def _is_leased(self, clearance: Clearance) -> bool:
        supervisor, control, lease = self._supervisor, self._control, self._control.lease
        lapsed_s = lease.lapsed_for(control.now_s)
        waits = supervisor.site.monitor.lost_station == "hold" and not lease.withdrawn
        if lapsed_s > (control.limits.land_after_s if waits else 0.0):
            supervisor.reactions.react(Finding("lost_station", "The station's lease has lapsed."))
            supervisor.reactions.after_loss("lost_station", control.now_s - lapsed_s)
            return False
        paused = "link" if lapsed_s > 0 else "asked" if lease.paused else ""
        if paused != clearance.paused:
            clearance.paused = paused
            supervisor.report(*self._event(paused))
        return True

    def _event(self, paused: str) -> tuple[str, str, str]:
        if paused == "link":
            detail = (
                "The station's lease does not arrive. It goes on if the link is back within "
                f"{self._control.limits.land_after_s:g} s, and lands otherwise. Action: pause."
            )
            return "monitor", "lost_station", detail
        if paused:
            return "pause", "paused", "It brakes along its path, and keeps its clearance."
        return "pause", "resumed", "It goes on."

    def _in_the_way(self, clearance: Clearance, stopped: list[VehicleStatus]) -> bool:
        """Whether what is left of its path comes too near a vehicle that was stopped alone."""
        control, now_s = self._control, self._control.now_s
        left, known = {status.id for status in stopped}, self._left
        self._left = left
        if not (left and isinstance(clearance, RouteClearance)) or clearance.completed:
            return False
        if left == known and now_s - self._looked_s < _LOOK_S:
            return False
        self._looked_s, ahead = now_s, clearance.remaining_space()
        if now_s - self._claimed_s > _CLAIM_S:
            self._claimed_s = now_s
            control.claim(ahead)
        spaces = (space for status in stopped for space in control.traffic.spaces_of(status, now_s))
        return any(_meet(ahead, space, control.limits.separation_m) for space in spaces)


def _meet(ahead: Reservation, other: Reservation, separation_m: float) -> bool:
    # A volume has no legs to ask about, and a long path answers quickly.
    asked, legs = (other, ahead) if other.volume else (ahead, other)
    pairs = itertools.pairwise((legs.path[0], *legs.path))
    return any(asked.blocks(a, b, separation_m + legs.radius_m) for a, b in pairs)
