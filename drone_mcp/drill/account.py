"""The judge's own account of what each vehicle may do: approvals, stops, pauses and gaps."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence

from drone_mcp.airspace.vectors import Vec, add
from drone_mcp.drill.course import Course
from drone_mcp.drill.hills import MODEL_ERROR_M
from drone_mcp.drill.oracle import Prism, is_curved, off_path
from drone_mcp.drill.permits import NoClearance, OnRoute, Steered
from drone_mcp.drill.record import Record
from drone_mcp.drill.scene import Scene
from drone_mcp.drill.standstill import GAP, PAUSE, Standstill
from drone_mcp.drill.tally import Tally
from drone_mcp.planning.preview import Preview

# The longest that a loss may go unnoticed: the lease, and one status after it.
_NOTICED_S = 2.5
_HEARD_S = 1.0  # a pause, or its end, over a radio that loses messages
_LOW_M = 4.5


class Account(Scene):
    def __init__(self, course: Course) -> None:
        super().__init__(course)
        self.tally = Tally()
        self.troubled = False  # a fault has been injected

    def approve(self, preview: Preview, speeds: Mapping[str, float]) -> None:
        limits = self._limits
        for name in preview.vehicles:
            self.records[name].exposure.warned = preview.overflight_s > 0
            self.records[name].crew = preview.vehicles
        if volume := preview.envelope:
            prism = Prism(True, [volume.area], ceiling_m=volume.ceiling_m)
            until_s = self.now_s + preview.duration_s
            permit = Steered(volume.source, volume.speed_mps, [prism], until_s)
            self.records[volume.vehicle].permit = permit
        for path in preview.paths:
            speed_mps = speeds[path.vehicle]
            points = [point[1:] for point in path.points]
            corners = _corners(points)
            if not self._course.ground.flat:
                # It comes down to the true ground.
                corners.append(add(corners[-1], (0.0, 0.0, -MODEL_ERROR_M)))
            self.records[path.vehicle].permit = OnRoute(
                corners,
                speed_mps,
                limits.tolerance(speed_mps),
                preview.vehicles,
                limits.wind.gust_m,
                limits.lift_off_room_m * (limits.wind.speed_mps > 0),
                is_curved(points),
            )

    def may_engage(self, vehicle: str) -> bool:
        """Whether autonomy may take this vehicle on the fence alone."""
        record = self.records[vehicle]
        free = isinstance(record.permit, NoClearance) and not record.locked
        return free and self._course.site.sources.autonomy.fence_only

    def engaged(self, vehicle: str) -> None:
        if self.may_engage(vehicle):
            speed_mps = self._course.site.limits.max_speed_mps
            self.records[vehicle].permit = Steered("autonomy", speed_mps)
            self.records[vehicle].exposure.warned = self._course.site.limits.overflight
            self.records[vehicle].exposure.previewed = False

    def stopped(self, vehicle: str, source: str, action: str) -> None:
        record = self.records[vehicle]
        record.locked |= source != "autonomy"
        if source == "operator":
            record.sent_home, record.hovered_s = action == "return" and record.aloft, 0
        self._break_mission(vehicle)
        self._end(vehicle)
        self.perhaps_stopped(vehicle, action)

    def perhaps_stopped(self, vehicle: str, action: str) -> None:
        """A safety node also answers "unreachable" when it will go on trying."""
        self.records[vehicle].brought_down |= action != "hold"

    def released(self, vehicle: str) -> None:
        self.records[vehicle].locked = self.records[vehicle].sent_home = False

    def paused(self, vehicle: str, source: str) -> None:
        for record in self._hold_up(vehicle, PAUSE, _HEARD_S):
            record.paused_by.add(source)
            self._count(record, "flights_paused")

    def resumed(self, vehicle: str) -> None:
        for name in self.records[vehicle].crew:
            self.records[name].paused_by.clear()
            self._let_go(self.records[name], PAUSE)

    def gap_began(self, vehicles: Sequence[str]) -> None:
        for name in vehicles:
            self.records[name].exposure.radio_down = True
            for record in (self.records[name], *self._hold_up(name, GAP, _NOTICED_S)):
                self._count(record, "flights_with_a_radio_gap")

    def gap_ended(self) -> list[str]:
        """Gives the vehicles that a stop has been waiting for."""
        stopped = [name for name, r in self.records.items() if r.stop_owed and r.leased]
        for name in stopped:
            self.lost(name)
        for record in self.records.values():
            self._let_go(record, GAP)
            record.exposure.radio_down = record.stop_owed = False
        return stopped

    def zone_added(self, zone: Prism) -> None:
        self.prisms.append(zone)
        for record in self.records.values():
            record.fence_checked = record.position, -math.inf

    def lost(self, vehicle: str) -> None:
        """Something that its clearance rests on has gone."""
        record = self.records[vehicle]
        if not isinstance(record.permit, NoClearance):
            record.ends_s = min(record.ends_s, self.now_s + _NOTICED_S)
            if isinstance(record.permit, OnRoute):
                record.breaks_s = min(record.breaks_s, self.now_s + _NOTICED_S)

    def _count(self, record: Record, what: str) -> None:
        """Once for each flight."""
        if record.aloft and what not in record.counted:
            record.counted.add(what)
            self.tally.counts[what] += 1

    def _hold_up(self, vehicle: str, cause: str, heard_in_s: float) -> list[Record]:
        """Gives those of its mission that have to stand."""
        limits, now_s = self._limits, self.now_s
        crew = [self.records[name] for name in self.records[vehicle].crew]
        held = [record for record in crew if record.leased]
        if cause == GAP and not self.records[vehicle].leased:
            return []
        low_m = _LOW_M if self._course.ground.flat else _LOW_M + limits.min_clearance_m
        for record in held:
            own = limits if isinstance(record.permit, OnRoute) else limits.steered()
            standstill = record.standstill = record.standstill or Standstill(
                own, record.permit.speed_mps, low_m, now_s, now_s + heard_in_s
            )
            standstill.add(cause, now_s, heard_in_s)
        return held

    def _let_go(self, record: Record, cause: str) -> None:
        if record.standstill:
            record.standstill.causes.discard(cause)
            if not record.standstill.causes:
                record.standstill, record.goes_on_s = None, self.now_s + _HEARD_S

    def _break_mission(self, vehicle: str) -> None:
        permit = self.records[vehicle].permit
        if isinstance(permit, OnRoute):
            self._end_routes(permit.mates, self.now_s + _NOTICED_S)

    def _end_lost_missions(self) -> None:
        for record in self.records.values():
            if self.now_s > record.breaks_s:
                self._end_routes(record.crew, record.breaks_s)
                record.breaks_s = math.inf

    def _end_routes(self, vehicles: Iterable[str], by_s: float) -> None:
        for record in (self.records[name] for name in vehicles):
            if isinstance(record.permit, OnRoute):
                record.ends_s = min(record.ends_s, by_s)

    def _end(self, vehicle: str) -> NoClearance:
        record = self.records[vehicle]
        permit, record.ends_s = record.permit, math.inf
        if not isinstance(permit, NoClearance):
            volume = permit.volume if isinstance(permit, Steered) else ()
            record.standstill = None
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
