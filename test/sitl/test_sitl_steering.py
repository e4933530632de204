"""Free steering stays inside: an agent in its envelope, and ROS nodes behind the filter."""

import subprocess
import sys
import time

import numpy as np
import pytest

from support import offboard_node
from support.missions import at, ring
from support.waiting import wait_for

pytestmark = pytest.mark.timeout(600)
CEILING_M, HALF_WIDTH_M, SOUTH_M, NORTH_M = 12, 10, -10, 50
ENVELOPE_S = 70
CIRCLE_M = 8


@pytest.fixture(scope="module")
def field(launch_airfield):
    with launch_airfield(sources={"autonomy": {"tier": "flight", "fence_only": True}}) as field:
        yield field


def arrive(field):
    for track in field.tracks:
        while not field.tool("wait_for", event="arrival", id=track.name)["done"]:
            pass


def land(field):
    field.tool("land_all")
    field.until_all("parked")
    field.make_ready()


def release(field):
    """After a stop by someone else, a source that flies on the fence alone is locked out."""
    for track in field.tracks:
        body = {"action": "take_control", "confirm": True}
        answer = field.operator.post(f"/api/vehicles/{track.name}/critical", json=body)
        assert answer.is_success or "in_control" in answer.text, answer.text


def test_an_agent_steers_inside_its_envelope_and_lands_there(field, report):
    field.make_ready()
    start_s, missions = time.monotonic(), []
    for track in field.tracks:
        west, east = track.pad[0] - HALF_WIDTH_M, track.pad[0] + HALF_WIDTH_M
        area = ring((west, SOUTH_M), (east, SOUTH_M), (east, NORTH_M), (west, NORTH_M))
        envelope = {"kind": "envelope", "vehicle": track.name, "area": area, "speed_mps": 5}
        missions.append(field.fly(envelope | {"ceiling_m": CEILING_M, "duration_s": ENVELOPE_S}))
        field.tool("takeoff", vehicle=track.name, alt_m=5)
    arrive(field)
    for track in field.tracks:
        for outside in (at(track.pad[0], NORTH_M + 5, 5), at(*track.pad, CEILING_M + 5)):
            refusal = field.refusal("goto", vehicle=track.name, position=outside)
            assert "refused: outside_envelope" in refusal
        field.tool("goto", vehicle=track.name, position=at(track.pad[0] + 5, 30, 5))
        # Each in its own time: a PX4 that lags gets going only after an ArduCopter has arrived.
        wait_for(lambda track=track: track.speed_mps > 3, f"{track} to be under way")
        # This replaces the leg at speed, and ends as near to the edge as the tools advise.
        field.tool("goto", vehicle=track.name, position=at(track.pad[0], NORTH_M - 2, 7))
    arrive(field)
    for mission_id in missions:
        field.finish(mission_id)
    field.until_down()

    for track in field.tracks:
        rooms = []
        for series in (track.estimate, track.truth):
            _, east, north, up = series.since(start_s).T[:4]
            sides = HALF_WIDTH_M - abs(east - track.pad[0]), north - SOUTH_M, NORTH_M - north
            rooms.append(np.min([*sides, CEILING_M - up]))
        report(f"{track}: aimed 2 m inside, stayed {rooms[0]:.2f} m inside (true {rooms[1]:.2f})")
        assert 0 < min(rooms) <= max(rooms) < 4


