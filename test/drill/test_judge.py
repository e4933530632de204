"""The judge, shown tracks that no node flew."""

from random import Random

import pytest

from drone_mcp.airspace.vectors import add, at_height
from drone_mcp.drill.course import lay_out
from drone_mcp.drill.judge import Judge
from drone_mcp.drill.oracle import between
from drone_mcp.drill.permits import OnRoute


class Show:
    def __init__(self, folder):
        self.course = lay_out(Random(1), folder)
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
