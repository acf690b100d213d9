"""What is known of each sample, without any values."""

from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import polars as pl
from pydantic import Field

from genetempo.core.kinds.base import Description, Kind
from genetempo.core.kinds.expression import Expression, Sample, sample_table


class SampleSheetDescription(Description):
    kind: Literal["sample_sheet"] = "sample_sheet"
    shape: list[int] = Field(description="Samples and columns.")
    time_unit: str | None
    samples: list[Sample]


@dataclass(frozen=True, eq=False, repr=False)
class SampleSheet(Kind):
    kind: ClassVar[str] = "sample_sheet"

    samples: pl.DataFrame
    """As in `Expression`."""
    time_unit: str | None = None

    def __post_init__(self) -> None:
        self._set(samples=sample_table(self.samples))
        self._require(self.samples["time"].is_finite().all(), "times must be finite")

    @classmethod
    def of(cls, expression: Expression) -> Self:
        """The sheet to write beside an expression's flat table, which has only the samples' names."""
        return cls(expression.samples, expression.time_unit)

    def to_frame(self) -> pl.DataFrame:
        """The time column carries the unit in its name, as in `time_h`."""
        name = f"time_{self.time_unit}" if self.time_unit else "time"
        clash = {name: f"{name}_as_given"} if self.time_unit and name in self.samples else {}
        return self.samples.rename(clash | {"time": name})

    def _describe(self) -> SampleSheetDescription:
        samples = [Sample(**row) for row in self.samples.iter_rows(named=True)]
        return SampleSheetDescription(shape=list(self.samples.shape), time_unit=self.time_unit, samples=samples)
