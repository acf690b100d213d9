"""How often independent genes would give a module as large and as tight."""

from typing import NamedTuple

import numpy as np

from genetempo.core.clustering.noise import SmoothNoise, mean_square_skew, with_skew
from genetempo.core.clustering.scatter import FEWEST_MEMBERS, LOWEST_CUT, Scatter
from genetempo.core.compiled import kernel
from genetempo.core.fdr import ALPHA
from genetempo.core.ids import match_ids
from genetempo.core.kinds import Modules
from genetempo.core.modules.partition import label_sums
from genetempo.core.preparation.correlation import unit_rows
from genetempo.core.preparation.profiles import Profiles
from genetempo.core.sharded import blocks

_CUTS = np.array([0.3, 0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.88, 0.91, 0.94, 0.96, 0.98], np.float32)
_MISFIT = 0.22
"""No model is exact: the log odds that noise lies near a module are taken to be out by this standard deviation."""
_CROWDED = 0.1
"""Selection crowds very smooth noise onto its main curve, up and down, more than the model can. So where the model puts
this share of the genes near a module, at least as many are expected as lie near its mirror image."""
_FEWEST, _SMALLEST_CORE, _FEWEST_IN_BACKGROUND = 4, 10, 20
_SPIKE_LIKE, _ROUGHLY_SPIKE_LIKE, _UNLIKE = 0.9, 0.8, 0.7
_PASSES, _SUSPECT, _KEPT_EXCESS, _MOST_SET_ASIDE = 3, 0.02, 1.2, 25
"""Real modules make the genes look smoother than their noise is. So where a module's own tail is suspect, its best
members beyond the expected number are set aside, and the model is fitted again. Only a few are, or a large cluster of
noise that the model fits badly would be taken ever further from it."""


class _Tested(NamedTuple):
    rows: np.ndarray
    owners: np.ndarray
    centres: np.ndarray
    fits: np.ndarray
    mirrored: np.ndarray
    """Whether each module has members that were turned over, and so gathers noise from two directions."""


def noise_draws(genes: int) -> int:
    return int(np.clip(16 * genes, 16_000, 100_000))


def noise_p(course: Profiles, sets: Modules, rng: np.random.Generator) -> np.ndarray:
    """For each module, the chance that noise gives one like it anywhere in the course.

    At each cut, the members that correlate so well with the rest of their module's core are counted, and compared with
    the share of noise genes that do. The smallest tail is multiplied by the genes, any of which could found a module.
    """
    places = match_ids(sets.genes, course.genes)
    rows = places[sets.members]
    order = np.lexsort((rows, sets.owners))
    order = order[rows[order] >= 0]
    rows, signs, owners = rows[order], np.where(sets.scores[order] < 0, -1.0, 1.0), sets.owners[order]
    sizes, genes, units = np.bincount(owners, minlength=len(sets)), len(course.genes), unit_rows(course.values)
    p, tested = np.ones(len(sizes)), sizes >= _FEWEST
    if not tested.any():
        return p
    rows, signs, sizes = rows[tested[owners]], signs[tested[owners]], sizes[tested]
    owners, members = np.arange(len(sizes)).repeat(sizes), units[rows] * signs[:, None]
    modules = _Tested(rows, owners, *_cores(members, owners), mirrored=np.bincount(owners, signs < 0) > 0)
    unselected = np.setdiff1d(np.arange(genes), places)
    tails = _fitted_tails(course, units.astype(np.float32), _joined(modules, units, unselected), rng)

    flagged, background = tails * genes <= ALPHA, np.ones(genes, bool)
    background[rows[flagged[owners]]] = False
    tight = np.bincount(owners, modules.fits >= LOWEST_CUT) >= np.maximum(sizes / 2, FEWEST_MEMBERS)
    scatter, by_module = Scatter(course, units, background), np.split(members, np.cumsum(sizes))
    for module in np.flatnonzero(tight & ~flagged):
        tails[module] = min(tails[module], scatter.tail(modules.centres[module], by_module[module]))
    p[tested] = (tails * genes).clip(max=1)
    return p


def _joined(modules: _Tested, units: np.ndarray, unselected: np.ndarray) -> _Tested:
    """Noise is expected from all genes, so those that selection left out count too, each for its nearest module.

    A module gains at most as many as it has members, the best first, so that it cannot pass on others' evidence alone.
    """
    owners, fits = np.empty(len(unselected), int), np.empty(len(unselected))
    for block in blocks(len(unselected), 1024):
        correlations = units[unselected[block]] @ modules.centres.T
        owners[block], fits[block] = correlations.argmax(axis=1), correlations.max(axis=1)
    gained = _places(fits, owners) < np.bincount(modules.owners)[owners]
    return modules._replace(
        rows=np.r_[modules.rows, unselected[gained]],
        owners=np.r_[modules.owners, owners[gained]],
        fits=np.r_[modules.fits, fits[gained]],
    )


