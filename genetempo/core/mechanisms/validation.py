"""Cross-validate the prediction of a module's genes from proteins, and test it against null data."""

from collections.abc import Iterable
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from genetempo.core.errors import bad_parameter
from genetempo.core.fdr import ALPHA
from genetempo.core.mechanisms.group_lasso import TOLERANCE, compress, solve_path, tiled
from genetempo.core.mechanisms.patterns import clear_patterns, main_patterns
from genetempo.core.preparation.groups import group_numbers
from genetempo.core.sharded import Arrays

Folds = Literal["series", "blocks", "paper"]
FRACTIONS = np.array([0.99, 0.75, 0.5, 0.25, 0.1, 0.01])
_USABLE = (FRACTIONS >= 0.1) & (FRACTIONS <= 0.75)
SCORES = ("r", "rmse", "pattern_r")
MOST_FOLDS = 10
_FEWEST_SERIES = 3
_R_SLACK = 0.05
_VARIANCE_CAP = 0.5
NULL_TOLERANCE = 1e-3
"""The duality gap of a fit to null data. It moves weights by under 1%, far less than one draw differs from the next."""


def choose_folds(points: pl.DataFrame, wanted: Folds | None) -> tuple[Folds, np.ndarray]:
    """The scheme, and the fold that holds out each sample."""
    n, series = len(points), group_numbers(points, "series")
    n_series, most = series.max() + 1, min(len(points), MOST_FOLDS)
    scheme = wanted or ("series" if n_series >= _FEWEST_SERIES and np.bincount(series).max() <= n / 2 else "blocks")
    if scheme == "series":
        if n_series < 2:
            raise bad_parameter("folds", "Holding out whole series needs two or more, but the samples form one.")
        return scheme, series * min(n_series, most) // n_series
    return scheme, np.arange(n) * most // n if scheme == "blocks" else np.minimum(np.arange(n) // (n // most), most - 1)


class Fold(NamedTuple):
    held: np.ndarray
    """The samples held out."""
    mixing: np.ndarray
    """Turns all samples into the rows that are fitted. Its columns for the held samples are zero."""


class Protocol(NamedTuple):
    folds: list[Fold]
    damping: np.ndarray
    """The same mixing for all of the samples, under which predictions are judged."""
    balanced: bool
    """Whether each protein is also scaled to length 1, and only the module's main patterns are fitted."""
    fractions: np.ndarray


def make_protocol(numbers: np.ndarray, root: np.ndarray | None) -> Protocol:
    """Given the `root` of the proteins' covariance, damp its strongest patterns in each fold's training samples.

    Smooth proteins all look alike in those few patterns, so the LASSO cannot tell which one a module follows. Damping
    both sides of Y = XW leaves W as it is.
    """

    def damped(rows: np.ndarray) -> np.ndarray:
        if root is None:
            return rows
        variances, patterns = np.linalg.eigh(rows @ root @ root @ rows.T)
        excess = np.maximum(variances / (_VARIANCE_CAP * variances.mean()), 1)
        return patterns / np.sqrt(excess) @ patterns.T @ rows

    samples = np.eye(len(numbers))
    folds = [Fold(np.flatnonzero(numbers == k), damped(samples[numbers != k])) for k in range(numbers.max() + 1)]
    # The paper's last fraction is never chosen, yet takes as long as all the others.
    return Protocol(folds, damped(samples), root is not None, FRACTIONS if root is None else FRACTIONS[:-1])


class Target(NamedTuple):
    """A module, made ready for fitting against any proteins."""

    narrow: np.ndarray
    basis: np.ndarray | None
    """`narrow @ basis` is samples x genes. None if each gene is fitted by itself."""
    maps: list[tuple[np.ndarray, np.ndarray]]
    """For each fold, from the columns that are fitted together to the fit's tasks, and back."""
    to_clear: np.ndarray
    """From the columns of `narrow` to the patterns that stand clear of noise."""

    @classmethod
    def of(cls, y: np.ndarray, protocol: Protocol, per_gene: bool) -> "Target":
        narrow, basis = (y, None) if per_gene else compress(y)
        same = np.eye(1 if per_gene else narrow.shape[1])
        maps = [
            main_patterns(np.delete(narrow, held, axis=0)) if protocol.balanced and not per_gene else (same, same)
            for held, _ in protocol.folds
        ]
        return cls(narrow, basis, maps, main_patterns(narrow)[0][:, : clear_patterns(y)])


