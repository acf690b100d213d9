"""Refit a module's active times once its members are known.

The search sets a window from the members of the round before, at whatever threshold gave the best genes. A loose
threshold lets noise in at the ends, and the cosine time step ends a window early where the centre passes through zero.
"""

from itertools import pairwise

import numpy as np

_LOOSE = 3.0  # times the window's median spread
_ALLOWANCE = 1.5  # members were picked for being tight inside the window, so expect them to be looser beside it


def refit(members: np.ndarray, active: np.ndarray, bounds: np.ndarray, min_times: np.ndarray) -> np.ndarray:
    """Trim each series' window to where the members agree, then widen it over times where they still do."""
    return _widen(members, _trim(members, active, bounds, min_times), bounds)


def scale_to_window(members: np.ndarray, active: np.ndarray | slice) -> np.ndarray:
    """Give each row a length of 1 over the active times. Zeros stay zeros."""
    return members / np.maximum(np.linalg.norm(members[:, active], axis=1, keepdims=True), 1e-12)


def _power_and_spread(members: np.ndarray, active: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scaled = scale_to_window(members, active)
    return np.mean(scaled**2, axis=0), scaled.var(axis=0)


def _trim(members: np.ndarray, active: np.ndarray, bounds: np.ndarray, min_times: np.ndarray) -> np.ndarray:
    """Drop ends at which the centre explains under a quarter of the power, or under half with the members loose."""
    power, spread = _power_and_spread(members, active)
    agrees = active & (spread <= power * np.where(spread > _LOOSE * np.median(spread[active]), 1 / 2, 3 / 4))
    trimmed = np.zeros_like(active)
    for (start, end), fewest in zip(pairwise(bounds), min_times, strict=True):
        times = start + np.flatnonzero(agrees[start:end])
        if len(times) and times[-1] + 1 - times[0] >= fewest:
            trimmed[times[0] : times[-1] + 1] = True
    if not trimmed.any():  # the agreement is brief, so keep the search's window, but only where it is strongest
        start, end = max(pairwise(bounds), key=lambda series: np.sum(((power - spread) * active)[slice(*series)]))
        trimmed[start:end] = active[start:end]
    return trimmed


def _widen(members: np.ndarray, active: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Score each outside time by a Gaussian likelihood ratio, and take in the neighbours that add up best.

    It compares spread about the centre, as inside the window, with spread about zero, as outside it. Members that
    are simply quiet outside gain nothing.
    """
    if active.all():
        return active
    power, spread = _power_and_spread(members, active)
    inside, outside = _ALLOWANCE * spread[active].mean() + 1e-12, np.median(power[~active])
    if outside <= inside:
        return active
    support = np.log(outside / inside) + power / outside - spread / inside
    widened = active.copy()
    for start, end in pairwise(bounds):
        if len(times := start + np.flatnonzero(active[start:end])):
            first, stop = times[0], times[-1] + 1
            widened[first - _best_reach(support[start:first][::-1]) : stop + _best_reach(support[stop:end])] = True
    return widened


def _best_reach(support: np.ndarray) -> int:
    return int(np.argmax(np.concatenate([[0.0], np.cumsum(support)])))
