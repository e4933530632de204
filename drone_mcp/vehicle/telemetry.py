"""MAVROS's telemetry of one vehicle, and its position in the site frame."""

import math

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.frame import SiteFrame
from drone_mcp.airspace.geoid import geoid_height
from drone_mcp.airspace.position import REACH_M
from drone_mcp.airspace.site import Site, Vehicle
from drone_mcp.airspace.vectors import ZERO, Vec, add, finite, sub
from drone_mcp.refusal import Refusal
from drone_mcp.vehicle.datum import Datum
from drone_mcp.vehicle.pack import Pack

# A topic counts as silent after this many seconds.
MAX_AGE_S = {
    "state": 3.0,
    "local_position/pose": 1.0,
    "local_position/velocity_local": 1.0,
    "global_position/global": 2.0,
    "extended_state": 3.0,
}
_ON_GROUND, _TAKING_OFF = 1, 3
_FIRST_BATTERY = ("", "id0")
_HEARTBEAT_GAP_S = 1.5
_ORIGIN_SMOOTHING = 0.1
_ORIGIN_RESET_M = 3.0
# One gap does not make a slow stream.
_SLOW_POSE_S, _RATE_SMOOTHING = 0.15, 0.08


class Telemetry:
    """Each autopilot has a local origin of its own. Comparing fix and pose finds it."""

    def __init__(self, frame: SiteFrame, vehicle: Vehicle, site: Site | None = None) -> None:
        self._frame, self._vehicle = frame, vehicle
        self.namespace = vehicle.mavros_namespace  # where MAVROS was found
        self.pack = Pack(vehicle.battery_full_v)
        self.datum = Datum(site or Site("", frame, Fence(), (vehicle,)), vehicle)
        self.heard_s = dict.fromkeys(MAX_AGE_S, -math.inf)
        self._connected, self._stated_s = False, -math.inf
        self.armed = False
        self.mode = ""
        self._landed_state = 0
        self.local: Vec = ZERO
        self._pose_stamp_s = self._pose_period_s = 0.0
        self.velocity: Vec = ZERO
        self.yaw_rad = 0.0
        # Only passed on, for TF and odometry: no decision rests on these three.
        self.tilt_rad = (0.0, 0.0)  # roll and pitch
        self.angular_velocity: Vec = ZERO
        self.local_frame = ""
        self._fix = False
        self._origin: tuple[float, float] | None = None
        self._origin_in_doubt = self._has_home = False
        self._batteries: dict[str, tuple[float, float]] = {}  # each one's share, and when
        self.disarmed_s = -math.inf
        self._text, self._text_s = "", -math.inf

    def on_state(self, now_s: float, connected: bool, armed: bool, mode: str) -> None:
        # A MAVROS that has just started cannot name the mode yet, which is not a pilot's doing.
        after_gap = now_s - self._stated_s > _HEARTBEAT_GAP_S or not self._connected
        self._connected, self._stated_s = connected, now_s
        if after_gap and mode.startswith("CMODE("):
            return
        # On losing the autopilot MAVROS reports it disarmed, wherever it is.
        if connected:
            if self.armed and not armed:
                self.disarmed_s = now_s
            self.armed, self.mode, self.heard_s["state"] = armed, mode, now_s

    def on_landed_state(self, now_s: float, landed_state: int) -> None:
        self._landed_state, self.heard_s["extended_state"] = landed_state, now_s

    def on_pose(self, now_s: float, stamp_s: float, local: Vec, yaw_rad: float) -> None:
        if finite(*local, yaw_rad):
            self.local, self.yaw_rad, self._pose_stamp_s = local, yaw_rad, stamp_s
            period_s = min(self.age_s(now_s), MAX_AGE_S["local_position/pose"])
            self._pose_period_s += _RATE_SMOOTHING * (period_s - self._pose_period_s)
            self.heard_s["local_position/pose"] = now_s
            # The armed flag lags by up to a second, in which the vehicle must not have lifted.
            if not self.armed and self._landed_state == _ON_GROUND and self.connected(now_s):
                self.datum.standing(now_s, self.position[:2], local[2])
            elif self.armed:
                self.datum.in_flight(now_s)

    def on_velocity(self, now_s: float, velocity: Vec) -> None:
        if finite(*velocity):
            self.velocity, self.heard_s["local_position/velocity_local"] = velocity, now_s

    def on_fix(
        self,
        now_s: float,
        stamp_s: float,
        has_fix: bool,
        lat: float,
        lon: float,
        ellipsoid_m: float = math.nan,
    ) -> None:
        self.heard_s["global_position/global"] = now_s
        self._fix = has_fix and _on_earth(lat, lon)
        if not self._fix or not self.fresh("local_position/pose", now_s):
            return
        east_m, north_m = self._frame.to_site(lat, lon)
        local = add(self.local, self.velocity, min(0.2, max(-0.2, stamp_s - self._pose_stamp_s)))
        # MAVROS has turned the autopilot's height above sea level into one above the ellipsoid.
        self.datum.on_height(ellipsoid_m - geoid_height(lat, lon), local[2])
        seen = (east_m - local[0], north_m - local[1])
        known = self._origin
        if known is None or math.dist(seen, known) > _ORIGIN_RESET_M:
            # A jump can show in the fix before it does in the pose, and would then count twice.
            if known and self.armed and not self._origin_in_doubt:
                self._origin_in_doubt = True
                return
            known = seen
        self._origin_in_doubt = False
        # It keeps following, because both autopilots' flat earths drift by metres a kilometre.
        self._origin = (
            known[0] + _ORIGIN_SMOOTHING * (seen[0] - known[0]),
            known[1] + _ORIGIN_SMOOTHING * (seen[1] - known[1]),
        )

    def on_home(self, local_z: float, lat: float = math.nan, lon: float = math.nan) -> None:
        self._has_home = finite(local_z)
        if self._has_home:
            self.datum.on_home(
                self._frame.to_site(lat, lon) if _on_earth(lat, lon) else None, local_z
            )

    def on_battery(
        self, now_s: float, share: float, location: str = "", voltage_v: float = math.nan
    ) -> None:
        """Every battery is on the one topic, and `location` tells them apart."""
        share = share if 0 <= share <= 1 else math.nan
        if location in _FIRST_BATTERY:
            share = self.pack.share(now_s, share, voltage_v, armed=self.armed)
        if not math.isnan(share):
            self._batteries[location] = share, now_s
        else:
            self._batteries.pop(location, None)

    def on_text(self, now_s: float, text: str) -> None:
        self._text, self._text_s = text.strip(), now_s

    def fresh(self, topic: str, now_s: float) -> bool:
        return now_s - self.heard_s[topic] <= MAX_AGE_S[topic]

    def age_s(self, now_s: float) -> float:
        return now_s - self.heard_s["local_position/pose"]

    def silent_s(self, now_s: float) -> float:
        """Since the autopilot was last heard at all."""
        return now_s - max(self.heard_s.values())

    def connected(self, now_s: float) -> bool:
        return self._connected and self.fresh("state", now_s)

    def has_fix(self, now_s: float) -> bool:
        return self._fix and self.fresh("global_position/global", now_s)

    def located(self, now_s: float) -> bool:
        placed = self._connected and self._fix and self._has_home and self._origin is not None
        return placed and not self._silent_topic(now_s)

    def _silent_topic(self, now_s: float) -> str:
        heard_s = self.heard_s
        for topic, most_s in MAX_AGE_S.items():
            if not now_s - heard_s[topic] <= most_s:
                return topic
        return ""

    def airborne(self, now_s: float) -> bool:
        if not self.connected(now_s):
            return True
        if self.fresh("extended_state", now_s):
            return self._landed_state != _ON_GROUND
        return self.armed

    @property
    def climbing_by_itself(self) -> bool:
        return self._landed_state == _TAKING_OFF

    def battery(self, now_s: float) -> float:
        """The emptiest one's."""
        shares = [share for share, heard_s in self._batteries.values() if now_s - heard_s < 10]
        return min(shares) if shares else math.nan

    def said_since(self, time_s: float) -> str:
        """The autopilot's last words, as a sentence to append to ours."""
        return f' The autopilot said: "{self._text}".' if self._text_s >= time_s else ""

    @property
    def local_origin(self) -> Vec:
        if self._origin is None:
            return sub(self._vehicle.pad, self.local)
        offset_m = self.datum.offset_m
        return (*self._origin, self._vehicle.pad[2] if offset_m is None else offset_m)

    @property
    def position(self) -> Vec:
        return add(self.local, self.local_origin)

    @property
    def slow(self) -> bool:
        return self._pose_period_s > _SLOW_POSE_S

    def warnings(self, now_s: float) -> list[Refusal]:
        if not (self.slow and self.located(now_s)):
            return []
        return [
            Refusal(
                "slow_telemetry",
                f"Its position arrives {1 / self._pose_period_s:.0f} times a second, and not 20.",
                "Keep a ground station on the same link from setting stream rates, or use a "
                "faster radio.",
            )
        ]

    def problem(self, now_s: float) -> Refusal | None:
        """The first thing about the telemetry that forbids a flight."""
        namespace = self.namespace
        # What has worked before is set up right, so the remedies for a wrong setup would mislead.
        if not self.connected(now_s):
            return Refusal(
                "no_mavros",
                f"No autopilot's heartbeat arrives on {namespace}/state.",
                "It did before: check the autopilot's power and link, and that MAVROS runs."
                if self.heard_s["state"] > -math.inf
                else "Start MAVROS there, and check its fcu_url and the site's mavros_namespace.",
            )
        if self._origin and not self._fix and self.fresh("global_position/global", now_s):
            return Refusal("no_fix", "It has lost its satellite fix.", "Wait, under open sky.")
        if topic := self._silent_topic(now_s):
            return Refusal(
                "silent_topic",
                f"{namespace}/{topic} is silent.",
                "It came before: the autopilot restarted, or lost its position or its link."
                if self.heard_s[topic] > -math.inf
                else "Allow a minute after boot; then check that MAVROS loads that plugin.",
            )
        if not self.located(now_s):
            missing = "home position" if self._fix else "satellite fix"
            return Refusal("no_fix", f"It has no {missing}.", "Wait, under open sky.")
        if math.hypot(*self.position) > REACH_M:
            return Refusal(
                "position_far_away",
                f"It is {math.hypot(*self.position) / 1000:.0f} km from the site's origin.",
                "Check the origin in the site file: are latitude and longitude swapped?",
            )
        return self.datum.problem()


def _on_earth(lat: float, lon: float) -> bool:
    """ArduPilot reads 0, 0 until it has found itself."""
    return abs(lat) <= 90 and abs(lon) <= 180 and (lat, lon) != (0, 0)
