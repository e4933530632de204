"""Stands in for the companion computers of the vehicles in `only`, on the real topics and services.

Each takes its clearance, claims its path, flies it exactly by its own copy of the clock, and
sends its own status. To stay cheap, it skips what it is told of the others, and checks nothing.
"""

import secrets
import time
from functools import lru_cache, partial

from drone_mcp import msg, srv
from drone_mcp.fleet.aboard import RadioAboard
from drone_mcp.fleet.news import read_bulletin
from drone_mcp.fleet.relay import RELAY_PERIOD_S
from drone_mcp.fleet.uplink import CLOCKS_KEY, LEASE_KEY
from drone_mcp.model.goal import Goal
from drone_mcp.model.status import VehicleStatus, Verdict
from drone_mcp.model.vehicle import braking_point
from drone_mcp.motion.reservation import Reservation
from drone_mcp.ros import convert, packets, topics
from drone_mcp.ros.runtime import run
from drone_mcp.ros.safety_client import SERVICES
from drone_mcp.safety import tiers
from drone_mcp.safety.authority import ClockAboard
from drone_mcp.safety.lease import LEASE_S
from drone_mcp.safety.traffic import Traffic

# Real ones do not report in step, so these take turns.
TURNS = 20


@lru_cache(maxsize=256)
def skimmed(bulletin):
    """All get the same ones, so each is read once."""
    upto, entries = read_bulletin(bulletin)
    return upto, {key: entries[key] for key in (LEASE_KEY, CLOCKS_KEY) if key in entries}


class Deaf(RadioAboard):
    def _take_news(self, now_s, data):
        upto, entries = skimmed(data)
        self._told |= entries
        return upto

    def _take_claims(self, base, data):
        if base <= self._claims:
            self._claims = max(self._claims, skimmed(data)[0])

    def _motions(self, packet, at):
        return ()


