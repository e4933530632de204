"""What a mission file's camera and gimbal items make of each waypoint's photos."""

import math

from drone_mcp.airspace.camera import DOWN_DEG, HIGHEST_DEG, VehicleCamera
from drone_mcp.airspace.formats.waypoint_list import Item
from drone_mcp.planning.formats.commands import MavCommand

CAMERA_COMMANDS = (
    MavCommand.DO_DIGICAM_CONTROL,
    MavCommand.DO_MOUNT_CONTROL,
    MavCommand.DO_SET_CAM_TRIGG_DIST,
    MavCommand.DO_SET_CAM_TRIGG_INTERVAL,
    MavCommand.DO_GIMBAL_MANAGER_PITCHYAW,
    MavCommand.IMAGE_START_CAPTURE,
    MavCommand.IMAGE_STOP_CAPTURE,
    MavCommand.DO_TRIGGER_CONTROL,
)
_RETRACT, _NEUTRAL, MOUNT_AT_A_PLACE = 0, 1, 4  # of MAV_MOUNT_MODE
_BY_TIME = "Photos by time are taken by the distance that the leg's speed covers in that time"


class CameraItems:
    """Each holds for the legs after it, until the next."""

    def __init__(self, camera: VehicleCamera) -> None:
        self._camera = camera
        self._every_m = self._every_s = 0.0
        self._paused = False
        self.pitch_deg: float | None = None

    def every_m(self, speed_mps: float) -> float:
        return 0.0 if self._paused else self._every_m or round(self._every_s * speed_mps, 2)

    def run(self, item: Item) -> tuple[bool, str]:
        """Whether it takes one photo now, and what the approver should know of it."""
        first, second, third, _, fifth = item.params[:5]
        match item.command:
            case MavCommand.DO_DIGICAM_CONTROL:
                return (True, "") if fifth == 1 else (False, "DO_DIGICAM_CONTROL takes no photo")
            case MavCommand.DO_SET_CAM_TRIGG_DIST if first >= 0:
                # A stretch has a photo at each end, which is the one that `third` asks for.
                once = third == 1 and not (first or self._every_m)
                self._every_m, self._every_s = first, 0.0
                return once, ""
            case MavCommand.DO_SET_CAM_TRIGG_INTERVAL if first >= 0:
                self._every_m, self._every_s = 0.0, first / 1000
                return False, _BY_TIME
            case MavCommand.IMAGE_START_CAPTURE:
                if third == 1 or not second > 0:
                    return True, ""
                self._every_m, self._every_s = 0.0, second
                return False, _BY_TIME + ", until they are stopped and not to a number" * (
                    third > 1
                )
            case MavCommand.IMAGE_STOP_CAPTURE:
                self._every_m = self._every_s = 0.0
            case MavCommand.DO_TRIGGER_CONTROL if first == 0 or third == 1:
                self._paused = True
            case MavCommand.DO_TRIGGER_CONTROL if first == 1 or third == 0:
                self._paused = False
            case MavCommand.DO_GIMBAL_MANAGER_PITCHYAW:
                return False, self._point(first, second)
            case MavCommand.DO_MOUNT_CONTROL:
                # Mission Planner leaves the mode at 0 beside an angle, and ArduCopter ignores it.
                mode = item.params[6]
                if mode in (_NEUTRAL, MOUNT_AT_A_PLACE) or (mode == _RETRACT and not first):
                    self.pitch_deg = None
                else:
                    return False, self._point(first, third)
        return False, ""

    def _point(self, pitch_deg: float, yaw_deg: float) -> str:
        if not math.isfinite(pitch_deg):
            return "A gimbal's item with no pitch changes nothing"
        if not self._camera.can_point(pitch_deg):
            return f"The camera has no gimbal, and stays at a pitch of {self._camera.pitch_deg:g}"
        self.pitch_deg = min(max(pitch_deg, DOWN_DEG), HIGHEST_DEG)
        if self.pitch_deg != pitch_deg:
            return f"The gimbal pitches only from {DOWN_DEG:g} to {HIGHEST_DEG:g} degrees"
        return "The gimbal only pitches, and looks along the nose" if abs(yaw_deg) > 0 else ""
