import signal
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import httpx
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from drone_mcp.airspace.station_settings import StationSettings
from drone_mcp.refusal import Refusal
from drone_mcp.station import audit, db
from drone_mcp.station.db.store import Store
from drone_mcp.station.db.tables import Base, PlanRow
from drone_mcp.station.server import serve
from support.station import RunningStation, ok, refused, route
from support.station_process import StationProcess
from support.waiting import wait_for

PLANS = "/api/mission-plans"
KEY = {"Idempotency-Key": "once"}


def children(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [child for path in lists for child in path.read_text().split()]


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z"
    except OSError:
        return True


def test_after_a_kill_in_mid_dispatch_all_is_whole_and_nothing_flies_twice(tmp_path, database_url):
    with StationProcess(tmp_path, database_url, die_in_launch=True) as first:
        plan = ok(first.agent.post(PLANS, json=route("drone3"), headers=KEY))
        approval = ok(first.operator.post(f"{PLANS}/{plan['id']}/approve"))
        [worker] = children(first.process.pid)
        with pytest.raises(httpx.TransportError):
            first.operator.post("/api/missions", json=route(), headers=KEY)
        wait_for(lambda: has_ended(worker))

    with RunningStation(tmp_path, database_url=database_url) as api:
        wait_for(lambda: api.station.active)
        folder = api.station.store.folder
        agent, operator = (api.client(folder.local_token(r)) for r in ("agent", "operator"))
        [mission] = ok(agent.get("/api/missions"))["items"]
        assert mission["status"] == "failed"
        again = operator.post("/api/missions", json=route(), headers=KEY)
        assert refused(again) == (409, "request_interrupted")
        assert refused(operator.post(f"{PLANS}/{mission['plan_id']}/dispatch-now"))[0] == 409
        assert ok(agent.post(PLANS, json=route("drone3"), headers=KEY)) == plan
        assert (api.fleet.launched, api.fleet.stopped) == ([], [])
        ok(api.dispatch(plan["id"], approval["approval_code"]))
        assert ok(operator.get("/api/audit/verify"))["faults"] == []


def test_it_ends_cleanly_on_a_signal_with_a_stream_open(tmp_path):
    with StationProcess(tmp_path) as station, station.operator.stream("GET", "/api/fleet/console"):
        station.process.send_signal(signal.SIGTERM)
        assert station.process.wait(30) == 0


def test_a_taken_port_or_state_folder_is_refused_and_disturbs_nothing(lite, tmp_path):
    mission_id = lite.flying()
    for folder, port, code in (
        (tmp_path / "other", lite.port, "port_in_use"),
        (lite.state_dir, 0, "station_running"),
    ):
        with pytest.raises(Refusal) as refusal:
            serve(lite.site, lite.fleet, folder, host="127.0.0.1", port=port, simulated=True)
        assert refusal.value.code == code
    assert lite.station.store.folder.notes()["url"] == lite.url
    assert ok(lite.agent.get("/api/missions?status=flying"))["items"][0]["id"] == mission_id


def test_a_standby_takes_over_with_plans_and_keys_whole(tmp_path, postgres):
    url = postgres.emptied()
    with (
        RunningStation(tmp_path / "a", database_url=url) as first,
        RunningStation(tmp_path / "b", database_url=url) as second,
    ):
        second.agent = second.client(first.tokens["agent"])
        flown, waiting = first.approved(), first.approved(route("drone3"))
        mission = ok(first.dispatch(*flown, headers=KEY))
        assert refused(second.dispatch(*waiting)) == (503, "standby")
        assert refused(second.anonymous.get("/healthz")) == (503, "standby")
        assert second.fleet.listener is second.fleet.fence is None
        ok(second.agent.post("/api/vehicles/drone2/hold"))

        first.stop()
        wait_for(lambda: second.anonymous.get("/healthz").is_success)
        assert second.mission(mission["id"])["status"] == "failed"
        assert ok(second.dispatch(*flown, headers=KEY)) == mission
        assert refused(second.dispatch(*flown))[0] == 409
        assert not second.fleet.launched
        ok(second.dispatch(*waiting))


def test_a_station_that_has_lost_the_lock_unawares_dispatches_nothing(tmp_path, postgres):
    url = postgres.emptied()
    with (
        RunningStation(tmp_path / "a", database_url=url) as first,
        RunningStation(tmp_path / "b", database_url=url) as second,
    ):
        mission_id, approval = first.flying(), first.approved(route("drone3"))
        lock = first.station._leadership
        lock.hold = lambda: True
        postgres.execute("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype='advisory'")
        wait_for(lambda: second.station.active)
        assert refused(first.dispatch(*approval)) == (503, "standby")
        del lock.hold
        wait_for(lambda: first.fleet.stopped)
        assert first.fleet.stopped == [(["drone1"], "hold", "station:self")]
        assert second.mission(mission_id)["status"] == "failed"
        ok(second.dispatch(*approval))


def test_it_rides_out_a_database_outage_and_stops_work_throughout(tmp_path, postgres):
    with RunningStation(tmp_path, database_url=postgres.emptied()) as api:
        approval = api.approved()
        postgres.stop()
        try:
            assert refused(api.dispatch(*approval))[0] == 503
            ok(api.agent.post("/api/vehicles/drone2/hold", headers=KEY))
            wait_for(lambda: not api.station.active)
        finally:
            postgres.start()
        wait_for(lambda: api.station.active)
        assert "vehicle.stop" in [entry["action"] for entry in api.audit()]
        ok(api.dispatch(*approval))


@pytest.mark.parametrize("migrated", [False, True])
def test_a_new_database_and_a_migrated_one_have_exactly_the_tables(
    tmp_path, database_url, migrated
):
    store = Store(tmp_path, StationSettings(database_url=database_url))
    if migrated:
        # Only an empty database is spared the migrations.
        with store.write() as session:
            session.execute(sa.text("CREATE TABLE other (number INTEGER)"))
    with closing(store.prepare()), store.write() as session:
        session.execute(sa.text("DROP TABLE IF EXISTS other"))
        context = MigrationContext.configure(session.connection())
        assert compare_metadata(context, Base.metadata) == []
        scripts = ScriptDirectory(str(Path(db.__file__).with_name("migrations")))
        assert context.get_current_revision() == scripts.get_current_head()
        assert session.execute(sa.text("SELECT * FROM audit_head")).all() == [(1, 0, "")]


def test_a_database_that_cannot_be_used_is_refused_without_its_password(tmp_path):
    Store(tmp_path / "newer").prepare().close()
    with closing(sqlite3.connect(tmp_path / "newer/station.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    (tmp_path / "station.db").write_text("This is no database. " * 50)
    for folder, url, cause in (
        (tmp_path, None, "not a database"),
        (tmp_path / "newer", None, "Upgrade"),
        (tmp_path / "station.db/below", None, "state folder"),
        (tmp_path, "mysql://pat:hunter2@/x", "postgresql://"),
        (tmp_path, f"postgresql://pat:hunter2@/x?host={tmp_path}", "cannot be used"),
    ):
        with pytest.raises(Refusal, match=cause) as refusal:
            Store(folder, StationSettings(database_url=url)).prepare()
        assert "hunter2" not in str(refusal.value)


def test_a_start_reads_neither_the_old_plans_nor_the_audit_log(lite):
    """SQLite counts its steps, of which reading any row takes several."""
    steps = []

    def count(connection, _):
        connection.set_progress_handler(lambda: steps.append(threading.get_ident()), 1)

    def steps_of_a_start():
        lite.stop()
        steps.clear()
        lite.start()
        return steps.count(threading.get_ident())

    ok(lite.operator.post(f"/api/mission-plans/{lite.propose()['id']}/reject"))
    sa.event.listen(sa.Engine, "connect", count)
    try:
        before = steps_of_a_start()
        with lite.station.store.write() as session:
            plan = dict(session.execute(sa.select(PlanRow.__table__)).one()._mapping)
            copies = [plan | {"number": n, "id": f"plan-{n}"} for n in range(2, 302)]
            session.execute(sa.insert(PlanRow), copies)
            for copy in copies:
                audit.record(lite.station.store, "agent", "plan.proposed", copy["id"])
        assert 0 < steps_of_a_start() < before + len(copies)
    finally:
        sa.event.remove(sa.Engine, "connect", count)
