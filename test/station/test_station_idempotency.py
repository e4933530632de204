import threading
from concurrent.futures import ThreadPoolExecutor

import sqlalchemy as sa

from drone_mcp.station.db.tables import IdempotencyRow
from support.station import ok, refused, route

PLANS = "/api/mission-plans"
KEY = {"Idempotency-Key": "first"}


def replayed(response):
    return response.headers.get("idempotency-replayed") == "true"


def test_a_finished_request_is_answered_again_even_after_a_restart(api):
    first = api.agent.post(PLANS, json=route(), headers=KEY)
    stop = api.agent.post("/api/swarm/land-all", headers=KEY)
    api.restart()
    again = api.agent.post(PLANS, json=route(), headers=KEY)
    assert (replayed(first), replayed(again), again.json()) == (False, True, first.json())
    again = api.agent.post("/api/swarm/land-all", headers=KEY)
    assert (replayed(again), again.json()) == (True, stop.json())
    assert ok(api.agent.get(PLANS))["total"] == len(api.fleet.stopped) == 1
    other = api.agent.post(PLANS, json=route(north_m=30), headers=KEY)
    assert refused(other) == (422, "idempotency_key_reused")


def test_a_key_belongs_to_one_caller_and_path(api):
    ids = {ok(c.post(PLANS, json=route(), headers=KEY))["id"] for c in (api.agent, api.operator)}
    assert len(ids) == 2
    for plan_id in ids:
        assert not replayed(api.operator.post(f"{PLANS}/{plan_id}/reject", headers=KEY))


def test_a_replayed_approval_lacks_its_code(api):
    path = f"{PLANS}/{api.propose()['id']}/approve"
    first, again = (ok(api.operator.post(path, headers=KEY)) for _ in range(2))
    assert first.pop("approval_code")
    assert again == first


def test_an_unfinished_request_answers_409_and_a_5xx_runs_afresh(api):
    approval = api.approved()
    api.fleet.online = False
    assert refused(api.dispatch(*approval, headers=KEY))[0] == 503
    api.fleet.online = True
    arrived, resume = threading.Event(), threading.Event()
    api.fleet.before_launch = lambda _: (arrived.set(), resume.wait(30))
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(api.dispatch, *approval, headers=KEY)
        assert arrived.wait(30)
        assert refused(api.dispatch(*approval, headers=KEY)) == (409, "request_in_progress")
        resume.set()
        assert ok(first.result()) == ok(api.dispatch(*approval, headers=KEY))
    assert len(api.fleet.launched) == 1


def test_a_refusal_is_replayed_too(lite):
    first, again = (lite.agent.post(PLANS, json={}, headers=KEY) for _ in range(2))
    assert refused(first) == refused(again) == (422, "invalid_mission")
    assert replayed(again)


def test_ten_thousand_keys_are_kept_for_a_day(api):
    def add_keys(names):
        rest = {"body_sha256": "", "is_stop": False, "status": 200, "answer": ""}
        rows = [{"key": str(n), "created_at": api.station.store.clock(), **rest} for n in names]
        with api.station.store.write() as session:
            session.execute(sa.insert(IdempotencyRow), rows)
        api.station.idempotency.prune()

    def propose():
        return api.agent.post(PLANS, json=route(), headers=KEY)

    propose()
    add_keys(range(9_999))
    assert replayed(propose())
    add_keys(["one more"])
    assert not replayed(propose())
    api.skip(23.9 * 3600)
    assert replayed(propose())
    api.skip(0.2 * 3600)
    assert not replayed(propose())
