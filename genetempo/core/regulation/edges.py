"""Any network's edges as pairs of row numbers."""

import numpy as np
import polars as pl

from genetempo.core.kinds import Network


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
