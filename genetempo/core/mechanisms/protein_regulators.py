"""Proteins whose levels predict a module's mRNA (Chasman et al. 2016)."""

from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice, product
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from genetempo.core.algorithm import Cost, Request, Seed, algorithm
from genetempo.core.journal import journal, note, settle
from genetempo.core.kinds import Expression, GeneSets, Modules
from genetempo.core.mechanisms.consensus import Findings, ProteinRegulators
from genetempo.core.mechanisms.gaps import Fill
from genetempo.core.mechanisms.patterns import PATTERNS
from genetempo.core.mechanisms.proteome import match_samples
from genetempo.core.mechanisms.study import Study, require_samples
from genetempo.core.mechanisms.surrogates import covariance_root, decoys, smooth_surrogate
from genetempo.core.mechanisms.validation import (
    Folds,
    Target,
    best_pattern_r,
    choose_folds,
    cross_validate,
    make_protocol,
    sequential_p,
    whole_path,
)
from genetempo.core.sharded import Arrays, Sharded

_KEPT_NULL_BYTES = 2**25


def _described_folds(request: Request) -> np.ndarray:
    mrna, proteins = request.expression, request.proteins
    with journal():  # the job itself makes the notes
        matching = match_samples(mrna.sample_frame(), proteins.sample_frame(), (mrna.time_unit, proteins.time_unit))
    require_samples(matching)
    return choose_folds(matching.points, request.folds)[1]


def _check(request: Request) -> None:
    _described_folds(request)


def _cost(request: Request) -> Cost:
    folds, proteins, modules = _described_folds(request), request.proteins.shape[0], request.modules
    n = len(folds)

    def path_seconds(tasks: float) -> float:
        selected = min(proteins, n * min(tasks, 6) ** 0.6 * (0.6 if request.balance else 1))
        return 2.5e-4 + 6e-10 * proteins * n * (tasks + 4) + 3e-9 * n * (selected + n) ** 2

    seconds, tasks = 0.0, min(n, modules.memberships / max(1, modules.shape[0]))
    if request.method != "lasso":
        seconds += modules.shape[0] * path_seconds(min(tasks, PATTERNS) if request.balance else tasks)
    if request.method != "group_lasso":
        seconds += modules.memberships * path_seconds(1) / 2
    hessians = 24 * min(proteins, n * tasks / 2) ** 2
    memory = 40 * request.expression.cells + 80 * request.proteins.cells + 300 * n**2 + hessians + _KEPT_NULL_BYTES
    nulls = 1.5 if request.null == "smooth" else 1  # most modules soon lose to their decoys
    return Cost(0.05 + seconds * (folds.max() + 1) * (nulls * request.permutations + 1), memory)


