"""Keeps rviz's picture of the open plans and running missions up to date."""

from drone_mcp.station.db.tables import PlanRow
from drone_mcp.station.dispatcher import Dispatcher
from drone_mcp.station.fleet import PlanOutline
from drone_mcp.station.jobs import load_plan
from drone_mcp.station.revision import Revision

_NEWEST_PLANS = 10


class PlanOutlines:
    def __init__(self, dispatcher: Dispatcher, revision: Revision) -> None:
        self._dispatcher = dispatcher
        self._revision = revision
        self._shown = ""
        self._drawn: dict[tuple[str, str], PlanOutline] = {}

    def refresh(self) -> None:
        revision = self._revision.value
        if revision == self._shown:
            return
        self._drawn = {
            (row.id, row.status): self._drawn.get((row.id, row.status)) or self._draw(row)
            for row in self._dispatcher.plans.open()[-_NEWEST_PLANS:]
        }
        flying = self._dispatcher.missions.flying()
        missions = [PlanOutline(m.row.id, m.row.name, "flying", m.spaces) for m in flying]
        self._dispatcher.fleet.show([*self._drawn.values(), *missions])
        self._shown = revision

    def _draw(self, row: PlanRow) -> PlanOutline:
        plan = load_plan(self._dispatcher.plans.stored_plan(row.id))
        places = [conflict.position for conflict in plan.preview.conflicts]
        places += [found.position for found in plan.preview.violations if found.position]
        spaces = plan.reservations()
        return PlanOutline(row.id, row.name, row.status, spaces, [place.point for place in places])
