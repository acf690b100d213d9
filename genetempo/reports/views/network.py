"""A network: its strongest part, its hubs, and its edges."""

import numpy as np
import polars as pl

from genetempo.core.errors import count
from genetempo.core.kinds import Chart, Network, Table
from genetempo.reports.blocks import Block, Context, Graph, Listing, View
from genetempo.reports.payload import MOST_ROWS
from genetempo.reports.views.charts import chart_blocks
from genetempo.reports.views.sizes import size_figures
from genetempo.reports.wording import how_many_significant

_GRAPH_EDGES, _ALWAYS_WHOLE, _GROUPS, _HUBS = 600, 25, 7, 15
_BYTES_PER_EDGE = 100  # leaves most of the budget to the tables
_ABOUT_THE_WHOLE = ("total_edges", "recipe")


def network_view(network: Network, context: Context) -> View:
    edges, name = network.edges, context.title if context.title.isupper() else context.title.lower()
    subject = f"The {name}" if name.endswith("network") else f"The {name} network"
    finding = f"{subject} has {count(len(network.nodes), 'node')} and {count(len(edges), 'edge')}"
    finding += f", the strongest of {len(edges) + network.omitted_edges:,}." if network.omitted_edges else "."
    if edges.is_empty():
        return View(finding, [])
    passes = np.ones(len(edges), bool)
    if edges.schema.get("significant") == pl.Boolean:
        passes = edges["significant"].fill_null(True).to_numpy()
        finding += f" {how_many_significant(int(passes.sum()), len(edges), 'edge')}"
    order, nodes = _strongest(edges, passes), context.names.beside(network.nodes, "node")
    labels = context.names.labels(nodes["node"])
    blocks: list[Block] = [_graph(network, labels, order, passes, context.budget)]
    if passes.any():
        ends = network.ends[:, passes]
        if _parts(network):  # which may share an edge
            ends = pl.DataFrame(ends, orient="col").unique().to_numpy().T
        targets, sources = (np.bincount(end, minlength=len(nodes)) for end in ends)
        noun, directed = "edges" if passes.all() else "significant edges", edges["directed"].all()
        blocks += _hubs(labels, targets if directed else targets + sources, noun + " out" * directed, context)
        blocks += size_figures(targets + sources, "Degrees", f"A node's {noun}", "nodes")
        if (column := noun.replace(" ", "_")) not in nodes.columns:
            nodes = nodes.with_columns(pl.Series(column, targets + sources))
        nodes = nodes[np.argsort(-(targets + sources), kind="stable")]
    else:
        weights = np.abs(edges["weight"].to_numpy())
        strength = sum(np.bincount(end, weights, len(nodes)) for end in network.ends)
        nodes = nodes[np.argsort(np.negative(strength), kind="stable")]
    listed = edges.drop(_ABOUT_THE_WHOLE, strict=False)[order]
    for end in ("source", "target"):
        listed = context.names.beside(listed, end, f"{end}_name")
    blocks.append(Listing("Edges, strongest first", listed, context.budget * 2 // 3, len(edges)))
    return View(finding, [*blocks, Listing("Nodes", nodes, context.budget // 4)])


def _strongest(edges: pl.DataFrame, passes: np.ndarray) -> np.ndarray:
    """The rows to list: significant edges first, then by weight. Ties keep the order that the algorithm gave them."""
    return np.lexsort((-np.abs(edges["weight"].to_numpy()), ~passes))[:MOST_ROWS]


def _hubs(nodes: pl.Series, counts: np.ndarray, noun: str, context: Context) -> list[Block]:
    hubs = pl.DataFrame({"node": nodes, "count": counts}).sort("count", descending=True, maintain_order=True)
    if hubs["count"].n_unique() == 1:
        return []
    bars = Chart(mark="bar", title="Hubs", x="count", y="node", x_title=noun.capitalize(), y_title="Node")
    return chart_blocks(Table(hubs.head(_HUBS).filter(pl.col("count") > 0), [bars]), context.budget)


def _parts(network: Network) -> str | None:
    return next((name for name in ("module", "cluster") if name in network.edges.columns), None)


def _graph(network: Network, labels: pl.Series, order: np.ndarray, passes: np.ndarray, budget: int) -> Graph:
    parts = _parts(network)
    rows = order[: max(_GRAPH_EDGES, budget // _BYTES_PER_EDGE if parts else 0)]
    sign: pl.Expr = pl.when((pl.col("weight") < 0).any()).then(pl.col("weight"))
    if network.edges.schema.get("sign", pl.Null()).is_numeric():
        sign = pl.col("sign").cast(pl.Float64).fill_nan(None)
    looks: dict[str, pl.Expr | pl.Series] = {
        "sign": sign.sign().fill_null(0).cast(pl.Int8),
        "doubtful": pl.Series(~passes[rows]),
    }
    looks["part"] = (pl.col(parts) if parts else pl.lit(None)).cast(pl.String)
    source, target = (labels[end] for end in network.ends[:, rows])
    edges = network.edges[rows].select("weight", "directed", source=source, target=target, **looks)
    group = _group(network, passes if passes.any() else rows)
    nodes = network.nodes.select(node=labels, group=group)[np.unique(network.ends[:, rows])]
    commonest = nodes.drop_nulls("group").group_by("group").len().sort("len", "group", descending=[True, False])
    caption = "Larger nodes have more of the edges drawn. Wider lines are stronger. Click a node for its neighbours."
    if len(rows) < len(network.edges):
        caption += f" The picture chooses from the leading {len(rows):,} of {len(network.edges):,} edges."
    title = "The network" if len(network.edges) <= _ALWAYS_WHOLE else "The strongest part of the network"
    return Graph(title, caption, nodes, edges, sorted(commonest["group"].head(_GROUPS)), parts)


def _group(network: Network, counted: np.ndarray) -> pl.Expr:
    """What colours a node: its role or its module, or else whether any of the `counted` edges leaves it."""
    for column in ("role", "module"):
        if column in network.nodes.columns and network.nodes[column].n_unique() > 1:
            return pl.col(column).cast(pl.String)
    if not network.edges["directed"].all():
        return pl.lit(None, pl.String)
    is_source = np.bincount(network.ends[0, counted], minlength=len(network.nodes)) > 0
    return pl.when(pl.Series(is_source)).then(pl.lit("source")).otherwise(pl.lit("target only"))
