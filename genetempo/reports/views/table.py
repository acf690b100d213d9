"""A table: its declared charts, and its rows."""

from dataclasses import replace

import polars as pl

from genetempo.core.errors import count
from genetempo.core.fdr import ALPHA
from genetempo.core.kinds import Table
from genetempo.reports.blocks import Block, Context, Listing, View
from genetempo.reports.gene_names import GENE_COLUMNS
from genetempo.reports.views.charts import chart_blocks
from genetempo.reports.wording import how_many_significant

_LEADERS, _SHORT, _LONGEST_LEADER = 5, 10, 80
_ENRICHMENT_LEADERS = ["module", "term", "name", "overlap", "fold", "p_adj"]


def table_view(table: Table, context: Context) -> View:
    frame, total = table.frame, len(table.frame)
    if 4 * frame.estimated_size() > context.budget and frame.schema.get("p") == pl.Float64:
        frame = frame.sort("p", nulls_last=True, maintain_order=True)  # if rows are cut, the weakest go
    genes = [column for column in GENE_COLUMNS if frame.schema.get(column) == pl.String]
    for column in genes:
        frame = context.names.beside(frame, column, f"{column}_name")
    named = replace(table, frame=table.frame.with_columns(context.names.labels(table.frame[name]) for name in genes))
    blocks = [*chart_blocks(named, context.budget), Listing(count(total, "row"), frame, context.budget * 3 // 4)]
    if {"module", "term"} <= set(frame.columns) and frame.schema.get("p_adj") == pl.Float64:
        return _enrichment_view(table.frame, blocks, context)
    return View(_finding(table.frame, context), blocks, _leaders(named, context))


def _enrichment_view(frame: pl.DataFrame, blocks: list[Block], context: Context) -> View:
    if len(frame) and frame["p_adj"].is_null().all():
        return View(None, blocks)
    if (hits := frame.filter(pl.col("p_adj") <= ALPHA)).is_empty():
        return View(f"No term is enriched at an adjusted p of {ALPHA}.", blocks)
    terms, modules = count(hits["term"].n_unique(), "term"), count(hits["module"].n_unique(), "module")
    best = hits.sort("p_adj", maintain_order=True).unique("module", keep="first", maintain_order=True).head(_LEADERS)
    leaders = _as_text(best.select(pl.selectors.by_name(_ENRICHMENT_LEADERS, require_all=False)))
    finding = f"Enrichment at an adjusted p of {ALPHA} or less: {terms} in {modules}."
    return View(finding, blocks, leaders if _leads(context) else None)


def _finding(frame: pl.DataFrame, context: Context) -> str | None:
    if _leads(context) and len(frame) and frame.schema.get("significant") == pl.Boolean:
        first = frame[:, 0]
        noun = first.name if first.name in ("module", *GENE_COLUMNS) and first.is_unique().all() else "row"
        verdict = how_many_significant(int(frame["significant"].sum()), len(frame), noun)
        return f"{context.title}: {count(len(frame), noun)}. {verdict}"
    return None


def _leads(context: Context) -> bool:
    """Whether this is the job's first output, which is its main one."""
    return next(iter(context.outputs)) == context.name


def _leaders(table: Table, context: Context) -> pl.DataFrame | None:
    """The top of a main table, if that is short or is a ranking; and of any table that ranks genes by bars."""
    frame, tested = table.frame, table.frame.schema.get("p") == pl.Float64
    barred = [chart["y"] for chart in table.charts if chart["mark"] == "bar"]
    ranked = tested or bool(barred)
    if not (_leads(context) or any(y in GENE_COLUMNS for y in barred)) or not (ranked or len(frame) <= _SHORT):
        return None
    frame = frame.sort("p", nulls_last=True, maintain_order=True) if tested else frame
    return _as_text(frame.head(_LEADERS if ranked else _SHORT))


def _as_text(frame: pl.DataFrame) -> pl.DataFrame:
    cells = {column.name: [_text(value) for value in column] for column in frame}
    shown = [name for name, texts in cells.items() if 0 < max(map(len, texts), default=0) <= _LONGEST_LEADER]
    return pl.DataFrame({name.replace("_", " "): cells[name] for name in shown})


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.3g}"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)
