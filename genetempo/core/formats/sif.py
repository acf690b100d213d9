"""Cytoscape's SIF: on each line a source, a type of interaction and its targets, or a node alone."""

import re

import polars as pl

from genetempo.core.errors import InputError, examples
from genetempo.core.formats.edges import Edges
from genetempo.core.formats.grid import COMMENT_MARKS, Grid
from genetempo.core.formats.numbers import is_number
from genetempo.core.journal import note

SIF_DIRECTED, SIF_UNDIRECTED = "pd", "pp"
_DIRECTED_TYPES = r"(?i)^(pd|pr|rc|cr|->|-\||(activat|inhibit|repress|regulat|phosphorylat|control|catalysis).*)$"


def is_sif(grid: Grid) -> bool:
    types = {row.cell(1) for row in grid.head if not row.is_comment} - {""}
    is_known = (type == SIF_UNDIRECTED or re.match(_DIRECTED_TYPES, type) for type in types)
    has_targets = (row.cell(2) and not is_number(row.cell(2)) for row in grid.head[1:])
    return grid.suffix == ".sif" or (all(is_known) and any(has_targets))


def read_sif(grid: Grid) -> Edges:
    rows = grid.ragged()
    rows = rows.keep(~rows.start_with(*COMMENT_MARKS))
    sources, types, targets = rows.column(0), rows.column(1), rows.keep_cells(rows.columns > 1)
    if len(lines := rows.lines[types.is_not_null().to_numpy() & (targets.filled == 0)]):
        message = f"Line {lines[0]} has a source and a type but no target. Add one, or leave the name alone."
        raise InputError("wrong_number_of_cells", message, lines=lines)
    edges = pl.DataFrame({"line": rows.lines, "source": sources, "interaction": types.fill_null("")})[targets.rows]
    edges = edges.with_columns(target=targets.text, directed=pl.col("interaction").str.contains(_DIRECTED_TYPES))
    if len(types := edges.filter("directed")["interaction"].unique(maintain_order=True)):
        note("direction_assumed", f"Edges of the types {examples(types)} are directed, and any others are not.")
    return Edges("sif", edges, sources.drop_nulls().to_frame("node"))
