"""Two ways to wait."""

import asyncio
import random
from collections.abc import Iterator
from contextlib import suppress


def back_off(longest_s: float) -> Iterator[float]:
    """Doubling pauses, with jitter so that a fleet does not return all at once."""
    pause_s = min(0.25, longest_s)
    while True:
        yield pause_s * random.uniform(0.5, 1.0)
        pause_s = min(pause_s * 2, longest_s)


async def wait_at_most(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
