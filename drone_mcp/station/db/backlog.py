"""Writes that their callers must not wait for, kept until the database takes them."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from itertools import islice

from sqlalchemy.orm import Session

from drone_mcp.station.db.store import DatabaseUnavailable, Store

Write = Callable[[Session], object]
_MOST_WAITING = 100_000
_BATCH = 200
_RETRY_S = 0.5
_log = logging.getLogger(__name__)


class Backlog:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.failing = False
        self._writes: deque[Write] = deque()
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="backlog", daemon=True)
        self._thread.start()

    def __len__(self) -> int:
        return len(self._writes)

    def add(self, write: Write) -> None:
        """The write may be tried several times, and commits once."""
        with self._changed:
            if len(self._writes) >= _MOST_WAITING:
                _log.error("The database is too far behind: a record was dropped.")
                return
            self._writes.append(write)
            self._changed.notify_all()

    def drain(self, timeout_s: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._writes, timeout_s)

    def close(self) -> None:
        if not self.drain(2.0):
            _log.error("%d records never reached the database.", len(self))
        with self._changed:
            self._closed.set()
            self._changed.notify_all()
        self._thread.join(0.5)

    def _run(self) -> None:
        size = _BATCH
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._writes or self._closed.is_set())
                batch = list(islice(self._writes, size))
            if self._closed.is_set():
                return
            try:
                with self._store.write() as session:
                    for write in batch:
                        write(session)
            except DatabaseUnavailable:
                self.failing = True
                self._closed.wait(_RETRY_S)
                continue
            except Exception:
                if len(batch) > 1:
                    size = 1  # find the faulty one, and lose no other
                    continue
                _log.exception("A record could not be written.")
            size, self.failing = _BATCH, False
            with self._changed:
                for _ in batch:
                    self._writes.popleft()
                self._changed.notify_all()
