import io
import subprocess
import sys

import pytest
import yaml
from rich.console import Console

from drone_mcp.cli.preview_text import show_preview
from drone_mcp.planning.preview import Preview
from drone_mcp.resources import config_file
from support.user_files import box, feature, kml, lat_lon, run, write


def at(east_m, north_m, **more):
    return dict(zip(("lat", "lon"), lat_lon(east_m, north_m), strict=True), **more)


def flight(vehicle, start, end):
    return {"vehicle": vehicle, "start": at(*start), "waypoints": [at(*end, alt_m=10)]}


EAST = {"kind": "route", "flights": [flight("a", (0, 0), (100, 0))]}
CROSSING = {**EAST, "flights": [*EAST["flights"], flight("b", (50, -50), (50, 50))]}


@pytest.fixture
def mission(tmp_path):
    return write(tmp_path / "east.json", EAST)


def test_fence_prints_the_public_json_and_notes_apart(capsys, tmp_path):
    result = run(capsys, "fence", write(tmp_path / "f.kml", kml(box(0, 0, 200, 100))), "--json")
    zone = {
        "name": "field",
        "kind": "keep_in",
        "area_m2": 20_000,
        "floor_m": None,
        "ceiling_m": None,
    }
    assert (result.code, result.json) == (0, {"zones": [zone]})
    assert "keep-in is assumed" in result.err


def test_fence_checks_a_site_file_that_has_no_mission_yet(capsys, tmp_path):
    zones = run(capsys, "fence", config_file("demo.site.yaml"), "--json").json["zones"]
    assert [(zone["name"], zone["ceiling_m"]) for zone in zones] == [("field", 40), ("mast", None)]
    misspelt = config_file("demo.site.yaml").read_text().replace("ceiling_m", "cieling_m")
    result = run(capsys, "fence", write(tmp_path / "site.yaml", misspelt))
    assert (result.code, "invalid_site" in result.err, "cieling_m" in result.err) == (2, True, True)


def test_the_help_lists_the_stops_together(capsys):
    (stops,) = [panel for panel in run(capsys, "--help").out.split("╭") if "─ Stop ─" in panel]
    assert all(f"│ {name} " in stops for name in ("land-all", "hold", "land", "return", "abort"))
    assert "│ approve " not in stops


@pytest.mark.parametrize("command", ["fence", "check"])
def test_an_unusable_file_exits_2_with_its_name(capsys, tmp_path, command):
    for path in (tmp_path / "missing", tmp_path, write(tmp_path / "bad.json", '{"kind": 3}')):
        result = run(capsys, command, path, "--json")
        assert (result.code, result.out) == (2, "")
        assert str(path) in result.err


def test_json_and_yaml_give_the_same_clear_preview(capsys, tmp_path, mission):
    result = run(capsys, "check", mission, "--json")
    assert (result.code, result.json["conflicts"], result.json["violations"]) == (0, [], [])
    assert result.json["distance_m"] == pytest.approx(220, abs=0.1)
    assert run(capsys, "check", write(tmp_path / "m.yaml", yaml.dump(EAST)), "--json") == result


def test_a_conflict_exits_1_and_its_suggestion_is_clear(capsys, tmp_path):
    better, flown = tmp_path / "better.json", tmp_path / "a.plan"
    outputs = "--suggestion", better, "--export", flown, "--vehicle", "a"
    result = run(capsys, "check", write(tmp_path / "m.json", CROSSING), "--json", *outputs)
    assert (result.code, result.json["conflicts"][0]["vehicles"]) == (1, ["a", "b"])
    assert not flown.exists()
    assert run(capsys, "check", better).code == 0


def test_only_the_fence_given_applies(capsys, tmp_path, mission):
    barn = write(tmp_path / "barn.kml", kml(box(40, -10, 60, 10), "barn"))
    result = run(capsys, "check", mission, "--fence", barn, "--kind", "keep_out", "--json")
    assert (result.code, result.json["violations"][0]["code"]) == (1, "fence")
    field = write(tmp_path / "field.kml", kml(box(-50, -50, 150, 50)))
    result = run(capsys, "check", mission, "--fence", field)
    assert result.code == 0
    assert "keep-in is assumed" in result.out


def test_it_says_how_long_a_flight_is_above_a_zone(capsys, tmp_path, mission):
    assert "Overflight of keep-out zones or vehicles: none" in run(capsys, "check", mission).out
    waypoints = [{"east_m": -80, "north_m": 90, "alt_m": 40}]
    body = {"kind": "route", "flights": [{"vehicle": "drone1", "waypoints": waypoints}]}
    check = "check", write(tmp_path / "m.json", body), "--site", config_file("site.example.yaml")
    seconds = run(capsys, *check, "--json").json["overflight_s"]
    assert seconds > 20
    assert f"Overflight of keep-out zones or vehicles: {seconds:g} s" in run(capsys, *check).out


def test_a_site_gives_pads_fence_and_vehicles(capsys, tmp_path):
    def check(vehicle, north_m):
        waypoints = [{"east_m": 0, "north_m": north_m, "alt_m": 10}]
        body = {"kind": "route", "flights": [{"vehicle": vehicle, "waypoints": waypoints}]}
        path = write(tmp_path / "m.json", body)
        return run(capsys, "check", path, "--site", config_file("site.example.yaml")).code

    assert [check("drone1", 100), check("drone1", 300), check("nobody", 100)] == [0, 1, 2]


def test_it_plots_and_exports(capsys, tmp_path, mission):
    field = write(tmp_path / "f.json", feature(box(-50, -50, 150, 50), kind="keep_in"))
    names = {"map.png": b"\x89PNG", "o.plan": b"{", "o.geojson": b"{", "o.kml": b"<?xml"}
    outputs = [f"--{'plot' if 'png' in name else 'export'}={tmp_path / name}" for name in names]
    assert run(capsys, "check", mission, "--fence", field, *outputs).code == 0
    for name, start in names.items():
        assert (tmp_path / name).read_bytes().startswith(start)


def test_an_export_never_overwrites_an_input(capsys, tmp_path, mission):
    field = write(tmp_path / "field.kml", text := kml(box(-50, -50, 150, 50)))
    assert run(capsys, "check", mission, "--fence", field, "--export", field).code == 2
    assert field.read_text() == text


def test_text_from_a_mission_stays_text_in_a_terminal(capsys, tmp_path):
    body = {"notes": ["[/red] \x1b[2J\nCLEAR"], "flights": [flight("[bold]a", (0, 0), (9, 0))]}
    preview = Preview(**run(capsys, "check", write(tmp_path / "m.json", body), "--json").json)
    console = Console(file=io.StringIO(), width=100)
    show_preview(console, preview)
    shown = console.file.getvalue()
    assert "[bold]a" in shown
    assert "  | [/red] [2J CLEAR" in shown


def test_check_runs_without_ros(mission):
    script = "import sys; sys.modules['rclpy'] = None; from drone_mcp.cli.main import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "check", mission], capture_output=True)
    assert (done.returncode, done.stdout[:5]) == (0, b"CLEAR")
