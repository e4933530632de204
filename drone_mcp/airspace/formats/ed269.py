"""EUROCAE ED-269 geozones."""

from dataclasses import replace

from drone_mcp.airspace.formats import geozone
from drone_mcp.airspace.formats.geojson import polygons
from drone_mcp.airspace.formats.shape import FenceFile, Shape, disc
from drone_mcp.files.json_file import Node


def looks_like_ed269(root: Node) -> bool:
    return root.has("UASZoneList") or any(
        zone.has("restriction") or (zone.has("properties") and _in_feature(zone))
        for zone in _zones(root)
    )


def read_ed269(root: Node) -> FenceFile:
    file = FenceFile(root.file, "ED-269", gis_edges=True, published=True)
    free = []
    for zone in _zones(root):
        zone = zone["properties"] if _in_feature(zone) else zone
        blank = geozone.blank_zone(zone, zone["applicability"])
        if geozone.unrestricted(zone["restriction"]):
            free.append(blank)
        elif volumes := zone["geometry"].each():
            file.shapes += [_volume(volume, blank) for volume in volumes]
        else:
            raise zone["geometry"].wrong("the zone's volumes")
    geozone.note_unrestricted(file, free)
    return file


def _zones(root: Node) -> list[Node]:
    """Authorities publish the list under either key, or bare."""
    for key in ("UASZoneList", "features"):
        if root.has(key):
            return root[key].each()
    return root.each()


def _in_feature(zone: Node) -> bool:
    """Some wrap each whole zone in the properties of a GeoJSON feature."""
    return zone["properties"].has("restriction") and zone["properties"].has("geometry")


def _volume(volume: Node, blank: Shape) -> Shape:
    unit_m = geozone.unit_m(volume["uomDimensions"])
    shape = replace(
        blank,
        place=volume.place,
        floor=geozone.height(volume["lowerLimit"], volume["lowerVerticalReference"], unit_m),
        ceiling=geozone.height(volume["upperLimit"], volume["upperVerticalReference"], unit_m),
    )
    plan = volume["horizontalProjection"]
    if plan["type"].word() != "circle":
        return replace(shape, polygons=polygons(plan))
    return replace(
        shape, disc=disc(plan["center"].value, plan["radius"].number() * unit_m, plan.place)
    )
