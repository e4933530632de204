"""Reads a site file, and says where it is wrong."""

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from pydantic import Field, ValidationError

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.formats.placing import Placing, assemble
from drone_mcp.airspace.frame import SiteFrame
from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.policy import MonitorPolicy, Sources
from drone_mcp.airspace.position import Position, Strict
from drone_mcp.airspace.site import (
    DEFAULT_ENDURANCE_S,
    DEFAULT_VEHICLES,
    MAX_VEHICLES,
    AutopilotName,
    Site,
    Vehicle,
    default_site,
)
from drone_mcp.airspace.station_settings import StationSettings
from drone_mcp.airspace.zone import Zone
from drone_mcp.airspace.zone_spec import FenceEntry, ZoneSpec
from drone_mcp.files.text import decode, fold_keywords, read_bytes
from drone_mcp.files.yaml_file import YamlFile
from drone_mcp.refusal import Refusal

_KEYWORDS = {"autopilot", "kind", "tier", "auth", *MonitorPolicy.model_fields}
_ROS_NAME = r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*"


class OriginSpec(Strict):
    lat: float = Field(ge=-90, le=90)
    lon: float = Field(ge=-180, le=180)
    alt_m: float = Field(ge=-500, le=9000, description="The ground's height above sea level.")


class VehicleSpec(Strict):
    name: str = Field(pattern=f"^{_ROS_NAME}$", max_length=40)
    autopilot: AutopilotName
    pad: Position
    mavros_namespace: str | None = Field(None, pattern=f"^/?{_ROS_NAME}(/{_ROS_NAME})*$")
    system_id: int | None = Field(None, ge=1, le=254)
    endurance_s: float = Field(DEFAULT_ENDURANCE_S, ge=30)


class SiteFile(Strict):
    name: str = "site"
    origin: OriginSpec
    vehicles: list[VehicleSpec] = Field(min_length=1, max_length=MAX_VEHICLES)
    fence: list[FenceEntry] = Field(min_length=1)
    limits: Limits = Limits()
    sources: Sources = Sources()
    monitor: MonitorPolicy = MonitorPolicy()
    station: StationSettings = StationSettings()


def resolve_site(
    path: Path | None, count: int | None = None, autopilot: AutopilotName | None = None
) -> Site:
    """The site that --site, --vehicles and --sim describe together."""
    if path is None:
        return default_site(DEFAULT_VEHICLES if count is None else count, autopilot or "ardupilot")
    site = load_site(path)
    if count is not None and not 1 <= count <= len(site.vehicles):
        raise Refusal(
            "invalid_site",
            f"{path} lists {len(site.vehicles)} vehicles, not {count}.",
            "Ask for no more than it lists, or add vehicles to it.",
        )
    site = replace(site, vehicles=site.vehicles[:count])
    return site.with_autopilot(autopilot) if autopilot else site


def load_site(path: Path) -> Site:
    return read_site(path, datetime.now(UTC))[0]


def read_site(path: Path, now: datetime) -> tuple[Site, list[str]]:
    """The site, and what was assumed or left out in its fence files, which a person should see."""
    with _at(None):
        document = YamlFile(decode(read_bytes(path), str(path)), str(path))
    fold_keywords(document.data, _KEYWORDS)
    try:
        spec = SiteFile.model_validate(document.data)
    except ValidationError as error:
        remedy = "Correct or remove it; config/site.example.yaml shows every key."
        raise Refusal("invalid_site", document.findings(error), remedy) from error
    frame = SiteFrame(spec.origin.lat, spec.origin.lon, spec.origin.alt_m)
    zones: list[Zone] = []
    files: list[Placing] = []
    for index, entry in enumerate(spec.fence):
        with _at(document, "fence", index):
            if isinstance(entry, ZoneSpec):
                zones.append(entry.zone(frame))
            else:
                files.append(entry.placing(path.parent, frame, now))
    with _at(document, "fence"):
        fence = bounded_fence([*zones, *assemble(files, zones)])
    vehicles: list[Vehicle] = []
    for index, listed in enumerate(spec.vehicles):
        with _at(document, "vehicles", index):
            vehicle = Vehicle(
                listed.name,
                listed.autopilot,
                listed.mavros_namespace or f"{listed.name}/mavros",
                (*listed.pad.east_north(frame), 0.0),
                listed.system_id or index + 1,
                listed.endurance_s,
            )
            _check_distinct(vehicle, vehicles, spec.limits)
            _check_pad(vehicle, fence, spec.limits)
        vehicles.append(vehicle)
    policies = spec.limits, spec.sources, spec.monitor, spec.station
    site = Site(spec.name, frame, fence, tuple(vehicles), *policies)
    return site, [note for file in files for note in file.notes]


def bounded_fence(zones: Sequence[Zone]) -> Fence:
    """The fence of a live site, which must close on every side."""
    fence = Fence(zones)
    if not any(zone.kind == "keep_in" for zone in zones):
        raise Refusal("invalid_fence", "The fence has no keep-in zone.", "Add one.")
    if math.isinf(fence.ceiling_m):
        raise Refusal(
            "invalid_fence", "The fence is open at the top.", "Give a keep-in zone a ceiling_m."
        )
    return fence


def _check_distinct(vehicle: Vehicle, others: list[Vehicle], limits: Limits) -> None:
    for other, key in itertools.product(others, ("name", "mavros_namespace", "system_id")):
        value = getattr(vehicle, key)
        if str(value).lstrip("/") == str(getattr(other, key)).lstrip("/"):
            raise Refusal(
                "invalid_site", f"Duplicate {key} {value!r}.", "Give each vehicle its own."
            )
    for other in others:
        if math.dist(other.pad, vehicle.pad) < limits.separation_m:
            raise Refusal(
                "invalid_site",
                f"The pads of {other.name} and {vehicle.name} are closer than the separation.",
                f"Put them at least {limits.separation_m:g} m apart.",
            )


def _check_pad(vehicle: Vehicle, fence: Fence, limits: Limits) -> None:
    if not fence.admits(vehicle.pad, vehicle.pad, limits.tolerance_m):
        raise Refusal(
            "invalid_site",
            f"The pad of {vehicle.name} is outside the fence or at its edge: it "
            f"{fence.explain(vehicle.pad, vehicle.pad, limits.tolerance_m)}.",
            "Move the pad or change the zone. Keep-in zones intersect unless they share a `union`.",
        )


@contextmanager
def _at(document: YamlFile | None, *place: str | int) -> Iterator[None]:
    """Puts the file and the line before any refusal from within."""
    try:
        yield
    except Refusal as refusal:
        where = f"{document.where(place)}: " if document else ""
        raise Refusal("invalid_site", where + refusal.detail, refusal.remedy) from refusal
