"""What `protein_regulators` fits: complete, centred proteins and modules at the same samples."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from genetempo.core.enrichment.enrich import cut_to_background
from genetempo.core.errors import InputError, examples
from genetempo.core.ids import match_ids
from genetempo.core.journal import note
from genetempo.core.kinds import Expression, GeneSets, Modules
from genetempo.core.mechanisms.gaps import Fill, fill_gaps
from genetempo.core.mechanisms.proteome import Matching, at_points, logged_proteins, match_samples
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
    mirrored: dict[str, list[int]]
    """Those of them that move against their module."""

    @classmethod
    def of(
        cls, expression: Expression, proteins: Expression, modules: GeneSets, max_missing: float, fill: Fill
    ) -> "Study":
        course, proteins = sample_profiles(expression), logged_proteins(proteins)
        matching = match_samples(expression.samples, proteins.samples, (expression.time_unit, proteins.time_unit))
        require_samples(matching)
        levels = at_points(course.values, matching.of_mrna[course.points["column"].to_numpy()])
        levels -= levels.mean(axis=1, keepdims=True)
        cut, varies = cut_to_background(modules, course.genes, "the modules"), np.ptp(levels, axis=1) > 1e-10
        members = dict(zip(cut.ids, np.split(cut.members, cut.offsets[1:-1]), strict=False))
        if flat := [module for module, rows in members.items() if not varies[rows].any()]:
            note("modules_left_out", f"Modules with no gene that varies in these samples: {examples(flat)}.")
        members = {module: rows for module, rows in members.items() if module not in flat}
        values = at_points(proteins.values, matching.of_proteins)
        kept = _informative(proteins.genes, values, max_missing)
        values = fill_gaps(values[kept], matching.points, fill)
        x = np.ascontiguousarray(values.T - values.mean(axis=1))
        mirrored = _mirrored(modules, course.genes)
        return cls(matching.points, proteins.genes[kept], x, course.genes, levels, members, mirrored)

    def y(self, module: str) -> np.ndarray:
        """Samples x genes. Mirrored genes are turned over, or their weights would cancel the others'."""
        rows = self.members[module]
        return self.levels[rows].T * np.where(np.isin(rows, self.mirrored.get(module, [])), -1, 1)


def _informative(names: pl.Series, values: np.ndarray, max_missing: float) -> np.ndarray:
    varies = np.fmax.reduce(values, axis=1) - np.fmin.reduce(values, axis=1) > 1e-10
    reason = f"of the protein matrix for being constant, or lacking {max_missing:.0%} or more of the matched samples"
    keep = varies & (np.isnan(values).mean(axis=1) < max_missing)
    return noted_rows(names, keep, "proteins_left_out", reason, "Raise max_missing.")


def _mirrored(modules: GeneSets, genes: pl.Series) -> dict[str, list[int]]:
    if not isinstance(modules, Modules) or not (against := modules.scores < 0).any():
        return {}
    note("mirrored_genes", "Genes that mirror their module, by a negative score, were turned over.")
    rows = match_ids(modules.genes[modules.members[against]], genes)
    found = pl.DataFrame({"module": modules.ids[modules.owners[against]], "row": rows})
    return dict(found.group_by("module").agg("row").rows())
