"""How far two networks agree, and how well one's weights predict the other's edges."""

from typing import Annotated, Literal, NamedTuple

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.algorithm import Cost, Request, algorithm
from genetempo.core.errors import count
from genetempo.core.journal import note
from genetempo.core.kinds import Network, Table
from genetempo.core.kinds.table import Chart
from genetempo.core.preparation.map_ids import check_id_map, looked_up
from genetempo.core.regulation.edges import check_flagged, chosen_edges, edge_rows, node_rows, note_undirected

_ENDS = ["source", "target"]
_NOT_LOOP = pl.col("source") != pl.col("target")
_CURVE_POINTS = 2000


class NetworkOverlap(NamedTuple):
    overlap: Table
    conserved: Network
    precision_recall: Table


def _check(request: Request) -> None:
    check_flagged(request)
    check_id_map(request)


def _cost(request: Request) -> Cost:
    edges = request.network.shape[1] + request.reference.shape[1]
    return Cost(0.02 + 5e-7 * edges, 400 * edges)


@algorithm(version=1, cite=["chasman2016"], check=_check, cost=_cost)
def network_overlap(
    network: Annotated[Network, "The network to judge. Its edges are ranked by the size of their weights."],
    reference: Annotated[Network, "The edges taken as true, whatever their weights, unless 0."],
    id_map: Annotated[Table | None, "The network's ids and the reference's, such as orthologues."] = None,
    *,
    universe: Annotated[
        Literal["shared", "reference", "all"],
        Field(description="The pairs that count: regulators x targets of both networks, or of the reference; or all."),
    ] = "shared",
    significant_only: Annotated[bool, Field(description="Use only the network's edges flagged significant.")] = False,
    from_column: Annotated[
        str | None, Field(description="The id map's column of the network's ids: by default, the best match.")
    ] = None,
    to_column: Annotated[
        str | None, Field(description="Its column of the reference's ids: by default, the first other one.")
    ] = None,
) -> NetworkOverlap:
    """Test whether two networks share more edges than chance gives, and score one against the other.

    Both are first cut to the regulators and targets that they share. p is the hypergeometric chance of so many common
    edges, and fold is their number over that expected. AUPR and AUROC rank all pairs by weight, absent edges last.
    """
    names = network.nodes["node"]
    if id_map is not None:
        names = looked_up(names, "the network", id_map, from_column, to_column)["new_id"]
        message = f"{names.count():,} of the network's {count(len(names), 'gene')} have one id in the map."
        note("ids_mapped", f"{message} Those with none or several were left out.")
    nodes = reference.nodes["node"]
    rows = node_rows(names, nodes, "the network", "the reference")
    network = _weighted(chosen_edges(network, significant_only), "the network")
    reference = _weighted(reference, "the reference")
    ours, theirs, regulators, targets, pairs, loops = _cut(network, rows, reference, universe)
    note(
        "universe",
        f"The networks were compared on {count(regulators, 'regulator')} and {count(targets, 'target')}, among which "
        f"the network has {ours['edge'].n_unique():,} of its {count(len(network.edges), 'edge')} "
        f"and the reference {theirs['edge'].n_unique():,} of its {len(reference.edges):,}.",
    )
    if ours.is_empty() or theirs.is_empty():
        note("nothing_to_compare", "One of the networks has no edge among the genes compared.", caution=True)
    elif 2 * len(ours) > pairs:
        message = "The network lists most pairs, so p and fold say little. Judge it by aupr, or keep fewer edges."
        note("dense_network", message, caution=True)

    marked = ours.join(theirs.select(*_ENDS, reference_weight="weight"), on=_ENDS, how="left", maintain_order="left")
    both = marked.drop_nulls("reference_weight")
    areas, curve = _ranked(marked.filter(_NOT_LOOP), len(theirs.filter(_NOT_LOOP)), pairs - loops)
    row = {"regulators": regulators, "targets": targets} | _tested(pairs, len(ours), len(theirs), len(both)) | areas
    return NetworkOverlap(Table(pl.DataFrame([row]).fill_nan(None)), _conserved(network, both, nodes), curve)


def _weighted(network: Network, name: str) -> Network:
    """Gold standards and matrices of scores list absent edges with a weight of 0."""
    edges = network.edges.filter(pl.col("weight") != 0)
    if len(edges) == len(network.edges):
        return network
    note("zero_weights", f"{count(len(network.edges) - len(edges), 'pair')} of {name} had a weight of 0: no edge.")
    return Network(network.nodes, edges)


class _Universe(NamedTuple):
    ours: pl.DataFrame
    theirs: pl.DataFrame
    regulators: int
    targets: int
    pairs: int
    loops: int
    """How many of the `pairs` are of a gene with itself."""


