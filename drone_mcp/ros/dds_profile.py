"""Our Fast DDS settings, for the nodes and for a MAVROS that a launch file starts."""

import os
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

from drone_mcp.refusal import Refusal
from drone_mcp.resources import config_file

RADIO_PEERS = "DRONE_MCP_RADIO_PEERS"
_OLD, _NEW = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
# Each node's number, which sets its port, and the nodes across the radio that it calls. Fast DDS
# looks at a machine's first 32, and a second node of a kind takes the next free one.
_NUMBERS = {"station": 14, "mission": 17, "bridge": 20, "safety": 23, "vehicle": 26, "camera": 29}
_CALLS = {
    "station": ("safety", "vehicle"),
    "mission": ("safety",),
    "bridge": ("safety",),
    "safety": ("station", "mission", "bridge"),
    "vehicle": ("station",),
    "camera": ("station",),
}
_ANNOUNCE_S, _FORGET_S = 45, 100
_DISCOVERY = re.compile("<builtin>.*</builtin>", re.DOTALL)
# Heartbeats that come faster than their answers fill the radio's queue, which slows those further.
_HEARTBEAT = "<nanosec>150000000</nanosec>", "<nanosec>500000000</nanosec>"


def profile_environment() -> dict[str, str]:
    """Empty when the user has a profile of their own."""
    if os.environ.get(_OLD) or os.environ.get(_NEW):
        return {}
    variable, file = _ours()
    return {variable: str(file)}


@contextmanager
def radio_profile(node: str) -> Iterator[None]:
    """Round the making of a process's node, which may have to find its peers over a narrow radio.

    With ROS_STATIC_PEERS, each process calls 32 ports of each peer every 3 s: some 400 kbit/s.
    """
    peers = os.environ.get(RADIO_PEERS, "").replace(";", " ").split()
    if not peers or node not in _CALLS:
        yield
        return
    variable, file = _ours()
    if {os.environ.get(_OLD), os.environ.get(_NEW)} - {None, "", str(file)}:
        raise Refusal(
            "invalid_argument",
            f"{RADIO_PEERS} needs a Fast DDS profile of its own, and you have named another.",
            f"Unset one of {RADIO_PEERS} and {variable}.",
        )
    first_port = 7410 + 250 * int(os.environ.get("ROS_DOMAIN_ID") or 0)
    locators = "".join(
        f"<locator><udpv4><address>{address}</address>"
        f"<port>{first_port + 2 * _NUMBERS[other]}</port></udpv4></locator>"
        for address in map(_address_of, peers)
        for other in _CALLS[node]
    )
    settings = (
        f"<participantID>{_NUMBERS[node]}</participantID><builtin>"
        f"<initialPeersList>{locators}</initialPeersList><discovery_config>"
        "<initialAnnouncements><period><sec>1</sec></period></initialAnnouncements>"
        f"<leaseAnnouncement><sec>{_ANNOUNCE_S}</sec></leaseAnnouncement>"
        f"<leaseDuration><sec>{_FORGET_S}</sec></leaseDuration></discovery_config></builtin>"
    )
    with NamedTemporaryFile("w", suffix=".xml") as profile:
        profile.write(_DISCOVERY.sub(settings, file.read_text().replace(*_HEARTBEAT)))
        profile.flush()
        os.environ[variable] = profile.name
        try:
            yield
        finally:
            os.environ[variable] = str(file)


def _ours() -> tuple[str, Path]:
    if os.environ.get("ROS_DISTRO") == "jazzy":
        return _OLD, config_file("fastdds_jazzy.xml")
    return _NEW, config_file("fastdds.xml")


def _address_of(peer: str) -> str:
    try:
        return socket.gethostbyname(peer)
    except (OSError, UnicodeError) as error:
        raise Refusal(
            "invalid_argument",
            f"{RADIO_PEERS} names {peer!r}, which has no IPv4 address: {error}.",
            "Give addresses or host names, with semicolons between them.",
        ) from None
