"""`drone-mcp plan`: proposes a mission file to a running station. Nothing flies."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from drone_mcp.cli.connection import StateDir, Token, Url
from drone_mcp.cli.mission_options import AltOption, MissionPath
from drone_mcp.cli.outputs import check_outputs, save_mission

if TYPE_CHECKING:
    from drone_mcp.airspace.site import AutopilotName, Site
    from drone_mcp.api.client import StationClient

SuggestionFile = Annotated[
    Path | None, typer.Option(help="Write the suggested mission here, if there is one.")
]


def plan(
    file: MissionPath,
    vehicle: Annotated[
        str | None, typer.Option(help="Who flies a file that names none. Default: the first.")
    ] = None,
    suggestion: SuggestionFile = None,
    url: Url = None,
    token: Token = None,
    state_dir: StateDir = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the station's answer.")] = False,
    alt: AltOption = None,
) -> None:
    """Propose a mission file for approval. Exits 0 when it awaits one, 1 when it is conflicted."""
    from drone_mcp.api.client import StationClient, find_station
    from drone_mcp.planning.formats.offline import load_mission
    from drone_mcp.planning.mission import mission_json, vehicles_of

    check_outputs([suggestion], [file])
    # As the folder's agent, so that its operator is somebody else, who may approve.
    client = StationClient(*find_station(url, token, state_dir, role="agent"), state_dir)
    site = _site(client.get("/api/site", ground=True))
    mission = load_mission(file, vehicle or site.vehicles[0].name, site, alt)
    if vehicle and vehicles_of(mission) != [vehicle]:
        print(f"{file} names its own vehicles, so --vehicle is not used.", file=sys.stderr)
    propose(client, mission_json(mission), suggestion, as_json)


def propose(
    client: "StationClient", body: dict[str, Any], suggestion: Path | None, as_json: bool
) -> None:
    answer = client.post("/api/mission-plans", body)
    if as_json:
        print(json.dumps(answer))
    else:
        _show(answer, suggestion)
    if suggestion and answer.get("suggestion"):
        save_mission(suggestion, answer["suggestion"]["mission"])
    raise typer.Exit(1 if answer["status"] == "conflicted" else 0)


def _site(view: dict[str, Any]) -> "Site":
    """As much of the site as reading a file needs. The station checks the fence."""
    from drone_mcp.airspace.fence import Fence
    from drone_mcp.airspace.frame import SiteFrame
    from drone_mcp.airspace.limits import Limits
    from drone_mcp.airspace.places import Place
    from drone_mcp.airspace.site import Site, Vehicle
    from drone_mcp.airspace.terrain import Terrain
    from drone_mcp.api.schemas import SiteLayout

    layout = SiteLayout.model_validate(view)
    vehicles = tuple(
        Vehicle(
            pad.vehicle,
            cast("AutopilotName", pad.autopilot),
            mavros_namespace="",
            pad=(pad.east_m, pad.north_m, 0.0),
            system_id=0,
            camera=pad.camera,
        )
        for pad in layout.pads
    )
    places = tuple(
        Place(place.name, place.east_m, place.north_m, tuple(map(tuple, place.rings)))
        for place in layout.places
    )
    frame, limits = SiteFrame(**view["origin"]), Limits(**view["limits"])
    ground = Terrain.from_json((view.get("terrain") or {}).get("ground", {}))
    return Site(view["name"], frame, Fence(), vehicles, limits, places=places).on(ground)


def _show(answer: dict[str, Any], written_to: Path | None) -> None:
    from rich.console import Console

    from drone_mcp.cli.preview_text import plain, show_preview, show_suggestion
    from drone_mcp.planning.preview import Preview

    console = Console(highlight=False)
    show_preview(console, Preview.model_validate(answer["preview"]))
    if offered := answer.get("suggestion"):
        show_suggestion(console, offered["summary"], written_to)
    lines = [f"Plan {answer['id']} is {answer['status']}: {answer['review_url']}"]
    if answer["status"] != "conflicted":
        lines.append(f"Nothing flies until a person approves: drone-mcp approve {answer['id']}")
    for line in lines:
        console.print(plain(line), soft_wrap=True)
