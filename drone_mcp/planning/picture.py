"""A plan as a map, for people and for models that can see."""

import io
import itertools
import math
import threading
import warnings
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.places import Place
from drone_mcp.airspace.terrain import Terrain
from drone_mcp.airspace.vectors import Vec
from drone_mcp.airspace.zone import Zone
from drone_mcp.files.words import one_line, printable
from drone_mcp.motion.reservation import Reservation
from drone_mcp.planning.preview import Path, Preview

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Red is kept for what is wrong.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#8e5fbf", "#56b4e9", "#8c6d31", "#cc79a7", "#7f8f00")
_RED, _GREEN, _GREY, _INK = "#d1242f", "#2e7d32", "#6e7781", "#1f2328"
_EARTH, _OLIVE, _GOLD = "#8a7350", "#5c6b24", "#c9a400"
_NOSES = 24
_NOSE: dict[str, Any] = {"units": "inches", "scale": 5, "width": 0.015, "zorder": 4}
_MAX_NAMED = 12
_LABEL_SHARE = 0.12  # of the map's width
_MAX_MARKS = 200
_NOTHING: Mapping[str, Any] = MappingProxyType({})
# Matplotlib's text layout shares state between figures.
_DRAWING = threading.Lock()

View = tuple[float, float, float, float]  # west, south, east, north


def plan_map(
    preview: Preview,
    fence: Fence,
    pads: Mapping[str, Vec] = _NOTHING,
    *,
    title: str = "",
    tracks: Mapping[str, Sequence[Vec]] = _NOTHING,
    reserved: Sequence[Reservation] = (),
    places: Sequence[Place] = (),
) -> bytes:
    """A PNG of the ground plan over the heights in time. `tracks` are what was really flown."""
    import matplotlib
    from matplotlib.figure import Figure

    # Names are text, whatever dollar signs they hold and whichever letters the font lacks.
    style: Any = {"text.parse_math": False, "font.size": 9, "axes.edgecolor": _GREY}
    with _DRAWING, matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(9, 9), dpi=100)
        ground = figure.add_axes((0.08, 0.27, 0.70, 0.65))
        heights = figure.add_axes((0.08, 0.055, 0.70, 0.145))
        view = _view(preview, fence, tracks, shape=0.70 / 0.65)
        colours = dict(zip([*preview.vehicles, *tracks], itertools.cycle(_COLOURS)))
        colours |= zip(preview.vehicles, itertools.cycle(_COLOURS))
        _draw_terrain(ground, fence.ground, view)
        _draw_fence(ground, fence, view)
        _draw_places(ground, places, view)
        _draw_overview(figure, fence, view)
        _draw_reserved(ground, reserved)
        floor_m, top_m = _draw_profile(heights, preview, fence.ground, colours)
        _draw_photos(ground, preview)
        _draw_plan(ground, heights, preview, colours, faint=bool(tracks))
        for vehicle, track in tracks.items():
            east, north, _ = np.reshape(track, (-1, 3)).T
            ground.plot(east, north, color=colours[vehicle], lw=1.3, zorder=4)
        if tracks:
            ground.plot([], [], color=_GREY, lw=5, alpha=0.3, label="planned")
            ground.plot([], [], color=_GREY, lw=1.3, label="flown")
        if pads:
            east, north, _ = np.array(list(pads.values())).T
            ground.plot(east, north, "s", mfc="white", mec=_INK, ms=8, zorder=2, label="pad")
        _draw_findings(ground, heights, preview)

        ground.set(xlim=view[::2], ylim=view[1::2], xlabel="east (m)", ylabel="north (m)")
        heights.set(
            xlabel="mission time (s)",
            ylabel="height (m)" if fence.ground.flat else "above origin (m)",
        )
        heights.set(xlim=(0, preview.duration_s), ylim=(floor_m, top_m))
        for axes in (ground, heights):
            axes.grid(color=_GREY, alpha=0.15)
        ground.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, borderaxespad=0)
        # A name is the proposer's, so it must not pass for the verdict under it.
        name = f"The proposer calls it: {one_line(title, 60)}" if title else "Plan"
        figure.text(0.08, 0.965, name, size=12, style="italic", color=_INK)
        figure.text(
            0.08,
            0.937,
            _verdict(preview, fence.ground),
            size=10,
            color=_INK if preview.clear else _RED,
        )
        png = io.BytesIO()
        figure.savefig(png, format="png")
    return png.getvalue()


