"""From a matrix as it was read to the values to analyse, in one declared step."""

from dataclasses import replace
from typing import Annotated, Literal, NamedTuple

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.algorithm import Request, algorithm
from genetempo.core.errors import bad_parameter, count, examples
from genetempo.core.journal import journal, note, settle
from genetempo.core.kinds import Chart, Expression, Table
from genetempo.core.preparation import ratios
from genetempo.core.preparation.collapse import Collapse, check_collapse
from genetempo.core.preparation.groups import (
    followed_subjects,
    group_means,
    group_numbers,
    point_numbers,
    replicate_means,
    series_column,
)
from genetempo.core.preparation.map_ids import check_name_column, own_names, renamed
from genetempo.core.preparation.profiles import interpolate, point_samples, require_times
from genetempo.core.preparation.quantiles import row_quantiles
from genetempo.core.preparation.select_samples import without_samples
from genetempo.core.preparation.size_factors import Normalization
from genetempo.core.preparation.standard import (
    LOG_SCALES,
    MIN_COUNT,
    Transform,
    default_normalization,
    keep_genes,
    standard_preparation,
)

_FACTORS = Chart(
    mark="point",
    title="Size factors",
    caption="Each sample is divided by its factor. One off the diagonal has an unusual composition.",
    x="library_size",
    x_title="Library size",
    y="size_factor",
    y_title="Size factor",
    label="sample",
)


class Prepared(NamedTuple):
    expression: Expression
    size_factors: Table | None


def _check(request: Request) -> None:
    samples, scale = request.expression.sample_frame(), request.expression.scale
    if unknown := [name for name in request.exclude_samples if name not in samples["sample"]]:
        known = examples(samples["sample"])
        raise bad_parameter("exclude_samples", f"There is no sample {examples(unknown)}. The samples are {known}.")
    samples = samples.filter(~pl.col("sample").is_in(list(request.exclude_samples)))
    if samples.is_empty():
        raise bad_parameter("exclude_samples", "Every sample is excluded. Keep at least one.")
    if scale in LOG_SCALES and request.normalization not in (None, "none"):
        raise bad_parameter(
            "normalization", f"{request.normalization} needs unlogged values, and these are logs already."
        )
    if scale != "counts" and request.transform == "vst":
        raise bad_parameter("transform", f"vst needs raw counts, and the scale of these values is {scale}. Use log.")
    if scale == "log_ratio" and request.min_intensity is not None:
        raise bad_parameter("min_intensity", "Log-ratios do not say how intense a gene is. Leave min_intensity out.")
    for name in ("min_iqr", "control", "baseline_time"):
        if scale not in LOG_SCALES and request.transform == "none" and getattr(request, name) is not None:
            raise bad_parameter(name, f"{name} works on logs. Use the transform log.")
    if request.collapse:
        check_name_column(request.expression.gene_columns)
        check_collapse(request.collapse, scale, "collapse")
    if request.fill_gaps or request.replicates != "keep":
        require_times(samples)
    if request.control is not None:
        ratios.check_control(samples, request.control)
    if request.baseline_time is not None:
        treated = samples if request.control is None else samples.filter(pl.col("condition") != request.control)
        ratios.check_baseline(treated, request.baseline_time)


