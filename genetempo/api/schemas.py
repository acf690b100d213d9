"""The bodies of requests and responses. Those of jobs and data sets derive from the catalogue and the kinds."""

import operator
from collections.abc import Iterable
from datetime import datetime
from functools import reduce
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, create_model

from genetempo.core import catalogue
from genetempo.core.algorithm import Algorithm, Port
from genetempo.core.journal import Note
from genetempo.core.kinds import KINDS, AnyDescription
from genetempo.services import models
from genetempo.services.tasks import Failure
from genetempo.worker.files import Original

_CLOSED = ConfigDict(extra="forbid")
DatasetId = Annotated[str, Field(pattern=r"^[\w-]{1,64}$", description="The id of a data set.")]
KindName: Any = Literal[tuple(KINDS)]


def _one_of(choices: Iterable[type[BaseModel]], tag: str) -> Any:
    return Annotated[reduce(operator.or_, choices), Field(discriminator=tag)]


class DatasetRecord(BaseModel):
    id: str
    name: str = Field(description="The uploaded file's name, or the name of the job's output.")
    digest: str = Field(description="The SHA-256 of the data set as a .gt file.")
    size_bytes: int
    created_at: datetime
    job_id: str | None = Field(description="The job that made it, unless it was uploaded.")
    format: str | None = Field(default=None, description="What the uploaded file was taken to be.")
    notes: list[Note] = Field(default=[], description="What reading set aside, merged or dropped.")
    options: dict[str, Any] = {}
    files: list[Original] = []


Dataset: Any = _one_of(
    (
        create_model(description.__name__.replace("Description", "Dataset"), __base__=(description, DatasetRecord))
        for description in get_args(get_args(AnyDescription)[0])
    ),
    "kind",
)


def dataset_body(row: models.Dataset) -> dict[str, Any]:
    record = {name: getattr(row, name) for name in ("id", "name", "digest", "size_bytes", "created_at", "job_id")}
    return record | row.description | (row.upload or {})


class DatasetPage(BaseModel):
    items: list[Dataset]
    next_cursor: str | None


class RowPage(BaseModel):
    columns: dict[str, str] = Field(description="Each column's type: string, integer, number or boolean.")
    total: int = Field(description="How many rows pass the filter.")
    items: list[dict[str, Any]]
    next_cursor: str | None


def _job_request(algorithm: Algorithm) -> type[BaseModel]:
    ports: dict[str, Any] = {}
    for port in algorithm.inputs:
        ids: Any = Annotated[list[DatasetId], Field(min_length=1, max_length=1000)] if port.many else DatasetId
        described = f"A data set of kind {' or '.join(port.accepted)}. {port.description}".strip()
        ports[port.name] = (
            (ids | None, Field(default=None, description=described))
            if port.optional
            else (ids, Field(description=described))
        )
    tag: Any = Literal[algorithm.name]
    inputs = create_model(f"{algorithm.title}Inputs", __config__=_CLOSED, **ports)
    return create_model(
        f"{algorithm.title}Job",
        __config__=_CLOSED,
        __doc__=algorithm.doc,
        algorithm=(tag, ...),
        inputs=(inputs, _optional_if_empty(inputs)),
        params=(algorithm.params, _optional_if_empty(algorithm.params)),
    )


def _optional_if_empty(model: type[BaseModel]) -> Any:
    # A factory, because a model as a default makes client generators drop the endpoint.
    return ... if any(field.is_required() for field in model.model_fields.values()) else Field(default_factory=model)


JobRequest: Any = _one_of(map(_job_request, catalogue.algorithms()), "algorithm")


class Stage(BaseModel):
    name: str
    done: int
    total: int


class Job(BaseModel, from_attributes=True):
    """`params` is a plain object here, so that an older client can read a job of a newer algorithm."""

    id: str
    algorithm: str
    state: models.JobState
    progress: float = Field(description="From 0 to 1, by parts done. It never falls.")
    stage: Stage | None = Field(description="The latest stage that was spread over workers, and its parts.")
    inputs: dict[str, str | list[str]]
    params: dict[str, Any]
    outputs: dict[str, str] = Field(description="Each output's data set, once the job has succeeded.")
    notes: list[Note] = Field(description="How far to trust the result, and what was done to the data.")
    error: Failure | None
    attempts: int = Field(description="The most times that any piece of the job was started.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class JobPage(BaseModel):
    items: list[Job]
    next_cursor: str | None


class PortInfo(BaseModel):
    name: str
    kinds: list[str]
    many: bool
    optional: bool
    description: str


class AlgorithmInfo(BaseModel):
    name: str
    version: int
    summary: str
    description: str
    inputs: list[PortInfo]
    params: dict[str, Any] = Field(description="A JSON Schema.")
    outputs: list[PortInfo]
    citations: list[str]


class AlgorithmList(BaseModel):
    items: list[AlgorithmInfo]


def algorithm_info(algorithm: Algorithm) -> AlgorithmInfo:
    def info(port: Port, kinds: list[str]) -> PortInfo:
        return PortInfo(**vars(port) | {"kinds": kinds})

    return AlgorithmInfo(
        name=algorithm.name,
        version=algorithm.version,
        summary=algorithm.summary,
        description=algorithm.doc,
        inputs=[info(port, port.accepted) for port in algorithm.inputs],
        params=algorithm.params.model_json_schema(),
        outputs=[info(port, [kind.kind for kind in port.kinds]) for port in algorithm.outputs],
        citations=algorithm.citations,
    )
