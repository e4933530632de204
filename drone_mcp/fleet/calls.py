"""Commands from the ground to the safety nodes, whatever carries them, and their answers."""

import asyncio
import concurrent.futures
from collections.abc import Mapping
from concurrent.futures import Future
from typing import Protocol

from drone_mcp.airspace.vectors import Vec
from drone_mcp.model.status import Verdict

ANSWER_S = 3.0
# For so long the lease carries a stop that went unanswered, to a vehicle with no clearance too.
CARRIED_S = 15.0
Pending = Future[Verdict]


class Commands(Protocol):
    """As one source, from any thread. None waits. The station hears of each stop too."""

    def stop(
        self, vehicle: str, action: str, caller: str, reason: str, alone: bool = False
    ) -> Pending: ...

    def critical(self, vehicle: str, action: str, caller: str) -> Pending: ...

    def steer(
        self,
        vehicle: str,
        name: str,
        target: Vec,
        caller: str,
        speed_mps: float | None = None,
        heading_deg: float | None = None,
    ) -> Pending:
        """`name` is takeoff or goto."""

    def take_photo(self, vehicle: str, caller: str, pitch_deg: float | None) -> Pending: ...


def give_up(pending: Pending) -> None:
    """Whoever waits for it learns at once that no answer will come."""
    pending.cancel()
    pending.set_running_or_notify_cancel()


def plain_text(text: str) -> str:
    """A stop must not fail over a character that a ROS string or a database cannot hold."""
    return text.replace("\0", " ").encode(errors="replace").decode()


def collect(calls: Mapping[str, Pending], timeout_s: float = ANSWER_S) -> dict[str, Verdict]:
    concurrent.futures.wait(calls.values(), timeout_s)
    return {name: _verdict(name, pending) for name, pending in calls.items()}


async def collect_async(calls: Mapping[str, Pending]) -> dict[str, Verdict]:
    if calls:
        await asyncio.wait(map(asyncio.wrap_future, calls.values()), timeout=ANSWER_S)
    return {name: _verdict(name, pending) for name, pending in calls.items()}


def _verdict(name: str, pending: Pending) -> Verdict:
    if pending.done() and not pending.cancelled():
        return pending.result()
    return Verdict(
        "unreachable",
        f"The node of {name} did not answer.",
        "A vehicle that hears nothing brakes, and lands after a while. A stop may yet arrive: the "
        f"station repeats it for {CARRIED_S:g} s, and for as long as the vehicle's mission lasts. "
        "Look at its status, and check its link and nodes.",
    )
