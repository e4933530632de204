"""EUROCAE ED-318 geozones: GeoJSON whose geometries carry a layer of heights."""

from dataclasses import replace

from drone_mcp.airspace.formats import geozone
from drone_mcp.airspace.formats.geojson import features, geometries, polygons
from drone_mcp.airspace.formats.shape import FenceFile, Shape, disc
from drone_mcp.files.json_file import Node

_TYPES = {"uspace", "prohibited", "conditional", "no_restriction"}
_TYPES |= {"req_authorization", "req_authorisation"}


def looks_like_ed318(root: Node) -> bool:
    return any(
        not feature["properties"].has("kind")
        and (feature["geometry"].has("layer") or _restriction(feature).word() in _TYPES)
        for feature in features(root)
    )


def read_ed318(root: Node) -> FenceFile:
    file = FenceFile(root.file, "ED-318", gis_edges=True, published=True)
    if root.has("metadata"):
        file.stale_after = geozone.end_time(root["metadata"]["validTo"])
    free = []
    for feature in features(root):
        properties, geometry = feature["properties"], feature["geometry"]
        blank = geozone.blank_zone(properties, properties["limitedApplicability"])
        if geozone.unrestricted(_restriction(feature)):
            free.append(blank)
        elif parts := list(geometries(geometry)):
            file.shapes += [_volume(part, geometry["layer"], blank) for part in parts]
        else:
            raise geometry["geometries"].wrong("the zone's volumes")
    geozone.note_unrestricted(file, free)
    return file


def _restriction(feature: Node) -> Node:
    # GeoJSON made from ED-269 keeps that standard's name for it.
    return feature["properties"].first("restriction", "type")


def _volume(geometry: Node, shared_layer: Node, blank: Shape) -> Shape:
    layer = geometry["layer"] if geometry["layer"].given else shared_layer
    unit_m = geozone.unit_m(layer["uom"]) if layer["uom"].given else 1.0
    shape = replace(
        blank,
        place=geometry.place,
        floor=geozone.height(layer["lower"], layer["lowerReference"], unit_m),
        ceiling=geozone.height(layer["upper"], layer["upperReference"], unit_m),
    )
    if geometry["type"].word() != "point":
        return replace(shape, polygons=polygons(geometry))
    # The layer's unit is for heights only: a radius is always in metres.
    radius_m = geometry["extent"]["radius"].number()
    return replace(shape, disc=disc(geometry["coordinates"].value, radius_m, geometry.place))
