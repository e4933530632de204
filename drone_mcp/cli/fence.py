"""`drone-mcp fence`: shows a fence file as it is read."""

import json
import sys
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

if TYPE_CHECKING:
    from drone_mcp.airspace.formats.placing import Options
    from drone_mcp.airspace.formats.shape import Shape
    from drone_mcp.airspace.zone import Zone

KindOption = Annotated[
    str | None,
    typer.Option(
        metavar="keep_in|keep_out", help="For shapes whose kind the fence file does not give."
    ),
]
UnionOption = Annotated[
    bool, typer.Option("--union", help="Add the file's keep-in zones up instead of intersecting.")
]
FloorKeyOption = Annotated[
    str, typer.Option(metavar="KEY", help="The property that holds a fence shape's floor.")
]
CeilingKeyOption = Annotated[
    str, typer.Option(metavar="KEY", help="The property that holds a fence shape's ceiling.")
]
HeightUnitOption = Annotated[
    str | None, typer.Option(metavar="m|ft", help="Of the values under those two keys.")
]
HeightRefOption = Annotated[
    str, typer.Option(metavar="ground|sea|origin", help="What those values count from.")
]


def fence(
    file: Annotated[Path, typer.Argument(help="A fence or geozone file, or a site file (.yaml).")],
    kind: KindOption = None,
    union: UnionOption = False,
    site: Annotated[
        Path | None, typer.Option(help="Cut it down to this site, and use its ground level.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON; notes go to stderr.")
    ] = False,
    floor_key: FloorKeyOption = "",
    ceiling_key: CeilingKeyOption = "",
    height_unit: HeightUnitOption = None,
    height_ref: HeightRefOption = "ground",
) -> None:
    """Print a fence file as it is read, or check a site file and print its fence."""
    from drone_mcp.airspace.formats.placing import Placing, assemble
    from drone_mcp.airspace.formats.reader import load_fence_file
    from drone_mcp.airspace.site_file import load_site, read_site

    options = fence_options(kind, union, floor_key, ceiling_key, height_unit, height_ref)
    now = datetime.now(UTC)
    if is_site_file(file):
        whole, notes = read_site(file, now)
        _print("Site file", [_described(zone) for zone in whole.fence.zones], notes, as_json)
        return
    read = load_fence_file(file)
    if site is None:
        placing = Placing(read, options, now)
        rows = [_described(zone) | _above_sea(shape) for zone, shape in placing.sources()]
    else:
        at = load_site(site)
        placing = Placing(read, options, now, at.frame, at.frame.alt_m, at.ground)
        rows = [_described(zone) for zone in assemble([placing], at.fence.zones)]
    _print(read.format, rows, placing.notes, as_json)


def is_site_file(file: Path) -> bool:
    return file.suffix.lower() in (".yaml", ".yml")


def _print(title: str, rows: list[dict[str, Any]], notes: Iterable[str], as_json: bool) -> None:
    if as_json:
        print(json.dumps({"zones": rows}))
    else:
        print(f"{title}, {len(rows)} zone{'s' * (len(rows) != 1)}")
        _print_table(rows)
    for note in notes:
        print(f"note: {note}", file=sys.stderr if as_json else sys.stdout)


def fence_options(
    kind: str | None,
    union: bool,
    floor_key: str = "",
    ceiling_key: str = "",
    height_unit: str | None = None,
    height_ref: str = "ground",
) -> "Options":
    from drone_mcp.airspace.formats.heights import HeightKeys, Reference, Unit
    from drone_mcp.airspace.formats.placing import Options
    from drone_mcp.airspace.formats.shape import stated_kind

    unit = _one_of(height_unit, Unit, "--height-unit") if height_unit else None
    keys = HeightKeys(floor_key, ceiling_key, unit, _one_of(height_ref, Reference, "--height-ref"))
    stated = stated_kind(kind or "", "--kind")
    return Options(stated, union="all" if union else "", assume_keep_in=True, keys=keys)


def _one_of(text: str, words: Any, flag: str) -> Any:
    from drone_mcp.files.text import shown, unreadable

    if text.lower() not in get_args(words):
        raise unreadable(
            flag, f"{shown(text)} is unknown", f"Write {' or '.join(get_args(words))}."
        )
    return text.lower()


def _above_sea(shape: "Shape") -> dict[str, float]:
    """With no site, these cannot be turned into heights above the ground."""
    limits = {"floor_amsl_m": shape.floor, "ceiling_amsl_m": shape.ceiling}
    return {key: round(h.metres, 3) for key, h in limits.items() if h and h.above == "sea"}


def _described(zone: "Zone") -> dict[str, Any]:
    return {
        "name": zone.name,
        "kind": zone.kind,
        "area_m2": round(zone.area_m2, 1),
        "floor_m": None if zone.floor_m is None else round(zone.floor_m, 3),
        "ceiling_m": None if zone.ceiling_m is None else round(zone.ceiling_m, 3),
    }


def _print_table(zones: list[dict[str, Any]]) -> None:
    def height(zone: dict[str, Any], side: str) -> str:
        if f"{side}_amsl_m" in zone:
            return f"{zone[f'{side}_amsl_m']:g} m AMSL"
        return "none" if zone[f"{side}_m"] is None else f"{zone[f'{side}_m']:g} m"

    # Plain columns: a national file has thousands of rows, which people search with grep.
    row = "{:<9}{:>18}{:>16}{:>16}  {}".format
    print(row("kind", "area", "floor", "ceiling", "name"))
    for zone in zones:
        heights = height(zone, "floor"), height(zone, "ceiling")
        print(row(zone["kind"], f"{zone['area_m2']:,.0f} m²", *heights, zone["name"]))
