"""The tables that describe modules in an expression matrix, whoever found them."""

from contextlib import suppress
from typing import Annotated, Any, NamedTuple

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.algorithm import Cost, Request
from genetempo.core.clustering import quality
from genetempo.core.clustering.power_law import RESAMPLES, PowerLaw, fit_power_law
from genetempo.core.clustering.significance import noise_draws, noise_p
from genetempo.core.enrichment.annotation import Annotation
from genetempo.core.enrichment.enrich import fdr_table
from genetempo.core.errors import InputError, count
from genetempo.core.fdr import ALPHA
from genetempo.core.journal import journal, note
from genetempo.core.kinds import Expression, Modules, Table
from genetempo.core.modules.partition import label_sums
from genetempo.core.modules.summary import summarise
from genetempo.core.preparation.correlation import Correlation
from genetempo.core.preparation.profiles import Profiles, profiles, time_points

Similarity = Annotated[Correlation, Field(description="How profiles are compared: by their ranks, or their values.")]
Test = Annotated[bool, Field(description="Test each module against independent genes of the same smoothness.")]

FEWEST_TIMES, MOST_POINTS = 3, 500


class Judged(NamedTuple):
    module_summary: Table
    quality: Table
    size_classes: Table
    size_distribution: Table
    module_profiles: Table
    enrichment: Table | None


def check_points(request: Request) -> int:
    """Refuse a course that is too short or too long. Returns its number of points."""
    points = len(time_points(request.expression.sample_frame(), FEWEST_TIMES))
    if points > MOST_POINTS:
        message = f"Profiles may have up to {MOST_POINTS} points, but these have {points:,}. Use select_samples first."
        raise InputError("too_many_times", message, pointer="/inputs/expression")
    return points


def judging_cost(request: Request) -> Cost:
    genes, points = request.expression.shape[0], check_points(request)
    noise = noise_draws(request.expression.source_genes or genes) * points * request.test
    return Cost(0.02 + 2e-6 * genes + noise * (5e-8 + 1e-9 * points), 40 * noise + 80 * request.expression.cells)


def sorted_course(expression: Expression) -> Profiles:
    """The profiles in the order of their ids, so that nothing depends on the order of the rows."""
    return profiles(expression.take_genes(expression.genes.arg_sort().to_numpy()), fewest_times=FEWEST_TIMES)


def judge(
    expression: Expression,
    course: Profiles,
    modules: Modules,
    annotation: Annotation | None,
    correlation: Correlation,
    test: bool,
    seed: int,
    **columns: Any,
) -> Judged:
    """`modules` has the course's genes. Members that mirror theirs are turned over. `columns` join the summary."""
    order, sizes = np.lexsort((modules.members, modules.owners)), modules.sizes
    rows, signs = modules.members[order], np.where(modules.scores[order] < 0, -1.0, 1.0)
    members = quality.Members(course.values[rows] * signs[:, None], modules.owners, correlation)
    counts = {"genes": np.count_nonzero(np.bincount(modules.members))}
    if test:
        source = _source_course(expression, course.genes)
        p = noise_p(source or course, modules, np.random.default_rng([seed, 1]))
        columns |= {"noise_p": p, "significant": p <= ALPHA}
        counts["significant"] = np.count_nonzero(p <= ALPHA)
        _note_test(sizes, p <= ALPHA, bool(len(expression.source_genes)))
    enrichment = None if annotation is None else fdr_table(annotation, modules)
    within = pl.Series(members.within, nan_to_null=True)
    summary = summarise(modules, enrichment, ratios=True, size_class=quality.class_names(sizes), wcc=within, **columns)

    classes, law = quality.size_classes(sizes), fit_power_law(sizes, np.random.default_rng([seed, 2]))
    by_class = {name.lower(): number for name, number in classes.frame.select("size_class", "modules").iter_rows()}
    fitted = {f"power_law_{name}": getattr(law, name, None) for name in PowerLaw._fields}
    if law:
        note("power_law", f"A power law of the modules' sizes was tested on {RESAMPLES} resamples, and {law.verdict}.")
    overall = quality.figures([members.measures() | counts | by_class | fitted])
    return Judged(
        summary,
        Table(overall.cast({"power_law_xmin": pl.Int64})),
        classes,
        quality.size_distribution(sizes, law),
        _profile_table(modules, members),
        enrichment,
    )


def _source_course(expression: Expression, genes: pl.Series) -> Profiles | None:
    """What the genes were selected from. Selection and smoothing make noise look like modules, and hide real ones."""
    if (source := expression.source) is None:
        return None
    course = None
    # Notes on genes that were not clustered would only confuse. Smoothing fills gaps that leave no profile here.
    with journal(), suppress(InputError):
        course = sorted_course(source)
    usable = int(genes.is_in(course.genes.implode()).sum()) if course else 0
    if course is None or 2 * usable < len(genes):
        message = "Most of these genes lack too many measured values, so modules were tested in the values as given."
        note("source_too_sparse", f"{message} That is less sure of smoothed or selected genes.")
        return None
    message = f"Modules were tested in the unsmoothed values of {count(len(course.genes), 'gene')}"
    lost = f" For lack of values there, {count(len(genes) - usable, 'gene')} could not count for a module."
    note("tested_in_source", f"{message} that select_genes ranked.{lost if usable < len(genes) else ''}")
    return course


def _profile_table(modules: Modules, members: quality.Members) -> Table:
    """Each module's mean at each time, and its members' standard deviation about it."""
    squares = label_sums((members.values - modules.profiles[members.owners]) ** 2, members.owners)
    spread = np.sqrt(squares / np.where(members.sizes > 1, members.sizes - 1, np.nan)[:, None])
    frame = modules.profile_frame().drop("active")
    sd, unit = pl.Series(spread.ravel(), nan_to_null=True), pl.lit(modules.time_unit, pl.String)
    return Table(frame.with_columns(sd=sd, time_unit=unit))


def _note_test(sizes: np.ndarray, significant: np.ndarray, in_source: bool) -> None:
    noise = f"independent genes of the same smoothness would give (noise_p <= {ALPHA}, allowing for all modules)"
    if significant.any():
        found = f"{significant.sum():,} of {count(len(sizes), 'module')}, with {sizes[significant].sum():,} members,"
        verb, others = "is" if significant.sum() == 1 else "are", "" if significant.all() else " The rest may be noise."
        note("modules_tested", f"{found} {verb} larger and tighter than {noise}.{others}", caution=True)
    else:
        message = f"No module is larger and tighter than {noise}. Genes may respond, but be grouped by chance."
        if not in_source:
            message += " If they were selected or smoothed, give evaluate_modules the modules and the original matrix."
        note("no_significant_modules", message, caution=True)
