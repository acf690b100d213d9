"""What many MERLIN runs agree on: edges and their FDR, modules, and the regulators of modules."""

import numpy as np
import polars as pl

from genetempo.core.enrichment.annotation import Annotation
from genetempo.core.enrichment.enrich import fdr_table
from genetempo.core.journal import journal
from genetempo.core.kinds import GeneSets, Modules, Network, Table
from genetempo.core.regulation.linkage import Linkage, add_agreements, index_edges, square
from genetempo.core.regulation.null import count_ratio, fdr_curve

_MODULE_FDR = 0.05


def edge_votes(pairs: list[np.ndarray], coefficients: list[np.ndarray]) -> pl.DataFrame:
    """A row for each `pair` that any run holds: its `votes`, mean `coefficient`, and the share that has its sign."""
    distinct, which, votes = np.unique(np.concatenate(pairs), return_inverse=True, return_counts=True)
    pooled = np.concatenate(coefficients)
    means = np.bincount(which, pooled, len(distinct)) / votes
    agreeing = np.bincount(which, (pooled < 0) == (means[which] < 0), len(distinct))
    return pl.DataFrame({"pair": distinct, "votes": votes, "coefficient": means, "sign_agreement": agreeing / votes})


def confidence_curve(real: list[np.ndarray], null: list[np.ndarray]) -> Table:
    """A row for each number of votes, from the pairs of each run on the data and on the null."""
    runs = len(real)
    edges = _reaching(real, runs)
    chance = _reaching(null, runs) if null else edges
    # Few runs agree more easily than many, so the null is compared with as many runs on the data.
    alike = _reaching(real[: len(null)], runs) if 0 < len(null) < runs else edges
    rates = count_ratio(alike, chance, draws=min(len(null), 1))
    return fdr_curve("confidence", "Edge confidence (share of runs)", np.arange(1, runs + 1) / runs, edges, chance, rates)


def _reaching(pairs: list[np.ndarray], levels: int) -> np.ndarray:
    """How many pairs are in at least 1, 2, ... `levels` out of `levels` of the runs."""
    votes = np.unique(np.concatenate(pairs), return_counts=True)[1]
    return np.bincount(votes * levels // len(pairs), minlength=levels + 1)[:0:-1].cumsum()[::-1]


def consensus_labels(labels: np.ndarray, agreement: float, min_size: int) -> np.ndarray:
    """From runs x genes: clusters whose genes are together in over `agreement` of the runs, on average; or -1."""
    runs, genes = labels.shape
    similarity, placed = square(genes), labels.max(axis=0) >= 0
    add_agreements(labels, similarity)
    no_edges = index_edges(np.zeros(genes, np.int64), np.zeros((genes, 0), np.int32), np.zeros((genes, 0)), 0)
    clusters = Linkage(similarity).cluster(no_edges, placed, np.flatnonzero(placed), agreement * runs)
    return np.where(np.bincount(clusters + 1)[clusters + 1] >= min_size, clusters, -1)


def module_regulators(network: Network, modules: Modules) -> Table:
    """The regulators whose targets are enriched in a module, at a false discovery rate under 0.05 within it."""
    rows = pl.col("target").cast(pl.Enum(modules.genes)).to_physical()
    targets = network.edges.group_by("source").agg(rows).sort("source")
    offsets = np.r_[0, targets["target"].list.len().cum_sum().to_numpy()]
    members = targets["target"].explode().drop_nulls().to_numpy()
    sets = GeneSets(targets["source"], targets["source"], modules.genes, offsets, members)
    if not len(sets):  # the test needs a set, and an empty one gives no rows
        sets = GeneSets(pl.Series([""]), pl.Series([""]), modules.genes, np.zeros(2), members)
    with journal():  # its note describes the enrichment table
        tested = fdr_table(Annotation(sets), modules, adjust="per_module").frame
    return Table(
        tested.filter(pl.col("p_adj") < _MODULE_FDR).select(
            "module",
            regulator="term",
            targets="overlap",
            module_size="module_size",
            all_targets="term_size",
            fold="fold",
            p="p",
            p_adj="p_adj",
            genes="genes",
        )
    )
