"""Score thousands of candidate modules, and learn how well the best of them scores by chance.

The candidates do not depend on the annotation, so the null needs no new search: shuffle which gene owns which
annotations and record the strongest evidence over all candidates and sets. Judging every test against those
maxima controls the family-wise error, whatever is then picked from among the candidates.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from genetempo.core.enrichment.annotation import Annotation
from genetempo.core.enrichment.nesting import NestedSets, index_type, nest
from genetempo.core.enrichment.scan import BLOCK, scan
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
    """The parts, their runner and their merge. Candidates come by rising size; `members` gives some as gene bits."""

    def __init__(
        self,
        annotation: Annotation,
        members: Callable[[np.ndarray], np.ndarray],
        sizes: np.ndarray,
        permutations: int,
        seed: int,
        levels: np.ndarray | None = None,
    ) -> None:
        self._annotation, self._members, self._sizes = annotation, members, sizes
        self._permutations, self._seed, self._levels = permutations, seed, levels
        self.bar = float(-np.log10(ALPHA / len(annotation.sets)))
        """Bonferroni's bar for one candidate: weaker evidence adds nothing to a score."""
        self.parts = blocks(len(sizes), BLOCK) or [slice(0, 0)]

    @cached_property
    def _sets(self) -> NestedSets:
        return nest(self._annotation.sets)

    @cached_property
    def shuffles(self) -> np.ndarray:
        """Which gene takes each gene's annotations: itself in the first row. The last column is for the padding."""
        n_genes, rng = len(self._annotation.sets.genes), np.random.default_rng([self._seed, 1])
        shuffles = np.tile(np.arange(n_genes + 1, dtype=index_type(n_genes)), (self._permutations + 1, 1))
        for alike in _exchangeable(self._annotation, self._levels):
            for shuffle in shuffles[1:]:
                shuffle[alike] = rng.permutation(alike)
        return shuffles

    def run(self, part: slice) -> Arrays:
        sizes, hits, maxima = self._sizes[part], np.empty((0, 3)), np.zeros(self._permutations)
        if len(sizes):
            members = self._members(np.arange(part.start, part.stop))
            hits, maxima = scan(members, sizes, self._sets, self.shuffles, self._annotation.factorials, self.bar)
        candidates, sets, evidence = hits[np.argsort(hits[:, 0].astype(np.int16), kind="stable")].T
        return {
            "counts": np.bincount(candidates.astype(int), minlength=len(sizes)),
            "sets": sets.astype(np.int32),
            "evidence": evidence.copy(),
            "maxima": maxima[None],
        }

    def merge(self, parts: Iterator[Arrays]) -> tuple[Hits, Null]:
        joined = concatenate(parts)
        offsets = np.concatenate([[0], np.cumsum(joined["counts"])])
        hits = Hits(offsets, joined["sets"], joined["evidence"], self._sets.copies)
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
