import pytest

from drone_mcp.airspace.site import DEFAULT_ORIGIN
from support.station import RunningStation, crossing
from support.user_files import lat_lon, plan_file, run, write


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with RunningStation(tmp_path_factory.mktemp("state")) as station:
        yield station


def propose(capsys, api, *arguments):
    return run(capsys, "plan", *arguments, "--url", api.url, "--token", api.tokens["agent"])


def north_of_the_second_pad(**more):
    waypoint = 3, 16, [0, 0, 0, 0, *lat_lon(10, 80, DEFAULT_ORIGIN), 15]
    return plan_file(waypoint, (2, 20, [0] * 7), **more)


def test_a_plan_file_waits_for_approval(capsys, tmp_path, api):
    path = write(tmp_path / "north.plan", north_of_the_second_pad())
    result = propose(capsys, api, path, "--vehicle", "drone2", "--json")
    stored = api.viewer.get(f"/api/mission-plans/{result.json['id']}").json()
    assert (result.code, stored["status"], stored["name"]) == (0, "pending_approval", "north")
    assert stored["vehicles"] == ["drone2"]
    assert stored["preview"]["distance_m"] == pytest.approx(190, abs=0.1)


def test_a_mission_may_name_the_sites_places(capsys, tmp_path, api):
    survey = {"kind": "survey", "area": "north field", "alt_m": 20, "spacing_m": 20}
    result = propose(capsys, api, write(tmp_path / "survey.json", survey), "--json")
    assert (result.code, result.json["preview"]["area_m2"]) == (0, 2400)


def test_a_files_photos_are_taken_by_the_vehicles_camera(capsys, tmp_path, api):
    waypoint = 3, 16, [0, 0, 0, 0, *lat_lon(10, 80, DEFAULT_ORIGIN), 15]
    shot = 2, 203, [0, 0, 0, 0, 1, 0, 0]
    path = write(tmp_path / "shot.plan", plan_file(waypoint, shot, (2, 20, [0] * 7)))
    assert (
        propose(capsys, api, path, "--vehicle", "drone2", "--json").json["preview"]["photos"] == 1
    )


def test_the_files_own_fence_reaches_the_station(capsys, tmp_path, api):
    mast = {"inclusion": False, "circle": {"center": lat_lon(10, 40, DEFAULT_ORIGIN), "radius": 5}}
    path = write(tmp_path / "north.plan", north_of_the_second_pad(fence={"circles": [mast]}))
    result = propose(capsys, api, path, "--vehicle", "drone2")
    assert result.code == 1
    assert "enters the keep-out zone 'circle 1'" in result.out


def test_a_conflicted_missions_suggestion_can_be_proposed(capsys, tmp_path, api):
    path, better = write(tmp_path / "crossing.json", crossing()), tmp_path / "better.json"
    assert propose(capsys, api, path, "--suggestion", better).code == 1
    result = propose(capsys, api, better)
    assert result.code == 0
    assert "drone-mcp approve" in result.out


def test_an_unknown_vehicle_is_refused_before_anything_is_sent(capsys, tmp_path, api):
    before = api.viewer.get("/api/mission-plans").json()["total"]
    path = write(tmp_path / "north.plan", north_of_the_second_pad())
    result = propose(capsys, api, path, "--vehicle", "nobody")
    assert (result.code, api.viewer.get("/api/mission-plans").json()["total"]) == (2, before)
    assert "Use one of: drone1, drone2, drone3" in result.err
