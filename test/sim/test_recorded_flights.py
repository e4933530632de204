"""The simulator, given the commands of a flight recorded on each real autopilot, flies like it."""

import csv
import itertools
import math
from functools import cache
from pathlib import Path

import pytest

from drone_mcp.sim.messages import LocalSetpoint
from sim.bench import Bench

ROW_S = 0.1
VELOCITY_ONLY = "3527"


def stream_of(row):
    if not row["sp_x"]:
        return None
    position = [float(row[f"sp_{axis}"]) for axis in "xyz"]
    velocity = tuple(float(row[f"sp_v{axis}"]) for axis in "xyz")
    if row.get("sp_type_mask") == VELOCITY_ONLY:
        return LocalSetpoint(None, velocity)
    # The stream ran at twice the rate of the recording.
    return lambda time_s: LocalSetpoint(
        tuple(p + v * time_s for p, v in zip(position, velocity, strict=True)), velocity
    )


@cache
def replay(autopilot):
    """For each row: the recorded and the simulated (position, mode, armed, landed state)."""
    bench, pairs = Bench(autopilot), []
    with (Path(__file__).parent / "recordings" / f"{autopilot}-flight.csv").open() as recording:
        for row in csv.DictReader(recording):
            event = row["event"]
            if "set_mode" in event:
                bench.mavros.set_mode("OFFBOARD" if bench.px4 else "GUIDED")
            if "cmd/arming" in event:
                assert bench.mavros.arming(True).success
            if "cmd/takeoff" in event:
                assert bench.mavros.takeoff(10.0).success
            if "cmd/land" in event:
                assert bench.mavros.land().success
            position = tuple(float(row[axis]) for axis in "xyz")
            recorded = position, row["mode"], row["armed"] == "1", int(row["landed_state"])
            pairs.append(
                (recorded, (bench.pose, bench.state.mode, bench.state.armed, bench.landed))
            )
            bench.run(ROW_S, stream_of(row))
    return pairs


def changes(values):
    steps = enumerate(itertools.pairwise(values), 1)
    return [(row * ROW_S, after) for row, (before, after) in steps if before != after]


# Most of PX4's share is the noise of its estimate, which no replay can repeat.
@pytest.mark.parametrize(
    ("autopilot", "rms_m", "worst_m"), [("ardupilot", 0.3, 1.5), ("px4", 0.9, 1.8)]
)
def test_the_track_stays_close_to_the_recording(autopilot, rms_m, worst_m):
    errors = [math.dist(real[0], simulated[0]) for real, simulated in replay(autopilot)]
    assert math.sqrt(sum(error**2 for error in errors) / len(errors)) < rms_m
    assert max(errors) < worst_m


@pytest.mark.parametrize("column", [1, 2, 3], ids=["mode", "armed", "landed_state"])
@pytest.mark.parametrize(("autopilot", "within_s"), [("ardupilot", 0.6), ("px4", 3.0)])
def test_the_same_states_follow_at_the_same_times(autopilot, within_s, column):
    real, simulated = (
        changes([pair[side][column] for pair in replay(autopilot)]) for side in (0, 1)
    )
    assert [state for _, state in simulated] == [state for _, state in real]
    assert [at_s for at_s, _ in simulated] == pytest.approx([t for t, _ in real], abs=within_s)
