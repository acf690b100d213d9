"""A sharded job on one Celery worker and on two, and how long a cancel takes inside a kernel. Needs two idle cores."""

import statistics
import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from genetempo.data import YEAST_COURSE, YEAST_GO
from tests.service.conftest import Signals
from tests.service.servers import Postgres, Stack, is_alive, until


def speed_up(folder, postgres):
    with Stack(folder, postgres, plugins=False, workers=2, threads=1) as stack:
        yeast = {"expression": stack.upload("expression", YEAST_COURSE)["id"]}
        go = {"gene_sets": stack.upload("gene_sets", YEAST_GO)["id"]}
        planted = stack.run("simulate_modules", n_genes=20_000, n_times=23, n_modules=100)["outputs"]
        small = stack.run("simulate_modules", n_genes=3000, n_times=20)["outputs"]
        jobs = {
            "ectdisa, 100 sets": ("ectdisa", {name: planted[name] for name in ("expression", "gene_sets")}, {}),
            "ectdisa, yeast, 999 permutations": ("ectdisa", yeast | go, {"permutations": 999}),
            "coexpression, 3,000 x 20": ("coexpression", {"expression": small["expression"]}, {}),
            "coexpression, yeast": ("coexpression", yeast, {}),
        }

        def measure(name):
            algorithm, inputs, params = jobs[name]
            work = partial(stack.run, algorithm, inputs, **params)
            digests, started = stack.digests(work()), time.perf_counter()
            work()
            return digests, time.perf_counter() - started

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
