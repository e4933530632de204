"""A process for long computations, so that they never hold the station's interpreter lock."""

import gc
import os
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Protocol, TypeVar, cast

from drone_mcp.files.pipes import ObjectPipe, take_over
from drone_mcp.refusal import Refusal

Result = TypeVar("Result")
_START_TIMEOUT_S = 60.0
_LOOK_S = 0.1
_OUT_OF_TIME = 3  # the exit code
_WALL_TIMES = 15  # a job's time limit on the wall clock, against that on the processor
# Flying comes first: beyond a burst of processor time, and a share after it, jobs give way.
_BURST_S, _LASTING_SHARE, _NICE = 3.0, 0.1, 10


class Abandoned(Refusal):
    """Nobody waits for the result any more."""


class Child(Protocol):
    def poll(self) -> int | None: ...
    def kill(self) -> None: ...
    def wait(self) -> object: ...


# Workers that `up` has forked for this station, each with the pipes from it and to it.
started_ahead: list[tuple[Child, IO[bytes], IO[bytes]]] = []


def _new_worker() -> tuple[Child, IO[bytes], IO[bytes]]:
    with suppress(IndexError):
        return started_ahead.pop()
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,  # Ctrl-C is for the station, which then ends this
    )
    assert process.stdin and process.stdout
    return process, process.stdout, process.stdin


class WorkerProcess:
    """One job at a time. Unlike a pool's worker it can be cut short, and dies with its parent."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._process: Child | None = None
        self._ready = self._closed = False
        self._repaid_at = 0.0  # when it has its whole burst again

    def start(self) -> None:
        """Optional: it spares the first job the wait for the imports."""
        if self._process is None and not self._closed:
            process, source, sink = _new_worker()
            self._pipe, self._process = ObjectPipe(source, sink), process
            self._ready = False

    def run(
        self,
        timeout_s: float,
        job: Callable[..., Result],
        *arguments: object,
        abandoned: threading.Event | None = None,
    ) -> Result:
        """`timeout_s` is processor time, so a busy machine makes a job slower and not fail."""
        abandoned = abandoned or threading.Event()
        while not self._turn.acquire(timeout=_LOOK_S):
            require_wanted(abandoned)
        try:
            require_wanted(abandoned)
            result = self._run(timeout_s, job, arguments, abandoned)
        finally:
            self._turn.release()
        require_wanted(abandoned)
        if isinstance(result, Exception):
            raise result
        return cast(Result, result)

    def _run(
        self, timeout_s: float, job: object, arguments: object, abandoned: threading.Event
    ) -> object:
        if self._process and self._process.poll() is not None:
            self._end()
        self.start()
        process = self._process
        try:
            if not self._ready and process and self._pipe.poll(_START_TIMEOUT_S):
                self._ready = self._pipe.recv()
            if not self._ready:
                raise EOFError
            began_s = time.monotonic()
            owed_s = max(self._repaid_at - began_s, 0.0) * _LASTING_SHARE
            used_s = _BURST_S
            try:
                self._pipe.send((job, arguments, timeout_s, _BURST_S - owed_s))
                self._wait(began_s + _WALL_TIMES * timeout_s, abandoned)
                result, used_s = self._pipe.recv()
            finally:
                self._repaid_at = began_s + min(owed_s + used_s, _BURST_S) / _LASTING_SHARE
        except (EOFError, OSError) as error:
            self._end()
            if process and process.poll() == _OUT_OF_TIME:
                raise Refusal(
                    "preview_timeout",
                    f"The preview took longer than {timeout_s:g} s of processor time.",
                    "Split the mission, or raise station.preview_timeout_s in the site file.",
                ) from None
            raise Refusal(
                "preview_unavailable", "The preview's process ended.", "Try again."
            ) from error
        return result

    def _wait(self, deadline_s: float, abandoned: threading.Event) -> None:
        while not self._pipe.poll(_LOOK_S):
            if abandoned.is_set() or time.monotonic() > deadline_s:
                self._end()
                self.start()
                require_wanted(abandoned)
                raise Refusal(
                    "preview_unavailable",
                    "The preview took longer than allowed, as the station's machine is too busy.",
                    "The mission is not at fault. Try again when the machine has less to do.",
                )

    def close(self) -> None:
        self._closed = True
        if process := self._process:
            process.kill()  # wakes a job that is waiting
        with self._turn:
            self._end()

    def _end(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
            self._pipe.close()
        self._process, self._ready = None, False


def require_wanted(abandoned: threading.Event) -> None:
    if abandoned.is_set():
        raise Abandoned("preview_unavailable", "Its caller hung up, so it was cancelled.")


@contextmanager
def _giving_way(thread: threading.Thread) -> Iterator[None]:
    """Only Linux has a priority for each thread. It may also share the processor out by session."""
    with suppress(OSError):
        if sys.platform == "linux" and thread.native_id:
            os.setpriority(os.PRIO_PROCESS, thread.native_id, os.nice(0) + _NICE)
            Path("/proc/self/autogroup").write_text(str(_NICE))
    yield
    with suppress(OSError):
        if sys.platform == "linux":
            Path("/proc/self/autogroup").write_text("0")


def _carry_out(
    job: Callable[..., object], arguments: Any, timeout_s: float, burst_s: float
) -> tuple[object, float]:
    """On a thread of its own, since a thread that has given way cannot take its priority back."""
    results: list[object] = []

    def work() -> None:
        try:
            results.append(job(*arguments))
        except Refusal as refusal:
            results.append(refusal)
        except Exception:
            results.append(RuntimeError(traceback.format_exc()))

    began_s, thread = time.process_time(), threading.Thread(target=work, daemon=True)

    def ends_within(seconds: float) -> bool:
        while thread.is_alive() and time.process_time() - began_s < seconds:
            thread.join(_LOOK_S)
        return not thread.is_alive()

    thread.start()
    if not ends_within(min(burst_s, timeout_s)):
        with _giving_way(thread):
            if not ends_within(timeout_s):
                os._exit(_OUT_OF_TIME)
    return results[0], time.process_time() - began_s


def serve(source: int, sink: int) -> None:
    # The pipe ends when the station is gone, even if by kill -9.
    pipe = ObjectPipe(os.fdopen(source, "rb"), os.fdopen(sink, "wb"), lambda: os._exit(0))
    import drone_mcp.station.jobs  # noqa: F401

    gc.freeze()
    gc.enable()
    with suppress(EOFError, OSError):
        pipe.send(True)
        while True:
            pipe.send(_carry_out(*pipe.recv()))


if __name__ == "__main__":
    serve(take_over(0), take_over(1))
