"""The simulation of Meng et al. 2009: modules planted in noise, with an annotation of chosen quality."""

from typing import Annotated, Literal, NamedTuple

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.algorithm import Cost, Request, Seed, algorithm
from genetempo.core.errors import bad_parameter
from genetempo.core.kinds import Expression, GeneSets, Modules

_MEMORY, _GAIN_SD = 0.9, 0.4


class Simulation(NamedTuple):
    expression: Expression
    truth: Modules
    gene_sets: GeneSets


def _check(request: Request) -> None:
    for low, high, limit, share in (("min_size", "max_size", "n_genes", 2), ("min_times", "max_times", "n_times", 1)):
        values = [getattr(request, name) for name in (low, high, limit)]
        if not values[0] <= values[1] <= values[2] / share:
            rule = f"{low} <= {high} <= {limit}" + (f" / {share}" if share > 1 else "")
            message = f"The parameters must satisfy {rule}, but they are {', '.join(map(str, values))}."
            raise bad_parameter(high, message)


def _cost(request: Request) -> Cost:
    cells = request.n_genes * (request.n_times + 10) + 10 * request.n_modules * (request.max_size + request.n_times)
    return Cost(seconds=5e-8 * cells, memory_bytes=32 * cells)


@algorithm(version=1, cite=["meng2009"], check=_check, cost=_cost)
def simulate_modules(
    *,
    n_genes: Annotated[int, Field(ge=10, le=1_000_000, description="How many genes.")] = 1000,
    n_times: Annotated[int, Field(ge=3, le=2000, description="How many time points.")] = 15,
    n_modules: Annotated[int, Field(ge=1, le=1000, description="How many modules to plant.")] = 5,
    min_size: Annotated[int, Field(ge=2, description="The fewest genes in a module.")] = 30,
    max_size: Annotated[int, Field(ge=2, description="The most genes in a module.")] = 50,
    min_times: Annotated[int, Field(ge=2, description="A module's shortest duration, in time points.")] = 8,
    max_times: Annotated[int, Field(ge=2, description="A module's longest duration, in time points.")] = 10,
    mu: Annotated[
        float, Field(ge=-100, le=100, description="The genes' mean gain. The paper's 0 inverts half of them.")
    ] = 1.0,
    sd: Annotated[float, Field(ge=0, le=100, description="The standard deviation of the added noise.")] = 0.3,
    annotation: Annotated[
        Literal["ideal", "incomplete", "noisy"],
        Field(description="A module's set holds all its genes, some of them, or some with strangers for the rest."),
    ] = "ideal",
    fraction: Annotated[
        float, Field(gt=0, le=1, description="The share of a module's genes in its set, unless annotation is ideal.")
    ] = 0.5,
    seed: Seed = 0,
) -> Simulation:
    """Plant temporal modules in noise, to see how well a method recovers them.

    The background is N(0, 1). Each module's genes follow x(t) = 0.9 x(t - 1) + N(0, 1) over consecutive times, and a
    later module overwrites an earlier one. Each row is then multiplied by N(mu, 0.4^2), and N(0, sd^2) is added.
    The gene sets are one per module and as many random ones. A seed gives the same expression under every annotation.
    """
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n_genes, n_times))
    profiles, active = np.zeros((n_modules, n_times)), np.zeros((n_modules, n_times), bool)

    def draw_genes() -> np.ndarray:
        return np.sort(rng.choice(n_genes, rng.integers(min_size, max_size + 1), replace=False))

    planted = [draw_genes() for _ in range(n_modules)]
    for members, profile, times in zip(planted, profiles, active, strict=True):
        duration = rng.integers(min_times, max_times + 1)
        start, level = rng.integers(n_times - duration + 1), rng.normal()
        for t in range(start, start + duration):
            level = profile[t] = _MEMORY * level + rng.normal()
            values[members, t], times[t] = level, True
    gains = rng.normal(mu, _GAIN_SD, n_genes)
    values = values * gains[:, None] + rng.normal(0, sd, values.shape)

    genes = pl.Series([f"g{number:0{len(str(n_genes))}}" for number in range(1, n_genes + 1)])
    samples = pl.DataFrame({"sample": [str(t) for t in range(n_times)], "time": np.arange(n_times, dtype=float)})
    ids = [f"planted_{number}" for number in range(1, n_modules + 1)]
    truth = Modules(
        *_sets(ids, genes, planted),
        scores=gains[np.concatenate(planted)],
        measured=True,
        points=samples.select(series=pl.lit(None, pl.String), time="time"),
        profiles=profiles,
        active=active,
    )
    unrelated = [draw_genes() for _ in range(n_modules)]
    known = [_annotate(members, n_genes, annotation, fraction, rng) for members in planted]
    gene_sets = GeneSets(*_sets(ids + [name.replace("planted", "random") for name in ids], genes, known + unrelated))
    return Simulation(Expression(genes, values, samples, "log_ratio"), truth, GeneSets.from_pairs(gene_sets.to_frame()))


def _annotate(members: np.ndarray, n_genes: int, regime: str, fraction: float, rng: np.random.Generator) -> np.ndarray:
    if regime == "ideal":
        return members
    known = rng.choice(members, max(1, round(fraction * len(members))), replace=False)
    wrong = len(members) - len(known) if regime == "noisy" else 0
    strangers = rng.choice(np.delete(np.arange(n_genes), members), wrong, replace=False)
    return np.sort(np.concatenate([known, strangers]))


def _sets(
    ids: list[str], genes: pl.Series, members: list[np.ndarray]
) -> tuple[pl.Series, pl.Series, pl.Series, np.ndarray, np.ndarray]:
    names = pl.Series([name.replace("_", " set ") for name in ids])
    return pl.Series(ids), names, genes, np.cumsum([0, *map(len, members)]), np.concatenate(members)
