"""The part of a regulatory network that is active in each sample (Chasman et al. 2016)."""

from typing import Annotated, NamedTuple

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.algorithm import Cost, Request, algorithm
from genetempo.core.enrichment.annotation import MIN_SET_SIZE, Annotation, restrict
from genetempo.core.enrichment.enrich import cut_to_background, fdr_table
from genetempo.core.errors import InputError, bad_parameter, count, examples
from genetempo.core.ids import match_ids, match_or_refuse
from genetempo.core.journal import journal, note, settle
from genetempo.core.kinds import Expression, GeneSets, Network, Table
from genetempo.core.mechanisms import active_tables as tables
from genetempo.core.mechanisms.activity import Baseline, Direction, changes, default_baseline, stand_out
from genetempo.core.mechanisms.frames import named_rows, require_columns
from genetempo.core.mechanisms.proteome import at_points, logged_proteins, match_samples
from genetempo.core.preparation.profiles import require_times
from genetempo.core.preparation.series import sample_series
from genetempo.core.preparation.standard import standard_preparation
from genetempo.core.regulation.edges import check_flagged, chosen_edges

MOST_SAMPLES = 2000


class ActiveNetworks(NamedTuple):
    network: Network
    active_edges: Table
    sizes: Table
    overlaps: Table
    silhouettes: Table
    clusters: Table
    cluster_activity: Table
    cluster_regulators: Table
    enrichment: Table | None


def _check(request: Request) -> None:
    mrna, proteins, found = request.expression, request.proteins, request.protein_regulators
    if (samples := mrna.shape[1]) > MOST_SAMPLES:
        raise InputError("too_large", f"This takes up to {MOST_SAMPLES:,} samples, not {samples:,}.")
    check_flagged(request)
    require_columns(found, "protein_regulators", "module", "regulator")
    for name in ("proteins", "modules") if found and found.shape[0] else ():
        if getattr(request, name) is None:
            message = f"To count protein regulators, give the input {name} too."
            raise InputError("missing_input", message, pointer=f"/inputs/{name}")
    if proteins and found and found.shape[0]:
        with journal():  # the job itself makes the notes
            match_samples(mrna.sample_frame(), proteins.sample_frame(), (mrna.time_unit, proteins.time_unit))
    if request.baseline == "first_time" or request.late_after is not None:
        require_times(mrna.sample_frame())
    if request.min_clusters > request.max_clusters:
        raise bad_parameter("min_clusters", "min_clusters must not be above max_clusters.")


def _cost(request: Request) -> Cost:
    samples, edges = request.expression.shape[1], request.network.shape[1]
    patterns = min(edges / 10, 2.0 ** min(samples, 20), tables.MOST_PATTERNS)
    cells = request.expression.cells + edges * samples / 10 + 2 * samples**2
    seconds = 0.02 + 2e-8 * cells + 2e-7 * edges + 2e-9 * patterns**2
    return Cost(seconds, 60 * cells + 200 * edges)


