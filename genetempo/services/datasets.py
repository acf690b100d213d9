"""Data sets as rows. Their contents are read and written by compute processes."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from genetempo.core.errors import InputError
from genetempo.core.kinds import AnyDescription, Description, each_input, items_of
from genetempo.services import projects, records, search, storage
from genetempo.services.database import now
from genetempo.services.errors import ConflictError, NotFoundError
from genetempo.services.idempotency import create_once
from genetempo.services.models import Dataset, Hold, Job, new_id
from genetempo.services.records import Labels
from genetempo.services.service import Service
from genetempo.services.stored import Stored

_DESCRIPTION = TypeAdapter[Description](AnyDescription)


def create(
    service: Service, project: str, stored: Stored, upload: dict[str, Any], labels: Labels, key: str | None
) -> Dataset:
    def add(session: Session) -> Dataset:
        dataset = add_upload(service, session, project, stored, upload, labels)
        projects.require_storage(session, service.settings, project, 0)
        return dataset

    request = [stored.description["kind"], upload["files"], upload["options"], labels.model_dump()]
    return create_once(service, project, key, Dataset, request, add)


def add_upload(
    service: Service, session: Session, project: str, stored: Stored, upload: dict[str, Any], labels: Labels
) -> Dataset:
    facts = _facts(stored)
    facts["name"] = PureWindowsPath(upload["files"][0]["name"]).name
    facts["blobs"] |= {file["digest"]: file["size_bytes"] for file in upload["files"]}
    dataset = records.add(session, Dataset, "ds", project, labels, upload=upload, **facts)
    _account(service, session, project, [dataset], [stored])
    return dataset


def add_outputs(service: Service, session: Session, job: Job, outputs: Mapping[str, Stored]) -> dict[str, str]:
    """Give a job its outputs, and return their ids."""
    shared = {"project": job.project, "job_id": job.id, "created_at": now(session)}
    rows = [Dataset(id=new_id("ds"), name=name, **shared, **_facts(stored)) for name, stored in outputs.items()]
    session.add_all(rows)
    _account(service, session, job.project, rows, outputs.values())
    return {row.name: row.id for row in rows}


def outputs_of(session: Session, job: Job) -> dict[str, Stored]:
    rows = {row.id: row for row in session.scalars(select(Dataset).filter_by(job_id=job.id))}
    return {
        name: Stored(digest=rows[id_].digest, size_bytes=rows[id_].size_bytes, description=rows[id_].description)
        for name, id_ in job.outputs.items()
    }


def _facts(stored: Stored) -> dict[str, Any]:
    described = {"kind": stored.description["kind"], "description": stored.description}
    return described | {"digest": stored.digest, "blobs": {stored.digest: stored.size_bytes}}


def _account(
    service: Service, session: Session, project: str, rows: Sequence[Dataset], contents: Iterable[Stored]
) -> None:
    projects.lock(session, project).stored_bytes += sum(sum(row.blobs.values()) for row in rows)
    storage.use(session, service.blobs, (digest for row in rows for digest in row.blobs))
    for row, stored in zip(rows, contents, strict=True):
        row.findings_id = search.index(session, stored)


def describe(dataset: Dataset) -> Description:
    return _DESCRIPTION.validate_python(dataset.description)


def visible_to(project: str) -> ColumnElement[bool]:
    return (Dataset.project == project) | Dataset.reference.is_not(None)


def get(service: Service, project: str, name: str) -> Dataset:
    """By its id, or reference data by `name@version`."""
    with service.database.read() as session:
        return _visible(session, project, name)


def _visible(session: Session, project: str, name: str) -> Dataset:
    named = Dataset.reference == name if "@" in name else Dataset.id == name
    if (dataset := session.scalar(select(Dataset).where(named, visible_to(project)))) is None:
        raise NotFoundError(Dataset.noun, name)
    return dataset


def resolve(session: Session, project: str, inputs: Mapping[str, Any], *, lock: bool = True) -> dict[str, Any]:
    """The inputs' rows in place of their ids or names, locked against deletion."""
    ports = {name: port for port, value in each_input(inputs, str).items() for name in items_of(value)}
    query = select(Dataset).where(Dataset.id.in_(ports) | Dataset.reference.in_(ports), visible_to(project))
    rows = session.scalars(query.order_by(Dataset.id).with_for_update(read=True) if lock else query).all()
    found = {name: row for row in rows for name in (row.id, row.reference)}
    for name, port in ports.items():
        if name not in found:
            message = f"The input {port} names the data set {name!r}, which does not exist."
            raise InputError("unknown_dataset", message, pointer=f"/inputs/{port}")
    return each_input(inputs, found.__getitem__)


def hold(session: Session, holder_id: str, inputs: Mapping[str, Any]) -> None:
    ids = {row.id for value in inputs.values() for row in items_of(value)}
    session.add_all(Hold(holder_id=holder_id, dataset_id=dataset_id) for dataset_id in ids)


def let_go(session: Session, holder_id: str) -> None:
    session.execute(delete(Hold).where(Hold.holder_id == holder_id))


def remove(service: Service, project: str, name: str) -> None:
    with service.database.write() as session:
        projects.lock(session, project)
        dataset = _visible(session, project, name)
        if dataset.reference is not None:
            raise InputError("reference_data", "This is reference data. Only genetempo references withdraw removes it.")
        if dataset.job_id is not None:
            message = f"This data set is an output of {dataset.job_id}. Delete that job, and its outputs go with it."
            raise ConflictError("job_output", message)
        remove_unused(session, project, Dataset.id == dataset.id)


def remove_unused(session: Session, project: str, which: ColumnElement[bool]) -> None:
    owner = projects.lock(session, project)
    # The lock makes a submission that names one of these either show up below or find it gone.
    rows = session.scalars(select(Dataset).where(which).order_by(Dataset.id).with_for_update()).all()
    ids = [row.id for row in rows]
    if use := session.scalar(select(Hold).where(Hold.dataset_id.in_(ids)).limit(1)):
        raise ConflictError("in_use", f"{use.dataset_id} is an input of {use.holder_id}. Cancel that or let it end.")
    owner.stored_bytes -= sum(sum(row.blobs.values()) for row in rows)
    storage.release(session, (digest for row in rows for digest in row.blobs))
    records.remove(session, Dataset, ids)
