"""What a safety node tells everyone else."""

import math
from dataclasses import dataclass
from typing import Literal

from drone_mcp.airspace.vectors import Vec
from drone_mcp.model.goal import NO_GOAL, Goal

StopAction = Literal["hold", "land", "return", "disarm"]
CriticalAction = Literal["kill", "interrupt_landing", "take_control"]
Outcome = Literal["completed", "aborted", "failed"]
FENCE_ONLY = "fence-only-"  # begins the mission id of a clearance that no station gave


@dataclass(frozen=True)
class VehicleStatus:
    """The defaults describe a vehicle that has never been heard from."""

    id: str
    run_id: str = ""  # of the safety node
    epoch: int = 0  # rises with every stop
    simulated: bool = False
    east_m: float = 0.0  # the last known position, or the pad
    north_m: float = 0.0
    alt_m: float = 0.0
    east_mps: float = 0.0
    north_mps: float = 0.0
    up_mps: float = 0.0
    heading_deg: float = 0.0
    located: bool = False  # the position is fresh
    armed: bool = False
    airborne: bool = True  # unknown counts as airborne
    ready: bool = False  # nothing about the vehicle itself stands against a flight
    not_ready_reason: str = "Its safety node has not been heard from. Start it, or run doctor."
    mode: str = ""  # the autopilot's own name for it
    # unknown, parked, taking_off, flying, holding, returning, landing or pilot
    activity: str = "unknown"
    battery: float = math.nan  # 0 to 1
    link_age_s: float = math.inf
    # The present clearance, or the last one: `outcome` is empty while it lasts.
    mission_id: str = ""
    holder: str = ""
    outcome: str = ""
    reason: str = ""  # why it ended, or why the vehicle last stopped
    mission_time_s: float = 0.0  # on the mission's clock, or since an envelope began
    tracking_error_m: float = 0.0
    lag: float = 0.0  # how far it is behind or beside its setpoint, as a share of the tolerance
    claim_number: int = 0  # of its entry on fleet/claims; 0 for none
    fence_digest: str = ""
    goal: Goal = NO_GOAL  # the one under way, or how the last one ended
    # The corners of what it flies if its safety node dies, before it lands under the last.
    way_down: tuple[Vec, ...] = ()
    paused: str = ""  # while it keeps its clearance and waits: "asked", or "link" for a gap
    cause: str = ""  # the monitor's finding that ended its clearance, if one did
    alone: bool = False  # it was stopped alone, and the rest of its mission may fly on
    authority_s: float = 0.0  # how far in mission time it may fly, less what its clock is behind
    ground_m: float = 0.0  # the height of the ground under it
    # Its own height above sea level less the site's, on the ground.
    height_error_m: float = math.nan
    hears_station: bool = False  # the lease arrives
    camera_problem: str = ""  # why its autopilot cannot work its camera or gimbal
    waiting: str = ""  # why a return, a landing or a step aside stands still
    # What it will do by itself if it is left to hover: return or land, and how soon.
    next_action: str = ""
    next_action_in_s: float = math.nan

    @property
    def position(self) -> Vec:
        return (self.east_m, self.north_m, self.alt_m)

    @property
    def velocity(self) -> Vec:
        return (self.east_mps, self.north_mps, self.up_mps)

    @property
    def cleared(self) -> bool:
        return bool(self.mission_id) and not self.outcome


@dataclass(frozen=True)
class Verdict:
    """The answer to a command. It is a refusal when it has a code."""

    code: str = ""
    detail: str = ""
    remedy: str = ""
    distance_m: float = 0.0
    eta_s: float = 0.0
    goal_id: int = 0  # the vehicle's goal after this command
    # A stop that left a stronger one in force (rule 16). Any clearance has ended all the same.
    outranked: bool = False
    photo_id: str = ""  # of the photo that `take_photo` has ordered

    @property
    def accepted(self) -> bool:
        return not self.code


@dataclass(frozen=True)
class Event:
    vehicle: str
    kind: str  # refused, stop, critical, monitor, clearance or pause
    code: str
    detail: str
    source: str = ""
    caller: str = ""
    mission_id: str = ""
    position: Vec | None = None  # the refused target, or else the vehicle
