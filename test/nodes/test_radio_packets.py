"""What crosses the radio again and again: how small it is, and what a loss or a restart does."""

import math
import random
from collections import deque
from dataclasses import replace

import pytest
import shapely

from drone_mcp.airspace.site import default_site
from drone_mcp.airspace.zone import Zone
from drone_mcp.fleet.aboard import RadioAboard
from drone_mcp.fleet.downlink import StatusReader, StatusWriter
from drone_mcp.fleet.uplink import Uplinks
from drone_mcp.model.goal import Goal
from drone_mcp.model.lease import Authority, Lease, StopRequest
from drone_mcp.model.status import VehicleStatus
from drone_mcp.model.vehicle import braking_point
from drone_mcp.motion.reservation import Reservation
from drone_mcp.safety.lost import LOST_S
from drone_mcp.safety.traffic import Traffic

TICK_S = 0.05


def flying(name, position, velocity=(0.0, 2.0, 0.0), **more):
    usual = {"located": True, "armed": True, "activity": "flying", "link_age_s": 0.07}
    usual |= {"mission_id": "m", "way_down": (braking_point(position, velocity),)}
    return VehicleStatus(name, f"run of {name}", 1, True, *position, *velocity, **usual | more)


class Link:
    """The ground, vehicles in a row, and drone1's side of its radio. The others' is not run."""

    def __init__(self, count, apart_m=4.0):
        self.site, self.now_s, self.ticks = default_site(count, "px4"), 0.0, 0
        self.statuses = {
            v.name: flying(v.name, (apart_m * n, 0.0, 10.0))
            for n, v in enumerate(self.site.vehicles)
        }
        self.writers = {name: StatusWriter(exact=True) for name in self.statuses}
        self.given, self.lead_s = Lease(("m",)), 0.8
        self.leases, self.clocks, self.up, self.down = [], [], [], []
        self.loses, self.delay_s, self.queue = lambda: False, 0.0, deque()
        self.restart_ground()
        self.restart_aboard()
        self.run(1.0)

    def restart_ground(self):
        self.ground, self.reader = Traffic(self.site), StatusReader()
        self.uplinks = Uplinks(self.site, self.ground)

    def restart_aboard(self):
        self.aboard = Traffic(self.site)
        self.radio = RadioAboard(self.site, self.aboard, self, ["drone1"])
        self.change("drone1", run_id=f"run at {self.ticks}")

    def lease(self, now_s, lease, age_s):
        self.leases.append((now_s - age_s, lease))

    def authority(self, now_s, authority):
        self.clocks.append(authority)

    def change(self, name, **fields):
        self.statuses[name] = replace(self.statuses[name], **fields)

    def seen(self, name):
        return self.aboard.status(name, self.now_s)

    def run(self, duration_s):
        for record in (self.leases, self.clocks, self.up, self.down):
            record.clear()
        for _ in range(round(duration_s / TICK_S)):
            self.ticks += 1
            now_s = self.now_s = self.ticks * TICK_S
            if self.ticks % 4 == 1:
                self._report(now_s)
            self.clock = Authority("m", "run", 0, now_s, 1.0, now_s + 0.5 + self.lead_s, 1.0)
            for _, packet in self.uplinks.tick(now_s, [(self.clock, list(self.statuses))]):
                self.up.append(packet)
                if not self.loses():
                    self.queue.append((now_s + self.delay_s, packet))
            while self.queue and self.queue[0][0] <= now_s:
                self.radio.hear(now_s, self.queue.popleft()[1])

    def _report(self, now_s):
        self.down.append(self.radio.pack(now_s, self.statuses["drone1"]))
        others = (self.writers[n].pack(s) for n, s in self.statuses.items() if n != "drone1")
        for heard in self.reader.read(b"".join([*others, b"" if self.loses() else self.down[-1]])):
            self.ground.update(now_s, heard.status)
            self.uplinks.hear(now_s, heard)
        if self.given:
            self.uplinks.on_lease(now_s, self.given)


