"""Flights of real autopilots through real MAVROS. docs/sitl.md says how to run them."""

import os

import pytest

VARIABLES = {"ardupilot": "ARDUPILOT_SITL", "px4": "PX4_SITL"}
BINARIES = {name: os.environ[v] for name, v in VARIABLES.items() if os.environ.get(v)}
_figures = []


@pytest.fixture(scope="session")
def launch_airfield(tmp_path_factory):
    """By default with one vehicle for each autopilot whose binary is named."""

    def launch(*autopilots, **site_sections):
        if not BINARIES:
            pytest.skip("neither ARDUPILOT_SITL nor PX4_SITL names a SITL binary")
        for name in set(autopilots) - set(BINARIES):
            pytest.skip(f"{VARIABLES[name]} does not name a SITL binary")
        pytest.importorskip("launch_ros", reason="launch_ros is missing: source a ROS 2 workspace")
        pytest.importorskip("pymavlink", reason="pymavlink is missing: pip install it")
        from sitl.airfield import airfield

        autopilots = autopilots or tuple(BINARIES)
        folder = tmp_path_factory.mktemp("-".join(autopilots))
        first = autopilots[0]
        others = [f"{name}_sitl:={BINARIES[name]}" for name in set(autopilots) - {first}]
        return airfield(folder, autopilots, [f"sitl:={BINARIES[first]}", *others], **site_sections)

    return launch


@pytest.fixture
def report(request):
    """Prints a figure now, and again in the run's summary."""

    def report(text):
        _figures.append(f"{request.node.name}: {text}")
        print(f"\n  {text}", end="")

    return report


def pytest_terminal_summary(terminalreporter):
    if _figures:
        terminalreporter.section("measured")
        terminalreporter.write_line("\n".join(_figures))
