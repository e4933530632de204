"""The audit log."""

from fastapi import Query

from drone_mcp.api.principal import Role
from drone_mcp.api.schemas import AuditEntry, Page
from drone_mcp.station import audit
from drone_mcp.station.http.router import Paging, Router, TheStation
from drone_mcp.station.views import audit_view, page

router = Router("/api/audit")
_PEOPLE: tuple[Role, ...] = ("viewer", "operator")


@router.get("", _PEOPLE)
def list_entries(
    station: TheStation,
    window: Paging,
    subject: str = Query("", description="The id of a plan or a mission."),
) -> Page[AuditEntry]:
    station.backlog.drain(0.5)
    query = audit.newest_first(subject)
    with station.store.read() as session:
        return page(session, query, window.limit, window.offset, audit_view)


@router.get("/verify", _PEOPLE)
def verify(
    station: TheStation, anchor: str = Query("", description="A `head` that you noted earlier.")
) -> audit.Verification:
    with station.store.read() as session:
        return audit.verify(session, anchor)
