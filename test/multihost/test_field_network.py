"""The station and three companion computers, on a network that fails. It runs in real time."""

import math
import time

import pytest

from support.field_network import field_network
from support.rig import leg, route
from support.waiting import wait_for

pytestmark = [pytest.mark.timeout(400), pytest.mark.full]

CLOCK_OFFSETS_S = {"drone1": 3600, "drone2": -86400, "drone3": 17}
LAND_AFTER_S = 6


def timed(succeeds):
    began_s = time.monotonic()
    assert succeeds()
    return time.monotonic() - began_s


@pytest.fixture
def field(tmp_path):
    with field_network(tmp_path, CLOCK_OFFSETS_S, limits={"land_after_s": LAND_AFTER_S}) as field:
        yield field


def test_a_vehicle_that_is_cut_off_lands_by_itself_and_the_others_keep_clear(field):
    one, two, _ = field.tracks.values()
    for name, offset_s in CLOCK_OFFSETS_S.items():
        assert field.tracks[name].clock_offset_s == pytest.approx(offset_s, abs=5)

    # On a good link. drone1 ends where its straight way home will lead over drone2.
    ends = {"drone1": (0, 30, 4), "drone2": (10, 10, 4), "drone3": (20, 10, 4)}
    first = route(*(leg(name, end, speed=3, finish="hold") for name, end in ends.items()))
    assert field.ended(field.fly(first))["status"] == "completed"
    assert all(math.dist(field.tracks[name].now, end) < 1.5 for name, end in ends.items())
    assert one.direct_listeners == 0, "with the relay up, no safety node hears all the others"

    field.network.loss = 0.1
    holds_s = [
        timed(lambda: field.post("/api/vehicles/drone3/hold")["accepted"]) for _ in range(40)
    ]
    print(f"holds with 10% loss: median {sorted(holds_s)[20]:.3f} s, longest {max(holds_s):.3f} s")
    slow = route(leg("drone1", (0, 90, 4), speed=0.3), leg("drone2", (-20, 12, 4), speed=1))
    mission_id = field.fly(slow)
    wait_for(lambda: two.now[0] < 2, "drone2 to fly in spite of the loss")
    assert field.get(f"/api/missions/{mission_id}")["status"] == "flying"

    def paused():
        return field.get(f"/api/missions/{mission_id}")["paused"]

    field.network.cut_off = [field.aboard["drone2"]]
    wait_for(paused, "the gap to pause the mission")
    field.network.cut_off, halted = [], two.now
    wait_for(lambda: not paused() and two.now[0] < halted[0] - 2, "it to go on")

    field.network.cut_off = [field.aboard["drone2"]]
    cut_at, cut_s = two.now, time.monotonic()
    assert field.ended(mission_id)["status"] == "failed"
    assert field.vehicle("drone2")["activity"] == "unknown"
    through_it = route(leg("drone3", (0, 11, 4), finish="hold"))
    assert field.tool("plan_mission", mission=through_it)["status"] == "conflicted"
    field.tool("return_home", vehicle="drone1")
    wait_for(lambda: two.now[2] < 3, "drone2 to begin its landing")
    assert time.monotonic() - cut_s > LAND_AFTER_S, "it holds first"
    wait_for(lambda: two.now[2] == 0, "drone2 to land")
    assert math.dist(two.now[:2], cut_at[:2]) < 4
    landed_s = time.monotonic()

    field.network.loss, field.network.cut_off = 0.0, []
    wait_for(lambda: field.vehicle("drone2")["activity"] == "parked", "drone2 to be heard again")
    # Each process finds a vehicle's nodes again by itself, and the MCP server may be the last.
    heard_s = time.monotonic()
    answer = field.call("hold", vehicle="drone2", reason="just after the cut")
    assert not answer.is_error or "may yet arrive" in answer.content[0].text

    def arrived():
        entries = field.get("/api/audit?limit=50")["items"]
        return any(e["action"] == "vehicle.stop" and "just after" in e["detail"] for e in entries)

    wait_for(arrived, "that stop to arrive, answered or not")
    wait_for(lambda: not field.call("hold", vehicle="drone2").is_error, "the MCP server")
    print(f"the MCP server reached it {time.monotonic() - heard_s:.1f} s after the station")
    wait_for(lambda: one.now[2] == 0, "drone1 to get home")
    assert math.dist(one.now, (0, 0, 0)) < 1.5

    # Without the ground's relay, the safety nodes turn to each other.
    field.nodes["mission"].kill()
    wait_for(lambda: one.direct_listeners == 3, "the safety nodes to listen to each other")
    field.tool("land_all")
    field.until_parked()

    assert max(point[2] for point in two.since(landed_s)) == 0, "nothing resumes"
    assert field.get(f"/api/missions/{mission_id}")["status"] == "failed"
    least_m = field.least_separation()
    print(f"least separation {least_m:.1f} m; landed {math.dist(two.now[:2], cut_at[:2]):.1f} m on")
    assert least_m > 2
