"""The fence in force: the site file's, or the one that an operator has put in its place."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.site import Site
from drone_mcp.airspace.zone import Zone
from drone_mcp.api.schemas import FenceView
from drone_mcp.station import audit
from drone_mcp.station.db.store import Store
from drone_mcp.station.db.tables import FactRow
from drone_mcp.station.records import sites
from drone_mcp.station.views import fence_view

_FACT = "fence"


class LiveFence:
    def __init__(self, store: Store, site: Site) -> None:
        self._store = store
        self._site = site
        self.current, self.changed_by = site.fence, ""
        self.site_number: int | None = None  # under which the site is stored with this fence

    def load(self, session: Session) -> None:
        self.current, self.changed_by = self._site.fence, ""
        fact = session.get(FactRow, _FACT)
        if fact and fact.value["replaces"] == self._site_mark():
            self.current = Fence(map(Zone.from_json, fact.value["zones"]), self._site.ground)
            self.changed_by = fact.value["by"]
        elif fact:
            session.delete(fact)
            detail = "The site file's fence or origin was edited, so the run-time fence is dropped."
            audit.record(self._store, audit.STATION, "fence.reset", detail=detail)
        self.site_number = sites.keep(self._store, self._site, self.current, self.changed_by)
        sites.assume_for_earlier_missions(session, self._site, self.site_number)

    def replace(self, fence: Fence | None, by: str) -> None:
        """None goes back to the site file's."""
        new = (fence.on(self._site.ground), by) if fence else (self._site.fence, "")
        with self._store.write() as session:
            number = sites.keep(self._store, self._site, *new)
            if fence is None:
                session.execute(sa.delete(FactRow).where(FactRow.name == _FACT))
                audit.record(self._store, by, "fence.reset")
            else:
                zones = [zone.to_json() for zone in fence.zones]
                value = {"zones": zones, "by": by, "replaces": self._site_mark()}
                session.merge(FactRow(name=_FACT, value=value))
                names = ", ".join(f"{zone.kind} '{zone.name}'" for zone in fence.zones)
                audit.record(self._store, by, "fence.changed", "", f"{fence.digest}: {names}")
        self.current, self.changed_by, self.site_number = *new, number

    def view(self) -> FenceView:
        return fence_view(self.current, self.changed_by)

    def _site_mark(self) -> str:
        # Zones are kept in site metres, which mean somewhere else once the origin has moved.
        return f"{self._site.fence.digest} at {self._site.frame.lat}, {self._site.frame.lon}"
