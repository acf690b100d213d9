"""One worksheet of an Excel or OpenDocument workbook, as a `Grid`."""

import re
import zipfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import chain, islice, product
from types import NoneType
from typing import IO, Any

import polars as pl

from genetempo.core.errors import InputError, examples
from genetempo.core.formats.grid import COMMENT_MARKS, HEAD_ROWS, Columns, Grid, Row, to_block, without_blank_rows
from genetempo.core.formats.options import Limits
from genetempo.core.formats.source import ZIP, File, parsing, plain, zip_entries
from genetempo.core.journal import note

_CELLS_AT_ONCE = 60_000  # Python's objects are turned into columns while they are in the processor's cache
_CELL_COST = 4  # a worksheet is held whole, at four times the memory of a number for each cell


def read_worksheet(file: File) -> Grid:
    """The worksheet that the options name, else the first with a table, else the fullest."""
    from python_calamine import CalamineWorkbook

    wanted, sheets, merged = file.options.worksheet, {}, {}
    with file.seekable() as stream, parsing("a workbook"):
        has_merges = _inspect_package(stream, file.limits) if file.start.startswith(ZIP) else True
        book = CalamineWorkbook.from_filelike(stream)
        if wanted and wanted not in book.sheet_names:
            message = (
                f"There is no worksheet {wanted!r}. Give the option worksheet one of {examples(book.sheet_names)}."
            )
            raise InputError("invalid_option", message)
        for name in [wanted] if wanted else book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
            _check_span(sheet.total_height + 1, sheet.total_width + 1, file.limits)
            values = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
            sheets[name] = _Worksheet(file, values)
            merged[name] = sheet.merged_cell_ranges if has_merges else []
            if any(islice((row for row in sheets[name].rows() if row.filled > 2), 2, None)):
                break
        else:
            name = max(sheets, key=lambda name: sum(row.filled for row in sheets[name].rows()))
    sheets[name].fill(merged[name])
    if not wanted and (others := [other for other in book.sheet_names if other != name]):
        message = f"Worksheet {name!r} was read, not {examples(others)}. The option worksheet chooses another."
        note("worksheet_chosen", message)
    return sheets[name]


def _inspect_package(stream: IO[bytes], limits: Limits) -> bool:
    """Refuse what cannot be loaded safely, and say whether there are merged cells, which take a second parse."""
    names = [entry.filename for entry in zip_entries(stream, limits)]
    if not any(name.startswith("xl/") or name == "content.xml" for name in names):
        raise InputError("wrong_format", "This is a zip archive. Unpack it, and give the files in it.")
    with zipfile.ZipFile(stream) as package:
        if "content.xml" in names and re.search(rb'number-rows-spanned="(?!1")', package.read("content.xml")):
            message = "Cells are merged across rows, which cannot be read from ods. Save it as xlsx, or unmerge them."
            raise InputError("wrong_format", message)
        has_merges = False
        for name in (name for name in names if name.startswith("xl/worksheets/")):
            with package.open(name) as sheet:
                # Two cells far apart make a tiny file that spans billions.
                if span := re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"', piece := sheet.read(4096)):
                    columns = sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(span[1])))
                    _check_span(int(span[2]), columns, limits)
                while piece and not (has_merges := has_merges or b"mergeCell" in piece):
                    piece = (further := sheet.read(1 << 18)) and piece[-10:] + further
    stream.seek(0)
    return has_merges


def _check_span(rows: int, columns: int, limits: Limits) -> None:
    if rows * columns > (most := limits.max_cells // _CELL_COST):
        raise InputError(
            "too_large",
            f"A worksheet spans {rows:,} rows and {columns:,} columns, over {most:,} cells. "
            "Delete any stray cells far from the table, or export it as TSV.",
        )


class _Worksheet(Grid):
    """Numbers become text only where they must."""

    def __init__(self, file: File, values: list[list[Any]]) -> None:
        # Numbers that were stored as such become text with a point, whatever the user's locale.
        first = islice(chain.from_iterable(values), _CELLS_AT_ONCE)
        has_fractions = any(type(value) is float and not value.is_integer() for value in first)
        super().__init__(file.name, file.options, file.limits, "xlsx", decimal="." if has_fractions else None)
        self.values = values

    def fill(self, merged: list[tuple[tuple[int, int], tuple[int, int]]]) -> None:
        """Give each cell of a merged range the value that the range shows."""
        if not merged:
            return
        # A row or column with nothing of its own only makes others higher or wider.
        in_row = [len(row) - row.count(None) for row in self.values]
        in_column = [len(column) - column.count(None) for column in zip(*self.values, strict=True)]
        lines, area = set(), 0
        for (top, left), (bottom, right) in merged:
            rows, columns = range(len(in_row))[top : bottom + 1], range(len(in_column))[left : right + 1]
            self.limits.check("max_cells", _CELL_COST * (area := area + len(rows) * len(columns)))
            if not rows or not columns or (len(columns) > 1 and in_row[top] == 1):  # a title or a footnote
                continue
            for row, column in islice(product(rows, columns), 1, None):
                if in_row[row] and in_column[column]:
                    self.values[row][column] = self.values[top][left]
                    lines.add(row + 1)
        if lines:
            note("merged_cells_filled", f"Merged cells in {self.name} gave their value to each.", lines=sorted(lines))

    def guess_rows(self) -> int:
        return len(self.values)

    def rows(self) -> Iterator[Row]:
        return self._rows(0, len(self.values))

    def _rows(self, start: int, stop: int) -> Iterator[Row]:
        for line, values in enumerate(self.values[start:stop], start + 1):
            if values.count(None) < len(values) and any(cells := list(map(_text, values))):
                yield Row(line, cells)

    def blocks(self, after: int, wanted: Columns) -> Iterator[pl.DataFrame]:
        width, numeric = wanted.width, wanted.numeric if wanted.decimal == "." else ()
        height = max(HEAD_ROWS, _CELLS_AT_ONCE // len(self.values[0]))
        for start in range(after, len(self.values), height):
            cells = list(zip(*self.values[start : start + height], strict=True))
            columns = {str(at): _column(column, at in numeric) for at, column in enumerate(cells[:width])}
            has_remarks = any(isinstance(cell, str) and cell.lstrip().startswith(COMMENT_MARKS) for cell in cells[0])
            if has_remarks or len(cells) < width or any(column.count(None) < len(column) for column in cells[width:]):
                yield to_block(self._rows(start, start + height), width)
            else:
                lines = pl.int_range(start + 1, start + 1 + len(cells[0]), eager=True)
                yield without_blank_rows(pl.DataFrame({"line": lines} | columns))


def _column(values: tuple[Any, ...], is_numeric: bool) -> pl.Series:
    if is_numeric and set(map(type, values)) <= {float, int, NoneType}:
        return pl.Series(values, dtype=pl.Float64)
    return pl.Series([_text(value) or None for value in values], dtype=pl.String)


def _text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, timedelta):
        return f"{value.total_seconds()} s"
    if isinstance(value, datetime):
        return value.date().isoformat()
    return plain(str(getattr(value, "value", value))).strip()  # an error cell has a `value`, such as #DIV/0!
