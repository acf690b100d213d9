"""The signature algorithms' shared parameters, and what can be checked and forecast from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

from pydantic import Field

from genetempo.core.algorithm import Cost, Request
from genetempo.core.errors import InputError, bad_parameter
from genetempo.core.journal import settle
from genetempo.core.kinds import Expression
from genetempo.core.preparation.profiles import time_points

TimeCourse = Annotated[Expression, "A time course: counts, intensities, logs or log-ratios."]
Window = Annotated[int, Field(ge=1, le=99, description="The sliding window's width in time points. An odd number.")]
Distance = Annotated[
    Literal["cosine", "euclidean"],
    Field(description="cosine compares shapes at any amplitude; euclidean, on z-scores, is nearest to the paper."),
]
MinTimes = Annotated[
    int | None,
    Field(
        ge=2,
        le=10_000,
        description="The fewest active points in a series. Default: 6 (5 if euclidean), or all but one.",
    ),
]
Contiguous = Annotated[
    bool | None, Field(description="Require a series' active times to be one unbroken run. Default: unless euclidean.")
]
Differences = Annotated[bool, Field(description="Compare the steps between time points instead of the levels.")]
AllowInverted = Annotated[bool, Field(description="Admit genes that mirror a module. Their scores are negative.")]
Centre = Annotated[
    bool | None,
    Field(description="Subtract each gene's mean in each series. Default: unless the values are log-ratios."),
]
Seeding = Annotated[
    Literal["thorough", "paper"],
    Field(description="thorough: many small seeds that overlap. paper: disjoint seeds of 30 genes."),
]
MaxSeeds = Annotated[int, Field(ge=10, le=100_000, description="The most seeds to start from. Time is in proportion.")]
MinSize = Annotated[int, Field(ge=3, le=10**6, description="The fewest genes in a module.")]
MaxFraction = Annotated[float, Field(gt=0, le=1, description="The largest share of the genes that a module may hold.")]
MaxModules = Annotated[int, Field(ge=1, le=10_000, description="The most modules to return.")]

MAX_SEEDS, MIN_SIZE, MAX_FRACTION, MAX_MODULES = 1300, 10, 0.25, 50
TO_CONVERGENCE = 100
SEED_SIZES = {"thorough": 15, "paper": 30}


@dataclass(frozen=True, kw_only=True)
class Settings:
    method: str
    tau_time: Sequence[float]
    tau_gene: Sequence[float]
    allow_inverted: bool
    centre: bool | None
    seeding: str
    max_seeds: int
    min_size: int
    max_fraction: float
    seed: int
    window: int = 1
    min_times: int | None = None
    contiguous: bool = False
    differences: bool = False
    rounds: int = TO_CONVERGENCE
    keep_first: bool = False
    seed_size: int | None = None
    variable_fractions: Sequence[float] = (1.0,)

    @classmethod
    def of(cls, arguments: Mapping[str, Any], **others: Any) -> "Settings":
        """Take the algorithm's `arguments` that are named as fields are; `others` add to them or replace them."""
        named = {field.name: arguments[field.name] for field in fields(cls) if field.name in arguments} | others
        if "contiguous" in named and named["contiguous"] is None:
            named["contiguous"] = named["method"] == "cosine"
            settle(contiguous=named["contiguous"])
        return cls(**named)


def check_course(request: Request) -> None:
    """Refuse a course that is too small to search."""
    if getattr(request, "window", 1) % 2 == 0:
        message = f"The window is centred on a time point, so it must be odd, not {request.window}."
        raise bad_parameter("window", message)
    steps = getattr(request, "differences", False)
    time_points(request.expression.sample_frame(), fewest_times(getattr(request, "min_times", None), steps))
    check_genes(request.expression.shape[0], request.seeding, request.min_size, request.max_fraction)


def likely_seeds(request: Request) -> float:
    n_genes: int = request.expression.shape[0]
    return float(min(request.max_seeds, n_genes / (3 if request.seeding == "thorough" else 30)))


def search_cost(request: Request, rounds: float, grid_points: int = 1) -> Cost:
    """`rounds` is how many a run takes on average, counted as if each visited every gene."""
    cells, n_samples = request.expression.cells, request.expression.shape[1]
    runs = likely_seeds(request) * grid_points
    return Cost(
        0.01 + 1e-7 * cells + runs * rounds * (3e-7 + 2e-11 * cells), 80 * cells + runs * (15 * n_samples + 150)
    )


def fewest_times(min_times: int | None, differences: bool) -> int:
    return max(3, min_times or 0) + differences


def check_genes(n_genes: int, seeding: str, min_size: int, max_fraction: float) -> None:
    if n_genes < SEED_SIZES[seeding]:
        message = f"A seed takes {SEED_SIZES[seeding]} genes, but only {n_genes} are usable."
        raise InputError("too_few_genes", message)
    if int(n_genes * max_fraction) < min_size:
        raise InputError(
            "too_few_genes",
            f"With {n_genes} usable genes, no module can have min_size = {min_size} genes and hold at most "
            f"max_fraction = {max_fraction:g} of them. Give more genes, lower min_size or raise max_fraction.",
        )
