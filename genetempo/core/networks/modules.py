"""Modules of a weighted network, found as WGCNA finds them."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Annotated, NamedTuple

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.algorithm import Cost, Request, Seed, algorithm
from genetempo.core.clustering.significance import noise_draws
from genetempo.core.enrichment.annotation import Annotation
from genetempo.core.enrichment.enrich import OptionalSets, fdr_table
from genetempo.core.errors import InputError, count
from genetempo.core.ids import match_or_refuse
from genetempo.core.journal import note, settle
from genetempo.core.kinds import Chart, Expression, Modules, Network, Table
from genetempo.core.modules.partition import numbered, partition_modules
from genetempo.core.modules.summary import module_ids, summarise
from genetempo.core.networks import weights as w
from genetempo.core.networks.all_pairs import descending, strongest
from genetempo.core.networks.eigengenes import eigengenes, merged, without_weak_members
from genetempo.core.networks.module_noise import noise_columns
from genetempo.core.networks.recipe import Recipe
from genetempo.core.networks.strips import Strips
from genetempo.core.networks.tom import Overlap, overlap_seconds, strip_height
from genetempo.core.networks.tree_cut import Reassign, cut_tree
from genetempo.core.networks.truncation import Edges, check_edges, restored
from genetempo.core.preparation.correlation import unit_rows
from genetempo.core.preparation.profiles import Profiles, keep_profiles
from genetempo.core.preparation.series import over_replicates, sample_profiles
from genetempo.core.sharded import Arrays, Sharded, blocks

_MIN_KME = 0.3


class NetworkModules(NamedTuple):
    modules: Modules
    module_summary: Table
    membership: Table
    eigengenes: Table | None
    tom: Network
    enrichment: Table | None


def _nodes(request: Request) -> int:
    """A truncated table names only the genes that kept an edge, but its number of pairs tells of the rest."""
    nodes, listed = request.network.shape
    whole = request.edges == "all" and request.network.omitted_edges
    return max(nodes, math.isqrt(2 * (listed + request.network.omitted_edges)) + 1) if whole else nodes


def _memory(nodes: int) -> float:
    """The weights, the overlaps, and the copy of those that the tree uses up."""
    return 3 * 2.0 * nodes * (nodes + strip_height(nodes))


def _seconds(nodes: int, edges: float = math.inf) -> float:
    return 0.05 + overlap_seconds(nodes, edges) + 2.5e-8 * nodes**2


def _check(request: Request) -> None:
    check_edges([request.network], request.edges, can_restore=request.expression is not None)
    w.check_size(_nodes(request), request.max_nodes, _memory(_nodes(request)))


def _cost(request: Request) -> Cost:
    nodes, points = _nodes(request), request.expression.shape[1] if request.expression else 0
    edges = request.network.shape[1] + (request.network.omitted_edges if request.edges == "all" else 0)
    seconds = w.matrix_seconds(request.network, request.edges, nodes, points) + _seconds(nodes, edges)
    if request.test and request.network.recipe:
        seconds += 1e-7 * noise_draws(nodes) * (points or request.network.points)
    return Cost(seconds, 1e8 + _memory(nodes) + 16 * request.network.cells + 100 * min(request.tom_edges, nodes**2))


@algorithm(version=1, cite=["langfelder2008", "langfelder2008cut"], check=_check, cost=_cost)
def network_modules(
    network: Annotated[Network, "Weights from 0 to 1. Directions are ignored."],
    expression: Annotated[Expression | None, "For eigengenes. A network from coexpression brings its own."] = None,
    gene_sets: OptionalSets = None,
    *,
    min_size: Annotated[int, Field(ge=2, le=100_000, description="The fewest genes in a module.")] = 20,
    deep_split: Annotated[int, Field(ge=0, le=4, description="Higher values give more and smaller modules.")] = 2,
    cut_height: Annotated[
        float | None,
        Field(gt=0, le=1, description="No branches join above this 1 - TOM. By default, 99% of the way up the tree."),
    ] = None,
    reassign: Annotated[
        Reassign, Field(description="Where left-over genes may go: to a module on their branch, any module, or none.")
    ] = "branch",
    min_kme: Annotated[
        float | None,
        Field(
            ge=0,
            lt=1,
            description="Members must correlate this well with their eigengene. By default 0.3 in a network of "
            "correlations, and 0 in others, whose members may lag or bend.",
        ),
    ] = None,
    merge_height: Annotated[
        float, Field(ge=0, lt=1, description="Join modules whose eigengenes are this close, in 1 - correlation.")
    ] = 0.15,
    tom_edges: Annotated[
        int, Field(ge=1, le=50_000_000, description="How many of the strongest topological overlaps to list.")
    ] = 100_000,
    edges: Edges = "all",
    binary: w.Binary = False,
    max_nodes: w.MaxNodes = 25_000,
    test: Annotated[
        bool, Field(description="Test a co-expression network's modules against independent genes of like smoothness.")
    ] = True,
    seed: Seed = 0,
) -> Sharded[NetworkModules]:
    """Find a network's modules and their hub genes, by topological overlap and the dynamic tree cut.

    Genes are clustered by average linkage on 1 - TOM, branches are cut by their shape, and modules with similar
    eigengenes are joined. A member's score is its correlation with the eigengene (kME), and the hub is the member
    with the most weight inside its module. A truncated co-expression network is first computed again in full, and
    the modules of any are tested against noise, as those of `ihc` are.
    """
    course, recipe = None if expression is None else sample_profiles(expression), Recipe.parse(network.recipe)
    if course and edges == "all" and network.omitted_edges and not len(network.points):
        network = restored(network, course)
    course = _node_profiles(network, course)
    genes, has_profiles = course.genes, bool(len(course.points))
    if len(genes) < 2:
        raise InputError("too_few_genes", "Modules need a network of at least two nodes.")
    source = w.Weights(network, "The network", genes, edges, binary)
    annotation = None if gene_sets is None else Annotation.cut(gene_sets, genes)
    least = (_MIN_KME if recipe and recipe.is_correlation else 0) if min_kme is None else min_kme
    signed = recipe is not None and recipe.network_type != "unsigned"

    def plan(matrices: list[Strips]) -> Sharded[NetworkModules]:
        overlap = Overlap(matrices[0])
        return Sharded(overlap.parts, overlap.run, partial(finish, overlap), label="finding shared neighbours")

    def finish(overlap: Overlap, results: Iterator[Arrays]) -> NetworkModules:
        overlaps = overlap.matrix(results)
        labels, height = cut_tree(overlaps, min_size, deep_split, cut_height, reassign)
        settle(cut_height=height or None, min_kme=least)
        if has_profiles:
            units = unit_rows(course.values)
            labels = without_weak_members(units, labels, least, signed, min_size) if least else labels
            labels = merged(units, labels, merge_height) if merge_height else labels
        labels = numbered(labels, genes)
        _note_outcome(labels)
        found = _outputs(course, labels, overlap, _strongest_overlaps(overlaps, genes, tom_edges), annotation)
        if not (test and recipe and len(found.modules)):
            return found
        summary = found.module_summary.frame.with_columns(**noise_columns(course, found.modules, seed))
        return found._replace(module_summary=Table(summary))

    return w.after_weights([source], strip_height(len(genes)), plan, _seconds(len(genes)))


def _node_profiles(network: Network, given: Profiles | None) -> Profiles:
    """In the order of the nodes' ids, so that ties in the tree do not fall by the order of a file."""
    course = w.kept_profiles(network)
    if given is not None:
        rows = match_or_refuse(course.genes, given.genes, "the network", "the expression", "nodes")
        course = replace(given, genes=course.genes, values=given.values[rows])
        course = keep_profiles(course, rows >= 0, "nodes_left_out", "for having no usable expression")
    elif not len(course.points):
        note("no_profiles", "Without expression there are no eigengenes, and members are scored by their connectivity.")
    return course.take_genes(course.genes.arg_sort().to_numpy())


