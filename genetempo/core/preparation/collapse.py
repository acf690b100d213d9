"""Make one row of the probes, transcripts or ids that stand for the same gene."""

from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl

from genetempo.core.errors import bad_parameter, count
from genetempo.core.journal import journal, note
from genetempo.core.kinds import Expression

Collapse = Literal["sum", "mean", "max", "strongest"]
_WORDS = {
    "sum": "their sum",
    "mean": "their mean",
    "max": "their maximum",
    "strongest": "the one with the highest mean",
}


def check_collapse(how: Collapse | None, scale: str, parameter: str) -> None:
    if how == "sum" and scale in ("log", "log_ratio"):
        message = "Logs cannot be summed. Choose mean, max or strongest."
        raise bad_parameter(parameter, message)


def collapse(expression: Expression, ids: pl.Series, how: Collapse) -> Expression:
    """Rename the genes to `ids`. Rows that share one are combined over the values present, at the first one's place."""
    rows = ids.to_frame("id").with_row_index("row").with_columns(first=pl.col("row").min().over("id"))
    firsts = rows["first"].unique(maintain_order=True).to_numpy()
    values = expression.values[firsts]
    if len(shared := rows.filter(pl.col("id").is_duplicated()).sort("first", "row")):
        places, starts = np.unique(np.searchsorted(firsts, shared["first"].to_numpy()), return_index=True)
        values[places] = _combine(expression.values[shared["row"].to_numpy()], starts, how)
        genes = count(len(places), "gene")
        note("rows_collapsed", f"{len(shared):,} rows stood for {genes}, and were replaced by {_WORDS[how]}.")
    info = expression.gene_info[firsts] if expression.gene_info.width else expression.gene_info
    collapsed = replace(expression.without_source(), genes=ids[firsts], values=values, gene_info=info, reading=None)
    if (source := expression.source) is None:
        return collapsed
    # Genes that were not selected keep their ids, and are left out if another gene now has theirs.
    is_usable = source.genes.is_in(expression.genes.implode()) | ~source.genes.is_in(ids.implode())
    source = source.take_genes(np.flatnonzero(is_usable))
    with journal():  # the notes count the given genes only
        return collapsed.with_source(collapse(source, source.genes.replace(expression.genes, ids), how))


def _combine(values: np.ndarray, starts: np.ndarray, how: Collapse) -> np.ndarray:
    if how == "max":
        return np.fmax.reduceat(values, starts)
    present, filled = np.isfinite(values), np.nan_to_num(values)
    if how == "strongest":
        levels = np.where(present.any(axis=1), filled.sum(axis=1) / np.maximum(present.sum(axis=1), 1), -np.inf)
        return values[np.lexsort((-levels, np.searchsorted(starts, np.arange(len(values)), "right")))[starts]]
    seen = np.add.reduceat(present, starts, dtype=float)
    return np.where(seen > 0, np.add.reduceat(filled, starts) / (np.maximum(seen, 1) if how == "mean" else 1), np.nan)
