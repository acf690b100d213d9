"""Average linkage of genes by expression and shared regulators, done only as far as it is asked for.

It follows chains of nearest neighbours. Those give the same clusters wherever they start, so starting them only from
the genes of interest leaves the rest of the tree unbuilt. A cluster holds its summed similarity to each *gene*, which
makes a merge one addition of rows. A neighbour can beat the best so far only if one of its genes does.
"""

from typing import NamedTuple

import numpy as np

from genetempo.core.compiled import kernel
from genetempo.core.preparation.correlation import unit_rows
from genetempo.core.sharded import blocks
from genetempo.core.simd import at_least, count_bits, load, lowest_bit, splat

LANES = 16
_BUSY = 1 << 62  # the stamp of a cluster that is finished or on the chain


class Regulation(NamedTuple):
    """The edges by target, and by `key`: a regulator and the sign of its weight."""

    counts: np.ndarray
    keys: np.ndarray
    halves: np.ndarray
    """Half of each weight's size."""
    totals: np.ndarray
    """Each gene's sum of its weights' sizes."""
    offsets: np.ndarray
    targets: np.ndarray
    target_halves: np.ndarray


def square(genes: int) -> np.ndarray:
    """Room for a similarity of genes. Rows are padded to whole vectors."""
    return np.zeros((genes, -(-genes // LANES) * LANES), np.float32)


def expression_similarity(centred: np.ndarray) -> np.ndarray:
    """|Pearson's r|, made negative for two genes that have opposite signs in over half of the samples."""
    genes, samples = centred.shape
    similarity = square(genes)
    units = np.pad(unit_rows(centred).astype(np.float32), ((0, similarity.shape[1] - genes), (0, 0)))
    above, below = _bits(centred > 0), _bits(centred < 0)
    for rows in blocks(genes, 128):  # signed while they are still in the cache
        np.matmul(units[rows], units.T, out=similarity[rows])
        _set_signs(similarity, rows.start, rows.stop, above, below, samples // 2)
    return similarity


def _bits(flags: np.ndarray) -> np.ndarray:
    """Genes x samples as words x genes."""
    return np.packbits(np.pad(flags, ((0, 0), (0, -flags.shape[1] % 64))), axis=1).view(np.int64).T.copy()


@kernel
def _set_signs(similarity: np.ndarray, first: int, stop: int, above: np.ndarray, below: np.ndarray, half: int) -> None:
    opposite = np.zeros(above.shape[1], np.int32)
    for gene in range(first, stop):
        for word in range(len(above)):
            ups, downs, up, down = above[word], below[word], above[word, gene], below[word, gene]
            for other in range(len(opposite)):
                opposite[other] += count_bits((up & downs[other]) | (down & ups[other]))
        row = similarity[gene]
        for other in range(len(opposite)):
            row[other] = -abs(row[other]) if opposite[other] > half else abs(row[other])
            opposite[other] = 0


@kernel
def add_agreements(labels: np.ndarray, similarity: np.ndarray) -> None:
    """Count the rows of `labels` that give two genes one module. -1 is none."""
    for gene in range(labels.shape[1]):
        row = similarity[gene]
        for run in labels:
            module = run[gene]
            if module >= 0:
                for other in range(len(run)):
                    row[other] += np.float32(run[other] == module)


def index_edges(counts: np.ndarray, parents: np.ndarray, weights: np.ndarray, candidates: int) -> Regulation:
    """Index each gene's first `counts` parents and weights."""
    edges, padded = int(counts.sum()), -(-len(counts) // LANES) * LANES
    regulation = Regulation(
        counts.copy(),
        np.empty(parents.shape, np.int32),
        np.empty(parents.shape, np.float32),
        np.full(padded, 1e-30, np.float32),  # never 0 / 0
        np.zeros(2 * candidates + 2, np.int64),
        np.empty(edges, np.uint16),
        np.empty(edges, np.float32),
    )
    _fill_index(regulation, parents, weights)
    return regulation


@kernel
def _fill_index(regulation: Regulation, parents: np.ndarray, weights: np.ndarray) -> None:
    counts, keys, halves, totals, offsets, targets, target_halves = regulation
    for gene in range(len(counts)):
        for i in range(counts[gene]):
            keys[gene, i] = 2 * parents[gene, i] + (weights[gene, i] < 0)
            halves[gene, i] = abs(weights[gene, i]) / 2
            totals[gene] += abs(weights[gene, i])
            offsets[keys[gene, i] + 2] += 1
    for key in range(2, len(offsets)):
        offsets[key] += offsets[key - 1]
    for gene in range(len(counts)):
        for i in range(counts[gene]):
            at = offsets[keys[gene, i] + 1]
            targets[at], target_halves[at] = gene, halves[gene, i]
            offsets[keys[gene, i] + 1] += 1


class Linkage:
    """Clusters one similarity again and again, as the edges change."""

    def __init__(self, similarity: np.ndarray) -> None:
        self._similarity = similarity
        self._rows = np.empty(similarity.shape, np.float32)  # few are in use at once, and the rest cost no memory

    def cluster(self, regulation: Regulation, eligible: np.ndarray, wanted: np.ndarray, above: float) -> np.ndarray:
        """Number the clusters of the `wanted` genes; genes of other clusters get -1. Only `eligible` genes merge.

        Clusters merge while the mean of similarity + 2 x (the overlap of two genes' regulators) is over `above`.
        """
        genes, padded = self._similarity.shape
        barred = np.full(padded, -np.inf, np.float32)
        barred[:genes][eligible] = 0
        links = np.tile(np.arange(genes, dtype=np.uint16), (2, 1))
        clusters = _Clusters(links[0], links[1], np.ones(genes, np.int64), np.zeros(genes, np.int64))
        _link(self._similarity, regulation, barred, wanted, above, clusters, self._rows)
        numbers = np.full(genes, -1)
        roots = np.unique(clusters.roots[wanted])
        numbers[roots] = np.arange(len(roots))
        return numbers[clusters.roots]


class _Clusters(NamedTuple):
    roots: np.ndarray
    """The gene that names each gene's cluster, and indexes `sizes` and `stamps`."""
    ring: np.ndarray
    """The next member of the cluster."""
    sizes: np.ndarray
    stamps: np.ndarray
    """The latest search to have weighed the cluster."""


@kernel
def _link(
    similarity: np.ndarray,
    regulation: Regulation,
    barred: np.ndarray,
    wanted: np.ndarray,
    above: float,
    clusters: _Clusters,
    rows: np.ndarray,
) -> None:
    roots, ring, sizes, stamps = clusters
    genes = len(roots)
    shared = np.zeros(len(barred), np.float32)
    slots, free, unused = np.zeros(genes, np.int64), np.zeros(genes, np.int64), 0
    chain, links, search = np.zeros(genes, np.int64), np.zeros(genes), 0
    for slot in range(genes):
        slots[slot], free[slot] = -1, slot
    for start in wanted:
        depth = 0
        while barred[start] == 0:
            if depth == 0:
                chain[0], links[0], depth = roots[start], above, 1
            top = chain[depth - 1]
            if slots[top] < 0:
                slots[top], unused = free[unused], unused + 1
                _first_row(similarity, regulation, barred, top, shared, rows[slots[top]])
            stamps[top], search = _BUSY, search + 1
            nearest, link = _nearest(rows[slots[top]], sizes[top], links[depth - 1], clusters, search)
            if nearest >= 0:
                chain[depth], links[depth], depth = nearest, link, depth + 1
                continue
            gone = top
            if depth == 1:  # nothing is near enough, and no merge of others can come nearer
                for _ in range(sizes[top]):
                    barred[top], top = -np.inf, ring[top]
            else:
                kept, depth = chain[depth - 2], depth - 2
                if sizes[kept] < sizes[gone]:
                    kept, gone = gone, kept
                _merge(clusters, kept, gone, rows[slots[kept]], rows[slots[gone]])
            unused -= 1
            free[unused] = slots[gone]


@kernel
def _first_row(
    similarity: np.ndarray, regulation: Regulation, barred: np.ndarray, gene: int, shared: np.ndarray, row: np.ndarray
) -> None:
    counts, keys, halves, totals, offsets, targets, target_halves = regulation
    for i in range(counts[gene]):
        first, stop, half = offsets[keys[gene, i]], offsets[keys[gene, i] + 1], halves[gene, i]
        others, their_halves = targets[first:stop], target_halves[first:stop]
        for at in range(len(others)):
            shared[others[at]] += half + their_halves[at]
    alike, total = similarity[gene], totals[gene]
    for other in range(len(row)):
        row[other] = alike[other] + barred[other]
    for key in keys[gene, : counts[gene]]:
        for other in targets[offsets[key] : offsets[key + 1]]:
            both, shared[other] = shared[other], 0
            row[other] += (both + both) / (total + totals[other] - both)
    row[gene] = -np.inf


@kernel
def _nearest(row: np.ndarray, size: int, link: float, clusters: _Clusters, search: int) -> tuple[int, float]:
    """The cluster whose mean similarity is highest and over `link`, or -1; and that mean."""
    roots, ring, sizes, stamps = clusters
    nearest, bar = -1, splat(np.float32(link * size), LANES)
    for first in range(0, len(row), LANES):
        hits = at_least(load(row, first, LANES), bar)
        while hits:
            root = roots[first + lowest_bit(hits)]
            hits &= hits - 1
            if stamps[root] >= search:
                continue
            stamps[root] = search
            mean = _sum_over(row, ring, root, sizes[root]) / (size * sizes[root])
            if mean > link:
                nearest, link, bar = root, mean, splat(np.float32(mean * size), LANES)
    return nearest, link


@kernel
def _sum_over(row: np.ndarray, ring: np.ndarray, member: int, size: int) -> float:
    total = 0.0
    for _ in range(size):
        total += row[member]
        member = ring[member]
    return total


@kernel
def _merge(clusters: _Clusters, kept: int, gone: int, row: np.ndarray, other_row: np.ndarray) -> None:
    roots, ring, sizes, stamps = clusters
    for gene in range(len(row)):
        row[gene] += other_row[gene]
    member = gone
    for _ in range(sizes[gone]):
        roots[member], member = kept, ring[member]
    ring[kept], ring[gone] = ring[gone], ring[kept]
    sizes[kept] += sizes[gone]
    stamps[kept] = 0
