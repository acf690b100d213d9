"""What the routes share."""

from typing import Annotated

from fastapi import Depends, Query, Request

from genetempo.api.file_processes import FileProcesses
from genetempo.api.watcher import Watcher
from genetempo.core.errors import InputError, examples
from genetempo.services.service import Service
from genetempo.services.settings import Settings
from genetempo.worker.dispatcher import Dispatcher


class Running:
    """The parts of a running API."""

    def __init__(self, settings: Settings) -> None:
        self.service = Service(settings)
        self.dispatcher = Dispatcher(self.service)
        self.files = FileProcesses(settings)
        self.watcher = Watcher(self.service)

    def __enter__(self) -> "Running":
        self.dispatcher.start()
        self.files.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.dispatcher.stop()
        self.files.stop()
        self.service.database.engine.dispose()


async def _running(request: Request) -> Running:
    return request.app.state.running


async def refuse_unknown_fields(request: Request) -> None:
    """A misspelt filter or form field would otherwise be ignored, and the answer be wrong without a word."""
    route = request.scope["route"].dependant
    fields = [(request.query_params, route.query_params)]
    if request.headers.get("content-type", "").startswith("multipart/") and route.body_params:
        fields.append((await request.form(), route.body_params))  # type: ignore[arg-type]
    for given, declared in fields:
        known = [field.alias for field in declared]
        if unknown := [name for name in given if name not in known]:
            message = f"There is no field {examples(unknown)} here. There is: {', '.join(known) or 'none'}."
            raise InputError("invalid_request", message)


Context = Annotated[Running, Depends(_running)]
Cursor = Annotated[str | None, Query(max_length=64, description="The `next_cursor` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=1000, description="The most items in a page.")]
