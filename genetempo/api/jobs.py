"""Routes for jobs."""

from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Query, Response
from fastapi.responses import FileResponse
from fastapi.sse import EventSourceResponse, ServerSentEvent

from genetempo.api import schemas, work
from genetempo.api.context import ByExternalId, ByMetadata, Context, Cursor, Folder, Limit, Once, Wait
from genetempo.api.job_requests import JobRequest
from genetempo.api.problems import documented
from genetempo.core.result import Provenance
from genetempo.services import dossiers, jobs, records
from genetempo.services.errors import NotFoundError
from genetempo.services.models import Job, JobState
from genetempo.services.records import Paging

router = APIRouter(prefix="/v1", tags=["jobs"], responses=documented(404))


async def _get(call: Context, id: str) -> schemas.Job:
    if (row := await call.running.jobs.get(id)) is None or row["project"] != call.project:
        raise NotFoundError(Job.noun, id)
    return schemas.Job.model_validate(row)


def _request(body: Any) -> jobs.Request:
    """Only what was sent, so that a retry is still the same request after an upgrade has added a parameter."""
    inputs, params = (part.model_dump(mode="json", exclude_unset=True) for part in (body.inputs, body.params))
    return jobs.Request(body.algorithm, inputs, params)


@router.post("/estimates")
def estimate_job(call: Context, body: Annotated[JobRequest, Body()]) -> schemas.Estimate:
    """Check a job and forecast its cost, without running it. A read-only key may do this."""
    cost, refusal = jobs.estimate(call.service, call.project, _request(body))
    return schemas.Estimate(
        seconds=cost.seconds, memory_bytes=int(cost.memory_bytes), fits=not refusal, reason=refusal and refusal.message
    )


@router.post("/jobs", status_code=202, response_model=schemas.Job, responses=documented(409))
def submit_job(call: Context, response: Response, body: Annotated[JobRequest, Body()], key: Once = None) -> Any:
    """Queue a job. One that can be seen to be wrong, or not to fit, is refused here."""
    job = jobs.submit(call.service, call.project, _request(body), schemas.submission(body), key)
    call.running.dispatcher.wake()
    response.headers["Location"] = f"{router.prefix}/jobs/{job.id}"
    return job


@router.get("/jobs", response_model=schemas.JobPage)
def list_jobs(
    call: Context,
    state: JobState | None = None,
    algorithm: str | None = None,
    pipeline_id: Annotated[str | None, Query(description="Only this pipeline's steps.")] = None,
    external_id: ByExternalId = None,
    metadata: ByMetadata = None,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> Any:
    """List jobs, newest first."""
    equal = {"state": state, "algorithm": algorithm, "pipeline_id": pipeline_id, "external_id": external_id}
    return records.find(call.service, Job, call.project, Paging(cursor, limit), metadata, **equal)._asdict()


@router.get("/jobs/{id}")
async def get_job(call: Context, id: str, wait: Wait = 0) -> schemas.Job:
    """A job's state, progress and outputs."""
    return await work.after_waiting(call, _get, id, wait)


@router.get("/jobs/{id}/events", response_class=EventSourceResponse)
async def follow_job(call: Context, job: Annotated[schemas.Job, Depends(_get)]) -> AsyncIterator[ServerSentEvent]:
    """Server-sent events, each with the job as its data: `progress` now and at each change, then `end`."""
    async for event in work.events(call, _get, job):
        yield event


@router.post("/jobs/{id}/cancel", response_model=schemas.Job, responses=documented(409))
def cancel_job(call: Context, id: str) -> Any:
    """Stop a job, even inside a kernel. Cancelling twice is harmless."""
    return jobs.cancel(call.service, call.project, id)


@router.get("/jobs/{id}/provenance", response_model=Provenance, responses=documented(409))
def get_provenance(call: Context, id: str) -> Any:
    """How a job's result was made."""
    return jobs.provenance(call.service, call.project, id)


@router.get("/jobs/{id}/report", **work.REPORT)
async def get_job_report(call: Context, folder: Folder, id: str) -> FileResponse:
    """The job's report: one page that needs nothing else."""
    return await work.report(call, dossiers.of_job, id, folder)


@router.get("/jobs/{id}/crate", **work.CRATE)
async def get_job_crate(call: Context, folder: Folder, id: str) -> FileResponse:
    """An RO-Crate of the job, from which `genetempo rerun` repeats it."""
    return await work.crate(call, dossiers.of_job, id, folder)


@router.delete("/jobs/{id}", status_code=204, responses=documented(409))
def delete_job(call: Context, id: str) -> None:
    """Delete a job that has ended, and its outputs."""
    jobs.remove(call.service, call.project, id)
