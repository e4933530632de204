"""The queue as a worker and an operator see it over HTTP, on SQLite and on PostgreSQL."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from drone_mcp.station.db.queue_tables import TaskRow
from support.station import envelope, ok, refused
from support.waiting import wait_for

QUEUE = "/api/fleet/work-queue"
HOUR_S = 3600


class Worker:
    def __init__(self, api, name="one", interval_s=HOUR_S, client=None, **more):
        self.http = client or api.worker
        body = {
            "name": name,
            "instance_type": "drone",
            "heartbeat_interval_seconds": interval_s,
            "providers": [{"name": "claude", "models": ["sonnet"]}],
        }
        self.id = ok(self.http.post("/api/fleet/register", json=body | more))["drone_id"]
        self.path = f"/api/fleet/{self.id}"

    def poll(self, **query):
        answer = self.http.get(f"{QUEUE}/poll", params={"drone_id": self.id, **query})
        return None if answer.status_code == 204 else ok(answer)

    def result(self, assignment, status="completed", **more):
        body = {"drone_id": self.id, "attempt_id": assignment["attempt_id"], "status": status}
        return self.http.post(f"{QUEUE}/{assignment['id']}/result", json=body | more)

    def events(self, *events):
        assert self.http.post(f"{self.path}/events", json={"events": events}).status_code == 204

    def leave(self):
        assert self.http.post(f"{self.path}/deregister").status_code == 204


def submit(api, prompt="inspect the fence", **more):
    return ok(api.operator.post(QUEUE, json={"prompt": prompt, **more}))["id"]


def task(api, task_id):
    return ok(api.viewer.get(f"{QUEUE}/{task_id}"))


def command(api, worker, kind, **payload):
    return api.operator.post(f"{worker.path}/command", json={"type": kind, "payload": payload})


def test_tasks_go_out_by_tags_then_priority_then_age_up_to_capacity(api):
    old, new = submit(api), submit(api)
    urgent = submit(api, priority=5, tags=["north"])
    thermal = submit(api, priority=9, tags=["north", "thermal"])
    worker = Worker(api, capabilities={"max_concurrent": 2, "tags": ["north"]})
    first, second = worker.poll(), worker.poll()
    assert (first["id"], second["id"], worker.poll()) == (urgent, old, None)
    assert ok(worker.result(first))["status"] == "completed"
    assert worker.poll()["id"] == new
    assert task(api, thermal)["status"] == "queued"


def test_workers_that_poll_at_once_never_share_a_task(api):
    task_ids = [submit(api) for _ in range(12)]
    workers = [Worker(api, f"w{n}", capabilities={"max_concurrent": 4}) for n in range(4)]
    with ThreadPoolExecutor(16) as pool:
        taken = [each["id"] for each in pool.map(Worker.poll, workers * 4) if each]
    assert sorted(taken) == sorted(task_ids)


def test_a_row_that_another_transaction_holds_is_skipped(api):
    if api.station.store.is_sqlite:
        pytest.skip("SQLite has no row locks")
    locked, free = submit(api), submit(api)
    with api.station.store.engine.begin() as other:
        other.execute(sa.select(TaskRow).filter_by(id=locked).with_for_update())
        assert Worker(api).poll()["id"] == free


def test_a_repeated_poll_gives_the_same_attempt_and_ends_the_first_token(api):
    submit(api), submit(api)
    worker = Worker(api, capabilities={"max_concurrent": 2})
    first, again = worker.poll(poll_id="a"), worker.poll(poll_id="a")
    assert again["attempt_id"] == first["attempt_id"]
    assert api.client(first["token"]).get("/api/swarm").status_code == 401
    assert api.client(again["token"]).get("/api/swarm").status_code == 200


def test_a_silent_worker_loses_its_task_its_plans_its_token_and_its_late_result(api):
    task_id, worker = submit(api), Worker(api, interval_s=100)
    lost = worker.poll()
    model = api.client(lost["token"])
    pending, approved = (api.propose(client=model)["id"] for _ in range(2))
    ok(api.operator.post(f"/api/mission-plans/{approved}/approve"))
    api.skip(150)
    api.app.state.queue.workers.sweep(listening_since=0)
    assert task(api, task_id)["status"] == "assigned"
    api.skip(51)
    api.app.state.queue.workers.sweep(listening_since=0)

    requeued = task(api, task_id)
    assert (requeued["status"], requeued["retry_count"]) == ("queued", 1)
    assert [each["status"] for each in requeued["history"]] == ["failed"]
    assert "no heartbeat" in requeued["history"][0]["reason"]
    assert {api.plan(pending)["status"], api.plan(approved)["status"]} == {"rejected"}
    assert model.get("/api/swarm").status_code == 401
    assert Worker(api, "two").poll()["id"] == task_id
    assert refused(worker.result(lost)) == (409, "attempt_lost")
    assert refused(worker.http.post(f"{worker.path}/heartbeat")) == (409, "worker_gone")


def test_time_that_the_station_was_down_does_not_count_as_silence(api):
    task_id, worker = submit(api), Worker(api, interval_s=100)
    worker.poll()
    api.stop()
    api.skip(1000)
    api.start()
    canary_task, canary = submit(api), Worker(api, "canary", interval_s=0.5)
    canary.poll()
    wait_for(lambda: task(api, canary_task)["retry_count"] == 1)  # so a sweep has run
    assert task(api, task_id)["status"] == "assigned"


def test_after_three_retries_a_task_is_a_dead_letter_until_a_person_acts(api):
    task_id, worker = submit(api), Worker(api)
    for number in range(4):
        attempt_id = worker.poll()["attempt_id"]
        worker.events({"type": "drone.failed", "attempt_id": attempt_id, "text": f"fault {number}"})
    dead = task(api, task_id)
    assert (dead["status"], dead["retry_count"], worker.poll()) == ("dead_letter", 3, None)
    assert [each["reason"] for each in dead["history"]] == [f"fault {n}" for n in range(4)]
    ok(api.operator.post(f"{QUEUE}/{task_id}/requeue", json={"note": "use drone2"}))
    again = worker.poll()
    assert (again["notes"], again["retry_count"], again["attempt_number"]) == (["use drone2"], 0, 5)


def test_the_retry_limit_is_the_tasks_else_the_workers(api):
    plain, patient = submit(api), submit(api, max_retries=1)
    worker = Worker(api, max_retries=0, capabilities={"max_concurrent": 2})
    worker.poll(), worker.poll(), worker.leave()
    assert [task(api, each)["status"] for each in (plain, patient)] == ["dead_letter", "queued"]


def test_a_retry_goes_to_a_healthy_worker_first_but_does_not_wait_for_ever(api):
    task_id, faulty, _healthy = submit(api), Worker(api), Worker(api, "two")
    ok(faulty.result(faulty.poll(), "error"))
    other = submit(api)
    assignment = faulty.poll()
    assert assignment["id"] == other
    ok(faulty.result(assignment))
    assert faulty.poll() is None
    api.skip(61)
    assert faulty.poll()["id"] == task_id


def test_a_failed_result_needs_input_and_only_the_same_result_may_be_repeated(api):
    _, worker = submit(api), Worker(api)
    assignment = worker.poll()
    for _ in range(2):
        ended = ok(worker.result(assignment, "failed", reason="which fence?"))
        assert (ended["status"], ended["reason"]) == ("needs_input", "which fence?")
    assert refused(worker.result(assignment)) == (409, "attempt_lost")


@pytest.mark.parametrize(("mission", "held"), [(envelope(), True), (None, False)])
def test_a_task_that_has_flown_is_never_retried_and_its_envelope_is_held(api, mission, held):
    task_id, worker = submit(api), Worker(api)
    plan = api.propose(mission, api.client(worker.poll()["token"]))
    ok(api.operator.post(f"/api/mission-plans/{plan['id']}/approve"))
    mission_id = ok(api.operator.post(f"/api/mission-plans/{plan['id']}/dispatch-now"))["id"]
    assert api.fleet.launched[0][0].holder == plan["proposer"]
    worker.leave()
    assert task(api, task_id)["status"] == "needs_input"
    wait_for(lambda: api.mission(mission_id)["status"] == ("aborted" if held else "flying"))
    assert [stop[:2] for stop in api.fleet.stopped] == [(["drone1"], "hold")] * held
    ok(api.operator.post(f"{QUEUE}/{task_id}/requeue"))
    assert Worker(api).poll()["earlier_missions"] == [mission_id]


def test_cancel_needs_no_worker_and_works_in_every_open_state(api):
    worker = Worker(api, max_retries=0, capabilities={"max_concurrent": 3})
    task_ids = [submit(api) for _ in range(4)]
    ok(worker.result(worker.poll(), "failed")), ok(worker.result(worker.poll(), "error"))
    running = worker.poll()
    states = [task(api, each)["status"] for each in task_ids]
    assert states == ["needs_input", "dead_letter", "assigned", "queued"]
    for task_id in task_ids:
        assert ok(api.operator.post(f"{QUEUE}/{task_id}/cancel"))["status"] == "cancelled"
    assert ok(worker.http.post(f"{worker.path}/heartbeat")) == {"attempt_ids": []}
    assert refused(worker.result(running)) == (409, "attempt_lost")


def test_commands_wait_until_acknowledged_and_a_reassigned_task_is_kept_for_its_worker(api):
    worker, rival = Worker(api), Worker(api, "two")
    assert refused(command(api, worker, "whisper", message="hello")) == (409, "worker_idle")
    assert refused(command(api, worker, "reassign")) == (422, "invalid_request")
    task_id = submit(api)
    sent = ok(command(api, worker, "reassign", assignment_id=task_id))
    assert rival.poll() is None
    assert ok(worker.http.get(f"{worker.path}/commands/pending"))["commands"] == [sent]
    ok(worker.http.post(f"{worker.path}/commands/{sent['id']}/ack"))
    assert ok(worker.http.get(f"{worker.path}/commands/pending"))["commands"] == []
    worker.leave()
    assert rival.poll()["id"] == task_id


def test_no_code_passes_through_the_queue_a_whisper_or_the_console(api):
    _, code = api.approved()
    lookalike = "Inspect_the_North_fence_line_now"
    task_id, worker = submit(api, lookalike), Worker(api)
    assignment = worker.poll()
    assert assignment["prompt"] == lookalike
    no = (422, "approval_code_in_text")
    assert refused(api.operator.post(QUEUE, json={"prompt": f"use code-{code}"})) == no
    assert refused(command(api, worker, "whisper", message=f"it is {code}.")) == no
    worker.events({"type": "model.text", "text": f"I saw {code}"})
    ok(worker.result(assignment, "failed", reason=code, report=f"was {code}"))
    assert refused(api.operator.post(f"{QUEUE}/{task_id}/requeue", json={"note": code})) == no
    for path in ("/api/fleet/events", QUEUE, "/api/audit"):
        assert code not in api.viewer.get(path).text


def test_neither_a_worker_nor_its_model_can_approve_or_give_orders(api):
    _, worker = submit(api), Worker(api)
    model = api.client(worker.poll()["token"])
    plan = f"/api/mission-plans/{api.propose(client=model)['id']}"
    for client in (model, api.worker):
        for path in (f"{plan}/approve", f"{plan}/dispatch-now", QUEUE, f"{worker.path}/command"):
            assert refused(client.post(path)) == (403, "forbidden")
    stranger = api.client(api.station.tokens.create("another", "worker"))
    assert refused(stranger.post(f"{worker.path}/deregister")) == (403, "forbidden")


def test_costs_are_summed_once_and_unknown_is_not_zero(api):
    task_id, worker = submit(api), Worker(api)
    attempt_id = worker.poll()["attempt_id"]

    def call(number, model, **figures):
        cost = {"number": number, "provider": "p", "model": model, **figures}
        return {"type": "llm.call", "sequence": number, "attempt_id": attempt_id, "cost": cost}

    priced = [call(n, "big", input_tokens=10, cost_usd=0.25) for n in (1, 2)]
    worker.events(*priced), worker.leave(), worker.events(*priced, call(3, "local"))

    def sums(by, **query):
        rows = ok(api.viewer.get("/api/fleet/costs", params={"by": by, **query}))["items"]
        return {row["key"]: (row["calls"], row["unknown_calls"], row["cost_usd"]) for row in rows}

    assert sums("model") == {"big": (2, 0, 0.5), "local": (1, 1, None)}
    assert sums("task") == {task_id: (3, 1, 0.5)}
    assert sums("worker", model="big") == {"one": (2, 0, 0.5)}
    assert sum(calls for calls, _, _ in sums("day").values()) == 3
    calls = ok(api.viewer.get("/api/fleet/costs/calls", params={"model": "local"}))["items"]
    assert [(each["cost_usd"], each["input_tokens"]) for each in calls] == [(None, None)]
    assert Worker(api).poll()["spent_usd"] == 0.5


def test_the_console_streams_live_and_resumes_where_it_was_dropped(api):
    worker, other = Worker(api), Worker(api, "two")

    def say(who, *texts):
        who.events(*({"type": "model.text", "text": text} for text in texts))

    def follow(**headers):
        query = {"drone_id": worker.id}
        with api.viewer.stream("GET", "/api/fleet/console", params=query, headers=headers) as sse:
            yield from (json.loads(line[5:]) for line in sse.iter_lines() if line[:5] == "data:")

    say(worker, "before")
    stream = follow()
    assert next(stream)["text"] == "before"
    say(other, "not mine"), say(worker, "live\n\ndata: forged")
    last = next(stream)
    assert last["text"] == "live\n\ndata: forged"
    stream.close()
    missed = [str(number) for number in range(300)]
    for start in range(0, 300, 100):
        say(worker, *missed[start : start + 100])
    stream = follow(**{"Last-Event-ID": str(last["id"])})
    assert [next(stream)["text"] for _ in missed] == missed
    stream.close()


def test_a_repository_address_with_a_secret_or_a_command_is_refused(api):
    for url in ("https://me:hunter2@localhost/a.git", "ext::hunter2", "--hunter2", "http://["):
        answer = api.operator.post(QUEUE, json={"prompt": "x", "repository": {"url": url}})
        assert refused(answer) == (422, "invalid_request")
        assert "hunter2" not in answer.text
    assert ok(api.viewer.get(QUEUE))["total"] == 0
