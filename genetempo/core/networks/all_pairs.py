"""One pass over all pairs, which keeps the strongest and only sums and counts of the rest."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from genetempo.core.compiled import kernel
from genetempo.core.networks.dtw import Warper
from genetempo.core.networks.significance import Draws, Null, Tally
from genetempo.core.networks.similarity import Scorer, Tile, clock, id_ranks
from genetempo.core.networks.soft_threshold import POWERS, power_sums
from genetempo.core.networks.surrogates import Surrogates
from genetempo.core.preparation.correlation import unit_rows, z_scores
from genetempo.core.preparation.profiles import Profiles
from genetempo.core.sharded import Arrays, concatenate

SPARE_EDGES = 256
_TOTALS = ("counts", "along", "down")


class Survey(NamedTuple):
    edges: dict[str, np.ndarray]
    """`source` and `target` as rows of the profiles, `similarity`, its components, `p` and `fdr`; strongest first."""
    connectivity: np.ndarray
    """Powers x genes, over all pairs."""
    cut_within_tie: bool
    null_draws: int
    uniform: Arrays
    """The scores of the paper's null."""


@dataclass(frozen=True)
class AllPairs:
    course: Profiles
    scorer: Scorer
    max_edges: int
    seed: int

    @cached_property
    def pairs(self) -> int:
        return math.comb(len(self.course.genes), 2)

    @cached_property
    def _ranks(self) -> np.ndarray:
        """Genes are scored in an order that is shuffled, so each tile has a fair share of the strongest pairs."""
        return np.random.default_rng(0).permutation(len(self.course.genes))

    @cached_property
    def _rows(self) -> np.ndarray:
        """It starts from the order of their ids, so nothing depends on that of the file."""
        return np.argsort(id_ranks(self.course.genes))[self._ranks]

    @cached_property
    def _values(self) -> np.ndarray:
        return self.course.values[self._rows]

    @cached_property
    def _units(self) -> np.ndarray:
        return unit_rows(self._values)

    @cached_property
    def _null(self) -> Null:
        return Null(replace(self.scorer, statistics=False), Surrogates.of(self._values, self.course.points), self.seed)

    @cached_property
    def _tiles(self) -> list[Tile]:
        return [tile for tile in self.scorer.tiles(len(self._values)) if tile.pairs]

    @cached_property
    def _most_power(self) -> int:
        return max(POWERS[-1], self.scorer.recipe.power or 0)

    @cached_property
    def parts(self) -> list[Tile | Draws]:
        return [*self._tiles, *self._null.parts]

    def run(self, part: Tile | Draws) -> Arrays:
        if isinstance(part, Draws):
            return self._null.run(part)
        # One more than could be kept shows whether the cut falls within a tie.
        share = math.ceil(self.max_edges * part.pairs / self.pairs)
        return self._survey(part, min(2 * share + SPARE_EDGES, self.max_edges + 1))

    def _survey(self, tile: Tile, quota: int) -> Arrays:
        scores, upper = self.scorer.tile_scores(self._values, self._ranks, tile), tile.rows == tile.columns
        tally, classes, similarity = Tally(self.scorer.tested), self._null.classes, scores["similarity"]
        tally.add(scores, classes[tile.rows], classes[tile.columns], upper)
        along, down = power_sums(np.triu(similarity, 1) if upper else similarity, self._most_power)
        if upper:
            similarity[np.tri(len(similarity), dtype=bool)] = -1
        kept = strongest(similarity.ravel(), min(quota, tile.pairs))
        rows, columns = np.divmod(kept, similarity.shape[1])
        edges = {name: values.ravel()[kept] for name, values in scores.items()}
        edges |= self._describe(rows + tile.rows.start, columns + tile.columns.start)
        return {**edges, **tally.packed(), "along": along, "down": down}

    def _describe(self, one: np.ndarray, other: np.ndarray) -> dict[str, np.ndarray]:
        """What only the kept pairs need. The source is the gene whose id sorts first."""
        source = np.where(self._ranks[one] < self._ranks[other], one, other)
        target, recipe = one + other - source, self.scorer.recipe
        edges = {"source": source.astype(np.int32), "target": target.astype(np.int32)}
        edges["correlation"] = _dots(self._units, source, target)
        if "dtw" in recipe.components:
            edges["lag"] = self._warper.lags(source, target)
        return edges

    @cached_property
    def _warper(self) -> Warper:
        recipe = self.scorer.recipe
        values = z_scores(self._values) if recipe.standardize else self._values
        return Warper(values, clock(self.course.points), recipe.window)

    def merge(self, results: Iterator[Arrays]) -> Survey:
        observed, drawn, found = Tally(self.scorer.tested), Tally(self.scorer.tested), []
        sums = np.zeros((self._most_power, len(self._values)))
        for part, arrays in zip(self.parts, results, strict=True):
            (drawn if isinstance(part, Draws) else observed).add_packed(arrays)
            if isinstance(part, Tile):
                sums[:, part.rows] += arrays["along"]
                sums[:, part.columns] += arrays["down"]
                found.append(_edges_of(arrays))
        edges, tied = self._strongest(found)
        edges["p"], edges["fdr"] = self._null.test(observed, drawn, edges)
        edges |= {end: self._rows[edges[end]] for end in ("source", "target")}
        connectivity = sums[:, np.argsort(self._rows)]
        return Survey(edges, connectivity, tied, int(drawn.counts[0].sum()), self._null.uniform_scores())

    def _strongest(self, found: list[Arrays]) -> tuple[dict[str, np.ndarray], bool]:
        """Also whether a pair that was left out is as strong as one that was kept."""
        if self.pairs > self.max_edges:
            similarity = np.concatenate([edges["similarity"] for edges in found])
            cut = similarity[strongest(similarity, self.max_edges)].min()
            for at, (tile, edges) in enumerate(zip(self._tiles, found, strict=True)):
                if len(edges["similarity"]) < tile.pairs and edges["similarity"].min() > cut:  # it had more to give
                    found[at] = _edges_of(self._survey(tile, self.max_edges + 1))
        merged = concatenate(iter(found))
        found.clear()
        order = descending(merged["similarity"])
        boundary = merged["similarity"][order[self.max_edges - 1 : self.max_edges + 1]]
        edges = {name: merged.pop(name)[order[: self.max_edges]] for name in list(merged)}
        return edges, bool(len(boundary) == 2 and np.ptp(boundary) < 1e-12)


