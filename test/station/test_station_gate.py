import base64
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from drone_mcp.motion.reservation import Reservation
from drone_mcp.refusal import Refusal
from drone_mcp.station import audit
from drone_mcp.station.db.tables import Base, PlanRow
from support.station import RunningStation, crossing, envelope, ok, refused, route
from support.waiting import wait_for

PLANS = "/api/mission-plans"


def test_a_plan_flies_only_after_approval_and_only_once(api):
    plan = api.propose()
    assert plan["status"] == "pending_approval"
    assert plan["review_url"] == f"{api.url}/?plan={plan['id']}"
    assert plan["preview"]["paths"][0]["points"][-1][1:] == [0, 0, 0]
    assert refused(api.dispatch(plan["id"], "")) == (409, "plan_not_approved")

    code = ok(api.operator.post(f"{PLANS}/{plan['id']}/approve"))["approval_code"]
    assert len(base64.urlsafe_b64decode(code)) == 24
    assert refused(api.operator.post(f"{PLANS}/{plan['id']}/approve"))[0] == 409
    for wrong in ("", code[:-1], "é\ud800"):
        body = json.dumps({"approval_code": wrong})
        headers = {"Content-Type": "application/json"}
        answer = api.agent.post(f"{PLANS}/{plan['id']}/dispatch", content=body, headers=headers)
        assert refused(answer) == (403, "wrong_code")
    assert not api.fleet.launched

    mission = ok(api.agent.post(f"{PLANS}/{plan['id']}/dispatch", json={"approvalCode": code}))
    assert (mission["status"], mission["approved_by"]) == ("flying", "operator")
    assert api.plan(plan["id"])["mission_id"] == mission["id"]
    api.fleet.fly(mission["id"])
    assert api.mission(mission["id"])["status"] == "completed"
    assert refused(api.dispatch(plan["id"], code)) == (409, "plan_not_approved")
    assert len(api.fleet.launched) == 1


def test_one_code_presented_by_many_at_once_flies_one_mission(api):
    approval = api.approved()
    with ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(lambda _: api.dispatch(*approval).status_code, range(12)))
    assert sorted(answers) == [200] + [409] * 11
    assert len(api.fleet.launched) == 1


def test_of_two_plans_for_the_same_air_one_flies(api):
    approvals = [api.approved(route("drone1", 30, 20)), api.approved(route("drone3", 30, 0))]
    with ThreadPoolExecutor(2) as pool:
        answers = list(pool.map(lambda approval: api.dispatch(*approval), approvals))
    assert [refused(a) for a in answers if not a.is_success] == [(409, "traffic")]
    assert len(api.fleet.launched) == 1


def test_who_and_what_cannot_be_approved(api):
    own = api.propose(client=api.operator)["id"]
    assert refused(api.operator.post(f"{PLANS}/{own}/approve")) == (403, "own_plan")
    second_token = api.client(api.station.tokens.create("operator", "operator"))
    assert refused(second_token.post(f"{PLANS}/{own}/approve")) == (403, "own_plan")
    assert refused(api.agent.post(f"{PLANS}/{own}/approve")) == (403, "forbidden")
    for mission in (crossing(), route(north_m=400)):
        plan = api.propose(mission)
        assert plan["status"] == "conflicted"
        assert refused(api.operator.post(f"{PLANS}/{plan['id']}/approve"))[0] == 409


def test_any_open_plan_can_be_rejected_with_a_reason_that_the_agent_reads(api):
    plan_id, code = api.approved()
    for each in (plan_id, api.propose()["id"], api.propose(crossing())["id"]):
        ok(api.operator.post(f"{PLANS}/{each}/reject", json={"reason": "People on the field."}))
        seen = ok(api.agent.get(f"{PLANS}/{each}"))
        assert (seen["status"], seen["reason"]) == ("rejected", "People on the field.")
    assert refused(api.dispatch(plan_id, code))[0] == 409
    flown = api.mission(api.flying())["plan_id"]
    assert refused(api.operator.post(f"{PLANS}/{flown}/reject")) == (409, "plan_closed")


def test_approvals_last_ten_minutes_and_undecided_plans_sixty_of_wall_time(api):
    undecided = api.propose()["id"]
    approved, code = api.approved()
    api.fleet.sample(step_s=86_400)  # ROS time has no say
    api.skip(540)
    assert api.plan(approved)["status"] == "approved"
    api.skip(60)
    assert refused(api.dispatch(approved, code))[0] == 409
    assert api.plan(approved)["status"] == "expired"
    api.skip(2940)
    assert [p["id"] for p in ok(api.agent.get(f"{PLANS}?status=open"))["items"]] == [undecided]
    api.skip(60)
    assert refused(api.operator.post(f"{PLANS}/{undecided}/approve"))[0] == 409
    api.station.plans.expire_due()
    assert [entry["action"] for entry in api.audit()].count("plan.expired") == 2


