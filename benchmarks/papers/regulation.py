"""Chasman et al. 2016. Its expression data is not at hand, so the authors' program and yeast stand in."""

import genetempo
from tests.core.regulation import authors


def rows():
    for case in authors.CASES:
        edges, modules, _ = authors.agreement(case, genetempo.merlin(**authors.request(case)))
        name = f"MERLIN on {case}: edge Jaccard and module Rand index with the authors' program"
        yield name, "1, 1", f"{edges:.3f}, {modules:.3f}"
    request = authors.request("yeast-1000x50")
    curve = genetempo.merlin(request["expression"], request["regulators"], null="shuffle").fdr.frame
    rate = curve.filter(confidence=0.3)["fdr"].item()
    yield "MERLIN's FDR at confidence 0.3, against shuffled genes", "0.30 (human), 0.17 (mouse)", f"{rate:.2f} (yeast)"
