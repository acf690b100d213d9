"""How long large reports take to build, how large they are, and what building them does to jobs and status calls."""

import statistics
import threading
import time
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import genetempo
from benchmarks.clocks import cpu_seconds, median_seconds
from genetempo.reports import report_html
from tests.builders import sets_of
from tests.reports.pages import partition, random_network, section
from tests.service.servers import Stack


def genome(n_genes, n_modules, name=""):
    expression, modules = partition(n_genes, n_modules)
    terms = {f"GO:{j:07}": expression.genes[j * 4 % n_genes :][: 20 + j % 200] for j in range(5000)}
    enrichment = genetempo.enrich(modules, sets_of(terms)).enrichment
    return section({"modules": modules, "enrichment": enrichment}, {"expression": expression}, name)


def in_library():
    cases = {
        "20,000 genes in 300 modules, with enrichment": lambda: [genome(20_000, 300)],
        "200,000 genes in 3,000 modules, with enrichment": lambda: [genome(200_000, 3000)],
        "1,000,000 edges": lambda: [section({"network": random_network(20_000, 1_000_000)})],
        "10,000,000 edges": lambda: [section({"network": random_network(20_000, 10_000_000)})],
        "a matrix of 60,000 x 200": lambda: [section({"expression": partition(60_000, 10, 200)[0]})],
        "a study of 40 steps, each of 20,000 genes": lambda: [
            section({"modules": modules}, {"expression": expression}, f"step {seed}")
            for seed in range(40)
            for expression, modules in [partition(20_000, 300, seed=seed)]
        ],
    }
    for name, make in cases.items():
        build = partial(report_html, make())
        print(f"{name}: {cpu_seconds(build, 1):.2f} CPU s, {len(build().encode()) / 1e6:.2f} MB", flush=True)


def in_service(folder):
    """Latency while another client asks for a large report without pause, beside that of an idle service."""
    genetempo.write(partition(20_000, 300)[0], folder / "course.gt")
    with Stack(folder, plugins=False) as stack:
        course = stack.upload("expression", folder / "course.gt")["id"]
        job, seeds = stack.run("kmeans", {"expression": course}, k=300)["id"], count()

        def report():
            return stack.http.get(f"/v1/jobs/{job}/report").raise_for_status().content

        def latencies():
            status = median_seconds(partial(stack.job, job), 200)
            small = median_seconds(lambda: stack.run("simulate_modules", seed=next(seeds)), 20)
            return f"status call {1000 * status:.1f} ms, small job {1000 * small:.0f} ms"

        started = time.perf_counter()
        size = len(report())
        print(f"first report over HTTP: {time.perf_counter() - started:.2f} s, {size / 1e6:.2f} MB")
        print(f"idle: {latencies()}")
        stop, seconds = threading.Event(), []

        def keep_asking():
            while not stop.is_set():
                seconds.append(median_seconds(report, 1))

        (asking := threading.Thread(target=keep_asking)).start()
        try:
            print(f"while reports are built: {latencies()}")
        finally:
            stop.set()
            asking.join()
        print(f"each of those reports: {statistics.median(seconds):.2f} s")


if __name__ == "__main__":
    in_library()
    with TemporaryDirectory() as temporary:
        in_service(Path(temporary))
