"""What the routes share."""

from collections.abc import AsyncIterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, get_args, get_origin

from fastapi import Depends, Header, Query, Request
from prometheus_client import CollectorRegistry
from starlette.datastructures import ImmutableMultiDict

from genetempo.api.access import Access
from genetempo.api.batches import Batches
from genetempo.api.file_processes import FileProcesses
from genetempo.api.watcher import Watcher
from genetempo.core.errors import InputError, examples
from genetempo.services.metrics import ServiceMetrics
from genetempo.services.service import Service
from genetempo.services.settings import Settings
from genetempo.services.watching import jobs_by_id
from genetempo.worker.dispatcher import Dispatcher
from genetempo.worker.janitor import Janitor


class Running:
    """The parts of a running API."""

    def __init__(self, settings: Settings, *, exposed: bool) -> None:
        self.service = Service(settings)
        self.access = Access(self.service, exposed=exposed)
        self.dispatcher = Dispatcher(self.service)
        self.janitor = Janitor(self.service)
        self.files = FileProcesses(settings)
        self.watcher = Watcher(self.service)
        self.jobs = Batches(partial(jobs_by_id, self.service))
        self.metrics = CollectorRegistry()
        self.metrics.register(ServiceMetrics(self.service))

    def __enter__(self) -> "Running":
        self.dispatcher.start()
        self.janitor.start()
        self.files.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.janitor.stop()
        self.dispatcher.stop()
        self.files.stop()
        self.service.database.engine.dispose()


class Call:
    """One request's view of the service. Everything that it reads or makes is its `project`'s."""

    def __init__(self, request: Request) -> None:
        self.request, self.caller = request, request.scope["caller"]
        self.running: Running = request.app.state.running
        self.service, self.project = self.running.service, self.caller.project


async def _call(request: Request) -> Call:
    route = request.scope["route"].dependant
    _refuse_stray_fields(request.query_params, route.query_params)
    if route.body_params and request.headers.get("content-type", "").startswith("multipart/"):
        _refuse_stray_fields(await request.form(), route.body_params)
    return Call(request)


def _refuse_stray_fields(given: ImmutableMultiDict[str, Any], declared: Sequence[Any]) -> None:
    """A misspelt or repeated field would otherwise be ignored, and the answer be wrong without a word."""
    types = {field.alias: field.field_info.annotation for field in declared}
    if unknown := [name for name in given if name not in types]:
        message = f"There is no field {examples(unknown)} here. There is: {', '.join(types) or 'none'}."
        raise InputError("invalid_request", message)
    for name in given:
        if len(given.getlist(name)) > 1 and not _is_list(types[name]):
            raise InputError("invalid_request", f"Give {name} only once.", pointer=f"/{name}")


def _is_list(hint: Any) -> bool:
    return any(get_origin(choice) is list for choice in (hint, *get_args(hint)))


async def _temporary_folder() -> AsyncIterator[Path]:
    with TemporaryDirectory(prefix="genetempo-") as folder:
        yield Path(folder)


Context = Annotated[Call, Depends(_call)]
Folder = Annotated[Path, Depends(_temporary_folder)]
Cursor = Annotated[
    str | None, Query(pattern=r"^[a-z]{1,8}_[0-9a-f]{26}$", description="The `next_cursor` of the page before.")
]
Limit = Annotated[int, Query(ge=1, le=1000, description="The most items in a page.")]
ByExternalId = Annotated[str | None, Query(max_length=200, description="Only those with this `external_id`.")]
ByMetadata = Annotated[
    list[str] | None, Query(max_length=10, description="Only those whose metadata has all of these, as `KEY=VALUE`.")
]
Wait = Annotated[float, Query(ge=0, le=300, description="Hold the request until it ends, or for this many seconds.")]
Once = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        pattern=r"^[ -~]{1,255}$",
        description="For 7 days, the same request with the same key returns what the first created.",
    ),
]
