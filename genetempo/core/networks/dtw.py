"""Dynamic time warping (Sakoe and Chiba 1978) with absolute differences, for blocks of genes.

One pair's table is a chain of dependent steps, so many pairs advance together, one in each lane.
"""

import numpy as np

from genetempo.core.compiled import kernel
from genetempo.core.errors import bad_parameter
from genetempo.core.simd import fma, get, if_less, least, load, magnitude, put, splat, store

_LANES = 32


def warping_costs(x: np.ndarray, y: np.ndarray, window: int | None = None, diagonal: float = 2) -> np.ndarray:
    """The cheapest warping path from each row of `x` to each row of `y`. A diagonal step counts `diagonal` times."""
    n, m = x.shape[1], y.shape[1]
    if window is not None and abs(n - m) > window:
        raise bad_parameter("window", f"No path within a window of {window} joins series of {n} and {m} points.")
    groups = np.zeros((-(-len(y) // _LANES) * _LANES, m))
    groups[: len(y)] = y
    groups = np.ascontiguousarray(groups.reshape(-1, _LANES, m).transpose(0, 2, 1))
    costs = _costs(np.array(x, float, order="C"), groups, n + m if window is None else window, float(diagonal))
    return np.ascontiguousarray(costs[:, : len(y)])


def dtw_similarity(x: np.ndarray, y: np.ndarray, window: int | None = None) -> np.ndarray:
    """1 / (1 + the path's cost per step)."""
    steps = x.shape[1] + y.shape[1]
    costs = warping_costs(x, y, window)
    return np.divide(steps, np.add(costs, steps, out=costs), out=costs)


def pair_seconds(points: int, window: int | None) -> float:
    return 0.08e-9 * points * (points if window is None else min(points, 2 * window + 1))


class Warper:
    """Reads lags off the warping paths between rows of `values`, whose points lie at the times on `clock`."""

    def __init__(self, values: np.ndarray, clock: np.ndarray, window: int | None) -> None:
        slopes = np.diff(values, axis=1, prepend=values[:, :1], append=values[:, -1:]) ** 2
        weights = slopes[:, 1:] + slopes[:, :-1]
        self._weights = (weights / (2 * weights.sum(axis=1, keepdims=True))).astype(np.float32)
        self._values, self._clock = values.astype(np.float32), clock.astype(np.float32)
        self._window = len(clock) if window is None else window

    def lags(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """How much later each target runs than its source: the mean offset in time along their path.

        A point counts by its series' squared slope there, since a path wanders freely where both are flat.
        """
        return _lags(self._values, self._weights, sources, targets, self._clock, self._window)


@kernel
def _costs(x: np.ndarray, groups: np.ndarray, window: int, diagonal: float) -> np.ndarray:
    """`groups` is groups x points x lanes."""
    n, m = x.shape[1], groups.shape[1]
    costs, row = np.empty((len(x), len(groups) * _LANES)), np.empty((m + 1, _LANES))
    never, extra = splat(np.inf, _LANES), splat(diagonal - 1, _LANES)
    for group in range(len(groups)):
        start = group * m * _LANES
        for gene in range(len(x)):
            left, value = splat(0.0, _LANES), splat(get(x, gene * n), _LANES)
            for j in range(m):
                left = left + magnitude(value - load(groups, start + j * _LANES, _LANES)) if j <= window else never
                store(row, (j + 1) * _LANES, left)
            store(row, 0, never)
            for i in range(1, n):
                first, value = max(i - window, 0), splat(get(x, gene * n + i), _LANES)
                left, corner = never, load(row, first * _LANES, _LANES)
                for j in range(first, min(i + window + 1, m)):
                    step = magnitude(value - load(groups, start + j * _LANES, _LANES))
                    above = load(row, (j + 1) * _LANES, _LANES)
                    left = step + least(left, least(above, fma(extra, step, corner)))
                    store(row, (j + 1) * _LANES, left)
                    corner = above
            store(costs, (gene * len(groups) + group) * _LANES, left)
    return costs


@kernel
def _lags(
    values: np.ndarray, weights: np.ndarray, sources: np.ndarray, targets: np.ndarray, clock: np.ndarray, window: int
) -> np.ndarray:
    """Each cell carries its path's lag beside its cost, so no path is traced back. Ties go to the diagonal."""
    n, pairs = values.shape[1], len(sources)
    lags = np.empty(pairs + _LANES, np.float32)
    x, y = np.empty((n, 2 * _LANES), np.float32), np.empty((n, 2 * _LANES), np.float32)  # values, then weights
    row = np.empty((n + 1, 2 * _LANES), np.float32)  # costs, then lags
    never, zero, size = splat(np.float32(np.inf), _LANES), splat(np.float32(0), _LANES), 2 * _LANES
    for start in range(0, pairs, _LANES):
        for lane in range(_LANES):
            pair = min(start + lane, pairs - 1)
            source, target = get(sources, pair) * n, get(targets, pair) * n
            for t in range(n):
                put(x, t * size + lane, get(values, source + t))
                put(x, t * size + lane + _LANES, get(weights, source + t))
                put(y, t * size + lane, get(values, target + t))
                put(y, t * size + lane + _LANES, get(weights, target + t))
        for j in range(n + 1):
            store(row, j * size, never)
            store(row, j * size + _LANES, zero)
        lag = zero
        for i in range(n):
            first, value, weight = max(i - window, 0), load(x, i * size, _LANES), load(x, i * size + _LANES, _LANES)
            corner, corner_lag = (
                load(row, first * size, _LANES) if i else zero,
                load(row, first * size + _LANES, _LANES),
            )
            cost = never
            for j in range(first, min(i + window + 1, n)):
                step, offset = (
                    magnitude(value - load(y, j * size, _LANES)),
                    splat(get(clock, j) - get(clock, i), _LANES),
                )
                above, above_lag = load(row, (j + 1) * size, _LANES), load(row, (j + 1) * size + _LANES, _LANES)
                other = load(y, j * size + _LANES, _LANES)
                corner = corner + step
                entered = fma(weight, offset, if_less(above, corner, above_lag, fma(other, offset, corner_lag)))
                corner = least(above, corner)
                lag = if_less(cost, corner, fma(other, offset, lag), entered)
                cost = step + least(cost, corner)
                store(row, (j + 1) * size, cost)
                store(row, (j + 1) * size + _LANES, lag)
                corner, corner_lag = above, above_lag
        store(lags, start, lag)
    return lags[:pairs]
