"""Reference data: data sets that the operator publishes to every project, as `name@version`."""

import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import select

from genetempo.core.errors import InputError, clip
from genetempo.services import datasets, projects
from genetempo.services.errors import ConflictError, NotFoundError
from genetempo.services.models import Dataset
from genetempo.services.records import Labels
from genetempo.services.service import Service
from genetempo.services.stored import Stored

PATTERN = r"[A-Za-z0-9_-]{1,64}@[A-Za-z0-9_.-]{1,64}"


def check_name(reference: str) -> None:
    if not re.fullmatch(PATTERN, reference):
        message = f"Write NAME@VERSION in letters, digits, - and _, such as go_bp@2026.03, not {clip(reference)!r}."
        raise InputError("invalid_request", message)


def publish(service: Service, reference: str, stored: Stored, upload: dict[str, Any]) -> Dataset:
    """A version never changes, so that a job that names it can be repeated. The same data again is harmless."""
    with service.database.write() as session:
        projects.lock(session, projects.OPERATOR)
        dataset = session.scalar(select(Dataset).filter_by(reference=reference))
        if dataset is None:
            dataset = datasets.add_upload(service, session, projects.OPERATOR, stored, upload, Labels())
            dataset.reference = reference
        elif dataset.digest != stored.digest:
            raise ConflictError("already_published", f"{reference} holds other data. Publish this as a new version.")
        return dataset


def withdraw(service: Service, reference: str) -> None:
    with service.database.write() as session:
        if session.scalar(select(Dataset.id).filter_by(reference=reference)) is None:
            raise NotFoundError("reference", reference)
        datasets.remove_unused(session, projects.OPERATOR, Dataset.reference == reference)


def published(service: Service) -> Sequence[Dataset]:
    with service.database.read() as session:
        return session.scalars(select(Dataset).where(Dataset.reference.is_not(None)).order_by(Dataset.reference)).all()
