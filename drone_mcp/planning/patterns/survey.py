"""Parallel lines over an area, shared between vehicles."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely
from shapely.affinity import rotate
from shapely.geometry.base import BaseGeometry

from drone_mcp.airspace.camera import DOWN_DEG
from drone_mcp.airspace.frame import heading_to_yaw, yaw_to_heading
from drone_mcp.airspace.vectors import add, sub
from drone_mcp.airspace.zone_spec import valid_polygon
from drone_mcp.motion.legs import least_margin
from drone_mcp.motion.routing import free_space
from drone_mcp.planning.detours import at_level
from drone_mcp.planning.footprints import overshoot
from drone_mcp.planning.itinerary import Itinerary, Run, Stop, check_height, facing_of
from drone_mcp.planning.mission import Survey
from drone_mcp.planning.patterns.crew import Crew, Part
from drone_mcp.planning.patterns.mapping import Mapping
from drone_mcp.planning.patterns.shares import share_out
from drone_mcp.planning.patterns.transfers import joined, transfer, transfer_time, widest_turn
from drone_mcp.planning.shots import require_few_enough
from drone_mcp.planning.ways import cruising_at, level_view
from drone_mcp.refusal import Refusal

Point = tuple[float, float]
Line = tuple[Point, Point]
Span = tuple[float, float, float]  # turned so that lines run east: north, west end, east end

MAX_LINES = 2_000
SHORTEST_LINE_M = 0.2
_EDGE_SLACK_M = 0.4
# With more than this to brake in, a turn beyond the lines' ends is long, and far outside the area.
_LONG_BRAKING_M = 35.0
# Bounds the search for the best first corner.
_CELL_VISITS = 4_000


def compile_survey(survey: Survey, crew: Crew) -> tuple[list[Itinerary], list[str]]:
    world = crew.world
    camera = survey.camera
    spacing_m = camera.footprint_m * (1 - camera.overlap) if camera else survey.spacing_m or 0.0
    alt_m, mapping = survey.alt_m or 0.0, None
    if survey.gsd_cm:
        mapping = Mapping.of(survey, survey.gsd_cm, crew)
        alt_m, spacing_m, crew.speed_mps = mapping.agl_m, mapping.spacing_m, mapping.speed_mps
    check_height(alt_m, world.limits, world.lowest_m)
    rings = [[p.east_north(world.frame) for p in ring] for ring in (survey.area, *survey.holes)]
    area = valid_polygon(rings, "area")
    yaw = _along(area) if survey.heading_deg is None else heading_to_yaw(survey.heading_deg)

    flyable = area.intersection(open_air(alt_m, crew))
    rows = _spans(flyable, yaw, spacing_m)
    if not rows:
        # None of it may be flown. Planning all of it lets the preview say why.
        flyable, rows = area, _spans(area, yaw, spacing_m)
    if not rows:
        raise Refusal(
            "invalid_mission",
            f"The area, of {area.area:.2g} m², is too small for a line.",
            "Give a larger area or a smaller spacing.",
        )
    lines = _sweep(_cells(rows), yaw, (crew.starts or [(*rings[0][0], 0.0)])[0][:2])
    cut_m = _cut(survey, spacing_m, crew)
    facing = "forward" if survey.facing is None else facing_of(survey.facing, world)
    model = Stop((0.0, 0.0, alt_m), crew.speed_mps, 0.0, cut_m, facing)
    if mapping:
        require_few_enough(round(sum(math.dist(*line) for line in lines) / mapping.photo_every_m))
        model = model._replace(photo_every_m=mapping.photo_every_m, pitch_deg=DOWN_DEG)
    parts, runs = share_lines(lines, model, crew)

    notes = [
        (
            f"The survey covers {flyable.area:,.0f} m² with {len(lines)} "
            f"line{'s' * (len(lines) > 1)}, {spacing_m:.3g} m apart, on a heading of "
            f"{yaw_to_heading(yaw) % 180:.0f} degrees."
        )
    ]
    if crew.turn_m and any(len(own) > 1 for own in runs.values()):
        notes[0] += (
            f" It may pass up to {cut_m:.3g} m from their ends."
            if cut_m
            else " It turns beyond their ends, where there is room."
        )
    notes += [mapping.note] if mapping else []
    if (missed_m2 := area.area - flyable.area) > 1.0:
        notes.insert(
            0,
            f"{missed_m2:,.0f} m² ({missed_m2 / area.area:.0%}) of the area is NOT surveyed: it is "
            "outside the fence, in a keep-out zone or reserved space, or too near one.",
        )
    return [replace(one, runs=runs[one.vehicle]) for one in crew.each_alone(parts)], notes


def _cut(survey: Survey, spacing_m: float, crew: Crew) -> float:
    """How far from a line's end the vehicle may pass."""
    if survey.turn_m is not None:
        return survey.turn_m
    if survey.camera:
        # So far off its line, the camera still sees all the ground that the line is there for.
        return (survey.camera.footprint_m - spacing_m) / 2
    fast = widest_turn(crew.speed_mps, crew.world.limits) > _LONG_BRAKING_M
    # For a map, only where the next line's photos show what a cut leaves out.
    return spacing_m / 2 if fast and survey.side_overlap >= 0.5 else 0.0


def open_air(alt_m: float, crew: Crew) -> BaseGeometry:
    """Where a line may lie."""
    fence, limits, obstacles = level_view(crew.world, crew.obstacles)
    limits = cruising_at(crew.speed_mps, limits)
    margin_m = max(limits.tolerance(crew.speed_mps), least_margin(limits))
    # A line may end facing another vehicle's space, and its stopping path reaches on.
    closed = at_level(obstacles, alt_m, limits, overshoot(crew.speed_mps, limits))
    return free_space(alt_m, margin_m, _EDGE_SLACK_M, fence, limits, closed)


