"""Score thousands of candidate modules, and learn how well the best of them scores by chance.

The candidates do not depend on the annotation, so the null needs no new search: shuffle which gene owns which
annotations and record the strongest evidence over all candidates and sets. Judging every test against those
maxima controls the family-wise error, whatever is then picked from among the candidates.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from genetempo.core.enrichment.annotation import Annotation
from genetempo.core.enrichment.scan import BLOCK, evidence_ladders, index_type, pad_sets, scan, transpose_block
from genetempo.core.fdr import ALPHA
from genetempo.core.ids import match_ids
from genetempo.core.kinds import Expression
from genetempo.core.sharded import Arrays, blocks, concatenate

_ROUNDING = 1e-9
_LEVEL_STRATA, _SMALLEST_STRATUM = 10, 200


class Hits(NamedTuple):
    """Candidate `c` has `evidence[offsets[c]:offsets[c + 1]]` for `sets[...]`: all of it above the base bar."""

    offsets: np.ndarray
    sets: np.ndarray
    evidence: np.ndarray
    copies: np.ndarray  # per set: identical sets are scanned once, and count this many times


class Null(NamedTuple):
    maxima: np.ndarray  # one per permutation, ascending

    def p_adj(self, evidence: np.ndarray) -> np.ndarray:
        """NaN without permutations."""
        as_strong = len(self.maxima) - np.searchsorted(self.maxima, evidence - _ROUNDING)
        return (1 + as_strong) / (1 + len(self.maxima)) if len(self.maxima) else np.full(len(evidence), np.nan)

    @property
    def cutoff(self) -> float:
        """Evidence above this has p_adj <= ALPHA."""
        allowed = int(ALPHA * (len(self.maxima) + 1) + _ROUNDING)
        return float(self.maxima[-allowed]) + _ROUNDING if len(self.maxima) else 0.0


class Calibration:
    """The parts, their runner and their merge. Candidates are rows of gene bits, by rising size."""

    def __init__(
        self,
        annotation: Annotation,
        members: np.ndarray,
        sizes: np.ndarray,
        permutations: int,
        seed: int,
        levels: np.ndarray | None = None,
    ) -> None:
        sets, rng = annotation.sets, np.random.default_rng([seed, 1])
        self._members, self._sizes, self._factorials = members, sizes, annotation.factorials
        self._n_genes = n_genes = len(sets.genes)
        self.bar = float(-np.log10(ALPHA / len(sets)))
        """Bonferroni's bar for one candidate: weaker evidence adds nothing to a score."""
        self.parts = blocks(len(sizes), 2 * BLOCK) or [slice(0, 0)]

        self._owners = np.tile(np.arange(n_genes + 1, dtype=index_type(n_genes)), (permutations + 1, 1))
        for alike in _exchangeable(annotation, levels):
            self._owners[1:, alike] = rng.permuted(self._owners[1:, alike], axis=1)

        gene_keys = rng.integers(0, 2**64, n_genes, np.uint64)
        set_keys = np.add.reduceat(gene_keys[sets.members], sets.offsets[:-1])
        _, distinct, copies = np.unique(set_keys, return_index=True, return_counts=True)
        by_size = np.argsort(sets.sizes[distinct], kind="stable")
        self._sets, self._copies = pad_sets(sets.offsets, sets.members, distinct[by_size], n_genes), copies[by_size]

    def run(self, part: slice) -> Arrays:
        maxima, nowhere = np.zeros(len(self._owners) - 1), np.zeros((0, 0))
        found = np.zeros((part.stop - part.start, len(self._copies)))
        for rows in blocks(len(found), BLOCK):
            block, sizes = transpose_block(self._members[part][rows], self._n_genes), self._sizes[part][rows].copy()
            ladders = evidence_ladders(self._sets.distinct_sizes, sizes[0], self._factorials)
            scan(block, sizes, self._sets, self._owners[0], ladders, self._factorials, self.bar, found[rows])
            for b, owners in enumerate(self._owners[1:]):
                maxima[b] = scan(block, sizes, self._sets, owners, ladders, self._factorials, maxima[b], nowhere)
        candidates, sets = np.divmod(np.flatnonzero(found > 0), len(self._copies))
        return {
            "counts": np.bincount(candidates, minlength=len(found)),
            "sets": sets.astype(np.int32),
            "evidence": found[candidates, sets],
            "maxima": maxima[None],
        }

    def merge(self, parts: Iterator[Arrays]) -> tuple[Hits, Null]:
        joined = concatenate(parts)
        offsets = np.concatenate([[0], np.cumsum(joined["counts"])])
        hits = Hits(offsets, joined["sets"], joined["evidence"], self._copies)
        return hits, Null(np.sort(joined["maxima"].max(axis=0)))


def expression_levels(expression: Expression, genes: pl.Series) -> np.ndarray | None:
    """Each gene's mean. None for ratios, and wherever the means say more about responses than about abundance."""
    if expression.scale == "log_ratio":
        return None
    values = expression.values[match_ids(genes, expression.genes)]
    means = np.nanmean(values, axis=1)
    return means if expression.scale != "log" or means.var() > np.nanvar(values, axis=1).mean() else None


def _exchangeable(annotation: Annotation, levels: np.ndarray | None) -> list[np.ndarray]:
    """The groups of genes within which annotations are shuffled.

    Unannotated genes may differ from the rest, so they are left out if they are the fewer. Among a small collection's
    own genes, any real module would be large by chance; there, genes trade annotations with others of their abundance.
    """
    n_genes = len(annotation.sets.genes)
    if 2 * len(annotation.annotated) >= n_genes:
        return [annotation.annotated]
    if levels is None:
        return [np.arange(n_genes)]
    return np.array_split(np.argsort(levels, kind="stable"), np.clip(n_genes // _SMALLEST_STRATUM, 1, _LEVEL_STRATA))
