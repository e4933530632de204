"""The vehicle node's logic: the safety node's commands in, MAVROS's out. It holds no ROS."""

import math
import secrets
from collections.abc import Callable, Iterable, Iterator

from drone_mcp.airspace.site import Site, Vehicle
from drone_mcp.airspace.vectors import Vec, add, at_height, finite, norm, scale, sub
from drone_mcp.model.vehicle import Command, VehicleState, braking, may_land_blind
from drone_mcp.motion.energy import BRAKING_S, BatteryGauge, battery_needed, way_down_needs
from drone_mcp.motion.trajectory import Motion, Segment, Trajectory
from drone_mcp.refusal import Refusal
from drone_mcp.safety.clock import TrajectoryClock
from drone_mcp.vehicle import way_down
from drone_mcp.vehicle.autopilots.ardupilot import ArduPilot
from drone_mcp.vehicle.autopilots.base import Autopilot, Link
from drone_mcp.vehicle.autopilots.px4 import Px4
from drone_mcp.vehicle.silence import Silence
from drone_mcp.vehicle.telemetry import Telemetry

AUTOPILOTS: dict[str, type[Autopilot]] = {"ardupilot": ArduPilot, "px4": Px4}
INPUT_TIMEOUT_S = 0.3
# A stream that was silent for this long is dead, whatever comes after.
_INPUT_LOST_S = 1.0
_SAFETY_LOST_S = 3.0
# Long enough to brake. After it the stream stops, or PX4 would fly back to it with the link.
_BLIND_STREAM_S = 3.0
_STEERED = ("following", "holding", "descending")
# PX4 is back in OFFBOARD within a second of the stream, and a heartbeat shows it a second later.
_RECOVERS_S = 3.0
_GAP = "Its autopilot stopped by itself, as our setpoints did not reach it."
Steps = Iterator[None]


