"""Every armed period is recorded, and the logbook says who flew it and how well."""

import csv
import math
from dataclasses import replace

import numpy as np
import pytest
import shapely

from drone_mcp.airspace.site import default_site
from drone_mcp.airspace.site_file import load_site
from drone_mcp.model.status import Event
from drone_mcp.station.records import logbook, straying
from support.rig import FENCE_ONLY, Field
from support.station import RunningStation, envelope, ok, refused, route
from support.user_files import run


def flights(api, **filters):
    """The oldest first."""
    return ok(api.viewer.get("/api/flights", params=filters))["items"][::-1]


def codes(flight):
    return [incident["code"] for incident in flight["incidents"]]


def move(api, *steps, vehicle="drone1"):
    for step in steps:
        api.fleet.set(vehicle, **step)
        api.fleet.sample()


UP, DOWN = {"armed": True, "airborne": True}, {"armed": False, "airborne": False, "alt_m": 0.0}


def test_a_fence_only_flight_of_the_simulator_is_recorded_as_it_truly_flew(lite):
    field = Field(sources=FENCE_ONLY)
    listener, commands, told_s = lite.fleet.listener, field["drone1"].command_filter, [0.0]

    def tell():
        if field.now_s - told_s[-1] > 0.19:
            told_s.append(field.now_s)
            while field.events:
                listener.on_event(field.events.pop(0))
            listener.on_sample(field.now_s, [field.status("drone1")])

    field.after_step.append(tell)
    field.run(1)
    assert commands.takeoff(field.now_s, "autonomy", "", 6).accepted
    field.wait_activity("holding")
    assert field.goto(0, 20, 6, source="autonomy", caller="").accepted
    field.wait(lambda: field.truth()[1] > 12)
    field.stop("land")
    field.assert_ended_well()
    field.run(1)

    (flight,) = flights(lite)
    (clearance,) = flight["clearances"]
    assert (clearance["kind"], clearance["approved_by"]) == ("fence_only", "")
    assert (flight["ending"], flight["strayed_m"], flight["outside_fence_m"]) == ("disarmed", 0, 0)
    assert [(i["code"], i["actor"]) for i in flight["incidents"]] == [("land", "someone")]
    assert flight["highest_agl_m"] == pytest.approx(6, abs=0.5)
    assert flight["battery_start"] > flight["battery_end"]
    record = ok(lite.viewer.get(f"/api/flights/{flight['id']}"))
    track = record["flown"]["drone1"]
    assert max(point[2] for point in track) == pytest.approx(field.farthest_north(), abs=0.5)
    assert math.dist(track[-1][1:], field.truth()) < 0.5
    ended = [e for e in record["events"] if e["action"] == "vehicle.clearance"][-1]
    assert (ended["code"], ended["actor"]) == ("aborted", "someone")


def test_a_flight_names_its_people_and_how_far_it_left_the_approved_path(api):
    mission_id = api.flying(route(north_m=40))
    api.fleet.fly(mission_id, until_s=20)
    north_m = api.fleet.statuses["drone1"].north_m
    assert 5 < north_m < 35
    move(api, {"east_m": 1.5}, {"east_m": 0.0})
    api.fleet.listener.on_event(Event("drone1", "monitor", "battery", "It is low."))
    api.fleet.listener.on_event(Event("drone2", "monitor", "lost_fix", "Not this one's."))
    ok(api.operator.post("/api/vehicles/drone1/return"))
    move(api, {"east_m": -12.0}, {"east_m": 0.0, "north_m": 0.0, **DOWN})

    (flight,) = flights(api, mission=mission_id, vehicle="drone1")
    (clearance,) = flight["clearances"]
    people = [clearance[name] for name in ("holder", "approved_by", "dispatched_by")]
    assert people == ["agent", "operator", "agent"]
    assert (flight["strayed_m"], flight["strayed_after_m"]) == (1.5, 12)
    assert [(i["code"], i["actor"]) for i in flight["incidents"]] == [
        ("battery", "safety:node"),
        ("return", "operator"),
        ("mission.aborted", "operator"),
    ]
    logbook.assess_next(api.station.store)
    assert logbook.find(api.station.store, flight["id"]).figures["strayed_m"] == 1.5
    assert flights(api) == [flight]
    for other in ({"vehicle": "drone2"}, {"mission": "mission-"}, {"since": "2999-01-01"}):
        assert flights(api, **other) == []
    assert refused(api.viewer.get("/api/flights/flight-0")) == (404, "unknown_flight")


