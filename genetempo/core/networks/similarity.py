"""The similarity of every pair of genes, a tile at a time."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
import polars as pl

from genetempo.core.compiled import kernel
from genetempo.core.networks import dtw
from genetempo.core.networks.mic import Mine
from genetempo.core.networks.recipe import Recipe
from genetempo.core.networks.shifts import SHIFTED, Shifts
from genetempo.core.preparation.correlation import midranks, unit_rows, z_scores
from genetempo.core.preparation.profiles import Profiles
from genetempo.core.sharded import blocks

_TILE_SECONDS = 0.05
_TILE_SCORES = 1 << 19  # larger tiles leave the cache, and their arrays are given back to the system
_BLOCKS = 22  # which gives about as many tiles as the service makes shards


class Tile(NamedTuple):
    """Two blocks of genes. If they are one, its pairs are those above the diagonal."""

    rows: slice
    columns: slice

    @property
    def pairs(self) -> int:
        rows, columns = (part.stop - part.start for part in self)
        return math.comb(rows, 2) if self.rows == self.columns else rows * columns


@dataclass(frozen=True)
class Scorer:
    """A recipe, applied to series of `points` values."""

    recipe: Recipe
    points: int
    statistics: bool = False
    """Whether to give the MINE statistics beside MIC."""
    shifts: Shifts | None = None
    """The delays of the shifted correlation, if that is wanted. It has no part in the similarity."""

    @property
    def tested(self) -> list[str]:
        """The scores that can make a pair significant."""
        return self.recipe.components + ([SHIFTED] if self.shifts else [])

    @cached_property
    def mine(self) -> Mine | None:
        recipe = self.recipe
        return Mine(self.points, recipe.alpha, recipe.c, recipe.estimator) if "mic" in recipe.components else None

    @cached_property
    def pair_seconds(self) -> float:
        warping = dtw.pair_seconds(self.points, self.recipe.window) if "dtw" in self.recipe.components else 0
        return 1e-8 + 2e-11 * self.points + warping + (self.mine.pair_seconds if self.mine else 0)

    def tiles(self, genes: int) -> list[Tile]:
        each_grid = self.mine and (self.statistics or self.mine.estimator == "mic_e")
        largest = math.sqrt(_TILE_SCORES / (len(self.mine.grids) if self.mine and each_grid else 1))
        side = min(max(math.sqrt(_TILE_SECONDS / self.pair_seconds), genes / _BLOCKS), largest - 1)
        return [Tile(*pair) for pair in combinations_with_replacement(blocks(genes, max(int(side) // 32, 1) * 32), 2)]

    def scores(self, x: np.ndarray, y: np.ndarray, x_first: np.ndarray = np.True_) -> dict[str, np.ndarray]:  # type: ignore[assignment]
        """The `similarity` of each row of `x` with each of `y`, and each component's. All lie in [0, 1]."""
        recipe = self.recipe
        if recipe.is_correlation:
            r = unit_rows(x) @ unit_rows(y).T
            if recipe.network_type == "signed":
                r += 1
                r /= 2
            elif recipe.network_type == "unsigned":
                np.abs(r, out=r)
            return dict.fromkeys(("similarity", recipe.measure), r.clip(0, 1, out=r))
        scores = self.mine.scores(x, y, x_first, self.statistics) if self.mine else {}
        if "dtw" in recipe.components:
            standard = z_scores(x), z_scores(y)
            scores["dtw"] = dtw.dtw_similarity(*standard if recipe.standardize else (x, y), recipe.window)
            if self.shifts:
                scores[SHIFTED] = self.shifts.correlations(*standard)
        both = recipe.measure == "dtw_mic"
        return {
            "similarity": _root_mean_square(scores["dtw"], scores["mic"]) if both else scores[recipe.measure]
        } | scores

    def tile_scores(self, values: np.ndarray, ranks: np.ndarray, tile: Tile) -> dict[str, np.ndarray]:
        """`ranks` gives each gene's place by id, which says which of a pair comes first."""
        x = values[tile.rows]
        y = x if tile.rows == tile.columns else values[tile.columns]
        if self.recipe.estimator == "mic_e":
            return self.scores(x, y, ranks[tile.rows, None] < ranks[tile.columns])
        return self.scores(x, y)


def id_ranks(genes: pl.Series) -> np.ndarray:
    return genes.rank("ordinal").to_numpy().astype(np.int64) - 1


def as_compared(values: np.ndarray, recipe: Recipe) -> np.ndarray:
    """What a `Scorer` takes. Spearman's ranks are found here, once, and not for each tile."""
    return midranks(values) if recipe.measure == "spearman" else values


def joined(course: Profiles, recipe: Recipe) -> Profiles:
    """`sample_profiles`, `as_compared` and in the order that DTW reads. Untimed samples keep the file's order."""
    order = [pl.col("time")] if recipe.replicate_order == "time_major" else [pl.col("time").is_null()]
    untimed = pl.when(pl.col("time").is_null()).then("column")
    points = course.points.with_row_index("place").sort(*order, untimed, nulls_last=True, maintain_order=True)
    values = course.values.take(points["place"].to_numpy(), axis=1)
    return Profiles(course.genes, as_compared(values, recipe), points.drop("place"), course.time_unit)


def clock(points: pl.DataFrame) -> np.ndarray:
    """The time at each point of a joined series. Where one series ends, the next starts a typical step later."""
    steps = np.diff(points["time"].to_numpy())
    return np.r_[0, np.cumsum(np.where(steps < 0, np.median(steps[steps >= 0]), steps))]


def raised(similarity: np.ndarray, power: int) -> np.ndarray:
    """By squaring, which is several times as fast as `**`."""
    result = similarity.copy()
    for bit in f"{power:b}"[1:]:
        result *= result
        if bit == "1":
            result *= similarity
    return result


@kernel
def _root_mean_square(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    result = np.empty(a.shape)
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            result[i, j] = np.sqrt((a[i, j] ** 2 + b[i, j] ** 2) / 2)
    return result
