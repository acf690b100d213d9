"""Split each gene's variation into independent parts: one per tested shape, and a residual."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genetempo.core.compiled import kernel
from genetempo.core.preparation.groups import membership

_ALIASED = 1e-9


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
        # Subtracting group means is cheaper than fitting columns, so the grouping with more groups is subtracted.
        few, many = sorted((self.groups, self.other_groups), key=np.max)
        columns = np.hstack([membership(few)[:, 1:], self.shapes])
        if weights is not None:
            squares, residual, df = _fit_each(values, weights, many, columns)
        else:
            squares, residual, df = _fit_together(values, many, columns)
            if len(gaps := np.flatnonzero(np.isnan(residual))):
                equal = np.ones((len(gaps), len(many)))
                squares[gaps], residual[gaps], df[gaps] = _fit_each(values[gaps], equal, many, columns)
        return Effects(squares[:, few.max() :], residual, df)


def _fit_together(values: np.ndarray, groups: np.ndarray, columns: np.ndarray) -> Effects:
    """Complete, unweighted genes share one orthonormal basis. Others come out as NaN."""
    basis = membership(groups) / np.sqrt(np.bincount(groups))
    measurable = np.zeros(columns.shape[1], bool)
    for position, column in enumerate(columns.T):
        rest = column - basis @ (column @ basis)
        if rest @ rest > _ALIASED * (column @ column):
            basis, measurable[position] = np.column_stack([basis, rest / np.linalg.norm(rest)]), True
    shifted = values - values[:, :1]  # a large mean would cost the residual its precision
    parts = np.square(shifted @ basis)
    squares = np.full((len(values), len(measurable)), np.nan)
    squares[:, measurable] = parts[:, groups.max() + 1 :]
    residual = np.einsum("gs,gs->g", shifted, shifted) - np.einsum("gk->g", parts)
    return Effects(squares, np.maximum(residual, 0), np.full(len(values), float(len(groups) - basis.shape[1])))


@kernel
def _fit_each(
    values: np.ndarray, weights: np.ndarray, groups: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Weighted least squares over each gene's own samples, by elimination on the cross-products."""
    n_genes, n_samples = values.shape
    width, n_groups = columns.shape[1] + 1, groups.max() + 1
    squares, residual, df = np.full((n_genes, width - 1), np.nan), np.zeros(n_genes), np.zeros(n_genes)
    # The gene comes first and the columns follow in reverse, so that elimination shrinks a lower triangle.
    rows = np.zeros((n_samples, width))
    for sample in range(n_samples):
        for j in range(1, width):
            rows[sample, j] = columns[sample, width - 1 - j]
    products, sums, totals = np.zeros((width, width)), np.zeros((n_groups, width)), np.zeros(n_groups)
    sizes = np.zeros(width)
    for gene in range(n_genes):
        products.fill(0)
        sums.fill(0)
        totals.fill(0)
        origin = np.nan
        for sample in range(n_samples):
            if np.isnan(values[gene, sample]):
                continue
            if np.isnan(origin):
                origin = values[gene, sample]
            weight, group = weights[gene, sample], groups[sample]
            rows[sample, 0] = values[gene, sample] - origin
            _add_outer(products, rows[sample], weight, width)
            for j in range(width):
                sums[group, j] += weight * rows[sample, j]
            totals[group] += weight
            df[gene] += 1
        for j in range(width):
            sizes[j] = products[j, j]
        for group in range(n_groups):
            if totals[group] > 0:
                _add_outer(products, sums[group], -1 / totals[group], width)
                df[gene] -= 1
        for j in range(width - 1, 0, -1):
            if df[gene] > 0 and products[j, j] > _ALIASED * sizes[j]:
                squares[gene, width - 1 - j] = products[j, 0] ** 2 / products[j, j]
                _add_outer(products, products[j], -1 / products[j, j], j)
                df[gene] -= 1
        residual[gene] = max(products[0, 0], 0.0)
    return squares, residual, df


@kernel
def _add_outer(triangle: np.ndarray, row: np.ndarray, weight: float, size: int) -> None:
    for i in range(size):
        scaled = weight * row[i]
        if scaled != 0:
            for j in range(i + 1):
                triangle[i, j] += scaled * row[j]
