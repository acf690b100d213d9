"""Which regulators matter most to a network's power to predict expression."""

from typing import Annotated, NamedTuple

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.algorithm import Cost, Request, Seed, algorithm
from genetempo.core.errors import InputError, bad_parameter, count
from genetempo.core.ids import match_ids, match_or_refuse
from genetempo.core.journal import note
from genetempo.core.kinds import Expression, GeneSets, Network, Table
from genetempo.core.kinds.table import Chart
from genetempo.core.preparation.series import sample_profiles
from genetempo.core.regulation.edges import check_flagged, chosen_edges, edge_rows, node_rows, note_undirected
from genetempo.core.regulation.parents import RIDGE
from genetempo.core.sharded import blocks

MOST_PARENTS = 1000
SCORES = {
    "importance": "Rise in prediction error without it",
    "out_degree": "Targets",
    "coefficient_sum": "Sum of absolute coefficients",
    "eigenvector": "Eigenvector centrality",
}
_BLOCK_VALUES = 1 << 19
_UNIFORM = 1e-6
_MOST_ITERATIONS = 2000


class RankedRegulators(NamedTuple):
    ranking: Table
    precision: Table | None


def _check(request: Request) -> None:
    check_flagged(request)
    if (samples := request.expression.shape[1]) < request.folds:
        raise bad_parameter("folds", f"There are {samples} samples, too few for {request.folds} folds.")


def _cost(request: Request) -> Cost:
    (genes, samples), (nodes, edges) = request.expression.shape, request.network.shape
    parents = min(edges / max(nodes, 1), MOST_PARENTS)
    a_fold = edges * (2e-7 + samples * (3e-9 + 1e-10 * parents) + 2e-10 * parents**2)
    return Cost(0.02 + 1e-6 * edges + request.folds * a_fold, 40 * genes * samples + 300 * edges)


@algorithm(version=1, cite=["chasman2016"], check=_check, cost=_cost)
def rank_regulators(
    expression: Expression,
    network: Annotated[Network, "Edges from regulators to their targets, as from merlin."],
    known: Annotated[GeneSets | None, "Genes known to matter, against which the rankings are judged."] = None,
    *,
    folds: Annotated[int, Field(ge=2, le=100, description="Folds of the cross-validation.")] = 5,
    significant_only: Annotated[
        bool | None, Field(description="Use only the edges flagged significant. By default, yes if there are any.")
    ] = None,
    seed: Seed = 0,
) -> RankedRegulators:
    """Rank regulators by how much worse their targets are predicted without them.

    Each target is regressed on its regulators, and again without each one. A regulator's importance is the mean rise
    in cross-validated squared error over its targets. Beside it stand three plain rankings: the number of targets,
    the sum of absolute coefficients, and eigenvector centrality.
    """
    course = sample_profiles(expression)
    edges = _measured_edges(chosen_edges(network, significant_only), course.genes)
    sources, targets = edges["source"].to_numpy(), edges["target"].to_numpy()
    fold_of = np.random.default_rng(seed).permutation(len(course.points)) % folds
    scored = edges.with_columns(
        loss=lesion_losses(course.values, sources, targets, fold_of),
        eigenvector=centrality(sources, targets, len(course.genes))[sources],
        regulator=course.genes[sources],
    )
    ranking = (
        scored.group_by("regulator")
        .agg(
            importance=pl.mean("loss"),
            out_degree=pl.len().cast(pl.Int64),
            coefficient_sum=pl.sum("size"),
            eigenvector=pl.first("eigenvector"),
        )
        .sort("importance", "regulator", descending=[True, False])
        .select("regulator", pl.int_range(1, pl.len() + 1).alias("rank"), *SCORES)
    )
    charts = [
        Chart(
            mark="bar",
            title="Regulators by importance",
            x="importance",
            y="regulator",
            x_title=SCORES["importance"],
            y_title="Regulator",
        ),
        Chart(
            mark="point",
            title="Importance and number of targets",
            x="out_degree",
            y="importance",
            label="regulator",
            x_title=SCORES["out_degree"],
            y_title=SCORES["importance"],
            x_log=True,
        ),
    ]
    if known is None:
        return RankedRegulators(Table(ranking, charts), None)
    listed = known.genes[np.unique(known.members)]
    match_or_refuse(listed, expression.genes, "the known genes", "the matrix")
    ranking = ranking.with_columns(known=match_ids(ranking["regulator"], listed) >= 0)
    found = int(ranking["known"].sum())
    note(
        "known_regulators",
        f"The known genes include {found:,} of {count(len(ranking), 'regulator')}.",
        caution=not found,
    )
    return RankedRegulators(Table(ranking, charts), _precision(ranking))


