"""Credentials, plans, missions, the audit log and idempotency keys."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(kind: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names.split()]


def upgrade() -> None:
    op.create_table(
        "credentials",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("sha256", sa.Text, nullable=False, unique=True),
        *_required(sa.Text, "kind name role owner parent_id"),
        *_required(sa.Double, "created_at"),
        sa.Column("expires_at", sa.Double),
        sa.Column("revoked_at", sa.Double),
    )
    op.create_table(
        "plans",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("status", sa.Text, nullable=False, index=True),
        sa.Column("proposer", sa.Text, nullable=False, index=True),
        sa.Column("owner", sa.Text, nullable=False, index=True),
        *_required(sa.Text, "name kind decided_by reason mission_id"),
        *_required(sa.Text, "basis digest approved_digest code_sha256"),
        *_required(sa.Double, "created_at expires_at"),
        *_required(sa.JSON, "vehicles"),
        *_required(sa.Text, "summary suggestion preview plan"),
    )
    op.create_table(
        "missions",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("plan_id", sa.Text, sa.ForeignKey("plans.id"), nullable=False, unique=True),
        sa.Column("status", sa.Text, nullable=False, index=True),
        sa.Column("owner", sa.Text, nullable=False, index=True),
        *_required(sa.Text, "name kind reason holder approved_by dispatched_by"),
        *_required(sa.Double, "started_at duration_s"),
        sa.Column("ended_at", sa.Double),
        *_required(sa.JSON, "vehicles flown"),
    )
    op.create_table(
        "tracks",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("mission_id", sa.Text, nullable=False, index=True),
        *_required(sa.JSON, "points"),
    )
    op.create_table(
        "audit",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        *_required(sa.Double, "at"),
        sa.Column("subject", sa.Text, nullable=False, index=True),
        *_required(sa.Text, "actor action vehicle code detail hash"),
    )
    head = op.create_table(
        "audit_head",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        *_required(sa.Integer, "number"),
        *_required(sa.Text, "hash"),
    )
    op.bulk_insert(head, [{"id": 1, "number": 0, "hash": ""}])
    op.create_table(
        "idempotency",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("created_at", sa.Double, nullable=False, index=True),
        sa.Column("status", sa.Integer),
        *_required(sa.Boolean, "is_stop"),
        *_required(sa.Text, "body_sha256 answer"),
    )
    op.create_table(
        "facts", sa.Column("name", sa.Text, primary_key=True), *_required(sa.JSON, "value")
    )
