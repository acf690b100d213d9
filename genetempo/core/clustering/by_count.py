"""The methods that are told how many clusters to find: k-means, fuzzy c-means and Gaussian mixtures."""

from functools import cache
from typing import Annotated, NamedTuple

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.algorithm import Cost, Request, Seed, algorithm
from genetempo.core.clustering.centroids import Points, fuzzifier, fuzzy_memberships, kmeans_labels
from genetempo.core.clustering.judging import Similarity, Test, check_points
from genetempo.core.clustering.mixture import Mixture, fit_mixture, quadratic_terms, term_count
from genetempo.core.clustering.plan import RESAMPLES, Clustered, Job, Resamples, job_cost
from genetempo.core.enrichment.enrich import OptionalSets
from genetempo.core.errors import InputError, bad_parameter, count
from genetempo.core.journal import note, settle
from genetempo.core.kinds import Chart, Modules, Table
from genetempo.core.modules.parameters import TimeCourse
from genetempo.core.preparation.correlation import z_scores
from genetempo.core.sharded import Arrays, Sharded, concatenate

ClusterCount = Annotated[int, Field(ge=1, le=1000, description="How many clusters.")]
Standardize = Annotated[bool, Field(description="Cluster each gene's z-scores, so that only its shape counts.")]

_MOST_TERMS, _MOST_POOLED = 250_000_000, 50
_LEAST_RIDGE = 1e-9  # of the largest squared deviation: a smaller one is lost in rounding


class KMeansClusters(NamedTuple):
    modules: Modules
    module_summary: Table
    quality: Table
    size_classes: Table
    size_distribution: Table
    module_profiles: Table
    enrichment: Table | None


class FuzzyClusters(NamedTuple):
    modules: Modules
    module_summary: Table
    quality: Table
    size_classes: Table
    size_distribution: Table
    module_profiles: Table
    enrichment: Table | None
    memberships: Table


class MixtureClusters(NamedTuple):
    modules: Modules
    module_summary: Table
    quality: Table
    size_classes: Table
    size_distribution: Table
    module_profiles: Table
    enrichment: Table | None
    components: Table


def _check_count(k: int, genes: int) -> None:
    if k > genes:
        raise bad_parameter("k", f"There cannot be k = {k} clusters of {count(genes, 'usable gene')}. Lower k.")


def _check(request: Request) -> None:
    check_points(request)
    _check_count(request.k or 1, request.expression.shape[0])
    if getattr(request, "pooled", False) and request.k > _MOST_POOLED:
        raise bad_parameter("k", f"When the clusters of every k are pooled, k may be at most {_MOST_POOLED}.")


def _cost(request: Request, rounds: float) -> Cost:
    genes, points = request.expression.shape[0], check_points(request)
    seconds = rounds * (1e-5 + genes * request.k * (4e-10 + 2e-11 * points))
    return job_cost(request, Cost(seconds, genes * (50 * request.k + 40 * points)))


def _kmeans_cost(request: Request) -> Cost:
    levels = request.k if request.pooled else 1
    seconds, memory = _cost(request, 40 * request.restarts * (1 + levels) / 2)
    return Cost(seconds, memory + 60 * levels * request.expression.cells)


def _features(job: Job, k: int, standardize: bool) -> np.ndarray:
    _check_count(k, len(job.course.genes))
    if not standardize:
        return job.course.values
    note("standardised", "Genes were clustered by their z-scores. Profiles and quality are of the unscaled values.")
    return z_scores(job.course.values)


def _note_empty(found: int, asked: int) -> None:
    if found < asked:
        message = f"Only {found} of the {asked} clusters are the best one for any gene: the data hold no more shapes."
        note("empty_clusters", message, caution=True)


@algorithm(version=1, cite=["clauset2009"], check=_check, cost=_kmeans_cost)
def kmeans(
    expression: TimeCourse,
    gene_sets: OptionalSets = None,
    *,
    k: ClusterCount = 10,
    pooled: Annotated[
        bool, Field(description="Pool the clusters of every count from 1 to k, as Meng et al. 2009 did. They overlap.")
    ] = False,
    restarts: Annotated[int, Field(ge=1, le=1000, description="How many starts to keep the best of.")] = 10,
    standardize: Standardize = True,
    correlation: Similarity = "spearman",
    resamples: Resamples = RESAMPLES,
    test: Test = True,
    seed: Seed = 0,
) -> Sharded[KMeansClusters]:
    """Split the genes into k clusters with the least squared distance to their centres.

    Starts are seeded by k-means++, and the best is run until no gene moves. `correlation` serves only the scores and
    the quality.
    """
    job = Job(expression, gene_sets, correlation, resamples, test, seed)
    features, counts = _features(job, k, standardize), range(1 if pooled else k, k + 1)

    def method(rows: np.ndarray) -> Arrays:
        points = Points(features[rows])
        return {"labels": np.array([kmeans_labels(points, n, restarts, np.random.default_rng(seed)) for n in counts])}

    def finish(done: Clustered) -> KMeansClusters:
        _note_empty(len(done.modules), sum(counts))
        return KMeansClusters(done.modules, *done.judged)

    return job.plan(method, finish)


