"""The release's own tests, against today's code."""

import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

# Each expected a wrong result. A name without parameters stands for all of them.
CORRECTED = {
    "airspace": {},
    "planning": {},
    "safety": {},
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
