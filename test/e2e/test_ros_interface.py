"""The safety node as a ROS user meets it: its topics, services and actions, and the Commander."""

import math
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from action_msgs.msg import GoalStatus
from geographic_msgs.msg import GeoPoseStamped
from geometry_msgs.msg import Point, PoseStamped, Twist, TwistStamped
from mavros_msgs.msg import AttitudeTarget, GlobalPositionTarget, PositionTarget
from mavros_msgs.srv import CommandBool, CommandTOL, SetMode
from rcl_interfaces.srv import DescribeParameters, GetParameters, ListParameters, SetParameters
from rclpy.action import ActionClient, get_action_server_names_and_types_by_node
from rclpy.parameter import Parameter

from drone_mcp import Commander, Refusal
from drone_mcp.action import GoTo, Land, TakeOff
from drone_mcp.airspace.site import DEFAULT_ORIGIN
from drone_mcp.msg import Goal
from drone_mcp.ros.convert import vec
from drone_mcp.srv import Critical, Steer
from support import offboard_node
from support.manual import documented_commands
from support.rig import envelope
from support.stack import descendants
from support.waiting import wait_for

SOURCE = "/drone1/autonomy"
NAMES = {TakeOff: "takeoff", GoTo: "goto", Land: "land"}
ENVELOPE = envelope("drone1", (-60, -10, 3, 150), source="autonomy", duration_s=600)
MANUAL = (Path(__file__).parents[2] / "docs" / "python-api.md").read_text()


@pytest.fixture(scope="module")
def ros():
    return True


@pytest.fixture(scope="module")
def camera():
    return None


def test_the_manuals_table_is_the_running_nodes_commands(stack, probe):
    node, documented = probe.node, documented_commands()
    # These vehicles have no camera.
    documented = {key: row for key, row in documented.items() if key[1] != "take_photo"}

    def offered():
        endpoints = node.get_subscriber_names_and_types_by_node("safety", "/")
        endpoints += node.get_service_names_and_types_by_node("safety", "/")
        ours = (
            (name.split("/", 3)[2:], kinds[0])
            for name, kinds in endpoints
            if name.startswith("/drone1/") and "/actions/" not in name
        )
        return {tuple(parts): kind for parts, kind in ours if parts != ["state"]}

    wait_for(lambda: ("safety", "/") in node.get_node_names_and_namespaces())
    wait_for(lambda: len(offered()) >= len(documented), "discovery", 30)
    assert offered() == {key: kind for key, (kind, _) in documented.items()}


def test_every_flight_command_is_refused_without_a_clearance(stack, probe):
    lat, lon = DEFAULT_ORIGIN.to_lat_lon(0, 10)
    pose, geo, twist = PoseStamped(), GeoPoseStamped(), TwistStamped()
    pose.pose.position.z = twist.twist.linear.z = 5.0
    geo.pose.position.latitude, geo.pose.position.longitude = lat, lon
    geo.pose.position.altitude = 493.0
    setpoints = {
        "setpoint_position/local": pose,
        "setpoint_position/global": geo,
        "setpoint_velocity/cmd_vel": twist,
        "setpoint_velocity/cmd_vel_unstamped": Twist(linear=twist.twist.linear),
        "setpoint_raw/local": PositionTarget(
            coordinate_frame=1, type_mask=3576, position=pose.pose.position
        ),
        "setpoint_raw/global": GlobalPositionTarget(
            coordinate_frame=6, type_mask=3576, latitude=lat, longitude=lon, altitude=5.0
        ),
        "setpoint_raw/attitude": AttitudeTarget(thrust=1.0),
    }
    for name, message in setpoints.items():
        publisher = probe.publisher(type(message), f"{SOURCE}/{name}")
        probe.let_pass(2)
        probe.events.clear()
        wait_for(
            lambda p=publisher, m=message: p.publish(m) or probe.events, f"a refusal on {name}"
        )
        expected = "uncheckable" if "attitude" in name else "no_clearance"
        assert (probe.events[0].kind, probe.events[0].code) == ("refused", expected)

    assert not probe.call(CommandBool, f"{SOURCE}/cmd/arming", value=True).success
    assert not probe.call(CommandTOL, f"{SOURCE}/cmd/takeoff", altitude=5.0).success
    assert not probe.call(SetMode, f"{SOURCE}/set_mode", custom_mode="GUIDED").mode_sent
    assert probe.call(CommandTOL, f"{SOURCE}/cmd/land").success
    for name in (
        "agent/takeoff",
        "agent/goto",
        "autonomy/takeoff",
        "autonomy/goto",
        "operator/goto",
    ):
        answer = probe.call(Steer, f"/drone1/{name}", position=pose.pose.position)
        assert answer.verdict.code == "no_clearance"
    assert (
        probe.call(Critical, "/drone1/operator/critical", action="kill").verdict.code
        == "confirm_required"
    )
    probe.let_pass(8)
    assert max(point[2] for point in probe.track("drone1")) == 0