def test_the_example_node_flies_its_circle(field, report):
    land(field)
    release(field)
    start_s, starts = time.monotonic(), [track.estimate.position for track in field.tracks]
    command = [sys.executable, "-P", "-m", "drone_mcp.nodes.circle_example", "--ros-args", "-p"]
    nodes = [
        subprocess.Popen([*command, f"vehicle:={track.name}"], env=field.env)
        for track in field.tracks
    ]
    try:
        assert [node.wait(180) for node in nodes] == [0] * len(nodes)
    finally:
        for node in nodes:
            node.kill()
            node.wait()
    field.until_down()

    for track, start in zip(field.tracks, starts, strict=True):
        _, east, north, _ = track.estimate.since(start_s).T
        around = (start[0] + CIRCLE_M - east) + 1j * (start[1] - north)
        turns, radii = np.unwrap(np.angle(around))[-1] / (2 * np.pi), abs(around)
        report(f"{track}: {turns:.2f} turns, radius {radii.min():.1f} to {radii.max():.1f} m")
        assert turns == pytest.approx(1, abs=0.05)
        assert abs(radii - CIRCLE_M).max() < 2


def test_nodes_that_wait_for_their_mode_fly_with_only_remaps(field, report):
    land(field)
    release(field)
    start_s, modes = time.monotonic(), {"ardupilot": "GUIDED", "px4": "OFFBOARD"}
    commands = (offboard_node.command(t.name, modes[t.autopilot]) for t in field.tracks)
    nodes = [subprocess.Popen(command, env=field.env) for command in commands]
    try:
        assert [node.wait(120) for node in nodes] == [0] * len(nodes)
    finally:
        for node in nodes:
            node.kill()
    for track in field.tracks:
        top_m = track.truth.since(start_s)[:, 3].max()
        report(f"{track}: climbed to {top_m:.1f} m of {offboard_node.HEIGHT_M:g} m, and landed")
        assert top_m == pytest.approx(offboard_node.HEIGHT_M, abs=1)


@pytest.mark.parametrize("north_mps", [5, -10])
def test_a_velocity_straight_at_the_fence_stops_inside(field, report, north_mps):
    from geometry_msgs.msg import Twist
    from mavros_msgs.srv import CommandBool, SetMode

    from sitl.airfield import FENCE_M

    field.make_ready()
    release(field)
    topics = {}
    for track in field.tracks:
        source = f"{track.name}/autonomy"
        topic = f"{source}/setpoint_velocity/cmd_vel_unstamped"
        topics[track] = field.node.create_publisher(Twist, topic, 1)
        assert field.ask(SetMode, f"{source}/set_mode", custom_mode="OFFBOARD").mode_sent
        assert field.ask(CommandBool, f"{source}/cmd/arming", value=True).success

    start_s = time.monotonic()
    moved_s = dict.fromkeys(field.tracks, start_s)

    def push():
        """Climbs to 4 m, and then pushes on until all have stood at the fence for 8 s."""
        for track, topic in topics.items():
            twist, (_, north_m, alt_m) = Twist(), track.estimate.position
            twist.linear.z = 1.0 * (alt_m < 4)
            twist.linear.y = float(north_mps) * (alt_m > 3)
            topic.publish(twist)
            if track.speed_mps > 0.5 or np.sign(north_mps) * north_m < FENCE_M - 15:
                moved_s[track] = time.monotonic()
        return time.monotonic() - max(moved_s.values()) > 8

    try:
        wait_for(push, "every vehicle to stand at the fence", 120)
    finally:
        activities = {vehicle["activity"] for vehicle in field.swarm()}
        for topic in topics.values():
            field.node.destroy_publisher(topic)

    rooms, peaks = [], []
    for track in field.tracks:
        for series in (track.estimate, track.truth):
            rooms.append(FENCE_M - (np.sign(north_mps) * series.since(start_s)[:, 2]).max())
        peaks.append(abs(track.truth.since(start_s)[:, 5]).max())
        report(
            f"{track}: peak {peaks[-1]:.1f} m/s, stopped {rooms[-2]:.2f} m inside the fence "
            f"(true {rooms[-1]:.2f}), real-time factor {track.real_time_factor(start_s):.2f}"
        )
    assert min(rooms) > 0
    assert min(peaks) > 0.9 * abs(north_mps)
    # So the filter stopped them: neither the monitor nor the autopilot's own fence had to.
    assert activities == {"flying"}
