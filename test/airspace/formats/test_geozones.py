import math

import pytest
import shapely

from drone_mcp.airspace.formats.placing import Options, Placing, assemble
from drone_mcp.airspace.formats.reader import read_fence_file
from drone_mcp.airspace.zone import Zone
from drone_mcp.refusal import Refusal
from support.user_files import HERE, NOW, box, collection, encoded, feature, lat_lon, place

RING = box(0, 0, 200, 100)
CENTRE = lat_lon(0, 0)[::-1]


def ed269(
    restriction="PROHIBITED", times=(), lower=(0, "AGL"), upper=(120, "AGL"), unit="M", plan=None
):
    volume = {
        "uomDimensions": unit,
        "lowerLimit": lower[0],
        "lowerVerticalReference": lower[1],
        "upperLimit": upper[0],
        "upperVerticalReference": upper[1],
        "horizontalProjection": plan or {"type": "Polygon", "coordinates": [RING]},
    }
    zone = {"name": "mill", "restriction": restriction, "applicability": list(times)}
    return {"features": [{**zone, "geometry": [volume]}]}


def ed318(
    restriction="PROHIBITED", times=(), lower=(0, "AGL"), upper=(120, "AGL"), unit="M", plan=None
):
    names = [{"text": "Mühle", "lang": "de"}, {"text": "mill", "lang": "en-GB"}]
    zone = feature(RING, name=names, type=restriction, limitedApplicability=list(times))
    layer = {"lower": lower[0], "lowerReference": lower[1], "uom": unit.lower()}
    layer |= {"upper": upper[0], "upperReference": upper[1]}
    zone["geometry"] = {**(plan or zone["geometry"]), "layer": layer}
    return collection(zone)


both = pytest.mark.parametrize("standard", [ed269, ed318])


@both
@pytest.mark.parametrize("restriction", ["PROHIBITED", "CONDITIONAL", "USPACE", "SOMETHING_NEW"])
def test_every_restriction_keeps_out(standard, restriction):
    (zone,), _ = place(standard(restriction), kind="keep_in")
    assert (zone.name, zone.kind, zone.floor_m, zone.ceiling_m) == ("mill", "keep_out", 0, 120)


@both
def test_no_restriction_is_left_out_with_a_note(standard):
    zones, notes = place(standard("NO_RESTRICTION"))
    assert zones == []
    assert "'mill'" in notes


@both
@pytest.mark.parametrize(
    ("limits", "frame", "heights"),
    [
        ({"lower": (100, "AGL"), "upper": ("400", "AGL"), "unit": "FT"}, HERE, (30.48, 121.92)),
        ({"lower": (650, "AMSL"), "upper": (700, "AMSL")}, HERE, (50, 100)),
        ({"lower": (650, "AMSL"), "upper": (700, "AMSL")}, None, (None, 700)),
        ({"lower": (700, "WGS84"), "upper": (750, "WGS84")}, HERE, (14, 257)),
        ({"upper": (None, "AGL")}, HERE, (0, None)),
        ({"upper": (0, "AGL")}, HERE, (None, None)),
    ],
)
def test_heights_honour_units_and_references(standard, limits, frame, heights):
    (zone,), _ = place(standard(**limits), frame=frame)
    assert (zone.floor_m, zone.ceiling_m) == pytest.approx(heights)


@both
def test_an_unknown_unit_or_reference_is_refused(standard):
    with pytest.raises(Refusal, match="expected the unit M or FT"):
        place(standard(unit="FL"))
    with pytest.raises(Refusal, match="expected the vertical reference"):
        place(standard(upper=(50, "STD")))


def test_only_ed269_gives_a_radius_in_feet():
    old = ed269(unit="FT", plan={"type": "Circle", "center": CENTRE, "radius": 1000})
    new = ed318(
        unit="FT", plan={"type": "Point", "coordinates": CENTRE, "extent": {"radius": 1000}}
    )
    assert place(old)[0][0].area_m2 == pytest.approx(math.pi * 304.8**2)
    assert place(new)[0][0].area_m2 == pytest.approx(math.pi * 1000**2)


PAST = {"startDateTime": "2030-01-01T00:00:00Z", "endDateTime": "2030-05-31T23:59:00.00Z"}
FUTURE = {"startDateTime": "2031-01-01T00:00:00Z", "endDateTime": "2031-01-02T00:00:00Z"}


@both
@pytest.mark.parametrize(
    ("times", "kept"),
    [
        ([PAST], False),
        ([FUTURE], True),
        ([PAST, FUTURE], True),
        ([PAST, {"startDateTime": "2030-02-01T00:00:00Z"}], True),
        ([{**PAST, "permanent": "YES"}], True),
        ([{"endDateTime": "2030-06-01T01:00:00+02:00"}], False),
        ([{"endDateTime": "2030-05-31T20:00:00"}], True),  # still to come, somewhere on Earth
        ([{"endDateTime": "2030-05-31"}], True),
        ([{"endDateTime": "9999-12-31T23:59:59"}], True),
    ],
)
def test_only_a_zone_that_has_lapsed_for_good_is_left_out(standard, times, kept):
    zones, notes = place(standard(times=times))
    assert len(zones) == kept
    assert ("No longer in force" in notes) != kept


def test_an_outdated_file_still_applies_and_says_so():
    zones, notes = place({**ed318(), "metadata": {"validTo": "2029-01-01T00:00:00Z"}})
    assert len(zones) == 1
    assert "out of date since 2029-01-01" in notes


@both
def test_an_authoritys_crossed_outline_keeps_out_of_all_it_encloses(standard):
    bow_tie = {"type": "Polygon", "coordinates": [[RING[0], RING[2], RING[1], RING[3]]]}
    zones, notes = place(standard(plan=bow_tie))
    assert sum(zone.area_m2 for zone in zones) == pytest.approx(10_000, abs=1)
    assert "crosses itself" in notes


def test_a_national_file_is_cut_down_to_the_site():
    rings = [box(east, 0, east + 100, 100) for east in range(0, 400_000, 2000)]
    # Its corners are all far away, and yet it covers the site.
    rings.append(box(-150_000, -150_000, 150_000, 150_000))
    zones = [ed269(plan={"type": "Polygon", "coordinates": [r]})["features"][0] for r in rings]
    placing = Placing(read_fence_file(encoded(zones), "nation.json"), Options(), NOW, HERE, 600)
    field = Zone("field", "keep_in", shapely.box(-200, -200, 200, 200))
    areas = [zone.area_m2 for zone in assemble([placing], [field])]
    assert areas == pytest.approx([10_000, 2400**2], abs=1)
    assert "left out" in placing.notes[0]
