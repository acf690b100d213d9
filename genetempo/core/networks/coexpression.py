"""Weighted co-expression networks: DTW-MIC (Riccadonna et al. 2016), its two halves, and WGCNA's correlations."""

import math
from collections.abc import Iterator
from typing import Annotated, NamedTuple

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.algorithm import Cost, Request, Seed, algorithm
from genetempo.core.errors import InputError, bad_parameter, count
from genetempo.core.journal import note, settle
from genetempo.core.kinds import Chart, Expression, Network, Table
from genetempo.core.networks import recipe as r
from genetempo.core.networks.all_pairs import AllPairs, Survey
from genetempo.core.networks.dtw import pair_seconds
from genetempo.core.networks.mic import STATISTICS
from genetempo.core.networks.recipe import Recipe
from genetempo.core.networks.shifts import SHIFTED, Shifts
from genetempo.core.networks.significance import null_draws
from genetempo.core.networks.similarity import Scorer, joined, raised
from genetempo.core.networks.soft_threshold import choose_power
from genetempo.core.preparation.profiles import Profiles, require_times
from genetempo.core.preparation.series import sample_profiles
from genetempo.core.sharded import Arrays, Sharded

FEWEST_SAMPLES, MOST_SAMPLES, MOST_GENES = 4, 2_000, 200_000
_RATES = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5)


class Coexpression(NamedTuple):
    network: Network
    soft_threshold: Table
    fdr: Table
    uniform_null: Table


def _check(request: Request) -> None:
    (genes, samples), recipe = request.expression.shape, Recipe.model_validate(vars(request))
    if samples < FEWEST_SAMPLES:
        raise InputError("too_few_samples", f"This needs at least {FEWEST_SAMPLES} samples, but there are {samples}.")
    if samples > MOST_SAMPLES or genes > MOST_GENES:
        raise InputError(
            "too_large",
            f"A network takes up to {MOST_GENES:,} genes and {MOST_SAMPLES:,} samples, not {genes:,} and {samples:,}. "
            "Use select_genes or select_samples first.",
        )
    _require_pair(genes)
    if recipe.network_type != "unsigned" and not recipe.is_correlation:
        message = f"{recipe.measure} has no sign, so its network is unsigned. Use pearson or spearman for a signed one."
        raise bad_parameter("network_type", message)
    if request.mine_statistics and "mic" not in recipe.components:
        raise bad_parameter("mine_statistics", "The MINE statistics need the measure mic or dtw_mic.")
    if "dtw" in recipe.components:
        _require_course(request.expression.sample_frame())


def _require_course(samples: pl.DataFrame) -> None:
    instead = "The measures mic, pearson and spearman need no times."
    try:
        require_times(samples)
    except InputError as untimed:
        raise InputError(untimed.code, f"{untimed} {instead}") from None
    if samples["time"].n_unique() < 2:
        raise InputError("too_few_times", f"All samples have the same time, so DTW has nothing to warp. {instead}")


def _require_pair(genes: int) -> None:
    if genes < 2:
        raise InputError("too_few_genes", "A network needs two genes that vary, but there is only one.")


def _cost(request: Request) -> Cost:
    genes, samples = request.expression.shape
    scorer, pairs = Scorer(Recipe.model_validate(vars(request)), samples), math.comb(genes, 2)
    edges, draws = min(pairs, request.max_edges), null_draws(pairs, scorer)
    # A tile of the null has some 30 to 250 surrogates a side, and tiles offer twice the edges that are kept.
    surrogates = genes + 3 * draws / np.clip(math.sqrt(draws / 200), 32, 256)
    lag = pair_seconds(samples, request.window) if "dtw" in scorer.recipe.components else 0
    seconds = (
        0.03
        + (pairs + draws) * scorer.pair_seconds
        + surrogates * (4e-8 * samples + 1.5e-10 * samples**2)
        + min(pairs, 2 * edges) * (1e-7 + 3e-10 * samples + lag)
        + 3e-7 * edges
    )
    return Cost(seconds, 2e8 + 400 * edges + 100 * genes * samples + 50 * samples**2)


@algorithm(version=1, cite=["riccadonna2016", "reshef2011", "sakoe1978", "langfelder2008"], check=_check, cost=_cost)
def coexpression(
    expression: Annotated[Expression, "Every sample counts: replicates and conditions are joined into one series."],
    *,
    measure: r.Measure = "dtw_mic",
    power: Annotated[
        r.Power | None,
        Field(description="A weight is the similarity to this power. By default, the smallest that is scale-free."),
    ] = None,
    network_type: r.NetworkType = "unsigned",
    standardize: r.Standardize = True,
    replicate_order: r.ReplicateOrder = "replicate_major",
    window: r.Window = None,
    alpha: r.Alpha = 0.6,
    c: r.Clumps = 15,
    estimator: r.MicEstimator = "mic_approx",
    mine_statistics: Annotated[bool, Field(description="Give each edge MAS, MEV, MCN and TIC as well.")] = False,
    max_edges: Annotated[
        int, Field(ge=1, le=50_000_000, description="With more pairs than this, only the strongest are listed.")
    ] = 500_000,
    fdr: Annotated[float, Field(gt=0, lt=1, description="The false discovery rate of significant edges.")] = 0.05,
    seed: Seed = 0,
) -> Sharded[Coexpression]:
    """Link genes that move together, even with a delay or in a curved relation.

    DTW-MIC is the root mean square of the similarity under dynamic time warping and the maximal information
    coefficient. Each edge has its weight, components and lag, and a p-value against surrogate series with the same
    values, smoothness and replicates. Connectivity, the power and the false discovery rate always cover all pairs.
    For the paper's setting, turn standardize off, and use power 6 and time_major.
    """
    recipe = Recipe.model_validate(locals())
    course = sample_profiles(expression, fewest_samples=FEWEST_SAMPLES)
    _require_pair(len(course.genes))
    series = joined(course, recipe)
    shifts = Shifts.of(series.points, window) if "dtw" in recipe.components else None
    scorer = Scorer(recipe, len(course.points), mine_statistics, shifts)
    _note_method(course, scorer)
    pairs = AllPairs(series, scorer, max_edges, seed)

    def finish(parts: Iterator[Arrays]) -> Coexpression:
        survey = pairs.merge(parts)
        chosen, fits = choose_power(survey.connectivity, recipe)
        settle(power=chosen)
        used = recipe.model_copy(update={"power": chosen, "power_chosen": power is None})
        edges = _edges(course.genes, survey, used, chosen, fdr).with_columns(total_edges=pl.lit(pairs.pairs, pl.Int64))
        nodes = pl.DataFrame({"node": course.genes, "connectivity": survey.connectivity[chosen - 1]})
        _note_outcome(edges, survey, pairs.pairs, fdr)
        network = Network(nodes, edges, course.points, course.time_unit, course.values)
        return Coexpression(network, fits, _fdr_curve(edges, fdr), _uniform_null(survey.uniform))

    return Sharded(pairs.parts, pairs.run, finish, label="scoring pairs")


