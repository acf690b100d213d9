"""Gene sets cut to a background, and the table of their overlaps with modules."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.compiled import kernel
from genetempo.core.enrichment.hypergeometric import evidence_table, log_factorials
from genetempo.core.errors import InputError, count
from genetempo.core.ids import match_or_refuse
from genetempo.core.journal import note
from genetempo.core.kinds import Chart, GeneSets, Table

MinSetSize = Annotated[
    int, Field(ge=1, le=10**6, description="Test only sets with at least this many genes in the background.")
]
MIN_SET_SIZE = 5
MAX_LISTED_P = 0.05


@dataclass(frozen=True)
class Annotation:
    """The sets that will be tested. Their `genes` are the background."""

    sets: GeneSets

    @classmethod
    def cut(cls, gene_sets: GeneSets, background: pl.Series, min_size: int = MIN_SET_SIZE) -> "Annotation":
        positions = match_or_refuse(gene_sets.genes, background, "the gene sets", "the data")
        sets = restrict(gene_sets, positions, background, min_size)
        if not len(sets):
            message = f"No gene set has {min_size} or more of the {len(background):,} background genes."
            raise InputError("no_sets_to_test", message)
        annotation = cls(sets)
        note(
            "enrichment_background",
            f"The background is {count(len(background), 'gene')}, {len(annotation.annotated):,} of them annotated. "
            f"Of {count(len(gene_sets), 'set')}, the {len(sets):,} with {min_size} or more of these genes were tested.",
        )
        return annotation

    @cached_property
    def annotated(self) -> np.ndarray:
        """The genes that are in some set."""
        return np.flatnonzero(np.bincount(self.sets.members))

    @cached_property
    def factorials(self) -> np.ndarray:
        return log_factorials(len(self.sets.genes))

    def test(self, modules: GeneSets, max_p: float = MAX_LISTED_P) -> pl.DataFrame:
        """A row for each module and set that overlap with p <= `max_p`, each module's best first.

        `modules` must have the background as its `genes`. The caller adds `p_adj`; `evidence` is -log10 p.
        """
        by_gene = _invert(self.sets.offsets, self.sets.members, len(self.sets.genes))
        step = max(1, (1 << 22) // len(self.sets))  # bounds the dense modules x sets tables
        firsts = range(0, max(1, len(modules)), step)
        return pl.concat(self._test_some(modules, first, first + step, by_gene, max_p) for first in firsts)

    def _test_some(
        self, modules: GeneSets, first: int, stop: int, by_gene: tuple[np.ndarray, np.ndarray], max_p: float
    ) -> pl.DataFrame:
        sets, offsets = self.sets, modules.offsets[first : stop + 1]
        set_sizes, module_sizes = sets.sizes, np.diff(offsets)
        overlaps = _count_overlaps(offsets, modules.members, *by_gene, len(sets))
        evidence = evidence_table(overlaps, set_sizes, np.argsort(set_sizes), module_sizes, self.factorials)
        module, term = np.nonzero((evidence >= -np.log10(max_p)) & (overlaps > 0))
        order = np.lexsort((-evidence[module, term], module))
        module, term = module[order], term[order]
        overlap, strength = overlaps[module, term], evidence[module, term]
        shared = _list_overlaps(module, term, overlap, offsets, modules.members, *by_gene, len(sets))
        return pl.DataFrame(
            {
                "module": modules.ids[module + first],
                "term": sets.ids[term],
                "name": sets.names[term],
                "overlap": overlap,
                "module_size": module_sizes[module],
                "term_size": set_sizes[term],
                "background": np.full(len(term), len(sets.genes)),
                "fold": overlap * len(sets.genes) / (module_sizes[module] * set_sizes[term]),
                "p": 10.0**-strength,
                "evidence": strength,
                "genes": _join_ids(sets.genes[shared], overlap),
            }
        )


_DOT_PLOT = Chart(
    mark="dots",
    title="Enriched terms",
    x="module",
    x_title="Module",
    y="name",
    y_title="Term",
    color="p",
    color_title="−log₁₀ p",
    p_adj="p_adj",
    label="term",
    size="overlap",
    size_title="Genes shared",
)


def with_p_adj(tested: pl.DataFrame, p_adj: np.ndarray) -> Table:
    """Finish `Annotation.test`'s rows as the `enrichment` table. NaN stands for no adjustment."""
    adjusted = pl.Series("p_adj", p_adj, nan_to_null=True)
    rows = tested.select(pl.exclude("genes", "evidence"), adjusted, "genes", minus_log10_p="evidence")
    return Table(rows, [_DOT_PLOT])


