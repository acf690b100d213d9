"""Sets written as lists of genes: along lines (GMT, MCL's clusters), down columns (GMX), or one list alone."""

import re
from collections.abc import Sequence
from itertools import chain, islice, pairwise

import numpy as np
import polars as pl

from genetempo.core.errors import InputError, examples
from genetempo.core.formats.gene_ids import share_like
from genetempo.core.formats.grid import COMMENT_MARKS, Grid, Row
from genetempo.core.formats.numbers import are_missing
from genetempo.core.formats.ragged import Ragged
from genetempo.core.formats.sample_names import file_stem
from genetempo.core.formats.table import Table, is_called, note_skipped
from genetempo.core.journal import note

WEIGHT = r",\s*-?\d+(\.\d+)?([eE][-+]?\d+)?$"
"""What Enrichr writes after a gene."""


def read_lines(grid: Grid, genes_from: int | None = None) -> tuple[str, pl.DataFrame]:
    """A set on each line, whose genes start in cell `genes_from`: 3 in GMT, 2 without descriptions, 1 without names."""
    rows = grid.ragged()
    rows = rows.keep(~rows.start_with(*COMMENT_MARKS) | ((rows.filled > 2) & ~rows.start_with("# ")))
    start = (genes_from or grid.options.genes_from or _genes_from(rows)) - 1
    members = rows.keep_cells(rows.columns >= start)
    if len(rows) and members.text.is_empty():
        message = "No line has a name, a description and then genes. Separate them with tabs."
        raise InputError("no_values", message, lines=rows.lines[:1])
    is_title = np.cumsum(members.filled) == 0
    titles = set(rows.lines[is_title])
    note_skipped(grid, list(islice((row for row in grid.rows() if row.line in titles), len(titles))))
    rows, members = rows.keep(~is_title), members.keep(~is_title)
    if not start:
        note("sets_numbered", "Each line holds only genes, as MCL writes clusters, and was numbered. See genes_from.")
    ids = rows.column(0) if start else pl.int_range(1, len(rows) + 1, eager=True).cast(pl.String)
    sets = pl.DataFrame({"line": rows.lines, "set": ids, "name": rows.column(1) if start == 2 else None})
    return "gmt" if start else "mcl", _pairs(grid, sets, members.filled, members.text)


def _genes_from(rows: Ragged) -> int:
    """3 if the second cells are descriptions, and 2 if they are genes."""
    rows = rows.keep(rows.filled > 1)
    seconds = rows.column(1)
    may_be_genes = ~(are_missing(seconds) | seconds.str.contains(r"\s|://"))
    if may_be_genes.sum() > 0.8 * len(rows):
        # A cell that repeats the set's name or one of its members is not there to add a gene.
        may_be_genes &= pl.Series(rows.keep_cells(rows.text.eq_missing(seconds[rows.rows]).to_numpy()).filled == 1)
    if may_be_genes.sum() <= 0.8 * len(rows):
        return 3
    cells = seconds.filter(may_be_genes).str.replace(WEIGHT, "")
    members = rows.text.filter(rows.columns > 1).str.replace(WEIGHT, "")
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
                lines=rows.lines[:1],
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


def are_columns(rows: Ragged) -> bool:
    """Whether the sets run down, as in a GMX file, and not across."""
    # A gap within a row is where a shorter column has ended. Only a GMT's description may be empty.
    later = rows.keep_cells(rows.columns > 1)
    if (later.columns > later.filled[later.rows] + 1).any():
        return True
    taper = len(rows) > rows.filled[0] and (np.diff(rows.filled) <= 0).all()
    seconds = rows.column(1).filter(rows.filled > 1)[2:]
    return bool(taper) and not (are_missing(seconds) | seconds.str.contains("[ :]")).any()


def read_columns(grid: Grid, described: bool) -> pl.DataFrame:
    table = Table.under(grid, grid.head, next(at for at, row in enumerate(grid.head) if not row.is_remark))
    about = table.sample[0] if described and table.sample else Row(table.after, [])
    rows = grid.ragged()
    rows = rows.keep((rows.lines > about.line) & ~(rows.start_with(*COMMENT_MARKS) & (rows.filled == 1)))
    if len(stray := rows.lines[rows.keep_cells(~np.isin(rows.columns, list(table.names))).filled > 0]):
        message = f"Line {stray[0]} has a gene in a column without a name. Name each set in the first line."
        raise InputError("wrong_number_of_cells", message, lines=stray)
    sets = {"line": table.after, "set": [id or None for id in table.names.values()]}
    frame = pl.DataFrame(sets | {"name": [about.cell(at) for at in table.names]})
    sizes = np.bincount(rows.columns, minlength=max(table.names) + 1)[list(table.names)]
    return _pairs(grid, frame, sizes, rows.text[np.argsort(rows.columns, kind="stable")])


def read_list(grid: Grid, header: str) -> pl.DataFrame:
    """One set, named after the file. `header` is a pattern for what its first line may call the genes."""
    rows = grid.ragged()
    rows = rows.keep(~rows.start_with(*COMMENT_MARKS))
    pairs = pl.DataFrame({"line": rows.lines[rows.rows], "gene": rows.text})
    line = pairs["line"][0]
    first, rest = " ".join(pairs.filter(line=line)["gene"]), pairs.filter(pl.col("line") > line)
    is_title = (
        " " in first and len(rest) and rest["line"].is_unique().all() and not rest["gene"].str.contains(" ").any()
    )
    if is_title or is_called(first, f"{header}|name|x|regulators?|tfs|gene list"):
        note("title_rows_skipped", f"The first line, {examples([first])}, was read as a header.", lines=[line])
        pairs = rest
    return pairs.with_columns(set=pl.lit(file_stem(grid.name)), name=pl.lit(None, pl.String))


def _pairs(grid: Grid, sets: pl.DataFrame, sizes: np.ndarray, genes: pl.Series) -> pl.DataFrame:
    """`sets` has `line`, `set` and `name`. Their `genes` follow each other."""
    sets = sets.cast({"line": pl.Int64, "set": pl.String, "name": pl.String})
    sets = sets.with_columns(sets["name"].set(are_missing(sets["name"]), None))
    if len(empty := sets.filter(sizes == 0)):
        note("empty_sets_dropped", f"Sets without genes were dropped: {examples(empty['set'])}.", lines=empty["line"])
    if len(repeats := sets.filter(sizes > 0).drop_nulls("set").filter(pl.col("set").is_duplicated())):
        names = examples(repeats["set"].unique(maintain_order=True))
        if grid.options.duplicates != "union":
            message = f"These sets appear more than once: {names}. Rename them, or give the option duplicates=union."
            raise InputError("duplicate_ids", message, lines=repeats["line"])
        note("duplicate_ids_merged", f"Sets with one id were joined: {names}.", lines=repeats["line"])
    return sets[np.repeat(np.arange(len(sets), dtype=np.uint32), sizes)].with_columns(gene=genes)


def _filled(lists: Sequence[Sequence[str]]) -> pl.Series:
    """The cells that are not empty, end to end."""
    return pl.Series(list(filter(None, chain.from_iterable(lists))), dtype=pl.String)
