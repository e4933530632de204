"""The policy against the real nodes' endpoints. Names match as in DDS Security, by fnmatch."""

import json
import subprocess
import sys
from fnmatch import fnmatchcase

import pytest
from defusedxml import ElementTree

from drone_mcp.resources import config_file
from support.stack import running_stack
from support.waiting import wait_for

NODES = {"vehicle", "safety", "camera", "mission", "station", "bridge", "markers"}
LIST_ENDPOINTS = """
import json, sys
import drone_mcp, rclpy

rclpy.init()
node = rclpy.create_node("observer")
verbs = {
    "publish": node.get_publisher_names_and_types_by_node,
    "subscribe": node.get_subscriber_names_and_types_by_node,
    "reply": node.get_service_names_and_types_by_node,
    "request": node.get_client_names_and_types_by_node,
}
while sys.stdin.readline():
    print(json.dumps([
        [name, verb, endpoint]
        for name, namespace in node.get_node_names_and_namespaces()
        for verb, find in verbs.items()
        for endpoint, _ in find(name, namespace)
    ]), flush=True)
"""
RULES = [
    (enclave.get("path").removeprefix("/drone_mcp/"), verb, name.text)
    for enclave in ElementTree.parse(config_file("sros2_policy.xml")).iter("enclave")
    for group in enclave.iterfind("profiles/profile/*")
    for verb, ruling in group.items()
    for name in group
    if ruling == "ALLOW"
]


def allowed(verb, name):
    return {who for who, may, pattern in RULES if may == verb and fnmatchcase(name, pattern)}


@pytest.fixture(scope="module")
def endpoints(tmp_path_factory):
    with running_stack(
        tmp_path_factory.mktemp("stack"), vehicles=1, speedup=1, extra=["--markers"]
    ) as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        command = [sys.executable, "-c", LIST_ENDPOINTS]
        with subprocess.Popen(command, env=stack.env, **pipes) as observer:
            seen = []

            def settled():
                print(file=observer.stdin, flush=True)
                seen.append({tuple(each) for each in json.loads(observer.stdout.readline())})
                steady = len(seen) > 20 and seen[-1] == seen[-20]
                return steady and {name for name, _, _ in seen[-1]} >= NODES and seen[-1]

            return wait_for(settled, "discovery")


def test_the_policy_allows_all_that_the_nodes_use(endpoints):
    ours = [(node, verb, name) for node, verb, name in endpoints if node in NODES]
    assert sorted(each for each in ours if each[0] not in allowed(*each[1:])) == []


def test_only_the_vehicle_node_may_command_mavros(endpoints):
    sending = {"subscribe": "publish", "reply": "request"}
    inputs = [
        (sending[verb], name)
        for node, verb, name in endpoints
        if node not in NODES and verb in sending and "/mavros/" in name
    ]
    assert ("request", "/drone1/mavros/cmd/arming") in inputs
    assert set().union(*(allowed(*each) for each in inputs)) == {"vehicle", "mavros"}


def test_no_node_may_pass_for_another_source():
    assert allowed("publish", "/drone1/command") == {"safety"}
    assert allowed("publish", "/drone1/camera/order") == {"safety"}
    assert allowed("request", "/drone1/camera/fetch") == {"station"}
    assert allowed("request", "/drone1/station/grant") == {"station"}
    assert allowed("request", "/drone1/operator/critical") == {"station"}
    assert allowed("publish", "/fleet/fence") == allowed("publish", "/fleet/lease") == {"station"}
    assert allowed("publish", "/fleet/direct_lease") == {"station"}
    assert allowed("publish", "/drone1/uplink") == {"mission"}
    assert allowed("publish", "/fleet/relayed_status") == {"mission"}
