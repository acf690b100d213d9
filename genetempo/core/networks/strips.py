"""A square matrix in little more than half the memory: strips of rows, each from the diagonal rightwards."""

from typing import Self

import numpy as np

from genetempo.core.compiled import kernel
from genetempo.core.sharded import blocks


def precision(nodes: int) -> type:
    """Single precision halves the time and memory of a large network, and keeps six digits of a result."""
    return np.float64 if nodes <= 2000 else np.float32


class Strips:
    """What lies left of a strip mirrors what lies above it. So one strip of all rows is any square matrix."""

    def __init__(self, nodes: int, height: int, values: np.ndarray | None = None) -> None:
        self.nodes, self.height, self.blocks = nodes, height, blocks(nodes, height)
        ends = np.cumsum(nodes - np.arange(nodes) // height * height)
        self.offsets = ends - nodes
        """Row i has column j at `values[offsets[i] + j]`."""
        self.values = np.zeros(ends[-1], precision(nodes)) if values is None else values
        pieces = np.split(self.values, ends[height - 1 : -1 : height])
        self.strips = [piece.reshape(-1, nodes - rows.start) for rows, piece in zip(self.blocks, pieces, strict=True)]

    def blank(self) -> Self:
        return type(self)(self.nodes, self.height)

    def tile(self, rows: slice, columns: slice) -> np.ndarray:
        """A view of where two of the `blocks` cross."""
        if rows.start > columns.start:
            return self.tile(columns, rows).T
        return self.strips[rows.start // self.height][:, columns.start - rows.start : columns.stop - rows.start]

    def put(self, rows: slice, columns: slice, values: np.ndarray) -> None:
        """Write as much of any rectangle as the strips hold."""
        for block, strip in zip(self.blocks, self.strips, strict=True):
            first = block.start
            top, bottom, left = max(rows.start, first), min(rows.stop, block.stop), max(columns.start, first)
            if top < bottom and left < columns.stop:
                held = values[top - rows.start : bottom - rows.start, left - columns.start :]
                strip[top - first : bottom - first, left - first : columns.stop - first] = held

    def totals(self) -> np.ndarray:
        """The sum of each row."""
        totals = np.zeros(self.nodes)
        for rows, strip in zip(self.blocks, self.strips, strict=True):
            totals[rows] += strip.sum(axis=1, dtype=float)
            totals[rows.stop :] += strip[:, len(strip) :].sum(axis=0, dtype=float)
        return totals

    def cluster_totals(self, labels: np.ndarray) -> np.ndarray:
        """Nodes x clusters: the sum of a node's values with the other members. The label -1 is no cluster."""
        return _label_totals(self.values, self.offsets, labels + 1)[1:].T


@kernel
def _label_totals(values: np.ndarray, offsets: np.ndarray, labels: np.ndarray) -> np.ndarray:
    count = 0
    for label in labels:
        count = max(count, label + 1)
    totals, own = np.zeros((count, len(labels))), np.zeros(count)
    for i in range(len(labels)):
        row = values[offsets[i] + i + 1 : offsets[i] + len(labels)]
        later, theirs = labels[i + 1 :], totals[labels[i], i + 1 :]
        for j in range(len(row)):
            own[np.uint64(later[j])] += row[j]
            theirs[j] += row[j]
        for label in range(count):
            totals[label, i] += own[label]
            own[label] = 0
    return totals
