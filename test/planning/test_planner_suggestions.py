import itertools
import os

import pytest

from drone_mcp.airspace.frame import SiteFrame
from drone_mcp.planning.mission import parse_mission
from drone_mcp.planning.world import World, first_origin
from support.missions import at, flight, keep_out, live_world, plan_of, random_route, route

CROSSING = route(flight("drone1", (10, 30, 10)), flight("drone2", (0, 30, 10)))


def suggested(body, world=None):
    plan = plan_of(body, world, suggest=True)
    assert not plan.preview.clear
    assert plan_of(plan.suggestion.mission, world).preview.clear
    return plan.suggestion


def test_a_crossing_gets_a_short_delay_and_nothing_else():
    suggestion = suggested(CROSSING)
    assert suggestion.summary == "This delays drone2 by 4 s."
    waypoints = [[f["waypoints"] for f in m["flights"]] for m in (CROSSING, suggestion.mission)]
    assert waypoints[0] == waypoints[1]


def test_the_plan_itself_is_not_changed():
    assert plan_of(CROSSING, suggest=True).digest("", "") == plan_of(CROSSING).digest("", "")


def test_a_swap_of_places_gets_a_layer():
    body = route(
        flight("drone1", (10, 0, 10), finish="land"), flight("drone2", (0, 0, 10), finish="land")
    )
    assert "6 m up" in suggested(body).summary


def test_a_leg_through_a_zone_gets_a_detour():
    world = live_world(zones=[keep_out("barn", -10, 20, 10, 40)])
    suggestion = suggested(route(flight("drone1", (0, 60, 10))), world)
    assert suggestion.summary == "This adds a detour for drone1."
    assert suggestion.mission["flights"][0]["waypoints"][-1] == at(0, 60, 10)


def test_reserved_space_is_passed_round_or_over():
    other = plan_of(route(flight("drone3", (20, 30, 10), (-200, 30, 10), (20, 30, 10))))
    suggested(route(flight("drone1", (0, 60, 10))), live_world(reservations=other.reservations()))


def test_a_flight_above_the_ceiling_is_lowered():
    assert "13 m down" in suggested(route(flight("drone1", (0, 60, 130)))).summary


def test_of_two_that_land_in_one_place_one_goes_home():
    body = route(*(flight(name, (5, 40, 10), finish="land") for name in ("drone1", "drone2")))
    assert [f["finish"] for f in suggested(body).mission["flights"]] == ["land", "return"]


def test_vehicles_in_the_air_are_kept_apart_too():
    world = live_world(
        drone1={"position": (0, 30, 10), "airborne": True},
        drone2={"position": (0, 60, 10), "airborne": True},
    )
    suggested(route(flight("drone1", (0, 60, 10)), flight("drone2", (0, 30, 10))), world)


@pytest.mark.parametrize(
    ("pattern", "key"),
    [
        (
            {"kind": "formation", "shape": "line", "waypoints": [at(0, 30, 9), at(0, 60, 9)]},
            "spacing_m",
        ),
        ({"kind": "orbit", "center": at(0, 40), "alt_m": 9}, "radius_m"),
    ],
)
def test_a_tight_pattern_is_widened(pattern, key):
    suggestion = suggested({**pattern, "vehicles": ["drone1", "drone2", "drone3"], key: 2})
    assert suggestion.mission["kind"] == pattern["kind"]
    assert suggestion.mission[key] > 2


@pytest.mark.parametrize(
    "pattern",
    [
        {"kind": "formation", "shape": "line", "waypoints": [at(0, 20, 9), at(0, 90, 9)]},
        {"kind": "orbit", "center": at(0, 50), "radius_m": 25, "alt_m": 9},
    ],
)
def test_a_pattern_is_raised_over_a_hovering_vehicle(pattern):
    world = live_world(drone3={"position": (0, 75, 9), "airborne": True})
    suggestion = suggested({**pattern, "vehicles": ["drone1", "drone2"]}, world)
    assert suggestion.summary == f"This moves the {pattern['kind']} 6 m up."


def test_a_formation_that_would_land_on_a_parked_vehicle_goes_home():
    body = {"kind": "formation", "shape": "line", "vehicles": ["drone1", "drone2"]}
    body |= {"waypoints": [at(20, -40, 9), at(20, 0, 9)], "finish": "land"}
    assert suggested(body).summary == "This finishes with a return."


def test_an_offline_suggestion_stays_where_the_mission_was():
    def place(east_m, north_m):
        lat, lon = SiteFrame(-33.0, 151.0).to_lat_lon(east_m, north_m)
        return {"lat": lat, "lon": lon}

    body = route(
        {"vehicle": "a", "start": place(0, 0), "waypoints": [place(10, 30) | {"alt_m": 10}]},
        {"vehicle": "b", "start": place(10, 0), "waypoints": [place(0, 30) | {"alt_m": 10}]},
    )
    frame = first_origin(parse_mission(body))
    suggestion = suggested(body, World.offline(frame))
    assert first_origin(parse_mission(suggestion.mission)) == SiteFrame(-33.0, 151.0)


@pytest.mark.parametrize(
    "changes", [{"zones": [keep_out("all", -9, 20, 9, 40)]}, {"drone1": {"battery": 0.1}}]
)
def test_there_is_none_where_nothing_helps(changes):
    plan = plan_of(route(flight("drone1", (0, 30, 10))), live_world(**changes), suggest=True)
    assert not plan.preview.clear
    assert plan.suggestion is None


def test_nearly_every_random_conflicted_plan_gets_a_clear_suggestion():
    wanted, helped = int(os.environ.get("DRONE_MCP_CONFLICTED_PLANS", "40")), []
    for seed in itertools.count():
        world = live_world(2 + seed % 19)
        plan = plan_of(random_route(seed, len(world.vehicles)), world, suggest=True)
        if not plan.preview.clear:
            found = plan.suggestion
            helped.append(bool(found) and plan_of(found.mission, world).preview.clear)
        if len(helped) == wanted:
            break
    print(f"{sum(helped)} of {wanted} conflicted plans got a clear suggestion")
    assert sum(helped) >= 0.95 * wanted
