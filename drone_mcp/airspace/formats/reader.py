"""Tells a fence file's format from its content, and reads it."""

import re
from pathlib import Path

from drone_mcp.airspace.formats import ed269, ed318, qgc_plan, waypoint_list
from drone_mcp.airspace.formats.geojson import read_geojson
from drone_mcp.airspace.formats.kml import read_kml, read_kmz
from drone_mcp.airspace.formats.point_list import read_point_list
from drone_mcp.airspace.formats.shape import FenceFile
from drone_mcp.files.json_file import Node, looks_like_json, parse_json
from drone_mcp.files.text import MAX_FILE_BYTES, decode, read_bytes, too_large, unreadable


def load_fence_file(path: Path) -> FenceFile:
    return read_fence_file(read_bytes(path), str(path))


def read_fence_file(data: bytes, name: str) -> FenceFile:
    if len(data) > MAX_FILE_BYTES:
        raise too_large(name)
    file = read_kmz(data, name) if data.startswith(b"PK") else _read_text(decode(data, name), name)
    # An authority may have nothing to restrict. Any other empty fence is a mistake.
    if not file.shapes and not file.published:
        raise unreadable(
            name,
            f"this {file.format} holds no polygon and no circle",
            "Draw the fence in it, or give another file.",
        )
    return file


def _read_text(text: str, name: str) -> FenceFile:
    if re.match(r"\s*<", text):
        return read_kml(text, name)
    if waypoint_list.looks_like_waypoint_list(text[:100_000]):
        return waypoint_list.read_fence_items(text, name)
    if not looks_like_json(text):
        return read_point_list(text, name)
    root = Node(parse_json(text, name), name)
    if qgc_plan.looks_like_plan(root):
        return qgc_plan.read_plan_fence(root)
    if ed269.looks_like_ed269(root):
        return ed269.read_ed269(root)
    if isinstance(root.value, dict) and not root.has("type") and not root.has("features"):
        cause = "this JSON is not GeoJSON, a .plan, ED-269 or ED-318"
        raise unreadable(name, cause, "Export the fence in one of these formats.")
    return ed318.read_ed318(root) if ed318.looks_like_ed318(root) else read_geojson(root)
