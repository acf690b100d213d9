"""Series that are like a gene's in every way but their timing, and so are independent of every other gene.

A series is written as a sum of cosines, whose signs are then drawn at random. Cosines are the principal axes of white
noise and of random walks alike, and unlike a Fourier basis they do not join a series' end to its start.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from genetempo.core.preparation.correlation import midranks, unit_rows
from genetempo.core.preparation.groups import group_numbers


def time_basis(points: pl.DataFrame) -> np.ndarray:
    """Samples x shapes, orthonormal: the course that all series share, then each condition's own, then each series'.

    So the replicates of a surrogate share a course as closely as the gene's do. Samples without a time are taken as
    one more series, in their order.
    """
    untimed = points["time"].is_null().to_numpy()
    times = np.where(untimed, np.arange(len(points)), points["time"].to_numpy())
    basis = np.empty((len(points), 0))
    for units in (np.zeros(len(points), int), group_numbers(points, "group"), group_numbers(points, "series")):
        units = np.where(untimed, -1, units)
        shapes = [_cosines(times, units == unit) for unit in np.unique(units)]
        if not basis.size:
            basis = np.linalg.qr(np.hstack(shapes))[0]
        for k in range(max(shape.shape[1] for shape in shapes)):
            if basis.shape[1] == len(points):
                return basis
            block = np.hstack([shape[:, k : k + 1] for shape in shapes])
            axes, lengths, _ = np.linalg.svd(block - basis @ (basis.T @ block), full_matrices=False)
            basis = np.hstack([basis, axes[:, lengths > 1e-5]])
    return basis


def _cosines(times: np.ndarray, members: np.ndarray) -> np.ndarray:
    distinct, places = np.unique(times[members], return_inverse=True)
    shapes = np.zeros((len(times), len(distinct)))
    shapes[members] = np.cos(np.pi * np.outer(places + 0.5, np.arange(len(distinct))) / len(distinct))
    return shapes


@dataclass(frozen=True)
class Surrogates:
    basis: np.ndarray
    amplitudes: np.ndarray
    """Genes x shapes, of length 1."""
    sorted_values: np.ndarray
    freedom: np.ndarray
    """Roughly how many independent values each gene has: few if it is smooth, or if a few samples stand out."""

    @classmethod
    def of(cls, values: np.ndarray, points: pl.DataFrame) -> Self:
        from scipy.special import ndtri

        basis, units = time_basis(points), unit_rows(values)
        # Skew and outliers hide smoothness, and so do ranks where there is neither: take whichever shows more.
        plain = np.abs(units @ basis)
        normal = np.abs(unit_rows(ndtri((midranks(np.array(values)) - 0.5) / len(points))) @ basis)
        amplitudes = np.where((_concentration(plain) >= _concentration(normal))[:, None], plain, normal)
        freedom = 1 / np.maximum(_concentration(amplitudes), _concentration(units))
        return cls(basis, amplitudes, np.sort(values, axis=1), freedom)

    def draw(self, genes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A surrogate for each of `genes`: the gene's own values, ties and all, in the order of a random series."""
        amplitudes, values = self.amplitudes[genes], self.sorted_values[genes]
        shapes = np.copysign(amplitudes, rng.random(amplitudes.shape) - 0.5) @ self.basis.T
        series = np.empty(values.shape)
        np.put_along_axis(series, np.argsort(shapes, axis=1), values, axis=1)
        return series


def _concentration(unit: np.ndarray) -> np.ndarray:
    squares = unit * unit
    return np.einsum("gt,gt->g", squares, squares)
