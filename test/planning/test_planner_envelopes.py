import json

import pytest

from drone_mcp.planning.plan import Plan
from drone_mcp.planning.planner import recheck
from drone_mcp.refusal import Refusal
from support.missions import flight, keep_out, live_world, plan_of, ring, route


def envelope(west=-60, east=4, **more):
    area = ring((west, -10), (east, -10), (east, 60), (west, 60))
    body = {"kind": "envelope", "vehicle": "drone1", "ceiling_m": 20, "duration_s": 300}
    return {**body, "area": area, **more}


def test_an_envelope_is_previewed_stored_and_reserved():
    plan = plan_of(envelope(speed_mps=3))
    assert plan.preview.clear
    assert plan.preview.fence_distance_m == 100
    assert (plan.envelope.source, plan.envelope.speed_mps) == ("agent", 3)
    stored = Plan.from_json(json.loads(json.dumps(plan.to_json())))
    assert stored.digest("s", "f") == plan.digest("s", "f")
    assert stored.reservations()[0].volume.area_m2 == 64 * 70
    assert recheck(stored, live_world()) == []


@pytest.mark.parametrize(
    "change",
    [{"source": "autonomy"}, {"ceiling_m": 21}, {"duration_s": 301}, {"speed_mps": 3}, {"east": 5}],
)
def test_the_digest_names_all_that_was_approved(change):
    assert plan_of(envelope(**change)).digest("s", "f") != plan_of(envelope()).digest("s", "f")


@pytest.mark.parametrize(
    ("change", "found"),
    [
        ({"west": -210, "ceiling_m": 120}, []),
        ({"west": -211}, ["fence"]),
        ({"ceiling_m": 121}, ["fence"]),
        ({"east": 1}, ["envelope"]),
        ({"east": -20}, ["envelope"]),
        ({"duration_s": 1010}, ["battery"]),
    ],
)
def test_an_envelope_fits_its_vehicle_the_fence_and_the_battery(change, found):
    assert [v.code for v in plan_of(envelope(**change)).preview.violations] == found


def test_a_keep_out_zone_inside_it_stays_closed_and_is_named():
    preview = plan_of(envelope(), live_world(zones=[keep_out("barn", -40, 20, -30, 30)])).preview
    assert preview.clear
    assert any("stay closed: 'barn'" in assumption for assumption in preview.assumptions)


def test_an_envelope_keeps_clear_of_an_idle_vehicle():
    (conflict,) = plan_of(envelope(east=8)).preview.conflicts
    assert (conflict.vehicles, conflict.distance_m) == (
        ["drone1", "drone2"],
        pytest.approx(2, 0.01),
    )


@pytest.mark.parametrize(("alt_m", "clear"), [(22, False), (25, True)])
def test_envelopes_and_routes_keep_clear_of_each_other(alt_m, clear):
    over = route(flight("drone2", (-30, 30, alt_m)))
    for first, second in ((envelope(), over), (over, envelope())):
        world = live_world(reservations=plan_of(first).reservations())
        assert plan_of(second, world).preview.clear == clear
        assert (recheck(plan_of(second), world) == []) == clear


@pytest.mark.parametrize(("west", "clear"), [(5, False), (6, True)])
def test_two_envelopes_keep_the_separation(west, clear):
    world = live_world(reservations=plan_of(envelope()).reservations())
    assert plan_of(envelope(west, 15, vehicle="drone2"), world).preview.clear == clear


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"area": ring((0, 0), (9, 9), (9, 0), (0, 9))}, "invalid_polygon"),
        ({"ceiling_m": 2}, "too_low"),
        ({"speed_mps": 12}, "too_fast"),
        ({"source": "operator"}, "invalid_mission"),
    ],
)
def test_a_senseless_envelope_is_refused(change, code):
    with pytest.raises(Refusal) as refused:
        plan_of(envelope(**change))
    assert refused.value.code == code
