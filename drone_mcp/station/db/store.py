"""The database: SQLite in the state folder, or PostgreSQL by URL."""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError
from sqlalchemy.orm import Session

from drone_mcp.airspace.station_settings import StationSettings
from drone_mcp.api.state_folder import StateFolder
from drone_mcp.files.lock import wait_for_lock
from drone_mcp.refusal import Refusal
from drone_mcp.station.db.queue_tables import TaskRow
from drone_mcp.station.db.tables import AuditHeadRow

Clock = Callable[[], float]
PATIENCE_S = 5
_MIGRATIONS = Path(__file__).parent / "migrations"
_MIGRATION_LOCK = 0x64726F6E6501
_SMALLEST_FILE_BYTES = 512  # one page of SQLite's
_log = logging.getLogger(__name__)

# Runs inside every write of the present request, so its idempotency key commits with its effect.
with_each_write: ContextVar[Callable[[Session], None] | None] = ContextVar("write", default=None)


class DatabaseUnavailable(Refusal):
    """Worth trying again."""


def _unavailable(cause: object) -> DatabaseUnavailable:
    return DatabaseUnavailable(
        "database_unavailable",
        f"The station's database cannot be used: {' '.join(str(cause).split())}.",
        "Stops still work. Check the database and its disk, then try again.",
    )


class Store:
    """Writes run one at a time. A `read` or `write` inside a `write` joins its transaction."""

    def __init__(
        self,
        state_dir: Path | None,
        settings: StationSettings | None = None,
        clock: Clock = time.time,
    ) -> None:
        """Connects to nothing yet. Without settings it finds the database last served here."""
        self.folder = StateFolder(state_dir)
        self.clock = clock
        configured = settings.database_url if settings else self.folder.notes().get("database_url")
        self.url = os.environ.get("DRONE_MCP_DATABASE_URL") or configured or ""
        self.engine = _engine(
            self.url or sa.URL.create("sqlite", database=str(self.folder.database))
        )
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        self._writer = threading.Lock()
        self._open = threading.local()

    def prepare(self) -> "Store":
        """Creates the folder and brings the tables up to date."""
        self.folder.create()
        with self.folder.writing(), (self.folder.path / "migration.lock").open("a") as lock:
            wait_for_lock(lock)
            if self.is_sqlite:
                self._require_file(Path(str(self.engine.url.database)))
            with self.write() as session:
                if not self.is_sqlite:
                    session.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
                _migrate(session.connection())
        return self

    @contextmanager
    def read(self) -> Iterator[Session]:
        if joined := getattr(self._open, "session", None):
            yield joined
            return
        with self._session() as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        if joined := getattr(self._open, "session", None):
            yield joined
            return
        if not self._writer.acquire(timeout=2 * PATIENCE_S):
            raise _unavailable("other writes have held it for too long")
        try:
            with self._session() as session:
                self._open.session = session
                if self.is_sqlite:
                    session.connection().exec_driver_sql("BEGIN IMMEDIATE")
                yield session
                if companion := with_each_write.get():
                    companion(session)
                session.commit()
            self._open.session = None
            for action in session.info.get("after_commit", ()):
                action()
        finally:
            self._open.session = None
            self._writer.release()

    def after_commit(self, action: Callable[[], object]) -> None:
        """Runs once the open write has committed, before any other. It must not write."""
        self._open.session.info.setdefault("after_commit", []).append(action)

    def close(self) -> None:
        self.engine.dispose()

    def _require_file(self, path: Path) -> None:
        """SQLite takes an emptied file for a new one, and deletes the log that lies beside it."""
        size = path.stat().st_size if path.exists() else None
        if size is not None and size >= _SMALLEST_FILE_BYTES:
            return
        # A log with no database would be played into the new one.
        if size is not None or path.with_name(f"{path.name}-wal").exists():
            fate = "deleted" if size is None else f"cut to {size} bytes"
            raise Refusal(
                "invalid_database",
                f"{path} has been {fate}: its plans, flights and audit log are gone.",
                f"Restore it from a backup. To begin anew, move {path.name}* out of its folder.",
            )
        if self.folder.notes().get("database_url") == self.url:
            _log.warning("%s is gone, with its flights and audit log. A new one begins.", path)
        # With its header from the first moment, so that no crash leaves an empty one.
        draft = path.with_name(f"{path.name}.new")
        draft.touch(mode=0o600)
        with closing(sqlite3.connect(draft)) as connection:
            connection.execute("PRAGMA journal_mode=WAL")
        draft.replace(path)

    @contextmanager
    def _session(self) -> Iterator[Session]:
        try:
            with Session(self.engine, expire_on_commit=False) as session:
                yield session
        except (sa.exc.IntegrityError, sa.exc.DataError):
            raise  # our own mistake, which trying again will not fix
        except (DBAPIError, sa.exc.TimeoutError) as error:
            raise _unavailable(getattr(error, "orig", error)) from error


