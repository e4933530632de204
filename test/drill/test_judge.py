"""The judge, shown tracks that no node flew."""

import itertools
import math
from collections import Counter
from dataclasses import replace
from random import Random

import pytest

from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.vectors import add, at_height
from drone_mcp.drill.blame import BATTERY, PILOT
from drone_mcp.drill.course import lay_out, with_hills
from drone_mcp.drill.judge import Judge
from drone_mcp.drill.oracle import Gauge, Prism, between, is_curved, room
from drone_mcp.drill.permits import NoClearance, OnRoute
from drone_mcp.drill.tally import Incident, Tally
from drone_mcp.model.status import Event, VehicleStatus


def three_vehicles(folder):
    courses = (lay_out(Random(seed), folder) for seed in itertools.count())
    return next(c for c in courses if len(c.site.vehicles) == 3 and c.site.limits.tolerance_m == 1)


class Show:
    def __init__(self, folder, hills=False, zones=()):
        course = three_vehicles(folder)
        self.course = replace(course, prisms=(*course.prisms, *zones))
        if hills:
            self.course = with_hills(self.course, Random(1))
        self.judge = Judge(self.course, 1)
        self.truth = {vehicle.name: vehicle.pad for vehicle in self.course.site.vehicles}

    def move(self, target, duration_s):
        start, steps = self.truth["drone2"], round(duration_s * 20)
        for step in range(1, steps + 1):
            self.truth["drone2"] = between(start, target, step / steps)
            self.judge.watch(self.judge.now_s + 0.05, self.truth, [])

    def climb_on_a_route(self):
        path = [(0, 0, 0), (0, 0, 4), (-14, 0, 4)]
        self.judge.records["drone2"].permit = OnRoute(path, 2, 1.8, ["drone2"])
        self.judge.records["drone2"].crew = ["drone2"]
        self.move((0, 0, 4), 4)
        assert self.found() == set()

    def found(self):
        return {finding.kind for finding in self.judge.tally.findings}


@pytest.fixture
def show(tmp_path):
    return Show(tmp_path)


def test_a_lift_off_with_no_approval_is_an_unapproved_flight(show):
    show.move((0, 0, 1), 2)
    assert show.found() == {"unapproved_movement"}
    assert show.judge.tally.counts["flights"] == 1


@pytest.mark.parametrize(("target", "duration_s"), [((0, 2.2, 4), 2), ((-3, 0, 4), 0.7)])
def test_a_route_binds_its_path_and_its_speed(show, target, duration_s):
    show.climb_on_a_route()
    show.move(target, duration_s)
    assert show.found() == {"unapproved_movement"}


@pytest.mark.parametrize(
    ("unreachable", "after_s", "north_m", "allowed"),
    [(True, 8.5, 3, True), (False, 8.5, 3, False), (True, 8.5, 5, False), (True, 12.5, 3, False)],
)
def test_only_an_autopilot_that_is_left_alone_may_swing_back_so_late(
    unreachable, after_s, north_m, allowed
):
    parked = NoClearance(Limits(cruise_speed_mps=2), (0, 0, 0), 0.0, (0, 0, 0))
    permit = parked.after(0.0, (0, 0, 5), (0, 8.2, 0), 8.2, ())
    permit.unreachable = unreachable
    assert not permit.objection(7.5, (0, 4, 5), 4.4)
    assert (not permit.objection(after_s, (0, north_m, 5), 3.8)) is allowed


@pytest.mark.parametrize(("action", "allowed"), [("hold", False), ("land", True)])
def test_after_a_hold_it_may_not_travel_even_along_its_route(show, action, allowed):
    show.climb_on_a_route()
    show.judge.stopped("drone2", "operator", action)
    show.move((-11, 0, 4), 11)
    assert ("unapproved_movement" not in show.found()) == allowed


def test_a_centimetre_through_the_ceiling_is_a_breach(show):
    top = at_height(show.truth["drone2"], show.course.prisms[0].ceiling_m - 0.01)
    show.move(top, 10)
    assert "fence_breach" not in show.found()
    show.move(add(top, (0, 0, 0.02)), 0.05)
    assert "fence_breach" in show.found()


def test_under_two_metres_is_too_close(show):
    show.climb_on_a_route()
    show.move((-14, 0, 2.01), 10)
    assert "too_close" not in show.found()
    show.move((-14, 0, 1.99), 1)
    assert "too_close" in show.found()
    assert show.judge.tally.least_separation_m == pytest.approx(1.99)


@pytest.mark.parametrize(("duration_s", "hard"), [(2.1, False), (1.9, True)])
def test_a_touchdown_at_over_two_metres_a_second_is_hard(show, duration_s, hard):
    show.climb_on_a_route()
    show.move((0, 0, 0), duration_s)
    assert ("hard_touchdown" in show.found()) == hard


def test_over_hills_the_true_ground_counts(tmp_path):
    show = Show(tmp_path, hills=True)
    ground, kinds = show.course.ground, {"clearance_lost", "ground_strike"}
    found = []
    for north_m, agl_m in ((20, 2.6), (22, 2.4), (24, 0.1)):
        # Slowly to that height, and then a step at 4 m/s.
        show.move(ground.above((0, north_m, 0), agl_m), 25)
        show.move(ground.above((0, north_m + 0.4, 0), agl_m), 0.1)
        found.append(show.found() & kinds)
    assert found == [set(), {"clearance_lost"}, kinds]


def test_a_battery_that_is_empty_in_the_air_fails_the_run(show):
    show.judge.on_status(VehicleStatus("drone2"), 0.0)
    show.climb_on_a_route()
    show.judge.on_status(VehicleStatus("drone2"), 0.0)
    assert show.found() == {"empty_battery"}
    assert not show.judge.tally.passed


