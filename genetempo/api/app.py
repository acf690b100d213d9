"""Put the API together, and serve it."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import uvicorn
from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer

import genetempo
from genetempo.api import datasets, health, jobs, problems
from genetempo.api.context import Running, refuse_unknown_fields
from genetempo.api.guard import MAX_JSON_BYTES, Guard, is_loopback
from genetempo.core.errors import InputError
from genetempo.services.settings import Settings


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        # FastAPI lists only models that are sent as application/json.
        schema = problems.Problem.model_json_schema(ref_template="#/components/schemas/{model}", mode="serialization")
        document["components"]["schemas"] |= schema.pop("$defs") | {"Problem": schema}
        return document


def create_app(running: Running) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        watching = asyncio.create_task(running.watcher.run())
        yield
        watching.cancel()

    settings = running.service.settings
    app = _Api(
        title="genetempo",
        version=genetempo.__version__,
        summary="Upload time-course data sets, run jobs on them, and download the results.",
        lifespan=lifespan,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.running = running
    problems.install(app)
    app.add_middleware(Guard, settings=settings)
    key = Depends(HTTPBearer(auto_error=False))  # only documents the key: the guard checks it
    for router, limit in (
        (datasets.uploads, settings.max_bytes),
        (datasets.router, MAX_JSON_BYTES),
        (jobs.router, MAX_JSON_BYTES),
    ):
        app.include_router(
            router,
            dependencies=[key, Depends(refuse_unknown_fields)],
            responses=problems.documented(400, 401, 403),
            max_body_size=limit,
        )
    app.include_router(health.router)
    return app


class Server(uvicorn.Server):
    """Its socket listens already, so `url` can be used at once."""

    def __init__(self, running: Running, listener: socket.socket) -> None:
        config = uvicorn.Config(create_app(running), log_level="warning", timeout_graceful_shutdown=10)
        super().__init__(config)
        self._running, self._listener = running, listener
        host, port = listener.getsockname()[:2]
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{port}"

    def serve_until_stopped(self) -> None:
        self.run([self._listener])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._running.watcher.close()
        await super().shutdown(sockets)


@contextmanager
def open_server(settings: Settings, host: str, port: int) -> Iterator[Server]:
    if settings.api_key is None and not is_loopback(host):
        message = (
            f"Others could reach the service on {host}. Set GENETEMPO_API_KEY to a secret of 16 characters or more."
        )
        raise InputError("api_key_required", message)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as fault:
        raise InputError(
            "address_unavailable", f"Cannot listen on {host}:{port}: {fault}. Try another --port."
        ) from None
    # asyncio sets this only on sockets that it makes itself. Without it, each answer waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with listener, Running(settings) as running:
        yield Server(running, listener)
