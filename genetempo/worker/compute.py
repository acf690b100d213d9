"""The compute process: it answers one task at a time, and reaches the blob store but never the database."""

import gc
import os
import sys
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Annotated, Any

from pydantic import Field, TypeAdapter
from pydantic_core import to_json

from genetempo.core import catalogue
from genetempo.core.errors import InputError
from genetempo.services import disks, logs
from genetempo.services.blobs import BlobStore
from genetempo.services.errors import INTERNAL_ERROR
from genetempo.services.logs import log
from genetempo.services.tasks import Advance, Failure, RunParts
from genetempo.worker.files import Export, Files, ReadFiles, ReadRows, WriteDossier
from genetempo.worker.stages import Stages

_IDLE_SECONDS = 10
Task = RunParts | Advance | ReadFiles | Export | ReadRows | WriteDossier
_REQUEST = TypeAdapter[Any](tuple[dict[str, str], Annotated[Task, Field(discriminator="task")]])


def main(store_url: str, role: str, memory_limit: str) -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not land among the answers
    logs.start()
    tasks: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(tasks,), daemon=True).start()
    blobs = BlobStore(store_url)
    if role == "jobs":
        _prepare_for_jobs()
    gc.freeze()  # or each full collection walks all that was imported
    handlers = _handlers(blobs, int(memory_limit))
    while True:
        try:
            ids, task = _REQUEST.validate_json(tasks.get(timeout=_IDLE_SECONDS))
        except Empty:
            handlers = _handlers(blobs, int(memory_limit))  # lets go of the last job's data
            continue
        _say(answers, b"")  # from here on, a death counts against the task
        with logs.about(**ids):
            try:
                answer = to_json({"value": handlers[type(task)](task)}, inf_nan_mode="null")
            except BaseException as fault:  # a panic in a Rust library is no Exception
                answer = to_json({"failure": _explain(fault)})
        _say(answers, answer)


def _prepare_for_jobs() -> None:
    """Before a job has to wait for it."""
    from genetempo.core.compiled import warm_up

    catalogue.algorithms()
    warm_up()


def _say(answers: IO[bytes], line: bytes) -> None:
    answers.write(line + b"\n")
    answers.flush()


def _handlers(blobs: BlobStore, memory_limit: int) -> dict[type, Any]:
    stages, files = Stages(blobs, memory_limit), Files(blobs)
    return {
        RunParts: stages.run_parts,
        Advance: stages.advance,
        ReadFiles: files.read,
        Export: files.export,
        ReadRows: files.rows,
        WriteDossier: files.write_dossier,
    }


def _listen(tasks: SimpleQueue[bytes]) -> None:
    """Pass tasks on, and exit when the supervisor is gone. Kernels release the GIL, so this works inside one."""
    with suppress(OSError):
        for line in sys.stdin.buffer:
            tasks.put(line)
    os._exit(0)


def _explain(fault: BaseException) -> Failure:
    if isinstance(fault, InputError):
        return Failure(code=fault.code, message=fault.message, lines=list(fault.lines))
    if isinstance(fault, MemoryError):
        return Failure(code="memory_limit", message="This needed more memory than the machine has. Make it smaller.")
    log.error("A task failed.", exc_info=fault)
    if disks.is_full(fault):
        return Failure(code="disk_full", message=disks.MESSAGE)
    return Failure(code="internal_error", message=INTERNAL_ERROR)


if __name__ == "__main__":
    main(*sys.argv[1:])
