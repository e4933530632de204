"""Missions from DJI's apps, Litchi, Google Earth and GPS tools."""

from dataclasses import replace

import pytest

from drone_mcp.airspace.camera import DEFAULT_CAMERA
from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.geoid import geoid_height
from drone_mcp.airspace.site import Site, Vehicle
from drone_mcp.planning.formats.importer import import_mission
from drone_mcp.planning.mission import parse_mission
from drone_mcp.planning.planner import make_plan
from drone_mcp.planning.world import World
from drone_mcp.refusal import Refusal
from support.user_files import HERE, box, collection, encoded, feature, kml, lat_lon, zipped

KITE = replace(Vehicle("kite", "ardupilot", "kite/mavros", (0, 0, 0), 1), camera=DEFAULT_CAMERA)
SITE = Site("farm", HERE, Fence(), (KITE,))
A, B, C = (0, 20), (60, 20), (60, 80)


def imported(content, site=SITE, **options):
    body = import_mission(encoded(content), "trip", vehicle="kite", site=site, **options)
    return parse_mission(body)


def points(mission):
    return [tuple(round(x, 2) + 0 for x in w.point(HERE)) for w in mission.flights[0].waypoints]


def lon_lat(at):
    return "{1},{0}".format(*lat_lon(*at))


def tags(**values):
    return "".join(f"<wpml:{tag}>{value}</wpml:{tag}>" for tag, value in values.items())


def mark(index, at, height=30, more=""):
    point = f"<Point><coordinates>\n {lon_lat(at)}\n</coordinates></Point>"
    return f"<Placemark>{point}{tags(index=index, executeHeight=height)}{more}</Placemark>"


def group(first, last, trigger, *actions, every=0):
    indices = tags(actionGroupStartIndex=first, actionGroupEndIndex=last)
    when = tags(actionTrigger=tags(actionTriggerType=trigger, actionTriggerParam=every))
    does = "".join(
        tags(action=tags(actionActuatorFunc=name, actionActuatorFuncParam=tags(**values)))
        for name, values in actions
    )
    return tags(actionGroup=indices + when + does)


def wpml(*marks, mode="relativeToStartPoint", **config):
    folder = tags(executeHeightMode=mode, autoFlightSpeed=5) + "".join(marks)
    return (
        '<kml xmlns="http://www.opengis.net/kml/2.2" xmlns:wpml="http://www.dji.com/wpmz/1.0.2">'
        f"<Document>{tags(missionConfig=tags(**config))}<Folder>{folder}</Folder></Document></kml>"
    )


TWO = mark(0, A), mark(1, B)


def test_a_dji_kmz_flies_its_waylines_by_index_and_not_its_template():
    members = {"wpmz/template.kml": wpml(mark(0, C)), "wpmz/waylines.wpml": wpml(*TWO[::-1])}
    assert points(imported(zipped(members))) == [(*A, 30), (*B, 30)]


def test_djis_ellipsoid_heights_lose_the_geoid():
    height = HERE.alt_m + geoid_height(HERE.lat, HERE.lon) + 40
    assert geoid_height(HERE.lat, HERE.lon) > 45
    assert points(imported(wpml(mark(0, A, height), mode="WGS84")))[0][2] == pytest.approx(40, 1e-3)


@pytest.mark.parametrize(
    ("config", "flown", "finish"),
    [
        ({"finishAction": "goHome"}, [(*A, 30), (*B, 30)], "return"),
        ({"finishAction": "autoLand"}, [(*A, 30), (*B, 30)], "land"),
        ({"finishAction": "noAction"}, [(*A, 30), (*B, 30)], "hold"),
        ({"finishAction": "gotoFirstWaypoint"}, [(*A, 30), (*B, 30), (*A, 30)], "hold"),
        ({"takeOffSecurityHeight": 20}, [(*A, 30), (*B, 30)], "return"),
        ({"takeOffSecurityHeight": 50}, [(*A, 50), (*A, 30), (*B, 30)], "return"),
        (
            {"takeOffSecurityHeight": 20, "flyToWaylineMode": "pointToPoint"},
            [(0, 0, 20), (*A, 30), (*B, 30)],
            "return",
        ),
    ],
)
def test_a_dji_mission_begins_and_ends_as_it_says(config, flown, finish):
    mission = imported(wpml(*TWO, **config))
    assert (points(mission), mission.flights[0].finish) == (flown, finish)


