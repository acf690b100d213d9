"""The null distribution of a ratio of weighted sums of squares."""

import numpy as np

from genetempo.core.sharded import blocks

_STEP = 0.02  # of the log ratio
_BLOCK_GENES = 4096


def ratio_tail(
    ratios: np.ndarray, above: np.ndarray, below: np.ndarray, used: np.ndarray, df: np.ndarray
) -> np.ndarray:
    """P(sum(above * z**2) / (sum(below * z**2) + chi2(df)) > ratio) for each gene, over the normal z it has `used`.

    This is the saddlepoint approximation, whose relative error is up to 5% at p = 0.05 and 20% far into the tail.
    """
    from scipy.special import ndtr

    # Genes without missing values share one distribution, and a table of it serves them all.
    scores, tabled = np.empty(len(ratios)), (df == df.max()) & (df > 0) & (ratios > 0)
    tabled[np.flatnonzero(~used) // len(above)] = False
    if len(logs := np.log(ratios[tabled])):
        nodes = np.arange(np.floor(logs.min() / _STEP), logs.max() / _STEP + 1) * _STEP
        complete = np.ones((len(nodes), len(above)), bool)
        table = _normal_scores(np.exp(nodes), above, below, complete, np.full(len(nodes), df.max()))
        scores[tabled] = np.interp(logs, nodes, table)
    rest = np.flatnonzero(~tabled)
    for block in blocks(len(rest), _BLOCK_GENES):
        rows = rest[block]
        scores[rows] = _normal_scores(ratios[rows], above, below, used[rows], df[rows])
    return ndtr(-scores)


def _normal_scores(
    ratios: np.ndarray, above: np.ndarray, below: np.ndarray, used: np.ndarray, df: np.ndarray
) -> np.ndarray:
    """A ratio is exceeded when a sum of terms x chi-squares is positive. The first has `df` degrees, the others one."""
    terms = np.vstack([-ratios * (df > 0), (above[:, None] - below[:, None] * ratios) * used.T])
    scores = np.where(terms.min(axis=0) < 0, np.inf, -np.inf)
    mixed = (terms.min(axis=0) < 0) & (terms.max(axis=0) > 0)
    scores[mixed] = _score_of_zero(terms.compress(mixed, axis=1), df[mixed])
    return scores


def _score_of_zero(terms: np.ndarray, df: np.ndarray) -> np.ndarray:
    """Barndorff-Nielsen's r*: the normal score at which each column's weighted sum of chi-squares passes 0."""

    def total(parts: np.ndarray) -> np.ndarray:
        return df * parts[0] + parts[1:].sum(axis=0)

    low, high = 1 / terms.min(axis=0), 1 / terms.max(axis=0)
    # Newton's method between the poles, from where the root would be if all terms of a sign were equal.
    tilt = (low * total(terms > 0) + high * total(terms < 0)) / total(terms != 0)
    for _ in range(100):
        tilted = terms / (1 - tilt * terms)
        slope, curvature = total(tilted), total(tilted * tilted)
        if (found := slope**2 < 1e-14 * curvature).all():
            break
        low, high = np.where(slope > 0, low, tilt), np.where(slope > 0, tilt, high)
        step = tilt - slope / curvature
        tilt = np.where(found, tilt, np.where((low < step) & (step < high), step, (low + high) / 2))
    wald, skew = tilt * np.sqrt(curvature / 2), total(tilted * tilted * tilted) / curvature**1.5
    with np.errstate(invalid="ignore", divide="ignore"):  # at the mean the formula is 0 / 0, and its limit stands in
        root = np.sign(tilt) * np.sqrt(total(np.log1p(-tilt * terms)))
        return np.where(np.abs(wald) < 1e-3, wald + np.sqrt(2) * skew / 3, root + np.log(wald / root) / root)
