"""Quantiles of every row of a matrix."""

import numpy as np


def row_quantiles(values: np.ndarray, *shares: float) -> list[np.ndarray]:
    """`np.nanquantile` along rows, which loops over them in Python, by one vectorised sort. An empty row gives NaN."""
    ordered = np.array(values, order="C")
    ordered.sort(axis=1)
    rows, last = np.arange(len(ordered)), np.full(len(ordered), ordered.shape[1] - 1)
    gaps = np.isnan(ordered[:, -1])  # NaN sorts last
    last[gaps] = np.maximum(np.isfinite(ordered[gaps]).sum(axis=1) - 1, 0)
    quantiles = []
    for share in shares:
        position = share * last
        below, above = ordered[rows, position.astype(int)], ordered[rows, np.ceil(position).astype(int)]
        quantiles.append(below + position % 1 * (above - below))
    return quantiles
