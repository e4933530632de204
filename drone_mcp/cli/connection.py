"""The options and helpers of every command that talks to a station."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from drone_mcp.refusal import Refusal

if TYPE_CHECKING:
    from drone_mcp.api.client import StationClient
    from drone_mcp.station.db.store import Store

Url = Annotated[
    str | None,
    typer.Option(help="The station. Default: DRONE_MCP_URL, or the state folder's station."),
]
Token = Annotated[
    str | None, typer.Option(help="Default: DRONE_MCP_TOKEN, or the state folder's own.")
]
StateDir = Annotated[
    Path | None,
    typer.Option(help="Default: DRONE_MCP_STATE_DIR, or ~/.local/state/drone-mcp."),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def connect(url: str | None, token: str | None, state_dir: Path | None) -> "StationClient":
    from drone_mcp.api.client import StationClient

    return StationClient(url, token, state_dir)


def is_remote(url: str | None, token: str | None, state_dir: Path | None) -> bool:
    """For commands that can also work on the database itself, with the station down."""
    return bool(url or token or (os.environ.get("DRONE_MCP_URL") and not state_dir))


@contextmanager
def local_store(state_dir: Path | None, *, create: bool = False) -> Iterator["Store"]:
    from drone_mcp.station.db.store import Store

    store = Store(state_dir)
    if not (create or store.url or store.folder.database.exists()):
        raise Refusal(
            "station_not_found",
            f"{store.folder.path} holds no station's database.",
            "Give the station's --state-dir, or its --url and a --token.",
        )
    try:
        yield store.prepare()
    finally:
        store.close()


def segment(text: str) -> str:
    """One step of a URL's path, whatever it holds."""
    return quote(text, safe="", errors="replace").replace(".", "%2E")


def confirm(question: str, expected: Sequence[str] = ("y", "yes")) -> None:
    """Asks on stderr, so that stdout holds only the result. Anything else ends the command."""
    print(question, end=" ", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in [answer.lower() for answer in expected]:
        print("Nothing was done.", file=sys.stderr)
        raise typer.Exit(1)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Plain columns that suit grep. Others' words cannot move the cursor or start a line."""
    lines = [[printable(str(cell)) for cell in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text)
