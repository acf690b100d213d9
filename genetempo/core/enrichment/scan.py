"""Find the few strong overlaps among thousands of candidate modules and thousands of gene sets.

A block holds 1,024 candidates, one bit each, in one vector per gene. Adding up a set's vectors with bitwise adders
counts its overlap with all of them at once, in a vector per binary digit: a plane. Each counter starts just far
enough below overflow that only a candidate which might be strong enough overflows, and only then is the set counted
in full. Blocks should hold candidates of similar size, since the smallest sets the bar.
"""

from typing import Any

import numpy as np

from genetempo.core.compiled import kernel
from genetempo.core.enrichment.hypergeometric import evidence
from genetempo.core.enrichment.nesting import GROUP, NestedSets
from genetempo.core.simd import any_bit, get, load, lowest_bit, splat, store

WORDS = 16
BLOCK = 64 * WORDS
_STEP, _STEPS = 0.125, 128  # the bars that overlaps are looked up for; chance hardly reaches the last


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
def _reaching(counter: np.ndarray, position: int, needed: int) -> int:
    """The candidates of one word whose count is `needed` or more: those for which subtracting it carries."""
    carry = 0
    for plane in range(len(counter) // WORDS):
        carry, _ = _add(carry, np.int64(get(counter, plane * WORDS + position)), -((-needed >> plane) & 1))
    return carry


@kernel
def _resume(counters: np.ndarray, base: int, base_planes: int, offset: int, at: int, planes: int) -> tuple[Any, ...]:
    """Set the counter at `at` to the one at `base` plus `offset`, and return its three lowest planes."""
    carry = _fill(0, 0)
    for plane in range(planes):
        bits = load(counters, base + plane * WORDS, WORDS) if plane < base_planes else _fill(0, 0)
        carry, bits = _add(carry, bits, _fill(offset, plane))
        store(counters, at + plane * WORDS, bits)
    return load(counters, at, WORDS), load(counters, at + WORDS, WORDS), load(counters, at + 2 * WORDS, WORDS)


@kernel
def _test(
    counter: np.ndarray,
    needed: int,
    set_size: int,
    sizes: np.ndarray,
    factorials: np.ndarray,
    bar: float,
    found: np.ndarray,
) -> float:
    """Test the overlaps of `needed` or more. `found` gets the evidence above `bar`; if it is empty, the bar rises."""
    for position in range(WORDS):
        word = _reaching(counter, position, needed)
        while word:
            shift, overlap = lowest_bit(word), 0
            for plane in range(len(counter) // WORDS):
                overlap |= (np.int64(counter[plane * WORDS + position]) >> shift & 1) << plane
            strength = evidence(overlap, set_size, sizes[64 * position + shift], factorials)
            word &= word - 1
            if len(found) and strength > bar:
                found[64 * position + shift] = strength
            else:  # later candidates are no smaller, so they need more overlap than this one had
                bar, needed = max(bar, strength), overlap + 1
                word &= _reaching(counter, position, needed)
    return bar


@kernel
def scan(
    members: np.ndarray,
    sizes: np.ndarray,
    sets: NestedSets,
    shuffles: np.ndarray,
    factorials: np.ndarray,
    bar: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Test a block of candidates, by rising size, against every set, with gene `shuffles[s, g]` in the place of `g`.

    Returns the first shuffle's evidence above `bar`, as rows of candidate, set and evidence, and the strongest
    evidence of each other shuffle.
    """
    genes, bounds, slots, base_slots, _, distinct_sizes, size_ranks = sets
    block, table = _transpose(members, shuffles.shape[1]), _needed_overlaps(distinct_sizes, sizes[0], factorials)
    # Each base leaves its counter in its slot, with what it started from. After an overflow, it leaves no planes.
    stride, n_slots = WORDS * _planes_for(distinct_sizes[-1] + 1), slots.max() + 1
    counters = _aligned_zeros(n_slots * stride // WORDS)
    slot_starts, slot_planes = np.zeros(n_slots, np.int64), np.zeros(n_slots, np.int64)
    maxima, found, hits = np.zeros(len(shuffles)), np.zeros(len(sizes)), [0.0][:0]
    for shuffle in range(len(shuffles)):
        owners = shuffles[shuffle]
        for j, rank in enumerate(size_ranks):
            needed = get(table, min(int(bar / _STEP), _STEPS - 1) * len(distinct_sizes) + rank)
            slot, base, planes = get(slots, j), get(base_slots, j), _planes_for(needed - 1)
            own, start = slot * stride, (1 << planes) - needed
            # Count once from just below overflow and, only if some candidate overflows, again from 0 with every bit.
            for exact in range(2):
                if base and get(slot_planes, base) and not exact:  # the base needed no more, so this cannot overflow
                    offset, stop = start - get(slot_starts, base), get(bounds, 2 * j + 1)
                    ones, twos, fours = _resume(counters, base * stride, get(slot_planes, base), offset, own, planes)
                else:
                    ones, twos, fours, stop = _fill(start, 0), _fill(start, 1), _fill(start, 2), get(bounds, 2 * j + 2)
                    for plane in range(3, planes):
                        store(counters, own + plane * WORDS, _fill(start, plane))
                overflow = _fill(0, 0)
                for i in range(get(bounds, 2 * j), stop, GROUP):
                    four_a, twos, ones = _add_four(twos, ones, block, owners, genes, i)
                    four_b, twos, ones = _add_four(twos, ones, block, owners, genes, i + 4)
                    carry, fours = _add(fours, four_a, four_b)
                    for plane in range(3, planes):
                        bits = load(counters, own + plane * WORDS, WORDS)
                        store(counters, own + plane * WORDS, bits ^ carry)
                        carry = bits & carry
                    overflow = overflow | carry
                if exact or not any_bit(overflow):
                    break
                start, planes = 0, _planes_for(distinct_sizes[rank] + 1)
            if exact or slot:
                store(counters, own, ones)
                store(counters, own + WORDS, twos)
                store(counters, own + 2 * WORDS, fours)
                slot_starts[slot], slot_planes[slot] = start, 0 if exact else planes
            if exact:
                counter, listed = counters[own : own + planes * WORDS], found[: 0 if shuffle else len(found)]
                bar = _test(counter, needed, distinct_sizes[rank], sizes, factorials, bar, listed)
                for candidate in range(len(listed)):
                    if found[candidate]:
                        hits.extend((float(candidate), float(j), found[candidate]))
                        found[candidate] = 0.0
        maxima[shuffle], bar = bar, 0.0
    return np.array(hits).reshape(-1, 3), maxima[1:]