def cross_validate(x: np.ndarray, target: Target, protocol: Protocol, real: bool) -> Arrays:
    """Fit each fold's path, and predict the samples held out. `x` has a row per sample.

    `scores` has r, RMSE and the r of the damped main patterns for each fraction; `gap` is the widest duality gap.
    `weights` has a row for each fraction and protein that some fold selects: those two numbers, how many folds, and
    the sums over them of the weights' mean, root mean square and (for `real` data) mean absolute value over genes.
    """
    tiles, fractions, (narrow, basis, maps, to_clear) = tiled(x), protocol.fractions, target
    ones = np.ones(narrow.shape[1]) if basis is None else basis.sum(axis=1)
    genes = len(ones) if basis is None else basis.shape[1]
    columns = [slice(gene, gene + 1) for gene in range(genes)] if basis is None else [slice(None)]
    predicted, gap = np.zeros((len(fractions), *narrow.shape)), 0.0
    totals, tolerance = np.zeros((4, len(fractions), x.shape[1])), TOLERANCE if real else NULL_TOLERANCE
    floor = 0.01 * np.einsum("tsp,tsp->tp", tiles, tiles) + 1e-300  # a protein may vary in the held samples alone
    for (held, mixing), (to_tasks, from_tasks) in zip(protocol.folds, maps, strict=True):
        training, lengths, sums = mixing @ tiles, np.ones(floor.shape), np.zeros((3, *totals.shape[1:]))
        if protocol.balanced:
            lengths = np.sqrt(np.maximum(np.einsum("tsp,tsp->tp", training, training), floor))
            training *= 1 / lengths[:, None]
        for fitted in columns:
            tasks = mixing @ narrow[:, fitted] @ to_tasks
            steps, proteins, weights, _, fit_gap = solve_path(training, tasks, fractions, tolerance)
            weights = weights / lengths.take(proteins)[:, None] @ from_tasks
            predicted[:, held, fitted] = _predict(x[held], steps, proteins, weights, len(fractions))
            sums[0, steps, proteins] += weights @ ones[fitted]
            sums[1, steps, proteins] += np.einsum("pg,pg->p", weights, weights)
            if real:
                sums[2, steps, proteins] += np.abs(weights if basis is None else weights @ basis).sum(axis=1)
            gap = max(gap, fit_gap)
        step, protein = np.divmod(np.flatnonzero(sums[1] > 0), x.shape[1])
        mean, square, size = sums[:, step, protein] / genes
        totals[:, step, protein] += np.ones(len(step)), mean, np.sqrt(square), size
    # The genes are centred, so their products with the predictions are covariances.
    cells = len(x) * genes
    spread = np.sum(predicted**2, axis=(1, 2)) - np.sum(predicted @ ones, axis=1) ** 2 / cells
    r = np.sum(predicted * narrow, axis=(1, 2)) / np.sqrt(np.maximum(spread * np.sum(narrow**2), 1e-300))
    rmse = np.sqrt(np.sum((predicted - narrow) ** 2, axis=(1, 2)) / cells)
    step, protein = np.nonzero(totals[0])
    return {
        "scores": np.stack([r, rmse, _pattern_r(predicted @ to_clear, narrow @ to_clear, protocol.damping)]),
        "gap": np.array([gap]),
        "weights": np.column_stack([step, protein, totals[:, step, protein].T]),
    }