@algorithm(version=1, cite=["robinson2010", "anders2010"], check=_check)
def prepare(
    expression: Annotated[Expression, "Counts, TPMs, intensities, logs or ratios."],
    *,
    exclude_samples: Annotated[list[str], Field(description="Samples to leave out before anything else.")] = [],  # noqa: B006
    collapse: Annotated[
        Collapse | None, Field(description="Combine the probes or transcripts that share a gene_name, in this way.")
    ] = None,
    min_intensity: Annotated[
        float | None, Field(gt=0, description="Keep genes above this, unlogged, in some sample. Meng et al. use 100.")
    ] = None,
    normalization: Annotated[
        Normalization | None, Field(description="How to correct for depth. By default tmm for counts, otherwise none.")
    ] = None,
    min_count: Annotated[
        float, Field(ge=0, description="Of counts, keep genes with this many in one time point's worth of samples.")
    ] = MIN_COUNT,
    transform: Annotated[
        Transform, Field(description="log2, a variance-stabilising one for counts, or none. Logs are never logged.")
    ] = "log",
    pseudocount: Annotated[
        float | None, Field(ge=0, description="Added before taking logs. By default 1, or less for small values.")
    ] = None,
    min_iqr: Annotated[
        float | None, Field(ge=0, description="Keep genes whose log2 interquartile range is this or more, say 0.2.")
    ] = None,
    fill_gaps: Annotated[bool, Field(description="Interpolate missing values in time, within each series.")] = False,
    replicates: Annotated[
        Literal["keep", "mean", "median"], Field(description="Keep or combine the samples of one condition and time.")
    ] = "keep",
    control: Annotated[str | None, Field(description="Take ratios to this condition at the same time.")] = None,
    baseline_time: Annotated[float | None, Field(description="Take ratios to this time of each series, say 0.")] = None,
) -> Prepared:
    """Normalise, filter and log a matrix.

    It can also fill gaps, combine replicates and take ratios. The steps run in the order of the parameters. The
    defaults are what every other algorithm does to unlogged data: counts are normalised by TMM, filtered and taken to
    log2(x + 1), other linear values are only logged, and logs are left alone. Size factors are computed before low
    counts are filtered out.
    """
    normalization = normalization or default_normalization(expression.scale)
    expression = without_samples(expression, expression.samples["sample"].is_in(exclude_samples).to_numpy())
    if collapse:
        expression = renamed(expression, own_names(expression), collapse)
    if min_intensity is not None:
        floor = np.log2(min_intensity) if expression.scale == "log" else min_intensity
        bright, reason = np.fmax.reduce(expression.values, axis=1) > floor, f"for never exceeding {min_intensity:g}"
        expression = keep_genes(expression, bright, "faint_genes_left_out", reason, "Lower min_intensity.")
    if expression.scale in LOG_SCALES:
        note("already_logged", "The values are logs already, and were not logged again.")
    expression, factors, pseudocount = standard_preparation(
        expression, normalization, min_count, transform, pseudocount
    )
    settle(normalization=normalization, pseudocount=pseudocount)
    if min_iqr is not None:
        lower, upper = row_quantiles(expression.values, 0.25, 0.75)
        reason = f"for an interquartile range under {min_iqr:g}"
        expression = keep_genes(expression, upper - lower >= min_iqr, "flat_genes_left_out", reason, "Lower min_iqr.")
    prepared = _across_samples(expression, fill_gaps, replicates, control, baseline_time)
    if source := expression.source:
        with journal():  # the notes count the given genes only
            prepared = prepared.with_source(_across_samples(source, fill_gaps, replicates, control, baseline_time))
    return Prepared(replace(prepared, reading=None), None if factors is None else Table(factors, [_FACTORS]))


def _across_samples(
    expression: Expression, fill_gaps: bool, replicates: str, control: str | None, baseline_time: float | None
) -> Expression:
    if fill_gaps:
        expression = _filled(expression)
    if replicates != "keep":
        expression = _combined(expression, replicates)
    if control is not None:
        expression = ratios.ratios_to_control(expression, control)
    if baseline_time is not None:
        expression = ratios.ratios_to_baseline(expression, baseline_time)
    return expression


def _filled(expression: Expression) -> Expression:
    """Interpolate within each subject's or replicate's own series, where it has one."""
    samples, values, missing = expression.samples, expression.values.copy(), np.isnan(expression.values)
    series = group_numbers(samples, *(followed_subjects(samples) or [series_column(samples)]))
    for number in range(series.max() + 1):
        cells = np.ix_(np.flatnonzero(missing[:, series == number].any(axis=1)), np.flatnonzero(series == number))
        times, which = np.unique(samples["time"].to_numpy()[series == number], return_inverse=True)
        estimates = interpolate(group_means(values[cells], which), times)[:, which]
        values[cells] = np.where(missing[cells], estimates, values[cells])
    left = int(np.count_nonzero(np.isnan(values)))
    if filled := int(np.count_nonzero(missing)) - left:
        message = f"{count(filled, 'missing value')} filled by interpolating in time, or copying at a series' ends."
        note("missing_values_filled", f"{message} Tests are better given the gaps: they take these as measured.")
    if left:
        note("missing_values_left", f"{count(left, 'value')} still missing, where a gene lacks a whole series.")
    return replace(expression, values=values)


def _combined(expression: Expression, how: str) -> Expression:
    points = point_numbers(expression.samples)
    groups = [np.flatnonzero(points == point).tolist() for point in range(points.max() + 1)]
    if len(groups) == len(points):
        return expression
    if how == "mean":
        values = replicate_means(expression)
    else:
        values = np.column_stack([row_quantiles(expression.values[:, columns], 0.5)[0] for columns in groups])
    message = f"Samples of the same condition and time were replaced by the {how} of the values present"
    note("replicates_combined", f"{message}: {len(points)} samples give {len(groups)} points.")
    return replace(expression.without_source(), values=values, samples=point_samples(expression, groups))
