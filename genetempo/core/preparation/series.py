"""Complete, log-scale values with every sample kept: for algorithms that learn from replicates."""

import numpy as np
import polars as pl

from genetempo.core.errors import InputError, count
from genetempo.core.journal import note
from genetempo.core.kinds import Expression
from genetempo.core.preparation.groups import group_means, group_numbers, mostly_spans, pairing_column, series_column
from genetempo.core.preparation.profiles import MOST_MISSING, Profiles, interpolate, keep_profiles
from genetempo.core.preparation.standard import standard_preparation


def sample_series(samples: pl.DataFrame) -> pl.DataFrame:
    """Sort samples into series, one per condition and replicate (or subject). Needs no values, so checks use it.

    A row per sample: its `column` in the matrix, `sample`, `series`, `time`, the `group` that its replicates share,
    and `replicate`. Samples without a time come last, and their `series` is null.
    """
    pairing = _followed_column(samples)
    labelled = samples.with_row_index("column").select(
        "column",
        "sample",
        "time",
        group=series_column(samples),
        replicate=pl.col(pairing) if pairing else pl.lit(None, pl.String),
    )
    # Samples that the sheet cannot tell apart are replicates too.
    repeat = pl.col("sample").rank("ordinal").over("group", "replicate", "time")
    ordered = labelled.with_columns(repeat=pl.when(repeat.max().over("group", "replicate") > 1).then(repeat)).sort(
        pl.col("time").is_null(),
        "group",
        pl.col("replicate").cast(pl.Float64, strict=False),
        "replicate",
        "repeat",
        "time",
    )
    name = pl.concat_str("group", "replicate", "repeat", separator="/", ignore_nulls=True)
    series = pl.when(pl.col("time").is_not_null()).then(name)
    return ordered.select("column", "sample", series.alias("series"), "time", "group", "replicate")


def _followed_column(samples: pl.DataFrame) -> str | None:
    """The column that follows a subject or replicate through time. An animal that is sampled once is no series."""
    timed, group = samples.drop_nulls("time"), series_column(samples)
    if timed["time"].n_unique() < 2:
        return pairing_column(samples)
    return next((name for name in ("subject", "replicate") if mostly_spans(timed, (group, name), across="time")), None)


def sample_profiles(expression: Expression, *, fewest_samples: int = 4) -> Profiles:
    """Take logs if need be, fill small gaps, and leave out what is constant. `points` is `sample_series`."""
    if (samples := len(expression.samples)) < fewest_samples:
        raise InputError("too_few_samples", f"This needs at least {fewest_samples} samples, but there are {samples}.")
    expression = standard_preparation(expression).expression
    points = sample_series(expression.samples)
    values = expression.values.take(points["column"].to_numpy(), axis=1)
    course = _fill_gaps(Profiles(expression.genes, values, points, expression.time_unit))
    return keep_profiles(course, np.ptp(course.values, axis=1) > 1e-10, "constant_genes_left_out", "for being constant")


def over_replicates(course: Profiles) -> Profiles:
    """`sample_profiles` averaged to one point per condition and time, for showing. Untimed samples have none."""
    timed = course.points.with_row_index("place").drop_nulls("time").sort("group", "time")
    points = timed.select(series="group", time="time").unique(maintain_order=True)
    values = course.values.take(timed["place"].to_numpy(), axis=1)
    means = group_means(values, group_numbers(timed, "group", "time")) if len(timed) else values
    return Profiles(course.genes, means, points, course.time_unit)


def _fill_gaps(course: Profiles) -> Profiles:
    missing = np.isnan(course.values)
    if not missing.any():
        return course
    enough = missing.mean(axis=1) <= MOST_MISSING
    course = keep_profiles(
        course, enough, "incomplete_genes_left_out", f"for lacking over {MOST_MISSING:.0%} of the samples"
    )
    if gaps := int(missing[enough].sum()):
        means, times = np.nanmean(course.values, axis=1, keepdims=True), course.points["time"].to_numpy()
        for part in course.series:
            if not np.isnan(times[part.start]):
                course.values[:, part] = interpolate(course.values[:, part], times[part])
        np.copyto(course.values, means, where=np.isnan(course.values))
        note(
            "missing_values_filled",
            f"Missing values were interpolated in time within their series, or else set to the gene's mean: "
            f"{gaps:,} in {count(int(missing[enough].any(axis=1).sum()), 'gene')}.",
        )
    return course
