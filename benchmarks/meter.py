"""Wall time and peak memory of work in other processes, and tables to print them in."""

import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from tests.service.servers import clean_environment


class Reading(NamedTuple):
    seconds: float
    peak_bytes: float

    def __str__(self):
        return f"{self.seconds:.3g} s, {self.peak_bytes / 1e6:,.0f} MB"


def command(*words, **environment):
    """A command's reading, and what it printed."""
    with tempfile.TemporaryFile() as printed, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        child = subprocess.Popen(
            list(map(str, words)), stdout=printed, stderr=errors, env=clean_environment() | environment
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - started, status
        printed.seek(0), errors.seek(0)
        if status:
            raise RuntimeError(errors.read().decode()[-2000:])
        return Reading(seconds, 1024 * usage.ru_maxrss), printed.read().decode()


def in_service(stack, work):
    """The reading of `work`, with the peak of the service's largest process meanwhile; and its result. Needs Linux."""
    for process in stack.api.family():
        Path(f"/proc/{process.pid}/clear_refs").write_text("5")
    started = time.perf_counter()
    result = work()
    seconds = time.perf_counter() - started
    lines = (
        line for process in stack.api.family() for line in Path(f"/proc/{process.pid}/status").read_text().splitlines()
    )
    return Reading(seconds, max(1024 * int(line.split()[1]) for line in lines if line.startswith("VmHWM"))), result


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))
