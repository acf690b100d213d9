"""MERLIN's sweep: each target in turn takes the regulator that raises its score most.

Nothing is inverted. Each target keeps every candidate's covariance with it, and variance, given the parents so far.
Adding a candidate lowers the residual variance by covariance² / variance, so one pass scores them all.
"""

import math
from typing import NamedTuple

import numpy as np

from genetempo.core.compiled import kernel
from genetempo.core.simd import at_least, fma, load, lowest_bit, splat, store

RIDGE = 1e-3
LANES = 8
STRIDE = 4 * LANES  # rows of candidates are padded to this
_LEAST_VARIANCE = 1e-5
_SLACK = 1 + 1e-9  # keeps rounding from screening out a tie


class Fits(NamedTuple):
    """Every target's regression on its parents, a row each."""

    between: np.ndarray
    """The candidates' covariances with each other."""
    covariances: np.ndarray
    variances: np.ndarray
    """Infinite for what cannot be chosen: the target itself, its parents, and padding."""
    residuals: np.ndarray
    scores: np.ndarray
    """As of the target's latest edge."""
    counts: np.ndarray
    parents: np.ndarray
    weights: np.ndarray
    explained: np.ndarray
    """The share of the variance then left that each parent explained when it was added."""
    factors: np.ndarray
    """The inverse Cholesky factor of the parents' covariance: every target's first row, then their second, ..."""
    pending: np.ndarray
    """Whether the latest parent has yet to be taken out of `covariances` and `variances`."""

    @classmethod
    def empty(cls, centred: np.ndarray, candidates: np.ndarray, most_parents: int) -> "Fits":
        genes, samples = centred.shape
        real = np.arange(len(candidates))
        scaled = np.zeros((-(-len(candidates) // STRIDE) * STRIDE, samples))
        scaled[real] = centred[candidates] / (samples - 1)
        squares = np.einsum("gs,gs->g", centred, centred)
        residuals = (squares + RIDGE) / (samples - 1)
        covariances = centred @ scaled.T
        covariances[candidates, real] = residuals[candidates]
        variances = np.empty(covariances.shape)
        variances[:] = np.r_[residuals[candidates], np.full(len(scaled) - len(real), np.inf)]
        variances[candidates, real] = np.inf
        return cls(
            between=covariances[candidates],
            covariances=covariances,
            variances=variances,
            residuals=residuals,
            scores=-samples / 2 * np.log(residuals) - squares / (2 * residuals),
            counts=np.zeros(genes, np.int64),
            parents=np.zeros((genes, most_parents), np.int32),
            weights=np.zeros((genes, most_parents)),
            explained=np.zeros((genes, most_parents), np.float32),
            factors=np.empty(genes * most_parents * (most_parents + 1) // 2),
            pending=np.zeros(genes, bool),
        )


class Prior(NamedTuple):
    """An edge's log odds are `sparsity + support + modularity * share`. Support is listed target by target."""

    sparsity: float
    modularity: float
    offsets: np.ndarray
    candidates: np.ndarray
    supports: np.ndarray


@kernel
def sweep(
    fits: Fits,
    prior: Prior,
    samples: int,
    targets: np.ndarray,
    modules: np.ndarray,
    into_module: np.ndarray,
    degrees: np.ndarray,
) -> float:
    """Offer each of the `targets` one more parent, and return the gain in score.

    `into_module[m, j]` counts candidate j's edges into module m, and `degrees[j]` all of them. Both are kept current.
    """
    support, gain = np.zeros(fits.between.shape[1]), 0.0
    direction = np.empty(fits.parents.shape[1])
    for target in targets:
        if fits.pending[target]:
            _condition(fits, target)
        shared = into_module[modules[target]]
        for i in range(prior.offsets[target], prior.offsets[target + 1]):
            support[prior.candidates[i]] = prior.supports[i]
        base = -(samples - 1) / 2
        for i in range(fits.counts[target]):
            parent = fits.parents[target, i]
            base += _edge_score(prior.sparsity + support[parent], prior.modularity * shared[parent] / degrees[parent])
        best, score = _best_candidate(fits, prior, samples, target, shared, degrees, support, base)
        for i in range(prior.offsets[target], prior.offsets[target + 1]):
            support[prior.candidates[i]] = 0
        if best >= 0:
            gain += score - fits.scores[target]
            fits.scores[target] = score
            _add_parent(fits, target, best, direction)
            shared[best] += 1
            degrees[best] += 1
    return gain


@kernel
def count_edges(fits: Fits, modules: np.ndarray, into_module: np.ndarray, degrees: np.ndarray) -> None:
    """Add the edges to `sweep`'s counts. A module of -1 is one that no target will ask about."""
    for target in range(len(modules)):
        for i in range(fits.counts[target]):
            degrees[fits.parents[target, i]] += 1
            if modules[target] >= 0:
                into_module[modules[target], fits.parents[target, i]] += 1


@kernel
def _edge_score(log_odds: float, bonus: float) -> float:
    """ln logistic(log_odds + bonus) - ln(1 - logistic(log_odds)), without overflow."""
    raised = log_odds + bonus
    tails = (1 + math.exp(-abs(log_odds))) / (1 + math.exp(-abs(raised)))
    return max(log_odds, 0.0) + min(raised, 0.0) + math.log(tails)


@kernel
def _best_candidate(
    fits: Fits,
    prior: Prior,
    samples: int,
    target: int,
    shared: np.ndarray,
    degrees: np.ndarray,
    support: np.ndarray,
    base: float,
) -> tuple[int, float]:
    """The candidate that beats the stored score by most, or -1, and its score. The first of equals wins."""
    covariances, variances, residual = fits.covariances[target], fits.variances[target], fits.residuals[target]
    best, score = -1, fits.scores[target]
    plain = base + _edge_score(prior.sparsity, 0.0)
    # With no share, a candidate must get the variance down to `needed`. A full share is worth `stretch` at most.
    stretch = math.expm1(2 * prior.modularity / samples)
    needed = math.exp(2 * (plain - score) / samples) * _SLACK
    listed = prior.offsets[target]
    for first in range(0, len(variances), LANES):
        covariance, wanted = load(covariances, first, LANES), splat(residual - needed * (1 + stretch), LANES)
        hits = at_least(covariance * covariance, wanted * load(variances, first, LANES))
        while listed < prior.offsets[target + 1] and prior.candidates[listed] < first + LANES:
            hits |= 1 << (prior.candidates[listed] - first)
            listed += 1
        while hits:
            candidate = first + lowest_bit(hits)
            hits &= hits - 1
            if variances[candidate] == np.inf:
                continue
            left = max(residual - covariances[candidate] ** 2 / variances[candidate], _LEAST_VARIANCE)
            share = shared[candidate] / max(degrees[candidate], 1)
            if left > needed * (1 + share * stretch) and support[candidate] == 0:
                continue
            edge = _edge_score(prior.sparsity + support[candidate], prior.modularity * share)
            offered = base + edge - samples / 2 * math.log(left)
            if offered > score:
                best, score = candidate, offered
                needed = math.exp(2 * (plain - score) / samples) * _SLACK
    return best, score


@kernel
def _factor_row(genes: int, target: int, row: int) -> int:
    """Where a row starts in `factors`. Few targets get many parents, so the far end is never touched."""
    return genes * (row * (row + 1) // 2) + target * (row + 1)


@kernel
def _add_parent(fits: Fits, target: int, parent: int, direction: np.ndarray) -> None:
    """Refit the weights, and extend the factor by the part of `parent` that the other parents do not explain."""
    count, parents, factors, genes = fits.counts[target], fits.parents[target], fits.factors, len(fits.counts)
    factor = factors[_factor_row(genes, target, count) :]
    for i in range(count):
        direction[i] = fits.between[parent, parents[i]]
        factor[i] = 0
    for row in range(count):
        start, along = _factor_row(genes, target, row), 0.0
        for i in range(row + 1):
            along += factors[start + i] * direction[i]
        for i in range(row + 1):
            factor[i] -= along * factors[start + i]
    factor[count] = 1
    covariance, variance = fits.covariances[target, parent], fits.variances[target, parent]
    for i in range(count + 1):
        fits.weights[target, i] += covariance / variance * factor[i]
        factor[i] /= math.sqrt(variance)
    fits.explained[target, count] = covariance * covariance / variance / fits.residuals[target]
    fits.residuals[target] -= covariance * covariance / variance
    fits.variances[target, parent] = np.inf
    parents[count], fits.counts[target], fits.pending[target] = parent, count + 1, True


@kernel
def _condition(fits: Fits, target: int) -> None:
    """Take the latest parent out of the target's rows. It waits for the next visit, which reads those rows anyway."""
    count, parents, width = fits.counts[target], fits.parents[target], fits.between.shape[1]
    factor = fits.factors[_factor_row(len(fits.counts), target, count - 1) :]
    covariances, variances, between = fits.covariances[target], fits.variances[target], fits.between
    step = splat(covariances[parents[count - 1]] * factor[count - 1], LANES)
    for first in range(0, width, STRIDE):
        a = b = c = d = splat(0.0, LANES)
        for i in range(count):
            weight, at = splat(factor[i], LANES), parents[i] * width + first
            a = fma(weight, load(between, at, LANES), a)
            b = fma(weight, load(between, at + LANES, LANES), b)
            c = fma(weight, load(between, at + 2 * LANES, LANES), c)
            d = fma(weight, load(between, at + 3 * LANES, LANES), d)
        at = first
        for along in (a, b, c, d):
            store(covariances, at, load(covariances, at, LANES) - step * along)
            store(variances, at, load(variances, at, LANES) - along * along)
            at += LANES
    fits.pending[target] = False
