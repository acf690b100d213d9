"""Gene sets laid out for counting, each on top of the largest set that it contains.

An ontology's term holds the genes of all terms under it, so much of its overlap need not be counted again.
"""

from typing import NamedTuple

import numpy as np

from genetempo.core.compiled import kernel
from genetempo.core.kinds import GeneSets

GROUP = 8  # genes counted in one step
_SMALLEST_BASE = 24  # fewer genes are counted faster than a count is fetched


class NestedSets(NamedTuple):
    """The distinct sets, by rising size."""

    genes: np.ndarray
    bounds: np.ndarray
    """Set j is `genes[bounds[2j]:bounds[2j + 2]]`, and from `bounds[2j + 1]` on they are those of its base. Each
    piece is padded to a multiple of `GROUP` with the number after the last gene's."""
    slots: np.ndarray  # the sets that are bases are numbered from 1; the others have 0
    base_slots: np.ndarray  # 0 for no base
    copies: np.ndarray  # how many sets have exactly these genes
    distinct_sizes: np.ndarray
    size_ranks: np.ndarray  # set j has distinct_sizes[size_ranks[j]] genes


def index_type(n_genes: int) -> type[np.unsignedinteger]:
    """Narrow gene numbers leave more of the cache to the counting."""
    return np.uint16 if n_genes < 2**16 else np.uint32


def nest(sets: GeneSets) -> NestedSets:
    """No set may be empty."""
    n_genes, sizes = len(sets.genes), np.append(sets.sizes, 0)  # the spare entry stands for no base
    by_size = np.argsort(sizes[:-1], kind="stable")
    bases, copies = _largest_subsets(sets.offsets, sets.members, by_size, np.bincount(sets.members))
    order = by_size[copies[by_size] > 0]
    bases = np.where(sizes[bases[order]] >= _SMALLEST_BASE, bases[order], -1)
    pieces = np.column_stack([sizes[order] - sizes[bases], sizes[bases]]).ravel()
    bounds = np.append(0, np.cumsum(pieces + -pieces % GROUP))
    genes = np.full(bounds[-1], n_genes, index_type(n_genes))
    _lay_out(sets.offsets, sets.members, order, bases, bounds, genes, np.full(n_genes, -1))
    slots, used = np.zeros(len(sizes), int), np.unique(bases[bases >= 0])
    slots[used] = 1 + np.arange(len(used))
    return NestedSets(
        genes, bounds, slots[order], slots[bases], copies[order], *np.unique(sizes[order], return_inverse=True)
    )


@kernel
def _largest_subsets(
    offsets: np.ndarray, members: np.ndarray, by_size: np.ndarray, sets_per_gene: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each set's largest subset, or -1, and its number of copies. Only the first of equal sets has any."""
    bases, copies = np.full(len(by_size), -1), np.full(len(by_size), 0)
    # The sets so far are chained under their rarest genes, largest first, so few are tried in vain.
    latest, earlier = np.full(len(sets_per_gene), -1), np.full(len(by_size), -1)
    held_by = np.full(len(sets_per_gene), -1)
    for j in by_size:
        own, rarest, base_size = members[offsets[j] : offsets[j + 1]], members[offsets[j]], 0
        for gene in own:
            held_by[gene] = j
            rarest = gene if sets_per_gene[gene] < sets_per_gene[rarest] else rarest
        for gene in own:
            other = latest[gene]
            while other >= 0 and offsets[other + 1] - offsets[other] > base_size:
                for i in range(offsets[other], offsets[other + 1]):
                    if held_by[members[i]] != j:
                        break
                else:
                    bases[j], base_size = other, offsets[other + 1] - offsets[other]
                other = earlier[other]
        if base_size == len(own):
            copies[bases[j]] += 1
        else:
            copies[j], earlier[j], latest[rarest] = 1, latest[rarest], j
    return bases, copies


@kernel
def _lay_out(
    offsets: np.ndarray,
    members: np.ndarray,
    order: np.ndarray,
    bases: np.ndarray,
    bounds: np.ndarray,
    genes: np.ndarray,
    inherited_by: np.ndarray,
) -> None:
    for place, j in enumerate(order):
        added, inherited = bounds[2 * place], bounds[2 * place + 1]
        if bases[place] >= 0:
            for gene in members[offsets[bases[place]] : offsets[bases[place] + 1]]:
                genes[inherited], inherited_by[gene] = gene, j
                inherited += 1
        for gene in members[offsets[j] : offsets[j + 1]]:
            if inherited_by[gene] != j:
                genes[added] = gene
                added += 1
