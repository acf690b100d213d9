"""API keys. Only their hashes are stored; being long and random, they need no slow one."""

import hashlib
import secrets
import time
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import select

from genetempo.services import projects
from genetempo.services.database import now
from genetempo.services.errors import NotFoundError
from genetempo.services.models import ApiKey, Project, new_id
from genetempo.services.service import Service

FRESH_SECONDS = 0.25
"""How long an API process goes by the keys that it last read. A change waits this long, so it holds once it returns."""


class Caller(NamedTuple):
    project: str
    writes: bool
    key_id: str | None
    requests_per_minute: int | None


class Keyring(NamedTuple):
    callers: dict[str, Caller]
    keyless: Caller | None
    """Who a request without a key is. Nobody, once there has been a key: revoking the last one opens nothing."""

    def holder_of(self, key: str) -> Caller | None:
        return self.callers.get(_digest(key))


def create(service: Service, project: str, *, writes: bool = True, label: str = "") -> tuple[ApiKey, str]:
    """A new key, and its project if that is new too. The key itself cannot be had again."""
    key = f"gt_{secrets.token_urlsafe(32)}"
    with service.database.write() as session:
        projects.ensure(session, project)
        facts = {"digest": _digest(key), "label": label, "writes": writes, "created_at": now(session)}
        session.add(row := ApiKey(id=new_id("key"), project=project, **facts))
    time.sleep(FRESH_SECONDS)
    return row, key


def revoke(service: Service, key_id: str) -> None:
    with service.database.write() as session:
        if (row := session.get(ApiKey, key_id)) is None:
            raise NotFoundError(ApiKey.noun, key_id)
        row.revoked_at = row.revoked_at or now(session)
    time.sleep(FRESH_SECONDS)


def all_keys(service: Service) -> Sequence[ApiKey]:
    with service.database.read() as session:
        return session.scalars(select(ApiKey).order_by(ApiKey.project, ApiKey.id)).all()


def keyring(service: Service) -> Keyring:
    settings = service.settings
    with service.database.read() as session:
        rates = dict(session.execute(select(Project.name, Project.max_requests_per_minute)).all())
        rows = session.execute(select(ApiKey.digest, ApiKey.project, ApiKey.writes, ApiKey.id, ApiKey.revoked_at)).all()
    callers = {
        digest: Caller(project, writes, key_id, rates.get(project) or settings.max_requests_per_minute)
        for digest, project, writes, key_id, revoked_at in rows
        if revoked_at is None
    }
    # With nobody to share the service with, only a rate that was asked for applies.
    asked = settings.max_requests_per_minute if "max_requests_per_minute" in settings.model_fields_set else None
    return Keyring(callers, None if rows else Caller(projects.DEFAULT, True, None, rates[projects.DEFAULT] or asked))


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
