"""What Postgres needs so that neither a frozen server nor a frozen client holds anyone up for long."""

import secrets
from typing import Any

import psycopg
from sqlalchemy import text
from sqlalchemy.orm import Session

_SESSIONS = (
    "pg_stat_activity WHERE datname = current_database() AND usename = user AND application_name ^@ 'genetempo '"
)


def application_name() -> str:
    """By which a process tells its own sessions from the rest of the service's, and those from anyone else's."""
    return f"genetempo {secrets.token_hex(4)}"


class Connection(psycopg.Connection[Any]):
    """Gives up on an answer. TCP's own timeouts never fire, since a frozen server's kernel still answers."""

    _patience: float | None = None

    def limit(self, seconds: float) -> None:
        """With 0, a statement may take any time."""
        self._patience = seconds + 1 if seconds else None  # a server that is well gives up first
        self.execute(f"SET statement_timeout = {round(seconds * 1000)}")
        self.commit()

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        try:
            return super().wait(gen, interval, timeout or self._patience)
        except psycopg.OperationalError:
            if self.pgconn.transaction_status == psycopg.pq.TransactionStatus.ACTIVE:
                self.close()
                raise psycopg.OperationalError("The server does not answer.") from None
            raise


def evict_silent(session: Session, seconds: float) -> int:
    """End the sessions of processes that took locks and fell silent. Postgres's own timeout overlooks one in a COPY."""
    silent = "backend_xid IS NOT NULL AND wait_event_type = 'Client' AND extract(epoch FROM now() - state_change) > :s"
    evict = text(f"SELECT count(pg_terminate_backend(pid)) FROM {_SESSIONS} AND {silent}")
    return session.execute(evict, {"s": seconds}).scalar_one()


def count_other_sessions(session: Session) -> int:
    others = f"{_SESSIONS} AND application_name <> current_setting('application_name')"
    return session.execute(text(f"SELECT count(*) FROM {others}")).scalar_one()


def identity(session: Session) -> str:
    """A copy of the database has another. A standby that takes over has the same."""
    own = "pg_control_system(), pg_database WHERE datname = current_database()"
    return session.execute(text(f"SELECT system_identifier || '/' || oid FROM {own}")).scalar_one()
