"""PX4 in the 2 m/s of wind that the default margins are for: the monitor has nothing to stop."""

import cmath
from random import Random

import pytest

from drone_mcp.safety.targets import Target
from drone_mcp.sim.px4 import SimulatedPx4
from drone_mcp.sim.vehicle import Conditions
from support.missions import flight, route
from support.rig import Field, envelope


def lifted(seed, alt_m):
    """The field, and each tick's tracking error as a share of the tolerance."""
    field = Field("px4", conditions=Conditions(seed, 2.0))
    field.fly(envelope(source="autonomy", box=(-150, -150, 150, 150), speed_mps=10))
    unit, shares = field["drone1"], []
    control = unit.supervisor.control
    field.after_step.append(lambda: shares.append(control.tracking_error_m / control.tolerance_m))
    assert unit.command_filter.takeoff(field.now_s, "autonomy", "", alt_m).accepted
    field.run(30, lambda: field.status("drone1").activity == "holding")
    return field, shares


@pytest.mark.parametrize("seed", [48, 50])
def test_a_low_lift_off_waits_until_its_drift_is_over(seed):
    field, shares = lifted(seed, 1.0)
    field.run(4)
    assert 0 < max(shares) < 0.9


@pytest.mark.parametrize("seed", [16, 18])
def test_a_stream_that_keeps_turning_waits_for_a_vehicle_that_lags(seed):
    (field, shares), random = lifted(seed, 4.0), Random(seed)
    for _ in range(8):
        velocity = cmath.rect(random.choice((3, 10, 10)), random.uniform(0, 6.28))
        target = Target(velocity=(velocity.real, velocity.imag, 0.0))
        for _ in range(random.randint(5, 60)):
            field["drone1"].command_filter.target(field.now_s, "autonomy", lambda t=target: t)
            field.run(0.1)
    assert field.findings() == []
    assert 0.6 < max(shares) < 0.9


@pytest.mark.parametrize("drag_per_s", [0.02, SimulatedPx4.traits.drag_per_s])
@pytest.mark.parametrize("seed", range(1, 8))
def test_a_slow_mission_leaves_room_for_the_error_of_the_estimate(monkeypatch, seed, drag_per_s):
    """Setpoints allow for a drag between these two."""
    monkeypatch.setattr(SimulatedPx4, "traits", SimulatedPx4.traits._replace(drag_per_s=drag_per_s))
    field = Field("px4", conditions=Conditions(seed))
    field.fly(route(flight("drone1", (0, 12, 6), (12, 12, 6), (0, 0, 6), speed_mps=2)))
    control, errors_m = field["drone1"].supervisor.control, []

    def ended():
        if control.steering and control.reference.position[2] > 3.01:
            errors_m.append(control.tracking_error_m)
        return field.endings

    field.wait(ended, 200)
    assert field.findings() == []
    assert max(errors_m) + 0.7 <= field.site.limits.tolerance(2)