def _view(
    preview: Preview, fence: Fence, tracks: Mapping[str, Sequence[Vec]], shape: float
) -> View:
    """The flight, and the whole fence too where that leaves the flight large enough to read."""
    points = [point[1:3] for path in preview.paths for point in path.points]
    points += [point[:2] for track in tracks.values() for point in track]
    points += [*preview.envelope.area, preview.envelope.start.point[:2]] if preview.envelope else []
    # An envelope's photos can reach far beyond it.
    points += [p for rings in preview.photo_area if not preview.envelope for p in rings[0]]
    flight = np.array(points or [(0.0, 0.0)])
    corners = [zone.outline.bounds for zone in fence.zones if zone.kind == "keep_in"]
    whole = np.concatenate([flight, np.reshape(corners, (-1, 2))])
    fits = np.ptp(whole, axis=0).max() <= 1.8 * np.ptp(flight, axis=0).max()
    shown = whole if fits else flight
    (east, north), (width, depth) = (
        (shown.min(axis=0) + shown.max(axis=0)) / 2,
        np.ptp(shown, axis=0),
    )
    half = max(width / shape, depth, 20.0) * (0.54 if fits else 0.62)
    return east - half * shape, north - half, east + half * shape, north + half


def _fill(axes: "Axes", shape: shapely.Geometry, **style: Any) -> None:
    from matplotlib.patches import PathPatch
    from matplotlib.path import Path as Outline

    for part in shapely.get_parts(shape):
        if part.area > 0:
            rings = shapely.get_rings(shapely.geometry.polygon.orient(part))
            outlines = (Outline(shapely.get_coordinates(ring), closed=True) for ring in rings)
            axes.add_artist(PathPatch(Outline.make_compound_path(*outlines), **style))


def _draw_terrain(axes: "Axes", ground: Terrain, view: View) -> None:
    """Contours, on ground that darkens as it rises."""
    from matplotlib.colors import LinearSegmentedColormap
    from matplotlib.ticker import MaxNLocator

    east, north = np.meshgrid(np.linspace(*view[::2], 240), np.linspace(*view[1::2], 240))
    heights = np.ma.masked_invalid(ground.heights_at(east, north))
    if ground.flat or not heights.count():
        return
    if not ground.modelled:
        axes.plot([], [], color=_EARTH, lw=0.6, label="ground: as high as\nthe nearest pad")
    low_m, high_m = float(heights.min()), float(heights.max())
    levels = MaxNLocator(10, steps=[1, 2, 5, 10]).tick_values(low_m, max(high_m, low_m + 5))
    shades = LinearSegmentedColormap.from_list("ground", ["#ffffff", "#d9c7a3"])
    axes.contourf(east, north, heights, levels, cmap=shades, zorder=-2)
    if ground.modelled and high_m > low_m:
        style: dict[str, Any] = {"colors": _EARTH, "linewidths": 0.6, "linestyles": "solid"}
        axes.clabel(axes.contour(east, north, heights, levels, zorder=-1, **style), fontsize=7)
        axes.plot([], [], color=_EARTH, lw=0.6, label="ground (m)")


