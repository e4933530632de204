"""The nodes' logic wired straight to simulated vehicles, with no ROS: fast, and repeatable."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.site import Site, Vehicle
from drone_mcp.fleet.aboard import DIRECT_LEASE_S, RadioAboard
from drone_mcp.fleet.dispatch import DispatchedMissions, grants_for
from drone_mcp.fleet.downlink import StatusReader
from drone_mcp.fleet.runner import MissionRun
from drone_mcp.fleet.uplink import Uplinks
from drone_mcp.model.grant import Grant
from drone_mcp.model.lease import Authority, Lease, StopRequest
from drone_mcp.model.status import Event, StopAction, VehicleStatus, Verdict
from drone_mcp.model.vehicle import Command
from drone_mcp.motion.flight import Flight
from drone_mcp.motion.reservation import Reservation
from drone_mcp.planning.mission import parse_mission
from drone_mcp.planning.plan import Plan
from drone_mcp.planning.planner import make_plan
from drone_mcp.planning.world import World
from drone_mcp.safety.command_filter import CommandFilter
from drone_mcp.safety.supervisor import Supervisor
from drone_mcp.safety.traffic import Traffic
from drone_mcp.safety.vehicle_news import Memory
from drone_mcp.sim.direct_link import DirectLink
from drone_mcp.sim.radio import Radio
from drone_mcp.sim.vehicle import Conditions, SimulatedVehicle
from drone_mcp.vehicle.driver import Driver
from drone_mcp.vehicle.telemetry import Telemetry

TICK_S = 0.05
_SILENT = Verdict("unreachable", "Its node did not answer.")


class Unit:
    """One vehicle of a rig with its two nodes. `dead` names those that have been killed."""

    def __init__(self, rig: "Rig", vehicle: Vehicle, conditions: Conditions) -> None:
        self._rig, self._vehicle = rig, vehicle
        self.aircraft = SimulatedVehicle(rig.site, vehicle, conditions)
        self.link = DirectLink(self.aircraft)
        self.dead: set[str] = set()
        self.memory = Memory()  # as a safety node keeps it in its state folder
        self.camera_problem = ""
        self.restart("vehicle")
        self.restart("safety")

    def restart(self, node: str) -> None:
        rig = self._rig
        self.dead.discard(node)
        if node == "vehicle":
            self.driver = Driver(rig.site, self._vehicle, self.link, simulated=True)
            rig.telemetries[self._vehicle.name] = self.driver.telemetry
            self.driver.neighbours = rig.telemetries.values()
        else:
            self.traffic = Traffic(rig.site) if rig.radio else rig.traffic
            self.supervisor = Supervisor(rig.site, self._vehicle, self.traffic, self, self.memory)
            self.command_filter = CommandFilter(self.supervisor, self)
            name = self._vehicle.name
            self.radio = RadioAboard(rig.site, self.traffic, self.command_filter, [name])
            self.supervisor.on_fence(rig.now_s, rig.fence)

    def command(self, command: Command) -> None:
        if not self.dead:
            self.driver.on_command(self._rig.now_s, command)

    def claim(self, run_id: str, number: int, space: Reservation) -> None:
        rig = self._rig
        self.traffic.claim(run_id, number, space)
        rig.on_claim(run_id, number, space)
        if rig.radio:
            rig.send(space.vehicle, partial(rig.hear_claim, run_id, number, space), reliable=True)

    def hear(self, word: Lease | Authority | bytes) -> None:
        now_s = self._rig.now_s
        if "safety" in self.dead:
            return
        if isinstance(word, Lease):
            self.command_filter.lease(now_s, word)
        elif isinstance(word, Authority):
            self.command_filter.authority(now_s, word)
        else:
            self.radio.hear(now_s, word)

    def event(self, event: Event) -> None:
        self._rig.events.append(event)

    def step(self, now_s: float, ticks: int) -> None:
        messages = self.aircraft.step(TICK_S)
        if "vehicle" not in self.dead:
            driver = self.driver
            self.link.deliver(now_s, messages, driver.telemetry)
            driver.fence = self._rig.fence
            if not driver.telemetry.armed:
                driver.fence_digest = self._rig.fence.digest
            driver.tick(now_s)
            if ticks % 2 == 0 and "safety" not in self.dead:
                state = driver.state(now_s)
                if self.camera_problem:
                    state = replace(state, camera_problem=self.camera_problem)
                self.supervisor.on_state(now_s, state)
        if "safety" not in self.dead:
            self.supervisor.tick(now_s)
            self.remember()

    def remember(self) -> None:
        """A safety node does so at each tick, and with each answer."""
        self.memory = self.supervisor.memory


class Rig:
    """The autopilots get no copy of the fence here, so what holds them in is ours alone.

    With a radio, each vehicle knows of the others only what the ground passes on, and all
    that crosses it again and again is packed as on a real one.
    """

    def __init__(
        self, site: Site, conditions: Conditions | None = None, radio: Radio | None = None
    ) -> None:
        self.radio = radio
        self.site, self.fence = site, site.fence
        self.now_s = 0.0
        self.traffic = Traffic(site)
        self._reader = StatusReader()
        self._uplinks: Uplinks | None = Uplinks(site, self.traffic)  # dies with the mission node
        self._claims: dict[str, tuple[str, int, Reservation]] = {}  # as their topic latches them
        self._unrelayed_s = -math.inf
        self.events: list[Event] = []
        self.dead: set[str] = set()  # station, mission
        self._dispatch = DispatchedMissions(RigNodes(self))
        self.leases = self._dispatch.leases
        self.endings: dict[str, tuple[str, str]] = {}  # each mission's outcome and reason
        self.granted: dict[str, Grant] = {}  # each vehicle's last
        self.runs: list[MissionRun] = []
        self.after_step: list[Callable[[], None]] = []
        self.on_claim: Callable[[str, int, Reservation], object] = lambda *_: None
        self.telemetries: dict[str, Telemetry] = {}  # as in a process that serves every vehicle
        self._spaces: dict[str, list[Reservation]] = {}  # of the missions that fly
        self._ticks = 0
        self._numbers = itertools.count(1)
        self.units = {v.name: Unit(self, v, conditions or Conditions()) for v in site.vehicles}

    def __getitem__(self, vehicle: str) -> Unit:
        return self.units[vehicle]

    def step(self) -> None:
        self._ticks += 1
        now_s = self.now_s = self._ticks * TICK_S
        for unit in self.units.values():
            unit.step(now_s, self._ticks)
        if self._ticks % 4 == 0:
            self.publish()
        runs = self.runs if "mission" not in self.dead else ()
        clocks = [(c, run.vehicles) for run in runs if (c := run.advance(now_s, self.traffic))]
        if self.radio:
            self._send_uplinks(clocks)
            self.radio.step(now_s)
        elif self._ticks % 2 == 0:
            for authority, _ in clocks:
                self._tell_all(authority)
        self.runs = [run for run in self.runs if not run.over and "mission" not in self.dead]
        for callback in self.after_step:
            callback()

    def publish(self) -> None:
        """The statuses and the station's lease."""
        if "station" in self.dead:
            self.leases.clear()
        for name, unit in self.units.items():
            if "safety" not in unit.dead:
                status = unit.supervisor.status(self.now_s)
                if self.radio:
                    unit.traffic.update(self.now_s, status)
                    packet = unit.radio.pack(self.now_s, status)
                    self.send(name, partial(self._unpack, packet, unit.radio.relayed(self.now_s)))
                else:
                    self._hear(status)
        if "station" not in self.dead:
            statuses = self.traffic.statuses(self.now_s)
            for mission_id, outcome, reason in self._dispatch.ended(statuses):
                self.endings[mission_id] = outcome, reason
                del self._spaces[mission_id]
            self._renew()

    def send(self, vehicle: str, deliver: Callable[[], object], reliable: bool = False) -> None:
        if self.radio:
            self.radio.send(self.now_s, vehicle, deliver, reliable)
        else:
            deliver()

    def pause(self, mission_id: str) -> None:
        self._dispatch.set_paused(mission_id, True)
        self._renew()

    def resume(self, mission_id: str) -> None:
        self._dispatch.set_paused(mission_id, False)
        self._renew()

    def ask_stop(self, stop: StopRequest) -> None:
        """From the ground, where only the lease gets it through a gap."""
        self._dispatch.on_stop(stop, self.status(stop.vehicle))
        self._renew()

    def run(self, duration_s: float, until: Callable[[], object] = bool) -> bool:
        """Whether `until` came true within that time."""
        for _ in range(round(duration_s / TICK_S)):
            self.step()
            if until():
                return True
        return False

    def status(self, vehicle: str) -> VehicleStatus:
        return self.traffic.status(vehicle, self.now_s)

    def declare_wind(self, wind_mps: float) -> None:
        """As an operator does. The wind that blows is the conditions'."""
        self._dispatch.wind_mps = wind_mps
        self.traffic.declare_wind(wind_mps)
        self._renew()

    def set_fence(self, fence: Fence) -> None:
        self.fence = fence.on(self.site.ground)
        for unit in self.units.values():
            unit.supervisor.on_fence(self.now_s, fence)

    def plan(self, body: dict[str, Any]) -> Plan:
        statuses, claims = self.traffic.statuses(self.now_s), self.traffic.claims(self.now_s)
        spaces = [space for held in self._spaces.values() for space in held]
        world = World.of_site(
            self.site, statuses, spaces + claims, self.fence, self._dispatch.wind_mps
        )
        return make_plan(parse_mission(body, self.site.places), world, suggest=False)

    def grants(self, plan: Plan, holder: str = "agent") -> list[Grant]:
        self.publish()
        mission_id = f"mission-{next(self._numbers)}"
        digests = self.site.digest, self.fence.digest
        statuses = {name: self.status(name) for name in plan.vehicles}
        return grants_for(mission_id, holder, plan.parts, statuses, digests, plan.wind_mps)

    def dispatch(self, plan: Plan, holder: str = "agent") -> str:
        """As the station would after an approval, but with no check of its own."""
        grants = self.grants(plan, holder)
        self._dispatch.launch(grants)
        self._spaces[grants[0].mission_id] = plan.reservations()
        self.publish()
        return grants[0].mission_id

    def _hear(self, status: VehicleStatus) -> None:
        self.traffic.update(self.now_s, status)
        self._dispatch.on_status(status)

    def _unpack(self, packet: bytes, by_mission_node: bool) -> None:
        if by_mission_node and "mission" in self.dead:
            return
        for heard in self._reader.read(packet):
            self._hear(heard.status)
            if self._uplinks:
                self._uplinks.hear(self.now_s, heard)
            if not by_mission_node:
                self._unrelayed_s = self.now_s

    def hear_claim(self, run_id: str, number: int, space: Reservation) -> None:
        self._claims[space.vehicle] = run_id, number, space
        self.traffic.claim(run_id, number, space)
        if self._uplinks:
            self._uplinks.on_claim(run_id, number, space)

    def _send_uplinks(self, clocks: Sequence[tuple[Authority, Sequence[str]]]) -> None:
        if "mission" in self.dead:
            self._uplinks = None
            return
        if self._uplinks is None:
            self._uplinks = Uplinks(self.site, self.traffic)
            for claim in self._claims.values():
                self._uplinks.on_claim(*claim)
        for name, packet in self._uplinks.tick(self.now_s, clocks):
            self.send(name, partial(self[name].hear, packet))

    def _renew(self) -> None:
        self.hear_lease(self._dispatch.lease())

    def hear_lease(self, lease: Lease) -> None:
        for run in self.runs:
            run.on_lease(self.now_s, lease)
        if self.radio and self._uplinks:
            self._uplinks.on_lease(self.now_s, lease)
        if not self.radio or self.now_s - self._unrelayed_s < DIRECT_LEASE_S:
            self._tell_all(lease)

    def _tell_all(self, word: Lease | Authority) -> None:
        for name, unit in self.units.items():
            self.send(name, partial(unit.hear, word))


class RigNodes:
    """What the station reaches over ROS."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig

    def grant(self, grants: Sequence[Grant]) -> dict[str, Verdict]:
        return {grant.approved.vehicle: self._grant(grant) for grant in grants}

    def start(self, mission_id: str, flights: Sequence[Flight]) -> Verdict:
        rig = self._rig
        if "mission" in rig.dead:
            return _SILENT
        rig.runs.append(MissionRun(mission_id, flights, rig.now_s))
        return Verdict()

    def halt(self, vehicles: Sequence[str], action: StopAction, reason: str) -> None:
        rig = self._rig
        for unit in (rig[name] for name in vehicles if "safety" not in rig[name].dead):
            unit.command_filter.stop(rig.now_s, "operator", "station", action, reason)

    def _grant(self, grant: Grant) -> Verdict:
        rig, name = self._rig, grant.approved.vehicle
        rig.granted[name] = grant
        if "safety" in rig[name].dead:
            return _SILENT
        return rig[name].command_filter.grant(rig.now_s, lambda: grant)
