"""25 vehicles: their mission, their memory, and how fast MCP answers and stops beside them."""

import asyncio
import bisect
import itertools
import random
import statistics
import threading
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import httpx2
from flying import fleet_of, memory_mb, northwards, one_mission, pad_east_m
from listener import listening
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from report import Row, percentile, ratio_row

from support.rig import leg, route
from support.waiting import wait_for

COUNT = 25
# A hold ends a mission, so these fly missions of their own and are held in turn.
HELD = range(1, 5)
PREVIEWED_WAYPOINTS = 500  # for each vehicle, which nearly fills the largest request


@contextmanager
def previewing(stack):
    """Keeps the station busy with one large preview after another."""
    rng, finished, done = random.Random(1), threading.Event(), []

    def wander(number):
        for _ in range(PREVIEWED_WAYPOINTS):
            east_m = pad_east_m(number) + rng.randint(-4, 4)
            yield east_m, rng.randint(-150, 0), rng.randint(9, 60)

    mission = route(*(leg(f"drone{n}", *wander(n)) for n in range(1, COUNT + 1)))

    def preview():
        while not finished.is_set():
            began_s = time.monotonic()
            plan = stack.agent.post("/api/mission-plans?paths=false", json=mission, timeout=300)
            stack.post(f"/api/mission-plans/{plan.raise_for_status().json()['id']}/reject")
            done.append(time.monotonic() - began_s)

    thread = threading.Thread(target=preview)
    thread.start()
    try:
        yield done
    finally:
        finished.set()
        thread.join()


async def time_tools(stack, rounds, *, hold):
    """{tool: seconds}, and when each hold was called."""
    taken, called = defaultdict(list), []
    headers = {"Authorization": f"Bearer {stack.agent_token}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http,
        Client(streamable_http_client(stack.mcp, http_client=http)) as client,
    ):

        async def call(tool, **arguments):
            await asyncio.sleep(random.uniform(0.05, 0.1))
            began_s = time.monotonic()
            result = await client.call_tool(tool, arguments)
            taken[tool].append(time.monotonic() - began_s)
            assert not result.is_error, result.content
            return began_s

        for tool in ("nothing", "get_swarm_status"):
            await call(tool)
        taken.clear()
        for number in itertools.islice(itertools.cycle(HELD), rounds):
            if hold and number == HELD[0]:
                await asyncio.to_thread(set_moving, stack)
            for tool in ("nothing", "get_swarm_status") * 2:
                await call(tool)
            if hold:
                called.append((f"drone{number}", await call("hold", vehicle=f"drone{number}")))
    return taken, called


def until_braking(heard, called):
    braking = heard["braking"]
    return [braking[v][bisect.bisect(braking[v], at_s)] - at_s for v, at_s in called]


def set_moving(stack):
    def speeds():
        swarm = stack.get("/api/swarm")["vehicles"]
        return [abs(swarm[n - 1]["north_mps"]) for n in HELD]

    wait_for(lambda: time.sleep(0.2) or max(speeds()) < 0.15, "the held vehicles to rest")
    for number in HELD:
        stack.post("/api/missions", northwards([number], -100, 1))
    wait_for(lambda: time.sleep(0.2) or min(speeds()) > 0.7, "the held vehicles to move")


def add_empty_tool(stack):
    def answers():
        with suppress(httpx.HTTPError):
            return stack.operator.get(stack.mcp.replace("/mcp", "/healthz")).is_success

    stack.kill("bridge")
    stack.restart("bridge", script=Path(__file__).with_name("bridge_with_empty_tool.py"))
    wait_for(answers, "the bridge")


def rows(holds: int = 100) -> list[Row]:
    with fleet_of(COUNT) as stack:
        add_empty_tool(stack)
        parked, _ = asyncio.run(time_tools(stack, holds, hold=False))
        found = [one_mission(stack, COUNT)]
        used_mb = memory_mb(stack)
        name = f"memory of all processes, {COUNT} vehicles"
        found.append(Row(name, f"{used_mb:.0f} MB", target="under 1 GB", met=used_mb < 1000))

        others = stack.fly(northwards(range(HELD.stop, COUNT + 1), -180, 0.4))
        with listening(stack, [f"drone{n}" for n in HELD]) as heard, previewing(stack) as previews:
            taken, called = asyncio.run(time_tools(stack, holds, hold=True))
        assert stack.get(f"/api/missions/{others}")["status"] == "flying", "the others stopped"
        found.append(Row("the same after the large previews", f"{memory_mb(stack):.0f} MB"))

    stops = until_braking(heard, called)
    median, p99, empty = statistics.median, percentile(99), taken["nothing"]
    load = f"{COUNT} flying, beside {len(previews)} previews of {median(previews):.1f} s"
    hold, baseline = f"hold over MCP until the braking setpoint, {load}", "an empty tool"
    return [
        *found,
        ratio_row(f"{hold}: median", median(stops), median(empty), baseline, 3),
        ratio_row(f"{hold}: p99", p99(stops), p99(empty), baseline, 3),
        *(
            ratio_row(
                f"get_swarm_status, {when}: median",
                median(times["get_swarm_status"]),
                median(times["nothing"]),
                baseline,
                2,
            )
            for when, times in ((load, taken), (f"{COUNT} parked", parked))
        ),
    ]