def _draw_profile(
    axes: "Axes", preview: Preview, ground: Terrain, colours: Mapping[str, str]
) -> tuple[float, float]:
    """The ground under each vehicle. It gives the heights that the chart has to span."""
    if ground.flat:
        return 0.0, 1.15 * preview.highest_m
    under = [(path.vehicle, np.array(path.ground).T) for path in preview.paths if path.ground]
    heights = [preview.highest_m, *(point[3] for path in preview.paths for point in path.points)]
    for vehicle, (time_s, alt_m) in under:
        axes.fill_between(time_s, -1e4, alt_m, fc=(_EARTH, 0.2 + 0.2 / len(under)), lw=0)
        axes.plot(time_s, alt_m, color=colours[vehicle], lw=0.7, ls=":")
        heights += [alt_m.min(), alt_m.max()]
    if preview.envelope:
        lowest_m, highest_m = ground.range_in(shapely.Polygon(preview.envelope.area))
        for alt_m in (lowest_m, highest_m):
            axes.axhspan(-1e4, alt_m, fc=(_EARTH, 0.3), lw=0)
        heights += [lowest_m, highest_m]
    spare_m = 0.1 * max(max(heights) - min(heights), 5.0)
    return min(heights) - spare_m, max(heights) + spare_m


def _draw_fence(axes: "Axes", fence: Fence, view: View) -> None:
    window = shapely.box(*view)
    keep_in = Fence(zone for zone in fence.zones if zone.kind == "keep_in")
    inside = shapely.union_all([slab.allowed for slab in keep_in.slabs])
    _fill(
        axes,
        window.difference(inside),
        fc=("#eceff1", 1 if fence.ground.flat else 0.8),
        lw=0,
        zorder=0,
    )
    zones = [zone for zone in fence.zones if zone.outline.intersects(window)]
    for zone in zones:
        if zone.kind == "keep_in":
            _fill(axes, zone.outline, fill=False, ec=_GREEN, lw=1.6)
            continue
        _fill(axes, zone.outline, fc=(_RED, 0.1), ec=(_RED, 0.55), hatch="//", lw=1.2)
        if len(zones) <= _MAX_NAMED:
            spot = shapely.point_on_surface(zone.outline.intersection(window))
            box = {"fc": "white", "ec": "none", "alpha": 0.85, "pad": 1.5}
            style: dict[str, Any] = {"ha": "center", "va": "center", "size": 8, "zorder": 2}
            west, south, east, _ = zone.outline.bounds
            place = spot.x, spot.y
            # On a small zone, the label would hide it.
            if east - west < _LABEL_SHARE * (view[2] - view[0]) and south > view[1]:
                place = spot.x, south
                style |= {"va": "top", "xytext": (0, -4), "textcoords": "offset points"}
            axes.annotate(_label(zone), place, color=_RED, bbox=box, **style)
    if keep_in.zones:
        top = f", to {fence.ceiling_m:g} m" if math.isfinite(fence.ceiling_m) else ""
        axes.plot([], [], color=_GREEN, lw=1.6, label=f"fence{top}")
    if any(zone.kind == "keep_out" for zone in zones):
        axes.fill([], [], fc=(_RED, 0.1), ec=(_RED, 0.55), hatch="//", label="keep-out zone")


def _draw_places(axes: "Axes", places: Sequence[Place], view: View) -> None:
    window = shapely.box(*view)
    seen = [place for place in places if place.shape.intersects(window)]
    for place in seen:
        if place.rings:
            _fill(axes, place.shape, fc=(_OLIVE, 0.1), ec=_OLIVE, lw=1, zorder=1)
        else:
            axes.plot(place.east_m, place.north_m, "D", color=_OLIVE, ms=5, zorder=2)
        if len(seen) <= 2 * _MAX_NAMED:
            # At its upper edge, where the paths that cover it leave the name readable.
            west, _, east, north = place.shape.intersection(window).bounds
            style: dict[str, Any] = {"xytext": (0, 5), "textcoords": "offset points", "size": 8}
            spot = (west + east) / 2, min(north, view[3] - 0.04 * (view[3] - view[1]))
            axes.annotate(
                _short(place.name, 24), spot, color=_OLIVE, ha="center", style="italic", **style
            )


