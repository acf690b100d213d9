"""Split each gene's variation into independent parts: one per tested shape, and a residual."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from genetempo.core.preparation.groups import membership
from genetempo.core.sharded import blocks

_ALIASED = 1e-9
_CACHED_CELLS, _FEWEST_GENES = 1 << 18, 128  # of the factors that are worked on at once


class Effects(NamedTuple):
    """Under the null hypothesis each of `squares` is the gene's variance times an independent chi-square."""

    squares: np.ndarray
    """Genes x shapes. NaN where missing values leave nothing to measure the shape by."""
    residual: np.ndarray
    residual_df: np.ndarray

    def with_noise(self, shapes: np.ndarray) -> "Effects":
        """Add these shapes' squares to the residual."""
        if not shapes.any():
            return self
        extra = self.squares[:, shapes]
        df = self.residual_df + np.isfinite(extra).sum(axis=1)
        return Effects(self.squares, self.residual + np.nansum(extra, axis=1), df)


@dataclass(frozen=True)
class Design:
    """A linear model. What two groupings of the samples explain is set aside, and then each shape is fitted in turn."""

    groups: np.ndarray
    other_groups: np.ndarray
    shapes: np.ndarray
    """Samples x shapes, the smoothest first."""

    def fit(self, values: np.ndarray, weights: np.ndarray | None = None) -> Effects:
        """Least squares over each gene's own samples."""
        groups, columns = self._terms
        if weights is None:
            squares, residual, df = self._fit_together(values)
            apart = np.flatnonzero(np.isnan(residual))
        else:
            squares, (residual, df) = np.empty((len(values), columns.shape[1])), np.empty((2, len(values)))
            apart = np.arange(len(values))
        cells = (groups.max() + 1 + columns.shape[1]) * (columns.shape[1] + 1)
        for block in blocks(len(apart), max(_FEWEST_GENES, _CACHED_CELLS // cells)):
            rows = apart[block]
            own = 1.0 if weights is None else weights[rows]
            squares[rows], residual[rows], df[rows] = _fit_each(values[rows], own, groups, columns)
        return Effects(squares[:, columns.shape[1] - self.shapes.shape[1] :], residual, df)

    @cached_property
    def _terms(self) -> tuple[np.ndarray, np.ndarray]:
        """The grouping whose means are subtracted, and the columns. Means are cheaper, so it has the more groups."""
        few, many = sorted((self.groups, self.other_groups), key=np.max)
        return many, np.hstack([membership(few)[:, 1:], self.shapes])

    @cached_property
    def _basis(self) -> tuple[np.ndarray, np.ndarray]:
        """Orthonormal columns for the groups and then the `_terms`' columns; and which of those add anything."""
        groups, columns = self._terms
        basis, measurable = membership(groups) / np.sqrt(np.bincount(groups)), np.zeros(columns.shape[1], bool)
        for position, column in enumerate(columns.T):
            rest = column - basis @ (column @ basis)
            if rest @ rest > _ALIASED * (column @ column):
                basis, measurable[position] = np.column_stack([basis, rest / np.linalg.norm(rest)]), True
        return basis, measurable

    def _fit_together(self, values: np.ndarray) -> Effects:
        """Complete, unweighted genes share one basis. Others come out as NaN."""
        basis, measurable = self._basis
        shifted = values - values[:, :1]  # a large mean would cost the residual its precision
        parts = np.square(shifted @ basis)
        squares = np.full((len(values), len(measurable)), np.nan)
        squares[:, measurable] = parts[:, basis.shape[1] - measurable.sum() :]
        residual = np.einsum("gs,gs->g", shifted, shifted) - np.einsum("gk->g", parts)
        return Effects(squares, np.maximum(residual, 0), np.full(len(values), float(len(basis) - basis.shape[1])))


def _fit_each(values: np.ndarray, weights: np.ndarray | float, groups: np.ndarray, columns: np.ndarray) -> Effects:
    """Each gene's own weighted fit, by Cholesky's factor of its cross-products. Genes run along the last axis."""
    present, members, width = ~np.isnan(values.T), membership(groups).T, columns.shape[1]
    own = np.where(present, np.transpose(weights), 0)
    totals = members @ own
    df = present.sum(axis=0) - np.count_nonzero(totals, axis=0)
    totals[totals == 0] = 1
    centred = np.where(present, values.T - np.fmax.reduce(values.T), 0)
    centred -= (members @ (own * centred) / totals)[groups]
    weighted = own * centred
    residual, moments = np.einsum("sg,sg->g", weighted, centred), columns.T @ weighted

    # A row of the factor for each group and then each column, over the columns and lastly the gene's values.
    factor, squares = np.zeros((len(members) + width, width + 1, len(values))), np.empty((width, len(values)))
    for group, inside in enumerate(members > 0):
        factor[group, :width] = columns[inside].T @ own[inside] / np.sqrt(totals[group])
    for j, column in enumerate(columns.T):
        done, used = factor[: len(members) + j, j:], np.flatnonzero(column)
        row = np.vstack([columns[used, j:].T * column[used] @ own[used], moments[j]])
        least = _ALIASED * row[0]
        row -= np.einsum("kcg,kg->cg", done, done[:, 0])
        measurable = (row[0] > least) & (df > 0)
        row *= np.where(measurable, row[0], np.inf) ** -0.5
        factor[len(done), j:], squares[j] = row, np.where(measurable, row[-1] ** 2, np.nan)
        df -= measurable
    return Effects(squares.T, np.maximum(residual - np.nansum(squares, axis=0), 0), df)
