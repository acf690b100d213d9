"""The chores of a service that is left running. Every API process does them, and doing them twice is harmless."""

import math
import threading
import time
from collections.abc import Callable

from genetempo.services import idempotency, pipelines, queue, storage, webhooks
from genetempo.services.database import OUTAGES, now
from genetempo.services.errors import StoreUnavailableError
from genetempo.services.logs import log
from genetempo.services.service import Service

_HOUR = 3600


def _move_pipelines_on(service: Service) -> None:
    for pipeline_id in pipelines.overdue(service):
        _attempt(pipelines.advance, service, pipeline_id)


def _evict_frozen(service: Service) -> None:
    if service.database.evict_frozen():
        log.warning("A process fell silent inside a transaction, which was undone.")


class _Reaper:
    """Workers cannot renew their leases while the database is away. So after any gap, they get one lease to do it."""

    def __init__(self) -> None:
        self._answered_at = self._reap_from = -math.inf

    def reap(self, service: Service) -> None:
        lease = service.settings.lease_seconds
        with service.database.read() as session:
            now(session)
        earlier, self._answered_at = self._answered_at, time.monotonic()
        if self._answered_at - earlier > lease / 2:
            self._reap_from = self._answered_at + lease
        if self._answered_at >= self._reap_from:
            queue.reap(service)


_SECONDS_BETWEEN: dict[Callable[[Service], None], float] = {
    _evict_frozen: 1,
    _move_pipelines_on: 1,
    storage.free_unused: 1,
    storage.find_orphans: _HOUR,
    idempotency.forget_old: _HOUR,
    webhooks.forget_old: _HOUR,
}


class Janitor:
    """A thread for each chore, so that listing a large store holds up no pipeline."""

    def __init__(self, service: Service) -> None:
        self._service, self._stopping = service, threading.Event()
        chores = _SECONDS_BETWEEN | {_Reaper().reap: 0.5}
        self._threads = [threading.Thread(target=self._repeat, args=item, daemon=True) for item in chores.items()]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        deadline = time.monotonic() + 2
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _repeat(self, chore: Callable[[Service], None], seconds: float) -> None:
        while not self._stopping.is_set():
            _attempt(chore, self._service)
            self._stopping.wait(seconds)


def _attempt(chore: Callable[..., None], *arguments: object) -> None:
    try:
        chore(*arguments)
    except (*OUTAGES, StoreUnavailableError):  # the log has these already
        pass
    except Exception:
        log.exception("A chore failed.", extra={"chore": chore.__name__})
