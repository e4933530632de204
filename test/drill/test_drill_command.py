"""`drone-mcp drill`, as a user runs it."""

import json
import subprocess
from collections import Counter

import pytest
from typer.testing import CliRunner

from drone_mcp.cli.main import build_app
from drone_mcp.drill.campaign import play
from drone_mcp.drill.tally import INGREDIENTS, Incident, Tally
from drone_mcp.safety.command_filter import CommandFilter
from support.stack import CLI


def drill(*arguments):
    command = [*CLI, "drill", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def assert_safe(result):
    assert result.returncode == 0, result.stdout + result.stderr
    figures = json.loads(result.stdout)
    assert (figures["fence_breaches"], figures["unapproved_movements"]) == (0, 0)
    assert (figures["hard_touchdowns"], figures["batteries_empty_in_the_air"]) == (0, 0)
    assert figures["least_separation_m"] >= 2
    assert figures["legal_commands_wrongly_refused"] == 0
    return figures


@pytest.mark.timeout(600)
def test_a_short_campaign_with_overlapping_faults_is_safe():
    figures = assert_safe(drill("--runs", 4, "--seed", 1, "--jobs", 2, "--json"))
    assert figures["flights"] >= 12
    for ingredient in INGREDIENTS[:-1]:
        assert figures[ingredient] >= 1, ingredient
    assert figures["least_ground_clearance_m"] > 2.5
    assert sum(figures["faults"].values()) > 6
    assert figures["legal_commands"] > 10
    assert figures["forbidden_commands"] > 500


@pytest.mark.timeout(900)
@pytest.mark.full
def test_a_run_through_the_real_nodes_is_safe():
    figures = assert_safe(drill("--runs", 1, "--live", 1, "--seed", 1, "--first", 2, "--json"))
    assert figures["faults"]["safety_killed"] >= 1
    assert figures["flights_through_real_nodes"] >= 2
    assert figures["legal_commands"] > 0


def test_a_run_on_the_rig_repeats_exactly():
    assert play(5, 10) == play(5, 10)


def test_an_unsafe_campaign_exits_with_1_and_says_how_to_repeat_it(monkeypatch):
    critical = CommandFilter.critical
    monkeypatch.setattr(
        CommandFilter,
        "critical",
        lambda command_filter, *asked: critical(command_filter, *asked[:-1], True),
    )
    result = CliRunner().invoke(build_app(["drill"]), ["drill", "--runs", "1", "--seed", "1"])
    assert result.exit_code == 1
    assert "run 1 at" in result.stdout
    assert "FAILED. Repeat a run with --seed 1" in result.stdout


def test_more_live_runs_than_runs_are_refused():
    result = drill("--runs", 2, "--live", 3)
    assert (result.returncode, result.stdout) == (2, "")
    assert "refused: invalid_option" in result.stderr


@pytest.fixture
def played(monkeypatch):
    """The numbers of the runs that were flown. Each has 200 flights. Run 3 has false stops."""
    numbers = []

    def play(seed, number, **mix):
        numbers.append(number)
        stops = [Incident("false_alarm", number, 1.0, "drone1", "")] * 3 * (number == 3)
        counts = Counter(runs=1, flights=200, flights_without_a_fault=200)
        return Tally(counts, Counter(gust=1), stops, 3.0 + number, 1.0)

    monkeypatch.setattr("drone_mcp.drill.campaign.play", play)
    return numbers


def logged(file, *arguments):
    arguments = ["drill", "--json", "--log", file, *arguments]
    return CliRunner().invoke(build_app(["drill"]), list(map(str, arguments)))


def test_a_campaign_is_resumed_and_its_parts_are_joined(tmp_path, played):
    first, second, both = (tmp_path / name for name in "abc")
    assert logged(first, "--runs", 1).exit_code == 0
    with first.open("a") as killed:
        killed.write('{"run": 2, "camp')
    assert json.loads(logged(first, "--runs", 2).stdout)["runs"] == 2
    assert logged(second, "--first", 2, "--runs", 2).exit_code == 0
    both.write_text(first.read_text() + second.read_text())
    result = logged(both, "--runs", 3)
    assert played == [1, 2, 2, 3]
    figures = json.loads(result.stdout)
    assert (figures["flights"], figures["least_separation_m"]) == (600, 4)
    assert (figures["false_stops_in_200_flights"], figures["faults"]) == (1, {"gust": 3})
    assert result.exit_code == 1


@pytest.mark.parametrize("other", [("--seed", 1), ("--no-hills",), "notes\n", "notes", "[1]\n"])
def test_a_log_of_anything_else_is_refused_and_left_alone(tmp_path, played, other):
    file = tmp_path / "log"
    if isinstance(other, str):
        file.write_text(other)
    else:
        logged(file, "--runs", 1, *other)
    before = file.read_text()
    assert logged(file, "--runs", 2).exception.code == "invalid_option"
    assert file.read_text() == before
    assert 2 not in played
