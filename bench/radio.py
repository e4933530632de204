"""The bytes on the radio to one vehicle with 20 neighbours, and a flight over a narrow one.

The vehicle's real nodes and the ground's run in network namespaces of their own, so it needs root.
The neighbours are stand-ins beside the ground's nodes, since their radios are not this one.
"""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import yaml
from ground import STAND_IN
from report import Row

from drone_mcp.ros.stack import ros_arguments
from support.field_network import Field
from support.network import why_unavailable
from support.rig import leg, route
from support.stack import site_with
from support.waiting import wait_for

PADS = {f"drone{n + 1}": (10 * (n % 7), -15 * (n // 7)) for n in range(21)}
TARGET_KBITS = 30
# A start bit and a stop bit for each byte, and one channel for both directions.
BAUD, BITS_A_BYTE = 57_600, 10
NORTH_M = 150


def site_in(folder):
    path = site_with(folder, ["ardupilot"] * len(PADS))
    site = yaml.safe_load(path.read_text())
    for vehicle in site["vehicles"]:
        vehicle["pad"] = dict(zip(("east_m", "north_m"), PADS[vehicle["name"]], strict=True))
    path.write_text(yaml.safe_dump(site))
    return path


def started(held, folder):
    site = site_in(folder)
    field = Field(held, folder, {"drone1": 0}, site, radios=True, stderr=subprocess.DEVNULL)
    others = {"only": ",".join(list(PADS)[1:]), "watch": "drone1"}
    parameters = {"site": str(site), "state_dir": str(folder), **others}
    field.run_python(field.ground, STAND_IN, *ros_arguments(parameters))
    return field


def all_to(north_m):
    """Three rows of seven, one behind the other."""
    ends = {name: (east, north + north_m, 10) for name, (east, north) in PADS.items()}
    return route(*(leg(name, end, speed=2, finish="hold") for name, end in ends.items()))


def whole_statuses_kbits(folder, from_s, to_s):
    sizes = json.loads((folder / "traffic.json").read_text())
    return sum(size for at_s, size in sizes if from_s < at_s < to_s) * 8e-3 / (to_s - from_s)


def timed_hold(field):
    asked_s = time.monotonic()
    answer = field.operator.post("/api/vehicles/drone1/hold")
    return answer.is_success, time.monotonic() - asked_s


def rows() -> Iterator[Row]:
    name = "Radio to one vehicle in a mission with 20 neighbours"
    if reason := why_unavailable():
        yield Row(name, f"not measured: it {reason}")
        return
    with ExitStack() as held:
        folder = Path(held.enter_context(tempfile.TemporaryDirectory()))
        field = started(held, folder)
        field.wait()
        wait_for(lambda: not field.call("hold", vehicle="drone1").is_error, "the MCP server")
        time.sleep(3)
        network, found_kb = field.network, field.network.carried / 1e3
        network.bytes_per_s = BAUD / BITS_A_BYTE
        mission_id = field.fly(all_to(NORTH_M))
        began_s, before = time.time(), network.carried
        mission = field.ended(mission_id, 200)
        taken_s = time.time() - began_s
        kbits = (network.carried - before) * 8e-3 / taken_s
        whole = whole_statuses_kbits(folder, began_s, began_s + taken_s)
        yield Row(
            name,
            f"{kbits:.1f} kbit/s of IP packets both ways, over the {taken_s:.0f} s of the mission; "
            f"before it, the nodes took {found_kb:.0f} kB to find each other",
            f"{whole:.0f} kbit/s for the neighbours' whole statuses alone, before headers",
            kbits / whole,
            f"at most {TARGET_KBITS} kbit/s",
            kbits <= TARGET_KBITS,
        )
        back = field.fly(all_to(0))
        wait_for(lambda: field.tracks["drone1"].now[1] < NORTH_M - 5, "it to fly back")
        answered, hold_s = timed_hold(field)
        stopped = field.ended(back)["status"]
        yield Row(
            f"That link, throttled to {BAUD:,} baud once the nodes had found each other",
            f"the mission {mission['status']}, its {mission['mission_time_s']:.0f} s in "
            f"{taken_s:.0f} s; in the next, a hold was {'' if answered else 'not '}answered in "
            f"{hold_s:.2f} s, and that mission {stopped}",
            target="the mission completes, and a hold arrives",
            met=(mission["status"], answered, stopped) == ("completed", True, "aborted"),
        )
