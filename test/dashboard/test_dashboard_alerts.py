"""Alerts and stops in Chromium, with the real flight logic behind the real station.

The tests share one window, since loading the page is most of what a test costs.
"""

import re

import pytest
from playwright.sync_api import expect

from drone_mcp.airspace.fence import Fence
from drone_mcp.model.status import Verdict
from support.browser import Dashboard
from support.missions import ring
from support.rig import Field, barn
from support.rig_fleet import northbound, station_of
from support.station import ok, route
from support.waiting import wait_for

HOSTILE = "<img src=x onerror=alert(1)>A dog"
# Counts what the page plays, and keeps what it would notify of.
SPY = """
window.heard = {tones: 0, notifications: []};
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (at) { heard.tones++; start.call(this, at); };
window.Notification = class {
  static permission = "granted";
  static requestPermission() {}
  constructor(_, {body}) { heard.notifications.push(body); }
};
"""


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with station_of(Field(count=3), tmp_path_factory.mktemp("state")) as api:
        yield api


@pytest.fixture(scope="module")
def window(browser, api):
    with Dashboard(browser, api.url) as ui:
        ui.page.add_init_script(SPY)
        headers = {"Authorization": f"Bearer {api.tokens['operator']}"}
        assert ui.context.request.post(f"{api.url}/api/session", headers=headers).ok
        yield ui


@pytest.fixture
def ui(window, api):
    yield window
    api.rig.set_fence(api.site.fence)
    api.rig.land_all()
    api.rig.wait_activity("parked")
    api.rig.run(3)
    for alert in ok(api.viewer.get("/api/alerts"))["alerts"]:
        ok(api.operator.post(f"/api/alerts/{alert['id']}/acknowledge"))
    expect(window.alert).to_be_hidden()


def heard(ui, what):
    return ui.page.evaluate(f"heard.{what}")


def test_a_lost_fix_is_told_on_every_page_with_its_countdown_until_it_is_acknowledged(api, ui):
    """It happens before the page is opened."""
    northbound(api, "drone1", "drone2")
    api.rig.inject("fix_lost", "drone2", duration_s=4)
    api.rig.run(10)
    ui.open("missions")
    expect(ui.page).to_have_title(re.compile("^⚠ ALERT drone2: The satellite fix was lost"))
    said = r"fix was lost.*drone2: It hovers. It lands by itself in 2\d s.*Press Return or Land"
    expect(ui.alert).to_contain_text(re.compile(said))
    expect(ui.card("drone2")).to_contain_text(re.compile(r"Lands by itself in 2\d s"))
    ui.open("live")
    expect(ui.alert).to_be_in_viewport(ratio=1)

    ui.button("Alerts 1").click()
    assert heard(ui, "tones") == 0
    ui.dialog.get_by_label("Sound an alert").check()
    ui.dialog.get_by_label("Notify me").check()
    ui.assert_accessible()
    ui.button("Close").click()
    ui.button("Acknowledge").click()
    expect(ui.page).to_have_title(re.compile("^default site"))
    tones = heard(ui, "tones")

    api.rig.run(22)
    expect(ui.alert).to_contain_text(re.compile("fix was lost.*drone2: It is landing now"))
    wait_for(lambda: heard(ui, "tones") > tones)
    plan = api.propose(route("drone3", north_m=-20))
    told = ["drone2: The satellite fix was lost.", "A plan of agent for drone3 waits for approval."]
    wait_for(lambda: set(heard(ui, "notifications")) == set(told))
    ok(api.operator.post(f"/api/mission-plans/{plan['id']}/reject", json={"reason": "No."}))
    ui.page.evaluate("localStorage.clear()")


def test_a_second_press_on_abort_meets_no_other_and_the_missions_page_follows_it_home(api, ui):
    first, second = (northbound(api, name) for name in ("drone1", "drone3"))
    ui.open(f"missions/{first}")
    abort = ui.page.locator(f"#fleet [data-key={first}] .danger")
    other = ui.page.locator(f"#fleet [data-key={second}] .danger")
    expect(other).to_be_enabled()
    stops = [abort, other, ui.button("Land drone3"), ui.button("Land all")]
    places = [stop.bounding_box() for stop in stops]
    abort.click()
    wait_for(lambda: not api.rig["drone1"].supervisor.clearance, "the abort to arrive")
    api.rig.run(1)
    expect(abort).to_be_disabled()
    expect(ui.alert).to_contain_text("drone1: Aborted by operator.")
    ui.page.mouse.down()
    ui.page.mouse.up()
    assert [stop.bounding_box() for stop in stops] == places
    expect(ui.main).to_contain_text("Still in the air: drone1 (holding)")
    expect(ui.main.locator("blockquote")).to_have_text(["north"])
    expect(ui.fact("Stopped by")).to_have_text("operator")
    assert api.mission(second)["status"] == "flying"

    track = ui.main.locator(".map .track.flown")
    at_the_abort = track.get_attribute("d")
    ui.button("Return drone1").click()
    expect(ui.notices).to_contain_text("Return drone1: done")
    api.rig.run(6)
    expect(track).not_to_have_attribute("d", at_the_abort)

    ok(api.agent.post(f"/api/missions/{second}/abort", json={"reason": HOSTILE}))
    api.rig.run(1)
    expect(ui.alert.locator(".authored")).to_have_text(HOSTILE)
    ui.button("Acknowledge").click()
    expect(ui.alert).to_contain_text("drone1: Aborted")


