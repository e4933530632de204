"""What the vehicle node makes of MAVROS's first words after a silence."""

import pytest

from drone_mcp.airspace.site import default_site
from drone_mcp.vehicle.telemetry import Telemetry
from support.rig import Field


def test_the_unnamed_first_mode_is_not_taken_for_a_pilot():
    field = Field("ardupilot")
    field.cruise()
    field.inject("link_lost", duration_s=15)
    field.wait(lambda: not field.armed(), 120)
    assert "pilot_in_control" not in field.findings()


@pytest.mark.parametrize("gap_s", [1, 5])
def test_a_mode_that_stays_unnamed_counts(gap_s):
    site = default_site(1)
    seen = Telemetry(site.frame, site.vehicles[0])
    seen.on_state(0, True, True, "GUIDED")
    seen.on_state(gap_s, True, True, "CMODE(29)")
    assert (seen.mode == "CMODE(29)") == (gap_s == 1)
    seen.on_state(gap_s + 1, True, True, "CMODE(29)")
    assert seen.mode == "CMODE(29)"


def test_a_hold_between_the_first_pose_and_the_first_heartbeat_starts_no_stream():
    """It would take PX4 out of its failsafe, before anyone knew that it was in one."""
    field = Field("px4")
    field.cruise()
    field.inject("link_lost")
    field.run(6)
    unit, streamed = field["drone1"], []
    unit.link.send_setpoint = lambda *setpoint: streamed.append(setpoint)
    seen = unit.driver.telemetry
    seen.on_pose(field.now_s, field.now_s, seen.local, 0.0)
    field.stop("hold")
    field.run(0.5)
    assert streamed == []
