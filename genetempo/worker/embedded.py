"""Embedded mode: runners on threads of the API's process."""

import threading
from contextlib import ExitStack

from genetempo.services import queue
from genetempo.services.service import Service
from genetempo.worker.runner import Runner

_WARM_SLOTS = 4  # on a large machine, the other processes start when there is work for them


class Slots:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._stopping, self._owning = threading.Event(), ExitStack()
        self._runners = [Runner(service, self._stopping.is_set) for _ in range(service.settings.threads)]
        self._calls = [threading.Event() for _ in self._runners]
        self._busy = [False] * len(self._runners)
        self._threads = [threading.Thread(target=self._work, args=(n,), daemon=True) for n in range(len(self._runners))]

    def start(self) -> None:
        database = self._service.database
        if database.is_sqlite:
            self._owning.enter_context(database.alone())
        self._service.migrate()
        if database.is_sqlite:
            queue.reap(self._service, everything=True)
        for runner in self._runners[:_WARM_SLOTS]:
            runner.process.start()
        for thread in self._threads:
            thread.start()

    def wake(self, queued: int = 1) -> None:
        """Call the first idle slot, whose kernels are warmest. A slot that finds work calls the next."""
        if False in (busy := list(self._busy)):
            self._calls[busy.index(False)].set()

    def is_ready(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    def stop(self) -> None:
        self._stopping.set()
        for call in self._calls:
            call.set()
        for thread in self._threads:
            thread.join()
        self._owning.close()

    def _work(self, number: int) -> None:
        runner, call = self._runners[number], self._calls[number]

        def on_claim() -> None:
            self._busy[number] = True
            self.wake()

        while not self._stopping.is_set():
            worked = runner.run_next(on_claim)
            self._busy[number] = False
            if not worked:
                call.wait()
                call.clear()
        runner.process.stop()
