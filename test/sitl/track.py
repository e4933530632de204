"""What one vehicle did, in the site frame. No position here has passed through our nodes."""

import math
import time

import numpy as np
from pyproj import Geod

LAT, LON, GROUND_M = 47.397742, 8.545594, 488.0
_EARTH = Geod(ellps="WGS84")


def east_north(lat, lon):
    bearing_deg, _, distance_m = _EARTH.inv(LON, LAT, lon, lat)
    bearing = math.radians(bearing_deg)
    return distance_m * math.sin(bearing), distance_m * math.cos(bearing)


class Series:
    """Rows of arrival time, east, north, up, and whatever else belongs to them."""

    def __init__(self):
        self.samples = []

    @property
    def position(self):
        return np.array(self.samples[-1][1:4])

    def since(self, start_s, end_s=math.inf):
        rows = np.array([row for row in list(self.samples) if start_s <= row[0] <= end_s])
        assert len(rows), "nothing was recorded"
        return rows

    def at(self, time_s):
        rows = np.array(list(self.samples))
        return np.array([np.interp(time_s, rows[:, 0], column) for column in rows.T[1:]]).T


class Track:
    def __init__(self, name, autopilot, pad):
        self.name, self.autopilot, self.pad = name, autopilot, pad
        self.truth = Series()  # then the velocity, and the heading in degrees
        self.estimate = Series()  # MAVROS's fix, and its pose's height above the pad
        self.compass = Series()  # no position, only the heading that the autopilot believes
        self.planned = Series()  # the mission runner's setpoints; then its clock's rate and time
        self.streamed = Series()  # what MAVROS was sent, in its local frame; then the velocity
        self.heartbeats = []  # time, the autopilot's mode number, armed
        self.clock = []  # time, and the simulation's own
        self.texts = []
        self.mode = ""  # MAVROS's name for it
        self._height_m = self._ground_m = 0.0

    def __str__(self):
        return f"{self.name} ({self.autopilot})"

    @property
    def armed(self):
        return bool(self.heartbeats) and self.heartbeats[-1][2]

    @property
    def speed_mps(self):
        return math.hypot(*self.truth.samples[-1][4:7])

    def on_truth(self, now_s, lat, lon, above_sea_m, velocity, heading_rad):
        place = *east_north(lat, lon), above_sea_m - GROUND_M
        self.truth.samples.append((now_s, *place, *velocity, math.degrees(heading_rad)))

    def on_pose(self, m):
        self._height_m, q = m.pose.position.z, m.pose.orientation
        nose = 1 - 2 * (q.y**2 + q.z**2), 2 * (q.w * q.z + q.x * q.y)  # east, north
        self.compass.samples.append((time.monotonic(), math.degrees(math.atan2(*nose))))
        if not self.armed:
            self._ground_m = self._height_m

    def on_fix(self, m):
        place = east_north(m.latitude, m.longitude)
        self.estimate.samples.append((time.monotonic(), *place, self._height_m - self._ground_m))

    def on_state(self, m):
        self.mode = m.mode

    def on_text(self, m):
        self.texts.append((time.monotonic(), m.text.strip()))

    def on_planned(self, m):
        self.planned.samples.append((time.monotonic(), *m.position, m.clock_rate, m.mission_time_s))

    def on_streamed(self, m):
        p, v = m.position, m.velocity
        self.streamed.samples.append((time.monotonic(), p.x, p.y, p.z, v.x, v.y, v.z))

    def modes_since(self, start_s):
        return [mode for time_s, mode, _ in list(self.heartbeats) if time_s >= start_s]

    def real_time_factor(self, start_s):
        rows = [row for row in list(self.clock) if row[0] >= start_s]
        return (rows[-1][1] - rows[0][1]) / (rows[-1][0] - rows[0][0])

    def save(self, folder):
        for name in ("truth", "estimate", "planned", "streamed"):
            rows = list(getattr(self, name).samples)
            np.savetxt(folder / f"{self.name}-{name}.csv", rows, "%.3f", ",")
        np.savetxt(folder / f"{self.name}-clock.csv", list(self.clock), "%.3f", ",")
        said = sorted([*self.texts, *((t, f"{m} {armed}") for t, m, armed in self.heartbeats)])
        (folder / f"{self.name}-said.txt").write_text("".join(f"{t:.3f} {s}\n" for t, s in said))
