"""What makes a preview quick changes nothing in the plan."""

from dataclasses import replace

import numpy as np
import pytest

from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.site import default_site
from drone_mcp.airspace.terrain import Grid
from drone_mcp.motion import corridor
from drone_mcp.planning import planner, sortie
from drone_mcp.planning.world import World
from support.hills import shaped
from support.missions import plan_of, ring
from support.terrain_files import rolling

SURVEY = {
    "kind": "survey",
    "vehicles": ["drone1", "drone2"],
    "area": ring((-120, 60), (120, 60), (120, 180), (-120, 180)),
    "alt_ref": "ground",
    "alt_m": 13,
    "spacing_m": 30,
    "speed_mps": 5,
}


def planned():
    site = replace(default_site(2).on(shaped(rolling)), limits=Limits(max_agl_m=27))
    plan = plan_of(SURVEY, World.offline_site(site))
    assert plan.preview.clear
    return plan.to_json()


def counted(patch, owner, name):
    calls, function = [], getattr(owner, name)
    patch.setattr(owner, name, lambda *given: calls.append(given) or function(*given))
    return calls


def test_the_ground_beside_a_leg_is_measured_only_near_a_limit(monkeypatch):
    calls = counted(monkeypatch, Grid, "ranges_round")
    quick, few = planned(), len(calls)
    monkeypatch.setattr(Grid, "most_rise", lambda *_: np.inf)
    assert planned() == quick
    assert 0 < few < len(calls) / 2


def test_legs_that_the_search_has_timed_are_not_timed_again(monkeypatch):
    calls = counted(monkeypatch, sortie, "fly_through")
    quick = planned()
    assert len(set(calls)) == len(calls) > 0
    plan_route = planner.plan_route
    monkeypatch.setattr(
        planner, "plan_route", lambda *given: plan_route(*given[:3], replace(given[3], timed=None))
    )
    assert planned() == quick
    assert len(set(calls)) < len(calls)


@pytest.mark.parametrize("first_look", [1, 7])
def test_how_far_a_corridor_is_first_searched_changes_no_corner(first_look, monkeypatch):
    low = np.random.default_rng(first_look).normal(0, 0.4, 600).cumsum()
    corners = corridor.fewest_corners(low, low + 4, low[0])
    monkeypatch.setattr(corridor, "_FIRST_LOOK", first_look)
    assert corridor.fewest_corners(low, low + 4, low[0]) == corners
    places, heights = zip((0, low[0]), *corners, strict=True)
    above = np.interp(range(places[-1]), places, heights) - low[: places[-1]]
    assert len(corners) > 2
    assert -1e-9 <= above.min() <= above.max() <= 4 + 1e-9
