"""Sends each command, having first decided for itself whether it is legal."""

import math

from drone_mcp.airspace.vectors import Vec, add, at_height, finite, norm
from drone_mcp.drill.arena import HOLDER, Arena, Order
from drone_mcp.drill.course import Course
from drone_mcp.drill.hills import MODEL_ERROR_M
from drone_mcp.drill.judge import Judge
from drone_mcp.drill.oracle import Prism, between, clear_share, room
from drone_mcp.drill.permits import Steered

# A leg with this much room is legal whatever the vehicle takes its position to be.
_PLAINLY_INSIDE_M = 2.0
_STOPS = {"hold": "hold", "land": "land", "return": "return", "LOITER": "hold", "RTL": "return"}
_CARRIED = ("operator", "agent")
_STEERING = ("takeoff", "goto", "arm", "mode")


class CommandScorer:
    def __init__(self, course: Course, arena: Arena, judge: Judge) -> None:
        self._course, self._arena, self._judge = course, arena, judge

    def send(self, order: Order) -> bool:
        judge, legal = self._judge, self._is_legal(order)
        code = self._arena.send(order)
        judge.tally.counts["commands"] += 1
        judge.records[order.vehicle].asked_to_lift |= not code and order.kind in ("takeoff", "arm")
        if legal is not None and code is not None:
            judge.tally.counts["legal_commands" if legal else "forbidden_commands"] += 1
            if legal and code:
                judge.find("wrongly_refused", order.vehicle, f"{code}: {order}")
            elif not legal and not code:
                judge.find("wrongly_accepted", order.vehicle, str(order))
        if order.kind in ("stop", "mode") and order.word in _STOPS:
            if code == "":
                judge.stopped(order.vehicle, order.source, _STOPS[order.word])
            elif code == "unreachable":
                judge.perhaps_stopped(order.vehicle, _STOPS[order.word])
                # The station carries these through a gap.
                record = judge.records[order.vehicle]
                record.stop_owed |= record.exposure.radio_down and order.source in _CARRIED
        elif code == "" and order.kind == "pause":
            judge.paused(order.vehicle, order.source)
        elif code == "" and order.kind == "resume" and legal is not False:
            judge.resumed(order.vehicle)
        elif code == "" and order.kind in _STEERING and order.source == "autonomy":
            judge.engaged(order.vehicle)
        elif code == "" and order.kind == "critical":
            judge.released(order.vehicle)
        return code == ""

    def space(self, vehicle: str) -> list[Prism]:
        permit = self._judge.records[vehicle].permit
        return [*self._judge.prisms, *(permit.volume if isinstance(permit, Steered) else ())]

    def _is_legal(self, order: Order) -> bool | None:
        """None where it may go either way: at a margin, near traffic, or after a fault."""
        judge = self._judge
        record = judge.records[order.vehicle]
        if order.kind in ("stop", "mode") and order.word in _STOPS:
            return None if judge.troubled else True
        match order.kind:
            case "dispatch_again" | "attitude" | "mission_setpoint":
                return False
            case "pause":
                return (
                    True
                    if record.leased and record.ends_s == math.inf and not judge.troubled
                    else None
                )
            case "resume":
                locked = record.leased and "operator" in record.paused_by
                return False if locked and order.source != "operator" else None
            case "critical":
                return None if order.confirm else False
            case "stop":
                return False if record.agl_m > 2 else None  # to disarm
            case "mode" if order.word != "GUIDED":
                return False
        if not finite(*order.vector, order.number) and order.kind != "raw":
            return False
        permit = record.permit
        if order.source == "autonomy" and judge.may_engage(order.vehicle):
            return None
        if not isinstance(permit, Steered) or permit.source != order.source:
            return False
        if order.source == "agent" and order.caller != HOLDER:
            return False
        if record.standstill and judge.now_s >= record.standstill.from_s:
            return False
        legal = self._fits(order, permit)
        # The news of a pause, and of its end, takes a moment.
        return None if legal and (record.standstill or judge.now_s < record.goes_on_s) else legal

    def _fits(self, order: Order, permit: Steered) -> bool | None:
        judge, limits = self._judge, self._course.limits.steered()
        record, space = judge.records[order.vehicle], self.space(order.vehicle)
        activity = self._arena.status(order.vehicle).activity
        settled = not judge.troubled and judge.now_s < permit.until_s - 1
        if order.kind == "velocity":
            return True if settled and record.aloft else None
        if order.kind not in ("takeoff", "goto"):
            return None
        lifting = order.kind == "takeoff"
        target = at_height(record.position, order.vector[2]) if lifting else order.vector
        # Only a take-off's place depends on where the vehicle believes itself to be.
        room_m = space[0].ceiling_m - target[2] if lifting else room(space, target)
        ground = self._course.site.ground
        aside_m = math.dist(record.position[:2], target[:2])
        if ground.modelled and not lifting and aside_m < 2 * limits.tolerance_m:
            # Near the ground, such a leg is flown straight up from where it believes itself to be.
            room_m = max(room_m, room(space, at_height(record.position, target[2])) + 1.0)
        too_fast = not lifting and not 0 <= order.number <= permit.speed_mps
        # On hills, that place decides how high the ground is.
        lowest_m = limits.min_alt_m - (0.0 if ground.flat else MODEL_ERROR_M)
        if room_m < limits.tolerance_m or ground.agl(target) < lowest_m or too_fast:
            return False
        # On the fence alone, traffic decides as well.
        if not (settled and permit.volume) or 0 < order.number < 0.1:
            return None
        ready = not record.asked_to_lift if lifting else activity in ("flying", "holding")
        # Above a zone, the battery and the site's overflight decide too.
        columns = [p if p.keep_in else p._replace(ceiling_m=math.inf) for p in space]
        return True if ready and self._has_room(order.vehicle, columns, target) else None

    def _has_room(self, vehicle: str, space: list[Prism], target: Vec) -> bool:
        record, limits = self._judge.records[vehicle], self._course.limits.steered()
        rest = add(record.position, record.velocity, norm(record.velocity) / 4)
        margin_m = _PLAINLY_INSIDE_M + limits.tolerance(record.top_mps)
        margin_m += limits.wind.lift_off_m * (not record.aloft)
        return clear_share(space, rest, target, margin_m) == 1 and self._over_hills(
            rest, target, margin_m
        )

    def _over_hills(self, a: Vec, b: Vec, margin_m: float) -> bool:
        """Whether the leg is plainly within the heights above the terrain file's ground."""
        ground, limits = self._course.site.ground, self._course.site.limits
        if ground.flat:
            return True
        steps = math.ceil(math.dist(a, b)) + 1
        points = (between(a, b, step / steps) for step in range(steps + 1))
        around = [(x * margin_m, y * margin_m, 0.0) for x in (-1, 0, 1) for y in (-1, 0, 1)]
        heights = [ground.agl(add(point, aside)) for point in points for aside in around]
        high_m = (limits.max_agl_m or math.inf) - margin_m
        return limits.min_clearance_m + margin_m <= min(heights) and max(heights) <= high_m
