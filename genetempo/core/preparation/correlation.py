"""Rows in the form whose dot products are correlations."""

from typing import Literal

import numpy as np

from genetempo.core.compiled import kernel

Correlation = Literal["spearman", "pearson"]


def unit_rows(values: np.ndarray, correlation: Correlation = "pearson") -> np.ndarray:
    """Each row, or its ranks, centred and scaled to length 1. A constant row becomes zeros."""
    rows = midranks(np.ascontiguousarray(values)) if correlation == "spearman" else values
    rows = rows - rows.mean(axis=1, keepdims=True)
    lengths = np.sqrt(np.einsum("gt,gt->g", rows, rows))[:, None]
    return np.divide(rows, lengths, out=np.zeros_like(rows), where=lengths > 1e-12)


def z_scores(values: np.ndarray) -> np.ndarray:
    """Each row with mean 0 and sample standard deviation 1."""
    return unit_rows(values) * np.sqrt(values.shape[1] - 1)


@kernel
def midranks(values: np.ndarray) -> np.ndarray:
    """Ranks from 1 within each row; ties share their mean. Rows are short, so counting beats sorting."""
    ranks = np.empty(values.shape)
    for g in range(len(values)):
        row = values[g]
        for t in range(len(row)):
            twice = 1
            for other in row:
                twice += (other < row[t]) + (other <= row[t])
            ranks[g, t] = twice / 2
    return ranks
