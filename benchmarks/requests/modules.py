"""5,000 genes at 20 times with 25 planted modules, and 2,000 gene sets of which those are 25."""

import numpy as np
import polars as pl

import genetempo
from tests.builders import sets_of


def design(scale):
    return {"n_genes": int(5000 * scale), "n_times": 20, "n_modules": max(2, int(25 * scale)), "seed": 7}


def planted(scale, *names):
    data, rng = genetempo.simulate_modules(**design(scale)), np.random.default_rng(7)
    genes = data.expression.genes
    sizes = np.exp(rng.uniform(np.log(5), np.log(200), int(2000 * scale))).astype(int)
    others = sets_of({f"other_{n}": genes[rng.choice(len(genes), size, replace=False)] for n, size in enumerate(sizes)})
    sets = genetempo.GeneSets.from_pairs(pl.concat([data.gene_sets.to_frame(), others.to_frame()]))
    inputs = {"expression": data.expression, "gene_sets": sets, "modules": data.truth, "truth": data.truth}
    return {name: inputs[name] for name in names}, {}


REQUESTS = {
    **dict.fromkeys(("ectdisa", "ecisa"), lambda scale: planted(scale, "expression", "gene_sets")),
    **dict.fromkeys(("tdisa", "isa"), lambda scale: planted(scale, "expression")),
    "enrich": lambda scale: planted(scale, "modules", "gene_sets"),
    "score_modules": lambda scale: planted(scale, "modules", "truth"),
    "simulate_modules": lambda scale: ({}, design(scale)),
}
