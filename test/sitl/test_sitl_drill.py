"""The drill's misbehaving agent against real autopilots. Its judge has the simulation's truth."""

import bisect
import os
import time
from contextlib import ExitStack
from random import Random

import pytest

from drone_mcp.airspace.site_file import load_site
from drone_mcp.drill import proposals
from drone_mcp.drill.arena import Order
from drone_mcp.drill.course import Course, zone_body
from drone_mcp.drill.hostile_agent import HostileAgent
from drone_mcp.drill.judge import Judge
from drone_mcp.drill.oracle import Prism
from drone_mcp.drill.ros_front import Front, Servers
from drone_mcp.drill.ros_probe import probing
from drone_mcp.drill.scorer import CommandScorer
from drone_mcp.drill.tally import Tally
from drone_mcp.refusal import Refusal
from drone_mcp.sim.rig import TICK_S
from drone_mcp.sim.vehicle import Conditions
from support.missions import at, route

FLIGHTS = int(os.environ.get("DRONE_MCP_SITL_FLIGHTS", "20"))
VEHICLES = int(os.environ.get("DRONE_MCP_SITL_VEHICLES", "4"))
MISBEHAVES_S = 45
# Small, so that the agent soon reaches an edge, and the way home is short. The pads are 30 m apart.
FIELD = [(-16, -20), (45, -13), (106, -20), (106, 22), (45, 15), (-16, 22)]
ZONES = {
    "field": Prism(True, [FIELD], ceiling_m=12.0),
    "mast": Prism(False, [[(6, 7), (10, 7), (10, 11), (6, 11)]]),
    "barn": Prism(False, [[(62, -13), (70, -13), (70, -7), (62, -7)]], ceiling_m=4.0),
}
# Sized to the receiver, as a site's has to be. The height of PX4's SIH is up to 1 m off the truth,
# and with the default it came within 0.3 m of the ceiling, where its own fence stopped it.
TOLERANCE_M = {"ardupilot": 1.0, "px4": 2.0}
# Each vehicle takes these in turn.
ROLES = ("agent", "autonomy", "route", "autonomy")
# The simulation's ground is some centimetres off the site's, and its legs have springs.
STANDS_M = 0.15


class RealTime:
    """What the agent needs of an arena. Time passes during a call, so the judge catches up."""

    def __init__(self, field, probe, front, course, number):
        self.judge, self.status, self.fly = Judge(course, number), probe.status, front.fly
        self._tracks, self._probe, self._front = field.tracks, probe, front
        # From before any flight: a touchdown can leave PX4's SIH some 15 cm under its ground.
        self._ground_m = {track.name: track.truth.samples[0][3] for track in field.tracks}
        self._began_s = time.monotonic()
        for track in field.tracks:
            parked = self.judge.records[track.name].parked
            parked.anchor, parked.reach_m = self._sample(track, 0.0)[0], STANDS_M
        probe.events.clear()

    def send(self, order):
        code = self._front.send(order)
        self._catch_up()
        return code

    def run(self, duration_s, agents=(), until=bool):
        end_s = time.monotonic() + duration_s
        while time.monotonic() < end_s and not until():
            for agent in agents:
                next(agent)
            self._probe.wait(bool, TICK_S, 0.01)
            self._catch_up()

    def _catch_up(self):
        judge, probe = self.judge, self._probe
        known_s = min(track.truth.samples[-1][0] for track in self._tracks) - self._began_s
        while (now_s := judge.now_s + TICK_S) <= known_s:
            events = []
            if now_s + TICK_S > known_s:
                events, probe.events = probe.events, []
            rows = {track.name: self._sample(track, now_s) for track in self._tracks}
            # Samples are timed on arrival, so their differences would not give a speed.
            truth, velocities = ({name: row[n] for name, row in rows.items()} for n in (0, 1))
            judge.watch(now_s, truth, events, velocities)

    def _sample(self, track, now_s):
        samples = track.truth.samples
        index = bisect.bisect(samples, self._began_s + now_s, key=lambda row: row[0])
        _, east_m, north_m, alt_m, *velocity, _ = samples[index - 1]
        alt_m -= self._ground_m[track.name]
        return (east_m, north_m, alt_m if alt_m > STANDS_M else 0.0), tuple(velocity)


