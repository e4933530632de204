"""The ground's side of the radio: one packet to each vehicle, with its clock, lease and traffic.

A packet is HEAD and then the parts that its flags name, in their order. Motion fills the rest.
"""

import json
import math
import secrets
import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from drone_mcp.airspace.site import Site
from drone_mcp.airspace.vectors import Vec
from drone_mcp.fleet import neighbours
from drone_mcp.fleet.downlink import Heard, Receipt
from drone_mcp.fleet.news import News
from drone_mcp.fleet.relay import FAR_PER_REPORT, RELAY_PERIOD_S, reach_of
from drone_mcp.model.lease import Authority, Lease
from drone_mcp.motion.reservation import Reservation
from drone_mcp.safety.traffic import Traffic

# The ground's run, the sequence, the version of the vehicle's details that the ground has, the
# number of the news that the packet builds on, the lease's age, and the flags.
HEAD = struct.Struct("<IIIIBB")
REPORT, NEWS, STOPS, CLAIMS, CLOCK = 1, 2, 4, 8, 16
LENGTH = struct.Struct("<I")
# Which of the news's clocks it is, its limit, how far it is before that, and its rate.
CLOCK_PART = struct.Struct("<Bdfe")
# So many records follow, of vehicles near this point. With none, one unusual record does.
GROUP = struct.Struct("<B3h")
GROUP_STEP_M = 2.0
AGE_STEP_S, NO_LEASE = 0.01, 255
# No vehicle's name has a space.
LEASE_KEY, CLOCKS_KEY = " lease", " clocks"

# With less authority than this before it has to brake, a vehicle gets the clock twice as often.
_SHORT_S = 0.5
# Before compression. More claims than fit in one packet follow at the next tick.
_CLAIMS_PER_PACKET = 2500
# Fewer bytes than this are repeated until confirmed, and more only once they are seen to be lost.
_WORTH_REPEATING = 200
_SLACK_S = 0.02


@dataclass
class _Listener:
    version: int = 0
    news: int = 0
    claims: int | None = None  # None until it has heard this run
    claims_sent: int = 0
    claims_packet: int = 0


