"""Rows of cells, whatever they were stored in. Every tabular format is read through a `Grid`."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import polars as pl

from genetempo.core.errors import InputError, count
from genetempo.core.formats.options import Limits, ReadOptions
from genetempo.core.formats.ragged import Ragged
from genetempo.core.formats.source import suffix

HEAD_ROWS = 100
MOST_COLUMNS = 250_000
MOST_COMMENTS = 5000
COMMENT_MARKS = ("#", "!", "```")
BLOCK_CELLS = 500_000
NUMBERS = "numbers"


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith(COMMENT_MARKS)

    @property
    def is_remark(self) -> bool:
        """A comment that cannot be a row of a table."""
        return self.is_comment and self.filled == 1

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Columns(NamedTuple):
    """What a reader wants of a table's columns, by their positions."""

    width: int
    numeric: Collection[int] = ()
    """These may come as numbers where that is faster, or in order as one array `NUMBERS`."""
    decimal: str | None = "."
    """Their decimal mark. Without one, only whole numbers may come as numbers."""
    unused: Collection[int] = ()
    """These may be left out."""


@dataclass
class Grid(ABC):
    name: str
    options: ReadOptions
    limits: Limits
    container: str = "table"
    """What to call the format if it is a plain table: `xlsx`, `parquet`, ..."""
    separator: str | None = None
    decimal: str | None = None
    """The decimal mark, if the container fixes it."""

    @property
    def suffix(self) -> str:
        return suffix(self.name)

    def guess_rows(self) -> int:
        """About how many rows there are, where that can be told without reading them."""
        return 0

    @abstractmethod
    def rows(self) -> Iterator[Row]:
        """Every row that holds something, its cells trimmed. Rows may differ in length."""

    @cached_property
    def head(self) -> list[Row]:
        """The first rows, from which the layout is worked out."""
        head, plain, cells = [], 0, 0
        for row in islice(self.rows(), MOST_COMMENTS):
            if len(row.cells) > MOST_COLUMNS:
                raise InputError("too_large", f"Line {row.line} has over {MOST_COLUMNS:,} cells. Split the data.")
            head.append(row)
            plain += not row.is_comment
            cells += len(row.cells)
            if plain >= HEAD_ROWS or (plain >= 10 and cells > BLOCK_CELLS) or cells > 10 * BLOCK_CELLS:
                break
        if not head:
            raise InputError("no_values", "The file is empty. Export it again.")
        return head

    def blocks(self, after: int, columns: Columns) -> Iterator[pl.DataFrame]:
        """The rows below line `after`: `line`, then the columns "0", "1", ... as text, null where empty."""
        rows = (row for row in self.rows() if row.line > after)
        while block := list(islice(rows, max(1, BLOCK_CELLS // columns.width))):
            yield to_block(block, columns.width)

    def ragged(self) -> Ragged:
        """All of `rows`, for formats whose rows differ in length."""
        return to_ragged(list(self.rows()))


def to_ragged(rows: Sequence[Row]) -> Ragged:
    lines, widths = np.array([row.line for row in rows], int), np.array([len(row.cells) for row in rows], int)
    return Ragged.of(lines, widths, pl.Series(list(chain.from_iterable(row.cells for row in rows)), dtype=pl.String))


def to_block(rows: Iterable[Row], width: int) -> pl.DataFrame:
    """Rows as a frame. Each must have `width` cells, not counting empty ones at its end."""
    lines, cells = [], []
    for row in rows:
        if row.is_remark and (width > 1 or row.cells[0].startswith(("# ", "```"))):
            continue
        if len(row.cells) < width or any(row.cells[width:]):
            raise InputError(
                "wrong_number_of_cells",
                f"Line {row.line} has {count(len(row.cells), 'cell')} where the table has {width}. Mend or remove it; "
                "a missing value needs an empty cell or NA, and text that holds the separator needs quotes.",
                lines=[row.line],
            )
        lines.append(row.line)
        cells += row.cells[:width]
    flat = pl.Series(cells, dtype=pl.String).replace("", None)
    columns = (flat.gather_every(width, column).alias(str(column)) for column in range(width))
    return pl.DataFrame([pl.Series("line", lines, pl.Int64), *columns])


@dataclass
class ListGrid(Grid):
    """Rows that are in memory already, such as those of a table that was turned."""

    content: Sequence[Row] = ()

    def rows(self) -> Iterator[Row]:
        return iter(self.content)


class FrameGrid(Grid):
    """Typed columns under their names, which count as line 1."""

    def __init__(self, name: str, options: ReadOptions, limits: Limits, container: str, frame: pl.DataFrame) -> None:
        super().__init__(
            name, options, limits, container, decimal="." if any(t.is_float() for t in frame.dtypes) else None
        )
        limits.check("max_cells", frame.height * frame.width)
        if odd := [
            name for name, dtype in frame.schema.items() if dtype.is_nested() or dtype in (pl.Object, pl.Binary)
        ]:
            raise InputError("invalid_data", f"Column {odd[0]!r} holds neither text nor numbers. Remove it.")
        self.frame = frame.with_columns(pl.selectors.duration().dt.total_seconds().cast(pl.String) + " s")

    def guess_rows(self) -> int:
        return self.frame.height

    def rows(self) -> Iterator[Row]:
        if self.frame.width:
            yield Row(1, [name.strip() for name in self.frame.columns])
        for block in self._slices(HEAD_ROWS, 1, ()):
            for line, *cells in block.iter_rows():
                yield Row(line, [cell or "" for cell in cells])

    def blocks(self, after: int, columns: Columns) -> Iterator[pl.DataFrame]:
        if not after:
            yield to_block(self.head[:1], columns.width)
        numeric = columns.numeric if columns.decimal == "." else ()
        yield from self._slices(max(1, 10 * BLOCK_CELLS // columns.width), max(after, 1), numeric)

    def _slices(self, height: int, after: int, numeric: Collection[int]) -> Iterator[pl.DataFrame]:
        frame, texts = self.frame.clone(), defaultdict(list)
        frame.columns = list(map(str, range(frame.width)))
        for at, dtype in enumerate(frame.dtypes):
            if at not in numeric or not (dtype.is_float() or dtype.is_integer()):
                texts[dtype].append(str(at))
        for first in range(after - 1, frame.height, height):
            block = frame.slice(first, height)
            for dtype, names in texts.items():
                # End to end, since polars pays for each column that it converts.
                cells = _as_text(pl.concat(block[names].get_columns(), rechunk=True), dtype)
                size = len(block)
                block = block.with_columns(cells.slice(at * size, size).alias(name) for at, name in enumerate(names))
            yield without_blank_rows(block.insert_column(0, pl.Series("line", np.arange(len(block)) + first + 2)))


def _as_text(cells: pl.Series, dtype: pl.DataType) -> pl.Series:
    text = pl.first().cast(pl.String)
    # pandas stores whole numbers as floats once one is missing; an id must not gain ".0".
    text = text.str.strip_suffix(".0").str.strip_suffix("NaN") if dtype.is_float() else text
    return cells.to_frame().select(trimmed(text)).to_series()


def trimmed(cells: pl.Expr) -> pl.Expr:
    """Without spaces around them, and null if nothing else is there."""
    cells = cells.str.strip_chars()
    return pl.when(cells != "").then(cells)


def without_blank_rows(block: pl.DataFrame) -> pl.DataFrame:
    if not block["0"].has_nulls():
        return block
    return block.filter(pl.any_horizontal(pl.exclude("line").is_not_null()))
