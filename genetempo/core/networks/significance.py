"""P-values and false discovery rates of pairs, from the scores of surrogates.

Genes are sorted into a few classes by how many independent values they have, and all pairs of two classes share one
null. Scores are only counted, in narrow bins, so that the rates cover every pair without holding any.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from genetempo.core.compiled import kernel
from genetempo.core.fdr import benjamini_hochberg
from genetempo.core.networks.recipe import Recipe
from genetempo.core.networks.similarity import Scorer, as_compared
from genetempo.core.networks.surrogates import Surrogates
from genetempo.core.sharded import Arrays, blocks

CLASSES = 4
BINS = 2048
_STRATA = list(combinations_with_replacement(range(CLASSES), 2))
_DRAWS_PER_PAIR = 0.06
_USUAL_DRAWS, _MOST_DRAWS = 15_000, 20_000_000
_FEWEST_EXCEEDING = 30  # beyond the score that this many draws reach, the tail is extended and not counted
_TAIL_STARTS = (500, np.inf)  # draws: the tail's slope is taken from each to there, and the gentler one stands
_WIDEST_TAIL = 0.15
_TAIL_CAUTION = 0.9
_UNIFORM_TILES, _UNIFORM_SIDE = 10, 10  # the paper's 1,000 pairs


class Draws(NamedTuple):
    """One part's share of the null."""

    stratum: int
    piece: int


def null_draws(pairs: int, scorer: Scorer) -> float:
    """A share of the pairs. Few pairs get the usual number: more if draws are nearly free, fewer if they are slow."""
    per_second = 1 / scorer.pair_seconds
    fewest = np.clip(np.clip(_USUAL_DRAWS, per_second / 50, per_second), _USUAL_DRAWS / 3, 16 * _USUAL_DRAWS)
    return float(np.clip(_DRAWS_PER_PAIR * pairs, fewest, _MOST_DRAWS))