@pytest.mark.parametrize("corners", [1, 2, 60])
def test_the_distance_from_a_path_agrees_with_shapelys(corners):
    random = np.random.default_rng(corners)
    path, places = (random.uniform(-50, 50, (count, 3)) * (1, 1, 0) for count in (corners, 500))
    places[250:] = np.cumsum(places[250:] / 50, axis=0)  # a track, whose places lie close
    expected = shapely.distance(shapely.LineString([path[0], *path]), shapely.points(places))
    found = straying.from_path(path.tolist(), places + np.array([0, 0, 2]))
    assert found == pytest.approx(np.hypot(expected, 2), abs=1e-6)
    assert len(straying.from_path(path.tolist(), places[:0])) == 0


def test_one_armed_period_may_hold_several_missions_and_a_pilot_needs_none(lite):
    first = lite.flying(route(finish="hold"))
    lite.fleet.fly(first)
    move(lite, {"activity": "holding"})
    second = lite.flying(envelope())
    move(lite, {"alt_m": 12.0}, {"east_m": 7.0, "alt_m": 24.0})  # 3 m beside and 4 m above it
    ok(lite.agent.post("/api/vehicles/drone1/land"))
    move(lite, {"east_m": 0.0, **DOWN})
    move(lite, UP, {"north_m": 230.0, "alt_m": 5.0}, DOWN, vehicle="drone2")

    both, piloted = flights(lite)
    strayed = {one["mission_id"]: one["strayed_m"] for one in both["clearances"]}
    assert strayed == {first: 0, second: 5}
    assert "land" not in codes(both)  # its holder's own
    assert (piloted["clearances"], piloted["strayed_m"]) == ([], None)
    assert (piloted["outside_fence_m"], codes(piloted)) == (20, ["outside_fence"])


@pytest.mark.parametrize(("source", "incidents"), [("autonomy", []), ("agent", ["land"])])
def test_a_ros_nodes_landing_is_an_incident_only_in_anothers_envelope(lite, source, incidents):
    lite.flying(envelope() | {"source": source})
    move(lite, {}, UP)
    lite.fleet.listener.on_event(Event("drone1", "stop", "land", "", "autonomy"))
    move(lite, DOWN)
    assert [codes(flight) for flight in flights(lite)] == [incidents]


def test_a_flight_is_held_against_the_fence_of_each_moment(lite):
    move(lite, {}, UP, {"north_m": 100.0, "alt_m": 5.0}, {"north_m": 0.0})
    lite.skip(1)
    circle = {"east_m": 0, "north_m": 0, "radius_m": 50}
    zone = {"name": "near", "kind": "keep_in", "ceiling_m": 30, "circle": circle}
    ok(lite.operator.put("/api/fence", json={"zones": [zone]}))
    lite.skip(1)
    move(lite, {"north_m": 57.0}, DOWN)
    ok(lite.operator.delete("/api/fence"))
    (flight,) = flights(lite)
    assert flight["outside_fence_m"] == pytest.approx(7, abs=0.2)
    site = ok(lite.viewer.get(f"/api/flights/{flight['id']}/site"))
    (later,) = site["later_fences"]
    names = [fence["zones"][0]["name"] for fence in (site["fence"], later["fence"])]
    assert (names, later["fence"]["changed_by"]) == (["field", "near"], "operator")


