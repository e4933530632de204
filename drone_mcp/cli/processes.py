"""Starts a ROS stack's processes, and sees to it that none outlives its parent. Linux only."""

import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from drone_mcp.cli.forks import Fork, fork_node, signal_when_parent_dies
from drone_mcp.files.lock import try_lock
from drone_mcp.refusal import Refusal
from drone_mcp.ros.stack import NodeSpec, ros_arguments

_GRACE_S = 10.0
# For a restarted node to load and find the others. Until then nothing could be landed.
_SETTLING_S = 15.0
SPARE_DOMAINS = range(1, 20)


@contextmanager
def own_domain(candidates: Iterable[int]) -> Iterator[int]:
    """The first ROS domain with no other `up` in it, whose commands would reach our vehicles."""
    network = Path("/proc/self/ns/net").stat().st_ino
    for domain in candidates:
        path = Path(tempfile.gettempdir()) / f"drone-mcp-up-{os.getuid()}-{network}-{domain}.lock"
        with path.open("a") as lock:
            if try_lock(lock):
                yield domain
                return
    raise Refusal(
        "already_running",
        "Another `drone-mcp up` is running in this ROS domain.",
        "Stop it, or set ROS_DOMAIN_ID to another number.",
    )


class Processes:
    """A node that ends stays down, unless `restart` is called."""

    def __init__(self, specs: Sequence[NodeSpec], domain: int, log: IO[str] | None = None) -> None:
        self._specs = {spec.executable: spec for spec in specs}
        self._domain, self._log = domain, log
        self._running: dict[str, subprocess.Popen[bytes] | Fork] = {
            spec.executable: self._start(spec) for spec in specs
        }
        self._settled_s = 0.0

    def fork(self, specs: Sequence[NodeSpec]) -> None:
        """Adds nodes that share what is loaded here. A restart gives one a new interpreter."""
        for spec in specs:
            self._specs[spec.executable] = spec
            self._running[spec.executable] = fork_node(
                spec.module, ros_arguments(spec.parameters), self._domain
            )

    def _start(self, spec: NodeSpec) -> subprocess.Popen[bytes]:
        parent = os.getpid()
        return subprocess.Popen(
            [sys.executable, "-P", "-m", spec.module, *ros_arguments(spec.parameters)],
            stdin=subprocess.DEVNULL,
            stdout=self._log or sys.stderr,
            stderr=self._log,
            # A pool of maths threads in each of these would only fight over the cores.
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ, "ROS_DOMAIN_ID": str(self._domain)},
            start_new_session=True,
            preexec_fn=lambda: signal_when_parent_dies(signal.SIGKILL, parent),
        )

    def restart(self, name: str) -> None:
        """For a node that `newly_ended` has named."""
        self._running[name] = self._start(self._specs[name])
        if name in ("vehicle", "safety"):
            self._settled_s = time.monotonic() + _SETTLING_S

    def is_running(self, name: str) -> bool:
        return name in self._running and self._running[name].poll() is None

    def newly_ended(self) -> dict[str, int]:
        ended = {name: code for name, p in self._running.items() if (code := p.poll()) is not None}
        for name in ended:
            del self._running[name]
        return ended

    def wait(self, name: str, until_s: float, hurry: Callable[[], bool]) -> None:
        """For the node to end, but no longer than to that monotonic time."""
        while self.is_running(name) and time.monotonic() < until_s and not hurry():
            time.sleep(0.05)

    def land(self, hurry: Callable[[], bool]) -> bool:
        """Ends the safety node, which lands its vehicles first. False if it was down, or failed."""
        self.wait("safety", self._settled_s, hurry)
        if not self.is_running("safety"):
            return False
        safety = self._running["safety"]
        safety.terminate()
        self.wait("safety", math.inf, hurry)
        return not safety.returncode

    def land_and_stop(self, hurry: Callable[[], bool]) -> None:
        """The safety node needs the others until it has landed its vehicles."""
        self.land(hurry)
        for _ in range(2):
            for process in self._running.values():
                process.terminate()
            end_s = time.monotonic() + _GRACE_S / 2
            for name in self._running:
                self.wait(name, end_s, lambda: False)
        self.kill()

    def kill(self) -> None:
        for process in self._running.values():
            process.kill()
            process.wait()
