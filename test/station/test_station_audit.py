import pytest
import sqlalchemy as sa

from drone_mcp.model.status import Event
from drone_mcp.station import audit
from drone_mcp.station.db.store import Store
from drone_mcp.station.db.tables import AuditHeadRow, AuditRow
from support.station import ok


def test_the_log_says_who_did_what_once_each(api):
    plan_id, code = api.approved()
    api.agent.post(f"/api/mission-plans/{plan_id}/approve")
    api.dispatch(plan_id, "wrong")
    api.anonymous.post("/api/swarm/land-all")
    api.audit()
    mission_id = ok(api.dispatch(plan_id, code))["id"]
    api.fleet.listener.on_event(Event("drone1", "monitor", "battery", "It is low."))
    api.fleet.stop(["drone2"], "hold", "scout", source="agent")  # as over MCP
    ok(api.viewer.post("/api/vehicles/drone1/land"))
    entries = [e for e in api.audit() if not e["action"].startswith(("token", "station"))]
    assert [(e["actor"], e["action"], e["subject"], e["code"]) for e in entries] == [
        ("agent", "plan.proposed", plan_id, ""),
        ("operator", "plan.approved", plan_id, ""),
        ("agent", "request.refused", plan_id, "forbidden"),
        ("agent", "request.refused", plan_id, "wrong_code"),
        ("agent", "mission.dispatched", mission_id, ""),
        ("safety:node", "vehicle.monitor", mission_id, "battery"),
        ("scout", "vehicle.stop", "", "hold"),
        ("viewer", "vehicle.stop", mission_id, "land"),
        (audit.STATION, "mission.aborted", mission_id, ""),
    ]
    assert ok(api.viewer.get("/api/audit/verify"))["faults"] == []


def test_a_flood_of_refusals_is_counted_not_listed(lite):
    for _ in range(500):
        lite.fleet.listener.on_event(Event("drone1", "refused", "fence", "Out.\0", "autonomy"))
    lite.station.journal.end_flood_window()
    details = [entry["detail"] for entry in lite.audit() if entry["code"] == "fence"]
    assert len(details) < 25
    assert sum(int(d.split()[0]) if "more" in d else 1 for d in details) == 500


def entry(number):
    return sa.update(AuditRow).where(AuditRow.number == number)


@pytest.mark.parametrize(
    ("tampering", "fault"),
    [
        (entry(2).values(detail="Nothing."), "Entry 2 was edited."),
        (entry(5).values(at=0), "Entry 5 was edited."),
        (sa.delete(AuditRow).where(AuditRow.number == 1), "Entry 1 was removed."),
        (sa.delete(AuditRow).where(AuditRow.number == 3), "Entry 3 was removed."),
        (sa.delete(AuditRow).where(AuditRow.number > 3), "Entries 4 to 5 were removed."),
        (sa.delete(AuditRow), "Entries 1 to 5 were removed."),
        (sa.delete(AuditHeadRow), "The record of the newest entry was removed."),
    ],
)
def test_verify_finds_tampering(store, tampering, fault):
    with store.write() as session:
        assert audit.verify(session).faults == []
        session.execute(tampering)
    with store.read() as session:
        assert audit.verify(session).faults == [fault]


def test_an_anchor_shows_a_log_that_was_rewritten_whole(store):
    with store.write() as session:
        anchor = audit.verify(session).head
        assert audit.verify(session, anchor).faults == []
        session.execute(sa.delete(AuditRow))
        session.execute(sa.update(AuditHeadRow).values(number=0, hash=""))
        audit.record(store, "somebody", "plan.approved")
        assert audit.verify(session).faults == []
        assert "rewritten" in audit.verify(session, anchor).faults[0]


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path).prepare()
    for number in range(5):
        audit.record(store, "pat", "plan.approved", detail=str(number))
    yield store
    store.close()
