"""A directed network from the order of samples in time."""

from collections.abc import Iterator
from functools import cache
from typing import Annotated, NamedTuple

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.algorithm import Cost, Request, Seed, algorithm
from genetempo.core.errors import InputError, count, examples
from genetempo.core.journal import note, settle
from genetempo.core.kinds import Expression, Network, Table
from genetempo.core.preparation.profiles import require_times
from genetempo.core.preparation.series import sample_profiles, sample_series
from genetempo.core.regulation import candidates as shared
from genetempo.core.regulation.dynamics import MOST_CURVED, edge_probabilities
from genetempo.core.regulation.null import count_ratio, fdr_curve, reaching, unrelated
from genetempo.core.regulation.transitions import DECAYS, Transitions, most_stimuli, noises_of, step_starts
from genetempo.core.sharded import Arrays, Sharded

FEWEST_TRANSITIONS = 8
MOST_TRANSITIONS = 2000
_EDGES_A_GENE = 10
_LEVELS = np.arange(1, 101) / 100


class DynamicNetwork(NamedTuple):
    network: Network
    fdr: Table


def _check(request: Request) -> None:
    samples = request.expression.sample_frame()
    if samples["time"].is_null().all():
        require_times(samples)
    steps = len(step_starts(sample_series(samples)))
    found = f"transitions from one sample of a series to the next, but there are {steps:,}"
    if steps < FEWEST_TRANSITIONS:
        message = f"This needs at least {FEWEST_TRANSITIONS} {found}. Add time points or series."
        raise InputError("too_few_transitions", message, pointer="/inputs/expression")
    if steps > MOST_TRANSITIONS:
        message = f"This takes at most {MOST_TRANSITIONS:,} {found}. Choose some with select_samples."
        raise InputError("too_many_transitions", message, pointer="/inputs/expression")
    shared.check_candidates(request)


def _cost(request: Request) -> Cost:
    (genes, steps), candidates = request.expression.shape, shared.most_candidates(request)
    points = sample_series(request.expression.sample_frame())
    stimuli = most_stimuli(points["group"].n_unique(), steps)
    inputs = candidates * (3 if candidates <= MOST_CURVED else 1) + stimuli + 32
    models = 2 * len(DECAYS) * len(noises_of(points))
    a_round = genes * (2e-6 + 1e-9 * models * steps + inputs * (7e-9 + 1e-10 * steps))
    one = 1.5 * request.rounds * a_round + 1e-11 * models * (genes + 2 * inputs) * steps * (steps + 200)
    held = models * steps * (4 * genes + 8 * inputs + 5 * steps) + 16 * genes * candidates + 4 * inputs**2
    return Cost(0.02 + 3e-11 * models * steps**3 + (1 + request.null_runs) * one, held)


