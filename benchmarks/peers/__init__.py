"""The tools that the module algorithms are compared with, and the clock."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

_ISA2 = """
paths <- commandArgs(TRUE)
x <- as.matrix(read.table(paths[1]))
set.seed(1)
cat(system.time(found <- isa2::isa(x))[["elapsed"]])
write.table(1 * t(found$rows != 0), paths[2], row.names = FALSE, col.names = FALSE)
"""


def isa2(values):
    """R's isa2 at its defaults: its modules x genes, and its seconds. RSCRIPT names an Rscript that has it."""
    with TemporaryDirectory() as folder:
        given, found = Path(folder, "given"), Path(folder, "found")
        np.savetxt(given, values)
        try:
            command = [os.environ.get("RSCRIPT", "Rscript"), "-e", _ISA2, given, found]
            seconds = float(subprocess.run(command, capture_output=True, check=True).stdout)
        except (OSError, subprocess.CalledProcessError):
            sys.exit("This needs R with isa2 (conda-forge: r-isa2). Set RSCRIPT to its Rscript.")
        return np.loadtxt(found, ndmin=2) > 0, seconds


def kmeans(values, ks):
    """The clusters of each k, pooled, as modules x genes."""
    labels = [KMeans(k, n_init=3, random_state=0).fit_predict(values) for k in ks]
    return np.vstack([found == np.arange(k)[:, None] for k, found in zip(ks, labels, strict=True)])


def median_seconds(work, repeats=3, clock=time.perf_counter):
    """After one call that is not counted."""
    seconds = []
    for _ in range(repeats + 1):
        started = clock()
        work()
        seconds.append(clock() - started)
    return statistics.median(seconds[1:])


def cpu_seconds(work, repeats=3):
    """As `median_seconds`, in this process's CPU time, which other programs hardly move."""
    return median_seconds(work, repeats, time.process_time)


def calibration_product():
    """The CPU time of one 2000 x 2000 float64 product on one thread: a unit that carries over between machines."""
    matrix = np.random.default_rng(0).random((2000, 2000))
    with threadpool_limits(1):
        return cpu_seconds(lambda: matrix @ matrix, 5)
