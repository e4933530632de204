"""What a fence file does not make clear forbids more, or refuses the file."""

import copy
import json
import math
import random

import pytest
import shapely

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.formats.heights import HeightKeys
from drone_mcp.airspace.formats.placing import Options, Placing, assemble
from drone_mcp.airspace.formats.reader import read_fence_file
from drone_mcp.airspace.site_file import load_site
from drone_mcp.refusal import Refusal
from support.rewritten_fences import as_geozones, as_kml, random_zones, rewritten, swapped
from support.user_files import (
    HERE,
    NOW,
    box,
    collection,
    encoded,
    feature,
    item,
    kml,
    lat_lon,
    place,
    plan_file,
    run,
    waypoint_list,
    write,
)

RING = box(0, 0, 200, 100)
BARN = feature(box(-300, -300, -200, -200), name="barn")
INSIDE, OUTSIDE = (100, 50, 30), (500, 500, 30)
WORLD = [[-180, -90], [180, -90], [180, 90], [-180, 90], [-180, -90]]


def fence_of(content, **options):
    """As `check` makes it: cut down to 10 km round the flight."""
    file = read_fence_file(encoded(content), "zones")
    placing = Placing(file, Options(assume_keep_in=True, **options), NOW, HERE, HERE.alt_m)
    return Fence(assemble([placing], [], shapely.box(-1e4, -1e4, 1e4, 1e4)))


def allows(fence, *points):
    return [fence.admits(point, point) for point in points]


def geozone(*rings, **volume):
    limits = {"lowerLimit": 0, "lowerVerticalReference": "AGL", "uomDimensions": "M"}
    limits |= {"upperLimit": 120, "upperVerticalReference": "AGL"}
    plan = {"horizontalProjection": {"type": "Polygon", "coordinates": list(rings)}}
    return {"name": "mill", "restriction": "PROHIBITED", "geometry": [limits | plan | volume]}


def check(capsys, tmp_path, content, *flags, alt_m=30):
    start, end = (dict(zip(("lat", "lon"), lat_lon(*p), strict=True)) for p in ((20, 20), (90, 50)))
    flight = {"vehicle": "a", "start": start, "waypoints": [end | {"alt_m": alt_m}]}
    mission = write(tmp_path / "mission.json", {"kind": "route", "flights": [flight]})
    return run(capsys, "check", mission, "--fence", write(tmp_path / "zones", content), *flags)


@pytest.mark.parametrize(
    "outline",
    [
        WORLD,
        [[-179, -60], [179, -60], [179, 85], [-179, 85]],
        [[-360, -90], [360, -90], [360, 90], [-360, 90]],
        [[-180, -85], [180, -85], [180, 85], [90, 85], [0, 85], [-90, 85], [-180, 85]],
        [[x, -89] for x in range(-180, 181, 90)] + [[x, 89] for x in range(180, -181, -90)],
        [[-100, 0], [120, 0], [120, 70], [-100, 70]],
    ],
)
def test_a_mask_over_the_world_forbids_all_but_its_hole(outline):
    for content in ([geozone(outline, RING)], feature(outline, RING, kind="keep_out")):
        assert allows(fence_of(content), INSIDE, OUTSIDE) == [True, False]
    elsewhere = [[4, 51], [7, 51], [7, 53], [4, 53]]
    assert allows(fence_of([geozone(outline, elsewhere)]), INSIDE) == [False]


def test_a_mask_is_shown_with_the_earths_area():
    (zone,), _ = place([geozone(WORLD, RING)])
    assert zone.area_m2 == pytest.approx(510e12, rel=0.01)


NEARLY = [*RING[:-1], lat_lon(0, 3)[::-1]]
LINES = {
    "closed": [feature(RING, shape="MultiLineString")],
    "nearly closed": [feature(*NEARLY, shape="LineString")],
    "side by side": [feature(*(RING[n : n + 2] for n in (2, 0, 3, 1)), shape="MultiLineString")],
}
OPEN = {
    "with a tail": [
        feature(
            *(RING[n : n + 2] for n in range(4)),
            [RING[1], lat_lon(300, 0)[::-1]],
            [RING[3], lat_lon(-99, 100)[::-1]],
            shape="MultiLineString",
        )
    ],
    "one side missing": [feature(*RING[:-1], shape="LineString")],
    "a feature a side": [feature(*RING[n : n + 2], shape="LineString") for n in range(4)],
}