@algorithm(version=1, cite=["futschik2005", "clauset2009"], check=_check, cost=lambda request: _cost(request, 600))
def fuzzy_cmeans(
    expression: TimeCourse,
    gene_sets: OptionalSets = None,
    *,
    k: ClusterCount = 10,
    m: Annotated[
        float | None, Field(ge=1.01, le=10, description="The fuzzifier: larger is softer. Default: Mfuzz's estimate.")
    ] = None,
    standardize: Standardize = True,
    correlation: Similarity = "spearman",
    resamples: Resamples = RESAMPLES,
    test: Test = True,
    seed: Seed = 0,
) -> Sharded[FuzzyClusters]:
    """Share each gene among k soft clusters, as Mfuzz does.

    A gene's module is the cluster in which its membership is highest, and that membership is its score. `memberships`
    has all of them. The start is a k-means solution, not random. `correlation` serves only the quality.
    """
    job = Job(expression, gene_sets, correlation, resamples, test, seed)
    features = _features(job, k, standardize)
    softness = m or round(min(max(fuzzifier(*features.shape), 1.01), 10), 3)
    settle(m=softness)

    def method(rows: np.ndarray) -> Arrays:
        shares = fuzzy_memberships(features[rows], k, softness, seed)
        return _most_likely(shares) | {"shares": shares.astype(np.float32)}

    def finish(done: Clustered) -> FuzzyClusters:
        _note_empty(len(done.modules), k)
        shares, modules = done.found["shares"].astype(float), done.modules
        if k > 1 and np.median(done.found["scores"]) < 1.1 / k:
            message = f"Memberships are all close to 1/k: at m = {softness:g} the centres have merged. Lower m."
            note("no_fuzzy_structure", message, caution=True)
        used = done.found["labels"][0][modules.members[modules.offsets[:-1]]]
        columns = dict(zip(modules.ids, shares[used], strict=True))
        columns |= {f"empty_{n}": row for n, row in enumerate(np.delete(shares, used, axis=0), 1)}
        return FuzzyClusters(modules, *done.judged, Table(pl.DataFrame({"gene": modules.genes, **columns})))

    return job.plan(method, finish)


def _most_likely(shares: np.ndarray) -> dict[str, np.ndarray]:
    return {"labels": shares.argmax(axis=0)[None], "scores": shares.max(axis=0)}


def _gmm_check(request: Request) -> None:
    _check(request)
    genes, points = request.expression.shape[0], check_points(request)
    if genes * term_count(points) > _MOST_TERMS:
        most = _MOST_TERMS // term_count(points)
        message = f"With {points} points, gmm takes at most {most:,} genes, not {genes:,}. Use select_genes first."
        raise InputError("too_many_genes", message, pointer="/inputs/expression")


def _gmm_cost(request: Request) -> Cost:
    genes, points = request.expression.shape[0], check_points(request)
    k, terms = request.k or request.max_k, genes * term_count(points)
    memory = 8 * terms + 24 * genes * k + 48 * k * points**2
    once = Cost(20 * (terms * (1e-9 + 5e-11 * k) + 3e-10 * k * points**3), memory)
    return job_cost(request, once, 1 if request.k else request.max_k * 2 // 3)


@algorithm(version=1, cite=["carey2016", "clauset2009"], check=_gmm_check, cost=_gmm_cost)
def gmm(
    expression: TimeCourse,
    gene_sets: OptionalSets = None,
    *,
    k: Annotated[
        int | None, Field(ge=1, le=200, description="How many components. Default: the number with the lowest AIC.")
    ] = None,
    max_k: Annotated[int, Field(ge=1, le=200, description="The most components to try, unless k is given.")] = 20,
    ridge: Annotated[float, Field(ge=1e-6, le=100, description="Added to each component's variances.")] = 0.1,
    standardize: Standardize = True,
    correlation: Similarity = "spearman",
    resamples: Resamples = 0,
    test: Test = True,
    seed: Seed = 0,
) -> Sharded[MixtureClusters]:
    """Cluster genes with a Gaussian mixture, as Carey et al. 2016 did for comparison.

    Components have full covariances and start from k-means. A gene goes to its most probable one, and that probability
    is its score. `components` has the fit of each number tried. `correlation` serves only the quality.
    """
    job = Job(expression, gene_sets, correlation, resamples, test, seed)
    features = _features(job, k or 1, standardize)
    if ridge < (least := _LEAST_RIDGE * np.abs(features - features.mean(axis=0)).max() ** 2):
        raise bad_parameter("ridge", f"Values this large need a ridge above {least:.2g}. Raise it, or standardize.")
    counts = [k] if k else range(1, min(max_k, len(features)) + 1)
    whole = cache(lambda: (Points(features), quadratic_terms(features)))

    def fit(number: int, points: Points, terms: np.ndarray) -> Mixture:
        return fit_mixture(terms, kmeans_labels(points, number, 1, np.random.default_rng(seed)), ridge)

    def score(number: int) -> Arrays:
        fitted = fit(number, *whole())
        return {"log_likelihood": np.array([fitted.log_likelihood]), "aic": np.array([fitted.aic])}

    def cluster(scored: Arrays) -> Sharded[MixtureClusters]:
        best = counts[scored["aic"].argmin()]

        def method(rows: np.ndarray) -> Arrays:
            everyone = len(rows) == len(features)
            data = whole() if everyone else (Points(features[rows]), quadratic_terms(features[rows]))
            return _most_likely(fit(best, *data).posteriors)

        def finish(done: Clustered) -> MixtureClusters:
            settle(k=best)
            _note_empty(len(done.modules), best)
            if not k and best == max_k > 1:
                note("max_k_reached", f"AIC is lowest at max_k = {max_k}. More components may fit better.")
            tried = pl.DataFrame({"k": counts, **scored}).with_columns(chosen=pl.col("k") == best)
            chart = Chart(
                mark="line",
                title="Fit of the mixture",
                x="k",
                y="aic",
                x_title="Components",
                y_title="AIC",
                x_rule=best,
            )
            return MixtureClusters(done.modules, *done.judged, Table(tried, [] if k else [chart]))

        return job.plan(method, finish)

    share = len(counts) / (len(counts) + 2 + resamples)
    return Sharded(counts, score, concatenate, cluster, label="fitting mixtures", share=share)