def _note_outcome(labels: np.ndarray) -> None:
    if labels.max() < 0:
        note("no_modules", "No branch is a module. Try a lower min_size or a higher deep_split.", caution=True)
    elif loose := int(np.count_nonzero(labels < 0)):
        note("unassigned_genes", f"{count(loose, 'gene')} in no module: see membership.")


def _strongest_overlaps(overlaps: Strips, genes: pl.Series, most: int) -> Network:
    values, kept, total = overlaps.values, np.empty(0, int), 0
    for block in blocks(len(values), max(1 << 20, most)):
        weakest = values[kept].min() if len(kept) == most else 0
        kept = np.r_[kept, block.start + np.flatnonzero(values[block] > weakest)]
        kept = kept[strongest(values[kept], most)]
        total += int(np.count_nonzero(values[block] > 0))
    kept = kept[descending(values[kept])]
    sources = np.searchsorted(overlaps.offsets + len(genes), kept, side="right")
    if total > most:
        note("tom_truncated", f"tom lists the strongest {most:,} of {total:,} overlaps. The modules rest on all.")
    targets = kept - overlaps.offsets[sources]
    edges = pl.DataFrame({"source": genes[sources], "target": genes[targets], "weight": values[kept].astype(float)})
    return Network(genes.to_frame("node"), edges.with_columns(directed=False, total_edges=pl.lit(total, pl.Int64)))


