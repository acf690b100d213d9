"""The discrete power law of module sizes, fitted and tested as Clauset et al. 2009 describe."""

from typing import NamedTuple

import numpy as np

from genetempo.core.compiled import kernel

FEWEST_IN_TAIL, RESAMPLES = 10, 200
_STEEPEST, _TABULATED = 4.0, 2000
_REJECTED = 0.1  # Clauset et al.'s level


class PowerLaw(NamedTuple):
    exponent: float
    xmin: int
    ks: float
    p: float

    @property
    def verdict(self) -> str:
        """In words, since a small p is against the law."""
        p = "p < 0.01" if self.p < 0.01 else f"p = {self.p:.2f}"
        return f"rejected ({p})" if self.p <= _REJECTED else f"not rejected ({p})"


def fit_power_law(sizes: np.ndarray, rng: np.random.Generator) -> PowerLaw | None:
    """None if the sizes are too few, or all alike."""
    sizes = np.sort(sizes).astype(float)
    exponent, xmin, ks = _fit(sizes)
    if not xmin:
        return None
    body, shape = sizes[sizes < xmin], (RESAMPLES, len(sizes))
    drawn, picks = _draw(exponent, xmin, 1 - rng.random(shape)), rng.integers(len(sizes), size=shape)
    drawn = np.sort(np.where(picks < len(body), sizes[picks], drawn), axis=1)
    distances = np.array([_fit(row)[2] for row in drawn])
    return PowerLaw(exponent, int(xmin), ks, float(np.mean(distances[np.isfinite(distances)] >= ks)))


def share_at_least(exponent: float, xmin: float, sizes: np.ndarray) -> np.ndarray:
    return np.array([_zeta(exponent, float(size)) for size in sizes]) / _zeta(exponent, float(xmin))


def _draw(exponent: float, xmin: float, shares: np.ndarray) -> np.ndarray:
    """Invert the distribution: by table, and beyond it by the continuous law, which is as good there."""
    exact = share_at_least(exponent, xmin, xmin + np.arange(_TABULATED))
    beyond = np.log(exact[-1] / shares) / (exponent - 1)
    far = np.floor((xmin + _TABULATED - 1.5) * np.exp(beyond.clip(max=200)) + 0.5)
    return np.where(beyond > 0, far, xmin - 1 + np.searchsorted(-exact, -shares, side="right"))


@kernel
def _zeta(s: float, q: float) -> float:
    """Hurwitz's zeta function, by the Euler-Maclaurin formula."""
    total = 0.0
    while q < 5:
        total += q**-s
        q += 1
    bend = 1 - (s + 1) * (s + 2) / (60 * q * q) * (1 - (s + 3) * (s + 4) / (42 * q * q))
    return total + q**-s * (q / (s - 1) + 0.5 + s / (12 * q) * bend)


@kernel
def _likeliest(xmin: float, mean_log: float) -> float:
    """The exponent of greatest likelihood, by bisection on the slope."""
    low, high = 1.001, _STEEPEST
    for _ in range(14):
        middle = (low + high) / 2
        if np.log(_zeta(middle - 1e-5, xmin) / _zeta(middle + 1e-5, xmin)) > 2e-5 * mean_log:
            low = middle
        else:
            high = middle
    return (low + high) / 2


@kernel
def _fit(sizes: np.ndarray) -> tuple[float, float, float]:
    """The exponent, xmin (0 if there is no fit) and Kolmogorov-Smirnov distance, for sorted sizes."""
    n = len(sizes)
    starts, logs, distinct = np.empty(n + 1, np.int64), np.empty(n + 1), 0
    logs[n] = 0.0
    for i in range(n):
        logs[n - 1 - i] = logs[n - i] + np.log(sizes[n - 1 - i])
        if i == 0 or sizes[i] > sizes[i - 1]:
            starts[distinct] = i
            distinct += 1
    starts[distinct] = n
    best = (0.0, 0.0, np.inf)
    for first in range(distinct - 1):
        tail, xmin = n - starts[first], sizes[starts[first]]
        if tail < FEWEST_IN_TAIL:
            break
        exponent = _likeliest(xmin, logs[starts[first]] / tail)
        whole, distance = _zeta(exponent, xmin), 0.0
        for step in range(first, distinct):
            size = sizes[starts[step]]
            share = _zeta(exponent, size) / whole
            distance = max(distance, abs(share - (n - starts[step]) / tail))
            distance = max(distance, abs(share - size**-exponent / whole - (n - starts[step + 1]) / tail))
            if distance >= best[2]:
                break
        if distance < best[2]:
            best = (exponent, xmin, distance)
    return best
