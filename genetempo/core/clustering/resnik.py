"""Resnik's similarity of genes, within one branch of an ontology."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from genetempo.core.compiled import kernel


@dataclass(frozen=True)
class Resnik:
    """Sparse rows: each gene's own terms, those with their ancestors, and each term's ancestors and itself.

    Terms are numbered by falling `information`, so the first common ancestor of two is their most informative.
    """

    direct: Any
    inherited: Any
    ancestors: Any
    information: np.ndarray

    @classmethod
    def of(cls, direct: Any, ancestors: Any) -> "Resnik":
        """From genes x terms and terms x ancestors, of one branch."""
        inherited = direct @ ancestors
        genes = np.bincount(inherited.indices, minlength=ancestors.shape[1])
        order = np.argsort(genes, kind="stable")[np.count_nonzero(genes == 0) :]
        information = np.log(np.count_nonzero(np.diff(direct.indptr)) / genes[order])
        rows = direct[:, order], inherited[:, order], ancestors[order][:, order].sorted_indices()
        return cls(*rows, information / (information[0] or 1))

    @property
    def annotated(self) -> np.ndarray:
        return np.diff(self.direct.indptr) > 0

    def scores(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The best-match average of each pair of annotated genes."""
        terms = np.diff(self.direct.indptr)
        genes, partners = np.r_[first, second], np.r_[second, first]
        order, sums = np.argsort(partners), np.empty(len(genes))
        direct, inherited, ancestors = (
            (rows.indptr.astype(np.int64), rows.indices.astype(np.int32))
            for rows in (self.direct, self.inherited, self.ancestors)
        )
        sums[order] = _best_matches(genes[order], partners[order], direct, inherited, ancestors, self.information)
        return (sums[: len(first)] + sums[len(first) :]) / (terms[first] + terms[second])


@kernel
def _best_matches(
    genes: np.ndarray,
    partners: np.ndarray,
    direct: tuple[np.ndarray, np.ndarray],
    inherited: tuple[np.ndarray, np.ndarray],
    ancestors: tuple[np.ndarray, np.ndarray],
    information: np.ndarray,
) -> np.ndarray:
    """For each gene, the sum over its terms of the best match among its partner's. Equal partners come together."""
    (own, terms), (all_own, all_terms), (above, higher) = direct, inherited, ancestors
    sums, held_by = np.zeros(len(genes)), np.zeros(len(information), np.int64)
    for pair in range(len(genes)):
        gene, partner = genes[pair], partners[pair]
        if pair == 0 or partner != partners[pair - 1]:
            for i in range(all_own[partner], all_own[partner + 1]):
                held_by[all_terms[i]] = partner + 1
        for i in range(own[gene], own[gene + 1]):
            for j in range(above[terms[i]], above[terms[i] + 1]):
                if held_by[higher[j]] == partner + 1:
                    sums[pair] += information[higher[j]]
                    break
    return sums
