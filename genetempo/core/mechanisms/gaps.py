"""Estimates of the missing values in a protein matrix."""

from typing import Literal

import numpy as np
import polars as pl

from genetempo.core.errors import count
from genetempo.core.journal import note
from genetempo.core.mechanisms.surrogates import covariance_root
from genetempo.core.preparation.groups import group_means, group_numbers
from genetempo.core.sharded import blocks

Fill = Literal["regression", "mean"]
_ROUNDS = 4
_BLOCK_CELLS = 2**20


def fill_gaps(values: np.ndarray, points: pl.DataFrame, fill: Fill) -> np.ndarray:
    """`values` is proteins x `points`."""
    gaps = np.isnan(values)
    if not gaps.any():
        return values
    series = group_numbers(points, "group", "series")
    means, overall = group_means(values, series)[:, series], np.nanmean(values, axis=1, keepdims=True)
    values = np.where(gaps, np.where(np.isnan(means), overall, means), values)
    how = "set to the protein's mean in their series, or else overall"
    if fill == "regression":
        how = "predicted from the protein's other samples"
        for _ in range(_ROUNDS):
            root = covariance_root(values.T - values.mean(axis=1), points)
            _regress(values, gaps, root @ root)
    where = f"{gaps.sum():,} in {count(int(gaps.any(axis=1).sum()), 'protein')}"
    note("missing_proteins_filled", f"Missing protein values were {how}: {where}.")
    return values


def _regress(values: np.ndarray, gaps: np.ndarray, covariance: np.ndarray) -> None:
    """Set each gap to its expected value, given the protein's measurements and how samples covary.

    That leans on neighbours in time and on replicates only as far as they agree in the other proteins.
    """
    n, sizes = len(covariance), gaps.sum(axis=1)
    ridge = max(0.02, 0.3 * n / len(values))  # few proteins give a rough covariance
    precision = np.linalg.inv(covariance + ridge * np.trace(covariance) / n * np.eye(n))
    totals = precision.sum(axis=0)
    precision -= np.outer(totals, totals) / totals.sum()  # a protein's own level is unknown
    for size in np.unique(sizes[sizes > 0]):
        alike = np.flatnonzero(sizes == size)
        for block in blocks(len(alike), max(1, _BLOCK_CELLS // size**2)):
            rows = alike[block]
            missing = np.nonzero(gaps[rows])[1].reshape(-1, size)
            pull = np.take_along_axis(values[rows] @ precision, missing, axis=1)
            among = precision[missing[:, :, None], missing[:, None]]
            values[rows[:, None], missing] -= np.linalg.solve(among, pull[..., None])[..., 0]