@pytest.mark.parametrize("drawn", [*LINES, *OPEN])
def test_a_line_keeps_out_of_what_it_encloses(drawn):
    fence = fence_of(collection(BARN, *(LINES | OPEN)[drawn]), kind="keep_out")
    assert allows(fence, INSIDE, OUTSIDE) == [False, True]


@pytest.mark.parametrize("drawn", LINES)
def test_a_line_that_closes_keeps_in(drawn):
    assert allows(fence_of(collection(*LINES[drawn])), INSIDE, OUTSIDE) == [True, False]


def test_an_open_outline_refuses_a_keep_in_file_and_a_route_does_not():
    field = feature(box(-900, -900, 900, 900))
    with pytest.raises(Refusal, match="open line that looks like an outline"):
        fence_of(collection(field, *OPEN["one side missing"]))
    assert len(fence_of(collection(field, feature(*RING[:3], shape="LineString"))).zones) == 1


def test_a_hole_written_as_a_part_is_not_filled():
    with pytest.raises(Refusal, match="may be meant as a hole"):
        fence_of(feature(RING, box(50, 20, 150, 80), shape="MultiLineString"))


def test_a_wire_and_a_mast_are_kept_out_of():
    wire, mast = feature(*RING[:2], shape="LineString"), feature(*RING[2], shape="Point")
    fence = fence_of(collection(BARN, wire, mast), kind="keep_out")
    assert not fence.admits((100, -10, 30), (100, 10, 30))
    assert allows(fence, (200, 100, 30), INSIDE) == [False, True]
    mast["properties"]["radius_ft"] = 500
    with pytest.raises(Refusal, match="'radius_ft' is not understood"):
        fence_of(collection(BARN, mast), kind="keep_out")
    with pytest.raises(Refusal, match="has no geometry"):
        fence_of(collection(BARN, {**mast, "geometry": None}), kind="keep_out")


def test_a_placemarks_line_counts_beside_its_polygon():
    line = " ".join(f"{lon},{lat}" for lon, lat in RING)
    extra = f"<LineString><coordinates>{line}</coordinates></LineString>"
    fence = fence_of(kml(box(-300, -300, -200, -200), extra=extra), kind="keep_out")
    assert allows(fence, INSIDE, (-250, -250, 30), OUTSIDE) == [False, False, True]


@pytest.mark.parametrize(
    "heights",
    [
        {"floor_m": 0, "ceil_m": 40},
        {"maxAlt": "40 m"},
        {"H_MAX": 40},
        {"limits": {"upper": 40}},
        {"altitude": [0, 40]},
        {"ceiling_m": 120, "max_height": 40},
        {"ceiling_m": 120, "min_alt": 35},
    ],
)
def test_a_height_under_an_unknown_key_refuses_a_keep_in_and_heightens_a_keep_out(heights):
    with pytest.raises(Refusal, match=f"a height under '{list(heights)[-1]}") as refused:
        fence_of(feature(RING, **heights))
    assert "--ceiling-key" in refused.value.remedy
    fence = fence_of(feature(RING, **heights), kind="keep_out", ceiling_m=10)
    assert allows(fence, (100, 50, 1), (100, 50, 5000)) == [False, False]


@pytest.mark.parametrize(
    "other",
    [{"salt": 3, "flowers": 9, "stop": 1}, {"altitudeMode": "clamp"}, {"height": 3, "min_alt": 0}],
)
def test_other_properties_are_no_heights(other):
    assert fence_of(feature(RING, ceiling_m=50, **other)).ceiling_m == 50


@pytest.mark.parametrize(
    ("value", "keys", "ceiling_m"),
    [
        (400, {"unit": "ft"}, 121.92),
        ("400 ft AGL", {}, 121.92),
        ("650m AMSL", {"unit": "ft"}, 50),
        (650, {"unit": "m", "above": "sea"}, 50),
        ("FL50", {}, 1524 - 300 - 600),
        ("UNL", {}, math.inf),
    ],
)
def test_a_publishers_key_is_read_once_it_is_named(value, keys, ceiling_m):
    fence = fence_of(feature(RING, v={"Top": value}), keys=HeightKeys("", "v.top", **keys))
    assert fence.ceiling_m == pytest.approx(ceiling_m)


