"""How a mission's vehicles lie to each other over time, as far as its clock has to know."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.vectors import Vec
from drone_mcp.model.lease import LEAST_LEAD_S, MOST_LEAD_S
from drone_mcp.motion.flight import Flight

Places = NDArray[np.float64]
_STEP_S = 0.4
# One that is cut off can halt a lead before the others, and one whose node dies two.
_STEPS_APART = round(2 * MOST_LEAD_S / _STEP_S)
_LONGEST_PASS_S = 30.0


class Spacing:
    def __init__(self, flights: Sequence[Flight], limits: Limits) -> None:
        self._trajectories, self._limits = [flight.trajectory for flight in flights], limits
        self._places: dict[int, tuple[Places, NDArray[np.float64]]] = {}
        self._leads: dict[int, float] = {}
        self._closest_m = math.inf

    def lead(self, from_s: float, to_s: float) -> float:
        """The most by which their clocks may differ in this stretch, at no cost in separation."""
        if len(self._trajectories) < 2:
            return MOST_LEAD_S
        first, last = int(from_s / _STEP_S), int(to_s / _STEP_S) + _STEPS_APART
        for known in (self._places, self._leads):
            for step in [step for step in known if step < first]:
                del known[step]
        for step in range(first, last + 1):
            if step not in self._leads:
                self._leads[step] = self._lead_at(step)
        return min(self._leads[step] for step in range(first, last + 1))

    def next_clear_below(self, time_s: float, others: Sequence[Vec]) -> float:
        """The first time from this one at which none of them is above or under a vehicle."""
        near_m = self._limits.separation_m + 2 * self._limits.tolerance_m
        count = len(self._trajectories)
        for later_s in np.arange(time_s, time_s + _LONGEST_PASS_S, _STEP_S / 2).tolist():
            places = np.array([*(t.at(later_s).position for t in self._trajectories), *others])
            beside_m = _distances(places[:count, :2], places[:, :2])
            stacked = np.abs(places[:count, None, 2] - places[None, :, 2]) > 1
            if not (stacked & (beside_m < near_m)).any():
                return float(later_s)
        return time_s

    def _lead_at(self, step: int) -> float:
        here, tolerances_m = self._at(step)
        apart_m = _distances(here, here)
        self._closest_m = min(self._closest_m, float(apart_m.min()))
        planned_m = self._limits.separation_m + tolerances_m[:, None] + tolerances_m
        # Never nearer than the preview said, which is at most as near as they have been so far.
        needed_m = np.minimum(np.maximum(planned_m, self._closest_m), apart_m) - 0.01
        apart = 0
        while apart < _STEPS_APART:
            if (_distances(here, self._at(step + apart + 1)[0]) < needed_m).any():
                break
            apart += 1
        return max(apart * _STEP_S / 2, LEAST_LEAD_S)

    def _at(self, step: int) -> tuple[Places, NDArray[np.float64]]:
        if step not in self._places:
            time_s, trajectories = step * _STEP_S, self._trajectories
            self._places[step] = (
                np.array([t.at(time_s).position for t in trajectories]),
                np.array(
                    [self._limits.tolerance(t.segment_at(time_s).pace_mps) for t in trajectories]
                ),
            )
        return self._places[step]


def _distances(a: Places, b: Places) -> Places:
    """From each of `a` to each of `b`, and infinite from a vehicle to itself."""
    # An axis at a time, since numpy is slow along a short last one.
    squares = ((a[:, None, k] - b[:, k]) ** 2 for k in range(a.shape[1]))
    distances: Places = np.sqrt(reduce(np.add, squares))
    np.fill_diagonal(distances, np.inf)
    return distances
