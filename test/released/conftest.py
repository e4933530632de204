import subprocess
from pathlib import Path

import pytest

RELEASE = "3a2052d"


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """A folder with the released commit's files."""
    git = ["git", "-C", Path(__file__).parents[2], "archive", RELEASE]
    archive = subprocess.run(git, capture_output=True, check=False)
    if archive.returncode:
        pytest.skip(f"needs a clone whose history reaches {RELEASE}")
    folder = tmp_path_factory.mktemp("release")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder
