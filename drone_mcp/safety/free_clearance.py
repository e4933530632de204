"""A clearance to steer freely: inside an approved envelope, or on the fence alone."""

import math
from collections.abc import Callable

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.vectors import Vec, at_height, norm
from drone_mcp.model.status import Verdict
from drone_mcp.model.vehicle import SETTLE_S, braking
from drone_mcp.motion.clearance import clears_ground
from drone_mcp.motion.drift import short_of_room
from drone_mcp.motion.flight import HANDOVER_ALT_M, LIFT_S, Envelope
from drone_mcp.motion.ground import dead_ends
from drone_mcp.motion.legs import CREEP_MPS, least_margin
from drone_mcp.motion.reservation import Reservation
from drone_mcp.motion.trajectory import Trajectory, wait
from drone_mcp.refusal import Refusal
from drone_mcp.safety import heights, maneuvers
from drone_mcp.safety.clearance import Clearance
from drone_mcp.safety.clock import rate_for
from drone_mcp.safety.control import VehicleControl
from drone_mcp.safety.maneuvers import Steps
from drone_mcp.safety.states import Request, Trigger
from drone_mcp.safety.targets import Target
from drone_mcp.safety.velocity_limiter import VelocityLimiter
from drone_mcp.safety.way_down import no_way_down, require_way_down

# On the fence alone, a clearance that has not left the ground by then is given up.
_UNUSED_S = 30.0
# A target is flown as it arrives, up to 50 a second. The tick fills in for a slower stream.
_FASTEST_STREAM_S, _SLOWEST_STREAM_S = 0.02, 0.07
# An autopilot swings back from braking. Sent straight on, it makes that up above the leg's speed.
_SETTLES_FROM_MPS = 1.0


