"""What the other genes say of a gene's variance: Smyth's scaled inverse chi-square prior."""

import numpy as np

from genetempo.core.preparation.effects import Effects

_FEWEST_GENES = 30
_GENES_PER_BIN = 400
_MOST_BINS = 20
_HALF_DFS = np.geomspace(0.2, 200, 80)[:, None]  # the candidates for half the prior's degrees of freedom
_STEP = 0.05  # of log variance


def with_prior(effects: Effects, levels: np.ndarray | None) -> Effects:
    """Add the prior to each residual, as if it were more replicates. Variance may depend on the genes' `levels`."""
    from scipy.special import digamma

    rows = np.flatnonzero((effects.residual_df > 0) & (effects.residual > 0))
    if len(rows) < _FEWEST_GENES:
        return effects
    df, residual = effects.residual_df[rows].astype(int), effects.residual[rows]
    logs = np.log(np.maximum(residual, 1e-6 * np.median(residual)))
    unbiased = logs - digamma(np.arange(1, df.max() + 1) / 2)[df - 1]
    trend = unbiased.mean() + np.zeros(len(effects.residual)) if levels is None else _trend(unbiased, rows, levels)
    half_df, shift = _fit_prior(logs - trend[rows], df)
    return Effects(effects.squares, effects.residual + np.exp(trend + shift), effects.residual_df + 2 * half_df)


def _trend(logs: np.ndarray, rows: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Every gene's expected log variance, on a broken line through equal bins of the genes in `rows`."""
    order = np.argsort(levels[rows])
    bins = np.array_split(order, min(len(rows) // _GENES_PER_BIN + 1, _MOST_BINS))
    return np.interp(levels, [levels[rows[one]].mean() for one in bins], [logs[one].mean() for one in bins])


def _fit_prior(logs: np.ndarray, df: np.ndarray) -> tuple[float, float]:
    """Half the prior's degrees of freedom, and the log of its sum of squares, from the residuals' histogram.

    limma matches moments of the logs. With one or two degrees of freedom those are ruled by the residuals nearest 0,
    and the test's error rate swings from one data set to the next, so we use the likelihood.
    """
    from scipy.special import betaln, digamma, expit, polygamma

    steps = np.rint(logs / _STEP).astype(int)
    width = np.ptp(steps) + 1
    histogram = np.bincount(df * width + steps - steps.min())
    cells = np.flatnonzero(histogram)
    genes, halves, centres = histogram[cells], cells // width / 2, (cells % width + steps.min()) * _STEP
    shifts = digamma(_HALF_DFS)
    for _ in range(4):  # Newton's method, for every candidate at once
        shares = expit(centres - shifts)
        pull = (halves + _HALF_DFS) * shares
        shifts += (((pull - halves) @ genes) / ((pull * (1 - shares)) @ genes)).clip(-1, 1)[:, None]
    densities = halves * (centres - shifts) - (halves + _HALF_DFS) * np.log1p(np.exp(centres - shifts))
    distinct, which = np.unique(halves, return_inverse=True)
    likelihoods = densities @ genes - betaln(distinct, _HALF_DFS) @ np.bincount(which, genes)
    # The posterior mean of the genes' spread, not its mode: few genes cannot show that all variances are equal.
    spreads = np.sqrt(polygamma(1, _HALF_DFS[:, 0]))
    spread = np.average(spreads, weights=np.exp(likelihoods - likelihoods.max()) * spreads)
    half_df, shift = (
        np.interp(-np.log(spread), -np.log(spreads), column[:, 0]) for column in (np.log(_HALF_DFS), shifts)
    )
    return float(np.exp(half_df)), float(shift)
