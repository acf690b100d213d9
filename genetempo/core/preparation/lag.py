"""How much later one curve runs than another."""

import numpy as np

_SHIFTS = 40
_LONGEST = 1 / 3  # of the time that both curves cover


def best_lag(first: np.ndarray, second: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the delay of `second` at which it correlates best with `first`, and that correlation.

    Curves are straight between `times`, and compared where they overlap. Rows with NaN get a correlation of -1.
    """
    steps = np.linspace(0, 1, _SHIFTS + 1)[1:] ** 2 * _LONGEST * np.ptp(times)  # finest near 0, as sampling is
    shifts = np.r_[0, np.column_stack([steps, -steps]).ravel()]
    lags, best = np.zeros(len(first)), np.full(len(first), -1.0)
    for shift in shifts:
        moments = np.r_[times, times - shift]
        moments = moments[(np.minimum(moments, moments + shift) >= times[0] - 1e-9 * steps[0])]
        moments = moments[(np.maximum(moments, moments + shift) <= times[-1] + 1e-9 * steps[0])]
        a, b = first @ _centred_readings(times, moments), second @ _centred_readings(times, moments + shift)
        sizes = np.sqrt(np.einsum("gt,gt->g", a, a) * np.einsum("gt,gt->g", b, b))
        correlations = np.einsum("gt,gt->g", a, b) / (sizes + 1e-12)
        better = correlations > best + 1e-9  # of equally good shifts, as for two lines, the shortest stands
        lags[better], best[better] = shift, correlations[better]
    return lags, best


def _centred_readings(times: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Times x moments: turns values at `times` into their interpolations at `moments`, less the mean of those."""
    weights = np.array([np.interp(moments, times, unit) for unit in np.eye(len(times))])
    return weights - weights.mean(axis=1, keepdims=True)
