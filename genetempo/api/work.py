"""What the routes of jobs and of pipelines do alike: waiting, streaming progress, and sending a report or a crate."""

from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import Any, TypeVar

from anyio import to_thread
from fastapi.responses import FileResponse
from fastapi.sse import ServerSentEvent

from genetempo.api import schemas
from genetempo.api.context import Call
from genetempo.api.problems import documented
from genetempo.core.errors import InputError
from genetempo.reports.dossier import Dossier
from genetempo.services.database import OUTAGES
from genetempo.services.models import UNFINISHED
from genetempo.services.service import Service
from genetempo.worker.files import WriteDossier

Shown = TypeVar("Shown", bound=schemas.Work)
Getter = Callable[[Call, str], Awaitable[Shown]]
Gatherer = Callable[[Service, str, str], Dossier]

_RECHECK_SECONDS = 10
REPORT: dict[str, Any] = {
    "response_class": FileResponse,
    "responses": {200: {"content": {"text/html": {"schema": {"type": "string"}}}}} | documented(409),
}
CRATE: dict[str, Any] = {
    "response_class": FileResponse,
    "responses": schemas.download("application/zip") | documented(409),
}


async def after_waiting(call: Call, get: Getter[Shown], work_id: str, seconds: float) -> Shown:
    work = await get(call, work_id)
    if seconds and work.state in UNFINISHED:
        await call.running.watcher.wait(work_id, seconds)
        await call.running.access.identify(call.request)  # the key may have been revoked meanwhile
        work = await get(call, work_id)
    return work


async def events(call: Call, get: Getter[Shown], work: Shown) -> AsyncIterator[ServerSentEvent]:
    """`progress` now and at each change, then `end`. A stream that stops without `end` can be opened again."""
    watcher, sent = call.running.watcher, None
    mark: object = None
    while work.state in UNFINISHED:
        if work != sent:
            yield ServerSentEvent(event="progress", data=(sent := work))
        before, mark = mark, await watcher.wait(work.id, _RECHECK_SECONDS, mark)
        if watcher.closed:
            return
        try:
            await call.running.access.identify(call.request)
            if mark is None or mark != before:
                work = await get(call, work.id)
        except (InputError, *OUTAGES):
            return
    yield ServerSentEvent(event="end", data=work)


async def report(call: Call, gather: Gatherer, work_id: str, folder: Path) -> FileResponse:
    await _write(call, gather, work_id, "report", folder / "report")
    # A sandbox gives the page an origin of its own, from which it cannot call the service.
    headers = {"Content-Security-Policy": "sandbox allow-scripts allow-downloads", "X-Content-Type-Options": "nosniff"}
    return FileResponse(folder / "report", media_type="text/html", headers=headers)


async def crate(call: Call, gather: Gatherer, work_id: str, folder: Path) -> FileResponse:
    await _write(call, gather, work_id, "crate", folder / "crate")
    return FileResponse(folder / "crate", media_type="application/zip", filename=f"{work_id}.crate.zip")


async def _write(call: Call, gather: Gatherer, work_id: str, form: Any, path: Path) -> None:
    dossier = await to_thread.run_sync(gather, call.service, call.project, work_id)
    await call.running.files.ask(WriteDossier(dossier=dossier, form=form, path=path))
