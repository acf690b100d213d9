"""Jobs as clients see them: estimating, submitting, watching, cancelling and deleting."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from genetempo.core import catalogue
from genetempo.core.algorithm import Cost
from genetempo.core.errors import InputError
from genetempo.core.fingerprint import fingerprint
from genetempo.core.kinds import each_input
from genetempo.services import datasets, projects, queue, records
from genetempo.services.errors import ConflictError
from genetempo.services.idempotency import create_once
from genetempo.services.models import UNFINISHED, Dataset, Job
from genetempo.services.records import Labels
from genetempo.services.service import Service
from genetempo.services.settings import Settings

_ROUGHNESS = 2  # an estimate of time may be this many times too high


class Submission(Labels):
    reuse: bool = Field(default=True, description="Take the result of an identical job that the project has finished.")


class Request(NamedTuple):
    algorithm: str
    inputs: Mapping[str, Any]
    params: Mapping[str, Any]


class _Checked(NamedTuple):
    inputs: dict[str, Any]
    cost: Cost
    fields: dict[str, Any]


def estimate(service: Service, project: str, request: Request) -> tuple[Cost, InputError | None]:
    """What a job would cost, and why it would be refused if it would not fit."""
    with service.database.read() as session:
        cost = _check(session, project, request, lock=False).cost
    return cost, _too_costly(cost, service.settings)


def submit(service: Service, project: str, request: Request, how: Submission, key: str | None = None) -> Job:
    """Queue a job, unless its inputs' descriptions show that it cannot work. The caller then wakes a worker."""

    def create(session: Session) -> Job:
        projects.require_room_in_queue(session, service.settings, project)
        return add(service, session, project, request, how)

    return create_once(service, project, key, Job, [request, how.model_dump()], create)


def add(
    service: Service, session: Session, project: str, request: Request, how: Submission, pipeline_id: str | None = None
) -> Job:
    """The caller holds the project's lock. A refusal comes before anything is written."""
    inputs, cost, fields = _check(session, project, request)
    same = select(Job).filter_by(project=project, fingerprint=fields["fingerprint"], state="succeeded").limit(1)
    earlier = session.scalar(same) if how.reuse else None
    if earlier is None and (refusal := _too_costly(cost, service.settings)):
        raise refusal
    job = records.add(session, Job, "job", project, how, state="queued", pipeline_id=pipeline_id, **fields)
    if earlier is None:
        datasets.hold(session, job.id, inputs)
        queue.enqueue(session, job)
    else:
        job.reused_from, job.started_at = earlier.id, job.created_at
        queue.succeed(service, session, job, datasets.outputs_of(session, earlier), earlier.provenance or {})
    return job


def _check(session: Session, project: str, request: Request, *, lock: bool = True) -> _Checked:
    algorithm = catalogue.find(request.algorithm)
    inputs = datasets.resolve(session, project, request.inputs, lock=lock)
    params, cost = algorithm.validate(each_input(inputs, datasets.describe), request.params)
    digests = each_input(inputs, lambda row: row.digest)
    fields = {
        "algorithm": algorithm.name,
        "algorithm_version": algorithm.version,
        "params": params,
        "inputs": each_input(inputs, lambda row: row.id),
        "input_digests": digests,
        "fingerprint": fingerprint(algorithm, params, digests),
        "estimated_seconds": cost.seconds,
    }
    return _Checked(inputs, cost, fields)


def _too_costly(cost: Cost, settings: Settings) -> InputError | None:
    if cost.memory_bytes > settings.max_memory_bytes:
        return InputError(
            "memory_limit",
            f"This job needs about {cost.memory_bytes / 1e9:.2g} GB of memory, and the limit is "
            f"{settings.max_memory_bytes / 1e9:.2g} GB. Make it smaller, or raise GENETEMPO_MAX_MEMORY_BYTES.",
        )
    if (cost.seconds or 0) > _ROUGHNESS * settings.max_job_seconds:
        return InputError(
            "time_limit",
            f"This job needs about {cost.seconds:,.0f} seconds of computing, and the limit is "
            f"{settings.max_job_seconds:,g}. Make it smaller, or raise GENETEMPO_MAX_JOB_SECONDS.",
        )
    return None


def provenance(service: Service, project: str, job_id: str) -> dict[str, Any]:
    with service.database.read() as session:
        return provenance_of(records.owned(session, Job, project, job_id))


def provenance_of(job: Job) -> dict[str, Any]:
    if job.provenance is None:
        raise ConflictError("no_result", f"Only a job that succeeded has a result. This one's state is {job.state}.")
    return job.provenance


def cancel(service: Service, project: str, job_id: str) -> Job:
    """End the job now. Its workers find their units gone at their next beat, and kill their processes."""
    with service.database.write() as session:
        job = records.owned(session, Job, project, job_id, lock=True)
        if job.state in UNFINISHED:
            queue.end(session, job, "cancelled")
        elif job.state != "cancelled":
            raise ConflictError("already_finished", f"This job cannot be cancelled: it has {job.state}.")
    service.blobs.discard_shards(job_id)
    return job


def remove(service: Service, project: str, job_id: str) -> None:
    """Delete a job that has ended, with its outputs."""
    with service.database.write() as session:
        job = records.owned(session, Job, project, job_id, lock=True)
        if job.pipeline_id is not None:
            raise ConflictError("pipeline_step", f"This job is a step of {job.pipeline_id}. Delete that instead.")
        if job.state in UNFINISHED:
            raise ConflictError("not_finished", f"This job is {job.state}. Cancel it first.")
        remove_ended(session, project, [job_id])


def remove_ended(session: Session, project: str, job_ids: Sequence[str]) -> None:
    datasets.remove_unused(session, project, Dataset.job_id.in_(job_ids))
    records.remove(session, Job, job_ids)
