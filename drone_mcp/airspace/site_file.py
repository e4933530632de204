"""Reads a site file, and says where it is wrong."""

import itertools
import math
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml
from pydantic import Field, ValidationError

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.frame import SiteFrame
from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.policy import MonitorPolicy, Sources
from drone_mcp.airspace.position import Position, Strict
from drone_mcp.airspace.site import (
    DEFAULT_ENDURANCE_S,
    DEFAULT_VEHICLES,
    AutopilotName,
    Site,
    Vehicle,
    default_site,
)
from drone_mcp.airspace.station_settings import StationSettings
from drone_mcp.airspace.zone import Zone
from drone_mcp.airspace.zone_spec import ZoneSpec
from drone_mcp.refusal import Refusal

Place = Sequence[str | int]
_ROS_NAME = r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*"


class Origin(Strict):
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
    origin: Origin
    vehicles: list[VehicleSpec] = Field(min_length=1)
    fence: list[ZoneSpec] = Field(min_length=1)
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
    document = _Document(path)
    spec = document.validate()
    frame = SiteFrame(spec.origin.lat, spec.origin.lon, spec.origin.alt_m)
    zones: list[Zone] = []
    for index, entry in enumerate(spec.fence):
        with document.at("fence", index):
            zones.append(entry.zone(frame))
    with document.at("fence"):
        fence = bounded_fence(zones)
    vehicles: list[Vehicle] = []
    for index, listed in enumerate(spec.vehicles):
        with document.at("vehicles", index):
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
    return Site(spec.name, frame, fence, tuple(vehicles), *policies)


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


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        # YAML lets the second of two equal keys win, which would drop a fence in silence.
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"the key {key.value!r} appears twice", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


class _Document:
    """A YAML file that knows the line of each of its values."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            loader = _Loader(path.read_bytes())
            self._root = loader.get_single_node()
            self._data = self._root and loader.construct_object(self._root, deep=True)
        except OSError as error:
            raise Refusal(
                "invalid_site", f"{path}: {error.strerror}.", "Check the site file's path."
            ) from error
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            where = f"{path}, line {mark.line + 1}" if mark else str(path)
            cause = getattr(error, "problem", None) or " ".join(str(error).split())
            raise Refusal(
                "invalid_site", f"{where}: {cause}.", "Correct the YAML, and save it as UTF-8."
            ) from error

    def validate(self) -> SiteFile:
        try:
            return SiteFile.model_validate(self._data)
        except ValidationError as error:
            wording = {"extra_forbidden": "unknown key", "model_type": "expected keys and values"}
            findings = [
                f"{self._where(found['loc'])}: "
                + wording.get(found["type"], found["msg"].removeprefix("Value error, "))
                + "."
                for found in error.errors()[:10]
            ]
            raise Refusal(
                "invalid_site",
                "\n".join(findings),
                "Correct or remove it; config/site.example.yaml shows every key.",
            ) from error

    @contextmanager
    def at(self, *place: str | int) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            detail = f"{self._where(place)}: {refusal.detail}"
            raise Refusal("invalid_site", detail, refusal.remedy) from refusal

    def _where(self, place: Place) -> str:
        node, line = self._root, 0
        for step in place:
            if isinstance(node, yaml.MappingNode):
                found = [pair for pair in node.value if pair[0].value == step]
            elif isinstance(node, yaml.SequenceNode) and isinstance(step, int):
                found = [(node.value[step], node.value[step])]
            else:
                break
            if found:
                line, node = found[0][0].start_mark.line, found[0][1]
        dotted = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place)
        return f"{self._path}, line {line + 1}" + (f", {dotted.lstrip('.')}" if place else "")
