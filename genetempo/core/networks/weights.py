"""A network as a matrix of all its weights: read from its edges if they are all there, or else computed again."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.compiled import kernel
from genetempo.core.errors import InputError, count, examples
from genetempo.core.ids import match_ids
from genetempo.core.journal import note
from genetempo.core.kinds import Network
from genetempo.core.kinds.network import NetworkDescription
from genetempo.core.networks.recipe import Recipe
from genetempo.core.networks.similarity import Scorer, Tile, id_ranks, joined, raised
from genetempo.core.networks.strips import Strips, precision
from genetempo.core.networks.truncation import Edges
from genetempo.core.preparation.profiles import Profiles
from genetempo.core.sharded import Arrays, Outputs, Sharded

Binary = Annotated[bool, Field(description="Give every edge the weight 1.")]
MaxNodes = Annotated[
    int, Field(ge=2, le=100_000, description="Refuse more nodes than this, since memory grows with their square.")
]

_WORTH_SHARING = 2e-8  # seconds a pair: below this, passing a weight between workers costs more than it saves
_NEGLIGIBLE = 1e-18  # the product of two smaller weights underflows single precision, which some processors do slowly


def check_size(nodes: int, max_nodes: int, memory_bytes: float) -> None:
    if nodes > max_nodes:
        raise InputError(
            "too_large",
            f"{nodes:,} nodes are more than max_nodes ({max_nodes:,}), and need about {memory_bytes / 1e9:.1f} GB. "
            "Build the network on fewer genes (see select_genes), or raise max_nodes.",
            pointer="/params/max_nodes",
        )


def matrix_seconds(network: NetworkDescription, edges: Edges, nodes: int, points: int = 0) -> float:
    if edges == "all" and network.omitted_edges and (recipe := Recipe.parse(network.recipe)):
        return math.comb(nodes, 2) * Scorer(recipe, network.points or points).pair_seconds
    return 3e-8 * network.shape[1]


def kept_profiles(network: Network) -> Profiles:
    return Profiles(network.nodes["node"], network.profiles, network.points, network.time_unit)


@dataclass(frozen=True)
class Weights:
    """The weights among `nodes`. Slow measures are computed in `parts`, whose results `matrix` takes."""

    network: Network
    name: str
    nodes: pl.Series
    edges: Edges
    binary: bool
    directed: bool = False
    power: int | None = None
    """For a co-expression network, the power to use in place of its own."""

    def __post_init__(self) -> None:
        description = self.network.description
        assert isinstance(description, NetworkDescription)
        listed, pairs = len(self.network.edges), math.comb(len(self.network.nodes), 2)
        if self._scorer:
            message = f"{self.name} lists {listed:,} edges, so all its weights were computed again from its profiles."
            note("weights_recomputed", message)
            return
        weights = self.network.edges["weight"].to_numpy()
        if not self.binary and len(wrong := np.flatnonzero((weights < 0) | (weights > 1))):
            source, target, weight = self.network.edges.select("source", "target", "weight").row(int(wrong[0]))
            raise InputError(
                "weights_out_of_range",
                f"Weights must lie between 0 and 1, but {self.name} has {count(len(wrong), 'other')}, such as "
                f"{weight:g} between {examples([source, target])}. Rescale them, or set binary.",
            )
        if description.directed_edges and not self.directed:
            note("directions_ignored", "Directions were ignored: a pair has the weight of its stronger edge.")
        if self.edges == "significant" and not self._passing.any():
            note("no_significant_edges", f"{self.name} has no significant edge, so it counts as empty.", caution=True)
        if description.omitted_edges:
            message = f"{self.name} lacks {description.omitted_edges:,} edges. They count as 0, unlike in the whole."
            note("listed_edges_only", message, caution=True)
        elif listed < pairs and self.edges == "all":
            # Graphs without weights, or with directions, are usually sparse by nature.
            looks_cut = len(weights) > 0 and np.ptp(weights) > 0 and not description.directed_edges
            note(
                "unlisted_pairs",
                f"{self.name} lists {count(listed, 'edge')} among {len(self.network.nodes):,} nodes, and other pairs "
                "count as 0. If the list was cut from a larger one, the result is not that of the whole network.",
                caution=bool(looks_cut) and "total_edges" not in description.edge_columns,
            )

    @cached_property
    def _recipe(self) -> Recipe | None:
        return Recipe.parse(self.network.recipe)

    @cached_property
    def _scorer(self) -> Scorer | None:
        if self.edges == "all" and self._recipe and self.network.omitted_edges:
            return Scorer(self._recipe, len(self.network.points))
        return None

    @cached_property
    def _rows(self) -> np.ndarray:
        return match_ids(self.nodes, self.network.nodes["node"])

    @cached_property
    def _series(self) -> tuple[np.ndarray, np.ndarray]:
        assert self._recipe is not None
        course = joined(kept_profiles(self.network).take_genes(self._rows), self._recipe)
        return course.values, id_ranks(course.genes)

    @cached_property
    def parts(self) -> list[Tile]:
        return (
            self._scorer.tiles(len(self.nodes)) if self._scorer and self._scorer.pair_seconds > _WORTH_SHARING else []
        )

    def run(self, tile: Tile) -> Arrays:
        assert self._scorer is not None
        similarity = self._scorer.tile_scores(*self._series, tile)["similarity"]
        weights = raised(similarity, self.power or self._scorer.recipe.power or 1)
        weights = weights > 0 if self.binary else np.multiply(weights, weights > _NEGLIGIBLE, out=weights)
        return {"weights": weights.astype(precision(len(self.nodes)), copy=False)}

    @property
    def seconds(self) -> float:
        """What the parts take."""
        return sum(tile.pairs for tile in self.parts) * self._scorer.pair_seconds if self._scorer else 0

    def matrix(self, results: Iterator[Arrays], height: int) -> Strips:
        """From row to column, with zeros on the diagonal. It takes only its own parts from `results`."""
        matrix = Strips(len(self.nodes), height)
        if self._scorer:
            for tile in self._scorer.tiles(len(self.nodes)):
                weights = (next(results) if self.parts else self.run(tile))["weights"]
                matrix.put(tile.columns, tile.rows, weights.T)
                matrix.put(tile.rows, tile.columns, weights)
        else:
            self._enter_listed(matrix)
        matrix.values[matrix.offsets + np.arange(matrix.nodes)] = 0
        return matrix

    def _enter_listed(self, matrix: Strips) -> None:
        places = np.full(len(self.network.nodes) + 1, -1)
        places[self._rows] = np.arange(len(self.nodes))
        ends, weights = self.network.ends, self._listed_weights()
        _enter(ends, places, weights, self.directed, matrix.values, matrix.offsets)
        if self.directed:
            both_ways = ~self.network.edges["directed"].to_numpy()
            _enter(ends[::-1], places, weights * both_ways, True, matrix.values, matrix.offsets)
        else:
            for rows in matrix.blocks:
                square = matrix.tile(rows, rows)
                square += square.T

    def _listed_weights(self) -> np.ndarray:
        weights = self.network.edges["weight"].to_numpy()
        if self.binary:
            weights = weights != 0
        elif self.power and self._recipe and self._recipe.power and self.power != self._recipe.power:
            weights = weights ** (self.power / self._recipe.power)
        if self.edges == "significant":
            weights = weights * self._passing
        return np.multiply(weights, weights > _NEGLIGIBLE, dtype=float)

    @cached_property
    def _passing(self) -> np.ndarray:
        """A network that was not tested, such as a known one, passes whole."""
        edges = self.network.edges
        if "significant" not in edges.columns:
            return np.ones(len(edges), bool)
        return edges["significant"].cast(pl.String).str.to_lowercase().is_in(["true", "1"]).fill_null(False).to_numpy()


def after_weights(
    sources: list[Weights], height: int, then: Callable[[list[Strips]], Sharded[Outputs]], then_seconds: float
) -> Sharded[Outputs]:
    """The plan that `then` makes of the sources' matrices. Slow ones are stored by a stage before it."""

    def merge(results: Iterator[Arrays]) -> Arrays:
        return {str(at): source.matrix(results, height).values for at, source in enumerate(sources) if source.parts}

    def resume(stored: Arrays) -> Sharded[Outputs]:
        matrices = [
            Strips(len(source.nodes), height, stored[str(at)]) if source.parts else source.matrix(iter(()), height)
            for at, source in enumerate(sources)
        ]
        return then(matrices)

    if not (parts := [(source, tile) for source in sources for tile in source.parts]):
        return resume({})
    seconds = sum(source.seconds for source in sources)
    share = seconds / (seconds + then_seconds)
    return Sharded(parts, lambda part: part[0].run(part[1]), merge, resume, "computing weights", share)


@kernel
def _enter(
    ends: np.ndarray, places: np.ndarray, weights: np.ndarray, directed: bool, values: np.ndarray, offsets: np.ndarray
) -> None:
    """Of several edges between two nodes, the strongest stands. Without directions, all go above the diagonal."""
    for edge in range(len(weights)):
        row, column = places[ends[0, edge]], places[ends[1, edge]]
        if row >= 0 and column >= 0:
            at = offsets[row] + column if directed else offsets[min(row, column)] + max(row, column)
            values[at] = max(values[at], weights[edge])
