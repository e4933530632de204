"""A camera is used only under a clearance, and for just what was approved."""

import math
from dataclasses import replace

import pytest

from support.cameras import RigCamera
from support.missions import at, route
from support.rig import FENCE_ONLY, Field, envelope

LINE = route(
    {
        "vehicle": "drone1",
        "speed_mps": 5,
        "waypoints": [at(0, 10, 15), at(0, 110, 15, photo_every_m=10)],
    }
)


def ready(tmp_path, autopilot="ardupilot", **more):
    field = Field(autopilot, **more)
    return field, RigCamera(field, tmp_path)


def take(field, caller="agent", source="agent", **more):
    return field["drone1"].command_filter.take_photo(field.now_s, source, caller, **more)


@pytest.mark.parametrize("autopilot", ["ardupilot", "px4"])
def test_photos_keep_their_places_through_a_pause_and_a_radio_gap(tmp_path, autopilot):
    field, camera = ready(tmp_path, autopilot)
    mission_id = field.dispatch(field.plan(LINE))
    field.wait(lambda: field.truth()[1] > 35)
    field.pause(mission_id)
    field.run(20)
    field.resume(mission_id)
    field.wait(lambda: field.truth()[1] > 75)
    renew, field._tell_all = field._tell_all, lambda _: None
    field.run(8)
    field._tell_all = renew
    assert field.wait_outcomes() == ["completed"]
    photos = camera.records()
    assert [(photo.shot, photo.problem) for photo in photos] == [(n, "") for n in range(11)]
    for photo, truth in zip(photos, camera.truths, strict=True):
        assert math.dist(photo.position, (0, 10 + 10 * photo.shot, 15)) < 2.5
        assert math.dist(photo.position, truth) < 1
    assert {phase for _, phase, _, _ in camera.commands} in ({"holding"}, {"following"})


@pytest.mark.parametrize("action", ["hold", "land", "return"])
def test_a_stop_ends_the_photos_and_puts_the_camera_to_rest(tmp_path, action):
    field, camera = ready(tmp_path)
    field.fly(LINE)
    field.wait(lambda: len(camera.truths) == 3)
    assert take(field).code == "no_clearance"
    assert field.stop(action).accepted
    field.run(40)
    assert (len(camera.records()), len(camera.truths), camera.listening) == (3, 3, False)


def test_in_an_envelope_only_its_holder_takes_photos_and_only_so_many(tmp_path):
    field, camera = ready(tmp_path)
    assert take(field).code == "no_clearance"
    field.hover_in_envelope(photos=2)
    assert (camera.commands, camera.listening) == ([], False)
    assert take(field, caller="another").code == "not_holder"
    assert take(field, source="autonomy").code == "no_clearance"
    assert (
        take(field, pitch_deg=45).code == take(field, pitch_deg=math.nan).code == "invalid_number"
    )
    ids = [take(field).photo_id, take(field, pitch_deg=-20).photo_id]
    assert take(field).code == "no_photos_left"
    field.run(10)
    assert [(p.id, p.pitch_deg) for p in camera.records()] == [(ids[0], -90), (ids[1], -20)]


def test_neither_an_envelope_without_photos_nor_the_fence_alone_allows_one(tmp_path):
    field, camera = ready(tmp_path, sources=FENCE_ONLY)
    field.hover_in_envelope(photos=0)
    assert take(field).code == "no_photos_left"
    assert field.stop("hold", source="autonomy").accepted
    field.run(5)
    assert field.goto(0, 20, 10, source="autonomy").accepted
    assert take(field, source="autonomy").code == "no_photos_left"
    assert camera.records() == []


def test_a_flight_that_needs_a_camera_is_not_granted_without_and_an_envelope_is():
    field = Field()
    plan = field.plan(LINE)
    control = field["drone1"].supervisor.control
    (grant,) = field.grants(plan)
    control.state = replace(control.state, camera_problem="Set MNT1_TYPE.")
    commands = field["drone1"].command_filter
    assert commands.grant(field.now_s, lambda: grant).code == "camera_not_ready"
    (grant,) = field.grants(field.plan(envelope()))
    assert commands.grant(field.now_s, lambda: grant).accepted
    assert "MNT1_TYPE" in take(field).detail
