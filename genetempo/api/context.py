"""What the routes share."""

from typing import Annotated

from fastapi import Depends, Query, Request

from genetempo.api.file_processes import FileProcesses
from genetempo.api.watcher import Watcher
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


Context = Annotated[Running, Depends(_running)]
Cursor = Annotated[str | None, Query(max_length=64, description="The `next_cursor` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=1000, description="The most items in a page.")]
