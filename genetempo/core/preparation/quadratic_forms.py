"""The null distribution of a ratio of weighted sums of squares."""

import numpy as np

from genetempo.core.compiled import kernel

_STEP = 0.02  # of the log ratio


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
    scores[rest] = _normal_scores(ratios[rest], above, below, used[rest], df[rest])
    return ndtr(-scores)


@kernel
def _normal_scores(
    ratios: np.ndarray, above: np.ndarray, below: np.ndarray, used: np.ndarray, df: np.ndarray
) -> np.ndarray:
    scores, terms, repeats = np.empty(len(ratios)), np.empty(len(above) + 1), np.ones(len(above) + 1)
    for gene in range(len(ratios)):
        # The ratio is exceeded when the sum of terms x chi-squares is positive.
        terms[0], repeats[0] = -ratios[gene] if df[gene] > 0 else 0.0, df[gene]
        size = 1
        for k in range(len(above)):
            if used[gene, k]:
                terms[size] = above[k] - ratios[gene] * below[k]
                size += 1
        scores[gene] = _score_of_zero(terms[:size], repeats)
    return scores


@kernel
def _score_of_zero(terms: np.ndarray, repeats: np.ndarray) -> float:
    """Barndorff-Nielsen's r*: the normal score at which a weighted sum of chi-squares passes 0."""
    least, most, negative_df, positive_df = 0.0, 0.0, 0.0, 0.0
    for k in range(len(terms)):
        least, most = min(least, terms[k]), max(most, terms[k])
        negative_df += repeats[k] * (terms[k] < 0)
        positive_df += repeats[k] * (terms[k] > 0)
    if least == 0 or most == 0:
        return -np.inf if least == 0 else np.inf
    low, high = 1 / least, 1 / most
    # Newton's method between the poles, from where the root would be if all terms of a sign were equal.
    tilt, curvature, skew = (low * positive_df + high * negative_df) / (positive_df + negative_df), 0.0, 0.0
    for _ in range(100):
        slope, curvature, skew = 0.0, 0.0, 0.0
        for k in range(len(terms)):
            tilted = terms[k] / (1 - tilt * terms[k])
            slope += repeats[k] * tilted
            curvature += repeats[k] * tilted**2
            skew += repeats[k] * tilted**3
        if slope**2 < 1e-14 * curvature:
            break
        low, high = (low, tilt) if slope > 0 else (tilt, high)
        tilt -= slope / curvature
        if not low < tilt < high:
            tilt = (low + high) / 2
    wald = tilt * np.sqrt(curvature / 2)
    if abs(wald) < 1e-3:  # at the mean the formula below is 0 / 0
        return wald + np.sqrt(2) * skew / curvature**1.5 / 3
    deviance = 0.0
    for k in range(len(terms)):
        deviance += repeats[k] * np.log1p(-tilt * terms[k])
    root = np.sign(tilt) * np.sqrt(deviance)
    return root + np.log(wald / root) / root
