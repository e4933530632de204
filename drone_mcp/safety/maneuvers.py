"""What a safety node flies by itself. Each is a generator that takes one step a tick."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.vectors import Vec, at_height, norm
from drone_mcp.motion.legs import safe_leg
from drone_mcp.motion.trajectory import Motion, Piece, Trajectory, wait
from drone_mcp.safety.helm import Helm
from drone_mcp.safety.pace import PacedClock

Steps = Iterator[None]
_STILL_MPS = 0.5
_LEANS_S = 10.0


def until(helm: Helm, done: Callable[[], bool], timeout_s: float = math.inf) -> Steps:
    end_s = helm.now_s + timeout_s
    while not done() and helm.now_s < end_s:
        yield


def pause(helm: Helm, duration_s: float) -> Steps:
    return until(helm, lambda: False, duration_s)


def come_to_rest(helm: Helm) -> Steps:
    """After a hold. It swings back a little once it has stopped, so stillness has to last."""
    still_s, end_s = helm.now_s, helm.now_s + 10
    while helm.now_s - still_s < 0.5 and helm.now_s < end_s:
        if helm.located and norm(helm.state.velocity) > _STILL_MPS:
            still_s = helm.now_s
        yield


def lift(helm: Helm, alt_m: float) -> Steps:
    """The autopilot's part of a take-off. A failure shows as the vehicle node's fault."""
    top = at_height(helm.position, alt_m)
    helm.order("takeoff", top)
    yield from until(helm, lambda: helm.taken_up and helm.state.phase == "holding")
    # Wind carries a vehicle off as it leaves the ground, until the autopilot has learnt to lean.
    near_m = helm.limits.tolerance_m / 2
    yield from until(helm, lambda: math.dist(helm.position, top) < near_m, _LEANS_S)


def settle(helm: Helm, point: Vec, timeout_s: float = 4.0) -> Steps:
    def there() -> bool:
        helm.follow(Motion(point))
        return helm.lag < 0.4 and norm(helm.state.velocity) < _STILL_MPS

    return until(helm, there, timeout_s)


def hover(helm: Helm, point: Vec) -> Steps:
    while True:
        helm.follow(Motion(point))
        yield


def fly(helm: Helm, trajectory: Trajectory) -> Steps:
    clock, ticked_s = PacedClock(), helm.now_s
    while clock.time_s < trajectory.duration_s:
        clock.advance(helm.now_s - ticked_s, helm.lag)
        ticked_s = helm.now_s
        helm.follow(trajectory.at(clock.time_s), clock.rate)
        yield
    yield from settle(helm, trajectory.end)


def touch_down(helm: Helm) -> Steps:
    helm.order("land")
    yield from until(helm, lambda: helm.taken_up and helm.state.phase == "ground")


def along(helm: Helm, corners: Sequence[Vec], speed_mps: float, fence: Fence) -> Trajectory | None:
    pieces: list[Piece] = [wait(corners[0], 0.0)]
    for a, b in itertools.pairwise(corners):
        leg = safe_leg(a, b, speed_mps, fence, helm.limits)
        if leg is None:
            return None
        pieces += leg
    return Trajectory.chain(pieces)
