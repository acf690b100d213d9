"""The steps between consecutive samples, and the ways in which a gene might move over them.

A gene relaxes towards a level that its regulators set: dx/dt = decay * (level - x). Over any step that gives

    x(end) - kept * x(start) = (1 - kept) * level + noise,      kept = exp(-decay * length)

which is a regression, once the noise is made white.
"""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

from genetempo.core.preparation.groups import group_numbers

_SWITCHES = 6  # the most times at which a condition's stimulus may end


class Noise(NamedTuple):
    measured: float
    """The share that is error of measurement. The rest is in the gene, and decays with it."""
    offset: float
    """The variance of a level that differs from series to series."""
    shared: float
    """The share of the gene's own noise that replicates have in common."""


DECAYS = (0.2, 0.5, 1.2, 3.0)  # per median step
NOISES = (Noise(0, 0, 0), Noise(0.5, 0, 0), Noise(0, 0.5, 0), Noise(0.4, 0.25, 0.7))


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


@dataclass(frozen=True)
class Transitions:
    """Each step runs from a column of `starts` to the next column."""

    starts: np.ndarray
    kinetics: list[Kinetics]
    stimuli: np.ndarray
    """Inputs x steps: an unmeasured input to one condition, or to all, that lasts from the start until some time."""

    @classmethod
    def of(cls, points: pl.DataFrame) -> "Transitions":
        starts, times = step_starts(points), points["time"].to_numpy()
        lengths = times[starts + 1] - times[starts]
        steps = points[starts].with_columns(length=np.maximum(lengths / np.median(lengths), 1e-3))
        series, replicated = (
            numbers[:, None] == numbers
            for numbers in (group_numbers(steps, "series"), group_numbers(steps, "group", "time", "length"))
        )
        kinetics = [
            _kinetics(starts, decay, steps["length"].to_numpy(), noise, series, replicated)
            for decay, noise in product(DECAYS, NOISES)
        ]
        return cls(starts, kinetics, _stimuli(group_numbers(steps, "group"), times[starts]))


def _kinetics(
    starts: np.ndarray, decay: float, lengths: np.ndarray, noise: Noise, series: np.ndarray, replicated: np.ndarray
) -> Kinetics:
    from scipy.linalg.lapack import dtrtri

    kept, usual = np.exp(-decay * lengths), np.exp(-decay)
    gains, spread = (1 - kept) / (1 - usual), np.sqrt((1 - kept**2) / (1 - usual**2))
    own = np.outer(spread, spread) * (noise.shared * replicated + (1 - noise.shared) * np.eye(len(kept)))
    # One step's end is the next one's start, so the two share that sample's error.
    linked = np.diag(-kept[1:] * (np.diff(starts) == 1), 1)
    measured = (np.diag(1 + kept**2) + linked + linked.T) / (1 + usual**2)
    covariance = (1 - noise.measured) * own + noise.measured * measured + noise.offset * series * np.outer(gains, gains)
    factor = np.linalg.cholesky(covariance)
    inverse = dtrtri(factor, lower=1)[0]
    basal = inverse @ gains
    whiten = inverse - np.outer(basal, basal @ inverse) / (basal @ basal)
    log_scale = np.log(np.diag(factor)).sum() + np.log(basal @ basal) / 2
    late = 1 / (1 - kept) - 1 / (decay * lengths)
    kept, gains, late, whiten = (values.astype(np.float32) for values in (kept, gains, late, whiten))
    return Kinetics(kept, gains, 1 - usual, late, whiten, log_scale)


def _stimuli(groups: np.ndarray, times: np.ndarray) -> np.ndarray:
    inputs = []
    for where in [groups >= 0, *(groups == group for group in range(groups.max() + 1))]:
        moments = np.unique(times[where])
        lasts = moments[np.ceil(np.arange(1, _SWITCHES + 1) / _SWITCHES * len(moments)).astype(int) - 1]
        inputs += [where & (times <= last) for last in lasts]
    distinct = np.unique(inputs, axis=0)
    return distinct[~distinct.all(axis=1)].astype(np.float32)
