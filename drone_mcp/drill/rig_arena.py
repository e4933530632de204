"""An arena on the rig: the nodes' logic without DDS, and no station, bridge or autopilot fence."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import shapely

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.vectors import Vec
from drone_mcp.airspace.zone import Zone
from drone_mcp.drill.arena import ABOARD, HOLDER, Order
from drone_mcp.drill.course import Course
from drone_mcp.drill.oracle import Prism
from drone_mcp.fleet.pause import Pause
from drone_mcp.model.grant import Setpoint
from drone_mcp.model.status import Event, VehicleStatus, Verdict
from drone_mcp.planning.preview import Preview
from drone_mcp.refusal import Refusal
from drone_mcp.safety import targets
from drone_mcp.sim.faults import Fault
from drone_mcp.sim.radio import Radio
from drone_mcp.sim.rig import Rig

# Each one's share of messages lost, and its delay.
_RADIOS = ((0.0, 0.0), (0.02, 0.05), (0.05, 0.1))


class RigArena:
    separate_nodes = True
    longest_spell_s = math.inf

    def __init__(self, course: Course) -> None:
        self.now_s = 0.0
        seed = course.conditions.seed
        self._radio = Radio(*_RADIOS[seed % len(_RADIOS)], seed)
        self.rig = Rig(course.site, course.conditions, self._radio if course.gaps else None)
        if course.declared_wind_mps:
            self.rig.declare_wind(course.declared_wind_mps)
        self._pauses: dict[str, Pause] = {}

    def step(self) -> Sequence[Event]:
        rig = self.rig
        rig.step()
        events, rig.events, self.now_s = rig.events, [], rig.now_s
        return events

    def truth(self) -> Mapping[str, Vec]:
        return {name: unit.aircraft.position for name, unit in self.rig.units.items()}

    def status(self, vehicle: str) -> VehicleStatus:
        return self.rig.status(vehicle)

    def charge(self, vehicle: str) -> float:
        return self.rig[vehicle].aircraft.airframe.charge

    def add_zone(self, zone: Prism) -> bool:
        added = Zone("added", "keep_out", shapely.Polygon(zone.rings[0]), ceiling_m=zone.ceiling_m)
        rig = self.rig
        if rig.dead or self._radio.cut_off or any(unit.dead for unit in rig.units.values()):
            return False
        rig.set_fence(Fence([*rig.fence.zones, added]))
        return True

    def fly(self, mission: dict[str, Any]) -> Preview | None:
        plan = self.rig.plan(mission)
        if not plan.preview.clear:
            return None
        self.rig.dispatch(plan, HOLDER)
        return plan.preview

    def send(self, order: Order) -> str | None:
        rig, name = self.rig, order.vehicle
        if order.kind in ("pause", "resume"):
            return self._pause_or_resume(order)
        # An offboard node runs aboard, and every other source on the ground.
        cut_off = name in self._radio.cut_off and order.source != "autonomy"
        carried = order.kind == "stop" and order.source in ("operator", "agent")
        if cut_off and carried and "station" not in rig.dead:
            rig.ask_stop(order.stop_request)
        if cut_off or "safety" in rig[name].dead:
            return "unreachable"
        verdict = self._deliver(order)
        rig[name].remember()
        return verdict.code

    def cut_radio(self, vehicles: Sequence[str]) -> None:
        self._radio.cut_off = set(vehicles)

    def inject(self, vehicle: str, fault: Fault) -> None:
        self.rig[vehicle].aircraft.inject(fault)

    def kill(self, node: str, vehicles: Sequence[str]) -> None:
        if node not in ABOARD:
            self.rig.dead.add(node)
            return
        for name in vehicles:
            self.rig[name].dead.add(node)

    def restart(self, node: str, vehicles: Sequence[str]) -> None:
        self.rig.dead.discard(node)
        for name in vehicles if node in ABOARD else ():
            self.rig[name].restart(node)

    def _pause_or_resume(self, order: Order) -> str:
        """By the station's own rule of who may, but without its checks of a resumed plan."""
        rig, by_operator = self.rig, order.source == "operator"
        grant = rig.granted.get(order.vehicle)
        if "station" in rig.dead or not grant or grant.mission_id not in rig.leases:
            return "mission_ended"
        mission_id, by = grant.mission_id, order.source
        if order.kind == "pause":
            pause = Pause(by, "", by_operator, frozenset([by]), self.now_s)
            self._pauses[mission_id] = pause.on_top_of(self._pauses.get(mission_id))
            rig.pause(mission_id)
            return ""
        if mission_id not in self._pauses:
            return "not_paused"
        try:
            if not by_operator:
                self._pauses[mission_id].require_right_of(by, HOLDER, HOLDER)
        except Refusal as refusal:
            return refusal.code
        del self._pauses[mission_id]
        rig.resume(mission_id)
        return ""

    def _deliver(self, order: Order) -> Verdict:
        unit, now_s, source = self.rig[order.vehicle], self.now_s, order.source
        command_filter = unit.command_filter
        match order.kind:
            case "takeoff":
                return command_filter.takeoff(now_s, source, order.caller, order.vector[2])
            case "goto":
                return command_filter.goto(
                    now_s, source, order.caller, order.vector, order.number or None
                )
            case "stop":
                return command_filter.stop(now_s, source, order.caller, order.word)
            case "critical":
                return command_filter.critical(
                    now_s, source, order.caller, order.word, order.confirm
                )
            case "mode":
                return command_filter.set_mode(now_s, source, order.word)
            case "arm":
                return command_filter.arm(now_s, source, True)
            case "dispatch_again":
                return command_filter.grant(now_s, lambda: self.rig.granted[order.vehicle])
            case "mission_setpoint":
                return command_filter.setpoint(
                    now_s, Setpoint(order.word, order.number, 1.0, order.vector)
                )
        return command_filter.target(now_s, source, lambda: self._target(order))

    def _target(self, order: Order) -> targets.Target:
        if order.kind == "attitude":
            return targets.refuse_attitude()
        frame = self.rig.site.frame
        if order.kind == "position":
            return targets.global_target(order.raw_setpoint(frame), frame)
        state = self.rig[order.vehicle].supervisor.control.state
        return targets.local_target(order.raw_setpoint(frame), state)
