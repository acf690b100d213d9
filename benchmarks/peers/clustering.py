"""The clustering peers. Each clusters all the genes, and as many resamples as our job does for its stability.

None has a test against noise or tables of quality, so those count on our side only.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

from benchmarks.peers import Peer
from genetempo.core.clustering.centroids import fuzzifier
from genetempo.core.clustering.plan import KEPT, RESAMPLES
from genetempo.core.sharded import blocks
from tests.core.clustering import naive

_MOST_FOR_A_MATRIX = 15_000


def in_r(task, folder, *arguments):
    """The seconds that a task of clustering.R takes."""
    command = ["Rscript", Path(__file__).with_suffix(".R"), task, folder, *map(str, arguments)]
    try:
        return float(subprocess.run(command, capture_output=True, check=True, text=True).stdout.split()[-1])
    except (OSError, subprocess.CalledProcessError):
        sys.exit("This needs R with e1071 and GOSemSim (Debian: r-cran-e1071, r-bioc-gosemsim).")


def cmeans(values, resamples=0):
    """e1071's memberships in ten clusters, as Mfuzz gets them, and its seconds."""
    with TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "values"), values)
        seconds = in_r("cmeans", folder, fuzzifier(*values.shape), resamples, KEPT)
        return np.loadtxt(Path(folder, "found")), seconds


def mcl(values, threads=1):
    """The labels that the mcl program gives, and its seconds. Making the graph is not counted."""
    if not shutil.which("mcl"):
        sys.exit("This needs the mcl program (Debian: mcl).")
    rows, labels = naive.units(values, "spearman"), np.empty(len(values), int)
    with TemporaryDirectory() as folder:
        edges, found = Path(folder, "edges"), Path(folder, "found")
        with edges.open("wb") as file:
            for block in blocks(len(rows), 256):
                pairs = np.argwhere(np.triu(rows[block] @ rows[block.start :].T > 0.7 + naive.TIE)) + block.start
                pl.from_numpy(pairs, orient="row").write_csv(file, separator="\t", include_header=False)
        started = time.perf_counter()
        command = ["mcl", edges, "--abc", "-I", "2", "-te", str(threads), "-o", found]
        subprocess.run(command, capture_output=True, check=True)
        seconds = time.perf_counter() - started
        for label, line in enumerate(found.read_text().splitlines()):
            labels[list(map(int, line.split()))] = label
    return labels, seconds


def lowest_aic(values):
    return min(GaussianMixture(k, reg_covar=0.1, random_state=0).fit(values).aic(values) for k in range(1, 21))


def _z_scores(inputs):
    values = inputs["expression"].values
    return naive.units(values, "pearson") * np.sqrt(values.shape[1] - 1)


def _seconds(cluster, values, resamples=RESAMPLES):
    rng, started = np.random.default_rng(0), time.perf_counter()
    cluster(values)
    for _ in range(resamples):
        cluster(rng.permutation(values)[: round(KEPT * len(values))])
    return time.perf_counter() - started


def _with_a_matrix(cluster):
    def seconds(inputs, _):
        if len(values := inputs["expression"].values) > _MOST_FOR_A_MATRIX:
            sys.exit(f"It would need over {8e-9 * len(values) ** 2:.0f} GB for its correlations.")
        return _seconds(cluster, values)

    return seconds


def _kmeans(inputs, _):
    return _seconds(KMeans(10, n_init=10, random_state=0).fit, _z_scores(inputs).astype(np.float32))


_RESAMPLED = f", with our {RESAMPLES} resamples"
PEERS = {
    "ihc": Peer("SciPy's linkage" + _RESAMPLED, _with_a_matrix(naive.ihc)),
    "ipc": Peer("plain NumPy" + _RESAMPLED, _with_a_matrix(naive.ipc)),
    "mcl": Peer("mcl", lambda inputs, _: mcl(inputs["expression"].values, os.cpu_count())[1]),
    "gmm": Peer("scikit-learn", lambda inputs, _: _seconds(lowest_aic, _z_scores(inputs), resamples=0)),
    "kmeans": Peer("scikit-learn" + _RESAMPLED, _kmeans),
    "fuzzy_cmeans": Peer("e1071" + _RESAMPLED, lambda inputs, _: cmeans(_z_scores(inputs), RESAMPLES)[1]),
}
