"""MERLIN under stability selection: the protocol of Chasman et al. 2016."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Annotated, Literal, NamedTuple

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.algorithm import Cost, Request, Seed, algorithm
from genetempo.core.clustering.centroids import Points, kmeans_labels
from genetempo.core.enrichment.annotation import Annotation
from genetempo.core.enrichment.enrich import OptionalSets, fdr_table
from genetempo.core.errors import InputError, bad_parameter
from genetempo.core.journal import note, settle
from genetempo.core.kinds import Expression, GeneSets, Modules, Network, Table
from genetempo.core.modules.partition import label_sums, numbered, partition_modules
from genetempo.core.modules.summary import summarise
from genetempo.core.preparation.correlation import unit_rows, z_scores
from genetempo.core.preparation.profiles import Profiles
from genetempo.core.preparation.series import over_replicates, sample_profiles
from genetempo.core.regulation import candidates as shared
from genetempo.core.regulation.consensus import consensus_labels, module_regulators, note_unsupported, rated_edges
from genetempo.core.regulation.null import shuffled, unrelated
from genetempo.core.regulation.priors import edge_prior, given_partition, prior_edges, starting_point
from genetempo.core.regulation.search import Start, search
from genetempo.core.sharded import Arrays, Sharded

MOST_GENES = 20_000
FEWEST_SAMPLES = 6
_MIN_SIZE = 10
_MOST_GROUPS = 30
_NAMED_REGULATORS = 5


class Merlin(NamedTuple):
    network: Network
    modules: Modules
    module_summary: Table
    module_regulators: Table
    fdr: Table
    enrichment: Table | None


def _check(request: Request) -> None:
    genes, samples = request.expression.shape
    if samples < FEWEST_SAMPLES:
        message = f"MERLIN needs at least {FEWEST_SAMPLES} samples, but there are {samples}."
        raise InputError("too_few_samples", message, pointer="/inputs/expression")
    shared.check_candidates(request)
    if request.expression.scale != "counts":
        _check_genes(genes)
    if (drawn := _drawn(samples, request.subsample)) < 4:
        raise bad_parameter("subsample", f"A run needs at least 4 samples, but would get {drawn}. Raise subsample.")
    if drawn == samples and request.runs > 1:
        message = "With all the samples in every run, the runs would be identical. Lower subsample, or set runs to 1."
        raise bad_parameter("subsample", message)
    if len(request.prior_confidence) not in (1, len(request.priors or ())):
        raise bad_parameter("prior_confidence", "Give one prior_confidence, or one for each prior network.")


def _check_genes(genes: int) -> None:
    if genes > MOST_GENES:
        message = f"MERLIN takes at most {MOST_GENES:,} genes, but there are {genes:,}. Use select_genes first."
        raise InputError("too_many_genes", message, pointer="/inputs/expression")


def _drawn(samples: int, share: float) -> int:
    return math.floor(samples * share + 1e-9)


def _cost(request: Request) -> Cost:
    genes, samples = min(request.expression.shape[0], MOST_GENES), request.expression.shape[1]
    candidates, runs = shared.most_candidates(request), request.runs + min(request.null_runs, request.runs)
    one = 1e-3 + genes * (1e-7 * samples + 8e-8 * candidates + genes * (7e-9 + 2e-11 * samples))
    held = genes * (5 * genes + 16 * candidates + 12_000 + 60 * samples) + 8 * candidates**2
    labelled = any(sample.time is not None or sample.condition for sample in request.expression.samples)
    basis = samples if labelled and request.null == "structured" else 0
    return Cost(0.02 + 3e-10 * basis**3 + runs * one, held + 50 * basis**2 + 600 * genes * runs)


@algorithm(version=1, cite=["chasman2016", "roy2013"], check=_check, cost=_cost)
def merlin(
    expression: Annotated[Expression, "Every sample counts on its own. Times are optional, and shape only the null."],
    regulators: shared.Regulators = None,
    priors: Annotated[list[Network] | None, "Edges expected beforehand, with weights from 0 to 1."] = None,
    initial_modules: Annotated[GeneSets | None, "The partition to start from. By default, k-means."] = None,
    gene_sets: OptionalSets = None,
    *,
    runs: Annotated[int, Field(ge=1, le=500, description="How many networks vote.")] = 40,
    subsample: Annotated[float, Field(gt=0, le=1, description="The share of the samples in each run.")] = 0.9,
    null_runs: Annotated[int, Field(ge=0, le=500, description="Runs on randomised data; at most `runs`.")] = 40,
    confidence: Annotated[float, Field(ge=0, le=1, description="List edges in at least this share of runs.")] = 0.3,
    fdr: shared.Fdr = 0.1,
    null: Annotated[
        Literal["structured", "shuffle"],
        Field(description="Whether randomised genes keep their smoothness in time and their replicates' agreement."),
    ] = "structured",
    sparsity: Annotated[float, Field(ge=-100, le=0, description="An edge's prior log odds: the paper's p.")] = -5,
    modularity: Annotated[float, Field(ge=0, le=100, description="The reward for sharing a regulator: r.")] = 4,
    cut: Annotated[float, Field(gt=0, le=1, description="The distance up to which a run's modules merge: h.")] = 0.6,
    sweeps: Annotated[int, Field(ge=1, le=50, description="The most sweeps of a run, and parents of a gene.")] = 50,
    prior_confidence: Annotated[
        list[Annotated[float, Field(ge=0, le=100)]],
        Field(min_length=1, max_length=100, description="The log odds that a prior weight of 1 adds, per network."),
    ] = [4],  # noqa: B006
    agreement: Annotated[
        float, Field(ge=0, lt=1, description="A consensus module's genes are together in over this share of runs.")
    ] = 0.5,
    min_size: Annotated[
        int | None, Field(ge=1, le=MOST_GENES, description="The smallest module listed: 10, or 1 for a single run.")
    ] = None,
    seed: Seed = 0,
) -> Sharded[Merlin]:
    """Infer which regulators drive which genes, and the modules of genes that share regulators.

    A run regresses each gene on regulators that it adds greedily, favouring those of its module, and clusters the
    genes by expression and regulators in between. One run overfits, so many vote, each on most of the samples: an
    edge's weight is its share of the votes. The same protocol on randomised genes gives the false discovery rate.
    The order of samples is ignored: for time series, see `dynamic_network`.
    """
    course = sample_profiles(expression, fewest_samples=FEWEST_SAMPLES)
    genes, samples = course.genes, len(course.points)
    _check_genes(len(genes))
    candidates = shared.candidate_rows(regulators, genes, expression.source_genes)
    networks = priors or []
    expected = prior_edges(networks, (prior_confidence * len(networks))[: len(networks)], genes, candidates)
    prior = edge_prior(expected, len(genes), float(sparsity), float(modularity))
    partition = None if initial_modules is None else given_partition(initial_modules, genes)
    annotation = None if gene_sets is None else Annotation.cut(gene_sets, genes)
    min_size = min_size or (_MIN_SIZE if runs > 1 else 1)
    settle(min_size=min_size)
    if null_runs > runs:
        note("null_runs_lowered", f"The null gets as many runs as the data: {runs}.")

    @cache
    def data(is_null: bool) -> tuple[np.ndarray, Start]:
        values, rng = course.values, np.random.default_rng([seed, 0])
        if is_null:  # randomised once: no edge could recur if every run had a null of its own
            values = shuffled(values, rng) if null == "shuffle" else unrelated(values, course.points, rng)
        modules = _first_partition(values, rng) if partition is None else partition
        in_file_order = values.take(course.points["column"].arg_sort().to_numpy(), axis=1)
        return in_file_order, starting_point(modules, expected, len(candidates))

    def run(part: int) -> Arrays:
        values, start = data(part >= runs)
        columns = np.random.default_rng([seed, 1, part % runs]).permutation(samples)[: _drawn(samples, subsample)]
        found = search(values.take(np.sort(columns), axis=1), candidates, start, prior, cut, sweeps)
        pairs = (candidates[found.candidates] * len(genes) + found.targets).astype(np.int32)
        edges = {"pairs": pairs, "explained": found.explained}
        if part >= runs:
            return edges
        return edges | {"coefficients": found.coefficients, "modules": found.modules().astype(np.int32)}

    def finish(stream: Iterator[Arrays]) -> Merlin:
        real = list(islice(stream, runs))
        edges, curve = rated_edges(real, list(stream), confidence)
        edges = edges.with_columns(source=pl.col("pair") // len(genes), target=pl.col("pair") % len(genes))
        network = shared.regulatory_network(genes, candidates, edges.drop("pair"), fdr)
        labels = consensus_labels(np.array([part["modules"] for part in real]), agreement, min_size)
        modules = _modules(course, numbered(labels, genes))
        drivers = module_regulators(network, modules)
        enrichment = None if annotation is None else fdr_table(annotation, modules, adjust="per_module")
        summary = summarise(
            modules, enrichment, ratios=expression.scale == "log_ratio", regulators=_leading(drivers, modules)
        )
        if not len(modules):
            note("no_modules", f"The runs agree on no module of {min_size} genes or more.", caution=True)
        if null_runs:
            note_unsupported(drivers, network, modules)
        if regulators is None and network.edges["significant"].any():
            message = "With every gene a candidate, an edge's source may as well be its target, or share a regulator"
            note("unsure_directions", f"{message} with it. Give regulators before you rank them.", caution=True)
        if runs == 1:
            note("single_run", "One run overfits: it finds as many edges in noise as in data.", caution=True)
        shared.note_support(network, fdr, null_runs, "More samples, from more varied conditions, would help.")
        return Merlin(network, modules, summary, drivers, curve, enrichment)

    return Sharded(range(runs + min(null_runs, runs)), run, finish, label="learning networks")


def _first_partition(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    groups = max(1, min(_MOST_GROUPS, math.isqrt(len(values) // 2)))
    return kmeans_labels(Points(z_scores(values)), groups, restarts=1, rng=rng)


def _modules(course: Profiles, labels: np.ndarray) -> Modules:
    """A gene's score is its correlation with its module's mean over all samples, with a time or not."""
    means = np.vstack([unit_rows(label_sums(course.values, labels)), np.zeros(len(course.points))])
    scores = np.einsum("gs,gs->g", unit_rows(course.values), means[labels]).clip(-1, 1)
    return partition_modules(over_replicates(course), labels, scores)


def _leading(drivers: Table, modules: Modules) -> pl.Series:
    """The names of each module's strongest regulators."""
    names = drivers.frame.group_by("module").agg(pl.col("regulator").head(_NAMED_REGULATORS).str.join(";"))
    return modules.ids.to_frame("module").join(names, on="module", how="left", maintain_order="left")["regulator"]
