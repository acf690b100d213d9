"""Sets written as lists of genes: along lines (GMT, MCL's clusters), down columns (GMX), or one list alone."""

import re
from collections.abc import Sequence
from itertools import chain, dropwhile, pairwise, zip_longest
from typing import NamedTuple

import numpy as np
import polars as pl

from genetempo.core.errors import InputError, examples
from genetempo.core.formats.gene_ids import share_like
from genetempo.core.formats.grid import Grid, Row
from genetempo.core.formats.numbers import is_missing
from genetempo.core.formats.sample_names import file_stem
from genetempo.core.formats.table import Table, is_called, note_skipped
from genetempo.core.journal import note

_WEIGHT = r",\s*-?\d+(\.\d+)?([eE][-+]?\d+)?$"


class _Listed(NamedTuple):
    line: int
    id: str
    name: str
    genes: Sequence[str]


def read_lines(grid: Grid, genes_from: int | None = None) -> tuple[str, pl.DataFrame]:
    """A set on each line, whose genes start in cell `genes_from`: 3 in GMT, 2 without descriptions, 1 without names."""
    rows = [row for row in grid.rows() if not row.is_comment or (row.filled > 2 and not row.cells[0].startswith("# "))]
    start = (genes_from or grid.options.genes_from or _genes_from(rows)) - 1
    kept = list(dropwhile(lambda row: not any(row.cells[start:]), rows))
    if rows and not kept:
        message = "No line has a name, a description and then genes. Separate them with tabs."
        raise InputError("no_values", message, lines=[rows[0].line])
    note_skipped(grid, rows[: len(rows) - len(kept)])
    if not start:
        note("sets_numbered", "Each line holds only genes, as MCL writes clusters, and was numbered. See genes_from.")
    sets = [
        _Listed(row.line, row.cells[0] if start else str(number), row.cell(1) if start == 2 else "", row.cells[start:])
        for number, row in enumerate(kept, 1)
    ]
    pairs = _pairs(grid, sets)
    if pairs["gene"].str.contains(_WEIGHT).any():
        note("member_weights_ignored", "The weights after the genes, as in 'STAT1,1.0', were ignored.")
        pairs = pairs.with_columns(pl.col("gene").str.replace(_WEIGHT, ""))
    return "gmt" if start else "mcl", pairs


def _genes_from(rows: list[Row]) -> int:
    """3 if the second cells are descriptions, and 2 if they are genes."""
    rows = [row for row in rows if row.filled > 1]
    # A cell that repeats the set's name or one of its members is not there to add a gene.
    seconds = [row.cells[1] for row in rows if row.cells.count(row.cells[1]) == 1 or not row.cells[1]]
    seconds = [cell for cell in seconds if not is_missing(cell) and not re.search(r"\s|://", cell)]
    if len(seconds) <= 0.8 * len(rows):
        return 3
    cells, members = (_filled(own).str.replace(_WEIGHT, "") for own in ([seconds], [row.cells[2:] for row in rows]))
    recurring = cells.is_in(members.implode()).sum()
    if 2 * recurring <= len(cells):
        # Were they genes, about as many would be in other sets as of the members.
        expected = len(cells) * members.is_duplicated().sum() / max(len(members), 1)
        is_label = cells.n_unique() <= len(cells) / 2
        if is_label or recurring < expected / 2 - 2 or share_like(cells, members) < 0.8:
            return 3
        if recurring < 3:
            raise InputError(
                "ambiguous_description",
                f"The second cells, such as {examples(cells, 3)}, may be descriptions or genes. Give the option "
                "genes_from: 3 after a name and a description, 2 after a name alone, or 1 if all cells are genes.",
                lines=[rows[0].line],
            )
    note("descriptions_are_genes", "The second cells are genes, and were read as members. See genes_from.")
    return 2


def are_clusters(grid: Grid) -> bool:
    """Whether this is MCL's output: nothing but genes, each once, on lines that get shorter."""
    rows = [row.cells for row in grid.head if not row.is_comment]
    if grid.separator != "\t" or len(rows[0]) < 3 or len(rows[0]) == len(rows[-1]) or not all(map(all, rows)):
        return False
    cells, firsts = _filled(rows), [row[0] for row in rows]
    if any(len(a) < len(b) for a, b in pairwise(rows)) or not cells.is_unique().all():
        return False
    stems, numbers = {name.rstrip("0123456789") for name in firsts}, [re.sub(r".*\D", "", name) for name in firsts]
    if len(stems) == 1 and numbers in ([str(at + first) for at in range(len(rows))] for first in (0, 1)):
        return False  # M1, M2, M3 are names
    # Neither the first two cells of a line nor the first line may stand out as names.
    rest, below = _filled([row[2:] for row in rows]), _filled(rows[1:])
    leading = [_filled([row[at : at + 1] for row in rows]) for at in (0, 1)]
    return all(share_like(own, rest) >= 0.8 for own in leading) and share_like(_filled(rows[:1]), below) >= 0.5


