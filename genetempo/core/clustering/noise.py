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

_FITTED_GENES, _ROUNDS, _LATER_ROUNDS = 2000, 14, 5
PENALTIES = np.logspace(-12, 2, 57)
_TILTS = ([0.0], [-0.5, 0.0, 0.5], [-1.0, 0.0, 1.0])
"""Genes may differ in smoothness: equal shares of them have the variances times these powers of frequency."""


class _Fit(NamedTuple):
    likelihood: float
    covariances: np.ndarray
    variances: np.ndarray


class SmoothNoise:
    """Draws `count` genes from the model, which is fitted anew, from where it stood, for each draw."""

    def __init__(self, course: Profiles, count: int, rng: np.random.Generator) -> None:
        self._genes = rng.permutation(len(course.values))[:_FITTED_GENES]
        units = unit_rows(course.values[self._genes])
        # Centring and smoothing leave directions without variance, in which no likelihood is defined.
        variances, axes = np.linalg.eigh(units.T @ units / len(units))
        used = variances > 1e-7 * variances[-1]
        axes, scales = axes[:, used], np.sqrt(variances[used])
        curves, frequencies, is_spike = _curves(course, units)
        self.spikes = unit_rows(curves.T[is_spike]).astype(np.float32)
        """What an outlier at each point looks like, smoothed as the data were."""
        seen = ((axes.T @ curves) ** 2).sum(axis=0) > 1e-6 * (curves**2).sum(axis=0)
        self._columns, self._curves = (axes / scales).T @ units.T, (axes / scales).T @ curves[:, seen]
        self._curves /= np.linalg.norm(self._curves, axis=0)
        self._tilts = [frequencies[seen] ** np.array(powers)[:, None] for powers in _TILTS]
        self._to_points, self._normals = (axes * scales).T, rng.standard_normal((count, len(scales)), np.float32)
        self._fits: list[_Fit] = []

    def draw(self, background: np.ndarray) -> np.ndarray:
        """Unit rows like those of the genes that `background` marks."""
        columns = self._columns.compress(background[self._genes], axis=1)
        starts = [fit.variances for fit in self._fits] or [np.ones(self._curves.shape[1])] * len(_TILTS)
        rounds = _LATER_ROUNDS if self._fits else _ROUNDS
        self._fits = [_fit(columns, self._curves, *one, rounds) for one in zip(self._tilts, starts, strict=True)]
        roots = np.linalg.cholesky(max(self._fits, key=lambda fit: fit.likelihood).covariances)
        mixers, shares = (roots.mT @ self._to_points).astype(np.float32), np.array_split(self._normals, len(roots))
        noise = np.vstack([normals @ mixer for normals, mixer in zip(shares, mixers, strict=True)])
        noise /= np.sqrt(np.einsum("gt,gt->g", noise, noise))[:, None]
        return noise


def mean_square_skew(units: np.ndarray) -> float:
    return float(np.mean(np.einsum("gt,gt,gt->g", units, units, units) ** 2))


def with_skew(drawn: np.ndarray, genes: np.ndarray, series: list[slice]) -> np.ndarray:
    """Unit rows as smooth as the `drawn` ones, and as skewed as the `genes`: their values, in the order of a draw's."""
    ordered = np.empty_like(drawn)
    for part in series:
        np.put_along_axis(ordered[:, part], drawn[:, part].argsort(axis=1), np.sort(genes[:, part]), axis=1)
    # Values that do not suit their order are rougher than the draws, so the draws' covariance is put back.
    return unit_rows(ordered @ (_scatter_to(ordered, -0.5) @ _scatter_to(drawn, 0.5)))


def _scatter_to(rows: np.ndarray, power: float) -> np.ndarray:
    """A power of the rows' cross-products, along the directions in which they vary."""
    variances, axes = np.linalg.eigh(rows.T @ rows)
    used = variances > 1e-5 * variances[-1]
    return axes[:, used] * variances[used] ** power @ axes[:, used].T


def _curves(course: Profiles, units: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points x curves, each curve's frequency relative to the others', and whether it is a single point."""
    times, curves, frequencies, is_spike = course.points["time"].to_numpy(), [], [], []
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
            is_spike.append((np.arange(3 * length - 1) >= 2 * length - 1) & (len(sharing) == 1))
    return np.hstack(curves), np.concatenate(frequencies), np.concatenate(is_spike)


def _penalty(spline: Spline, units: np.ndarray) -> float:
    """The smoothing that these rows seem to have had: what leaves their spectrum nearest to a power of frequency."""
    power = (spline.coordinates(units)[:, 1:] ** 2).mean(axis=0)
    orders = np.flatnonzero(power > 1e-7 * power.max()) + 1
    if len(orders) < 2:
        return 0.0
    unsmoothed = np.log(power[orders - 1] / spline.kept(PENALTIES)[:, orders] ** 2)
    misfits = (unsmoothed[:, None] + np.outer([0, 1, 2], np.log(orders))).var(axis=2).min(axis=1)
    return float(PENALTIES[misfits.argmin()])


def _fit(columns: np.ndarray, curves: np.ndarray, tilts: np.ndarray, variances: np.ndarray, rounds: int) -> _Fit:
    """Maximise the likelihood of the genes' directions, under a mixture of angular Gaussians with these `tilts`."""
    rank = len(columns)
    for _ in range(rounds):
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
        variances = variances * (tilts * found).sum(axis=0) / (tilts * expected).sum(axis=0)
        variances /= variances.mean()
    return _Fit(float((logs.max(axis=0) + np.log(densities.mean(axis=0))).sum()), covariances, variances)
