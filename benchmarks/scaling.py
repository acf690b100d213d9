"""A sharded job on one Celery worker and on two, and how long a cancel takes inside a kernel. Needs two idle cores."""

import statistics
import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.peers import median_seconds
from tests.service.conftest import Signals
from tests.service.servers import Postgres, Stack, is_alive, until


def speed_up(folder, postgres):
    with Stack(folder, postgres, plugins=False, workers=2, threads=1) as stack:
        large = stack.run("simulate_modules", n_genes=20_000, n_times=23, n_modules=100)["outputs"]
        small = stack.run("simulate_modules", n_genes=3000, n_times=20)["outputs"]
        jobs = {
            "ectdisa": {name: large[name] for name in ("expression", "gene_sets")},
            "coexpression": {"expression": small["expression"]},
        }

        def measure(name):
            return stack.digests(stack.run(name, jobs[name])), median_seconds(partial(stack.run, name, jobs[name]))

        on_two = {name: measure(name) for name in jobs}
        stack.workers[1].terminate()
        for name, (digests, two) in on_two.items():
            alone, one = measure(name)
            same = "the same" if alone == digests else "DIFFERENT"
            print(f"{name}: one worker {one:.2f} s, two {two:.2f} s, {one / two:.2f}x, {same} digests", flush=True)


def seconds_to_cancel(stack, signals, count):
    """From the request until the kernel's process is gone. The pauses fall all over the heartbeat."""
    job_id = stack.submit("misbehave", how="spin", folder=signals.folder)
    pid = signals.started(count)
    time.sleep(count / 20)
    started = time.perf_counter()
    stack.http.post(f"/v1/jobs/{job_id}/cancel").raise_for_status()
    until(lambda: not is_alive(pid))
    return time.perf_counter() - started


def main(folder):
    for mode, server in (("embedded", nullcontext), ("cluster", Postgres)):
        (own := folder / mode).mkdir()
        with server() as postgres:
            with Stack(own, postgres, threads=1) as stack:
                seconds = [seconds_to_cancel(stack, Signals(own), count) for count in range(1, 11)]
            print(f"cancel, {mode}: median {statistics.median(seconds):.2f} s, worst {max(seconds):.2f} s", flush=True)
            if postgres:
                speed_up(folder, postgres)


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
