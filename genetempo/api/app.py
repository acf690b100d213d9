"""Put the API together, and serve it."""

import asyncio
import gc
import socket
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import uvicorn
from fastapi import FastAPI
from starlette.types import ASGIApp

import genetempo
from genetempo.api import catalogue, datasets, health, jobs, openapi, pipelines, problems, project, web, webhooks
from genetempo.api.access import is_loopback
from genetempo.api.context import Running
from genetempo.api.guard import MAX_JSON_BYTES, Guard
from genetempo.api.observer import Observer
from genetempo.core.errors import InputError
from genetempo.services.settings import Settings
from genetempo.worker.courier import deliver_forever

_OPEN_FILES = 10_240  # the most that macOS grants


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        return self.openapi_schema or openapi.completed(super().openapi())  # which keeps it as `openapi_schema`


def create_app(running: Running) -> ASGIApp:
    settings = running.service.settings

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        loops = [asyncio.create_task(running.watcher.run()), asyncio.create_task(deliver_forever(running.service))]
        yield
        for loop in loops:
            loop.cancel()

    app = _Api(
        title="genetempo",
        version=genetempo.__version__,
        summary="Upload time-course data sets, run jobs on them, and download the results.",
        lifespan=lifespan,
        webhooks=webhooks.messages,
        docs_url=None,  # its viewer comes from another site
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.running = running
    problems.install(app)
    app.add_middleware(Guard, access=running.access, settings=settings)
    refusals = problems.documented(400, 401, 403, 413, 422, 429, 500, 503, 507)
    app.include_router(datasets.uploads, max_body_size=settings.max_bytes, responses=refusals)
    for routes in (jobs, datasets, pipelines, catalogue, project, webhooks, health):
        app.include_router(routes.router, max_body_size=MAX_JSON_BYTES, responses=refusals)
    app.include_router(health.checks)
    app.include_router(web.router)
    return Observer(app, running.metrics)


class Server(uvicorn.Server):
    """Its socket listens already, so `url` can be used at once."""

    def __init__(self, running: Running, listener: socket.socket) -> None:
        config = uvicorn.Config(create_app(running), log_config=None, access_log=False, timeout_graceful_shutdown=10)
        super().__init__(config)
        self.running, self._listener = running, listener
        host, port = listener.getsockname()[:2]
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{port}"

    def serve_until_stopped(self) -> None:
        self.run([self._listener])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.running.watcher.close()
        await super().shutdown(sockets)


@contextmanager
def open_server(settings: Settings, host: str, port: int) -> Iterator[Server]:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as fault:
        raise InputError(
            "address_unavailable", f"Cannot listen on {host}:{port}: {fault}. Try another --port."
        ) from None
    # asyncio sets this only on sockets that it makes itself. Without it, each answer waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    _allow_many_connections()
    gc.freeze()  # or each full collection walks all that was imported, and every request waits for it
    with listener, Running(settings, exposed=not is_loopback(host)) as running:
        yield Server(running, listener)


def _allow_many_connections() -> None:
    """Each waiting client is an open file, and a shell's usual limit is 256 or 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _OPEN_FILES:  # no limit is -1 on Linux
            resource.setrlimit(resource.RLIMIT_NOFILE, (_OPEN_FILES if hard < 0 else min(_OPEN_FILES, hard), hard))
