"""The hybrid dynamic tree cut (Langfelder, Zhang and Horvath 2008): branches are clusters by shape, not by height.

A branch is a cluster if it is large enough, its core (the genes that joined it first) is tight, and the core lies well
below the height at which the branch joins the rest. Genes left over then go to the nearest cluster.
"""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from genetempo.core.networks.linkage import average_linkage
from genetempo.core.networks.strips import Strips

Reassign = Literal["branch", "any", "none"]
_CORE_SCATTER = (0.64, 0.73, 0.82, 0.91, 0.95)  # by deep_split: a share of the tree's range of heights


@dataclass
class _Branch:
    """While it has no `clusters` it is a candidate, and lists its `genes` in the order that they joined."""

    size: int
    genes: list[int] = field(default_factory=list)
    clusters: list[int] = field(default_factory=list)
    born: float = 0
    """The height at which its first two genes joined."""


class _Cutter:
    def __init__(self, overlaps: Strips, min_size: int, base: float, top: float, deep_split: int) -> None:
        self.overlaps, self.min_size = overlaps, min_size
        self.most_scatter = base + _CORE_SCATTER[deep_split] * (top - base)
        self.least_gap = 0.75 * (1 - _CORE_SCATTER[deep_split]) * (top - base)
        self.base = base
        self.labels, self.count = np.full(overlaps.nodes, -1), 0
        self.strays: list[tuple[list[int], list[int]]] = []
        """Genes that joined a branch above its clusters, and those clusters."""
        self.small: list[_Branch] = []
        """Branches that failed for their size alone."""

    def join(self, one: _Branch, other: _Branch, height: float) -> _Branch:
        smaller, larger = sorted((one, other), key=lambda branch: branch.size)
        for weak, strong in ((smaller, larger), (larger, smaller)):
            if weak.clusters:
                continue
            distinct = weak.size > 1 and self.is_distinct(weak, height)
            if not distinct or weak.size < self.min_size or height < self.base:
                if distinct:
                    self.small.append(weak)
                if strong.clusters:
                    self.strays.append((weak.genes, strong.clusters))
                else:
                    strong.genes += weak.genes
                strong.born = height if strong.size == 1 else strong.born
                strong.size += weak.size
                return strong
        return _Branch(one.size + other.size, clusters=self.accept(one) + self.accept(other))

    def is_distinct(self, branch: _Branch, height: float) -> bool:
        least = self.min_size / 2 + 1
        core = np.sort(branch.genes[: int(least + math.sqrt(max(branch.size - least, 0)))])
        places = (self.overlaps.offsets[core] + core[:, None])[np.tri(len(core), k=-1, dtype=bool)]
        scatter = 1 - self.overlaps.values[places].mean(dtype=float)
        return bool(scatter <= self.most_scatter and height - scatter >= self.least_gap)

    def accept(self, branch: _Branch) -> list[int]:
        if branch.clusters:
            return branch.clusters
        self.labels[branch.genes] = self.count
        self.count += 1
        return [self.count - 1]

    def reassign(self, top: float, on_branch: bool) -> None:
        """Give each gene that is left, or each small branch whole, to the cluster that is nearest on average."""
        labels, sizes = self.labels.copy(), np.bincount(self.labels + 1)[1:]
        sums, members = self.overlaps.cluster_totals(labels), np.flatnonzero(labels >= 0)
        reach = np.full(self.count, top)
        np.maximum.at(reach, labels[members], 1 - sums[members, labels[members]] / (sizes[labels[members]] - 1))
        means, allowed = 1 - sums / sizes, np.full(sums.shape, not on_branch)
        for genes, clusters in self.strays:
            allowed[np.ix_(genes, clusters)] = True
        groups = np.arange(len(labels))
        for number, branch in enumerate(sorted(self.small, key=lambda branch: branch.born), len(labels)):
            groups[branch.genes] = number  # of nested branches the younger stands, as in WGCNA
        left = np.flatnonzero(labels < 0)
        left = left[np.argsort(groups[left], kind="stable")]
        for group in np.split(left, np.flatnonzero(np.diff(groups[left])) + 1) if len(left) else []:
            distances = np.where(allowed[group[0]], means[group].mean(axis=0), np.inf)
            if distances[nearest := distances.argmin()] < reach[nearest]:
                self.labels[group] = nearest


def cut_tree(
    overlaps: Strips, min_size: int, deep_split: int, height: float | None, reassign: Reassign
) -> tuple[np.ndarray, float]:
    """Each gene's cluster or -1, and the height in 1 - overlap above which nothing was joined."""
    joins, heights = average_linkage(overlaps)
    base = heights[max(round(len(joins) * 0.05), 1) - 1]
    top = min(base + 0.99 * (heights[-1] - base) if height is None else height, heights[-1])
    cutter = _Cutter(overlaps, min_size, base, top, deep_split)
    branches = {gene: _Branch(1, [gene]) for gene in range(overlaps.nodes)}
    for at, (one, other) in enumerate(joins[heights <= top].tolist()):
        branches[overlaps.nodes + at] = cutter.join(branches.pop(one), branches.pop(other), heights[at])
    for branch in branches.values():
        if top > base and not branch.clusters and branch.size >= min_size and cutter.is_distinct(branch, top):
            cutter.accept(branch)
    if cutter.count and reassign != "none":
        cutter.reassign(top, on_branch=reassign == "branch")
    return cutter.labels, float(top)
