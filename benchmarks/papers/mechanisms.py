"""Chasman et al. 2016: the subnetwork of module 1549, from the authors' own inputs."""

import genetempo
from tests.core.mechanisms.studies import module_1549


def rows():
    inputs = module_1549()
    result = genetempo.physical_subnetworks(**inputs, null_runs=0)
    yield "Module 1549: candidate paths with up to one intermediate", 92, len(result.paths.frame)
    reported = set(result.network.nodes.filter("significant")["node"])
    named = ["HSPA4", "TP53", "YWHAZ", "SNW1"]
    yield (
        "Module 1549: the intermediates that the paper names",
        ", ".join(named),
        ", ".join(n for n in named if n in reported),
    )
    edges = result.network.edges.filter("significant")["source", "target"].rows()
    partners = sorted({node for edge in edges if "HSPA4" in edge for node in edge} - {"HSPA4"})
    yield "Module 1549: the regulators that HSPA4 joins", "APP, FGFR3, ISG15, STAT1", ", ".join(partners)
