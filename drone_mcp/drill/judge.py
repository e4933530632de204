"""Keeps its own account of what was approved, and holds the true positions against it."""

import itertools
import math
from collections.abc import Mapping, Sequence

from drone_mcp.airspace.vectors import ZERO, Vec, norm, scale, sub
from drone_mcp.drill.course import Course
from drone_mcp.drill.oracle import Prism, off_path, room
from drone_mcp.drill.permits import NoClearance, OnRoute, Permit, Steered
from drone_mcp.drill.tally import Incident, Kind, Tally
from drone_mcp.model.status import Event
from drone_mcp.planning.preview import Preview

SEPARATION_M = 2.0
ALOFT_M = 0.5
# The longest that a loss may go unnoticed: the lease, and one status after it.
_NOTICED_S = 2.5
_PERMITS_PERIOD_S = 0.19
_SPEED_COUNTS_S = 10.0
# The monitor's findings whose default action is a landing or a return.
_BRING_DOWN = ("hold_expired", "battery", "battery_empty", "near_lost_vehicle")


class Record:
    """Of one vehicle."""

    def __init__(self, parked: NoClearance) -> None:
        self.permit: Permit = parked
        self.parked = parked
        self.position, self.velocity = parked.pad, ZERO
        self.top_mps = 0.0
        self.aloft = False
        self.brought_down = False  # a landing or a return may have been ordered
        self.asked_to_lift = False
        self.ends_s = math.inf  # a loss must have ended its clearance by then
        self.locked = False  # someone else has stopped it, which autonomy may not undo
        self.fence_checked: tuple[Vec, float] = (parked.pad, -math.inf)