def test_a_flood_of_refusals_does_not_flood_the_log(stack, probe):
    publisher = probe.publisher(AttitudeTarget, "/drone2/autonomy/setpoint_raw/attitude")
    wait_for(lambda: publisher.publish(AttitudeTarget()) or len(probe.events) >= 60)
    stack.said("drone2 refused uncheckable")
    assert stack.log.read_text().count("drone2 refused uncheckable") <= 20


@pytest.mark.full
def test_the_example_flies_its_circle_through_the_filter(stack, probe):
    # drone2's local origin is not its pad, which the node neither knows nor needs to.
    mission_id = stack.fly(envelope("drone2", (5, -15, 40, 15), source="autonomy", duration_s=900))
    example = [sys.executable, "-P", "-m", "drone_mcp.nodes.circle_example", "--ros-args"]
    example += ["-p", "vehicle:=drone2", "-p", "radius_m:=5.0"]
    subprocess.run(example, env=stack.env, timeout=150, check=True)
    assert stack.ended(mission_id)["status"] == "completed"
    stack.until_parked()
    circling = [point for point in probe.track("drone2") if point[2] > 4.5]
    assert all(abs(math.dist(point[:2], (15, 0)) - 5) < 1.5 for point in circling)
    assert {(point[0] > 15, point[1] > 0) for point in circling} == {
        (x, y) for x in (0, 1) for y in (0, 1)
    }


def test_nodes_that_wait_for_their_mode_fly_with_only_remaps(stack, probe):
    boxes, modes = [(-20, -10, 3, 10), (7.5, -10, 16, 10)], ["GUIDED", "OFFBOARD"]
    for name, box, mode in zip(("drone1", "drone2"), boxes, modes, strict=True):
        mission_id = stack.fly(envelope(name, box, source="autonomy", duration_s=900))
        begun = len(probe.track(name))
        subprocess.run(offboard_node.command(name, mode), env=stack.env, timeout=150, check=True)
        assert stack.ended(mission_id)["status"] == "completed"
        assert max(point[2] for point in probe.track(name)[begun:]) > offboard_node.HEIGHT_M - 1


def test_parameters_can_be_read_and_not_set(stack, probe):
    names = probe.call(ListParameters, "/safety/list_parameters").result.names
    assert {"site", "only", "use_sim_time"} <= set(names)
    (site,) = probe.call(GetParameters, "/station/get_parameters", names=["site"]).values
    assert site.string_value.endswith("site.yaml")
    described = probe.call(DescribeParameters, "/vehicle/describe_parameters", names=["site"])
    assert "site file" in described.descriptors[0].description
    changes = [Parameter("site", value="x.yaml"), Parameter("use_sim_time", value=False)]
    changes = [change.to_parameter_msg() for change in changes]
    answer = probe.call(SetParameters, "/safety/set_parameters", parameters=changes)
    assert [result.successful for result in answer.results] == [False, False]


def answer(future):
    wait_for(future.done, "the action's answer")
    return future.result()


@pytest.fixture(scope="module")
def clients(mixed_stack):
    node = mixed_stack[1].node
    found = {k: ActionClient(node, k, f"/drone1/autonomy/actions/{n}") for k, n in NAMES.items()}
    wait_for(lambda: all(client.server_is_ready() for client in found.values()), "the actions")
    return found


@pytest.fixture
def send(clients):
    def send(kind, **fields):
        heard = []
        goal = kind.Goal(caller="test", **fields)
        handle = answer(clients[kind].send_goal_async(goal, lambda m: heard.append(m.feedback)))
        return handle, handle.get_result_async(), heard

    return send


