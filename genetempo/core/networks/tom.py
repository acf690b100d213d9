"""Topological overlap: how many neighbours two genes share (Langfelder and Horvath 2008)."""

from collections.abc import Iterator
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from genetempo.core.networks.similarity import Tile
from genetempo.core.networks.strips import Strips
from genetempo.core.sharded import Arrays

_SPARSE_SHARE = 0.02  # of the pairs: up to here, following the edges is faster than multiplying the zeros


def strip_height(nodes: int) -> int:
    """Enough tiles for many cores, each large enough to be multiplied at full speed."""
    return min(max(nodes // 8, 256), 1024)


def overlap_seconds(nodes: int, edges: float) -> float:
    is_sparse = edges < _SPARSE_SHARE * nodes**2 / 2
    return 1e-8 * edges**2 / max(nodes, 1) if is_sparse else 8e-12 * nodes**3


class Overlap:
    """The TOM of symmetric `weights`. A dense network's is computed in `parts`, whose results `matrix` takes."""

    def __init__(self, weights: Strips) -> None:
        self.weights, self.connectivity = weights, weights.totals()
        self._tiles = [Tile(*pair) for pair in combinations_with_replacement(weights.blocks, 2)]
        self._sparse_rows = _sparse_rows(weights)
        # A sparse network's tiles take longer to pass between workers than to compute.
        self.parts = [] if self._sparse_rows else self._tiles

    def run(self, tile: Tile) -> Arrays:
        own = self.weights.tile(*tile)
        k = self.connectivity.astype(own.dtype)
        overlaps = (self._paths(*tile) + own) / (np.minimum.outer(k[tile.rows], k[tile.columns]) + (1 - own))
        return {"overlaps": np.triu(overlaps, 1) if tile.rows == tile.columns else overlaps}

    def _paths(self, rows: slice, columns: slice) -> np.ndarray:
        """The weight of all paths of two steps."""
        if self._sparse_rows:
            return (self._sparse_rows[rows.start] @ self._sparse_rows[columns.start].T).toarray()
        tile, (first, *others) = self.weights.tile, self.weights.blocks
        paths = tile(rows, first) @ tile(first, columns)
        for via in others:
            paths += tile(rows, via) @ tile(via, columns)
        return paths

    def matrix(self, results: Iterator[Arrays]) -> Strips:
        """Each pair stands once, above the diagonal."""
        overlaps = self.weights.blank()
        for tile, arrays in zip(self._tiles, results if self.parts else map(self.run, self._tiles), strict=True):
            np.minimum(arrays["overlaps"], 1, out=overlaps.tile(*tile))
        return overlaps


def _sparse_rows(weights: Strips) -> dict[int, Any]:
    """Each block's whole rows as a sparse matrix, by its first row. Nothing if the network is dense."""
    places, spare = [], _SPARSE_SHARE * len(weights.values)
    for rows, strip in zip(weights.blocks, weights.strips, strict=True):
        linked = strip > 0
        if (spare := spare - np.count_nonzero(linked)) < 0:
            return {}
        places.append(np.add(np.divmod(np.flatnonzero(linked), strip.shape[1]), rows.start))
    from scipy.sparse import csr_array

    i, j = np.hstack(places)
    upper = csr_array((weights.values[weights.offsets[i] + j], (i, j)), shape=(weights.nodes,) * 2)
    whole = upper.maximum(upper.T)
    return {rows.start: whole[rows] for rows in weights.blocks}
