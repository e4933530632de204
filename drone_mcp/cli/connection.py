"""The options and helpers of every command that talks to a station."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from drone_mcp.api.state_folder import StateFolder
from drone_mcp.files.words import one_line
from drone_mcp.files.words import printable as printable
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
    with store.folder.writing():
        found = store.url or store.folder.database.exists()
    if not (create or found):
        raise Refusal(
            "station_not_found",
            f"{store.folder.path} holds no station's database.",
            "Give the station's --state-dir, or its --url and a --token.",
        )
    try:
        yield store.prepare()
    finally:
        store.close()


@contextmanager
def store_to_read(state_dir: Path | None) -> Iterator["Store"]:
    """A read-only folder, such as one kept as evidence, is read through a copy of its database."""
    folder = StateFolder(state_dir)
    if os.access(folder.path, os.W_OK) or not os.access(folder.database, os.R_OK):
        with local_store(state_dir) as store:
            yield store
        return
    with tempfile.TemporaryDirectory() as scratch:
        with folder.writing():
            for name in ("station.db", "station.db-wal", "station.json"):
                with suppress(FileNotFoundError):
                    shutil.copyfile(folder.path / name, Path(scratch, name))
        try:
            with local_store(Path(scratch)) as store:
                yield store
        except Refusal as refusal:
            detail = refusal.detail.replace(scratch, str(folder.path))
            raise Refusal(refusal.code, detail, refusal.remedy) from refusal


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
    lines = [[one_line(str(cell)) for cell in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())
