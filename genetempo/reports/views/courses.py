"""Genes over time: the values behind profiles and heat maps, and the frames that those are drawn in."""

from dataclasses import replace

import numpy as np
import polars as pl

from genetempo.core.errors import InputError
from genetempo.core.kinds import Expression
from genetempo.core.preparation.profiles import Profiles, point_means, time_points
from genetempo.core.preparation.standard import standard_preparation
from genetempo.reports.blocks import Spec
from genetempo.reports.views.encoding import DIVERGING, category, number
from genetempo.reports.views.times import Clock, clock_for

MOST_SERIES = 12
Z_TITLE = "Expression (z-score)"
COURSE_TIPS = {"label": "", "series": "Series", "time": "Time", "value": "Value"}
TIME_AXIS = number(
    "time",
    None,
    scale={"zero": False, "nice": False},
    axis={"tickCount": {"expr": "child_width / 50 + 1"}, "format": "~f"},
)


def on_log_scale(expression: Expression) -> Expression | None:
    """As algorithms see it, but with every gene. None if it cannot be put so, as when a sample has no counts."""
    try:
        return standard_preparation(expression, min_count=0).expression
    except InputError:
        return None


def mean_course(logs: Expression) -> Profiles | None:
    """The means over replicates, with gaps left open. None if no sample has a time."""
    timed = np.flatnonzero(logs.samples["time"].is_not_null().to_numpy())
    if not len(timed):
        return None
    logs = logs if len(timed) == len(logs.samples) else logs.take_samples(timed)
    points = time_points(logs.samples, fewest=1)
    return Profiles(logs.genes, point_means(logs, points), points.drop("columns"), logs.time_unit)


def on_the_clock(course: Profiles) -> Profiles:
    clock = clock_for(times := course.points["time"], course.time_unit)
    return replace(course, points=course.points.with_columns(clock.shown(times)), time_unit=clock.unit)


def row_means(values: np.ndarray) -> np.ndarray:
    """Over the values present, as a column. 0 for a row without any."""
    return np.nansum(values, axis=1, keepdims=True) / np.isfinite(values).sum(axis=1, keepdims=True).clip(1)


def standardised(course: Profiles, *, by_series: bool = False) -> Profiles:
    """Each row's z-scores. `by_series` takes out each series' own mean."""
    parts = course.series if by_series else [slice(None)]
    centred = np.hstack([course.values[:, part] - row_means(course.values[:, part]) for part in parts])
    spread = np.sqrt(row_means(centred**2))
    return replace(course, values=centred / np.where(spread > 1e-10, spread, np.inf))


def course_rows(course: Profiles, **columns: pl.Series) -> pl.DataFrame:
    """A row for each gene and series: `label`, `series`, the lists `time` and `value`, and the gene's `columns`."""
    genes, times = pl.DataFrame({"label": course.genes, **columns}), course.points["time"].to_numpy()
    return pl.concat(
        genes.with_columns(
            series=pl.lit(course.points["series"][part.start] or ""),
            time=pl.Series(np.tile(times[part], (len(genes), 1))).arr.to_list(),
            value=pl.Series(course.values[:, part].round(2)).arr.to_list(),
        )
        for part in course.series[:MOST_SERIES]
    )


def series_remark(course: Profiles) -> str:
    total = len(course.series)
    return f" The first {MOST_SERIES} of {total} series are shown." if total > MOST_SERIES else ""


def columns_remark(course: Profiles) -> str:
    """For a heat map, whose columns are all as wide."""
    gaps = [np.diff(course.points["time"].to_numpy()[part]) for part in course.series]
    uneven = any(not np.allclose(own, own[:1], rtol=0.05) for own in gaps)
    return " Each column is one time: the axis is not to scale." * uneven + series_remark(course)


def share_an_axis(course: Profiles) -> bool:
    """Whether the series last about as long. Minutes of one would vanish beside days of another."""
    spans = [span for part in course.series if (span := np.ptp(course.points["time"].to_numpy()[part]))]
    return not spans or bool(max(spans) <= 4 * min(spans))


def panels(course: Profiles, layers: list[Spec], *, across: int = 1, height: int = 120) -> Spec:
    """Small multiples, one for each `panel`, in the rows' `order`. A line of them holds whole groups of `across`."""
    header = {"labelExpr": "split(datum.value, '\\n')", "titleOrient": "bottom"}
    return {
        "transform": [{"flatten": ["time", "value"]}],
        "facet": category("panel", Clock(course.time_unit).title, sort={"field": "order", "op": "min"}, header=header),
        "spec": {"layer": layers, "height": height},
        "resolve": {"axis" if share_an_axis(course) else "scale": {"x": "independent"}},
        "usermeta": {"layout": "panels", "across": across},
    }


def heat_map(course: Profiles, y_title: str, rows: int, *transforms: Spec) -> Spec:
    """For `course_rows` of z-scores."""
    shown, step = course.series[:MOST_SERIES], max(10, min(22, 300 // rows))
    axis = {"labelAngle": 0, "labelOverlap": "greedy", "labelSeparation": 6, "format": ".2~f", "formatType": "number"}
    time, several = Clock(course.time_unit).title, len(shown) > 1
    encoding = {
        "x": {"field": "time", "type": "ordinal", "title": None, "axis": axis},
        "y": category("label", y_title, axis={"ticks": False, "domain": False, "labelFontSize": min(11, step - 1)}),
        "color": number("value", ["Expression", "(z-score)"], scale=DIVERGING | {"domain": [-2.5, 2.5], "clamp": True}),
    }
    header = {"labels": several, "titleOrient": "bottom", "labelAnchor": "middle"}
    return {
        "transform": [*transforms, {"flatten": ["time", "value"]}],
        "facet": {"column": category("series", time, header=header)},
        "spec": {"mark": "rect", "encoding": encoding, "height": {"step": step}},
        "spacing": 6,
        "resolve": {"scale": {"x": "independent"}},
        "usermeta": {"layout": "cells", "cells": shown[-1].stop, "series": len(shown)},
    }


def by_peak(course: Profiles) -> Profiles:
    return course.take_genes(np.argsort(np.nan_to_num(course.values, nan=-np.inf).argmax(axis=1), kind="stable"))