@algorithm(version=1, check=_check, cost=_cost)
def dynamic_network(
    expression: Annotated[Expression, "One or more time series. Steps may be uneven."],
    regulators: shared.Regulators = None,
    *,
    max_edges: Annotated[
        int | None,
        Field(ge=1, le=5_000_000, description="How many edges to list. By default, 10 for each gene."),
    ] = None,
    fdr: shared.Fdr = 0.1,
    null_runs: Annotated[int, Field(ge=0, le=100, description="How often to repeat it on randomised data.")] = 4,
    rounds: Annotated[int, Field(ge=2, le=1000, description="Rounds of sampling. More give steadier weights.")] = 12,
    seed: Seed = 0,
) -> Sharded[DynamicNetwork]:
    """Infer directed, signed regulation from how genes change between consecutive samples.

    Each gene decays towards a level set by a few regulators, and perhaps by an unmeasured stimulus. An edge's weight
    is its posterior probability, averaged over sets of regulators, decay rates and kinds of noise. Its coefficient is
    the change in that level for a unit of the regulator. The same on randomised genes gives the false discovery rate.
    """
    course = sample_profiles(_in_series(expression))
    genes, candidates = course.genes, shared.candidate_rows(regulators, course.genes, expression.source_genes)
    listed = max_edges or _EDGES_A_GENE * len(genes)
    settle(max_edges=listed)
    transitions = cache(lambda: Transitions.of(course))

    def run(part: int) -> Arrays:
        rng = np.random.default_rng([seed, part])
        values = unrelated(course.values, course.points, rng) if part else course.values
        weights, effects = map(np.ravel, edge_probabilities(values, candidates, transitions(), rounds, rng))
        best = _largest(weights, max(listed, _EDGES_A_GENE * len(genes)))  # a short list must not change the FDR
        if part:
            return {"weights": weights[best]}
        return {"weights": weights[best], "pairs": best, "coefficients": effects[best] / weights[best]}

    def finish(parts: Iterator[Arrays]) -> DynamicNetwork:
        real, *nulls = parts
        rising = real["weights"][::-1]
        chance = np.sort(np.concatenate([rising[:0], *(null["weights"] for null in nulls)]))
        rates = _rates(rising, chance, len(nulls))
        targets, places = np.divmod(real["pairs"], len(candidates))
        spreads = course.values.std(axis=1)
        edges = pl.DataFrame(
            {
                "source": candidates[places],
                "target": targets,
                "weight": real["weights"].astype(float).clip(max=1),
                "coefficient": real["coefficients"] * spreads[targets] / spreads[candidates[places]],
                "fdr": pl.Series(rates[::-1], nan_to_null=True),
            }
        )
        network = shared.regulatory_network(genes, candidates, edges.head(listed), fdr)
        if len(rates) >= listed and rates[-listed] <= fdr:
            note("edges_capped", f"Even the last of the {listed:,} edges passes. Raise max_edges to see the rest.")
        shared.note_support(network, fdr, null_runs, "More series, under more varied perturbations, would help.")
        # Below the weakest edge that was kept, the counts are not known.
        levels = _LEVELS[(rising[0] <= _LEVELS) & (rising[-1] >= _LEVELS)] if len(rising) else _LEVELS[:0]
        counts = reaching(rising, levels), reaching(chance, levels) / max(null_runs, 1)
        curve = fdr_curve("weight", "Edge probability", levels, *counts, rates[np.searchsorted(rising, levels)])
        return DynamicNetwork(network, curve)

    return Sharded(range(1 + null_runs), run, finish, label="sampling regulators")


def _rates(rising: np.ndarray, chance: np.ndarray, null_runs: int) -> np.ndarray:
    """The FDR at each of the data's weights: the share that the null explains, and the doubt left in the rest.

    The null alone is not enough: one that blames all on stimuli has no edges even at weights near 0.
    """
    reached = reaching(rising, rising)
    doubt = np.cumsum(1 - rising[::-1].astype(float).clip(max=1))[reached - 1] / reached
    by_chance = count_ratio(reached, reaching(chance, rising), null_runs)
    return 1 - (1 - by_chance) * (1 - doubt)


def _in_series(expression: Expression) -> Expression:
    points = sample_series(expression.samples)
    starts = step_starts(points)
    used = np.union1d(starts, starts + 1)
    note(
        "transitions", f"{len(starts):,} transitions in {count(len(used) - len(starts), 'series', 'series')} were used."
    )
    if points[starts].select(pl.struct("group", "replicate", "time").is_duplicated().any()).item():
        message = "The sample sheet follows no subject or replicate through time, so replicates were joined into series"
        note("series_by_name", f"{message} in the order of their names.")
    if len(used) == len(points):
        return expression
    alone = points["sample"].filter(~np.isin(np.arange(len(points)), used))
    message = f"{count(len(alone), 'sample')} left out for having no time, or no other sample in their series"
    note("lone_samples_left_out", f"{message}: {examples(alone, 3)}.")
    return expression.take_samples(np.sort(points["column"].to_numpy()[used]))


def _largest(weights: np.ndarray, most: int) -> np.ndarray:
    """The places of the largest weights above 0, in falling order."""
    bar = np.partition(weights, -most)[-most] if most < len(weights) else 0
    places = np.flatnonzero(weights >= max(bar, 1e-30))
    return places[np.argsort(-weights[places], kind="stable")[:most]]
