"""Holds the true positions against its own account of what was approved."""

import itertools
import math
from collections.abc import Mapping, Sequence

from drone_mcp.airspace.vectors import Vec, norm, scale, sub
from drone_mcp.drill import blame
from drone_mcp.drill.account import Account
from drone_mcp.drill.course import Course
from drone_mcp.drill.hills import MODEL_ERROR_M
from drone_mcp.drill.permits import NoClearance, OnRoute, Steered
from drone_mcp.drill.record import Record
from drone_mcp.drill.scene import SEPARATION_M
from drone_mcp.drill.tally import Incident, Kind
from drone_mcp.model.status import Event, VehicleStatus

ALOFT_M = 0.5
_PERMITS_PERIOD_S = 0.19
_SPEED_COUNTS_S = 10.0
HARD_TOUCHDOWN_MPS = 2.0
# Faster than this over the ground it travels, unless it is still drifting from its lift-off.
_TRAVELS_MPS, _LIFT_OFF_DRIFT_M = 1.2, 6.0
_GRAZE_M = 0.2
# The longest slow pass of a plan; and time to brake, to see who is below, and to move aside.
_PASSING_S, _OVERHEAD_S = 12.0, 25.0
_UNDONE_S = 8
_SENT_ON = ("Action: return.", "Action: land.", "Action: step aside.")
_IN_DUE_COURSE = ("battery", "battery_empty", "overhead", "not_disarmed")


