"""Average linkage of a matrix of similarities. SciPy's needs four times the memory, as two copies in doubles."""

import numpy as np

from genetempo.core.compiled import kernel
from genetempo.core.networks.strips import Strips
from genetempo.core.simd import get, put


def average_linkage(similarities: Strips) -> tuple[np.ndarray, np.ndarray]:
    """The two branches of each join and its height in 1 - similarity, lowest first. They are numbered as by SciPy."""
    nodes = similarities.nodes
    joins, levels = _join_all(similarities.values.copy(), similarities.offsets)
    order = np.argsort(-levels, kind="stable")
    numbers = np.r_[np.arange(nodes), nodes + np.argsort(order)]
    return np.sort(numbers[joins[order]], axis=1), 1 - levels[order]


@kernel
def _join_all(values: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Follow nearest neighbours until two are each other's, and join those. A cluster has the row of its last node."""
    nodes = left = len(offsets)
    joins, levels = np.empty((nodes - 1, 2), np.int64), np.empty(nodes - 1)
    rows, branches, chain = np.empty(nodes, np.int64), np.empty(nodes, np.int64), np.empty(nodes, np.int64)
    for node in range(nodes):
        rows[node] = branches[node] = node
    sizes, length = np.ones(nodes), 0
    for step in range(nodes - 1):
        if not length:
            chain[0], length = rows[0], 1
        while True:
            # The one before it in the chain wins a tie, or the chain could run in a circle.
            last, before, level = chain[length - 1], -1, -1.0
            if length > 1:
                before = chain[length - 2]
                level = get(values, _place(offsets, last, before))
            nearest = before
            for at in range(left):
                other = get(rows, at)
                value = get(values, _place(offsets, last, other))
                if value > level and other != last:
                    nearest, level = other, value
            if nearest == before:
                break
            chain[length] = nearest
            length += 1
        length -= 2
        gone, kept, left = min(last, nearest), max(last, nearest), left - 1
        share = sizes[gone] / (sizes[gone] + sizes[kept])
        for at in range(left):
            other = get(rows, at + (get(rows, at) >= gone))
            put(rows, at, other)
            if other != kept:
                # In this form the mean of equal values is exact, so no join lies below an earlier one of its branch.
                place = _place(offsets, kept, other)
                own = np.float64(get(values, place))
                values[np.uint64(place)] = own + share * (get(values, _place(offsets, gone, other)) - own)
        joins[step, 0], joins[step, 1], levels[step] = branches[gone], branches[kept], level
        branches[kept] = nodes + step
        sizes[kept] += sizes[gone]
    return joins, levels


@kernel
def _place(offsets: np.ndarray, one: int, other: int) -> int:
    return get(offsets, min(one, other)) + max(one, other)
