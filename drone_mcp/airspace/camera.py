"""A vehicle's camera, as the site file describes it."""

from typing import Literal, Self

from pydantic import Field, model_validator

from drone_mcp.airspace.position import Strict

ROS_NAME = r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*"
ROS_PATH = f"^/?{ROS_NAME}(/{ROS_NAME})*$"
LEAST_PX, MOST_PX = 16, 20_000
DOWN_DEG, HIGHEST_DEG = -90.0, 20.0
# What the slowest common gimbals manage. None reports its angle through MAVROS's own plugins.
GIMBAL_DPS, GIMBAL_SETTLES_S = 45.0, 0.5


class Optics(Strict):
    """A pinhole camera with square pixels. The picture's width lies across the nose."""

    sensor_width_mm: float = Field(ge=1, le=100)
    focal_length_mm: float = Field(ge=0.5, le=2000, description="Not its 35 mm equivalent.")
    width_px: int = Field(ge=LEAST_PX, le=MOST_PX)
    height_px: int = Field(ge=LEAST_PX, le=MOST_PX)

    @property
    def focal_px(self) -> float:
        return self.focal_length_mm * self.width_px / self.sensor_width_mm

    @staticmethod
    def of_pixels(width_px: int, height_px: int, focal_px: float) -> "Optics":
        """The same geometry, where the millimetres are not known."""
        lens = {"sensor_width_mm": float(width_px), "focal_length_mm": focal_px}
        return Optics.model_construct(None, **lens, width_px=width_px, height_px=height_px)


class VehicleCamera(Optics):
    source: Literal["topic", "autopilot"] = Field(
        "topic", description="autopilot: it triggers a camera whose files stay on its card."
    )
    topic: str | None = Field(None, pattern=ROS_PATH, description="Image or CompressedImage.")
    trigger: str | None = Field(
        None, pattern=ROS_PATH, description="A std_srvs/Trigger that makes the driver publish one."
    )
    gimbal: bool = Field(True, description="The autopilot keeps it level, and pitches it.")
    pitch_deg: float = Field(
        DOWN_DEG, ge=DOWN_DEG, le=HIGHEST_DEG, description="How it is mounted, or its usual pitch."
    )
    min_interval_s: float = Field(1.0, ge=0.2, le=60, description="Between two photos.")
    storage_mb: float = Field(4000, gt=0, description="For photos that wait aboard.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.source == "autopilot" and (self.topic or self.trigger):
            raise ValueError("a camera that the autopilot triggers has no topic and no trigger")
        return self

    def image_topic(self, vehicle: str) -> str:
        return self.topic or f"{vehicle}/camera/image_raw/compressed"

    def trigger_service(self, vehicle: str) -> str:
        return self.trigger or f"{vehicle}/camera/trigger"

    def can_point(self, pitch_deg: float) -> bool:
        return self.gimbal or abs(pitch_deg - self.pitch_deg) < 1

    def turning_s(self, from_deg: float, to_deg: float) -> float:
        """From a gimbal's command until it is steady."""
        turn_deg = abs(to_deg - from_deg)
        return turn_deg / GIMBAL_DPS + GIMBAL_SETTLES_S if self.gimbal and turn_deg > 0.1 else 0.0


DEFAULT_CAMERA = VehicleCamera(
    sensor_width_mm=13.2, focal_length_mm=8.8, width_px=2736, height_px=1824
)
