"""Delimited text. Polars reads a regular block at full speed; `csv` reads any other, and knows its lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain, islice
from unicodedata import normalize

import polars as pl

from genetempo.core.errors import InputError
from genetempo.core.formats.grid import COMMENT_MARKS, MOST_COMMENTS, Grid, Row, to_block, without_blank_rows
from genetempo.core.formats.source import File

FORMULA = r"'*[=+\-@\t\r]"
"""How a cell starts that a spreadsheet would run. CSV writers put an apostrophe before it."""
_NEUTRALISED = re.compile(f"^'({FORMULA})")
_QUOTED = re.compile(r'"[^"]*"')
_SNIFFED_LINES = 50


class TextGrid(Grid):
    separator: str

    def __init__(self, file: File, separator: str | None = None) -> None:
        super().__init__(file.name, file.options, file.limits)
        self.file = file
        with file.text() as text:
            lines = (line for line in islice(text, MOST_COMMENTS) if line.strip())
            plain = (line for line in lines if not line.lstrip('"').startswith(COMMENT_MARKS))
            self.separator = separator or _sniff([line[:20_000] for line in islice(plain, _SNIFFED_LINES)])

    def rows(self) -> Iterator[Row]:
        with self.file.text() as text:
            cells = 0
            for row in self._split(text, text, 1):
                self.limits.check("max_cells", cells := cells + len(row.cells))
                yield row

    def blocks(self, after: int, width: int, numeric: Collection[int] = ()) -> Iterator[pl.DataFrame]:
        with self.file.text() as text:
            for _ in islice(text, max(after - 1, 0)):
                pass
            if after:
                next(self._split(text, text, after))  # a quoted cell may carry this row over several lines
            while (first := text.line + 1) and (block := text.block()):
                self.limits.check("max_cells", (text.line - after) * width)
                lines = pl.int_range(first, text.line + 1, eager=True).alias("line")
                frame = self._regular(block, lines, width, numeric)
                if frame is None and numeric:
                    numeric = ()  # a file that spells out a missing value will do so again
                    frame = self._regular(block, lines, width, numeric, untrimmed=True)
                if frame is None:
                    own = io.StringIO(block)
                    frame = to_block(self._split(own, chain(own, text), first), width)
                yield frame

    def _regular(
        self, block: str, lines: pl.Series, width: int, numeric: Collection[int], untrimmed: bool = False
    ) -> pl.DataFrame | None:
        """The block as a frame, if each of its lines is plainly one row of `width` cells."""
        if width == 1 or (self.separator == " " and "  " in block):
            return None
        if '"' in block and (block.count('"') % 2 or f'{self.separator} "' in block):
            return None
        schema = {str(column): pl.Float64 if column in numeric else pl.String for column in range(width)}
        try:
            frame = pl.read_csv(block.encode(), has_header=False, separator=self.separator, schema=schema)
        except pl.exceptions.PolarsError:
            return None
        if len(frame) != len(lines):
            return None
        if (last := frame[str(width - 1)]).has_nulls():  # polars pads a short row without a word
            texts = block.split("\n")
            suspects = (self._split(iter([texts[at]]), iter(()), 0) for at in last.is_null().arg_true())
            if any(len(row.cells) < width or row.is_remark for rows in suspects for row in rows):
                return None
        if not untrimmed or " " in block or "'" in block or '""' in block or not block.isascii():
            cells = pl.col(pl.String).str.strip_chars()
            cells = cells if block.isascii() else cells.str.normalize("NFC")
            cells = cells.str.replace(_NEUTRALISED.pattern, "$1") if self.separator == "," else cells
            frame = frame.with_columns(cells.replace("", None))
        return without_blank_rows(frame.insert_column(0, lines))

    def _split(self, lines: Iterator[str], further: Iterator[str], number: int) -> Iterator[Row]:
        """The rows that start in `lines`. A quoted cell may run on into `further`."""
        for line in lines:
            spanned = 1
            if '"' not in line or line.startswith("# "):
                cells = line.split() if self.separator == " " else line.split(self.separator)
            else:
                cells, spanned = self._unquote(line, further, number)
            cells = [cell.strip() for cell in cells]
            if spanned > 1 or not line.isascii():
                cells = [normalize("NFC", cell) for cell in cells]
            if self.separator == "," and "'" in line:
                cells = [_NEUTRALISED.sub(r"\1", cell) for cell in cells]
            if any(cells):
                yield Row(number, cells)
            number += spanned

    def _unquote(self, line: str, further: Iterator[str], number: int) -> tuple[list[str], int]:
        trimmed = line.strip() if self.separator == " " else line
        trimmed = re.sub(r'" +$', '"', trimmed)
        reader = csv.reader(chain([trimmed], further), delimiter=self.separator, skipinitialspace=True, strict=True)
        try:
            return next(reader), reader.line_num
        except csv.Error:
            if reader.line_num == 1:  # as in `"housekeeping" gene`: the quotes are part of the text
                return line.split(self.separator), 1
            message = f'A quote (") opens on line {number} and does not close. Remove it, or close it.'
            raise InputError("unclosed_quote", message, lines=[number]) from None


def _sniff(lines: list[str]) -> str:
    """A tab if most lines have one, else whichever of `;` and `,` splits them more evenly, else spaces."""
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\n?', lines[0])) and declared[1] in "\t;,|":
        return declared[1]
    lines = [_QUOTED.sub("x", line).strip(" \n") for line in lines]

    def is_common(separator: str) -> bool:
        # Titles stand above a table, so its last lines speak for it too.
        return any(2 * sum(separator in line for line in part) > len(part) for part in (lines, lines[-3:]))

    def evenness(separator: str) -> int:
        return max(Counter(line.count(separator) for line in lines if separator in line).values())

    if is_common("\t"):
        return "\t"
    if marks := [mark for mark in ";," if is_common(mark)]:
        return max(marks, key=evenness)
    return " " if is_common(" ") and not any("\t" in line for line in lines) else "\t"