def _cut(network: Network, rows: np.ndarray, reference: Network, universe: str) -> _Universe:
    """The pairs that count, and both networks' edges among them. `rows` places the network's nodes in the reference."""
    nodes = np.arange(len(reference.nodes))
    ours, theirs = edge_rows(network, rows), edge_rows(reference, nodes)
    sides = {"shared": [ours, theirs], "reference": [theirs], "all": []}[universe]
    regulators, targets = (_among(np.isin(nodes, rows), [edges[end] for edges in sides]) for end in _ENDS)
    inside = pl.lit(pl.Series(regulators)).gather("source") & pl.lit(pl.Series(targets)).gather("target")
    pairs, loops = int(regulators.sum() * targets.sum()), int((regulators & targets).sum())
    directed = pl.concat([network.edges["directed"], reference.edges["directed"]])
    if not directed.any():
        inside, pairs, loops = inside & (pl.col("source") < pl.col("target")), (pairs - loops) // 2, 0
    elif universe != "shared":  # only the paper's universe pairs a gene with itself
        inside, pairs, loops = inside & _NOT_LOOP, pairs - loops, 0
    if directed.any():
        note_undirected(network, "the network")
        note_undirected(reference, "the reference")
    return _Universe(
        ours.filter(inside), theirs.filter(inside), int(regulators.sum()), int(targets.sum()), pairs, loops
    )


def _among(common: np.ndarray, ends: list[pl.Series]) -> np.ndarray:
    """The `common` nodes that are in each of these columns."""
    return np.all([common, *(np.bincount(end, minlength=len(common)) > 0 for end in ends)], axis=0)


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else np.nan


def _tested(pairs: int, ours: int, theirs: int, both: int) -> dict[str, float]:
    from scipy.stats import hypergeom

    log_p = min(float(hypergeom.logsf(both - 1, pairs, theirs, ours)), 0.0) if both else 0.0
    return {
        "universe": pairs,
        "network_edges": ours,
        "reference_edges": theirs,
        "overlap": both,
        "expected": _ratio(ours * theirs, pairs),
        "fold": _ratio(both * pairs, ours * theirs),
        "p": np.exp(log_p),
        "minus_log10_p": abs(log_p) / np.log(10),
        "precision": _ratio(both, ours),
        "recall": _ratio(both, theirs),
        "jaccard": _ratio(both, ours + theirs - both),
    }


def _ranked(edges: pl.DataFrame, true: int, pairs: int) -> tuple[dict[str, float], Table]:
    """The areas and the curve, from edges in falling order of weight. Equal weights enter together."""
    steps = edges.group_by("weight", maintain_order=True)
    weights, called, hits = steps.agg(pl.len(), pl.col("reference_weight").count()).to_numpy().astype(float).T
    weights, called, hits = np.r_[weights, 0], np.r_[called.cumsum(), pairs], np.r_[hits.cumsum(), true]
    precision, recall = hits / np.maximum(called, 1), hits / max(true, 1)
    false_rate = (called - hits) / max(pairs - true, 1)
    areas = {
        "aupr": float(np.diff(recall, prepend=0) @ precision) if true else np.nan,
        "aupr_by_chance": _ratio(true, pairs),
        "auroc": float(np.trapezoid(np.r_[0, recall], np.r_[0, false_rate])) if 0 < true < pairs else np.nan,
    }
    columns = {"weight": weights, "edges": called.astype(int), "recall": recall, "precision": precision}
    shown = np.unique(np.geomspace(1, len(weights), _CURVE_POINTS).round().astype(int)) - 1
    curve = pl.DataFrame(columns | {"false_positive_rate": false_rate})
    charts = [
        Chart(
            mark="line",
            title="Precision and recall",
            x="recall",
            y="precision",
            x_title="Recall",
            y_title="Precision",
            y_rule=true / max(pairs, 1),
        ),
        Chart(
            mark="line",
            title="Receiver operating characteristic",
            x="false_positive_rate",
            y="recall",
            x_title="False positive rate",
            y_title="Recall",
            origin=True,
            diagonal=True,
        ),
    ]
    return areas, Table((curve[shown] if len(curve) > _CURVE_POINTS else curve).head(len(curve) if true else 0), charts)


def _conserved(network: Network, both: pl.DataFrame, names: pl.Series) -> Network:
    """The network's own edges that the reference has too, with their ends' names and their weight there."""
    both = both.unique("edge", keep="first", maintain_order=True)
    there = {f"reference_{end}": names[both[end]] for end in _ENDS}
    edges = network.edges[both["edge"]].with_columns(both["reference_weight"], **there)
    ends = pl.concat([edges[end] for end in _ENDS]).implode()
    return Network(network.nodes.filter(pl.col("node").is_in(ends)), edges)
