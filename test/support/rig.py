"""Flights on the rig: the nodes' logic and the simulator in one process, with no DDS."""

import itertools
import math
from dataclasses import replace
from functools import partial

import shapely

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.policy import AutonomySource, Sources
from drone_mcp.airspace.site import default_site
from drone_mcp.sim.faults import Fault, FaultKind
from drone_mcp.sim.rig import Rig
from drone_mcp.sim.vehicle import Conditions
from support.missions import flight, keep_out, ring, route

FENCE_ONLY = Sources(autonomy=AutonomySource(fence_only=True))
barn = partial(keep_out, "barn")


def leg(vehicle, *waypoints, speed=5, **more):
    """A waypoint's fourth number is how long it waits there."""
    body = flight(vehicle, *(waypoint[:3] for waypoint in waypoints), speed_mps=speed, **more)
    for point, waypoint in zip(body["waypoints"], waypoints, strict=True):
        point["hold_s"] = sum(waypoint[3:])
    return body


def envelope(vehicle="drone1", box=(-40, -10, 5, 60), **more):
    area = ring(*shapely.box(*box).exterior.coords[:-1])
    defaults = {"ceiling_m": 20, "speed_mps": 5, "duration_s": 200}
    return {"kind": "envelope", "vehicle": vehicle, "area": area, **defaults, **more}


class Field(Rig):
    """A ready rig that keeps the true tracks."""

    def __init__(
        self, autopilot="ardupilot", count=1, zones=(), conditions=None, radio=None, **site_changes
    ):
        site = default_site(count, autopilot)
        site = replace(site, fence=Fence([*site.fence.zones, *zones]), **site_changes)
        super().__init__(site, conditions or Conditions(), radio)
        self.tracks = {name: [] for name in self.units}
        self.after_step.append(self._record)
        self.wait(lambda: all(self.status(name).ready for name in self.units))

    def _record(self):
        for name, track in self.tracks.items():
            track.append(self.truth(name))

    def truth(self, vehicle="drone1"):
        return self[vehicle].aircraft.position

    def speed(self, vehicle="drone1"):
        return math.hypot(*self[vehicle].aircraft.velocity)

    def mode(self, vehicle="drone1"):
        return self[vehicle].aircraft.autopilot.mode

    def armed(self, vehicle="drone1"):
        return self[vehicle].aircraft.autopilot.armed

    def wait(self, condition, timeout_s=300):
        assert self.run(timeout_s, condition), (self.events[-8:], self.traffic.statuses(self.now_s))

    def wait_activity(self, activity, *vehicles):
        self.publish()
        names = vehicles or self.units
        self.wait(lambda: all(self.status(name).activity == activity for name in names))

    def wait_outcomes(self):
        self.wait(lambda: not any(self.status(name).cleared for name in self.units))
        return [self.status(name).outcome for name in self.units]

    def fly(self, body, holder="agent"):
        plan = self.plan(body)
        assert plan.preview.clear, plan.preview.compact()
        self.dispatch(plan, holder)
        return plan

    def cruise(self, speed=5):
        """Every vehicle northbound in mid-leg."""
        flights = (leg(v.name, (v.pad[0], 150, 10), speed=speed) for v in self.site.vehicles)
        self.fly(route(*flights))
        self.wait(lambda: self.truth()[1] > 40)

    def hover_in_envelope(self, **changes):
        self.fly(envelope(**changes))
        source = changes.get("source", "agent")
        assert self["drone1"].command_filter.takeoff(self.now_s, source, "agent", 10).accepted
        self.wait_activity("holding", "drone1")

    def stack(self, *heights):
        """All above one spot: a plan that no station would dispatch, and a moment of many."""
        spot = (5, 40)
        flights = (
            leg(v.name, (*spot, alt_m, 900), (v.pad[0], 60, alt_m))
            for v, alt_m in zip(self.site.vehicles, heights, strict=True)
        )
        self.dispatch(self.plan(route(*flights)))
        self.wait(lambda: all(math.dist(self.truth(n)[:2], spot) < 1 for n in self.units))
        self.run(5)
        return self

    def land_all(self):
        for name in self.units:
            assert self.stop("land", name).accepted

    def assert_ended_well(self, within_s=200):
        """All are down, softly and with charge left, never outside the fence and never close."""
        self.wait(lambda: not any(map(self.armed, self.units)), within_s)
        for name, unit in self.units.items():
            airframe = unit.aircraft.airframe
            assert airframe.hardest_touchdown_mps < 1.6
            assert (airframe.alt_m, airframe.charge > 0) == (0, True)
            assert all(self.fence.admits(point, point) for point in self.tracks[name])
        assert len(self.units) == 1 or self.least_separation() > 2

    def stop(self, action, vehicle="drone1", source="operator", alone=False):
        return self[vehicle].command_filter.stop(self.now_s, source, "someone", action, "", alone)

    def goto(self, *target, caller="agent", source="agent", **more):
        return self["drone1"].command_filter.goto(self.now_s, source, caller, target, **more)

    def critical(self, action, source="operator", confirm=True):
        return self["drone1"].command_filter.critical(
            self.now_s, source, "someone", action, confirm
        )

    def inject(self, kind, vehicle="drone1", **details):
        self[vehicle].aircraft.inject(Fault(FaultKind(kind), **details))

    def gap(self, duration_s):
        """Between MAVROS and the autopilot."""
        self.inject("link_lost", duration_s=duration_s)

    def restart(self, *nodes):
        self["drone1"].dead.update(nodes)
        self.run(4)
        for node in nodes:
            self["drone1"].restart(node)

    def findings(self):
        return [event.code for event in self.events if event.kind == "monitor"]

    def farthest_north(self, vehicle="drone1"):
        return max(point[1] for point in self.tracks[vehicle])

    def least_separation(self):
        pairs = itertools.combinations(self.tracks.values(), 2)
        return min(min(map(math.dist, a, b)) for a, b in pairs)
