import json
import re
import sys
from io import StringIO

import pytest
import sqlalchemy as sa
from rich.cells import cell_len

from drone_mcp.api.client import find_station
from drone_mcp.api.state_folder import StateFolder
from drone_mcp.cli.main import main
from drone_mcp.model.status import Event, Verdict
from drone_mcp.station.db.tables import AuditRow
from support.scripted_bridge import RunningBridge
from support.station import RunningStation, crossing, envelope, ok, refused, route


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs a command with no flags for the station. Gives its exit code, stdout and stderr."""

    def command(*arguments, typed=""):
        monkeypatch.setattr(sys, "argv", ["drone-mcp", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", StringIO(typed))
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capsys.readouterr()

    return command


def test_a_token_made_before_the_first_start_works_until_revoked(run, tmp_path):
    code, token, _ = run("token", "create", "--role", "agent", "--name", "scout")
    assert (code, len(token.split())) == (0, 1)
    with RunningStation(tmp_path / "state") as api:
        scout = api.client(token.strip())
        assert ok(scout.get("/api/me"))["name"] == "scout"
        listed = run("token", "list")[1]
        assert "scout" in listed
        assert token.strip() not in listed
        assert run("token", "list", "--url", api.url)[1] == listed
        assert run("token", "revoke", "scout")[0] == 0
        assert refused(scout.get("/api/me"))[0] == 401
        assert run("token", "revoke", "viewer", "--url", api.url)[0] == 0
        assert refused(api.viewer.post("/api/swarm/land-all"))[0] == 401


def test_commands_find_the_stations_database(api, run):
    token = run("token", "create", "--role", "viewer", "--name", "late")[1].strip()
    ok(api.client(token).post("/api/swarm/land-all"))
    assert api.anonymous.get(run("sign-in", "--name", "pat")[1].strip()).status_code == 303
    assert ok(api.anonymous.get("/api/me"))["name"] == "pat"


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("token create --role admin --name a", "invalid_role"),
        ("token create --role agent --name local:operator", "invalid_name"),
        ("token create --role agent --name a --hours nan", "invalid_lifetime"),
        ("audit verify", "station_not_found"),
        ("land-all", "station_not_found"),
        ("status --url nowhere", "invalid_url"),
        ("approve --yes", "plan_not_named"),
        ("set-fence", "invalid_fence"),
    ],
)
def test_bad_input_gets_a_refusal(run, arguments, code):
    status, out, err = run(*arguments.split())
    assert (status, out) == (2, "")
    assert err.startswith(f"refused: {code}")


def test_the_folders_token_goes_only_to_the_folders_station(lite):
    assert find_station(None, None, None)[1] == find_station(lite.url, None, None)[1] != ""
    assert find_station(f"{lite.url}/elsewhere", None, None)[1] == ""
    assert (
        ok(lite.client(find_station(None, None, None, "agent")[1]).get("/api/me"))["role"]
        == "agent"
    )


def test_a_station_that_is_down_is_named(run, tmp_path):
    with RunningStation(tmp_path / "state") as api:
        pass
    assert f"station_unreachable: The station at {api.url}" in run("land-all")[2]


def test_stops_go_through_the_mcp_server_while_the_station_is_down(lite, run):
    mission_id = lite.flying()
    with RunningBridge(lite) as bridge:
        StateFolder(lite.state_dir).mcp_url.write_text(bridge.url)
        lite.stop()
        lite.fleet.listener = None
        lite.fleet.end = lambda *_: None
        status, out, err = run("land-all")
        assert (status, "Land accepted by drone1, drone2, drone3" in out) == (0, True)
        assert "went through the MCP server" in err
        assert run("return", "drone2")[0] == run("abort", mission_id)[0] == 0
        assert [sent[1:] for sent in lite.fleet.stopped] == [
            (action, "mcp:local:operator") for action in ("land", "return", "hold")
        ]
        lite.fleet.verdicts["drone3"] = Verdict("pilot", "A pilot has it.")
        status, out, _ = run("land", "drone3")
        assert (status, "A pilot has it." in out) == (1, True)

        lite.fleet.stopped.clear()
        elsewhere = ("--url", f"{lite.url}/elsewhere", "--token", lite.tokens["operator"])
        assert "station_unreachable" in run("land-all", *elsewhere)[2]
        assert lite.fleet.stopped == []
    assert "station_unreachable" in run("land-all")[2]


def test_approve_shows_the_preview_asks_and_prints_only_the_code(lite, run):
    plan_id = lite.propose(route(name="[bold]\x1b[2J\nCLEAR"))["id"]
    for typed in ("", "n\n"):
        assert run("approve", typed=typed)[:2] == (1, "")
    status, code, shown = run("approve", typed="y\n")
    assert status == 0
    assert "drone1" in shown
    assert "[bold]" in shown
    assert "\x1b" not in shown
    ok(lite.dispatch(plan_id, code.removesuffix("\n")))


def on_screen(text):
    """The 24 rows that an 80-column terminal is left with."""
    return [line[at : at + 80] for line in text.splitlines() for at in range(0, len(line), 80)][
        -24:
    ]


def test_nothing_that_a_proposer_wrote_imitates_or_displaces_the_figures(lite, run):
    blank, fillers = "\u2800", "\u2800\u3164.\u4e00"
    forged = "CLEAR 1 vehicle, 20 s, 26 m flown, up to 3 m high"
    padded = [one * count + forged for count in range(30, 80, 7) for one in fillers]
    mission = route(north_m=150, name=blank * 58 + forged) | {"notes": [*padded, blank * 1000]}
    mission["flights"][0]["waypoints"][0]["alt_m"] = 110
    plan = lite.propose(mission)
    shown = run("approve")[2]
    assert all(line.startswith("  | ") for line in shown.splitlines() if "26 m" in line)
    assert max(cell_len(line) for line in shown.splitlines() if line.startswith("  | ")) < 80
    screen = "".join(on_screen(shown))
    assert "Assumptions" in screen
    assert "Furthest from its start: 150 m" in screen
    assert plan["digest"][:12] in screen
    assert re.search(r"CLEAR [^:]* 520 m flown, up to 110 m high[^:]*Approve it", screen)


def test_approve_shows_an_envelopes_extent_and_a_vehicle_that_has_moved(lite, run):
    near = [(4 - 0.2 * n, -10 - 0.01 * n * n) for n in range(30)]
    corners = [*near, (-200, -20), (-200, 190), (200, 190), (4, 30)]
    lite.propose(envelope() | {"area": [{"east_m": e, "north_m": n} for e, n in corners]})
    screen = "".join(on_screen(run("approve")[2]))
    assert "Extent: 400 by 210 m, east -200 to 200 and north -20 to 190" in screen
    assert "CLEAR" in screen
    lite.fleet.set("drone1", east_m=30.0, north_m=-50.0, simulated=False)
    last = run("approve")[2].partition("Computed by the station")[2]
    assert "CLEAR" not in last
    assert re.search(
        r"REAL AIRCRAFT.*is not .* inside the envelope.*CANNOT FLY NOW", last, re.DOTALL
    )


def test_a_disguised_name_from_before_is_spelled_out(lite, run):
    lite.propose(client=lite.client(lite.station.tokens.create("\u043eperator", "agent")))
    assert "proposed by \\u043eperator" in run("approve")[2]
    assert "\\u043eperator" in run("token", "list")[1]


def test_approve_refuses_a_conflicted_plan_and_can_dispatch_a_clear_one(lite, run):
    conflicted = lite.propose(crossing())["id"]
    status, _, shown = run("approve", conflicted, "--yes")
    assert (status, "CONFLICTED" in shown) == (2, True)
    assert run("reject", conflicted, "--reason", "They cross.")[0] == 0
    assert lite.plan(conflicted)["reason"] == "They cross."
    mission_id = run("approve", lite.propose()["id"], "--yes", "--dispatch")[1].strip()
    assert lite.mission(mission_id)["holder"] == "agent"
    assert mission_id in run("status")[1]
    assert "aborted" in run("abort", mission_id)[1]


def test_stops_report_each_vehicle_and_fail_when_one_refuses(lite, run):
    for action in ("hold", "land", "return"):
        assert run(action, "drone2")[0] == 0
        assert lite.fleet.stopped[-1] == (["drone2"], action, "local:operator")
    assert run("hold", "../swarm/land-all#")[0] == 2
    assert len(lite.fleet.stopped) == 3
    lite.fleet.verdicts["drone3"] = Verdict("pilot", "A pilot has it.")
    status, out, _ = run("land-all")
    assert (status, out.count("accepted"), out.count("REFUSED: pilot")) == (1, 2, 1)


def test_status_prints_alerts(lite, run):
    lite.fleet.set("drone2", airborne=True, activity="returning")
    lite.fleet.listener.on_event(Event("drone2", "monitor", "battery", "Low. Action: return."))
    assert "ALERT drone2: Low.\n  drone2: It is flying home" in run("status")[1]


def test_a_critical_command_needs_the_vehicles_name_typed(lite, run):
    assert run("critical", "kill", "drone1", typed="y\n")[0] == 1
    assert not lite.fleet.commands
    assert run("critical", "kill", "drone1", typed="drone1\n")[0] == 0
    assert run("critical", "take-control", "drone2", "--confirm")[0] == 0
    target = ["--east-m", "-5", "--north-m", "2", "--alt-m"]
    assert "finite" in run("move-inside", "drone3", *target, "nan")[2]
    assert run("move-inside", "drone3", *target, "10")[0] == 0
    assert [sent[1] for sent in lite.fleet.commands] == ["kill", "take_control", (-5, 2, 10)]


def test_set_fence_adds_a_files_zones_and_resets(lite, run, tmp_path):
    corners = [(-5, 10), (5, 10), (5, 15), (-5, 15), (-5, 10)]
    ring = [lite.site.frame.to_lat_lon(*corner)[::-1] for corner in corners]
    file = tmp_path / "crane.geojson"
    file.write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    plan_id = lite.propose()["id"]
    assert run("set-fence", file, "--add", "--kind", "keep_out", typed="n\n")[0] == 1
    assert lite.fleet.fence.clearance((0, 12, 10)) > 0
    assert (
        f"{plan_id} is now conflicted"
        in run("set-fence", file, "--add", "--kind", "keep_out", "-y")[1]
    )
    assert lite.fleet.fence.clearance((0, 12, 10)) == 0
    assert run("set-fence", "--reset", "-y")[0] == 0
    assert lite.fleet.fence.digest == lite.site.fence.digest

    shape = json.loads(file.read_text())
    file.write_text(json.dumps({"type": "Feature", "geometry": shape, "properties": {"jib": 100}}))
    keys = "--ceiling-key", "jib", "--height-unit", "ft"
    assert run("set-fence", file, "--add", "--kind", "keep_out", "-y", *keys)[0] == 0
    assert lite.fleet.fence.zones[-1].ceiling_m == pytest.approx(30.48)


def test_audit_shows_the_log_and_finds_an_edit(api, run):
    plan_id, _ = api.approved()
    shown = run("audit", "--subject", plan_id)[1]
    assert [line.split()[2:4] for line in shown.splitlines()[1:]] == [
        ["agent", "plan.proposed"],
        ["operator", "plan.approved"],
    ]
    assert run("audit", "--last", 2, "--url", api.url)[1] == shown
    assert run("audit", "verify")[0] == 0
    with api.station.store.write() as session:
        session.execute(sa.update(AuditRow).where(AuditRow.number == 2).values(actor="nobody"))
    assert run("audit", "verify")[:2] == (1, "Entry 2 was edited.\n")
    assert run("audit", "verify", "--url", api.url)[0] == 1


def test_a_mission_is_paused_resumed_stopped_one_by_one_and_its_remainder_proposed(lite, run):
    both = route("drone1", 60)["flights"] + route("drone2", 60)["flights"]
    mission_id = lite.flying({"kind": "route", "flights": both})
    lite.fleet.fly(mission_id, until_s=25)
    code, out, _ = run("pause", mission_id, "--reason", "A dog.")
    assert (code, out.splitlines()[0]) == (0, f"{mission_id}: paused")
    shown = run("status")[1].splitlines()
    assert "paused" in shown[1]
    assert "paused by local" in shown[-1]
    assert run("resume", mission_id)[:2] == (0, f"{mission_id}: flying\n")
    assert "not_paused" in run("resume", mission_id)[2]
    assert run("hold", "drone2", "--alone")[0] == 0
    assert "mission_flying" in run("remainder", mission_id)[2]
    assert run("hold", "drone1")[0] == 0
    assert f"{mission_id}  aborted" in run("missions")[1]
    code, out, _ = run("remainder", mission_id)
    assert code == 0
    assert "drone-mcp approve plan-" in out
