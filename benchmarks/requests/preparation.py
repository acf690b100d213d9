"""RNA-seq counts of 20,000 genes: two conditions at six times, in triplicate."""

import polars as pl

from genetempo import Table
from tests.core.preparation.courses import UNEVEN, Experiment


def counts(scale, **params):
    design = Experiment(counts=True, times=UNEVEN, replicates=3, conditions=2, genes=int(20_000 * scale), planted=0.1)
    return {"expression": design.simulate(7)}, params


def with_id_map(scale):
    inputs, params = counts(scale)
    genes = inputs["expression"].genes
    return inputs | {
        "id_map": Table(pl.DataFrame({"from": genes, "to": [f"s{n // 2}" for n in range(len(genes))]}))
    }, params


REQUESTS = {
    **dict.fromkeys(("sample_qc", "prepare", "select_genes", "compare_conditions"), counts),
    "select_samples": lambda scale: counts(scale, where=["time>0"]),
    "map_ids": with_id_map,
}
