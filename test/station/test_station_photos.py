"""Photos from the vehicles to the station, and out again."""

import csv
import io
import time
import zipfile
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
import shapely
from PIL import Image
from PIL.ExifTags import IFD, Base
from typer.testing import CliRunner

from drone_mcp.airspace.site import default_site
from drone_mcp.cli.main import build_app
from drone_mcp.refusal import Refusal
from drone_mcp.station.photos.courier import Transfer
from support.cameras import ScriptedCameras, picture, red_spot
from support.station import RunningStation, ok, refused
from support.waiting import wait_for


def station(tmp_path, site=None, **settings):
    site = site or default_site()
    cameras = ScriptedCameras(site, tmp_path / "aboard")
    return RunningStation(tmp_path / "state", site, cameras=cameras, **settings)


@pytest.fixture
def lite(tmp_path):
    with station(tmp_path) as running:
        yield running


def listed(api, mission_id):
    return ok(api.viewer.get(f"/api/missions/{mission_id}/photos"))["items"][::-1]


def cli(api, *arguments):
    arguments = ["photos", *map(str, arguments), "--state-dir", str(api.state_dir)]
    return CliRunner().invoke(build_app(["photos"]), arguments, catch_exceptions=False).output


def test_a_photo_arrives_with_its_place_and_leaves_the_vehicle(tmp_path, database_url):
    with station(tmp_path, database_url=database_url) as api:
        mission_id = api.flying()
        photo_id = api.cameras.shoot(mission_id, (10, 20, 40), heading_deg=90)
        api.cameras.until_fetched()
        api.restart()
        (photo,) = listed(api, mission_id)
        assert (photo["id"], photo["file"], photo["simulated"]) == (photo_id, "stored", True)
        assert api.site.frame.to_site(photo["lat"], photo["lon"]) == pytest.approx(
            (10, 20), abs=0.01
        )
        assert (photo["alt_m"], photo["above_sea_m"], photo["gsd_cm"]) == (40, 528, 20)
        answer = api.viewer.get(f"/api/photos/{photo_id}")
        assert answer.headers["content-type"] == "image/jpeg"
        assert Image.open(io.BytesIO(answer.content)).getexif().get_ifd(IFD.GPSInfo)
        assert list((tmp_path / "aboard/drone1").iterdir()) == []
        assert ok(api.viewer.get("/api/cameras"))["used_mb"] == round(len(answer.content) / 1e6, 1)


def test_a_spot_in_a_picture_becomes_a_place_and_a_close_up(lite):
    mission_id = lite.flying()
    path = f"/api/photos/{lite.cameras.shoot(mission_id, (10, 20, 40), heading_deg=90)}"
    lite.cameras.until_fetched()
    spot = ok(lite.viewer.get(f"{path}/ground", params={"x_px": 75, "y_px": 50}))
    assert (spot["east_m"], spot["north_m"]) == pytest.approx((20, 35), abs=0.02)
    small = lite.viewer.get(path, params={"max_px": 150}).content
    assert red_spot(small) == pytest.approx((37.5, 25), abs=0.6)
    close = lite.viewer.get(path, params={"x_px": 75, "y_px": 50}).content
    assert red_spot(close) == pytest.approx((37.5, 37.5), abs=1)
    for params in ({"x_px": 5}, {"x_px": 301, "y_px": 5}):
        assert refused(lite.viewer.get(path, params=params)) == (422, "invalid_request")
    level = lite.cameras.shoot(mission_id, pitch_deg=0)
    lite.cameras.until_fetched()
    sky = lite.viewer.get(f"/api/photos/{level}/ground", params={"x_px": 5, "y_px": 5})
    assert refused(sky) == (422, "no_ground")


def test_a_file_goes_on_after_a_gap_and_every_lost_answer_is_made_good(lite):
    mission_id, cameras, answers = lite.flying(), lite.cameras, []

    def lossy(asked, answer):
        answers.append(answer)
        cameras.online = cameras.online and asked.offset < 5_000
        return answer if len(answers) % 4 else None

    cameras.link = lossy
    ids = [cameras.shoot(mission_id, (0, n, 30), shot=n) for n in range(2)]
    wait_for(lambda: not cameras.online, "the gap")
    assert [photo["file"] for photo in listed(lite, mission_id)] == ["waiting", "waiting"]
    assert refused(lite.viewer.get(f"/api/photos/{ids[0]}")) == (409, "photo_waiting")
    export = f"/api/missions/{mission_id}/export?format=photos"
    assert refused(lite.viewer.get(export)) == (409, "photo_waiting")
    assert lite.viewer.get(f"{export}&partial=true").is_success
    cameras.link, before = lambda _, answer: answer, len(cameras.asked)
    cameras.online = True
    cameras.until_fetched()
    assert cameras.asked[before].offset >= 5_000
    assert [(p["id"], p["file"]) for p in listed(lite, mission_id)] == [(i, "stored") for i in ids]


