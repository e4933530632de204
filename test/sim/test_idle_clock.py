"""A sped-up simulator slows down while nothing is armed."""

import time

from contract.rig import SimulatedRig


def test_parked_vehicles_get_no_more_than_the_idle_speedup(tmp_path):
    rig = SimulatedRig("px4", tmp_path)
    try:
        rig.start(speedup=200.0, idle_speedup=2.0)
        began_s = time.monotonic()
        rig.run(4)
        assert time.monotonic() - began_s > 1.5
    finally:
        rig.close()