def _edges(genes: pl.Series, survey: Survey, recipe: Recipe, power: int, fdr: float) -> pl.DataFrame:
    found = survey.edges
    opposed = (found["correlation"] < 0) & (recipe.measure != "dtw")  # DTW sees only like movement
    details = [name for name in ("dtw", "mic", "correlation", SHIFTED, "lag", *STATISTICS) if name in found]
    return pl.DataFrame(
        {
            "source": genes.gather(found["source"].astype(np.uint32)),
            "target": genes.gather(found["target"].astype(np.uint32)),
            "weight": raised(found["similarity"], power),
            "sign": 1 - 2 * opposed.astype(np.int8),
            **{name: found[name] for name in ("similarity", *details, "p", "fdr")},
            "significant": found["fdr"] <= fdr,
        }
    ).with_columns(directed=False, recipe=pl.lit(str(recipe)))


def _fdr_curve(edges: pl.DataFrame, fdr: float) -> Table:
    """How many of the listed edges pass at each rate, and the weakest of them."""
    rates = sorted({*_RATES, fdr})
    levels = np.searchsorted(rates, edges["fdr"].to_numpy())
    weakest = np.full(len(rates) + 1, np.inf)
    np.minimum.at(weakest, levels, edges["weight"].to_numpy())
    curve = pl.DataFrame(
        {
            "fdr": rates,
            "edges": np.bincount(levels, minlength=len(weakest)).cumsum()[:-1],
            "min_weight": pl.Series(np.minimum.accumulate(weakest)[:-1]).replace(np.inf, None),
        }
    )
    chart = Chart(
        mark="line",
        title="Edges that pass at each false discovery rate",
        x="fdr",
        x_title="False discovery rate",
        y="edges",
        y_title="Listed edges",
        x_log=True,
        x_rule=fdr,
    )
    return Table(curve, [chart])


def _uniform_null(scores: Arrays) -> Table:
    rows = [(name, values.mean(), *np.quantile(values, [0.95, 0.99])) for name, values in scores.items()]
    note(
        "uniform_threshold",
        f"Riccadonna et al.'s threshold, the mean similarity of uniform noise, is {rows[0][1]:.3f}. About half of all "
        "noise exceeds it, so cut the edges by fdr.",
    )
    return Table(pl.DataFrame(rows, ["score", "mean", "quantile_95", "quantile_99"], orient="row"))


def _note_method(course: Profiles, scorer: Scorer) -> None:
    recipe, series = scorer.recipe, course.points["series"].n_unique()
    if series > 1:
        how = "one after another" if recipe.replicate_order == "replicate_major" else "time point by time point"
        order = f", {how}" if "dtw" in recipe.components else ""
        note("series_joined", f"The {series} series were joined into one of {scorer.points} points{order}.")
    if "dtw" in recipe.components and recipe.standardize:
        note("standardized", "Each gene was turned into z-scores for DTW.")
    elif "dtw" in recipe.components:
        note("not_standardized", "On values that are not standardized, DTW mostly compares levels of expression.")
    if scorer.mine and len(scorer.mine.grids) == 1:
        note(
            "coarse_mic",
            f"With {scorer.points} samples MIC has only a 2 x 2 grid: it takes few values, sees no more than a split "
            "into high and low, and cannot be compared with that of longer series.",
            caution=True,
        )


def _note_outcome(edges: pl.DataFrame, survey: Survey, pairs: int, fdr: float) -> None:
    passing = int(edges["significant"].sum())
    note(
        "edges_tested",
        f"Of {count(len(edges), 'listed edge')}, {passing:,} pass a false discovery rate of {fdr:g} over all "
        f"{count(pairs, 'pair')}. The null has {survey.null_draws:,} pairs of surrogates, and its tail is extended.",
    )
    if not passing:
        message = (
            f"No edge passes a false discovery rate of {fdr:g}: unrelated series this short or smooth are as alike. "
            "The weights still describe the data. More times would give the test power; more replicates add little."
        )
        note("no_significant_edges", message, caution=True)
    if pairs > len(edges):
        tie = " Pairs that tie with the last one were left out too." if survey.cut_within_tie else ""
        note(
            "edges_truncated",
            f"Only the strongest {len(edges):,} of {pairs:,} pairs are listed, down to a similarity of "
            f"{edges['similarity'][-1]:.3f}.{tie} Connectivity, the power and the rates cover all pairs.",
            caution=True,
        )
