"""From rows and values to what the API answers."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.orm import Session

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.zone import Zone
from drone_mcp.api.schemas import AuditEntry, FenceView, Page, TokenView, ZoneView
from drone_mcp.station.db.tables import AuditRow, CredentialRow

View = TypeVar("View")


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def page(
    session: Session, query: sa.Select[Any], limit: int, offset: int, view: Callable[[Any], View]
) -> Page[View]:
    total = session.scalar(sa.select(sa.func.count()).select_from(query.order_by(None).subquery()))
    rows = session.scalars(query.limit(limit).offset(offset))
    return Page(items=[view(row) for row in rows], total=total or 0, limit=limit, offset=offset)


def zone_view(zone: Zone) -> ZoneView:
    return ZoneView(**zone.to_json(), area_m2=round(zone.area_m2, 1))


def fence_view(fence: Fence, changed_by: str) -> FenceView:
    zones = [zone_view(zone) for zone in fence.zones]
    return FenceView(zones=zones, digest=fence.digest, changed_by=changed_by)


def audit_view(row: AuditRow) -> AuditEntry:
    return AuditEntry.model_validate(row, from_attributes=True)


def token_view(row: CredentialRow) -> TokenView:
    return TokenView(
        **{name: getattr(row, name) for name in ("id", "kind", "name", "role", "owner")},
        created_at=moment(row.created_at),
        expires_at=moment(row.expires_at) if row.expires_at else None,
    )
