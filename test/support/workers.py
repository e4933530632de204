"""Real `drone-mcp agent` processes, for a station that is already running."""

import os
import signal
import subprocess
import sys

import yaml

from support.scripted_model import KEY

PRICE = {"input": 3, "cache_read": 0.5, "output": 20}
CALL_COST_USD = (600 * 3 + 400 * 0.5 + 50 * 20) / 1e6


def worker_config(folder, api_url, mcp_url, model_url, name="worker-1", **settings):
    provider = {
        "name": "local",
        "type": "openai",
        "base_url": f"{model_url}/v1",
        "env_key": "MODEL_KEY",
        "models": ["scripted", "unpriced"],
        "prices": {"scripted": PRICE},
    }
    return {
        "name": name,
        "station": {"url": api_url, "mcp_url": mcp_url},
        "poll_interval_s": 0.1,
        "heartbeat_interval_s": 30,
        "providers": [provider],
        "workspace": str(folder / name / "workspace"),
        **settings,
    }


class WorkerProcess:
    """Use it in a `with`. It gets no environment but its secrets, and an empty home."""

    def __init__(self, folder, api_url, mcp_url, token, model_url, *, environment=None, **settings):
        config = worker_config(folder, api_url, mcp_url, model_url, **settings)
        self.name = config["name"]
        self.folder = folder / self.name
        self.workspace = self.folder / "workspace"
        (self.folder / "home").mkdir(parents=True, exist_ok=True)
        (self.folder / "agent.yaml").write_text(yaml.safe_dump(config))
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "drone_mcp.cli.main", "agent", "--config", "agent.yaml"],
                cwd=self.folder,
                env={
                    "PATH": os.environ["PATH"],
                    "HOME": str(self.folder / "home"),
                    "DRONE_MCP_WORKER_TOKEN": token,
                    "MODEL_KEY": KEY,
                    **(environment or {}),
                },
                stdout=log,
                stderr=log,
            )

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGTERM)
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.kill()
        print(self.log)  # pytest shows it when the test fails


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@localhost"]
    command = ["git", "-C", str(folder), *identity, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def bare_repository(folder, files=None, links=None):
    """A site's repository with one commit on main."""
    seed, bare = folder / "seed", folder / "site" / "reports.git"
    seed.mkdir()
    for name, text in (files or {"README.md": "The north field.\n"}).items():
        (seed / name).write_text(text)
    for name, target in (links or {}).items():
        (seed / name).symlink_to(target)
    git(seed, "init", "--initial-branch=main")
    git(seed, "add", "--all")
    git(seed, "commit", "--message=Start")
    git(folder, "clone", "--bare", str(seed), str(bare))
    return bare
