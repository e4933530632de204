"""Every rule of docs/safety.md has a check without which a harm comes, and with which none does."""

import inspect
import re

import pytest

from drill import test_sabotage as sabotage
from rules import disabled, harms
from support.station import RunningStation

# The rule, the check that is disabled, and the harm that is then seen.
TABLE = [
    (1, disabled.the_approved_hash, harms.a_path_flies_that_nobody_approved),
    (
        1,
        disabled.the_second_look_at_dispatch,
        harms.a_flight_is_sent_through_a_vehicle_that_came_since,
    ),
    (2, disabled.the_previewed_start, harms.it_flies_where_its_preview_shows_no_path),
    (2, disabled.the_fence_check_of_the_way_home, harms.a_clear_plan_comes_home_through_a_wall),
    (3, disabled.reserved_space, harms.a_clear_plan_passes_under_a_hovering_vehicle),
    (
        4,
        disabled.the_clocks_wait_for_a_lift_off,
        harms.one_flies_on_while_another_is_still_on_the_ground,
    ),
    (
        4,
        disabled.the_clocks_slowing_for_a_lag,
        harms.one_keeps_its_speed_while_another_is_held_back,
    ),
    (5, sabotage.epoch, harms.a_dispatch_in_transit_arms_it_after_a_stop),
    (5, sabotage.revocation, harms.it_flies_on_after_a_hold),
    (6, disabled.the_fence_under_a_landing, harms.a_landing_comes_down_in_a_crowd),
    (7, disabled.yielding_to_a_pilot, harms.setpoints_go_on_after_a_pilot_took_over),
    (8, sabotage.lease, harms.an_agent_steers_it_with_the_station_dead),
    (
        9,
        disabled.the_timeout_on_setpoints,
        harms.it_is_not_braked_a_second_after_its_safety_node_died,
    ),
    (10, disabled.the_read_back_before_arming, harms.it_arms_with_another_fence),
    (10, disabled.the_read_back_before_arming, harms.it_arms_with_its_link_failsafe_off),
    (
        11,
        disabled.the_rollback_of_a_dispatch,
        harms.a_full_disk_leaves_a_mission_recorded_that_never_flew,
    ),
    (11, disabled.the_hashing_of_codes, harms.the_code_is_in_the_state_folder),
    (12, disabled.the_search_for_codes_in_tasks, harms.a_task_hands_a_model_an_approval_code),
    (12, disabled.the_role_that_an_approval_needs, harms.a_worker_approves_its_models_plan),
    (
        13,
        disabled.the_stations_wall_clock,
        harms.an_approval_flies_an_hour_later_as_ros_time_stood_still,
    ),
    (
        14,
        sabotage.the_vehicle_node_has_no_way_down,
        harms.its_battery_ends_it_in_a_crowd_after_its_safety_node_died,
    ),
    (15, sabotage.vehicles_wait_above_one_another, harms.a_clear_plan_has_one_wait_above_another),
    (
        16,
        sabotage.an_agents_hold_cancels_a_return,
        harms.an_agents_hold_keeps_it_from_an_operators_return,
    ),
    (17, disabled.the_height_against_the_site, harms.it_flies_15_m_higher_than_it_reports),
    (18, disabled.the_digest_that_was_shown, harms.an_approval_of_one_plans_figures_flies_another),
    (
        18,
        disabled.the_limit_on_quoted_names,
        harms.a_proposers_figures_stand_in_the_stations_sentences,
    ),
    (
        19,
        disabled.the_doubt_about_unknown_heights,
        harms.a_fence_allows_100_m_where_its_file_says_30,
    ),
    (19, disabled.the_area_of_an_open_line, harms.a_fence_allows_the_power_line_in_its_file),
    (20, disabled.the_operators_own_planner, harms.an_operators_preview_queues_behind_an_agents),
    (
        20,
        disabled.the_exemption_of_stops_from_limits,
        harms.a_stop_after_a_flood_of_reads_reaches_no_vehicle,
    ),
]
ROWS = [pytest.param(*row, id=f"{rule}-{row[1].__name__}") for rule, *row in TABLE]


@pytest.fixture
def api(tmp_path):
    with RunningStation(tmp_path / "state") as running:
        yield running


@pytest.mark.parametrize("checked", [True, False], ids=["with its check", "without"])
@pytest.mark.parametrize(("disable", "harm"), ROWS)
def test_the_harm_comes_only_without_the_check(disable, harm, checked, monkeypatch, request):
    if not checked:
        disable(monkeypatch)
    # Only now, so that a station is built without the check.
    fixtures = map(request.getfixturevalue, inspect.signature(harm).parameters)
    assert harm(*fixtures) != checked


def test_every_rule_has_a_row(request):
    page = (request.config.rootpath / "docs/safety.md").read_text()
    section = page.partition("\n## Rules\n")[2].partition("\n## ")[0]
    rules = {int(number) for number in re.findall(r"^(\d+)\. ", section, re.MULTILINE)}
    assert rules == {rule for rule, _, _ in TABLE}
