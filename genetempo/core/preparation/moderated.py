"""An F test of a gene's shapes that learns from all genes how noisy it is likely to be, and which shapes matter."""

from typing import NamedTuple

import numpy as np

from genetempo.core.fdr import benjamini_hochberg
from genetempo.core.preparation.effects import Effects
from genetempo.core.preparation.quadratic_forms import ratio_tail
from genetempo.core.preparation.variance_prior import with_prior

_AMPLE_DF = 30
_BORDERLINE_SIGNAL = 20.0  # in units of the variance: about what a gene needs to be found
_LEARNING_FDR = 0.1
_PRIOR_GENES = 10
_NO_SIGNAL = 0.4
_LEAST_WEIGHT = 0.05


class Tested(NamedTuple):
    statistic: np.ndarray
    p: np.ndarray
    """NaN for a gene with too few values to test."""


def weighted_f(effects: Effects, signal: np.ndarray, noise: np.ndarray) -> Tested:
    """The mean square of the shapes, weighted by `signal`, over that of the residual and of the shapes by `noise`."""
    used = ~np.isnan(effects.squares)
    squares, present = np.where(used, effects.squares, 0), used.astype(float)
    signal_df, noise_df = present @ signal, present @ noise + effects.residual_df
    testable = (signal_df > 0) & (noise_df > 0)
    explained = squares @ signal
    ratios = explained / (squares @ noise + effects.residual + 1e-15 * explained + 1e-100)
    p = ratio_tail(ratios, signal, noise, used, effects.residual_df)
    statistic = np.divide(ratios * noise_df, signal_df, out=np.full(len(p), np.nan), where=testable)
    return Tested(statistic, np.where(testable, p, np.nan))


def moderated_f(effects: Effects, orders: np.ndarray, levels: np.ndarray | None) -> Tested:
    """Test shapes whose `orders` are 1 for a line, 2 for one bend, and so on. Variance may depend on `levels`."""
    effects = with_prior(effects, levels)
    expected = 1 / (1 + (orders / 4) ** 4)
    tested = weighted_f(effects, np.maximum(expected, 2 * _LEAST_WEIGHT), np.zeros(len(orders)))
    found = np.flatnonzero(tested.p <= _LEARNING_FDR)
    found = found[benjamini_hochberg(tested.p[found], len(tested.p)) <= _LEARNING_FDR]
    if not len(found):
        return tested
    signal = _signal(Effects(*(part[found] for part in effects)), expected)
    # Rough shapes that no gene follows serve better as a measure of noise, while that is scarce.
    wanted = _AMPLE_DF - np.median(effects.residual_df)
    as_noise = orders > max(orders[signal > _NO_SIGNAL].max(initial=0), 3)
    as_noise &= (orders >= orders[:, None]).sum(axis=1) <= wanted
    weights = np.maximum(signal / (1 + signal), _LEAST_WEIGHT)
    return weighted_f(effects, weights * ~as_noise, as_noise.astype(float))


def _signal(responders: Effects, expected: np.ndarray) -> np.ndarray:
    """The variance of each shape, beyond the noise, in a gene whose response is barely detectable."""
    used = ~np.isnan(responders.squares)
    squares, df = np.where(used, responders.squares, 0), used.sum(axis=1) + responders.residual_df
    squares_per_gene = squares / np.maximum(used.sum(axis=0), 1)
    signal = prior = expected * _BORDERLINE_SIGNAL / expected.sum()
    for _ in range(10):
        variances = (squares @ (1 / (1 + signal)) + responders.residual) / df
        signal = np.maximum((1 / variances) @ squares_per_gene - 1, 1e-9)
    # With few genes, or many shapes, the estimate follows the very noise that is about to be tested.
    trust = len(squares) / (len(squares) + _PRIOR_GENES + len(expected))
    return trust * signal * _BORDERLINE_SIGNAL / signal.sum() + (1 - trust) * prior
