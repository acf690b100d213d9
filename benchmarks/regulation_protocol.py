"""MERLIN's whole protocol near the paper's size, through the API on two cores. Needs Linux, and a quiet machine."""

import re
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import genetempo
from benchmarks.clocks import calibration_product
from tests.builders import sets_of
from tests.core.regulation.planted import yeast_stress
from tests.service.servers import Stack

REGULATORS = 1396


def usage(stack):
    """The service's CPU seconds so far, and the peak memory of its largest process in GB."""
    family = stack.api.family()
    peaks = [int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{one.pid}/status").read_text())[1]) for one in family]
    return sum(sum(one.cpu_times()[:4]) for one in family), max(peaks) * 1024 / 1e9


def main(folder):
    expression, known = yeast_stress(samples="subset_50_samples.txt")
    others = expression.genes.filter(~expression.genes.is_in(known.genes.implode()))
    drawn = others[np.random.default_rng(0).permutation(len(others))[: REGULATORS - len(known.genes)]]
    genetempo.write(expression, folder / "expression.gt")
    genetempo.write(sets_of({"regulators": [*known.genes, *drawn]}), folder / "regulators.gmt")
    product = calibration_product()
    with Stack(folder, plugins=False) as stack:
        inputs = {
            "expression": stack.upload("expression", folder / "expression.gt")["id"],
            "regulators": stack.upload("gene_sets", folder / "regulators.gmt")["id"],
        }
        stack.run("merlin", inputs, runs=2, sweeps=2)  # compiles and loads the kernels
        (before, _), started = usage(stack), time.perf_counter()
        job = stack.submit("merlin", inputs)
        while stack.job(job, wait=30)["state"] in ("queued", "running"):
            pass
        seconds, (after, peak) = time.perf_counter() - started, usage(stack)
        print(*(note["message"] for note in stack.result(job)["notes"]), sep="\n")
    print(f"{seconds:.1f} s: {seconds / product:.0f} calibration products of {product:.3f} s")
    print(f"{after - before:.1f} CPU s in all: {(after - before) / product:.0f} products. Peak {peak:.2f} GB a process")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
