"""Typed columns: enrichment, summaries, rankings."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import polars as pl
from pydantic import Field

from genetempo.core.kinds.base import Description, Kind


class TableDescription(Description):
    kind: Literal["table"] = "table"
    shape: list[int] = Field(description="Rows and columns.")
    columns: dict[str, str] = Field(description="Each column's type: string, integer, number or boolean.")


@dataclass(frozen=True, eq=False, repr=False)
class Table(Kind):
    kind: ClassVar[str] = "table"

    frame: pl.DataFrame

    def __post_init__(self) -> None:
        self._require(not any(dtype.is_nested() for dtype in self.frame.dtypes), "a cell holds one value")

    def to_frame(self) -> pl.DataFrame:
        return self.frame.clone()

    def _describe(self) -> TableDescription:
        columns = {name: json_type(dtype) for name, dtype in self.frame.schema.items()}
        return TableDescription(shape=list(self.frame.shape), columns=columns)


def json_type(dtype: pl.DataType) -> str:
    if dtype.is_numeric():
        return "integer" if dtype.is_integer() else "number"
    return "boolean" if dtype == pl.Boolean else "string"
