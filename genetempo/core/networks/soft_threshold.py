"""WGCNA's choice of the power that makes a network scale-free (Langfelder and Horvath 2008)."""

import numpy as np
import polars as pl

from genetempo.core.compiled import kernel
from genetempo.core.journal import note
from genetempo.core.kinds import Chart, Table
from genetempo.core.networks.recipe import Recipe
from genetempo.core.simd import load, splat, store

POWERS = (*range(1, 11), *range(12, 21, 2))
SCALE_FREE = 0.85
_BINS = 10
_LANES = 32
_SCHEMA = {"power": pl.Int64} | dict.fromkeys(
    ("r2", "slope", "truncated_adj_r2", "mean_k", "median_k", "max_k"), pl.Float64
)


def power_sums(similarity: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Powers 1 to `most` x genes: the sums of a tile's weights along each row, and down each column."""
    columns = similarity.shape[1]
    padded = np.pad(similarity, ((0, 0), (0, -columns % _LANES))) if columns % _LANES else similarity
    along, down = _power_sums(padded, most)
    return along, down[:, :columns]


@kernel
def _power_sums(similarity: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    rows, columns = similarity.shape
    along, down = np.zeros((most, rows)), np.zeros((most, columns))
    weights, lanes = np.empty(columns), np.empty(_LANES)
    for row in range(rows):
        for power in range(most):
            total = splat(0.0, _LANES)
            for at in range(0, columns, _LANES):
                weight = load(similarity, row * columns + at, _LANES)
                if power:
                    weight = weight * load(weights, at, _LANES)
                total = total + weight
                store(weights, at, weight)
                store(down, power * columns + at, load(down, power * columns + at, _LANES) + weight)
            store(lanes, 0, total)
            store(lanes, 0, (load(lanes, 0, 8) + load(lanes, 8, 8)) + (load(lanes, 16, 8) + load(lanes, 24, 8)))
            for lane in range(8):
                along[power, row] += lanes[lane]
    return along, down


def scale_free_fit(k: np.ndarray) -> tuple[float | None, ...]:
    """R², slope and the truncated model's adjusted R², of log frequency on log connectivity."""
    if np.ptp(k) <= 1e-12 * k.max():
        return None, None, None
    borders = np.linspace(k.min(), k.max(), _BINS + 1)
    bins = np.searchsorted(borders[1:-1], k)
    sizes = np.bincount(bins, minlength=_BINS)
    means = np.bincount(bins, k, _BINS) / np.maximum(sizes, 1)
    means = np.where(means > 0, means, (borders[:-1] + borders[1:]) / 2)
    y, x = np.log10(sizes / len(k) + 1e-9), np.column_stack([np.log10(means), means / k.max()])
    if not np.ptp(y):
        return None, None, None
    y, x = y - y.mean(), x - x.mean(axis=0)
    slope = x[:, 0] @ y / (x[:, 0] @ x[:, 0])
    left = y - x @ np.linalg.lstsq(x, y)[0]
    return slope * (x[:, 0] @ y) / (y @ y), slope, 1 - (left @ left) / (y @ y) * (_BINS - 1) / (_BINS - 3)


def choose_power(connectivity: np.ndarray, recipe: Recipe) -> tuple[int, Table]:
    """The recipe's power or else the smallest that fits, and every power's fit. `connectivity` is powers x genes."""
    rows = []
    for power in sorted({*POWERS, recipe.power or 1}):
        k = connectivity[power - 1]
        rows.append((power, *scale_free_fit(k), k.mean(), np.median(k), k.max()))
    fits = pl.DataFrame(rows, _SCHEMA, orient="row")
    fits = fits.with_columns(signed_r2=-pl.col("slope").sign() * pl.col("r2"))
    power = recipe.power or _smallest_fitting(fits, 12 if recipe.network_type == "signed" else 6)
    fits = fits.with_columns(chosen=pl.col("power") == power)
    common = Chart(mark="line", title="", x="power", x_title="Soft-threshold power", y="", y_title="", x_rule=power)
    fit: Chart = {**common, "title": "Scale-free fit", "y": "signed_r2", "y_title": "Signed R²", "y_rule": SCALE_FREE}
    size: Chart = {**common, "title": "Connectivity", "y": ["mean_k", "median_k", "max_k"], "y_title": "Connectivity"}
    return power, Table(fits, [fit, {**size, "y_log": True}])


def _smallest_fitting(fits: pl.DataFrame, usual: int) -> int:
    """A rising line is no fit: most genes are then hubs, as among selected genes at a low power."""
    fitting = fits.filter(pl.col("signed_r2") > SCALE_FREE)
    if fitting.is_empty():
        message = (
            f"No power up to {POWERS[-1]} reaches a scale-free fit of R² > {SCALE_FREE}: the usual {usual} is used."
        )
        note("no_scale_free_power", message)
        return usual
    power, r2 = fitting.select("power", "r2").row(0)
    note("power_chosen", f"The power {power} is the smallest with a scale-free fit of R² > {SCALE_FREE} ({r2:.2f}).")
    return int(power)
