"""Which samples belong together, and means over them that missing values do not distort."""

import numpy as np
import polars as pl

from genetempo.core.errors import InputError, bad_parameter, count, examples
from genetempo.core.journal import note
from genetempo.core.kinds import Expression
from genetempo.core.sharded import blocks

_SWEEPS = 30
_BLOCK_GENES = 256


def series_column(samples: pl.DataFrame) -> str:
    """A sheet's `series` column keeps series apart, unless it would mix conditions. Otherwise each condition is one."""
    named = "series" in samples.columns and samples.n_unique(["series", "condition"]) == samples["series"].n_unique()
    return "series" if named else "condition"


def pairing_column(samples: pl.DataFrame) -> str | None:
    return next((name for name in ("subject", "replicate") if samples[name].is_not_null().any()), None)


def condition_names(samples: pl.DataFrame, wanted: str | None = None, parameter: str = "") -> list[str]:
    """The conditions in order of appearance. Every sample must have one, and the `wanted` one must be there."""
    if len(unknown := samples.filter(pl.col("condition").is_null())["sample"]):
        raise InputError(
            "conditions_missing",
            f"No condition is known for {count(len(unknown), 'sample')}: {examples(unknown)}. "
            "Give a sample sheet with a condition column.",
        )
    names = samples["condition"].unique(maintain_order=True).to_list()
    if wanted is not None and wanted not in names:
        message = f"There is no condition {wanted!r}. Choose from: {examples(names, 10)}."
        raise bad_parameter(parameter, message)
    return names


def group_numbers(samples: pl.DataFrame, *columns: str) -> np.ndarray:
    """Number the samples 0, 1, ... by their values in these columns, in order of appearance."""
    numbers: dict[tuple[object, ...], int] = {}
    return np.array([numbers.setdefault(row, len(numbers)) for row in samples[list(dict.fromkeys(columns))].rows()])


def point_numbers(samples: pl.DataFrame) -> np.ndarray:
    """Replicates share a number."""
    return group_numbers(samples, series_column(samples), "time")


def membership(groups: np.ndarray) -> np.ndarray:
    """Samples x groups: 1 where the sample is in the group."""
    return (groups[:, None] == np.arange(groups.max() + 1)).astype(float)


def mostly_spans(samples: pl.DataFrame, columns: tuple[str, ...], across: str) -> bool:
    """Whether most samples are in a group, named by the last of `columns`, that has several values of `across`."""
    spanning = pl.col(columns[-1]).is_not_null() & (pl.col(across).n_unique().over(set(columns)) > 1)
    return bool(samples.select(spanning.mean() > 0.5).item())


def followed_subjects(samples: pl.DataFrame) -> tuple[str, ...]:
    """The columns that name one subject's or replicate's own series, if most samples are in one. Otherwise none."""
    pairing = pairing_column(samples)
    columns = (series_column(samples), pairing) if pairing else ()
    return columns if columns and mostly_spans(samples, columns, across="time") else ()


def group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Genes x groups: the mean of the values present, or NaN."""
    members = membership(groups)
    means = values @ members / members.sum(axis=0)
    if len(gaps := np.flatnonzero(np.isnan(means[:, 0]))):  # one NaN spoils a row's every product
        present = ~np.isnan(values[gaps])
        with np.errstate(invalid="ignore"):
            means[gaps] = np.where(present, values[gaps], 0) @ members / (present @ members)
    return means


def offsets(values: np.ndarray, subjects: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Genes x samples: how far each sample's subject lies from the others, in the fit `point + subject`."""
    by_subject, by_point = membership(subjects), membership(points)
    shifts = np.zeros((len(values), by_subject.shape[1]))
    for block in blocks(len(values), _BLOCK_GENES):
        present = 1.0 - np.isnan(values[block])
        rest = np.where(present, values[block], 0)
        visits, replicates = np.maximum(present @ by_subject, 1), np.maximum(present @ by_point, 1)
        for _ in range(_SWEEPS):  # one sweep is exact if every subject has every point; gaps take a few more
            rest -= (rest @ by_point / replicates).take(points, axis=1) * present
            step = rest @ by_subject / visits
            rest -= step.take(subjects, axis=1) * present
            shifts[block] += step
            if np.abs(step).max() < 1e-4:
                break
    return shifts.take(subjects, axis=1)


def replicate_means(expression: Expression) -> np.ndarray:
    """Genes x `point_numbers`. A subject's absence from a point does not move that point."""
    values, samples = expression.values, expression.samples
    points = point_numbers(samples)
    if points.max() + 1 == len(points):
        return values
    if "subject" in (columns := followed_subjects(samples)):
        subjects = group_numbers(samples, *columns)
        visits = samples.select(pl.col("time").n_unique().over(series_column(samples))).to_series().to_numpy()
        if np.isnan(values).any() or (np.bincount(subjects)[subjects] != visits).any():
            note("subjects_levelled", "Some subjects lack some points, so their levels were matched before averaging.")
            values = values - offsets(values, subjects, points)
    return group_means(values, points)
