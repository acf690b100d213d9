"""How alike in function the genes of each module are."""

from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.algorithm import Cost, Request, Seed, algorithm
from genetempo.core.clustering.agreement import incidence
from genetempo.core.clustering.quality import SIZE_CLASSES, class_names, class_numbers
from genetempo.core.clustering.resnik import Resnik
from genetempo.core.enrichment.annotation import restrict
from genetempo.core.errors import InputError, count, examples
from genetempo.core.ids import match_ids, match_or_refuse
from genetempo.core.journal import note, settle
from genetempo.core.kinds import Chart, GeneSets, Ontology, Table
from genetempo.core.sharded import blocks

_GO_BRANCHES = {
    "GO:0008150": "biological_process",
    "GO:0003674": "molecular_function",
    "GO:0005575": "cellular_component",
}
_MOST_BRANCHES = 50


class Similarities(NamedTuple):
    similarity: Table
    class_similarity: Table


def _check(request: Request) -> None:
    if not request.modules.memberships:
        raise InputError("no_values", "There are no modules to score.", pointer="/inputs/modules")


def _cost(request: Request) -> Cost:
    pairs = min(request.max_pairs * (request.modules.shape[0] + 5), 30 * request.modules.memberships)
    cells = request.gene_sets.cells + 10 * request.ontology.cells
    return Cost(1e-6 * cells + 1e-6 * pairs, 300 * cells + 100 * min(pairs, 2 * 10**6))


@algorithm(version=1, cite=["resnik1999", "carey2016"], check=_check, cost=_cost)
def semantic_similarity(
    modules: Annotated[GeneSets, "The modules or gene lists to score."],
    gene_sets: Annotated[GeneSets, "The genes of each of the ontology's terms, such as a GAF file."],
    ontology: Annotated[Ontology, "The terms and their parents."],
    *,
    max_pairs: Annotated[
        int, Field(ge=10, le=10**6, description="Score a random sample of this many pairs, where there are more.")
    ] = 10_000,
    most_specific: Annotated[
        bool | None,
        Field(description="Drop a gene's terms that its others imply. Default: if the annotation is propagated."),
    ] = None,
    seed: Seed = 0,
) -> Similarities:
    """Score how alike in function each module's genes are, and each size class's, in each branch of an ontology.

    A term's information is -ln of the share of the branch's annotated genes that are at or under it. Two terms score
    that of their most informative common ancestor, over the branch's largest. Two genes score the mean of their terms'
    best matches. `baseline` is the mean for pairs drawn from all the modules' genes.
    """
    positions = match_or_refuse(modules.genes, gene_sets.genes, "the modules", "the gene sets")
    cut, classes = restrict(modules, positions, gene_sets.genes), class_numbers(modules.sizes)
    groups = np.split(cut.members, cut.offsets[1:-1])
    groups += [cut.members[classes[cut.owners] == number] for number in range(len(SIZE_CLASSES))] + [cut.members]
    groups = [np.unique(genes) for genes in groups]
    about_modules = pl.DataFrame(
        {"module": modules.ids, "size": modules.sizes, "size_class": class_names(modules.sizes)}
    )
    about_classes = pl.DataFrame(
        {"size_class": list(SIZE_CLASSES), "modules": np.bincount(classes, minlength=len(SIZE_CLASSES))}
    )
    by_module, by_class = [], []
    for name, resnik in _branches(gene_sets, ontology, most_specific):
        scored = _scored(resnik, groups, max_pairs, np.random.default_rng(seed))
        scored = scored.select(pl.lit(name).alias("branch"), pl.all(), baseline=pl.col("similarity").last())
        by_module.append(about_modules.hstack(scored[: len(modules)]))
        by_class.append(about_classes.hstack(scored[len(modules) : -1]))
    title = "Mean Resnik similarity"
    points = Chart(
        mark="point",
        title="Functional similarity and module size",
        x="size",
        y="similarity",
        color="branch",
        label="module",
        x_title="Module size (genes)",
        y_title=title,
        x_log=True,
    )
    bars = Chart(
        mark="bar",
        title="Functional similarity by size class",
        x="similarity",
        y="size_class",
        per="branch",
        x_title=title,
        y_title="Size class",
    )
    return Similarities(Table(pl.concat(by_module), [points]), Table(pl.concat(by_class), [bars]))


