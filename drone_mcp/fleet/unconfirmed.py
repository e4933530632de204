"""Stops whose call did not get through. The lease carries them, whatever the vehicle is doing.

After a long gap each process finds a vehicle again by itself, and the caller may be the last.
"""

import secrets

from drone_mcp.fleet.calls import CARRIED_S
from drone_mcp.model.lease import UNCONFIRMED, StopRequest


class UnconfirmedStops:
    def __init__(self) -> None:
        self._stops: dict[tuple[str, str, str], tuple[float, StopRequest]] = {}

    def on_stop(self, now_s: float, stop: StopRequest) -> None:
        """Every stop, since an older hold or return must not come after it and undo it."""
        for action in ("hold", "return"):
            self._stops.pop((stop.vehicle, stop.source, action), None)
        if stop.mission_id == UNCONFIRMED and stop.action in ("hold", "land", "return"):
            once = UNCONFIRMED + secrets.token_hex(4)
            carried = stop._replace(reason=stop.reason[:200], mission_id=once)
            self._stops[stop.vehicle, stop.source, stop.action] = now_s, carried

    def carried(self, now_s: float) -> tuple[StopRequest, ...]:
        stops = self._stops.copy().values()
        return tuple(stop for asked_s, stop in stops if now_s - asked_s < CARRIED_S)
