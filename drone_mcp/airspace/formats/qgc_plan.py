"""The fence in a QGroundControl .plan file."""

from drone_mcp.airspace.formats.shape import FenceFile, Shape, disc, ring
from drone_mcp.airspace.zone import Kind
from drone_mcp.files.json_file import Node


def looks_like_plan(root: Node) -> bool:
    return root.has("fileType") or root.has("geoFence") or root.has("groundStation")


def read_plan_fence(root: Node) -> FenceFile:
    file = FenceFile(root.file, "QGroundControl plan")
    fence = root if root["fileType"].word() == "geofence" else root["geoFence"]
    if fence["version"].optional_number() not in (None, 1, 2):
        raise fence["version"].wrong("version 1 or 2")
    for count, entry in enumerate(fence["polygons"].each(), 1):
        corners = ring(entry["polygon"].value, entry.place, lat_first=True)
        file.shapes.append(Shape(f"polygon {count}", entry.place, _kind(entry), [[corners]]))
    for count, entry in enumerate(fence["circles"].each(), 1):
        circle = entry["circle"]
        found = disc(circle["center"].value, circle["radius"].number(), entry.place, lat_first=True)
        file.shapes.append(Shape(f"circle {count}", entry.place, _kind(entry), disc=found))
    if fence["polygon"].value:  # version 1 had a single inclusion polygon
        corners = ring(fence["polygon"].value, fence["polygon"].place, lat_first=True)
        file.shapes.append(Shape("polygon", fence["polygon"].place, "keep_in", [[corners]]))
    if fence["breachReturn"].value:
        file.notes.append("The fence's breach return point is not used.")
    if fence["parameters"].value:
        file.notes.append("The autopilot parameters saved with the fence are not used.")
    return file


def _kind(entry: Node) -> Kind:
    return "keep_in" if entry["inclusion"].flag() else "keep_out"
