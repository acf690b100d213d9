"""The eigenvalues of a network's Laplacian."""

import numpy as np

from genetempo.core.sharded import blocks

_SPARSE_SHARE = 0.1  # of the pairs: a network with more edges seldom falls apart, and is slow to search
_MOST_DIRECT = 2000
_BAND, _STRIP = 48, 384


def laplacian_eigenvalues(weights: np.ndarray) -> np.ndarray:
    """In rising order, from symmetric `weights`. Each connected component has its own, of which the first is 0."""
    found = [np.zeros(len(weights))]
    for members in _components(weights):
        laplacian = -(weights[np.ix_(members, members)] if len(members) < len(weights) else weights)
        np.fill_diagonal(laplacian, -laplacian.sum(axis=1, dtype=float))
        found.append(_eigenvalues(laplacian)[1:])
    return np.sort(np.concatenate(found)[-len(weights) :])


def _components(weights: np.ndarray) -> list[np.ndarray]:
    """Those of more than one node."""
    linked = weights > 0
    if np.count_nonzero(linked) > _SPARSE_SHARE * linked.size:
        return [np.flatnonzero(linked.any(axis=1))]
    from scipy.sparse import csgraph, csr_array

    labels = csgraph.connected_components(csr_array(linked), directed=False)[1]
    return [np.flatnonzero(labels == label) for label in np.flatnonzero(np.bincount(labels) > 1)]


def _eigenvalues(matrix: np.ndarray) -> np.ndarray:
    """LAPACK reads the whole matrix for each row, and so waits on memory once that has outgrown the cache."""
    from scipy.linalg import eigvals_banded

    if len(matrix) <= _MOST_DIRECT:
        return np.linalg.eigvalsh(matrix)
    _reduce_to_band(matrix)
    return eigvals_banded([np.r_[matrix.diagonal(at), np.zeros(at)] for at in range(_BAND + 1)], lower=True)


def _reduce_to_band(matrix: np.ndarray) -> None:
    """Reflect a symmetric matrix, in place, into one with `_BAND` diagonals above the main one. Only those are kept.

    Each step clears `_BAND` rows with Q = I - V T V', and turns the rest A into Q' A Q = A - V W' - W V'.
    """
    from scipy.linalg import get_lapack_funcs

    nodes, factor = len(matrix), get_lapack_funcs("geqrt", [matrix])
    for start in range(_BAND, nodes - 1, _BAND):
        panel, rest = matrix[start - _BAND : start, start:], matrix[start:, start:]
        rank = min(panel.shape)
        packed, t, _ = factor(rank, panel.T)
        panel[:, :rank] = np.triu(packed[:rank]).T
        v = np.tril(packed[:, :rank], -1) + np.eye(len(rest), rank, dtype=matrix.dtype)
        vt, w = v @ np.triu(t), np.zeros(v.shape, v.dtype)
        # Only strips from the diagonal rightwards are kept up, so their borders must stay where they are.
        strips = [
            slice(max(own.start - start, 0), own.stop - start) for own in blocks(nodes, _STRIP)[start // _STRIP :]
        ]
        for rows in strips:
            w[rows] += rest[rows, rows.start :] @ vt[rows.start :]
            w[rows.stop :] += rest[rows, rows.stop :].T @ vt[rows]
        w -= v @ (vt.T @ w / 2)
        left, right = np.hstack([v, w]), np.hstack([w, v])
        for rows in strips:
            rest[rows, rows.start :] -= left[rows] @ right[rows.start :].T