@algorithm(version=1, cite=["chasman2016", "benjamini1995"], check=_check, cost=_cost)
def active_networks(
    expression: Annotated[Expression, "The mRNA levels, or their log ratios to a control."],
    network: Annotated[Network, "Edges from regulators to targets."],
    proteins: Annotated[Expression | None, "Protein levels, in which the protein regulators are judged."] = None,
    protein_regulators: Annotated[Table | None, "Each module's protein regulators: module, regulator."] = None,
    modules: Annotated[GeneSets | None, "The modules, whose genes are the protein regulators' targets."] = None,
    gene_sets: Annotated[GeneSets | None, "Sets to test each cluster's targets against."] = None,
    *,
    z: Annotated[
        float, Field(gt=0, le=100, description="How many standard deviations of its sample make a node active.")
    ] = 2.0,
    direction: Annotated[
        Direction, Field(description="Whether a node must be above its sample's mean, or below.")
    ] = "up",
    baseline: Annotated[
        Baseline | None,
        Field(description="What to subtract from each gene first. By default the first time, unless these are ratios."),
    ] = None,
    significant_only: Annotated[
        bool | None, Field(description="Leave out the edges flagged as not significant. By default, unless all are.")
    ] = None,
    min_clusters: Annotated[int, Field(ge=2, le=100, description="The fewest edge clusters to try.")] = 3,
    max_clusters: Annotated[int, Field(ge=2, le=100, description="The most. The best silhouette decides.")] = 7,
    late_after: Annotated[
        float | None,
        Field(description="Cluster without the samples after this time. Edges active only there are one cluster more."),
    ] = None,
) -> ActiveNetworks:
    """Show which edges of a regulatory network are active in each sample, and group those that act together.

    A node is active if its z-score among all of a sample's log ratios is at least `z`, and an edge if both its ends
    are. Protein regulators have an edge to each gene of their module. Edges are clustered by the samples in which
    they are active, by average linkage on Manhattan distance. A regulator is specific to a cluster if its edges are
    over-represented there.
    """
    expression = standard_preparation(expression).expression
    samples = sample_series(expression.samples)
    order, chosen = samples["column"].to_numpy(), baseline or default_baseline(expression)
    settle(baseline=chosen)
    up = stand_out(changes(expression, chosen, "gene"), z, direction)[:, order]

    given = chosen_edges(network, significant_only).edges.drop("evidence", "total_edges", "recipe", strict=False)
    if not given["directed"].all():
        note(
            "undirected_edges", "Some edges are undirected. Their first node is counted as the regulator.", caution=True
        )
    edges, active, background = _active(
        given.with_columns(evidence=pl.lit("mrna")), expression.genes, up, expression.genes, up
    )
    found = named_rows(protein_regulators, "protein_regulators", "module", "regulator")
    if proteins is not None and modules is not None and len(found):
        proteins = logged_proteins(proteins)
        if baseline == "first_time":
            require_times(proteins.samples)
        matching = match_samples(expression.samples, proteins.samples, (expression.time_unit, proteins.time_unit))
        ratios = at_points(changes(proteins, baseline or default_baseline(proteins), "protein"), matching.of_proteins)
        points = matching.of_mrna[order]
        present = stand_out(ratios, z, direction)[:, points] & (points >= 0)
        more, more_active, genes = _active(
            _protein_edges(found, modules), proteins.genes, present, expression.genes, up
        )
        edges, active = pl.concat([edges, more], how="diagonal_relaxed"), np.vstack([active, more_active])
        background |= genes
    elif proteins is not None and protein_regulators is None:
        note("proteins_unused", "The proteins play no part without protein_regulators and modules.", caution=True)
    if not len(edges):
        note(
            "no_active_edges", f"No edge has both ends at z >= {z:g} in any sample, so nothing is active.", caution=True
        )

    early = np.ones(len(samples), bool) if late_after is None else samples["time"].to_numpy() <= late_after
    if not early.any():
        raise bad_parameter("late_after", f"Every sample is after {late_after:g}. Give a later time.")
    edges, silhouettes = tables.cluster_edges(edges, active, early, range(min_clusters, max_clusters + 1))
    specific, by_sample = tables.specific_regulators(edges), tables.edges_by_sample(edges, active, samples)
    return ActiveNetworks(
        tables.union_network(edges),
        by_sample,
        tables.sizes(by_sample, samples, expression.time_unit),
        tables.overlaps(active, samples),
        silhouettes,
        tables.cluster_summary(edges, specific),
        tables.cluster_activity(edges, active, samples),
        specific,
        None if gene_sets is None else _enrichment(edges, gene_sets, expression.genes, background),
    )


def _protein_edges(found: pl.DataFrame, modules: GeneSets) -> pl.DataFrame:
    members = pl.DataFrame({"module": modules.ids[modules.owners], "target": modules.genes[modules.members]})
    if len(unknown := found.join(members, on="module", how="anti")["module"].unique(maintain_order=True)):
        message = f"protein_regulators names modules that the input modules lacks: {examples(unknown)}."
        raise InputError("ids_do_not_match", message, pointer="/inputs/modules")
    edges = found.join(members, on="module", maintain_order="left_right").select("target", source="regulator")
    return edges.unique(maintain_order=True).with_columns(weight=1.0, directed=True, evidence=pl.lit("protein"))


def _active(
    edges: pl.DataFrame, regulators: pl.Series, regulator_up: np.ndarray, genes: pl.Series, up: np.ndarray
) -> tuple[pl.DataFrame, np.ndarray, np.ndarray]:
    """The edges that are ever active, edges x samples for when, and which of the `genes` any edge could reach."""
    rows = []
    for end, measured, noun in (("source", regulators, "regulators"), ("target", genes, "targets")):
        ids = edges[end].unique(maintain_order=True)
        found = (
            match_or_refuse(ids, measured, "the network", "the data", noun) if len(ids) else match_ids(ids, measured)
        )
        if len(absent := ids.filter(found < 0)):
            message = f"{count(len(absent), noun[:-1])} without measurements cannot be active: {examples(absent, 3)}."
            note("unmeasured_nodes", message)
        rows.append(found[edges[end].cast(pl.Enum(ids)).to_physical().to_numpy()])
    sources, targets = rows
    known = np.flatnonzero((sources >= 0) & (targets >= 0))
    bits = np.packbits(regulator_up, axis=1)[sources[known]] & np.packbits(up, axis=1)[targets[known]]
    ever, reachable = bits.any(axis=1), np.bincount(targets[known], minlength=len(genes)) > 0
    return edges[known[ever]], np.unpackbits(bits[ever], axis=1, count=up.shape[1]).view(bool), reachable


def _enrichment(edges: pl.DataFrame, gene_sets: GeneSets, genes: pl.Series, targets: np.ndarray) -> Table:
    """Only a target of the network can be in a cluster, so those are the background, if they leave a set to test."""
    background = genes.filter(targets)
    if not len(restrict(gene_sets, match_ids(gene_sets.genes, background), background, MIN_SET_SIZE)):
        background = genes
    named = edges.sort("cluster").select(
        set=pl.col("cluster").cast(pl.String), name=pl.lit(None, pl.String), gene="target"
    )
    clusters = cut_to_background(GeneSets.from_pairs(named), background, "the clusters")
    return fdr_table(Annotation.cut(gene_sets, background), clusters)