def test_a_stop_names_what_it_stopped_and_no_failure_hides_a_later_answer(api, ui, monkeypatch):
    northbound(api, "drone1", "drone2")
    ui.open("plans")
    expect(ui.button("Stop drone1 alone…")).to_be_visible()
    refusal = Verdict("pilot_in_control", "A pilot has it.")
    with monkeypatch.context() as patch:
        patch.setattr(api.fleet, "stop", lambda names, *_: dict.fromkeys(names, refusal))
        for name in ("Land drone3", "Return drone3", "Land drone2", "Hold drone1"):
            ui.button(name).click()
            expect(ui.notices).to_contain_text(f"{name}: REFUSED. A pilot has it.")

    held = []
    ui.page.route("**/drone1/hold", lambda route: held.append(route))
    ui.button("Hold drone1").click()
    newest = ui.notices.locator(".notice").first
    expect(newest).to_contain_text("Hold drone1: sending…")
    wait_for(lambda: ui.page.evaluate("1") and held).pop().abort()  # a call lets routes run
    expect(newest).to_contain_text("Hold drone1: NO ANSWER")
    ui.page.unroute("**/drone1/hold")
    ui.button("Hold drone1").click()
    expect(newest).to_contain_text(re.compile("Hold drone1: done.*it also holds drone2"))
    expect(newest).to_be_in_viewport(ratio=1)
    expect(ui.notices.get_by_role("alert")).to_have_count(3)
    ui.button("Land all").click()
    expect(newest).to_contain_text(re.compile("Land all: done. drone1, drone2: .* drone3: "))
    expect(ui.notices.get_by_role("alert")).to_have_count(0)


def test_a_card_tells_a_blocked_return_a_low_battery_a_lost_fix_and_a_dead_station(api, ui):
    rig = api.rig
    northbound(api, "drone1")
    east_m, north_m, _ = rig.truth()
    rig.wait(lambda: rig.truth()[1] > north_m + 20)
    rig.stop("hold")
    rig.set_fence(Fence([*api.site.fence.zones, barn(east_m - 4, -4, east_m + 4, 4)]))
    rig.stop("return")
    rig.inject("battery_level", "drone2", value=0.06)
    rig.inject("battery_level", "drone3", value=0.28)
    rig.run(6)
    ui.open("plans")
    expect(ui.card("drone1").locator(".badge")).to_have_text("blocked")
    expect(ui.alert).to_contain_text(re.compile("holds until a way home is clear.*press Land"))
    expect(ui.card("drone2").locator(".note.bad")).to_contain_text("Not ready: Its battery has 6%")
    expect(ui.card("drone3").locator(".note.wait")).to_contain_text("battery has only 28%")
    rig.inject("fix_lost", "drone3")
    rig.run(10)
    expect(ui.card("drone3").locator(".note")).to_contain_text("It has lost its satellite fix")

    ui.button("drone1: details").click()
    position = ui.dialog.locator("dt:text-is('Position') + dd")
    expect(position).to_have_text("fresh")
    api.stop()
    expect(position).to_have_text("last known")
    expect(ui.alert).to_contain_text("What it is doing now is not known")
    api.start()
    expect(position).to_have_text("fresh")
    ui.button("Close").click()


def test_a_past_mission_is_drawn_in_the_fence_that_it_flew_in(api, ui):
    mission_id = api.flying(route("drone1", north_m=60))
    ok(api.operator.post(f"/api/missions/{mission_id}/abort"))
    api.rig.run(3)
    zone = {"name": "pond", "kind": "keep_out", "polygon": ring((60, 60), (70, 60), (70, 70))}
    ok(api.operator.post("/api/fence/zones", json={"zones": [zone]}))
    ui.open("live")
    expect(ui.main.locator(".map")).to_contain_text("pond")
    ui.open(f"missions/{mission_id}")
    expect(ui.main.get_by_role("link", name="ROS bag")).to_be_visible()
    expect(ui.main.locator(".map")).not_to_contain_text("pond")