def _draw_overview(figure: "Figure", fence: Fence, view: View) -> None:
    """Where the map lies in the whole fence, when it does not show all of that."""
    window = shapely.box(*view)
    keep_in = [zone.outline for zone in fence.zones if zone.kind == "keep_in"]
    if all(window.covers(outline) for outline in keep_in):
        return
    axes = figure.add_axes((0.80, 0.27, 0.18, 0.18), aspect="equal", xticks=[], yticks=[])
    for zone in fence.zones:
        if zone.kind == "keep_in":
            _fill(axes, zone.outline, fill=False, ec=_GREEN, lw=1.2)
        else:
            _fill(axes, zone.outline, fc=(_RED, 0.4), lw=0)
    _fill(axes, window, fc=(_GREY, 0.15), ec=_INK, lw=0.8)
    whole = shapely.GeometryCollection([window, *keep_in]).envelope
    west, south, east, north = whole.buffer(whole.length / 100).bounds
    axes.set(xlim=(west, east), ylim=(south, north), frame_on=False)
    axes.set_title("this map in the fence", size=9)


def _label(zone: Zone) -> str:
    floor_m, ceiling_m = zone.heights
    band = [f"from {floor_m:g} m"] * math.isfinite(floor_m)
    band += [f"to {ceiling_m:g} m"] * math.isfinite(ceiling_m)
    return f"{_short(zone.name, 24)}\n{' '.join(band)}".strip()


def _draw_reserved(axes: "Axes", reserved: Sequence[Reservation]) -> None:
    for space in reserved:
        if space.volume:
            shape = space.volume.outline
        else:
            shape = shapely.LineString([*space.path, space.path[-1]]).buffer(space.radius_m)
        _fill(axes, shape, fc=(_GREY, 0.3), lw=0)
    if reserved:
        axes.fill([], [], fc=(_GREY, 0.3), label="reserved by others")


def _draw_plan(
    ground: "Axes", heights: "Axes", preview: Preview, colours: Mapping[str, str], faint: bool
) -> None:
    from matplotlib.collections import LineCollection

    if envelope := preview.envelope:
        colour = colours[envelope.vehicle]
        style: dict[str, Any] = {"fc": (colour, 0.2), "ec": colour, "lw": 1.6}
        ground.fill(*np.reshape(envelope.area, (-1, 2)).T, label="envelope", **style)
        ground.plot(*envelope.start.point[:2], "o", c=colour, label=_short(envelope.vehicle, 20))
        heights.fill_between([0, preview.duration_s], -1e4, envelope.ceiling_m, **style)
    paths = preview.paths
    if not paths:
        return
    named = len(paths) <= _MAX_NAMED
    line: dict[str, Any] = {"colors": [colours[path.vehicle] for path in paths], "zorder": 3}
    line["linewidths"] = 1.6 if named else 0.8
    heights.add_collection(LineCollection([np.array(p.points)[:, ::3] for p in paths], **line))
    if faint:
        line |= {"linewidths": 5, "alpha": 0.3}
    out, home = zip(*map(_out_and_home, paths), strict=True)
    ground.add_collection(LineCollection(out, **line))
    ground.add_collection(LineCollection(home, linestyles="-" if faint else [(0, (3, 2))], **line))
    east, north = np.array([way[0] for way in out]).T
    ground.scatter(east, north, c=line["colors"], s=16, zorder=5)
    for path, way in zip(paths if named else (), out, strict=False):
        colour = colours[path.vehicle]
        ground.plot([], [], color=colour, lw=2, label=_short(path.vehicle, 20))
        legs = np.diff(way, axis=0)
        for index in np.argsort(-np.hypot(*legs.T))[:3]:
            if legs[index].any():
                middle, step = way[index] + 0.6 * legs[index], legs[index] / 100
                arrow = {"arrowstyle": "-|>", "color": colour, "mutation_scale": 14}
                ground.annotate("", middle + step, middle, arrowprops=arrow)
    if not faint and named and any(path.headings for path in paths):
        for path in (path for path in paths if path.headings):
            ground.quiver(*_noses(path), color=colours[path.vehicle], **_NOSE)
        ground.plot([], [], color=_GREY, ls="", marker=r"$\rightarrow$", ms=12, label="nose")
    if not faint and any(path.return_start_s is not None for path in paths):
        ground.plot([], [], color=_GREY, ls=(0, (3, 2)), label="way home")


