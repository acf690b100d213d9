"""What the methods that infer regulators share: who may regulate, and the network that comes out."""

from typing import Annotated

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.algorithm import Request
from genetempo.core.errors import InputError, count, examples
from genetempo.core.ids import match_ids, match_or_refuse
from genetempo.core.journal import note
from genetempo.core.kinds import GeneSets, Network

MOST_CANDIDATES = 5000

Regulators = Annotated[
    GeneSets | None,
    f"The genes that may regulate, such as transcription factors. Without it all may, up to {MOST_CANDIDATES:,}.",
]
Fdr = Annotated[float, Field(gt=0, lt=1, description="Flag edges as significant up to this false discovery rate.")]


def _listed_rows(sets: GeneSets, genes: pl.Series, source_genes: pl.Series) -> np.ndarray:
    listed = sets.genes[np.unique(sets.members)]
    # Few regulators may survive a selection, which is no sign of wrong ids.
    measured = (
        match_or_refuse(listed, source_genes if len(source_genes) else genes, "the regulators", "the matrix") >= 0
    )
    rows = match_ids(listed, genes)
    if len(absent := listed.filter(~measured)):
        message = f"{count(len(absent), 'regulator')} left out for not being among the matrix's usable genes"
        note("regulators_left_out", f"{message}: {examples(absent, 3)}.")
    if len(unselected := listed.filter(measured & (rows < 0))):
        share = f"{len(unselected):,} of {count(int(measured.sum()), 'measured regulator')}"
        message = f"The genes kept from select_genes lack {share}: {examples(unselected, 3)}."
        if (rows < 0).all():
            raise InputError(
                "no_regulators", f"{message} Give it the regulators as keep.", pointer="/inputs/regulators"
            )
        note(
            "regulators_not_selected",
            f"{message} To make those candidates, give it the regulators as keep.",
            caution=True,
        )
    return np.unique(rows[rows >= 0])


def candidate_rows(regulators: GeneSets | None, genes: pl.Series, source_genes: pl.Series) -> np.ndarray:
    """The rows of the candidate regulators, by name. The `genes` may have been selected from `source_genes`."""
    if regulators is None:
        note("all_genes_candidates", "No regulators were given, so any gene may regulate any other.")
    rows = np.arange(len(genes)) if regulators is None else _listed_rows(regulators, genes, source_genes)
    _check_count(len(rows), regulators is not None)
    if len(genes) < 2:
        raise InputError("too_few_genes", "A network needs at least 2 genes that vary, but there is 1.")
    return rows[genes[rows].arg_sort().to_numpy()]


def most_candidates(request: Request) -> int:
    listed = request.regulators.shape[1] if request.regulators else MOST_CANDIDATES
    return min(request.expression.shape[0], listed, MOST_CANDIDATES)


def check_candidates(request: Request) -> None:
    # Counts lose their rarely seen genes first, so only the run can tell how many are left.
    if request.regulators is None and request.expression.scale != "counts":
        _check_count(request.expression.shape[0], listed=False)


def _check_count(candidates: int, listed: bool) -> None:
    if candidates > MOST_CANDIDATES:
        fix = "Give a shorter list" if listed else "Give a list of regulators, or keep fewer genes with select_genes"
        message = f"At most {MOST_CANDIDATES:,} genes may be candidate regulators, but {candidates:,} are. {fix}."
        raise InputError("too_many_candidates", message, pointer="/inputs/regulators")


def regulatory_network(genes: pl.Series, candidates: np.ndarray, edges: pl.DataFrame, fdr: float) -> Network:
    """From edges whose `source` and `target` are rows of `genes`, with `weight`, `coefficient`, `fdr` and more."""
    roles = pl.Series(["target", "regulator"])[np.isin(np.arange(len(genes)), candidates).astype(int)]
    named = edges.with_columns(genes[edges[end]].alias(end) for end in ("source", "target"))
    flagged = named.select(
        "source",
        "target",
        "weight",
        "coefficient",
        sign=pl.when(pl.col("coefficient") < 0).then(-1).otherwise(1).cast(pl.Int64),
        fdr="fdr",
        significant=pl.col("fdr") <= fdr,
        directed=True,
    ).hstack(named.drop("source", "target", "weight", "coefficient", "fdr"))
    return Network(pl.DataFrame({"node": genes, "role": roles}), flagged)


def note_support(network: Network, fdr: float, null_runs: int, advice: str) -> None:
    """Say how many edges pass; and first of all, if none does."""
    edges = network.edges
    if not null_runs:
        note("edges_untested", "Without null runs, the edges have no false discovery rate.", caution=True)
        return
    if passed := int(edges["significant"].sum()):
        message = f"{passed:,} of the {count(len(edges), 'edge')} listed pass at a false discovery rate of {fdr:g}."
        note("edges_significant", f"{message} The list as a whole has a rate of {edges['fdr'].to_numpy().max():.2g}.")
        return
    best = f" The best rate is {edges['fdr'].to_numpy().min():.2g}." if len(edges) else ""
    message = f"The data support no network: no edge passes at a false discovery rate of {fdr:g}.{best} {advice}"
    note("no_supported_network", message, caution=True)
