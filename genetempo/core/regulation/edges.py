"""The edges of a network that comes as an input."""

from typing import Annotated

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.algorithm import Request
from genetempo.core.errors import bad_parameter
from genetempo.core.journal import note
from genetempo.core.kinds import Network

SignificantOnly = Annotated[bool, Field(description="Use only the network's edges that are flagged significant.")]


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


def chosen_edges(network: Network, significant_only: bool) -> Network:
    """The network, or its significant part. A table read back from a file has that flag as text."""
    if "significant" not in network.edges.columns:
        return network
    passes = network.edges["significant"].cast(pl.String).str.to_lowercase().is_in(["true", "1"])
    if significant_only:
        return Network(network.nodes, network.edges.filter(passes))
    if failed := int((~passes).sum()):
        message = f"All {len(passes):,} edges were used, though {failed:,} are not significant."
        note("all_edges_used", f"{message} Set significant_only to leave those out.", first=2 * failed > len(passes))
    return network


def check_flagged(request: Request) -> None:
    if request.significant_only and "significant" not in request.network.edge_columns:
        raise bad_parameter("significant_only", "The network's edges have no column called significant.")
