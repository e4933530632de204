"""The station's Fleet, but for what carries its messages: ROS, or calls within one process."""

import logging
import queue
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import methodcaller

from drone_mcp.airspace.site import Site
from drone_mcp.airspace.vectors import Vec
from drone_mcp.fleet.calls import Commands, collect
from drone_mcp.fleet.dispatch import DispatchedMissions
from drone_mcp.fleet.unconfirmed import UnconfirmedStops
from drone_mcp.model.grant import Grant
from drone_mcp.model.lease import Lease, StopRequest
from drone_mcp.model.status import CriticalAction, Event, StopAction, VehicleStatus, Verdict
from drone_mcp.motion.flight import Flight
from drone_mcp.motion.reservation import Reservation
from drone_mcp.safety.traffic import Traffic
from drone_mcp.station.fleet import FleetListener

TICK_PERIOD_S = 0.2
GRANT_S, _PAUSE_S = 8.0, 1.5
_PAUSED = Verdict(detail="It brakes along its path, clear of any vehicle below, and hovers.")
_UNCONFIRMED = Verdict(
    "unreachable",
    "Its safety node has not confirmed the pause.",
    "A vehicle that hears nothing waits too, and stays paused when its link returns.",
)
# A listener that is stuck loses samples, never events or endings.
_SAMPLE_BACKLOG = 200
_UNFOUND = "The station has not yet found its safety node and the mission runner."
_DEAF = "Its safety node does not hear the station. Wait a moment, or check its link."
_log = logging.getLogger(__name__)


class NodeFleet(ABC):
    """A subclass keeps `_traffic` up to date, and calls `tick` and the `on_` methods."""

    def __init__(self, site: Site, now: Callable[[], float], operator: Commands) -> None:
        self._now, self._operator = now, operator
        self._traffic = Traffic(site)
        self._dispatch = DispatchedMissions(self)
        self._unconfirmed = UnconfirmedStops()
        self._renewing = threading.Lock()
        self._listener: FleetListener | None = None
        self._news: queue.SimpleQueue[Callable[[FleetListener], None]] = queue.SimpleQueue()
        self._names = {vehicle.name for vehicle in site.vehicles}
        self._unfound = set(self._names)

    @abstractmethod
    def reachable(self, vehicles: Sequence[str]) -> bool: ...

    @abstractmethod
    def grant(self, grants: Sequence[Grant]) -> dict[str, Verdict]: ...

    @abstractmethod
    def start(self, mission_id: str, flights: Sequence[Flight]) -> Verdict: ...

    @abstractmethod
    def _send_lease(self, lease: Lease) -> None: ...

    def listen(self, listener: FleetListener) -> None:
        if self._listener is None:
            threading.Thread(target=self._tell, name="fleet-news", daemon=True).start()
        self._listener = listener

    def vehicles(self) -> list[VehicleStatus]:
        statuses = self._traffic.statuses(self._now())
        # Discovery can deliver a vehicle's status well before its services. Asking is costly.
        unsure = [s.id for s in statuses if s.ready and s.id in self._unfound]
        self._unfound = self._unfound - {name for name in unsure if self.reachable([name])}
        return [self._as_linked(status) for status in statuses]

    def _as_linked(self, status: VehicleStatus) -> VehicleStatus:
        why = _UNFOUND if status.id in self._unfound else "" if status.hears_station else _DEAF
        return (
            replace(status, ready=False, not_ready_reason=why) if status.ready and why else status
        )

    def claims(self) -> list[Reservation]:
        return self._traffic.claims(self._now())

    def launch(self, grants: Sequence[Grant]) -> None:
        self._dispatch.launch(grants)

    def halt(self, vehicles: Sequence[str], action: StopAction, reason: str) -> None:
        self.stop(vehicles, action, "station", reason)

    def stop(
        self,
        vehicles: Sequence[str],
        action: StopAction,
        caller: str,
        reason: str = "",
        alone: bool = False,
    ) -> dict[str, Verdict]:
        return collect({v: self._operator.stop(v, action, caller, reason, alone) for v in vehicles})

    def pause(self, mission_id: str) -> dict[str, Verdict]:
        vehicles = self._dispatch.set_paused(mission_id, True)
        self._renew()

        def heard(name: str) -> bool:
            status = self._traffic.status(name, self._now())
            return bool(status.run_id) and (status.paused == "asked" or not status.cleared)

        end_s = time.monotonic() + _PAUSE_S
        while not all(map(heard, vehicles)) and time.monotonic() < end_s:
            time.sleep(0.02)
        return {name: _PAUSED if heard(name) else _UNCONFIRMED for name in vehicles}

    def resume(self, mission_id: str) -> None:
        self._dispatch.set_paused(mission_id, False)
        self._renew()

    def critical(self, vehicle: str, action: CriticalAction, caller: str) -> Verdict:
        return collect({vehicle: self._operator.critical(vehicle, action, caller)})[vehicle]

    def move_inside(self, vehicle: str, target: Vec, caller: str) -> Verdict:
        return collect({vehicle: self._operator.steer(vehicle, "goto", target, caller)})[vehicle]

    def set_wind(self, wind_mps: float) -> None:
        self._dispatch.wind_mps = float(wind_mps)

    def on_status(self, status: VehicleStatus) -> None:
        """Once it is in the traffic."""
        self._dispatch.on_status(status)

    def on_event(self, event: Event) -> None:
        if self._listener:
            self._news.put(lambda listener: listener.on_event(event))

    def on_stop(self, stop: StopRequest) -> None:
        if stop.vehicle in self._names:
            self._unconfirmed.on_stop(self._now(), stop)
            self._dispatch.on_stop(stop, self._traffic.status(stop.vehicle, self._now()))

    def tick(self, now_s: float) -> None:
        """Every `TICK_PERIOD_S` of the nodes' time."""
        # A standby station has no listener yet, and must not pass for the active one.
        if self._listener is None:
            return
        statuses = self.vehicles()
        if self._news.qsize() < _SAMPLE_BACKLOG:
            self._news.put(lambda listener: listener.on_sample(now_s, statuses))
        self._traffic.declare_wind(self._dispatch.wind_mps)
        for ending in self._dispatch.ended(statuses):
            self._news.put(methodcaller("on_mission_end", *ending))
        self._renew()

    def _renew(self) -> None:
        # One at a time, or an older lease could follow a pause and undo it for a moment.
        with self._renewing:
            if self._listener:
                lease = self._dispatch.lease()
                stops = lease.stops + self._unconfirmed.carried(self._now())
                self._send_lease(lease._replace(stops=stops))

    def _tell(self) -> None:
        while True:
            news = self._news.get()
            try:
                if self._listener:
                    news(self._listener)
            except Exception:
                _log.exception("The station could not record the fleet's news.")
