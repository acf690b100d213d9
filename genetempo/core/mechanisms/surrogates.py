"""Null data: proteins that have lost any link to the mRNA, and modules that follow no measured protein."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from genetempo.core.mechanisms.patterns import clear_patterns
from genetempo.core.preparation.correlation import unit_rows
from genetempo.core.preparation.groups import group_numbers

_PROTEINS_PER_SAMPLE = 100
_COPY = 1 - 1e-6
"""From this correlation on, two proteins are one under two names."""


def covariance_root(x: np.ndarray, points: pl.DataFrame) -> np.ndarray:
    """The square root of how a typical protein of `x` (samples x proteins, centred) covaries between samples.

    Few proteins estimate that poorly. So it is drawn towards its mean over pairs of samples with the same two times
    and the same kinship (one series, replicates, or neither), as far as sampling error explains the difference.
    """
    rows = unit_rows(x.T)
    seen = rows.T @ rows / len(rows)
    times, groups = group_numbers(points, "time"), group_numbers(points, "group")
    series = group_numbers(points, "group", "series")
    kinship = np.eye(len(x), dtype=int) + (series[:, None] == series) + (groups[:, None] == groups)
    classes = np.unique((times[:, None] * len(x) + times) * 4 + kinship, return_inverse=True)[1].reshape(seen.shape)
    sizes = np.bincount(classes.ravel())
    pooled = (np.bincount(classes.ravel(), seen.ravel()) / sizes)[classes]
    error = (1 - np.sum(seen**2)) / (len(rows) - 1) if len(rows) > 1 else np.inf
    covariance = seen + min(1, error / max(np.sum((pooled - seen) ** 2), 1e-30)) * (pooled - seen)
    centring = np.eye(len(x)) - 1 / len(x)
    variances, patterns = np.linalg.eigh(centring @ covariance @ centring)
    return patterns * np.sqrt(np.maximum(variances, 1e-6)) @ patterns.T


def smooth_surrogate(x: np.ndarray, root: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rotate the samples' space, for all proteins alike, so that each pattern becomes one of about equal variance.

    The rotation takes the principal components of one simulated proteome to those of another, with random signs.
    Smoothness in time, the agreement of replicates, each protein's variance and the correlations between proteins
    all stay, whereas shuffling samples or shifting a series makes jumps that no real protein has.
    """
    n = len(x)
    # Bartlett's factor has the covariance of many proteins without drawing each.
    diagonal = np.sqrt(rng.chisquare(_PROTEINS_PER_SAMPLE * n - np.arange(n), (2, 1, n)))
    simulated = root @ (np.tril(rng.normal(size=(2, n, n)), -1) + diagonal * np.eye(n))
    patterns = np.linalg.eigh(simulated @ simulated.swapaxes(1, 2))[1]
    patterns *= np.sign(rng.normal(size=(2, 1, n)) @ patterns)  # the signs are chance's, and not LAPACK's
    rotated = patterns[0] @ patterns[1].T @ x
    return rotated - rotated.mean(axis=0)


def decoys(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Modules as noisy as `y` whose clear patterns are random proteins', each with `x` without those proteins.

    Where all curves have a few simple shapes, some protein looks like any module. A rotation bends those shapes, and
    so makes that look like a finding. Decoys have such look-alikes too.
    """
    patterns, lengths, loadings = np.linalg.svd(y, full_matrices=False)
    clear = min(clear_patterns(y), x.shape[1])
    noise = np.sum(lengths[clear:] ** 2) / max(y.shape[1] - clear, 1)
    signal, rest = np.sqrt(np.maximum(lengths[:clear] ** 2 - noise, 0)), patterns[:, clear:]
    units = unit_rows(x.T)
    while True:
        followed = units[rng.choice(len(units), clear, replace=False)].T
        others = np.abs(units @ followed).max(axis=1) < _COPY
        errors = unit_rows(rng.normal(size=(clear, len(x)))).T * np.sqrt(noise)
        main = np.linalg.qr(np.linalg.qr(followed)[0] * signal + errors)[0]
        yield x * others, np.hstack([main, rest - main @ (main.T @ rest)]) * lengths @ loadings
