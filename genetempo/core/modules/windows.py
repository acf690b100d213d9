"""Refit a module's active window once its members are known."""

from itertools import pairwise

import numpy as np

_ALLOWANCE = 1.5  # members were picked for being tight inside the window, so expect them to be looser beside it


def widen(members: np.ndarray, active: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Extend each series' window over the neighbouring times at which the members still follow their centre.

    The cosine time step cannot see agreement where the centre passes through zero, so it ends windows early.
    Here each outside time is scored by a Gaussian likelihood ratio: spread about the centre, as inside the window,
    against spread about zero, as outside it. Members that are simply quiet outside gain nothing.
    """
    if active.all():
        return active
    scaled = members / np.linalg.norm(members[:, active], axis=1, keepdims=True)
    power, spread = np.mean(scaled**2, axis=0), scaled.var(axis=0)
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
