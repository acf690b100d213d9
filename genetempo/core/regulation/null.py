"""Data in which no gene regulates another, and the false discovery rates that follow from it.

Shuffling makes genes rougher than they are, and their replicates less alike. Chance correlations are then too rare, and
unrelated genes pass. Instead each gene is written in a basis whose coefficients are about uncorrelated: waves in time,
combined across series. Giving those random signs keeps a gene's autocorrelation and cuts its ties to other genes.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from genetempo.core.kinds import Table
from genetempo.core.kinds.table import Chart
from genetempo.core.preparation.correlation import unit_rows
from genetempo.core.preparation.groups import group_numbers, membership
from genetempo.core.preparation.waves import walk_modes


def shuffled(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each gene's values in an order of its own."""
    return rng.permuted(values, axis=1)


def unrelated(values: np.ndarray, points: pl.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """Genes like these, but independent of each other. `points` is `sample_series`, in step with the columns."""
    groups, series = group_numbers(points, "group"), series_columns(points)
    if len(series) == len(points) and groups.max() in (0, len(points) - 1):  # no order and no replicates to keep
        return shuffled(values, rng)
    basis = np.hstack([_levels(series, groups), *_waves(unit_rows(values), series, points["time"].to_numpy())])
    flipped = values @ basis * rng.choice([-1.0, 1.0], (len(values), basis.shape[1]))
    return values.mean(axis=1, keepdims=True) + flipped @ basis.T


def series_columns(points: pl.DataFrame) -> list[np.ndarray]:
    """The columns of each series, in time order. A sample without a time stands alone."""
    numbers = points["series"].rle_id().to_numpy()
    starts = np.diff(numbers.astype(int), prepend=-1).astype(bool) | points["time"].is_null().to_numpy()
    return np.split(np.arange(len(points)), np.flatnonzero(starts)[1:])


def _levels(series: list[np.ndarray], groups: np.ndarray) -> np.ndarray:
    """Orthonormal contrasts of the series' means: between groups, then between each group's replicates."""
    numbers = np.repeat(np.arange(len(series)), [len(columns) for columns in series])
    firsts = numbers[np.unique(groups, return_index=True)[1]]
    nested = [np.ones((len(groups), 1)), membership(groups)[:, 1:], np.delete(membership(numbers), firsts, axis=1)]
    return np.linalg.qr(np.hstack(nested))[0][:, 1:]


def _waves(units: np.ndarray, series: list[np.ndarray], times: np.ndarray) -> Iterator[np.ndarray]:
    """Orthonormal shapes within series: the slowest wave of all series, then the next, and so on."""
    series = [columns for columns in series if len(columns) > 1]
    if not series:
        return
    # Genes may drift with the clock or with the sampling, which is close where change is fast. The basis that suits
    # them best leaves the smallest product of variances.
    choices = [[walk_modes(np.diff(times[columns]) ** power)[:, 1:] for columns in series] for power in (0, 0.5, 1)]
    spreads = [
        sum(np.log(((units[:, c] @ m) ** 2).sum(axis=0) + 1e-12).sum() for c, m in zip(series, modes, strict=True))
        for modes in choices
    ]
    modes, lengths = choices[int(np.argmin(spreads))], np.array([len(columns) for columns in series])
    waves = []
    for order in range(lengths.max() - 1):
        present = np.flatnonzero(lengths > order + 1)
        wave = np.zeros((len(times), len(present)))
        for place, number in enumerate(present):
            wave[series[number], place] = modes[number][:, order]
        waves.append((present, wave))
    # Replicates agree, and some conditions do. Their principal axes are what varies independently.
    agreement = np.zeros((len(series), len(series)))
    for present, wave in waves:
        sizes = units @ wave
        agreement[np.ix_(present, present)] += sizes.T @ sizes
    for present, wave in waves:
        yield wave @ np.linalg.eigh(agreement[np.ix_(present, present)])[1]


def reaching(rising: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """How many of some sorted scores reach each threshold."""
    return len(rising) - np.searchsorted(rising, thresholds)


def count_ratio(real: np.ndarray, null: np.ndarray, draws: int) -> np.ndarray:
    """The FDR at some rising thresholds, from the edges that reach each in the data and in `draws` nulls; or NaN.

    The 1 keeps the top edge of pure noise from passing. A threshold inherits a lower one's rate if that is better.
    """
    if not draws:
        return np.full(len(real), np.nan)
    return np.minimum.accumulate(np.minimum((1 + null) / (draws * np.maximum(real, 1e-9)), 1))


def fdr_curve(
    name: str,
    title: str,
    levels: np.ndarray,
    edges: np.ndarray,
    null_edges: np.ndarray,
    rates: np.ndarray,
    caption: str = "",
) -> Table:
    """The `fdr` output: a row for each of the `levels` of an edge's weight. Rates of NaN say that there was no null."""
    frame = pl.DataFrame({name: levels, "edges": edges, "null_edges": null_edges, "fdr": rates}).fill_nan(None)
    frame = frame.with_columns(pl.when(pl.col("fdr").is_not_null()).then("null_edges"))
    counts, rate = ["edges", "null_edges"], "False discovery rate"
    charts = [
        Chart(mark="line", title=rate, caption=caption, x=name, y="fdr", x_title=title, y_title=rate),
        Chart(
            mark="line", title="Edges in data and null", x=name, y=counts, x_title=title, y_title="Edges", y_log=True
        ),
    ]
    return Table(frame, [] if np.isnan(rates).all() else charts)
