"""Rows of any length, as in GMT, GMX and SIF, with their cells end to end."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl


@dataclass(frozen=True)
class Ragged:
    """Only cells that hold something are kept, row after row."""

    lines: np.ndarray
    filled: np.ndarray
    """How many cells each row has."""
    columns: np.ndarray
    """The position of each cell in its row."""
    text: pl.Series

    @classmethod
    def of(cls, lines: np.ndarray, widths: np.ndarray, cells: pl.Series) -> "Ragged":
        """From rows of `widths` cells, of which any may be empty or null."""
        starts = (np.cumsum(widths) - widths).astype(np.int32)
        columns = np.arange(len(cells), dtype=np.int32) - np.repeat(starts, widths)
        rows = cls(lines, widths.astype(np.int64), columns, cells).keep_cells((cells != "").fill_null(False).to_numpy())
        return rows.keep(rows.filled > 0)

    @classmethod
    def joined(cls, parts: Sequence["Ragged"]) -> "Ragged":
        return cls(
            np.concatenate([part.lines for part in parts]),
            np.concatenate([part.filled for part in parts]),
            np.concatenate([part.columns for part in parts]),
            pl.concat([part.text for part in parts], rechunk=True),
        )

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def rows(self) -> np.ndarray:
        """The row of each cell."""
        return np.repeat(np.arange(len(self), dtype=np.uint32), self.filled)

    def column(self, at: int) -> pl.Series:
        """Each row's cell at this position, or null."""
        found = self.keep_cells(self.columns == at)
        return found.text.gather(pl.Series(np.cumsum(found.filled) - 1).set(pl.Series(found.filled == 0), None))

    def keep(self, rows: np.ndarray) -> "Ragged":
        """The rows that are true in `rows`."""
        if rows.all():
            return self
        cells = np.repeat(rows, self.filled)
        return Ragged(self.lines[rows], self.filled[rows], self.columns[cells], self.text.filter(cells))

    def keep_cells(self, cells: np.ndarray) -> "Ragged":
        """The same rows, with only the cells that are true in `cells`."""
        if cells.all():
            return self
        kept = np.flatnonzero(cells)
        filled = np.diff(np.searchsorted(kept, np.cumsum(self.filled)), prepend=0)
        return Ragged(self.lines, filled, self.columns[kept], self.text.filter(cells))

    def start_with(self, *marks: str) -> np.ndarray:
        """Whether each row's first cell starts with one of these."""
        firsts = np.cumsum(self.filled) - self.filled
        cells = self.text[firsts]
        is_marked = np.logical_or.reduce([cells.str.starts_with(mark).to_numpy() for mark in marks])
        return is_marked & (self.columns[firsts] == 0)