def _along(area: BaseGeometry) -> float:
    """The direction across which the area is narrowest, which takes the fewest lines."""
    corners = shapely.get_coordinates(area.convex_hull.simplify(math.sqrt(area.area) / 1000))
    edges = np.diff(corners, axis=0)
    yaws = np.arctan2(edges[:, 1], edges[:, 0])
    widths = np.ptp(corners @ np.array([-np.sin(yaws), np.cos(yaws)]), axis=0)
    return float(yaws[widths.argmin()])


def _spans(area: BaseGeometry, yaw: float, spacing_m: float) -> list[list[Span]]:
    """For each line that meets the area, its pieces inside from west to east."""
    if area.area == 0:
        return []
    turned = rotate(area, -yaw, origin=(0, 0), use_radians=True).buffer(0)
    west, south, east, north = turned.bounds
    count = max(math.ceil((north - south) / spacing_m - 1e-6), 1)
    _check_lines(count)
    rows, total = [], 0
    for y in (south + north) / 2 + spacing_m * (np.arange(count) - (count - 1) / 2):
        cut = turned.intersection(shapely.LineString([(west - 1, y), (east + 1, y)]))
        pieces = [p for p in shapely.get_parts(cut) if p.length >= SHORTEST_LINE_M]
        rows.append(sorted((float(y), piece.bounds[0], piece.bounds[2]) for piece in pieces))
        _check_lines(total := total + len(pieces))
    return rows if total else []


def _check_lines(count: int) -> None:
    if count > MAX_LINES:
        raise Refusal(
            "too_large",
            f"The survey takes {count:,} lines or more; the limit is {MAX_LINES:,}.",
            "Widen the spacing, or split the area.",
        )


def _cells(rows: list[list[Span]]) -> list[list[Span]]:
    """Runs of lines that can be flown to and fro. A run ends where the area forks or joins."""

    def touching(span: Span, row: list[Span]) -> list[Span]:
        return [other for other in row if other[1] < span[2] and span[1] < other[2]]

    cells: list[list[Span]] = []
    cell_of: dict[Span, list[Span]] = {}
    for before, row in itertools.pairwise([[], *rows]):
        for span in row:
            below = touching(span, before)
            if len(below) == 1 and len(touching(below[0], row)) == 1:
                cell_of[span] = cell_of[below[0]]
            else:
                cell_of[span] = []
                cells.append(cell_of[span])
            cell_of[span].append(span)
    return cells


def _sweep(cells: list[list[Span]], yaw: float, start: Point) -> list[Line]:
    """All lines in flying order: always on to the nearest corner of a cell not yet flown.

    That can leave a cell behind, so many first corners are tried.
    """
    x, y = math.cos(yaw), math.sin(yaw)

    def place(along: float, across: float) -> Point:
        return along * x - across * y, along * y + across * x

    corners = np.array(
        [[place(c[end][side], c[end][0]) for end in (0, -1) for side in (1, 2)] for c in cells]
    )
    # An odd number of lines ends on the side opposite to where it began.
    exits = np.array([[corner ^ 2 ^ (len(cell) % 2) for corner in range(4)] for cell in cells])

    def tour(first: int) -> tuple[float, list[tuple[int, int]]]:
        waiting, here, transfers_m = corners.copy(), np.array(start), 0.0
        order: list[tuple[int, int]] = []
        for _ in cells:
            gaps = np.linalg.norm(waiting - here, axis=2).ravel()
            entry = int(gaps.argmin()) if order else first
            index, corner = divmod(entry, 4)
            order.append((index, corner))
            transfers_m += gaps[entry]
            waiting[index], here = np.inf, corners[index, exits[index, corner]]
        return transfers_m + math.dist(here, start), order

    nearest = np.argsort(np.linalg.norm(corners - start, axis=2), axis=None)
    _, order = min(map(tour, nearest[: max(_CELL_VISITS // len(cells), 1)].tolist()))
    lines: list[Line] = []
    for index, corner in order:
        for number, (across, west, east) in enumerate(cells[index][:: 1 if corner < 2 else -1]):
            a, b = place(west, across), place(east, across)
            lines.append((b, a) if (number + corner) % 2 else (a, b))
    return lines


def share_lines(
    lines: Sequence[Line], model: Stop, crew: Crew
) -> tuple[dict[str, Part], dict[str, tuple[Run, ...]]]:
    """Each vehicle's stops, and its lines without the ways between them.

    `model` has the height, the turn_m and the facing of the lines' ends.
    """
    limits = crew.world.limits

    def run(line: int, first: float = 0.0, last: float = 1.0) -> Run:
        a, b = ((*end, model.point[2]) for end in lines[line])
        points = (add(a, sub(b, a), fraction) for fraction in (first, last))
        return tuple(model._replace(point=point, speed_mps=crew.speed_mps) for point in points)

    transfers_s = [
        transfer_time(a, transfer(a, b, crew), b, limits) if len(crew) > 1 else 0.0
        for a, b in itertools.pairwise(map(run, range(len(lines))))
    ]
    parts, runs = [], {}
    lengths_m = np.array([math.dist(*line) for line in lines])
    rate = limits.acceleration_mps2
    for share in share_out(lengths_m, transfers_s, len(crew), crew.speed_mps, rate):
        own = tuple(run(*portion) for portion in share)
        parts.append(joined(own, crew))
        runs[id(parts[-1])] = own
    crew.check_size(max(map(len, parts)), "Widen the spacing, or split the area.")
    assigned = crew.assign(parts)
    return assigned, {vehicle: runs[id(part)] for vehicle, part in assigned.items()}
