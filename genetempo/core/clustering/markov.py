"""Markov clustering of the graph that joins correlated genes."""

import numpy as np

from genetempo.core.clustering.grouping import TIE
from genetempo.core.clustering.iterative import consecutive
from genetempo.core.compiled import kernel
from genetempo.core.preparation.correlation import Correlation, unit_rows
from genetempo.core.sharded import blocks

_NEGLIGIBLE, _STILL, _MOST_ROUNDS = 1e-7, 1e-6, 200
_SPARSE = 0.04  # below this share of entries, skipping the zeros beats BLAS


def mcl_labels(values: np.ndarray, alpha: float, correlation: Correlation) -> np.ndarray:
    units = unit_rows(values, correlation)
    edges = np.empty((len(units), len(units)), np.float32)
    for rows in blocks(len(units), 64):
        edges[rows] = units[rows] @ units.T > alpha + TIE
    np.fill_diagonal(edges, 1)
    return markov_clusters(edges)


def markov_clusters(flow: np.ndarray) -> np.ndarray:
    """Expand and inflate, both by 2, until nothing moves. `flow` starts as the adjacency matrix, and is used up.

    `flow[i, j]` goes from gene j to gene `targets[i]`. A gene that receives nothing never will again, so its row goes.
    """
    from scipy.sparse import csr_array

    targets, filled = np.arange(len(flow)), int(np.count_nonzero(flow))
    flow /= flow.sum(axis=0)
    spare = np.empty_like(flow)
    for _ in range(_MOST_ROUNDS):
        expanded = spare[: len(flow)]
        for rows in blocks(len(flow), 1024):
            onward = flow[rows].take(targets, axis=1) if len(targets) < flow.shape[1] else flow[rows]
            if filled < _SPARSE * flow.size:
                expanded[rows] = csr_array(onward) @ flow
            else:
                np.matmul(onward, flow, out=expanded[rows])
        scales = 1 / np.einsum("ij,ij->j", expanded, expanded)
        live, filled, moved = _inflate(expanded, scales, flow, targets)
        flow, targets = flow[:live], targets[:live]
        if not moved:
            break
    # Attractors that share a cluster hold equal flow, give or take rounding: the first stands for them all.
    return consecutive(targets[(flow >= flow.max(axis=0) * (1 - 1e-3)).argmax(axis=0)])


@kernel
def _inflate(expanded: np.ndarray, scales: np.ndarray, flow: np.ndarray, targets: np.ndarray) -> tuple[int, int, int]:
    """Write the scaled squares to `flow`, closing up empty rows. Counts the rows, the entries, and those that moved."""
    live = filled = moved = 0
    for i in range(len(expanded)):
        new, old, entries = expanded[i], flow[i], 0
        for j in range(len(new)):
            value = new[j] * new[j] * scales[j]
            value = value if value >= np.float32(_NEGLIGIBLE) else np.float32(0)
            moved += 1 if abs(value - old[j]) > np.float32(_STILL) else 0
            entries += value > 0
            new[j] = value
        if entries:
            for j in range(len(new)):
                flow[live, j] = new[j]
            targets[live] = targets[i]
            live, filled = live + 1, filled + entries
    return live, filled, moved
