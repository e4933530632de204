"""Notes when setpoints pass, in a process of its own so that no client's work delays the clock."""

import json
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import contextmanager

from mavros_msgs.msg import PositionTarget

from drone_mcp.airspace.vectors import dot
from drone_mcp.msg import VehicleCommand
from drone_mcp.ros import convert, topics
from drone_mcp.ros.runtime import run


@contextmanager
def listening(stack, vehicles):
    """Gives {"passed" | "sent" | "braking": {vehicle: monotonic times}}, filled on leaving."""
    command, heard = [sys.executable, __file__, *vehicles], {}
    with subprocess.Popen(command, env=stack.env, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield heard
        finally:
            process.terminate()
            heard.update(json.load(process.stdout))


def listen(runtime):
    heard = {kind: defaultdict(list) for kind in ("passed", "sent", "braking")}

    def on_command(name, command):
        if command.kind == "follow":
            heard["passed"][name].append(time.monotonic())

    def on_setpoint(name, setpoint):
        now_s = time.monotonic()
        heard["sent"][name].append(now_s)
        if dot(convert.vec(setpoint.acceleration_or_force), convert.vec(setpoint.velocity)) < -0.1:
            heard["braking"][name].append(now_s)

    for name in sys.argv[1:]:
        for kind, topic, note in (
            (VehicleCommand, topics.command(name), on_command),
            (PositionTarget, f"{name}/mavros/setpoint_raw/local", on_setpoint),
        ):
            runtime.node.create_subscription(
                kind, topic, lambda m, name=name, note=note: note(name, m), topics.STREAM
            )
    last = runtime.node.resolve_topic_name(topic)
    runtime.spin_until(lambda: runtime.node.count_publishers(last) or runtime.signals)
    print(flush=True)
    runtime.spin()
    print(json.dumps(heard))


if __name__ == "__main__":
    run("listener", listen, follow_clock=False, args=[])
