"""Missions under way, in memory, and the record of every mission, in the database."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from drone_mcp.api.schemas import AuditEntry, MissionView, TrackPoint
from drone_mcp.fleet.pause import Pause
from drone_mcp.model.status import Outcome, VehicleStatus
from drone_mcp.motion.reservation import Reservation
from drone_mcp.refusal import Refusal
from drone_mcp.station import audit
from drone_mcp.station.db.backlog import Backlog
from drone_mcp.station.db.store import Store
from drone_mcp.station.db.tables import AuditRow, MissionRow, TrackRow
from drone_mcp.station.metrics import Metrics
from drone_mcp.station.records.search import named
from drone_mcp.station.revision import Revision
from drone_mcp.station.secret import redact, storable
from drone_mcp.station.tracks import Recording, Sample, points_of
from drone_mcp.station.views import moment

# A stopped mission's vehicles are still recorded while they brake and come down, up to this long.
_AFTERMATH_S = 600.0


@dataclass
class LiveMission:
    row: MissionRow  # detached, and ahead of the database
    spaces: Sequence[Reservation]
    recording: Recording
    recorded: bool = False  # nothing more will be added
    aftermath_start_s: float | None = None
    pause: Pause | None = None
    in_gap: bool = False  # a vehicle waits for its link
    stopped_alone: frozenset[str] = frozenset()
    # By vehicle: who last sent it a stop from this station, and whose stop it first reported.
    stops_sent: dict[str, str] = field(default_factory=dict)
    stops_reported: dict[str, str] = field(default_factory=dict)

    @property
    def crew(self) -> list[str]:
        return [name for name in self.row.vehicles if name not in self.stopped_alone]

    def still_flies(self, status: VehicleStatus) -> bool:
        """Also just after the dispatch, when its status may not name this mission yet."""
        ended = status.mission_id == self.row.id and status.outcome
        return status.id in self.row.vehicles and status.id not in self.stopped_alone and not ended

    def follow(self, vehicles: Sequence[VehicleStatus]) -> bool:
        """Whether that changed anything. One that was stopped alone claims its own space."""
        own = [status for status in vehicles if status.mission_id == self.row.id]
        before = self.in_gap, self.stopped_alone
        self.in_gap = any(status.paused == "link" and status.cleared for status in own)
        self.stopped_alone |= {status.id for status in own if status.alone and status.outcome}
        self.spaces = [space for space in self.spaces if space.vehicle not in self.stopped_alone]
        return before != (self.in_gap, self.stopped_alone)

    def stopper(self) -> str:
        """Whose stop aborted it. The vehicle's report of that may arrive after the ending."""
        if self.row.status != "aborted":
            return ""
        vehicle, _, why = self.row.reason.partition(": ")
        sent, reported = self.stops_sent.get(vehicle), self.stops_reported.copy()
        if sent and vehicle not in reported and f" by {sent}" in why:
            return sent
        return reported.get(vehicle) or next(iter(reported.values()), "")

    def figures(self) -> dict[str, Any]:
        stopped_by = self.row.flown.get("stopped_by") or self.stopper()
        return self.row.flown | self.recording.figures() | {"stopped_by": stopped_by}


