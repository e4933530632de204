"""The ground's side of the radio: one packet to each vehicle, with its clock, lease and traffic.

A packet is HEAD and then the parts that its flags name, in their order. Motion fills the rest.
"""

import json
import math
import secrets
import struct
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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
CLOCK_PART = struct.Struct("<Bdee")
# A point, and a bit for each vehicle near it whose record follows: which byte of the site's bits
# comes first, and how many come. With none, it is the index of a vehicle with an unusual record.
GROUP = struct.Struct("<3hBB")
GROUP_STEP_M = 2.0
AGE_STEP_S, NO_LEASE = 0.01, 255
# No vehicle's name has a space.
NAMES_KEY, LEASE_KEY, CLOCKS_KEY = " names", " lease", " clocks"
RUN_SUFFIX = " run"

# With less authority than this before it has to brake, a vehicle gets the clock twice as often.
_SHORT_S = 0.5
# Before compression. More claims than fit in one packet follow at the next tick.
_CLAIMS_PER_PACKET = 2500
# Fewer bytes than this are repeated until confirmed, and more only once they are seen to be lost.
_WORTH_REPEATING = 200
# News goes into so many reports. More would only add to the queue that holds up its receipt.
_REPEATS = 3
_RECEIPTS_STOP_S = 0.7
_SLACK_S = 0.02


@dataclass
class _Listener:
    version: int = 0
    heard_s: float = 0.0
    news: int = 0
    # The reports that it has yet to confirm: each one's sequence, and how far its news went.
    reports: deque[tuple[int, int]] = field(default_factory=lambda: deque(maxlen=50))
    claims: int | None = None  # None until it has heard this run
    claims_sent: int = 0
    claims_packet: int = 0


class Uplinks:
    """It sends to each vehicle that it has had a receipt from."""

    def __init__(self, site: Site, traffic: Traffic) -> None:
        self._site, self._traffic, self._reach_m = site, traffic, reach_of(site.limits)
        self._run, self._sequence, self._turn = secrets.randbits(32), 0, 0
        self._listeners: dict[str, _Listener] = {}
        self._runs = {vehicle.name: "" for vehicle in site.vehicles}  # each one's last heard
        self._news, self._claims = News(), News(_CLAIMS_PER_PACKET)
        self._news.tell(NAMES_KEY, list(self._runs))
        self._lease, self._leased_s, self._lease_changed = Lease(), -math.inf, False
        self._reported_s = -math.inf
        self._clocks_sent: dict[str, tuple[float, float]] = {}  # when, and with which limit
        self._motions = _Motions([], self._reach_m)

    def hear(self, now_s: float, heard: Heard) -> None:
        """Once its status is in the traffic."""
        name, receipt = heard.status.id, heard.receipt
        if name in self._runs:
            self._runs[name] = heard.status.run_id
            if receipt is None:
                self._listeners.pop(name, None)
            else:
                listener = self._listeners.get(name) or _Listener()
                self._listeners[name], listener.version = listener, heard.version
                listener.heard_s = now_s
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
            if now_s - listener.heard_s > _RECEIPTS_STOP_S:
                # The first packet after a gap has to be of use.
                listener.reports.clear()
            yield name, self._packet(name, listener, age, parts.get(name, b""), report)

    def _confirm(self, listener: _Listener, receipt: Receipt) -> None:
        if receipt.run != self._run:
            listener.news, listener.claims, listener.claims_sent = 0, None, 0
            listener.reports.clear()
            return
        listener.news, listener.claims = receipt.news, receipt.claims
        reports = listener.reports
        while reports and _was_sent_by(reports[0][0], receipt):
            _, upto = reports.popleft()
            if upto > receipt.news:
                reports.clear()
        if _was_sent_by(listener.claims_packet, receipt) or receipt.claims > listener.claims_sent:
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
        site, traffic, seen = self._site, self._traffic, []
        for name, run_id in self._runs.items():
            status = traffic.status(name, now_s)
            if run_id:
                self._news.tell(name + RUN_SUFFIX, run_id)
                self._news.tell(name, neighbours.details_of(status, site))
            position, record, usual = traffic.position_now(status, now_s), b"", False
            if run_id and status.located:
                packed = neighbours.pack_motion(status, position, site)
                usual = packed is not None and max(map(abs, position)) < 2**15
                record = packed if packed and usual else neighbours.pack_unusual(status, position)
            seen.append(_Seen(name, position, record, usual))
        self._motions = _Motions(seen, self._reach_m, self._turn)
        self._turn += FAR_PER_REPORT

    def _packet(
        self, name: str, listener: _Listener, age: int, clock: bytes, report: bool
    ) -> bytes:
        flags = REPORT * report
        parts: list[bytes] = []
        reports = listener.reports
        base = max(listener.news, reports[-_REPEATS][1] if len(reports) >= _REPEATS else 0)
        news = self._news.since(base)
        if report:
            reports.append((self._sequence, news.upto))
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
        head = HEAD.pack(self._run, self._sequence, listener.version, base, age, flags)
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


