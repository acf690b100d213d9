"""The steps between consecutive samples, and the ways in which a gene might move over them.

A gene relaxes towards a level that its regulators set: dx/dt = decay * (level - x). Over any step that gives

    x(end) - kept * x(start) = (1 - kept) * level + noise,      kept = exp(-decay * length)

which is a regression, once the noise is made white.
"""

from dataclasses import dataclass
from itertools import combinations, product
from math import isqrt
from typing import NamedTuple

import numpy as np
import polars as pl

from genetempo.core.preparation.correlation import unit_rows
from genetempo.core.preparation.groups import group_means, group_numbers, membership
from genetempo.core.preparation.profiles import Profiles

_SWITCHES = 12  # the most times, after the start, at which a condition's stimulus may begin or end
_STIMULI = 400  # with many conditions each gets fewer switches, so that there are about this many in all
_POINT = ["group", "time", "length"]  # what replicates of a step have in common
_LEAST_SHRINKAGE = 0.2  # of the covariance between replicates, towards independence


class Noise(NamedTuple):
    measured: float
    """The share that is error of measurement. The rest is in the gene, and decays with it."""
    offset: float
    """The variance of a level that differs from series to series."""
    shared: float
    """The share of the gene's own noise that replicates have in common."""


DECAYS = (0.2, 0.5, 1.2, 3.0)  # per median step
NOISES = (Noise(0, 0, 0), Noise(0.5, 0, 0), Noise(0, 0.5, 0), Noise(0.4, 0.25, 0.7))
# Replicates may agree far more than that. Unless a noise allows for it, any gene of a like mean course is a regulator.
REPLICATED_NOISES = (*NOISES, Noise(0.1, 0.05, 0.75), Noise(0.01, 0.005, 0.97))


class Kinetics(NamedTuple):
    """One decay and one kind of noise. Arrays have an entry a step."""

    kept: np.ndarray
    gains: np.ndarray
    """1 - `kept`, as a multiple of `gain`, which is that of the median step."""
    gain: float
    late: np.ndarray
    """The weight of a regulator's value at the step's end, if it moves in a straight line and acts at once."""
    whiten: np.ndarray
    """Steps x steps: makes the noise white, and takes out the gene's basal level."""
    log_scale: float
    """Half the log determinant that the whitening owes to the likelihood."""


def step_starts(points: pl.DataFrame) -> np.ndarray:
    """The rows of `sample_series` that are followed by another of the same series."""
    return np.flatnonzero((points["series"] == points["series"].shift(-1)).fill_null(False))


def noises_of(points: pl.DataFrame) -> tuple[Noise, ...]:
    steps = _steps(points)
    return REPLICATED_NOISES if steps.n_unique(_POINT) < len(steps) else NOISES


def _steps(points: pl.DataFrame) -> pl.DataFrame:
    starts, times = step_starts(points), points["time"].to_numpy()
    lengths = times[starts + 1] - times[starts]
    return points[starts].with_columns(length=np.maximum(lengths / np.median(lengths), 1e-3))


class _Ties(NamedTuple):
    """Steps x steps: the ways in which the noise of two steps may be related."""

    series: np.ndarray
    replicated: np.ndarray
    batches: np.ndarray


@dataclass(frozen=True)
class Transitions:
    """Each step runs from a column of `starts` to the next column."""

    starts: np.ndarray
    kinetics: list[Kinetics]
    """Each decay with each noise."""
    stimuli: np.ndarray
    """Inputs x steps: an unmeasured input to one condition, or to all, that lasts from one time until another."""

    @classmethod
    def of(cls, course: Profiles) -> "Transitions":
        starts, steps = step_starts(course.points), _steps(course.points)
        changes = course.values[:, starts + 1] - course.values[:, starts]
        ties = _Ties(_same(steps, "series"), _same(steps, *_POINT), _batches(changes, steps))
        kinetics = [
            _kinetics(starts, decay, steps["length"].to_numpy(), noise, ties)
            for decay, noise in product(DECAYS, noises_of(course.points))
        ]
        return cls(starts, kinetics, _stimuli(group_numbers(steps, "group"), steps["time"].to_numpy()))

    @property
    def models(self) -> int:
        """Each of the `kinetics` twice: with regulators that act a step late, then at once."""
        return 2 * len(self.kinetics)


