"""Find the few strong overlaps among thousands of candidate modules and thousands of gene sets.

A block holds 512 candidates, one bit each, in one vector per gene. Adding up a set's vectors with bitwise
adders counts its overlap with all 512 at once. Each counter starts just far enough below overflow that only
a candidate which might be strong enough overflows, and only then is the set counted in full.
Blocks should hold candidates of similar size, since the smallest sets the bar.
"""

from typing import Any, NamedTuple

import numpy as np

from genetempo.core.compiled import kernel
from genetempo.core.enrichment.hypergeometric import evidence
from genetempo.core.simd import any_bit, load, lowest_bit, splat, store

WORDS = 8
BLOCK = 64 * WORDS
GROUP = 8  # genes added in one step
_PLANES = 32  # a counter's bits, enough for any set
_LADDER_TOP = 16.0  # evidence that chance hardly reaches; past it, every overlap is tested exactly


class PaddedSets(NamedTuple):
    """Gene sets by rising size, each padded to a multiple of `GROUP` with a gene that no candidate holds."""

    starts: np.ndarray
    genes: np.ndarray
    sizes: np.ndarray
    distinct_sizes: np.ndarray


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
    return PaddedSets(starts, genes, sizes, np.unique(sizes))


@kernel
def transpose_block(members: np.ndarray, n_genes: int) -> np.ndarray:
    """Turn up to `BLOCK` rows of gene bits into a row of candidate bits per gene, plus the padding gene's."""
    spare = np.zeros((n_genes + 2) * WORDS, np.uint64)
    skip = -np.int64(spare.ctypes.data) % 64 // 8  # so that no row straddles two cache lines
    block = spare[skip : skip + (n_genes + 1) * WORDS].reshape(n_genes + 1, WORDS)
    for candidate in range(len(members)):
        bit = np.uint64(1) << np.uint64(candidate & 63)
        for position in range(members.shape[1]):
            word = np.int64(members[candidate, position])
            while word:
                block[32 * position + lowest_bit(word), candidate >> 6] |= bit
                word &= word - 1
    return block


@kernel
def evidence_ladders(distinct: np.ndarray, smallest: int, factorials: np.ndarray) -> np.ndarray:
    """For each distinct set size, the most evidence that a block's candidates can have at each overlap.

    Rungs that were not computed are infinite.
    """
    ladders = np.full((len(distinct), distinct[-1] + 2), np.inf, np.float32)
    for row, size in enumerate(distinct):
        for overlap in range(min(size, smallest) + 1):
            ladders[row, overlap] = evidence(overlap, size, smallest, factorials) + 1e-4  # covers float32
            if ladders[row, overlap] > _LADDER_TOP:
                break
    return ladders


@kernel
def _add(total: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """A full adder on every bit: the carry and the sum."""
    odd = a ^ b
    return (a & b) | (odd & total), odd ^ total


@kernel
def _add_four(
    twos: Any, ones: Any, block: np.ndarray, owners: np.ndarray, genes: np.ndarray, at: np.uint64
) -> tuple[Any, Any, Any]:
    """Add four genes to the counters' two low bits. Unsigned positions spare numba its test for negative ones."""
    a = load(block, WORDS * owners[genes[at]], WORDS)
    b = load(block, WORDS * owners[genes[at + np.uint64(1)]], WORDS)
    two_a, ones = _add(ones, a, b)
    c = load(block, WORDS * owners[genes[at + np.uint64(2)]], WORDS)
    d = load(block, WORDS * owners[genes[at + np.uint64(3)]], WORDS)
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
def scan(
    block: np.ndarray,
    sizes: np.ndarray,
    sets: PaddedSets,
    owners: np.ndarray,
    ladders: np.ndarray,
    factorials: np.ndarray,
    bar: float,
    found: np.ndarray,
) -> float:
    """Test a block against every set, with gene `owners[g]` standing in for gene `g`.

    If `found` (candidates x sets) is not empty, it receives all evidence above `bar`.
    Otherwise the bar rises to the strongest evidence met, and is returned.
    """
    starts, genes, set_sizes, _ = sets
    counters = np.empty((_PLANES, WORDS), np.uint64)
    passed = np.empty(WORDS, np.uint64)
    row, needed = -1, 1
    for j in range(len(set_sizes)):
        size = set_sizes[j]
        if j == 0 or size != set_sizes[j - 1]:
            row += 1
        while ladders[row, needed] <= bar:  # never falls: sets only grow, and the bar only rises
            needed += 1
        if needed > size:
            continue
        # Count once from just below overflow and, only if some candidate overflows, again from 0 with every bit.
        planes = _planes_for(needed - 1)
        start = (1 << planes) - needed
        for exact in range(2):
            ones, twos, fours, overflow = _fill(start, 0), _fill(start, 1), _fill(start, 2), _fill(0, 0)
            for plane in range(3, planes):
                store(counters, plane * WORDS, _fill(start, plane))
            for i in range(starts[j], starts[j + 1], GROUP):
                four_a, twos, ones = _add_four(twos, ones, block, owners, genes, np.uint64(i))
                four_b, twos, ones = _add_four(twos, ones, block, owners, genes, np.uint64(i + 4))
                carry, fours = _add(fours, four_a, four_b)
                for plane in range(3, planes):
                    bits = load(counters, plane * WORDS, WORDS)
                    store(counters, plane * WORDS, bits ^ carry)
                    carry = bits & carry
                overflow = overflow | carry
            if exact or not any_bit(overflow):
                break
            store(passed, 0, overflow)
            start, planes = 0, _planes_for(size)
        if not exact:
            continue
        store(counters, 0, ones)
        store(counters, WORDS, twos)
        store(counters, 2 * WORDS, fours)
        for position in range(WORDS):
            word = passed[position]
            while word:
                shift = lowest_bit(word)
                word &= word - np.uint64(1)
                overlap = 0
                for plane in range(planes):
                    overlap += ((counters[plane, position] >> np.uint64(shift)) & np.uint64(1) != 0) << plane
                candidate = 64 * position + shift
                strength = evidence(overlap, size, sizes[candidate], factorials)
                if strength > bar:
                    if len(found):
                        found[candidate, j] = strength
                    else:
                        bar = strength
    return bar
