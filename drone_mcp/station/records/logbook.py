"""Flights as they are read back. It needs only the database, so it works with the station down."""

import json
from datetime import datetime

import sqlalchemy as sa

from drone_mcp.api.record_views import (
    ClearanceView,
    FlightFigures,
    FlightRecord,
    FlightView,
    FlownSite,
    Incident,
    Straying,
)
from drone_mcp.refusal import Refusal
from drone_mcp.station import audit
from drone_mcp.station.db.store import Store
from drone_mcp.station.db.tables import AuditRow, FlightRow, FlightTrackRow, MissionRow, PlanRow
from drone_mcp.station.missions import samples_of
from drone_mcp.station.records import search, sites
from drone_mcp.station.records.figures import Assessment, assess
from drone_mcp.station.records.flights import ENDINGS, LOST_AFTER_S
from drone_mcp.station.tracks import Sample, points_of
from drone_mcp.station.views import moment

_MOST_INCIDENTS = 200
_OF_A_VEHICLE = ("vehicle.monitor", "vehicle.critical", "vehicle.stop")
_OF_A_MISSION = ("mission.paused", "mission.aborted", "mission.failed")
# A station that dies has logged events for this much longer than it has saved samples.
_UNSAVED_S = 2.5


def newest_first(
    vehicle: str = "",
    mission: str = "",
    since: datetime | None = None,
    until: datetime | None = None,
) -> sa.Select[FlightRow]:
    """A flight counts if any of it lies between the two times."""
    start, end = search.period(since, until)
    query = sa.select(FlightRow).where(FlightRow.last_at >= start, FlightRow.started_at < end)
    if vehicle:
        query = query.filter_by(vehicle=vehicle)
    if mission:
        query = query.where(search.holds(FlightRow.clearances, mission))
    return query.order_by(FlightRow.number.desc())


def find(store: Store, flight_id: str) -> FlightRow:
    with store.read() as session:
        row = session.scalar(sa.select(FlightRow).filter_by(id=flight_id))
    if row is None:
        raise Refusal("unknown_flight", "No flight has this id.", "See `drone-mcp logbook`.")
    return row


def view(store: Store, row: FlightRow) -> FlightView:
    missions = _missions(store, row)
    number, assumed = _site_number(row, missions)
    site = site_of(store, row) if number else None
    found = (
        Assessment.model_validate(row.figures)
        if row.figures
        else assess(store, row, samples(store, row), site)
    )
    clearances = _clearances(store, row, missions, found)
    incidents = [*_incidents(store, row, missions), *found.incidents, *_cuts(row)]
    return FlightView.model_validate(
        {name: getattr(row, name) for name in ("id", "vehicle", "serial_number", "simulated")}
        | {name: getattr(found, name) for name in FlightFigures.model_fields}
        | {
            "site": site.name if site else "",
            "origin": site and site.origin,
            "origin_assumed": assumed,
            "started_at": moment(row.started_at),
            "ended_at": moment(row.last_at) if row.ending else None,
            "ending": row.ending,
            "clearances": clearances,
            "incidents": sorted(incidents, key=lambda incident: incident.at),
        }
    )


def record(store: Store, row: FlightRow) -> FlightRecord:
    missions = _missions(store, row)
    ids = [row.id, *(id_ for mission in missions for id_ in (mission.id, mission.plan_id))]
    about = AuditRow.subject.in_(ids) & AuditRow.vehicle.in_(["", row.vehicle])
    meanwhile = _during(row) & ~AuditRow.action.startswith("flight.")
    with store.read() as session:
        query = sa.select(AuditRow).where(about | meanwhile).order_by(AuditRow.number)
        events = search.named(session, session.scalars(query).all(), subjects=False)
    flown = points_of({row.vehicle: samples(store, row)})
    return FlightRecord(**dict(view(store, row)), flown=flown, events=events)


def site_of(store: Store, row: FlightRow, ground: bool = False) -> FlownSite:
    number, assumed = _site_number(row, _missions(store, row))
    return sites.flown_site(store, number, assumed, row.last_at if row.ending else None, ground)


def samples(store: Store, row: FlightRow) -> list[Sample]:
    if row.ending == "with_mission":
        (mission,) = _missions(store, row)
        # Its track goes on after the mission, and ROS time may have run faster than the wall's.
        cleared_s = max(row.last_at - row.started_at, mission.flown["mission_time_s"])
        return [
            sample._replace(clearance=mission.id if sample.time_s <= cleared_s else "")
            for sample in samples_of(store, mission)[row.vehicle]
        ]
    query = sa.select(FlightTrackRow.samples).filter_by(flight_id=row.id)
    with store.read() as session:
        chunks = session.scalars(query.order_by(FlightTrackRow.number))
        return [Sample(*sample) for chunk in chunks for sample in chunk]


