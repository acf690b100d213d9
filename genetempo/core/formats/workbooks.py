"""One worksheet of an Excel or OpenDocument workbook, as a `Grid`."""

import re
import zipfile
from datetime import datetime, timedelta
from typing import IO, Any

from genetempo.core.errors import InputError, examples
from genetempo.core.formats.grid import Grid, ListGrid, Row
from genetempo.core.formats.options import Limits
from genetempo.core.formats.source import ZIP, File, parsing, plain, zip_entries
from genetempo.core.journal import note

_CELL_COST = 4  # a worksheet is held whole, at four times the memory of a number for each cell


def read_worksheet(file: File) -> Grid:
    """The worksheet that the options name, else the first with a table, else the fullest."""
    from python_calamine import CalamineWorkbook

    wanted, sheets = file.options.worksheet, {}
    with file.seekable() as stream, parsing("a workbook"):
        if file.start.startswith(ZIP):
            _check_package(stream, file.limits)
        book = CalamineWorkbook.from_filelike(stream)
        if wanted and wanted not in book.sheet_names:
            message = (
                f"There is no worksheet {wanted!r}. Give the option worksheet one of {examples(book.sheet_names)}."
            )
            raise InputError("invalid_option", message)
        for name in [wanted] if wanted else book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            _check_span(sheet.total_height + 1, sheet.total_width + 1, file.limits)
            sheets[name] = _grid(file, sheet.to_python(skip_empty_area=False, preserve_errors=True))
            if sum(row.filled > 2 for row in sheets[name].content) > 2:
                break
        else:
            name = max(sheets, key=lambda name: sum(row.filled for row in sheets[name].content))
    if not wanted and (others := [other for other in book.sheet_names if other != name]):
        message = f"Worksheet {name!r} was read, not {examples(others)}. The option worksheet chooses another."
        note("worksheet_chosen", message)
    return sheets[name]


def _check_package(stream: IO[bytes], limits: Limits) -> None:
    """Two cells far apart make a tiny file that spans billions, so look at the span before loading it."""
    names = [entry.filename for entry in zip_entries(stream, limits)]
    if not any(name.startswith("xl/") or name == "content.xml" for name in names):
        raise InputError("wrong_format", "This is a zip archive. Unpack it, and give the files in it.")
    with zipfile.ZipFile(stream) as package:
        for name in (name for name in names if name.startswith("xl/worksheets/")):
            with package.open(name) as sheet:
                if span := re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"', sheet.read(4096)):
                    columns = sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(span[1])))
                    _check_span(int(span[2]), columns, limits)
    stream.seek(0)


def _check_span(rows: int, columns: int, limits: Limits) -> None:
    if rows * columns > (most := limits.max_cells // _CELL_COST):
        raise InputError(
            "too_large",
            f"A worksheet spans {rows:,} rows and {columns:,} columns, over {most:,} cells. "
            "Delete any stray cells far from the table, or export it as TSV.",
        )


def _grid(file: File, values: list[list[Any]]) -> ListGrid:
    used = [(line, row) for line, row in enumerate(values, 1) if row.count("") < len(row)]
    rows = [Row(line, [_text(value) for value in row]) for line, row in used]
    # Numbers that were stored as such have become text with a point, whatever the user's locale.
    decimal = "." if any(isinstance(value, float) and value % 1 for _, row in used for value in row) else None
    return ListGrid(file.name, file.options, file.limits, "xlsx", None, decimal, [row for row in rows if row.filled])


def _text(value: Any) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, timedelta):
        return f"{value.total_seconds()} s"
    if isinstance(value, datetime):
        return value.date().isoformat()
    return plain(str(getattr(value, "value", value))).strip()  # an error cell has a `value`, such as #DIV/0!
