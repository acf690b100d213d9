"""Find the few strong overlaps among thousands of candidate modules and thousands of gene sets.

A block holds 1,024 candidates, one bit each, in one vector per gene. Adding up a set's vectors with bitwise adders
counts its overlap with all of them at once, in a vector per binary digit: a plane. Each counter starts just far
enough below overflow that only a candidate which might be strong enough overflows, and only then is the set counted
in full. Blocks should hold candidates of similar size, since the smallest sets the bar.
"""

from typing import Any, NamedTuple

import numpy as np

from genetempo.core.compiled import kernel
from genetempo.core.enrichment.hypergeometric import evidence
from genetempo.core.simd import any_bit, get, load, lowest_bit, splat, store

WORDS = 16
BLOCK = 64 * WORDS
GROUP = 8  # genes added in one step
_PLANES = 32  # a counter's bits, enough for any set
_STEP, _STEPS = 0.125, 128  # the bars that overlaps are looked up for; chance hardly reaches the last


class PaddedSets(NamedTuple):
    """Gene sets by rising size, each padded to a multiple of `GROUP` with a gene that no candidate holds."""

    starts: np.ndarray
    genes: np.ndarray
    distinct_sizes: np.ndarray
    size_ranks: np.ndarray  # set j has distinct_sizes[size_ranks[j]] genes


def index_type(n_genes: int) -> type[np.unsignedinteger]:
    """Narrow gene numbers leave more of the cache to the block."""
    return np.uint16 if n_genes < 2**16 else np.uint32


def pad_sets(offsets: np.ndarray, members: np.ndarray, chosen: np.ndarray, n_genes: int) -> PaddedSets:
    """Lay out the `chosen` sets, which must come by rising size."""
    sizes = np.diff(offsets)[chosen]
    starts = np.concatenate([[0], np.cumsum(sizes + -sizes % GROUP)])
    within = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    genes = np.full(starts[-1], n_genes, index_type(n_genes))
    genes[np.repeat(starts[:-1], sizes) + within] = members[np.repeat(offsets[chosen], sizes) + within]
    return PaddedSets(starts, genes, *np.unique(sizes, return_inverse=True))


@kernel
def _aligned_zeros(vectors: int) -> np.ndarray:
    """No vector takes more cache lines than it must."""
    spare = np.zeros((vectors + 1) * WORDS, np.uint64)
    skip = -np.int64(spare.ctypes.data) // 8 % WORDS
    return spare[skip : skip + vectors * WORDS]


@kernel
def _transpose(members: np.ndarray, n_genes: int) -> np.ndarray:
    """Turn up to `BLOCK` rows of gene bits into a vector of candidate bits per gene."""
    block = _aligned_zeros(n_genes)
    for candidate in range(len(members)):
        bit = np.uint64(1) << np.uint64(candidate & 63)
        for position in range(members.shape[1]):
            word = np.int64(members[candidate, position])
            while word:
                block[(32 * position + lowest_bit(word)) * WORDS + (candidate >> 6)] |= bit
                word &= word - 1
    return block


@kernel
def _needed_overlaps(set_sizes: np.ndarray, smallest: int, factorials: np.ndarray) -> np.ndarray:
    """Bars x set sizes: with less overlap, no candidate of `smallest` or more genes passes the bar."""
    needed = np.empty((_STEPS, len(set_sizes)), np.int64)
    for rank, size in enumerate(set_sizes):
        overlap, strength = 0, 0.0
        for step in range(_STEPS):
            while strength <= step * _STEP:
                overlap += 1
                strength = evidence(overlap, size, smallest, factorials) if overlap <= min(size, smallest) else np.inf
            needed[step, rank] = overlap
    return needed