def test_twenty_neighbours_take_two_kilobytes_a_second_both_ways():
    link = Link(21)
    link.run(1.0)
    assert (len(link.up), len(link.down)) == (5, 5)
    assert sum(map(len, link.up + link.down)) < 2000
    assert all(link.seen(name).located for name in list(link.statuses)[1:])


def test_a_packet_does_not_grow_with_the_fleet():
    links = Link(20, apart_m=50), Link(80, apart_m=50)
    for link in links:
        link.run(1.0)
    assert len({max(map(len, link.up)) for link in links}) == 1
    assert links[1].seen("drone80").position == pytest.approx((3950, 0, 10))


def test_an_exact_status_arrives_whole():
    goal = Goal(3, "goto", "é\0", "active", 0.123, "why")
    numbers = {"battery": 0.7, "height_error_m": 0.1, "next_action_in_s": 1.1}
    status = flying("drone1", (0.1, 0.2, 0.3), goal=goal, reason='"\n', **numbers)
    (heard,) = StatusReader().read(StatusWriter(exact=True).pack(status))
    assert heard.status == status
    assert [each.status for each in StatusReader().read(heard.whole)] == [status]


def test_a_status_is_rounded_to_the_safe_side():
    rng, writer, reader = random.Random(1), StatusWriter(exact=False), StatusReader()
    for _ in range(300):
        numbers = {name: rng.random() for name in ("battery", "lag")}
        numbers |= {"authority_s": rng.uniform(0, 3000), "link_age_s": 10 ** rng.uniform(-2, 6)}
        status = flying("drone1", (rng.uniform(-9e3, 9e3), 1.0, 99.9), **numbers)
        ((heard, *_),) = reader.read(writer.pack(status))
        assert 0 <= status.authority_s - heard.authority_s < 1e-3
        assert 0 <= status.battery - heard.battery < 1e-3
        assert 0 <= heard.lag - status.lag < 2e-3
        assert 1 <= heard.link_age_s / status.link_age_s < 1.002
        assert math.dist(heard.position, status.position) < 1e-3


def test_a_status_whose_details_were_lost_or_that_comes_late_is_dropped():
    writer, reader, status = StatusWriter(exact=False), StatusReader(), flying("drone1", (0, 0, 9))
    late = writer.pack(status)
    (first,) = reader.read(writer.pack(status))
    assert list(reader.read(late)) == []
    stopped = replace(status, outcome="aborted")
    writer.pack(stopped, first.version)
    assert list(reader.read(writer.pack(stopped, writer.version))) == []
    assert [h.status.outcome for h in reader.read(writer.pack(stopped, first.version))] == [
        "aborted"
    ]


def test_a_neighbour_is_within_the_room_that_is_added_for_rounding():
    rng, link = random.Random(2), Link(2)
    for _ in range(300):
        far_m, fast_mps = rng.choice([50, 5000, 90_000]), rng.choice([0.1, 7, 30])
        position = rng.uniform(-far_m, far_m), rng.uniform(-far_m, far_m), rng.uniform(1, 150)
        velocity = tuple(rng.uniform(-fast_mps, fast_mps) for _ in range(3))
        rest = braking_point(position, velocity)
        way = tuple(tuple(x + rng.uniform(-3, 3) for x in rest) for _ in range(rng.randrange(3)))
        more = {"way_down": way, "airborne": rng.random() < 0.7, "ground_m": rng.uniform(-1, 1)}
        more |= {"height_error_m": rng.uniform(-5, 5)}
        true = link.statuses["drone2"] = flying("drone2", position, velocity, **more)
        link.run(0.2)
        seen, rounded_m = link.seen("drone2"), link.aboard.rounded_m["drone2"]
        assert math.dist(seen.position, position) < 0.025
        assert math.dist(braking_point(seen.position, seen.velocity), rest) <= rounded_m
        assert rounded_m < 0.2 or math.hypot(*velocity) > 10
        assert (seen.ground_m, seen.height_error_m) == pytest.approx(
            (true.ground_m, true.height_error_m), abs=0.01
        )
        assert seen.link_age_s >= true.link_age_s
        for corner, seen_corner in zip(way, seen.way_down, strict=True):
            assert math.dist(corner[:2], seen_corner[:2]) <= rounded_m
            assert seen_corner[2] > corner[2] - 1e-3


def test_rounding_lets_no_leg_nearer_to_a_neighbour():
    rng, link, blocked = random.Random(3), Link(2), 0
    for _ in range(300):
        position = rng.uniform(0, 1), rng.uniform(0, 1), 10.0
        link.statuses["drone2"] = flying("drone2", position, (rng.uniform(0, 9), 0.0, 0.0))
        link.run(0.2)
        link.now_s -= 3 * TICK_S
        ahead_m = braking_point(position, link.statuses["drone2"].velocity)[0] + 3.99
        leg = (ahead_m, -20, 10), (ahead_m, 20, 10)
        assert link.ground.in_the_way("drone1", link.now_s, *leg, 1.0)
        blocked += bool(link.aboard.in_the_way("drone1", link.now_s, *leg, 1.0))
    assert blocked == 300


@pytest.mark.parametrize("change", [{"claim_number": 1}, {"outcome": "aborted"}])
@pytest.mark.parametrize("lost_s", [0, 0.2, 1.6])
def test_news_of_a_far_vehicle_comes_with_the_first_report_that_arrives(change, lost_s):
    link = Link(80, apart_m=50)
    link.lead_s = 0.4  # so that packets with the clock alone come between the reports
    link.change("drone80", **change)
    link.loses = lambda: True
    link.run(lost_s / 2)
    link.loses = lambda: False
    link.run(0.25)
    assert vars(link.seen("drone80")).items() >= change.items()


def test_news_that_waits_in_a_queue_is_not_sent_again_and_again():
    link = Link(21)
    link.run(0.2)
    (usual,), link.delay_s = link.up, 1.5
    link.change("drone2", activity="holding")
    link.run(2.0)
    assert sum(len(packet) > len(usual) for packet in link.up) == 3
    assert link.seen("drone2").activity == "holding"


def test_nor_are_details_whose_confirmation_waits_in_it():
    link = Link(2)
    for step in range(12):
        link.delay_s = step / 10
        link.run(0.2)
    (usual,) = link.down
    link.change("drone1", activity="holding")
    link.run(1.0)
    assert [len(record) > len(usual) for record in link.down] == [True] * 3 + [False] * 2


def test_news_that_is_lost_every_time_is_asked_for_again():
    link = Link(3)
    link.change("drone2", outcome="aborted")
    link.delay_s = math.inf
    link.run(1.0)
    link.delay_s = 0.0
    link.queue.clear()
    link.run(0.2)
    assert link.clocks == [], "a packet that builds on what was lost is of no use"
    link.run(0.2)
    assert (link.seen("drone2").outcome, len(link.clocks)) == ("aborted", 1)


def test_a_lost_vehicle_is_reported_at_once_and_then_costs_nothing():
    link = Link(3)
    del link.statuses["drone3"]
    link.run(LOST_S + 0.25)
    lost = link.seen("drone3")
    assert link.aboard.lost_space(lost).blocks((8, 5, 5), (8, 5, 5), 1)
    assert (lost.paused, link.aboard.out_of_control("drone1", link.now_s)) == ("link", [])
    link.run(link.site.limits.land_after_s / 2 - LOST_S)
    assert [s.id for s in link.aboard.out_of_control("drone1", link.now_s)] == ["drone3"]
    link.run(1.0)
    link.run(0.2)
    pair = Link(2)
    assert len(link.up[0]) == len(pair.up[-1])


def test_a_ground_that_restarts_vouches_only_for_those_that_it_hears():
    link = Link(3)
    del link.statuses["drone3"]
    link.restart_ground()
    link.run(LOST_S + 1.5)
    assert [link.seen(name).located for name in ("drone2", "drone3")] == [True, False]


def test_a_safety_node_that_restarts_is_told_everything_again():
    link = Link(40, apart_m=50)
    link.uplinks.on_claim("run of drone40", 1, Reservation("drone40", ((0, 0, 5), (9, 0, 5))))
    link.run(0.4)
    link.restart_aboard()
    link.run(0.6)
    assert all(link.seen(name).located for name in list(link.statuses)[1:])
    assert link.aboard.has_claim("drone40", "run of drone40", 1)
    assert link.leases


