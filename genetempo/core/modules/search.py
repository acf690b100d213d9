"""The search that TDISA, ISA and their enrichment-constrained forms share: from expression to candidate modules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.algorithm import Cost, Request
from genetempo.core.errors import InputError
from genetempo.core.journal import note, settle
from genetempo.core.kinds import Expression, Modules
from genetempo.core.modules import iteration, windows
from genetempo.core.modules.summary import module_ids
from genetempo.core.preparation.profiles import profiles, time_points
from genetempo.core.sharded import Arrays, blocks, concatenate

TimeCourse = Annotated[Expression, "A time course: counts, intensities, logs or log-ratios."]
Window = Annotated[int, Field(ge=1, le=99, description="The sliding window's width in time points. An odd number.")]
Distance = Annotated[
    Literal["cosine", "euclidean"],
    Field(description="cosine compares shapes at any amplitude; euclidean, on z-scores, is nearest to the paper."),
]
MinTimes = Annotated[
    int | None,
    Field(ge=2, description="The fewest active points in a series. Default: 6 (5 if euclidean), or all but one."),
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
MinSize = Annotated[int, Field(ge=3, description="The fewest genes in a module.")]
MaxFraction = Annotated[float, Field(gt=0, le=1, description="The largest share of the genes that a module may hold.")]
MaxModules = Annotated[int, Field(ge=1, le=10_000, description="The most modules to return.")]

MAX_SEEDS, MIN_SIZE, MAX_FRACTION, MAX_MODULES = 1600, 10, 0.25, 50
TO_CONVERGENCE = 100
_METHODS = {"cosine": iteration.COSINE, "euclidean": iteration.EUCLIDEAN, "signature": iteration.SIGNATURE}
_SEED_SIZES = {"thorough": 15, "paper": 30}
_SEEDS_PER_PART = 32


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


class Candidates(NamedTuple):
    """The distinct results of a search, by rising size."""

    members: np.ndarray
    active: np.ndarray
    centres: np.ndarray
    sizes: np.ndarray
    origins: np.ndarray  # the first run that found each: a flat index into `found`
    found: np.ndarray  # seeds x tau_time x tau_gene x (last round, first round): the candidate, or -1


def check_course(request: Request) -> None:
    """Refuse a course that is too small to search."""
    if getattr(request, "window", 1) % 2 == 0:
        message = f"The window is centred on a time point, so it must be odd, not {request.window}."
        raise InputError("invalid_parameter", message, pointer="/params/window")
    steps = getattr(request, "differences", False)
    time_points(request.expression.sample_frame(), _fewest_times(getattr(request, "min_times", None), steps))
    _check_genes(request.expression.shape[0], request.seeding, request.min_size, request.max_fraction)


def likely_seeds(request: Request) -> float:
    n_genes: int = request.expression.shape[0]
    return float(min(request.max_seeds, n_genes / (2 if request.seeding == "thorough" else 20)))


def search_cost(request: Request, grid_points: int, rounds: int) -> Cost:
    n_genes, n_samples = request.expression.shape
    runs = likely_seeds(request) * grid_points
    return Cost(runs * rounds * (1e-6 + 4e-11 * n_genes * n_samples), 80 * n_genes * n_samples + runs * n_genes / 4)


def contiguity(contiguous: bool | None, distance: str) -> bool:
    settle(contiguous=distance == "cosine")
    return distance == "cosine" if contiguous is None else contiguous


def capped(chosen: np.ndarray, max_modules: int) -> np.ndarray:
    if len(chosen) > max_modules:
        note("modules_capped", f"More modules qualify than the {max_modules} returned. Raise max_modules to see them.")
    return chosen[:max_modules]


def _fewest_times(min_times: int | None, differences: bool) -> int:
    return max(3, min_times or 0) + differences


def _check_genes(n_genes: int, seeding: str, min_size: int, max_fraction: float) -> None:
    if n_genes < _SEED_SIZES[seeding]:
        message = f"A seed takes {_SEED_SIZES[seeding]} genes, but only {n_genes} are usable."
        raise InputError("too_few_genes", message)
    if int(n_genes * max_fraction) < min_size:
        raise InputError(
            "too_few_genes",
            f"With {n_genes} usable genes, no module can have min_size = {min_size} genes and hold at most "
            f"max_fraction = {max_fraction:g} of them. Give more genes, lower min_size or raise max_fraction.",
        )


class Search:
    """Prepared data and seeds. Genes are ordered by falling amplitude, so the most variable are a prefix."""

    def __init__(self, expression: Expression, settings: Settings) -> None:
        self.settings = settings
        fewest = _fewest_times(settings.min_times, settings.differences)
        course = profiles(expression, fewest_times=fewest, centre=settings.centre)
        # Sorting by id first makes the result independent of the rows' order.
        course = course.take_genes(course.genes.arg_sort().to_numpy())
        series = [course.values[:, part] for part in course.series]
        if settings.differences:
            note("differences_taken", "The steps between time points were compared, whatever their length.")
            series = [np.diff(values) for values in series]
        compared = np.hstack(series)
        order = np.argsort(-(compared**2).sum(axis=1), kind="stable")
        self.course, compared = course.take_genes(order), compared[order]
        n_genes, lengths = len(order), np.array([values.shape[1] for values in series])
        _check_genes(n_genes, settings.seeding, settings.min_size, settings.max_fraction)

        z_scores = _standardise(compared, axis=1)
        for_times = _unit_power(compared, axis=1) if settings.method == "cosine" else z_scores
        self._for_genes = _standardise(compared, axis=0) if settings.method == "signature" else for_times
        usual = 5 if settings.method == "euclidean" else 6
        min_times = np.full(len(lengths), settings.min_times) if settings.min_times else np.clip(lengths - 1, 3, usual)
        if settings.method != "signature" and np.ptp(min_times) == 0:
            settle(min_times=int(min_times[0]))
        self._kernel_course = iteration.Course(
            iteration.as_rows(for_times),
            iteration.as_tiles(self._for_genes),
            np.concatenate([[0], np.cumsum(lengths)]),
            min_times,
        )
        self._rules = iteration.Rules(
            _METHODS[settings.method],
            settings.window // 2,
            settings.contiguous,
            settings.allow_inverted,
            settings.rounds,
            settings.keep_first,
            settings.min_size,
            int(n_genes * settings.max_fraction),
        )
        rng = np.random.default_rng([settings.seed, 0])
        self._keys = rng.integers(1, 2**64, n_genes + compared.shape[1], np.uint64)
        self.parts = list(self._seed_parts(iteration.as_tiles(z_scores), rng))

    def _seed_parts(self, tiles: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Seeds among each share of most variable genes. The smaller shares leave their unused budget to the larger."""
        settings, n_genes = self.settings, len(self.course.genes)
        size, budget = settings.seed_size or _SEED_SIZES[settings.seeding], settings.max_seeds
        fewest = max(size, settings.min_size)
        pools = sorted({max(fewest, int(n_genes * share)) for share in settings.variable_fractions})
        for done, pool in enumerate(pools):
            most = max(1, budget // (len(pools) - done))
            seeds, signs = iteration.grow_seeds(
                tiles, rng.permutation(pool), size, most, settings.seeding == "paper", settings.allow_inverted
            )
            budget -= len(seeds)
            if len(seeds) == most:
                note(
                    "seeds_capped",
                    f"The search drew a sample of the possible seeds (max_seeds = {settings.max_seeds}).",
                )
            yield from ((pool, seeds[rows], signs[rows]) for rows in blocks(len(seeds), _SEEDS_PER_PART))

    def run(self, part: tuple[int, np.ndarray, np.ndarray]) -> Arrays:
        taus = np.array(self.settings.tau_time, float), np.array(self.settings.tau_gene, float)
        runs = iteration.iterate(self._kernel_course, self._rules, *part, *taus, self._keys)
        _, first = np.unique(runs.keys, return_index=True)
        first = np.sort(first[runs.sizes[first] > 0])
        return {name: values[first] for name, values in runs._asdict().items()} | {"run_keys": runs.keys}

    def merge(self, parts: Iterator[Arrays]) -> Arrays:
        """The fields of `Candidates`."""
        joined = concatenate(parts)
        keys, rows = np.unique(joined["keys"], return_index=True)
        # Ties are later broken by position. On the same genes the longer run is better, but fewer scattered times.
        lengths = joined["active"].sum(axis=1)[rows] * (-1 if self.settings.contiguous else 1)
        order = np.lexsort((rows, lengths, joined["sizes"][rows]))
        finished = np.flatnonzero(joined["run_keys"])
        found = np.full(len(joined["run_keys"]), -1, np.int32)
        found[finished] = np.argsort(order)[np.searchsorted(keys, joined["run_keys"][finished])]
        shape = (-1, len(self.settings.tau_time), len(self.settings.tau_gene), 1 + self.settings.keep_first)
        return {name: joined[name][rows[order]] for name in ("members", "active", "centres", "sizes")} | {
            "origins": finished[np.unique(found[finished], return_index=True)[1]],
            "found": found.reshape(shape),
        }

    def modules(self, candidates: Candidates, chosen: np.ndarray, *, tuned: bool, refit: bool = False) -> Modules:
        """The `chosen` candidates as modules, each with its best members first. `refit` refits their windows."""
        course, members, scores = self.course, [np.empty(0, int)], [np.empty(0)]
        shape = (len(chosen), len(course.points))
        means, active_points = np.empty(shape), np.empty(shape, bool)
        for row, candidate in enumerate(chosen):
            bits = candidates.members[candidate].astype("<u4").view(np.uint8)
            genes = np.flatnonzero(np.unpackbits(bits, bitorder="little"))
            active, centre = candidates.active[candidate], candidates.centres[candidate]
            values = self._for_genes[genes]
            signs = np.where(self.settings.allow_inverted & (values @ centre < 0), -1.0, 1.0)
            if refit:
                aligned, rules = values * signs[:, None], self._kernel_course
                active = windows.refit(aligned, active, rules.bounds, rules.min_times)
                centre = windows.scale_to_window(aligned, active).mean(axis=0)
            direction = windows.scale_to_window(centre[None].astype(float), active)[0]
            cosines = (windows.scale_to_window(values, active)[:, active] @ direction[active]).clip(-1, 1)
            best_first = np.argsort(-cosines * signs, kind="stable")
            members.append(genes[best_first])
            scores.append(cosines[best_first])
            means[row] = (signs[:, None] * course.values[genes]).mean(axis=0)
            active_points[row] = self._on_time_points(active)
        return Modules(
            ids=module_ids(len(chosen)),
            names=pl.Series([None] * len(chosen), dtype=pl.String),
            genes=course.genes,
            offsets=np.cumsum([len(genes) for genes in members]),
            members=np.concatenate(members),
            scores=np.concatenate(scores),
            measured=True,
            tuned=tuned,
            points=course.points,
            time_unit=course.time_unit,
            profiles=means,
            active=active_points,
        )

    def _on_time_points(self, active: np.ndarray) -> np.ndarray:
        """An active step makes the points at both of its ends active."""
        if not self.settings.differences:
            return active
        series = np.split(active, self._kernel_course.bounds[1:-1])
        return np.concatenate([np.append(steps, False) | np.append(False, steps) for steps in series])


def _unit_power(values: np.ndarray, axis: int) -> np.ndarray:
    """Scale to a root mean square of 1; zeros stay zeros."""
    size = np.sqrt(np.mean(np.square(values, dtype=float), axis=axis, keepdims=True))
    return np.divide(values, size, out=np.zeros(values.shape), where=size > 1e-12)


def _standardise(values: np.ndarray, axis: int) -> np.ndarray:
    return _unit_power(values - values.mean(axis=axis, keepdims=True), axis)
