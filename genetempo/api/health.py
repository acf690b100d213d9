"""Routes for whatever watches the service."""

from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from genetempo.api.context import Context, Running
from genetempo.api.problems import documented, problem
from genetempo.services import queue

checks = APIRouter(tags=["health"], responses=documented(403))
router = APIRouter(tags=["health"])


@checks.get("/healthz")
async def check_alive() -> dict[str, str]:
    """Whether the process answers."""
    return {"status": "ok"}


@checks.get("/readyz", response_model=dict[str, str], responses=documented(503))
def check_ready(request: Request) -> Any:
    """Whether the database answers and workers can be woken."""
    running: Running = request.app.state.running
    queue.count_queued(running.service)
    if not running.dispatcher.workers.is_ready():
        return problem(503, "workers_unreachable", "Workers cannot be woken. Jobs are accepted, and wait.")
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(call: Context) -> Response:
    """The queue, storage and this process's requests, for Prometheus. It needs a key of the project `operator`."""
    return Response(generate_latest(call.running.metrics), media_type=CONTENT_TYPE_LATEST)
