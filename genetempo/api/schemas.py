"""The bodies of requests and responses. Those of data sets derive from the kinds."""

import operator
from collections.abc import Iterable
from datetime import datetime
from functools import reduce
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, Field, create_model

from genetempo.core.journal import Note
from genetempo.core.kinds import KINDS, AnyDescription
from genetempo.services import models, references
from genetempo.services.jobs import Submission
from genetempo.services.tasks import Failure
from genetempo.worker.files import Original

DatasetId = Annotated[
    str,
    Field(
        pattern=rf"^([A-Za-z0-9_-]{{1,64}}|{references.PATTERN})$", description="A data set's id, or `name@version`."
    ),
]
KindName: Any = Literal[tuple(KINDS)]


def one_of(choices: Iterable[type[BaseModel]], tag: str) -> Any:
    return Annotated[reduce(operator.or_, choices), Field(discriminator=tag)]


def download(*media_types: str) -> dict[int | str, dict[str, Any]]:
    """Documents an answer that is a file. Generators go by the first type that they know, so plain bytes lead."""
    content = {
        media_type: {"schema": {} if media_type == "application/json" else {"type": "string", "format": "binary"}}
        for media_type in ("application/octet-stream", *media_types)
    }
    return {200: {"description": "The file.", "content": content}}


class DatasetRecord(BaseModel, json_schema_serialization_defaults_required=True):
    id: str
    name: str = Field(description="The uploaded file's name, or the name of the job's output.")
    digest: str = Field(description="The SHA-256 of the data set as a .gt file.")
    size_bytes: int
    created_at: datetime
    job_id: str | None = Field(description="The job that made it, unless it was uploaded.")
    reference: str | None = Field(description="`name@version`, if the operator has published it to all projects.")
    external_id: str | None
    metadata: dict[str, Any]
    format: str | None = Field(default=None, description="What the uploaded file was taken to be.")
    notes: list[Note] = Field(default=[], description="What reading set aside, merged or dropped.")
    options: dict[str, Any] = {}
    files: list[Original] = []


Dataset: Any = one_of(
    (
        create_model(description.__name__.replace("Description", "Dataset"), __base__=(description, DatasetRecord))
        for description in get_args(get_args(AnyDescription)[0])
    ),
    "kind",
)


def dataset_body(row: models.Dataset) -> dict[str, Any]:
    names = "id", "name", "digest", "size_bytes", "created_at", "job_id", "reference", "external_id"
    return {name: getattr(row, name) for name in names} | {"metadata": row.meta} | row.description | (row.upload or {})


class DatasetPage(BaseModel):
    items: list[Dataset]
    next_cursor: str | None


class RowPage(BaseModel):
    columns: dict[str, str] = Field(description="Each column's type: string, integer, number or boolean.")
    total: int = Field(description="How many rows pass the filter.")
    items: list[dict[str, Any]]
    next_cursor: str | None


class Stage(BaseModel):
    name: str
    done: int
    total: int


class Work(BaseModel, from_attributes=True):
    """A job or a pipeline."""

    id: str
    state: models.JobState
    progress: float = Field(description="From 0 to 1. It never falls.")
    inputs: dict[str, str | list[str]]
    error: Failure | None
    external_id: str | None
    metadata: dict[str, Any] = Field(validation_alias="meta")
    created_at: datetime
    finished_at: datetime | None


class Job(Work):
    """`params` is a plain object here, so that an older client can read a job of a newer algorithm."""

    algorithm: str
    params: dict[str, Any]
    stage: Stage | None = Field(description="The latest stage that was spread over workers, and its parts.")
    outputs: dict[str, str] = Field(description="Each output's data set, once the job has succeeded.")
    notes: list[Note] = Field(description="How far to trust the result, and what was done to the data.")
    reused_from: str | None = Field(description="The identical job whose result this one took instead of running.")
    pipeline_id: str | None
    estimated_seconds: float | None = Field(description="A forecast of its computing time on one core.")
    attempts: int = Field(description="The most times that any piece of the job was started.")
    started_at: datetime | None


class Estimate(BaseModel):
    seconds: float | None = Field(description="Computing time on one core, roughly. Null if there is no forecast.")
    memory_bytes: int = Field(description="The peak of one process, roughly.")
    fits: bool = Field(description="Whether the job is within the service's limits.")
    reason: str | None = Field(description="Why it is not.")


def submission(body: Submission) -> Submission:
    """The part of a request that is not about what to compute."""
    return Submission.model_construct(**{name: getattr(body, name) for name in Submission.model_fields})


class JobPage(BaseModel):
    items: list[Job]
    next_cursor: str | None
