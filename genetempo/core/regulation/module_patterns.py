"""Modules whose expression differs between groups of conditions."""

from itertools import combinations
from typing import Annotated, NamedTuple

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.algorithm import Cost, Request, algorithm
from genetempo.core.errors import InputError, bad_parameter, count, examples
from genetempo.core.fdr import benjamini_hochberg
from genetempo.core.ids import match_or_refuse
from genetempo.core.journal import note
from genetempo.core.kinds import Expression, GeneSets, Modules, Table
from genetempo.core.kinds.table import Chart
from genetempo.core.preparation.series import sample_profiles

MOST_GROUPS = 50


class ModulePatterns(NamedTuple):
    patterns: Table


class _Pair(NamedTuple):
    a: str
    b: str
    in_a: np.ndarray
    in_b: np.ndarray


def _pairs(samples: pl.DataFrame, by: str) -> list[_Pair]:
    """Each two groups that can be compared, with their samples at the times that both have."""
    if by not in (columns := [name for name in samples.columns if name not in ("sample", "time")]):
        raise bad_parameter("by", f"The samples have no column {by!r} to group by. They have: {examples(columns, 10)}.")
    names = samples[by].drop_nulls().unique(maintain_order=True)
    if not 2 <= len(names) <= MOST_GROUPS:
        message = f"This compares 2 to {MOST_GROUPS} groups of samples, but the column {by!r} has {len(names):,}."
        raise bad_parameter("by", f"{message} Give a sample sheet with the groups, and name their column as by.")
    times = samples["time"].fill_null(np.inf).to_numpy()
    members = {name: samples[by].eq_missing(name).to_numpy() for name in names}
    pairs = [
        _Pair(a, b, members[a] & np.isin(times, times[members[b]]), members[b] & np.isin(times, times[members[a]]))
        for a, b in combinations(names, 2)
    ]
    usable = [pair for pair in pairs if min(pair.in_a.sum(), pair.in_b.sum()) >= 2]
    if not usable:
        message = f"No two groups of {by!r} have 2 samples each at time points that they share."
        raise InputError("too_few_samples", message, pointer="/inputs/expression")
    if len(usable) < len(pairs):
        message = f"{count(len(pairs) - len(usable), 'pair')} of groups left out"
        note("pairs_left_out", f"{message} for lacking 2 samples each at shared time points.")
    if ungrouped := samples[by].null_count():
        note("ungrouped_samples_left_out", f"{count(ungrouped, 'sample')} left out for having no {by}.")
    return usable


def _check(request: Request) -> None:
    _pairs(request.expression.sample_frame(), request.by)


def _cost(request: Request) -> Cost:
    groups = request.expression.sample_frame()[request.by].n_unique()
    rows, cells = request.modules.shape[0] * groups**2 / 2, request.expression.cells
    return Cost(0.02 + 2e-8 * cells + 1e-6 * rows + 5e-4 * groups**2, 40 * cells + 300 * rows)


@algorithm(version=1, cite=["chasman2016", "benjamini1995"], check=_check, cost=_cost)
def module_patterns(
    expression: Annotated[Expression, "Best as log-ratios to a time-matched control, so that signs have a meaning."],
    modules: Annotated[Modules | GeneSets, "Modules or gene sets. Members with a negative score are turned over."],
    *,
    by: Annotated[str, Field(description="The sample sheet's column that names the groups.")] = "condition",
    alpha: Annotated[float, Field(gt=0, lt=1, description="Groups differ where p is under this.")] = 0.01,
) -> ModulePatterns:
    """Find the modules that differ between groups of conditions.

    For each two groups, a module's mean in each sample is compared by Welch's two-sided t-test, over the time points
    that both have. A pattern is specific if the groups differ and the module is up in one and down in the other.
    """
    from scipy.stats import ttest_ind_from_stats

    course = sample_profiles(expression)
    values = course.values.take(course.points["column"].arg_sort().to_numpy(), axis=1)
    if expression.scale != "log_ratio":
        message = "The values are not log-ratios, so up and down are measured from each gene's mean."
        note("centred", f"{message} With two groups, that makes nearly every difference specific.")
        values -= values.mean(axis=1, keepdims=True)
    ids, sizes, means = _module_means(modules, course.genes, values)
    frames = []
    for pair in _pairs(expression.samples, by):
        a, b = ((x.mean(axis=1), x.std(axis=1, ddof=1), x.shape[1]) for x in (means[:, pair.in_a], means[:, pair.in_b]))
        with np.errstate(invalid="ignore", divide="ignore"):
            t, p = ttest_ind_from_stats(*a, *b, equal_var=False)
        varies = a[1] + b[1] > 1e-10  # without spread there is no test
        columns = {"mean_a": a[0], "mean_b": b[0], "difference": a[0] - b[0], "t": np.where(varies, t, np.nan)}
        labels = {"a": pair.a, "b": pair.b, "comparison": f"{pair.a} vs {pair.b}", "samples_a": a[2], "samples_b": b[2]}
        frame = pl.DataFrame({"module": ids, "size": sizes}).with_columns(
            **{name: pl.lit(label) for name, label in labels.items()}, **columns, p=np.where(varies, p, 1)
        )
        frames.append(frame)
    tests = pl.concat(frames).fill_nan(None)
    differs = pl.col("p") < alpha
    patterns = tests.with_columns(
        p_adj=benjamini_hochberg(tests["p"].to_numpy()),
        significant=differs,
        specific=differs & (pl.col("mean_a") * pl.col("mean_b") < 0),
    )
    chart = Chart(
        mark="heatmap",
        title="Differences between groups",
        x="comparison",
        y="module",
        color="difference",
        x_title="Groups",
        y_title="Module",
        color_title="Difference of means (log2)",
    )
    return ModulePatterns(Table(patterns.sort("p", maintain_order=True), [chart]))


def _module_means(modules: GeneSets, genes: pl.Series, values: np.ndarray) -> tuple[pl.Series, np.ndarray, np.ndarray]:
    """The modules that have genes in the matrix: their ids, how many, and their mean in each sample."""
    from scipy.sparse import csr_array

    rows, signs = np.zeros(0, int), np.ones(len(modules.members))
    if len(modules.members):
        rows = match_or_refuse(modules.genes, genes, "the modules", "the matrix")[modules.members]
    else:
        note("no_modules", "There are no modules to compare.", caution=True)
    if isinstance(modules, Modules) and (modules.scores < 0).any():
        note("mirrored_genes", "Genes that mirror their module, by a negative score, were turned over.")
        signs[modules.scores < 0] = -1
    if absent := len(np.unique(modules.members[rows < 0])):
        note("module_genes_left_out", f"{count(absent, 'gene')} of the modules left out for not being in the matrix.")
    owners = modules.owners[rows >= 0]
    sums = csr_array((signs[rows >= 0], (owners, rows[rows >= 0])), (len(modules), len(genes))) @ values
    kept, sizes = np.unique(owners, return_counts=True)
    return modules.ids[kept], sizes, sums[kept] / sizes[:, None]
