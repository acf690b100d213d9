"""Projects, which own everything, and their limits."""

import re
from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from genetempo.core.errors import InputError, clip
from genetempo.services.database import require_room, upsert
from genetempo.services.errors import NotFoundError, OverLimitError
from genetempo.services.models import UNFINISHED, Job, Project
from genetempo.services.service import Service
from genetempo.services.settings import Settings

DEFAULT = "default"
"""Owns what is sent to a service that has no keys."""
OPERATOR = "operator"
"""Owns the reference data. Its keys may read the metrics."""


class Limits(NamedTuple):
    max_queued_jobs: int
    max_storage_bytes: int
    max_requests_per_minute: int

    @classmethod
    def of(cls, project: Project, settings: Settings) -> "Limits":
        return cls(*(getattr(project, name) or getattr(settings, name) for name in cls._fields))


class Usage(NamedTuple):
    project: str
    queued_jobs: int
    stored_bytes: int
    limits: Limits


def ensure(session: Session, name: str) -> None:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name):
        message = f"A project's name has up to 64 lower-case letters, digits, - and _. {clip(name)!r} does not."
        raise InputError("invalid_request", message)
    session.execute(upsert(session, Project).values(name=name).on_conflict_do_nothing())


def lock(session: Session, name: str) -> Project:
    """Whatever adds to a project or deletes from it holds this lock."""
    return session.get_one(Project, name, with_for_update={"key_share": True})


def usage(service: Service, name: str | None = None) -> list[Usage]:
    """Of one project, or of all."""
    query = select(Project).order_by(Project.name)
    with service.database.read() as session:
        return [
            Usage(row.name, _queued_jobs(session, row.name), row.stored_bytes, Limits.of(row, service.settings))
            for row in session.scalars(query if name is None else query.filter_by(name=name)).all()
        ]


def set_limits(service: Service, name: str, **limits: int) -> None:
    """A limit of 0 gives the project the service's own again."""
    with service.database.write() as session:
        if (project := session.get(Project, name)) is None:
            raise NotFoundError("project", name)
        for limit, value in limits.items():
            setattr(project, limit, value or None)


def require_room_in_queue(session: Session, settings: Settings, name: str) -> None:
    most = Limits.of(session.get_one(Project, name), settings).max_queued_jobs
    if _queued_jobs(session, name) >= most:
        raise OverLimitError("queue_limit", f"This project may have {most:,} unfinished jobs. Let some end first.", 5)
    require_storage(session, settings, name, 1)


def require_any_storage(service: Service, name: str) -> None:
    with service.database.read() as session:
        require_storage(session, service.settings, name, 1)


def require_storage(session: Session, settings: Settings, name: str, more_bytes: int) -> None:
    require_room(session)
    project = session.get_one(Project, name)
    if project.stored_bytes + more_bytes > (most := Limits.of(project, settings).max_storage_bytes):
        message = (
            f"This project stores {project.stored_bytes:,} bytes of its {most:,}, and this does not fit. "
            "Delete data sets or jobs, or ask the operator for more."
        )
        raise OverLimitError("storage_limit", message, 600)


def _queued_jobs(session: Session, name: str) -> int:
    return session.execute(select(func.count()).where(Job.project == name, Job.state.in_(UNFINISHED))).scalar_one()
