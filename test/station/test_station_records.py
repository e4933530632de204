import base64
import csv
import json

import pytest

from drone_mcp.model.status import VehicleStatus
from drone_mcp.station.tracks import Recording
from support.station import ok, refused, route


def test_a_mission_reports_progress_and_keeps_what_was_flown(api):
    revision = ok(api.viewer.get("/api/live"))["revision"]
    mission_id = api.flying(route(east_m=4, finish="land"))
    api.fleet.set("drone2", north_m=10.0, alt_m=10.0, airborne=True, tracking_error_m=9.0)
    api.fleet.set("drone1", tracking_error_m=0.4)
    api.fleet.fly(mission_id, until_s=api.mission(mission_id)["duration_s"] / 2)
    live = ok(api.viewer.get("/api/live"))
    assert live["revision"] != revision
    assert live["missions"][0]["progress"] == pytest.approx(0.5, abs=0.01)
    assert len(ok(api.viewer.get("/api/trails"))["trails"]["drone1"]) > 10
    api.fleet.fly(mission_id)
    api.restart()
    record = ok(api.viewer.get(f"/api/missions/{mission_id}/record"))
    assert (record["status"], record["max_tracking_error_m"]) == ("completed", 0.4)
    # From (10, 10) to the line from (0, 0) to (4, 20).
    assert record["closest_approach"]["distance_m"] == pytest.approx(160 / 416**0.5, abs=0.01)
    assert record["flown"]["drone1"][-1][1:] == pytest.approx([4, 20, 0], abs=0.1)
    assert record["planned"]["drone1"][-1][1:] == [4, 20, 0]
    assert record["events"][-1]["action"] == "mission.completed"
    assert ok(api.viewer.get("/api/missions?status=completed"))["total"] == 1


def test_the_first_record_after_the_landing_has_its_figures(lite):
    """Reading the record is what moves a finished mission from memory to the database."""
    mission_id = lite.flying(route(finish="land"))
    lite.fleet.fly(mission_id)
    lite.fleet.sample()
    record = ok(lite.viewer.get(f"/api/missions/{mission_id}/record"))
    assert lite.station.missions.in_memory(mission_id) is None
    assert record["closest_approach"]["distance_m"] == pytest.approx(10, abs=0.01)
    assert record["mission_time_s"] == pytest.approx(record["duration_s"], abs=0.5)


def test_the_track_of_an_aborted_mission_goes_on_to_the_ground(lite):
    mission_id = lite.flying()
    lite.fleet.fly(mission_id, until_s=15)
    ok(lite.agent.post("/api/swarm/land-all"))
    for place in ({"alt_m": 5.0}, {"alt_m": 0.0, "airborne": False}, {"east_m": 50.0}):
        lite.fleet.set("drone1", **place)
        lite.fleet.sample()
    flown = ok(lite.viewer.get(f"/api/missions/{mission_id}/record"))["flown"]["drone1"]
    assert [(point[1], point[3]) for point in flown[-2:]] == [(0, 5), (0, 0)]
    lite.station.missions.save_tracks()
    assert lite.station.backlog.drain(30)
    assert lite.station.missions.in_memory(mission_id) is None


def test_the_closest_approach_is_found_between_samples_and_ignores_stale_positions():
    recording = Recording("m", ["a"])
    for time_s, east_m in ((0.0, -2.0), (0.2, 2.0)):
        passing = VehicleStatus("a", east_m=east_m, located=True)
        recording.add(
            time_s, [VehicleStatus("lost"), passing, VehicleStatus("b", north_m=3, located=True)]
        )
    closest = recording.figures()["closest_approach"]
    assert (closest["vehicles"], closest["distance_m"], closest["time_s"]) == (["a", "b"], 3, 0.1)


def test_exports_place_the_tracks_and_keep_words_as_text(lite):
    name = '=SUM(1,2)\n"x"'
    mission_id = lite.flying(route(name=name))
    lite.fleet.fly(mission_id, until_s=5)
    ok(lite.agent.post("/api/vehicles/drone1/hold", json={"reason": " @cmd"}))
    path = f"/api/missions/{mission_id}/export"
    features = ok(lite.viewer.get(path))["features"]
    assert [feature["properties"]["track"] for feature in features] == ["planned", "flown"]
    assert features[1]["geometry"]["coordinates"][0] == [8.545594, 47.397742, 488.0]
    rows = list(csv.DictReader(lite.viewer.get(f"{path}?format=csv").text.splitlines(True)))
    assert {row["record"] for row in rows} == {"planned", "flown", "event"}
    assert {row["mission_name"] for row in rows} == {f"'{name}"}
    assert "' @cmd" in {row["detail"] for row in rows}


def test_a_file_is_previewed_without_a_trace_and_can_then_be_flown(lite):
    def upload(content, **more):
        file = {"name": "field.plan", "content_base64": base64.b64encode(content).decode()}
        return lite.operator.post("/api/mission-files", json=file | more)

    exported = lite.viewer.get(f"/api/mission-plans/{lite.propose()['id']}/export?format=plan")
    assert ok(upload(json.dumps(route(north_m=500)).encode()))["clear"] is False
    assert refused(upload(b"\x00 no mission"))[0] == 422
    previewed = ok(upload(exported.content, vehicle="drone1"))
    assert (previewed["clear"], previewed["preview"]["highest_m"]) == (True, 10)
    assert (ok(lite.viewer.get("/api/mission-plans"))["total"], lite.fleet.launched) == (1, [])
    ok(lite.operator.post("/api/missions", json=previewed["mission"]))
