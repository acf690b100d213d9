"""The signature algorithms under the enrichment constraint: thresholds are tuned on gene sets, then calibrated."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import polars as pl
from pydantic import BeforeValidator, Field

from genetempo.core.algorithm import Cost, Request, Seed, algorithm
from genetempo.core.enrichment.annotation import MAX_LISTED_P, MIN_SET_SIZE, Annotation, MinSetSize, with_p_adj
from genetempo.core.enrichment.calibration import Calibration, Null, expression_levels
from genetempo.core.enrichment.scan import BLOCK
from genetempo.core.errors import bad_parameter, count
from genetempo.core.fdr import ALPHA
from genetempo.core.journal import note, settle
from genetempo.core.kinds import Chart, Expression, GeneSets, Modules, Table
from genetempo.core.modules import parameters as p
from genetempo.core.modules.assembly import as_modules, capped
from genetempo.core.modules.search import Candidates, Search
from genetempo.core.modules.selection import (
    best_per_seed,
    enrichment_scores,
    merge_similar,
    select_greedily,
    without_superseded,
)
from genetempo.core.modules.summary import summarise
from genetempo.core.sharded import Arrays, Sharded


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, int | float) else value


Distances = Annotated[list[Annotated[float, Field(gt=0, lt=1)]], Field(min_length=1, max_length=20)]
Deviations = Annotated[list[Annotated[float, Field(gt=0)]], Field(min_length=1, max_length=20)]
Fractions = Annotated[list[Annotated[float, Field(gt=0, le=1)]], Field(min_length=1, max_length=10)]
OneOrMore = BeforeValidator(_as_list)
GuidingSets = Annotated[GeneSets, "The annotation that guides the choice of modules, such as GO or pathways."]
Procedure = Annotated[
    Literal["default", "paper"],
    Field(description="default picks modules for the enrichment they add; paper keeps each seed's best, then merges."),
]
Permutations = Annotated[
    int,
    Field(ge=0, le=9999, description="Shuffles of the annotation behind p_adj: 19 or more, or 0 for no p_adj."),
]
SizePenalty = Annotated[
    Literal["log", "sqrt"], Field(description="What divides a module's score. sqrt favours smaller modules.")
]
VariableFractions = Annotated[
    Fractions | None,
    OneOrMore,
    Field(description="Search among these shares of the most variable genes. Default: 1, 0.5, 0.25; paper: 1."),
]

_PAPER_GRID = [step / 20 for step in range(1, 11)]
_OPEN = {
    "default": {
        "tau_time": [0.1, 0.2, 0.3, 0.5],
        "tau_gene": [0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5],
        "variable_fractions": [1.0, 0.5, 0.25],
    },
    "paper": {"tau_time": _PAPER_GRID, "tau_gene": _PAPER_GRID, "variable_fractions": [1.0]},
}
_ISA_GRID = [1.0, 1.5, 2.0, 2.5, 3.0]
_DEFAULT_ROUNDS, _DEFAULT_SEED_SIZE = 3, 8
_SURFACE = Chart(
    mark="heatmap",
    title="Score surface",
    caption="What the module's seed grows into at each pair of thresholds. The outlined pair gave the module.",
    x="tau_gene",
    x_title="Gene threshold",
    y="tau_time",
    y_title="Time threshold",
    color="score",
    color_title="Enrichment score",
    marked="chosen",
    per="module",
)


class TunedModules(NamedTuple):
    modules: Modules
    module_summary: Table
    enrichment: Table
    grid: Table


def _check(request: Request) -> None:
    p.check_course(request)
    if 0 < request.permutations < 19:
        message = f"With {request.permutations} permutations p_adj cannot reach {ALPHA}. Use 19 or more, or 0 for none."
        raise bad_parameter("permutations", message)


def _cost(request: Request) -> Cost:
    usual = _OPEN[request.procedure]
    points = len(request.tau_time or usual["tau_time"]) * len(request.tau_gene or usual["tau_gene"])
    # Many runs give up at once, and those that go on to converge mostly end alike.
    rounds, distinct = (1.5, 0.55 * points) if request.procedure == "default" else (5, min(points, 3))
    search, candidates = p.search_cost(request, rounds, points), distinct * p.likely_seeds(request)
    n_genes, annotated_genes = request.expression.shape[0], request.gene_sets.shape[1]
    memberships = request.gene_sets.memberships * min(1, n_genes / max(1, annotated_genes))
    scans = math.ceil(candidates / BLOCK) * (request.permutations + 10)
    seconds = scans * (2e-5 + memberships * min(1e-9 + 1.7e-14 * n_genes, 3e-9))
    memory = 4 * n_genes * request.permutations + 50 * memberships + 2000 * candidates
    return Cost((search.seconds or 0) + seconds, search.memory_bytes + memory)


@algorithm(version=1, cite=["meng2009"], check=_check, cost=_cost)
def ectdisa(
    expression: p.TimeCourse,
    gene_sets: GuidingSets,
    *,
    procedure: Procedure = "default",
    permutations: Permutations = 199,
    allow_inverted: p.AllowInverted = False,
    window: p.Window = 3,
    tau_time: Annotated[
        Distances | None,
        OneOrMore,
        Field(description="Time thresholds to try. Default: 0.1, 0.2, 0.3, 0.5; paper: 0.05 to 0.5 by 0.05."),
    ] = None,
    tau_gene: Annotated[
        Distances | None,
        OneOrMore,
        Field(description="Gene thresholds to try. Default: seven from 0.05 to 0.5; paper: 0.05 to 0.5 by 0.05."),
    ] = None,
    distance: p.Distance = "cosine",
    differences: p.Differences = False,
    contiguous: p.Contiguous = None,
    min_times: p.MinTimes = None,
    centre: p.Centre = None,
    variable_fractions: VariableFractions = None,
    min_size: p.MinSize = p.MIN_SIZE,
    max_fraction: p.MaxFraction = p.MAX_FRACTION,
    max_modules: p.MaxModules = p.MAX_MODULES,
    min_set_size: MinSetSize = MIN_SET_SIZE,
    size_penalty: SizePenalty = "log",
    seeding: p.Seeding = "thorough",
    max_seeds: p.MaxSeeds = p.MAX_SEEDS,
    seed: Seed = 0,
) -> Sharded[TunedModules]:
    """Find genes that move together for part of a time course and share a known function.

    TDISA runs from many seeds on a grid of thresholds, and the candidates most enriched in the gene sets are kept.
    Since that choice flatters p, p_adj compares each p with the best that any candidate reaches on shuffled
    annotations. A module is significant if some p_adj is at most 0.05. The equations are our reconstruction of
    Meng et al. 2009, whose own are lost.
    """
    given = {"tau_time": tau_time, "tau_gene": tau_gene, "variable_fractions": variable_fractions}
    chosen: dict[str, Any] = {name: sorted(set(values or _OPEN[procedure][name])) for name, values in given.items()}
    settle(**chosen)
    settings = p.Settings.of(locals(), method=distance, **chosen)
    tuning = _Tuning(procedure, permutations, size_penalty, max_modules, min_set_size)
    return _plan(expression, gene_sets, settings, tuning)


@algorithm(version=1, cite=["meng2009", "bergmann2003"], check=_check, cost=_cost)
def ecisa(
    expression: p.TimeCourse,
    gene_sets: GuidingSets,
    *,
    procedure: Procedure = "default",
    permutations: Permutations = 199,
    allow_inverted: p.AllowInverted = False,
    tau_time: Annotated[Deviations, OneOrMore, Field(description="Time thresholds to try, in SDs.")] = _ISA_GRID,
    tau_gene: Annotated[Deviations, OneOrMore, Field(description="Gene thresholds to try, in SDs.")] = _ISA_GRID,
    centre: p.Centre = None,
    min_size: p.MinSize = p.MIN_SIZE,
    max_fraction: p.MaxFraction = p.MAX_FRACTION,
    max_modules: p.MaxModules = p.MAX_MODULES,
    min_set_size: MinSetSize = MIN_SET_SIZE,
    size_penalty: SizePenalty = "log",
    seeding: p.Seeding = "thorough",
    max_seeds: p.MaxSeeds = p.MAX_SEEDS,
    seed: Seed = 0,
) -> Sharded[TunedModules]:
    """Find genes that stand out together at some time points, in any order, and share a known function.

    This is `ectdisa`'s choice of candidates and its calibration, on `isa`'s search. The paper uses it to show what
    the order of time adds.
    """
    settings = p.Settings.of(locals(), method="signature", tau_time=sorted({*tau_time}), tau_gene=sorted({*tau_gene}))
    tuning = _Tuning(procedure, permutations, size_penalty, max_modules, min_set_size)
    return _plan(expression, gene_sets, settings, tuning)


class _Tuning(NamedTuple):
    procedure: str
    permutations: int
    size_penalty: str
    max_modules: int
    min_set_size: int


def _plan(expression: Expression, gene_sets: GeneSets, settings: p.Settings, tuning: _Tuning) -> Sharded[TunedModules]:
    if tuning.procedure == "default":
        seed_size = _DEFAULT_SEED_SIZE if settings.seeding == "thorough" else None
        settings = replace(settings, rounds=_DEFAULT_ROUNDS, keep_first=True, seed_size=seed_size)
    search = Search(expression, settings)
    annotation = Annotation.cut(gene_sets, search.course.genes, tuning.min_set_size)
    levels = expression_levels(expression, search.course.genes)

    def calibrate(state: Arrays) -> Sharded[TunedModules]:
        found = Candidates(**state)
        members = partial(search.members, found)
        calibration = Calibration(annotation, members, found.sizes, tuning.permutations, settings.seed, levels)

        def finish(parts: Iterator[Arrays]) -> TunedModules:
            hits, null = calibration.merge(parts)
            penalties = np.log(found.sizes) if tuning.size_penalty == "log" else np.sqrt(found.sizes)
            scores, strongest = enrichment_scores(hits, penalties)
            steps, most = search.last_steps(found), tuning.max_modules + 1
            if tuning.procedure == "paper":
                ranked = best_per_seed(found.found.reshape(len(found.found), -1), scores, strongest)
                chosen = capped(merge_similar(steps, found.sizes, ranked, most), tuning.max_modules)
            else:
                chosen = select_greedily(steps, found.sizes, hits, penalties, calibration.bar, null.cutoff, most)
                chosen = capped(chosen, tuning.max_modules)
                chosen = without_superseded(members(chosen), hits, chosen, null.cutoff)
            refit = tuning.procedure == "default" and settings.contiguous
            modules = as_modules(search, found, chosen, tuned=True, refit=refit)
            return _tables(modules, annotation, null, _grid(modules, settings, found, chosen, scores), len(scores))

        return Sharded(calibration.parts, calibration.run, finish, label="calibrating")

    share = 0.2 if tuning.procedure == "default" and tuning.permutations else 0.8
    return Sharded(search.parts, search.run, search.merge, then=calibrate, label="searching", share=share)


def _grid(
    modules: Modules, settings: p.Settings, found: Candidates, chosen: np.ndarray, scores: np.ndarray
) -> pl.DataFrame:
    """The score surface of each module's seed, after as many rounds as the module had."""
    seeds, own_time, own_gene, rounds = np.unravel_index(found.origins[chosen], found.found.shape)
    surfaces = found.found[seeds, :, :, rounds]
    module, at_time, at_gene = np.indices(surfaces.shape).reshape(3, -1)
    return pl.DataFrame(
        {
            "module": modules.ids[module],
            "tau_time": np.array(settings.tau_time)[at_time],
            "tau_gene": np.array(settings.tau_gene)[at_gene],
            "size": np.append(found.sizes, 0)[surfaces.ravel()],
            "score": np.append(scores, 0)[surfaces.ravel()],
            "chosen": (at_time == own_time[module]) & (at_gene == own_gene[module]),
        }
    )