def test_a_named_key_needs_its_unit_and_its_spelling():
    with pytest.raises(Refusal, match="has no unit"):
        fence_of(feature(RING, lid=40), keys=HeightKeys("", "lid"))
    with pytest.raises(Refusal, match="has no 'lit', only lid"):
        fence_of(feature(RING, lid=40), keys=HeightKeys("", "lit", "m"))
    no_limit = fence_of(feature(RING, altitude=612), keys=HeightKeys("", "ceiling_m"))
    assert no_limit.ceiling_m == math.inf


def test_the_command_line_and_the_site_file_name_keys(capsys, tmp_path):
    field = feature(box(-99, -99, 200, 100), LO=0, ceil_ft=150)
    flags = "--floor-key", "LO", "--ceiling-key", "ceil_ft", "--height-unit", "FT"
    assert check(capsys, tmp_path, field).code == 2
    assert [check(capsys, tmp_path, field, *flags, alt_m=h).code for h in (30, 60)] == [0, 1]
    shown = run(capsys, "fence", tmp_path / "zones", "--json", *flags)
    assert shown.json["zones"][0]["ceiling_m"] == 45.72
    assert "Write m or ft" in run(capsys, "fence", tmp_path / "zones", "--height-unit", "yd").err
    site = {
        "origin": vars(HERE),
        "vehicles": [{"name": "a", "autopilot": "px4", "pad": {"east_m": 0, "north_m": 0}}],
        "fence": [
            {"file": "zones", "kind": "keep_in", "ceiling_key": "ceil_ft", "height_unit": "FT"}
        ],
    }
    assert load_site(write(tmp_path / "site.yaml", site)).fence.ceiling_m == pytest.approx(45.72)


def test_a_flight_under_a_facility_maps_ceiling_is_clear(capsys, tmp_path):
    cell = feature(RING, CEILING=100, UNIT="Feet")
    assert [check(capsys, tmp_path, cell, alt_m=h).code for h in (20, 60)] == [0, 1]


def test_a_keep_in_drawn_in_the_air_ends_there():
    raised = kml(RING, extra="<altitudeMode>relativeToGround</altitudeMode>").replace(",0", ",40")
    assert fence_of(raised).ceiling_m == 40
    assert allows(fence_of(raised, kind="keep_out"), (100, 50, 500)) == [False]


def test_a_tables_columns_and_an_old_plans_parameters_give_heights():
    table = "lat,lon,alt,ceiling_m\n" + "".join(f"{lat},{lon},612,40\n" for lon, lat in RING)
    assert fence_of(table).ceiling_m == 40
    limits = [{"name": "FENCE_ALT_MAX", "value": 40}, {"name": "FENCE_RADIUS", "value": 150}]
    fence = fence_of(plan_file(fence={"polygon": swapped(RING), "parameters": limits}))
    assert allows(fence, INSIDE, (100, 50, 41), (190, 50, 30)) == [True, False, False]


def test_an_old_plans_ceiling_binds_its_own_mission(capsys, tmp_path):
    limits = [{"name": "FENCE_ALT_MAX", "value": 40}]
    fence = {"polygon": swapped(box(-99, -99, 200, 100)), "parameters": limits}
    for alt_m, code in ((30, 0), (60, 1)):
        plan = write(tmp_path / "a.plan", plan_file(item(16, (50, 50), alt_m), fence=fence))
        assert run(capsys, "check", plan).code == code


def test_a_swapped_geozone_is_refused_alone_and_counts_twice_among_others():
    with pytest.raises(Refusal, match="look swapped"):
        fence_of([geozone(swapped(RING))])
    fence = fence_of([geozone(swapped(RING)), geozone(box(-300, -300, -200, -200))])
    assert allows(fence, INSIDE, OUTSIDE) == [False, True]