def _same(steps: pl.DataFrame, *columns: str) -> np.ndarray:
    numbers = group_numbers(steps, *columns)
    return np.equal.outer(numbers, numbers)


def _batches(changes: np.ndarray, steps: pl.DataFrame) -> np.ndarray:
    """Steps x steps: the covariance with which replicates stray from their mean, learnt from genes x steps of changes.

    Series of one batch stray together, so they are fewer witnesses than they seem.
    """
    points, series = group_numbers(steps, *_POINT), group_numbers(steps, "series")
    replicated = np.bincount(points)[points] > 1
    if not replicated.any():
        return np.eye(len(steps))
    strays = unit_rows(changes - group_means(changes, points)[:, points])
    together = _same(steps, "time", "length") * np.outer(replicated, replicated)
    shares = membership(series) / np.sqrt(np.bincount(series, replicated).clip(min=1))
    between = shares.T @ (strays.T @ strays * together) @ shares * replicated.sum() / len(changes)
    shrinkage = max(_LEAST_SHRINKAGE, between.size / (between.size + changes.size))
    return (1 - shrinkage) * between[np.ix_(series, series)] * together + np.diag(np.where(replicated, shrinkage, 1))


def _kinetics(starts: np.ndarray, decay: float, lengths: np.ndarray, noise: Noise, ties: _Ties) -> Kinetics:
    from scipy.linalg.lapack import dtrtri

    kept, usual = np.exp(-decay * lengths), np.exp(-decay)
    gains, spread = (1 - kept) / (1 - usual), np.sqrt((1 - kept**2) / (1 - usual**2))
    alike = noise.shared * ties.replicated + (1 - noise.shared) * ties.batches if noise.shared else np.eye(len(kept))
    # One step's end is the next one's start, so the two share that sample's error.
    linked = np.diag(-kept[1:] * (np.diff(starts) == 1), 1)
    measured = (np.diag(1 + kept**2) + linked + linked.T) / (1 + usual**2)
    own, offset = np.outer(spread, spread) * alike, ties.series * np.outer(gains, gains)
    covariance = (1 - noise.measured) * own + noise.measured * measured + noise.offset * offset
    factor = np.linalg.cholesky(covariance)
    inverse = dtrtri(factor, lower=1)[0]
    basal = inverse @ gains
    whiten = inverse - np.outer(basal, basal @ inverse) / (basal @ basal)
    log_scale = np.log(np.diag(factor)).sum() + np.log(basal @ basal) / 2
    late = 1 / (1 - kept) - 1 / (decay * lengths)
    kept, gains, late, whiten = (values.astype(np.float32) for values in (kept, gains, late, whiten))
    return Kinetics(kept, gains, 1 - usual, late, whiten, log_scale)


def most_stimuli(conditions: int, steps: int) -> int:
    switches = min(_switches(conditions), steps // conditions + 1)
    return (conditions + 1) * switches * (switches + 1) // 2


def _switches(conditions: int) -> int:
    return max(2, min(_SWITCHES, isqrt(2 * _STIMULI // (conditions + 1))))


def _stimuli(groups: np.ndarray, times: np.ndarray) -> np.ndarray:
    inputs, switches = [], _switches(groups.max() + 1)
    for where in [groups >= 0, *(groups == group for group in range(groups.max() + 1))]:
        moments = np.unique(times[where])
        lasts = moments[(np.arange(1, switches + 1) * len(moments) - 1) // switches]
        inputs += [where & (times > a) & (times <= b) for a, b in combinations([-np.inf, *np.unique(lasts)], 2)]
    distinct = np.unique(inputs, axis=0)
    return distinct[~distinct.all(axis=1)].astype(np.float32)
