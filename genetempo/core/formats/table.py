"""The one table reader: find the header in a grid, then give the columns below it as text or numbers."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import compress
from statistics import median_high

import numpy as np
import polars as pl

from genetempo.core.errors import InputError, examples
from genetempo.core.formats.grid import NUMBERS, Columns, FrameGrid, Grid, Row
from genetempo.core.formats.numbers import Numerals, is_number
from genetempo.core.journal import note

TOTAL = r"(?i)^((grand|column) )?(totals?|sum|summe|gesamt):?$"
_WORD, _HUMP, _LETTER = re.compile(r"[^\W_]+"), re.compile(r"(?<=[a-z])(?=[A-Z])"), re.compile(r"[^\W\d]")


def words(name: str) -> str:
    """A column's name without its styling: `Gene.ID`, `gene_id` and `#GeneID` are all `gene id`."""
    return " ".join(_WORD.findall(_HUMP.sub(" ", name).lower()))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern.replace(" ", " ?"))


def is_called(name: str, pattern: str) -> bool:
    """Whether the words of `name` are `pattern`, in which a space is optional."""
    return _compiled(pattern).fullmatch(words(name)) is not None


@dataclass(frozen=True)
class Table:
    grid: Grid
    names: dict[int, str]
    """The name of each column that has a name or content, by its position."""
    after: int
    """The line of the header, or of whatever else stands above the first row; 0 if nothing does."""
    sample: list[Row]
    """The first rows."""
    above: Sequence[Row] = ()

    @classmethod
    def find(cls, grid: Grid, *known: str) -> "Table":
        """The table in `grid`. `known` are patterns for the names of columns that it may have."""
        return cls.under(grid, grid.head, 0 if isinstance(grid, FrameGrid) else _header_position(grid.head, known))

    @classmethod
    def under(cls, grid: Grid, rows: list[Row], position: int) -> "Table":
        """The table whose header is `rows[position]`."""
        header, sample = rows[position], [row for row in rows[position + 1 :] if not row.is_remark]
        names = header.cells
        if _lacks_corner(header, sample):
            names = ["", *names]
        elif names[0].startswith("#") and len(names[0]) > 1:
            names = [names[0].lstrip("# "), *names[1:]]
        used = {at: name for at, name in enumerate(names) if name or any(row.cell(at) for row in sample)}
        return cls(grid, used, header.line, sample, rows[:position])

    def without_header(self) -> "Table":
        """The same table, if what was taken for its header is its first row."""
        first = next(row for row in self.grid.head if row.line == self.after)
        after = self.above[-1].line if self.above else 0
        return replace(self, names=dict.fromkeys(self.names, ""), after=after, sample=[first, *self.sample])

    def skip(self, rows: int) -> "Table":
        """The table below its first rows."""
        return replace(self, after=self.sample[rows - 1].line, sample=self.sample[rows:], above=()) if rows else self

    def column(self, *patterns: str, besides: Sequence[int | None] = ()) -> int | None:
        """The first column called by the first pattern that calls any."""
        found = (at for pattern in patterns for at in self.columns(pattern) if at not in besides)
        return next(found, None)

    def columns(self, pattern: str) -> list[int]:
        return list(compress(self.names, map(_compiled(pattern).fullmatch, self._words)))

    @cached_property
    def _words(self) -> list[str]:
        # A table may have a column for each gene, whose ids are mostly one word already.
        return [name.lower() if name.isalnum() and name.isupper() else words(name) for name in self.names.values()]

    def named(self, name: str) -> int:
        """The column that an option names."""
        for at, own in sorted(self.names.items(), key=lambda item: item[1] != name):
            if words(own) == words(name):
                return at
        message = f"There is no column {name!r}. Choose among {examples(list(self.names.values()), 12)}."
        raise InputError("missing_column", message)

    def require(self, what: str, *patterns: str, besides: Sequence[int | None] = ()) -> int:
        if (at := self.column(*patterns, besides=besides)) is None:
            message = f"No column of {examples(list(self.names.values()), 8)} is called {what}. Add or rename one."
            raise InputError("missing_column", message, lines=[self.after])
        return at

    def cells(self, column: int) -> list[str]:
        """The first cells of a column."""
        return [cells[column] if column < len(cells) else "" for _, cells in self.sample]

    def unique_names(self, columns: Sequence[int]) -> list[str]:
        """Names for these columns that a frame can take."""
        names = [self.names[at] or f"column_{at + 1}" for at in columns]
        seen = Counter(names)
        return [f"{name}_{at + 1}" if seen[name] > 1 else name for at, name in zip(columns, names, strict=True)]

    def pick(self, text: pl.DataFrame, columns: Sequence[int]) -> pl.DataFrame:
        """These columns of what `read` gave, under their own names."""
        return pl.DataFrame({name: text[str(at)] for at, name in zip(columns, self.unique_names(columns), strict=True)})

    def text(self, **columns: int | None) -> pl.DataFrame:
        """`line`, and these columns under their keywords; one that is None is all null."""
        text = self.read([at for at in dict.fromkeys(columns.values()) if at is not None])[0]
        chosen = {name: pl.lit(None, pl.String) if at is None else pl.col(str(at)) for name, at in columns.items()}
        return text.select("line", **chosen)

    def read(self, text: Sequence[int], numbers: Sequence[int] = ()) -> tuple[pl.DataFrame, np.ndarray]:
        """`line` and the `text` columns, named by their positions; and the `numbers` columns as a matrix."""
        numerals = Numerals(self.grid, [cell for at in numbers[:20] for cell in self.cells(at)])
        names = [self.names[at] for at in numbers]
        frames = [pl.DataFrame(schema={"line": pl.Int64} | {str(at): pl.String for at in text})]
        # Beyond the guess it grows in place, so it is never in memory twice.
        rows = min(self.grid.guess_rows(), self.grid.limits.max_cells // (len(numbers) + 1))
        values, done = np.empty((rows, len(numbers))), 0
        numeric = set(numbers) if list(numbers) == sorted(set(numbers) - set(text)) else set()
        unused = set(self.names) - {0, *text, *numbers}
        for block in self._blocks(Columns(max(self.names) + 1, numeric, numerals.plain_mark, unused)):
            frames.append(block[["line", *map(str, text)]])
            values.resize((max(len(values), done + len(block)), len(numbers)), refcheck=False)
            if NUMBERS in block:
                values[done : done + len(block)] = block[NUMBERS].to_numpy()
            elif numbers:
                values[done : done + len(block)] = numerals.parse(block[list(map(str, numbers))], block["line"], names)
            done += len(block)
        values.resize((done, len(numbers)), refcheck=False)
        return pl.concat(frames, rechunk=True), values

    def _blocks(self, columns: Columns) -> Iterator[pl.DataFrame]:
        note_skipped(self.grid, self.above)
        for block in self.grid.blocks(self.after, columns):
            for at in set(range(columns.width)) - set(self.names):
                if len(lines := block["line"].filter(block[str(at)].is_not_null())):
                    message = f"Column {at + 1} has no name, but line {lines[0]} has a value in it. Name or clear it."
                    raise InputError("unnamed_column", message, lines=lines)
            yield block


def note_skipped(grid: Grid, rows: Sequence[Row]) -> None:
    if titles := [row for row in rows if not row.is_comment]:
        texts = examples([" ".join(filter(None, row.cells)) for row in titles], 3)
        note("title_rows_skipped", f"Rows above the data in {grid.name} were skipped: {texts}.", lines=dict(titles))


def without_total(frame: pl.DataFrame, column: str) -> pl.DataFrame:
    """Without the row of totals that ends many a spreadsheet."""
    if len(frame) > 1 and re.match(TOTAL, label := frame[column][-1] or ""):
        note("summary_rows_dropped", f"The last row, {label!r}, was dropped.", lines=frame["line"][-1:])
        return frame.head(-1)
    return frame


def _header_position(rows: list[Row], known: Sequence[str]) -> int:
    """The first row that spans the table, unless it only groups the names in the next."""
    body = [row for row in rows if not row.is_comment] or rows
    typical = median_high(row.filled for row in body[len(body) // 2 :])
    least = max(min(2, typical), 0.5 * typical + 0.25)

    def score(row: Row) -> int:
        names = list(map(words, filter(_LETTER.search, row.cells[:40])))
        return sum(any(map(_compiled(pattern).fullmatch, names)) for pattern in known)

    def is_header(at: int) -> bool:
        row, below = rows[at], rows[at + 1 : at + 2]
        corner = len(row.cells) == 2 == typical and not row.cells[0]  # R leaves it empty
        if row.filled + corner < least or row.cells[0].endswith(":") or row.cells[0].startswith(("sep=", "!", "##")):
            return False
        if not below:
            return True
        if row.is_comment:
            same_width = row.filled >= below[0].filled and len(row.cells) == len(below[0].cells)
            below_is_data = any(map(is_number, below[0].cells)) and not score(below[0])
            return same_width and not below[0].is_comment and (below_is_data or score(row) > score(below[0]))
        if score(below[0]) > max(1, score(row)):
            return False
        groups = len(set(row.cells) - {""}) + corner < min(typical - 1, len(set(below[0].cells) - {""}))
        return score(row) > 1 or not groups or (any(map(is_number, below[0].cells)) and not score(below[0]))

    first = next((at for at in range(len(rows)) if is_header(at)), rows.index(body[0]))
    # Lines of `key, value` above a narrow table span it too; a gap, or names that are known, set the header apart.
    for at in range(first + 1, min(first + 30, len(rows)) if known and score(rows[first]) < 2 else 0):
        needed = score(rows[first]) + 1 if rows[at].line > rows[at - 1].line + 1 else 2
        if score(rows[at]) >= needed and is_header(at):
            return at
    return first


def _lacks_corner(header: Row, sample: list[Row]) -> bool:
    """R's `write.table` leaves out the cell above the row names."""
    longer = [row for row in sample if len(row.cells) == len(header.cells) + 1]
    if 2 * len(longer) <= len(sample):
        return False
    named = max(at for at, cell in enumerate(header.cells) if cell) + 1
    return any(any(row.cells[named:]) for row in longer)
