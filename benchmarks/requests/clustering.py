import numpy as np
import polars as pl

import genetempo
from tests.builders import sets_of


def _simulated(scale, seed=0):
    return genetempo.simulate_clusters(n_genes=round(3000 * scale), sigma=0.5, seed=seed)


def _cluster(scale):
    return {"expression": _simulated(scale).expression}, {}


def _evaluate(scale):
    data = _simulated(scale)
    return {"expression": data.expression, "modules": data.truth}, {}


def _compare(scale):
    return {"modules": [_simulated(scale, seed).truth for seed in range(9)]}, {}


def _similarity(scale):
    modules, terms, rng = _simulated(scale).truth, round(1000 * scale), np.random.default_rng(0)
    links = [(f"T{term}", None, f"T{parent}", "is_a") for term in range(1, terms) for parent in {term // 3, term // 4}]
    ontology = genetempo.Ontology(pl.DataFrame(links, ["term", "name", "parent", "relation"], orient="row"))
    gene_sets = sets_of({f"T{term}": modules.genes[rng.integers(len(modules.genes), size=20)] for term in range(terms)})
    return {"modules": modules, "gene_sets": gene_sets, "ontology": ontology}, {}


REQUESTS = {
    **dict.fromkeys(("ihc", "ipc", "mcl", "gmm", "kmeans", "fuzzy_cmeans"), _cluster),
    "evaluate_modules": _evaluate,
    "compare_modules": _compare,
    "semantic_similarity": _similarity,
    "simulate_clusters": lambda scale: ({}, {"n_genes": round(3000 * scale)}),
}
