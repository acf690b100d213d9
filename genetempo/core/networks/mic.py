"""The maximal information coefficient and the other MINE statistics (Reshef et al. 2011), for blocks of genes.

A scan fixes `r` rows of equal size on one gene and finds the best columns on the other. All that depends on one gene
alone (its order, ties and rows) is found once, so a pair only reads one gene's rows in the other's order.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from genetempo.core.compiled import kernel
from genetempo.core.simd import count_bits, get, least, load, put, shifted, splat, store

Estimator = Literal["mic_approx", "mic_e"]
STATISTICS = ("mas", "mev", "mcn", "tic", "tic_normalized")
_LANES = 8


class _Ranked(NamedTuple):
    order: np.ndarray  # genes x points
    tied: np.ndarray  # genes x points: whether the point at this place in the order equals the one before
    labels: np.ndarray  # genes x row counts x points: each point's row
    rows: np.ndarray  # genes x row counts: how many rows the ties allowed


@dataclass(frozen=True)
class Mine:
    """The grids that are searched on series of `points` values."""

    points: int
    alpha: float = 0.6
    c: float = 15
    estimator: Estimator = "mic_approx"

    @cached_property
    def columns(self) -> np.ndarray:
        """The most columns that go with 2, 3, ... rows."""
        cells = max(self.points**self.alpha, 4) if self.alpha <= 1 else min(self.alpha, self.points)
        return (cells / np.arange(2, int(cells / 2) + 1)).astype(np.int64)

    @cached_property
    def clumps(self) -> np.ndarray:
        """Among how many runs of points each scan may place its columns."""
        return np.clip(self.c * self.columns, 1, self.points).astype(np.int64)

    @cached_property
    def grids(self) -> list[tuple[int, int]]:
        return [(rows, k) for rows, most in enumerate(self.columns.tolist(), 2) for k in range(2, most + 1)]

    @property
    def is_one_cut(self) -> bool:
        """Whether there is only the 2 x 2 grid, cut anywhere: a score is then read from a table."""
        return len(self.columns) == 1 and self.clumps[0] == self.points < 64

    @property
    def pair_seconds(self) -> float:
        if self.is_one_cut:
            return 0.7e-9 * self.points
        rows = np.arange(2, len(self.columns) + 2)
        clumps = np.minimum(self.clumps, self.points * (1 - 1 / rows))
        cells = np.where(self.columns > 2, clumps**2 / 2 * np.ceil((self.columns - 1) / _LANES), 2 * clumps)
        return float(np.sum(0.6e-9 * cells * rows + 7e-9 * self.points))

    def scores(self, x: np.ndarray, y: np.ndarray, x_first: np.ndarray, statistics: bool) -> dict[str, np.ndarray]:
        """`mic`, and perhaps the other `STATISTICS`, of each row of `x` with each row of `y`.

        MIC_e tells a pair's two genes apart: `x_first` says, for each pair, whether that of `x` comes first.
        """
        each_grid = statistics or self.estimator == "mic_e"
        if self.is_one_cut and not each_grid:
            return {"mic": _best_cuts(*self._cuts(x), *self._cuts(y), self._cut_scores, y is x)}
        ranked = self._rank(x)
        other = ranked if y is x else self._rank(y)
        forward = self._scan(ranked, other, each_grid)
        backward = (forward if y is x else self._scan(other, ranked, each_grid)).transpose(0, 2, 1)
        if not each_grid:
            return {"mic": np.maximum(forward[0], backward[0])}
        rows, columns = np.array(self.grids).T[:, :, None, None]
        mirror = [self.grids.index((k, r)) for r, k in self.grids]
        if self.estimator == "mic_e":
            matrix = np.where(columns < rows + ~x_first, forward, backward[mirror])
        else:
            matrix = np.maximum(forward, backward[mirror])
        mic = matrix.max(axis=0)
        if not statistics:
            return {"mic": mic}
        return {
            "mic": mic,
            "mas": np.abs(matrix - matrix[mirror]).max(axis=0),
            "mev": (matrix * ((rows == 2) | (columns == 2))).max(axis=0),
            "mcn": np.where(matrix + 1e-4 >= mic, np.log2(rows * columns), np.inf).min(axis=0),
            "tic": matrix.sum(axis=0),
            "tic_normalized": matrix.mean(axis=0),
        }

    def _rank(self, values: np.ndarray) -> _Ranked:
        order = np.argsort(values, axis=1)
        tied = np.diff(np.sort(values, axis=1), prepend=np.nan) == 0
        return _Ranked(order, tied, *_equal_rows(order, tied, len(self.columns)))

    def _cuts(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Sets of points as bits: each gene's upper row, and what is left of each cut; and the cuts' table offsets.

        No cut parts tied points. One that would lies before all points instead, where it scores 0.
        """
        order, tied, labels, _ = self._rank(values)
        bits, places = 1 << order, np.arange(self.points)
        return labels[:, 0] @ (1 << places), (bits.cumsum(axis=1) - bits) * ~tied, places * (self.points + 1) * ~tied

    def _scan(self, u: _Ranked, v: _Ranked, each_grid: bool) -> np.ndarray:
        """Grids (or their best) x `u` x `v`: the scores with rows on `v` and columns on `u`."""
        scores = np.zeros((len(self.grids) if each_grid else 1, len(u.order), len(v.order)))
        _scan(u.order, u.tied, v.labels, v.rows, self.columns, self.clumps, self._costs, self._steps, scores)
        return scores

    @cached_property
    def _costs(self) -> np.ndarray:
        """At `[a, b]`, the entropy of a column with `a` points in one row and `b` in another, times its size."""
        counts = np.arange(2 * self.points + 1)
        x_log_x, own = counts * np.log(np.maximum(counts, 1)), counts[: self.points + 1]
        return x_log_x[own[:, None] + own] - x_log_x[own[:, None]] - x_log_x[own]

    @cached_property
    def _steps(self) -> np.ndarray:
        """Entropy's chain rule splits a column's cost into terms: term g sets rows 0..g against row g + 1.

        At `[row, g]` is how far a point of that row moves term g in the flattened `_costs`.
        """
        rows, terms = np.ogrid[: len(self.columns) + 1, : -(-len(self.columns) // _LANES) * _LANES]
        return ((rows <= terms) * (self.points + 1) + (rows == terms + 1)).astype(np.int32)

    @cached_property
    def _cut_scores(self) -> np.ndarray:
        """The 2 x 2 score, by the upper row's size, the points left of the cut, and those of them in the upper row."""
        n, costs = self.points, self._costs
        upper, left, both = np.ogrid[: n + 1, : n + 1, : n + 1]
        # Impossible counts index from the end, or are clipped, and are never read.
        right = costs[upper - both, np.minimum(n - left - upper + both, n)]
        return ((costs[upper, n - upper] - costs[both, left - both] - right) / (n * np.log(2))).clip(0, 1)


@kernel
def _equipartition(ends: np.ndarray, groups: int, bins: int) -> int:
    """Join the groups that end at `ends[1 : groups + 1]` into at most `bins` of nearly equal size, in place."""
    n, start, closed, before = get(ends, groups), 0, 0, get(ends, 1)
    for group in range(2, groups + 1):
        end = get(ends, group)
        # Whether the open bin is at least as near its share of what is left without this group as with it.
        close = (before + end - 2 * start) * (bins - closed) >= 2 * (n - start)
        put(ends, closed + 1, before)
        start += (before - start) * close
        closed += close
        before = end
    put(ends, closed + 1, n)
    return closed + 1


@kernel
def _equal_rows(order: np.ndarray, tied: np.ndarray, row_counts: int) -> tuple[np.ndarray, np.ndarray]:
    genes, n = order.shape
    labels, rows = np.empty((genes, row_counts, n), np.int16), np.empty((genes, row_counts), np.int64)
    ends = np.empty(n + 2, np.int64)
    for gene in range(genes):
        for r in range(row_counts):
            groups = 0
            for place in range(n):
                ends[groups] = place
                groups += not tied[gene, place]
            ends[groups] = n
            rows[gene, r] = _equipartition(ends, groups, r + 2)
            for row in range(rows[gene, r]):
                for place in range(ends[row], ends[row + 1]):
                    labels[gene, r, order[gene, place]] = row
    return labels, rows


@kernel
def _best_cuts(
    x_upper: np.ndarray,
    x_left: np.ndarray,
    x_offsets: np.ndarray,
    y_upper: np.ndarray,
    y_left: np.ndarray,
    y_offsets: np.ndarray,
    table: np.ndarray,
    symmetric: bool,
) -> np.ndarray:
    """MIC where there is one cut: its score follows from a count of bits."""
    n, plane = x_left.shape[1], table.shape[1] * table.shape[2]
    scores = np.empty((len(x_upper), len(y_upper)))
    for x in range(len(x_upper)):
        x_mask = get(x_upper, x)
        for y in range(x * symmetric, len(y_upper)):
            y_mask, on_x, on_y = get(y_upper, y), 0.0, 0.0
            x_plane, y_plane = count_bits(x_mask) * plane, count_bits(y_mask) * plane
            for cut in range(1, n):
                at_x, at_y = x * n + cut, y * n + cut
                score = get(table, y_plane + get(x_offsets, at_x) + count_bits(y_mask & get(x_left, at_x)))
                on_x = on_x if on_x > score else score
                score = get(table, x_plane + get(y_offsets, at_y) + count_bits(x_mask & get(y_left, at_y)))
                on_y = on_y if on_y > score else score
            best = on_x if on_x > on_y else on_y
            put(scores, x * len(y_upper) + y, best)
            if symmetric:
                put(scores, y * len(y_upper) + x, best)
    return scores


@kernel
def _scan(
    order: np.ndarray,
    tied: np.ndarray,
    labels: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    most_clumps: np.ndarray,
    costs: np.ndarray,
    steps: np.ndarray,
    scores: np.ndarray,
) -> None:
    n, width, depth = order.shape[1], steps.shape[1], columns[0] + _LANES
    ties, ends, row_at = np.empty((n, 2), np.int64), np.empty(n + 2, np.int64), np.empty(n, np.int64)
    running, counts = np.zeros((n + 1, width), np.int32), np.zeros((n + 4, width), np.int32)
    cheapest, fewer = np.zeros((n + 4, depth)), np.zeros((n + 4, _LANES))
    scales = np.zeros(depth)
    for k in range(2, depth):
        scales[k] = 1 / (n * np.log(k))
    for u in range(len(order)):
        tie_count = _tied_runs(tied[u], ties)
        for v in range(len(labels)):
            grid = 0
            for r in range(len(columns)):
                terms, first = rows[v, r] - 1, (v * len(columns) + r) * n
                for chunk in range(0, terms, _LANES):
                    total = load(running, chunk, _LANES)
                    for place in range(n):
                        row = get(labels, first + get(order, u * n + place))
                        put(row_at, place, row)
                        total = total + load(steps, row * width + chunk, _LANES)
                        store(running, (place + 1) * width + chunk, total)
                if terms:
                    clumps = _clumps(row_at, ties, tie_count, ends)
                    if clumps > most_clumps[r]:
                        clumps = _equipartition(ends, clumps, most_clumps[r])
                    for chunk in range(0, terms, _LANES):
                        for cut in range(1, clumps + 4):
                            end = get(ends, min(cut, clumps))
                            store(counts, cut * width + chunk, load(running, end * width + chunk, _LANES))
                    _split(costs, counts, terms, clumps, columns[r], cheapest, fewer)
                    for k in range(2, columns[r] + 1):
                        gain = get(cheapest, clumps * depth) - get(cheapest, clumps * depth + k - 1)
                        at = ((grid + k - 2) * (len(scores) > 1) * len(order) + u) * len(labels) + v
                        put(scores, at, max(get(scores, at), min(gain * get(scales, min(k, terms + 1)), 1.0)))
                grid += columns[r] - 1


@kernel
def _tied_runs(tied: np.ndarray, ties: np.ndarray) -> int:
    """List the first place and the stop of each run of equal values."""
    found = 0
    for place in range(1, len(tied)):
        if tied[place]:
            if not tied[place - 1]:
                ties[found, 0] = place - 1
                found += 1
            ties[found - 1, 1] = place + 1
    return found


@kernel
def _clumps(row_at: np.ndarray, ties: np.ndarray, tie_count: int, ends: np.ndarray) -> int:
    """Find the `ends` of the runs of points in one row. Tied points in several rows are a run of their own."""
    for tie in range(tie_count):
        first, stop = get(ties, 2 * tie), get(ties, 2 * tie + 1)
        row, differences = get(row_at, first), 0
        for place in range(first + 1, stop):
            differences |= row ^ get(row_at, place)
        for place in range(first, stop):
            put(row_at, place, -1 - tie if differences else row)
    put(ends, 0, 0)
    clumps = 1
    for place in range(1, len(row_at)):
        put(ends, clumps, place)
        clumps += get(row_at, place) != get(row_at, place - 1)
    put(ends, clumps, len(row_at))
    return clumps


@kernel
def _cost(costs: np.ndarray, counts: np.ndarray, terms: int, s: int, t: int) -> float:
    """Of one column made of clumps s + 1 to t."""
    width = counts.shape[1]
    cost = get(costs, get(counts, t * width) - get(counts, s * width))
    for g in range(1, terms):
        cost += get(costs, get(counts, t * width + g) - get(counts, s * width + g))
    return cost


@kernel
def _split(
    costs: np.ndarray,
    counts: np.ndarray,
    terms: int,
    clumps: int,
    columns: int,
    cheapest: np.ndarray,
    fewer: np.ndarray,
) -> None:
    """Fill `cheapest[t, k - 1]`, the least cost of the first t clumps in at most k columns, for t = `clumps` at least.

    Eight values of k share a vector and each cost, and four values of t share each load of `fewer`, which holds the
    costs with one column less.
    """
    width, depth = counts.shape[1], cheapest.shape[1]
    best = np.inf
    for t in range(1, clumps + 1):
        whole = _cost(costs, counts, terms, 0, t)
        put(cheapest, t * depth, whole)
        if columns == 2:
            best = min(best, whole + _cost(costs, counts, terms, t, clumps))
    if columns == 2:
        put(cheapest, clumps * depth + 1, best)
        return
    for level in range(0, columns - 1, _LANES):
        for t in range(1, clumps + 1, 4):
            a = b = c = d = splat(np.inf, _LANES)
            at = t * width
            at_a, at_b = get(counts, at), get(counts, at + width)
            at_c, at_d = get(counts, at + 2 * width), get(counts, at + 3 * width)
            for s in range(t):
                start = get(counts, s * width)
                cost_a, cost_b = get(costs, at_a - start), get(costs, at_b - start)
                cost_c, cost_d = get(costs, at_c - start), get(costs, at_d - start)
                for g in range(1, terms):
                    start = get(counts, s * width + g)
                    cost_a += get(costs, get(counts, at + g) - start)
                    cost_b += get(costs, get(counts, at + width + g) - start)
                    cost_c += get(costs, get(counts, at + 2 * width + g) - start)
                    cost_d += get(costs, get(counts, at + 3 * width + g) - start)
                before = load(fewer, s * _LANES, _LANES)
                a, b = least(a, before + splat(cost_a, _LANES)), least(b, before + splat(cost_b, _LANES))
                c, d = least(c, before + splat(cost_c, _LANES)), least(d, before + splat(cost_d, _LANES))
            for s in range(t, min(t + 4, clumps + 1)):  # each of the four is final in turn, and a start for the next
                before = shifted(get(cheapest, s * depth + level), a)
                store(cheapest, s * depth + level + 1, a)
                store(fewer, s * _LANES, before)
                a = least(b, before + splat(_cost(costs, counts, terms, s, s + 1), _LANES))
                if s < t + 2:
                    b = least(c, before + splat(_cost(costs, counts, terms, s, s + 2), _LANES))
                if s < t + 1:
                    c = least(d, before + splat(_cost(costs, counts, terms, s, s + 3), _LANES))
