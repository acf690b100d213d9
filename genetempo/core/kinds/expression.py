"""Genes x samples, with what is known of each sample."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, get_args

import numpy as np
import polars as pl
from pydantic import BaseModel, Field

from genetempo.core.kinds.base import Description, Kind, frozen, owned, unique_ids

Scale = Literal["counts", "linear", "log", "log_ratio"]
SAMPLE_COLUMNS = {"time": pl.Float64, "condition": pl.String, "replicate": pl.String, "subject": pl.String}


def sample_table(given: pl.DataFrame) -> pl.DataFrame:
    """`sample`, the `SAMPLE_COLUMNS` (null where absent), then any other columns as text."""
    known = [
        (pl.col(name) if name in given.columns else pl.lit(None)).cast(dtype).alias(name)
        for name, dtype in SAMPLE_COLUMNS.items()
    ]
    others = pl.exclude("sample", *SAMPLE_COLUMNS).cast(pl.String)
    return given.select(unique_ids(given["sample"], "sample"), *known, others)


class Sample(BaseModel, extra="allow"):
    """One column of the matrix. Further columns of its sample sheet appear beside these."""

    sample: str
    time: float | None
    condition: str | None
    replicate: str | None
    subject: str | None


class ExpressionDescription(Description):
    kind: Literal["expression"] = "expression"
    shape: list[int] = Field(description="Genes and samples.")
    scale: Scale
    time_unit: str | None
    missing: int = Field(description="How many values are missing.")
    first_genes: list[str]
    gene_columns: list[str] = Field(description="The columns that describe genes, such as their names.")
    samples: list[Sample]
    source_genes: int = Field(default=0, description="How many genes select_genes chose these from; 0 if it did not.")

    def sample_frame(self) -> pl.DataFrame:
        rows = [sample.model_dump() for sample in self.samples]
        return pl.DataFrame(rows, schema_overrides=SAMPLE_COLUMNS, infer_schema_length=None)


@dataclass(frozen=True, eq=False, repr=False)
class Expression(Kind):
    """`values[g, s]` is gene `genes[g]` in the sample of row `s` of `samples`. NaN is missing."""

    kind: ClassVar[str] = "expression"
    flat_is_whole: ClassVar[bool] = False

    genes: pl.Series
    values: np.ndarray
    samples: pl.DataFrame
    """`sample`, `time`, `condition`, `replicate`, `subject` (null where unknown), then any other columns as text."""
    scale: Scale
    time_unit: str | None = None
    gene_info: pl.DataFrame = field(default_factory=pl.DataFrame)
    """Text columns that describe the genes, in step with them; or no columns."""
    source_genes: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.String))
    """All the genes that `select_genes` chose these from; or none."""
    source_values: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    """Their values in these samples, not smoothed."""

    def __post_init__(self) -> None:
        self._set(
            genes=unique_ids(self.genes, "gene"),
            values=owned(self.values, np.float64),
            samples=sample_table(self.samples),
            source_genes=unique_ids(self.source_genes, "gene"),
            source_values=owned(self.source_values, np.float64),
        )
        self._require(self.values.shape == (len(self.genes), len(self.samples)), "values must be genes x samples")
        self._require(self.values.size, "there must be a gene and a sample")
        self._require(not np.isinf(self.values).any(), "values must be finite or NaN")
        self._require(self.samples["time"].is_finite().all(), "times must be finite")
        self._require(self.scale in get_args(Scale), f"the scale must be one of {', '.join(get_args(Scale))}")
        self._require(not self.gene_info.width or len(self.gene_info) == len(self.genes), "gene_info has a row a gene")
        source_shape = (len(self.source_genes), len(self.samples) if len(self.source_genes) else 0)
        self._require(self.source_values.shape == source_shape, "source_values must be source_genes x samples")
        if len(self.source_genes):
            self._require(self.genes.is_in(self.source_genes.implode()).all(), "source_genes must include every gene")

    @property
    def source(self) -> "Expression | None":
        """The matrix that these genes were selected from, if it is known."""
        if not len(self.source_genes):
            return None
        return Expression(self.source_genes, self.source_values, self.samples, self.scale, self.time_unit)

    def with_source(self, source: "Expression") -> "Expression":
        """`source` has these samples, and these genes among others."""
        return replace(self, source_genes=source.genes, source_values=source.values)

    def without_source(self) -> "Expression":
        """For a step that changes the ids or the values, which the source would no longer match."""
        if not len(self.source_genes):
            return self
        return replace(self, source_genes=self.source_genes.clear(), source_values=np.empty((0, 0)))

    def take_genes(self, rows: Any) -> "Expression":
        """The genes at these positions, in this order."""
        info = self.gene_info[rows] if self.gene_info.width else self.gene_info
        values = frozen(self.values[rows], np.float64)
        return replace(self, genes=self.genes[rows], values=values, gene_info=info, reading=None)

    def take_samples(self, columns: np.ndarray) -> "Expression":
        """The samples at these positions, in this order."""
        values = frozen(self.values.take(columns, axis=1), np.float64)
        source = self.source_values.take(columns, axis=1) if len(self.source_genes) else self.source_values
        return replace(self, values=values, samples=self.samples[columns], source_values=source, reading=None)

    def to_frame(self) -> pl.DataFrame:
        names, columns = self.samples["sample"].to_list(), np.empty(self.values.shape[::-1])
        for first in range(0, len(self.genes), 256):  # in the processor's cache, it is up to nine times as fast
            columns[:, first : first + 256] = self.values[first : first + 256].T
        frame = pl.DataFrame([pl.Series(*named, nan_to_null=True) for named in zip(names, columns, strict=True)])
        return frame.insert_column(0, self.genes.alias("gene_id" if "gene" in names else "gene"))

    def _describe(self) -> ExpressionDescription:
        return ExpressionDescription(
            shape=list(self.values.shape),
            scale=self.scale,
            time_unit=self.time_unit,
            missing=int(np.count_nonzero(np.isnan(self.values))),
            first_genes=self.genes.head(5).to_list(),
            gene_columns=self.gene_info.columns,
            samples=[Sample(**row) for row in self.samples.iter_rows(named=True)],
            source_genes=len(self.source_genes),
        )
