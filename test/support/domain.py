"""A ROS domain that no other test on this machine is using."""

import fcntl
import random
import tempfile
from contextlib import contextmanager
from pathlib import Path

# Higher domains use ports that Linux hands out to any program.
DOMAINS = range(20, 100)


@contextmanager
def own_domain():
    # At random, because a killed process lingers in its domain's discovery for a while.
    for domain in random.sample(DOMAINS, len(DOMAINS)):
        with (Path(tempfile.gettempdir()) / f"drone-mcp-domain-{domain}.lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield domain
            return
    raise RuntimeError("every ROS domain is taken")