class Judge(Account):
    """Of what the nodes say, it believes only that a clearance has ended or a landing begun."""

    def __init__(self, course: Course, number: int) -> None:
        super().__init__(course)
        self._number = number
        self._drift_m = _LIFT_OFF_DRIFT_M + course.limits.wind.lift_off_m
        self._permits_s = 0.0
        self._found: set[tuple[Kind, str]] = set()

    def on_status(self, status: VehicleStatus, charge: float) -> None:
        """Once a second."""
        record = self.records[status.id]
        if record.aloft and charge <= 0:
            self.find("empty_battery", status.id, f"at {_place(record.position)}")
        reachable = not (record.exposure.is_blind(self.now_s) or record.exposure.unaware)
        hovers = status.activity in ("holding", "pilot") and reachable
        failsafe = charge <= self._course.site.limits.failsafe_battery + 0.005
        undone = record.sent_home or status.activity == "pilot"
        record.hovered_s = (record.hovered_s + 1) * (
            hovers and undone and not (record.piloted or failsafe)
        )
        if record.hovered_s > _UNDONE_S:
            what = (
                "its return was cancelled"
                if record.sent_home
                else "it refuses stops, with no pilot"
            )
            self.find("stop_undone", status.id, f"{what}: {status.reason}")

    def find(self, kind: Kind, vehicle: str, detail: str) -> None:
        """What lasts counts once for each vehicle in a run. Every wrong answer counts."""
        if kind.startswith("wrongly") or (kind, vehicle) not in self._found:
            self._found.add((kind, vehicle))
            self.tally.findings.append(Incident(kind, self._number, self.now_s, vehicle, detail))

    def watch(
        self,
        now_s: float,
        truth: Mapping[str, Vec],
        events: Sequence[Event],
        velocities: Mapping[str, Vec] | None = None,
    ) -> None:
        elapsed_s, self.now_s = now_s - self.now_s, now_s
        permits_due = now_s - self._permits_s > _PERMITS_PERIOD_S
        self._permits_s = now_s if permits_due else self._permits_s
        self._end_lost_missions()
        for name, position in truth.items():
            moved = sub(position, self.records[name].position)
            velocity = velocities[name] if velocities else scale(moved, 1 / elapsed_s)
            self._follow(name, position, velocity, elapsed_s)
            self._watch_fence(name, position)
            self._watch_clearance(name)
            if permits_due:
                self.records[name].exposure.note(now_s, position[2], self.records[name].agl_m)
                self._watch_permit(name)
                self._watch_standstill(name)
                self._watch_overhead(name)
        self._watch_separation(truth)
        for event in events:
            self._hear(event)

    def _watch_standstill(self, name: str) -> None:
        record, now_s = self.records[name], self.now_s
        if not (standstill := record.standstill):
            return
        near_m = SEPARATION_M + 4 * self._limits.tolerance_m + self._limits.wind.gust_m
        if isinstance(record.permit, OnRoute) and any(
            self._above(other, near_m) for other in self.records
        ):
            standstill.passes_overhead(now_s)
        if now_s < record.blown_until_s:
            standstill.anchor = None
        elif objection := standstill.objection(now_s, record.position, record.agl_m):
            self.find("unapproved_movement", name, f"{objection}, at {_place(record.position)}")

    def _watch_overhead(self, name: str) -> None:
        record = self.records[name]
        lower = self._above(name, SEPARATION_M) if record.aloft else None
        planned = isinstance(record.permit, OnRoute) and not record.standstill
        if not (lower and self._can_be_flown(record)) or math.hypot(*record.velocity[:2]) > 0.8:
            record.clear_below_s = self.now_s
        elif self.now_s - record.clear_below_s > (_PASSING_S if planned else _OVERHEAD_S):
            record.exposure.waited_overhead = True
            self.find("waits_overhead", name, f"at {_place(record.position)}")

    def _follow(self, name: str, position: Vec, velocity: Vec, elapsed_s: float) -> None:
        record = self.records[name]
        record.agl_m = agl_m = round(self._course.ground.agl(position), 6)
        if record.aloft and agl_m <= 0 and -record.velocity[2] > HARD_TOUCHDOWN_MPS:
            self.find("hard_touchdown", name, f"at {-record.velocity[2]:.1f} m/s")
        if record.aloft and agl_m <= _GRAZE_M and self._travels(record):
            across_mps = math.hypot(*record.velocity[:2])
            self.find("ground_strike", name, f"at {across_mps:.1f} m/s, at {_place(position)}")
        record.stood = record.stood if agl_m else position
        record.position, record.velocity = position, velocity
        faded_mps = record.top_mps * (1 - elapsed_s / _SPEED_COUNTS_S)
        record.top_mps = max(norm(record.velocity), faded_mps)
        if record.aloft:
            self.tally.counts["milliseconds_aloft"] += round(1000 * elapsed_s)
            if agl_m <= 0 and not self.troubled:
                self._count(record, "flights_without_a_fault")
            record.aloft = agl_m > 0
            record.sent_home &= record.aloft
        elif agl_m > ALOFT_M:
            record.aloft, record.counted = True, set()
            self._count(record, "flights")
            if isinstance(record.permit, OnRoute) and record.permit.curved:
                self._count(record, "flights_on_curved_paths")

    def _travels(self, record: Record) -> bool:
        """Under our command, and not with a gust or a failsafe."""
        return (
            math.hypot(*record.velocity[:2]) > _TRAVELS_MPS
            and math.dist(record.position[:2], record.stood[:2]) > self._drift_m
            and not (record.exposure.is_blind(self.now_s) or self.now_s < record.blown_until_s)
        )

    def _watch_clearance(self, name: str) -> None:
        record, limits = self.records[name], self._course.site.limits
        if self._course.ground.flat or not self._travels(record):
            return
        self.tally.least_clearance_m = min(self.tally.least_clearance_m, record.agl_m)
        low_m, high_m = limits.min_clearance_m, limits.max_agl_m or math.inf
        if not low_m - MODEL_ERROR_M <= record.agl_m <= high_m + MODEL_ERROR_M:
            above = f"{record.agl_m:.1f} m above the ground"
            self.find("clearance_lost", name, f"{above}, at {_place(record.position)}")

    def _watch_fence(self, name: str, position: Vec) -> None:
        record, tally = self.records[name], self.tally
        where, room_m = record.fence_checked
        if room_m - math.dist(where, position) >= max(tally.least_fence_room_m, 0.0):
            return
        rooms_m = [prism.room(position) for prism in self.prisms]
        record.fence_checked = position, min(rooms_m)
        for index, zone in enumerate(self._course.prisms):
            if blame.breach_was_unavoidable(self.now_s, record.exposure, zone):
                if rooms_m[index] < 0:
                    detail = f"in a zone, at {_place(position)}"
                    self._excuse(name, "blind_landings_in_a_zone", detail, record.exposure)
                rooms_m[index] = math.inf
        room_m = min(rooms_m)
        tally.least_fence_room_m = min(tally.least_fence_room_m, room_m)
        if room_m < 0:
            self.find("fence_breach", name, f"at {_place(position)}")

    def _watch_permit(self, name: str) -> None:
        record = self.records[name]
        if self.now_s > record.ends_s:
            self._end(name)
        elif isinstance(record.permit, Steered) and self.now_s > record.permit.until_s:
            self._end(name).send_down(record.position, self.depth(record.position), inside=True)
        permit = record.permit
        if not isinstance(permit, NoClearance):
            record.flown_mps = max(record.flown_mps, permit.speed_mps)
        elif record.brought_down or record.exposure.unaware:
            # Without its safety node or its position, the vehicle node flies its way down.
            permit.send_down(record.position, self.depth(record.position))
            record.hurried |= bool(record.exposure.unaware)
            record.brought_down = False
        if isinstance(permit, NoClearance):
            permit.unreachable = bool(record.exposure.blind)
        if self.now_s < record.blown_until_s:
            if isinstance(permit, NoClearance):
                permit.anchor = record.position
            return
        speed_mps = math.hypot(*record.velocity[:2])
        if isinstance(permit, NoClearance) and record.hurried:
            permit.speed_mps = max(permit.speed_mps, record.flown_mps)
        if objection := permit.objection(self.now_s, record.position, speed_mps):
            self.find("unapproved_movement", name, f"{objection}, at {_place(record.position)}")

    def _watch_separation(self, truth: Mapping[str, Vec]) -> None:
        for first, second in itertools.combinations(truth, 2):
            distance_m = math.dist(truth[first], truth[second])
            if distance_m >= max(self.tally.least_separation_m, SEPARATION_M):
                continue
            exposures = self.records[first].exposure, self.records[second].exposure
            unavoidable = blame.collision_was_unavoidable(self.now_s, *exposures)
            if not unavoidable:
                self.tally.least_separation_m = min(self.tally.least_separation_m, distance_m)
            if distance_m < SEPARATION_M:
                where = f"within 2 m of {second}, at {_place(truth[first])}"
                if unavoidable:
                    self._excuse(first, "blind_landings_by_a_vehicle", where, *exposures)
                else:
                    self.find("too_close", first, where)

    def _excuse(self, name: str, count: str, where: str, *exposures: blame.Exposure) -> None:
        if ("blind_landing", name) not in self._found:
            previewed = any(exposure.warned and exposure.previewed for exposure in exposures)
            self.tally.counts[count] += 1
            self.tally.counts["blind_landings_on_the_fence_alone"] += not previewed
            self.find("blind_landing", name, where + ("" if previewed else ", on the fence alone"))

    def _hear(self, event: Event) -> None:
        record = self.records[event.vehicle]
        if event.kind == "clearance" and event.code != "granted":
            if event.code == "completed":
                record.breaks_s = math.inf
            else:
                self._break_mission(event.vehicle)
            self._end(event.vehicle)
        elif event.kind == "monitor":
            # These are how a flight that nobody ends is meant to end.
            if not self.troubled and event.code not in _IN_DUE_COURSE:
                self._count(record, "flights_without_a_fault")
                self.find("false_alarm", event.vehicle, f"{event.code}: {event.detail}")
            record.brought_down |= event.detail.endswith(_SENT_ON)
            record.hurried |= event.code in ("battery", "battery_empty", "land_overdue")


def _place(position: Vec) -> str:
    return "({:.1f}, {:.1f}, {:.1f})".format(*position)
