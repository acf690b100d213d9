"""What `protein_regulators` fits: complete, centred proteins and modules at the same samples."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from genetempo.core.enrichment.enrich import cut_to_background
from genetempo.core.errors import InputError, count, examples
from genetempo.core.journal import note
from genetempo.core.kinds import Expression, GeneSets
from genetempo.core.mechanisms.proteome import Matching, at_points, logged_proteins, match_samples
from genetempo.core.preparation.groups import group_means, group_numbers
from genetempo.core.preparation.series import sample_profiles
from genetempo.core.preparation.standard import noted_rows

FEWEST_SAMPLES, MOST_SAMPLES = 6, 1000


def require_samples(matching: Matching) -> None:
    if not FEWEST_SAMPLES <= (n := len(matching.points)) <= MOST_SAMPLES:
        message = f"This needs {FEWEST_SAMPLES} to {MOST_SAMPLES:,} samples with both mRNA and protein, not {n:,}."
        raise InputError("too_few_samples" if n < FEWEST_SAMPLES else "too_large", message, pointer="/inputs/proteins")


@dataclass(frozen=True)
class Study:
    """Both assays at the matched `points`, centred."""

    points: pl.DataFrame
    proteins: pl.Series
    x: np.ndarray
    """Samples x proteins."""
    genes: pl.Series
    levels: np.ndarray
    members: dict[str, np.ndarray]
    """Each module's rows of `levels`."""

    @classmethod
    def of(cls, expression: Expression, proteins: Expression, modules: GeneSets, max_missing: float) -> "Study":
        course, proteins = sample_profiles(expression), logged_proteins(proteins)
        matching = match_samples(expression.samples, proteins.samples, (expression.time_unit, proteins.time_unit))
        require_samples(matching)
        levels = at_points(course.values, matching.of_mrna[course.points["column"].to_numpy()])
        levels -= levels.mean(axis=1, keepdims=True)
        cut, varies = cut_to_background(modules, course.genes, "the modules"), np.ptp(levels, axis=1) > 1e-10
        members = dict(zip(cut.ids, np.split(cut.members, cut.offsets[1:-1]), strict=False))
        if flat := [module for module, rows in members.items() if not varies[rows].any()]:
            note("modules_left_out", f"Modules with no gene that varies in these samples: {examples(flat)}.")
        names, values = _complete(
            proteins.genes, at_points(proteins.values, matching.of_proteins), matching, max_missing
        )
        x = np.ascontiguousarray(values.T - values.mean(axis=1))
        return cls(matching.points, names, x, course.genes, levels, {m: r for m, r in members.items() if m not in flat})

    def y(self, module: str) -> np.ndarray:
        return self.levels[self.members[module]].T


def _complete(
    names: pl.Series, values: np.ndarray, matching: Matching, max_missing: float
) -> tuple[pl.Series, np.ndarray]:
    """Leave out the proteins that say too little, and fill the others' gaps."""
    varies = np.fmax.reduce(values, axis=1) - np.fmin.reduce(values, axis=1) > 1e-10
    reason = f"of the protein matrix for being constant, or lacking {max_missing:.0%} or more of the matched samples"
    keep = varies & (np.isnan(values).mean(axis=1) < max_missing)
    rows = noted_rows(names, keep, "proteins_left_out", reason, "Raise max_missing.")
    values = values[rows]
    if (gaps := np.isnan(values)).any():
        series = group_numbers(matching.points, "group", "series")
        means = group_means(values, series)[:, series]
        values = np.where(gaps, np.where(np.isnan(means), np.nanmean(values, axis=1, keepdims=True), means), values)
        note(
            "missing_proteins_filled",
            f"Missing protein values were set to the protein's mean in their series, or else overall: "
            f"{gaps.sum():,} in {count(int(gaps.any(axis=1).sum()), 'protein')}.",
        )
    return names[rows], values
