"""The API's own compute processes. Files are parsed and written there, so that none can stall or crash the API."""

from queue import LifoQueue
from typing import Any

from anyio import CapacityLimiter, to_thread
from pydantic import BaseModel

from genetempo.core.errors import InputError
from genetempo.services.settings import Settings
from genetempo.services.tasks import Failure
from genetempo.worker.process import ComputeProcess, CrashedError

_MOST = 3


class FileProcesses:
    def __init__(self, settings: Settings) -> None:
        self._seconds = settings.max_read_seconds
        self._all = [ComputeProcess(settings, "files") for _ in range(_MOST)]
        self._idle = LifoQueue[ComputeProcess]()  # the warm one first; the others start only under load
        for process in self._all:
            self._idle.put(process)
        self._turns = CapacityLimiter(_MOST)  # callers wait here, not in the threads that answer other requests

    def start(self) -> None:
        self._all[-1].start()

    def stop(self) -> None:
        for process in self._all:
            process.stop()

    async def ask(self, task: BaseModel) -> Any:
        return await to_thread.run_sync(self._ask, task, limiter=self._turns)

    def _ask(self, task: BaseModel) -> Any:
        process = self._idle.get()
        try:
            answer = process.ask(task, self._seconds)
        except CrashedError:
            raise InputError(
                "crashed", "The process handling this data died, most likely for lack of memory."
            ) from None
        finally:
            self._idle.put(process)
        if isinstance(answer, Failure):
            raise InputError(answer.code, answer.message, lines=answer.lines)
        return answer
