"""Which genes and proteins are up in each sample."""

from typing import Literal

import numpy as np
import polars as pl

from genetempo.core.journal import note
from genetempo.core.kinds import Expression
from genetempo.core.preparation.groups import group_means, group_numbers, series_column

Baseline = Literal["first_time", "mean", "none"]
Direction = Literal["up", "down", "either"]


def default_baseline(expression: Expression) -> Baseline:
    """Levels need one: among them, the highest of every sample are the same abundant genes."""
    if expression.scale == "log_ratio":
        return "none"
    samples = expression.samples
    followed = samples.select((pl.col("time").n_unique().over(series_column(samples)) > 1).all()).item()
    return "first_time" if followed and not samples["time"].has_nulls() else "mean"


def changes(expression: Expression, baseline: Baseline, assay: str) -> np.ndarray:
    """Log values as log ratios to the baseline."""
    values, samples = expression.values, expression.samples
    if baseline == "none":
        return values
    if baseline == "mean":
        note("baseline", f"Each {assay} was compared with its mean over all samples.")
        return values - group_means(values, np.zeros(len(samples), int))
    note("baseline", f"Each {assay} was compared with its mean at the first time of the sample's condition.")
    column = series_column(samples)
    first = samples.select(pl.col("time") == pl.col("time").min().over(column)).to_series().to_numpy()
    groups = group_numbers(samples, column)
    return values - group_means(values[:, first], groups[first])[:, groups]


def stand_out(values: np.ndarray, z: float, direction: Direction) -> np.ndarray:
    """Whether each value is `z` standard deviations from its sample's mean. A missing one is not."""
    present = ~np.isnan(values)
    seen = present.sum(axis=0)
    away = np.where(present, values - np.sum(values, axis=0, where=present) / np.maximum(seen, 1), 0)
    spread = np.sqrt(np.einsum("gs,gs->s", away, away) / np.maximum(seen - 1, 1))
    away = away if direction == "up" else -away if direction == "down" else np.abs(away)
    return (away >= z * spread) & (spread > 1e-9)
