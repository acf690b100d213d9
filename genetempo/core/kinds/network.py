"""Nodes and weighted edges."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import polars as pl
from pydantic import Field

from genetempo.core.kinds.base import Description, Kind, unique_ids


class NetworkDescription(Description):
    kind: Literal["network"] = "network"
    shape: list[int] = Field(description="Nodes and edges.")
    directed_edges: int
    first_nodes: list[str]
    edge_columns: list[str]

    @property
    def cells(self) -> int:
        return self.shape[1] * len(self.edge_columns)


@dataclass(frozen=True, eq=False, repr=False)
class Network(Kind):
    """A graph. Direction belongs to each edge, since interactomes mix both sorts."""

    kind: ClassVar[str] = "network"
    flat_is_whole: ClassVar[bool] = False

    nodes: pl.DataFrame
    """`node`, then any attributes. A node need not have an edge."""
    edges: pl.DataFrame
    """`source`, `target`, `weight`, `directed`, then any attributes."""

    def __post_init__(self) -> None:
        types = {"source": pl.String, "target": pl.String, "weight": pl.Float64, "directed": pl.Boolean}
        self._require(set(types) <= set(self.edges.columns), f"edges have the columns {', '.join(types)}")
        self._set(
            nodes=self.nodes.select(unique_ids(self.nodes["node"], "node"), pl.exclude("node")),
            edges=self.edges.select(*(pl.col(name).cast(dtype) for name, dtype in types.items()), pl.exclude(*types)),
        )
        ends = pl.concat([self.edges["source"], self.edges["target"]])
        self._require(ends.is_in(self.nodes["node"].implode()).all(ignore_nulls=False), "edges must join listed nodes")
        self._require(self.edges["weight"].is_finite().all(ignore_nulls=False), "weights must be finite")

    def to_frame(self) -> pl.DataFrame:
        return self.edges.clone()

    def _describe(self) -> NetworkDescription:
        return NetworkDescription(
            shape=[len(self.nodes), len(self.edges)],
            directed_edges=int(self.edges["directed"].sum()),
            first_nodes=self.nodes["node"].head(5).to_list(),
            edge_columns=self.edges.columns,
        )