@kernel
def _add(total: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """A full adder on every bit: the carry and the sum."""
    odd = a ^ b
    return ((total ^ a) & odd) ^ a, odd ^ total


@kernel
def _add_four(
    twos: Any, ones: Any, block: np.ndarray, owners: np.ndarray, genes: np.ndarray, at: int
) -> tuple[Any, Any, Any]:
    """Add four genes to the two lowest planes. Returns the carry and those planes."""
    a = load(block, WORDS * get(owners, get(genes, at)), WORDS)
    b = load(block, WORDS * get(owners, get(genes, at + 1)), WORDS)
    two_a, ones = _add(ones, a, b)
    c = load(block, WORDS * get(owners, get(genes, at + 2)), WORDS)
    d = load(block, WORDS * get(owners, get(genes, at + 3)), WORDS)
    two_b, ones = _add(ones, c, d)
    four, twos = _add(twos, two_a, two_b)
    return four, twos, ones


@kernel
def _fill(value: int, plane: int) -> Any:
    return splat(np.uint64(-((value >> plane) & 1)), WORDS)


@kernel
def _planes_for(largest: int) -> int:
    planes = 3
    while largest >> planes:
        planes += 1
    return planes


@kernel
def _reaching(counters: np.ndarray, planes: int, position: int, needed: int) -> int:
    """The candidates of one word whose count is `needed` or more: those for which subtracting it carries."""
    carry = 0
    for plane in range(planes):
        carry, _ = _add(carry, np.int64(get(counters, plane * WORDS + position)), -((-needed >> plane) & 1))
    return carry


@kernel
def scan(
    members: np.ndarray,
    sizes: np.ndarray,
    sets: PaddedSets,
    shuffles: np.ndarray,
    factorials: np.ndarray,
    bar: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Test a block of candidates, by rising size, against every set, with gene `shuffles[s, g]` in the place of `g`.

    Returns the first shuffle's evidence above `bar`, as rows of candidate, set and evidence, and the strongest
    evidence of each other shuffle.
    """
    starts, genes, distinct_sizes, size_ranks = sets
    block, table = _transpose(members, shuffles.shape[1]), _needed_overlaps(distinct_sizes, sizes[0], factorials)
    counters, maxima, hits = _aligned_zeros(_PLANES), np.empty(len(shuffles)), [0.0][:0]
    for shuffle in range(len(shuffles)):
        owners = shuffles[shuffle]
        for j, rank in enumerate(size_ranks):
            needed = get(table, min(int(bar / _STEP), _STEPS - 1) * len(distinct_sizes) + rank)
            size = get(distinct_sizes, rank)
            if needed > size:
                continue
            # Count once from just below overflow and, only if some candidate overflows, again from 0 with every bit.
            planes = _planes_for(needed - 1)
            start = (1 << planes) - needed
            for exact in range(2):
                ones, twos, fours, overflow = _fill(start, 0), _fill(start, 1), _fill(start, 2), _fill(0, 0)
                for plane in range(3, planes):
                    store(counters, plane * WORDS, _fill(start, plane))
                for i in range(get(starts, j), get(starts, j + 1), GROUP):
                    four_a, twos, ones = _add_four(twos, ones, block, owners, genes, i)
                    four_b, twos, ones = _add_four(twos, ones, block, owners, genes, i + 4)
                    carry, fours = _add(fours, four_a, four_b)
                    for plane in range(3, planes):
                        bits = load(counters, plane * WORDS, WORDS)
                        store(counters, plane * WORDS, bits ^ carry)
                        carry = bits & carry
                    overflow = overflow | carry
                if exact or not any_bit(overflow):
                    break
                start, planes = 0, _planes_for(size + 1)
            if not exact:
                continue
            store(counters, 0, ones)
            store(counters, WORDS, twos)
            store(counters, 2 * WORDS, fours)
            for position in range(WORDS):
                word = _reaching(counters, planes, position, needed)
                while word:
                    shift, overlap = lowest_bit(word), 0
                    for plane in range(planes):
                        overlap |= (np.int64(get(counters, plane * WORDS + position)) >> shift & 1) << plane
                    strength = evidence(overlap, size, sizes[64 * position + shift], factorials)
                    word &= word - 1
                    if shuffle == 0 and strength > bar:
                        hits.extend((64.0 * position + shift, float(j), strength))
                    else:  # later candidates are no smaller, so they need more overlap than this one had
                        bar, needed = max(bar, strength), overlap + 1
                        word &= _reaching(counters, planes, position, needed)
        maxima[shuffle], bar = bar, 0.0
    return np.array(hits).reshape(-1, 3), maxima[1:]
