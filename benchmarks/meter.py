"""Wall time and peak memory of work in other processes, and tables to print them in."""

import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from tests.service.servers import clean_environment


class Reading(NamedTuple):
    seconds: float
    peak_bytes: float

    def __str__(self):
        return f"{self.seconds:.3g} s, {self.peak_bytes / 1e6:,.0f} MB"


# A child starts with its parent's peak, so a small process must be the parent.
_LAUNCH = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", time.perf_counter() - started, 1024 * usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def command(*words, **environment):
    """A command's reading, and what it printed."""
    launch = [sys.executable, "-S", "-c", _LAUNCH, *map(str, words)]
    done = subprocess.run(launch, capture_output=True, text=True, env=clean_environment() | environment)
    if done.returncode:
        failure = subprocess.CalledProcessError(done.returncode, words, stderr=done.stderr or "it died")
        failure.add_note(done.stderr[-2000:])
        raise failure
    printed, _, reading = done.stdout.rstrip().rpartition("\n")
    return Reading(*map(float, reading.split())), printed


def in_service(stack, work):
    """The reading of `work`, with the peak of the service's largest process meanwhile; and its result. Needs Linux."""
    family = {process for own in (stack.api, stack.worker) for process in own.family()}
    for process in family:
        Path(f"/proc/{process.pid}/clear_refs").write_text("5")
    started = time.perf_counter()
    result = work()
    seconds = time.perf_counter() - started
    lines = (line for process in family for line in Path(f"/proc/{process.pid}/status").read_text().splitlines())
    return Reading(seconds, max(1024 * int(line.split()[1]) for line in lines if line.startswith("VmHWM"))), result


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))