def _edges_of(arrays: Arrays) -> Arrays:
    return {name: values for name, values in arrays.items() if name not in _TOTALS}


def strongest(values: np.ndarray, count: int) -> np.ndarray:
    """The places of the `count` largest values. Of equal ones, the first are taken."""
    if count >= len(values):
        return np.arange(len(values))
    # A sample gives a floor that is nearly always low enough, and spares sorting the rest.
    sample = np.sort(values[::61])
    places = np.flatnonzero(values >= sample[max(len(sample) - count // 40 - 30, 0)])
    places = places if len(places) >= count else np.arange(len(values))
    above = values[places]
    cut = np.partition(above, -count)[-count]
    keep = above > cut
    keep[np.flatnonzero(above == cut)[: count - np.count_nonzero(keep)]] = True
    return places[keep]


def descending(values: np.ndarray) -> np.ndarray:
    """The order of a stable sort, from two of NumPy's unstable ones, which together take a third of its time."""
    order = np.argsort(-values)
    ranks = np.cumsum(np.diff(values[order], prepend=np.inf) != 0)
    return np.sort(ranks << 32 | order) & 0xFFFFFFFF


@kernel
def _dots(units: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    dots = np.empty(len(sources))
    for pair in range(len(sources)):
        source, target, total = sources[pair], targets[pair], 0.0
        for point in range(units.shape[1]):
            total += units[source, point] * units[target, point]
        dots[pair] = min(max(total, -1.0), 1.0)
    return dots
