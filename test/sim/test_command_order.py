"""Like MAVROS, the simulator sends one command at a time, in the order they came."""

from contextlib import suppress
from unittest.mock import Mock

import pytest
import rclpy
from mavros_msgs.srv import CommandLong

from drone_mcp.sim.messages import Reply
from drone_mcp.sim.services import Services
from support.domain import own_domain


class Line:
    """The service's calls, stepped by hand, since an executor would seldom hit the race."""

    def __init__(self, node):
        self.sent = []
        self.mavros = Mock(link_up=True, commands_busy_s=0.0, command=self.send)
        self.mavros.autopilot.uptime_s = 0.0
        self.services = Services(node, self.mavros, "")
        self.answer = next(s.callback for s in node.services if s.srv_type is CommandLong)

    def send(self, command, *parameters):
        if not command:
            raise ValueError("no such command")
        self.sent.append(command)
        return Reply(True)

    def call(self, command):
        call = self.answer(CommandLong.Request(command=command), CommandLong.Response())
        step(call)
        return call


@pytest.fixture
def line():
    with own_domain() as domain:
        context = rclpy.Context()
        context.init(args=[], domain_id=domain)
        node = rclpy.create_node("mavros", context=context)
        yield Line(node)
        node.destroy_node()
        context.shutdown()


def step(call):
    with suppress(StopIteration):
        call.send(None)


def test_a_command_that_comes_just_as_the_line_is_free_overtakes_none(line):
    line.mavros.commands_busy_s = 1.0
    early = line.call(203)
    line.mavros.commands_busy_s, line.mavros.autopilot.uptime_s = 0.0, 1.0
    late = line.call(400)
    assert line.sent == []
    line.services.release_replies()
    step(early)
    step(late)
    assert line.sent == [203, 400]


def test_a_command_that_raises_does_not_block_the_line(line):
    with pytest.raises(ValueError, match="no such command"):
        line.call(0)
    line.call(400)
    assert line.sent == [400]
