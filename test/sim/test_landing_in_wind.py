"""ArduCopter's land detector does not fire while the vehicle leans into a strong wind."""

import pytest

from drone_mcp.sim.faults import Fault, FaultKind
from drone_mcp.sim.messages import Landed
from sim.bench import Bench

ARM_OR_DISARM, FORCE = 400, 21196
seeds = pytest.mark.parametrize("seed", range(5))


def touched_down(autopilot="ardupilot", **conditions):
    bench = Bench(autopilot, factory_parameters=False, **conditions).hover(4)
    bench.mavros.land()
    bench.run(30, until=lambda: bench.vehicle.position[2] == 0)
    return bench


@seeds
def test_at_8_mps_only_a_forced_disarm_ends_the_landing(seed):
    bench = touched_down(wind_mps=8.0, seed=seed)
    bench.run(60)
    assert (bench.state.armed, bench.state.mode, bench.landed) == (True, "LAND", Landed.LANDING)
    assert bench.vehicle.position[2] == 0
    assert not bench.mavros.arming(False).success
    assert bench.mavros.command(ARM_OR_DISARM, 0, FORCE).success
    bench.run(2, until=lambda: not bench.state.armed and bench.landed == Landed.ON_GROUND)


@seeds
@pytest.mark.parametrize(("autopilot", "wind_mps"), [("ardupilot", 5.0), ("px4", 8.0)])
def test_in_less_wind_and_on_px4_it_disarms_by_itself(autopilot, wind_mps, seed):
    bench = touched_down(autopilot, wind_mps=wind_mps, gps_noise_m=0.5, seed=seed)
    bench.run(10, until=lambda: not bench.state.armed)


def test_a_mode_that_holds_no_position_levels_it():
    bench = touched_down(wind_mps=8.0)
    bench.mavros.set_mode("ALT_HOLD")
    bench.run(5, until=lambda: bench.landed == Landed.ON_GROUND)


def test_a_gust_after_the_touchdown_changes_nothing():
    bench = touched_down()
    bench.run(0.1)
    bench.vehicle.inject(Fault(FaultKind.GUST, vector=(10, 0, 0)))
    bench.run(5, until=lambda: not bench.state.armed)
