"""minepy and R's WGCNA, each run in a process of its own and timed there in CPU seconds."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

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
_WGCNA = """
suppressMessages(library(WGCNA))
paths <- commandArgs(TRUE)
x <- t(as.matrix(read.table(paths[1])))
invisible(capture.output(seconds <- system.time({ %s })))
cat(seconds[["user.self"]] + seconds[["sys.self"]])
write.table(found, paths[2], row.names = FALSE, col.names = FALSE)
"""
TOM = "found <- TOMsimilarity(adjacency(x, power = 6), verbose = 0)[1, ]"
BLOCKWISE = "found <- blockwiseModules(x, power = 6, numericLabels = TRUE, TOMType = 'unsigned')$colors"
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


def minepy(values):
    """The MIC of each pair of rows, and its seconds."""
    advice = "This needs minepy (conda-forge, with Python 3.10). Set MINEPY_PYTHON to its python."
    return _run([os.environ.get("MINEPY_PYTHON", "python3.10"), "-c", _MINEPY], values, advice)


def wgcna(values, code):
    """What the R `code` assigns to `found`, and its seconds."""
    advice = "This needs R with WGCNA (Debian: r-cran-wgcna). Set WGCNA_RSCRIPT to its Rscript."
    return _run([os.environ.get("WGCNA_RSCRIPT", "Rscript"), "-e", _WGCNA % code], values, advice)
