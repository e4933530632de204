"""The vehicle node: one interface to ArduPilot and PX4, for the safety node alone."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace

from drone_mcp import msg
from drone_mcp.airspace.site import Vehicle
from drone_mcp.mavros import names
from drone_mcp.mavros.link import MavrosLink
from drone_mcp.mavros.preflight import Preflight
from drone_mcp.mavros.shutter_link import ShutterLink
from drone_mcp.ros import topics, vehicle_wire, wire
from drone_mcp.ros.diagnostics import Diagnostics
from drone_mcp.ros.fence_feed import FenceFeed
from drone_mcp.ros.graph import GraphAnswers
from drone_mcp.ros.runtime import TICK_S, NodeRuntime, run
from drone_mcp.vehicle.driver import Driver

SITE_FRAME = vehicle_wire.SITE_FRAME
_LINGER_S = 30.0
_REPEAT_S = 2.0
_HURRIED_STEPS, _HURRIED_AT_ONCE = 60, 4


class Turns:
    """One a tick. A fleet's last checks all at once would hold up the setpoints of those aloft."""

    def __init__(self) -> None:
        self._taken_s = -math.inf

    def take(self, now_s: float) -> bool:
        free = now_s - self._taken_s > TICK_S / 2
        self._taken_s = now_s if free else self._taken_s
        return free


class VehicleNode:
    def __init__(
        self,
        runtime: NodeRuntime,
        vehicle: Vehicle,
        feed: FenceFeed,
        diagnostics: Diagnostics,
        simulated: bool,
    ) -> None:
        self._runtime, self._name, self._feed, self._diagnostics = (
            runtime,
            vehicle.name,
            feed,
            diagnostics,
        )
        self._vehicle, self._repeat_due_s, self._hurried = vehicle, 0.0, 0
        self._graph = GraphAnswers(runtime.node, len(runtime.vehicles))
        self.last_checks, turn = Turns(), runtime.vehicles.index(vehicle)
        self._link = MavrosLink(runtime, vehicle.mavros_namespace)
        self.driver = driver = Driver(runtime.site, vehicle, self._link, simulated)
        self._camera = vehicle.camera and ShutterLink(runtime, vehicle, vehicle.camera, driver)
        self._preflights: dict[str, Preflight] = {}
        self._turn_to(vehicle.mavros_namespace)
        driver.last_check = self._last_check
        self._states = runtime.node.create_publisher(
            msg.VehicleState, topics.state(vehicle.name), topics.STREAM
        )
        wire.subscribe(
            runtime.node,
            msg.VehicleCommand,
            topics.command(vehicle.name),
            lambda values: driver.on_command(runtime.now(), vehicle_wire.command_of(values)),
            topics.RELIABLE,
        )
        runtime.every_tick(driver.tick)
        runtime.every(0.5, self._check_setup, turn)
        runtime.every(0.1, self._publish, turn)

    def hurry_first_check(self, now_s: float) -> bool:
        """It takes some eight calls in a row, and each would wait half a second for its turn."""
        unchecked = self._hurried < _HURRIED_STEPS and self._preflight.problems
        if not unchecked or self._busy or not self.driver.telemetry.connected(now_s):
            return False
        self._hurried += 1
        self._check_setup(now_s)
        return True

    def _turn_to(self, namespace: str) -> None:
        runtime, seen = self._runtime, self.driver.telemetry
        self._link.turn_to(namespace)
        if namespace not in self._preflights:
            self._link.feed(seen)
            there = replace(self._vehicle, mavros_namespace=namespace)
            self._preflights[namespace] = Preflight(
                runtime.node, runtime.site, there, runtime.state_dir, self._graph
            )
        self._preflight, seen.namespace = self._preflights[namespace], namespace

    @property
    def _busy(self) -> bool:
        return self.driver.telemetry.armed or self.driver.phase != "ground"

    def _last_check(self) -> Iterator[None]:
        runtime = self._runtime
        while not self.last_checks.take(runtime.now()):
            yield
        for twin in names.twins(runtime.node, self._vehicle.mavros_namespace):
            raise twin
        yield from self._preflight.last_check(
            runtime.now, lambda: self._tick_preflight(runtime.now())
        )

    def _tick_preflight(self, now_s: float) -> None:
        seen = self.driver.telemetry
        self._preflight.tick(
            now_s,
            connected=seen.connected(now_s),
            armed=self._busy,
            fence=self._feed.fence,
            home_m=seen.datum.stood_m,
            mode=seen.mode,
            located=seen.located(now_s),
        )

    def _check_setup(self, now_s: float) -> None:
        driver, seen = self.driver, self.driver.telemetry
        named = self._vehicle.mavros_namespace
        if not (self._busy and seen.connected(now_s)):
            self._turn_to(self._graph.ask(names.find_mavros, named) or seen.namespace)
        self._tick_preflight(now_s)
        preflight = self._preflight
        problems = preflight.problems
        seen.pack.low_v = preflight.low_voltage_v or seen.pack.low_v
        seen.pack.failsafe = preflight.battery_failsafe
        if not self._busy:
            problems = [*self._graph.ask(names.twins, named), *problems, *seen.pack.problems()]
            if seen.connected(now_s) and now_s >= self._repeat_due_s:
                self._repeat_due_s = now_s + _REPEAT_S
                self._link.repeat_a_lost_request()
        driver.setup_problems = tuple(problems)
        driver.fence, driver.fence_digest = self._feed.fence, preflight.fence_digest
        warnings = preflight.warnings + seen.warnings(now_s) + names.moved(named, seen.namespace)
        if self._camera:
            warnings += self._camera.check(seen.namespace, preflight)
        self._diagnostics.report(self._name, driver.state(now_s).problems, warnings)

    def _publish(self, now_s: float) -> None:
        state, stamp = self.driver.state(now_s), self._runtime.flat_stamp()
        camera_problem = self._camera.shutter.problem if self._camera else ""
        self._states.publish(vehicle_wire.state_bytes(state, stamp, camera_problem))


def _serve(runtime: NodeRuntime) -> None:
    simulated = runtime.parameter("simulated", False, "Tell operators that these are no aircraft.")
    feed, diagnostics = FenceFeed(runtime), Diagnostics(runtime)
    nodes = [VehicleNode(runtime, each, feed, diagnostics, simulated) for each in runtime.vehicles]
    neighbours = [node.driver.telemetry for node in nodes]
    for node in nodes:
        node.driver.neighbours, node.last_checks = neighbours, nodes[0].last_checks

    def hurry(now_s: float) -> None:
        hurried = 0
        for node in nodes:
            hurried += hurried < _HURRIED_AT_ONCE and node.hurry_first_check(now_s)

    runtime.every_tick(hurry)
    runtime.spin()
    # A safety node that got the same signal is landing the vehicles, through us.
    end_s = time.monotonic() + _LINGER_S

    def needed() -> bool:
        nonlocal end_s
        phases = {node.driver.phase for node in nodes}
        # Only a hover may be left to the autopilot.
        if phases & {"following", "descending"}:
            end_s = time.monotonic() + _LINGER_S
        return time.monotonic() < end_s and not phases <= {"ground", "landing", "yielded"}

    runtime.linger(needed)


def main() -> None:
    run("vehicle", _serve)


if __name__ == "__main__":
    main()
