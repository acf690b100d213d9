"""How well found modules match planted ones."""

from typing import Annotated, NamedTuple

import numpy as np
import polars as pl

from genetempo.core.algorithm import algorithm
from genetempo.core.enrichment.annotation import Annotation
from genetempo.core.enrichment.enrich import Background, cut_to_background, measured_genes
from genetempo.core.errors import InputError
from genetempo.core.journal import note
from genetempo.core.kinds import GeneSets, Modules, Table


class Recovery(NamedTuple):
    scores: Table


@algorithm(version=1, cite=["meng2009"])
def score_modules(
    modules: Annotated[GeneSets, "The modules that a method found."],
    truth: Annotated[GeneSets, "The modules that were planted."],
    background: Background = None,
) -> Recovery:
    """Score found modules against planted ones: the paper's A and C, and F1 on genes and on cells.

    With e = -log10 p of an overlap, A is the mean over found modules of their best e, and C the mean over planted
    ones. Each F1 is the mean over planted modules of their best match, on genes or on (gene, time) cells. Modules
    without active times, such as clusters, count as active throughout.
    """
    genes = measured_genes(background, truth, modules)
    if genes is None:
        message = "A and C need the genes that were measured. Give a background, or the truth as its .gt file."
        raise InputError("missing_input", message, pointer="/inputs/background")
    planted = Annotation(cut_to_background(truth, genes, "the truth"))
    if not len(truth):
        raise InputError("no_sets_to_test", "The truth holds no module.", pointer="/inputs/truth")
    pairs = planted.test(cut_to_background(modules, genes, "the modules"), max_p=1)
    found = pairs["module"].cast(pl.Enum(modules.ids)).to_physical().to_numpy()
    true = pairs["term"].cast(pl.Enum(truth.ids)).to_physical().to_numpy()
    overlap, size, true_size, evidence = pairs.select("overlap", "module_size", "term_size", "evidence").to_numpy().T

    def mean_best(values: np.ndarray, owners: np.ndarray, n_owners: int) -> float:
        best = np.zeros(max(1, n_owners))
        np.maximum.at(best, owners, values)
        return float(best.mean())

    cell_f1 = None
    if (windows := _windows(modules, truth)) is not None:
        mine, theirs = windows[0][found], windows[1][true]
        cells = size * mine.sum(axis=1) + true_size * theirs.sum(axis=1)
        cell_f1 = mean_best(2 * overlap * (mine & theirs).sum(axis=1) / cells, true, len(truth))
    scores = {
        "modules": len(modules),
        "planted": len(truth),
        "a_score": mean_best(evidence, found, len(modules)),
        "c_score": mean_best(evidence, true, len(truth)),
        "gene_f1": mean_best(2 * overlap / (size + true_size), true, len(truth)),
        "cell_f1": cell_f1,
    }
    return Recovery(Table(pl.DataFrame([scores], schema_overrides={"cell_f1": pl.Float64})))


def _windows(modules: GeneSets, truth: GeneSets) -> tuple[np.ndarray, np.ndarray] | None:
    if not isinstance(truth, Modules) or truth.points.is_empty():
        note("no_cell_f1", "The truth has no active times, so there is no cell F1. Its .gt file keeps them.")
        return None
    if not isinstance(modules, Modules) or modules.points.is_empty():
        note("active_throughout", "The modules have no active times, so they count as active throughout.")
        return np.ones((len(modules), len(truth.points)), bool), truth.active
    if not modules.points.equals(truth.points):
        raise InputError("times_differ", "The modules and the truth have different time points.")
    return modules.active, truth.active
