"""A matrix: its most variable genes, and how its samples lie."""

from dataclasses import replace

import numpy as np
import polars as pl

from genetempo.core.errors import InputError, count
from genetempo.core.kinds import Expression, SampleSheet
from genetempo.core.preparation.groups import series_column
from genetempo.core.preparation.profiles import Profiles
from genetempo.core.preparation.sample_qc import sample_qc
from genetempo.reports.blocks import Block, Context, Figure, Listing, View
from genetempo.reports.views import courses
from genetempo.reports.views.charts import chart_blocks
from genetempo.reports.views.encoding import BLUE, category_colour, number
from genetempo.reports.views.times import clock_for

_PROFILES, _HEAT_MAP_GENES = 8, 40
_FEWEST_COMPARED_GENES, _MOST_COMPARED_SAMPLES, _MOST_COMPARED_VALUES = 20, 600, 4_000_000
_SCALES = {"counts": "counts", "linear": "linear values", "log": "log values", "log_ratio": "log-ratios"}


def expression_view(expression: Expression, context: Context) -> View:
    sheet = Listing("Samples", SampleSheet.of(expression).to_frame(), context.budget // 2)
    finding = f"The matrix has {matrix_in_words(expression)}."
    clock = clock_for(times := expression.samples["time"], expression.time_unit)
    expression = replace(expression, samples=expression.samples.with_columns(clock.shown(times)), time_unit=clock.unit)
    blocks: list[Block] = []
    if (logs := courses.on_log_scale(expression)) is not None:
        if (course := courses.mean_course(logs)) is not None and len(course.points) > 1:
            spread = courses.row_means((course.values - courses.row_means(course.values)) ** 2)[:, 0]
            rows = np.argsort(-spread, kind="stable")[:_HEAT_MAP_GENES]
            course = replace(course.take_genes(rows), genes=context.names.labels(expression.genes)[rows])
            if courses.share_an_axis(course):
                blocks.append(_profiles(course, logs.take_genes(rows[:_PROFILES]), expression))
            blocks.append(_heat_map(course))
        blocks += _sample_figures(logs, context)
    return View(finding, [*blocks, sheet])


def matrix_in_words(expression: Expression) -> str:
    genes, samples = expression.values.shape
    parts = [f"{count(genes, 'gene')} in {count(samples, 'sample')}, as {_SCALES[expression.scale]}"]
    if len(times := expression.samples["time"].drop_nulls().unique().sort()) > 1:
        times = (clock := clock_for(times, expression.time_unit)).shown(times)
        first, last = (f"{round(time, 3):g}" for time in (times[0], times[-1]))
        parts.append(f"at {len(times)} times from {first} to {last} {clock.unit or ''}".strip())
    if (conditions := expression.samples["condition"].drop_nulls().n_unique()) > 1:
        parts.append(f"in {conditions} conditions")
    return ", ".join(parts)


def _profiles(course: Profiles, logs: Expression, given: Expression) -> Figure:
    course = course.take_genes(np.arange(len(logs.genes)))
    order = pl.int_range(len(logs.genes), eager=True)
    means = courses.course_rows(course, order=order).with_columns(part=pl.lit("mean"))
    samples = logs.samples.select("time", series=series_column(logs.samples)).with_row_index("column")
    samples = samples.drop_nulls("time").sort("series", "time")
    each = Profiles(course.genes, logs.values[:, samples["column"].to_numpy()], samples, logs.time_unit)
    rows = pl.concat([means, courses.course_rows(each, order=order).with_columns(part=pl.lit("sample"))])
    colour = category_colour(rows["series"], "Series") if len(course.series) > 1 else {"value": BLUE}
    unit = "log-ratio" if logs.scale == "log_ratio" else "log" if given.scale == "log" else "log₂"
    encoding = {"x": courses.TIME_AXIS, "y": number("value", f"Expression ({unit})"), "color": colour}
    marks = {"sample": {"type": "circle", "size": 14, "opacity": 0.55}, "mean": {"type": "line", "strokeWidth": 1.6}}
    layers = [
        {"transform": [{"filter": {"field": "part", "equal": part}}], "mark": mark, "encoding": encoding}
        for part, mark in marks.items()
    ]
    caption = "Dots are samples, and lines join the means of replicates."
    caption += " Counts are normalised for library size." if given.scale == "counts" else ""
    return Figure(
        "The genes that vary most",
        caption + courses.series_remark(course),
        courses.panels(course, layers),
        rows.with_columns(panel="label"),
        courses.COURSE_TIPS,
        wide=True,
    )


def _heat_map(course: Profiles) -> Figure:
    return Figure(
        f"Heat map of the {count(len(course.genes), 'most variable gene')}",
        f"Means of replicates, standardised for each gene and ordered by their peak.{courses.columns_remark(course)}",
        courses.heat_map(course, "Gene", len(course.genes)),
        courses.course_rows(courses.by_peak(courses.standardised(course))),
        courses.COURSE_TIPS,
        wide=True,
    )


def _sample_figures(logs: Expression, context: Context) -> list[Block]:
    """Principal components and replicate agreement, as quality control draws them."""
    if len(logs.samples) > _MOST_COMPARED_SAMPLES or len(logs.genes) < _FEWEST_COMPARED_GENES:
        return []
    if (step := -(-logs.values.size // _MOST_COMPARED_VALUES)) > 1:
        logs = logs.take_genes(np.arange(0, len(logs.genes), step))
    try:
        table = sample_qc(logs, threads=1).samples
    except InputError:  # too few samples, or all alike
        return []
    remark = f" One gene in {step} was used." * (step > 1)
    charts = [chart | {"caption": chart.get("caption", "") + remark} for chart in table.charts]
    return chart_blocks(replace(table, charts=charts), context.budget)
