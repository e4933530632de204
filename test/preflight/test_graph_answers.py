"""A process with many vehicles asks the ROS graph seldom, but always just before an arming."""

from types import SimpleNamespace

import pytest

from drone_mcp.nodes.vehicle import Turns
from drone_mcp.ros import graph
from drone_mcp.ros.runtime import TICK_S


@pytest.fixture
def wall(monkeypatch):
    clock = SimpleNamespace(now_s=0.0, monotonic=lambda: clock.now_s)
    monkeypatch.setattr(graph, "time", clock)
    return clock


@pytest.mark.parametrize("vehicles", [10, 100])
def test_a_process_asks_as_often_whatever_its_fleet(wall, vehicles):
    asked = []
    fleet = [graph.GraphAnswers(None, vehicles) for _ in range(vehicles)]
    for step in range(400):
        wall.now_s = step / 2
        for answers in fleet:
            answers.ask(asked.append)
    assert 4 <= len(asked) / wall.now_s <= 8


def test_a_process_with_one_vehicle_keeps_no_answer(wall):
    answers = graph.GraphAnswers(iter(range(3)))
    assert [answers.ask(next) for _ in range(3)] == [0, 1, 2]


@pytest.mark.parametrize(
    ("topic", "fault"),
    [
        ("drone1/mavros/state", "More than one MAVROS or simulator"),
        ("/uas1/mavlink_source", "More than one MAVROS serves system id 1"),
        ("drone1/mavros/setpoint_velocity/cmd_vel", "/rival publishes"),
    ],
)
def test_an_arming_finds_what_came_since_the_last_answer(wire, wall, monkeypatch, topic, fault):
    monkeypatch.setattr(
        "drone_mcp.nodes.vehicle.GraphAnswers", lambda n, _: graph.GraphAnswers(n, 100)
    )
    wired = wire().until_it_finds()
    wired.node.publishers[topic] += 2
    rival = SimpleNamespace(node_namespace="/", node_name="rival")
    wired.node.get_publishers_info_by_topic = lambda asked: [rival] * (asked == topic)
    wired.run(1)
    assert not wired.problems
    assert fault in wired.take_off()
    assert not wired.was_armed


def test_last_checks_begin_a_tick_apart():
    turns = Turns()
    taken = [[turns.take(tick * TICK_S + n * 1e-4) for n in range(3)] for tick in range(2)]
    assert taken == [[True, False, False]] * 2
