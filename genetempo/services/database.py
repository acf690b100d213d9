"""Connections, transactions and the schema's version, on SQLite and Postgres alike."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import psycopg
from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, Double, create_engine, event, make_url, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import Session, sessionmaker
from sqlalchemy.sql.functions import FunctionElement

from genetempo.core.errors import InputError
from genetempo.services import disks, postgres
from genetempo.services.models import Base
from genetempo.services.settings import Settings

OUTAGES = (OperationalError, InterfaceError, PoolTimeoutError, psycopg.OperationalError)
"""The errors that mean the database cannot be used just now."""
MIGRATIONS = Path(__file__).parents[1] / "migrations"
_ROWS_A_STATEMENT = 20_000  # so that a long load is not taken for a frozen one


def cause(outage: Exception) -> str:
    """One line, without the statement and its values."""
    return str(getattr(outage, "orig", outage)).partition("\n")[0]


class Now(FunctionElement[float]):
    """The database's clock, which all machines share."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now, "postgresql")
def _postgres_now(*_: Any, **__: Any) -> str:
    return "CAST(extract(epoch FROM clock_timestamp()) AS double precision)"


def now(session: Session) -> float:
    return session.execute(select(Now())).scalar_one()


def upsert(session: Session, model: type[Base]) -> Any:
    """An insert that can be told what to do on a conflict."""
    return (sqlite if session.get_bind().dialect.name == "sqlite" else postgresql).insert(model)


def load_rows(session: Session, table: str, rows: Sequence[tuple[Any, ...]]) -> None:
    """Insert through the driver: for a genome's members that is several times faster than the ORM."""
    connection, columns = session.connection(), [f'"{column.name}"' for column in Base.metadata.tables[table].columns]
    target = f"{table} ({', '.join(columns)})"
    for start in range(0, len(rows), _ROWS_A_STATEMENT):
        batch = list(rows[start : start + _ROWS_A_STATEMENT])
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql(f"INSERT INTO {target} VALUES ({', '.join('?' * len(columns))})", batch)
            continue
        with _driver(connection).cursor() as cursor, cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in batch:
                copy.write_row(row)


def require_room(session: Session) -> None:
    """Refuse new data when SQLite's disk is nearly full. Postgres's cannot be seen from here."""
    if (url := session.get_bind().engine.url).get_backend_name() == "sqlite":
        disks.require_room(Path(url.database or "").parent)


