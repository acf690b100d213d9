"""How far two sets of modules hold the same genes. Both must have the same `genes`: the background."""

from typing import Any

import numpy as np
import polars as pl

from genetempo.core.clustering.quality import SIZE_CLASSES, class_numbers
from genetempo.core.enrichment.hypergeometric import evidence_table, log_factorials
from genetempo.core.kinds import GeneSets
from genetempo.core.sharded import blocks


def incidence(sets: GeneSets) -> Any:
    """The sparse sets x genes matrix."""
    from scipy.sparse import csr_array

    entries = np.ones(len(sets.members), np.int64), sets.members.copy(), sets.offsets.copy()
    return csr_array(entries, shape=(len(sets), len(sets.genes)))


def adjusted_rand(a: GeneSets, b: GeneSets) -> float | None:
    """Hubert and Arabie's index, in the form that allows overlap: the omega index of Collins and Dent.

    A pair of genes agrees if it shares as many modules in `a` as in `b`. None if there is no pair.
    """
    pairs = len(a.genes) * (len(a.genes) - 1.0)
    if not pairs:
        return None
    first, second = (incidence(sets)[sets.sizes > 1].T.tocsr() for sets in (a, b))
    # Genes with the same modules on both sides are alike, so one of each sort stands for all.
    rng = np.random.default_rng(0)
    keys = sum(side @ rng.integers(2**62, size=side.shape[1]) for side in (first, second))
    _, sorts, weights = np.unique(keys, return_index=True, return_counts=True)
    first, second = first[sorts], second[sorts]
    depth = max(first.sum(axis=1).max(), second.sum(axis=1).max()) + 1
    tallies, differing = np.zeros((2, depth)), 0.0
    for rows in blocks(len(sorts), max(1, (1 << 22) // len(sorts))):
        together = first[rows] @ first.T, second[rows] @ second.T
        tallies += [_tally(cells, rows, weights, depth) for cells in together]
        differing += _tally(abs(together[0] - together[1]), rows, weights, depth).sum()
    tallies[:, 0] = pairs - tallies.sum(axis=1)
    by_chance = pairs - tallies[0] @ tallies[1] / pairs
    return float(1 - differing / by_chance) if by_chance > 1e-6 else 1.0


def _tally(cells: Any, rows: slice, weights: np.ndarray, depth: int) -> np.ndarray:
    """How many ordered pairs of genes have each value in these `rows` of a sparse matrix over the sorts of gene."""
    cells = cells.tocoo()
    row, column = cells.coords[0] + rows.start, cells.coords[1]
    return np.bincount(cells.data, weights[row] * (weights[column] - (row == column)), depth)


def overlaps(a: GeneSets, b: GeneSets) -> pl.DataFrame:
    """A row for each two modules that share a gene, with the one-sided Fisher test. `evidence` is -log10 p."""
    cells = (incidence(a) @ incidence(b).T).tocoo()
    first, second = cells.coords
    overlap, sizes, factorials = cells.data, (a.sizes[first], b.sizes[second]), log_factorials(len(a.genes))
    strength, order = np.empty(len(overlap)), np.argsort(first, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(first[order])) + 1) if len(order) else ():
        others = sizes[1][rows]
        strength[rows] = evidence_table(overlap[None, rows], others, np.argsort(others), sizes[0][rows[:1]], factorials)
    return pl.DataFrame(
        {
            "module_a": a.ids[first],
            "module_b": b.ids[second],
            "size_a": sizes[0],
            "size_b": sizes[1],
            "overlap": overlap,
            "jaccard": overlap / (sizes[0] + sizes[1] - overlap),
            "p": 10.0**-strength,
            "evidence": strength,
        }
    ).sort("evidence", "module_a", "module_b", descending=[True, False, False])


def best_jaccard(overlaps: pl.DataFrame, side: str, sets: GeneSets) -> float | None:
    """The Jaccard index of one side's modules with their best partners, averaged with their sizes as weights."""
    best = overlaps.group_by(f"module_{side}", maintain_order=True).agg(pl.max("jaccard") * pl.first(f"size_{side}"))
    return best["jaccard"].to_numpy().sum() / len(sets.members) if len(sets) else None


def shared_by_class(a: GeneSets, b: GeneSets) -> pl.DataFrame:
    """For each size class, the genes in such modules of `a`, of `b`, and of both."""
    first, second = np.zeros((2, len(SIZE_CLASSES), len(a.genes)), bool)
    for held, sets in ((first, a), (second, b)):
        held[class_numbers(sets.sizes)[sets.owners], sets.members] = True
    counts = {"genes_a": first.sum(axis=1), "genes_b": second.sum(axis=1), "shared": (first & second).sum(axis=1)}
    shared, of_a, of_b = pl.col("shared"), pl.col("genes_a"), pl.col("genes_b")
    shares = {"share_of_a": shared / of_a, "share_of_b": shared / of_b, "jaccard": shared / (of_a + of_b - shared)}
    classes = {"size_class": list(SIZE_CLASSES), "sizes": list(SIZE_CLASSES.values())}
    return pl.DataFrame(classes | counts).with_columns(**shares).fill_nan(None)
