"""The stops. They go straight to the safety nodes, and need neither approval nor the station."""

import asyncio
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from drone_mcp.files.words import printable
from drone_mcp.model.status import StopAction, VehicleStatus
from drone_mcp.refusal import Refusal
from drone_mcp.tools.arguments import MissionId, VehicleName
from drone_mcp.tools.callers import current_caller
from drone_mcp.tools.spec import ToolSpec
from drone_mcp.tools.vehicle_answers import StopAnswer, states_of
from drone_mcp.tools.vehicles import Vehicles

Reason = Annotated[str | None, Field(description="Why, for the operator.")]
Alone = Annotated[
    bool | None,
    Field(description="True: its mission's other vehicles fly on, while they stay clear of it."),
]

_REASON_LENGTH = 500
_STATUS_LAG_S = 1.0
_POLL_S = 0.02


def cleaned(reason: str | None) -> str:
    """A stop is never refused for its reason, so one that could not be carried is cleaned."""
    return printable((reason or "")[:_REASON_LENGTH])


class StopTools:
    def __init__(self, vehicles: Vehicles) -> None:
        self._vehicles = vehicles

    def specs(self) -> list[ToolSpec]:
        return [
            ToolSpec(self.hold, "Stop and hover", "safety-write"),
            ToolSpec(self.land, "Land here", "safety-write"),
            ToolSpec(self.return_home, "Return to the pad", "safety-write"),
            ToolSpec(self.abort_mission, "Abort a mission", "safety-write"),
            ToolSpec(self.land_all, "Land every vehicle", "safety-write"),
        ]

    async def hold(
        self, vehicle: VehicleName, reason: Reason = None, alone: Alone = False
    ) -> StopAnswer:
        """Brake one vehicle and hover. Needs no approval, and ends its mission or envelope.

        Unless alone is set, the other vehicles of that mission brake too. To go on later,
        use pause_mission instead. It does not interrupt a landing, or a return that an operator or
        the monitor began: the answer says what the vehicle will do. Follow it with land or
        return_home.
        """
        return await self._stop([vehicle], "hold", reason, alone)

    async def land(
        self, vehicle: VehicleName, reason: Reason = None, alone: Alone = False
    ) -> StopAnswer:
        """Land one vehicle on the nearest free ground. Needs no approval, and ends its mission.

        Answers once the command is sent; wait_for with event "arrival" waits for the touchdown.
        """
        return await self._stop([vehicle], "land", reason, alone)

    async def return_home(
        self, vehicle: VehicleName, reason: Reason = None, alone: Alone = False
    ) -> StopAnswer:
        """Fly one vehicle to its pad and land it. Needs no approval.

        It ends the vehicle's mission or envelope. The way home is checked against the fence and
        other vehicles; where there is no safe way, the vehicle holds instead. Answers at once;
        wait_for with event "arrival" waits for the touchdown.
        """
        return await self._stop([vehicle], "return", reason, alone)

    async def abort_mission(self, mission_id: MissionId, reason: Reason = None) -> StopAnswer:
        """End a mission or an envelope now: all its vehicles brake and hover. Needs no approval.

        They stay in the air, so follow it with return_home or land for each, or with land_all.
        """
        members = await self._members(mission_id)
        flying = [status.id for status in members if status.cleared]
        if flying:
            return await self._stop(flying, "hold", reason or "The mission was aborted.")
        # A hold now would only interrupt a return that is under way.
        return StopAnswer(
            result="The mission had already ended, so nothing was sent.",
            vehicles=states_of(self._vehicles, [status.id for status in members]),
        )

    async def land_all(self, reason: Reason = None) -> StopAnswer:
        """Land every vehicle of the site, whoever is flying it. Needs no approval.

        It ends every mission and envelope. Vehicles above one another move apart first.
        """
        names = [vehicle.name for vehicle in self._vehicles.site.vehicles]
        return await self._stop(names, "land", reason)

    async def _members(self, mission_id: str) -> list[VehicleStatus]:
        # An abort straight after the dispatch can be here before the vehicles' next status.
        for _ in range(round(_STATUS_LAG_S / _POLL_S)):
            members = [s for s in self._vehicles.statuses() if s.mission_id == mission_id]
            if members:
                return members
            await asyncio.sleep(_POLL_S)
        raise Refusal(
            "unknown_mission",
            f"No vehicle reports mission {mission_id!r}, so nothing was stopped.",
            "get_swarm_status shows each vehicle's mission_id. To stop now, use hold or land_all.",
        )

    async def _stop(
        self,
        names: Sequence[str],
        action: StopAction,
        reason: str | None,
        alone: bool | None = False,
    ) -> StopAnswer:
        for name in names:
            self._vehicles.site.vehicle(name)
        # Vehicles written against the release do not know the argument.
        caller, options = current_caller().identity, {"alone": True} if alone else {}
        verdicts = await self._vehicles.stop(names, action, caller, cleaned(reason), **options)
        accepted = [
            name for name, verdict in verdicts.items() if verdict.accepted and not verdict.outranked
        ]
        outranked = [name for name, verdict in verdicts.items() if verdict.outranked]
        refused = {name: verdict for name, verdict in verdicts.items() if not verdict.accepted}
        done = f"{action.capitalize()} accepted by {', '.join(accepted)}." if accepted else ""
        done += f" {action.capitalize()} NOT carried out by {', '.join(outranked)}." * bool(
            outranked
        )
        notes = [
            f"{name}: {verdict.detail}" for name, verdict in verdicts.items() if verdict.detail
        ]
        result = " ".join([done, *notes]).strip()
        if refused:
            first = next(iter(refused.values()))
            raise Refusal(first.code, result, first.remedy)
        return StopAnswer(result=result, vehicles=states_of(self._vehicles, names))