class Companion:
    def __init__(self, runtime, vehicle, traffic, claims):
        self._runtime, self._name, self._claims = runtime, vehicle.name, claims
        self.radio = Deaf(runtime.site, traffic, self, ())
        self._flight = self._clock = None
        self._leased_s = self._stepped_s = -LEASE_S
        self._position, self._velocity = vehicle.pad, (0.0, 0.0, 0.0)
        self._said = {"run_id": secrets.token_hex(8), "epoch": 0, "claim_number": 0}
        self._said |= {"located": True, "airborne": False, "ready": True, "not_ready_reason": ""}
        self._said |= {"activity": "parked", "battery": 1.0, "link_age_s": 0.07, "simulated": True}
        self._said |= {"fence_digest": runtime.site.fence.digest, "height_error_m": 0.0}
        packets.subscribe(
            runtime,
            topics.uplink(vehicle.name),
            lambda packet: self.radio.hear(runtime.now(), packet),
            topics.STREAM,
        )
        serve = runtime.node.create_service
        serve(srv.Grant, topics.grant(vehicle.name), partial(self._answer, self._grant))
        for source in ("operator", "agent"):
            for name in tiers.offered(source, vehicle):
                act = self._stop if name == "stop" else lambda _: Verdict("tier", "A stand-in.")
                full_name = topics.of_source(vehicle.name, source, name)
                serve(SERVICES[name], full_name, partial(self._answer, act))

    def lease(self, now_s, lease, age_s):
        self._leased_s = now_s - age_s

    def authority(self, now_s, authority):
        if self._flight and authority.mission_id == self._said["mission_id"]:
            self._clock.hear(now_s, authority)

    def report(self, now_s):
        elapsed_s, self._stepped_s = now_s - self._stepped_s, now_s
        if self._flight and self._clock.until_s > 0:
            self._fly(now_s, elapsed_s)
        (east_m, north_m, alt_m), (east_mps, north_mps, up_mps) = self._position, self._velocity
        way = (braking_point(self._position, self._velocity),) * self._said["airborne"]
        status = VehicleStatus(
            self._name,
            **self._said,
            east_m=east_m,
            north_m=north_m,
            alt_m=alt_m,
            east_mps=east_mps,
            north_mps=north_mps,
            up_mps=up_mps,
            way_down=way,
            hears_station=now_s - self._leased_s < LEASE_S,
        )
        return self.radio.pack(now_s, status)

    def _fly(self, now_s, elapsed_s):
        trajectory, aboard, clock = self._flight.trajectory, self._clock, self._clock.clock
        at_rest = trajectory.segment_at(clock.time_s).pace_mps == 0
        for _ in range(2):
            aboard.advance(now_s, elapsed_s / 2, 0.0, trajectory.duration_s, at_rest)
        self._position, velocity, _ = trajectory.at(clock.time_s)
        self._velocity = tuple(clock.rate * each for each in velocity)
        lifting = clock.time_s < (self._flight.lift_end_s or 0.0) - 0.01
        self._said |= {"mission_time_s": clock.time_s, "authority_s": aboard.confirmed_s}
        self._said |= {"activity": "taking_off" if lifting else "flying"}
        self._said |= {"armed": True, "airborne": True}
        if clock.time_s >= trajectory.duration_s - 0.01:
            self._end("completed")

    def _answer(self, act, request, response):
        response.verdict = convert.verdict_message(act(request) or Verdict())
        return response

    def _grant(self, request):
        said, flight = self._said, convert.grant_from(request).approved
        top_mps = max(segment.pace_mps for segment in flight.trajectory.segments)
        self._flight, self._clock = flight, ClockAboard(top_mps, 0.0)
        said |= {"mission_id": request.mission_id, "holder": request.holder, "outcome": ""}
        said |= {"epoch": said["epoch"] + 1, "claim_number": said["epoch"] + 1}
        said |= {"mission_time_s": 0.0, "authority_s": 0.0}
        said |= {"goal": Goal(said["epoch"], "route", request.holder, "active")}
        space = Reservation.of_flight(flight, self._runtime.site.limits)
        self._claims.publish(convert.claim_message(space, said["run_id"], said["claim_number"]))

    def _stop(self, _request):
        if self._flight:
            self._end("aborted")

    def _end(self, outcome):
        self._flight, self._velocity = None, (0.0, 0.0, 0.0)
        self._said |= {"outcome": outcome, "activity": "holding", "claim_number": 0}
        self._said |= {"epoch": self._said["epoch"] + 1}


def count_whole_statuses(runtime, vehicle):
    """What the release sent to this vehicle, which is still there for whoever subscribes."""
    sizes = []

    def count(raw):
        sizes.append((time.time(), len(raw)))
        if len(sizes) % 5 == 0:
            runtime.write_state("traffic.json", sizes)

    topic = topics.traffic(vehicle)
    runtime.node.create_subscription(msg.FleetStatus, topic, count, topics.STREAM, raw=True)


def serve(runtime):
    node, traffic = runtime.node, Traffic(runtime.site)
    if watched := runtime.parameter("watch", ""):
        count_whole_statuses(runtime, watched)
    claims = node.create_publisher(msg.Claim, topics.CLAIMS, topics.SHARED_LATCHED)
    to_all, to_mission_node = (
        packets.publisher(runtime, topic) for topic in (topics.PACKED_STATUS, topics.DOWNLINK)
    )
    companions = [Companion(runtime, vehicle, traffic, claims) for vehicle in runtime.vehicles]
    due_s = [runtime.now() + RELAY_PERIOD_S * turn / TURNS for turn in range(TURNS)]

    def report():
        now_s = runtime.now()
        for turn in range(TURNS):
            if now_s >= due_s[turn]:
                due_s[turn] += RELAY_PERIOD_S * (1 + (now_s - due_s[turn]) // RELAY_PERIOD_S)
                for each in companions[turn::TURNS]:
                    (to_mission_node if each.radio.relayed(now_s) else to_all)(each.report(now_s))

    node.create_timer(RELAY_PERIOD_S / TURNS, report)
    runtime.spin()


if __name__ == "__main__":
    run("stand_in", serve, follow_clock=False)
