"""Any table, with the types of its columns."""

import polars as pl

from genetempo.core.formats.grid import FrameGrid, Grid
from genetempo.core.formats.matrix import GENE_ID, GENE_NAME
from genetempo.core.formats.numbers import MISSING, is_text
from genetempo.core.formats.table import Table, is_called

_COUNTS = r"(gene|feature|probe|transcript|target|protein)s"
_IDS = rf"(?!{_COUNTS}$)({GENE_ID}|{GENE_NAME}|.* (id|name)|module|set|term|sample|source|sink|regulator|node|a|b)"


def read_plain_table(grid: Grid) -> pl.DataFrame:
    if isinstance(grid, FrameGrid):
        return grid.frame
    table = Table.find(grid)
    columns = list(table.names)
    frame = table.pick(table.read(columns)[0], columns)
    return pl.DataFrame([column if is_called(column.name, _IDS) else typed(column) for column in frame])


def typed(column: pl.Series) -> pl.Series:
    """Text as booleans, integers or floats, if all of it is; `007` is an id, and stays text."""
    if any(cell and is_text(cell) and cell.lower() not in ("true", "false") for cell in column.head(5)):
        return column
    lower = column.str.to_lowercase()
    cells = lower.set((lower.is_in(MISSING) & (lower != "nan")).fill_null(False), None)
    if not cells.count() or cells.str.contains(r"^0\d").any():
        return column
    if cells.drop_nulls().is_in(["true", "false"]).all():
        return cells == "true"
    for dtype in (pl.Int64, pl.Float64):
        if (numbers := cells.cast(dtype, strict=False)).count() == cells.count():
            return numbers
    return column
