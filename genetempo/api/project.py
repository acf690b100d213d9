"""Routes about the caller's project as a whole."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from genetempo.api.context import Context, Limit
from genetempo.core.errors import InputError
from genetempo.services import projects, search
from genetempo.services.records import Paging

router = APIRouter(prefix="/v1", tags=["project"])


class Me(BaseModel):
    project: str
    key_id: str | None = Field(description="Null where the service has no keys.")
    read_only: bool
    queued_jobs: int = Field(description="Those that are queued or running.")
    max_queued_jobs: int
    stored_bytes: int
    max_storage_bytes: int
    max_requests_per_minute: int | None


class Match(BaseModel):
    """A module. `gene` and `score` come with a search by gene; `term`, `name`, `p` and `p_adj` with one by term."""

    dataset_id: str = Field(description="The modules, or the enrichment table.")
    job_id: str | None = Field(description="Null for an upload.")
    pipeline_id: str | None
    algorithm: str | None
    external_id: str | None = Field(description="That of the pipeline, the job or the upload.")
    module: str
    summary: dict[str, Any] | None = Field(description="The module's row of the job's `module_summary`.")
    gene: str | None = None
    score: float | None = None
    term: str | None = None
    name: str | None = None
    p: float | None = None
    p_adj: float | None = None


class MatchPage(BaseModel):
    items: list[Match]
    next_cursor: str | None


@router.get("/me")
def get_me(call: Context) -> Me:
    """The key's project, what it may do, and how much of its limits it has used."""
    (usage,), caller = projects.usage(call.service, call.project), call.caller
    limits = usage.limits._asdict() | {"max_requests_per_minute": caller.requests_per_minute}
    return Me(**usage._asdict(), **limits, key_id=caller.key_id, read_only=not caller.writes)


@router.get("/search", response_model=MatchPage)
def search_modules(
    call: Context,
    gene: Annotated[str | None, Query(min_length=1, max_length=255, description="An id, in any letter case.")] = None,
    term: Annotated[str | None, Query(min_length=1, max_length=255, description="An id, or part of a name.")] = None,
    cursor: Annotated[
        str | None, Query(pattern=r"^[a-z0-9_]{1,64}\.[0-9]{1,9}$", description="The `next_cursor` of the page before.")
    ] = None,
    limit: Limit = 100,
) -> Any:
    """The project's modules that hold a `gene`, or are enriched for a `term` at `p_adj` ≤ 0.05. Newest first."""
    gene, term = (gene or "").strip(), (term or "").strip()
    if bool(gene) == bool(term):
        raise InputError("invalid_request", "Give either gene or term.", pointer="/gene")
    find = search.by_gene if gene else search.by_term
    items, after = find(call.service, call.project, gene or term, Paging(cursor, limit))
    return {"items": items, "next_cursor": after}
