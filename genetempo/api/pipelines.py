"""Routes for pipelines."""

from collections.abc import AsyncIterator
from typing import Annotated, Any, Literal

from anyio import to_thread
from fastapi import APIRouter, Depends, Response
from fastapi.responses import FileResponse
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import BaseModel, Field

from genetempo.api import schemas, work
from genetempo.api.context import ByExternalId, ByMetadata, Call, Context, Cursor, Folder, Limit, Once, Wait
from genetempo.api.problems import documented
from genetempo.core.errors import InputError
from genetempo.core.pipelines.definition import MOST_REPEATS, PRESETS, Definition, ForEach, Name, Step, Steps
from genetempo.core.pipelines.schedule import RunState
from genetempo.services import dossiers, models, pipelines, records
from genetempo.services.jobs import Submission
from genetempo.services.records import Paging
from genetempo.services.tasks import Failure

router = APIRouter(prefix="/v1/pipelines", tags=["pipelines"], responses=documented(404))

PresetName: Any = Literal[tuple(PRESETS)]


class PipelineRequest(Submission):
    """A `preset`, or `steps` of your own."""

    preset: PresetName | None = None
    steps: Steps | None = None
    title: str | None = Field(default=None, pattern=r"^[^\x00]{1,200}$", description="Heads the report.")
    inputs: dict[Name, schemas.DatasetId | Annotated[list[schemas.DatasetId], Field(max_length=MOST_REPEATS)]] = Field(
        default_factory=dict, max_length=100, description="The data sets that the steps name."
    )
    params: dict[Name, dict[Name, Any]] = Field(default_factory=dict, description="Parameters to change, by step.")
    for_each: ForEach | None = Field(default=None, description="Replaces the `for_each` of every step that has one.")

    def definition(self) -> Definition:
        if (self.preset is None) == (self.steps is None):
            raise InputError("invalid_pipeline", "Give either preset or steps.", pointer="/preset")
        written = Definition(steps=self.steps) if self.steps else Definition.load(str(self.preset))
        return written.adjusted(self.params, self.for_each).model_copy(update={"title": self.title or written.title})


class Run(BaseModel):
    name: str = Field(description="The step, with the repeat in brackets.", examples=["cluster[subject=3]"])
    step: str | None = Field(description="Null for a job that picks one repeat's samples.")
    algorithm: str
    state: RunState
    progress: float
    job_id: str | None
    reused_from: str | None = None
    outputs: dict[str, str] = {}
    error: Failure | None = Field(description="Why it failed or was skipped.")


class Pipeline(schemas.Work):
    title: str
    steps: dict[str, Step]
    runs: list[Run] = Field(description="Each after those that feed it. A step's repeats appear once they are known.")


class PipelinePage(BaseModel):
    items: list[Pipeline]
    next_cursor: str | None


def _view(call: Call, pipeline_id: str) -> Pipeline:
    return Pipeline.model_validate(pipelines.view(call.service, call.project, pipeline_id))


async def _get(call: Context, id: str) -> Pipeline:
    return await to_thread.run_sync(_view, call, id)


@router.post("", status_code=202, responses=documented(409))
def submit_pipeline(call: Context, response: Response, body: PipelineRequest, key: Once = None) -> Pipeline:
    """Start a study. Its graph is checked here. Steps that the project has already finished are reused."""
    row = pipelines.submit(call.service, call.project, body.definition(), body.inputs, schemas.submission(body), key)
    call.running.dispatcher.wake()
    response.headers["Location"] = f"{router.prefix}/{row.id}"
    return _view(call, row.id)


@router.get("", response_model=PipelinePage)
def list_pipelines(
    call: Context,
    state: models.JobState | None = None,
    external_id: ByExternalId = None,
    metadata: ByMetadata = None,
    cursor: Cursor = None,
    limit: Limit = 20,
) -> Any:
    """List pipelines, newest first."""
    paging = Paging(cursor, limit)
    page = records.find(
        call.service, models.Pipeline, call.project, paging, metadata, state=state, external_id=external_id
    )
    with call.service.database.read() as session:
        return {"items": pipelines.views(session, page.items), "next_cursor": page.next_cursor}


@router.get("/{id}")
async def get_pipeline(call: Context, id: str, wait: Wait = 0) -> Pipeline:
    """A pipeline's state, and each step's job and outputs."""
    return await work.after_waiting(call, _get, id, wait)


@router.get("/{id}/events", response_class=EventSourceResponse)
async def follow_pipeline(
    call: Context, pipeline: Annotated[Pipeline, Depends(_get)]
) -> AsyncIterator[ServerSentEvent]:
    """Server-sent events, each with the pipeline as its data: `progress` now and at each change, then `end`."""
    async for event in work.events(call, _get, pipeline):
        yield event


@router.post("/{id}/cancel", responses=documented(409))
def cancel_pipeline(call: Context, id: str) -> Pipeline:
    """Stop a pipeline and its jobs. Finished steps are kept."""
    pipelines.cancel(call.service, call.project, id)
    return _view(call, id)


@router.get("/{id}/report", **work.REPORT)
async def get_pipeline_report(call: Context, folder: Folder, id: str) -> FileResponse:
    """One report for the whole study, once it has ended."""
    return await work.report(call, dossiers.of_pipeline, id, folder)


@router.get("/{id}/crate", **work.CRATE)
async def get_pipeline_crate(call: Context, folder: Folder, id: str) -> FileResponse:
    """One RO-Crate for the whole study, once it has ended."""
    return await work.crate(call, dossiers.of_pipeline, id, folder)


@router.delete("/{id}", status_code=204, responses=documented(409))
def delete_pipeline(call: Context, id: str) -> None:
    """Delete a pipeline that has ended, with its jobs and their outputs."""
    pipelines.remove(call.service, call.project, id)
