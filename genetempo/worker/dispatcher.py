"""The loop that keeps work moving. Every API process runs one, and running several is safe."""

import threading
from typing import Protocol

from genetempo.services import queue
from genetempo.services.database import OUTAGES, cause
from genetempo.services.logs import log
from genetempo.services.service import Service

SWEEP_SECONDS = 1.0


class Workers(Protocol):
    def start(self) -> None: ...
    def wake(self, queued: int) -> None: ...
    def is_ready(self) -> bool: ...
    def stop(self) -> None: ...


class Dispatcher:
    """Wakes workers when a job arrives. Each second it wakes them again, for whatever is still queued."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self.workers = _workers(service)
        self._called, self._stopping = threading.Event(), False
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        self.workers.start()
        self._thread.start()

    def wake(self) -> None:
        """Returns at once, so that a broker in trouble never holds up a request."""
        self._called.set()

    def stop(self) -> None:
        self._stopping = True
        self._called.set()
        self._thread.join()
        self.workers.stop()

    def _run(self) -> None:
        while not self._stopping:
            try:
                if queued := queue.count_queued(self._service):
                    self.workers.wake(queued)
            except OUTAGES as outage:
                log.warning("The database is unavailable: %s", cause(outage))
            except Exception:
                log.exception("A sweep failed.")
            self._called.wait(SWEEP_SECONDS)
            self._called.clear()


def _workers(service: Service) -> Workers:
    if service.settings.broker_url:
        from genetempo.worker.cluster import Broker

        return Broker(service)
    from genetempo.worker.embedded import Slots

    return Slots(service)
