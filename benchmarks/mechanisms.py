"""The speed of the group LASSO beside skglm, of its whole protocol, and of the subnetworks through the API.

Name parts to run only those: path, protocol, subnetworks.
"""

import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

import genetempo
from benchmarks.clocks import calibration_product, cpu_seconds
from benchmarks.peers.mechanisms import skglm_path
from genetempo.core.mechanisms.group_lasso import compress, solve_path, tiled
from genetempo.core.mechanisms.validation import FRACTIONS
from tests.core.mechanisms.studies import PAPER, as_study, influenza_files, reference_case
from tests.service.servers import Stack


def our_path(x, y):
    narrow, basis = compress(y)
    return solve_path(tiled(x), narrow, FRACTIONS).weights @ basis


def path(_):
    for genes in (50, 1500):
        _, x, y = reference_case(genes)
        skglm_path(x[:, :50], y[:, :5])  # compiles it
        started = time.process_time()
        skglm_path(x, y)
        theirs, ours = time.process_time() - started, cpu_seconds(partial(our_path, x, y), 9)
        print(f"path, {genes} genes: {1000 * ours:.1f} ms, skglm {theirs:.2f} s ({theirs / ours:.0f}x)")


def protocol(product):
    _, x, y = reference_case()
    study = as_study(x.T, [y.T], conditions=1, times=len(x))
    for name, params in (("defaults", {}), ("the paper's settings", PAPER)):
        seconds = cpu_seconds(partial(genetempo.protein_regulators, *study, **params, threads=1), 1)
        print(f"the whole protocol in 10 folds, {name}: {seconds:.2f} s ({seconds / product:.1f} products)")
    few = as_study(x.T, [y.T[:5]], conditions=1, times=len(x))
    seconds = cpu_seconds(partial(genetempo.protein_regulators, *few, method="lasso", threads=1), 1)
    print(f"the same for the per-gene LASSO: {seconds / 5:.2f} s a gene")


def subnetworks(product):
    with TemporaryDirectory() as folder, Stack(Path(folder), plugins=False) as stack:

        def busy():
            return sum(sum(process.cpu_times()[:2]) for process in stack.api.family())

        ids = {name: stack.upload(*file)["id"] for name, file in influenza_files().items()}
        for seed, name in enumerate(("first job", "second job")):
            started, before = time.perf_counter(), busy()
            stack.run("physical_subnetworks", ids, seed=seed)
            wall, cpu = time.perf_counter() - started, busy() - before
            print(f"25 modules, API, {name}: {wall:.2f} s ({wall / product:.1f} products), {cpu:.2f} s of CPU")


if __name__ == "__main__":
    unit = calibration_product()
    print(f"calibration product: {unit:.3f} s")
    with threadpool_limits(1):
        for part in (path, protocol, subnetworks):
            if part.__name__ in (sys.argv[1:] or [part.__name__]):
                part(unit)
