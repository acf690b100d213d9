"""Any table, with the types of its columns."""

import polars as pl

from genetempo.core.formats.grid import FrameGrid, Grid
from genetempo.core.formats.matrix import GENE_ID, GENE_NAME
from genetempo.core.formats.numbers import Numerals, are_missing, bare_numbers, is_text
from genetempo.core.formats.table import Table, is_called

_TRUTHS = {"true": True, "false": False}
_MARKED_NUMBER = r"^[-+]?(0|[1-9]\d*|[1-9]\d{0,2}([.,' ]\d{3})+)([.,]\d+)?([eE][-+]?\d+)?$"
_COUNTS = r"(gene|feature|probe|transcript|target|protein)s"
_IDS = rf"(?!{_COUNTS}$)({GENE_ID}|{GENE_NAME}|.* (id|name)|module|set|term|sample|source|sink|regulator|node|a|b)"


def read_plain_table(grid: Grid) -> pl.DataFrame:
    if isinstance(grid, FrameGrid):
        return grid.frame
    table = Table.find(grid)
    columns = list(table.names)
    text = table.read(columns)[0]
    frame = table.pick(text, columns)
    values = frame.drop(name for name in frame.columns if is_called(name, _IDS))
    return frame.with_columns(with_types(values, grid, text["line"]))


def with_types(text: pl.DataFrame, grid: Grid, lines: pl.Series) -> list[pl.Series]:
    """Marks in numbers count only where semicolons or the options announce them: elsewhere `1,5` may be a list."""
    if grid.separator == ";" or grid.options.decimal or grid.options.thousands:
        numerals = Numerals(grid)
        marked = [column for column in text if _has_marked_numbers(column)]
        # Those with commas come first, as they show what a point means in the others.
        for column in sorted(marked, key=lambda column: not column.str.contains(",").any()):
            numbers = pl.Series(column.name, numerals.parse(column.to_frame(), lines, [column.name])[:, 0])
            text = text.with_columns(numbers.fill_nan(None))
    return [_typed(column) if column.dtype == pl.String else column for column in text]


def _has_marked_numbers(column: pl.Series) -> bool:
    cells = column.filter(~are_missing(column))
    return cells.str.contains(_MARKED_NUMBER).all() and cells.str.contains("[.,' ]").any()


def _typed(column: pl.Series) -> pl.Series:
    """Text as booleans, integers or floats, if all of it is; `007` is an id, and stays text."""
    first = [cell.lower() for cell in column.head(5) if cell]
    if any(is_text(cell) and cell not in _TRUTHS for cell in first):
        return column
    if _TRUTHS.keys().isdisjoint(first) and (numbers := bare_numbers(column)) is not None:
        has_leading_zero = ((column >= "00") & (column < "0:")).any()  # the colon follows the digits
        if has_leading_zero or not numbers.count():
            return column
        if any("." in cell for cell in first):
            return numbers
        whole = column.cast(pl.Int64, strict=False)
        return whole if whole.count() == numbers.count() else numbers
    spellings = column.unique().drop_nulls()
    spellings = spellings.filter(~are_missing(spellings))
    if not spellings.str.to_lowercase().is_in(list(_TRUTHS)).all():
        return column
    return column.replace_strict({cell: _TRUTHS[cell.lower()] for cell in spellings}, default=None)
