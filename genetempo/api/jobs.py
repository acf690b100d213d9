"""Routes for the catalogue and for jobs."""

from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Body, Query, Response

from genetempo.api import schemas
from genetempo.api.context import Context, Cursor, Limit
from genetempo.api.problems import documented
from genetempo.core import catalogue
from genetempo.core.result import Provenance
from genetempo.services import jobs
from genetempo.services.models import UNFINISHED, JobState

router = APIRouter(prefix="/v1", tags=["jobs"], responses=documented(404, 422))

MAX_WAIT_SECONDS = 300


@router.get("/algorithms")
def list_algorithms() -> schemas.AlgorithmList:
    """The catalogue: each algorithm's inputs, parameters and outputs."""
    return schemas.AlgorithmList(items=[schemas.algorithm_info(algorithm) for algorithm in catalogue.algorithms()])


@router.post("/jobs", status_code=202, response_model=schemas.Job)
def submit_job(context: Context, response: Response, request: Annotated[schemas.JobRequest, Body()]) -> Any:
    """Queue a job. One that can be seen to be wrong is refused here."""
    job = jobs.submit(context.service, request.algorithm, dict(request.inputs), request.params.model_dump())
    context.dispatcher.wake()
    response.headers["Location"] = f"{router.prefix}/jobs/{job.id}"
    return job


@router.get("/jobs", response_model=schemas.JobPage)
def list_jobs(
    context: Context,
    state: JobState | None = None,
    algorithm: str | None = None,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> Any:
    """List jobs, newest first."""
    rows, after = jobs.find(context.service, state=state, algorithm=algorithm, cursor=cursor, limit=limit)
    return {"items": rows, "next_cursor": after}


@router.get("/jobs/{id}", response_model=schemas.Job)
async def get_job(
    context: Context,
    id: str,
    wait: Annotated[
        float,
        Query(ge=0, le=MAX_WAIT_SECONDS, description="Hold the request until the job ends, or for this many seconds."),
    ] = 0,
) -> Any:
    """A job's state, progress and outputs."""
    job = await to_thread.run_sync(jobs.get, context.service, id)
    if wait and job.state in UNFINISHED:
        await context.watcher.wait(id, wait)
        job = await to_thread.run_sync(jobs.get, context.service, id)
    return job


@router.post("/jobs/{id}/cancel", response_model=schemas.Job, responses=documented(409))
def cancel_job(context: Context, id: str) -> Any:
    """Stop a job, even inside a kernel. Cancelling twice is harmless."""
    return jobs.cancel(context.service, id)


@router.get("/jobs/{id}/provenance", response_model=Provenance, responses=documented(409))
def get_provenance(context: Context, id: str) -> Any:
    """How a job's result was made."""
    return jobs.provenance(context.service, id)


@router.delete("/jobs/{id}", status_code=204, responses=documented(409))
def delete_job(context: Context, id: str) -> None:
    """Delete a job that has ended, and its outputs."""
    jobs.remove(context.service, id)