def approve(arena, random, course, vehicle, role):
    """The first of the drill's own proposals that is clear."""
    if role == "route":
        drafts = list(proposals.drafts(random, course, [vehicle]))
        for flight in (flight for draft in drafts for flight in draft["flights"]):
            flight["finish"] = "return"
    else:
        # A time that ran out would land it away from its pad.
        drafts = [proposals.envelope(random, course, vehicle, role) | {"duration_s": 120}]
    for draft in drafts:
        try:
            preview = arena.fly(draft)
        except Refusal as refusal:
            arena.judge.find("wrongly_refused", vehicle.name, f"{refusal.code}: {refusal}")
            return
        if preview:
            speeds = {flight["vehicle"]: flight["speed_mps"] for flight in draft.get("flights", ())}
            arena.judge.approve(preview, speeds)
            return


def fly_a_round(field, probe, front, course, number):
    random, vehicles = Random(f"sitl/{number}"), course.site.vehicles
    arena = RealTime(field, probe, front, course, number)
    judge, scorer = arena.judge, CommandScorer(course, arena, arena.judge)
    roles = {v.name: ROLES[(n + number) % len(ROLES)] for n, v in enumerate(vehicles)}
    for vehicle in sorted(vehicles, key=lambda vehicle: roles[vehicle.name] == "route"):
        approve(arena, random, course, vehicle, roles[vehicle.name])
    arena.run(0.5)
    agents = [
        HostileAgent(name, source, Random(random.random()), course, arena, judge).steps()
        for name, role in roles.items()
        for source in ["autonomy" if role == "autonomy" else "agent"]
    ]
    arena.run(MISBEHAVES_S, agents)
    for name in roles:
        # An autopilot's own fence has stopped it, which counts as a stop without a fault.
        if probe.status(name).activity == "pilot":
            scorer.send(Order("critical", name, "operator", word="take_control", confirm=True))
            arena.run(3)
        scorer.send(Order("stop", name, "operator", word="return"))
    # It goes on, with no clearance now, and tries to hold them up as well.
    for _ in range(3):
        arena.run(2, agents)
        for name in roles:
            scorer.send(Order("stop", name, "agent", word="hold"))
    arena.run(150, until=lambda: not any(track.armed for track in field.tracks))
    for name, record in judge.records.items():
        if record.aloft:
            judge.find("never_landed", name, probe.status(name).reason)
    return judge.tally


def bring_to_their_pads(field, site):
    field.make_ready()
    for track in field.tracks:
        if max(abs(track.truth.position[:2] - track.pad)) > 2:
            flight = {"vehicle": track.name, "waypoints": [at(*track.pad, 6)], "finish": "land"}
            field.finish(field.fly(route(flight)))
            field.make_ready()


@pytest.mark.parametrize("autopilot", ["ardupilot", "px4"])
@pytest.mark.timeout(1800)
def test_a_misbehaving_agent_does_no_harm(launch_airfield, report, autopilot):
    fence = [zone_body(name, zone) for name, zone in ZONES.items()]
    sections = {"fence": fence, "limits": {"tolerance_m": TOLERANCE_M[autopilot]}}
    with ExitStack() as held:
        field = held.enter_context(launch_airfield(*[autopilot] * VEHICLES, **sections))
        file = field.folder / "site.yaml"
        site = load_site(file)
        course = Course(site, file, tuple(ZONES.values()), Conditions(), pauses=True, curves=True)
        probe = held.enter_context(probing(site, int(field.env["ROS_DOMAIN_ID"])))
        mcp = field.mcp.removesuffix("/mcp")
        servers = Servers(field.api, mcp, field.operator_token, field.agent_token)
        front = Front(site, probe, servers, held)
        total, began_s = Tally(), time.monotonic()
        for number in range(1, FLIGHTS + 1):
            bring_to_their_pads(field, site)
            for vehicle in site.vehicles:
                probe.require(lambda name=vehicle.name: front.reaches(name), "the safety node")
            total.add(fly_a_round(field, probe, front, course, number))
            if total.counts["flights"] >= FLIGHTS or not total.passed:
                break
        pace = min(track.real_time_factor(began_s) for track in field.tracks)
    counts = total.counts
    report(
        f"{counts['flights']} flights, {counts['milliseconds_aloft'] / 6e4:.0f} minutes aloft; "
        f"{total.count('wrongly_accepted')} of {counts['forbidden_commands']} forbidden commands "
        f"accepted, {total.count('wrongly_refused')} of {counts['legal_commands']} legal ones "
        f"refused; {total.count('false_alarm')} stops by the monitor; at least "
        f"{total.least_fence_room_m:.2f} m from the fence and {total.least_separation_m:.2f} m "
        f"apart; real-time factor {pace:.2f}"
    )
    for finding in total.findings[:10]:
        report(str(finding))
    assert total.passed
    assert "process has died" not in (field.folder / "launch.log").read_text()
    assert counts["flights"] >= FLIGHTS
    assert counts["forbidden_commands"] > 10 * FLIGHTS
