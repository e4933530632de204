"""A random site and its weather."""

import cmath
import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from random import Random
from typing import Any

import yaml

from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.site import DEFAULT_ORIGIN, Site
from drone_mcp.airspace.site_file import load_site
from drone_mcp.airspace.terrain import Terrain
from drone_mcp.airspace.vectors import Vec
from drone_mcp.drill.hills import write_hills
from drone_mcp.drill.oracle import Prism, Ring, room
from drone_mcp.sim.vehicle import Conditions

PAD_SPACING_M = 14.0
_PAD_ROOM_M, _PAD_ROOM_S = 4.0, 0.8
# In more wind than this, PX4 gets hardly a plan approved.
_MOST_FOR_PX4_MPS = 6.5
TRUE_SITE = "truth.yaml"  # beside the site file of a course with hills
MOST_WIND_MPS, MOST_GPS_NOISE_M = 5.0, 0.3
FLEET_SIZES = (2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 8, 12)
# Each battery is partly used, and has this long to fly before its reserve.
_SPARE_S = (130.0, 190.0)
# The floor and the ceiling of each keep-out zone.
_OBSTACLES = {"mast": (-math.inf, math.inf), "barn": (-math.inf, 5.0), "wires": (10.0, math.inf)}


@dataclass(frozen=True)
class Course:
    site: Site
    file: Path
    prisms: tuple[Prism, ...]  # the same fence, for the judge; the keep-in zone is the first
    conditions: Conditions
    charges: tuple[float, ...] = ()  # of each battery at the start
    declared_wind_mps: float = 0.0
    gaps: bool = False  # each vehicle's nodes are behind a radio
    pauses: bool = False
    curves: bool = False  # most of its routes are one long bend

    @cached_property
    def limits(self) -> Limits:
        """In the declared wind."""
        return self.site.limits_in(self.declared_wind_mps)

    @property
    def ground(self) -> Terrain:
        """As it really is, and not as the site has it."""
        return (self.conditions.true_site or self.site).ground

    @property
    def lowest_m(self) -> float:
        """Of the flights that a run means to be legal."""
        return max(2.0, self.site.limits.min_alt_m)

    def anywhere(self, random: Random) -> Vec:
        """A point in the box round the fence."""
        field = self.prisms[0]
        easts, norths = zip(*field.rings[0], strict=True)
        return (
            random.uniform(min(easts), max(easts)),
            random.uniform(min(norths), max(norths)),
            random.uniform(self.lowest_m, field.ceiling_m),
        )


def lay_out(
    random: Random,
    folder: Path,
    most_vehicles: int = 12,
    overflight: bool | None = None,
    declared_wind_mps: float = 0.0,
) -> Course:
    """A concave field with keep-out zones, small and wide, and the pads in a row in its middle."""
    count = min(random.choice(FLEET_SIZES), most_vehicles)
    # As a site would leave it, for what the wind does to a lift-off.
    pad_room_m = _PAD_ROOM_M + _PAD_ROOM_S * declared_wind_mps
    spacing_m = PAD_SPACING_M + 2 * _PAD_ROOM_S * declared_wind_mps
    pads = [(spacing_m * (n - (count - 1) / 2), 0.0, 0.0) for n in range(count)]
    clear_of_pads = partial(_clear_of, pads, pad_room_m, random)
    # Only a large field leaves room to reach the top speed.
    size_m = max(random.choice((45.0, 60.0, 120.0, 200.0, 260.0)), 2.2 * pads[-1][0])
    zones = {"field": clear_of_pads(True, size_m, -math.inf, random.uniform(14, 30))}
    for name, heights in _OBSTACLES.items():
        zones[name] = clear_of_pads(False, size_m, *heights)
    if size_m > 100:
        zones["crowd"] = _wide_zone(random, size_m, pad_room_m)
    drawn = random.random() < 0.8
    limits = Limits(overflight=drawn if overflight is None else overflight)
    endurance_s = random.choice((900.0, 1200.0))
    conditions = Conditions(
        random.getrandbits(30),
        random.choice((0.0, 1.0, 1.0)) * random.uniform(0, MOST_WIND_MPS),
        random.choice((0.0, 1.0, 1.0)) * random.uniform(0, MOST_GPS_NOISE_M),
    )
    tolerance_m = tolerance_for(
        replace(conditions, wind_mps=0.0) if declared_wind_mps else conditions
    )
    conditions = replace(conditions, wind_mps=declared_wind_mps or conditions.wind_mps)
    second = "ardupilot" if declared_wind_mps > _MOST_FOR_PX4_MPS else "px4"
    described: dict[str, Any] = {
        "name": "drill",
        "origin": vars(DEFAULT_ORIGIN),
        "vehicles": [
            {
                "name": f"drone{n}",
                "autopilot": random.choice(("ardupilot", second)),
                "pad": pad,
                "endurance_s": endurance_s,
            }
            for n, pad in enumerate(places(pad[:2] for pad in pads), 1)
        ],
        "fence": [zone_body(name, prism) for name, prism in zones.items()],
        "limits": {"tolerance_m": tolerance_m, "overflight": limits.overflight},
        "sources": {"autonomy": {"fence_only": random.random() < 0.25}},
    }
    has_px4 = any(vehicle["autopilot"] == "px4" for vehicle in described["vehicles"])
    described["limits"]["min_alt_m"] = min_alt_for(conditions, has_px4)
    file = folder / "site.yaml"
    file.write_text(yaml.safe_dump(described))
    site = load_site(file)
    lasts_s = endurance_s / site.limits_in(declared_wind_mps).wind.power
    charges = tuple(limits.battery_reserve + random.uniform(*_SPARE_S) / lasts_s for _ in pads)
    return Course(site, file, tuple(zones.values()), conditions, charges, declared_wind_mps)


