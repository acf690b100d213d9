"""What a MERLIN run knows beforehand: prior networks, and a first partition of the genes."""

import numpy as np
import polars as pl

from genetempo.core.enrichment.hypergeometric import evidence, log_factorials
from genetempo.core.errors import InputError, count
from genetempo.core.ids import match_or_refuse
from genetempo.core.journal import note
from genetempo.core.kinds import GeneSets, Network
from genetempo.core.regulation.edges import edge_rows, node_rows, note_undirected
from genetempo.core.regulation.parents import Prior
from genetempo.core.regulation.search import Start

_FEWEST_EXPECTED = 5
_ENRICHED = 0.05
_EDGES = {"network": pl.Int64, "candidate": pl.Int64, "target": pl.Int64, "support": pl.Float64}


def prior_edges(
    networks: list[Network], confidences: list[float], genes: pl.Series, candidates: np.ndarray
) -> pl.DataFrame:
    """The edges from a candidate to a gene: `network`, `candidate`, `target` and `support`."""
    places = np.full(len(genes), -1)
    places[candidates] = np.arange(len(candidates))
    frames = [pl.DataFrame(schema=_EDGES)]
    for number, (network, confidence) in enumerate(zip(networks, confidences, strict=True)):
        name = f"prior network {number + 1}"
        if network.edges.is_empty():
            note("prior_empty", f"There is no edge in {name}, so it changed nothing.", caution=True)
            continue
        note_undirected(network, name)
        edges = edge_rows(network, node_rows(network.nodes["node"], genes, name, "the matrix"))
        usable = edges.with_columns(candidate=places[edges["source"].to_numpy()]).filter(pl.col("candidate") >= 0)
        if usable.is_empty():
            message = f"No edge of {name} runs from a candidate regulator to a gene of the matrix."
            raise InputError("prior_unusable", message, pointer="/inputs/priors")
        note("prior_used", f"{count(len(usable), 'edge')} of {name} run from a candidate regulator to a gene.")
        if (heaviest := usable["weight"].to_numpy().max()) > 1:
            message = f"Weights of {name} reach {heaviest:g}, and each is multiplied by prior_confidence."
            note("prior_heavy", f"{message} Unless that is small, they will outweigh the data.", caution=True)
        if "fdr" in network.edges.columns:
            message = f"If {name} was inferred from these same samples, the false discovery rates are too small."
            note("prior_inferred", message, caution=True)
        support = pl.col("weight") * confidence
        frames.append(usable.select(pl.lit(number, pl.Int64).alias("network"), "candidate", "target", support=support))
    return pl.concat(frames)


def edge_prior(edges: pl.DataFrame, genes: int, sparsity: float, modularity: float) -> Prior:
    summed = edges.group_by("target", "candidate").agg(pl.sum("support")).sort("target", "candidate")
    targets, candidates, supports = (column.to_numpy(writable=True) for column in summed)
    return Prior(sparsity, modularity, np.searchsorted(targets, np.arange(genes + 1)), candidates, supports)


def starting_point(modules: np.ndarray, edges: pl.DataFrame, candidates: int) -> Start:
    """A candidate starts with its prior targets in a module, where they are several and enriched there."""
    into_module, sizes = np.zeros((modules.max() + 1, candidates), np.uint16), np.bincount(modules)
    placed = edges.with_columns(
        module=modules[edges["target"].to_numpy()], degree=pl.len().over("network", "candidate")
    )
    groups = placed.group_by("network", "candidate", "module", "degree").agg("target")
    groups = groups.filter(pl.col("target").list.len() >= _FEWEST_EXPECTED)
    if len(groups):
        factorials = log_factorials(len(modules))
        tests = groups.select(pl.col("target").list.len(), "degree", "module").iter_rows()
        strengths = np.array([evidence(found, degree, sizes[module], factorials) for found, degree, module in tests])
        pooled = groups.filter(strengths > -np.log10(_ENRICHED)).group_by("module", "candidate")
        for module, candidate, targets in pooled.agg(pl.col("target").explode().n_unique()).iter_rows():
            into_module[module, candidate] = targets
    return Start(modules, into_module)


def given_partition(sets: GeneSets, genes: pl.Series) -> np.ndarray:
    """A module for every gene: the first that lists it, or else one of its own."""
    rows = match_or_refuse(sets.genes, genes, "the initial modules", "the matrix")[sets.members]
    placed, firsts = np.unique(rows[rows >= 0], return_index=True)
    modules = len(sets) + np.arange(len(genes))
    modules[placed] = sets.owners[rows >= 0][firsts]
    if len(placed) < np.count_nonzero(rows >= 0):
        note("initial_modules_overlap", "A gene in several initial modules starts in the first of them.")
    if alone := len(genes) - len(placed):
        note("initial_modules_partial", f"{count(alone, 'gene')} in no initial module started alone.")
    return np.unique(modules, return_inverse=True)[1]
