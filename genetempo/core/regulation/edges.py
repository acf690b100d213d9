"""The edges of a network that comes as an input."""

import numpy as np
import polars as pl

from genetempo.core.algorithm import Request
from genetempo.core.errors import bad_parameter, count
from genetempo.core.ids import match_or_refuse
from genetempo.core.journal import note
from genetempo.core.kinds import Network


def node_rows(nodes: pl.Series, genes: pl.Series, name: str, other: str) -> np.ndarray:
    """Each node's row among the genes, or -1. An empty network, which has no ids to match, is no fault."""
    rows, named = np.full(len(nodes), -1), nodes.is_not_null().to_numpy()
    if len(nodes) and len(genes):
        rows[named] = match_or_refuse(nodes.drop_nulls(), genes, name, other)
    return rows


def edge_rows(network: Network, rows: np.ndarray) -> pl.DataFrame:
    """`source`, `target`, the size of the `weight`, and the `edge`'s place in the network. `rows` numbers the nodes.

    An undirected edge counts both ways, and a repeated one once, at its strongest. An edge with an end at -1 is gone.
    """
    nodes = pl.Enum(network.nodes["node"])
    ends = {end: rows[network.edges[end].cast(nodes).to_physical().to_numpy()] for end in ("source", "target")}
    edges = network.edges.select("directed", pl.col("weight").abs()).with_columns(**ends).with_row_index("edge")
    edges = edges.filter(pl.col("source") >= 0, pl.col("target") >= 0)
    back = edges.filter(~pl.col("directed")).with_columns(source="target", target="source")
    both = pl.concat([edges, back]).sort("weight", descending=True, maintain_order=True)
    return both.unique(["source", "target"], keep="first", maintain_order=True).drop("directed")


def note_undirected(network: Network, name: str) -> None:
    """A plain edge list is read as undirected, which is seldom meant of regulation."""
    if undirected := int((~network.edges["directed"]).sum()):
        message = f"{count(undirected, 'undirected edge')} of {name} ran both ways."
        note("undirected_edges", f"{message} If they have a direction, read the file with directed=true.", caution=True)


def chosen_edges(network: Network, significant_only: bool | None) -> Network:
    """The network, or its significant part. None asks for that part if it has any edge."""
    if "significant" not in network.edges.columns or network.edges.is_empty():
        return network
    flags = network.edges["significant"].cast(pl.String).str.to_lowercase()  # a file may hold the flag as text
    if flags.is_null().all():
        if significant_only:
            raise bad_parameter("significant_only", "The network's edges were not tested. Infer it with null runs.")
        return network
    passes = flags.is_in(["true", "1"]).fill_null(False)
    if not (failed := int((~passes).sum())):
        return network
    if significant_only or (significant_only is None and passes.any()):
        message = f"{failed:,} of the {count(len(passes), 'edge')} were left out for not being significant."
        note("not_significant", f"{message} Turn significant_only off to use them too.")
        return Network(network.nodes, network.edges.filter(passes))
    message = f"All {count(len(passes), 'edge')} were used, though {failed:,} are not significant."
    fix = " Set significant_only to leave those out." if passes.any() else ""
    note("all_edges_used", message + fix, caution=2 * failed > len(passes))
    return network


def check_flagged(request: Request) -> None:
    if request.significant_only and "significant" not in request.network.edge_columns:
        raise bad_parameter("significant_only", "The network's edges have no column called significant.")
