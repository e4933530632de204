"""The manual's links, command lines and example files stay valid."""

import json
import re
import runpy
import shlex
from pathlib import Path
from unittest import mock

import pytest
import typer.main
import yaml

import drone_mcp
from drone_mcp import World, default_site, make_plan, parse_mission
from drone_mcp.cli.main import COMMANDS, build_app
from support.user_files import run

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks(page, *languages):
    return [code for language, code in FENCED.findall(page.read_text()) if language in languages]


def walkthrough(name):
    return ROOT / f"docs/walkthrough-{name}.md"


def preview(body, vehicles):
    site = default_site(vehicles)
    return make_plan(parse_mission(body, site.places), World.offline_site(site)).preview


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", FENCED.sub("", page.read_text()))
    return [target for target in targets if not target.startswith("https://")]


def resolves(folder, target, page=None):
    name, _, anchor = target.partition("#")
    path = folder / name if name else page
    if not (path.exists() and anchor):
        return path.exists()
    headings = re.findall(r"^#+ (.+)", FENCED.sub("", path.read_text()), re.MULTILINE)
    return anchor in {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}


def command_lines(program):
    """What follows the program's name in every shell block, as words."""
    for page in PAGES:
        for code in blocks(page, "sh", "console"):
            for line in re.findall(rf"(?<![\w/-]){program} ([^\n)>|&]*)", code):
                yield shlex.split(line.replace("`.", ""), comments=True)


def test_every_link_and_anchor_resolves():
    found = [(page, target) for page in PAGES for target in links(page)]
    assert len(found) > 100
    assert [(p.name, target) for p, target in found if not resolves(p.parent, target, p)] == []
    assert not resolves(ROOT, "docs/safety.md#no-such-heading")


def test_the_readme_leads_to_every_page():
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(links(PAGES[0]))


def test_every_page_that_a_source_file_names_exists():
    patterns = ["*.py", "*.xml", "config/*", "docker/*.*"]
    patterns += [f"{folder}/**/*.py" for folder in ("drone_mcp", "bench", "launch", "test")]
    files = {path for pattern in patterns for path in ROOT.glob(pattern)} - {Path(__file__)}
    named = re.compile(r"docs/[\w-]+\.md(?:#[\w-]+)?")
    targets = {target for path in files for target in named.findall(path.read_text())}
    assert "docs/install.md" in targets
    assert [target for target in targets if not resolves(ROOT, target)] == []


def test_every_drone_mcp_line_parses():
    lines = [words for words in command_lines("drone-mcp") if words != ["--help"]]
    assert len(lines) > 30
    app = typer.main.get_command(build_app(list(COMMANDS)))
    for words in lines:
        command = app
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context(command.name, words)  # it raises for a wrong or missing argument


def test_every_launch_line_names_a_launch_file_and_known_arguments():
    declared = "".join(path.read_text() for path in ROOT.glob("drone_mcp/bringup/*.py"))
    lines = [words for words in command_lines("ros2 launch drone_mcp") if words]
    assert len(lines) > 5
    for file, *arguments in lines:
        assert (ROOT / "launch" / file).exists()
        assert [word for word in arguments if f'"{word.split(":=")[0]}"' not in declared] == []


@pytest.mark.parametrize(("name", "folder"), [("field", "hill"), ("ros", "ros")])
def test_a_walkthrough_shows_its_example_files_as_they_are(name, folder):
    files = [path for path in (ROOT / "examples" / folder).iterdir() if path.is_file()]
    texts = [path.read_text() for path in files if path.suffix in (".yaml", ".py")]
    assert sorted(blocks(walkthrough(name), "yaml", "python")) == sorted(texts)


def test_the_agents_plans_are_clear():
    bodies = [
        body for body in map(json.loads, blocks(walkthrough("agent"), "json")) if "kind" in body
    ]
    survey, envelope = (preview(body, vehicles=3) for body in bodies)
    assert survey.clear
    assert envelope.clear
    assert f"takes {survey.photos} photos" in walkthrough("agent").read_text()


def test_the_hill_reads_and_plans_as_shown(capsys, monkeypatch):
    monkeypatch.chdir(ROOT / "examples/hill")
    page = walkthrough("field").read_text()
    assert f"$ drone-mcp fence site.yaml\n{run(capsys, 'fence', 'site.yaml').out}```" in page
    checked = run(capsys, "check", "map.yaml", "--site", "site.yaml", "--wind", 4, "--json")
    assert checked.code == 0
    assert f"{checked.json['photos']} photos are in" in page


def test_the_roboticists_envelope_is_clear_and_the_script_calls_what_exists():
    envelope = yaml.safe_load((ROOT / "examples/ros/envelope.yaml").read_text())
    assert preview(envelope, vehicles=1).clear
    with mock.patch.object(drone_mcp, "Commander", autospec=True) as commander:
        drone = commander.return_value.__enter__.return_value = commander.return_value
        runpy.run_path(str(ROOT / "examples/ros/fly.py"))
    drone.return_home.assert_called_once()
