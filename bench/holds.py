"""How fast `hold` over MCP brakes a vehicle while photos are taken, and how fast it answers."""

import asyncio
import http.client
import json
import re
import statistics
import time
from urllib.parse import urlsplit

from fleet import COUNT, HELD, add_empty_tool, time_tools, until_braking
from flying import fleet_of, mission_end, northwards
from listener import listening
from report import Row, ratio_row

from support.waiting import wait_for

HOLDS = 48
BLOCKS, CALLS = 10, 50


def photo_run(numbers):
    """Each takes one every 20 s, and they take turns."""
    mission = northwards(numbers, 190, 0.5)
    for number, flight in zip(numbers, mission["flights"], strict=True):
        (end,) = flight["waypoints"]
        first = end | {"north_m": 0.4 * number}
        flight["waypoints"] = [first, end | {"photo_every_m": 10}]
    return mission


def braking_row():
    with fleet_of(COUNT) as stack:
        add_empty_tool(stack)
        others = stack.fly(photo_run(range(HELD.stop, COUNT + 1)))

        def photos():
            mission = stack.get(f"/api/missions/{others}")
            assert mission["status"] == "flying", mission["reason"]
            return len(list((stack.state_dir / "photos").rglob("*.jpg")))

        mission_end(stack, stack.fly(northwards(HELD, -5, 3)))
        before = wait_for(photos, "the first photo")
        with listening(stack, [f"drone{n}" for n in HELD]) as heard:
            taken, called = asyncio.run(time_tools(stack, HOLDS, hold=True))
        stored = photos() - before
    assert stored, "no photo was stored meanwhile"
    name = f"hold over MCP until the braking setpoint, {COUNT} flying, beside {stored} photos"
    medians = map(statistics.median, (until_braking(heard, called), taken["nothing"]))
    return ratio_row(f"{name}: median of {HOLDS}", *medians, "an empty tool", 1.5)


def back_to_back(stack):
    """Seconds for each ping and each hold, on one connection of the standard library's client."""
    url = urlsplit(stack.mcp)
    connection = http.client.HTTPConnection(url.hostname, url.port)
    headers = {
        "Authorization": f"Bearer {stack.agent_token}",
        "Accept": "application/json, text/event-stream",
        "Content-Type": "application/json",
    }

    def call(**request):
        body = json.dumps({"jsonrpc": "2.0", "id": 1, **request}).encode()
        began_s = time.perf_counter()
        connection.request("POST", url.path, body, headers)
        result = json.load(connection.getresponse())["result"]
        taken_s = time.perf_counter() - began_s
        assert not result.get("isError"), result
        return taken_s

    pings, holds, hold = [], [], {"name": "hold", "arguments": {"vehicle": "drone1"}}
    for _ in range(BLOCKS):
        pings += [call(method="ping") for _ in range(CALLS)]
        holds += [call(method="tools/call", params=hold) for _ in range(CALLS)]
        time.sleep(0.3)  # so that auditing the holds does not slow the baseline
    connection.close()
    return pings, holds


def answer_row():
    with fleet_of(3) as stack:
        mission_end(stack, stack.fly(northwards([1], 2, 3)))
        pings, holds = back_to_back(stack)

        def audited():
            """A flood of like entries is written as one, with their number."""
            entries = stack.get("/api/audit?limit=500")["items"]
            details = [entry["detail"] for entry in entries if entry["action"] == "vehicle.stop"]
            counts = (re.match(r"(\d+) more like this", detail) for detail in details)
            return sum(int(count[1]) if count else 1 for count in counts) >= len(holds)

        wait_for(audited, "the audit log to account for every hold", 30)
    name = f"a whole hold call to a hovering vehicle, back to back: median of {len(holds)}"
    return ratio_row(name, *map(statistics.median, (holds, pings)), "an MCP ping", 3.5)


def rows() -> list[Row]:
    return [braking_row(), answer_row()]
