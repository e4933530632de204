"""The release's own tests, against today's code."""

import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

NO_PILOT = "PX4's failsafe after our own silence counted as a pilot, so every stop was refused."
STACK = "A plan that hovers one vehicle above another was clear."
HOVER = "With its safety node dead, a vehicle hovered above a zone until it fell."
GAP = "A vehicle that fell silent failed its mission after 2 s, however soon it was heard again."
ROI = "A mission file's region of interest and camera items were not carried out."
LEVEL = "A check with no site refused heights above the terrain, though nothing flies from it."
UNFLYABLE = "test_what_cannot_be_flown_is_refused_by_name_and_row"
CEILING = "A keep-in zone's ceiling under an unknown key was dropped, with only a note."
NO_FILE = "The example has no terrain file to name, so it shows that section's keys in a comment."
# Each expected a wrong result, but for NO_FILE. A name without parameters stands for all of them.
CORRECTED = {
    "airspace": {
        "test_the_example_shows_every_key": NO_FILE,
        "test_a_height_under_another_name_is_pointed_out": CEILING,
    },
    "planning": {
        "test_nothing_is_dropped_in_silence": ROI,
        f"{UNFLYABLE}[row 1: NAV_WAYPOINT follows the terrain]": LEVEL,
        f"{UNFLYABLE}[row 2: survey follows the terrain]": LEVEL,
    },
    "safety": {
        "test_nothing_resumes_after_a_restart[px4-0-vehicle]": NO_PILOT,
        "test_nothing_resumes_after_a_restart[px4-5-vehicle]": NO_PILOT,
        "test_px4_is_not_pulled_back_into_offboard_when_the_link_returns": NO_PILOT,
        "test_a_vehicle_gets_out_from_under_a_lost_one": STACK,
        "test_with_every_safety_node_dead_a_stack_does_not_land_on_itself": STACK,
        "test_stacked_vehicles_land_lowest_first_and_apart": STACK,
        "test_a_vehicle_does_not_land_on_a_parked_one_or_on_a_building": STACK,
        "test_a_blind_vehicle_does_not_land_on_a_building[safety]": HOVER,
        "test_a_vehicle_stops_within_its_allowance_when_a_node_dies[ardupilot-safety]": GAP,
        "test_a_vehicle_stops_within_its_allowance_when_a_node_dies[px4-safety]": GAP,
    },
}


@pytest.mark.timeout(800)
@pytest.mark.parametrize("folder", CORRECTED)
def test_only_those_that_expected_a_wrong_result_fail(release, folder, tmp_path, request):
    report = tmp_path / "report.xml"
    # -P keeps the released package, which lies in that folder too, off the path.
    command = [sys.executable, "-P", "-m", "pytest", f"test/{folder}", f"--junit-xml={report}"]
    today = {"PYTHONPATH": str(request.config.rootpath)}
    result = subprocess.run(
        [*command, "--tb=line", "-p", "no:cacheprovider"],
        cwd=release,
        env=os.environ | today,
        capture_output=True,
        text=True,
        check=False,
    )
    cases = list(ElementTree.parse(report).iter("testcase"))
    failed = {c.get("name") for c in cases if {"failure", "error"} & {part.tag for part in c}}
    listed = CORRECTED[folder].keys()
    expected = {name for c in cases if {name := c.get("name"), name.partition("[")[0]} & listed}
    assert len(cases) > 50, result.stdout
    assert failed == expected, result.stdout
    assert all(any(name.startswith(entry) for name in failed) for entry in listed)
