"""The simulation of Carey et al. 2016: genes scattered about known cluster centres."""

from typing import Annotated, NamedTuple

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.algorithm import Cost, Request, Seed, algorithm
from genetempo.core.errors import InputError, bad_parameter
from genetempo.core.journal import note
from genetempo.core.kinds import Expression, Modules
from genetempo.core.modules.partition import partition_modules
from genetempo.core.preparation.correlation import unit_rows, z_scores
from genetempo.core.preparation.profiles import Profiles

_GAIN_SD, _CANDIDATES = 0.5, 30


class SimulatedClusters(NamedTuple):
    expression: Expression
    truth: Modules


def _check(request: Request) -> None:
    if request.template is None:
        if request.n_clusters > request.n_genes:
            raise bad_parameter("n_clusters", f"{request.n_genes} genes cannot fill {request.n_clusters} clusters.")
    elif not request.template.time_points or not request.template.memberships:
        message = "The template needs modules with profiles. A .tsv has none: give a job's output, or its .gt file."
        raise InputError("no_profiles", message, pointer="/inputs/template")


def _cost(request: Request) -> Cost:
    template = request.template
    cells = template.memberships * template.time_points if template else request.n_genes * request.n_times
    return Cost(seconds=0.01 + 1e-7 * cells, memory_bytes=60 * cells)


@algorithm(version=1, cite=["carey2016"], check=_check, cost=_cost)
def simulate_clusters(
    template: Annotated[Modules | None, "Modules whose sizes and profiles to copy, in place of invented ones."] = None,
    *,
    n_genes: Annotated[int, Field(ge=2, le=1_000_000, description="How many genes, without a template.")] = 3000,
    n_times: Annotated[int, Field(ge=3, le=500, description="How many time points, without a template.")] = 15,
    n_clusters: Annotated[int, Field(ge=1, le=1000, description="How many clusters, without a template.")] = 48,
    sigma: Annotated[float, Field(ge=0, le=100, description="The standard deviation of the added noise.")] = 0.1,
    seed: Seed = 0,
) -> SimulatedClusters:
    """Scatter genes about known cluster centres, to see how well a method recovers the clusters.

    A gene is b c(t) + sigma N(0, 1), with c its cluster's centre and ln b drawn from N(0, 0.25). The paper takes sizes
    and centres from `mcl` on real data: give those as the template. Otherwise sizes fall as rank^-1.7, and centres
    are smooth random curves of standard deviation 1, each chosen to be unlike those before it.
    """
    rng = np.random.default_rng(seed)
    if template is None:
        sizes, centres = _sizes(n_genes, n_clusters), _centres(n_clusters, n_times, rng)
        points = pl.select(series=pl.lit(None, pl.String), time=pl.int_range(n_times).cast(pl.Float64))
    else:
        note("template_used", "Sizes, centres and times are the template's, not n_genes, n_clusters and n_times.")
        sizes, centres, points = template.sizes, template.profiles, template.points
    labels = rng.permutation(np.arange(len(sizes)).repeat(sizes))
    values = rng.lognormal(0, _GAIN_SD, (len(labels), 1)) * centres[labels]
    values += rng.normal(0, sigma, values.shape)

    genes = pl.Series([f"g{number:0{len(str(len(labels)))}}" for number in range(1, len(labels) + 1)])
    unit = template.time_unit if template else None
    times = pl.Series([f"{time:.10g}{unit or ''}" for time in points["time"]])
    names = pl.concat_str("series", times if unit else "t" + times, separator="_", ignore_nulls=True)
    samples = points.select(sample=names, time="time", condition="series")
    truth = partition_modules(Profiles(genes, values, points, unit), labels, np.ones(len(labels)))
    return SimulatedClusters(Expression(genes, values, samples, "log_ratio", unit), truth)


def _sizes(genes: int, clusters: int) -> np.ndarray:
    weights = np.arange(1, clusters + 1) ** -1.7
    sizes = 1 + ((genes - clusters) * weights / weights.sum()).astype(int)
    sizes[0] += genes - sizes.sum()
    return sizes


def _centres(clusters: int, times: int, rng: np.random.Generator) -> np.ndarray:
    orders = np.arange(1, min(times, 13))
    cosines = np.cos(np.pi * np.outer(orders, np.arange(times) + 0.5) / times) / np.sqrt(orders)[:, None]
    centres = np.zeros((clusters, times))
    for number in range(clusters):
        tried = unit_rows(rng.normal(size=(_CANDIDATES, len(orders))) @ cosines)
        centres[number] = tried[(tried @ centres[:number].T).max(axis=1, initial=-1).argmin()]
    return z_scores(centres)
