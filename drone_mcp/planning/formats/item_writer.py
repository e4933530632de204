"""Writes the waypoints of a format that is not MAVLink's as the mission items that they mean."""

import math

from drone_mcp.airspace.formats.shape import FenceFile
from drone_mcp.airspace.formats.waypoint_list import Item
from drone_mcp.planning.formats.camera_items import MOUNT_AT_A_PLACE
from drone_mcp.planning.formats.commands import ABOVE_HOME, NO_POSITION, MavCommand
from drone_mcp.planning.formats.mission_file import MissionItems, checked_position
from drone_mcp.planning.formats.sequence import MAX_STEPS, too_long
from drone_mcp.planning.mission import MAX_WAYPOINTS

_DEFAULT_SPEED = -2


class ItemWriter:
    """`begin` each waypoint. What comes before its `fly_to` holds on the way there."""

    def __init__(self, name: str, form: str) -> None:
        self.file = MissionItems(name, [], FenceFile(name, form), native=False)
        self.count, self.place = 0, name
        self._skipped: dict[str, None] = {}
        self._shooting = False

    def begin(self, place: str) -> None:
        self.count, self.place = self.count + 1, place
        if self.count > MAX_WAYPOINTS:
            raise too_long(self.file)

    def take_off(self, alt_m: float) -> None:
        self._add(MavCommand.NAV_TAKEOFF, 0, 0, 0, 0, 0, 0, alt_m, frame=ABOVE_HOME[0])

    def fly_to(self, lat: float, lon: float, alt_m: float, frame: int, turn_m: float = 0) -> Item:
        position = checked_position(lat, lon, self.place)
        self._add(MavCommand.NAV_WAYPOINT, 0, turn_m, 0, math.nan, *position, alt_m, frame=frame)
        return self.file.items[-1]

    def end(self, command: MavCommand, at: Item | None = None) -> None:
        self._add(command, *(at.params if at else ()), frame=at.frame if at else NO_POSITION)

    def speed(self, speed_mps: float) -> None:
        self._add(MavCommand.DO_CHANGE_SPEED, 1, speed_mps if speed_mps > 0 else _DEFAULT_SPEED)

    def wait(self, seconds: float) -> None:
        self._add(MavCommand.NAV_DELAY, max(seconds, 0))

    def face(self, heading_deg: float) -> None:
        self._add(MavCommand.CONDITION_YAW, heading_deg)

    def turn(self, heading_deg: float) -> None:
        """On the spot."""
        self.face(heading_deg)
        self.wait(0)

    def face_forward(self) -> None:
        self._add(MavCommand.DO_SET_ROI_NONE)

    def face_place(self, lat: float, lon: float) -> None:
        self._add(MavCommand.DO_SET_ROI_LOCATION, 0, 0, 0, 0, lat, lon)

    def pitch(self, pitch_deg: float) -> None:
        self._add(MavCommand.DO_GIMBAL_MANAGER_PITCHYAW, pitch_deg)

    def pitch_at_what_it_faces(self) -> None:
        self._add(MavCommand.DO_MOUNT_CONTROL, 0, 0, 0, 0, 0, 0, MOUNT_AT_A_PLACE)

    def photo(self) -> None:
        self._add(MavCommand.DO_DIGICAM_CONTROL, 0, 0, 0, 0, 1)

    def photos_every(self, metres: float = 0, seconds: float = 0) -> None:
        """With neither, they stop."""
        if seconds > 0:
            self._add(MavCommand.DO_SET_CAM_TRIGG_INTERVAL, 1000 * seconds)
        elif metres > 0 or self._shooting:
            self._add(MavCommand.DO_SET_CAM_TRIGG_DIST, max(metres, 0))
        self._shooting = max(metres, seconds) > 0

    def skip(self, action: str) -> None:
        self._skipped[action] = None

    def note(self, text: str) -> None:
        if text not in self.file.notes:
            self.file.notes.append(text)

    def finished(self) -> MissionItems:
        if skipped := list(self._skipped)[:12]:
            self.note(f"These actions are not carried out: {', '.join(skipped)}.")
        return self.file

    def _add(self, command: int, *params: float, frame: int = NO_POSITION) -> None:
        if len(self.file.items) > MAX_STEPS:
            raise too_long(self.file)
        seven = tuple(map(float, params)) + (0.0,) * (7 - len(params))
        self.file.items.append(Item(max(self.count, 1), self.place, frame, command, seven))