def spoilt(east_m):
    """Zones that are wrong in one way each, with a point that each was meant to forbid."""
    ring = box(east_m, 0, east_m + 200, 100)
    circle = {"type": "Circle", "center": ring[0], "radius": 0}
    return {
        "sliver": feature([ring[0], ring[2], ring[0], ring[0]]),
        "spike": feature([ring[0], ring[1], ring[2], ring[1], box(east_m, 0, east_m + 9, 9)[2]]),
        "bow tie": feature([ring[0], ring[2], ring[1], ring[3]]),
        "hole first": feature(box(east_m + 300, 0, east_m + 310, 10), ring),
        "word for a number": feature([*ring[:2], ["x", "y"], *ring[3:]]),
        "bad ceiling": feature(ring, ceiling_m="high"),
        "unknown geometry": feature(ring, shape="CurvePolygon"),
        "bad unit": geozone(ring, uomDimensions="furlong"),
        "bad time": geozone(ring) | {"applicability": [{"endDateTime": "soon"}]},
        "no radius": geozone(
            horizontalProjection=circle | {"center": lat_lon(east_m + 100, 50)[::-1]}
        ),
    }


@pytest.mark.parametrize("fault", spoilt(0))
def test_a_bad_shape_far_away_spares_the_file_and_a_near_one_is_never_dropped(fault):
    def with_good(bad):
        return (
            collection(BARN, bad)
            if "type" in bad
            else [geozone(*BARN["geometry"]["coordinates"]), bad]
        )

    fence = fence_of(with_good(spoilt(4000)[fault]), kind="keep_out")
    assert allows(fence, (-250, -250, 30), (4100, 50, 30), INSIDE) == [False, False, True]
    if fault in ("sliver", "spike", "bow tie", "hole first"):
        assert allows(fence_of(with_good(spoilt(0)[fault]), kind="keep_out"), INSIDE) == [False]
    else:
        with pytest.raises(Refusal, match=r"\[1\]"):
            fence_of(with_good(spoilt(0)[fault]), kind="keep_out")


def test_check_is_clear_with_a_note_beside_a_far_sliver(capsys, tmp_path):
    zones = collection(BARN, spoilt(4000)["sliver"])
    result = check(capsys, tmp_path, zones, "--kind", "keep_out", "--json")
    assert result.code == 0
    assert any("has no area" in note for note in result.json["assumptions"])


def test_a_bad_keep_in_refuses_the_file_however_far():
    bad = feature(box(4000, 0, 4200, 100), kind="keep_in", ceiling_m="high")
    with pytest.raises(Refusal, match="'high' is not a number"):
        fence_of(collection(feature(RING, kind="keep_in"), bad))


def test_a_zone_in_parts_is_called_by_its_name(capsys, tmp_path):
    farm = feature([box(0, 0, 60, 60)], [box(300, 0, 400, 99)], shape="MultiPolygon", name="farm")
    assert "keep-in zone 'farm' at" in check(capsys, tmp_path, farm, "--json").out


def test_a_fence_may_have_two_home_rows():
    corners = [item(5001, at, p1=4) for at in ((0, 0), (200, 0), (200, 200), (0, 200))]
    (zone,), _ = place(waypoint_list(item(16, (9, 9)), item(16, (9, 9)), *corners))
    assert zone.area_m2 == pytest.approx(40_000, abs=1)


def test_no_way_of_writing_a_fence_lets_through_what_the_clean_file_forbids():
    rng, read = random.Random(19), 0
    for _ in range(40):
        zones = random_zones(rng)
        clean = fence_of(collection(*zones), kind="keep_out")
        for _ in range(12):
            changed = copy.deepcopy(zones)
            write_as = rng.choice([lambda zones: collection(*zones), as_kml, as_geozones])
            rewritten(rng.choice(changed), rng, write_as is as_geozones)
            rng.shuffle(changed)
            content = write_as(changed)
            try:
                fence = fence_of(content, kind="keep_out")
            except Refusal:
                continue
            read += 1
            for alt_m in (2, 10, 30, 50, 80, 150):
                gained = fence.allowed_between(alt_m, alt_m) - clean.allowed_between(alt_m, alt_m)
                assert gained.area < 1, (alt_m, json.dumps(content))
    # Refusing everything would pass too.
    assert read > 200
