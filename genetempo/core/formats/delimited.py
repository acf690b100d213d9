"""Delimited text. Polars reads a regular block at full speed; `csv` reads any other, and knows its lines."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from statistics import fmean
from typing import NamedTuple

import numpy as np
import polars as pl

from genetempo.core.errors import InputError
from genetempo.core.formats.ahead import map_ahead
from genetempo.core.formats.grid import (
    COMMENT_MARKS,
    MOST_COMMENTS,
    NUMBERS,
    Columns,
    Grid,
    Row,
    to_block,
    to_ragged,
    trimmed,
    without_blank_rows,
)
from genetempo.core.formats.numbers import bare_numbers, is_missing
from genetempo.core.formats.ragged import Ragged
from genetempo.core.formats.source import File, Text, occurrences

FORMULA = r"'*[=+\-@\t\r]"
"""How a cell starts that a spreadsheet would run. CSV writers put an apostrophe before it."""
_NEUTRALISED = re.compile(f"^'({FORMULA})")
_QUOTED = re.compile(r'"[^"]*"')
_SNIFFED_LINES = 50
_LINES_OF_A_CELL = 50
_MANY_COLUMNS = 4000


class TextGrid(Grid):
    separator: str

    def __init__(self, file: File, separator: str | None = None) -> None:
        super().__init__(file.name, file.options, file.limits)
        self.file = file
        with file.text() as text:
            lines = (line for line in islice(text.remaining(), MOST_COMMENTS) if line.strip())
            plain = (line for line in lines if not line.lstrip('"').startswith(COMMENT_MARKS))
            self.separator = separator or _sniff([line[:20_000] for line in islice(plain, _SNIFFED_LINES)])

    def guess_rows(self) -> int:
        length = fmean(len("".join(row.cells)) + len(row.cells) for row in self.head[-50:])
        return int(1.1 * self.file.path.stat().st_size / length)

    def rows(self) -> Iterator[Row]:
        with self.file.text() as text:
            cells = 0
            for row in self.split(text.remaining(), 1):
                self.limits.check("max_cells", cells := cells + len(row.cells))
                yield row

    def blocks(self, after: int, columns: Columns) -> Iterator[pl.DataFrame]:
        with self.file.text() as text:
            deque(islice(text, max(after - 1, 0)), maxlen=0)
            if after:
                next(self.split(text, after))  # a quoted cell may carry this row over several lines
            yield from map_ahead(_BlockParser(self, columns).parse, _text_blocks(text, columns.width))

    def ragged(self) -> Ragged:
        parts, cells = [to_ragged([])], 0
        with self.file.text() as text:
            for part in map_ahead(self._ragged, _text_blocks(text, 1)):
                self.limits.check("max_cells", cells := cells + len(part.text))
                parts.append(part)
        return Ragged.joined(parts)

    def _ragged(self, block: "_Block") -> Ragged:
        if b'"' in block.content:
            return to_ragged(list(self.split_block(block)))
        lines = pl.read_lines(block.content).to_series()
        rows = lines.str.extract_all(r"\S+") if self.separator == " " else lines.str.split(self.separator)
        cells = rows.explode(empty_as_null=False).to_frame()
        return Ragged.of(np.asarray(block.lines), rows.list.len().to_numpy(), self.tidied(cells, block).to_series())

    def tidied(self, frame: pl.DataFrame, block: "_Block") -> pl.DataFrame:
        """The cells that polars found in a block, with their text as `split` gives it."""
        if _may_need_trimming(block.content, self.separator):
            frame = frame.with_columns(trimmed(pl.col(pl.String)))
        if self.separator == "," and b"'" in block.content:
            frame = frame.with_columns(pl.col(pl.String).str.replace(_NEUTRALISED.pattern, "$1"))
        return frame

    def split_block(self, block: "_Block") -> Iterator[Row]:
        return self.split(io.StringIO(block.content.decode()), block.lines.start)

    def split(self, lines: Iterator[str], number: int) -> Iterator[Row]:
        """The rows in `lines`, of which the first is line `number`."""
        for line in lines:
            spanned = 1
            if '"' not in line or line.startswith("# "):
                cells = line.split() if self.separator == " " else line.split(self.separator)
            else:
                cells, spanned = self._unquote(line, lines, number)
            cells = list(map(str.strip, cells))
            if self.separator == "," and "'" in line:
                cells = [_NEUTRALISED.sub(r"\1", cell) for cell in cells]
            if any(cells):
                yield Row(number, cells)
            number += spanned

    def _unquote(self, line: str, further: Iterator[str], number: int) -> tuple[list[str], int]:
        first = re.sub(r'" +$', '"', line.strip() if self.separator == " " else line)
        reader = csv.reader(chain([first], further), delimiter=self.separator, skipinitialspace=True, strict=True)
        try:
            return next(reader), reader.line_num
        except csv.Error:
            if reader.line_num == 1:  # as in `"housekeeping" gene`: the quotes are part of the text
                return line.split(self.separator), 1
            message = f'A quote (") opens on line {number} and does not close. Remove it, or close it.'
            raise InputError("unclosed_quote", message, lines=[number]) from None


class _Block(NamedTuple):
    lines: range
    content: bytes


def _text_blocks(text: Text, width: int) -> Iterator[_Block]:
    """Blocks of whole rows. Polars pays for each column, so wider tables get more."""
    size, above = min(max(width * 30_000, 1 << 20), 32 << 20), text.line
    while (first := text.line + 1) and (block := text.block(size)):
        text.limits.check("max_cells", (text.line - above) * width)
        quotes, rest = occurrences(block, '"') if b'"' in block else 0, ""
        for _ in range(_LINES_OF_A_CELL):
            if (quotes + rest.count('"')) % 2 == 0:
                break
            rest += next(text, "")
        block += rest.encode()
        last = block.rfind(b"\n", 0, -1) + 1
        if last and block.startswith((b"#", b"!"), last) and b'"' not in block[last:]:
            yield _Block(range(first, text.line), block[:last])  # a closing remark would make the whole block irregular
            first, block = text.line, block[last:]
        yield _Block(range(first, text.line + 1), block)


class _BlockParser:
    """Tries the fastest type for the numeric columns first. A type that failed once is not tried again."""

    def __init__(self, grid: TextGrid, columns: Columns) -> None:
        self.grid, self.separator = grid, grid.separator.encode()
        self.width, self.numeric, self.decimal, self.unused = columns
        first = list(islice(self.numeric, 200))
        cells = set(chain.from_iterable(map(row.cell, first) for row in grid.head[-20:]))
        missing = min((cell for cell in cells if cell and is_missing(cell)), default=None)
        types: list[type[pl.DataType]] = [] if self.decimal and self.decimal in "".join(cells) else [pl.Int32]
        # Polars cannot tell a decimal comma from one that separates.
        types += [pl.Float64] if self.decimal not in (None, grid.separator) else []
        typed = [(dtype, spelt) for dtype in types for spelt in dict.fromkeys((missing, missing or "NA"))]
        self.attempts = [*(typed if self.numeric else ()), (pl.String, None)]
        self.first_attempt = 0

    def parse(self, block: _Block) -> pl.DataFrame:
        lines, content = block
        if len(self.numeric) > _MANY_COLUMNS and (wide := self._wide(content, lines)) is not None:
            return wide
        frame = self._regular(content) if self._may_be_regular(content) else None
        if frame is None or len(frame) != len(lines) or self._has_short_row(content, frame):
            return to_block(self.grid.split_block(block), self.width)
        if self.unused and not frame["0"].has_nulls():  # else they tell which rows are blank
            frame = frame.drop(map(str, self.unused))
        frame = self.grid.tidied(frame, block)
        return without_blank_rows(frame.insert_column(0, pl.Series("line", np.arange(lines.start, lines.stop))))

    def _wide(self, block: bytes, lines: range) -> pl.DataFrame | None:
        """With a column for each gene, it is faster to convert all cells as one. None unless the rows are plain."""
        if self.separator == b" " or self.decimal != "." or any(mark in block for mark in b"\"'#!`"):
            return None
        rows = pl.read_lines(block).to_series().str.split(self.grid.separator)
        if len(rows) != len(lines) or (rows.list.len() != self.width).any():
            return None
        cells, is_numeric = rows.explode(), np.isin(np.arange(self.width), list(self.numeric))
        numbers = bare_numbers(cells.filter(np.tile(is_numeric, len(rows))))
        texts = pl.DataFrame(
            {str(at): cells.gather_every(self.width, at) for at in np.flatnonzero(~is_numeric).tolist()}
        )
        if numbers is None:
            return None
        matrix = numbers.to_numpy().reshape(len(rows), -1)
        if np.isnan(matrix).all(axis=1).any():  # perhaps an empty row
            return None
        return pl.DataFrame({"line": np.asarray(lines), NUMBERS: matrix}).hstack(texts.select(trimmed(pl.all())))

    def _may_be_regular(self, block: bytes) -> bool:
        if self.width == 1 or (self.separator == b" " and b"  " in block):
            return False
        return b'"' not in block or not (
            occurrences(block, '"') % 2 or (b" " in block and self.separator + b' "' in block)
        )

    def _regular(self, block: bytes) -> pl.DataFrame | None:
        for attempt in range(self.first_attempt, len(self.attempts)):
            dtype, missing = self.attempts[attempt]
            with suppress(pl.exceptions.PolarsError):
                frame = pl.scan_csv(
                    block,
                    has_header=False,
                    separator=self.grid.separator,
                    quote_char='"' if b'"' in block else None,  # looking for quotes costs a sixth of the time
                    schema={str(at): dtype if at in self.numeric else pl.String for at in range(self.width)},
                    null_values={str(at): missing for at in self.numeric} if missing else None,  # NA is also a gene
                    decimal_comma=(has_commas := dtype == pl.Float64 and self.decimal == ","),
                ).collect(engine="in-memory")
                # Among decimal commas a point marks thousands, but polars takes it for a decimal mark too.
                if not (has_commas and _outside_text(".", block, frame)):
                    self.first_attempt = attempt
                    return frame
        return None

    def _has_short_row(self, block: bytes, frame: pl.DataFrame) -> bool:
        """Polars pads one without a word, so look at each row that ends in a missing value."""
        if not (last := frame[str(self.width - 1)]).has_nulls():
            return False
        separator = self.grid.separator
        separators = _outside_text(separator, block, frame) if b'"' in block else occurrences(block, separator)
        if separators == len(frame) * (self.width - 1) and not any(mark in block for mark in b"#!`"):
            return False
        suspects = pl.read_lines(block).to_series().filter(last.is_null())
        suspects = suspects.filter(suspects.str.strip_chars() != "")
        cells = suspects.str.replace_all(_QUOTED.pattern, "").str.count_matches(self.grid.separator, literal=True) + 1
        return (cells < self.width).any() or suspects.str.head(3).str.contains_any(list(COMMENT_MARKS)).any()


def _may_need_trimming(block: bytes, separator: str) -> bool:
    """To look costs far less than to trim, and most spaces are within cells."""
    if b'"' in block or (separator != "\t" and b"\t" in block) or not block.isascii():
        return True
    if separator == " " or b" " not in block:
        return False
    codes = np.frombuffer(block, np.uint8)
    spaces, ends = codes == ord(" "), (codes == ord(separator)) | (codes == ord("\n"))
    return bool(spaces[0] or (spaces[1:] & ends[:-1]).any() or (spaces[:-1] & ends[1:]).any())


def _outside_text(character: str, block: bytes, frame: pl.DataFrame) -> int:
    """How often a character stands in a block, but in none of the text cells that were read from it."""
    if character.encode() not in block:
        return 0
    inside = frame.select(pl.col(pl.String).str.count_matches(character, literal=True).sum())
    return occurrences(block, character) - sum(column[0] for column in inside)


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
