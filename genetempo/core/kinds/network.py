"""Nodes and weighted edges."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Literal, cast

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.errors import clip
from genetempo.core.kinds.base import Description, Kind, frozen, owned, unique_ids


class NetworkDescription(Description):
    kind: Literal["network"] = "network"
    shape: list[int] = Field(description="Nodes and edges.")
    directed_edges: int
    first_nodes: list[str]
    edge_columns: list[str]
    omitted_edges: int = Field(default=0, description="How many edges the whole network has beyond those listed.")
    recipe: str | None = Field(default=None, description="How the weights follow from expression, if they do.")
    points: int = Field(default=0, description="The length of the profile kept for each node; 0 if there are none.")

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
    """`source`, `target`, `weight`, `directed`, then any attributes.

    Two attributes speak of the whole network: `total_edges` and `recipe`. They stand on every edge because that is
    all that a table keeps, whichever of its rows are saved.
    """
    points: pl.DataFrame = field(default_factory=pl.DataFrame)
    """The samples that the weights were computed from, as `sample_series` lists them; or none."""
    time_unit: str | None = None
    profiles: np.ndarray = field(default_factory=lambda: np.empty(0))
    """Nodes x `points`. With the recipe, they give the weight of any pair."""

    def __post_init__(self) -> None:
        types = {"source": pl.String, "target": pl.String, "weight": pl.Float64, "directed": pl.Boolean}
        self._require(set(types) <= set(self.edges.columns), f"edges have the columns {', '.join(types)}")
        self._set(
            nodes=self.nodes.select(unique_ids(self.nodes["node"], "node"), pl.exclude("node")),
            edges=self.edges.select(*(pl.col(name).cast(dtype) for name, dtype in types.items()), pl.exclude(*types)),
        )
        self._require(self.ends.min(initial=0) >= 0, "edges must join listed nodes")
        self._require(self.edges["weight"].is_finite().all(ignore_nulls=False), "weights must be finite")
        shape = (len(self.nodes), len(self.points))
        self._require(self.profiles.size == shape[0] * shape[1], "profiles are nodes x points")
        self._set(profiles=owned(self.profiles, np.float64).reshape(shape))

    @cached_property
    def ends(self) -> np.ndarray:
        """2 x edges: the row in `nodes` of each source, and of each target."""
        rows = pl.col("source", "target").cast(pl.Enum(self.nodes["node"]), strict=False).to_physical().cast(pl.Int32)
        return frozen([column.to_numpy() for column in self.edges.select(rows.fill_null(-1))], np.int32)

    @cached_property
    def omitted_edges(self) -> int:
        """How many edges are known to be missing, because only the strongest were kept or rows were removed."""
        totals = self.edges.get_column("total_edges", default=pl.Series()).cast(pl.Int64, strict=False)
        return max(cast(int, totals.max() or 0) - len(self.edges), 0)

    @cached_property
    def recipe(self) -> str | None:
        """What the edges' `recipe` says, if they all say the same."""
        recipes = self.edges.get_column("recipe", default=pl.Series())
        agree = recipes.dtype == pl.String and len(recipes) and recipes.eq_missing(recipes.head(1)).all()
        return recipes[0] if agree else None

    def to_frame(self) -> pl.DataFrame:
        return self.edges.clone()

    def _describe(self) -> NetworkDescription:
        return NetworkDescription(
            shape=[len(self.nodes), len(self.edges)],
            directed_edges=int(self.edges["directed"].sum()),
            first_nodes=self.nodes["node"].head(5).to_list(),
            edge_columns=self.edges.columns,
            omitted_edges=self.omitted_edges,
            recipe=self.recipe and clip(self.recipe, 500),
            points=len(self.points),
        )
