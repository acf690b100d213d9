"""The methods that are steered by one correlation threshold: IHC, IPC and MCL."""

from collections.abc import Callable
from functools import partial
from math import factorial
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from genetempo.core.algorithm import Cost, Request, Seed, algorithm
from genetempo.core.clustering.iterative import ihc_labels, ipc_labels
from genetempo.core.clustering.judging import Similarity, Test, check_points
from genetempo.core.clustering.markov import mcl_labels
from genetempo.core.clustering.plan import RESAMPLES, Clustered, Job, Resamples, job_cost
from genetempo.core.clustering.quality import Members, figures
from genetempo.core.enrichment.enrich import OptionalSets
from genetempo.core.errors import InputError
from genetempo.core.kinds import Chart, Modules, Table
from genetempo.core.modules.parameters import TimeCourse
from genetempo.core.preparation.correlation import Correlation
from genetempo.core.sharded import Arrays, Sharded

Threshold = Annotated[float, Field(gt=0, lt=1)]
Alpha = Annotated[Threshold, Field(description="The correlation at which profiles count as alike.")]
Sweep = Annotated[
    list[Threshold] | None, Field(max_length=50, description="Other values of alpha whose quality to tabulate.")
]

MOST_MCL_GENES = 30_000


class Clusters(NamedTuple):
    modules: Modules
    module_summary: Table
    quality: Table
    size_classes: Table
    size_distribution: Table
    module_profiles: Table
    enrichment: Table | None
    sweep: Table | None


def _check(request: Request) -> None:
    check_points(request)


def _cost(request: Request) -> Cost:
    genes, points = request.expression.shape[0], check_points(request)
    once = Cost(genes * points * (1.5e-7 + 4e-11 * genes), 100 * genes * points)
    return job_cost(request, once, len(request.sweep or ()))


@algorithm(version=1, cite=["carey2016", "clauset2009"], check=_check, cost=_cost)
def ihc(
    expression: TimeCourse,
    gene_sets: OptionalSets = None,
    *,
    alpha: Alpha = 0.7,
    correlation: Similarity = "spearman",
    sweep: Sweep = None,
    resamples: Resamples = RESAMPLES,
    test: Test = True,
    seed: Seed = 0,
) -> Sharded[Clusters]:
    """Sort every gene into a module by iterative hierarchical clustering, which chooses the number of modules itself.

    Start from average linkage, cut at correlation alpha. Then, in rounds, merge clusters by the same rule applied to
    their centres, and set free each gene that correlates less than alpha with its centre. At the end no two centres
    reach alpha. Modules run from single genes to thousands; `significant` marks those that noise would not give.
    """
    job = Job(expression, gene_sets, correlation, resamples, test, seed)
    return _plan(job, ihc_labels, alpha, sweep)


@algorithm(version=1, cite=["carey2016", "clauset2009"], check=_check, cost=_cost)
def ipc(
    expression: TimeCourse,
    gene_sets: OptionalSets = None,
    *,
    alpha: Alpha = 0.7,
    correlation: Similarity = "spearman",
    sweep: Sweep = None,
    resamples: Resamples = RESAMPLES,
    test: Test = True,
    seed: Seed = 0,
) -> Sharded[Clusters]:
    """Sort every gene into a module by iterative pairwise-correlation clustering.

    As `ihc`, but groups grow from the best pair left and admit only what reaches alpha with every member, and a gene
    that is set free joins the centre that suits it best, if one reaches alpha.
    """
    job = Job(expression, gene_sets, correlation, resamples, test, seed)
    return _plan(job, ipc_labels, alpha, sweep)


def _mcl_check(request: Request) -> None:
    check_points(request)
    if (genes := request.expression.shape[0]) > MOST_MCL_GENES:
        raise InputError(
            "too_many_genes",
            f"MCL takes at most {MOST_MCL_GENES:,} genes, not {genes:,}, since its time grows with their cube. "
            "Keep the responding ones with select_genes, or use ihc or ipc.",
            pointer="/inputs/expression",
        )


def _mcl_cost(request: Request) -> Cost:
    genes = request.expression.shape[0]
    # Genes with the same ranks share a column of the flow.
    columns = min(genes, factorial(check_points(request))) if request.correlation == "spearman" else genes
    once = Cost(genes * columns * (1.5e-8 + 1e-11 * columns), 6 * genes * columns)
    return job_cost(request, once, len(request.sweep or ()))


@algorithm(version=1, cite=["enright2002", "carey2016", "clauset2009"], check=_mcl_check, cost=_mcl_cost)
def mcl(
    expression: TimeCourse,
    gene_sets: OptionalSets = None,
    *,
    alpha: Alpha = 0.7,
    correlation: Similarity = "spearman",
    converge: Annotated[
        bool, Field(description="Run until the flow is still. The paper stops at the first round that moves no gene.")
    ] = False,
    sweep: Sweep = None,
    resamples: Resamples = 0,
    test: Test = True,
    seed: Seed = 0,
) -> Sharded[Clusters]:
    """Cluster genes by Markov clustering, as Carey et al. 2016 did for comparison.

    Genes that correlate above alpha are joined by an unweighted edge. Flow on that graph is expanded and inflated, both
    by 2, until it settles, and each gene goes where most of its flow does. Time grows with the cube of the genes.
    """
    job = Job(expression, gene_sets, correlation, resamples, test, seed)
    return _plan(job, partial(mcl_labels, converge=converge), alpha, sweep)


def _plan(
    job: Job, cluster: Callable[[np.ndarray, float, Correlation], np.ndarray], alpha: float, sweep: list[float] | None
) -> Sharded[Clusters]:
    others = sorted(set(sweep or ()) - {alpha})

    def at(threshold: float, rows: np.ndarray) -> Arrays:
        return {"labels": cluster(job.course.values[rows], threshold, job.correlation)[None]}

    def finish(done: Clustered) -> Clusters:
        found = {a: part["labels"][0] for a, part in zip([alpha, *others], [done.found, *done.further], strict=True)}
        return Clusters(done.modules, *done.judged, _sweep_table(job, found, alpha) if sweep else None)

    return job.plan(partial(at, alpha), finish, [partial(at, other) for other in others])


def _sweep_table(job: Job, found: dict[float, np.ndarray], chosen: float) -> Table:
    rows = []
    for alpha, labels in sorted(found.items()):
        members = Members(job.course.values, labels, job.correlation)
        sizes = {"single_genes": int((members.sizes == 1).sum()), "largest": int(members.sizes.max())}
        rows.append({"alpha": alpha, **members.measures(), **sizes})
    drawn: list[tuple[str, str | list[str], str]] = [
        ("Modules at each threshold", ["clusters", "single_genes"], "Modules"),
        ("Correlation within and between modules", ["wcc_mean", "bcc_max"], "Correlation"),
        ("Separation at each threshold (lower is better)", "davies_bouldin", "Davies-Bouldin index"),
    ]
    charts = [
        Chart(mark="line", title=title, x="alpha", y=y, x_title="Threshold alpha", y_title=y_title, x_rule=chosen)
        for title, y, y_title in drawn
    ]
    return Table(figures(rows), charts)