def test_a_dji_waypoints_speed_and_heading_hold_on_the_leg_after_it():
    poi = "{},{},0".format(*lat_lon(*C))
    aim = tags(waypointHeadingParam=tags(waypointHeadingMode="towardPOI", waypointPoiPoint=poi))
    turn = tags(waypointTurnMode="coordinateTurn", waypointTurnDampingDist=4)
    marks = (
        mark(0, A, more=tags(waypointSpeed=3) + aim),
        mark(1, B, 30, tags(waypointTurnParam=turn)),
    )
    mission = imported(wpml(*marks, mark(2, C), globalTransitionalSpeed=15))
    first, second, third = mission.flights[0].waypoints
    assert [w.speed_mps for w in (first, second, third)] == [10, 3, 5]
    assert (first.facing, second.facing.east_north(HERE)) == (None, pytest.approx(C, abs=0.01))
    assert (first.turn_m, second.turn_m) == (None, 4)
    assert "The speed is lowered to the limit of 10 m/s: waypoint 1." in mission.notes


def test_djis_actions_become_photos_and_holds():
    tilt = "gimbalRotate", {"gimbalPitchRotateEnable": 1, "gimbalPitchRotateAngle": -45}
    stop = group(0, 0, "reachPoint", tilt, ("hover", {"hoverTime": 3}), ("takePhoto", {}))
    line = group(1, 2, "multipleDistance", ("takePhoto", {}), ("startRecord", {}), every=20)
    mission = imported(wpml(mark(0, A, more=stop), mark(1, B, more=line), mark(2, C), mark(3, A)))
    first, *rest = mission.flights[0].waypoints
    assert (first.photo, first.pitch_deg, first.hold_s) == (True, -45, 3)
    assert [w.photo_every_m for w in rest] == [None, 20, None]
    assert "These actions are not carried out: startRecord." in mission.notes
    assert make_plan(mission, World.offline_site(SITE)).preview.photos == 1 + 4


def litchi(*rows, unit="m", more=""):
    header = f"latitude,longitude,altitude({unit}),heading(deg),curvesize({unit}){more}\n"
    return header + "".join(",".join(map(str, (*lat_lon(*at), *rest))) + "\n" for at, *rest in rows)


FEET = litchi((A, 100, 0, 0), (B, 100, 0, 10), (C, 100, 0, 0), unit="ft")


@pytest.mark.parametrize(
    "text",
    [
        FEET,
        FEET.replace(",", ";").replace(".", ","),
        FEET.replace(",", "\t").upper(),
        "sep=,\nNorth field\n" + FEET.replace("\n", ",\r\n") + ",,,,,\r\n",
    ],
    ids=["plain", "semicolons", "tabs", "spreadsheet"],
)
def test_litchis_feet_are_converted_however_the_table_was_saved(text):
    mission = imported(text, site=None)
    assert points(mission) == [(*at, 30.48) for at in (A, B, C)]
    assert mission.flights[0].waypoints[1].turn_m == pytest.approx(3.048)


def test_litchis_actions_speeds_and_intervals():
    more = ",actiontype1,actionparam1,actiontype2,actionparam2,speed(m/s),photo_distinterval"
    rows = (A, 30, 90, 0.2, 0, 2500, 1, 0, 4, 15), (B, 30, 180, 0, -1, 0, -1, 0, 0, -1)
    mission = imported(litchi(*rows, (C, 30, 270, 0, 2, 0, -1, 0, 0, -1), more=more))
    got = [
        (w.facing, w.hold_s, w.photo, w.speed_mps, w.photo_every_m, w.turn_m)
        for w in mission.flights[0].waypoints
    ]
    assert got == [
        (90, 2.5, True, None, None, None),
        (180, 0, False, 4, 15, None),
        (270, 0, False, None, None, None),
    ]
    assert "These actions are not carried out: video." in mission.notes


def test_yaml_that_speaks_of_columns_is_no_table():
    flight = "{vehicle: kite, waypoints: [{east_m: 0, north_m: 9, alt_m: 9}]}"
    text = f"# name, lat, lon, alt\nkind: route\nnotes:\n- see, lat, lon\nflights: [{flight}]"
    assert points(imported(text)) == [(0, 9, 9)]


def path(*corners, mode="relativeToGround"):
    line = " ".join(f"{lon_lat(at)},{alt_m}" for at, alt_m in corners)
    shape = f"<altitudeMode>{mode}</altitudeMode><coordinates>{line}</coordinates>"
    return f"<Placemark><LineString>{shape}</LineString></Placemark>"


def document(*placemarks):
    return f'<kml xmlns="http://www.opengis.net/kml/2.2">{"".join(placemarks)}</kml>'


def gpx(outer, inner, *corners):
    marks = ""
    for at, ele in corners:
        lat, lon = lat_lon(*at)
        marks += f'<{inner} lat="{lat}" lon="{lon}">{f"<ele>{ele}</ele>" * bool(ele)}</{inner}>'
    return f'<gpx xmlns="http://www.topografix.com/GPX/1/1">{outer.format(marks)}</gpx>'


