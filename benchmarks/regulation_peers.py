"""`merlin` and `dynamic_network` beside their peers, in CPU time on one thread.

MERLIN names the authors' program (Roy-lab/merlin-p, compiled with -O2), and DYNGENIE3 the folder that holds
dynGENIE3.py (vahuynh/dynGENIE3). A peer that is not named is left out. Each takes minutes.
"""

import contextlib
import io
import os
import resource
import subprocess
import sys
import time
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import genetempo
from benchmarks.peers import calibration_product, cpu_seconds
from genetempo.core.preparation.series import sample_profiles
from tests.core.regulation import authors
from tests.core.regulation.planted import aupr, dream4, jaccard, network_from_matrix, pairs


def authors_merlin(program, request):
    """Its edges and seconds."""
    expression, partition = request["expression"], request["initial_modules"]
    with TemporaryDirectory() as name:
        folder = Path(name)
        write = partial(pl.DataFrame.write_csv, separator="\t", include_header=False)
        write(pl.DataFrame(expression.values.T, expression.genes.to_list()), folder / "values", include_header=True)
        write(request["regulators"].genes.to_frame(), folder / "regulators")
        write(pl.DataFrame([partition.genes[partition.members], pl.Series(partition.owners)]), folder / "modules")
        command = [program, "-d", "values", "-l", "regulators", "-c", "modules", "-o", "."]
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        lines = next(folder.glob("fold0/prediction*")).read_text().splitlines()
    return {tuple(line.split()[:2]) for line in lines}, seconds


def dyngenie3(folder, expression):
    """Its network and seconds, at its defaults."""
    sys.path.append(folder)
    course, started = sample_profiles(expression), time.process_time()
    series = [course.values[:, part].T for part in course.series]
    times = [course.points["time"][part].to_numpy() for part in course.series]
    with contextlib.redirect_stdout(io.StringIO()):
        weights = import_module("dynGENIE3").dynGENIE3(series, times)[0]
    return network_from_matrix(np.nan_to_num(weights), course.genes), time.process_time() - started


def main():
    print(f"calibration product: {calibration_product():.3f} s")
    request = authors.request("yeast-2000x50")
    ours = cpu_seconds(partial(genetempo.merlin, **request), 5)
    print(f"merlin, one run on 2,000 genes x 50 samples: {ours:.3f} s", flush=True)
    if program := os.environ.get("MERLIN"):
        edges, seconds = authors_merlin(program, request)
        agreement = jaccard(edges, pairs(genetempo.merlin(**request).network))
        print(f"  the authors' C++: {seconds:.1f} s, {seconds / ours:.0f}x as long; edge Jaccard {agreement:.3f}")
    expression, truth = dream4(1)
    ours = cpu_seconds(partial(genetempo.dynamic_network, expression), 5)
    area = aupr(genetempo.dynamic_network(expression).network, truth)
    print(f"dynamic_network on DREAM4 network 1: {ours:.3f} s, AUPR {area:.3f}", flush=True)
    if folder := os.environ.get("DYNGENIE3"):
        network, seconds = dyngenie3(folder, expression)
        print(f"  dynGENIE3: {seconds:.1f} s, {seconds / ours:.0f}x as long; AUPR {aupr(network, truth):.3f}")


if __name__ == "__main__":
    main()
