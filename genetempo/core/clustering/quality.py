"""How tight and how distinct modules are, and how their sizes are spread. Modules may overlap."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from genetempo.core.clustering.power_law import PowerLaw, share_at_least
from genetempo.core.kinds import Chart, Table
from genetempo.core.modules.partition import label_sums
from genetempo.core.preparation.correlation import Correlation, unit_rows
from genetempo.core.sharded import blocks

SIZE_CLASSES = {"SGM": "1", "SSM": "2 to 10", "MSM": "11 to 99", "LSM": "100 or more"}


def class_numbers(sizes: np.ndarray) -> np.ndarray:
    """Each size's place in `SIZE_CLASSES`."""
    return np.searchsorted([2, 11, 100], sizes, side="right")


def class_names(sizes: np.ndarray) -> pl.Series:
    return pl.Series(list(SIZE_CLASSES))[class_numbers(sizes)]


@dataclass(frozen=True)
class Members:
    """A row of `values` for each membership, and the module that `owners` says it belongs to. No module is empty."""

    values: np.ndarray
    owners: np.ndarray
    correlation: Correlation

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.owners)

    @cached_property
    def units(self) -> np.ndarray:
        return unit_rows(self.values, self.correlation)

    @cached_property
    def unit_sums(self) -> np.ndarray:
        return label_sums(self.units, self.owners)

    @cached_property
    def centres(self) -> np.ndarray:
        """The mean of each module's values, as a unit row."""
        return unit_rows(label_sums(self.values, self.owners), self.correlation)

    @cached_property
    def fits(self) -> np.ndarray:
        """Each member's correlation with its centre."""
        return np.einsum("gt,gt->g", self.units, self.centres[self.owners]).clip(-1, 1)

    @cached_property
    def within(self) -> np.ndarray:
        """Each module's mean correlation over its pairs of genes; NaN for a single gene."""
        pairs = np.where(self.sizes > 1, self.sizes * (self.sizes - 1.0), np.nan)
        return (((self.unit_sums**2).sum(axis=1) - self.sizes) / pairs).clip(-1, 1)

    def measures(self) -> dict[str, Any]:
        """WCC, BCC and Davies-Bouldin. Those that need more modules than there are, are None."""
        within = pl.Series(self.within, nan_to_null=True)
        names = ("bcc_mean", "bcc_sd", "bcc_max", "davies_bouldin")
        between = self._between() if len(self.sizes) > 1 else (None,) * len(names)
        counted = {"clusters": len(self.sizes), "wcc_mean": within.mean(), "wcc_sd": within.std()}
        return counted | {"wcc_min": within.min(), **dict(zip(names, between, strict=True))}

    def _between(self) -> tuple[float | None, ...]:
        centres, count = self.centres, len(self.sizes)
        spreads = np.bincount(self.owners, 1 - self.fits) / self.sizes
        closest, worst = -1.0, np.empty(count)
        for rows in blocks(count, max(1, (1 << 18) // count)):
            gaps = 1 - centres[rows] @ centres.T
            np.fill_diagonal(gaps[:, rows], np.inf)
            closest = max(closest, 1 - gaps.min())
            worst[rows] = ((spreads[rows, None] + spreads) / np.maximum(gaps, 1e-12, out=gaps)).max(axis=1)
        pairs, lengths = count * (count - 1), (centres**2).sum()
        mean = ((centres.sum(axis=0) ** 2).sum() - lengths) / pairs
        variance = max(0, (((centres.T @ centres) ** 2).sum() - lengths) / pairs - mean**2)
        spread = np.sqrt(variance * pairs / (pairs - 2)) if count > 2 else None
        # Two modules with one centre make the index infinite.
        return mean, spread, min(closest, 1.0), worst.mean() if closest < 1 - 1e-12 else None


def figures(rows: list[dict[str, Any]]) -> pl.DataFrame:
    """Rows of numbers. A column that is empty throughout is still one of numbers."""
    return pl.DataFrame(rows).cast({pl.Null: pl.Float64})


def size_classes(sizes: np.ndarray) -> Table:
    classes = class_numbers(sizes)
    modules, genes = (np.bincount(classes, weights, len(SIZE_CLASSES)).astype(int) for weights in (None, sizes))
    frame = pl.DataFrame(
        {
            "size_class": list(SIZE_CLASSES),
            "sizes": list(SIZE_CLASSES.values()),
            "modules": modules,
            "module_share": modules / max(1, len(sizes)),
            "genes": genes,
            "gene_share": genes / max(1, sizes.sum()),
        }
    )
    chart = Chart(
        mark="bar",
        title="Genes by size of module",
        x="genes",
        y="sizes",
        x_title="Genes",
        y_title="Genes in the module",
    )
    return Table(frame, [chart])


def size_distribution(sizes: np.ndarray, law: PowerLaw | None) -> Table:
    """The share of modules of each size or more, as observed and as the power law has it."""
    distinct, modules = np.unique(sizes, return_counts=True)
    observed, fitted = np.cumsum(modules[::-1])[::-1] / len(sizes), np.full(len(distinct), np.nan)
    title = "Module sizes"
    if law:
        tail = distinct >= law.xmin
        fitted[tail] = observed[tail][0] * share_at_least(law.exponent, law.xmin, distinct[tail])
        title += f": a power law (exponent {law.exponent:.2f}) is {law.verdict}"
    frame = pl.DataFrame({"size": distinct, "modules": modules, "observed_share": observed, "fitted_share": fitted})
    chart = Chart(
        mark="line",
        title=title,
        x="size",
        y=["observed_share", "fitted_share"] if law else "observed_share",
        x_title="Module size (genes)",
        y_title="Share of modules of this size or more",
        x_log=True,
        y_log=True,
    )
    return Table(frame.fill_nan(None), [chart])