@pytest.mark.parametrize("round_trip_s", [0.002, 0.4])
@pytest.mark.parametrize("bytes_per_s", [20_000, 250_000, 10_000_000])
def test_pieces_fill_a_link_but_never_queue_on_it_for_long(bytes_per_s, round_trip_s):
    transfer, busy_s = Transfer(), []
    for _ in range(40):
        busy_s.append(transfer.piece_bytes / bytes_per_s)
        transfer.took(round_trip_s + busy_s[-1])
    assert max(busy_s) < 0.2
    assert transfer.piece_bytes >= min(0.1 * bytes_per_s, 48_000)


def test_a_full_station_leaves_photos_aboard_until_an_operator_deletes_some(tmp_path, monkeypatch):
    monkeypatch.setattr("drone_mcp.station.photos.courier._REST_S", 0.1)
    with station(tmp_path, photo_storage_mb=1.5 * len(picture().jpeg) / 1e6) as api:
        mission_id = api.flying()
        first, second = (api.cameras.shoot(mission_id) for _ in range(2))
        problem = wait_for(lambda: ok(api.viewer.get("/api/cameras"))["cameras"][0]["problem"])
        assert "photo_storage_mb" in problem
        assert [photo["file"] for photo in listed(api, mission_id)] == ["stored", "waiting"]
        assert "1 were deleted" in cli(api, "delete", mission_id, "--yes")
        api.cameras.until_fetched()
        assert refused(api.viewer.get(f"/api/photos/{first}")) == (410, "photo_deleted")
        assert api.viewer.get(f"/api/photos/{second}").is_success
        actions = [entry["action"] for entry in api.audit()]
        assert (actions.count("photos.held_aboard"), actions.count("photos.deleted")) == (1, 1)


def test_what_was_missed_or_damaged_is_on_record(lite, tmp_path):
    mission_id, lite.cameras.online = lite.flying(), False
    missed = lite.cameras.shoot(mission_id, problem="The gimbal is stuck.")
    cut, gone, whole = (lite.cameras.shoot(mission_id) for _ in range(3))
    (tmp_path / f"aboard/drone1/{cut}.jpg").write_bytes(picture().jpeg[:3000])
    (tmp_path / f"aboard/drone1/{gone}.jpg").unlink()
    lite.cameras.online = True
    lite.cameras.until_fetched()
    answers = {one: lite.viewer.get(f"/api/photos/{one}") for one in (missed, cut, gone, whole)}
    assert "The gimbal is stuck." in answers[missed].json()["detail"]
    assert refused(answers[cut]) == refused(answers[gone]) == (409, "photo_damaged")
    assert answers[whole].is_success
    actions = [entry["action"] for entry in lite.audit()]
    assert (actions.count("photo.missed"), actions.count("photo.damaged")) == (1, 2)
    assert refused(lite.viewer.get("/api/photos/..%2Fstation.db"))[0] == 404


def test_the_export_is_a_project_folder_whose_pitch_counts_from_straight_down(lite, tmp_path):
    mission_id = lite.flying()
    export = f"/api/missions/{mission_id}/export?format=photos"
    assert refused(lite.viewer.get(export)) == (404, "no_photos")
    lite.cameras.shoot(mission_id, (0, 0, 30), heading_deg=90, shot=0)
    lite.cameras.shoot(mission_id, (0, 100, 50), pitch_deg=-30, shot=1)
    lite.cameras.until_fetched()
    with zipfile.ZipFile(io.BytesIO(lite.viewer.get(export).content)) as zipped:
        assert zipped.testzip() is None
    folder = tmp_path / "north field"
    said = cli(lite, "export", mission_id, folder)
    assert "2 photos" in said
    assert "still flying" in said
    system, *lines = (line.split() for line in (folder / "geo.txt").read_text().splitlines())
    assert system == ["EPSG:4326"]
    assert [line[0] for line in lines] == sorted(path.name for path in folder.glob("images/*.jpg"))
    assert [list(map(float, line[1:])) for line in lines] == [
        pytest.approx([8.545594, 47.397742, 518, 90, 0, 0], abs=1e-7),
        pytest.approx([8.545594, 47.3986415, 538, 0, 60, 0], abs=1e-7),
    ]
    with pytest.raises(Refusal, match="not empty"):
        cli(lite, "export", mission_id, folder)
    lite.fleet.end(mission_id, "completed")
    lite.station.backlog.drain(5)
    assert "still flying" not in cli(lite, "export", mission_id, tmp_path / "again")


