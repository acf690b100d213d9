"""From `Edges`, whatever their format, to a checked `Network`."""

from dataclasses import dataclass, field

import polars as pl

from genetempo.core.errors import InputError, count, examples
from genetempo.core.formats.gene_ids import are_dates, dates_to_drop, renamed
from genetempo.core.formats.options import ReadOptions
from genetempo.core.journal import note
from genetempo.core.kinds import Network


@dataclass(frozen=True)
class Edges:
    """A network as a file has it, with any repeats and loops."""

    format: str
    edges: pl.DataFrame
    """`source`, `target`, and perhaps `line`, `weight`, `directed` and attributes."""
    nodes: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema={"node": pl.String}))


def to_network(found: Edges, id_map: pl.DataFrame | None, options: ReadOptions) -> Network:
    edges, nodes = found.edges, found.nodes
    defaults = {"line": pl.lit(None, pl.Int64), "weight": pl.lit(1.0), "directed": pl.lit(False)}
    edges = edges.with_columns(**{name: value for name, value in defaults.items() if name not in edges.columns})
    if options.directed is not None:
        edges = edges.with_columns(directed=options.directed)
    edges = _drop(
        edges, pl.col("source").is_null() | pl.col("target").is_null(), "rows_without_id_dropped", "without both ends"
    )
    if edges.is_empty() and len(found.edges):
        raise InputError("no_values", "No row has both a source and a target. Fill in both columns.")
    if len(bad := edges.filter(~pl.col("weight").is_finite().fill_null(False))):
        ends = " to ".join(examples([end]) for end in bad.select("source", "target").row(0))
        message = f"The edge from {ends} has no finite weight. Give it one, or remove it."
        raise InputError("not_a_number", message, lines=bad["line"].drop_nulls())
    if options.min_weight is not None:
        edges = _drop(edges, pl.col("weight").abs() < options.min_weight, "light_edges_dropped", "under min_weight")
    ids = pl.concat([nodes["node"], edges["source"], edges["target"]]).unique(maintain_order=True)
    if (dropped := dates_to_drop(ids, are_dates(ids), None, options.date_ids or "keep")).any():
        dates, ids = ids.filter(dropped).implode(), ids.filter(~dropped)
        edges = edges.filter(~pl.col("source").is_in(dates) & ~pl.col("target").is_in(dates))
        nodes = nodes.filter(~pl.col("node").is_in(dates))
    if id_map is not None:
        names = renamed(ids, id_map)
        edges = edges.with_columns(pl.col("source", "target").replace(ids, names))
        nodes = nodes.with_columns(pl.col("node").replace(ids, names))
        ids = names.unique(maintain_order=True)
    nodes = ids.to_frame("node").join(nodes.unique("node", keep="first"), on="node", how="left", maintain_order="left")
    edges = _drop(edges, pl.col("source") == pl.col("target"), "self_loops_dropped", "from a node to itself")
    return Network(nodes, _without_repeats(edges).drop("line"))


def _drop(edges: pl.DataFrame, unwanted: pl.Expr, code: str, why: str) -> pl.DataFrame:
    if len(dropped := edges.filter(unwanted)):
        note(code, f"{count(len(dropped), 'edge')} {why}: dropped.", lines=dropped["line"].drop_nulls())
    return edges.filter(~unwanted)


def _without_repeats(edges: pl.DataFrame) -> pl.DataFrame:
    swap = ~pl.col("directed") & (pl.col("source") > pl.col("target"))
    ends = [pl.when(swap).then(b).otherwise(a).alias(a) for a, b in (("source", "target"), ("target", "source"))]
    keys = edges.select(*ends, "directed", strength=pl.col("weight").abs()).with_row_index()
    if keys.select(pl.struct("source", "target").hash().n_unique()).item() == len(edges):
        return edges
    strongest = keys.sort("strength", descending=True, maintain_order=True).unique(
        ["source", "target", "directed"], keep="first"
    )
    if repeats := len(edges) - len(strongest):
        note("repeated_edges_merged", f"{count(repeats, 'repeat')} of an edge: merged, keeping the strongest.")
    return edges[strongest["index"].sort()]
