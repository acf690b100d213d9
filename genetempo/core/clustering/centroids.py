"""k-means and fuzzy c-means. Distances come from one single-precision matrix product a round."""

from typing import NamedTuple

import numpy as np

from genetempo.core.compiled import kernel

_MOST_ROUNDS = 300
_SETTLED, _FUZZY_SETTLED = 5e-5, 1e-7  # the centres' squared moves in a round, as a share of the rows' variance


class Points:
    """Rows, centred and scaled as a whole to suit single precision. Centres are in the same units."""

    def __init__(self, values: np.ndarray) -> None:
        rows = values - values.mean(axis=0)
        rows /= np.sqrt(np.einsum("gt,gt->", rows, rows) / len(rows)) or 1
        self.rows = rows.astype(np.float32)
        lengths = np.einsum("gt,gt->g", self.rows, self.rows)
        # |x - c|^2 is the dot product of (x, |x|^2, 1) with (-2c, 1, |c|^2).
        self.columns = np.vstack([self.rows.T, lengths, np.ones_like(lengths)]).copy()

    def distances(self, centres: np.ndarray) -> np.ndarray:
        """Centres x rows, squared."""
        return _extended(centres) @ self.columns

    def spread_centres(self, k: int, rng: np.random.Generator) -> np.ndarray:
        """Greedy k-means++: of a few rows drawn by their distance from the centres so far, take the most useful."""
        chosen = [int(rng.integers(len(self.rows)))]
        nearest = self.distances(self.rows[chosen])[0]
        for draws in rng.random((k - 1, 2 + int(np.log(k)))):
            tried = _drawn(nearest, draws)
            reached = np.minimum(self.distances(self.rows[tried]), nearest)
            best = reached.sum(axis=1).argmin()
            chosen.append(tried[best])
            nearest = reached[best]
        return self.rows[chosen]


def kmeans_labels(points: Points, k: int, restarts: int, rng: np.random.Generator) -> np.ndarray:
    """Lloyd's algorithm from several starts. The best is run on until no row moves. A cluster can end up empty."""
    runs = (_lloyd(points, points.spread_centres(k, rng), _SETTLED) for _ in range(restarts))
    return _lloyd(points, min(runs, key=lambda run: run.squares).centres, 0).labels.astype(int)


class _Run(NamedTuple):
    squares: float
    centres: np.ndarray
    labels: np.ndarray


def _lloyd(points: Points, centres: np.ndarray, settled: float) -> _Run:
    labels, nearest = np.full(len(points.rows), -1, np.int32), np.empty(len(points.rows), np.float32)
    sums, sizes = np.zeros(centres.shape), np.zeros(len(centres))
    for _ in range(_MOST_ROUNDS):
        if _reassign(points.distances(centres), points.rows, labels, nearest, sums, sizes, centres) <= settled:
            break
    return _Run(float(nearest.sum(dtype=float)), centres, labels)


def fuzzy_memberships(values: np.ndarray, k: int, m: float, seed: int) -> np.ndarray:
    """Centres x rows: each row's shares, after Bezdek's iteration from a k-means solution with the fuzzifier `m`."""
    points = Points(values)
    start = (kmeans_labels(points, k, 3, np.random.default_rng(seed)) == np.arange(k)[:, None]).astype(np.float32)
    centres = start @ points.rows / start.sum(axis=1, keepdims=True).clip(min=1)
    for _ in range(_MOST_ROUNDS):
        distances = points.distances(centres)
        np.maximum(distances, 1e-12, out=distances)
        ratios = np.divide(distances.min(axis=0), distances, out=distances)
        # Denormal numbers are slow, so neither a ratio nor its power may be far below what matters.
        np.maximum(ratios, 1e-25 ** ((m - 1) / m), out=ratios)
        shares = np.exp(np.log(ratios) / (m - 1))
        totals = shares.sum(axis=0)
        ratios *= shares
        ratios *= totals**-m
        moments = ratios @ points.columns.T
        before, centres = centres, moments[:, :-2] / moments[:, -1:]
        if ((centres - before) ** 2).sum() < _FUZZY_SETTLED:
            break
    return shares / shares.sum(axis=0, dtype=float)


def fuzzifier(genes: int, points: int) -> float:
    """The estimate that Mfuzz's `mestimate` makes: the least m at which random data of this size forms no clusters."""
    return float(
        1 + (1418 / genes + 22.05) / points**2 + (12.33 / genes + 0.243) * points ** (-0.0406 * np.log(genes) - 0.1134)
    )


@kernel
def _extended(centres: np.ndarray) -> np.ndarray:
    count, width = centres.shape
    extended = np.empty((count, width + 2), np.float32)
    for c in range(count):
        length = 0.0
        for t in range(width):
            extended[c, t] = -2 * centres[c, t]
            length += centres[c, t] * centres[c, t]
        extended[c, width], extended[c, width + 1] = 1, length
    return extended


@kernel
def _drawn(weights: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """The rows that uniform `draws` pick, in proportion to `weights`."""
    totals, picks, total = np.empty(len(weights)), np.empty(len(draws), np.int64), 0.0
    for row in range(len(weights)):
        total += abs(weights[row])
        totals[row] = total
    for draw in range(len(draws)):
        below = 0
        for row in range(len(totals)):
            below += totals[row] < draws[draw] * total
        picks[draw] = below
    return picks


@kernel
def _reassign(
    distances: np.ndarray,
    rows: np.ndarray,
    labels: np.ndarray,
    nearest: np.ndarray,
    sums: np.ndarray,
    sizes: np.ndarray,
    centres: np.ndarray,
) -> float:
    """Give each row to its nearest centre, and move the centres. Returns the sum of their squared moves."""
    chosen, moved = np.zeros(len(rows), np.int32), 0.0
    for row in range(len(rows)):
        nearest[row] = distances[0, row]
    for c in range(1, len(centres)):
        for row in range(len(rows)):
            chosen[row] = np.int32(c) if distances[c, row] < nearest[row] else chosen[row]
            nearest[row] = min(nearest[row], distances[c, row])
    for row in range(len(rows)):
        old, new = labels[row], chosen[row]
        if old != new:
            labels[row] = new
            sizes[new] += 1
            for t in range(rows.shape[1]):
                sums[new, t] += rows[row, t]
            if old >= 0:
                sizes[old] -= 1
                for t in range(rows.shape[1]):
                    sums[old, t] -= rows[row, t]
    for c in range(len(centres)):
        for t in range(rows.shape[1] if sizes[c] else 0):
            mean = np.float32(sums[c, t] / sizes[c])
            moved += (mean - centres[c, t]) ** 2
            centres[c, t] = mean
    return moved
