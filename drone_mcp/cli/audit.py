"""`drone-mcp audit`."""

import json
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from drone_mcp.cli.connection import (
    AsJson,
    StateDir,
    Token,
    Url,
    connect,
    is_remote,
    local_store,
    print_table,
)


class AuditAction(StrEnum):
    SHOW = "show"
    VERIFY = "verify"


def audit(
    action: Annotated[AuditAction, typer.Argument()] = AuditAction.SHOW,
    subject: Annotated[str, typer.Option(help="Show only this plan's or mission's entries.")] = "",
    last: Annotated[
        int | None, typer.Option(min=1, max=10**9, help="Show only the newest so many.")
    ] = None,
    anchor: Annotated[str, typer.Option(help="Verify that it holds a head noted earlier.")] = "",
    as_json: AsJson = False,
    url: Url = None,
    token: Token = None,
    state_dir: StateDir = None,
) -> None:
    """Show the audit log, or verify it. Exits 1 when an entry was edited or removed."""
    station = connect(url, token, state_dir) if is_remote(url, token, state_dir) else None
    if action == AuditAction.SHOW:
        entries = (
            station.items("/api/audit", last, subject=subject)
            if station
            else _entries_here(state_dir, subject, last)
        )
        _show(entries[::-1], as_json)
        return
    found = (
        station.get("/api/audit/verify", anchor=anchor)
        if station
        else _verify_here(state_dir, anchor)
    )
    intact = f"The log is intact: {found['entries']} entries, head {found['head'] or 'none'}."
    print(json.dumps(found) if as_json else "\n".join(found["faults"]) or intact)
    if found["faults"]:
        raise typer.Exit(1)


def _entries_here(state_dir: Path | None, subject: str, last: int | None) -> list[dict[str, Any]]:
    from drone_mcp.station.audit import newest_first
    from drone_mcp.station.views import audit_view

    with local_store(state_dir) as store, store.read() as session:
        rows = session.scalars(newest_first(subject).limit(last))
        return [audit_view(row).model_dump(mode="json") for row in rows]


def _verify_here(state_dir: Path | None, anchor: str) -> dict[str, Any]:
    from drone_mcp.station.audit import verify

    with local_store(state_dir) as store, store.read() as session:
        return asdict(verify(session, anchor))


def _show(entries: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        print(json.dumps({"entries": entries}))
        return
    print_table(
        ("number", "time (UTC)", "who", "what", "subject", "detail"),
        (
            (
                *(e["number"], e["at"][:19], e["actor"], e["action"], e["subject"]),
                ": ".join(filter(None, (e["vehicle"], e["code"], e["detail"]))),
            )
            for e in entries
        ),
    )
