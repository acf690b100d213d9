"""Cytoscape's SIF: on each line a source, a type of interaction and its targets, or a node alone."""

import re

import polars as pl

from genetempo.core.errors import InputError, examples
from genetempo.core.formats.edges import Edges
from genetempo.core.formats.grid import Grid
from genetempo.core.formats.numbers import is_number
from genetempo.core.formats.table import Table
from genetempo.core.journal import note

SIF_DIRECTED, SIF_UNDIRECTED = "pd", "pp"
_DIRECTED_TYPES = r"(?i)^(pd|pr|rc|cr|->|-\||(activat|inhibit|repress|regulat|phosphorylat|control|catalysis).*)$"


def is_sif(grid: Grid) -> bool:
    if grid.suffix == ".sif":
        return True
    types = {row.cell(1) for row in grid.head if not row.is_comment} - {""}
    is_known = [type == SIF_UNDIRECTED or re.match(_DIRECTED_TYPES, type) for type in types]
    return all(is_known) and any(row.cell(2) and not is_number(row.cell(2)) for row in grid.head[1:])


def read_sif(grid: Grid) -> Edges:
    edges, firsts = _sif_table(grid) or _sif_lines(grid)
    edges = edges.with_columns(directed=pl.col("interaction").str.contains(_DIRECTED_TYPES))
    if len(types := edges.filter("directed")["interaction"].unique(maintain_order=True)):
        note("direction_assumed", f"Edges of the types {examples(types)} are directed, and any others are not.")
    return Edges("sif", edges, firsts.drop_nulls().to_frame("node"))


def _sif_table(grid: Grid) -> tuple[pl.DataFrame, pl.Series] | None:
    """As `_sif_lines` but faster, if each line is one edge."""
    if any(row.filled != 3 for row in grid.head):
        return None
    try:
        edges = Table(grid, dict.fromkeys(range(3), ""), 0, grid.head).text(source=0, target=2, interaction=1)
    except InputError:
        return None
    is_regular = len(edges.drop_nulls()) == len(edges) and not edges["source"].str.contains("^[#!`]").any()
    return (edges, edges["source"]) if is_regular else None


def _sif_lines(grid: Grid) -> tuple[pl.DataFrame, pl.Series]:
    """The edges, and the first node of each line."""
    rows = [row for row in grid.rows() if not row.is_comment]
    if lines := [row.line for row in rows if row.cell(1) and not any(row.cells[2:])]:
        message = f"Line {lines[0]} has a source and a type but no target. Add one, or leave the name alone."
        raise InputError("wrong_number_of_cells", message, lines=lines)
    owners = [row for row in rows for target in row.cells[2:] if target]
    columns = {
        "line": [row.line for row in owners],
        "source": [row.cells[0] or None for row in owners],
        "target": [target for row in rows for target in row.cells[2:] if target],
        "interaction": [row.cells[1] for row in owners],
    }
    edges = pl.DataFrame(columns, dict.fromkeys(columns, pl.String) | {"line": pl.Int64})
    return edges, pl.Series([row.cells[0] or None for row in rows], dtype=pl.String)
