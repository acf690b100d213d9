"""Modules and gene sets: how many, how large, and which to look at first."""

import re

import numpy as np
import polars as pl

from genetempo.core.errors import count
from genetempo.core.fdr import ALPHA
from genetempo.core.kinds import GeneSets, Modules, Table
from genetempo.reports.blocks import Context, Listing, View
from genetempo.reports.views.module_courses import course_blocks
from genetempo.reports.views.sizes import module_sizes, size_figures
from genetempo.reports.views.times import Clock, clock_for
from genetempo.reports.wording import how_many_significant

_LEADERS = 5


def modules_view(modules: Modules, context: Context) -> View:
    if not len(modules.members):
        return View("No module was found.", [])
    ranked = _ranked(modules, context)
    blocks = [
        *course_blocks(modules, ranked, context),
        *module_sizes(modules.sizes, context),
        Listing("Members", context.names.beside(modules.to_frame(), "gene"), context.budget // 2),
    ]
    return View(_finding(modules, ranked["significant"]), blocks, _leaders(ranked, modules))


def sets_view(sets: GeneSets, context: Context) -> View:
    rows = pl.DataFrame({"set": sets.ids, "name": sets.names, "size": sets.sizes})
    members = Listing("Members", sets.to_frame().drop("name"), context.budget // 2)
    sizes = size_figures(sets.sizes, "Set sizes", "Genes in the set", "sets")
    finding = f"{count(len(sets), 'gene set')} of {count(sets.description.shape[1], 'gene')} in all."
    return View(finding, [*sizes, Listing("Sets", rows, context.budget // 2), members])


def _ranked(modules: Modules, context: Context) -> pl.DataFrame:
    """A row per module, the significant and then the enriched first, with what the job's summary of them says."""
    known = {"windows": pl.String, "shape": pl.String, "best_name": pl.String, "best_term": pl.String}
    columns = {**known, "p_adj": pl.Float64, "significant": pl.Boolean}
    frames = (table.frame for table in context.others(Table) if {"module", "size"} <= set(table.frame.columns))
    summary = next((frame for frame in frames if frame["module"].equals(modules.ids)), pl.DataFrame())
    rows = pl.DataFrame({"row": np.arange(len(modules)), "module": modules.ids, "size": modules.sizes}).with_columns(
        (pl.lit(summary[name]) if name in summary.columns else pl.lit(None)).cast(dtype).alias(name)
        for name, dtype in columns.items()
    )
    term = pl.when(pl.col("p_adj") <= ALPHA).then(pl.coalesce("best_name", "best_term"))
    remark = pl.when(~pl.col("significant")).then(pl.lit("not significant")).otherwise(pl.coalesce(term, "shape"))
    sizes = pl.Series([count(size, "gene") for size in modules.sizes.tolist()])
    rows = rows.with_columns(term=term, heading=pl.col("module") + " · " + sizes, remark=remark.fill_null(""))
    return rows.sort("significant", pl.col("term").is_not_null(), descending=True, nulls_last=True, maintain_order=True)


def _finding(modules: Modules, significant: pl.Series) -> str:
    held = count(modules.description.shape[1], "gene")
    if modules.measured:
        share = modules.description.shape[1]
        held = f"all {held}" if share == len(modules.genes) else f"{share:,} of the {len(modules.genes):,} genes"
    text = f"{held[0].upper()}{held[1:]} fall in {count(len(modules), 'module')}."
    if significant.is_not_null().any():
        text += f" {how_many_significant(int(significant.sum()), len(modules), 'module')}"
    return text


def _on_the_clock(windows: pl.Series, clock: Clock) -> pl.Series:
    """Windows such as `wt: 0.666667 to 2; ko: 1`, in the figures' unit. A series' name may hold numbers too."""

    def converted(time: re.Match[str]) -> str:
        return f"{float(f'{float(time[0]) * clock.factor:.4g}'):g}"

    def series(text: str) -> str:
        name, colon, runs = text.rpartition(": ")
        return name + colon + re.sub(r"\d+(\.\d+)?(e[+-]\d+)?", converted, runs)

    texts = ["; ".join(map(series, (text or "").split("; "))) for text in windows]
    return pl.Series(texts, dtype=pl.String).replace("", None)


def _leaders(ranked: pl.DataFrame, modules: Modules) -> pl.DataFrame:
    first = ranked.filter(pl.col("significant").fill_null(True)).head(_LEADERS)
    p = [None if term is None else f"{p:.2g}" for term, p in first.select("term", "p_adj").rows()]
    clock = clock_for(modules.points["time"], modules.time_unit)
    windows = first["windows"].clear() if modules.active.all() else _on_the_clock(first["windows"], clock)
    columns = {
        "Module": first["module"],
        "Genes": pl.Series([f"{size:,}" for size in first["size"]], dtype=pl.String),
        f"Active ({clock.unit or 'time'})": windows,
        "Shape": first["shape"],
        "Best term": first["term"],
        "Its adjusted p": pl.Series(p, dtype=pl.String),
    }
    return pl.DataFrame({name: values for name, values in columns.items() if values.is_not_null().any()})