def restrict(sets: GeneSets, positions: np.ndarray, background: pl.Series, min_size: int = 0) -> GeneSets:
    """Restate sets in terms of `background`, where `positions` says each of their genes is."""
    offsets, members, kept = _restrict(
        sets.offsets, sets.members, positions.astype(np.int32), len(background), min_size
    )
    return GeneSets(sets.ids[kept], sets.names[kept], background, offsets, members)


def _join_ids(ids: pl.Series, lengths: np.ndarray) -> pl.Series:
    rows = pl.Series("row", np.arange(len(lengths), dtype=np.uint32).repeat(lengths)).set_sorted()
    return pl.DataFrame([rows, ids]).group_by("row", maintain_order=True).agg(ids.name)[ids.name].list.join(";")


@kernel
def _restrict(
    offsets: np.ndarray, members: np.ndarray, positions: np.ndarray, n_genes: int, min_size: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    new_offsets, new_members = np.zeros(len(offsets), np.int64), np.empty(len(members) + 1, np.int32)
    kept, n_kept = np.empty(len(offsets), np.int64), 0
    last_set = np.full(n_genes + 1, -1)  # two versions of one id count once; the spare entry takes the unmatched
    for j in range(len(offsets) - 1):
        end, last_set[-1] = new_offsets[n_kept], j
        for i in range(offsets[j], offsets[j + 1]):
            gene = new_members[end] = positions[members[i]]
            end += last_set[gene] != j
            last_set[gene] = j
        if end - new_offsets[n_kept] >= min_size:
            kept[n_kept], new_offsets[n_kept + 1] = j, end
            n_kept += 1
    return new_offsets[: n_kept + 1], new_members[: new_offsets[n_kept]], kept[:n_kept]


@kernel
def _invert(offsets: np.ndarray, members: np.ndarray, n_genes: int) -> tuple[np.ndarray, np.ndarray]:
    """Each gene's sets, as offsets and entries."""
    starts = np.zeros(n_genes + 2, np.int64)
    for gene in members:
        starts[gene + 2] += 1
    for gene in range(n_genes):
        starts[gene + 2] += starts[gene + 1]
    sets = np.empty(len(members), np.int32)
    for j in range(len(offsets) - 1):
        for i in range(offsets[j], offsets[j + 1]):
            sets[starts[members[i] + 1]] = j
            starts[members[i] + 1] += 1
    return starts, sets


@kernel
def _count_overlaps(
    offsets: np.ndarray, members: np.ndarray, starts: np.ndarray, sets: np.ndarray, n_sets: int
) -> np.ndarray:
    overlaps = np.zeros((len(offsets) - 1, n_sets), np.int64)
    for module in range(len(offsets) - 1):
        for gene in members[offsets[module] : offsets[module + 1]]:
            for i in range(starts[gene], starts[gene + 1]):
                overlaps[module, sets[i]] += 1
    return overlaps


@kernel
def _list_overlaps(
    modules: np.ndarray,
    terms: np.ndarray,
    overlaps: np.ndarray,
    offsets: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    sets: np.ndarray,
    n_sets: int,
) -> np.ndarray:
    """The shared genes of each (module, term) row, one row after another. Rows come module by module."""
    shared, cursor, row, end = np.empty(overlaps.sum(), np.int64), np.empty(n_sets, np.int64), 0, 0
    for module in range(len(offsets) - 1):
        cursor[:] = -1
        while row < len(modules) and modules[row] == module:
            cursor[terms[row]] = end
            end += overlaps[row]
            row += 1
        for gene in members[offsets[module] : offsets[module + 1]]:
            for i in range(starts[gene], starts[gene + 1]):
                if cursor[sets[i]] >= 0:
                    shared[cursor[sets[i]]] = gene
                    cursor[sets[i]] += 1
    return shared
