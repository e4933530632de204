"""Starts nodes as copies of this process, so that libraries load once and share memory. Linux only.

The caller must not have started a thread of its own, or joined the ROS graph.
"""

import ctypes
import gc
import importlib
import os
import signal
import sys
from collections.abc import Callable
from functools import partial
from multiprocessing.context import ForkProcess
from pathlib import Path

_PR_SET_PDEATHSIG = 1
_ENDINGS = (signal.SIGINT, signal.SIGTERM)


def signal_when_parent_dies(number: int, parent: int) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, number)
    if os.getppid() != parent:
        os._exit(1)


def outlive_a_kill() -> None:
    """Returns in a child that gets SIGTERM when this process ends, even by SIGKILL.

    So it can still land what is flying. The parent only passes signals on, and the exit code back.
    """
    parent, child = os.getpid(), os.fork()
    if child == 0:
        os.setsid()
        signal_when_parent_dies(signal.SIGTERM, parent)
        return
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: os.kill(child, signal.SIGTERM))
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    os._exit(code if code >= 0 else 128 - code)


class Fork(ForkProcess):
    """A running child in a session of its own, which dies with us. It is used like a Popen."""

    def __init__(self, title: str, body: Callable[[], object], daemon: bool = False) -> None:
        super().__init__(name=title, daemon=daemon)
        self._body, self._parent = body, os.getpid()
        # A collection would write to every object, and so copy every page.
        gc.freeze()
        # Or else one that came early would go to our handler, in the child, and be lost.
        signal.pthread_sigmask(signal.SIG_BLOCK, _ENDINGS)
        try:
            self.start()
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _ENDINGS)

    def run(self) -> None:
        os.setsid()
        signal_when_parent_dies(signal.SIGKILL, self._parent)
        for number in _ENDINGS:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _ENDINGS)
        os.dup2(2, 1)
        _show_as(self.name)
        self._body()

    @property
    def returncode(self) -> int | None:
        return self.exitcode

    def poll(self) -> int | None:
        return self.exitcode

    def wait(self) -> None:
        self.join()


def fork_node(module: str, arguments: list[str], domain: int) -> Fork:
    def run() -> None:
        os.environ["ROS_DOMAIN_ID"] = str(domain)
        sys.argv = [module, *arguments]
        if module == "drone_mcp.nodes.station":
            _fork_preview_workers()
        main = importlib.import_module(module).main
        gc.freeze()
        gc.enable()
        main()

    return Fork(module, run)


def _fork_preview_workers() -> None:
    """One for agents and one for operators. Once the station has threads, it is too late."""
    from drone_mcp.station import worker_process

    for _ in range(2):
        (their_source, sink), (source, their_sink) = os.pipe(), os.pipe()
        serve = partial(worker_process.serve, their_source, their_sink)
        worker = Fork(worker_process.__name__, serve, daemon=True)
        os.close(their_source)
        os.close(their_sink)
        worker_process.started_ahead.append(
            (worker, os.fdopen(source, "rb"), os.fdopen(sink, "wb"))
        )


def _show_as(title: str) -> None:
    """In `ps` and `top`, where all would otherwise read `drone-mcp up`."""
    Path("/proc/self/comm").write_text(title.removesuffix(".node").rpartition(".")[2])
    fields = Path("/proc/self/stat").read_text().rpartition(") ")[2].split()
    begin, end = int(fields[45]), int(fields[46])  # of the command line, in our memory
    ctypes.memmove(begin, title.encode()[: end - begin - 1].ljust(end - begin, b"\0"), end - begin)
