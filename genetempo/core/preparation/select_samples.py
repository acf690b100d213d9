"""Keep the samples that meet conditions on the sample sheet."""

from typing import Annotated

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.algorithm import Request, algorithm
from genetempo.core.errors import InputError, bad_parameter, count, examples
from genetempo.core.journal import note
from genetempo.core.kinds import Expression
from genetempo.core.where import Clause


def _check(request: Request) -> None:
    _matching(request.expression.sample_frame(), request.where)


@algorithm(version=1, check=_check)
def select_samples(
    expression: Expression,
    *,
    where: Annotated[
        list[str],
        Field(
            min_length=1,
            description="What a sample must meet, all of it: condition=wt,mut or time>=0, say.",
            examples=[["time>=0"]],
        ),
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


def _meets(samples: pl.DataFrame, text: str) -> pl.Series:
    try:
        clause = Clause.parse(samples, text)
        for value in filter(None, clause.values):
            if not clause.equals(value).any():
                known = examples(clause.column.drop_nulls().unique(maintain_order=True), 12) or "none"
                raise _refusal(f"No sample has the {clause.column.name} {value!r}. The values are: {known}.")
        return clause.holds()
    except InputError as error:
        raise _refusal(error.message) from None


def _refusal(message: str) -> InputError:
    return bad_parameter("where", message)
