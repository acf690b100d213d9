"""What every clustering job does around its method: resample, number the clusters, and judge them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, NamedTuple, TypeVar

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.algorithm import Cost, Request
from genetempo.core.clustering.iterative import crossings
from genetempo.core.clustering.judging import Judged, judge, judging_cost, sorted_course
from genetempo.core.clustering.quality import Members
from genetempo.core.enrichment.annotation import Annotation
from genetempo.core.kinds import Expression, GeneSets, Modules
from genetempo.core.modules.partition import numbered, partition_modules
from genetempo.core.modules.summary import module_ids
from genetempo.core.preparation.correlation import Correlation
from genetempo.core.preparation.profiles import Profiles
from genetempo.core.sharded import Arrays, Sharded

Resamples = Annotated[
    int,
    Field(ge=0, le=1000, description="How often to cluster a random 80% of the genes, for each module's stability."),
]
RESAMPLES, KEPT = 12, 0.8

Outputs = TypeVar("Outputs")
Method = Callable[[np.ndarray], Arrays]
"""From rows of the course to their `labels`, one row of them for each partition, and perhaps `scores` and more."""


class Clustered(NamedTuple):
    modules: Modules
    judged: Judged
    found: Arrays
    """What the method returned for all the genes."""
    further: list[Arrays]


def job_cost(request: Request, once: Cost, further_runs: int = 0) -> Cost:
    """From the cost of clustering all the genes once."""
    judging, runs = judging_cost(request), 1 + further_runs + 0.75 * request.resamples
    return Cost(runs * (once.seconds or 0) + (judging.seconds or 0), max(once.memory_bytes, judging.memory_bytes))


@dataclass(frozen=True)
class Job:
    expression: Expression
    gene_sets: GeneSets | None
    correlation: Correlation
    resamples: int
    test: bool
    seed: int

    @cached_property
    def course(self) -> Profiles:
        return sorted_course(self.expression)

    def plan(
        self, method: Method, finish: Callable[[Clustered], Outputs], further: Sequence[Method] = ()
    ) -> Sharded[Outputs]:
        """Run `method` on all genes and on each resample, and any `further` methods on all genes."""
        everyone = np.arange(len(self.course.genes))
        annotation = None if self.gene_sets is None else Annotation.cut(self.gene_sets, self.course.genes)
        whole = [method, *further]

        def run(part: int) -> Arrays:
            if part < len(whole):
                return whole[part](everyone)
            return {"labels": method(self._resample(part - len(whole)))["labels"].astype(np.int32)}

        def merge(parts: Iterator[Arrays]) -> Outputs:
            found, *others = (next(parts) for _ in whole)
            levels = [numbered(labels, self.course.genes) for labels in found["labels"]]
            modules = _joined([self._modules(labels, found.get("scores")) for labels in levels])
            columns = {"stability": self._stability(levels, parts)} if self.resamples else {}
            if len(levels) > 1:
                columns["k"] = pl.Series(np.repeat(np.arange(len(levels)) + 1, [labels.max() + 1 for labels in levels]))
            judged = judge(
                self.expression, self.course, modules, annotation, self.correlation, self.test, self.seed, **columns
            )
            return finish(Clustered(modules, judged, found, others))

        return Sharded(range(len(whole) + self.resamples), run, merge, label="clustering")

    def _resample(self, number: int) -> np.ndarray:
        genes = len(self.course.genes)
        return np.sort(np.random.default_rng([self.seed, 3, number]).permutation(genes)[: int(np.ceil(KEPT * genes))])

    def _modules(self, labels: np.ndarray, scores: np.ndarray | None) -> Modules:
        if scores is None:  # a negative score would mean a mirrored member
            scores = Members(self.course.values, labels, self.correlation).fits.clip(min=0)
        return partition_modules(self.course, labels, scores)

    def _stability(self, levels: list[np.ndarray], resampled: Iterator[Arrays]) -> pl.Series:
        """Each module's Jaccard index with its best match, averaged over the resamples that hold any of its genes."""
        starts = np.cumsum([0, *(labels.max() + 1 for labels in levels)])
        total, seen = np.zeros(starts[-1]), np.zeros(starts[-1])
        for number, part in enumerate(resampled):
            rows, best = self._resample(number), np.zeros(starts[-1])
            for start, labels, again in zip(starts, levels, part["labels"], strict=False):
                module, shared, own, other = crossings(labels[rows], again)
                np.maximum.at(best, start + module, shared / (own + other - shared))
            total, seen = total + best, seen + (best > 0)
        return pl.Series(total / np.where(seen, seen, np.nan), nan_to_null=True)


def _joined(partitions: list[Modules]) -> Modules:
    sizes, scores, members, profiles, active = (
        np.concatenate([getattr(modules, name) for modules in partitions])
        for name in ("sizes", "scores", "members", "profiles", "active")
    )
    return replace(
        partitions[0],
        ids=module_ids(len(sizes)),
        names=pl.concat(modules.names for modules in partitions),
        offsets=np.r_[0, np.cumsum(sizes)],
        members=members,
        scores=scores,
        profiles=profiles,
        active=active,
    )
