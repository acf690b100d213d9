"""The correlation of two genes at their best fixed delay, which the edge test uses beside DTW.

Warping makes any two smooth series look alike, so DTW alone can hardly tell a delayed copy from chance. One delay for
the whole course leaves chance far less room.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from genetempo.core.compiled import kernel

SHIFTED = "shifted_correlation"
_FEWEST_POINTS = 20  # in a series: with fewer, only equal times are compared
_LONGEST_SHARE, _LONGEST_DELAY = 0.2, 50


@dataclass(frozen=True)
class Shifts:
    overlaps: list[np.ndarray]
    """For each delay, the places of one gene's samples above those of the other's that they meet."""

    @classmethod
    def of(cls, points: pl.DataFrame, window: int | None) -> Self:
        """No shift reaches from one series into another."""
        series = [part["place"].to_numpy() for part in points.with_row_index("place").partition_by("series")]
        longest = max(map(len, series))
        most = min(int(_LONGEST_SHARE * longest), _LONGEST_DELAY) if longest >= _FEWEST_POINTS else 0
        most = most if window is None else min(most, window)
        later = [np.hstack([(own[: len(own[delay:])], own[delay:]) for own in series]) for delay in range(most + 1)]
        return cls(later + [overlap[::-1] for overlap in later[1:]])

    def correlations(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Pearson's r of each row of z-scores in `x` with each in `y`: the highest over all delays, and at least 0."""
        x, y = (np.ascontiguousarray(values.T, np.float32) for values in (x, y))
        best = np.zeros((x.shape[1], y.shape[1]), np.float32)
        for of_x, of_y in self.overlaps:
            np.maximum(best, _unit_columns(x, of_x).T @ _unit_columns(y, of_y), out=best)
        return np.minimum(best, 1, dtype=float)


@kernel
def _unit_columns(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Samples x genes, cut to `places`, centred and scaled to length 1. A gene that is flat there becomes zeros."""
    genes = values.shape[1]
    units = np.empty((len(places), genes), np.float32)
    means, scales = np.zeros(genes, np.float32), np.zeros(genes, np.float32)
    for place in places:
        for gene in range(genes):
            means[gene] += values[place, gene]
    for gene in range(genes):
        means[gene] /= len(places)
    for at, place in enumerate(places):
        for gene in range(genes):
            units[at, gene] = values[place, gene] - means[gene]
            scales[gene] += units[at, gene] * units[at, gene]
    for gene in range(genes):
        scales[gene] = 1 / np.sqrt(scales[gene]) if scales[gene] > 1e-6 else 0
    for at in range(len(places)):
        for gene in range(genes):
            units[at, gene] *= scales[gene]
    return units
