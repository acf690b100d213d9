"""`Idempotency-Key`: a request that is sent again creates nothing new."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import delete
from sqlalchemy.orm import Session

from genetempo.core.errors import InputError
from genetempo.core.fingerprint import digest_of_json
from genetempo.services import projects, records
from genetempo.services.database import Now
from genetempo.services.errors import ConflictError, NotFoundError
from genetempo.services.models import IdempotencyKey
from genetempo.services.records import Row
from genetempo.services.service import Service

KEPT_SECONDS = 7 * 24 * 3600


def create_once(
    service: Service, project: str, key: str | None, model: type[Row], request: Any, create: Callable[[Session], Row]
) -> Row:
    """Call `create` under the project's lock, or return what the same key and `request` created before."""
    with service.database.write() as session:
        projects.lock(session, project)  # so a repeat of a request that is still in flight waits for it
        if key is None:
            return create(session)
        digest = digest_of_json([model.noun, request])
        if (earlier := session.get(IdempotencyKey, (project, key))) is None:
            row = create(session)
            record = {"request_digest": digest, "created_id": row.id, "created_at": row.created_at}
            session.add(IdempotencyKey(project=project, key=key, **record))
            return row
        if earlier.request_digest != digest:
            message = "This Idempotency-Key was used for a different request. Give each request a key of its own."
            raise InputError("idempotency_key_reused", message)
        try:
            return records.owned(session, model, project, earlier.created_id)
        except NotFoundError:
            message = f"This Idempotency-Key created {earlier.created_id}, which has been deleted. Use a new key."
            raise ConflictError("already_deleted", message) from None


def forget_old(service: Service) -> None:
    with service.database.write() as session:
        session.execute(delete(IdempotencyKey).where(IdempotencyKey.created_at < Now() - KEPT_SECONDS))
