"""Average linkage and silhouettes for 0/1 vectors under Manhattan distance, with no table of distances.

Between groups of m and n vectors whose sums are a and b, the mean distance is (nΣa + mΣb - 2a·b) / mn. So a group is
just its sum and its size, and equal vectors start as one group. The sums are whole numbers, so nothing is rounded
until the division.
"""

import numpy as np

from genetempo.core.compiled import kernel
from genetempo.core.preparation.groups import membership


def distinct_rows(flags: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct rows, which of them each row is, and how many rows each stands for."""
    packed = np.ascontiguousarray(np.packbits(flags, axis=1))
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, which, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    return flags[first], which, counts


def cut_tree(patterns: np.ndarray, counts: np.ndarray, ks: range) -> dict[int, np.ndarray]:
    """For each k, the cluster of each pattern."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    n = len(patterns)
    sums = np.ascontiguousarray(patterns.T * counts.astype(float))
    merged, heights = _link(sums, counts.astype(float), sums.sum(axis=0))
    merged = merged[np.argsort(heights, kind="stable")]
    forests = {k: coo_array((np.ones(n - k), tuple(merged[: n - k].T)), shape=(n, n)) for k in ks}
    return {k: connected_components(forest, directed=False)[1] for k, forest in forests.items()}


def silhouettes(patterns: np.ndarray, counts: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each pattern's silhouette among all the vectors. A cluster of one vector has 0."""
    members = membership(labels) * counts[:, None]
    sizes, sums, rows = members.sum(axis=0), patterns.T @ members, np.arange(len(labels))
    totals = patterns.sum(axis=1)[:, None] * sizes + sums.sum(axis=0) - 2 * (patterns @ sums)
    within, between = totals[rows, labels] / np.maximum(sizes[labels] - 1, 1), totals / sizes
    between[rows, labels] = np.inf
    nearest = between.min(axis=1)
    return np.where(sizes[labels] > 1, (nearest - within) / np.maximum(nearest, within), 0)


@kernel
def _link(sums: np.ndarray, sizes: np.ndarray, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Merge the columns of `sums` by a nearest-neighbour chain. Return a member of each side, and the distances."""
    n = len(sizes)
    merged, heights = np.empty((n - 1, 2), np.int64), np.empty(n - 1)
    member, chain, distances, length = np.arange(n), np.zeros(n + 1, np.int64), np.empty(n), 0
    for left in range(n, 1, -1):  # the groups that are left fill the first columns
        while True:
            length = max(length, 1)
            a = chain[length - 1]
            size, total = sizes[a], totals[a]
            for j in range(left):
                distances[j] = size * totals[j] + total * sizes[j]
            for row in sums:
                twice = 2 * row[a]
                if twice:
                    for j in range(left):
                        distances[j] -= twice * row[j]
            for j in range(left):
                distances[j] /= size * sizes[j]
            distances[a] = np.inf
            b = before = chain[length - 2] if length > 1 else a
            least = distances[b]
            for j in range(left):
                if distances[j] < least:
                    b, least = j, distances[j]
            if b == before:
                break
            chain[length] = b
            length += 1
        a, b, last, length = min(a, b), max(a, b), left - 1, length - 2
        merged[n - left, 0], merged[n - left, 1], heights[n - left] = member[a], member[b], least
        for row in sums:
            row[a] += row[b]
            row[b] = row[last]
        sizes[a], totals[a] = sizes[a] + sizes[b], totals[a] + totals[b]
        sizes[b], totals[b], member[b] = sizes[last], totals[last], member[last]
        for link in range(max(length, 1)):
            if chain[link] == last:
                chain[link] = b if length else a
    return merged, heights
