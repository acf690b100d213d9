"""Meng et al. 2009, Table 1: the yeast cell cycle.

The paper's genes and GO release differ from ours, and it does not say how it counts terms.
"""

import genetempo
from genetempo.data import YEAST_COURSE, YEAST_GO


def rows():
    course, go = genetempo.read(YEAST_COURSE), genetempo.read(YEAST_GO, kind="gene_sets")
    found = genetempo.ectdisa(course, go, procedure="paper", permutations=0, max_modules=1000)
    strong = found.enrichment.frame.filter(found.enrichment.frame["p"] < 1e-10)
    yield "Modules", 64, len(found.modules)
    yield "GO terms at p < 1e-10, each counted once", 210, strong["term"].n_unique()
    yield "The same, counted once for each module", 210, len(strong)
    yield "Such terms for each module", 3.28, len(strong) / len(found.modules)
