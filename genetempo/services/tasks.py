"""What the queue asks of a compute process, and the answers. They cross the pipe as JSON."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from genetempo.core.journal import Note
from genetempo.services.stored import Stored


class Plan(BaseModel):
    """All that it takes to rebuild a job's plan at its current stage."""

    job_id: str
    algorithm: str
    algorithm_version: int
    params: dict[str, Any]
    input_digests: dict[str, Any]
    stored_states: list[str]


class RunParts(BaseModel):
    task: Literal["run_parts"] = "run_parts"
    plan: Plan
    first: int
    stop: int


class Advance(BaseModel):
    """Merge the stage's `shards`, if there are any yet, and go on to the next stage or to the outputs."""

    task: Literal["advance"] = "advance"
    plan: Plan
    shards: list[str] | None
    progress: float
    estimated_seconds: float | None
    notes: list[Note]
    settled: dict[str, Any]


class PartsDone(BaseModel):
    answer: Literal["parts_done"] = "parts_done"
    shard: str


class StageOpened(BaseModel):
    answer: Literal["stage_opened"] = "stage_opened"
    name: str
    span: float
    shards: list[tuple[int, int]]
    stored_states: list[str]
    notes: list[Note]
    settled: dict[str, Any]


class Finished(BaseModel):
    answer: Literal["finished"] = "finished"
    outputs: dict[str, Stored]
    provenance: dict[str, Any]


class Failure(BaseModel):
    """Why a job failed or a file was refused."""

    code: str
    message: str
    lines: list[int] = []


Outcome = Annotated[PartsDone | StageOpened | Finished, Field(discriminator="answer")]