def _measured_edges(network: Network, genes: pl.Series) -> pl.DataFrame:
    """`source`, `target` and the `size` of the coefficient, or else of the weight; target by target."""
    edges = edge_rows(network, node_rows(network.nodes["node"], genes, "the network", "the matrix"))
    edges = edges.filter(pl.col("source") != pl.col("target")).sort("target", "source")
    if lost := len(network.edges) - edges["edge"].n_unique():
        note("edges_left_out", f"{count(lost, 'edge')} left out as loops or repeats, or for an end not in the matrix.")
    note_undirected(network, "the network")
    if edges.is_empty():
        note("no_regulators", "The network has no edge to rank regulators by.", caution=True)
    elif (parents := np.bincount(edges["target"]).max()) > MOST_PARENTS:
        message = f"A target may have at most {MOST_PARENTS:,} regulators, but one has {parents:,}. Keep fewer edges."
        raise InputError("too_many_edges", message, pointer="/inputs/network")
    sizes = network.edges.get_column("coefficient", default=network.edges["weight"]).cast(pl.Float64, strict=False)
    return edges.with_columns(size=sizes[edges["edge"]].abs())


def lesion_losses(values: np.ndarray, sources: np.ndarray, targets: np.ndarray, fold_of: np.ndarray) -> np.ndarray:
    """For each edge, the rise in its target's held-out mean squared error when the rest are refitted without it.

    Edges come target by target. One inverse serves all of a target's lesions, and equal numbers of parents a batch.
    """
    genes, firsts, counts = np.unique(targets, return_index=True, return_counts=True)
    losses = np.zeros(len(sources))
    ridge = max(RIDGE, 1e-12 * len(fold_of) * values.var(axis=1).max())  # or rounding would swallow it in huge values
    for fold in np.unique(fold_of):
        centred = values - values[:, fold_of != fold].mean(axis=1, keepdims=True)
        train, test = (centred.compress(chosen, axis=1) for chosen in (fold_of != fold, fold_of == fold))
        for parents in np.unique(counts):
            alike = np.flatnonzero(counts == parents)
            for block in blocks(len(alike), 1 + _BLOCK_VALUES // (parents * (parents + len(fold_of)))):
                edges, responses = firsts[alike[block], None] + np.arange(parents), genes[alike[block], None]
                seen, held_out = train[sources[edges]], test[sources[edges]]
                inverse = np.linalg.inv(seen @ seen.swapaxes(1, 2) + ridge * np.eye(parents))
                weights = inverse @ (seen @ train[responses].swapaxes(1, 2))
                errors = test[responses] - weights.swapaxes(1, 2) @ held_out
                shifts = inverse @ held_out * weights / np.einsum("tjj->tj", inverse)[..., None]
                losses[edges] += (shifts * (shifts + 2 * errors)).sum(axis=2)
    return losses / len(fold_of)


def centrality(sources: np.ndarray, targets: np.ndarray, genes: int) -> np.ndarray:
    """The leading right eigenvector of the adjacency matrix, with 1 as its largest entry.

    Adding the identity and a tiny uniform term makes it unique, and keeps it from vanishing where there is no cycle.
    """
    from scipy.sparse import csr_array

    adjacency, scores = csr_array((np.ones(len(sources)), (sources, targets)), (genes, genes)), np.ones(genes)
    for _ in range(_MOST_ITERATIONS):
        previous, scores = scores, scores + adjacency @ scores + _UNIFORM * scores.mean()
        scores /= scores.max()
        if np.abs(scores - previous).max() < 1e-10:
            break
    return scores


def _precision(ranking: pl.DataFrame) -> Table:
    """The share of known genes among each ranking's top k. Tied regulators share their hits."""
    k = pl.int_range(1, pl.len() + 1)
    shares = (pl.mean("known").over(score).sort_by(score, descending=True).cum_sum() / k for score in SCORES)
    frame = ranking.select(
        k.alias("k"), *(share.alias(score) for share, score in zip(shares, SCORES, strict=True))
    ).with_columns(chance=pl.lit(ranking["known"].mean(), pl.Float64))
    chart = Chart(
        mark="line",
        title="Precision at k",
        x="k",
        y=[*SCORES, "chance"],
        x_title="Top regulators (k)",
        y_title="Share that are known",
        x_log=True,
    )
    return Table(frame, [chart])
