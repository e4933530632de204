"""Pausing a mission, which waits for nothing, and resuming it, which is checked."""

import threading
import time
from collections import Counter
from dataclasses import dataclass, field, replace

from drone_mcp.api.principal import Principal
from drone_mcp.fleet.pause import Pause
from drone_mcp.model.status import VehicleStatus, Verdict
from drone_mcp.planning.preview import Violation
from drone_mcp.planning.resuming import recheck_rest
from drone_mcp.planning.world import World
from drone_mcp.refusal import Refusal
from drone_mcp.station.dispatcher import Dispatcher
from drone_mcp.station.http.problems import HttpRefusal
from drone_mcp.station.jobs import load_plan
from drone_mcp.station.journal import Journal
from drone_mcp.station.missions import LiveMission
from drone_mcp.station.revision import Revision

_STAYS = "It stays paused. Resume it once that has passed, or abort it and propose its remainder."
_NO_BATTERY = "It stays paused. Return its vehicles, change batteries, and propose its remainder."


@dataclass
class Pauses:
    dispatcher: Dispatcher
    journal: Journal
    revision: Revision
    _changing: threading.Lock = field(default_factory=threading.Lock)  # never held in a wait
    _being_sent: Counter[str] = field(default_factory=Counter)

    def pause(self, mission_id: str, caller: Principal, reason: str = "") -> dict[str, Verdict]:
        """For a mission that is not flying it does nothing."""
        live = self.dispatcher.missions.under_way(mission_id)
        if live is None:
            return {}
        by_operator = caller.role == "operator"
        with self._changing:
            old, now_s = live.pause, time.monotonic()
            new = Pause(caller.name, reason, by_operator, frozenset([caller.name]), now_s)
            live.pause = new.on_top_of(old)
            self._being_sent[mission_id] += 1
        if not (old and caller.name in old.callers):
            self.journal.note(caller.name, "mission.paused", mission_id, reason)
        try:
            return self.dispatcher.fleet.pause(mission_id)
        finally:
            with self._changing:
                self._being_sent -= Counter([mission_id])
            self.revision.advance()

    def resume(self, mission_id: str, caller: Principal, arrival_s: float) -> None:
        """`arrival_s` is when the request came in. A pause since then wins."""
        live, pause = self._paused(mission_id)
        if caller.role != "operator":
            pause.require_right_of(caller.name, live.row.holder, live.row.dispatched_by)
        self._check(live)
        with self._changing:
            last_asked_s = live.pause.last_asked_s if live.pause else arrival_s
            if last_asked_s > arrival_s or self._being_sent[mission_id]:
                raise Refusal(
                    "stopped_meanwhile",
                    "A pause was asked for during this request, so the mission stays paused.",
                    "Find out why before you resume it.",
                )
            if live.pause is None or live.row.status != "flying":
                return  # another request has resumed or ended it, and the answer says which
            live.pause = None
            self.dispatcher.fleet.resume(mission_id)
        self.journal.note(caller.name, "mission.resumed", mission_id, f"Paused by {pause.by}.")
        self.revision.advance()

    def _paused(self, mission_id: str) -> tuple[LiveMission, Pause]:
        live = self.dispatcher.missions.under_way(mission_id)
        if live is None:
            row = self.dispatcher.missions.get(mission_id)
            raise Refusal(
                "mission_ended",
                f"Mission {row.id} is {row.status}. {row.reason}".strip(),
                f'To finish it, propose {{"kind": "remainder", "mission_id": "{row.id}"}}.',
            )
        if (pause := live.pause) is None:
            gap = "It waits for a radio link, and goes on by itself once that is back."
            remedy = gap if live.in_gap else "It flies on by itself."
            raise Refusal("not_paused", f"Nobody has paused mission {mission_id}.", remedy)
        return live, pause

    def _check(self, live: LiveMission) -> None:
        plan = load_plan(self.dispatcher.plans.stored_plan(live.row.plan_id))
        statuses = self.dispatcher.fleet.vehicles()
        own = [status for status in statuses if live.still_flies(status)]
        times_s = {status.id: status.mission_time_s for status in own}
        if violations := recheck_rest(plan, times_s, self._world(live, statuses)):
            detail = " ".join(map(_told, violations[:5]))
            code = violations[0].code
            raise HttpRefusal(409, code, detail, _NO_BATTERY if code == "battery" else _STAYS)
        for status in own:
            if not status.ready and status.activity != "landing":
                detail = f"{status.id} is not ready: {status.not_ready_reason}"
                raise Refusal("vehicle_not_ready", detail, _STAYS)

    def _world(self, live: LiveMission, statuses: list[VehicleStatus]) -> World:
        """Without the others that keep to a plan, which were checked against this one."""
        planned = {name for mission in self.dispatcher.missions.flying() for name in mission.crew}
        planned &= {s.id for s in statuses if s.cleared or s.id in live.crew}
        own = {status.id for status in statuses if live.still_flies(status)}
        world = self.dispatcher.world(statuses)
        return replace(
            world,
            vehicles={v: s for v, s in world.vehicles.items() if v in own or v not in planned},
            reservations=tuple(r for r in world.reservations if r.vehicle not in planned),
        )


def _told(found: Violation) -> str:
    named = found.detail.startswith(f"{found.vehicle} ")
    return found.detail if named else f"{found.vehicle}: {found.detail}"
