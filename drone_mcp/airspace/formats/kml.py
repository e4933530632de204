"""KML and KMZ, with kind, floor_m, ceiling_m and union in a placemark's ExtendedData."""

from collections.abc import Collection
from dataclasses import replace
from xml.etree.ElementTree import Element

from drone_mcp.airspace.formats.features import add_feature, described, name_publisher
from drone_mcp.airspace.formats.other_formats import check_xml_root
from drone_mcp.airspace.formats.shape import MAX_VERTICES, FenceFile, Height, Ring, ring, roughly
from drone_mcp.files.json_file import MAX_ELEMENTS, Node
from drone_mcp.files.text import as_number, decode, label, shown, too_many, unreadable
from drone_mcp.files.xml_file import check_size, parse_xml
from drone_mcp.files.zip_file import unzip
from drone_mcp.refusal import Refusal

_NO_AREA = ("point", "linestring")
_MOST = 3 * MAX_VERTICES  # numbers in an outline


def read_kmz(data: bytes, name: str) -> FenceFile:
    file = FenceFile(name, "KMZ", gis_edges=True)
    documents = unzipped(data, name)
    if not documents:
        raise unreadable(name, "the archive holds no .kml file", "Export it again as KML or KMZ.")
    properties = []
    for member, content in documents.items():
        place = f"{name}, {label(member)}"
        properties += _read_into(file, decode(content, place), place, documents)
    name_publisher(file, properties)
    return file


def read_kml(text: str, name: str) -> FenceFile:
    file = FenceFile(name, "KML", gis_edges=True)
    name_publisher(file, _read_into(file, text, name, ()))
    return file


def unzipped(data: bytes, name: str) -> dict[str, bytes]:
    documents = unzip(data, name, ".kml")
    check_size((document.decode("latin-1") for document in documents.values()), name)
    return documents


def parse(text: str, name: str, beside: Collection[str]) -> Element:
    """With plain lower-case tags. It may link only to the documents `beside` it."""
    root = parse_xml(text, name)
    for link in root.iter("networklink"):
        target = link.findtext(".//href", "").strip()
        if target.removeprefix("./") not in beside:
            cause = f"it links to {shown(target)}, and links are not followed"
            raise unreadable(name, cause, "Save the linked zones into the file itself.")
    return root


def polygons(placemark: Element, place: str) -> list[list[Ring]]:
    """Its polygons, or else its closed lines."""
    found = [_polygon(polygon, place) for polygon in placemark.iter("polygon")]
    # The paths in our own exports name their vehicle, and close without being zones.
    if not found and not Node(_extended_data(placemark), place).has("vehicle"):
        lines = (corners(line, place) for line in placemark.iter("linestring"))
        found = [[line] for line in lines if len(line) > 3 and (line[0] == line[-1]).all()]
        found += [[corners(line, place)] for line in placemark.iter("linearring")]
    return found


def _read_into(file: FenceFile, text: str, name: str, beside: Collection[str]) -> list[Node]:
    """Returns the properties of each placemark."""
    root = parse(text, name, beside)
    check_xml_root(root.tag, name)
    placemarks = list(root.iter("placemark"))
    if len(placemarks) > MAX_ELEMENTS:
        raise too_many(name, MAX_ELEMENTS, "placemarks")
    if any(placemark.find(".//placemark") is not None for placemark in placemarks):
        raise unreadable(name, "a placemark lies inside another", "Export it again.")
    if len(root.findall(".//polygon")) > sum(len(p.findall(".//polygon")) for p in placemarks):
        raise unreadable(name, "a polygon lies outside every placemark", "Put it in one.")
    found = []
    for count, placemark in enumerate(placemarks, 1):
        title = label(placemark.findtext("name", "")) or f"zone {count}"
        place = f"{name}, placemark {count} ('{title}')"
        found.append(properties := Node(_extended_data(placemark), place))
        blank = replace(described(properties, title, place), drawn_at=_drawn_at(placemark, place))
        try:
            areas = [_polygon(polygon, place) for polygon in placemark.iter("polygon")]
            edges = {edge for p in placemark.iter("polygon") for edge in p.iter("linearring")}
            areas += [[corners(r, place)] for r in placemark.iter("linearring") if r not in edges]
            lines = [corners(x, place) for x in placemark.iter() if x.tag in _NO_AREA]
            lines += [_track(track, place) for track in placemark.iter("track")]
        except Refusal as refusal:
            file.add(roughly(blank, _points(placemark, place), refusal))
        else:
            add_feature(file, blank, properties, [areas] if areas else [], lines, count)
    return found


def _extended_data(placemark: Element) -> dict[str, str]:
    pairs = [(data, data.findtext("value")) for data in placemark.iter("data")]
    pairs += [(data, data.text) for data in placemark.iter("simpledata")]
    return {data.get("name", "").strip(): label(value or "") for data, value in pairs}


def _drawn_at(placemark: Element, place: str) -> Height | None:
    """The lowest corner that is drawn in the air."""
    mode = placemark.findtext(".//altitudemode", "clamp").strip().lower()
    if mode.startswith("clamp"):
        return None
    heights = [z for p in _points(placemark, place) if len(p) > 2 and (z := as_number(p[2]))]
    return Height(min(heights), "sea" if mode == "absolute" else "ground") if heights else None


def _points(element: Element, place: str) -> list[list[str]]:
    return [p for part in element.iter("coordinates") for p in _split(part.text or "", place)]


def _split(text: str, place: str) -> list[list[str]]:
    if text.count(",") > _MOST or len(text.split(maxsplit=_MOST)) > _MOST:
        raise too_many(place, MAX_VERTICES, "vertices")
    text = ",".join(part.strip() for part in text.split(","))
    return [word.strip(",").split(",") for word in text.split()]


def _track(track: Element, place: str) -> Ring:
    return ring([(point.text or "").split()[:2] for point in track.iter("coord")], place)


def _polygon(polygon: Element, place: str) -> list[Ring]:
    outlines = polygon.findall("outerboundaryis//coordinates/..")
    if len(outlines) != 1:
        cause = f"a polygon has {len(outlines)} outer boundaries"
        raise unreadable(place, cause, "Give it exactly one.")
    holes = polygon.findall("innerboundaryis//coordinates/..")
    return [corners(edge, place) for edge in (*outlines, *holes)]


def corners(line: Element, place: str) -> Ring:
    points = _split(line.findtext("coordinates", ""), place)
    for count, point in enumerate(points, 1):
        if len(point) > 3:
            cause = f"{shown(','.join(point))} is not longitude,latitude,height"
            remedy = "Use decimal points, and put a space between one point and the next."
            raise unreadable(f"{place}, point {count}", cause, remedy)
    return ring([[_number(value) for value in point[:2]] for point in points], place)


def _number(text: str) -> float | str:
    """Text that is no number is left for `ring` to refuse, with its place."""
    found = as_number(text)
    return text if found is None else found
