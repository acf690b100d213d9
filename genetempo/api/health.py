"""Routes for whatever watches the service."""

from typing import Any, get_args

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest

from genetempo.api.context import Context
from genetempo.api.problems import documented, problem
from genetempo.services import jobs, queue
from genetempo.services.models import JobState

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def check_alive() -> dict[str, str]:
    """Whether the process answers."""
    return {"status": "ok"}


@router.get("/readyz", response_model=dict[str, str], responses=documented(503))
def check_ready(context: Context) -> Any:
    """Whether the database answers and workers can be woken."""
    queue.count_queued(context.service)
    if not context.dispatcher.workers.is_ready():
        return problem(503, "workers_unreachable", "Workers cannot be woken. Jobs are accepted, and wait.")
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(context: Context) -> Response:
    """The queue's state, for Prometheus. It comes from the database, so every API process gives the same."""
    registry, counts = CollectorRegistry(), jobs.count_by_state(context.service)
    by_state = Gauge("genetempo_jobs", "Stored jobs.", ["state"], registry=registry)
    for state in get_args(JobState):
        by_state.labels(state).set(counts.get(state, 0))
    waiting = Gauge("genetempo_queued_units", "Pieces of jobs that wait for a worker.", registry=registry)
    waiting.set(queue.count_queued(context.service))
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)
