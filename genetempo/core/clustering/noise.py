"""Independent genes that are as smooth as the data's.

A noise gene is a sum of plain curves with independent Gaussian weights: each series' spline shapes, its cosines and its
single points. Only the variances are fitted. So the model can be white, autocorrelated, smoothed or noisier in some
samples, but cannot learn a response, which takes several curves with weights that agree in sign.
"""

from typing import NamedTuple

import numpy as np

from genetempo.core.preparation.correlation import unit_rows
from genetempo.core.preparation.profiles import Profiles
from genetempo.core.preparation.spline import Spline

_FITTED_GENES, _ROUNDS = 2000, 16
_PENALTIES = np.logspace(-12, 2, 57)
_TILTS = ([0.0], [-0.5, 0.0, 0.5], [-1.0, 0.0, 1.0])
"""Genes may differ in smoothness: equal shares of them have the variances times these powers of frequency."""


class _Fit(NamedTuple):
    likelihood: float
    covariances: np.ndarray


def smooth_noise(course: Profiles, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` unit rows from the model that fits the course best."""
    units = unit_rows(course.values[rng.permutation(len(course.values))[:_FITTED_GENES]])
    # Centring and smoothing leave directions without variance, in which no likelihood is defined.
    variances, axes = np.linalg.eigh(units.T @ units / len(units))
    used = variances > 1e-7 * variances[-1]
    axes, scales = axes[:, used], np.sqrt(variances[used])
    curves, frequencies = _curves(course, units)
    seen = ((axes.T @ curves) ** 2).sum(axis=0) > 1e-6 * (curves**2).sum(axis=0)
    rows, curves = units @ axes / scales, (axes / scales).T @ curves[:, seen]
    fits = (_fit(rows.T.copy(), curves, frequencies[seen] ** np.array(tilts)[:, None]) for tilts in _TILTS)
    roots = np.linalg.cholesky(max(fits, key=lambda fit: fit.likelihood).covariances)
    draws = rng.standard_normal((len(roots), -(-count // len(roots)), len(scales)), np.float32)
    noise = (draws @ (roots.mT @ (axes * scales).T).astype(np.float32)).reshape(-1, len(axes))
    return noise / np.sqrt(np.einsum("gt,gt->g", noise, noise))[:, None]


def _curves(course: Profiles, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points x curves, and each curve's frequency relative to the others'."""
    times, curves, frequencies = course.points["time"].to_numpy(), [], []
    alike: dict[bytes, list[slice]] = {}
    for part in course.series:
        alike.setdefault(times[part].tobytes(), []).append(part)
    for parts in alike.values():
        length = parts[0].stop - parts[0].start
        order = np.arange(1, length)
        spline = Spline.over(times[parts[0]], np.ones(length))
        cosines = np.cos(np.pi * np.outer(np.arange(length) + 0.5, order) / length)
        rough = np.hstack([cosines, np.eye(length) - 1 / length])
        # Series that were divided by one control share its noise.
        for sharing in [[part] for part in parts] + [parts] * (len(parts) > 1):
            placed = np.zeros((len(times), 3 * length - 1))
            for part in sharing:
                placed[part] = np.hstack([spline.shapes, spline.smooth(rough.T, _penalty(spline, units[:, part])).T])
            curves.append(placed)
            frequencies.append(np.r_[1, order, order, np.full(length, length / 2)] / np.sqrt(length))
    return np.hstack(curves), np.concatenate(frequencies)


def _penalty(spline: Spline, units: np.ndarray) -> float:
    """The smoothing that these rows seem to have had: what leaves their spectrum nearest to a power of frequency."""
    power = (spline.coordinates(units)[:, 1:] ** 2).mean(axis=0)
    orders = np.flatnonzero(power > 1e-7 * power.max()) + 1
    if len(orders) < 2:
        return 0.0
    unsmoothed = np.log(power[orders - 1] / spline.kept(_PENALTIES)[:, orders] ** 2)
    misfits = (unsmoothed[:, None] + np.outer([0, 1, 2], np.log(orders))).var(axis=2).min(axis=1)
    return float(_PENALTIES[misfits.argmin()])


def _fit(columns: np.ndarray, curves: np.ndarray, tilts: np.ndarray) -> _Fit:
    """Maximise the likelihood of the genes' directions, under a mixture of angular Gaussians with these `tilts`."""
    rank = len(columns)
    curves = curves / np.linalg.norm(curves, axis=0)
    variances = np.ones(curves.shape[1])
    for _ in range(_ROUNDS):
        covariances = (curves * (variances * tilts)[:, None]) @ curves.T + 1e-9 * np.eye(rank)
        precisions = np.linalg.inv(covariances)
        lengths = np.einsum("ktg,tg->kg", precisions @ columns, columns)
        logs = -(np.linalg.slogdet(covariances)[1][:, None] + rank * np.log(lengths)) / 2
        densities = np.exp(logs - logs.max(axis=0))
        shares = densities / densities.sum(axis=0)
        scatter = (columns * (rank * shares / lengths)[:, None]) @ columns.T
        duals = precisions @ curves
        found = ((scatter @ duals) * duals).sum(axis=1)
        expected = (duals * curves).sum(axis=1) * shares.sum(axis=1)[:, None]
        variances *= (tilts * found).sum(axis=0) / (tilts * expected).sum(axis=0)
        variances /= variances.mean()
    return _Fit(float((logs.max(axis=0) + np.log(densities.mean(axis=0))).sum()), covariances)