def test_a_cards_files_are_placed_only_when_they_match_the_shots(tmp_path):
    site = default_site(1)
    camera = site.vehicles[0].camera.model_copy(update={"source": "autopilot"})
    site = replace(site, vehicles=(replace(site.vehicles[0], camera=camera),))
    card, folder = tmp_path / "DCIM", tmp_path / "project"
    card.mkdir()

    def on_card(name, seconds):
        exif = Image.Exif()
        moment = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
        exif[IFD.Exif] = {Base.DateTimeOriginal: f"{moment:%Y:%m:%d %H:%M:%S}"}
        Image.new("RGB", (30 + seconds, 20)).save(card / name, exif=exif)

    with station(tmp_path, site) as api:
        mission_id = api.flying()
        api.cameras.benches["drone1"].now_s = time.time()
        for n in range(3):
            photo_id = api.cameras.shoot(mission_id, (0, 10 * n, 30), read=None, card_index=n + 1)
        api.cameras.until_fetched()
        assert refused(api.viewer.get(f"/api/photos/{photo_id}")) == (409, "photo_on_card")
        on_card("DSC9999.JPG", 0)
        on_card("DSC0001.JPG", 1)
        with pytest.raises(Refusal, match="2 JPEGs, and the autopilot reported 3"):
            cli(api, "export", mission_id, folder, "--card", card)
        on_card("DSC0002.JPG", 60)
        with pytest.raises(Refusal, match=r"File 3 .* 58 s off"):
            cli(api, "export", mission_id, folder, "--card", card)
        assert not folder.exists()
        on_card("DSC0002.JPG", 2)
        (card / "._DSC0002.JPG").write_bytes(b"resource fork")
        assert "3 photos" in cli(api, "export", mission_id, folder, "--card", card)
    lines = [line.split() for line in (folder / "geo.txt").read_text().splitlines()[1:]]
    assert [Image.open(folder / "images" / line[0]).width for line in lines] == [30, 31, 32]
    norths_m = [site.frame.to_site(float(line[2]), float(line[1]))[1] for line in lines]
    assert norths_m == pytest.approx([0, 10, 20], abs=0.01)
    with (folder / "photos.csv").open() as table:
        assert [row["card_index"] for row in csv.DictReader(table)] == ["1", "2", "3"]


MAP = {"kind": "survey", "vehicles": ["drone1"], "area": "north field", "gsd_cm": 2}


def test_a_plan_with_photos_waits_for_its_camera_and_keeps_its_approval(tmp_path):
    with station(tmp_path) as api:
        approved = api.approved(MAP)
        api.cameras.benches["drone1"].trouble = "Nothing publishes."
        assert refused(api.dispatch(*approved)) == (409, "camera_not_ready")
        api.cameras.benches["drone1"].trouble = ""
        api.fleet.set("drone1", camera_problem="Set MNT1_TYPE.")
        assert "MNT1_TYPE" in api.dispatch(*approved).json()["detail"]
        api.fleet.set("drone1", camera_problem="")
        assert ok(api.dispatch(*approved))["status"] == "flying"


def test_photos_that_would_not_fit_are_not_flown_for(tmp_path):
    site = default_site(1)
    camera = site.vehicles[0].camera.model_copy(update={"storage_mb": 5})
    site = replace(site, vehicles=(replace(site.vehicles[0], camera=camera),))
    with station(tmp_path, site, photo_storage_mb=5) as api:
        assert refused(api.dispatch(*api.approved(MAP))) == (409, "storage_full")


def test_coverage_is_of_the_photos_really_taken_and_counts_the_remainders(lite):
    def fly(body, lost=()):
        mission_id = lite.flying(body)
        flight = lite.fleet.launched[-1][0].approved
        for shot, (time_s, _) in enumerate(flight.shots):
            place = flight.trajectory.at(time_s).position
            more = {"shot": shot, "problem": "It jammed." * (shot in lost)}
            heading_deg = flight.heading_at(time_s)
            lite.cameras.shoot(mission_id, place, heading_deg=heading_deg, read=small, **more)
        lite.fleet.fly(mission_id)
        lite.cameras.until_fetched()
        return mission_id

    def small():
        return picture(60, 40)

    first = fly(MAP | {"side_overlap": 0.3}, lost=range(2, 8))
    tally, coverage = lite.mission(first)["photos"], f"/api/missions/{first}/coverage"
    assert (tally["planned"], tally["taken"], tally["missed"]) == (16, 10, 6)
    assert tally["problems"] == ["It jammed."]
    gaps = shapely.MultiPolygon([(r[0], r[1:]) for r in ok(lite.viewer.get(coverage))["gaps"]])
    assert 0.1 < gaps.area / 2400 == pytest.approx(1 - tally["coverage"], abs=0.01)
    rest = fly({"kind": "remainder", "mission_id": first})
    whole = ok(lite.viewer.get(coverage))
    assert (whole["share"], whole["gaps"], whole["missions"]) == (1, [], [first, rest])
    again = lite.agent.post("/api/mission-plans", json={"kind": "remainder", "mission_id": rest})
    assert refused(again) == (409, "nothing_left")
