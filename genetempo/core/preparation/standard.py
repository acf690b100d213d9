"""The standard preparation: what `prepare` does by default, and every algorithm does to data that is not logged."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from genetempo.core.errors import InputError, bad_parameter, count, examples
from genetempo.core.journal import note
from genetempo.core.kinds import Expression
from genetempo.core.preparation.groups import point_numbers, series_column
from genetempo.core.preparation.scale import are_fold_changes, are_rescaled
from genetempo.core.preparation.size_factors import Normalization, size_factors

Transform = Literal["log", "vst", "none"]
LOG_SCALES = ("log", "log_ratio")
MIN_COUNT = 10.0
_METHOD_NAMES = {"tmm": "TMM", "median_of_ratios": "the median of ratios", "library_size": "library size"}


class Standard(NamedTuple):
    expression: Expression
    size_factors: pl.DataFrame | None = None
    pseudocount: float | None = None


def default_normalization(scale: str) -> Normalization:
    return "tmm" if scale == "counts" else "none"


def standard_preparation(
    expression: Expression,
    normalization: Normalization | None = None,
    min_count: float = MIN_COUNT,
    transform: Transform = "log",
    pseudocount: float | None = None,
) -> Standard:
    """Normalise and filter counts, and take logs of whatever is not logged yet."""
    if expression.scale in LOG_SCALES:
        return Standard(expression)
    expression, are_counts, factors = expression.without_source(), expression.scale == "counts", None
    normalization = normalization or default_normalization(expression.scale)
    if (transform != "none" or normalization != "none") and (negative := np.count_nonzero(expression.values < 0)):
        note("negative_values_raised", f"{count(int(negative), 'negative value')} set to 0.")
        expression = replace(expression, values=np.maximum(expression.values, 0))
    if normalization != "none":
        factors = size_factors(expression, normalization)
        note("normalised", f"Samples were normalised by {_METHOD_NAMES[normalization]}.")
        expression = replace(expression, values=expression.values / factors["size_factor"].to_numpy(), scale="linear")
    if are_counts and min_count:
        expression = _without_low_counts(expression, min_count)
    if transform != "log":
        return Standard(_stabilised(expression) if transform == "vst" else expression, factors)
    if pseudocount is None and not are_counts and are_rescaled(expression.values):
        note("not_logged", "Values run from 0 to about 1, so they were scaled already and are used as logs are.")
        return Standard(replace(expression, scale="log"), factors)
    are_ratios = not are_counts and are_fold_changes(expression.values)
    if pseudocount is None:
        pseudocount = 1 if are_counts else _pseudocount(expression.values, are_ratios)
    logs = _log2(expression.values, pseudocount)
    return Standard(replace(expression, values=logs, scale="log_ratio" if are_ratios else "log"), factors, pseudocount)


def keep_genes(expression: Expression, keep: np.ndarray, code: str, reason: str, fix: str) -> Expression:
    return expression if keep.all() else expression.take_genes(noted_rows(expression.genes, keep, code, reason, fix))


def noted_rows(genes: pl.Series, keep: np.ndarray, code: str, reason: str, fix: str) -> np.ndarray:
    """The rows to `keep`, after saying which genes are left out, and why."""
    if not keep.any():
        raise InputError("no_usable_genes", f"Every gene had to be left out {reason}. {fix}")
    if len(dropped := genes.filter(~keep)):
        note(code, f"{count(len(dropped), 'gene')} left out {reason}: {examples(dropped, 3)}.")
    return np.flatnonzero(keep)


def _without_low_counts(counts: Expression, min_count: float) -> Expression:
    """A gene that is on at one time point stays, if all of that point's replicates show it."""
    fewest = min(int(np.bincount(point_numbers(counts.samples)).min().clip(2, 5)), len(counts.samples))
    return keep_genes(
        counts,
        np.count_nonzero(counts.values >= min_count, axis=1) >= fewest,
        "low_counts_left_out",
        f"for not reaching {min_count:g} counts in {count(fewest, 'sample')}",
        "Lower prepare's min_count, or give the right scale if these are not counts.",
    )


def _pseudocount(values: np.ndarray, are_ratios: bool) -> float:
    """1 suits TPMs and intensities, but would flatten ratios, and values in a much smaller unit."""
    positive = values[values > 0]
    if are_ratios:
        return float(positive.min()) if (values == 0).any() else 0
    return float(f"{np.quantile(positive, 0.25):.1g}") if positive.size and positive.mean() < 1 else 1


def _log2(values: np.ndarray, pseudocount: float) -> np.ndarray:
    if not pseudocount and (values == 0).any():
        message = "Some values are 0, which has no logarithm. Give a pseudocount above 0."
        raise bad_parameter("pseudocount", message)
    note("log_transformed", f"Values were taken to log2({f'x + {pseudocount:g}' if pseudocount else 'x'}).")
    logs = values + pseudocount
    return np.log2(logs, out=logs)


def _stabilised(counts: Expression) -> Expression:
    """Anscombe's transform, under which negative binomial counts have one variance. Large ones get their log2."""
    spread = dispersion(np.log2(counts.values + 1), counts.samples)
    note("variance_stabilised", f"Counts were variance-stabilised, at a dispersion of {spread:.3g}, to a log2 scale.")
    values = 2 * np.arcsinh(np.sqrt(spread * (counts.values + 3 / 8))) / np.log(2) - np.log2(4 * spread)
    return replace(counts, values=values, scale="log")


def dispersion(logs: np.ndarray, samples: pl.DataFrame) -> float:
    """The squared biological coefficient of variation of a typical well-expressed gene, from log2 counts.

    It comes from differences between replicates, or between neighbours in time where there are none.
    """
    order = samples.with_row_index("column").sort(series_column(samples), "time", "sample")["column"]
    first, second = order.to_numpy()[:-1], order.to_numpy()[1:]
    points = point_numbers(samples)
    if (replicates := points[first] == points[second]).any():
        first, second = first[replicates], second[replicates]
    level = np.nan_to_num(logs).mean(axis=1)
    high = logs[level >= np.quantile(level, max(0.5, 1 - 2000 / len(logs)))]
    steps = (high[:, first] - high[:, second]) ** 2 / 2 * np.log(2) ** 2
    if np.isnan(steps).all():
        return 0.1
    # The median ignores the genes that respond; that of a squared normal is 0.455 of its mean.
    return max(float(np.nanmedian(steps) / 0.455 - np.nanmedian(2.0**-high)), 1e-3)
