"""Keep the samples that meet conditions on the sample sheet."""

import operator
import re
from typing import Annotated

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.algorithm import Request, algorithm
from genetempo.core.errors import InputError, count, examples
from genetempo.core.journal import note
from genetempo.core.kinds import Expression

_CLAUSE = re.compile(r"([^=!<>]+)(==?|!=|<=|>=|<|>)(.*)", re.DOTALL)
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def _check(request: Request) -> None:
    _matching(request.expression.sample_frame(), request.where)


@algorithm(version=1, check=_check)
def select_samples(
    expression: Expression,
    *,
    where: Annotated[
        list[str],
        Field(min_length=1, description="What a sample must meet, all of it: condition=wt,mut or time>=0, say."),
    ],
) -> Expression:
    """Keep the samples that meet every clause of `where`.

    A clause is a column of the sample sheet, one of = != < <= > >=, and a value. = and != take several values,
    separated by commas; an empty one stands for a blank cell. Times are in the data's own unit. A value that no
    sample has is refused, since it is most likely misspelt.
    """
    return without_samples(expression, ~_matching(expression.samples, where))


def without_samples(expression: Expression, unwanted: np.ndarray) -> Expression:
    if not unwanted.any():
        return expression
    names = expression.samples["sample"].filter(unwanted)
    note("samples_left_out", f"{count(len(names), 'sample')} of {len(unwanted):,} left out: {examples(names)}.")
    return expression.take_samples(np.flatnonzero(~unwanted))


def _matching(samples: pl.DataFrame, where: list[str]) -> np.ndarray:
    matching = np.all([_meets(samples, clause).to_numpy() for clause in where], axis=0)
    if not matching.any():
        raise _refusal(f"No sample meets {' and '.join(map(repr, where))}. List alternatives in one clause: a=x,y.")
    return matching


def _meets(samples: pl.DataFrame, clause: str) -> pl.Series:
    if (parsed := _CLAUSE.fullmatch(clause)) is None:
        raise _refusal(
            f"{clause!r} is not a clause. Write a column, a comparison and a value: condition=wt or time>=0."
        )
    name, comparison, text = (part.strip() for part in parsed.groups())
    if name not in samples.columns:
        raise _refusal(f"The samples have no column {name!r}. They have: {examples(samples.columns, 12)}.")
    column = samples[name]
    if comparison in _ORDERINGS:
        numbers = column.cast(pl.Float64, strict=False)
        if len(words := column.filter(numbers.is_null()).drop_nulls().unique(maintain_order=True)):
            raise _refusal(f"{comparison} compares numbers, but {name} holds {examples(words)}. Use = or !=.")
        return _ORDERINGS[comparison](numbers, _number(text, clause)).fill_null(False)
    values = [text] if text in column.cast(pl.String) else [value.strip() for value in text.split(",")]
    equal = pl.Series(np.any([_equals(column, value, clause).to_numpy() for value in values], axis=0))
    return ~equal if comparison == "!=" else equal


def _equals(column: pl.Series, value: str, clause: str) -> pl.Series:
    if not value:
        return column.is_null()
    if column.dtype.is_numeric():
        equal = (column - _number(value, clause)).abs() <= 1e-5 * column.abs()  # 20 min is 0.333333 h
    else:
        equal = column == value
    if not equal.any():
        known = examples(column.drop_nulls().unique(maintain_order=True), 12) or "none"
        raise _refusal(f"No sample has the {column.name} {value!r}. The values are: {known}.")
    return equal.fill_null(False)


def _number(text: str, clause: str) -> float:
    number = pl.Series([text]).cast(pl.Float64, strict=False).fill_nan(None).item()
    if number is None:
        raise _refusal(f"In {clause!r}, {text!r} is not a number. Give one without a unit, in the data's own unit.")
    return number


def _refusal(message: str) -> InputError:
    return InputError("invalid_parameter", message, pointer="/params/where")