def _draw_photos(axes: "Axes", preview: Preview) -> None:
    for outline, *holes in preview.photo_area:
        _fill(axes, shapely.Polygon(outline, holes), fc=(_GOLD, 0.13), ec=_GOLD, lw=0.8, zorder=1)
    if shots := [shot[1:] for path in preview.paths for shot in path.shots]:
        axes.plot(*np.transpose(shots), ".", color=_INK, ms=3, zorder=5, label="photo")
    if preview.photo_area:
        axes.plot([], [], color=_GOLD, alpha=0.4, lw=7, label="in the photos")


def _noses(path: Path) -> tuple[Any, ...]:
    """East, north and the nose's direction, at even steps along the part that has headings."""
    time_s, east, north, _ = np.array(path.points).T
    flown_m = np.r_[0.0, np.hypot(np.diff(east), np.diff(north)).cumsum()]
    marks_s = np.interp((np.arange(_NOSES) + 0.5) * flown_m[-1] / _NOSES, flown_m, time_s)
    marks_s = marks_s[marks_s >= path.headings[0][0]]
    angles = np.radians(np.interp(marks_s, *np.array(path.headings).T))
    places = (np.interp(marks_s, time_s, metres) for metres in (east, north))
    return *places, np.sin(angles), np.cos(angles)


def _out_and_home(path: Path) -> tuple[Any, Any]:
    points = np.array(path.points)
    turn_s = math.inf if path.return_start_s is None else path.return_start_s
    cut = int(np.searchsorted(points[:, 0], turn_s, side="right"))
    return points[:cut, 1:3], points[cut - 1 :, 1:3]


def _draw_findings(ground: "Axes", heights: "Axes", preview: Preview) -> None:
    conflicts = [(found.time_s, *found.position.point) for found in preview.conflicts]
    violations = [(v.time_s or 0.0, *v.position.point) for v in preview.violations if v.position]
    for label, marker, marks in (("conflict", "X", conflicts), ("violation", "^", violations)):
        if marks:
            time_s, east, north, alt = np.array(marks[:_MAX_MARKS]).T
            style: dict[str, Any] = {"color": _RED, "mec": "white", "zorder": 6}
            ground.plot(east, north, marker, ms=12, label=label, **style)
            heights.plot(time_s, alt, marker, ms=9, **style)
    for found in preview.conflicts if len(conflicts) <= 4 else ():
        ground.annotate(
            f"{found.distance_m:.1f} m at {found.time_s:.0f} s",
            found.position.point[:2],
            (10, 6),
            textcoords="offset points",
            color=_RED,
            bbox={"fc": "white", "ec": "none", "alpha": 0.85, "pad": 1.5},
            zorder=7,
        )


def _verdict(preview: Preview, ground: Terrain) -> str:
    def count(number: int, noun: str) -> list[str]:
        return [f"{number:,} {noun}{'s' * (number != 1)}"] if number else []

    faults = count(len(preview.conflicts), "conflict") + count(len(preview.violations), "violation")
    facts = [" and ".join(faults) or "Clear", *count(len(preview.vehicles), "vehicle")]
    facts += [f"{preview.duration_s:,.0f} s", f"up to {preview.highest_m:g} m"]
    if not ground.flat and preview.least_clearance_m is not None:
        facts[-1] = f"{preview.least_clearance_m:.0f} to {preview.highest_agl_m:.0f} m above ground"
    facts += count(preview.photos, "photo")
    if preview.closest_approach:
        what = "closest planned approach" if ground.flat else "closest"
        facts.append(f"{what} {preview.closest_approach.distance_m:.1f} m")
    if preview.wind_mps:
        facts.append(f"wind {preview.wind_mps:g} m/s")
    if preview.overflight_s:
        facts.append(f"overflight {preview.overflight_s:g} s")
    return "  ·  ".join(facts)


def _short(text: str, most: int) -> str:
    text = printable(text)
    return text if len(text) <= most else text[: most - 1] + "…"
