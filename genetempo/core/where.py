"""Clauses such as `condition=wt,mut` and `p_adj<=0.05`, which pick rows of a table. They are never run as code."""

import operator
import re
from dataclasses import dataclass

import polars as pl

from genetempo.core.errors import InputError, clip, examples

_CLAUSE = re.compile(r"([^=!<>]+)(==?|!=|<=|>=|<|>)(.*)", re.DOTALL)
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True)
class Clause:
    column: pl.Series
    comparison: str
    text: str

    @classmethod
    def parse(cls, frame: pl.DataFrame, clause: str) -> "Clause":
        if (parsed := _CLAUSE.fullmatch(clause)) is None:
            raise _refusal(f"{clip(clause)!r} is not a clause. Write a column, a comparison and a value: time>=0.")
        name, comparison, text = (part.strip() for part in parsed.groups())
        if name not in frame.columns:
            raise _refusal(f"There is no column {clip(name)!r}. The columns are: {examples(frame.columns, 12)}.")
        column = frame[name]
        if column.dtype == pl.Boolean and not set((text := text.lower()).split(",")) <= {"true", "false", ""}:
            raise _refusal(f"{name} is true or false, not {clip(text)!r}.")
        return cls(column if column.dtype.is_numeric() else column.cast(pl.String), comparison, text)

    @property
    def values(self) -> list[str]:
        """What = and != compare with: the text between commas, unless a cell holds all of it."""
        if self.comparison in _ORDERINGS:
            return []
        whole = self.column.dtype == pl.String and self.text in self.column
        return [self.text] if whole else [value.strip() for value in self.text.split(",")]

    def equals(self, value: str) -> pl.Series:
        if not value:
            return self.column.is_null()
        if self.column.dtype.is_float():  # 20 min is typed as 0.333333 h
            return ((self.column - self._number(value)).abs() <= 1e-5 * self.column.abs()).fill_null(False)
        return self.column.eq_missing(self._number(value) if self.column.dtype.is_numeric() else value)

    def holds(self) -> pl.Series:
        if self.comparison not in _ORDERINGS:
            equal = pl.select(pl.any_horizontal(*map(self.equals, dict.fromkeys(self.values)))).to_series()
            return ~equal if self.comparison == "!=" else equal
        numbers = self.column.cast(pl.Float64, strict=False)
        if len(words := self.column.filter(numbers.is_null()).drop_nulls().unique(maintain_order=True)):
            raise _refusal(f"{self.comparison} compares numbers, but {self.column.name} holds {examples(words)}.")
        return _ORDERINGS[self.comparison](numbers.fill_nan(None), self._number(self.text)).fill_null(False)

    def _number(self, text: str) -> float:
        number = pl.Series([text]).cast(pl.Float64, strict=False).fill_nan(None).item()
        if number is None:
            raise _refusal(f"{self.column.name} is compared with {clip(text)!r}. Give a number, without a unit.")
        return number


def filter_rows(frame: pl.DataFrame, clauses: list[str]) -> pl.DataFrame:
    """The rows that meet every clause."""
    return frame.filter(*(Clause.parse(frame, clause).holds() for clause in clauses)) if clauses else frame


def _refusal(message: str) -> InputError:
    return InputError("invalid_parameter", message)