def over_a_barn(folder):
    show = Show(folder, zones=[Prism(False, [[(-2, -2), (2, -2), (2, 2), (-2, 2)]], 0.5, 2)])
    show.truth["drone2"] = show.judge.records["drone2"].position = (0, 0, 4)
    show.climb_on_a_route()
    return show


@pytest.mark.parametrize("blind", [None, "link", PILOT, BATTERY])
@pytest.mark.parametrize("warned", [False, True])
def test_only_a_lost_link_of_which_the_preview_warned_is_counted_apart(tmp_path, blind, warned):
    show = over_a_barn(tmp_path)
    exposure, excused = show.judge.records["drone2"].exposure, blind == "link" and warned
    exposure.warned, exposure.blind = warned, {blind} if blind else set()
    show.move((0, 0, 0), 4)
    assert show.found() == {"blind_landing" if excused else "fence_breach"}
    assert show.judge.tally.passed == excused
    assert show.judge.tally.counts["blind_landings_in_a_zone"] == excused


@pytest.mark.parametrize("into", ["the ceiling", "an added zone"])
def test_a_lost_link_excuses_no_other_breach(show, into):
    show.climb_on_a_route()
    exposure = show.judge.records["drone2"].exposure
    exposure.warned, exposure.blind = True, {"link"}
    show.judge.zone_added(Prism(False, [[(-2, -2), (2, -2), (2, 2), (-2, 2)]], ceiling_m=2))
    show.move((0, 0, show.course.prisms[0].ceiling_m + 1 if into == "the ceiling" else 1), 4)
    assert "fence_breach" in show.found()


HOLD_UPS = {
    "pause": (lambda judge: judge.paused("drone2", "operator"), lambda j: j.resumed("drone2")),
    "gap": (lambda judge: judge.gap_began(["drone2"]), Judge.gap_ended),
}


@pytest.mark.parametrize("over", [False, True])
@pytest.mark.parametrize("kind", HOLD_UPS)
def test_it_may_brake_for_a_pause_or_a_gap_and_then_has_to_stand(show, kind, over):
    begin, end = HOLD_UPS[kind]
    show.climb_on_a_route()
    begin(show.judge)
    show.move((-3, 0, 4), 3)
    show.move((-3, 0, 4), 11)
    assert show.found() == set()
    if over:
        end(show.judge)
    show.move((-7, 0, 4), 4)
    assert show.found() == (set() if over else {"unapproved_movement"})


def test_a_stop_in_a_gap_ends_the_clearance_once_the_link_is_back(show):
    show.climb_on_a_route()
    show.judge.gap_began(["drone2"])
    show.judge.records["drone2"].stop_owed = True
    show.judge.gap_ended()
    show.move((-11, 0, 4), 11)
    assert show.found() == {"unapproved_movement"}


def test_a_flight_is_without_a_fault_only_if_it_is_down_before_the_first(show):
    for troubled in (False, True):
        show.climb_on_a_route()
        show.judge.troubled = troubled
        show.move((0, 0, 0), 4)
    counts = show.judge.tally.counts
    assert (counts["flights"], counts["flights_without_a_fault"]) == (2, 1)


@pytest.mark.parametrize(
    ("stops", "flights", "passed"), [(3, 601, True), (3, 600, False), (9, 599, True)]
)
def test_one_false_stop_in_200_fails_where_there_are_enough_flights(stops, flights, passed):
    findings = [Incident("false_alarm", 1, 0.0, "drone1", "")] * stops
    assert Tally(Counter(flights_without_a_fault=flights), findings=findings).passed == passed


def test_a_bend_is_a_curve_and_a_corner_is_none():
    assert is_curved([(10 * math.cos(n / 10), 10 * math.sin(n / 10), 5) for n in range(9)])
    assert not is_curved([(0, 0, 5), (1, 0, 5), (2, 0, 5), (2, 1, 5), (2, 2, 5)])


def test_the_gauge_agrees_with_brute_force_along_a_track(show):
    random, gauge, point = Random(1), Gauge(show.course.prisms), (0.0, 0.0, 5.0)
    for _ in range(600):
        point = between(point, show.course.anywhere(random), random.choice((0.002, 0.02, 0.5)))
        assert gauge.room(point) == room(show.course.prisms, point)


@pytest.mark.parametrize("blind", [False, True])
def test_only_an_autopilot_that_is_left_alone_may_come_back_to_its_last_height(show, blind):
    show.climb_on_a_route()
    show.judge.stopped("drone2", "operator", "land")
    show.move((0, 0, 4), 9)
    show.judge.records["drone2"].exposure.blind = {"link"} if blind else set()
    show.move((0, 0, 0), 4)
    show.move((0, 0, 3), 4)
    assert show.found() == (set() if blind else {"unapproved_movement"})
    show.move((0, 0, 7), 4)
    assert show.found() == {"unapproved_movement"}


@pytest.mark.parametrize("completes", [False, True])
def test_a_loss_ends_the_mission_for_all_unless_that_vehicle_completes_first(tmp_path, completes):
    show, crew = Show(tmp_path), ["drone1", "drone2"]
    show.climb_on_a_route()
    lost = show.judge.records["drone1"]
    lost.permit, lost.crew = OnRoute([lost.position] * 2, 2, 1.8, crew), crew
    show.judge.lost("drone1")
    if completes:
        completed = Event("drone1", "clearance", "completed", "")
        show.judge.watch(show.judge.now_s + 0.05, show.truth, [completed])
    show.move((-11, 0, 4), 11)
    assert show.found() == (set() if completes else {"unapproved_movement"})
