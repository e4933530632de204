"""A throwaway simulated stack, which shares nothing with any other on this machine."""

import json
import os
import random
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from drone_mcp.cli.processes import SPARE_DOMAINS, own_domain, signal_when_parent_dies
from drone_mcp.refusal import Refusal


@dataclass(frozen=True)
class Simulation:
    """What `up --json` prints."""

    api: str
    mcp: str
    operator_token: str
    agent_token: str


@contextmanager
def simulation(site_file: Path, speedup: float) -> Iterator[Simulation]:
    # Never the user's own domain, where a real vehicle may answer to the same name.
    others = [domain for domain in SPARE_DOMAINS if str(domain) != os.environ.get("ROS_DOMAIN_ID")]
    with own_domain(random.sample(others, len(others))) as domain:
        environment = {**os.environ, "ROS_DOMAIN_ID": str(domain)}
    environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    environment.pop("DRONE_MCP_DATABASE_URL", None)
    parent = os.getpid()
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w+") as log:
        command = [sys.executable, "-P", "-m", "drone_mcp.cli.main", "up", "--json"]
        command += ["--site", str(site_file), "--sim", "site", "--speedup", str(speedup)]
        command += ["--idle-speedup", "2"] * (speedup > 2)
        command += ["--port", str(free_port_pair()), "--state-dir", str(Path(folder, "state"))]
        with subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
            preexec_fn=lambda: signal_when_parent_dies(signal.SIGTERM, parent),
        ) as up:
            try:
                line = up.stdout.readline() if up.stdout else b""
                if not line:
                    log.seek(0)
                    raise Refusal("start_failed", f"The simulation did not start:\n{log.read()}")
                yield Simulation(**json.loads(line))
            finally:
                up.terminate()
                up.wait()


def free_port_pair() -> int:
    """A port that is free, as is the next."""
    while True:
        # Below the range that Linux hands out by itself, where nothing takes it meanwhile.
        port = random.randrange(3000, 7000, 2)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            socket.create_server(("127.0.0.1", port + 1)).close()
            return port
