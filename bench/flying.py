"""Many simulated vehicles in one mission, in real time, and what that costs."""

import bisect
import io
import itertools
import os
import re
import tempfile
import time
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from listener import listening
from report import Row, percentile

from drone_mcp.vehicle.driver import INPUT_TIMEOUT_S
from support.rig import leg, route
from support.stack import NO_RESPAWN, descendants, running_stack


@contextmanager
def fleet_of(count, speedup=1):
    with (
        tempfile.TemporaryDirectory() as folder,
        redirect_stdout(io.StringIO()),
        running_stack(
            folder,
            vehicles=count,
            speedup=speedup,
            extra=[*NO_RESPAWN, "--markers"],
            ready_within_s=150 + 2 * count,
        ) as stack,
    ):
        yield stack


def pad_east_m(number):
    return 10 * (number - 1)


def northwards(numbers, north_m, speed, finish="hold"):
    return route(
        *(
            leg(f"drone{n}", (pad_east_m(n), north_m, 10), speed=speed, finish=finish)
            for n in numbers
        )
    )


def processes(stack):
    return [stack.process.pid, *descendants(stack.process.pid), *(p.pid for p in stack.restarted)]


def cpu_seconds(stack):
    fields = (Path(f"/proc/{p}/stat").read_text().rsplit(") ")[1].split() for p in processes(stack))
    return sum(int(f[11]) + int(f[12]) for f in fields) / os.sysconf("SC_CLK_TCK")


def memory_mb(stack):
    """Proportional set size, which counts a page that several processes share once."""
    texts = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in processes(stack))
    return (
        sum(int(re.search(r"^Pss: +(\d+)", text, re.MULTILINE)[1]) for text in texts) * 1024 / 1e6
    )


def mission_end(stack, mission_id):
    while (mission := stack.get(f"/api/missions/{mission_id}"))["status"] == "flying":
        time.sleep(1)
    return mission


def one_mission(stack, count):
    """All take off, fly 120 m north and hover. Three of them are listened to."""
    with listening(stack, [f"drone{n}" for n in (1, count // 2, count)]) as heard:
        # Each node tells a newcomer of all its endpoints, which holds up a large fleet for a while.
        time.sleep(count / 20)
        stack.until_parked()
        mission_id = stack.fly(northwards(range(1, count + 1), 120, 2))
        began_s, cpu_before_s = time.monotonic(), cpu_seconds(stack)
        mission = mission_end(stack, mission_id)
        cores = (cpu_seconds(stack) - cpu_before_s) / (time.monotonic() - began_s)
    name = f"{count} vehicles in one mission, in real time, simulator included"
    if mission["status"] != "completed":
        return Row(name, f"{mission['status']}: {mission['reason']}", target="no stop", met=False)

    gaps = {"passed": [], "sent": []}
    for kind, found in gaps.items():
        for vehicle, passed in heard["passed"].items():
            times = heard[kind][vehicle]
            streaming = times[bisect.bisect(times, passed[0]) : bisect.bisect(times, passed[-1])]
            found += [b - a for a, b in itertools.pairwise(streaming)]
    described = (
        f"{percentile(99)(found) * 1e3:.0f} ms at p99 and {max(found) * 1e3:.0f} ms at most"
        for found in gaps.values()
    )
    figure = "completed on {:.2f} cores; setpoints, due every 50 ms, came {} apart from the "
    figure += "safety node, and {} to MAVROS"
    return Row(
        name,
        figure.format(cores, *described),
        target=f"no stop, and no gap of {INPUT_TIMEOUT_S} s",
        met=max(map(max, gaps.values())) < INPUT_TIMEOUT_S,
    )
