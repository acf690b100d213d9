"""The merging and pruning rounds of IHC and IPC."""

from collections.abc import Callable

import numpy as np

from genetempo.core.clustering.grouping import TIE, average_linkage, greedy_cliques, nearest_rows
from genetempo.core.modules.partition import label_sums
from genetempo.core.preparation.correlation import Correlation, unit_rows

Grouping = Callable[[np.ndarray, float], np.ndarray]

_MOST_ROUNDS, _SETTLED = 100, 0.02


def ihc_labels(values: np.ndarray, alpha: float, correlation: Correlation) -> np.ndarray:
    return _iterate(values, alpha, correlation, average_linkage, reassign=False)


def ipc_labels(values: np.ndarray, alpha: float, correlation: Correlation) -> np.ndarray:
    return _iterate(values, alpha, correlation, greedy_cliques, reassign=True)


def _iterate(values: np.ndarray, alpha: float, correlation: Correlation, group: Grouping, reassign: bool) -> np.ndarray:
    units = unit_rows(values, correlation)

    def centres(labels: np.ndarray) -> np.ndarray:
        return unit_rows(label_sums(values, labels), correlation)

    def merged(labels: np.ndarray) -> np.ndarray:
        return consecutive(group(centres(labels), alpha))[labels]

    labels, agreements = consecutive(group(units, alpha)), [0.0]
    for _ in range(_MOST_ROUNDS):
        before, labels = labels, merged(labels)
        strays = np.flatnonzero(np.einsum("gt,gt->g", units, centres(labels).take(labels, axis=0)) < alpha - TIE)
        labels[strays] = -1
        if reassign:
            labels[strays] = nearest_rows(units[strays], centres(labels), alpha)
            strays = strays[labels[strays] < 0]
        labels[strays] = labels.max() + 1 + np.arange(len(strays))
        labels = consecutive(labels)
        agreements.append(_agreement(before, labels))
        if agreements[-1] > 1 - 1e-12 or (len(agreements) > 3 and np.abs(np.diff(agreements[-4:])).mean() < _SETTLED):
            break
    while (fewer := merged(labels)).max() < labels.max():
        labels = fewer
    return labels


def consecutive(labels: np.ndarray) -> np.ndarray:
    """The same groups, numbered from 0 without gaps."""
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def crossings(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each two groups that meet: the label in `first`, the genes shared, and each group's size."""
    width = second.max() + 1
    cells, shared = np.unique(first * width + second, return_counts=True)
    return cells // width, shared, np.bincount(first)[cells // width], np.bincount(second)[cells % width]


def _agreement(before: np.ndarray, after: np.ndarray) -> float:
    """The mean over genes of Dice's overlap between a gene's two clusters."""
    _, shared, old, new = crossings(before, after)
    return float((2 * shared**2 / (old + new)).sum() / len(before))