def are_columns(rows: list[Row]) -> bool:
    """Whether the sets run down, as in a GMX file, and not across."""
    # A gap within a row is where a shorter column has ended. Only a GMT's description may be empty.
    if any(any(row.cells[row.cells.index("", 2) :]) for row in rows if "" in row.cells[2:]):
        return True
    taper = len(rows) > rows[0].filled and all(a.filled >= b.filled for a, b in pairwise(rows))
    seconds = [row.cell(1) for row in rows[2:] if row.filled > 1]
    return taper and not any(is_missing(cell) or re.search("[ :]", cell) for cell in seconds)


def read_columns(grid: Grid, described: bool) -> pl.DataFrame:
    table = Table.under(grid, grid.head, next(at for at, row in enumerate(grid.head) if not row.is_remark))
    rows = [row for row in grid.rows() if row.line > table.after and not row.is_remark]
    about = rows.pop(0) if described and rows else Row(0, [])
    if wide := [row.line for row in rows if any(row.cells[max(table.names) + 1 :])]:
        message = f"Line {wide[0]} has a gene in a column without a name. Name each set in the first line."
        raise InputError("wrong_number_of_cells", message, lines=wide)
    grid.limits.check("max_cells", len(rows) * max((len(row.cells) for row in rows), default=0))
    columns = dict(enumerate(zip_longest(*(row.cells for row in rows), fillvalue="")))
    return _pairs(
        grid, [_Listed(table.after, id, about.cell(at), columns.get(at, ())) for at, id in table.names.items()]
    )


def read_list(grid: Grid, header: str) -> pl.DataFrame:
    """One set, named after the file. `header` is a pattern for what its first line may call the genes."""
    cells = [(row.line, cell) for row in grid.rows() if not row.is_comment for cell in row.cells if cell]
    pairs = pl.DataFrame({"line": [line for line, _ in cells], "gene": [cell for _, cell in cells]})
    line = pairs["line"][0]
    first, rest = " ".join(pairs.filter(line=line)["gene"]), pairs.filter(pl.col("line") > line)
    is_title = (
        " " in first and len(rest) and rest["line"].is_unique().all() and not rest["gene"].str.contains(" ").any()
    )
    if is_title or is_called(first, f"{header}|name|x|regulators?|tfs|gene list"):
        note("title_rows_skipped", f"The first line, {examples([first])}, was read as a header.", lines=[line])
        pairs = rest
    return pairs.with_columns(set=pl.lit(file_stem(grid.name)), name=pl.lit(None, pl.String))


def _pairs(grid: Grid, lists: list[_Listed]) -> pl.DataFrame:
    sizes = np.array([len(own.genes) - own.genes.count("") for own in lists], int)
    described = [(own.line, own.id or None, None if is_missing(own.name) else own.name) for own in lists]
    sets = pl.DataFrame(described, {"line": pl.Int64, "set": pl.String, "name": pl.String}, orient="row")
    if len(empty := sets.filter(sizes == 0)):
        note("empty_sets_dropped", f"Sets without genes were dropped: {examples(empty['set'])}.", lines=empty["line"])
    if len(repeats := sets.filter(sizes > 0).drop_nulls("set").filter(pl.col("set").is_duplicated())):
        names = examples(repeats["set"].unique(maintain_order=True))
        if grid.options.duplicates != "union":
            message = f"These sets appear more than once: {names}. Rename them, or give the option duplicates=union."
            raise InputError("duplicate_ids", message, lines=repeats["line"])
        note("duplicate_ids_merged", f"Sets with one id were joined: {names}.", lines=repeats["line"])
    return sets[np.repeat(np.arange(len(sets)), sizes)].with_columns(gene=_filled([own.genes for own in lists]))


def _filled(lists: Sequence[Sequence[str]]) -> pl.Series:
    """The cells that are not empty, end to end."""
    return pl.Series(list(filter(None, chain.from_iterable(lists))), dtype=pl.String)
