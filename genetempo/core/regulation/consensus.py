"""What many MERLIN runs agree on: edges and their FDR, modules, and the regulators of modules."""

import numpy as np
import polars as pl

from genetempo.core.enrichment.annotation import Annotation
from genetempo.core.enrichment.enrich import fdr_table
from genetempo.core.errors import count
from genetempo.core.fdr import ALPHA
from genetempo.core.journal import journal, note
from genetempo.core.kinds import GeneSets, Modules, Network, Table
from genetempo.core.regulation.linkage import Linkage, add_agreements, index_edges, square
from genetempo.core.regulation.null import count_ratio, fdr_curve, reaching
from genetempo.core.sharded import Arrays

_BY_CONFIDENCE = (
    "By confidence alone. Edges of equal confidence are also ranked by the variance that they explain, so the best of "
    "them can have a lower rate."
)


def rated_edges(real: list[Arrays], null: list[Arrays], confidence: float) -> tuple[pl.DataFrame, Table]:
    """The edges that reach `confidence`, the surest first, and the FDR curve. From each run's edges.

    Among smooth genes even chance edges win every vote, so edges of equal confidence are told apart by the variance
    that they explain. The curve knows confidence alone, and an edge's FDR is at most the curve's.
    """
    runs, edges = len(real), _votes(real, len(real))
    ranks, levels = edges["rank"].to_numpy(), np.arange(1, runs + 1)
    chance = _votes(null, runs)["rank"].to_numpy() if null else ranks[:0]
    # Few runs agree more easily than many, so the null is compared with as many runs on the data.
    alike = _votes(real[: len(null)], runs)["rank"].to_numpy() if 0 < len(null) < runs else ranks
    curve, rates = (
        count_ratio(reaching(alike, bars), reaching(chance, bars), draws=min(len(null), 1)) for bars in (levels, ranks)
    )
    edges = edges.with_columns(fdr=np.minimum(rates, curve[ranks.astype(int) - 1])).fill_nan(None)
    counts = reaching(ranks, levels), reaching(chance, levels)
    return (
        edges.filter(pl.col("weight") >= confidence - 1e-9).drop("rank").reverse(),
        fdr_curve("confidence", "Edge confidence (share of runs)", levels / runs, *counts, curve, _BY_CONFIDENCE),
    )


def _votes(runs: list[Arrays], levels: int) -> pl.DataFrame:
    """A row for each `pair` that any run holds, by rising `rank`: its votes out of `levels`, plus a fraction."""
    pairs, which, votes = np.unique(_pooled(runs, "pairs"), return_inverse=True, return_counts=True)
    explained = np.bincount(which, _pooled(runs, "explained").clip(0, 1), len(pairs)) / votes
    columns = {"pair": pairs, "weight": votes / len(runs), "rank": votes * levels // len(runs) + explained / 2}
    if "coefficients" in runs[0]:
        coefficients = _pooled(runs, "coefficients")
        means = np.bincount(which, coefficients, len(pairs)) / votes
        agreeing = np.bincount(which, (coefficients < 0) == (means[which] < 0), len(pairs))
        columns |= {"coefficient": means, "sign_agreement": agreeing / votes, "explained": explained}
    return pl.DataFrame(columns).sort("rank", maintain_order=True)


def _pooled(runs: list[Arrays], name: str) -> np.ndarray:
    return np.concatenate([run[name] for run in runs])


def consensus_labels(labels: np.ndarray, agreement: float, min_size: int) -> np.ndarray:
    """From runs x genes: clusters whose genes are together in over `agreement` of the runs, on average; or -1."""
    runs, genes = labels.shape
    similarity, placed = square(genes), labels.max(axis=0) >= 0
    add_agreements(labels, similarity)
    no_edges = index_edges(np.zeros(genes, np.int64), np.zeros((genes, 0), np.int32), np.zeros((genes, 0)), 0)
    clusters = Linkage(similarity).cluster(no_edges, placed, np.flatnonzero(placed), agreement * runs)
    return np.where(np.bincount(clusters + 1)[clusters + 1] >= min_size, clusters, -1)


def module_regulators(network: Network, modules: Modules) -> Table:
    """The regulators whose targets are enriched in a module, at a false discovery rate of 0.05 within it."""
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
        tested.filter(pl.col("p_adj") <= ALPHA).select(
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


def note_unsupported(regulators: Table, network: Network, modules: Modules) -> None:
    """Modules are built from shared regulators, so even chance edges give each some that are enriched in it."""
    passing = network.edges.filter("significant").select(regulator="source", gene="target")
    supported = passing.join(modules.to_frame(), on="gene")
    if doubtful := len(regulators.frame.join(supported, on=["module", "regulator"], how="anti")):
        listed = len(regulators.frame)
        message = f"{doubtful:,} of {count(listed, 'module regulator')} have no significant edge into their module."
        note("weak_module_regulators", f"{message} Take those as leads only.", caution=2 * doubtful > listed)