def with_hills(course: Course, random: Random) -> Course:
    """The same course on uneven ground, with its zones as high above that as they were."""
    file, site = course.file, course.site
    described = yaml.safe_load(file.read_text())
    size_m = max(abs(x) for corner in course.prisms[0].rings[0] for x in corner)
    model, truth = file.with_name("hills.tif"), file.with_name(TRUE_SITE).with_suffix(".tif")
    write_hills(random, site.frame, size_m, [v.pad for v in site.vehicles], model, truth)
    field = course.prisms[0]._replace(ceiling_m=course.prisms[0].ceiling_m + 16)

    def load(path: Path, terrain: Path, prisms: list[Prism]) -> Site:
        fence = [zone_body(zone.name, p) for zone, p in zip(site.fence.zones, prisms, strict=False)]
        path.write_text(
            yaml.safe_dump(described | {"terrain": {"file": terrain.name}, "fence": fence})
        )
        return load_site(path)

    true_site = load(file.with_name(TRUE_SITE), truth, [field])
    prisms = [field, *(on_ground(prism, true_site.ground) for prism in course.prisms[1:])]
    described["limits"]["max_agl_m"] = random.choice((None, None, 24.0))
    conditions = replace(course.conditions, true_site=true_site, height_bias_m=1.0)
    return replace(
        course, site=load(file, model, prisms), prisms=tuple(prisms), conditions=conditions
    )


def on_ground(zone: Prism, ground: Terrain) -> Prism:
    """With its heights counted from the ground at its highest corner, or from the origin's."""
    ground_m = round(max(0.0, *(ground.height_at(*corner) for corner in zone.rings[0])), 1)
    return zone._replace(floor_m=zone.floor_m + ground_m, ceiling_m=zone.ceiling_m + ground_m)


def tolerance_for(conditions: Conditions) -> float:
    """What docs/safety.md tells a site to set, which in light weather is the default."""
    return max(Limits().tolerance_m, 0.5 * conditions.wind_mps) + 2 * conditions.gps_noise_m


def min_alt_for(conditions: Conditions, has_px4: bool) -> float:
    """From the same page. Nothing but this keeps a low flight off flat ground."""
    return Limits().min_alt_m + 0.5 * has_px4 + 2 * conditions.gps_noise_m


def places(points: Any) -> list[dict[str, float]]:
    """As site files and missions write positions."""
    return [dict(zip(("east_m", "north_m", "alt_m"), point, strict=False)) for point in points]


def _clear_of(
    pads: list[Vec],
    room_m: float,
    random: Random,
    keep_in: bool,
    size_m: float,
    floor_m: float,
    ceiling_m: float,
) -> Prism:
    while True:
        centre = 0j if keep_in else cmath.rect(random.uniform(8, 35), random.uniform(0, math.tau))
        outline = star(random, centre, size_m if keep_in else random.uniform(3, 10))
        if min(room([Prism(keep_in, [outline])], pad) for pad in pads) > room_m:
            return Prism(keep_in, [outline], floor_m, ceiling_m)


def _wide_zone(random: Random, size_m: float, pad_room_m: float) -> Prism:
    """North or south of the pads, up to 300 m by 180 m, and low enough to be overflown."""
    side, near_m = random.choice((-1, 1)), pad_room_m - _PAD_ROOM_M + random.uniform(8, 25)
    west_m, east_m = (sign * random.uniform(0.3, 0.58) * size_m for sign in (-1, 1))
    far_m = near_m + random.uniform(0.4, 0.7) * size_m
    corners = [(west_m, near_m), (east_m, near_m), (east_m, far_m), (west_m, far_m)]
    return Prism(False, [[(round(e, 2), round(side * n, 2)) for e, n in corners]], ceiling_m=4.0)


def star(random: Random, centre: complex, radius_m: float) -> Ring:
    """A polygon that is mostly concave, and never crosses itself."""
    count = random.randint(5, 9)
    angles = ((n + random.uniform(0, 0.7)) * math.tau / count for n in range(count))
    corners = (centre + cmath.rect(radius_m * random.uniform(0.4, 1), angle) for angle in angles)
    return [(round(corner.real, 2), round(corner.imag, 2)) for corner in corners]


def zone_body(name: str, prism: Prism) -> dict[str, Any]:
    heights = {"floor_m": prism.floor_m, "ceiling_m": prism.ceiling_m}
    return {
        "name": name,
        "kind": "keep_in" if prism.keep_in else "keep_out",
        "polygon": places(prism.rings[0]),
        **{key: height for key, height in heights.items() if math.isfinite(height)},
    }
