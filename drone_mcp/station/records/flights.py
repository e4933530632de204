"""Records every vehicle while it is armed, with a mission or without."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa
from sqlalchemy.orm import Session

from drone_mcp.airspace.site import Site
from drone_mcp.api.record_views import Ending
from drone_mcp.model.status import VehicleStatus
from drone_mcp.station import audit
from drone_mcp.station.db.backlog import Backlog
from drone_mcp.station.db.store import Store
from drone_mcp.station.db.tables import FlightRow, FlightTrackRow
from drone_mcp.station.live_fence import LiveFence
from drone_mcp.station.secret import new_id, storable
from drone_mcp.station.tracks import Sampler, is_heard

LOST_AFTER_S = 600.0
ENDINGS: dict[str, str] = {
    "disarmed": "It disarmed.",
    "lost": f"It was still armed when last heard, and then silent for {LOST_AFTER_S:g} s.",
    "station_stopped": "It was still armed when the station stopped recording.",
}


@dataclass
class _Flight:
    id: str
    vehicle: str
    start_s: float
    heard_s: float
    last_at: float
    sampler: Sampler = field(default_factory=Sampler)
    clearances: dict[str, str] = field(default_factory=dict)


class FlightRecorder:
    """Nothing here waits for the database."""

    def __init__(self, store: Store, backlog: Backlog, site: Site, fence: LiveFence) -> None:
        self._store, self._backlog, self._site, self._fence = store, backlog, site, fence
        self._open: dict[str, _Flight] = {}  # by vehicle
        self._ours: set[str] = set()  # ids, until their ending is in the database
        self._disarmed: set[str] = set()
        self._lock = threading.Lock()

    def sample(self, time_s: float, vehicles: Sequence[VehicleStatus]) -> None:
        at = round(self._store.clock(), 3)
        with self._lock:
            for status in vehicles:
                flight = self._open.get(status.id)
                if not is_heard(status):
                    if flight and time_s - flight.heard_s > LOST_AFTER_S:
                        self._end(flight, "lost")
                    continue
                if status.armed and not flight:
                    flight = self._begin(time_s, at, status)
                if flight:
                    flight.heard_s, flight.last_at = time_s, at
                    flight.sampler.add(time_s - flight.start_s, at, status)
                    if status.cleared:
                        flight.clearances.setdefault(status.mission_id, storable(status.holder))
                    if not status.armed:
                        self._end(flight, "disarmed")
            self._disarmed = {s.id for s in vehicles if is_heard(s) and not s.armed}

    def save(self) -> None:
        with self._lock:
            self._save(*self._open.values())

    def stop_recording(self) -> None:
        with self._lock:
            self._disarmed = set()
            for flight in list(self._open.values()):
                self._end(flight, "station_stopped")

    def end_orphans(self, session: Session) -> None:
        """Those of a station that died. One that is still armed goes on as a new flight."""
        for flight_id in session.scalars(sa.select(FlightRow.id).filter_by(ending="")).all():
            if flight_id not in self._ours:
                self._write_ending(session, flight_id, "station_stopped")

    def _begin(self, time_s: float, at: float, status: VehicleStatus) -> _Flight:
        flight = _Flight(new_id("flight"), status.id, time_s, time_s, at)
        self._open[status.id] = flight
        self._ours.add(flight.id)
        serial_number = self._site.vehicle(status.id).serial_number
        row = sa.insert(FlightRow).values(
            id=flight.id,
            vehicle=status.id,
            serial_number=serial_number,
            simulated=status.simulated,
            site=self._fence.site_number,
            started_at=at,
            last_at=at,
            seen_arming=status.id in self._disarmed,
            ending="",
            clearances={status.mission_id: storable(status.holder)} if status.cleared else {},
        )
        detail = f"Serial number {serial_number}." if serial_number else ""

        def write(session: Session) -> None:
            session.execute(row)
            said = audit.STATION, "flight.began", flight.id, detail
            audit.record(self._store, *said, vehicle=flight.vehicle, at=at)

        self._backlog.add(write)
        return flight

    def _save(self, *flights: _Flight) -> None:
        """In two statements, however many they are."""
        taken = [(flight, samples) for flight in flights if (samples := flight.sampler.take())]
        tracks = [{"flight_id": flight.id, "samples": samples} for flight, samples in taken]
        progress = [
            {"flight": flight.id, "last_at": flight.last_at, "clearances": flight.clearances.copy()}
            for flight, _ in taken
        ]

        def write(session: Session) -> None:
            connection = session.connection()
            connection.execute(sa.insert(FlightTrackRow), tracks)
            each = sa.update(FlightRow).where(FlightRow.id == sa.bindparam("flight"))
            connection.execute(each, progress)

        if taken:
            self._backlog.add(write)

    def _end(self, flight: _Flight, ending: Ending) -> None:
        del self._open[flight.vehicle]
        self._save(flight)

        def write(session: Session) -> None:
            self._write_ending(session, flight.id, ending)
            self._store.after_commit(lambda: self._ours.discard(flight.id))

        self._backlog.add(write)

    def _write_ending(self, session: Session, flight_id: str, ending: Ending) -> None:
        # A station that took over meanwhile has ended it, and that stands.
        this = sa.update(FlightRow).filter_by(id=flight_id, ending="").values(ending=ending)
        for vehicle, at in session.execute(
            this.returning(FlightRow.vehicle, FlightRow.last_at)
        ).all():
            said = audit.STATION, "flight.ended", flight_id, ENDINGS[ending]
            audit.record(self._store, *said, vehicle=vehicle, code=ending, at=at)
