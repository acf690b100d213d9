"""Average linkage and greedy cliques on unit rows, with no matrix of correlations.

Rows wait in a pool: single precision, time-major, in blocks of 64. A scan of the pool only proposes partners. Each is
then scored in double precision and rounded to a `STEP`, so that Spearman's many ties are exact and go to the first row.
"""

from heapq import heapify, heappop, heappush
from typing import Any

import numpy as np

from genetempo.core.compiled import kernel
from genetempo.core.simd import at_least, fma, load, lowest_bit, splat

LANES = 64
_FIRST: Any = np.int64(0)  # a literal 0 would have each kernel that it is passed to compiled twice
STEP = 2.0**-36
TIE = 1e-9
"""Spearman's r can equal alpha exactly, and rounding must not decide on which side it falls."""


@kernel
def _dot(rows: np.ndarray, row: int, query: np.ndarray) -> float:
    total = 0.0
    for t in range(len(query)):
        total += rows[row, t] * query[t]
    return np.rint(total / STEP) * STEP


@kernel
def _put(pool: np.ndarray, slot: int, rows: np.ndarray, row: int) -> None:
    for t in range(rows.shape[1]):
        pool[slot // LANES, t, slot % LANES] = rows[row, t]


@kernel
def zero_blocks(blocks: int, height: int) -> np.ndarray:
    """Blocks x height x `LANES` zeros that start on a cache line: loads that straddle two cost double."""
    space = np.zeros(blocks * height * LANES + 16, np.float32)
    start = (16 - np.int64(space.ctypes.data) // 4 % 16) % 16
    return space[start : start + blocks * height * LANES].reshape((blocks, height, LANES))


@kernel
def _pooled(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A pool of all the rows, the row in each slot, and each row's slot."""
    pool = zero_blocks(len(rows) // LANES + 1, rows.shape[1])
    held, slots = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    for row in range(len(rows)):
        held[row] = slots[row] = row
        _put(pool, row, rows, row)
    return pool, held, slots


@kernel
def _withdraw(pool: np.ndarray, held: np.ndarray, slots: np.ndarray, count: int, rows: np.ndarray, row: int) -> int:
    """Fill a row's slot with the last one's. Returns the new count."""
    slot, last = slots[row], held[count - 1]
    _put(pool, slot, rows, last)
    held[slot], slots[last] = last, slot
    slots[row] = -1
    return count - 1


@kernel
def _propose(pool: np.ndarray, block: int, count: int, query: np.ndarray, floor: float) -> tuple[int, int]:
    """The first block from `block` on in which a row may reach `floor`, and a bit for each such row; or no bits."""
    width = len(query)
    bar = splat(np.float32(floor - 1e-7 * (width + 4)), LANES)  # the most that single precision can be out
    while block * LANES < count:
        sums = splat(np.float32(0), LANES)
        for t in range(width):
            sums = fma(load(pool, (block * width + t) * LANES, LANES), splat(np.float32(query[t]), LANES), sums)
        bits = at_least(sums, bar)
        if count - block * LANES < LANES:
            bits &= (1 << (count - block * LANES)) - 1
        if bits:
            return block, bits
        block += 1
    return block, 0


@kernel
def _nearest(
    pool: np.ndarray, held: np.ndarray, count: int, rows: np.ndarray, query: np.ndarray, bounds: tuple[float, float],
    besides: int,
) -> tuple[int, float]:  # fmt: skip
    """The pooled row most like `query`, or -1 if none reaches the lower bound. One at the upper bound will do."""
    (best, enough), found, block = bounds, -1, _FIRST
    while True:
        block, bits = _propose(pool, block, count, query, best)
        if not bits:
            return found, best
        while bits:
            row = held[block * LANES + lowest_bit(bits)]
            bits &= bits - 1
            if row != besides:
                r = _dot(rows, row, query)
                if r > best or (r == best and (found < 0 or row < found)):
                    found, best = row, r
                    if r >= enough:
                        return found, best
        block += 1


@kernel
def nearest_rows(queries: np.ndarray, rows: np.ndarray, alpha: float) -> np.ndarray:
    """For each query, the row that it correlates with best, or -1 if that is less than `alpha`."""
    pool, held, _ = _pooled(rows)
    found = np.empty(len(queries), np.int64)
    for q in range(len(queries)):
        found[q] = _nearest(pool, held, len(rows), rows, queries[q], (alpha - TIE, 1.0), _FIRST - 1)[0]
    return found


@kernel
def average_linkage(units: np.ndarray, alpha: float) -> np.ndarray:
    """Cut the average-linkage tree at correlation `alpha`. Each row is labelled with its group's first row.

    Two groups' average correlation is the dot product of their mean rows, so the nearest-neighbour chain runs on those.
    """
    means, count = units.copy(), len(units)
    pool, held, slots = _pooled(means)
    labels, sizes = held.copy(), np.empty(count)
    chain, links, length = np.empty(count, np.int64), np.empty(count), 0
    sizes[:] = 1.0
    while count:
        if not length:
            chain[0], links[0], length = held[count - 1], alpha - TIE, 1
        tip, link = chain[length - 1], links[length - 1]
        other = -1
        if link < 1:  # only a strictly better partner extends the chain, or it could loop
            other, link = _nearest(pool, held, count, means, means[tip], (link + STEP, 1.0), tip)
        if other >= 0:
            chain[length], links[length] = other, link
            length += 1
        elif length == 1:  # no merger of others can bring one nearer
            count, length = _withdraw(pool, held, slots, count, means, tip), 0
        else:
            kept, gone = min(tip, chain[length - 2]), max(tip, chain[length - 2])
            sizes[kept] += sizes[gone]
            for t in range(means.shape[1]):
                means[kept, t] += (means[gone, t] - means[kept, t]) * (sizes[gone] / sizes[kept])
            _put(pool, slots[kept], means, kept)
            count = _withdraw(pool, held, slots, count, means, gone)
            labels[gone] = kept
            length -= 2
    for row in range(len(labels)):
        labels[row] = labels[labels[row]]
    return labels


@kernel
def greedy_cliques(units: np.ndarray, alpha: float) -> np.ndarray:
    """Grow groups in which every pair reaches `alpha`, from the best pair left. Each is labelled with its seed."""
    count, floor = len(units), alpha - TIE
    pool, held, slots = _pooled(units)
    clique, members, _ = _pooled(units)
    labels, partners, opposite = held.copy(), np.empty(count, np.int64), np.empty(units.shape[1])
    partners[:] = -1
    # A row's last known best is an upper bound, so it is brought up to date only when it comes to the top.
    seeds = [(-2.0, row) for row in range(count)]
    while seeds:
        seed = heappop(seeds)[1]
        if slots[seed] < 0:
            continue
        if partners[seed] < 0 or slots[partners[seed]] < 0:
            partners[seed], r = _nearest(pool, held, count, units, units[seed], (floor, 1.0), seed)
            if partners[seed] < 0:
                count = _withdraw(pool, held, slots, count, units, seed)
            else:
                heappush(seeds, (-r, seed))
            continue
        neighbours, size = [(-2.0, seed)], _FIRST
        block, bits = _propose(pool, _FIRST, count, units[seed], floor)
        while bits:
            row = held[block * LANES + lowest_bit(bits)]
            if row != seed:
                neighbours.append((-_dot(units, row, units[seed]), row))
            bits &= bits - 1
            if not bits:
                block, bits = _propose(pool, block + 1, count, units[seed], floor)
        heapify(neighbours)
        while neighbours:
            row = heappop(neighbours)[1]
            for t in range(len(opposite)):
                opposite[t] = -units[row, t]
            # A member that falls short of alpha with this row is one that passes -alpha with its opposite.
            if _nearest(clique, members, size, units, opposite, (STEP - floor, -1.0), row)[0] < 0:
                _put(clique, size, units, row)
                members[size], labels[row] = row, seed
                size += 1
                count = _withdraw(pool, held, slots, count, units, row)
    return labels