class Database:
    def __init__(self, settings: Settings) -> None:
        url, self._seconds = _url(settings), settings.database_timeout_seconds
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.file = Path(url.database or "").resolve() if self.is_sqlite else None
        arguments = (
            {"timeout": self._seconds, "isolation_level": None}
            if self.is_sqlite
            else {"connect_timeout": 2, "application_name": postgres.application_name()}
        )
        self.engine = create_engine(
            url,
            connect_args=arguments,
            pool_pre_ping=not self.is_sqlite,
            pool_size=5,
            max_overflow=20,
            pool_timeout=self._seconds,
        )
        if self.is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
            event.listen(self.engine, "begin", _begin_sqlite)
        else:
            event.listen(self.engine, "do_connect", self._connect_postgres)
        self._writer = self.engine.execution_options(writes=True)
        self._reads = sessionmaker(self.engine, expire_on_commit=False)
        self._writes = sessionmaker(self._writer, expire_on_commit=False)

    def _connect_postgres(self, _: Any, __: Any, arguments: Any, options: Any) -> postgres.Connection:
        connection = postgres.Connection.connect(*arguments, **options)
        connection.limit(self._seconds)
        connection.execute("SET max_parallel_workers_per_gather = 0")  # starting them takes longer than our queries
        connection.commit()
        return connection

    def read(self) -> Session:
        return self._reads()

    def snapshot(self) -> Session:
        """All its queries see one moment. SQLite's always do."""
        if self.is_sqlite:
            return self.read()
        return Session(self.engine.execution_options(isolation_level="REPEATABLE READ"))

    def write(self) -> AbstractContextManager[Session]:
        """A transaction that commits on leaving."""
        self._tend_reserve()
        return self._writes.begin()

    def _tend_reserve(self) -> None:
        if self.file:
            disks.tend_reserve(Path(f"{self.file}.reserve"))

    def evict_frozen(self) -> int:
        """Take their locks from frozen processes, well before those who wait for them give up."""
        with self.read() as session:
            return 0 if self.is_sqlite else postgres.evict_silent(session, self._seconds / 3)

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Refuse if a service is running on this database. On SQLite, keep one from starting too."""
        if not self.is_sqlite:
            with self.opening(), self.read() as session:
                if postgres.count_other_sessions(session):
                    raise InputError("database_in_use", f"A genetempo is running on {self.engine.url}. Stop it first.")
            yield
            return
        try:
            lock = FileLock(f"{self.file}.lock", thread_local=False).acquire(timeout=0)
        except Timeout:
            message = f"Another genetempo is serving {self.file}. Stop it, or set GENETEMPO_DATA_DIR."
            raise InputError("data_dir_in_use", message) from None
        with lock:
            yield

    @contextmanager
    def altering(self) -> Iterator[Connection]:
        """A transaction that may change the schema, and take as long as it needs."""
        with self._writer.connect() as connection:
            try:
                if self.is_sqlite:  # it alters a table by copying and dropping it, which must not cascade
                    _driver(connection).execute("PRAGMA foreign_keys = OFF")
                else:
                    _driver(connection).limit(0)
                with connection.begin():
                    yield connection
            finally:
                connection.invalidate()

    def migrate(self) -> None:
        """Bring the schema up to date, all or nothing."""
        self._tend_reserve()
        if not self._is_current():
            with self.altering() as connection:
                upgrade(connection, "head")

    def require_current(self) -> None:
        if not self._is_current():
            raise InputError("schema_outdated", "The database's schema is out of date. Run: genetempo migrate")

    def _is_current(self) -> bool:
        with self.opening(), self.engine.connect() as connection:
            current = revision_of(connection)
        require_known(current)
        return current == _revisions()[0]

    @contextmanager
    def opening(self) -> Iterator[None]:
        """While a command starts, an outage is a refusal."""
        try:
            yield
        except OUTAGES as outage:
            message = f"The database at {self.engine.url} cannot be opened: {cause(outage)}"
            raise InputError("database_unavailable", message) from None


def revision_of(connection: Connection) -> str | None:
    from alembic.runtime.migration import MigrationContext

    return MigrationContext.configure(connection).get_current_revision()


def require_known(revision: str | None) -> None:
    if revision not in (None, *_revisions()):
        message = "This database was written by another genetempo, most likely a newer one. Upgrade to open it."
        raise InputError("newer_format", message)


def upgrade(connection: Connection, revision: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, revision)


def _revisions() -> list[str]:
    """The newest first."""
    from alembic.script import ScriptDirectory

    return [step.revision for step in ScriptDirectory(MIGRATIONS).walk_revisions()]


def _driver(connection: Connection) -> Any:
    return connection.connection.driver_connection


def _url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.data_dir / "genetempo.db"))
    try:
        url = make_url(settings.database_url)
    except (ArgumentError, ValueError):
        url = URL.create("unreadable")
    if url.drivername.startswith("postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.drivername != "sqlite" or url.database in (None, "", ":memory:"):
        message = "GENETEMPO_DATABASE_URL must look like postgresql://user:password@host/name or sqlite:///file."
        raise InputError("invalid_setting", message)
    return url


def _configure_sqlite(connection: Any, _: Any) -> None:
    if connection.execute("PRAGMA page_count").fetchone() == (0,):
        connection.execute("PRAGMA auto_vacuum = FULL")  # deleting gives space back; only a new file can be told so
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute(f"PRAGMA journal_size_limit = {8 << 20}")
    connection.execute("PRAGMA foreign_keys = ON")


def _begin_sqlite(connection: Connection) -> None:
    # A transaction that reads and only then writes can fail at once, whatever the timeout.
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN")
