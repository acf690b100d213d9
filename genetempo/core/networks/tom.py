"""Topological overlap: how many neighbours two genes share (Langfelder and Horvath 2008)."""

import numpy as np

from genetempo.core.compiled import kernel
from genetempo.core.sharded import blocks

_BLOCK = 256
_NEGLIGIBLE = 1e-18  # the product of two smaller weights underflows single precision, which some processors do slowly


def precision(nodes: int) -> type:
    """Single precision halves the time and memory of a large network. An overlap keeps six digits."""
    return np.float64 if nodes <= 2000 else np.float32


def tom_dissimilarity(weights: np.ndarray) -> np.ndarray:
    """1 - TOM for each pair, in the order of SciPy's condensed distances. Negligible `weights` become 0."""
    n, k = len(weights), weights.sum(axis=1, dtype=float)
    for block in blocks(n, _BLOCK):
        weights[block] *= weights[block] > _NEGLIGIBLE
    condensed = np.empty(n * (n - 1) // 2)
    for block in blocks(n, _BLOCK):
        _fill(weights[block] @ weights[block.start :].T, weights, k, block.start, condensed)
    return condensed


@kernel
def _fill(shared: np.ndarray, weights: np.ndarray, k: np.ndarray, first: int, condensed: np.ndarray) -> None:
    n = len(k)
    for i in range(first, first + len(shared)):
        out, own, others = condensed[i * (2 * n - i - 1) // 2 :], weights[i, i + 1 :], k[i + 1 :]
        paths = shared[i - first, i + 1 - first :]
        for j in range(n - i - 1):
            weight = np.float64(own[j])
            out[j] = max(1 - (paths[j] + weight) / (min(k[i], others[j]) + 1 - weight), 0.0)


def row_offsets(n: int) -> np.ndarray:
    """The pair i < j stands at `offsets[i] + j` of a condensed matrix."""
    rows = np.arange(n)
    return rows * (2 * n - rows - 3) // 2 - 1