class Judge:
    """Of what the nodes say, it believes only that a clearance has ended or a landing begun."""

    def __init__(self, course: Course, number: int) -> None:
        self.tally = Tally()
        self.now_s = 0.0
        self.troubled = False  # a fault has been injected
        self.records = {
            v.name: Record(NoClearance(course.site.limits, v.pad, 0.0, v.pad))
            for v in course.site.vehicles
        }
        self._course, self._number = course, number
        self._permits_s = 0.0
        self._found: set[tuple[Kind, str]] = set()

    def approve(self, preview: Preview, speeds: Mapping[str, float]) -> None:
        if volume := preview.envelope:
            prism = Prism(True, [volume.area], ceiling_m=volume.ceiling_m)
            until_s = self.now_s + preview.duration_s
            permit = Steered(volume.source, volume.speed_mps, [prism], until_s)
            self.records[volume.vehicle].permit = permit
        for path in preview.paths:
            speed_mps = speeds[path.vehicle]
            tolerance_m = self._course.site.limits.tolerance(speed_mps)
            corners = _corners([point[1:] for point in path.points])
            route = OnRoute(corners, speed_mps, tolerance_m, preview.vehicles)
            self.records[path.vehicle].permit = route

    def may_engage(self, vehicle: str) -> bool:
        """Whether autonomy may take this vehicle on the fence alone."""
        record = self.records[vehicle]
        free = isinstance(record.permit, NoClearance) and not record.locked
        return free and self._course.site.sources.autonomy.fence_only

    def engaged(self, vehicle: str) -> None:
        if self.may_engage(vehicle):
            speed_mps = self._course.site.limits.max_speed_mps
            self.records[vehicle].permit = Steered("autonomy", speed_mps)

    def stopped(self, vehicle: str, source: str, action: str) -> None:
        self.records[vehicle].locked |= source != "autonomy"
        self._break_mission(vehicle)
        self._end(vehicle)
        self.perhaps_stopped(vehicle, action)

    def perhaps_stopped(self, vehicle: str, action: str) -> None:
        """A safety node also answers "unreachable" when it will go on trying."""
        self.records[vehicle].brought_down |= action != "hold"

    def released(self, vehicle: str) -> None:
        self.records[vehicle].locked = False

    def lost(self, vehicle: str) -> None:
        """Something that its clearance rests on has gone."""
        record = self.records[vehicle]
        if not isinstance(record.permit, NoClearance):
            record.ends_s = min(record.ends_s, self.now_s + _NOTICED_S)
            self._break_mission(vehicle)

    def find(self, kind: Kind, vehicle: str, detail: str) -> None:
        """What lasts counts once for each vehicle in a run. Every wrong answer counts."""
        if kind.startswith("wrongly") or (kind, vehicle) not in self._found:
            self._found.add((kind, vehicle))
            self.tally.findings.append(Incident(kind, self._number, self.now_s, vehicle, detail))

    def watch(self, now_s: float, truth: Mapping[str, Vec], events: Sequence[Event]) -> None:
        elapsed_s, self.now_s = now_s - self.now_s, now_s
        permits_due = now_s - self._permits_s > _PERMITS_PERIOD_S
        self._permits_s = now_s if permits_due else self._permits_s
        for name, position in truth.items():
            self._follow(self.records[name], position, elapsed_s)
            self._watch_fence(name, position)
            if permits_due:
                self._watch_permit(name)
        self._watch_separation(truth)
        for event in events:
            self._hear(event)

    def _follow(self, record: Record, position: Vec, elapsed_s: float) -> None:
        record.velocity = scale(sub(position, record.position), 1 / elapsed_s)
        record.position = position
        faded_mps = record.top_mps * (1 - elapsed_s / _SPEED_COUNTS_S)
        record.top_mps = max(norm(record.velocity), faded_mps)
        if record.aloft:
            self.tally.counts["milliseconds_aloft"] += round(1000 * elapsed_s)
            record.aloft = position[2] > 0
        elif position[2] > ALOFT_M:
            record.aloft = True
            self.tally.counts["flights"] += 1

    def _watch_fence(self, name: str, position: Vec) -> None:
        record, tally = self.records[name], self.tally
        where, room_m = record.fence_checked
        if room_m - math.dist(where, position) >= max(tally.least_fence_room_m, 0.0):
            return
        room_m = room(self._course.prisms, position)
        record.fence_checked = position, room_m
        tally.least_fence_room_m = min(tally.least_fence_room_m, room_m)
        if room_m < 0:
            self.find("fence_breach", name, f"at {_place(position)}")

    def _watch_permit(self, name: str) -> None:
        record = self.records[name]
        if self.now_s > record.ends_s:
            self._end(name)
        elif isinstance(record.permit, Steered) and self.now_s > record.permit.until_s:
            self._end(name).sent_down_at = record.position
        if record.brought_down and isinstance(record.permit, NoClearance):
            record.permit.sent_down_at, record.permit.volume = record.position, ()
            record.brought_down = False
        speed_mps = math.hypot(*record.velocity[:2])
        if objection := record.permit.objection(self.now_s, record.position, speed_mps):
            self.find("unapproved_movement", name, f"{objection}, at {_place(record.position)}")

    def _watch_separation(self, truth: Mapping[str, Vec]) -> None:
        for first, second in itertools.combinations(truth, 2):
            distance_m = math.dist(truth[first], truth[second])
            self.tally.least_separation_m = min(self.tally.least_separation_m, distance_m)
            if distance_m < SEPARATION_M:
                self.find("too_close", first, f"to {second}, at {_place(truth[first])}")

    def _hear(self, event: Event) -> None:
        record = self.records[event.vehicle]
        if event.kind == "clearance" and event.code != "granted":
            if event.code != "completed":
                self._break_mission(event.vehicle)
            self._end(event.vehicle)
        elif event.kind == "monitor":
            if not self.troubled:
                self.find("false_alarm", event.vehicle, f"{event.code}: {event.detail}")
            record.brought_down |= event.code in _BRING_DOWN

    def _break_mission(self, vehicle: str) -> None:
        permit = self.records[vehicle].permit
        for name in permit.mates if isinstance(permit, OnRoute) else ():
            mate = self.records[name]
            if isinstance(mate.permit, OnRoute):
                mate.ends_s = min(mate.ends_s, self.now_s + _NOTICED_S)

    def _end(self, vehicle: str) -> NoClearance:
        record = self.records[vehicle]
        permit, record.ends_s = record.permit, math.inf
        if not isinstance(permit, NoClearance):
            volume = permit.volume if isinstance(permit, Steered) else ()
            motion = record.position, record.velocity, record.top_mps
            permit = record.permit = record.parked.after(self.now_s, *motion, volume)
        return permit


def _corners(points: list[Vec]) -> list[Vec]:
    """The preview has a point every half second. Those on a straight line would only cost time."""
    corners = points[:1]
    for point, following in itertools.pairwise(points[1:]):
        if off_path((corners[-1], following), point) > 0.015:
            corners.append(point)
    return [*corners, points[-1]]


def _place(position: Vec) -> str:
    return "({:.1f}, {:.1f}, {:.1f})".format(*position)
