"""A real PostgreSQL server of the tests' own, reached through a socket in its own folder."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg

from support.waiting import wait_for


def postgres_folder():
    on_path = shutil.which("initdb")
    found = [Path(on_path)] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1].resolve().parent if found else None


class Postgres:
    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="pg-"))
        self._url = f"postgresql://station@/postgres?host={self._folder}"
        self._run_as = {"cwd": self._folder}
        if os.geteuid() == 0:  # it refuses to run as root
            nobody = pwd.getpwnam("nobody")
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
            self._run_as |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        options = ["-U", "station", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        command = [postgres_folder() / "initdb", "-D", "data", *options]
        subprocess.run(command, check=True, capture_output=True, **self._run_as)
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = ["-D", "data", "-k", self._folder, "-h", "", "-F", "-c", "shared_buffers=16MB"]
        self._process = subprocess.Popen(
            [postgres_folder() / "postgres", *options], stderr=subprocess.DEVNULL, **self._run_as
        )
        wait_for(self._answers)

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait(60)

    def emptied(self):
        """The URL of its one database, with no tables. That is far quicker than a new one."""
        self.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        return self._url

    def execute(self, statement):
        with psycopg.connect(self._url, autocommit=True) as connection:
            connection.execute(statement)

    def _answers(self):
        try:
            self.execute("SELECT 1")
        except psycopg.OperationalError:
            return False
        return True