@algorithm(version=1, cite=["chasman2016"], check=_check, cost=_cost)
def protein_regulators(
    expression: Annotated[Expression, "The mRNA levels."],
    proteins: Annotated[Expression, "Protein levels in some or all of the same samples. Values may be missing."],
    modules: Annotated[Modules | GeneSets, "The genes to predict. Members with a negative score are turned over."],
    *,
    method: Annotated[
        Literal["group_lasso", "lasso", "both"],
        Field(description="Fit a module's genes together, or one by one (far slower); both also compares the two."),
    ] = "group_lasso",
    balance: Annotated[
        bool,
        Field(description="Scale the proteins, damp what most share, and fit a module's main patterns only."),
    ] = True,
    folds: Annotated[
        Folds | None,
        Field(
            description="Hold out whole series, ten even blocks, or the paper's blocks, whose last takes the rest. "
            "By default series, if there are three or more."
        ),
    ] = None,
    null: Annotated[
        Literal["smooth", "shuffle"],
        Field(description="Smooth null proteins and decoy modules, or shuffled samples as in the paper."),
    ] = "smooth",
    permutations: Annotated[int, Field(ge=19, le=1000, description="How many data sets of each null to fit.")] = 40,
    min_folds: Annotated[float, Field(gt=0, le=1, description="The share of folds that must select a protein.")] = 0.6,
    min_explained: Annotated[
        float,
        Field(ge=0, le=1, description="The least share of a module's variance that a regulator alone must explain."),
    ] = 0.01,
    min_weight: Annotated[
        float | None,
        Field(gt=0, le=1e6, description="Instead, the least mean weight in the data's units. The paper's is 0.2."),
    ] = None,
    max_missing: Annotated[
        float, Field(gt=0, le=1, description="Keep proteins that lack less than this share of the samples.")
    ] = 0.5,
    fill: Annotated[
        Fill,
        Field(description="Predict a missing protein value from the other samples, or use the paper's series mean."),
    ] = "regression",
    seed: Seed = 0,
) -> Sharded[ProteinRegulators]:
    """Find the few proteins whose levels predict the mRNA of a whole module.

    A multi-task group LASSO minimises ½‖Y - XW‖² + λ Σ_j ‖W_j‖, so that all of a module's genes share their proteins.
    Several values of λ are cross-validated, on the data and on null data. Where the data predict better, the largest λ
    that costs little accuracy is taken, and its regulators are the proteins that most folds select with a sizeable
    weight. Unlike the paper, the defaults keep the null as smooth in time as the data, also test against decoy
    modules, balance the proteins before fitting, and judge weights without units.
    """
    study = Study.of(expression, proteins, modules, max_missing, fill)
    scheme, held_out = choose_folds(study.points, folds)
    settle(folds=scheme)
    n_folds = int(held_out.max()) + 1
    unit = "whole series" if scheme == "series" else "a block of samples"
    note("folds", f"Each of {n_folds} folds holds out {unit}.")
    if balance:
        note("balanced", f"The fit scales proteins, damps their common trends, and uses {PATTERNS} patterns a module.")
    if null == "shuffle" and study.points["time"].n_unique() > 2:
        message = "Shuffled samples are too easy a null for time courses: unrelated smooth proteins often beat it."
        note("easy_null", message, caution=True)
    methods = ["group_lasso", "lasso"] if method == "both" else [method]
    root = cache(lambda: covariance_root(study.x, study.points))
    protocol = cache(lambda: make_protocol(held_out, root() if balance else None))

    @lru_cache(maxsize=8)
    def target(module: str, fitted_by: str) -> Target:
        return Target.of(study.y(module), protocol(), per_gene=fitted_by == "lasso")

    @lru_cache(maxsize=_KEPT_NULL_BYTES // study.x.nbytes)
    def null_proteins(draw: int) -> np.ndarray:
        rng = np.random.default_rng([seed, draw])
        return smooth_surrogate(study.x, root(), rng) if null == "smooth" else rng.permutation(study.x)

    def decoy_p(module: str, fitted_by: str) -> float:
        if null == "shuffle":
            return 0.0
        scores = (
            best_pattern_r(x, Target.of(y, protocol(), per_gene=fitted_by == "lasso"), protocol())
            for x, y in decoys(study.x, study.y(module), np.random.default_rng([seed, 0]))
        )
        return sequential_p(best_pattern_r(study.x, target(module, fitted_by), protocol()), scores, permutations)

    def run(part: tuple[str, str, int]) -> Arrays:
        module, fitted_by, draw = part
        if draw:
            return cross_validate(null_proteins(draw), target(module, fitted_by), protocol(), real=False)
        fit = cross_validate(study.x, target(module, fitted_by), protocol(), real=True)
        path = {} if fitted_by == "lasso" else whole_path(study.x, study.y(module))
        return {**fit, **path, "decoy_p": np.array([decoy_p(module, fitted_by)])}

    def merge(parts: Iterator[Arrays]) -> ProteinRegulators:
        findings = Findings(study, n_folds, balance, min_folds, min_explained, min_weight)
        for module in study.members:
            findings.add(module, {name: list(islice(parts, permutations + 1)) for name in methods})
        return findings.tables(compared=method == "both")

    return Sharded(list(product(study.members, methods, range(permutations + 1))), run, merge, label="cross-validating")
