"""What each command source may do, and what the monitor does about each finding."""

from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from drone_mcp.airspace.position import Strict

Tier = Literal["observe", "stop", "flight", "critical"]
Reaction = Literal["hold", "return", "land"]
_TIERS = get_args(Tier)
SOURCES = ("operator", "mission", "agent", "autonomy")


class Source(Strict):
    tier: Tier = Field("flight", description="The highest tier that this source may use.")
    fence_only: bool = Field(False, description="Fly with no clearance. Only for autonomy.")
    mavros_names: bool = Field(False, description="Also offer MAVROS's command names.")
    actions: bool = Field(False, description="Also offer takeoff, goto and land as ROS actions.")

    def allows(self, tier: Tier) -> bool:
        return _TIERS.index(tier) <= _TIERS.index(self.tier)


class OperatorSource(Source):
    tier: Tier = "critical"


class AutonomySource(Source):
    mavros_names: bool = True


class Sources(Strict):
    operator: OperatorSource = OperatorSource()
    mission: Source = Source()
    agent: Source = Source()
    autonomy: AutonomySource = AutonomySource()

    @model_validator(mode="after")
    def _within_what_a_site_may_allow(self) -> Self:
        for name in SOURCES:
            source = self[name]
            if source.fence_only and name != "autonomy":
                raise ValueError(f"{name} cannot fly on the fence alone: remove its fence_only")
            if source.tier == "critical" and name != "operator":
                raise ValueError(f"only operator can have the critical tier: give {name} flight")
            if source.tier == "observe":
                raise ValueError(f"every source may stop a vehicle: give {name} the stop tier")
        return self

    def __getitem__(self, name: str) -> Source:
        source: Source = getattr(self, name)
        return source


class MonitorPolicy(Strict):
    """A finding always ends the clearance. This says what the vehicle does next."""

    fence_predicted: Reaction = "hold"
    terrain: Reaction = "hold"
    off_corridor: Reaction = "hold"
    no_progress: Reaction = "hold"
    separation: Reaction = "hold"
    battery: Reaction = "return"
    # With no position to trust there is no way home to check.
    stale_telemetry: Literal["hold", "land"] = "hold"
    lost_fix: Literal["hold", "land"] = "hold"
    position_jump: Literal["hold", "land"] = "hold"
    lost_station: Reaction = "hold"
