"""Every test here runs on the simulator, and on each real autopilot whose SITL binary is named."""

import os

import pytest

from contract.manoeuvres import await_readiness, come_to_rest
from contract.rig import RealRig, SimulatedRig

BINARIES = {"ardupilot": os.environ.get("ARDUPILOT_SITL"), "px4": os.environ.get("PX4_SITL")}
RIGS = [
    *(pytest.param((name, None), id=f"simulated-{name}") for name in BINARIES),
    *(
        pytest.param((name, binary), id=f"real-{name}", marks=pytest.mark.timeout(600))
        for name, binary in BINARIES.items()
        if binary
    ),
]


@pytest.fixture(scope="module", params=RIGS)
def started(request, tmp_path_factory):
    autopilot, binary = request.param
    rig = (RealRig if binary else SimulatedRig)(autopilot, tmp_path_factory.mktemp(autopilot))
    try:
        rig.start(*[binary] if binary else [])
        rig.run(3)
        rig.unasked = set(rig.latest)
        await_readiness(rig)
        yield rig
    finally:
        rig.close()


@pytest.fixture
def rig(started):
    come_to_rest(started)
    return started


@pytest.fixture
def ardupilot(rig):
    return rig


@pytest.fixture
def px4(rig):
    return rig


def pytest_collection_modifyitems(items):
    """A test that asks for one autopilot by name is not listed for the other."""

    def is_for_the_other(item):
        started = getattr(item, "callspec", None) and item.callspec.params.get("started")
        return started and (set(BINARIES) - {started[0]}) & set(item.fixturenames)

    items[:] = [item for item in items if not is_for_the_other(item)]
