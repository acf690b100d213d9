"""Judge modules that were found elsewhere."""

from typing import Annotated

import numpy as np
import polars as pl

from genetempo.core.algorithm import Cost, Request, Seed, algorithm
from genetempo.core.clustering.judging import Judged, Similarity, Test, check_points, judge, judging_cost, sorted_course
from genetempo.core.enrichment.annotation import Annotation
from genetempo.core.enrichment.enrich import OptionalSets
from genetempo.core.errors import InputError, count, examples
from genetempo.core.ids import match_or_refuse
from genetempo.core.journal import note
from genetempo.core.kinds import GeneSets, Modules
from genetempo.core.modules.parameters import TimeCourse
from genetempo.core.modules.partition import label_sums
from genetempo.core.preparation.profiles import Profiles


def _check(request: Request) -> None:
    check_points(request)
    if not request.modules.memberships:
        raise InputError("no_values", "There are no modules to evaluate.", pointer="/inputs/modules")


def _cost(request: Request) -> Cost:
    seconds, memory = judging_cost(request)
    modules, cells = request.modules.shape[0], request.modules.memberships * check_points(request)
    return Cost((seconds or 0) + 1e-7 * cells + modules * (3e-4 + 3e-9 * modules), memory + 60 * cells)


@algorithm(version=1, cite=["carey2016", "clauset2009"], check=_check, cost=_cost)
def evaluate_modules(
    expression: TimeCourse,
    modules: Annotated[GeneSets | Modules, "Modules or gene sets from any source. They may overlap."],
    gene_sets: OptionalSets = None,
    *,
    correlation: Similarity = "spearman",
    test: Test = True,
    seed: Seed = 0,
) -> Judged:
    """Measure how tight, distinct and unlike noise any modules are in a time course.

    The measures are those that `ihc` reports: correlation within and between modules, the Davies-Bouldin index, size
    classes and the power law of sizes. All of the course's times count. A member with a negative score is turned over.
    """
    course = sorted_course(expression)
    placed = modules_in(course, modules, "the modules")
    if mirrored := np.count_nonzero(placed.scores < 0):
        note("members_mirrored", f"{count(int(mirrored), 'member')} with a negative score: profiles were turned over.")
    if isinstance(modules, Modules) and not modules.active.all():
        note("all_times_used", "Some modules are active for part of the course only, but all times are measured here.")
    annotation = None if gene_sets is None else Annotation.cut(gene_sets, course.genes)
    if annotation and placed.tuned:
        message = "These modules were chosen for their enrichment, so p and p_adj here may be too small."
        note("modules_were_tuned", message, caution=True)
    return judge(expression, course, placed, annotation, correlation, test, seed)


def modules_in(course: Profiles, sets: GeneSets, name: str) -> Modules:
    """The sets as modules of the course's genes, with their mean profiles. Those without any such gene are left out."""
    used, positions = np.unique(sets.members), np.full(len(sets.genes), -1)
    positions[used] = match_or_refuse(sets.genes[used], course.genes, name, "the expression matrix")
    if len(lost := sets.genes[used[positions[used] < 0]]):
        message = f"{count(len(lost), 'gene')} of {name} left out for having no usable profile: {examples(lost, 3)}."
        note("genes_without_profile", message)
    scores = sets.scores if isinstance(sets, Modules) else np.nan
    pairs = pl.DataFrame({"owner": sets.owners, "row": positions[sets.members], "score": scores})
    pairs = pairs.filter(pl.col("row") >= 0).unique(["owner", "row"], keep="first", maintain_order=True)
    kept, owners, sizes = np.unique(pairs["owner"].to_numpy(), return_inverse=True, return_counts=True)
    if len(kept) < len(sets):
        gone = examples(sets.ids[np.setdiff1d(np.arange(len(sets)), kept)])
        note("empty_modules_left_out", f"Of {name}, these have no gene with a profile and were left out: {gone}.")
    rows, scores = pairs["row"].to_numpy(), pairs["score"].to_numpy()
    means = label_sums(course.values[rows] * np.where(scores < 0, -1, 1)[:, None], owners) / sizes[:, None]
    return Modules(
        *(sets.ids[kept], sets.names[kept], course.genes, np.r_[0, np.cumsum(sizes)], rows, scores),
        measured=True,
        tuned=isinstance(sets, Modules) and sets.tuned,
        points=course.points,
        time_unit=course.time_unit,
        profiles=means,
        active=np.ones(means.shape, bool),
    )
