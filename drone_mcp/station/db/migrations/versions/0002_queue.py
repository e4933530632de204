"""Tasks, workers, attempts, commands, the console and calls to models."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _columns(kind: Any, names: str, nullable: bool = False, **options: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=nullable, **options) for name in names.split()]


def _numbered() -> list[sa.Column[Any]]:
    return [
        sa.Column("number", sa.Integer, primary_key=True),
        *_columns(sa.Text, "id", unique=True),
    ]


def _reference(name: str, target: str, index: bool = False) -> sa.Column[Any]:
    return sa.Column(name, sa.Text, sa.ForeignKey(target), nullable=False, index=index)


def upgrade() -> None:
    op.create_table(
        "tasks",
        *_numbered(),
        *_columns(sa.Text, "status", index=True),
        *_columns(sa.Text, "tag_set reason reserved_for submitted_by"),
        *_columns(sa.Integer, "priority retry_count"),
        *_columns(sa.JSON, "terms notes"),
        *_columns(sa.Double, "created_at updated_at"),
    )
    op.create_table(
        "workers",
        *_numbered(),
        *_columns(sa.Text, "name status", index=True),
        *_columns(sa.Text, "principal"),
        *_columns(sa.Boolean, "paused"),
        *_columns(sa.JSON, "providers tags"),
        *_columns(sa.Integer, "max_concurrent last_sequence"),
        *_columns(sa.Integer, "max_retries", nullable=True),
        *_columns(sa.Double, "heartbeat_interval_s registered_at last_heartbeat_at"),
    )
    op.create_table(
        "attempts",
        sa.Column("id", sa.Text, primary_key=True),
        _reference("task_id", "tasks.id"),
        _reference("drone_id", "workers.id", index=True),
        *_columns(sa.Integer, "number"),
        *_columns(sa.Text, "worker poll_id status reason result_sha256 report"),
        *_columns(sa.Text, "provider model branch commit pull_request_url", nullable=True),
        *_columns(sa.Double, "started_at"),
        *_columns(sa.Double, "ended_at", nullable=True),
        sa.UniqueConstraint("task_id", "number"),
    )
    running = sa.text("status = 'running'")
    op.create_index(
        "one_holder",
        "attempts",
        ["task_id"],
        unique=True,
        sqlite_where=running,
        postgresql_where=running,
    )
    op.create_table(
        "worker_commands",
        *_numbered(),
        _reference("drone_id", "workers.id", index=True),
        *_columns(sa.Text, "type"),
        *_columns(sa.JSON, "payload"),
        *_columns(sa.Double, "created_at"),
        *_columns(sa.Double, "acknowledged_at", nullable=True),
    )
    op.create_table(
        "worker_events",
        sa.Column("id", sa.Integer, primary_key=True),
        *_columns(sa.Double, "time"),
        *_columns(sa.Text, "type text"),
        *_columns(sa.Text, "drone_id task_id", nullable=True, index=True),
        *_columns(sa.Text, "worker", nullable=True),
    )
    op.create_table(
        "model_calls",
        sa.Column("id", sa.Integer, primary_key=True),
        _reference("attempt_id", "attempts.id"),
        *_columns(sa.Integer, "number"),
        *_columns(sa.Text, "task_id day", index=True),
        *_columns(sa.Text, "worker provider model"),
        *_columns(sa.Double, "time"),
        *_columns(sa.Integer, "input_tokens cached_tokens output_tokens", nullable=True),
        *_columns(sa.Double, "cost_usd", nullable=True),
        sa.UniqueConstraint("attempt_id", "number"),
    )
