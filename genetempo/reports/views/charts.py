"""The charts that a table declares, as figures."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
import polars as pl

from genetempo.core.fdr import ALPHA
from genetempo.core.kinds import Chart, Table
from genetempo.core.kinds.table import CHART_COLUMNS
from genetempo.reports.blocks import Block, Figure, Menu, Spec
from genetempo.reports.views import marks
from genetempo.reports.views.times import Clock, clock_for
from genetempo.reports.wording import words

_MOST_POINTS, _MOST_BARS, _MOST_CHOICES, _MOST_CELLS_ACROSS = 4000, 20, 200, 50
_DOT_COLUMNS, _DOTS_PER_COLUMN, _DOT_ROWS = 12, 3, 24
_FINEST_GRID = 250  # cells across a chart, each smaller than a point
_NONE_PASSES = "No term passes after adjusting for the search."
_BYTES_PER_POINT = 120  # leaves most of the budget to the table itself


def chart_blocks(table: Table, budget: int) -> list[Block]:
    most = int(np.clip(budget // _BYTES_PER_POINT, 400, _MOST_POINTS))
    blocks: list[Block] = []
    for block in filter(None, (_block(table.frame, chart, most) for chart in table.charts)):
        if (
            isinstance(block, Menu)
            and blocks
            and isinstance(last := blocks[-1], Menu)
            and last.choices == block.choices
        ):
            last.figures += block.figures  # one menu serves both
        else:
            blocks.append(block)
    return blocks


def _block(frame: pl.DataFrame, chart: Chart, most: int) -> Block | None:
    rows, chart = _on_the_clock(_columns(frame, chart), chart)
    left_out = any(chart.get(f"{axis}_log") and (rows[axis] <= 0).any() for axis in "xy")
    if (rows := rows.filter(_drawable(rows, chart))).is_empty():
        return None
    every_choice = rows["per"].cast(pl.String).unique(maintain_order=True) if "per" in rows.columns else None
    groups = [rows] if every_choice is None else _by_choice(rows, every_choice.head(_MOST_CHOICES))
    cut = [_CUTS[chart["mark"]](group, max(100, most // len(groups)), chart) for group in groups]
    rows = pl.concat(kept for kept, _ in cut)
    remarks = [
        chart.get("caption") or marks.marks_remark(chart, rows),
        "A logarithmic axis leaves out values of zero or less." * left_out,
        next((remark for _, remark in cut if remark), ""),
    ]
    title = "Best terms, none of them significant" if _NONE_PASSES in remarks else chart["title"]
    spec, wide = marks.spec_for(chart, rows)
    figure = Figure(title, " ".join(filter(None, remarks)), spec, rows, _tips(chart, rows), wide)
    if every_choice is None:
        return figure
    label = words(chart["per"]) + f" (the first {len(groups)} of {len(every_choice):,})" * (
        len(groups) < len(every_choice)
    )
    return Menu(label, every_choice.head(len(groups)).fill_null("").to_list(), [figure])


def _by_choice(rows: pl.DataFrame, choices: pl.Series) -> list[pl.DataFrame]:
    numbers = pl.col("per").cast(pl.String).replace_strict(choices, range(len(choices)), default=None)
    return rows.with_columns(choice=numbers).drop_nulls("choice").partition_by("choice")


def _on_the_clock(rows: pl.DataFrame, chart: Chart) -> tuple[pl.DataFrame, Chart]:
    """Times in the unit that the other figures use."""
    for part in ("x", "color"):
        if chart.get(f"{part}_title") == Clock("h").title and part in rows.columns and f"{part}_rule" not in chart:
            clock = clock_for(rows[part], "h")
            rows, chart = (
                rows.with_columns(clock.shown(rows[part])),
                cast(Chart, {**chart, f"{part}_title": clock.title}),
            )
    return rows, chart


def _columns(frame: pl.DataFrame, chart: Chart) -> pl.DataFrame:
    """The columns drawn, each named after its part in the chart. Several `y` become one, told apart by `color`."""
    declared: Spec = dict(chart)
    shared = {key: frame[declared[key]] for key in CHART_COLUMNS if key in chart}
    names = [chart["y"]] if isinstance(chart["y"], str) else chart["y"]
    parts = [pl.DataFrame(shared | {"y": frame[name]}) for name in names]
    if len(parts) > 1:
        others = ["color"] if "color" in chart else []
        labels = [pl.concat_str(*others, pl.lit(words(name)), separator=": ") for name in names]
        parts = [part.with_columns(color=label) for part, label in zip(parts, labels, strict=True)]
    rows = pl.concat(parts, how="vertical_relaxed").with_columns(pl.selectors.float().fill_nan(None))
    if chart["mark"] == "dots" and "label" in chart:
        rows = rows.with_columns(y=pl.coalesce(pl.col("y").replace("", None), "label"))
    if chart.get("y_minus_log"):
        rows = rows.with_columns(y=-pl.col("y").clip(1e-300).log10())
    return rows.drop(name for name in rows.columns if name not in "xy" and rows[name].is_null().all())


def _drawable(rows: pl.DataFrame, chart: Chart) -> pl.Expr:
    needed = pl.col("x").is_not_null() & pl.col("y").is_not_null()
    for axis in "xy":
        if rows.schema[axis].is_numeric():
            needed &= pl.col(axis).is_finite() & ((pl.col(axis) > 0) | (not chart.get(f"{axis}_log")))
    if chart["mark"] in ("heatmap", "dots"):
        needed &= pl.col("color").is_not_null() if "color" in rows.columns else False
    return needed


Cut = tuple[pl.DataFrame, str]


def _evenly(rows: pl.DataFrame, most: int) -> pl.DataFrame:
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(int)]


def _cut_line(rows: pl.DataFrame, most: int, _: Chart) -> Cut:
    return _evenly(rows, most), "Long lines are drawn through an even sample of their points." * (len(rows) > most)


def _cut_points(rows: pl.DataFrame, most: int, chart: Chart) -> Cut:
    """Crowds are thinned and lone points stay, so the cloud keeps its shape. The first rows are drawn on top."""
    kept, across = rows, _FINEST_GRID
    flags = [name for name in ("color", "marked") if rows.schema.get(name) == pl.Boolean]
    while len(kept) > most:
        cells = [_cell(rows[axis], across, log=bool(chart.get(f"{axis}_log"))) for axis in "xy"]
        kept, across = rows.filter(pl.struct(*cells, *flags).is_first_distinct()), across * 3 // 4
    remark = "Where points crowd, only some are drawn." * (len(kept) < len(rows))
    return kept.reverse() if len(kept) > 100 else kept, remark


def _cell(values: pl.Series, across: int, *, log: bool) -> pl.Expr:
    place = pl.col(values.name) if values.dtype.is_numeric() else pl.col(values.name).rank("dense")
    place = place.log() if log else place.cast(pl.Float64)
    return ((place - place.min()) / (place.max() - place.min()) * across).floor()


def _first(column: str, most: int) -> pl.Expr:
    return pl.col(column).is_in(pl.col(column).unique(maintain_order=True).head(most).implode())


def _cut_bars(rows: pl.DataFrame, most: int, _: Chart) -> Cut:
    remark = f"Only the first {_MOST_BARS} are drawn." * (rows["y"].n_unique() > _MOST_BARS)
    return rows.filter(_first("y", _MOST_BARS)).head(most), remark


def _cut_cells(rows: pl.DataFrame, *_: object) -> Cut:
    kept = rows.filter(_first("x", _MOST_CELLS_ACROSS) & _first("y", _MOST_CELLS_ACROSS))
    remark = f"The first {_MOST_CELLS_ACROSS} rows and columns are drawn." * (len(kept) < len(rows))
    return kept.unique(["x", "y"], keep="first", maintain_order=True), remark


def _cut_dots(rows: pl.DataFrame, *_: object) -> Cut:
    """The best few rows of the first columns that have any, and wherever else those rows pass."""
    rows = rows.with_row_index().sort("color", maintain_order=True)
    passing = rows.filter(pl.col("p_adj") <= ALPHA) if "p_adj" in rows.columns else rows.clear()
    remark = f"The best terms of up to {_DOT_COLUMNS} modules, among those with an adjusted p of {ALPHA} or less."
    if passing.is_empty():
        passing, remark = rows, _NONE_PASSES
    passing = passing.sort("index").filter(_first("x", _DOT_COLUMNS)).sort("color", maintain_order=True)
    each = max(_DOT_ROWS // passing["x"].n_unique(), _DOTS_PER_COLUMN - 1)
    best = passing.filter(pl.int_range(pl.len()).over("x") < each).sort("index")
    names = best["y"].unique(maintain_order=True)
    kept = passing.join(names.to_frame().with_row_index("place"), on="y").unique(["x", "y"], maintain_order=True)
    kept = kept.with_columns(order=pl.col("index").min().over("x"), color=-pl.col("color").clip(1e-300).log10())
    return kept.sort("place", "index").drop("index", "place"), remark


_CUTS: dict[str, Callable[[pl.DataFrame, int, Chart], Cut]] = {
    "line": _cut_line,
    "point": _cut_points,
    "bar": _cut_bars,
    "heatmap": _cut_cells,
    "dots": _cut_dots,
}


def _tips(chart: Chart, rows: pl.DataFrame) -> dict[str, Any]:
    parts = (part for part in ("label", "y", "x", "color", "size", "shape") if part in rows.columns)
    return {part: "" if part == "label" else marks.title_of(chart, part) for part in parts}
