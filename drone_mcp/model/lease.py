"""What the ground keeps telling the vehicles of a mission: its lease, and its clock."""

from typing import NamedTuple

# A clock's rate falls by at least this much a second as it brakes, and by at most this much.
GENTLEST_BRAKING, HARDEST_BRAKING = 0.2, 1.0
# How far an authority reaches beyond what all have confirmed, in seconds of mission time. With the
# least, a vehicle that misses it is off by no more than the speed's part of its tolerance.
LEAST_LEAD_S, MOST_LEAD_S = 0.4, 1.2
# In place of a mission's id, for a stop whose call went unanswered. The station adds a token.
UNCONFIRMED = "unconfirmed-"


class Authority(NamedTuple):
    """How far in mission time the vehicles may fly. msg/MissionClock.msg describes the fields."""

    mission_id: str
    run_id: str
    sequence: int
    time_s: float
    rate: float
    until_s: float
    braking: float


class StopRequest(NamedTuple):
    """A stop that a gap in the vehicle's link may have held up."""

    vehicle: str
    action: str
    source: str
    caller: str = ""
    reason: str = ""
    alone: bool = False
    mission_id: str = ""


class Lease(NamedTuple):
    mission_ids: tuple[str, ...] = ()  # that the station stands behind
    paused_ids: tuple[str, ...] = ()
    stops: tuple[StopRequest, ...] = ()
    wind_mps: float = 0.0
