"""What a safety node refuses, with no other node beside it."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from importlib import import_module

import pytest

from drone_mcp import msg, srv
from drone_mcp.airspace.camera import DEFAULT_CAMERA
from drone_mcp.ros.stack import ros_arguments
from support.domain import own_domain
from support.manual import documented_commands
from support.probe import Probe, in_background, ros_node
from support.stack import site_with
from support.waiting import wait_for

TIERS = ("stop", "flight", "critical")
A_FLIGHT = msg.Flight(vehicle="drone1", pieces=[0.0] * 12)
REQUESTS = {
    "stop": {"action": "hold"},
    "grant": {"flight": [A_FLIGHT]},
    "cmd/arming": {"value": True},
    "set_mode": {"custom_mode": "GUIDED"},
}


@contextmanager
def safety_node(site, **more):
    """Alone, and ended as by a crash."""
    parameters = ros_arguments({"site": str(site), "state_dir": str(site.parent), **more})
    command = [sys.executable, "-P", "-m", "drone_mcp.nodes.safety", *parameters]
    with own_domain() as domain, ros_node(domain, "probe") as (node, spin_for):
        safety = subprocess.Popen(command, env=os.environ | {"ROS_DOMAIN_ID": str(domain)})
        probe = Probe(node, [])
        try:
            with in_background(spin_for):
                wait_for(lambda: node.count_publishers("fleet/events"), "the safety node")
                yield probe
        finally:
            safety.kill()
            safety.wait()


def answer_code(probe, topic, kind, fields):
    """Every command ends in an event here, as no vehicle node is there to be reached."""
    package, folder, name = kind.split("/")
    interface = getattr(import_module(f"{package}.{folder}"), name)
    publisher = probe.publisher(interface, topic) if folder == "msg" else None
    caller = f"/{topic.split('/')[2]}/"

    def refusals():
        publisher.publish(interface()) if publisher else probe.call(interface, topic, **fields)
        return [e.code for e in probe.events if e.kind == "refused" and f"/{e.source}/" == caller]

    # Events come in order, so after this one none of the last command's is under way.
    marker = len(probe.events)
    probe.call(srv.Stop, "/drone1/agent/stop", action="marker")
    wait_for(lambda: any(e.code == "unknown_action" for e in probe.events[marker:]))
    probe.events.clear()
    wait_for(refusals, f"an answer to {topic}")
    return refusals()[-1]


@pytest.mark.parametrize("allowed", ["stop", "flight"])
def test_a_command_is_refused_for_its_tier_exactly_where_the_manual_says(tmp_path, allowed):
    sources = {name: {"tier": allowed} for name in ("operator", "mission", "agent", "autonomy")}
    site = site_with(tmp_path, ["ardupilot"], camera=DEFAULT_CAMERA.model_dump(), sources=sources)
    with safety_node(site) as probe:
        refused = {
            (source, name)
            for (source, name), (kind, _) in documented_commands().items()
            if answer_code(probe, f"/drone1/{source}/{name}", kind, REQUESTS.get(name, {}))
            == "tier"
        }
    commands = documented_commands().items()
    assert refused == {
        key for key, (_, tier) in commands if TIERS.index(tier) > TIERS.index(allowed)
    }
    assert refused


def test_a_lock_out_outlasts_a_crash_and_a_damaged_memory_counts_as_one(tmp_path):
    site = site_with(tmp_path, ["ardupilot"], sources={"autonomy": {"fence_only": True}})
    memory = tmp_path / "safety-drone1.json"

    def is_locked(probe):
        remedy = probe.call(srv.Steer, "/drone1/autonomy/takeoff").verdict.remedy
        return "take_control" in remedy

    with safety_node(site) as probe:
        assert not is_locked(probe)
        probe.call(srv.Stop, "/drone1/operator/stop", action="hold")
        wait_for(memory.exists, "its memory")
    with safety_node(site) as probe:
        assert is_locked(probe)
    memory.write_text("{")
    with safety_node(site) as probe:
        assert is_locked(probe)


def test_a_stop_is_remembered_as_it_is_answered_and_not_at_the_next_tick(tmp_path):
    site = site_with(tmp_path, ["ardupilot"], sources={"autonomy": {"fence_only": True}})
    memory = tmp_path / "safety-drone1.json"
    # With nobody to publish the clock, it never ticks.
    with safety_node(site, use_sim_time=True) as probe:
        probe.call(srv.Stop, "/drone1/operator/stop", action="hold")
        wait_for(memory.exists, "its memory")
    assert json.loads(memory.read_text())["locked"]
