"""What a safety node on a machine of its own is told of the other vehicles.

If each heard every other, traffic would grow with the square of the fleet.
"""

import math
from collections.abc import Collection

from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.site import Site
from drone_mcp.model.status import VehicleStatus
from drone_mcp.safety.traffic import Traffic

RELAY_PERIOD_S = 0.2
# Of the vehicles that are far away and have no news, a report holds this many, in turn.
FAR_PER_REPORT = 4
# News goes into several reports, since any may be lost.
_NEWS_LASTS_S = 0.7


def reach_of(limits: Limits) -> float:
    """Two vehicles head-on, each with time to be reported and then to stop."""
    approach_m = limits.stopping_distance(limits.max_speed_mps) + limits.max_speed_mps
    return limits.separation_m + 2 * approach_m


class TrafficRelay:
    """Whole statuses, for `<vehicle>/traffic`. Safety nodes get them packed, in the uplink."""

    def __init__(self, site: Site, traffic: Traffic) -> None:
        self._traffic, self._reach_m = traffic, reach_of(site.limits)
        self._gists: dict[str, tuple[tuple[object, ...], float]] = {}
        self._turn = 0

    def reports(self, now_s: float, listeners: Collection[str]) -> dict[str, list[VehicleStatus]]:
        """For each listener: its neighbours, whoever has news, and a few of the rest."""
        known = {s.id: s for s in self._traffic.for_passing_on(now_s)}
        names = list(known)
        to_all = {name for name, status in known.items() if self._has_news(now_s, status)}
        if names:
            to_all.update(names[(self._turn + k) % len(names)] for k in range(FAR_PER_REPORT))
            self._turn += FAR_PER_REPORT
        reports = {}
        for listener in listeners:
            here = self._traffic.status(listener, now_s).position
            near = {other.id for other in self._traffic.near(listener, here, self._reach_m, now_s)}
            reports[listener] = [known[n] for n in (near | to_all) - {listener} if n in known]
        return reports

    def _has_news(self, now_s: float, s: VehicleStatus) -> bool:
        gist = s.run_id, s.located, s.activity, s.claim_number, s.mission_id, s.outcome
        last, changed_s = self._gists.get(s.id, ((), -math.inf))
        if gist != last:
            changed_s = now_s
            self._gists[s.id] = gist, now_s
        return now_s - changed_s < _NEWS_LASTS_S