def test_dispatch_checks_again_and_a_refusal_leaves_the_code_good(api):
    approval, fleet = api.approved(), api.fleet
    fleet.online = False
    assert refused(api.dispatch(*approval)) == (503, "fleet_unreachable")
    fleet.online = True
    parked = fleet.statuses["drone1"]
    for changes, code in [
        ({"ready": False}, "vehicle_not_ready"),
        ({"mission_id": "another"}, "vehicle_busy"),
        ({"activity": "returning"}, "vehicle_busy"),
        ({"activity": "landing"}, "vehicle_busy"),
        ({"activity": "pilot"}, "vehicle_busy"),
        ({"east_m": -3.0}, "start_moved"),
        ({"battery": 0.16}, "battery"),
    ]:
        fleet.set("drone1", **changes)
        assert refused(api.dispatch(*approval)) == (409, code)
        fleet.statuses["drone1"] = parked
    fleet.held_claims = [Reservation("drone2", ((10, 10, 10), (-10, 10, 10)), radius_m=1)]
    assert refused(api.dispatch(*approval)) == (409, "traffic")
    fleet.held_claims = []
    fleet.set("drone3", east_m=0.0, north_m=20.0, alt_m=10.0, airborne=True)
    assert refused(api.dispatch(*approval)) == (409, "traffic")
    fleet.set("drone3", east_m=20.0)
    assert not fleet.launched
    ok(api.dispatch(*approval))


def test_trajectories_other_than_the_approved_ones_do_not_fly(api):
    plan_id, code = api.approved()
    other = api.station.plans.stored_plan(api.propose(route(north_m=90))["id"])
    with api.station.store.write() as session:
        session.execute(sa.update(PlanRow).where(PlanRow.id == plan_id).values(plan=other))
    assert refused(api.dispatch(plan_id, code)) == (409, "plan_changed")


def test_space_is_reserved_until_the_mission_ends(api):
    mission_id = api.flying(route("drone1", 30, 30))
    assert ok(api.viewer.get("/api/reservations"))["spaces"][0]["mission_id"] == mission_id
    across = route("drone2", 40, delay_s=300)
    assert api.propose(across)["preview"]["conflicts"][0]["cause"] == "reserved"
    api.fleet.fly(mission_id)
    assert api.propose(across)["status"] == "pending_approval"


def test_a_failed_launch_does_not_give_the_code_back(api):
    def refuse(grants):
        raise Refusal("unreachable", "drone1 did not answer.")

    plan_id, code = api.approved()
    api.fleet.before_launch = refuse
    assert refused(api.dispatch(plan_id, code)) == (409, "unreachable")
    assert api.mission(api.plan(plan_id)["mission_id"])["status"] == "failed"
    assert refused(api.dispatch(plan_id, code)) == (409, "plan_not_approved")


def test_a_dispatch_that_cannot_be_recorded_uses_up_nothing(api, monkeypatch):
    def fail(*arguments, **options):
        raise sa.exc.OperationalError("", {}, OSError("disk full"))

    approval = api.approved()
    with monkeypatch.context() as patch:
        patch.setattr(audit, "record", fail)
        assert refused(api.dispatch(*approval)) == (503, "database_unavailable")
    assert not api.fleet.launched
    assert ok(api.viewer.get("/api/missions"))["total"] == 0
    assert ok(api.viewer.get("/api/reservations"))["spaces"] == []
    ok(api.dispatch(*approval))


def test_a_stop_cancels_a_dispatch_that_is_on_its_way(lite):
    arrived, resume = threading.Event(), threading.Event()
    lite.fleet.reachable = lambda _: (arrived.set(), resume.wait(30))
    approval = lite.approved()
    with ThreadPoolExecutor(1) as pool:
        dispatch = pool.submit(lite.dispatch, *approval)
        assert arrived.wait(30)
        ok(lite.viewer.post("/api/swarm/land-all"))
        resume.set()
        assert refused(dispatch.result()) == (409, "stopped_meanwhile")
    assert not lite.fleet.launched


def test_no_secret_is_stored_or_logged(api, caplog):
    caplog.set_level("DEBUG", "drone_mcp")
    plan_id = api.propose()["id"]
    key = {"Idempotency-Key": "one"}
    code = ok(api.operator.post(f"{PLANS}/{plan_id}/approve", headers=key))["approval_code"]
    assert refused(api.dispatch(code, plan_id, headers=key))[0] == 404  # the arguments mixed up
    api.agent.post(f"{PLANS}/{plan_id}/dispatch", json={"approval_code": [code]}, headers=key)
    mission = ok(api.dispatch(plan_id, code, headers={"Idempotency-Key": code}))
    ok(api.agent.post(f"/api/missions/{mission['id']}/abort", json={"reason": f"with {code}"}))
    assert api.station.backlog.drain(30)
    with api.station.store.read() as session:
        kept = repr([session.execute(t.select()).all() for t in Base.metadata.sorted_tables])
    kept += "".join(f.read_text(errors="ignore") for f in api.state_dir.iterdir()) + caplog.text
    assert plan_id in kept
    assert not [secret for secret in (code, *api.tokens.values()) if secret in kept]


