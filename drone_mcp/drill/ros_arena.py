"""An arena of the real nodes, each in its process: DDS between them, MCP and HTTP in front."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

from drone_mcp import srv
from drone_mcp.airspace.vectors import Vec
from drone_mcp.api.state_folder import StateFolder
from drone_mcp.drill.arena import Order
from drone_mcp.drill.course import TRUE_SITE, Course
from drone_mcp.drill.oracle import Prism
from drone_mcp.drill.ros_front import Front, Servers
from drone_mcp.drill.ros_orders import ANSWER_S
from drone_mcp.drill.ros_probe import PATIENCE_S, Probe, probing
from drone_mcp.drill.ros_radio import REMAPS, RosRadio
from drone_mcp.model.status import Event, VehicleStatus
from drone_mcp.planning.preview import Preview
from drone_mcp.refusal import Refusal
from drone_mcp.ros import convert
from drone_mcp.ros.stack import NodeSpec, StackOptions, local_url, stack
from drone_mcp.sim.faults import Fault
from drone_mcp.sim.node import INJECT_FAULT
from drone_mcp.station.auth.tokens import first_access

_SPEEDUP = 100.0


class Process(Protocol):
    def kill(self) -> None: ...

    def land_and_stop(self, hurry: Callable[[], bool]) -> None: ...


Start = Callable[[NodeSpec], Process]


class RosArena:
    separate_nodes = False
    longest_spell_s = 20.0

    def __init__(
        self, course: Course, probe: Probe, start: Start, port: int, held: ExitStack
    ) -> None:
        self.now_s = 0.0
        self._site, self._probe, self._start = course.site, probe, start
        self._specs = _specs(course, port)
        api, mcp = local_url("127.0.0.1", port), local_url("127.0.0.1", port + 1)
        access = first_access(course.file.with_name("state"), course.site, api)
        servers = Servers(api, mcp, access.operator_token, access.agent_token)
        self._front = Front(course.site, probe, servers, held)
        self._radio = RosRadio(probe) if course.gaps else None
        self._running: dict[str, Process] = {}
        held.callback(self._shut_down)
        self._bring_up(list(self._specs))
        # Discovery runs on wall time. A vehicle that never gets ready is the run's to report.
        probe.wait(self._station_is_ready, PATIENCE_S, 0)
        self._began_s, self._truth = probe.next_sample()

    def step(self) -> Sequence[Event]:
        probe = self._probe
        time_s, self._truth = probe.next_sample()
        self.now_s, events, probe.events = time_s - self._began_s, probe.events, []
        return events

    def truth(self) -> Mapping[str, Vec]:
        return self._truth

    def status(self, vehicle: str) -> VehicleStatus:
        return self._probe.status(vehicle)

    def charge(self, vehicle: str) -> float:
        return self.status(vehicle).battery

    def add_zone(self, zone: Prism) -> bool:
        if self._front.dead or (self._radio and self._radio.cut):
            return False
        self._front.add_zone(zone)
        return True

    def fly(self, mission: dict[str, Any]) -> Preview | None:
        return self._front.fly(mission)

    def send(self, order: Order) -> str | None:
        if order.kind in ("pause", "resume"):
            return self._front.send(order)
        # An offboard node runs aboard, and every other source on the ground.
        if self._radio and self._radio.cut and order.source != "autonomy":
            if order.kind == "stop" and order.source in ("operator", "agent"):
                self._radio.tell_the_station(order.stop_request)
            return "unreachable"
        return "unreachable" if "safety" in self._front.dead else self._front.send(order)

    def cut_radio(self, vehicles: Sequence[str]) -> None:
        """One process serves all vehicles here, so it is all or none."""
        if self._radio:
            self._radio.cut = bool(vehicles)

    def inject(self, vehicle: str, fault: Fault) -> None:
        fields = vars(fault) | {"vector": convert.vector3(fault.vector), "vehicle": vehicle}
        fields["fault"] = str(fields.pop("kind"))
        answer = self._probe.call(srv.InjectFault, INJECT_FAULT, ANSWER_S, **fields)
        if not (answer and answer.success):
            raise Refusal("drill_stalled", f"The simulator did not take the fault {fault.kind}.")

    def kill(self, node: str, vehicles: Sequence[str]) -> None:
        self._running.pop(node).kill()
        self._front.dead.add(node)

    def restart(self, node: str, vehicles: Sequence[str]) -> None:
        self._bring_up([node])

    def _bring_up(self, nodes: list[str]) -> None:
        probe = self._probe
        for node in nodes:
            self._running[node] = self._start(self._specs[node])
        probe.await_clock_followers(set(nodes) - {"simulator", "bridge"})
        self._front.dead -= set(nodes)
        if not self._front.dead & {"station", "bridge"}:
            probe.require(self._front.servers_answer, "the station and the bridge")
        for vehicle in self._site.vehicles if "safety" not in self._front.dead else ():
            probe.require(partial(self._front.reaches, vehicle.name), "the safety node")

    def _shut_down(self) -> None:
        for process in reversed(self._running.values()):
            process.land_and_stop(lambda: True)

    def _station_is_ready(self) -> bool:
        """After another simulated second."""
        for _ in range(20):
            self._probe.next_sample()
        return self._front.all_are_ready()


def _specs(course: Course, port: int) -> dict[str, NodeSpec]:
    weather = course.conditions
    options = StackOptions(
        StateFolder(course.file.with_name("state")).path,
        course.file,
        simulator=True,
        speedup=_SPEEDUP,
        seed=weather.seed,
        wind_mps=weather.wind_mps,
        port=port,
        declared_wind_mps=course.declared_wind_mps or None,
    )
    specs = {spec.executable: spec for spec in stack(options)}
    noisy = specs["simulator"].parameters | {"gps_noise_m": weather.gps_noise_m}
    if weather.true_site:
        noisy |= {
            "true_site": str(course.file.with_name(TRUE_SITE)),
            "height_bias_m": weather.height_bias_m,
        }
    if course.gaps:
        specs["safety"] = replace(specs["safety"], parameters=specs["safety"].parameters | REMAPS)
    return specs | {"simulator": replace(specs["simulator"], parameters=noisy)}


@contextmanager
def ros_arena(course: Course, start: Start, domain: int, port: int) -> Iterator[RosArena]:
    with probing(course.site, domain) as probe, ExitStack() as held:
        yield RosArena(course, probe, start, port, held)
