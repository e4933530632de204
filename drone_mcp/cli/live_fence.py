"""`drone-mcp set-fence`: changes the fence of a running station."""

import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from drone_mcp.cli.connection import (
    StateDir,
    Token,
    Url,
    Yes,
    confirm,
    connect,
    print_table,
    printable,
)
from drone_mcp.cli.fence import (
    CeilingKeyOption,
    FloorKeyOption,
    HeightRefOption,
    HeightUnitOption,
    KindOption,
    UnionOption,
    fence_options,
    is_site_file,
)
from drone_mcp.refusal import Refusal

if TYPE_CHECKING:
    from drone_mcp.airspace.formats.placing import Options
    from drone_mcp.airspace.zone import Zone


def set_fence(
    file: Annotated[
        Path | None, typer.Argument(help="A fence or geozone file, or a site file (.yaml).")
    ] = None,
    add: Annotated[
        bool, typer.Option("--add", help="Narrow the present fence instead of replacing it.")
    ] = False,
    reset: Annotated[bool, typer.Option("--reset", help="Go back to the site's fence.")] = False,
    kind: KindOption = None,
    union: UnionOption = False,
    yes: Yes = False,
    url: Url = None,
    token: Token = None,
    state_dir: StateDir = None,
    floor_key: FloorKeyOption = "",
    ceiling_key: CeilingKeyOption = "",
    height_unit: HeightUnitOption = None,
    height_ref: HeightRefOption = "ground",
) -> None:
    """Change the fence now. Flights, plans and approvals are checked again."""
    if reset == (file is not None):
        raise Refusal("invalid_fence", "It needs either a file or --reset.", "Give one of them.")
    station = connect(url, token, state_dir)
    if file is None:
        method, path, body, question = "DELETE", "/api/fence", None, "Go back to the site's fence"
    else:
        options = fence_options(kind, union, floor_key, ceiling_key, height_unit, height_ref)
        zones = _read(file, options, station.get("/api/site", ground=True), add)
        print_table(
            ("kind", "area", "floor", "ceiling", "name"),
            (
                (z.kind, f"{z.area_m2:,.0f} m²", _height(z.floor_m), _height(z.ceiling_m), z.name)
                for z in zones
            ),
        )
        method, path = ("POST", "/api/fence/zones") if add else ("PUT", "/api/fence")
        body = {"zones": [_spec(zone) for zone in zones]}
        question = "Add these zones" if add else "Replace the whole fence with these zones"
    if not yes:
        confirm(f"{question}? It may stop flights, and every approval lapses. [y/N]")
    change = station.request(method, path, json=body).json()
    print(f"The fence now has {len(change['fence']['zones'])} zone(s).")
    for plan_id in change["conflicted"]:
        print(f"{plan_id} is now conflicted.")
    for plan_id in change["to_approve_again"]:
        print(f"{plan_id} needs a new approval.")
    for warning in change["warnings"]:
        print(f"warning: {warning}")


def _read(file: Path, options: "Options", site: dict[str, Any], add: bool) -> "list[Zone]":
    from drone_mcp.airspace.formats.placing import Placing, assemble
    from drone_mcp.airspace.formats.reader import load_fence_file
    from drone_mcp.airspace.frame import SiteFrame
    from drone_mcp.airspace.site_file import load_site
    from drone_mcp.airspace.terrain import Terrain
    from drone_mcp.airspace.zone import Zone

    frame = SiteFrame(**site["origin"])
    if is_site_file(file):
        other = load_site(file)
        if other.frame != frame:
            raise Refusal(
                "invalid_fence", f"{file} has another origin.", "Use the running site's origin."
            )
        return list(other.fence.zones)
    ground = Terrain.from_json((site.get("terrain") or {}).get("ground", {}))
    placing = Placing(load_fence_file(file), options, datetime.now(UTC), frame, frame.alt_m, ground)
    zones = assemble([placing], [Zone.from_json(z) for z in site["fence"]["zones"] if add])
    for note in placing.notes:
        print(f"note: {printable(note)}", file=sys.stderr)
    if not zones:
        raise Refusal("invalid_fence", f"No zone of {file} applies here.", "Nothing was changed.")
    return zones


def _spec(zone: "Zone") -> dict[str, Any]:
    spec = {name: getattr(zone, name) for name in ("kind", "floor_m", "ceiling_m", "union")}
    spec["name"] = zone.name[:200]
    if zone.circle:
        return spec | {
            "circle": dict(zip(("east_m", "north_m", "radius_m"), zone.circle, strict=True))
        }
    outline, *holes = ([{"east_m": e, "north_m": n} for e, n in ring] for ring in zone.rings)
    return spec | {"polygon": outline, "holes": holes}


def _height(metres: float | None) -> str:
    return "none" if metres is None else f"{metres:g} m"
