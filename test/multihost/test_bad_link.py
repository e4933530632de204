"""Long missions over a bad radio. They take 20 minutes, so they run only when asked."""

import itertools
import os
import statistics
import threading
import time

import pytest

from drone_mcp.airspace.camera import DEFAULT_CAMERA
from drone_mcp.airspace.limits import Limits
from support.field_network import field_network
from support.missions import ring
from support.waiting import wait_for

pytestmark = [
    pytest.mark.skipif(not os.environ.get("DRONE_MCP_BAD_LINK"), reason="set DRONE_MCP_BAD_LINK=1"),
    pytest.mark.timeout(1500),
]
CREW = [f"drone{n}" for n in range(1, 6)]
SPEED_MPS, GAP_S = 4, 10


def cut_once_a_minute(field, ended, gaps):
    """Each vehicle in turn, and then the ground from them all."""
    for machine in itertools.cycle([*field.aboard.values(), field.ground]):
        if ended.wait(60 - GAP_S):
            return
        field.network.cut_off = [machine]
        gaps.append(machine)
        time.sleep(GAP_S)
        field.network.cut_off = []


def test_five_vehicles_finish_a_ten_minute_survey(tmp_path):
    area = ring((-135, 20), (170, 20), (170, 190), (-135, 190))
    survey = {"kind": "survey", "vehicles": CREW, "area": area, "alt_m": 15}
    survey |= {"spacing_m": 6.5, "speed_mps": SPEED_MPS}
    with field_network(tmp_path, dict.fromkeys(CREW, 0)) as field:
        field.network.loss, field.network.delay_s = 0.2, 0.2
        plan = field.tool("plan_mission", mission=survey)
        preview = field.get(f"/api/mission-plans/{plan['id']}")["preview"]
        assert preview["duration_s"] >= 600
        code = field.post(f"/api/mission-plans/{plan['id']}/approve")["approval_code"]
        mission = field.tool("dispatch_mission", plan_id=plan["id"], approval_code=code)
        ended, gaps, began_s = threading.Event(), [], time.monotonic()
        threading.Thread(target=cut_once_a_minute, args=(field, ended, gaps), daemon=True).start()

        def ending():
            time.sleep(2)
            now = field.get(f"/api/missions/{mission['id']}")
            return now["status"] != "flying" and now

        mission = wait_for(ending, "the mission's end", 1200)
        ended.set()
        previewed_m, flown_m = preview["closest_approach"]["distance_m"], field.least_separation()
        print(
            f"{mission['status']} after {time.monotonic() - began_s:.0f} s and {len(gaps)} gaps; "
            f"previewed {preview['duration_s']:.0f} s, {previewed_m:.1f} m; flown {flown_m:.1f} m"
        )
        assert mission["status"] == "completed", mission["reason"]
        assert len(gaps) >= 10
        assert flown_m >= previewed_m - 2 * Limits().tolerance(SPEED_MPS)


def test_photos_outlast_a_gap_and_hold_up_no_stop_on_a_narrow_link(tmp_path):
    survey = {"kind": "survey", "vehicles": ["drone1"], "gsd_cm": 1, "speed_mps": 3}
    survey["area"] = ring((-20, 10), (20, 10), (20, 26), (-20, 26))
    with field_network(tmp_path, {"drone1": 0}, camera=DEFAULT_CAMERA.model_dump()) as field:
        network = field.network
        network.loss, network.delay_s, network.bytes_per_s = 0.01, 0.02, 250_000

        def holds_s():
            for _ in range(40):
                time.sleep(0.25)
                asked_s = time.monotonic()
                field.post("/api/vehicles/drone1/hold")
                yield time.monotonic() - asked_s

        def tally():
            time.sleep(0.5)
            return field.get(f"/api/missions/{mission_id}")["photos"]

        idle_s = list(holds_s())
        wait_for(lambda: field.get("/api/cameras")["cameras"][0]["ready"], "the camera")
        mission_id = field.fly(survey)
        wait_for(lambda: tally()["taken"] >= 3, "the first photos")
        began_s, network.cut_off = time.monotonic(), [field.aboard["drone1"]]
        time.sleep(GAP_S)
        network.cut_off = []
        assert field.ended(mission_id, 300)["status"] == "completed"
        pauses = [e for e in field.get("/api/audit?limit=500")["items"] if "pause" in e["action"]]
        busy_s = list(holds_s())
        assert tally()["waiting"], "the link was no longer busy"
        wait_for(lambda: not tally()["waiting"], "the rest of the photos", 900)
        used_mb, taken_s = field.get("/api/cameras")["used_mb"], time.monotonic() - began_s - GAP_S
        print(f"{tally()['taken']} photos, {used_mb} MB in {taken_s:.0f} s; {len(pauses)} events")
        for name, times_s in (("idle", idle_s), ("busy", busy_s)):
            print(f"A hold, {name}: {statistics.median(times_s):.3f} s, {max(times_s):.3f} at most")
        assert (tally()["taken"], tally()["coverage"]) == (tally()["planned"], 1)
        assert statistics.median(busy_s) < statistics.median(idle_s) + 0.15
        assert max(busy_s) < 1
