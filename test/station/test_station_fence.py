from dataclasses import replace

from drone_mcp.airspace.site import default_site
from support.station import ok, refused, route
from support.waiting import wait_for

PLANS = "/api/mission-plans"
CRANE = {"name": "crane", "kind": "keep_out", "circle": {"east_m": 0, "north_m": 12, "radius_m": 3}}


def field(radius_m, **changes):
    circle = {"east_m": 0, "north_m": 0, "radius_m": radius_m}
    return {"name": "field", "kind": "keep_in", "circle": circle, "ceiling_m": 50} | changes


def test_a_new_fence_reaches_the_fleet_and_every_open_plan(api):
    through, through_code = api.approved(route("drone1"))
    beside, beside_code = api.approved(route("drone3"))
    shown = api.propose(route("drone3", 30))
    change = ok(api.operator.post("/api/fence/zones", json={"zones": [CRANE]}))
    assert (change["conflicted"], change["to_approve_again"]) == ([through], [beside])
    assert api.fleet.fence.digest == ok(api.agent.get("/api/site"))["fence"]["digest"]
    assert "crane" in api.plan(through)["preview"]["violations"][0]["detail"]
    assert refused(api.dispatch(through, through_code))[0] == 409
    assert refused(api.dispatch(beside, beside_code))[0] == 409
    stale = api.operator.post(f"{PLANS}/{shown['id']}/approve", json={"digest": shown["digest"]})
    assert refused(stale) == (409, "plan_changed")

    code = ok(api.operator.post(f"{PLANS}/{beside}/approve"))["approval_code"]
    assert refused(api.dispatch(beside, beside_code))[0] == 403
    ok(api.dispatch(beside, code))
    assert api.fleet.launched[0][0].fence_digest == api.fleet.fence.digest
    assert api.propose(route("drone1"))["status"] == "conflicted"


def test_a_low_zone_under_an_open_plan_shows_as_overflight(api):
    plan_id = api.propose(route("drone1"))["id"]
    assert api.plan(plan_id)["preview"]["overflight_s"] == 0
    ok(api.operator.post("/api/fence/zones", json={"zones": [CRANE | {"ceiling_m": 2}]}))
    plan = api.plan(plan_id)
    assert (plan["status"], plan["preview"]["overflight_s"] > 0) == ("pending_approval", True)
    assert any("'crane'" in text for text in plan["preview"]["assumptions"])


def test_no_plan_flies_between_a_new_fence_and_its_recheck(lite):
    approval, pending = lite.approved(route("drone3")), lite.propose()["id"]
    with lite.station.worker._turn:  # keeps the recheck waiting
        lite.station.dispatcher.change_fence(lambda _: default_site(4).fence, "pat")
        assert refused(lite.dispatch(*approval)) == (409, "plan_changed")
        assert refused(lite.operator.post(f"{PLANS}/{pending}/approve")) == (409, "plan_changed")


def test_it_outlives_a_restart_unless_the_site_files_fence_was_edited(api):
    change = ok(api.operator.put("/api/fence", json={"zones": [field(15)]}))
    assert change["warnings"] == ["The pad of drone3 is outside the new fence, or at its edge."]
    api.fleet.fence = None
    api.restart()
    assert api.fleet.fence.digest == change["fence"]["digest"]
    assert ok(api.agent.get("/api/fence"))["changed_by"] == "operator"
    api.site = replace(api.site, fence=default_site(4).fence)
    api.restart()
    assert api.fleet.fence.digest == api.site.fence.digest
    assert api.audit()[-1]["action"] == "fence.reset"


def test_an_approval_does_not_survive_an_edited_site(lite):
    plan_id, code = lite.approved()
    lite.site = replace(lite.site, limits=lite.site.limits.model_copy(update={"separation_m": 3}))
    lite.restart()
    assert refused(lite.dispatch(plan_id, code))[0] == 409
    lite.station.dispatcher.recheck_open_plans()
    assert lite.plan(plan_id)["status"] == "expired"


def test_a_faulty_fence_changes_nothing(lite):
    bow_tie = [{"east_m": e, "north_m": n} for e, n in ((0, 0), (9, 9), (9, 0), (0, 9))]
    for zones in (
        [],
        [CRANE],
        [field(99, ceiling_m=None)],
        [field(9, circle=None, polygon=bow_tie)],
    ):
        assert refused(lite.operator.put("/api/fence", json={"zones": zones}))[0] == 422
    assert lite.fleet.fence.digest == lite.site.fence.digest


def test_a_vehicle_with_another_fence_is_sent_ours_again(lite):
    lite.fleet.fence = None
    lite.fleet.set("drone2", fence_digest="of an earlier station")
    assert wait_for(lambda: lite.fleet.fence).digest == lite.site.fence.digest