def _fitted_tails(course: Profiles, units: np.ndarray, modules: _Tested, rng: np.random.Generator) -> np.ndarray:
    """Each module's smallest tail over the cuts, against the noise that is fitted to the course."""
    rows, owners, fits, centres = modules.rows, modules.owners, modules.fits, modules.centres.astype(np.float32)
    observed = np.column_stack([np.bincount(owners, fits >= cut) for cut in _CUTS]).astype(int)
    genes, draws = len(units), noise_draws(len(units))
    noise, background = SmoothNoise(course, draws, rng), np.ones(genes, bool)
    # Shuffled genes have no smoothness, but keep the outliers, skew and ties that Gaussian ones lack.
    shuffled = units[np.arange(draws) % genes]
    for part in course.series:
        rng.permuted(shuffled[:, part], axis=1, out=shuffled[:, part])
    opposite = _share_near(-centres, units, False)
    least = np.maximum(_share_near(centres, shuffled, False), _outlier_shares(centres, opposite, units, noise.spikes))

    directions = 1 + modules.mirrored[:, None]
    for _ in range(_PASSES):
        smooth = _share_near(centres, drawn := noise.draw(background), True)
        smooth = np.where(smooth > _CROWDED, np.maximum(smooth, opposite), smooth)
        shares = (directions * np.maximum(smooth, least)).clip(max=1)
        tails = _tails(observed, shares, genes)
        best = np.arange(len(tails)), tails.argmin(axis=1)
        excess = (observed - _KEPT_EXCESS * genes * shares)[best].clip(0, _MOST_SET_ASIDE) * (tails[best] < _SUSPECT)
        if not excess.any():
            break
        background[:] = True
        background[rows[_places(fits, owners) < excess[owners]]] = False
        if background.sum() < _FEWEST_IN_BACKGROUND:
            break
    # Without skew to allow for, the genes' values would only rebuild the responses among them, such as trends.
    if mean_square_skew(units) > mean_square_skew(drawn):
        skewed = directions * _share_near(centres, with_skew(drawn, shuffled, course.series), False)
        tails = _tails(observed, np.maximum(shares, skewed.clip(max=1)), genes)
    return tails.min(axis=1)


def _outlier_shares(centres: np.ndarray, opposite: np.ndarray, units: np.ndarray, spikes: np.ndarray) -> np.ndarray:
    """Centres x cuts: for modules shaped like one outlier, the share of genes that outliers would put near them.

    Smoothing and selection gather such genes beyond what shuffling shows. But outliers fall at other points too, so the
    data's own genes there measure them.
    """
    likeness, shares = centres @ spikes.T, np.zeros((len(centres), len(_CUTS)))
    up, down = _share_near(spikes, units, False), _share_near(-spikes, units, False)
    for module in np.flatnonzero(np.abs(likeness).max(axis=1) >= _ROUGHLY_SPIKE_LIKE):
        nearest = max(likeness[module], key=abs)
        elsewhere = np.abs(likeness[module]) < _UNLIKE
        if not elsewhere.any():
            continue
        # Outliers may all fall one way, and selection favours some points, such as a series' ends.
        shares[module] = (up if nearest > 0 else down)[elsewhere].max(axis=0)
        if abs(nearest) >= _SPIKE_LIKE:  # it must also stand well above a typical point, and above its mirror image
            either = (up + down)[elsewhere]
            mirror = np.minimum(2 * opposite[module], either.max(axis=0))
            shares[module] = np.max([shares[module], 2 * np.median(either, axis=0), mirror], axis=0)
    return shares


def _places(fits: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Each member's place in its module, from 0 for the best fit."""
    places, order = np.empty(len(fits), int), np.argsort(4 * owners - fits, kind="stable")
    places[order] = np.arange(len(fits)) - np.searchsorted(owners[order], owners[order])
    return places


def _cores(units: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre of each module's tightest half, and each member's correlation with it, leaving itself out."""
    core, halves = np.ones(len(units), bool), np.maximum(np.bincount(owners) / 2, _SMALLEST_CORE)[owners]
    for _ in range(4):
        sums = label_sums(units, np.where(core, owners, -1))
        fits = np.einsum("gt,gt->g", units, unit_rows(sums[owners] - units * core[:, None]))
        core = _places(fits, owners) < halves
    return unit_rows(sums), fits


def _tails(observed: np.ndarray, shares: np.ndarray, genes: int) -> np.ndarray:
    """The chance that so many other genes lie near a module's first, averaged over the model's misfit."""
    from scipy.special import bdtrc

    tails, raised = np.ones(observed.shape), observed - 1 > genes * shares
    errors = np.arange(-3, 12, 0.5)
    odds, share = np.exp(_MISFIT * errors), shares[raised, None]
    chances = (odds * share / (1 + (odds - 1) * share)).clip(max=1)
    weights = np.exp(-(errors**2) / 2)
    tails[raised] = bdtrc(observed[raised, None] - 2, genes - 1, chances) @ weights / weights.sum() + weights[-1]
    return tails


def _share_near(centres: np.ndarray, noise: np.ndarray, symmetric: bool) -> np.ndarray:
    """Centres x cuts: the share of these unit rows that reach each. Symmetric noise counts with its mirror."""
    counts = np.zeros((len(centres), len(_CUTS)), np.int64)
    for rows in blocks(len(noise), 1024):
        correlations = centres @ noise[rows].T
        _count(np.abs(correlations, out=correlations) if symmetric else correlations, _CUTS, counts)
    return (counts + 1) / (len(noise) * (1 + symmetric))


@kernel
def _count(correlations: np.ndarray, cuts: np.ndarray, counts: np.ndarray) -> None:
    for module in range(len(correlations)):
        for level, cut in enumerate(cuts):
            reached = 0
            for gene in range(correlations.shape[1]):
                reached += correlations[module, gene] >= cut
            counts[module, level] += reached
            if not reached:
                break
