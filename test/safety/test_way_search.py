"""Which way to free ground is chosen, among several."""

import pytest
import shapely

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.site import default_site
from drone_mcp.airspace.zone import Zone
from drone_mcp.safety.traffic import Traffic
from drone_mcp.safety.ways import WaySearch, leads_inward

FIELD = Zone("field", "keep_in", shapely.box(-200, -200, 200, 200), None, 60)
CROWD = Zone("crowd", "keep_out", shapely.box(-100, 0, 100, 100), None, 4)
MAST = Zone("mast", "keep_out", shapely.box(-1, 6, 1, 8), None, None)


def nearest(here, *zones):
    traffic = Traffic(default_site())
    return WaySearch(here, Fence([FIELD, *zones]), Limits(), traffic, (), 3).nearest()


def test_the_way_out_of_one_zone_keeps_clear_of_another_inside_it():
    way = nearest((0, 16, 3), CROWD, MAST)
    assert way.trajectory.end[1] < 0
    assert shapely.LineString(way.path).distance(MAST.outline) > Limits().tolerance_m


@pytest.mark.parametrize(("east_m", "allowed"), [(0, False), (12, True)])
def test_a_move_back_inside_crosses_no_other_zone(east_m, allowed):
    fence = Fence([FIELD, CROWD, MAST])
    assert leads_inward(fence, (0, 16, 3), (east_m, -5, 3), 2) is allowed


def test_a_spot_further_off_is_chosen_where_the_way_to_the_nearest_is_a_creep():
    hedge = Zone("hedge", "keep_out", shapely.box(1.3, 0, 9, 30), None, None)
    open_way, way = nearest((0, 40, 10), CROWD), nearest((0, 40, 10), CROWD, hedge)
    assert way.trajectory.duration_s < open_way.trajectory.duration_s + 10
