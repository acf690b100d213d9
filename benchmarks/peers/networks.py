"""minepy with dtaidistance, R's WGCNA and netrd. Each but dtaidistance runs in a process of its own."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.peers import Peer
from genetempo.core.networks.recipe import Recipe
from genetempo.core.preparation.correlation import z_scores
from genetempo.core.sharded import available_threads

_MINEPY = """
import sys, time, minepy, numpy
values, seconds = numpy.loadtxt(sys.argv[1]), []
for _ in range(3):
    started = time.process_time()
    mic = minepy.pstats(values, alpha=0.6, c=15, est="mic_approx")[0]
    seconds.append(time.process_time() - started)
print(sorted(seconds)[1])
numpy.savetxt(sys.argv[2], mic)
"""
_MINEPY_ON_CORES = """
import multiprocessing, sys, time, minepy, numpy
values = numpy.loadtxt(sys.argv[1])
def row(at):
    return minepy.cstats(values[at : at + 1], values[at + 1 :], alpha=0.6, c=15, est="mic_approx")[0].max()
with multiprocessing.get_context("fork").Pool(%d) as pool:
    started = time.perf_counter()
    best = pool.map(row, range(len(values) - 1), chunksize=1)
print(time.perf_counter() - started)
numpy.savetxt(sys.argv[2], best)
"""
# netrd takes networkx graphs and at once turns them into matrices. It is given those, so no conversion is timed.
_NETRD = """
import sys, time, netrd, networkx, numpy
class Graph(networkx.Graph):
    def __init__(self, values):
        super().__init__()
        self.add_nodes_from(range(len(values)))
        self.weights = numpy.abs(numpy.corrcoef(values)) ** %d * (1 - numpy.eye(len(values)))
networkx.to_numpy_array = lambda graph, **_: graph.weights
graphs = [Graph(values) for values in numpy.split(numpy.loadtxt(sys.argv[1]), 2)]
started = time.perf_counter()
him = netrd.distance.HammingIpsenMikhailov().dist(*graphs)
print(time.perf_counter() - started)
numpy.savetxt(sys.argv[2], [him])
"""
_WGCNA = """
suppressMessages(library(WGCNA))
paths <- commandArgs(TRUE)
x <- t(as.matrix(read.table(paths[1])))
invisible(capture.output(seconds <- system.time({ %s })))
cat(sum(seconds[c(%s)]))
write.table(found, paths[2], row.names = FALSE, col.names = FALSE)
"""
TOM = "found <- TOMsimilarity(adjacency(x, power = 6), verbose = 0)[1, ]"
BLOCKWISE = """
found <- blockwiseModules(x, power = %d, maxBlockSize = ncol(x), numericLabels = TRUE, TOMType = "unsigned")$colors
"""
CPU, WALL = "'user.self', 'sys.self'", "'elapsed'"
TREE_CUT = """
d <- 1 - TOMsimilarity(adjacency(x, power = 6), verbose = 0)
tree <- hclust(as.dist(d), "average")
found <- cutreeDynamic(tree, distM = d, deepSplit = %d, pamRespectsDendro = %s, minClusterSize = 20)
"""


def _run(command, values, advice):
    with TemporaryDirectory() as folder:
        given, found = Path(folder, "given"), Path(folder, "found")
        np.savetxt(given, values)
        try:
            seconds = float(subprocess.run([*command, given, found], capture_output=True, check=True).stdout)
        except (OSError, subprocess.CalledProcessError):
            sys.exit(advice)
        return np.loadtxt(found), seconds


def minepy(values, script=_MINEPY):
    """The MIC of each pair of rows, and its CPU seconds."""
    advice = "This needs minepy (conda-forge, with Python 3.10). Set MINEPY_PYTHON to its python."
    return _run([os.environ.get("MINEPY_PYTHON", "python3.10"), "-c", script], values, advice)


def wgcna(values, code, clock=CPU):
    """What the R `code` assigns to `found`, and its seconds."""
    advice = "This needs R with WGCNA (Debian: r-cran-wgcna). Set WGCNA_RSCRIPT to its Rscript."
    return _run([os.environ.get("WGCNA_RSCRIPT", "Rscript"), "-e", _WGCNA % (code, clock)], values, advice)


def _similarities(inputs, _):
    """MIC and DTW of all pairs, with no lags, power or test."""
    from dtaidistance import dtw

    values, started = inputs["expression"].values, time.perf_counter()
    dtw.distance_matrix_fast(z_scores(values), compact=True)
    return time.perf_counter() - started + minepy(values, _MINEPY_ON_CORES % available_threads())[1]


def _modules(inputs, _):
    network = inputs["network"]
    return wgcna(network.profiles, BLOCKWISE % Recipe.parse(network.recipe).power, WALL)[1]


def _distance(inputs, _):
    networks = inputs["networks"]
    script = _NETRD % max(Recipe.parse(network.recipe).power for network in networks)
    advice = "This needs netrd (PyPI). Set NETRD_PYTHON to a python that has it."
    command = [os.environ.get("NETRD_PYTHON", sys.executable), "-c", script]
    return _run(command, np.vstack([network.profiles for network in networks]), advice)[1]


PEERS = {
    "coexpression": Peer("minepy and dtaidistance", _similarities),
    "network_modules": Peer("WGCNA in one block", _modules),
    "network_distance": Peer("netrd", _distance),
}