class FreeClearance(Clearance):
    def __init__(
        self,
        control: VehicleControl,
        mission_id: str,
        source: str,
        holder: str,
        envelope: Envelope | None,
        check: Callable[["FreeClearance"], object] | None = None,
    ) -> None:
        """`check` may still refuse it, before anything is claimed or sent."""
        super().__init__(control, mission_id, source, holder)
        self.leased = envelope is not None
        self._envelope = envelope
        self._speed_mps = envelope.speed_mps if envelope else control.limits.max_speed_mps
        self._began_s = control.now_s
        self._limiter: VelocityLimiter | None = None
        self._limited_s = self._answered_s = -math.inf
        self._leg: Trajectory | None = None
        self._armed_by_us = False
        self._space = self._dead_ends = control.fence
        self.check_fence()
        if check:
            check(self)
        if envelope:
            control.claim(Reservation.of_envelope(envelope))
        if control.airborne:
            self._begin("holding", maneuvers.hover(control, control.position))

    @property
    def space(self) -> Fence:
        return self._space

    def check_fence(self) -> None:
        control, envelope = self._control, self._envelope
        fence = control.fence.intersection(Fence([envelope.volume])) if envelope else control.fence
        self._space = control.limits.flyable(fence)
        self._dead_ends = dead_ends(control.fence, control.limits)
        if self._speed_mps > control.limits.max_speed_mps:
            raise Refusal("too_fast", "The envelope's speed is above the site's limit.")
        position, velocity, _ = control.reference
        ahead = control.limits.stopping_point(position, velocity)
        self._require_inside(position, ahead, control.limits.tolerance_m, "The vehicle")
        if self._leg and self.activity in ("taking_off", "flying"):
            self._require_inside(position, self._leg.end, control.limits.tolerance_m, "Its leg")
            # Its speeds were chosen for the old fence.
            if self.activity == "flying":
                self.goto(self._leg.end, self._leg.segments[-1].pace_mps or None, None)

    def tick(self) -> None:
        control, envelope = self._control, self._envelope
        self.time_s = control.now_s - self._began_s
        lasts_s = envelope.duration_s if envelope else math.inf if control.airborne else _UNUSED_S
        if self.time_s > lasts_s and not self.completed:
            self.ending = Request(Trigger.TIME_UP, outcome="completed", reason="Its time is up.")
            self._begin("landing", iter(()))
        super().tick()

    def stand_by(self) -> None:
        control, state = self._control, self._control.state
        at_rest = control.taken_up and state.phase == "ground" and not state.armed
        if self.activity == "parked" and at_rest:
            self._require_ready()
            self._armed_by_us = False
            control.order("stand_by")

    def arm(self) -> None:
        if self.activity == "parked":
            self._require_ready()
            self._armed_by_us = True
            self._control.order("arm")

    def takeoff(self, alt_m: float) -> Verdict:
        control = self._control
        climb = self._leg = self.climb_to(alt_m)
        ground = heights.lift_off_point(control)
        self._claim_leg((ground, at_height(ground, alt_m)), control.limits.vertical_speed_mps)
        self._begin("taking_off", self._take_off(climb))
        return Verdict(distance_m=alt_m - ground[2], eta_s=LIFT_S + climb.duration_s)

    def climb_to(self, alt_m: float) -> Trajectory:
        """All of a take-off's checks. It changes nothing."""
        control = self._control
        if self.activity != "parked":
            raise Refusal("already_airborne", "It has taken off already.", "Use goto.")
        self._require_ready()
        ground = heights.lift_off_point(control)
        top = at_height(ground, alt_m)
        handover = at_height(ground, min(alt_m, ground[2] + HANDOVER_ALT_M))
        speed_mps = min(self._speed_mps, control.limits.vertical_speed_mps)
        self._checked_leg(ground, top, speed_mps)
        self._require_room_to_lift(ground)
        return self._checked_leg(handover, top, speed_mps)

    def goto(self, target: Vec, speed_mps: float | None, yaw_rad: float | None) -> Verdict:
        control = self._control
        trajectory, top_mps = self.way_to(target, speed_mps)
        self._leg, self._limiter = trajectory, None
        self._claim_leg(trajectory.path, top_mps)
        control.yaw_rad = control.yaw_rad if yaw_rad is None else yaw_rad
        self._begin("flying", self._arrive(trajectory))
        return Verdict(distance_m=trajectory.length_m, eta_s=trajectory.duration_s)

    def way_to(self, target: Vec, speed_mps: float | None) -> tuple[Trajectory, float]:
        """All of a go-to's checks, with its top speed. It changes nothing."""
        control = self._control
        self._require_up()
        default_mps = self._speed_mps if self._envelope else control.limits.cruise_speed_mps
        speed_mps = speed_mps or default_mps
        if not 0.1 <= speed_mps <= self._speed_mps:
            raise Refusal(
                "too_fast" if speed_mps > self._speed_mps else "invalid_number",
                f"{speed_mps:g} m/s is not a speed that the clearance allows.",
                f"Give 0.1 to {self._speed_mps:g} m/s.",
            )
        # The leg under way is left along its own stopping path, which has been checked.
        brake = braking(*control.reference[:2])
        target = heights.straight_up_if_low(control, brake.end, target)
        leg = self._checked_leg(brake.end, target, speed_mps)
        settle = [wait(brake.end, SETTLE_S)] * (brake.pace_mps > _SETTLES_FROM_MPS)
        trajectory = Trajectory.chain((brake, *settle, *leg.segments))
        require_way_down(control, self._space, target, trajectory.duration_s)
        return trajectory, max(speed_mps, brake.pace_mps)

    def brake(self) -> None:
        """Leaves a leg along its stopping path, which has been checked."""
        brake = braking(*self._control.reference[:2])
        self._leg = Trajectory.chain((brake,))
        self._claim_leg(self._leg.path, brake.pace_mps)
        self._begin("flying", self._arrive(self._leg))

    def on_target(self, target: Target) -> None:
        control = self._control
        if self.activity == "parked":
            # An offboard node streams before it arms, and expects to lift off once it has.
            if self._armed_by_us and control.state.armed:
                self._lift_for(target)
            return
        if self.activity == "taking_off":
            return
        if self._limiter:
            # So that a refused target does not leave the one before it standing.
            self._limiter.aim(control.now_s, Target())
        if target.position:
            here = control.reference.position
            aim = heights.straight_up_if_low(control, here, target.position)
            self._check_path(here, aim, control.limits.tolerance_m)
            target = target._replace(position=aim)
        if self._limiter is None:
            self._limiter, self._leg = (
                VelocityLimiter(control.reference, self._speed_mps, control.limits),
                None,
            )
            if not self._envelope:
                control.claim(None)
            self._begin("flying", self._limit_stream(self._limiter))
        self._limiter.aim(control.now_s, target)
        if (
            control.now_s - self._answered_s >= _FASTEST_STREAM_S
            and control.now_s > self._limited_s
        ):
            self._step(self._limiter)
            self._answered_s = control.now_s

    def _lift_for(self, target: Target) -> None:
        control, limits = self._control, self._control.limits
        ground = heights.lift_off_point(control)
        lowest_m = ground[2] + limits.min_alt_m
        if target.position:
            alt_m = min(target.position[2], ground[2] + HANDOVER_ALT_M)
            # From there its stream takes over, which may not set off below the clearance.
            if control.fence.ground.modelled:
                alt_m = min(target.position[2], heights.clear_height(control, ground))
            top = at_height(ground, alt_m)
            aim = heights.straight_up_if_low(control, top, target.position)
            self._check_path(top, aim, limits.tolerance_m)
            self.takeoff(max(alt_m, lowest_m))
        elif target.velocity and target.velocity[2] > 0:
            self.takeoff(lowest_m)

    def _take_off(self, climb: Trajectory) -> Steps:
        yield from maneuvers.lift(self._control, climb.start[2])
        yield from self._arrive(climb)

    def _arrive(self, trajectory: Trajectory) -> Steps:
        yield from maneuvers.fly(self._control, trajectory, lambda: self.paused)
        self.activity = "holding"
        self._claim_leg((trajectory.end,), 0.0)
        yield from maneuvers.hover(self._control, trajectory.end)

    def _limit_stream(self, limiter: VelocityLimiter) -> Steps:
        self._limited_s = self._control.now_s
        while True:
            yield
            if self._control.now_s - self._answered_s > _SLOWEST_STREAM_S:
                self._step(limiter)

    def _step(self, limiter: VelocityLimiter) -> None:
        control = self._control
        elapsed_s = min(max(control.now_s - self._limited_s, 1e-3), 0.2)
        self._limited_s = control.now_s
        if self.paused:
            limiter.aim(control.now_s, Target())
        motion = limiter.step(control.now_s, elapsed_s, self._can_stop, rate_for(control.lag))
        yaw_rad = control.state.yaw_rad if math.isnan(control.yaw_rad) else control.yaw_rad
        control.yaw_rad = limiter.yaw(control.now_s, elapsed_s, yaw_rad)
        control.follow(motion)

    def _can_stop(self, position: Vec, velocity: Vec) -> bool:
        control, limits = self._control, self._control.limits
        rest = limits.stopping_point(position, velocity)
        # What is left of an earlier speed counts too.
        tolerance_m = max(limits.tolerance(max(norm(velocity), CREEP_MPS)), control.tolerance_m)
        if velocity[2] < 0 and rest[2] < heights.lowest_height(control, rest):
            return False
        if not clears_ground(self._space.ground, limits, position, rest, tolerance_m):
            return False
        if not self._space.admits(position, rest, tolerance_m):
            return False
        if self._dead_ends.zones and not self._dead_ends.admits(position, rest, tolerance_m):
            return False
        from_traffic_m = limits.tolerance_m if self._envelope else tolerance_m
        return not control.traffic.in_the_way(
            control.vehicle.name, control.now_s, position, rest, from_traffic_m
        )

    def _from_traffic(self, speed_mps: float) -> float:
        """An envelope holds the tolerance inside a volume that others keep clear of."""
        return self._control.limits.tolerance(0.0 if self._envelope else speed_mps)

    def _checked_leg(self, a: Vec, b: Vec, speed_mps: float) -> Trajectory:
        self._check_path(a, b, self._from_traffic(speed_mps))
        trajectory = maneuvers.along(self._control, (a, b), speed_mps, self._space)
        if trajectory is None:
            heights.require_clearance(self._control, a, b, stopping=True)
            raise self._outside(a, b, least_margin(self._control.limits), "The leg")
        return trajectory

    def _check_path(self, a: Vec, b: Vec, from_traffic_m: float) -> None:
        control, limits = self._control, self._control.limits
        heights.require_high_enough(control, a, b)
        self._require_inside(a, b, limits.tolerance(CREEP_MPS), "The leg")
        heights.require_clearance(control, a, b)
        if self._dead_ends.zones and not self._dead_ends.admits(a, b):
            raise no_way_down()
        other = control.traffic.in_the_way(
            control.vehicle.name, control.now_s, a, b, from_traffic_m
        )
        if other:
            raise Refusal(
                "traffic",
                f"The leg passes {other.distance(a, b):.1f} m from the space of {other.vehicle}.",
                "Aim elsewhere, or wait until it has gone.",
            )
        # Nobody else is under an envelope.
        if not self._envelope and (
            below := control.traffic.below(
                control.vehicle.name, control.now_s, b, limits.tolerance_m
            )
        ):
            raise Refusal("traffic", f"It would wait above {below}.", "Aim beside it.")

    def _require_inside(self, a: Vec, b: Vec, margin_m: float, subject: str) -> None:
        if not self._space.admits(a, b, margin_m):
            raise self._outside(a, b, margin_m, subject)

    def _outside(self, a: Vec, b: Vec, margin_m: float, subject: str) -> Refusal:
        volume = Fence([self._envelope.volume] if self._envelope else [])
        by_envelope = not volume.admits(a, b, margin_m)
        return Refusal(
            "outside_envelope" if by_envelope else "fence",
            f"{subject} {(volume if by_envelope else self._space).explain(a, b, margin_m)}.",
            f"Keep the whole straight leg {least_margin(self._control.limits):.1f} m inside, "
            "or propose a plan.",
        )

    def _claim_leg(self, path: tuple[Vec, ...], speed_mps: float) -> None:
        control = self._control
        if not self._envelope:
            control.claim(
                Reservation(control.vehicle.name, path, None, control.limits.tolerance(speed_mps))
            )

    def _require_room_to_lift(self, ground: Vec) -> None:
        control, limits = self._control, self._control.limits
        if not limits.wind.speed_mps:
            return
        room_m = limits.lift_off_room_m
        if refusal := short_of_room("Its lift-off", ground, ground, room_m, self._space, limits):
            raise refusal
        # A parked vehicle's own tolerance is within that room, as it is for a plan.
        room_m -= limits.parked_tolerance_m
        name = control.vehicle.name
        obstacles = control.traffic.obstacles(name, control.now_s)
        needed_m = limits.separation_m + room_m
        for space, _ in obstacles if not self._envelope else ():
            if space.blocks(ground, ground, needed_m):
                raise Refusal(
                    "wind",
                    f"In {limits.wind.speed_mps:g} m/s of wind its lift-off is too near "
                    f"{space.vehicle} or its space.",
                    "Move them apart, or wait for less wind.",
                )

    def _require_ready(self) -> None:
        for problem in self._control.state.problems:
            raise Refusal("not_ready", problem.detail, problem.remedy)

    def _require_up(self) -> None:
        if self.activity == "parked":
            raise Refusal("not_airborne", "It is on the ground.", "Take off first.")
        if self.activity == "taking_off":
            raise Refusal("taking_off", "It is still taking off.", "Wait for its arrival.")

    def require_time(self) -> None:
        if self.paused == "link":
            raise Refusal("paused", "The link to the station is down.", "Wait for it to return.")
        if self.paused:
            raise Refusal("paused", "Its mission is paused.", "Resume it, or land.")
        if self.completed:
            raise Refusal(
                "clearance_expired",
                "The envelope's time is up.",
                "Propose another once it is down.",
            )