def test_the_record_says_where_it_has_holes(lite):
    silent = {"located": False, "activity": "unknown"}
    heard = {"located": True, "activity": "flying"}
    move(lite, {}, UP | {"battery": math.nan, "heading_deg": math.nan}, silent)
    lite.fleet.sample(8)
    move(lite, heard, {"located": False, "mode": "LAND", "north_m": math.nan})
    (flight,) = flights(lite)
    assert (flight["ended_at"], codes(flight)) == (None, ["no_position"])
    text = lite.viewer.get(f"/api/flights/{flight['id']}/export?format=csv").text
    blind = [row for row in csv.DictReader(text.splitlines()) if row["record"] == "no_position"]
    assert [(row["mode"], row["lat"]) for row in blind] == [("LAND", "")]

    move(lite, heard | {"north_m": 3.0})
    lite.restart()
    move(lite, {}, silent)
    lite.fleet.sample(601)
    cut, found = flights(lite)
    assert (cut["id"], codes(cut)) == (flight["id"], ["no_position", "station_stopped"])
    assert (found["ending"], codes(found)) == ("lost", ["found_armed", "lost"])


def test_the_logbook_command_gives_the_same_with_the_station_down(tmp_path, capsys):
    site = default_site()
    numbered = replace(site.vehicles[0], serial_number="1581F-0042")
    site = replace(site, vehicles=(numbered, *site.vehicles[1:]))
    with RunningStation(tmp_path / "state", site) as api:
        assert run(capsys, "logbook").out == "Nothing has flown yet.\n"
        mission_id = api.flying(route(name="=1+1\x1b[2J"))
        api.fleet.fly(mission_id, until_s=18)
        ok(api.viewer.post("/api/vehicles/drone1/land", json={"reason": "\x1b[2Ja dog"}))
        move(api, {"east_m": 3.0}, DOWN | {"north_m": 0.0})
        remote = "--url", api.url, "--token", api.tokens["viewer"]
        listed = run(capsys, "logbook", *remote, "--since", "2001-01-01").out
        assert run(capsys, "export", mission_id, tmp_path / "live.csv", *remote).code == 0
        # The aircraft of a flight is the one that flew it, whatever flies under that name now.
        api.site = default_site()
        api.restart()
    assert run(capsys, "logbook").out == listed
    for told in ("1581F-0042", "agent", "operator", "0.0 m, then 3.0 m", "land by viewer"):
        assert told in listed.splitlines()[1]
    text = run(capsys, "logbook", "--csv").out
    (row,) = csv.DictReader(text.splitlines(True))
    assert (row["missions"], row["approver"], "\x1b" in text) == (mission_id, "operator", False)
    assert "land by viewer.  [2Ja dog" in row["incidents"]
    assert run(capsys, "logbook", "--vehicle", "drone2").out == "No flight matches.\n"

    assert run(capsys, "export", mission_id, tmp_path / "down.csv").code == 0
    assert (tmp_path / "down.csv").read_bytes() == (tmp_path / "live.csv").read_bytes()
    for arguments, code in (
        (("logbook", "--since", "yesterday"), "invalid_option"),
        (("logbook", "--since", "2027-01-01", "--until", "2027-01-01"), "invalid_request"),
        (("export", row["id"], tmp_path / "flight.bag"), "cannot_export"),
        (("export", row["id"], tmp_path / "no/flight.csv"), "cannot_export"),
        (("export", "flight-0", tmp_path / "flight.csv"), "unknown_flight"),
    ):
        assert run(capsys, *arguments).err.startswith(f"refused: {code}:")


def test_the_site_file_gives_the_serial_number_and_approvals_do_not_depend_on_it(request):
    site = load_site(request.config.rootpath / "config/site.example.yaml")
    assert site.vehicles[0].serial_number == "0042"
    unnumbered = tuple(replace(vehicle, serial_number="") for vehicle in site.vehicles)
    assert replace(site, vehicles=unnumbered).digest == site.digest
