"""A warm compute process, seen from its supervisor.

Kernels cannot be interrupted, so cancelling and limits mean killing. The process is reused because importing the
science and loading its kernels takes over a second. Requests and answers are lines of JSON on its standard streams.
An empty line says that it has begun a task.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any, Literal

import psutil
from pydantic import BaseModel
from pydantic_core import to_json

from genetempo.services import logs
from genetempo.services.settings import Settings
from genetempo.services.tasks import Failure

_POLL_SECONDS = 0.05
_TOLD_TO_END = (-signal.SIGTERM, -signal.SIGINT)
# A slot is one core. Two processes with two BLAS threads each ran dozens of times slower on busy cores.
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "GENETEMPO_THREADS"), "1")


class CrashedError(Exception):
    """The process died."""


class DisturbedError(CrashedError):
    """It was plainly not the task's doing: the process had not begun, was told to end, or was suspended."""


class AbandonedError(Exception):
    """The answer is no longer wanted."""


class ComputeProcess:
    """Starts on first use, and again after it was killed. One thread uses it at a time."""

    def __init__(self, settings: Settings, role: Literal["jobs", "files"]) -> None:
        self._settings, self._role = settings, role
        self._process: subprocess.Popen[bytes] | None = None
        self._answers: SimpleQueue[bytes] = SimpleQueue()

    def start(self) -> "subprocess.Popen[bytes]":
        if self._process is None or self._process.poll() is not None:
            self.stop()
            # It gets no secrets, and does not import from the folder that the service was started in.
            environment = {name: value for name, value in os.environ.items() if not name.startswith("GENETEMPO_")}
            arguments = self._settings.store, self._role, str(self._settings.max_memory_bytes)
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "genetempo.worker.compute", *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=environment | _ONE_THREAD | ({"POLARS_MAX_THREADS": "1"} if self._role == "jobs" else {}),
                start_new_session=True,  # Ctrl-C is for the supervisor
            )
            self._answers = SimpleQueue()
            threading.Thread(target=_forward, args=(self._process.stdout, self._answers), daemon=True).start()
        return self._process

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.kill()
            process.wait()
            with suppress(OSError):
                process.stdin.close()  # type: ignore[union-attr]

    def ask(self, task: BaseModel, seconds: float, is_wanted: Callable[[], bool] = lambda: True) -> Any | Failure:
        """The task's answer as JSON values, or why there is none. `is_wanted` is asked often meanwhile."""
        process, deadline = self.start(), time.monotonic() + seconds
        assert process.stdin is not None
        with suppress(OSError):  # a dead process shows as an empty answer
            process.stdin.write(to_json((logs.ids(), task)) + b"\n")
            process.stdin.flush()
        begun, awake_at = False, time.monotonic()
        while (failure := self._past_limit(process, deadline)) is None:
            try:
                line = self._answers.get(timeout=_POLL_SECONDS)
            except Empty:
                if not is_wanted():
                    self.stop()
                    raise AbandonedError from None
                if not _is_suspended(process):
                    awake_at = time.monotonic()
                elif time.monotonic() - awake_at > self._settings.lease_seconds:
                    self.stop()
                    raise DisturbedError("The compute process was suspended.") from None
                continue
            if line == b"\n":
                begun = True
                continue
            if not line.endswith(b"\n"):
                self.stop()
                error = CrashedError if begun and process.returncode not in _TOLD_TO_END else DisturbedError
                raise error(f"The compute process ended with status {process.returncode}.")
            answer = json.loads(line)
            return Failure(**answer["failure"]) if "failure" in answer else answer["value"]
        self.stop()
        return failure

    def _past_limit(self, process: "subprocess.Popen[bytes]", deadline: float) -> Failure | None:
        if time.monotonic() > deadline:
            setting = "GENETEMPO_MAX_JOB_SECONDS" if self._role == "jobs" else "GENETEMPO_MAX_READ_SECONDS"
            return Failure(
                code="time_limit", message=f"This ran past its time limit. Make it smaller, or raise {setting}."
            )
        with suppress(psutil.Error):
            if psutil.Process(process.pid).memory_info().rss > (limit := self._settings.max_memory_bytes):
                message = (
                    f"This needed over {limit / 1e9:.2g} GB. Make it smaller, or raise GENETEMPO_MAX_MEMORY_BYTES."
                )
                return Failure(code="memory_limit", message=message)
        return None


def _is_suspended(process: "subprocess.Popen[bytes]") -> bool:
    with suppress(psutil.Error):
        return psutil.Process(process.pid).status() == psutil.STATUS_STOPPED
    return False


def _forward(stream: IO[bytes], answers: SimpleQueue[bytes]) -> None:
    with stream:
        for line in stream:
            answers.put(line)
    answers.put(b"")
