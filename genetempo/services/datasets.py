"""Data sets as rows. Their contents are read and written by compute processes."""

from collections.abc import Sequence
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from genetempo.core.kinds import AnyDescription, Description
from genetempo.services.database import Now, newest_first
from genetempo.services.errors import ConflictError, NotFoundError
from genetempo.services.models import Dataset, Hit, JobInput, Member, new_id
from genetempo.services.service import Service
from genetempo.services.stored import Stored

_DESCRIPTION = TypeAdapter[Description](AnyDescription)


def add(
    session: Session, stored: Stored, name: str, *, job_id: str | None = None, upload: dict[str, Any] | None = None
) -> str:
    dataset_id = new_id("ds")
    facts = stored.model_dump(include={"digest", "size_bytes", "description"})
    row = facts | {"id": dataset_id, "kind": stored.description["kind"], "name": name}
    session.execute(insert(Dataset).values(created_at=Now()), row | {"job_id": job_id, "upload": upload})
    _add_rows(session, Member, dataset_id, stored.members)
    _add_rows(session, Hit, dataset_id, stored.hits)
    return dataset_id


def _add_rows(session: Session, model: type[Member | Hit], dataset_id: str, rows: Sequence[tuple[Any, ...]]) -> None:
    """Load through the driver: for a genome's members that is several times faster than the ORM."""
    if not rows:
        return
    connection, columns = session.connection(), [column.name for column in model.__table__.columns]
    target = f"{model.__tablename__} ({', '.join(columns)})"
    numbered = [(dataset_id, position, *row) for position, row in enumerate(rows)]
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(f"INSERT INTO {target} VALUES ({', '.join('?' * len(columns))})", numbered)
        return
    with connection.connection.cursor() as cursor, cursor.copy(f"COPY {target} FROM STDIN") as copy:  # type: ignore[attr-defined]
        for row in numbered:
            copy.write_row(row)


def create(service: Service, stored: Stored, name: str, upload: dict[str, Any]) -> Dataset:
    with service.database.write() as session:
        return session.get_one(Dataset, add(session, stored, name, upload=upload))


def describe(dataset: Dataset) -> Description:
    return _DESCRIPTION.validate_python(dataset.description)


def get(service: Service, dataset_id: str) -> Dataset:
    with service.database.read() as session:
        if (dataset := session.get(Dataset, dataset_id)) is None:
            raise NotFoundError("data set", dataset_id)
        return dataset


def find(
    service: Service,
    *,
    kind: str | None,
    job_id: str | None,
    gene: str | None,
    term: str | None,
    cursor: str | None,
    limit: int,
) -> tuple[list[Dataset], str | None]:
    query = select(Dataset)
    if kind is not None:
        query = query.where(Dataset.kind == kind)
    if job_id is not None:
        query = query.where(Dataset.job_id == job_id)
    if gene is not None:
        query = query.where(Dataset.id.in_(select(Member.dataset_id).where(Member.gene == gene)))
    if term is not None:
        query = query.where(Dataset.id.in_(select(Hit.dataset_id).where(Hit.term == term)))
    with service.database.read() as session:
        return newest_first(session, Dataset, query, cursor, limit)


def remove(service: Service, dataset_id: str) -> None:
    with service.database.write() as session:
        if (dataset := session.get(Dataset, dataset_id)) is None:
            raise NotFoundError("data set", dataset_id)
        if dataset.job_id is not None:
            message = f"This data set is an output of {dataset.job_id}. Delete that job, and its outputs go with it."
            raise ConflictError("job_output", message)
        remove_unused(session, [dataset_id])


def remove_unused(session: Session, dataset_ids: Sequence[str]) -> None:
    # The lock makes a submission that names one of these either show up below or find it gone.
    session.execute(select(Dataset.id).where(Dataset.id.in_(dataset_ids)).order_by(Dataset.id).with_for_update())
    if use := session.scalar(select(JobInput).where(JobInput.dataset_id.in_(dataset_ids)).limit(1)):
        raise ConflictError("in_use", f"{use.dataset_id} is an input of {use.job_id}. Cancel that job or let it end.")
    session.execute(delete(Dataset).where(Dataset.id.in_(dataset_ids)))
