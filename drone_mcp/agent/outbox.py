"""Events on their way to the station's console. They wait here while the station is away."""

import asyncio
import itertools
import logging
from collections.abc import Awaitable, Callable

from drone_mcp.agent.redaction import Redactor
from drone_mcp.api.queue_bodies import MAX_EVENTS, CallCost, Events, NewEvent

log = logging.getLogger(__name__)
CAPACITY = 10_000
LONGEST_TEXT = 2000
BATCH = MAX_EVENTS // 2  # keeps a request of the longest texts under the station's body limit


class Outbox:
    def __init__(self, redact: Redactor) -> None:
        self._redact = redact
        self._events: list[NewEvent] = []
        self._sequence = itertools.count(1)
        self._waiting = asyncio.Event()
        self._sent = asyncio.Condition()

    def add(
        self, kind: str, text: str = "", attempt_id: str | None = None, cost: CallCost | None = None
    ) -> None:
        text = self._redact(text, LONGEST_TEXT)
        if not kind.startswith("log."):
            log.log(
                logging.INFO if kind.startswith("drone.") else logging.DEBUG, "%s %s", kind, text
            )
        if len(self._events) >= CAPACITY and kind.startswith(("model.", "log.")):
            return  # chatter may be lost in a long outage; costs and drone events are not
        self._events.append(
            NewEvent(
                type=kind,
                sequence=next(self._sequence),
                attempt_id=attempt_id,
                text=text,
                cost=cost,
            )
        )
        self._waiting.set()

    async def flushed(self) -> None:
        """Returns once the station has everything that was added before this call."""
        wanted = (self._events[-1].sequence or 0) if self._events else 0
        async with self._sent:
            await self._sent.wait_for(
                lambda: not self._events or (self._events[0].sequence or 0) > wanted
            )

    async def run(self, send: Callable[[Events], Awaitable[None]]) -> None:
        while True:
            await self._waiting.wait()
            self._waiting.clear()
            while batch := self._events[:BATCH]:
                await send(Events(events=batch))
                del self._events[: len(batch)]
                async with self._sent:
                    self._sent.notify_all()


class ForwardingHandler(logging.Handler):
    """Copies the worker's log to its console at the station."""

    def __init__(self, outbox: Outbox, level: str) -> None:
        super().__init__(level.upper())
        self._outbox = outbox
        self._loop = asyncio.get_running_loop()

    def emit(self, record: logging.LogRecord) -> None:
        if record.name != __name__:
            kind = f"log.{record.levelname.lower()}"
            self._loop.call_soon_threadsafe(self._outbox.add, kind, record.getMessage())
