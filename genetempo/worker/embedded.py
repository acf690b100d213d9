"""Embedded mode: runners on threads of the API's process."""

import threading

from filelock import FileLock, Timeout

from genetempo.core.errors import InputError
from genetempo.services import queue
from genetempo.services.logs import log
from genetempo.services.service import Service
from genetempo.worker.runner import Runner

_WARM_SLOTS = 4  # on a large machine, the other processes start when there is work for them


class Slots:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._runners = [Runner(service) for _ in range(service.settings.threads)]
        self._calls = [threading.Event() for _ in self._runners]
        self._busy = [False] * len(self._runners)
        self._threads = [threading.Thread(target=self._work, args=(n,), daemon=True) for n in range(len(self._runners))]
        self._lock = FileLock(f"{service.database.engine.url.database}.lock", thread_local=False)

    def start(self) -> None:
        database = self._service.database
        if database.is_sqlite:
            try:
                self._lock.acquire(timeout=0)
            except Timeout:
                message = (
                    f"Another genetempo is serving {database.engine.url.database}. Stop it, or set GENETEMPO_DATA_DIR."
                )
                raise InputError("data_dir_in_use", message) from None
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
        for runner, call in zip(self._runners, self._calls, strict=True):
            runner.stopping.set()
            call.set()
        for thread in self._threads:
            thread.join()
        self._lock.release()

    def _work(self, number: int) -> None:
        runner, call = self._runners[number], self._calls[number]

        def on_claim() -> None:
            self._busy[number] = True
            self.wake()

        while not runner.stopping.is_set():
            call.clear()
            try:
                worked = runner.run_next(on_claim)
            except Exception:
                log.exception("A slot failed. Its unit returns to the queue when the lease ends.")
                worked = False
            self._busy[number] = False
            if not worked:
                call.wait()
        runner.process.stop()
