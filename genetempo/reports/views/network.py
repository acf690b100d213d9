"""A network: its strongest part, its hubs, and its edges."""

import polars as pl

from genetempo.core.errors import count
from genetempo.core.kinds import Chart, Network, Table
from genetempo.reports.blocks import Block, Context, Graph, Listing, View
from genetempo.reports.payload import MOST_ROWS
from genetempo.reports.views.charts import chart_blocks
from genetempo.reports.views.sizes import size_figures

_GRAPH_EDGES, _GROUPS, _HUBS = 600, 7, 15
_ABOUT_THE_WHOLE = ("total_edges", "recipe")


def network_view(network: Network, context: Context) -> View:
    edges, tested = network.edges, network.edges.schema.get("significant") == pl.Boolean
    if edges.is_empty():
        return View(f"The {context.title.lower()} has {count(len(network.nodes), 'node')} and no edge.", [])
    passing = pl.col("significant").fill_null(True) if tested else pl.lit(True)
    trusted = edges.filter(passing) if tested else edges
    strongest = _strongest(edges, passing)
    degrees = _degrees(network.nodes, trusted)
    blocks: list[Block] = [_graph(strongest.head(_GRAPH_EDGES), passing, degrees, len(edges))]
    finding = f"The {context.title.lower()} has {count(len(edges), 'edge')} among {count(len(network.nodes), 'node')}."
    if network.omitted_edges:
        finding += f" These are the strongest of {len(edges) + network.omitted_edges:,}."
    if len(trusted) < len(edges):
        finding += f" Of these edges, {len(trusted):,} passed the test." if len(trusted) else " None is significant."
    if len(trusted):
        directed, x_title = trusted["directed"].all(), "Significant edges" if len(trusted) < len(edges) else "Edges"
        x = "targets" if directed else "degree"
        hubs = degrees.sort(x, descending=True, maintain_order=True).head(_HUBS).filter(pl.col(x) > 0)
        most = "targets" if directed else "edges"
        finding += f" {hubs['node'][0]} has the most {most}, with {hubs[x][0]:,}."
        title = f"Nodes with the most {most}"
        bars = Chart(mark="bar", title=title, x=x, y="node", x_title=x_title + " out" * directed, y_title="Node")
        blocks += chart_blocks(Table(hubs.select("node", x), [bars]), context.budget)
        blocks += size_figures(degrees["degree"].to_numpy(), "Degrees", f"{x_title} of the node", "nodes")
    nodes = network.nodes.with_columns(degrees[name] for name in ("degree",) if name not in network.nodes.columns)
    blocks += [
        Listing(
            "Edges, strongest first", strongest.drop(_ABOUT_THE_WHOLE, strict=False), context.budget // 2, len(edges)
        ),
        Listing("Nodes", nodes[degrees["degree"].arg_sort(descending=True)], context.budget // 4),
    ]
    return View(finding, blocks)


def _strongest(edges: pl.DataFrame, passing: pl.Expr) -> pl.DataFrame:
    """Significant edges first, then by weight. Ties keep their order, which the algorithm may have meant."""
    keys = edges.select(strength=pl.col("weight").abs(), passing=passing).with_row_index()
    by, rising = ["passing", "strength", "index"], [False, False, True]
    first = keys.top_k(MOST_ROWS, by=by, reverse=rising).sort(by, descending=[not flag for flag in rising])
    return edges[first["index"]]


def _degrees(nodes: pl.DataFrame, edges: pl.DataFrame) -> pl.DataFrame:
    """`node`, `targets`, `degree` and `group`, in step with `nodes`."""
    group = next((name for name in ("role", "module") if name in nodes.columns), None)
    counted = nodes.select("node", group=pl.col(group).cast(pl.String) if group else pl.lit(None, pl.String))
    for end, name in (("source", "targets"), ("target", "sources")):
        counts = edges.group_by(node=end).len(name)
        counted = counted.join(counts, on="node", how="left", maintain_order="left")
    return counted.with_columns(pl.col("targets", "sources").fill_null(0)).with_columns(
        degree=pl.col("targets") + pl.col("sources")
    )


def _graph(edges: pl.DataFrame, passing: pl.Expr, degrees: pl.DataFrame, total: int) -> Graph:
    numeric_sign = "sign" in edges.columns and edges.schema["sign"].is_numeric()
    negative = pl.when((pl.col("weight") < 0).any()).then(pl.col("weight").sign())
    sign = (pl.col("sign").fill_nan(None).sign() if numeric_sign else negative).fill_null(0).cast(pl.Int8)
    edges = edges.select("source", "target", "weight", "directed", sign=sign, doubtful=~passing)
    nodes = degrees.filter(pl.col("node").is_in(pl.concat([edges["source"], edges["target"]]).implode()))
    if nodes["group"].is_null().all() and edges["directed"].all():
        regulates = pl.col("node").is_in(edges["source"].implode()) | (pl.col("targets") > 0)
        nodes = nodes.with_columns(group=pl.when(regulates).then(pl.lit("source")).otherwise(pl.lit("target only")))
    commonest = nodes.drop_nulls("group").group_by("group").len().sort("len", "group", descending=[True, False])
    groups = sorted(commonest["group"].head(_GROUPS))
    caption = "Larger nodes have more edges in the whole network, and wider lines are stronger edges."
    title = "The network" if len(edges) == total and total <= 150 else "The strongest part of the network"
    return Graph(title, caption, nodes.select("node", "group", "degree"), edges, groups)