def _pattern_r(predicted: np.ndarray, patterns: np.ndarray, damping: np.ndarray) -> np.ndarray:
    """Plain r is mostly the slow trends, which any smooth protein predicts, and the genes' noise, which none does."""
    ours, true = damping @ predicted, damping @ patterns
    squares = np.sum(ours**2, axis=(1, 2)) * np.sum(true**2)
    return np.sum(ours * true, axis=(1, 2)) / np.sqrt(np.maximum(squares, 1e-300))


def best_pattern_r(x: np.ndarray, target: Target, protocol: Protocol) -> float:
    """The score by which a module is ranked among null data, without the fractions that play no part in it."""
    usable = protocol._replace(fractions=FRACTIONS[_USABLE])
    return float(cross_validate(x, target, usable, real=False)["scores"][2].max())


def sequential_p(score: float, null_scores: Iterable[float], most: int) -> float:
    """Besag and Clifford's p: it stops drawing, short of the `most`, once p is known to be over a tenth."""
    beaten = drawn = 0
    for drawn, null in enumerate(islice(null_scores, most), 1):
        beaten += null >= score
        if beaten > most / 10:
            return beaten / drawn
    return (1 + beaten) / (1 + drawn)


def whole_path(x: np.ndarray, y: np.ndarray) -> Arrays:
    """The group LASSO of all samples, as they are: its proteins and its objective at each fraction."""
    narrow = compress(y)[0]
    steps, proteins, weights, lambda_max, _ = solve_path(tiled(x), narrow, FRACTIONS)
    errors = np.sum((_predict(x, steps, proteins, weights, len(FRACTIONS)) - narrow) ** 2, axis=(1, 2)) / 2
    penalties = FRACTIONS * lambda_max * np.bincount(steps, np.linalg.norm(weights, axis=1), len(FRACTIONS))
    return {
        "steps": steps,
        "proteins": proteins,
        "lambda_max": np.array([lambda_max]),
        "objectives": errors + penalties,
    }


def _predict(x: np.ndarray, steps: np.ndarray, proteins: np.ndarray, weights: np.ndarray, fractions: int) -> np.ndarray:
    """Fractions x samples x tasks."""
    return ((steps == np.arange(fractions)[:, None, None]) * x[:, proteins]) @ weights


class Verdict(NamedTuple):
    curve: pl.DataFrame
    p: float
    predictable: bool
    step: int | None
    """The number of the fraction chosen, if the module is predictable at a usable one."""


def judge(scores: np.ndarray, balanced: bool, decoy_p: float = 0) -> Verdict:
    """Test the first of `scores` (draws x SCORES x fractions) against the rest, and choose a fraction.

    A module must beat both nulls, so its p is at least its `decoy_p`.
    """
    from scipy.special import ndtr

    real, null, r = scores[0], scores[1:], scores[0, 0]
    fractions, usable = FRACTIONS[: len(r)], _USABLE[: len(r)]
    mean, sd = null.mean(axis=0), null.std(axis=0, ddof=1)
    better = np.array([[1], [-1], [1]])
    z = better * np.divide(real - mean, sd, out=np.zeros(sd.shape), where=sd > 1e-12)
    significant = (ndtr(-z if balanced else -z[:2]) < ALPHA).any(axis=0)  # the paper tests r and RMSE alone
    # So many z-tests would pass too many modules, so one best score is also ranked among those of the null draws.
    best = scores[:, 2, usable].max(axis=1)
    p = max(float(np.mean(best >= best[0])), decoy_p)
    predictable = bool(p <= ALPHA and significant.sum() >= 2)
    usable = usable & significant & (r > 0) & predictable
    step = int(np.argmax(usable & (r >= r[usable].max() - _R_SLACK))) if usable.any() else None
    curve = {"fraction": fractions}
    for row, name in enumerate(SCORES):
        curve |= {name: real[row], f"null_{name}": mean[row], f"null_{name}_sd": sd[row], f"z_{name}": z[row]}
        curve[f"p_{name}"] = ndtr(-z[row])
    curve |= {"significant": significant, "chosen": np.arange(len(r)) == step}
    return Verdict(pl.DataFrame(curve), p, predictable, step)
