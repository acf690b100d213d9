"""R's isa2, scikit-learn's k-means and gseapy. isa2 does no enrichment and no calibration."""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.peers import Peer

_ISA2 = """
paths <- commandArgs(TRUE)
x <- as.matrix(read.table(paths[1]))
set.seed(1)
cat(system.time(found <- isa2::isa(x%s))[["elapsed"]])
write.table(1 * t(found$rows != 0), paths[2], row.names = FALSE, col.names = FALSE)
"""
ONE_PAIR = ", thr.row = 2, thr.col = 1"
"""`isa`'s thresholds. By default isa2 tries 25 pairs, which is `ecisa`'s job. It keeps its 100 seeds."""


def isa2(values, options=""):
    """R's isa2: its modules x genes, and its seconds. RSCRIPT names an Rscript that has it."""
    with TemporaryDirectory() as folder:
        given, found = Path(folder, "given"), Path(folder, "found")
        np.savetxt(given, values)
        try:
            command = [os.environ.get("RSCRIPT", "Rscript"), "-e", _ISA2 % options, given, found]
            seconds = float(subprocess.run(command, capture_output=True, check=True).stdout)
        except (OSError, subprocess.CalledProcessError):
            sys.exit("This needs R with isa2 (conda-forge: r-isa2). Set RSCRIPT to its Rscript.")
        return np.loadtxt(found, ndmin=2) > 0, seconds


def kmeans(values, ks):
    """The clusters of each k, pooled, as modules x genes."""
    from sklearn.cluster import KMeans

    labels = [KMeans(k, n_init=3, random_state=0).fit_predict(values) for k in ks]
    return np.vstack([found == np.arange(k)[:, None] for k, found in zip(ks, labels, strict=True)])


def centred(expression):
    """The values as a peer's user would give them: log intensities less each gene's mean."""
    return expression.values - (expression.scale == "log") * expression.values.mean(axis=1, keepdims=True)


def gseapy_enrich(modules, gene_sets, background):
    """gseapy's table for each module, and its seconds."""
    import gseapy

    lists, sets, genes = modules.to_dict().values(), gene_sets.to_dict(), background.to_list()
    started = time.perf_counter()
    tables = [gseapy.enrich(members, sets, background=genes, no_plot=True).results for members in lists]
    return tables, time.perf_counter() - started


def _enrich_seconds(inputs, _):
    return gseapy_enrich(inputs["modules"], inputs["gene_sets"], inputs["modules"].genes)[1]


def _search_seconds(options, inputs, _):
    return isa2(centred(inputs["expression"]), options)[1]


PEERS = {
    **dict.fromkeys(("ectdisa", "ecisa"), Peer("isa2", partial(_search_seconds, ""))),
    **dict.fromkeys(("tdisa", "isa"), Peer("isa2 at one pair of thresholds", partial(_search_seconds, ONE_PAIR))),
    "enrich": Peer("gseapy", _enrich_seconds),
}
