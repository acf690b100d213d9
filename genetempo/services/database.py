"""Connections, transactions and the schema's version, on SQLite and Postgres alike."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Double, create_engine, event, make_url, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import Session, sessionmaker
from sqlalchemy.sql.functions import FunctionElement

from genetempo.core.errors import InputError
from genetempo.services.models import Base
from genetempo.services.settings import Settings

OUTAGES = (OperationalError, InterfaceError, PoolTimeoutError)
"""The errors that mean the database cannot be used just now."""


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


class Database:
    def __init__(self, settings: Settings) -> None:
        url = _url(settings)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        arguments = {"timeout": 30, "isolation_level": None} if self.is_sqlite else {"connect_timeout": 2}
        self.engine = create_engine(
            url, connect_args=arguments, pool_pre_ping=not self.is_sqlite, pool_size=5, max_overflow=20
        )
        if self.is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
            event.listen(self.engine, "begin", _begin_sqlite)
        self._writer = self.engine.execution_options(writes=True)
        self._reads = sessionmaker(self.engine, expire_on_commit=False)
        self._writes = sessionmaker(self._writer, expire_on_commit=False)

    def read(self) -> Session:
        return self._reads()

    def write(self) -> AbstractContextManager[Session]:
        """A transaction that commits on leaving."""
        return self._writes.begin()

    def migrate(self) -> None:
        """Bring the schema up to date, all or nothing."""
        from alembic import command

        if self._is_current():
            return
        with self._writer.connect() as connection:
            if self.is_sqlite:  # it alters a table by copying and dropping it, which must not cascade
                connection.connection.execute("PRAGMA foreign_keys = OFF")
            with connection.begin():
                command.upgrade(_alembic_config(connection), "head")
        self.engine.dispose()

    def require_current(self) -> None:
        if not self._is_current():
            raise InputError("schema_outdated", "The database's schema is out of date. Run: genetempo migrate")

    def _is_current(self) -> bool:
        from alembic.runtime.migration import MigrationContext
        from alembic.script import ScriptDirectory

        try:
            with self.engine.connect() as connection:
                current = MigrationContext.configure(connection).get_current_revision()
                known = [
                    step.revision for step in ScriptDirectory.from_config(_alembic_config(connection)).walk_revisions()
                ]
        except OUTAGES as outage:
            message = f"The database at {self.engine.url} cannot be opened: {cause(outage)}"
            raise InputError("database_unavailable", message) from None
        if current is not None and current not in known:
            message = "This database was written by another genetempo, most likely a newer one. Upgrade to open it."
            raise InputError("newer_format", message)
        return current == known[0]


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


def _alembic_config(connection: Connection) -> Any:
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parents[1] / "migrations").replace("%", "%%"))
    return config


def _configure_sqlite(connection: Any, _: Any) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")


def _begin_sqlite(connection: Connection) -> None:
    # A transaction that reads and only then writes can fail at once, whatever the timeout.
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN")
