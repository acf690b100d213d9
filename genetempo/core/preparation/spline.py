"""The natural cubic smoothing spline, in the basis where smoothing only shrinks each coordinate."""

from dataclasses import dataclass

import numpy as np

from genetempo.core.preparation.quantiles import row_quantiles

_PENALTIES = np.logspace(-12, 2, 281)  # for times scaled to run from 0 to 1
_TUNING_GENES = 200


@dataclass(frozen=True)
class Spline:
    """`shapes[:, k]` is a curve over the times: a constant, a line, then ever rougher ones.

    They are orthonormal when each time counts as often as it has `replicates`.
    """

    shapes: np.ndarray
    roughness: np.ndarray
    replicates: np.ndarray

    @classmethod
    def over(cls, times: np.ndarray, replicates: np.ndarray) -> "Spline":
        scaled, root = (times - times[0]) / np.ptp(times), np.sqrt(replicates)[:, None]
        gaps = np.diff(scaled)
        bends = np.diff(np.diff(np.eye(len(times)), axis=0) / gaps[:, None], axis=0)
        overlap = np.diag(gaps[:-1] + gaps[1:]) / 3
        for knot, gap in enumerate(gaps[1:-1]):
            overlap[knot, knot + 1] = overlap[knot + 1, knot] = gap / 6
        # The penalty's square root, whose singular vectors stay accurate when the gaps are very uneven.
        _, singular, curved = np.linalg.svd(np.linalg.solve(np.linalg.cholesky(overlap), bends) / root.T, False)
        straight, _ = np.linalg.qr(root * np.vander(scaled, 2, increasing=True))
        return cls(np.hstack([straight, curved[::-1].T]) / root, np.r_[0, 0, singular[::-1] ** 2], replicates)

    def kept(self, penalty: float | np.ndarray) -> np.ndarray:
        """The share of each shape that smoothing keeps. Their sum is the degrees of freedom."""
        return 1 / (1 + np.multiply.outer(penalty, self.roughness))

    def coordinates(self, means: np.ndarray) -> np.ndarray:
        return means @ (self.shapes * self.replicates[:, None])

    def smooth(self, means: np.ndarray, penalty: float) -> np.ndarray:
        return self.coordinates(means) * self.kept(penalty) @ self.shapes.T

    def tuning_genes(self, means: np.ndarray) -> np.ndarray:
        """The smooth genes that vary most, as Carey et al. choose them. Size alone would pick noise."""
        rows = np.flatnonzero(~np.isnan(means[:, 0]))
        if self.replicates.max() == 1:
            centred = means - means.mean(axis=1, keepdims=True)
            memory = np.einsum("gt,gt->g", centred[:, 1:], centred[:, :-1])
            smooth = np.flatnonzero(memory > 0.5 * np.einsum("gt,gt->g", centred, centred))
            rows = smooth if len(smooth) >= 10 else rows  # few times allow no such autocorrelation
        lower, upper = row_quantiles(means[rows], 0.25, 0.75)
        return rows[np.argsort(lower - upper)[:_TUNING_GENES]]

    def best_penalty(self, means: np.ndarray, scatter: float) -> float:
        """Minimise generalised cross-validation, pooled over genes whose replicates add `scatter` to the misfit."""
        kept = self.kept(_PENALTIES)
        misfit = (1 - kept) ** 2 @ (self.coordinates(means) ** 2).sum(axis=0) + scatter
        free = np.maximum(self.replicates.sum() - kept.sum(axis=1), 1e-9)
        usable = free >= min(0.5, free.max())  # a curve through every sample leaves nothing to judge it by
        return float(_PENALTIES[usable][np.argmin(misfit[usable] / free[usable] ** 2)])