def _engine(location: str | sa.URL) -> sa.Engine:
    remedy = "Write it as postgresql://user:password@host/database, or leave it out for SQLite."
    try:
        url = sa.make_url(location)
        if url.get_backend_name() in ("postgres", "postgresql"):
            return _postgres_engine(url)
        if url.get_backend_name() != "sqlite" or not url.database:
            raise ArgumentError("neither PostgreSQL nor an SQLite file")
    except ImportError as error:
        raise Refusal(
            "invalid_database", "PostgreSQL's driver is missing.", "Install drone_mcp[postgres]."
        ) from error
    except (SQLAlchemyError, ValueError):
        # The cause would show the password.
        raise Refusal("invalid_database", "The database URL cannot be used.", remedy) from None
    engine = sa.create_engine(
        url, max_overflow=-1, hide_parameters=True, connect_args={"timeout": PATIENCE_S}
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None  # `write` begins its own transaction
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgres_engine(url: sa.URL) -> sa.Engine:
    patience_ms = 1000 * PATIENCE_S
    # Either end notices within seconds that the other is gone, which frees the station's lock.
    server = {
        "lock_timeout": patience_ms,
        "tcp_keepalives_idle": PATIENCE_S,
        "tcp_keepalives_interval": 1,
        "tcp_keepalives_count": PATIENCE_S,
    }
    return sa.create_engine(
        url.set(drivername="postgresql+psycopg"),
        pool_pre_ping=True,
        max_overflow=30,
        pool_timeout=PATIENCE_S,
        hide_parameters=True,
        connect_args={
            "connect_timeout": PATIENCE_S,
            "tcp_user_timeout": patience_ms,
            "options": " ".join(f"-c {name}={value}" for name, value in server.items()),
        },
    )


def _create_tables(connection: sa.Connection, revision: str) -> None:
    """What the migrations would make, in a tenth of their time."""
    TaskRow.metadata.create_all(connection)  # which has the station's tables too
    connection.execute(sa.insert(AuditHeadRow).values(id=1, number=0, hash=""))
    version = sa.Column("version_num", sa.String(32), primary_key=True)
    versions = sa.Table("alembic_version", sa.MetaData(), version)
    versions.create(connection)
    connection.execute(versions.insert().values(version_num=revision))


def _migrate(connection: sa.Connection) -> None:
    revisions = sorted(path.name[:4] for path in (_MIGRATIONS / "versions").glob("[0-9]*.py"))
    tables = sa.inspect(connection).get_table_names()
    if not tables:
        _create_tables(connection, revisions[-1])
        return
    if "alembic_version" in tables:
        present = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
        if present == revisions[-1]:
            return  # most starts are spared Alembic's import
        if present not in revisions:
            raise Refusal(
                "invalid_database",
                f"The database is at revision {present}, which this release does not know.",
                "Upgrade drone_mcp, or use another state folder.",
            )
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
