"""DJI's WPML: the waylines.wpml in the KMZ of Pilot 2, FlightHub 2 and DJI Fly."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from xml.etree.ElementTree import Element

from drone_mcp.airspace.formats.waypoint_list import Item, whole
from drone_mcp.airspace.geoid import geoid_height
from drone_mcp.files.text import label, number, shown, unreadable
from drone_mcp.planning.formats.commands import ABOVE_HOME, ABOVE_SEA, ABOVE_TERRAIN, MavCommand
from drone_mcp.planning.formats.item_writer import ItemWriter
from drone_mcp.planning.formats.mission_file import MissionItems, checked_position
from drone_mcp.planning.formats.own_return import OwnReturn
from drone_mcp.planning.formats.sequence import MAX_STEPS, too_long

_FRAMES = {
    "relativetostartpoint": ABOVE_HOME[0],
    "wgs84": ABOVE_SEA[0],
    "egm96": ABOVE_SEA[0],
    "realtimefollowsurface": ABOVE_TERRAIN[0],
    "abovegroundlevel": ABOVE_TERRAIN[0],
}
_PHOTOS = ("takephoto", "orientedshoot", "accurateshoot")
Step = Callable[[], None]


def looks_like_wpml(root: Element) -> bool:
    return any(root.find(f".//{tag}") is not None for tag in ("executeheight", "missionconfig"))


def read_wpml(root: Element, name: str) -> MissionItems:
    waylines = [f for f in root.iter("folder") if f.find("placemark/executeheight") is not None]
    if not waylines:
        remedy = "Give the whole KMZ. If it has no waylines.wpml, save it in DJI Pilot 2 first."
        raise unreadable(name, "this is a DJI template, which holds no path to fly", remedy)
    out, config = ItemWriter(name, "DJI WPML"), root.find(".//missionconfig")
    config = Element("") if config is None else config
    safe_m = _number(config, "takeoffsecurityheight", name, 0.0)
    if _word(config, "flytowaylinemode") == "pointtopoint" and safe_m > 0:
        out.take_off(safe_m)
    else:
        out.file.safe_takeoff_m = safe_m
    if len(waylines) > 1:
        out.note(f"Its {len(waylines)} waylines are flown one after another.")
    flown: list[Item] = []
    for wayline in waylines:
        out.speed(_number(config, "globaltransitionalspeed", name, 0.0))
        flown += _Wayline(out, wayline, name).fly()
    match _word(config, "finishaction"):
        case "gohome":
            height_m = _number(config, "globalrthheight", name, 0.0)
            out.file.own_return = OwnReturn("DJI's return to home", height_m)
            out.end(MavCommand.NAV_RETURN_TO_LAUNCH)
        case "autoland":
            out.end(MavCommand.NAV_LAND)
        case "noaction":
            out.end(MavCommand.NAV_LOITER_UNLIM, flown[-1])
        case "gotofirstwaypoint":
            out.end(MavCommand.NAV_LOITER_UNLIM, flown[0])
        case other if other:
            remedy = "Use goHome, autoLand, noAction or gotoFirstWaypoint."
            raise unreadable(name, f"the finishAction {shown(other)} is not known", remedy)
    return out.finished()


class _Wayline:
    def __init__(self, out: ItemWriter, folder: Element, name: str) -> None:
        self._out, self._folder, self._name = out, folder, name
        self._mode = _word(folder, "executeheightmode")
        if self._mode not in _FRAMES:
            cause = f"the executeHeightMode is {shown(self._mode)}, so its heights have no meaning"
            raise unreadable(name, cause, "Use relativeToStartPoint or WGS84.")
        marks = folder.findall("placemark")
        self._marks = {whole(mark.findtext("index"), f"{name}, index"): mark for mark in marks}
        if len(self._marks) < len(marks):
            raise unreadable(name, "two waypoints have the same index", "Export it again.")
        self._on_arrival: dict[int, list[Step]] = defaultdict(list)
        self._steps = 0

    def fly(self) -> list[Item]:
        out, flown = self._out, []
        for action in self._folder.iterfind("startactiongroup/action"):
            self._act(action)
        for group in self._folder.iterfind("placemark/actiongroup"):
            self._schedule(group)
        cruise_mps = _number(self._folder, "autoflightspeed", self._name, 0.0)
        for index, mark in sorted(self._marks.items()):
            out.begin(f"{self._name}, waypoint {out.count + 1}")
            heading = _word(mark, "waypointheadingparam/waypointheadingmode")
            if heading == "smoothtransition":
                out.face(_number(mark, "waypointheadingparam/waypointheadingangle", out.place))
            flown.append(self._reach(mark))
            for step in self._on_arrival[index]:
                step()
            # These hold until the next waypoint.
            out.speed(_number(mark, "waypointspeed", out.place, cruise_mps))
            if heading == "followwayline":
                out.face_forward()
            elif heading == "towardpoi":
                out.face_place(*_pair(mark, "waypointheadingparam/waypointpoipoint", out.place))
        out.photos_every()
        return flown

    def _reach(self, mark: Element) -> Item:
        out = self._out
        lon, lat = _pair(mark, "point/coordinates", out.place)
        alt_m = _number(mark, "executeheight", out.place)
        if self._mode == "wgs84":
            alt_m = round(alt_m - geoid_height(*checked_position(lat, lon, out.place)), 2)
        turn = _word(mark, "waypointturnparam/waypointturnmode")
        if "withcontinuity" in turn and _word(mark, "usestraightline") != "1":
            out.note("DJI would fly curves through its waypoints. Here the legs are straight.")
        turn_m = _number(mark, "waypointturnparam/waypointturndampingdist", out.place, 0.0)
        return out.fly_to(lat, lon, alt_m, _FRAMES[self._mode], turn_m * ("stop" not in turn))

    def _schedule(self, group: Element) -> None:
        place = f"{self._name}, action group {label(group.findtext('actiongroupid', ''))}"
        first, last = (
            whole(group.findtext(f"actiongroup{end}index"), place) for end in ("start", "end")
        )
        trigger, actions = _word(group, "actiontrigger/actiontriggertype"), group.findall("action")
        last = min(last, max(self._marks))
        if first not in self._marks:
            raise unreadable(place, f"there is no waypoint of index {first}", "Export it again.")
        repeats = trigger in ("multipletiming", "multipledistance")
        photos = [action for action in actions if _word(action, "actionactuatorfunc") in _PHOTOS]
        indices = range(first, last + 1) if trigger == "reachpoint" else range(first, first + 1)
        self._steps += len(indices) * max(len(actions), 1)
        if self._steps > MAX_STEPS:
            raise too_long(self._out.file)
        for index in indices:
            self._on_arrival[index] += [
                partial(self._act, action)
                for action in actions
                if not (repeats and action in photos)
            ]
        if repeats and photos:
            every = _number(group, "actiontrigger/actiontriggerparam", place)
            rate = (every, 0.0) if trigger == "multipledistance" else (0.0, every)
            self._on_arrival[first].append(partial(self._out.photos_every, *rate))
            if last > first:
                # Before a stretch that begins there.
                self._on_arrival[last].insert(0, self._out.photos_every)
            else:
                self._on_arrival[last].append(self._out.photos_every)

    def _act(self, action: Element) -> None:
        out, kind = self._out, _word(action, "actionactuatorfunc")

        def value(tag: str) -> float:
            return _number(action, f".//{tag}", out.place)

        match kind:
            case "takephoto":
                out.photo()
            case "orientedshoot" | "accurateshoot":
                out.face(value("aircraftheading"))
                out.pitch(value("gimbalpitchrotateangle"))
                out.photo()
            case "gimbalrotate" | "gimbalevenlyrotate":
                if _word(action, ".//gimbalpitchrotateenable") != "0":
                    out.pitch(value("gimbalpitchrotateangle"))
                if _word(action, ".//gimbalyawrotateenable") == "1":
                    out.skip("the gimbal's yaw")
            case "rotateyaw":
                out.turn(value("aircraftheading"))
            case "hover":
                out.wait(value("hovertime"))
            case "starttimelapse":
                out.photos_every(seconds=value("minshootinterval"))
            case "stoptimelapse":
                out.photos_every()
            case _:
                out.skip(label(action.findtext("actionactuatorfunc", ""))[:40])


def _word(parent: Element, path: str) -> str:
    return parent.findtext(path, "").strip().lower()


def _number(parent: Element, path: str, place: str, default: float | None = None) -> float:
    text = _word(parent, path) or None
    if text is None and default is not None:
        return default
    return number(text, f"{place}, {path.rpartition('/')[2]}")


def _pair(parent: Element, path: str, place: str) -> tuple[float, float]:
    first, second, *_ = (*_word(parent, path).split(",", 2), None)
    return number(first, place), number(second, place)
