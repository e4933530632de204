"""The vehicle node's logic: the safety node's commands in, MAVROS's out. It holds no ROS."""

import math
import secrets
from collections.abc import Callable, Iterable

from drone_mcp.airspace.site import Site, Vehicle
from drone_mcp.airspace.vectors import Vec, finite, norm, sub
from drone_mcp.model.vehicle import Command, VehicleState, braking, may_land_blind
from drone_mcp.motion.energy import BRAKING_S, BatteryGauge, battery_needed, way_down_needs
from drone_mcp.motion.ground import longest_drop
from drone_mcp.motion.trajectory import Segment, Trajectory
from drone_mcp.refusal import Refusal
from drone_mcp.vehicle import way_down
from drone_mcp.vehicle.autopilots.ardupilot import ArduPilot
from drone_mcp.vehicle.autopilots.base import Autopilot, Link
from drone_mcp.vehicle.autopilots.px4 import Px4
from drone_mcp.vehicle.sequences import Sequences, Steps
from drone_mcp.vehicle.silence import Silence
from drone_mcp.vehicle.stream import SetpointStream
from drone_mcp.vehicle.telemetry import Telemetry

AUTOPILOTS: dict[str, type[Autopilot]] = {"ardupilot": ArduPilot, "px4": Px4}
INPUT_TIMEOUT_S = 0.3
# A stream that was silent for this long is dead, whatever comes after.
_INPUT_LOST_S = 1.0
_SAFETY_LOST_S = 3.0
_STEERED = ("following", "holding", "descending")
_GAP = "Its autopilot stopped by itself, as our setpoints did not reach it."


