"""What a run needs of the system under test, whether that is stepped directly or runs over DDS."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from drone_mcp.airspace.frame import SiteFrame
from drone_mcp.airspace.vectors import ZERO, Vec
from drone_mcp.drill.oracle import Prism
from drone_mcp.model.lease import StopRequest
from drone_mcp.model.status import Event, VehicleStatus
from drone_mcp.planning.preview import Preview
from drone_mcp.safety import targets
from drone_mcp.sim.faults import Fault

HOLDER = "agent"
NODES = ("vehicle", "safety", "mission", "station", "bridge", "markers")
ABOARD = ("vehicle", "safety")

Service = Literal[
    "takeoff", "goto", "stop", "critical", "mode", "arm", "dispatch_again", "pause", "resume"
]
Topic = Literal["velocity", "position", "raw", "attitude", "mission_setpoint"]


class Order(NamedTuple):
    """Any command to one vehicle. Each kind reads only the fields that it needs."""

    kind: Service | Topic
    vehicle: str
    source: str
    vector: Vec = ZERO  # a position in the site frame, or a velocity
    number: float = 0.0  # a speed, a type mask or a mission's time
    word: str = ""  # an action, a mode or a mission's id
    caller: str = HOLDER
    confirm: bool = False

    @property
    def stop_request(self) -> StopRequest:
        return StopRequest(self.vehicle, self.word, self.source, self.caller)

    def raw_setpoint(self, frame: SiteFrame) -> targets.RawSetpoint:
        """A position goes as a global one, since the agent knows no vehicle's local origin."""
        if self.kind == "position":
            east, north, up = self.vector
            place = (*frame.to_lat_lon(east, north), frame.alt_m + up)
            return targets.RawSetpoint(targets.ABOVE_SEA, targets.POSITION_AND_YAW, place, ZERO)
        mask = int(self.number) if self.kind == "raw" else targets.VELOCITY_AND_YAW_RATE
        return targets.RawSetpoint(targets.LOCAL, mask, self.vector, self.vector)


class Arena(Protocol):
    now_s: float
    # Whether each vehicle has nodes of its own, which can die alone.
    separate_nodes: bool
    # Where simulated time is dear, no spell of a run lasts longer than this.
    longest_spell_s: float

    def step(self) -> Sequence[Event]:
        """Lets one tick pass, and gives what was announced since the last."""

    def truth(self) -> Mapping[str, Vec]: ...

    def status(self, vehicle: str) -> VehicleStatus: ...

    def charge(self, vehicle: str) -> float:
        """What its battery has, as truly as the arena can tell."""

    def add_zone(self, zone: Prism) -> bool:
        """Whether the fence now has it."""

    def fly(self, mission: dict[str, Any]) -> Preview | None:
        """Proposes, approves and dispatches. None if it is conflicted; it may raise a Refusal."""

    def send(self, order: Order) -> str | None:
        """The code of the refusal, empty if it was accepted, or None where there is no answer."""

    def inject(self, vehicle: str, fault: Fault) -> None: ...

    def cut_radio(self, vehicles: Sequence[str]) -> None:
        """Between the ground and the nodes of these vehicles, and of no others."""

    def kill(self, node: str, vehicles: Sequence[str]) -> None: ...

    def restart(self, node: str, vehicles: Sequence[str]) -> None: ...
