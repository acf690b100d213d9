"""Typed columns: enrichment, summaries, rankings."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal, Required, TypedDict

import polars as pl
from pydantic import Field

from genetempo.core.kinds.base import Description, Kind


class TableDescription(Description):
    kind: Literal["table"] = "table"
    shape: list[int] = Field(description="Rows and columns.")
    columns: dict[str, str] = Field(description="Each column's type: string, integer, number or boolean.")


CHART_COLUMNS = ("x", "color", "size", "shape", "label", "y_error", "marked", "p_adj", "per")


class Chart(TypedDict, total=False):
    """How a table is best seen. `y` and the keys in `CHART_COLUMNS` name its columns."""

    mark: Required[Literal["line", "point", "bar", "heatmap", "dots"]]
    """Bars lie flat: `y` names them and `x` is their length; the first rows are drawn. A heat map's `color` is the
    value of its cells. Dots cross two lists of names, and show the pairs where `color`, a p-value, is smallest."""
    title: Required[str]
    x: Required[str]
    y: Required[str | list[str]]
    """Several columns are a line each."""
    x_title: Required[str]
    y_title: Required[str]
    color: str
    color_title: str
    size: str
    size_title: str
    shape: str
    label: str
    y_error: str
    """Half the length of an error bar."""
    marked: str
    """A boolean column: the few rows to point out, such as the one chosen."""
    p_adj: str
    """For dots: only those that pass are drawn, if any do. Where `y` is blank, `label` stands in."""
    per: str
    """One chart for each value of this column, with a menu."""
    caption: str
    x_log: bool
    y_log: bool
    origin: bool
    """Start both axes at zero."""
    diagonal: bool
    """Give both axes one linear range, and draw the line where they are equal."""
    y_minus_log: bool
    """Draw -log10 of `y`, a p-value."""
    x_rule: float
    y_rule: float
    """A line across the chart: a threshold, or the value chosen."""


@dataclass(frozen=True, eq=False, repr=False)
class Table(Kind):
    kind: ClassVar[str] = "table"

    frame: pl.DataFrame
    charts: list[Chart] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._require(not any(dtype.is_nested() for dtype in self.frame.dtypes), "a cell holds one value")
        for chart in self.charts:
            ys = [chart["y"]] if isinstance(chart["y"], str) else chart["y"]
            drawn = {*ys, *(column for key, column in chart.items() if key in CHART_COLUMNS)}
            self._require(drawn <= set(self.frame.columns), "a chart draws the table's own columns")

    def to_frame(self) -> pl.DataFrame:
        return self.frame.clone()

    def _describe(self) -> TableDescription:
        columns = {name: json_type(dtype) for name, dtype in self.frame.schema.items()}
        return TableDescription(shape=list(self.frame.shape), columns=columns)


def json_type(dtype: pl.DataType) -> str:
    if dtype.is_numeric():
        return "integer" if dtype.is_integer() else "number"
    return "boolean" if dtype == pl.Boolean else "string"