class Missions:
    """Ending a mission never waits for the database: memory leads, and the backlog follows."""

    def __init__(
        self, store: Store, backlog: Backlog, revision: Revision, metrics: Metrics
    ) -> None:
        self._store = store
        self._backlog = backlog
        self._revision = revision
        self._metrics = metrics
        self._live: dict[str, LiveMission] = {}
        self._changing = threading.Lock()  # never held while waiting for anything

    def begin(self, row: MissionRow, spaces: Sequence[Reservation]) -> None:
        self._live[row.id] = LiveMission(row, spaces, Recording(row.id, row.vehicles))
        self._revision.advance()

    def flying(self) -> list[LiveMission]:
        return [live for live in self._live.copy().values() if live.row.status == "flying"]

    def under_way(self, mission_id: str) -> LiveMission | None:
        live = self._live.get(mission_id)
        return live if live and live.row.status == "flying" else None

    def in_memory(self, mission_id: str) -> MissionRow | None:
        live = self._live.get(mission_id)
        return live.row if live else None

    def get(self, mission_id: str) -> MissionRow:
        return self.in_memory(mission_id) or stored_mission(self._store, mission_id)

    def expect_stop(self, vehicles: Sequence[str], caller: str) -> None:
        for live in self.flying():
            live.stops_sent.update(dict.fromkeys(vehicles, caller))

    def confirm_stop(self, vehicle: str, caller: str) -> None:
        for live in self._live.copy().values():
            if vehicle in live.row.vehicles:
                live.stops_reported.setdefault(vehicle, storable(caller))

    def end(self, mission_id: str, outcome: Outcome, reason: str, by: str = audit.STATION) -> None:
        """The first ending counts."""
        with self._changing:
            live = self._live.get(mission_id)
            if live is None or live.row.status != "flying":
                return
            row = live.row
            row.reason, row.ended_at = redact(storable(reason)), self._store.clock()
            row.status = outcome
            if outcome == "aborted":
                stopper = live.stopper() if by == audit.STATION else by
                row.flown, by = row.flown | {"stopped_by": stopper}, stopper or by
            self._backlog.add(partial(self._write_ending, row, by, live.figures()))
            self._save_track(live)
        self._metrics.missions_ended.labels(outcome).inc()
        self._revision.advance()

    def fail_orphans(self, session: Session) -> None:
        """Nothing resumes: with no station to renew their leases, the vehicles hold, then land."""
        flying = sa.select(MissionRow).where(MissionRow.status == "flying")
        for row in session.scalars(flying).all():
            if row.id not in self._live:
                row.status, row.ended_at = "failed", self._store.clock()
                row.reason = "The station stopped while it was flying."
                audit.record(self._store, audit.STATION, "mission.failed", row.id, row.reason)

    def sample(self, time_s: float, vehicles: Sequence[VehicleStatus]) -> None:
        at = round(self._store.clock(), 3)
        for live in self._live.copy().values():
            if live.recorded:
                continue
            if live.row.status == "flying":
                live.recording.add(time_s, vehicles, at)
                if live.follow(vehicles):
                    self._revision.advance()
                continue
            own = [status for status in vehicles if status.id in live.row.vehicles]
            if live.aftermath_start_s is None:
                live.aftermath_start_s = time_s
            moved_on = any(status.cleared and status.mission_id != live.row.id for status in own)
            if not moved_on:
                live.recording.add(time_s, vehicles, at)
            overdue = time_s - live.aftermath_start_s > _AFTERMATH_S
            live.recorded = moved_on or overdue or not any(status.airborne for status in own)

    def save_tracks(self) -> None:
        with self._changing:
            for live in self._live.copy().values():
                finished = live.recorded
                self._save_track(live)
                if finished:
                    self._backlog.add(partial(self._forget, live.row.id))

    def figures(self, row: MissionRow) -> dict[str, Any]:
        live = self._live.get(row.id)
        return live.figures() if live else row.flown

    def view(self, row: MissionRow) -> MissionView:
        live = self._live.get(row.id)
        row, flown = live.row if live else row, self.figures(row)
        more = _under_way(live) if live and row.status == "flying" else {}
        return mission_view(row, flown, **more)

    def events(self, row: MissionRow, most: int) -> list[AuditEntry]:
        return events_of(self._store, row, most)

    def flown(self, row: MissionRow) -> dict[str, list[TrackPoint]]:
        self.save_tracks()
        self._backlog.drain(2.0)
        tracks: dict[str, list[TrackPoint]] = {vehicle: [] for vehicle in row.vehicles}
        query = sa.select(TrackRow.points).where(TrackRow.mission_id == row.id)
        with self._store.read() as session:
            for chunk in session.scalars(query.order_by(TrackRow.number)):
                for vehicle, points in chunk.items():
                    tracks[vehicle] += map(tuple, points)
        return tracks

    def _save_track(self, live: LiveMission) -> None:
        samples, figures = live.recording.take_samples(), live.figures()
        this = sa.update(MissionRow).where(MissionRow.id == live.row.id)

        def write(session: Session) -> None:
            session.add(
                TrackRow(mission_id=live.row.id, points=points_of(samples), samples=samples)
            )
            session.execute(this.values(flown=figures))

        if samples:
            self._backlog.add(write)

    def _write_ending(
        self, row: MissionRow, by: str, flown: dict[str, Any], session: Session
    ) -> None:
        # A station that took over meanwhile has marked it failed, and that stands.
        this = sa.update(MissionRow).where(MissionRow.id == row.id, MissionRow.status == "flying")
        ending = this.values(
            status=row.status, reason=row.reason, ended_at=row.ended_at, flown=flown
        )
        if session.scalar(ending.returning(MissionRow.id)):
            action = f"mission.{row.status}"
            audit.record(self._store, by, action, row.id, row.reason, at=row.ended_at)
            self._store.after_commit(self._revision.advance)

    def _forget(self, mission_id: str, session: Session) -> None:
        if live := self._live.get(mission_id):
            this = sa.update(MissionRow).where(MissionRow.id == mission_id)
            # A request that took the row from memory may still be reading it.
            live.row.flown = live.figures()
            session.execute(this.values(flown=live.row.flown))
            self._store.after_commit(lambda: self._live.pop(mission_id, None))


