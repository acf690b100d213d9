"""Jobs as clients see them: submitting, watching, cancelling and deleting."""

from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from genetempo.core import catalogue
from genetempo.core.errors import InputError
from genetempo.core.kinds import each_input, items_of
from genetempo.services import datasets, queue
from genetempo.services.database import Now, newest_first
from genetempo.services.errors import ConflictError, NotFoundError
from genetempo.services.models import UNFINISHED, Dataset, Job, JobInput, JobState, Unit, new_id
from genetempo.services.service import Service


def submit(service: Service, algorithm_name: str, inputs: Mapping[str, Any], params: Mapping[str, Any]) -> Job:
    """Queue a job, unless its inputs' descriptions show that it cannot work. The caller then wakes a worker."""
    algorithm = catalogue.find(algorithm_name)
    with service.database.write() as session:
        held = _hold(session, inputs)
        valid, cost = algorithm.validate(each_input(inputs, lambda id_: datasets.describe(held[id_])), params)
        if cost.memory_bytes > (limit := service.settings.max_memory_bytes):
            raise InputError(
                "memory_limit",
                f"This job needs about {cost.memory_bytes / 1e9:.2g} GB of memory, and the limit is "
                f"{limit / 1e9:.2g} GB. Make it smaller, or raise GENETEMPO_MAX_MEMORY_BYTES.",
            )
        job = Job(
            id=new_id("job"),
            algorithm=algorithm.name,
            algorithm_version=algorithm.version,
            params=valid,
            inputs=each_input(inputs, str),
            input_digests=each_input(inputs, lambda id_: held[id_].digest),
            estimated_seconds=cost.seconds,
            state="queued",
            created_at=Now(),
        )
        session.add(job)
        session.flush()
        session.add_all([Unit(job_id=job.id), *(JobInput(job_id=job.id, dataset_id=id_) for id_ in held)])
        session.refresh(job)
        return job


def _hold(session: Session, inputs: Mapping[str, Any]) -> dict[str, Dataset]:
    """The inputs' rows, locked against deletion."""
    ports: dict[str, str] = {}
    for name, value in each_input(inputs, str).items():
        ports |= dict.fromkeys(items_of(value), name)
    query = select(Dataset).where(Dataset.id.in_(ports)).order_by(Dataset.id).with_for_update(read=True)
    held = {dataset.id: dataset for dataset in session.scalars(query)}
    for dataset_id, name in ports.items():
        if dataset_id not in held:
            message = f"The input {name} names the data set {dataset_id!r}, which does not exist."
            raise InputError("unknown_dataset", message, pointer=f"/inputs/{name}")
    return held


def get(service: Service, job_id: str) -> Job:
    with service.database.read() as session:
        return _existing(session.get(Job, job_id), job_id)


def _existing(job: Job | None, job_id: str) -> Job:
    if job is None:
        raise NotFoundError("job", job_id)
    return job


def provenance(service: Service, job_id: str) -> dict[str, Any]:
    job = get(service, job_id)
    if job.provenance is None:
        raise ConflictError("no_result", f"Only a job that succeeded has provenance. This one's state is {job.state}.")
    timings = {"wall_seconds": (job.finished_at or 0) - (job.started_at or 0), "compute_seconds": job.compute_seconds}
    return job.provenance | {"timings": timings}


def find(
    service: Service, *, state: JobState | None, algorithm: str | None, cursor: str | None, limit: int
) -> tuple[list[Job], str | None]:
    query = select(Job)
    if state is not None:
        query = query.where(Job.state == state)
    if algorithm is not None:
        query = query.where(Job.algorithm == algorithm)
    with service.database.read() as session:
        return newest_first(session, Job, query, cursor, limit)


def unfinished(service: Service, job_ids: Collection[str]) -> set[str]:
    with service.database.read() as session:
        return set(session.scalars(select(Job.id).where(Job.id.in_(job_ids), Job.state.in_(UNFINISHED))))


def count_by_state(service: Service) -> dict[str, int]:
    with service.database.read() as session:
        return dict(session.execute(select(Job.state, func.count()).group_by(Job.state)).all())


def cancel(service: Service, job_id: str) -> Job:
    """End the job now. Its workers find their units gone at their next beat, and kill their processes."""
    with service.database.write() as session:
        job = _existing(queue.lock_job(session, job_id), job_id)
        if job.state in UNFINISHED:
            queue.end(session, job, "cancelled")
        elif job.state != "cancelled":
            raise ConflictError("already_finished", f"This job cannot be cancelled: it has {job.state}.")
    service.blobs.discard_shards(job_id)
    return get(service, job_id)


def remove(service: Service, job_id: str) -> None:
    """Delete a job that has ended, with its outputs."""
    with service.database.write() as session:
        job = _existing(queue.lock_job(session, job_id), job_id)
        if job.state in UNFINISHED:
            raise ConflictError("not_finished", f"This job is {job.state}. Cancel it first.")
        datasets.remove_unused(session, list(job.outputs.values()))
        session.delete(job)
