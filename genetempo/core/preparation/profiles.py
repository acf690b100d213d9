"""One complete, log-scale profile per gene: what most algorithms start from."""

from dataclasses import dataclass
from itertools import accumulate, groupby

import numpy as np
import polars as pl

from genetempo.core.errors import InputError, count, examples
from genetempo.core.journal import note, settle
from genetempo.core.kinds import Expression
from genetempo.core.preparation.groups import point_numbers, replicate_means, series_column
from genetempo.core.preparation.standard import noted_rows, standard_preparation

MOST_MISSING = 0.25


@dataclass(frozen=True)
class Profiles:
    """`values[g, p]` is gene `genes[g]` at row `p` of `points`. Each series' points are together, in time order."""

    genes: pl.Series
    values: np.ndarray
    points: pl.DataFrame
    """`series` (null if there is only one, unnamed) and `time`."""
    time_unit: str | None

    @property
    def series(self) -> list[slice]:
        return series_slices(self.points)

    def take_genes(self, rows: np.ndarray) -> "Profiles":
        return Profiles(self.genes[rows], self.values[rows], self.points, self.time_unit)


def series_slices(points: pl.DataFrame) -> list[slice]:
    ends = list(accumulate(len(list(run)) for _, run in groupby(points["series"].to_list())))
    return [slice(first, stop) for first, stop in zip([0, *ends], ends, strict=False)]


def require_times(samples: pl.DataFrame) -> None:
    untimed = samples.filter(pl.col("time").is_null())["sample"]
    if not len(untimed):
        return
    fix = "Give a sample sheet with the columns sample and time, or put times such as 2h in the sample names."
    if len(untimed) < len(samples):
        fix = "Add their times to the sample sheet, or leave them out: run select_samples where 'time!='."
    raise InputError(
        "times_missing", f"No time is known for {count(len(untimed), 'sample')}: {examples(untimed)}. {fix}"
    )


def time_points(samples: pl.DataFrame, fewest: int) -> pl.DataFrame:
    """Group samples into points: `series`, `time` and the `columns` to average. Needs no values, so checks use it.

    Each series is pooled over its replicates and subjects.
    """
    require_times(samples)
    points = (
        samples.select("time", series=series_column(samples))
        .with_row_index("columns")
        .group_by("series", "time")
        .agg("columns")
        .sort("series", "time")
    )
    long_enough = pl.len().over("series") >= fewest
    usable, short = points.filter(long_enough), points.filter(~long_enough)
    if usable.is_empty():
        longest = max(part.stop - part.start for part in series_slices(points))
        message = f"This needs a series of at least {fewest} time points, but the longest has {longest}."
        raise InputError("too_few_times", message)
    if len(short):
        names = examples(short["series"].fill_null("(no condition)").unique(maintain_order=True))
        note("short_series_left_out", f"Series with fewer than {fewest} time points were left out: {names}.")
    return usable


def profiles(expression: Expression, *, fewest_times: int = 3, centre: bool | None = None) -> Profiles:
    """Take logs if need be, average replicates, fill small gaps, centre, and leave out what is constant.

    With `centre`, each gene's mean is subtracted within each series. By default that is done unless the values
    are log-ratios already; ratios to a time point of the series itself are centred too.
    """
    expression = standard_preparation(expression).expression
    points = time_points(expression.samples, fewest_times)
    course = _fill_gaps(
        Profiles(expression.genes, _average(expression, points), points.drop("columns"), expression.time_unit)
    )
    course = keep_profiles(
        course,
        np.any([np.ptp(course.values[:, part], axis=1) > 1e-10 for part in course.series], axis=0),
        "constant_genes_left_out",
        "for not changing over time",
    )
    if centre is None:
        centre = expression.scale == "log" or bool((np.abs(course.values).max(axis=0) == 0).any())
    settle(centre=centre)
    if centre:
        note("centred", "Each gene's mean was subtracted" + (", series by series." if len(course.series) > 1 else "."))
        for part in course.series:
            course.values[:, part] -= course.values[:, part].mean(axis=1, keepdims=True)
    return course


def point_means(expression: Expression, points: pl.DataFrame) -> np.ndarray:
    """Genes x `points`: the mean over replicates."""
    firsts = points["columns"].list.first().to_numpy()
    return replicate_means(expression).take(point_numbers(expression.samples)[firsts], axis=1)


def point_samples(expression: Expression, groups: list[list[int]]) -> pl.DataFrame:
    """The sample sheet after combining each group of replicates: what they have in common, and a name like wt_2h."""
    members = expression.samples[[column for columns in groups for column in columns]]
    if len(members) == len(groups):
        return members
    numbers = pl.Series("_point", np.arange(len(groups)).repeat([len(columns) for columns in groups]))
    common = pl.when(pl.all().n_unique() == 1).then(pl.all().first()).name.keep()
    combined = members.with_columns(numbers).group_by("_point", maintain_order=True).agg(common).drop("_point")
    unit = expression.time_unit
    times = pl.Series([f"{time:.10g}{unit}" if unit else f"t{time:.10g}" for time in combined["time"]])
    return combined.with_columns(sample=pl.concat_str(series_column(members), times, separator="_", ignore_nulls=True))


def _average(expression: Expression, points: pl.DataFrame) -> np.ndarray:
    groups = points["columns"].to_list()
    if (samples := sum(map(len, groups))) > len(groups):
        note(
            "replicates_averaged",
            f"Samples of the same condition and time were averaged, over the values present: {samples} samples "
            f"give {len(groups)} points.",
        )
    return point_means(expression, points)


def _fill_gaps(course: Profiles) -> Profiles:
    missing = np.isnan(course.values)
    if not missing.any():
        return course
    enough = missing.mean(axis=1) <= MOST_MISSING
    for part in course.series:
        enough &= (~missing[:, part]).sum(axis=1) >= 2
    course = keep_profiles(
        course, enough, "incomplete_genes_left_out", f"for lacking a series or over {MOST_MISSING:.0%} of the points"
    )
    if gaps := int(missing[enough].sum()):
        times = course.points["time"].to_numpy()
        for part in course.series:
            course.values[:, part] = interpolate(course.values[:, part], times[part])
        note(
            "missing_values_filled",
            f"Missing values were interpolated in time, or copied from the nearest time at a series' ends: "
            f"{gaps:,} in {count(int(missing[enough].any(axis=1).sum()), 'gene')}.",
        )
    return course


def interpolate(values: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Fill each row's NaNs linearly in time, and with the nearest value beyond the ends. An empty row stays empty."""
    filled, rows = values.copy(), np.flatnonzero(np.isnan(np.einsum("gt->g", values)))
    values = values[rows]
    seen, positions, last = ~np.isnan(values), np.arange(len(times)), len(times) - 1
    before = np.maximum.accumulate(np.where(seen, positions, -1), axis=1)
    after = np.minimum.accumulate(np.where(seen, positions, last + 1)[:, ::-1], axis=1)[:, ::-1]
    left, right = np.where(before < 0, after, before).clip(0, last), np.where(after > last, before, after).clip(0, last)
    span = times[right] - times[left]
    share = np.divide(times - times[left], span, out=np.zeros(values.shape), where=span > 0)
    start = np.take_along_axis(values, left, axis=1)
    filled[rows] = start + share * (np.take_along_axis(values, right, axis=1) - start)
    return filled


def keep_profiles(course: Profiles, keep: np.ndarray, code: str, reason: str) -> Profiles:
    if keep.all():
        return course
    return course.take_genes(noted_rows(course.genes, keep, code, reason, "Check for empty samples."))