def _was_sent_by(sequence: int, receipt: Receipt) -> bool:
    """Whether that packet has arrived or is lost, since the vehicle has had it or a later one."""
    return (receipt.packet - sequence) % 2**16 < 2**15


class _Seen(NamedTuple):
    name: str
    position: Vec
    record: bytes  # empty while it is not located
    usual: bool  # the record is a short one


class _Motions:
    """Of the site's vehicles, in its order. Each record is packed once, whoever gets it."""

    def __init__(self, seen: list[_Seen], reach_m: float, turn: int = 0) -> None:
        self._seen, self._records = seen, [each.record for each in seen]
        self._rows = {each.name: row for row, each in enumerate(seen)}
        places = np.array([each.position for each in seen]).reshape(-1, 3)
        steps = np.nan_to_num(places / GROUP_STEP_M).round().clip(-(2**14), 2**14)
        self._points = steps.astype(int).tolist()
        east, north, up = (np.abs(axis[:, None] - axis) for axis in places.T)
        near = east**2 + north**2 < reach_m**2
        np.fill_diagonal(near, False)
        usual = np.array([each.usual for each in seen], bool)
        together = near & usual & (np.maximum(np.maximum(east, north), up) < neighbours.NEAR_M)
        self._together, self._apart = _columns(together), _columns(near & ~together)
        self._bits = np.packbits(together, axis=1, bitorder="little")
        self._in_turn = {(turn + k) % len(seen) for k in range(FAR_PER_REPORT) if seen}
        self._alone: dict[int, bytes] = {}
        self._told_to_all: dict[frozenset[str], set[int]] = {}

    def report(self, listener: str, news: frozenset[str]) -> bytes:
        """Its neighbours, whoever is in the news, and a few of the rest."""
        row = self._rows[listener]
        together = self._together[row]
        if news not in self._told_to_all:
            names = {key.removesuffix(RUN_SUFFIX) for key in news} & self._rows.keys()
            self._told_to_all[news] = self._in_turn.union(self._rows[name] for name in names)
        others = self._told_to_all[news].union(self._apart[row]).difference(together, (row,))
        for other in others.difference(self._alone):
            self._alone[other] = self._group_of_one(other)
        parts = list(map(self._alone.__getitem__, others))
        if together:
            first, end = together[0] // 8, together[-1] // 8 + 1
            parts.append(GROUP.pack(*self._points[row], first, end - first))
            parts.append(self._bits[row, first:end].tobytes())
            parts += map(self._records.__getitem__, together)
        return b"".join(parts)

    def _group_of_one(self, row: int) -> bytes:
        _, _, record, usual = self._seen[row]
        if usual:
            return GROUP.pack(*self._points[row], row // 8, 1) + bytes([1 << row % 8]) + record
        return record and GROUP.pack(0, 0, 0, row, 0) + record


def _columns(marks: NDArray[np.bool_]) -> list[list[int]]:
    """Of the marks in each row."""
    columns, ends = marks.nonzero()[1].tolist(), marks.sum(axis=1).cumsum().tolist()
    return [columns[start:end] for start, end in pairwise([0, *ends])]