PINS = [
    f"<Placemark><Point><altitudeMode>absolute</altitudeMode>"
    f"<coordinates>{lon_lat(at)},{alt_m}</coordinates></Point></Placemark>"
    for at, alt_m in ((A, 630), (B, 640))
]
DRAWN = {
    "kml": document(path((A, 30), (B, 40))),
    "kmz": zipped({"doc.kml": document(path((A, 30), (B, 40)))}),
    "kml above sea level": document(path((A, 630), (B, 640), mode="absolute")),
    "kml pins": document(*PINS),
    "gpx route": gpx("<rte>{}</rte>", "rtept", (A, 630), (B, 640)),
    "gpx track": gpx("<trk><trkseg>{}</trkseg></trk>", "trkpt", (A, 630), (B, 640)),
    "gpx waypoints": gpx("{}", "wpt", (A, 630), (B, 640)),
}


@pytest.mark.parametrize("form", DRAWN)
def test_a_drawn_route_keeps_its_heights_unless_one_is_given(form):
    assert points(imported(DRAWN[form])) == [(*A, 30), (*B, 40)]
    assert points(imported(DRAWN[form], alt_m=25)) == [(*A, 25), (*B, 25)]


def test_a_path_that_begins_and_ends_on_the_ground_takes_off_and_lands_there():
    mission = imported(document(path(((5, 5), 0), (A, 30), (B, 0))), site=None)
    (flight,) = mission.flights
    assert (points(mission), flight.finish) == ([(*A, 30), (*B, 30)], "land")
    assert flight.start.east_north(HERE) == pytest.approx((5, 5), abs=0.01)


UNUSABLE = {
    "DJI template": wpml("<Placemark/>", finishAction="goHome"),
    "executeHeightMode is ''": wpml(*TWO, mode=""),
    "finishAction 'loop'": wpml(*TWO, finishAction="loop"),
    "same index": wpml(mark(0, A), mark(0, B)),
    "waypoint 2: the waypoint at 0 m": wpml(mark(0, A), mark(1, B, 0)),
    "waypoint 1: the waypoint follows the terrain": wpml(*TWO, mode="realTimeFollowSurface"),
    "no waypoint of index 7": wpml(mark(0, A, more=group(7, 8, "reachPoint"))),
    "line 2: the waypoint follows the terrain": litchi((A, 30, 0, 0, 1), more=",altitudemode"),
    "line 3, altitude: 'high'": litchi((A, 30, 0, 0), (B, "high", 0, 0)),
    "altitude: '1.500' has a point": "lat;lon;alt(ft)\n46,5;7,25;1.500\n",
    "altitude: '1,500' is ambiguous": "lat;lon;alt(ft)\n46.5;7.25;1,500\n",
    "line 2: it has no altitude": litchi((A, "", 0, 0)),
    "line 2: it has 6 values": litchi((A, 30, 5, 0, 0)),
    r"the unit of 'altitude\(yd\)'": litchi((A, 30, 0, 0), unit="yd"),
    "actiontype1 is 9": litchi((A, 30, 0, 0, 9), more=",actiontype1"),
    "actiontype16 is 9": litchi((A, 30, 0, 0, 9), more=",actiontype16"),
    "table of positions has no heights": "lat,lon\n46.5,7.25\n",
    "more than 10,000 waypoints": litchi(*[(A, 30, 0, 0)] * 10_001),
    "5,000,000 characters": "lat,lon,alt\n" + "," * 5_000_000,
    "point 1: it has no height.*--alt": document(path((A, 9), (B, 9), mode="clampToGround")),
    "point 1: it has no height.*<ele>": gpx("<rte>{}</rte>", "rtept", (A, 0)),
    "point 1: the waypoint at 598 m above sea level.*--alt": gpx("{}", "wpt", (A, 598)),
    "2 paths": document(path((A, 9), (B, 9)), path((B, 9), (C, 9))),
    "holds no path": kml(box(0, 0, 9, 9)),
    "Litchi's own binary": b"lchm\0\0\0\1",
    "INAV": '<mission><missionitem no="1" action="WAYPOINT"/></mission>',
    "UgCS": {"version": {"major": 4}, "route": {"segments": []}},
    "GeoJSON": collection(feature(box(0, 0, 9, 9))),
}


@pytest.mark.parametrize("cause", UNUSABLE)
def test_what_cannot_be_used_is_refused_with_its_place_or_by_its_name(cause):
    with pytest.raises(Refusal, match=cause) as refused:
        imported(UNUSABLE[cause])
    assert refused.value.detail.startswith("trip")
