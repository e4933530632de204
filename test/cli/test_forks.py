"""Each script forks in a process of its own, since pytest's has threads."""

import subprocess
import sys

import pytest

PRELUDE = """
import os, signal, sys, time
from pathlib import Path
from drone_mcp.cli.forks import Fork
"""


def output_of(script):
    command = [sys.executable, "-c", PRELUDE + script]
    result = subprocess.run(command, capture_output=True, text=True, timeout=90, check=True)
    return result.stdout, result.stderr


def test_a_signal_straight_after_the_fork_is_not_lost_to_the_parents_handler():
    script = """
signal.signal(signal.SIGTERM, lambda *_: None)
for _ in range(10):
    child = Fork("idle", lambda: time.sleep(600))
    child.terminate()
    child.wait()
    print(child.poll())
"""
    assert output_of(script)[0].split() == ["-15"] * 10


@pytest.mark.parametrize(("body", "code"), [("sys.exit(2)", 2), ("1 / 0", 1), ("print('said')", 0)])
def test_it_ends_like_a_program_and_keeps_off_the_parents_stdout(body, code):
    script = f"""
try:
    child = Fork("node", lambda: {body})
    child.wait()
finally:
    print(child.poll())
"""
    assert output_of(script)[0] == f"{code}\n"


def test_ps_and_top_show_which_node_it_is():
    script = """
def show():
    print(*(Path("/proc/self", part).read_text().strip("\\0\\n") for part in ("cmdline", "comm")))
Fork("drone_mcp.nodes.safety", show).wait()
"""
    assert output_of(script)[1] == "drone_mcp.nodes.safety safety\n"