@pytest.fixture
def commander(stack, monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", str(stack.domain))
    with Commander("drone1") as commander:
        yield commander


def refusal(verb, *arguments, **more):
    with pytest.raises(Refusal) as raised:
        verb(*arguments, **more)
    return raised.value


def test_only_the_source_that_asks_for_actions_has_them(stack, probe, clients):
    offered = get_action_server_names_and_types_by_node(probe.node, "safety", "/")
    assert sorted(name for name, _ in offered) == sorted(
        f"/{vehicle}/autonomy/actions/{name}" for vehicle in probe.tracks for name in NAMES.values()
    )


def test_an_action_without_a_clearance_is_aborted_with_the_reason(stack, probe, send):
    refused = answer(send(TakeOff, alt_m=5.0)[1])
    assert (refused.status, refused.result.verdict.code) == (
        GoalStatus.STATUS_ABORTED,
        "no_clearance",
    )
    assert answer(send(Land)[1]).status == GoalStatus.STATUS_SUCCEEDED
    probe.let_pass(5)
    assert max(point[2] for point in probe.track("drone1")) == 0


def test_actions_report_progress_and_end_as_their_goals_do(stack, probe, send):
    mission_id = stack.fly(ENVELOPE)
    up = answer(send(TakeOff, alt_m=8.0)[1])
    assert (up.status, up.result.goal.kind) == (GoalStatus.STATUS_SUCCEEDED, Goal.KIND_TAKEOFF)
    assert probe.latest["drone1"][2] == pytest.approx(8, abs=1)

    far = Point(x=-10.0, y=140.0, z=8.0)
    handle, result, heard = send(GoTo, position=far, speed_mps=1.5)
    wait_for(lambda: heard and heard[-1].position.y > 5, "feedback")
    assert 0 < heard[-1].goal.progress < 1
    assert answer(handle.cancel_goal_async()).goals_canceling
    assert answer(result).status == GoalStatus.STATUS_CANCELED
    probe.let_pass(10)
    assert math.dist(probe.latest["drone1"], vec(result.result().result.position)) < 3

    # The envelope has outlasted the cancel, and a new goal takes the place of the old.
    first = send(GoTo, position=far, speed_mps=1.5)
    wait_for(lambda: first[2], "feedback")
    second = answer(send(GoTo, position=Point(x=-10.0, y=5.0, z=8.0))[1])
    assert second.status == GoalStatus.STATUS_SUCCEEDED
    assert math.dist(probe.latest["drone1"], (-10, 5, 8)) < 1.5
    assert answer(first[1]).status == GoalStatus.STATUS_ABORTED
    assert "took its place" in first[1].result().result.goal.result

    handle, result, heard = send(Land)
    wait_for(lambda: heard, "feedback")
    assert not answer(handle.cancel_goal_async()).goals_canceling
    assert answer(result).status == GoalStatus.STATUS_SUCCEEDED
    assert probe.latest["drone1"][2] == 0
    assert stack.ended(mission_id)["status"] == "completed"


@pytest.mark.full
def test_the_manuals_script_flies(stack, probe):
    script = re.search(r"```python\n(from drone_mcp import Commander.*?)```", MANUAL, re.DOTALL)[1]
    mission_id = stack.fly(ENVELOPE)
    subprocess.run([sys.executable, "-P", "-c", script], env=stack.env, timeout=120, check=True)
    assert min(math.dist(point, (-10, 20, 5)) for point in probe.track("drone1")) < 1
    assert math.dist(probe.latest["drone1"], (0, 0, 0)) < 1.5
    assert stack.ended(mission_id)["status"] == "completed"


def test_a_commander_raises_refusals_and_holds_when_its_time_is_up(stack, probe, commander):
    assert refusal(commander.takeoff, 5).code == "no_clearance"
    assert refusal(commander.wait_until_cleared, 0).code == "no_clearance"
    assert refusal(commander.land, timeout_s=math.nan).code == "invalid_number"
    assert refusal(Commander, "drone 1").code == "invalid_name"
    stack.fly(ENVELOPE)
    assert commander.takeoff(5).activity == "holding"
    assert refusal(commander.goto, 50, 0, 5).code == "outside_envelope"
    assert commander.status().cleared
    assert refusal(commander.goto, -10, 140, 5, speed_mps=1, timeout_s=0.2).code == "timeout"
    assert not commander.status().cleared
    probe.let_pass(5)
    stopped = probe.latest["drone1"]
    probe.let_pass(5)
    assert math.dist(stopped, probe.latest["drone1"]) < 1


@pytest.mark.full
def test_a_commander_learns_who_stopped_its_leg(stack, probe, commander):
    stack.fly(ENVELOPE)
    commander.takeoff(5)

    def recall():
        wait_for(lambda: probe.latest["drone1"][1] > 5, "the leg to begin")
        stack.post("/api/vehicles/drone1/return")

    operator = threading.Thread(target=recall)
    operator.start()
    stopped = refusal(commander.goto, -10, 140, 5, speed_mps=1)
    operator.join()
    assert (stopped.code, "return by" in stopped.detail) == ("interrupted", True)


def test_each_node_is_a_process_that_shares_what_up_has_loaded(stack):
    nodes = {stack.pid(n) for n in ("simulator", "vehicle", "safety", "station", "bridge")}
    workers = descendants(stack.pid("station"))
    assert (len(nodes), len(workers)) == (5, 2)
    for pid in (*nodes, *workers):
        sizes = Path(f"/proc/{pid}/smaps_rollup").read_text()
        # An interpreter of its own would share no page that was ever written to, but DDS's.
        assert int(re.search(r"Shared_Dirty: +(\d+) kB", sizes)[1]) > 10_000
