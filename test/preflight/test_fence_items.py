"""The autopilot's copy of a fence allows all that the site does, and says where it allows more."""

import math

import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.site import DEFAULT_ORIGIN
from drone_mcp.airspace.zone import Zone, circle_outline
from drone_mcp.sim.geofence import Geofence
from drone_mcp.sim.messages import FenceItem
from drone_mcp.vehicle.autopilots.fence_items import copy_for_autopilot

FIELD = Zone("field", "keep_in", shapely.box(-100, -100, 100, 100), ceiling_m=100)


def circle(name, kind, east_m, north_m, radius_m, **more):
    outline = circle_outline(east_m, north_m, radius_m, kind)
    return Zone(name, kind, outline, circle=(east_m, north_m, radius_m), **more)


def copied(*zones, autopilot="px4"):
    """The copy, and a test of points by the simulator's own reading of its items."""
    copy = copy_for_autopilot(Fence(zones), DEFAULT_ORIGIN, autopilot)
    held = Geofence(
        [FenceItem(*item) for item in copy.items],
        lambda lat, lon: complex(*DEFAULT_ORIGIN.to_site(lat, lon)),
    )
    return copy, held.allows


def test_polygons_holes_and_circles_are_held_exactly():
    holed = shapely.box(-100, -100, 100, 100) - shapely.box(10, 10, 20, 20)
    copy, allows = copied(
        Zone("field", "keep_in", holed, ceiling_m=100), circle("mast", "keep_out", -50, 0, 5)
    )
    assert [item.command for item in copy.items] == [5001] * 4 + [5002] * 4 + [5004]
    assert copy.differences == ()
    assert [allows(p) for p in (0, 15 + 15j, -46, -44, 101)] == [True, False, False, True, False]


def test_united_keep_in_zones_add_up_although_the_autopilot_would_intersect_them():
    west = Zone("west", "keep_in", shapely.box(-50, 0, -10, 30), ceiling_m=50, union="farm")
    east = Zone("east", "keep_in", shapely.box(10, 0, 50, 30), ceiling_m=50, union="farm")
    copy, allows = copied(west, east)
    assert [allows(p + 15j) for p in (-30, 0, 30, 60)] == [True, False, True, False]
    assert copy.differences == ()


def test_an_island_in_a_keep_out_ring_stays_allowed():
    ring = shapely.box(-40, -40, 40, 40) - shapely.box(-20, -20, 20, 20)
    _, allows = copied(FIELD, Zone("ring", "keep_out", ring))
    assert [allows(p) for p in (1, 30, -30j + 1, 60)] == [True, False, False, True]


def test_a_zone_that_may_be_overflown_is_left_out_and_named():
    copy, allows = copied(FIELD, circle("barn", "keep_out", 50, 0, 10, ceiling_m=25))
    assert allows(50)
    assert copy.differences == (
        "It knows no height bands, and leaves out keep-out zone 'barn' (from 0 m to 25 m).",
    )


def test_without_a_keep_in_zone_there_is_no_inclusion_polygon():
    copy, allows = copied(Zone("yard", "keep_out", shapely.box(10, 10, 20, 20)))
    assert ({item.command for item in copy.items}, allows(1e5)) == ({5002}, True)
    assert "1000 m" in copy.differences[0]


@pytest.mark.parametrize("autopilot", ["ardupilot", "px4"])
def test_circles_beyond_the_storage_are_left_out_smallest_first(autopilot):
    masts = [circle(f"m{n}", "keep_out", 2 * n - 80, 50, 0.3 + n / 200) for n in range(80)]
    copy, allows = copied(FIELD, *masts, autopilot=autopilot)
    assert len(copy.items) <= 64
    assert (allows(-80 + 50j), allows(78 + 50j)) == (True, False)
    assert "'m0'" in copy.differences[0]


def test_a_read_back_matches_only_the_same_fence():
    copy, _ = copied(FIELD)
    cut = [item._replace(lat=int(item.lat * 1e7) / 1e7) for item in copy.items]
    assert copy.matches(cut)
    assert not copy.matches(cut[1:])
    assert not copy.matches([cut[0]._replace(lon=cut[0].lon + 1e-6), *cut[1:]])
    assert not copy.matches([item._replace(command=5002) for item in cut])


@st.composite
def zones(draw, kind, reach_m):
    centre = complex(draw(st.integers(-60, 60)), draw(st.integers(-60, 60)))
    radii = draw(st.lists(st.integers(reach_m // 3, reach_m), min_size=3, max_size=120))
    turn = math.tau / len(radii)
    corners = [centre + r * math.e ** (1j * n * turn) for n, r in enumerate(radii)]
    outline = shapely.Polygon([(corner.real, corner.imag) for corner in corners])
    return Zone(kind, kind, outline, ceiling_m=draw(st.sampled_from([30, 100])), union="all")


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    st.lists(zones("keep_in", 120), min_size=1, max_size=3),
    st.lists(zones("keep_out", 30), max_size=4),
    st.sampled_from(["ardupilot", "px4"]),
)
def test_the_copy_fits_and_never_stops_a_flight_that_the_site_allows(keep_in, keep_out, autopilot):
    fence = Fence([*keep_in, *keep_out])
    copy, allows = copied(*fence.zones, autopilot=autopilot)
    assert len(copy.items) <= (64 if autopilot == "px4" else 69)
    for east_m in range(-180, 181, 15):
        for north_m in range(-180, 181, 15):
            point = east_m + 0.37, north_m + 0.41
            if any(fence.clearance((*point, alt_m)) > 0.05 for alt_m in (10, 60)):
                assert allows(complex(*point))
            elif (
                not copy.differences
                and fence.slabs[0].allowed.distance(shapely.Point(point)) > 0.05
            ):
                assert not allows(complex(*point))
