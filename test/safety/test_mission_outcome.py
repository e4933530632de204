"""A mission's status, from its vehicles' reports in whatever order they arrive."""

from dataclasses import replace

import pytest

from drone_mcp.model.grant import PEER_STOPPED, Grant, mission_outcome
from drone_mcp.model.status import VehicleStatus
from drone_mcp.motion.flight import Flight

GRANTS = [Grant("m", "", Flight(name, None, None, None), "run", 0, "", "") for name in "ab"]
ECHO = {"outcome": "aborted", "reason": f"It stopped because {PEER_STOPPED}."}


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        ({}, None),
        ({"run_id": ""}, ("failed", "b: its safety node was lost or restarted.")),
        ({"outcome": "aborted", "reason": "hold by agent"}, ("aborted", "b: hold by agent")),
        (ECHO, ("aborted", f"a: {ECHO['reason']}")),
    ],
)
def test_a_vehicle_that_stopped_for_its_peer_leaves_the_verdict_to_that_peer(report, expected):
    flying = {name: VehicleStatus(name, "run", mission_id="m") for name in "ab"}
    statuses = {"a": replace(flying["a"], **ECHO), "b": replace(flying["b"], **report)}
    assert mission_outcome(GRANTS, statuses) == expected