@dataclass(frozen=True)
class Null:
    scorer: Scorer
    surrogates: Surrogates
    seed: int

    @cached_property
    def classes(self) -> np.ndarray:
        """Equal steps in the logarithm, so that a few very smooth genes get a class of their own."""
        doublings = np.log2(self.surrogates.freedom / self.surrogates.freedom.min())
        return (doublings / max(doublings.max() / CLASSES, 1)).astype(np.int64).clip(0, CLASSES - 1)

    @cached_property
    def _pairs(self) -> np.ndarray:
        sizes = np.bincount(self.classes, minlength=CLASSES)
        return np.array([math.comb(sizes[a], 2) if a == b else sizes[a] * sizes[b] for a, b in _STRATA])

    @cached_property
    def _draws(self) -> np.ndarray:
        """For each stratum: half of all draws are shared evenly, and half by its pairs."""
        pairs = self._pairs
        shares = (pairs / pairs.sum() + (pairs > 0) / np.count_nonzero(pairs)) / 2
        return shares * null_draws(int(pairs.sum()), self.scorer)

    def _layout(self, stratum: int) -> tuple[int, int, list[slice]]:
        """The rows and columns of a tile of surrogates, and each part's tiles. Draws within a tile are alike."""
        draws = self._draws[stratum]
        columns = 32 * int(np.clip(math.sqrt(draws / 32) // 32, 1, 8))
        size = columns // 2 * columns
        return columns // 2, columns, blocks(math.ceil(draws / size), math.ceil(0.05 / self.scorer.pair_seconds / size))

    @property
    def parts(self) -> list[Draws]:
        return [Draws(at, piece) for at in range(len(_STRATA)) for piece in range(len(self._layout(at)[2]))]

    def run(self, part: Draws) -> Arrays:
        rng, (a, b) = np.random.default_rng([self.seed, *part]), _STRATA[part.stratum]
        rows, columns, pieces = self._layout(part.stratum)
        first, second = np.flatnonzero(self.classes == a), np.flatnonzero(self.classes == b)
        tally = Tally(self.scorer.tested)
        for _ in range(pieces[part.piece].start, pieces[part.piece].stop):
            left, right = _halves(first, rng) if a == b else (rng.permutation(first), rng.permutation(second))
            series = self.surrogates.draw(np.r_[np.resize(left, rows), np.resize(right, columns)], rng)
            scores = self.scorer.scores(series[:rows], series[rows:])
            tally.add(scores, np.full(rows, a), np.full(columns, b))
        return tally.packed()

    def test(self, observed: "Tally", drawn: "Tally", edges: Arrays) -> tuple[np.ndarray, np.ndarray]:
        """The p-value and false discovery rate of each of the `edges`, which hold their genes and scores.

        The scores are tested apart, since each is noise to a pair that another sees. They share the rate equally.
        """
        recipe, a, b = self.scorer.recipe, self.classes[edges["source"]], self.classes[edges["target"]]
        tests, p, fdr = len(self.scorer.tested), np.ones(len(a)), np.ones(len(a))
        for name, seen, null in zip(self.scorer.tested, observed.counts, drawn.counts, strict=True):
            tails, rates, evidence = np.ones(null.shape), np.ones(null.shape), _evidence(name, recipe)
            for stratum, floor in zip(_STRATA, self._floors(by_rank=name in ("mic", "spearman")), strict=True):
                tails[stratum] = _tail(null[stratum], evidence, floor)
            rates[seen > 0] = tests * benjamini_hochberg(tails[seen > 0], repeats=seen[seen > 0])
            # Sidak's 1 - (1 - p) ** tests for the least of several, as a sum that keeps a tiny p.
            tails *= sum((1 - tails) ** k for k in range(tests))
            cells = _cells(edges[name], a, b)
            np.minimum(p, tails.take(cells), out=p)
            np.minimum(fdr, rates.take(cells), out=fdr)
        return p, np.maximum(fdr, p)

    def _floors(self, by_rank: bool) -> np.ndarray:
        """For each stratum, the chance that a pair agrees perfectly: the mean of its genes' lesser `coincidence`."""
        chances = self.surrogates.coincidence(by_rank)

        def total(*classes: int) -> float:
            falling = np.sort(chances[np.isin(self.classes, classes)])[::-1]
            return float(falling @ np.arange(len(falling)))

        totals = [total(a) if a == b else total(a, b) - total(a) - total(b) for a, b in _STRATA]
        return totals / np.maximum(self._pairs, 1)

    def uniform_scores(self) -> Arrays:
        """The paper's null: pairs of series that are uniform over the ranges of two genes."""
        rng, values = np.random.default_rng([self.seed, len(_STRATA)]), self.surrogates.sorted_values
        recipe, tiles = self.scorer.recipe, []
        scorer = replace(self.scorer, shifts=None)
        for _ in range(_UNIFORM_TILES):
            sides = [np.resize(half, _UNIFORM_SIDE) for half in _halves(np.arange(len(values)), rng)]
            x, y = (rng.uniform(values[side, :1], values[side, -1:], values[side].shape) for side in sides)
            tiles.append(scorer.scores(as_compared(x, recipe), as_compared(y, recipe)))
        return {name: np.ravel([tile[name] for tile in tiles]) for name in tiles[0]}


def _halves(genes: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Two surrogates of one gene would share their values, so no gene is on both sides."""
    return np.array_split(rng.permutation(genes), 2)


class Tally:
    """Score x class x class x bin: how many pairs score there. The first bin holds the highest scores."""

    def __init__(self, names: list[str]) -> None:
        self.names, self.counts = names, np.zeros((len(names), CLASSES, CLASSES, BINS), np.int64)

    def add(self, scores: Arrays, rows: np.ndarray, columns: np.ndarray, upper: bool = False) -> None:
        """Count a tile's pairs, or only those above its diagonal. `rows` and `columns` are their classes."""
        for name, counts in zip(self.names, self.counts, strict=True):
            _count(scores[name], rows, columns, upper, counts.reshape(-1))

    def packed(self) -> Arrays:
        cells = np.flatnonzero(self.counts != 0)
        return {"counts": np.array([cells, self.counts.flat[cells]], np.uint32)}

    def add_packed(self, arrays: Arrays) -> None:
        cells, counts = arrays["counts"]
        self.counts.flat[cells] += counts


@kernel
def _cell(score: float, a: int, b: int) -> int:
    """Bins narrow towards 1, where correlations crowd. A score that rounding took off a tie stays in its bin."""
    return (min(a, b) * CLASSES + max(a, b)) * BINS + int(np.sqrt(max(1 - score, 0.0)) * (BINS - 1) + 0.5)


@kernel
def _count(scores: np.ndarray, rows: np.ndarray, columns: np.ndarray, upper: bool, counts: np.ndarray) -> None:
    cells = np.empty(len(columns), np.uint32)
    for i in range(len(rows)):
        for j in range(len(columns)):
            cells[j] = _cell(scores[i, j], rows[i], columns[j])
        for cell in cells[(i + 1) * upper :]:
            counts[cell] += 1


@kernel
def _cells(scores: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    cells = np.empty(len(scores), np.int64)
    for pair in range(len(scores)):
        cells[pair] = _cell(scores[pair], a[pair], b[pair])
    return cells


def _evidence(name: str, recipe: Recipe) -> np.ndarray:
    """The lowest score of each bin, on a scale where chance has about a normal tail, or a lighter one."""
    scores = 1 - np.minimum((np.arange(BINS) + 0.5) / (BINS - 1), 1) ** 2
    if name in ("mic", "dtw"):
        return np.sqrt(scores) if name == "mic" else -np.cbrt(1 / scores.clip(1e-9) - 1)
    r = (2 * scores - 1 if recipe.network_type == "signed" else scores).clip(-0.999)
    return np.copysign(np.sqrt(-np.log1p(-r * r)), r)


def _tail(counts: np.ndarray, evidence: np.ndarray, floor: float) -> np.ndarray:
    """The chance of each bin or a higher one.

    Beyond the draws it falls a little more slowly than a normal tail, and only as far as `floor`.
    """
    from scipy.special import ndtr, ndtri

    reached = np.cumsum(counts)
    if not (draws := reached[-1]):
        return np.ones(BINS)
    tail = (reached + 1) / (draws + 1)
    far, *starts = np.searchsorted(reached, [_FEWEST_EXCEEDING, *np.minimum(_TAIL_STARTS, _WIDEST_TAIL * draws)])
    if nearer := [start for start in starts if start > far]:
        z_far, z_near = -ndtri(tail[far] / 2), -ndtri(tail[nearer] / 2)
        slope = _TAIL_CAUTION * np.min((z_far - z_near) / (evidence[far] - evidence[nearer]))
        extended = 2 * ndtr(-z_far - slope * (evidence[:far] - evidence[far]))
        tail[:far] = np.clip(np.maximum(extended, reached[:far] / draws), max(floor, 1e-300), tail[:far])
    return tail
