"""`drone-mcp photos`: a mission's photos, saved as a folder for OpenDroneMap, or deleted."""

import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from drone_mcp.cli.connection import StateDir, Token, Url, Yes, confirm, connect, printable, segment
from drone_mcp.refusal import Refusal

if TYPE_CHECKING:
    from drone_mcp.api.client import StationClient

app = typer.Typer(help="Export or delete a mission's photos.", no_args_is_help=True)


@app.command()
def export(
    mission_id: str,
    folder: Annotated[Path, typer.Argument(help="A new or empty one.")],
    card: Annotated[
        Path | None,
        typer.Option(help="For a camera that the autopilot triggers: a folder of just its JPEGs."),
    ] = None,
    partial: Annotated[bool, typer.Option("--partial", help="Do not insist on all.")] = False,
    url: Url = None,
    token: Token = None,
    state_dir: StateDir = None,
) -> None:
    """Save images/, geo.txt and photos.csv, with the photos of the mission's remainders too."""
    from drone_mcp.cli.card import add_card

    client = connect(url, token, state_dir)
    try:
        if folder.exists() and any(folder.iterdir()):
            raise Refusal("cannot_export", f"{folder} is not empty.", "Give a new folder.")
        folder.absolute().parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.absolute().parent) as scratch:
            draft = Path(scratch, "folder")
            _download(client, mission_id, partial, draft)
            if card:
                add_card(draft, card)
            count = len(list(draft.glob("images/*")))
            folder.mkdir(exist_ok=True)
            for made in draft.iterdir():
                shutil.move(made, folder)
    except OSError as error:
        detail = f"{error.filename or folder}: {error.strerror}."
        raise Refusal("cannot_export", detail, "Check the path, and the disk.") from error
    print(f"{count} photos are in {folder}.")
    if not count:
        print("photos.csv has their times and places. For files on a camera's card, give --card.")
    mission = client.get(f"/api/missions/{segment(mission_id)}")
    if mission["status"] == "flying":
        print("The mission is still flying, so there may be more. Export it again when it ends.")
    if tally := mission["photos"]:
        if tally["coverage"] is not None:
            print(f"They cover {tally['coverage']:.1%} of the area.")
        for problem in tally["problems"] if tally["coverage"] != 1 else ():
            print(f"Some are missing: {printable(problem)}")


@app.command()
def delete(
    mission_id: str,
    yes: Yes = False,
    url: Url = None,
    token: Token = None,
    state_dir: StateDir = None,
) -> None:
    """Delete the station's files of a mission's photos, for good. Their records stay."""
    client, path = connect(url, token, state_dir), f"/api/missions/{segment(mission_id)}/photos"
    total = client.get(path, limit=1)["total"]
    if not yes:
        confirm(f"Delete the files of its {total} photos for good? [y/N]")
    answer = client.request("DELETE", path).json()
    print(f"{answer['deleted']} were deleted, which frees {answer['freed_mb']:g} MB.")


def _download(client: "StationClient", mission_id: str, partial: bool, draft: Path) -> None:
    with tempfile.TemporaryFile(dir=draft.parent) as file:
        path = f"/api/missions/{segment(mission_id)}/export"
        client.download(path, file, format="photos", partial=partial)
        with zipfile.ZipFile(file) as zipped:
            zipped.extractall(draft)
