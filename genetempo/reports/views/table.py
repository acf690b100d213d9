"""A table: its declared charts, and its rows."""

import polars as pl

from genetempo.core.errors import count
from genetempo.core.fdr import ALPHA
from genetempo.core.kinds import Expression, Table
from genetempo.reports.blocks import Context, Listing, View
from genetempo.reports.views.charts import chart_blocks
from genetempo.reports.views.gene_names import with_names
from genetempo.reports.wording import how_many_significant

_LEADERS, _SHORT, _LONGEST_LEADER = 5, 10, 80


def table_view(table: Table, context: Context) -> View:
    frame, total = table.frame, len(table.frame)
    if 4 * frame.estimated_size() > context.budget and frame.schema.get("p") == pl.Float64:
        frame = frame.sort("p", nulls_last=True, maintain_order=True)  # if rows are cut, the weakest go
    for column in ("gene", "regulator"):
        if frame.schema.get(column) == pl.String:
            frame = with_names(frame, column, context.others(Expression), f"{column}_name")
    blocks = [*chart_blocks(table, context.budget), Listing(count(total, "row"), frame, context.budget * 3 // 4)]
    return View(_finding(table.frame, context), blocks, _leaders(table, context))


def _finding(frame: pl.DataFrame, context: Context) -> str | None:
    if {"module", "term"} <= set(frame.columns) and frame.schema.get("p_adj") == pl.Float64:
        if len(frame) and frame["p_adj"].is_null().all():
            return None
        if (hits := frame.filter(pl.col("p_adj") <= ALPHA)).is_empty():
            return f"No term is enriched at an adjusted p of {ALPHA}."
        terms, modules = count(hits["term"].n_unique(), "term"), count(hits["module"].n_unique(), "module")
        return f"Enrichment at an adjusted p of {ALPHA} or less: {terms} in {modules}."
    if _leads(context) and len(frame) and frame.schema.get("significant") == pl.Boolean:
        first = frame[:, 0]
        noun = first.name if first.name in ("module", "gene", "regulator") and first.is_unique().all() else "row"
        verdict = how_many_significant(int(frame["significant"].sum()), len(frame), noun)
        return f"{context.title}: {count(len(frame), noun)}. {verdict}"
    return None


def _leads(context: Context) -> bool:
    """Whether this is the job's first output, which is its main one."""
    return next(iter(context.outputs)) == context.name


def _leaders(table: Table, context: Context) -> pl.DataFrame | None:
    """The top of a main table, if that is short or is a ranking."""
    frame, tested = table.frame, table.frame.schema.get("p") == pl.Float64
    ranked = tested or any(chart["mark"] == "bar" for chart in table.charts)
    if not _leads(context) or not (ranked or len(frame) <= _SHORT):
        return None
    frame = frame.sort("p", nulls_last=True, maintain_order=True) if tested else frame
    frame = frame.head(_LEADERS if ranked else _SHORT)
    cells = {column.name: [_text(value) for value in column] for column in frame}
    shown = [name for name, texts in cells.items() if 0 < max(map(len, texts), default=0) <= _LONGEST_LEADER]
    return pl.DataFrame({name.replace("_", " "): cells[name] for name in shown})


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.3g}"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)
