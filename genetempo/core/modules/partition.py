"""From a label per gene to the `modules` kind."""

import numpy as np
import polars as pl

from genetempo.core.compiled import kernel
from genetempo.core.kinds import Modules
from genetempo.core.kinds.base import frozen
from genetempo.core.modules.summary import module_ids
from genetempo.core.preparation.correlation import unit_rows
from genetempo.core.preparation.profiles import Profiles


def numbered(labels: np.ndarray, genes: pl.Series) -> np.ndarray:
    """Labels as 0, 1, ...: the largest module first, then by first gene id, so the same on every run. -1 stays."""
    members = pl.DataFrame({"label": labels, "gene": genes}).filter(pl.col("label") >= 0)
    ranked = members.group_by("label").agg(pl.len(), pl.col("gene").min()).sort("len", "gene", descending=[True, False])
    numbers = np.full(labels.max(initial=0) + 2, -1)
    numbers[ranked["label"].to_numpy()] = np.arange(len(ranked))
    return numbers[labels]


def label_sums(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Modules x columns: the sum of each module's rows. A label of -1 is in no module."""
    sums = np.zeros((labels.max(initial=-1) + 1, values.shape[1]))
    _add_rows(frozen(values, np.float64), frozen(labels, np.int64), sums)
    return sums


@kernel
def _add_rows(values: np.ndarray, labels: np.ndarray, sums: np.ndarray) -> None:
    for row, label in enumerate(labels):
        for column in range(values.shape[1] if label >= 0 else 0):
            sums[label, column] += values[row, column]


def partition_modules(course: Profiles, labels: np.ndarray, scores: np.ndarray | None = None) -> Modules:
    """Modules from `numbered` labels, each with its mean profile and its best members first.

    A gene's score is its correlation with that profile, unless `scores` has one for every gene.
    """
    sizes = np.bincount(labels[labels >= 0])
    means = label_sums(course.values, labels) / sizes[:, None]
    rows = np.flatnonzero(labels >= 0)
    if scores is not None:
        scores = scores[rows]
    elif len(course.points):
        scores = np.einsum("gt,gt->g", unit_rows(course.values[rows]), unit_rows(means)[labels[rows]]).clip(-1, 1)
    else:
        scores = np.full(len(rows), np.nan)
    order = np.lexsort((-np.abs(scores), labels[rows]))
    return Modules(
        ids=module_ids(len(sizes)),
        names=pl.Series([None] * len(sizes), dtype=pl.String),
        genes=course.genes,
        offsets=np.r_[0, np.cumsum(sizes)],
        members=rows[order],
        scores=scores[order],
        measured=True,
        points=course.points.select("series", "time"),
        time_unit=course.time_unit,
        profiles=means,
        active=np.ones(means.shape, bool),
    )
