"""What a caller may say about a file, and how much of one is read."""

import codecs
import io
import json
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError, field_validator, model_validator

from genetempo.core.errors import InputError, clip
from genetempo.core.kinds.expression import Scale

TimeUnit = Literal["s", "min", "h", "d", "w"]


class ReadOptions(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True):
    """What a file cannot say for itself. Most files need none; a refusal names the one to give."""

    encoding: str = Field("utf-8-sig", description="The encoding of text files, such as cp1252 or utf-16.")
    worksheet: str | None = Field(None, description="The sheet of a workbook. By default, the first with a table.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    thousands: Literal[",", ".", " ", "'"] | None = Field(None, description="The mark between thousands.")
    orientation: Literal["genes_in_rows", "samples_in_rows"] | None = Field(
        None, description="Which way a matrix lies."
    )
    id_column: str | None = Field(None, description="The column of a matrix that holds the ids.")
    annotation_columns: list[str] = Field([], description="Columns of a matrix that hold numbers but are no samples.")
    value_column: str | None = Field(
        None,
        description="The values of a long table, of quantification files or of a matrix of several measures; "
        "an h5ad layer; or edge weights.",
    )
    duplicates: Literal["refuse", "sum", "mean", "median", "max", "first", "union"] | None = Field(
        None, description="How rows with one id are merged. `union` is for gene sets. By default they are refused."
    )
    genes_from: int | None = Field(
        None, ge=1, le=3, description="With a set on each line, the cell of its first gene: 3 in a GMT file."
    )
    date_ids: Literal["refuse", "drop", "keep"] | None = Field(
        None, description="What to do with gene ids that a spreadsheet turned into dates."
    )
    strand: Literal["unstranded", "forward", "reverse"] | None = Field(
        None, description="Which of STAR's three count columns fits the library."
    )
    scale: Scale | None = Field(None, description="What the values are. By default it is recognised from them.")
    time_column: str | None = Field(None, description="The column of a sample sheet that holds the times.")
    time_unit: TimeUnit | None = Field(None, description="The unit of times that are written without one.")
    time_map: dict[str, float | str | None] = Field(
        {},
        description='Times for labels that hold none: {"Baseline": -24}, {"Baseline": "-1 d"}, or null for no time. '
        "A number is in the unit of the column or of `time_unit`, and otherwise in hours.",
    )
    condition_columns: list[str] | None = Field(
        None, description="The columns of a sample sheet that together make the condition."
    )
    directed: bool | None = Field(None, description="Whether a network's edges run from the first node to the second.")
    min_weight: float | None = Field(None, description="Leave out edges whose absolute weight is less.")

    @field_validator("time_map", "annotation_columns", "condition_columns", mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        """The command line gives JSON, or names between commas."""
        if not isinstance(value, str):
            return value
        if value.lstrip().startswith(("{", "[")):
            return json.loads(value)
        return [name.strip() for name in value.split(",") if name.strip()]

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            io.TextIOWrapper(io.BytesIO(), name)
        except LookupError:
            raise ValueError("no such text encoding") from None
        return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name

    @model_validator(mode="after")
    def _marks_differ(self) -> "ReadOptions":
        if self.decimal and self.decimal == self.thousands:
            raise ValueError("decimal and thousands must differ")
        return self


def parse_options(options: Mapping[str, Any]) -> ReadOptions:
    try:
        return ReadOptions.model_validate(options)
    except ValidationError as error:
        problem = error.errors()[0]
        name = clip(str(problem["loc"][0])) if problem["loc"] else ""
        if problem["type"] == "extra_forbidden":
            message = f"There is no reading option {name!r}. The options are {', '.join(ReadOptions.model_fields)}."
        else:
            message = f"Bad reading option {name}".rstrip() + f": {problem['msg'].removeprefix('Value error, ')}."
        raise InputError("invalid_option", message) from None


class Limits(BaseModel, frozen=True, extra="forbid"):
    """The most that one read takes on. The defaults hold 60,000 genes x 2,000 samples at full precision."""

    max_bytes: int = Field(4 << 30, gt=0, description="The size of the files as given.")
    max_unpacked_bytes: int = Field(6 << 30, gt=0, description="The size of a compressed file's content.")
    max_cells: int = Field(200_000_000, gt=0, description="Rows times columns.")
    max_line_bytes: int = Field(8 << 20, gt=0, description="The length of a line of text.")

    def check(self, limit: str, amount: int) -> None:
        """Refuse an `amount` that is past the limit of this name."""
        if amount > (most := getattr(self, limit)):
            what = {
                "max_bytes": "bytes",
                "max_unpacked_bytes": "bytes when unpacked",
                "max_cells": "cells",
                "max_line_bytes": "bytes in one line",
            }[limit]
            raise InputError("too_large", f"There are over {most:,} {what}. Split the data, or raise {limit}.")
