"""For supervisors, monitoring and client generators."""

from typing import Any, Literal

import sqlalchemy as sa
from fastapi import Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel, Field

from drone_mcp.station.db.store import DatabaseUnavailable
from drone_mcp.station.db.tables import AuditHeadRow
from drone_mcp.station.http.policy import PUBLIC
from drone_mcp.station.http.responses import answers_with
from drone_mcp.station.http.router import Router, TheStation

router = Router()


class Health(BaseModel):
    status: Literal["ok", "degraded"] = Field(description="degraded: the database is failing.")


@router.get("/healthz", PUBLIC)
def get_health(station: TheStation) -> Health:
    """503 on a standby. A degraded station answers 200, since stops must still reach it."""
    station.require_active()
    try:
        with station.store.read() as session:
            session.execute(sa.select(AuditHeadRow.number))
    except DatabaseUnavailable:
        return Health(status="degraded")
    return Health(status="degraded" if station.backlog.failing else "ok")


@router.get("/metrics", PUBLIC, **answers_with("text/plain"))
def get_metrics(station: TheStation) -> Response:
    return Response(generate_latest(station.metrics.registry), media_type=CONTENT_TYPE_LATEST)


@router.get("/openapi.json", PUBLIC)
def get_openapi(request: Request) -> dict[str, Any]:
    document: dict[str, Any] = request.app.openapi()
    return document