def _outputs(
    course: Profiles, labels: np.ndarray, overlap: Overlap, tom: Network, annotation: Annotation | None
) -> NetworkModules:
    ids, inside = module_ids(labels.max() + 1), labels >= 0
    within = np.zeros(len(labels))
    within[inside] = overlap.weights.cluster_totals(labels)[inside, labels[inside]]
    hubs = np.array([np.argmax(np.where(labels == module, within, -1)) for module in range(len(ids))], int)
    membership = pl.DataFrame(
        {
            "gene": course.genes,
            "module": pl.concat([ids, pl.Series([None], dtype=pl.String)])[labels],
            "hub": np.isin(np.arange(len(labels)), hubs),
            "k_total": overlap.connectivity,
            "k_within": pl.Series(np.where(inside, within, np.nan), nan_to_null=True),
        }
    )
    facts, table = {"hub": course.genes[hubs]}, None
    if len(course.points):
        units = unit_rows(course.values)
        axes, shares = eigengenes(units, labels)
        kme = (units @ axes.T).clip(-1, 1)
        scores = np.c_[kme, np.full(len(labels), np.nan)][np.arange(len(labels)), labels]
        columns = (pl.Series(f"kme_{id}", column) for id, column in zip(ids, kme.T, strict=True))
        membership = membership.with_columns(pl.Series("kme", scores, nan_to_null=True), *columns)
        facts["variance_explained"] = pl.Series(shares)
        table = Table(course.points.select("sample", "series", "time").hstack(list(map(pl.Series, ids, axes))))
        # Mirrored members are turned over, or they would cancel the others in the module's profile.
        z_scores = np.where(scores < 0, -1, 1)[:, None] * units * math.sqrt(units.shape[1] - 1)
        shown = over_replicates(replace(course, values=z_scores))
    else:
        scores = within / np.r_[within[hubs], 1][labels].clip(1e-300)
        shown = replace(course, points=pl.DataFrame(schema={"series": pl.String, "time": pl.Float64}))
    modules = partition_modules(shown, labels, scores)
    enrichment = None if annotation is None else fdr_table(annotation, modules)
    ranked = membership.sort("module", "k_within", descending=[False, True], nulls_last=True, maintain_order=True)
    charts = [_HUB_CHART] if table is not None and len(ids) else []
    return NetworkModules(
        modules, summarise(modules, enrichment, ratios=False, **facts), Table(ranked, charts), table, tom, enrichment
    )


_HUB_CHART = Chart(
    mark="point",
    title="Hub genes",
    x="k_within",
    x_title="Connectivity within the module",
    y="kme",
    y_title="Correlation with the eigengene (kME)",
    label="gene",
    per="module",
)
