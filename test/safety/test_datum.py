"""Rule 17: one datum, and no flight for a vehicle that stands elsewhere than the site says."""

import math
from dataclasses import replace

import pytest

from drone_mcp.airspace.geoid import geoid_height
from drone_mcp.airspace.limits import Limits
from drone_mcp.airspace.site import default_site
from drone_mcp.airspace.terrain import FLAT
from drone_mcp.model.heights import Reading, against_each_other
from drone_mcp.refusal import Refusal
from drone_mcp.sim.rig import Rig
from drone_mcp.sim.vehicle import Conditions
from drone_mcp.vehicle.autopilots.findings import return_warnings
from drone_mcp.vehicle.autopilots.settings import required_settings
from support.hills import Hills, on_pads, ridge, terrace
from support.missions import route
from support.rig import FENCE_ONLY, leg

AUTOPILOTS = ["ardupilot", "px4"]


def parked(site, true_site, **weather):
    rig = Rig(site, Conditions(true_site=true_site, **weather))
    rig.run(5)
    return rig


def reasons(rig):
    return [rig.status(name).not_ready_reason for name in rig.units]


def crossing(lower_m, upper_m):
    """drone2 passes over drone1's path, on the low side of both pads."""
    return route(
        leg(
            "drone1", (0, 0, lower_m), (-30, 0, lower_m), (-30, 40, lower_m), speed=2, finish="hold"
        ),
        leg(
            "drone2", (10, 0, upper_m), (-30, 0, upper_m), (-60, 0, upper_m), speed=3, finish="hold"
        ),
    )


# Counted from each one's own pad, the layers of the second case are the same.
@pytest.mark.parametrize(("autopilot", "pad_m"), [("px4", 15), ("ardupilot", -15), ("px4", -15)])
def test_layers_from_pads_15_m_apart_in_height_keep_their_separation(autopilot, pad_m):
    field = Hills(on_pads(0, pad_m).ground, autopilot, count=2)
    assert [field.status(name).alt_m for name in field.units] == pytest.approx([0, pad_m], abs=0.1)
    field.fly(crossing(10, 25))
    assert field.wait_outcomes() == ["completed"] * 2
    assert [field.truth(name)[2] for name in field.units] == pytest.approx([10, 25], abs=0.8)
    assert field.least_separation() > 9
    for name in field.units:
        field.stop("return", name)
    field.assert_landed()
    assert [field.truth(name)[2] for name in field.units] == [0, pad_m]


@pytest.mark.parametrize("autopilot", AUTOPILOTS)
def test_the_same_pads_undeclared_are_refused(autopilot):
    rig = parked(default_site(2, autopilot), on_pads(15, 0, autopilot=autopilot))
    high, low = (rig.status(name) for name in rig.units)
    assert (high.ready, low.ready) == (False, True)
    assert high.height_error_m == pytest.approx(15, abs=0.6)
    assert "m higher than the site says" in high.not_ready_reason
    assert "alt_m" in high.not_ready_reason
    with pytest.raises(Refusal, match="higher than the site says"):
        rig.dispatch(rig.plan(crossing(10, 25)))
    rig.run(10)
    assert not any(unit.aircraft.autopilot.armed for unit in rig.units.values())


def test_a_step_that_one_receiver_could_explain_shows_against_the_others():
    first, second, third = reasons(parked(default_site(3), on_pads(0, 6, 0)))
    assert (first, third) == ("", "")
    assert "it is 6.0 m higher than the site says" in second


@pytest.mark.parametrize(("off_m", "remedy"), [(-7, ""), (7, ""), (40, "origin.alt_m to 528")])
def test_a_flat_site_needs_its_height_only_roughly(off_m, remedy):
    site = default_site(3)
    truth = replace(site, frame=replace(site.frame, alt_m=488 + off_m))
    for reason in reasons(parked(site, truth, height_bias_m=0 if remedy else 1.9)):
        assert remedy in reason if remedy else not reason


def test_a_site_with_poor_receivers_can_allow_for_them():
    site = replace(default_site(2), limits=Limits(height_error_m=10))
    assert reasons(parked(site, on_pads(0, 6))) == ["", ""]


@pytest.mark.parametrize(
    ("errors", "airborne", "refused"),
    [
        ((0, 3.9), "", ""),
        ((0, 5), "", "b"),
        ((0, 5), "b", "a"),
        ((8, 8, 1), "", "c"),
        ((-3, 0, 3), "", "c"),
        ((15, 15, 0), "", ""),  # the site grounds the first two
        ((15, 0), "a", "b"),
        ((math.nan, 5), "", ""),
    ],
)
def test_those_that_may_fly_agree(errors, airborne, refused):
    readings = [Reading(n, e, n in airborne) for n, e in zip("abc", errors, strict=False)]
    assert "".join(against_each_other(default_site(), readings)) == refused


@pytest.mark.parametrize("autopilot", AUTOPILOTS)
def test_nodes_that_restart_in_the_air_keep_the_datum(autopilot):
    field = Hills(on_pads(15, 0).ground, autopilot, count=2, sources=FENCE_ONLY)
    field.steer((40, 40, 25), alt_m=25)
    field["drone1"].restart("vehicle")
    field["drone1"].restart("safety")
    field["drone1"].aircraft.mavros.telemetry.resend_home()
    field.run(5)
    status = field.status("drone1")
    assert status.located
    assert (status.alt_m, status.ground_m) == pytest.approx((field.truth()[2], 0), abs=0.7)


def test_a_landing_on_ground_that_a_flat_site_lacks_is_no_new_datum():
    field = Hills(FLAT, truth=terrace(6), sources=FENCE_ONLY)
    field.steer((0, 80, 20), alt_m=20)
    field.stop("land")
    field.assert_landed()
    status = field.status("drone1")
    assert (status.alt_m, status.ready) == (pytest.approx(6, abs=0.2), False)
    assert "landed 6.0 m above where the site has the ground" in status.not_ready_reason


def test_the_autopilots_ceiling_counts_from_its_home():
    def ceiling(home_m):
        settings = required_settings(on_pads(-20, 15), "ardupilot", home_m=home_m)
        return next(setting for setting in settings if setting.name == "FENCE_ALT_MAX")

    assert ceiling(15).value == ceiling(-20).value == 140
    assert [ceiling(15).accepts(x) for x in (104, 105, 140, 141)] == [False, True, True, False]
    assert not ceiling(-20).accepts(120)


@pytest.mark.parametrize(("rtl_alt_cm", "warned"), [(1500, True), (4000, False)])
def test_a_failsafe_that_would_fly_home_through_a_hill_is_a_warning(rtl_alt_cm, warned):
    site = default_site(1).on(ridge(30))
    values = {"FS_THR_ENABLE": 1, "RTL_ALT": rtl_alt_cm}
    warnings = return_warnings(site.vehicles[0], site.fence, values)
    assert ["meets the ground" in warning.detail for warning in warnings] == [True] * warned


# As PROJ interpolates the same model.
@pytest.mark.parametrize(
    ("lat", "lon", "height_m"),
    [(47.3977, 8.5456, 47.34), (-35.363, 149.165, 19.44), (4.7, 78.8, -106.96), (10, 180, 12.68)],
)
def test_sea_level_is_found_anywhere(lat, lon, height_m):
    assert geoid_height(lat, lon) == pytest.approx(height_m, abs=0.15)
