"""Bad arguments end `ros2 launch` with the cause, and start nothing."""

import os
import socket
import subprocess

import pytest

from support.launching import Launched


def ros2_launch(launched, file, *arguments):
    ours = [f"state_dir:={launched.folder}", f"port:={launched.port}"]
    result = subprocess.run(
        ["ros2", "launch", "drone_mcp", f"{file}.launch.py", *ours, *arguments],
        env=os.environ | {"ROS_DOMAIN_ID": str(launched.domain)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
    )
    assert result.returncode != 0, result.stdout
    assert "Traceback" not in result.stdout
    return result.stdout


@pytest.fixture
def launched():
    with Launched() as launched:
        yield launched


@pytest.mark.parametrize(
    ("file", "arguments", "cause"),
    [
        ("sim", ["vehicles:=two"], "Give a whole number"),
        ("sim", ["speedup:=nan"], "speedup:=nan is not usable"),
        ("station", ["site:=absent.yaml"], "absent.yaml: No such file"),
        ("vehicle", ["vehicle:=drone9"], "no vehicle 'drone9'"),
        ("px4_sitl", ["sitl:=absent"], "absent is not a program"),
        ("ardupilot_sitl", ["vehicles:=2", "fcu_url:=udp://127.0.0.1:1@"], "for 2 vehicles"),
    ],
)
def test_a_bad_argument_starts_nothing(launched, file, arguments, cause):
    output = ros2_launch(launched, file, *arguments)
    assert cause in output
    assert "process started" not in output


def test_a_port_in_use_ends_the_whole_stack(launched):
    with socket.create_server(("127.0.0.1", launched.port)):
        assert "port_in_use" in ros2_launch(launched, "sim", "vehicles:=1")
