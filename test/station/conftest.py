import pytest

from support.postgres import Postgres, postgres_folder
from support.station import RunningStation


@pytest.fixture(autouse=True)
def _no_station_from_outside(monkeypatch, tmp_path):
    for name in ("URL", "TOKEN", "DATABASE_URL"):
        monkeypatch.delenv(f"DRONE_MCP_{name}", raising=False)
    monkeypatch.setenv("DRONE_MCP_STATE_DIR", str(tmp_path / "state"))


@pytest.fixture(scope="session")
def postgres():
    if not postgres_folder():
        pytest.skip("PostgreSQL's server is not installed")
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    if request.param == "postgresql":
        return request.getfixturevalue("postgres").emptied()
    return None


@pytest.fixture
def api(tmp_path, database_url):
    """A station on each kind of database."""
    with RunningStation(tmp_path / "state", database_url=database_url) as running:
        yield running


@pytest.fixture
def lite(tmp_path):
    """A station on SQLite alone, for what no database has a part in."""
    with RunningStation(tmp_path / "state") as running:
        yield running
