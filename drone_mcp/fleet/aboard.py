"""A vehicle's side of the radio: it reads the uplink, and writes its status with a receipt."""

import json
import math
from collections.abc import Collection, Iterator
from typing import Any, Protocol

from drone_mcp.airspace.site import Site
from drone_mcp.fleet import uplink
from drone_mcp.fleet.downlink import UNREADABLE, Receipt, StatusWriter
from drone_mcp.fleet.neighbours import Neighbour, claim_from, rounding_m
from drone_mcp.fleet.news import read_bulletin
from drone_mcp.model.lease import Authority, Lease, StopRequest
from drone_mcp.model.status import VehicleStatus
from drone_mcp.safety.traffic import Traffic

# Well before the lease would lapse, or anyone would count as lost.
RELAY_SILENT_S = 0.7
# For so long after a status that says so, the station sends its lease straight to the vehicles.
DIRECT_LEASE_S = 1.0
# Until they are confirmed, details go with three statuses in a row, and then with one in three.
_REPEATS = 3


class Listener(Protocol):
    def lease(self, now_s: float, lease: Lease, age_s: float) -> None: ...

    def authority(self, now_s: float, authority: Authority) -> None: ...


class RadioAboard:
    """A packet that builds on news that it lacks counts as lost, and its receipt asks for them."""

    def __init__(
        self, site: Site, traffic: Traffic, listener: Listener, ours: Collection[str]
    ) -> None:
        """`ours` are the vehicles of this process, which know better of each other."""
        self._site, self._traffic, self._listener, self._ours = site, traffic, listener, ours
        self._writer, self._unchanged = StatusWriter(exact=False), 0
        self._heard_s = -math.inf
        self._confirmed = 0  # the version of our details that the ground has
        self._begin(0)

    def relayed(self, now_s: float) -> bool:
        """If not, its statuses have to reach the rest of the ground without the mission node."""
        return now_s - self._heard_s <= RELAY_SILENT_S

    def pack(self, now_s: float, status: VehicleStatus) -> bytes:
        version = self._writer.version
        confirmed = self.relayed(now_s) and self._confirmed == version
        repeats = self._unchanged < _REPEATS or self._unchanged % _REPEATS == _REPEATS - 1
        known = None if repeats and not confirmed else version
        receipt = Receipt(self._run, self._news, self._claims, self._sequence % 2**16)
        record = self._writer.pack(status, known, receipt)
        self._unchanged = self._unchanged + 1 if self._writer.version == version else 1
        return record

    def hear(self, now_s: float, packet: bytes) -> None:
        try:
            words = self._read(now_s, packet)
        except UNREADABLE:
            self._begin(0)
            return
        # The lease first, so that a stop in it acts before the clock could move anything.
        for word in words:
            if isinstance(word, Authority):
                self._listener.authority(now_s, word)
            else:
                self._listener.lease(now_s, *word)

    def _begin(self, run: int) -> None:
        """A ground that has restarted vouches for nobody whom it has not named again."""
        self._run, self._sequence, self._news, self._claims = run, 0, 0, 0
        self._told: dict[str, Any] = {}
        self._others: dict[str, Neighbour] = {}
        self._vouched: set[str] = set()

    def _read(self, now_s: float, packet: bytes) -> list[tuple[Lease, float] | Authority]:
        run, sequence, version, base, age, flags = uplink.HEAD.unpack_from(packet)
        if run != self._run:
            self._begin(run)
        if sequence <= self._sequence:
            return []
        self._sequence, at = sequence, uplink.HEAD.size
        if base > self._news:
            return []
        if not self.relayed(now_s):
            self._unchanged = 0
        self._heard_s, self._confirmed = now_s, version

        def part() -> bytes:
            nonlocal at
            start = at + uplink.LENGTH.size
            at = start + uplink.LENGTH.unpack_from(packet, at)[0]
            return packet[start:at]

        if flags & uplink.NEWS:
            upto = self._take_news(now_s, part())
            # A far vehicle's details count with its motion, which only a report brings.
            self._news = upto if flags & uplink.REPORT else self._news
        stops = tuple(map(StopRequest._make, json.loads(part()))) if flags & uplink.STOPS else ()
        if flags & uplink.CLAIMS:
            (base,), at = uplink.LENGTH.unpack_from(packet, at), at + uplink.LENGTH.size
            self._take_claims(base, part())
        words: list[tuple[Lease, float] | Authority] = []
        if age != uplink.NO_LEASE:
            flying, paused, wind_mps = self._told[uplink.LEASE_KEY]
            lease = Lease(tuple(flying), tuple(paused), stops, wind_mps)
            words.append((lease, age * uplink.AGE_STEP_S))
        if flags & uplink.CLOCK:
            index, until_s, before_s, rate = uplink.CLOCK_PART.unpack_from(packet, at)
            mission_id, run_id, braking = self._told[uplink.CLOCKS_KEY][index]
            times = until_s - before_s, rate, until_s, braking
            words.append(Authority(mission_id, run_id, sequence, *times))
            at += uplink.CLOCK_PART.size
        if flags & uplink.REPORT:
            statuses = list(self._motions(packet, at))
            self._traffic.vouch_for(now_s, self._vouched)
            for status in statuses:
                self._update(now_s, status, rounding_m(status.velocity))
        return words

    def _take_news(self, now_s: float, data: bytes) -> int:
        upto, entries = read_bulletin(data)
        self._told |= entries
        keys = entries.keys() - {uplink.NAMES_KEY, uplink.LEASE_KEY, uplink.CLOCKS_KEY}
        for name in {key.removesuffix(uplink.RUN_SUFFIX) for key in keys}:
            run_id, details = self._told[name + uplink.RUN_SUFFIX], self._told[name]
            other = self._others[name] = Neighbour(name, run_id, details, self._site)
            if status := other.last_seen():
                self._update(now_s, status, 0.0)
        return upto

    def _take_claims(self, base: int, data: bytes) -> None:
        upto, entries = read_bulletin(data)
        if base <= self._claims < upto:
            self._claims = upto
            for name, entry in entries.items():
                run_id, number, space = claim_from(name, entry)
                if name not in self._ours and not self._traffic.has_claim(name, run_id, number):
                    self._traffic.claim(run_id, number, space)

    def _motions(self, packet: bytes, at: int) -> Iterator[VehicleStatus]:
        while at < len(packet):
            *steps, first, length = uplink.GROUP.unpack_from(packet, at)
            east, north, up = (step * uplink.GROUP_STEP_M for step in steps)
            at += uplink.GROUP.size + length
            if not length:
                status, at = self._other(first).read_unusual(packet, at)
                yield status
            bits = int.from_bytes(packet[at - length : at], "little")
            for index in (8 * first + k for k in range(8 * length) if bits >> k & 1):
                status, at = self._other(index).read_motion(packet, at, (east, north, up))
                yield status

    def _other(self, index: int) -> Neighbour:
        return self._others[self._told[uplink.NAMES_KEY][index]]

    def _update(self, now_s: float, status: VehicleStatus, rounded_m: float) -> None:
        if status.id not in self._ours:
            self._vouched.add(status.id)
            self._traffic.update(now_s, status, rounded_m)