def _tables(modules: Modules, annotation: Annotation, null: Null, grid: pl.DataFrame, candidates: int) -> TunedModules:
    tested = annotation.test(modules)
    enrichment = with_p_adj(tested, null.p_adj(tested["evidence"].to_numpy()))
    tuned = grid.filter("chosen").select("tau_time", "tau_gene", "score").to_dict()
    summary = summarise(modules, enrichment, ratios=True, **tuned).frame
    summary = summary.with_columns(significant=pl.col("p_adj") <= ALPHA)
    note("enrichment_listed", f"The enrichment table lists the overlaps with p <= {MAX_LISTED_P}.")
    tried = count(candidates, "candidate")
    if not len(null.maxima):
        message = f"Modules were picked from {tried} for small p, and nothing corrects for that: none is significant."
        note("not_calibrated", f"{message} Set permutations to get p_adj.", caution=True)
    elif passed := int(summary["significant"].sum()):
        note(
            "calibrated",
            f"{passed} of {count(len(modules), 'module')} {'is' if passed == 1 else 'are'} significant. They were "
            f"picked from {tried}, so each must beat the best that chance gives on {len(null.maxima)} shuffles of the "
            f"annotation: p < {10**-null.cutoff:.1e}, which is p_adj <= {ALPHA}.",
            caution=True,
        )
    else:
        message = f"No module is significant: none of {tried} is more enriched than shuffled annotations allow."
        note("no_significant_modules", message, caution=True)
    return TunedModules(modules, Table(summary), enrichment, Table(grid, [_SURFACE]))