def stored_mission(store: Store, mission_id: str) -> MissionRow:
    with store.read() as session:
        row = session.scalar(sa.select(MissionRow).where(MissionRow.id == mission_id))
    if row is None:
        raise Refusal(
            "unknown_mission", "No mission has this id.", "Use the id that dispatch returned."
        )
    return row


def mission_view(row: MissionRow, flown: dict[str, Any], **more: Any) -> MissionView:
    same = ("id", "status", "reason", "plan_id", "name", "kind", "vehicles", "holder")
    fields = {name: getattr(row, name) for name in (*same, "approved_by", "dispatched_by")}
    time_s = flown.get("mission_time_s", 0.0)
    share = min(time_s / row.duration_s, 1.0) if row.duration_s else 0.0
    return MissionView(
        **fields,
        started_at=moment(row.started_at),
        ended_at=moment(row.ended_at) if row.ended_at else None,
        duration_s=row.duration_s,
        mission_time_s=time_s,
        progress=1.0 if row.status == "completed" else round(share, 3),
        closest_approach=flown.get("closest_approach"),
        max_tracking_error_m=flown.get("max_tracking_error_m", 0.0),
        partial=flown.get("partial", False),
        stopped_by=flown.get("stopped_by", ""),
        **more,
    )


def events_of(store: Store, row: MissionRow, most: int | None = None) -> list[AuditEntry]:
    query = sa.select(AuditRow).where(AuditRow.subject.in_([row.id, row.plan_id]))
    with store.read() as session:
        newest = session.scalars(query.order_by(AuditRow.number.desc()).limit(most)).all()
        return named(session, newest[::-1], subjects=False)


def samples_of(store: Store, row: MissionRow) -> dict[str, list[Sample]]:
    tracks: dict[str, list[Sample]] = {vehicle: [] for vehicle in row.vehicles}
    query = sa.select(TrackRow).where(TrackRow.mission_id == row.id)
    with store.read() as session:
        for chunk in session.scalars(query.order_by(TrackRow.number)):
            for vehicle, samples in (chunk.samples or chunk.points).items():
                tracks[vehicle] += (Sample(*sample) for sample in samples)
    return tracks


def _under_way(live: LiveMission) -> dict[str, Any]:
    fields: dict[str, Any] = {"stopped_alone": sorted(live.stopped_alone)}
    if pause := live.pause:
        asked = {"paused_by": pause.by, "pause_reason": pause.reason}
        cause = "operator" if pause.by_operator else "asked"
        return fields | asked | {"paused": True, "pause_cause": cause}
    return fields | ({"paused": True, "pause_cause": "link"} if live.in_gap else {})
