"""The names and QoS of our own topics and services. All but the clock's are relative."""

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

CLOCK = "/clock"
CLOCK_ACK = "/clock_ack"
STATUS = "fleet/status"
# Our own nodes trade statuses as Packets. Those of a companion computer go to the mission node
# alone, which passes them on, so that they cross the radio once.
PACKED_STATUS = "fleet/packed_status"
DOWNLINK = "fleet/downlink"
RELAYED_STATUS = "fleet/relayed_status"
CLAIMS = "fleet/claims"
EVENTS = "fleet/events"
FENCE = "fleet/fence"
LEASE = "fleet/lease"
# For companion computers, while one of them does not hear the mission node's uplink.
DIRECT_LEASE = "fleet/direct_lease"
MISSION_CLOCK = "fleet/mission_clock"
STOP_REQUESTS = "fleet/stop_requests"
PLANS = "fleet/plans"
CAMERAS = "fleet/cameras"
START_MISSION = "mission/start"

RELIABLE = QoSProfile(depth=100)
# For streams, in which the next message is worth more than a lost one sent again.
STREAM = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)
# One topic that many processes write to, so a reader has to hold more than the last few.
SHARED_STREAM = QoSProfile(depth=300, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
SHARED_LATCHED = QoSProfile(depth=300, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def state(vehicle: str) -> str:
    return f"{vehicle}/state"


def odometry(vehicle: str) -> str:
    return f"{vehicle}/odom"


def command(vehicle: str) -> str:
    return f"{vehicle}/command"


def camera_order(vehicle: str) -> str:
    return f"{vehicle}/camera/order"


def camera_shutter(vehicle: str) -> str:
    return f"{vehicle}/camera/shutter"


def camera_fetch(vehicle: str) -> str:
    return f"{vehicle}/camera/fetch"


def traffic(vehicle: str) -> str:
    return f"{vehicle}/traffic"


def uplink(vehicle: str) -> str:
    return f"{vehicle}/uplink"


def grant(vehicle: str) -> str:
    return f"{vehicle}/station/grant"


def action(vehicle: str, source: str, name: str) -> str:
    return f"{vehicle}/{source}/actions/{name}"


def of_source(vehicle: str, source: str, name: str) -> str:
    """One of the commands in drone_mcp.safety.tiers."""
    return f"{vehicle}/{source}/{name}"
