"""Over-representation of gene sets in modules."""

from typing import Annotated, Literal, NamedTuple

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.algorithm import Cost, Request, algorithm
from genetempo.core.enrichment.annotation import (
    MAX_LISTED_P,
    MIN_SET_SIZE,
    Annotation,
    MinSetSize,
    restrict,
    with_p_adj,
)
from genetempo.core.enrichment.propagate import propagate
from genetempo.core.errors import count, examples
from genetempo.core.fdr import benjamini_hochberg
from genetempo.core.ids import match_or_refuse
from genetempo.core.journal import note
from genetempo.core.kinds import Expression, GeneSets, Modules, Ontology, Table

Background = Annotated[
    GeneSets | Expression | None,
    "The genes that were measured, as a gene list or a matrix. Modules found by genetempo bring their own.",
]
OptionalSets = Annotated[GeneSets | None, "Sets to test the modules against. They play no part in finding them."]


class Enrichment(NamedTuple):
    enrichment: Table


def _cost(request: Request) -> Cost:
    memberships = request.gene_sets.memberships * (1 if request.ontology is None else 10)
    tests = request.modules.shape[0] * request.gene_sets.shape[0]
    # Only a pair that shares a gene is listed.
    pairs = request.modules.memberships * memberships / max(1, request.gene_sets.shape[1])
    rows = min(tests * request.max_p, pairs)
    return Cost(
        0.005 + 2e-8 * (memberships + tests) + 4e-7 * rows, 40 * memberships + 24 * min(tests, 5e6) + 400 * rows
    )


@algorithm(version=1, cite=["benjamini1995"], cost=_cost)
def enrich(
    modules: Annotated[GeneSets, "The modules or gene lists to test."],
    gene_sets: Annotated[GeneSets, "The annotation, such as GO or pathways."],
    background: Background = None,
    ontology: Annotated[Ontology | None, "Gives each term its descendants' genes first."] = None,
    *,
    min_set_size: MinSetSize = MIN_SET_SIZE,
    max_p: Annotated[float, Field(gt=0, le=1, description="List overlaps with p up to this.")] = MAX_LISTED_P,
    adjust: Annotated[
        Literal["all", "per_module"],
        Field(description="Control the false discovery rate over the whole table, or within each module."),
    ] = "all",
) -> Enrichment:
    """Find the gene sets that are over-represented in each module.

    p is the one-sided Fisher test: the chance of so large an overlap, had the module been drawn at random from the
    background. Sets and modules are first cut to the background. p_adj is Benjamini and Hochberg's, counting every
    test, listed or not.
    """
    if ontology is not None:
        gene_sets = propagate(gene_sets, ontology)
    genes = measured_genes(background, modules)
    if genes is None:
        genes = gene_sets.genes
        note(
            "no_background",
            "No background was given, so all annotated genes stand in for the measured ones. That overstates "
            "enrichment for anything your sample expresses: give the matrix, or its gene list, as background.",
            caution=True,
        )
    if isinstance(modules, Modules) and modules.tuned:
        note(
            "modules_were_tuned",
            "These modules were chosen for their enrichment. If these sets resemble the ones used then, p and p_adj "
            "here are too small: quote the p_adj of the job that found the modules.",
            caution=True,
        )
    annotation = Annotation.cut(gene_sets, genes, min_set_size)
    return Enrichment(fdr_table(annotation, cut_to_background(modules, genes, "the modules"), max_p, adjust))


def measured_genes(background: GeneSets | Expression | None, *candidates: GeneSets) -> pl.Series | None:
    """The genes of `background`, or else those that the first of `candidates` to know them was found among."""
    if background is not None:
        return background.genes
    return next((sets.genes for sets in candidates if isinstance(sets, Modules) and sets.measured), None)


def cut_to_background(modules: GeneSets, genes: pl.Series, name: str) -> GeneSets:
    if modules.genes.equals(genes):
        return modules
    used = np.flatnonzero(np.bincount(modules.members))
    positions = np.full(len(modules.genes), -1)
    if len(used):
        positions[used] = match_or_refuse(modules.genes[used], genes, name, "the background")
    if len(outside := modules.genes[used[positions[used] < 0]]):
        message = f"{count(len(outside), 'gene')} of {name} left out for not being in the background"
        note("genes_outside_background", f"{message}: {examples(outside, 3)}.")
    return restrict(modules, positions, genes)


def fdr_table(annotation: Annotation, modules: GeneSets, max_p: float = MAX_LISTED_P, adjust: str = "all") -> Table:
    """The enrichment of modules that were not chosen for it."""
    tested = annotation.test(modules, max_p)
    p, n_sets = tested["p"].to_numpy(), len(annotation.sets)
    if adjust == "all":
        p_adj = benjamini_hochberg(p, n_sets * len(modules))
    else:
        ends = tested["module"].rle().struct.field("len").cum_sum().to_numpy()
        p_adj = np.concatenate([benjamini_hochberg(one, n_sets) for one in np.split(p, ends)])
    note(
        "enrichment_listed",
        f"Of {n_sets * len(modules):,} tests, the overlaps with p <= {max_p:g} are listed. p_adj is the false "
        f"discovery rate {'over all of them' if adjust == 'all' else 'within each module'}.",
    )
    return with_p_adj(tested, p_adj)