def test_dispatch_now_needs_an_approval_and_clears_the_proposer(api):
    plan_id = api.propose(envelope())["id"]
    assert refused(api.operator.post(f"{PLANS}/{plan_id}/dispatch-now"))[0] == 409
    ok(api.operator.post(f"{PLANS}/{plan_id}/approve"))
    api.fleet.set("drone1", epoch=7)
    mission = ok(api.operator.post(f"{PLANS}/{plan_id}/dispatch-now"))
    [[grant]] = api.fleet.launched
    assert grant.holder == mission["holder"] == ok(api.agent.get("/api/me"))["name"]
    assert (grant.epoch, grant.run_id, grant.site_digest) == (7, "run-1", api.site.digest)
    assert (mission["dispatched_by"], grant.approved.duration_s) == ("operator", 300)


def test_an_operators_own_mission_passes_the_same_checks(api):
    assert refused(api.operator.post("/api/missions", json=crossing())) == (409, "plan_conflicted")
    assert ok(api.operator.post("/api/missions", json=route()))["status"] == "flying"
    assert refused(api.operator.post("/api/missions", json=route())) == (409, "vehicle_busy")
    assert ok(api.viewer.get(PLANS))["total"] == len(api.fleet.launched) == 1


def test_an_owners_plans_and_tokens_can_be_ended_together(api):
    attempt = api.client(api.station.tokens.create("try:1", "agent", owner="a1", lifetime_s=60))
    theirs, other = api.propose(client=attempt)["id"], api.propose()["id"]
    assert api.station.plans.reject_owned("a1", "Its worker was lost.") == [theirs]
    assert api.station.tokens.revoke_owned("a1") == 1
    assert api.plan(other)["status"] == "pending_approval"
    assert refused(attempt.get("/api/me"))[0] == 401


def test_bad_missions_are_refused_with_their_cause(lite):
    swapped = route()
    swapped["flights"][0]["waypoints"] = [{"lat": 8.5456, "lon": 47.3978, "alt_m": 10}]
    for body, cause in [
        (json.dumps(route(north_m=float("nan"))), "finite"),
        (json.dumps(swapped), "swapped"),
        (json.dumps(route("drone9")), "drone1, drone2"),
        (json.dumps(route(waypoints=[])), "at least 1"),
        (json.dumps(route(start={"east_m": 0, "north_m": 0})), "offline"),
        ("[" * 100_000, "not JSON"),
        (b"\xff\xfe\xfd", "not JSON"),
    ]:
        answer = lite.agent.post(PLANS, content=body)
        assert refused(answer)[0] == 422
        assert cause in answer.json()["detail"]
    assert ok(lite.agent.get(PLANS))["total"] == 0


def test_a_silent_vehicle_is_planned_from_its_pad_but_not_dispatched(lite):
    lite.fleet.statuses["drone2"] = type(lite.fleet.statuses["drone2"])("drone2", east_m=10.0)
    plan_id, code = lite.approved(route("drone2"))
    assert lite.plan(plan_id)["preview"]["paths"][0]["points"][0] == [0, 10, 0, 0]
    assert refused(lite.dispatch(plan_id, code)) == (409, "vehicle_not_ready")
    silent = ok(lite.agent.get("/api/swarm"))["vehicles"][1]
    assert (silent["battery"], silent["link_age_s"], silent["airborne"]) == (None, None, True)


def test_open_plans_are_limited_and_lists_are_paged(tmp_path, database_url):
    with RunningStation(tmp_path, max_open_plans=2, database_url=database_url) as api:
        conflicted, *pending = (api.propose(m)["id"] for m in (crossing(), route(), route()))
        assert api.plan(conflicted)["status"] == "expired"
        assert refused(api.agent.post(PLANS, json=route())) == (429, "too_many_open_plans")
        api.propose(client=api.operator)
        listed = ok(api.viewer.get(PLANS, params={"limit": 2, "offset": 1}))
        assert ([plan["id"] for plan in listed["items"]], listed["total"]) == (pending[::-1], 4)


def test_rviz_is_shown_what_is_open_and_flying(lite):
    lite.propose(crossing())
    lite.flying(route("drone3"))
    wait_for(lambda: [s.status for s in lite.fleet.outlines] == ["conflicted", "flying"])
    assert lite.fleet.outlines[0].conflicts


@pytest.mark.parametrize(
    ("tail", "start"), [("map", b"\x89PNG"), ("export?format=kml", b"<?xml"), ("export", b"{")]
)
def test_a_plan_can_be_drawn_and_exported(lite, tail, start):
    assert lite.viewer.get(f"{PLANS}/{lite.propose()['id']}/{tail}").content.startswith(start)