def assess_next(store: Store) -> None:
    """Stores the figures of one flight that has ended, so that listing it costs little."""
    waiting = sa.select(FlightRow).where(FlightRow.ending != "", FlightRow.figures.is_(None))
    with store.read() as session:
        row = session.scalar(waiting.order_by(FlightRow.number.desc()).limit(1))
    if row:
        found = assess(store, row, samples(store, row), site_of(store, row))
        this = sa.update(FlightRow).filter_by(id=row.id)
        with store.write() as session:
            session.execute(this.values(figures=found.model_dump(mode="json")))


def _missions(store: Store, row: FlightRow) -> list[MissionRow]:
    with store.read() as session:
        return list(session.scalars(sa.select(MissionRow).where(MissionRow.id.in_(row.clearances))))


def _site_number(row: FlightRow, missions: list[MissionRow]) -> tuple[int | None, bool]:
    return (missions[0].site, True) if row.ending == "with_mission" else (row.site, False)


def _clearances(
    store: Store, row: FlightRow, missions: list[MissionRow], found: Assessment
) -> list[ClearanceView]:
    by_id = {mission.id: mission for mission in missions}
    with store.read() as session:
        names = search.people(
            session, [*row.clearances.values(), *(m.approved_by for m in missions)]
        )
    views = []
    for mission_id, holder in row.clearances.items():
        fields = {"kind": "fence_only", **dict(found.by_clearance.get(mission_id, Straying()))}
        if mission := by_id.get(mission_id):
            same = ("kind", "name", "approved_by", "dispatched_by", "status")
            fields |= {name: getattr(mission, name) for name in same}
            fields["approver_name"] = names.get(mission.approved_by, "")
        fields |= {"holder": holder, "holder_name": names.get(holder, "")}
        views.append(ClearanceView(mission_id=mission_id, **fields))
    return views


def _during(row: FlightRow) -> sa.ColumnElement[bool]:
    after_s = {"disarmed": 0.0, "with_mission": 0.0, "station_stopped": _UNSAVED_S}
    end = row.last_at + after_s.get(row.ending, LOST_AFTER_S)
    return (AuditRow.vehicle == row.vehicle) & AuditRow.at.between(row.started_at, end)


def _envelope_sources(store: Store, missions: list[MissionRow]) -> list[str]:
    """The site's own nodes steer under their source's name, and not under the proposer's."""
    plan_ids = [mission.plan_id for mission in missions if mission.kind == "envelope"]
    if not plan_ids:
        return []
    with store.read() as session:
        summaries = session.scalars(sa.select(PlanRow.summary).where(PlanRow.id.in_(plan_ids)))
        return [json.loads(summary)["envelope"]["source"] for summary in summaries]


def _incidents(store: Store, row: FlightRow, missions: list[MissionRow]) -> list[Incident]:
    undelivered = (AuditRow.action == "vehicle.refused") & (AuditRow.code == "unreachable")
    own = _during(row) & (AuditRow.action.in_(_OF_A_VEHICLE) | undelivered)
    shared = AuditRow.subject.in_([m.id for m in missions]) & AuditRow.action.in_(_OF_A_MISSION)
    # Whoever steers a flight ends it with a landing.
    sources = [*row.clearances.values(), *_envelope_sources(store, missions)]
    steering = [*row.clearances.values(), *(f"source:{source}" for source in sources)]
    ordinary = (AuditRow.action == "vehicle.stop") & AuditRow.actor.in_(steering)
    query = sa.select(AuditRow).where(own | shared, ~(ordinary & (AuditRow.code != "hold")))
    with store.read() as session:
        return [
            Incident(at=moment(e.at), code=e.code or e.action, actor=e.actor, detail=e.detail)
            for e in session.scalars(query.order_by(AuditRow.number).limit(_MOST_INCIDENTS))
        ]


def _cuts(row: FlightRow) -> list[Incident]:
    """Where the record does not reach from arming to disarming."""
    cuts = []
    if not row.seen_arming and row.ending != "with_mission":
        cuts.append(
            (row.started_at, "found_armed", "It was armed already when it was first heard.")
        )
    if row.ending in ("lost", "station_stopped"):
        cuts.append((row.last_at, row.ending, ENDINGS[row.ending]))
    return [Incident(at=moment(at), code=c, actor=audit.STATION, detail=d) for at, c, d in cuts]
