"""The one rendering of a plan's preview for a terminal."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from drone_mcp.files.words import one_line, printable
from drone_mcp.planning.preview import NOTE, Preview

_MOST_LINES = 25
_MOST_UNCHECKED_LINES = 200
_BAR = "  | "


def show_preview(console: Console, preview: Preview) -> None:
    console.print(headline(preview), soft_wrap=True)
    notes = [text.removeprefix(NOTE) for text in preview.assumptions if text.startswith(NOTE)]
    if notes:
        show_unchecked(console, "Notes that came with the mission, not checked:", notes)
        console.print(headline(preview), soft_wrap=True)
    if preview.paths:
        console.print(_flights(preview))
        _more(console, preview, "paths", len(preview.paths))
    else:
        _say(console, f"Battery: {_battery(preview.battery_needed, preview.battery_left)}")
        if preview.fence_distance_m is not None:
            _say(console, f"Least distance to the fence: {preview.fence_distance_m:.1f} m")
    if preview.least_clearance_m is not None and preview.highest_agl_m is not None:
        _say(
            console,
            f"Above the ground: {preview.least_clearance_m:.1f} to {preview.highest_agl_m:.1f} m",
        )
    if volume := preview.envelope:
        _say(
            console,
            f"Envelope: {volume.source} steers {volume.vehicle} freely, up to "
            f"{volume.ceiling_m:g} m high and at up to {volume.speed_mps:g} m/s.",
        )
        _say(console, _corners(volume.area, preview.omitted.get("envelope.area", 0)))
    for line in extent(preview):
        _say(console, line)
    if closest := preview.closest_approach:
        pair = " and ".join(closest.vehicles)
        _say(console, f"Closest: {pair}, {closest.distance_m:.1f} m at {closest.time_s:.1f} s")
    _say(console, f"Overflight of keep-out zones or vehicles: {_overflight(preview.overflight_s)}")
    violations = [f"{found.vehicle} ({found.code}): {found.detail}" for found in preview.violations]
    _section(
        console, preview, "conflicts", [found.describe() for found in preview.conflicts], "red"
    )
    _section(console, preview, "violations", violations, "red")
    computed = [text for text in preview.assumptions if not text.startswith(NOTE)]
    _section(console, preview, "assumptions", computed, "")


def headline(preview: Preview, clear_now: bool = True) -> Text:
    count = len(preview.vehicles) + preview.omitted.get("vehicles", 0)
    verdict = "CONFLICTED" if not preview.clear else "CLEAR" if clear_now else "CANNOT FLY NOW"
    figures = [f"{count} vehicle{'s' * (count != 1)}", _duration(preview.duration_s)]
    if not preview.envelope:
        figures.append(f"{preview.distance_m:,.0f} m flown")
    figures.append(f"up to {preview.highest_m:g} m high")
    figures.append(f"for {preview.wind_mps:g} m/s of wind" if preview.wind_mps else "for still air")
    if preview.photos:
        figures.append(f"{'up to ' * bool(preview.envelope)}{preview.photos:,} photos")
    if preview.top_speed_mps is not None:
        figures.append(f"at up to {preview.top_speed_mps:g} m/s")
    style = "bold green" if verdict == "CLEAR" else "bold red"
    return Text.assemble((verdict, style), " ", ", ".join(figures))


def extent(preview: Preview) -> list[str]:
    """Where it may be, however many corners or waypoints it has."""
    flown = [point[1:3] for path in preview.paths for point in path.points]
    lines, sizes = [], []
    if corners := (preview.envelope.area if preview.envelope else flown):
        (west, east), (south, north) = ((min(xs), max(xs)) for xs in zip(*corners, strict=True))
        lines.append(
            f"Extent: {east - west:,.0f} by {north - south:,.0f} m, east {west:z,.0f} to "
            f"{east:z,.0f} and north {south:z,.0f} to {north:z,.0f}"
        )
    if preview.furthest_m is not None:
        sizes.append(f"Furthest from its start: {preview.furthest_m:,.0f} m.")
    if preview.area_m2 is not None:
        what = "Envelope" if preview.envelope else "Survey"
        sizes.append(f"{what} area: {preview.area_m2:,.0f} square metres.")
    return lines + [" ".join(sizes)] * bool(sizes)


def show_unchecked(console: Console, caption: str, texts: Sequence[str]) -> None:
    """Every line has a bar in front, and is too short for the terminal to start another."""
    width = min(console.width, 80) - len(_BAR) - 1
    lines = [_BAR + line for text in texts for line in _wrapped(one_line(text), width)]
    console.print(Text(caption))
    console.print(Text("\n".join(lines[:_MOST_UNCHECKED_LINES]), "italic magenta"), soft_wrap=True)
    if len(lines) > _MOST_UNCHECKED_LINES:
        _say(console, f"  and {len(lines) - _MOST_UNCHECKED_LINES:,} more lines")


def show_suggestion(console: Console, summary: str, saved_as: Path | None) -> None:
    where = f"It is in {saved_as}." if saved_as else "--suggestion FILE saves it."
    _say(console, f"Suggestion: {summary} {where}")


def plain(text: str, style: str = "") -> Text:
    """Text that others wrote: neither markup nor escape codes in it have any effect."""
    return Text(printable(text), style)


def _wrapped(text: str, width: int) -> list[str]:
    # Terminals disagree on which letters beyond ASCII take two columns.
    return textwrap.wrap(text, max(width if text.isascii() else width // 2, 1))


def _corners(area: Sequence[tuple[float, float]], omitted: int) -> str:
    """Of many, the first few would say nothing about the rest."""
    if omitted or len(area) > _MOST_LINES:
        return f"It has {omitted or len(area):,} corners. Look at them on the map."
    corners = "; ".join(f"{east:z.1f}, {north:z.1f}" for east, north in area)
    return f"Corners (east, north in metres): {corners}"


def _flights(preview: Preview) -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column("vehicle", overflow="fold")
    for heading in ("time", "distance", "highest", "to fence", "battery", "end E, N, up"):
        table.add_column(heading, justify="right", overflow="fold")
    for path in preview.paths[:_MOST_LINES]:
        table.add_row(
            plain(path.vehicle),
            _duration(path.duration_s),
            f"{path.distance_m:,.0f} m",
            f"{path.highest_m:g} m",
            "-" if path.fence_distance_m is None else f"{path.fence_distance_m:.1f} m",
            _battery(path.battery_needed, path.battery_left),
            ", ".join(str(round(metres)) for metres in path.points[-1][1:]) if path.points else "-",
        )
    return table


def _section(
    console: Console, preview: Preview, name: str, lines: Sequence[str], style: str
) -> None:
    if not lines:
        return
    console.print(Text(name.capitalize(), f"bold {style}"))
    # An approver must see every assumption; one conflict is enough to stop a plan.
    for line in lines if name == "assumptions" else lines[:_MOST_LINES]:
        _say(console, f"  - {line}", style)
    _more(console, preview, name, 0 if name == "assumptions" else len(lines))


def _more(console: Console, preview: Preview, name: str, count: int) -> None:
    if hidden := max(count - _MOST_LINES, 0) + preview.omitted.get(name, 0):
        _say(console, f"  and {hidden:,} more")


def _say(console: Console, text: str, style: str = "") -> None:
    console.print(plain(text, style), soft_wrap=True)


def _duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def _overflight(seconds: float) -> str:
    return f"{seconds:g} s" if seconds else "none"


def _battery(needed: float, left: float | None) -> str:
    return f"{needed:.0%} of " + ("unknown" if left is None else f"{left:.0%}")
