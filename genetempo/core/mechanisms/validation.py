"""Cross-validate the prediction of a module's genes from proteins, and test it against null data."""

from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from genetempo.core.errors import bad_parameter
from genetempo.core.mechanisms.group_lasso import compress, solve_path, tiled
from genetempo.core.preparation.groups import group_numbers
from genetempo.core.sharded import Arrays

Folds = Literal["series", "blocks", "paper"]
FRACTIONS = np.array([0.99, 0.75, 0.5, 0.25, 0.1, 0.01])
ALPHA = 0.05
MOST_FOLDS = 10
_FEWEST_SERIES = 3
_R_SLACK = 0.05
_VARIANCE_CAP = 0.5
PATTERNS = 4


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
    balanced: bool
    """Whether each protein is then scaled to length 1, and only the module's main patterns are fitted."""


def make_folds(numbers: np.ndarray, root: np.ndarray | None) -> list[Fold]:
    """Given the `root` of the proteins' covariance, damp its strongest patterns in each fold's training samples.

    Smooth proteins all look alike in those few patterns, so the LASSO cannot tell which one a module follows. Damping
    both sides of Y = XW leaves W as it is.
    """
    folds = []
    for number in range(numbers.max() + 1):
        mixing = np.eye(len(numbers))[numbers != number]
        if root is not None:
            variances, patterns = np.linalg.eigh(mixing @ root @ root @ mixing.T)
            excess = np.maximum(variances / (_VARIANCE_CAP * variances.mean()), 1)
            mixing = patterns / np.sqrt(excess) @ patterns.T @ mixing
        folds.append(Fold(np.flatnonzero(numbers == number), mixing, root is not None))
    return folds


def cross_validate(x: np.ndarray, y: np.ndarray, folds: list[Fold], per_gene: bool, absolute: bool) -> Arrays:
    """Fit each fold's path, and predict the samples held out. `x` and `y` have a row per sample.

    `scores` has r, RMSE and the duality gap for each fraction. `weights` has a row for each fraction and protein that
    some fold selects: those two numbers, how many folds, and the sums over them of the weights' mean, root mean square
    and (if asked for) mean absolute value over genes.
    """
    tiles, genes = tiled(x), y.shape[1]
    narrow, basis = (y, None) if per_gene else compress(y)
    ones = np.ones(genes) if basis is None else basis.sum(axis=1)
    columns = [slice(gene, gene + 1) for gene in range(genes)] if per_gene else [slice(None)]
    predicted, gap = np.zeros((len(FRACTIONS), *narrow.shape)), 0.0
    totals = np.zeros((4, len(FRACTIONS), x.shape[1]))
    floor = 0.01 * np.einsum("tsp,tsp->tp", tiles, tiles) + 1e-300  # a protein may vary in the held samples alone
    for held, mixing, balanced in folds:
        training, lengths, sums = mixing @ tiles, np.ones(floor.shape), np.zeros((3, *totals.shape[1:]))
        if balanced:
            lengths = np.sqrt(np.maximum(np.einsum("tsp,tsp->tp", training, training), floor))
            training *= 1 / lengths[:, None]
        for fitted in columns:
            axes = _axes(np.delete(narrow[:, fitted], held, axis=0), PATTERNS if balanced else len(y))
            steps, proteins, weights, _, fit_gap = solve_path(training, mixing @ narrow[:, fitted] @ axes, FRACTIONS)
            weights = weights / lengths.take(proteins)[:, None] @ axes.T
            predicted[:, held, fitted] = _predict(x[held], steps, proteins, weights)
            sums[0, steps, proteins] += weights @ ones[fitted]
            sums[1, steps, proteins] += np.einsum("pg,pg->p", weights, weights)
            if absolute:
                sums[2, steps, proteins] += np.abs(weights if basis is None else weights @ basis).sum(axis=1)
            gap = max(gap, fit_gap)
        step, protein = np.divmod(np.flatnonzero(sums[1] > 0), x.shape[1])
        mean, square, size = sums[:, step, protein] / genes
        totals[:, step, protein] += np.ones(len(step)), mean, np.sqrt(square), size
    # `y` is centred, so its products with the predictions are covariances.
    spread = np.sum(predicted**2, axis=(1, 2)) - np.sum(predicted @ ones, axis=1) ** 2 / y.size
    r = np.sum(predicted * narrow, axis=(1, 2)) / np.sqrt(np.maximum(spread * np.sum(y**2), 1e-300))
    rmse = np.sqrt(np.sum((predicted - narrow) ** 2, axis=(1, 2)) / y.size)
    step, protein = np.nonzero(totals[0])
    return {
        "scores": np.stack([r, rmse, np.full(len(r), gap)]),
        "weights": np.column_stack([step, protein, totals[:, step, protein].T]),
    }