def _branches(gene_sets: GeneSets, ontology: Ontology, most_specific: bool | None) -> Iterator[tuple[str, Resnik]]:
    terms, parents = ontology.terms, ontology.parents_first()
    ancestors = _closure(terms["term"], parents)
    direct = _annotations(gene_sets, ontology, terms["term"], ancestors, most_specific)
    roots = [term for term in _GO_BRANCHES if term in parents] or sorted(t for t, above in parents.items() if not above)
    places, used = match_ids(pl.Series(roots), terms["term"]), direct.sum(axis=0) @ ancestors > 0
    if not 0 < (branches := used[places].sum()) <= _MOST_BRANCHES:
        message = (
            f"The gene sets fall under {count(branches, 'root')} of the ontology; 1 to {_MOST_BRANCHES} can be scored."
        )
        raise InputError("wrong_number_of_roots", f"{message} Check its parents.", pointer="/inputs/ontology")
    for root in places[used[places]].tolist():
        inside = np.flatnonzero(ancestors[:, [root]].toarray())
        term, name = terms.row(root)
        yield _GO_BRANCHES.get(term, name or term), Resnik.of(direct[:, inside], ancestors[inside][:, inside])


def _closure(terms: pl.Series, parents: dict[str, list[str]]) -> Any:
    """Sparse terms x terms: each term's ancestors, and itself."""
    lists = pl.Series([[term, *parents[term]] for term in terms])
    offsets = np.r_[0, lists.list.len().cum_sum()]
    reach = incidence(GeneSets(terms, terms, terms, offsets, match_ids(lists.explode(), terms))).astype(bool)
    while (further := reach @ reach).nnz > reach.nnz:
        reach = further
    return further.astype(np.int32)


def _annotations(
    gene_sets: GeneSets, ontology: Ontology, terms: pl.Series, ancestors: Any, most_specific: bool | None
) -> Any:
    """Sparse genes x terms: what each gene is annotated with itself."""
    from scipy.sparse import csr_array

    ids = gene_sets.ids.replace(dict(ontology.related("alt_id").select("term", "parent").iter_rows()))
    places = match_or_refuse(ids, terms, "the gene sets", "the ontology", noun="terms")
    if len(unknown := gene_sets.ids.filter(places < 0)):
        note(
            "unknown_terms_left_out", f"Sets that are no live term of the ontology were left out: {examples(unknown)}."
        )
    columns = places[gene_sets.owners]
    cells = gene_sets.members[columns >= 0], columns[columns >= 0]
    direct = csr_array((np.ones(len(cells[0]), bool), cells), (len(gene_sets.genes), len(terms))).astype(np.int32)
    implied = ((direct @ ancestors) * direct > 1).astype(np.int32)
    if most_specific is None:
        most_specific = bool(2 * implied.nnz > direct.nnz)
        settle(most_specific=most_specific)
    if not most_specific:
        return direct
    note("implied_terms_dropped", f"{implied.nnz:,} of {direct.nnz:,} annotations follow from others and were dropped.")
    return direct - implied


def _scored(resnik: Resnik, groups: list[np.ndarray], most: int, rng: np.random.Generator) -> pl.DataFrame:
    """For each group of genes: how many are annotated, and the number, mean and SD of the pairs scored."""
    annotated, rows = resnik.annotated, []
    groups = [genes[annotated[genes]] for genes in groups]
    for some in blocks(len(groups), max(1, 2 * 10**6 // most)):
        pairs = [genes[_pairs(len(genes), most, rng)] for genes in groups[some]]
        scores = np.split(resnik.scores(*np.hstack(pairs)), np.cumsum([one.shape[1] for one in pairs])[:-1])
        rows += [(len(s), s.mean() if len(s) else None, s.std(ddof=1) if len(s) > 1 else None) for s in scores]
    frame = pl.DataFrame(rows, {"pairs": pl.Int64, "similarity": pl.Float64, "sd": pl.Float64}, orient="row")
    return frame.insert_column(0, pl.Series("annotated", [len(genes) for genes in groups]))


def _pairs(genes: int, most: int, rng: np.random.Generator) -> np.ndarray:
    """2 x pairs: all of them, or `most` different ones."""
    total = genes * (genes - 1) // 2
    numbers = np.arange(total) if total <= most else rng.choice(total, most, replace=False)
    later = ((1 + np.sqrt(1 + 8 * numbers)) / 2).astype(int)
    return np.array([later, numbers - later * (later - 1) // 2])
