"""The supervisor's view of its vehicle, and its only way to command it."""

import math
import secrets
from typing import Protocol

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.site import Site, Vehicle
from drone_mcp.airspace.vectors import ZERO, Vec, add, at_height, dot, norm, scale, sub, unit
from drone_mcp.model.status import Event
from drone_mcp.model.vehicle import LEVEL_MPS, SAME_HEIGHT_M, Command, VehicleState
from drone_mcp.motion.energy import BatteryGauge, way_down_needs
from drone_mcp.motion.ground import dead_ends, longest_drop
from drone_mcp.motion.legs import recent_speed
from drone_mcp.motion.reservation import Reservation
from drone_mcp.motion.trajectory import Motion, Segment
from drone_mcp.safety.lease import StationLease
from drone_mcp.safety.traffic import Traffic
from drone_mcp.safety.ways import Way
from drone_mcp.safety.wind import WindMargins

STATE_TIMEOUT_S = 1.0
_REPEAT_S = 0.5
# A mission's clock may run a little fast, and its headings with it.
_CATCHING_UP = 1.05


class SafetyPublisher(Protocol):
    def command(self, command: Command) -> None: ...

    def claim(self, run_id: str, number: int, space: Reservation) -> None: ...

    def event(self, event: Event) -> None: ...