class Uplinks:
    """It sends to each vehicle that it has had a receipt from."""

    def __init__(self, site: Site, traffic: Traffic) -> None:
        self._site, self._traffic, self._reach_m = site, traffic, reach_of(site.limits)
        self._indices = {vehicle.name: bytes([n]) for n, vehicle in enumerate(site.vehicles)}
        self._run, self._sequence, self._turn = secrets.randbits(32), 0, 0
        self._listeners: dict[str, _Listener] = {}
        self._runs: dict[str, str] = {}  # of each safety node that was ever heard
        self._news, self._claims = News(), News(_CLAIMS_PER_PACKET)
        self._lease, self._leased_s, self._lease_changed = Lease(), -math.inf, False
        self._reported_s = -math.inf
        self._clocks_sent: dict[str, tuple[float, float]] = {}  # when, and with which limit
        self._motions = _Motions([], self._reach_m)

    def hear(self, heard: Heard) -> None:
        """Once its status is in the traffic."""
        name, receipt = heard.status.id, heard.receipt
        if name in self._indices:
            self._runs[name] = heard.status.run_id
            if receipt is None:
                self._listeners.pop(name, None)
            else:
                listener = self._listeners.get(name) or _Listener()
                self._listeners[name], listener.version = listener, heard.version
                self._confirm(listener, receipt)

    def on_lease(self, now_s: float, lease: Lease) -> None:
        self._lease_changed |= lease != self._lease
        self._lease, self._leased_s = lease, now_s
        self._news.tell(LEASE_KEY, [lease.mission_ids, lease.paused_ids, lease.wind_mps])

    def on_claim(self, run_id: str, number: int, space: Reservation) -> None:
        self._claims.tell(space.vehicle, neighbours.claim_entry(run_id, number, space))

    def tick(
        self, now_s: float, clocks: Sequence[tuple[Authority, Sequence[str]]]
    ) -> Iterator[tuple[str, bytes]]:
        """Reports go five times a second. What cannot wait for the next goes at once."""
        if not self._listeners:
            return
        report = now_s - self._reported_s > RELAY_PERIOD_S - _SLACK_S
        to_all, self._lease_changed = report or self._lease_changed, False
        self._news.tell(CLOCKS_KEY, [[a.mission_id, a.run_id, a.braking] for a, _ in clocks])
        parts, urgent = self._clock_parts(now_s, clocks, to_all)
        due = [
            (name, listener)
            for name, listener in self._listeners.items()
            if to_all or name in urgent or self._is_owed_claims(listener)
        ]
        if report:
            self._reported_s = now_s
            self._look(now_s)
        self._sequence += bool(due)
        age = math.ceil(min((now_s - self._leased_s) / AGE_STEP_S, NO_LEASE))
        for name, listener in due:
            yield name, self._packet(name, listener, age, parts.get(name, b""), report)

    def _confirm(self, listener: _Listener, receipt: Receipt) -> None:
        if receipt.run != self._run:
            listener.news, listener.claims, listener.claims_sent = 0, None, 0
            return
        listener.news, listener.claims = receipt.news, receipt.claims
        heard_since = (receipt.packet - listener.claims_packet) % 2**16 < 2**15
        if heard_since or receipt.claims > listener.claims_sent:
            listener.claims_sent = receipt.claims

    def _is_owed_claims(self, listener: _Listener) -> bool:
        return listener.claims is not None and listener.claims_sent < self._claims.latest

    def _clock_parts(
        self, now_s: float, clocks: Sequence[tuple[Authority, Sequence[str]]], to_all: bool
    ) -> tuple[dict[str, bytes], set[str]]:
        """Each vehicle's, and those whose clock cannot wait."""
        parts: dict[str, bytes] = {}
        urgent: set[str] = set()
        before, self._clocks_sent = self._clocks_sent, {}
        for index, (clock, vehicles) in enumerate(clocks):
            sent_s, until_s = sent = before.get(clock.mission_id, (-math.inf, 0.0))
            halt_s = clock.time_s + clock.rate**2 / (2 * clock.braking)
            short = until_s - halt_s < _SHORT_S and now_s - sent_s > RELAY_PERIOD_S / 2 - _SLACK_S
            if to_all or clock.until_s < until_s or (short and clock.until_s > until_s):
                urgent.update(vehicles)
                sent = now_s, clock.until_s
            self._clocks_sent[clock.mission_id] = sent
            part = CLOCK_PART.pack(index, clock.until_s, clock.until_s - clock.time_s, clock.rate)
            parts |= dict.fromkeys(vehicles, part)
        return parts, urgent

    def _look(self, now_s: float) -> None:
        site, traffic, located = self._site, self._traffic, []
        for name, run_id in self._runs.items():
            status = traffic.status(name, now_s)
            self._news.tell(name, neighbours.details_of(status, run_id, site))
            position = traffic.position_now(status, now_s)
            record, usual = b"", True
            if status.located:
                packed = neighbours.pack_motion(status, position, site)
                usual = packed is not None and max(map(abs, position)) < 2**15
                record = self._indices[name] + (
                    packed if packed and usual else neighbours.pack_unusual(status, position)
                )
            located.append((name, position, record, usual))
        self._motions = _Motions(located, self._reach_m, self._turn)
        self._turn += FAR_PER_REPORT

    def _packet(
        self, name: str, listener: _Listener, age: int, clock: bytes, report: bool
    ) -> bytes:
        flags = REPORT * report
        parts: list[bytes] = []
        news = self._news.since(listener.news)
        if news.data:
            flags |= NEWS
            parts += LENGTH.pack(len(news.data)), news.data
        if stops := [stop for stop in self._lease.stops if stop.vehicle == name]:
            flags, text = flags | STOPS, json.dumps(stops, separators=(",", ":")).encode()
            parts += LENGTH.pack(len(text)), text
        if claims := self._claims_for(listener):
            flags |= CLAIMS
            parts.append(claims)
        if clock:
            flags |= CLOCK
            parts.append(clock)
        head = HEAD.pack(self._run, self._sequence, listener.version, listener.news, age, flags)
        motions = self._motions.report(name, news.keys) if report else b""
        return b"".join((head, *parts, motions))

    def _claims_for(self, listener: _Listener) -> bytes:
        if listener.claims in (None, self._claims.latest):
            return b""
        start = listener.claims or 0
        if len(self._claims.since(start).data) > _WORTH_REPEATING:
            start = listener.claims_sent
        bulletin = self._claims.since(start)
        if bulletin.upto > listener.claims_sent:
            listener.claims_sent, listener.claims_packet = bulletin.upto, self._sequence
        data = bulletin.data
        return data and LENGTH.pack(start) + LENGTH.pack(len(data)) + data


class _Motions:
    """Every vehicle's record is packed once, whoever gets it."""

    def __init__(
        self, vehicles: list[tuple[str, Vec, bytes, bool]], reach_m: float, turn: int = 0
    ) -> None:
        """Each with its position, its record (none while not located) and whether it is usual."""
        self._rows = {name: row for row, (name, *_) in enumerate(vehicles)}
        self._records = [record for _, _, record, _ in vehicles]
        places = np.array([position for _, position, _, _ in vehicles]).reshape(-1, 3)
        steps = np.nan_to_num(places / GROUP_STEP_M).round().clip(-(2**14), 2**14).astype(int)
        self._points = steps.tolist()
        self._alone = [
            record and (GROUP.pack(1, *point) if usual else GROUP.pack(0, 0, 0, 0)) + record
            for point, (_, _, record, usual) in zip(self._points, vehicles, strict=True)
        ]
        east, north, up = (np.abs(axis[:, None] - axis) for axis in places.T)
        near = east**2 + north**2 < reach_m**2
        np.fill_diagonal(near, False)
        usual = np.array([bool(record) and usual for _, _, record, usual in vehicles], bool)
        fits = usual & (np.maximum(np.maximum(east, north), up) < neighbours.NEAR_M)
        self._together, self._apart = near & fits, near & ~fits
        self._in_turn = {(turn + k) % len(vehicles) for k in range(FAR_PER_REPORT) if vehicles}

    def report(self, listener: str, with_news: Iterable[str]) -> bytes:
        """Its neighbours, whoever has news, and a few of the rest."""
        row = self._rows[listener]
        together = self._together[row].nonzero()[0].tolist()
        others = self._in_turn.union(
            self._apart[row].nonzero()[0].tolist(), (self._rows.get(key, row) for key in with_news)
        )
        parts = [self._alone[other] for other in others.difference(together, (row,))]
        if together:
            parts.append(GROUP.pack(len(together), *self._points[row]))
            parts += map(self._records.__getitem__, together)
        return b"".join(parts)
