"""The station in a process of its own, so that a test can signal or kill it."""

import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import httpx

from drone_mcp.airspace.site import default_site
from drone_mcp.airspace.station_settings import StationSettings
from drone_mcp.api.state_folder import StateFolder
from drone_mcp.station.server import serve
from support.fleet import ScriptedFleet
from support.waiting import wait_for


class StationProcess:
    """With `die_in_launch` it kills itself just when a mission is recorded and about to fly.

    The file `launched` in its state folder lists the missions that reached the fleet.
    """

    def __init__(self, state_dir, database_url=None, die_in_launch=False):
        self._folder = StateFolder(state_dir)
        self._arguments = [state_dir, database_url or "", "die" * die_in_launch]

    def __enter__(self):
        earlier = self._folder.notes().get("url")
        self.process = subprocess.Popen(
            [sys.executable, "-m", __name__, *self._arguments], cwd=Path(__file__).parents[1]
        )
        try:
            self.url = wait_for(lambda: (url := self._folder.notes().get("url")) != earlier and url)
        except BaseException:
            self.process.kill()
            raise
        self.agent, self.operator = map(self._client, ("agent", "operator"))
        self.agent.get("/healthz")  # the port is open already, so this waits until it serves
        return self

    def __exit__(self, *_):
        self.agent.close()
        self.operator.close()
        self.process.kill()
        self.process.wait()

    def _client(self, role):
        headers = {"Authorization": f"Bearer {self._folder.local_token(role)}"}
        return httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)


if __name__ == "__main__":
    state_dir, database_url, die = sys.argv[1:]
    site = replace(default_site(), station=StationSettings(database_url=database_url or None))
    fleet = ScriptedFleet(site)

    def before_launch(grants):
        if die:
            os.kill(os.getpid(), signal.SIGKILL)
        with Path(state_dir, "launched").open("a") as launched:
            print(grants[0].mission_id, file=launched)

    fleet.before_launch = before_launch
    serve(site, fleet, Path(state_dir), host="127.0.0.1", port=0, simulated=True)
