"""The station's port, and MCP's after it."""

import os
import random
import socket
from contextlib import suppress

from drone_mcp.refusal import Refusal


def require_free_port(host: str, port: int) -> None:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise Refusal(
            "port_in_use",
            f"Cannot listen on {host}, port {port}: {os.strerror(abs(error.errno or 0))}.",
            "Stop what is using it, or give --port another number; MCP takes the port after it.",
        ) from error


def free_port_pair() -> int:
    """A port that is free, as is the next."""
    while True:
        # Below those that Linux hands out and that ArduCopter's SITL opens, so none is taken later.
        port = random.randrange(3000, 5500, 2)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            socket.create_server(("127.0.0.1", port + 1)).close()
            return port
