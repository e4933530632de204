import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from drone_mcp.refusal import Refusal
from drone_mcp.resources import config_file

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def setup_py(*prefix, **environment):
    command = [*prefix, sys.executable, "setup.py", "--name"]
    return subprocess.run(
        command, cwd=ROOT, env=os.environ | environment, capture_output=True, text=True
    )


def the_one_sentence(result):
    assert result.returncode != 0
    [sentence] = result.stderr.splitlines()
    return sentence


def test_a_missing_compiler_is_named_with_the_remedy():
    assert "apt install g++" in the_one_sentence(setup_py(CXX="no-such-compiler"))


def test_another_platform_is_sent_to_colcon():
    assert "colcon" in the_one_sentence(setup_py("setarch", "i686"))


def test_a_sourced_ros_is_not_mixed_with_the_wheels(tmp_path):
    index = tmp_path / "share/ament_index/resource_index/packages"
    index.mkdir(parents=True)
    (index / "rclpy").touch()
    assert "must not be mixed" in the_one_sentence(setup_py(AMENT_PREFIX_PATH=str(tmp_path)))


def test_the_package_without_ros_needs_neither_platform_nor_compiler():
    result = setup_py("setarch", "i686", CXX="no-such-compiler", DRONE_MCP_NO_ROS="1")
    assert result.stdout.strip() == "drone_mcp"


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
