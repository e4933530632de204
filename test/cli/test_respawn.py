"""A node that dies at once, as a real process."""

import time

import pytest

from drone_mcp.cli.processes import Processes
from drone_mcp.cli.respawn import Respawner
from drone_mcp.ros.stack import NodeSpec
from support.waiting import wait_for

BROKEN = NodeSpec("markers", "no_such_module", "station", {})


@pytest.mark.parametrize("most", [0, 3])
def test_it_is_restarted_after_a_delay_and_only_so_often(most):
    said, began_s = [], time.monotonic()
    respawner = Respawner(Processes([BROKEN], 0), said.append, most, delay_s=0.2)
    wait_for(lambda: respawner.tick() or (said and "stays down" in said[-1]))
    assert time.monotonic() - began_s > 0.2 * most
    assert sum("Restarted the markers node" in line for line in said) == most


def test_without_a_respawner_it_stays_dead():
    processes = Processes([BROKEN], 0)
    assert wait_for(processes.newly_ended) == {"markers": 1}
    assert (processes.is_running("markers"), processes.newly_ended()) == (False, {})