class Driver:
    """Sequences are generators, advanced once a tick. Replacing one cancels it."""

    def __init__(self, site: Site, vehicle: Vehicle, link: Link, simulated: bool = False) -> None:
        self.telemetry = Telemetry(site.frame, vehicle)
        self.run_id = secrets.token_hex(8)
        self.phase = "ground"
        # What the check of the autopilot's parameters and fence has found.
        self.setup_problems: tuple[Refusal, ...] = ()
        self.fence_digest = ""
        # All that it knows of what lies below, should the safety node be gone.
        self.fence = site.fence
        self.neighbours: Iterable[Telemetry] = ()
        self._link, self._simulated, self._limits = link, simulated, site.limits
        self._autopilot = AUTOPILOTS[vehicle.autopilot]()
        self._command, self._fault = Command(), ""
        self._steps: Steps | None = None
        self._modes: tuple[str, ...] = ()  # any other mode means a pilot or a failsafe
        self._stream: Trajectory | None = None  # local frame, from _stream_s
        self._yaw_rad = math.nan
        self._now_s = self._stream_s = self._sent_s = self._followed_s = 0.0
        self._commanded_s = self._requested_s = -math.inf
        self._was_connected = False
        self._silence = Silence(site.limits.land_after_s)
        self._gauge, self._endurance_s = BatteryGauge(vehicle.endurance_s), vehicle.endurance_s
        self._handed = Command()  # the last command that carried a way down
        self._failsafe_lands = False
        self._looked_s = -math.inf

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
        )

    def on_command(self, now_s: float, command: Command) -> None:
        self._now_s = self._commanded_s = now_s
        last = self._command
        if command.run_id == last.run_id and command.sequence < last.sequence:
            return
        new = command.run_id != last.run_id or command.sequence != last.sequence
        self._command = command
        if command.way_down:
            self._handed = command
        if new:
            self._fault = ""
        # After a restart only a stop may be taken up from what the last run was told.
        if command.vehicle_run_id != self.run_id and command.kind not in ("hold", "land"):
            return
        if command.kind == "follow":
            self._follow(command)
        elif new:
            self._take_up(command)

    def tick(self, now_s: float) -> None:
        self._now_s = now_s
        self._request_messages()
        streaming = self._stream is not None or (
            self.phase == "landing" and not self._failsafe_lands
        )
        self._silence.note(now_s, self.telemetry, streaming)
        self._watch_control()
        if self.phase in ("following", "holding"):
            self._watch_input()
        self._advance()
        if now_s - self._sent_s > (0.075 if self.phase == "following" else 0.025):
            self._send()

    def _take_up(self, command: Command) -> None:
        kind, seen = command.kind, self.telemetry
        if kind == "kill":
            self._link.force_disarm()
        elif kind == "take_control":
            self._begin("recovering", self._take_control())
        elif kind == "disarm" and not seen.airborne(self._now_s):
            self._begin("landing", self._land())
        elif self.phase in ("yielded", "landing") or (
            self.phase == "recovering" and kind != "land"
        ):
            self._fault = "" if kind in ("idle", "hold", "land") else f"It is {self.phase}."
        elif kind in ("arm", "takeoff") and self.phase not in _STEERED:
            target = command.motion.position if kind == "takeoff" else None
            self._begin("taking_off", self._take_off(target))
        elif kind == "descend" and self.phase in _STEERED:
            top = at_height(command.motion.position, self._here[2])
            self._begin("descending", self._come_down(self._level_part((top,))))
        elif kind == "way_down" and self.phase in _STEERED:
            self._begin_way_down()
        elif kind in ("hold", "land") and self.phase != "ground":
            barely_up = self.phase == "taking_off" and seen.position[2] < 0.5
            if barely_up or kind == "land":
                self._begin("landing", self._land())
            # A stream that was dropped waits for the mode, which may be a pilot's by now.
            elif self._stream or self.phase != "holding":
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
        self.phase, self._followed_s, self._yaw_rad = "following", self._now_s, command.yaw_rad
        self._play(Segment(0.0, INPUT_TIMEOUT_S + 0.1, local, velocity, acceleration))

    def _hold(self) -> None:
        seen = self.telemetry
        last = self._stream.at(self._now_s - self._stream_s) if self._stream else None
        blind = not seen.fresh("local_position/pose", self._now_s)
        was, self.phase = self.phase, "holding"
        if blind:
            if last and was != "holding":
                self._play(braking(last.position, last.velocity))
        elif was != "holding" or not last or math.dist(last.position, seen.local) > 2:
            # Holding the present position would make it overshoot and fly back.
            self._play(braking(seen.local, seen.velocity))

    def _watch_control(self) -> None:
        """Rule 7: a mode that we did not ask for is a pilot's, unless our silence explains it."""
        seen, now_s, pilot = self.telemetry, self._now_s, self._autopilot
        if not seen.connected(now_s):
            return
        airborne = seen.airborne(now_s)
        if not seen.armed and not airborne:
            if self.phase in (*_STEERED, "recovering", "yielded"):
                self._rest("ground")
        elif self.phase == "ground":
            if airborne and seen.located(now_s) and self._command.run_id:
                self._adopt()
        elif self._modes and seen.mode not in self._modes and airborne:
            if seen.mode == pilot.waiting_mode and self._silence.explains_a_hold(now_s):
                self._begin("recovering", self._recover())
            elif seen.mode == pilot.landing_mode and self._silence.explains_a_landing(now_s):
                self._rest("landing")
                self._begin("landing", self._let_it_land())
            else:
                self._rest("yielded")

    def _adopt(self) -> None:
        """Found in the air. It is ours only if the safety node was flying it."""
        kind, mode, pilot = self._command.kind, self.telemetry.mode, self._autopilot
        self._rest("yielded")
        if kind == "idle":
            return
        if mode == pilot.steered_mode:
            self._modes = (mode,)
            self._hold()
            if kind == "land":
                self._take_up(self._command)
        elif mode == pilot.waiting_mode:
            self._begin("recovering", self._recover())
        elif kind == "land" and mode == pilot.landing_mode:
            self._begin("landing", self._land())

    def _recover(self) -> Steps:
        """PX4 leaves its failsafe when setpoints return. A pilot's hold it does not leave.

        So no mode is asked for, which could overtake a pilot's.
        """
        seen, pilot = self.telemetry, self._autopilot
        self._modes, self._failsafe_lands = (pilot.waiting_mode, pilot.steered_mode), False
        self._fault, since_s = _GAP, self._now_s
        while seen.mode != pilot.steered_mode:
            if not seen.located(self._now_s):
                self._stream, since_s = None, self._now_s
            elif self._now_s - since_s > _RECOVERS_S and not self._silence.explains_a_landing(
                self._now_s
            ):
                raise Refusal("autopilot", "It did not take our setpoints again.")
            else:
                self._play(braking(seen.local, seen.velocity))
            yield
        self.phase, self._modes = "holding", (pilot.steered_mode,)

    def _let_it_land(self) -> Steps:
        """With no stream, or PX4 would fly back to it once it has a position again."""
        seen = self.telemetry
        self._modes, self._failsafe_lands = (self._autopilot.landing_mode,), True
        while seen.armed or seen.airborne(self._now_s):
            yield
        self._rest("ground")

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
        if self._stream is None and located and self._mode_is_current():
            self._hold()
        charge = self._gauge.read(now_s, seen.battery(now_s), parked=False)
        if now_s - self._commanded_s > _SAFETY_LOST_S and now_s - self._looked_s > 1:
            self._looked_s = now_s
            self._watch_alone(charge)

    def _watch_alone(self, charge: float) -> None:
        """The safety node is dead."""
        limits, here = self._limits, self._here
        level_s = self._level_part(self._handed.way_down or (here,)).duration_s
        needed = way_down_needs(level_s, here[2], self._endurance_s, limits)
        # Twice the usual time, so that vehicles which can still steer get out of the way first.
        waited = self._now_s - self._commanded_s > 2 * limits.land_after_s
        if waited or charge < needed + battery_needed(BRAKING_S, self._endurance_s):
            self._begin_way_down()

    def _begin_way_down(self) -> None:
        seen, corners = self.telemetry, self._handed.way_down
        others = (other.position for other in self.neighbours if other is not seen)
        if not corners and may_land_blind(self._here, self.fence, others, self._limits):
            corners = (self._here,)
        steerable = self._stream is not None and norm(self._reference.velocity) < 0.5
        if corners and steerable:
            self._begin("descending", self._come_down(self._level_part(corners)))

    def _level_part(self, corners: tuple[Vec, ...]) -> Trajectory:
        speed_mps = self._handed.way_down_mps or self._limits.cruise_speed_mps
        return way_down.level_part(self._here, corners, speed_mps, self.fence, self._limits)

    def _come_down(self, level: Trajectory) -> Steps:
        """It needs no safety node, and no position: the autopilot may have one that we lack."""
        seen, path = self.telemetry, way_down.with_descent(level, self._limits)
        clock, ticked_s = TrajectoryClock(), self._now_s
        while clock.time_s < path.duration_s:
            if seen.silent_s(self._now_s) > _BLIND_STREAM_S - 1:
                self._fault = "Its link was lost."
                self._hold()
                return
            position, velocity, acceleration = path.at(clock.time_s)
            off_m = math.dist(position, seen.position) if seen.located(self._now_s) else 0.0
            lag = off_m / self._limits.tolerance(
                max(norm(velocity), self._limits.vertical_speed_mps)
            )
            # Only a level leg waits: wind that pushes a descent aside is no reason to stay up.
            clock.advance(self._now_s - ticked_s, lag if clock.time_s < level.duration_s else 0.0)
            ticked_s, rate = self._now_s, clock.rate
            local = sub(position, seen.local_origin)
            self._play(
                Segment(0.0, 0.2, local, scale(velocity, rate), scale(acceleration, rate**2))
            )
            yield
        self.phase = "landing"
        yield from self._land()

    @property
    def _reference(self) -> Motion:
        """Where it is told to be, in the local frame."""
        stream = self._stream
        return stream.at(self._now_s - self._stream_s) if stream else Motion(self.telemetry.local)

    @property
    def _here(self) -> Vec:
        return add(self._reference.position, self.telemetry.local_origin)

    def _mode_is_current(self) -> bool:
        """After a gap, MAVROS's last word on the mode may be older than a failsafe."""
        return self.telemetry.heard_s["state"] > self._sent_s + 2.5

    def _take_off(self, target: Vec | None) -> Steps:
        """Arms, and climbs to the target's height where there is one."""
        seen, pilot, link = self.telemetry, self._autopilot, self._link
        problem = next(iter(self.state(self._now_s).problems), None)
        if problem or seen.airborne(self._now_s):
            raise problem or Refusal("airborne", "It is in the air already.")
        # PX4 can mistake an arming straight after a disarming for a take-off.
        yield from self._until(lambda: self._now_s - seen.disarmed_s > 3, "rest", 4)
        if pilot.needs_stream:
            # Below the ground, so that arming cannot lift it.
            self._play(Segment(0, 0, add(seen.local, (0.0, 0.0, -1.0))))
            yield from self._pause(0.3)
        yield from self._enter(pilot.steered_mode)
        steered = pilot.steered_mode
        yield from self._until(
            lambda: seen.armed, "arm", 8, lambda: link.set_armed(True), 2.0, steered
        )
        self._modes = (steered,)
        if target is None:
            yield from self._until(lambda: not seen.armed, "disarm by itself", 60)
            self._rest("ground")
            return
        top = at_height(seen.local, target[2] - seen.local_origin[2])
        streamed = pilot.lift(link, top, target[2])
        if streamed:
            self._play(Segment(0, 0, streamed))

        def is_up() -> bool:
            settled = abs(seen.local[2] - top[2]) < 0.4 and abs(seen.velocity[2]) < 0.5
            return settled and seen.airborne(self._now_s) and not seen.climbing_by_itself

        yield from self._until(is_up, "take off", 20, mode=steered)
        self.phase = "holding"
        self._play(Segment(0, 0, top))

    def _land(self) -> Steps:
        seen, pilot, link = self.telemetry, self._autopilot, self._link
        if self._stream and norm(self._stream.at(self._now_s - self._stream_s).velocity) > 0:
            self._play(braking(seen.local, seen.velocity))
        if not seen.airborne(self._now_s):
            self._stream = None
        self._modes = (pilot.steered_mode, pilot.landing_mode, *self._modes)
        # Neither autopilot arms in this mode, which also cancels an arming on its way.
        link.set_mode(pilot.landing_mode)
        began_s = asked_s = self._now_s
        # An arming shows only after a second or so.
        while seen.armed or seen.airborne(self._now_s) or self._now_s - began_s < 1.5:
            landing = seen.mode == pilot.landing_mode
            if landing:
                self._stream, self._modes = None, (pilot.landing_mode,)
            if self._now_s - asked_s > 1.2 and seen.connected(self._now_s):
                asked_s = self._now_s
                if not seen.airborne(self._now_s):
                    link.set_armed(False)
                elif not landing:
                    link.set_mode(pilot.landing_mode)
            yield
        self._rest("ground")

    def _take_control(self) -> Steps:
        seen = self.telemetry
        self._modes, self._failsafe_lands = (), False
        if not seen.located(self._now_s) or not seen.airborne(self._now_s):
            raise Refusal("not_airborne", "It is not in the air with a known position.")
        self._play(braking(seen.local, seen.velocity))
        yield from self._pause(0.3)
        self._link.set_mode(self._autopilot.steered_mode)
        # The mode that PX4 reports can be a second old.
        yield from self._pause(1.2)
        yield from self._enter(self._autopilot.steered_mode)
        self.phase, self._modes = "holding", (self._autopilot.steered_mode,)

    def _enter(self, mode: str) -> Steps:
        seen = self.telemetry
        yield from self._until(
            lambda: seen.mode == mode, f"enter {mode}", 4, lambda: self._link.set_mode(mode), 1.2
        )

    def _pause(self, duration_s: float) -> Steps:
        end_s = self._now_s + duration_s
        while self._now_s < end_s:
            yield

    def _until(
        self,
        done: Callable[[], bool],
        what: str,
        timeout_s: float,
        ask: Callable[[], None] | None = None,
        again_s: float = math.inf,
        mode: str | None = None,
    ) -> Steps:
        """MAVROS's "success" often means only "sent", so this waits for telemetry."""
        began_s, asked_s = self._now_s, -math.inf
        while not done():
            if self._now_s - began_s > timeout_s or (mode and self.telemetry.mode != mode):
                said = self.telemetry.said_since(began_s)
                raise Refusal("autopilot", f"It did not {what} (mode {self.telemetry.mode}).{said}")
            if ask and self._now_s - asked_s >= again_s:
                asked_s = self._now_s
                ask()
            yield

    def _begin(self, phase: str, steps: Steps) -> None:
        self.phase, self._steps = phase, steps
        self._advance()

    def _advance(self) -> None:
        if self._steps is None:
            return
        try:
            next(self._steps)
        except StopIteration:
            self._steps = None
        except Refusal as failure:
            self._fault = str(failure)
            ours = self.telemetry.mode == self._autopilot.steered_mode
            if self.phase == "taking_off" and ours:
                self._begin("landing", self._land())
            else:
                self._rest("yielded" if self.telemetry.armed else "ground")

    def _rest(self, phase: str) -> None:
        self.phase, self._steps, self._stream, self._modes = phase, None, None, ()
        self._yaw_rad, self._failsafe_lands = math.nan, False
        if phase == "ground":
            self._handed, self._gauge = Command(), BatteryGauge(self._endurance_s)

    def _play(self, segment: Segment) -> None:
        self._stream, self._stream_s = Trajectory([segment]), self._now_s
        self._send()

    def _send(self) -> None:
        if self.telemetry.silent_s(self._now_s) > _BLIND_STREAM_S:
            self._stream = None
        if self._stream:
            self._sent_s = self._now_s
            self._link.send_setpoint(self._stream.at(self._now_s - self._stream_s), self._yaw_rad)

    def _request_messages(self) -> None:
        """At every connect, and again while any topic stays silent."""
        connected = self.telemetry.connected(self._now_s)
        overdue = self._now_s - self._requested_s > 5 and not self.telemetry.located(self._now_s)
        if connected and (overdue or not self._was_connected):
            self._requested_s = self._now_s
            for message_id, rate_hz in self._autopilot.requested_messages.items():
                self._link.request_message(message_id, rate_hz)
        self._was_connected = connected
