import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

import pytest
import typer
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from drone_mcp.cli.main import build_app
from drone_mcp.refusal import Refusal
from drone_mcp.resources import config_file

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def setup_py(*prefix, **environment):
    command = [*prefix, sys.executable, "setup.py", "--name"]
    return subprocess.run(
        command, cwd=ROOT, env=os.environ | environment, capture_output=True, text=True
    )


def the_one_sentence(*prefix, **environment):
    """Of a build that must have ROS, as `make setup`'s must."""
    result = setup_py(*prefix, DRONE_MCP_NO_ROS="0", **environment)
    assert result.returncode != 0
    [sentence] = result.stderr.splitlines()
    return sentence


def test_a_missing_compiler_is_named_with_the_remedy():
    assert "apt install g++" in the_one_sentence(CXX="no-such-compiler")


def test_another_platform_is_sent_to_colcon():
    assert "colcon" in the_one_sentence("setarch", "i686")


def test_a_sourced_ros_is_not_mixed_with_the_wheels(tmp_path):
    index = tmp_path / "share/ament_index/resource_index/packages"
    index.mkdir(parents=True)
    (index / "rclpy").touch()
    assert "must not be mixed" in the_one_sentence(AMENT_PREFIX_PATH=str(tmp_path))


def test_the_package_without_ros_needs_neither_platform_nor_compiler():
    result = setup_py("setarch", "i686", CXX="no-such-compiler", DRONE_MCP_NO_ROS="1")
    assert result.stdout.strip() == "drone_mcp"


@pytest.mark.parametrize(
    ("command", "compiles"),
    [
        ("pip install .", False),
        (f"pip install --editable {ROOT}/[postgres]", False),
        ("uv tool uvx --from . drone-mcp demo", False),
        (f"uv tool uvx --from={ROOT} drone-mcp mcp --sim", False),
        ("pip install .[ros]", True),
        ("pip install .[postgres,ros]", True),
        ("pip wheel --no-deps -w dist .", True),
        ("pip install -r requirements.txt", True),
        ("pip install drone_mcp[ros]@git+file://localhost/drone_mcp", True),
    ],
)
def test_only_an_installation_without_the_extra_compiles_nothing(tmp_path, command, compiles):
    """A shell with the installer's words stands for it, and Python's folders hold no rclpy."""
    build = (
        f"import runpy, setuptools, sysconfig; real = sysconfig.get_path;"
        f"sysconfig.get_path = lambda n, *a, **k: '{tmp_path}' if n == 'platlib' else real(n);"
        f"setuptools.setup = lambda **options: print('cmdclass' in options);"
        f"runpy.run_path('setup.py')"
    )
    shell = ["sh", "-c", '"$PYTHON" -c "$BUILD"; exit', *command.split()]
    environment = os.environ | {"PYTHON": sys.executable, "BUILD": build}
    result = subprocess.run(shell, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.stdout.strip() == str(compiles), result.stderr


def test_a_plain_build_with_no_compiler_makes_a_wheel_for_every_system(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "config", source / "config")
    shutil.copytree(ROOT / "resource", source / "resource")
    for name in ("setup.py", "pyproject.toml", "requirements.txt", "package.xml", "README.md"):
        shutil.copy(ROOT / name, source)
    (source / "drone_mcp").mkdir()
    (source / "drone_mcp/__init__.py").touch()
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    result = subprocess.run(
        [sys.executable, "-c", build],
        cwd=source,
        env=os.environ | {"PATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert "Building without ROS, for simulation only." in result.stderr
    (wheel,) = (source / "dist").glob("*-py3-none-any.whl")
    assert any(name.endswith("config/demo.site.yaml") for name in ZipFile(wheel).namelist())


@pytest.mark.parametrize(
    ("environment", "target"),
    [
        ({}, "setup"),
        ({"CXX": "no-such-compiler"}, "without-ros"),
        ({"DRONE_MCP_NO_ROS": "1"}, "without-ros"),
    ],
)
def test_make_demo_falls_back_by_itself(tmp_path, environment, target):
    """The real Makefile and setup.py. What they would install and start only says its name."""
    for name in ("Makefile", "setup.py", "pyproject.toml", "requirements.txt", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    programs = tmp_path / ".venv/bin"
    programs.mkdir(parents=True)
    for name, command in {"python": sys.executable, "uv": "true", "drone-mcp": "echo ran"}.items():
        (programs / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (programs / name).chmod(0o755)
    result = subprocess.run(
        ["make", "--silent", "demo", "MAKE=echo"],
        cwd=tmp_path,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    made, ran = result.stdout.splitlines()
    assert (made.endswith(target), ran.startswith("ran demo")) == (True, True)


def test_the_registrys_entry_names_this_package_and_a_command_that_it_has():
    entry = json.loads((ROOT / "server.json").read_text())
    (package,) = entry["packages"]
    assert entry["version"] == package["version"] == PROJECT["project"]["version"]
    assert package["identifier"] == canonicalize_name(PROJECT["project"]["name"])
    assert package["identifier"] in PROJECT["project"]["scripts"]  # which uvx then runs
    # The registry looks for this in the package's description.
    assert f"mcp-name: {entry['name']} " in (ROOT / PROJECT["project"]["readme"]).read_text()
    assert len(entry["description"]) <= 100
    name, *words = (argument["value"] for argument in package["packageArguments"])
    command = typer.main.get_command(build_app([name])).commands[name]
    assert command.make_context(name, words).params["sim"]


def test_a_missing_ros_is_named_with_the_remedy():
    script = "from drone_mcp.resources import require_ros; require_ros()"
    # These flags hide every installed library.
    command = [sys.executable, "-E", "-S", "-c", script]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert re.search(r"Refusal: ROS 2 is missing: .*'\.\[ros\]'", result.stderr)


def test_config_files_are_found_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "plugin_allowlist" in config_file("mavros.yaml").read_text()
    with pytest.raises(Refusal, match="not installed"):
        config_file("absent.yaml")


def test_ros_and_pip_give_the_same_version():
    assert (
        ElementTree.parse(ROOT / "package.xml").findtext("version") == PROJECT["project"]["version"]
    )


def test_every_requirement_is_pinned_to_a_version_that_it_allows():
    pins = dict(line.split("==") for line in (ROOT / "constraints.txt").read_text().split())
    pins = {canonicalize_name(name): version for name, version in pins.items()}
    lists = [
        (ROOT / "requirements.txt").read_text().split(),
        *PROJECT["dependency-groups"].values(),
        *PROJECT["project"]["optional-dependencies"].values(),
    ]
    for requirement in (Requirement(line) for lines in lists for line in lines):
        assert pins[canonicalize_name(requirement.name)] in requirement.specifier