def test_long_claims_arrive_over_a_lossy_link_and_hold_what_was_claimed():
    rng, link, claimed = random.Random(4), Link(21), {}
    for name in list(link.statuses)[1:]:
        path = tuple(tuple(rng.uniform(0, 500) for _ in range(3)) for _ in range(80))
        claimed[name] = Reservation(name, path, None, 1.234)
    claimed["drone2"] = Reservation("drone2", volume=Zone("v", "keep_in", shapely.box(0, 0, 9, 9)))
    for name, space in claimed.items():
        link.change(name, claim_number=1)
        link.uplinks.on_claim(link.statuses[name].run_id, 1, space)
    link.loses = lambda: rng.random() < 0.2
    link.run(6.0)
    link.loses = lambda: False
    link.run(0.2)
    heard = {space.vehicle: space for space in link.aboard.claims(link.now_s)}
    assert heard.pop("drone2").volume.to_json() == claimed.pop("drone2").volume.to_json()
    for name, space in claimed.items():
        off_m = max(map(math.dist, space.path, heard[name].path))
        assert space.radius_m + off_m <= heard[name].radius_m < space.radius_m + 0.02


def test_a_claim_leaves_at_the_next_tick_and_a_long_one_only_once():
    rng, link = random.Random(5), Link(2)
    path = tuple(tuple(rng.uniform(0, 500) for _ in range(3)) for _ in range(80))
    link.run(TICK_S)
    link.uplinks.on_claim("run of drone2", 1, Reservation("drone2", path))
    link.run(TICK_S)
    assert link.aboard.has_claim("drone2", "run of drone2", 1)
    link.uplinks.on_claim("run of drone2", 2, Reservation("drone2", path))
    link.loses = lambda: True
    link.run(1.0)
    assert sum(len(packet) > 400 for packet in link.up) == 1


def test_the_lease_counts_from_when_the_station_gave_it():
    link = Link(2)
    given_s, link.given = link.leases[-1][0], None
    link.run(4.0)
    assert max(at_s for at_s, _ in link.leases) <= given_s + 1e-9


def test_a_stop_goes_at_once_and_only_to_its_vehicle():
    link = Link(2)
    link.run(TICK_S)
    stops = [StopRequest(name, "land", "agent", "é", "why", True, "m") for name in link.statuses]
    link.uplinks.on_lease(link.now_s, Lease(("m",), ("m",), tuple(stops), 3.5))
    link.run(TICK_S)
    assert [lease for _, lease in link.leases] == [Lease(("m",), ("m",), (stops[0],), 3.5)]


@pytest.mark.parametrize(("lead_s", "per_second"), [(0.8, 5), (0.4, 10)])
def test_the_clock_comes_twice_as_often_while_its_authority_is_short(lead_s, per_second):
    link = Link(2)
    link.lead_s = lead_s
    link.run(0.2)
    link.run(1.0)
    assert len(link.clocks) == per_second


def test_authority_that_a_pause_takes_back_goes_at_once_and_exactly():
    link = Link(2)
    link.run(TICK_S)
    link.lead_s = 1 / 7
    link.run(TICK_S)
    (heard,) = link.clocks
    assert heard._replace(sequence=0, time_s=link.clock.time_s) == link.clock
    assert heard.time_s == pytest.approx(link.clock.time_s, abs=1e-3)


def test_bytes_that_are_cut_short_or_not_ours_stop_neither_side():
    rng, link = random.Random(6), Link(3)
    link.restart_ground()
    link.run(1.4)
    for packet in (link.up[0], link.down[0], rng.randbytes(200)):
        for end in range(len(packet)):
            link.radio.hear(link.now_s, packet[:end])
            assert list(StatusReader().read(packet[:end])) == []
    link.run(1.4)
    assert link.clocks[-1].until_s > link.now_s
    assert link.seen("drone3").located
