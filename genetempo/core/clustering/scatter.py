"""A second measure of the noise, for modules that follow one plain curve: how genes scatter about that curve.

Where such a module and its mirror image hold many of the genes, the model in noise.py takes their curve for noise. But
smooth noise is smooth along the other curves too. So the spectrum of the scatter, carried on to the module's own curve,
says how large noise could be there. The genes may have been selected, so a whole genome of that noise is allowed for.
"""

import numpy as np

from genetempo.core.clustering.noise import PENALTIES
from genetempo.core.preparation.correlation import unit_rows
from genetempo.core.preparation.profiles import Profiles
from genetempo.core.preparation.spline import Spline

FEWEST_MEMBERS, LOWEST_CUT = 10, 0.8
_CUTS = np.array([LOWEST_CUT, 0.85, 0.88, 0.91, 0.94, 0.96, 0.98])
_GENOME, _PICKED_FROM = 30_000, 50  # the noise has this many genes, or this many for each gene given
_MOST_COUNTED = 60  # a larger module must be as tight, or its size would magnify any error in the spectrum
_FEWEST_TIMES = 7  # with fewer, too few curves are left to fit a spectrum to
_NEAR = 0.6  # the correlation with a curve, of either sign, from which a gene's scatter counts
_PLAIN, _OWN = 0.6, 0.3  # the share of a curve that one spline shape must hold; and from which a shape is its own
_SPIKE_LIKE = 0.65  # outliers are not Gaussian, so a curve with more weight than this at one point is not judged
_ROUNDING = 0.9999  # scatter this small is what rounding leaves of a curve that was smoothed to a line
_STEEP = 2.5  # scatter whose power falls more from its first shape to its second is smoother than a random walk
_SLOPES, _WALK_SLOPE = np.arange(0, 4.1, 0.25), 2
_TOLERANCE = 6.0  # in chi-squared: spectra that fit this much worse than the best are still possible


class Scatter:
    """Of the course's genes as `units`. Those that `background` does not mark belong to other responses."""

    def __init__(self, course: Profiles, units: np.ndarray, background: np.ndarray) -> None:
        times = course.points["time"].to_numpy()
        self._units, self._genome = units[background], max(_GENOME, _PICKED_FROM * len(units))
        self._series = [(part, Spline.over(times[part], np.ones(len(times[part])))) for part in course.series]

    def tail(self, curve: np.ndarray, members: np.ndarray) -> float:
        """The chance that a genome of noise holds as many genes so near one of these unit rows; 1 if it cannot say."""
        from scipy.special import betainc, pdtrc

        near = self._units[np.abs(self._units @ curve) >= _NEAR]
        if len(near) < FEWEST_MEMBERS or any(len(spline.shapes) < _FEWEST_TIMES for _, spline in self._series):
            return 1.0
        if (white := self._whitened(members, curve, near - np.outer(near @ curve, curve))) is None:
            return 1.0
        total = white.sum(axis=0)
        fits = np.einsum("gt,gt->g", white, unit_rows(total - white))
        if not self._is_plain(unit_rows(total[None])[0]) or np.median(fits) > _ROUNDING:
            return 1.0
        # Whitened noise points anywhere with equal chance, so its squared correlation with a curve is a beta variable.
        shares = betainc((len(curve) - len(self._series) - 1) / 2, 0.5, 1 - _CUTS**2) / 2
        observed = (fits[:, None] >= _CUTS).sum(axis=0) * min(len(fits), _MOST_COUNTED) // len(fits)
        enough = observed >= FEWEST_MEMBERS
        return float(pdtrc(observed[enough] - 2, self._genome * shares[enough]).min(initial=1))

    def _whitened(self, members: np.ndarray, curve: np.ndarray, scatter: np.ndarray) -> np.ndarray | None:
        """The members as unit rows, scaled so that noise would vary equally along every shape."""
        series = []
        for part, spline in self._series:
            shapes = spline.shapes[:, 1:]
            if (variances := _spectrum(spline, curve[part] @ shapes, scatter[:, part] @ shapes)) is None:
                return None
            series.append(members[:, part] @ shapes / np.sqrt(variances) @ shapes.T)
        return unit_rows(np.hstack(series))

    def _is_plain(self, curve: np.ndarray) -> bool:
        by_shape = np.zeros(len(curve))
        for part, spline in self._series:
            by_shape[: len(spline.shapes)] += spline.coordinates(curve[part]) ** 2
        return bool(by_shape.max() >= _PLAIN and np.abs(curve).max() <= _SPIKE_LIKE)


def _spectrum(spline: Spline, curve: np.ndarray, scatter: np.ndarray) -> np.ndarray | None:
    """The noise's variance along each shape, from coordinates along those.

    Along the curve's own shapes it is the most that a power of frequency, perhaps smoothed, which fits the rest allows.
    None if the scatter is so smooth that noise could be of any size there.
    """
    power, own = (scatter**2).mean(axis=0) + 1e-30, curve**2 > _OWN * (curve**2).sum()
    orders = np.arange(1, len(power) + 1)
    spectra = np.vstack(2 * np.log(spline.kept(PENALTIES)[:, None, 1:]) - np.outer(_SLOPES, np.log(orders)))
    errors = np.log(power[~own]) - spectra[:, ~own]
    misfits = errors.var(axis=1) * errors.shape[1]
    # Smoothing makes any scatter steep, so the noise must also have been steep before it.
    if power[~own][0] > _STEEP * power[~own][1] and _SLOPES[misfits.argmin() % len(_SLOPES)] > _WALK_SLOPE:
        return None
    # What sampling gives, or more where no spectrum fits. Each has three parameters.
    error_variance = max(2 / len(scatter), misfits.min() / max(1, errors.shape[1] - 3))
    possible = (spectra + errors.mean(axis=1, keepdims=True))[misfits <= misfits.min() + _TOLERANCE * error_variance]
    return np.where(own, np.maximum(power, np.exp(possible.max(axis=0))), power)
