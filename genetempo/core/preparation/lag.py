"""How much later one curve runs than another."""

import numpy as np

_SHIFTS = 24
_LONGEST = 1 / 3  # of the time that both curves cover


def best_lag(first: np.ndarray, second: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the delay of `second` at which it correlates best with `first`, and that correlation.

    Curves are straight between `times`, and compared where they overlap. Rows with NaN get a correlation of -1.
    """
    span, middle = times[-1] - times[0], (times[-1] + times[0]) / 2
    steps = np.linspace(0, 1, _SHIFTS + 1)[1:] ** 2 * _LONGEST * span  # finest near 0, as sampling is
    shifts = np.r_[0, np.column_stack([steps, -steps]).ravel()]
    lags, best = np.zeros(len(first)), np.full(len(first), -1.0)
    first, second = np.ascontiguousarray(first.T), np.ascontiguousarray(second.T)
    for shift in shifts:
        moments = np.concatenate([times, times - shift])
        overlap = np.abs(moments + shift / 2 - middle) <= (span - abs(shift)) / 2 + 1e-9 * span
        a = _centred_readings(times, moments[overlap]) @ first
        b = _centred_readings(times, moments[overlap] + shift) @ second
        sizes = np.sqrt(np.einsum("tg,tg->g", a, a) * np.einsum("tg,tg->g", b, b))
        correlations = np.einsum("tg,tg->g", a, b) / (sizes + 1e-12)
        better = correlations > best + 1e-9  # of equally good shifts, as for two lines, the shortest stands
        lags[better] = shift
        best = np.fmax(best, correlations)
    return lags, best


def _centred_readings(times: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Moments x times: turns values at `times` into their interpolations at `moments`, less the mean of those."""
    places = np.arange(len(times))
    weights = np.maximum(1 - np.abs(np.interp(moments, times, places)[:, None] - places), 0)
    return weights - weights.sum(axis=0) / len(moments)