class VehicleControl:
    def __init__(
        self, site: Site, vehicle: Vehicle, traffic: Traffic, publisher: SafetyPublisher
    ) -> None:
        self.vehicle, self.margins, self.traffic = vehicle, WindMargins(site), traffic
        self.fence = site.fence
        dead_ends(site.fence, site.limits)  # worked out now, while nothing flies
        self.run_id = secrets.token_hex(8)
        self.now_s = 0.0
        self.lease = StationLease()
        self.state = VehicleState(position=vehicle.pad)
        self.home = vehicle.pad  # where it last stood
        self.heard_s = -math.inf
        # From a number of its own, so that no answer to an earlier run passes for one to this.
        self.command = Command(self.run_id, sequence=secrets.randbits(48))
        self.yaw_rad = math.nan
        self.claim_number = 0
        self.note = ""  # what a stop under way is waiting for
        self._publisher = publisher
        self._claims_made = 0
        self._sent_s = -math.inf
        self._recent_mps = 0.0
        self._level_m = math.nan  # the height of the last setpoint, if that was level
        self._gauge = BatteryGauge(vehicle.endurance_s)
        self.claimed: Reservation | None = None
        self.way_down: Way | None = None  # for the vehicle node, should we die
        self.begin_flight()

    def begin_flight(self) -> None:
        self.top_mps = self.limits.cruise_speed_mps  # no stop flies faster than this flight has
        self.wander_m = 0.0  # how far it has been blown beyond its tolerance
        self.hurried = False  # the battery is low
        self._begin_way()

    def begin_stop(self) -> None:
        self._begin_way()
        self.claim(None)

    def _begin_way(self) -> None:
        self.widened_m = 0.0  # the part of `wander_m` that the way under way leaves room for
        self.progress = 0.0
        self.recovering = False  # its way begins at the fence or beyond it
        self.unchecked = False  # it comes down wherever it is, as the last resort

    def let_go(self, fence: Fence) -> None:
        self.fence, self.yaw_rad, self.way_down = fence, math.nan, None
        self.order("idle")
        self.claim(None)

    def hear(self, state: VehicleState) -> None:
        self.state, self.heard_s = state, self.now_s
        if state.located and not (state.armed or state.airborne):
            # Just after it has disarmed, its height is still the flight's estimate.
            level = (
                self.fence.ground.flat and abs(state.position[2]) < self.limits.height_error_m / 2
            )
            self.home = at_height(state.position, 0.0) if level else state.position
        self._gauge.read(self.now_s, state.battery, not state.airborne)

    def hand_over(self, way: Way) -> None:
        """Every command from now on carries it, and a hover's next one leaves at once."""
        moved = not self.way_down or math.dist(self.way_down.path[-1], way.path[-1]) > 1
        self.way_down = way
        self.traffic.set_way_down(self.vehicle.name, way.trajectory.path)
        self.command = self.command._replace(
            way_down=way.trajectory.path, way_down_mps=way.speed_mps
        )
        if moved and not self.steering:
            self._sent_s = -math.inf

    def vehicle_below(self, margin_m: float | None = None) -> str | None:
        margin_m = self.limits.tolerance_m if margin_m is None else margin_m
        return self.traffic.below(self.vehicle.name, self.now_s, self.position, margin_m)

    @property
    def limits(self) -> Limits:
        return self.margins.in_force

    @property
    def cut_off(self) -> bool:
        """It hears neither the station nor the other vehicles, which take it to have stopped."""
        now_s = self.now_s
        return self.lease.silent(now_s) and self.traffic.is_cut_off(self.vehicle.name, now_s)

    @property
    def endurance_s(self) -> float:
        """Of a full battery, in the wind."""
        return self.vehicle.endurance_s / self.margins.windiest.wind.power

    @property
    def charge(self) -> float:
        """Never unknown, so that a hover always has an end."""
        reported = self.state.battery if self.heard else math.nan
        power = self.margins.windiest.wind.power if math.isnan(reported) else 1.0
        return self._gauge.read(self.now_s, reported, not self.airborne, power)

    @property
    def needed_to_land(self) -> float:
        level_s = self.way_down.trajectory.duration_s if self.way_down else 0.0
        ground, top = self.fence.ground, self.position
        if self.way_down and level_s and not ground.flat:
            top = self.way_down.trajectory.end
        drop_m = longest_drop(ground, self.limits, top)
        return way_down_needs(level_s, drop_m, self.vehicle.endurance_s, self.margins.windiest)

    @property
    def reachable(self) -> bool:
        return self.heard and self.state.connected

    @property
    def steerable(self) -> bool:
        return self.located and self.state.phase in ("holding", "following", "descending")

    @property
    def moving(self) -> bool:
        return self.command.kind in ("follow", "descend")

    @property
    def heard(self) -> bool:
        return self.now_s - self.heard_s <= STATE_TIMEOUT_S

    @property
    def located(self) -> bool:
        return self.state.located and self.heard

    @property
    def airborne(self) -> bool:
        return self.state.airborne or not self.heard

    @property
    def position(self) -> Vec:
        age_s = min(self.now_s - self.heard_s, 0.2) if self.state.located else 0.0
        return add(self.state.position, self.state.velocity, age_s)

    @property
    def holding_point(self) -> Vec:
        """Where a stop's way begins. From the estimate's height, stop after stop would creep."""
        here = self.position
        kept = abs(self._level_m - here[2]) < SAME_HEIGHT_M
        return at_height(here, self._level_m) if kept else here

    @property
    def steering(self) -> bool:
        return self.command.kind == "follow"

    @property
    def descending(self) -> bool:
        """The autopilot has been told to land, which only a critical command undoes."""
        by_itself = self.state.phase == "landing" and self.command.kind != "take_control"
        return by_itself or self.command.kind in ("land", "disarm", "kill")

    @property
    def reference(self) -> Motion:
        """Where it should be now: on our stream, or else where it is."""
        if not self.steering:
            return Motion(self.position)
        age_s, motion = min(self.now_s - self._sent_s, 0.3), self.command.motion
        # With the acceleration, or a flood of new legs would each put off the braking.
        return Segment(0.0, age_s, *motion).after(age_s) if age_s else motion

    @property
    def tracking_error_m(self) -> float:
        return math.dist(self.position, self.reference.position)

    @property
    def tolerance_m(self) -> float:
        return self.limits.tolerance(self._recent_mps) + self.widened_m

    @property
    def lag(self) -> float:
        """The tracking error as a share of the tolerance, less any lead: waiting adds to that."""
        reference, position = self.reference, self.position
        error, course = sub(position, reference.position), unit(reference.velocity)
        return norm(add(error, course, -max(dot(error, course), 0.0))) / self.tolerance_m

    @property
    def taken_up(self) -> bool:
        """Whether the state already shows the last command."""
        return self.state.sequence == self.command.sequence

    def order(self, kind: str, target: Vec = ZERO) -> None:
        self._level_m = self._level_m if kind == "hold" else math.nan
        self._send(self.command.sequence + 1, kind, Motion(target))

    def follow(self, motion: Motion, rate: float = 1.0, halting: float = 0.0) -> None:
        """At a clock's rate. Not told of that clock's braking, PX4 overshoots a halt."""
        if rate != 1.0:
            position, velocity, acceleration = motion
            acceleration = add(scale(acceleration, rate * rate), velocity, -halting)
            motion = Motion(position, scale(velocity, rate), acceleration)
        faded_mps = recent_speed(self._recent_mps, self.now_s - self._sent_s)
        steering = self.steering
        self._level_m = motion.position[2] if abs(motion.velocity[2]) < LEVEL_MPS else math.nan
        self._recent_mps = max(norm(motion.velocity), faded_mps if steering else 0.0)
        self.top_mps = max(self.top_mps, self._recent_mps)
        self._send(self.command.sequence + (not steering), "follow", motion)

    def turn_to(self, yaw_rad: float) -> None:
        """For the next setpoint. It gets there from wherever the nose is, at the site's rate."""
        now_rad = self.state.yaw_rad if math.isnan(self.yaw_rad) else self.yaw_rad
        elapsed_s = min(self.now_s - self._sent_s, _REPEAT_S) if self.steering else 0.0
        most_rad = _CATCHING_UP * math.radians(self.limits.yaw_rate_dps) * elapsed_s
        turn_rad = max(-most_rad, min(math.remainder(yaw_rad - now_rad, math.tau), most_rad))
        self.yaw_rad = math.remainder(now_rad + turn_rad, math.tau)

    def repeat(self) -> None:
        """Tells the vehicle node that we live. A setpoint is never repeated: silence must brake."""
        if not self.steering and self.now_s - self._sent_s >= _REPEAT_S:
            self._sent_s = self.now_s
            self._publisher.command(self.command)

    def claim(self, space: Reservation | None) -> None:
        self.claim_number, self.claimed = 0, space
        if space:
            self.claim_number = self._claims_made = self._claims_made + 1
            self._publisher.claim(self.run_id, self.claim_number, space)

    def _send(self, sequence: int, kind: str, motion: Motion) -> None:
        way = self.way_down
        handed = (way.trajectory.path, way.speed_mps) if way else ((), 0.0)
        self.command = Command(
            self.run_id, self.state.run_id, sequence, kind, motion, self.yaw_rad, *handed
        )
        self._sent_s = self.now_s
        self._publisher.command(self.command)
