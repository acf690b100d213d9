"""Any table, with the types of its columns."""

import polars as pl

from genetempo.core.formats.ahead import map_ahead
from genetempo.core.formats.grid import FrameGrid, Grid
from genetempo.core.formats.matrix import GENE_ID, GENE_NAME
from genetempo.core.formats.numbers import are_missing, bare_numbers, is_text
from genetempo.core.formats.table import Table, is_called

_TRUTHS = {"true": True, "false": False}
_COUNTS = r"(gene|feature|probe|transcript|target|protein)s"
_IDS = rf"(?!{_COUNTS}$)({GENE_ID}|{GENE_NAME}|.* (id|name)|module|set|term|sample|source|sink|regulator|node|a|b)"


def read_plain_table(grid: Grid) -> pl.DataFrame:
    if isinstance(grid, FrameGrid):
        return grid.frame
    table = Table.find(grid)
    columns = list(table.names)
    frame = table.pick(table.read(columns)[0], columns)
    return pl.DataFrame(list(map_ahead(lambda cells: cells if is_called(cells.name, _IDS) else typed(cells), frame)))


def typed(column: pl.Series) -> pl.Series:
    """Text as booleans, integers or floats, if all of it is; `007` is an id, and stays text."""
    first = [cell.lower() for cell in column.head(5) if cell]
    if any(is_text(cell) and cell not in _TRUTHS for cell in first):
        return column
    if _TRUTHS.keys().isdisjoint(first) and (numbers := bare_numbers(column)) is not None:
        has_leading_zero = ((column >= "00") & (column < "0:")).any()  # the colon follows the digits
        if has_leading_zero or not numbers.count():
            return column
        whole = column.cast(pl.Int64, strict=False)
        return whole if whole.count() == numbers.count() else numbers
    spellings = column.unique().drop_nulls()
    spellings = spellings.filter(~are_missing(spellings))
    if not spellings.str.to_lowercase().is_in(list(_TRUTHS)).all():
        return column
    return column.replace_strict({cell: _TRUTHS[cell.lower()] for cell in spellings}, default=None)
