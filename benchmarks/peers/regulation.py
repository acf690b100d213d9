"""The authors' MERLIN, and dynGENIE3.

MERLIN names the program (Roy-lab/merlin-p, compiled with -O2), and DYNGENIE3 the folder that holds dynGENIE3.py
(vahuynh/dynGENIE3).
"""

import contextlib
import io
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.peers import Peer
from genetempo.core.preparation.series import sample_profiles
from genetempo.core.sharded import available_threads


def _named(variable, holding):
    return os.environ.get(variable) or sys.exit(f"Set {variable} to {holding}.")


def authors_merlin(genes, values, regulators, partition=None):
    """The edges of one run. Without a partition, it starts from a random one."""
    program = _named("MERLIN", "the program of Roy-lab/merlin-p")
    with TemporaryDirectory() as name:
        folder, command = Path(name), [program, "-d", "values", "-l", "regulators", "-o", "."]
        write = partial(pl.DataFrame.write_csv, separator="\t", include_header=False)
        write(pl.DataFrame(values.T, genes.to_list(), orient="row"), folder / "values", include_header=True)
        write(regulators.genes.to_frame(), folder / "regulators")
        if partition is not None:
            write(pl.DataFrame([partition.genes[partition.members], pl.Series(partition.owners)]), folder / "modules")
            command += ["-c", "modules"]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        lines = next(folder.glob("fold0/prediction*")).read_text().splitlines()
    return {tuple(line.split()[:2]) for line in lines}


def dyngenie3(expression, **options):
    """Regulators x targets, at its defaults."""
    sys.path.append(_named("DYNGENIE3", "the folder of dynGENIE3.py, from vahuynh/dynGENIE3"))
    course = sample_profiles(expression)
    series = [course.values[:, part].T for part in course.series]
    times = [course.points["time"][part].to_numpy() for part in course.series]
    with contextlib.redirect_stdout(io.StringIO()):
        return import_module("dynGENIE3").dynGENIE3(series, times, gene_names=course.genes.to_list(), **options)[0]


def _merlin(inputs, params):
    """The paper's protocol: runs on 90% of the samples, and as many on shuffled genes."""
    expression, rng = inputs["expression"], np.random.default_rng(0)
    samples = expression.values.shape[1]
    subsamples = [
        values[:, rng.permutation(samples)[: samples * 9 // 10]]
        for values in (expression.values, rng.permuted(expression.values, axis=1))
        for _ in range(params.get("runs", 40))
    ]
    started = time.perf_counter()
    with ThreadPoolExecutor(available_threads()) as pool:
        list(pool.map(partial(authors_merlin, expression.genes, regulators=inputs["regulators"]), subsamples))
    return time.perf_counter() - started


def _dynamic_network(inputs, _):
    started = time.perf_counter()
    dyngenie3(inputs["expression"], regulators=inputs["regulators"].genes.to_list(), nthreads=available_threads())
    return time.perf_counter() - started


PEERS = {
    "merlin": Peer("the authors' C++", _merlin),
    "dynamic_network": Peer("dynGENIE3, without a null", _dynamic_network),
}
