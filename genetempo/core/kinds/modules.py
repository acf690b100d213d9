"""Gene sets found in data."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal, Self

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.kinds.base import owned
from genetempo.core.kinds.gene_sets import GeneSets, SetsDescription


class ModulesDescription(SetsDescription):
    kind: Literal["modules"] = "modules"
    measured_genes: int | None = Field(description="How many genes the modules were found among, if known.")
    time_points: int = Field(description="The length of each module's profile; 0 if there are none.")


@dataclass(frozen=True, eq=False, repr=False)
class Modules(GeneSets):
    """Gene sets with a score per member and, if they come from expression, a profile and active times."""

    kind: ClassVar[str] = "modules"
    flat_is_whole: ClassVar[bool] = False

    scores: np.ndarray
    """In step with `members`. Negative for a gene that mirrors its module; NaN if unknown."""
    measured: bool = False
    """Whether `genes` lists all the genes analysed, which makes it the background for enrichment."""
    tuned: bool = False
    """Whether the modules were chosen for their enrichment, which makes plain tests of it flatter them."""
    points: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema={"series": pl.String, "time": pl.Float64}))
    """The `series` and `time` of each column of `profiles` and `active`."""
    time_unit: str | None = None
    profiles: np.ndarray = field(default_factory=lambda: np.empty(0))
    active: np.ndarray = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        super().__post_init__()
        shape = (len(self), len(self.points))
        self._require(self.profiles.size == self.active.size == shape[0] * shape[1], "profiles are modules x points")
        self._require(self.scores.shape == self.members.shape, "each member has one score")
        self._set(
            scores=owned(self.scores, np.float64),
            profiles=owned(self.profiles, np.float64).reshape(shape),
            active=owned(self.active, np.bool_).reshape(shape),
        )

    @classmethod
    def from_pairs(cls, pairs: pl.DataFrame) -> Self:
        """Build from rows of `set`, `name`, `gene` and, optionally, `score`."""
        fields, rows = cls._index(pairs)
        scores = pairs["score"].to_numpy()[rows] if "score" in pairs.columns else np.full(len(rows), np.nan)
        return cls(**fields, scores=scores)

    def to_frame(self) -> pl.DataFrame:
        scores = pl.Series(self.scores, nan_to_null=True)
        return pl.DataFrame({"module": self.ids[self.owners], "gene": self.genes[self.members], "score": scores})

    def profile_frame(self) -> pl.DataFrame:
        """A row per module and time point: `module`, `series`, `time`, `value`, `active`."""
        rows = self.ids.to_frame("module").join(self.points, how="cross", maintain_order="left_right")
        return rows.with_columns(value=self.profiles.ravel(), active=self.active.ravel())

    def _describe(self) -> ModulesDescription:
        measured = len(self.genes) if self.measured else None
        return ModulesDescription(**self._facts(), measured_genes=measured, time_points=len(self.points))
