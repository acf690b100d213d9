"""The signature algorithms at one pair of thresholds, with no annotation to guide them."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from genetempo.core.algorithm import Seed, algorithm
from genetempo.core.enrichment.annotation import Annotation
from genetempo.core.enrichment.enrich import OptionalSets, fdr_table
from genetempo.core.errors import count
from genetempo.core.journal import note
from genetempo.core.kinds import Expression, GeneSets, Modules, Table
from genetempo.core.modules import parameters as p
from genetempo.core.modules.assembly import as_modules, capped
from genetempo.core.modules.search import Candidates, Search
from genetempo.core.modules.selection import merge_similar
from genetempo.core.modules.summary import summarise
from genetempo.core.sharded import Arrays, Sharded


class FoundModules(NamedTuple):
    modules: Modules
    module_summary: Table
    enrichment: Table | None


@algorithm(version=1, cite=["meng2009"], check=p.check_course, cost=partial(p.search_cost, rounds=7))
def tdisa(
    expression: p.TimeCourse,
    gene_sets: OptionalSets = None,
    *,
    window: p.Window = 3,
    tau_time: Annotated[float, Field(gt=0, lt=1, description="How loosely members may agree at an active time.")] = 0.3,
    tau_gene: Annotated[float, Field(gt=0, lt=1, description="How far a member may be from the centre.")] = 0.1,
    distance: p.Distance = "cosine",
    allow_inverted: p.AllowInverted = False,
    differences: p.Differences = False,
    contiguous: p.Contiguous = None,
    min_times: p.MinTimes = None,
    centre: p.Centre = None,
    min_size: p.MinSize = p.MIN_SIZE,
    max_fraction: p.MaxFraction = p.MAX_FRACTION,
    max_modules: p.MaxModules = p.MAX_MODULES,
    seeding: p.Seeding = "thorough",
    max_seeds: p.MaxSeeds = p.MAX_SEEDS,
    seed: Seed = 0,
) -> Sharded[FoundModules]:
    """Find genes that move together for part of a time course, without gene sets.

    From each seed, keep the times at which the members agree within a sliding window, then the genes that follow
    their centre over those times, and repeat until nothing changes. Modules are ranked by genes x times, and one that
    resembles a larger one is dropped. They are not tested against noise. The equations are our reconstruction of
    Meng et al. 2009.
    """
    settings = p.Settings.of(locals(), method=distance, tau_time=[tau_time], tau_gene=[tau_gene])
    return _plan(expression, gene_sets, settings, max_modules)


@algorithm(version=1, cite=["bergmann2003"], check=p.check_course, cost=partial(p.search_cost, rounds=25))
def isa(
    expression: p.TimeCourse,
    gene_sets: OptionalSets = None,
    *,
    tau_time: Annotated[float, Field(gt=0, description="Keep times beyond this many standard deviations.")] = 1.0,
    tau_gene: Annotated[float, Field(gt=0, description="Keep genes beyond this many standard deviations.")] = 2.0,
    allow_inverted: p.AllowInverted = False,
    centre: p.Centre = None,
    min_size: p.MinSize = p.MIN_SIZE,
    max_fraction: p.MaxFraction = p.MAX_FRACTION,
    max_modules: p.MaxModules = p.MAX_MODULES,
    seeding: p.Seeding = "thorough",
    max_seeds: p.MaxSeeds = p.MAX_SEEDS,
    seed: Seed = 0,
) -> Sharded[FoundModules]:
    """Find genes that stand out together at some time points, in any order: the iterative signature algorithm.

    Time scores are the weighted mean of the members' z-scores. Gene scores are the outlying time scores' product
    with the matrix standardised at each time. Outlying genes are the next members. Seeds and merging are `tdisa`'s.
    """
    settings = p.Settings.of(locals(), method="signature", tau_time=[tau_time], tau_gene=[tau_gene])
    return _plan(expression, gene_sets, settings, max_modules)


def _plan(expression: Expression, gene_sets: GeneSets | None, settings: p.Settings, most: int) -> Sharded[FoundModules]:
    search = Search(expression, settings)
    annotation = None if gene_sets is None else Annotation.cut(gene_sets, search.course.genes)

    def finish(parts: Iterator[Arrays]) -> FoundModules:
        found = Candidates(**search.merge(parts))
        ranked = np.argsort(-found.sizes * found.active.sum(axis=1), kind="stable")
        chosen = capped(merge_similar(search.last_steps(found), found.sizes, ranked, most + 1), most)
        if len(chosen):
            message = "Nothing tests them against noise, which also gives modules, most of all in a short series."
            note("modules_untested", f"Found {count(len(chosen), 'module')}. {message}", caution=True)
        else:
            note("no_modules", "No seed grew into a module. Try looser thresholds.", caution=True)
        modules = as_modules(search, found, chosen, tuned=False)
        enrichment = None if annotation is None else fdr_table(annotation, modules)
        return FoundModules(modules, summarise(modules, enrichment, ratios=True), enrichment)

    return Sharded(search.parts, search.run, finish, label="searching")