class Driver:
    """It decides which sequence runs, and advances that once a tick."""

    def __init__(self, site: Site, vehicle: Vehicle, link: Link, simulated: bool = False) -> None:
        self.telemetry = Telemetry(site.frame, vehicle, site)
        self.run_id = secrets.token_hex(8)
        self.phase = "ground"
        # What the check of the autopilot's parameters and fence has found.
        self.setup_problems: tuple[Refusal, ...] = ()
        self.fence_digest = ""
        # Reads both again just before an arming, and raises what it finds.
        self.last_check: Callable[[], Iterable[None]] = tuple
        # All that it knows of what lies below, should the safety node be gone.
        self.fence = site.fence
        self.neighbours: Iterable[Telemetry] = ()
        self._link, self._simulated, self._limits = link, simulated, site.limits
        self._autopilot = AUTOPILOTS[vehicle.autopilot]()
        self._command, self._fault = Command(), ""
        self._steps: Steps | None = None
        self._stream = SetpointStream(link, self.telemetry, self._autopilot.drag_per_s)
        self._sequences = Sequences(self._autopilot, link, self.telemetry, self._stream)
        self._now_s = self._followed_s = 0.0
        self._commanded_s = self._requested_s = -math.inf
        self._was_connected = False
        self._silence = Silence(site.limits.land_after_s)
        self._gauge, self._endurance_s = BatteryGauge(vehicle.endurance_s), vehicle.endurance_s
        self._handed = Command()  # the last command that carried a way down
        self._looked_s = -math.inf
        self._errand: Steps | None = None  # beside the phase's steps, until another command

    def state(self, now_s: float) -> VehicleState:
        seen = self.telemetry
        located = seen.located(now_s)
        problem = seen.problem(now_s)
        return VehicleState(
            self.run_id,
            self._simulated,
            seen.connected(now_s),
            located,
            seen.has_fix(now_s),
            seen.age_s(now_s),
            seen.position,
            seen.velocity,
            seen.yaw_rad,
            seen.local_origin,
            seen.armed,
            seen.airborne(now_s),
            seen.mode,
            seen.battery(now_s),
            self.phase,
            self._command.sequence,
            self._fault,
            self.fence_digest,
            (problem,) if problem else self.setup_problems,
            seen.datum.error_m,
            *seen.tilt_rad,
            seen.angular_velocity,
            seen.local_frame,
        )

    def on_command(self, now_s: float, command: Command) -> None:
        self._now_s = self._stream.now_s = self._commanded_s = now_s
        last = self._command
        if command.run_id == last.run_id and command.sequence < last.sequence:
            return
        new = command.run_id != last.run_id or command.sequence != last.sequence
        self._command = command
        if command.way_down:
            self._handed = command
        if new:
            self._fault = ""
            if not command.kind == last.kind == "stand_by":
                self._end_errand()
        # After a restart only a stop may be taken up from what the last run was told.
        if command.vehicle_run_id != self.run_id and command.kind not in ("hold", "land"):
            return
        if command.kind == "follow":
            self._follow(command)
        # Offboard nodes repeat their arming, which on a slow link would restart the last check.
        elif new and not (command.kind == last.kind == "arm" and self.phase == "taking_off"):
            self._take_up(command)

    def tick(self, now_s: float) -> None:
        self._now_s = self._stream.now_s = now_s
        self._request_messages()
        self._silence.note(now_s, self.telemetry, self._stream.on or self.phase == "landing")
        self._watch_control()
        if self.phase in ("following", "holding"):
            self._watch_input()
            self._watch_safety_node()
        self._advance()
        if self._errand and next(self._errand, True):
            self._end_errand()
        if now_s - self._stream.sent_s > (0.075 if self.phase == "following" else 0.025):
            self._stream.send()

    def _take_up(self, command: Command) -> None:
        kind, seen, sequences = command.kind, self.telemetry, self._sequences
        waits = self.phase == "recovering" and kind != "land"
        if kind == "kill":
            self._errand = sequences.kill()
            next(self._errand, None)
        elif kind == "stand_by":
            if self.phase == "ground" and not (seen.armed or self._errand):
                self._errand = sequences.stand_by(
                    lambda: self._now_s - self._commanded_s < _SAFETY_LOST_S
                )
        elif kind == "take_control":
            self._begin("recovering", sequences.take_control())
        elif kind == "disarm" and not seen.airborne(self._now_s):
            self._begin("landing", sequences.land())
        elif self.phase in ("yielded", "landing") or waits:
            self._fault = "" if kind in ("idle", "hold", "land") else f"It is {self.phase}."
        elif kind in ("arm", "takeoff") and self.phase not in _STEERED:
            target = command.motion.position if kind == "takeoff" else None
            problem = next(iter(self.state(self._now_s).problems), None)
            self._begin("taking_off", sequences.take_off(target, problem, self.last_check()))
        elif kind == "descend" and self.phase in _STEERED:
            self._come_down((command.motion.position,))
        elif kind == "way_down" and self.phase in _STEERED:
            self._begin_way_down()
        elif kind in ("hold", "land") and self.phase != "ground":
            barely_up = self.phase == "taking_off" and seen.position[2] - seen.datum.stood_m < 0.5
            if barely_up or kind == "land":
                self._begin("landing", sequences.land())
            # A stream that was dropped waits for the mode, which may be a pilot's by now.
            elif self._stream.on or self.phase != "holding":
                self._steps = None
                self._hold()

    def _follow(self, command: Command) -> None:
        if self.phase == "recovering":
            self._fault = self._fault or _GAP
        if self.phase not in _STEERED or self._fault or self._steps:
            return
        position, velocity, acceleration = command.motion
        if not finite(*position, *velocity, *acceleration):
            self._fault = "A setpoint was not finite."
            self._hold()
            return
        local = sub(position, self.telemetry.local_origin)
        self.phase, self._followed_s, self._stream.yaw_rad = (
            "following",
            self._now_s,
            command.yaw_rad,
        )
        self._stream.play(Segment(0.0, INPUT_TIMEOUT_S + 0.1, local, velocity, acceleration))

    def _hold(self) -> None:
        seen, stream = self.telemetry, self._stream
        was, self.phase = self.phase, "holding"
        if not seen.fresh("local_position/pose", self._now_s):
            if stream.on and was != "holding":
                stream.play(braking(*stream.reference[:2]))
        elif (
            was != "holding"
            or not stream.on
            or math.dist(stream.reference.position, seen.local) > 2
        ):
            stream.brake()

    def _watch_control(self) -> None:
        """Rule 7: a mode that we did not ask for is a pilot's, unless our silence explains it."""
        seen, now_s, pilot = self.telemetry, self._now_s, self._autopilot
        if not seen.connected(now_s):
            return
        airborne, modes = seen.airborne(now_s), self._sequences.modes
        if not seen.armed and not airborne:
            if self.phase in (*_STEERED, "recovering", "yielded"):
                self._rest("ground")
        elif self.phase == "ground":
            if airborne and seen.located(now_s) and self._command.run_id:
                self._adopt()
        elif modes and seen.mode not in modes and airborne and seen.armed:
            if seen.mode == pilot.waiting_mode and self._silence.explains_a_hold(now_s):
                self._recover()
            elif seen.mode == pilot.landing_mode and self._silence.explains_a_landing(now_s):
                self._begin("landing", self._sequences.let_it_land(self._silence))
            else:
                self._rest("yielded")

    def _adopt(self) -> None:
        """Found in the air. It is ours only if the safety node was flying it."""
        kind, mode, pilot = self._command.kind, self.telemetry.mode, self._autopilot
        self._rest("yielded")
        if kind == "idle":
            return
        if mode == pilot.steered_mode:
            self._sequences.modes = (mode,)
            self._hold()
            if kind == "land":
                self._take_up(self._command)
        elif mode == pilot.waiting_mode:
            self._recover()
        elif kind == "land" and mode == pilot.landing_mode:
            self._begin("landing", self._sequences.land())

    def _recover(self) -> None:
        self._fault = _GAP
        self._begin("recovering", self._sequences.recover(self._silence))

    def _watch_input(self) -> None:
        seen, now_s = self.telemetry, self._now_s
        located = seen.located(now_s)
        if not located and self.phase == "following":
            self._fault = "Its position was lost."
            self._hold()
        if self._command.kind == "follow":
            silent_s = now_s - self._followed_s
            if silent_s > INPUT_TIMEOUT_S and self.phase == "following":
                self._hold()
            if silent_s > _INPUT_LOST_S:
                self._fault = self._fault or "The safety node's setpoints stopped."
        elif self._command.kind in ("descend", "way_down"):
            self._fault = self._fault or "Its descent was broken off."
        # After a gap, MAVROS's last word on the mode may be older than a failsafe.
        if not self._stream.on and located and seen.heard_s["state"] > self._stream.sent_s + 2.5:
            self._hold()

    def _watch_safety_node(self) -> None:
        """Rule 14: once it is dead, the way down that it handed over is ours to begin."""
        now_s, limits = self._now_s, self._limits
        charge = self._gauge.read(now_s, self.telemetry.battery(now_s), parked=False)
        if now_s - self._commanded_s < _SAFETY_LOST_S or now_s - self._looked_s < 1:
            return
        self._looked_s, here = now_s, self._stream.in_site_frame
        level, ground = self._level_part(self._handed.way_down or (here,)), self.fence.ground
        drop_m = longest_drop(ground, limits, here if ground.flat else level.end)
        needed = way_down_needs(level.duration_s, drop_m, self._endurance_s, limits)
        # Twice the usual time, so that vehicles which can still steer get out of the way first.
        waited = now_s - self._commanded_s > 2 * limits.land_after_s
        if waited or charge < needed + battery_needed(BRAKING_S, self._endurance_s):
            self._begin_way_down()

    def _begin_way_down(self) -> None:
        seen, corners, stream = self.telemetry, self._handed.way_down, self._stream
        others = (other.position for other in self.neighbours if other is not seen)
        if not corners and may_land_blind(stream.in_site_frame, self.fence, others, self._limits):
            corners = (stream.in_site_frame,)
        if corners and stream.on and norm(stream.reference.velocity) < 0.5:
            self._come_down(corners)

    def _come_down(self, corners: tuple[Vec, ...]) -> None:
        self._begin(
            "descending",
            self._sequences.come_down(self._level_part(corners), self._limits, self.fence.ground),
        )

    def _level_part(self, corners: tuple[Vec, ...]) -> Trajectory:
        speed_mps = self._handed.way_down_mps or self._limits.cruise_speed_mps
        here = self._stream.in_site_frame
        return way_down.level_part(here, corners, speed_mps, self.fence, self._limits)

    def _begin(self, phase: str, steps: Steps) -> None:
        self.phase, self._steps = phase, steps
        self._advance()

    def _advance(self) -> None:
        if self._steps is None:
            return
        try:
            self.phase = next(self._steps) or self.phase
        except Refusal as failure:
            self._fault = str(failure)
            ours = self.telemetry.mode == self._autopilot.steered_mode
            if self.phase == "taking_off" and ours:
                self._begin("landing", self._sequences.land())
            else:
                self._rest("yielded" if self.telemetry.armed else "ground")
        if self.phase == "ground":
            self._rest("ground")
        elif self.phase == "holding":
            self._steps = None

    def _end_errand(self) -> None:
        self._errand = None
        if self.phase == "ground":
            self._stream.stop()

    def _rest(self, phase: str) -> None:
        self.phase, self._steps, self._sequences.modes = phase, None, ()
        self._stream.stop()
        self._stream.yaw_rad = math.nan
        if phase == "ground":
            self._handed, self._gauge = Command(), BatteryGauge(self._endurance_s)

    def _request_messages(self) -> None:
        """At every connect, and again while a topic is silent, or a ground station slows it."""
        seen, now_s = self.telemetry, self._now_s
        connected = seen.connected(now_s)
        overdue = now_s - self._requested_s > 5 and (seen.slow or not seen.located(now_s))
        if connected and (overdue or not self._was_connected):
            self._requested_s = now_s
            for message_id, rate_hz in self._autopilot.requested_messages.items():
                self._link.request_message(message_id, rate_hz)
        self._was_connected = connected