def _axes(y: np.ndarray, most: int) -> np.ndarray:
    """The principal axes of `y`, if it has too many columns. Damping would raise the noise in the others."""
    return np.eye(y.shape[1]) if y.shape[1] <= most else np.linalg.eigh(y.T @ y)[1][:, -most:]


def whole_path(x: np.ndarray, y: np.ndarray) -> Arrays:
    """The group LASSO of all samples, as they are: its proteins and its objective at each fraction."""
    narrow = compress(y)[0]
    steps, proteins, weights, lambda_max, _ = solve_path(tiled(x), narrow, FRACTIONS)
    errors = np.sum((_predict(x, steps, proteins, weights) - narrow) ** 2, axis=(1, 2)) / 2
    penalties = FRACTIONS * lambda_max * np.bincount(steps, np.linalg.norm(weights, axis=1), len(FRACTIONS))
    return {
        "steps": steps,
        "proteins": proteins,
        "lambda_max": np.array([lambda_max]),
        "objectives": errors + penalties,
    }


def _predict(x: np.ndarray, steps: np.ndarray, proteins: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Fractions x samples x tasks."""
    return ((steps == np.arange(len(FRACTIONS))[:, None, None]) * x[:, proteins]) @ weights


class Verdict(NamedTuple):
    curve: pl.DataFrame
    p: float
    predictable: bool
    step: int | None
    """The number of the fraction chosen, if the module is predictable at a usable one."""


def judge(scores: np.ndarray) -> Verdict:
    """Test the first of `scores` (draws x [r, RMSE] x fractions) against the rest, and choose a fraction."""
    from scipy.special import ndtr

    (r, rmse), null = scores[0], scores[1:]
    mean, sd = null.mean(axis=0), null.std(axis=0, ddof=1)
    better = np.array([[1], [-1]])
    z = better * _standardised(scores[0] - mean, sd)
    significant = (ndtr(-z) < ALPHA).any(axis=0)
    # Twelve z-tests would pass too many modules, so the best of them is ranked among the best of each null draw.
    even = np.stack([np.arctanh(scores[:, 0] * (1 - 1e-9)), -np.log(scores[:, 1] + 1e-300)], axis=1)
    best = _standardised(even - even.mean(axis=0), even.std(axis=0)).max(axis=(1, 2))
    p = float(np.mean(best >= best[0]))
    predictable = bool(p <= ALPHA and significant.sum() >= 2)
    usable = significant & (FRACTIONS >= 0.1) & (FRACTIONS <= 0.75) & (r > 0) & predictable
    step = int(np.argmax(usable & (r >= r[usable].max() - _R_SLACK))) if usable.any() else None
    curve = {"fraction": FRACTIONS}
    for row, (name, real) in enumerate((("r", r), ("rmse", rmse))):
        curve |= {name: real, f"null_{name}": mean[row], f"null_{name}_sd": sd[row], f"z_{name}": z[row]}
        curve[f"p_{name}"] = ndtr(-z[row])
    curve |= {"significant": significant, "chosen": np.arange(len(FRACTIONS)) == step}
    return Verdict(pl.DataFrame(curve), p, predictable, step)


def _standardised(differences: np.ndarray, sd: np.ndarray) -> np.ndarray:
    return np.divide(differences, sd, out=np.zeros(differences.shape), where=sd > 1e-12)
