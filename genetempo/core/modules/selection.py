"""Choose a few distinct modules from many overlapping candidates. Members are fetched only for those in line."""

import heapq

import numpy as np

from genetempo.core.compiled import kernel
from genetempo.core.enrichment.calibration import Hits
from genetempo.core.journal import note
from genetempo.core.modules.iteration import LastSteps, members
from genetempo.core.simd import count_bits

MERGE_JACCARD = 0.5
SEPARATE_SHARE = 0.2
MIN_IMPROVEMENT = 1.0  # in -log10 p: a module that only repeats a term must be ten times more convincing


@kernel
def _is_distinct(steps: LastSteps, sizes: np.ndarray, line: np.ndarray, bits: np.ndarray, separate: bool) -> bool:
    """Whether the last candidate of `line` differs enough from the others. `bits` has their genes, and gets its."""
    last = len(line) - 1
    own = members(steps, line[last:])[0]
    for other in range(last):
        shared = 0
        for position in range(len(own)):
            shared += count_bits(own[position] & bits[other, position])
        if shared >= MERGE_JACCARD * (sizes[line[last]] + sizes[line[other]] - shared):
            return False
        if separate and shared >= SEPARATE_SHARE * min(sizes[line[last]], sizes[line[other]]):
            return False
    for position in range(len(own)):
        bits[last, position] = own[position]
    return True


@kernel
def merge_similar(steps: LastSteps, sizes: np.ndarray, ranked: np.ndarray, most: int) -> np.ndarray:
    """The paper's merging: go down `ranked`, dropping each candidate that resembles one already kept."""
    kept, bits, count = np.empty(most, np.int64), np.empty((most, len(steps.course.tiles)), np.uint32), 0
    for candidate in ranked:
        if count < most:
            kept[count] = candidate
            count += _is_distinct(steps, sizes, kept[: count + 1], bits, False)
    return kept[:count]


@kernel
def select_greedily(
    steps: LastSteps, sizes: np.ndarray, hits: Hits, penalties: np.ndarray, bar: float, cutoff: float, most: int
) -> np.ndarray:
    """Keep taking the distinct candidate that adds most evidence to what the kept ones have shown.

    When none adds any, forget what was shown and go on among candidates that barely overlap the kept ones,
    since two unrelated modules can be enriched for the same sets.
    """
    offsets, sets, evidence, copies = hits
    kept, bits = np.empty(most, np.int64), np.empty((most, len(steps.course.tiles)), np.uint32)
    shown, tried, count, before = np.empty(len(copies)), np.zeros(len(sizes), np.bool_), 0, -1
    while before < count < most:
        before, shown[:] = count, bar
        queue = [(-np.inf, candidate) for candidate in range(len(sizes)) if not tried[candidate]]
        while queue and count < most:
            _, candidate = heapq.heappop(queue)
            gain, convincing = 0.0, False
            for i in range(offsets[candidate], offsets[candidate + 1]):
                excess = evidence[i] - shown[sets[i]]
                gain += copies[sets[i]] * max(0.0, excess)
                convincing |= evidence[i] > cutoff and (shown[sets[i]] == bar or excess > MIN_IMPROVEMENT)
            if not convincing:
                continue
            entry = -gain / penalties[candidate], candidate
            if queue and entry > queue[0]:  # gains only fall, so those in the queue are bounds
                heapq.heappush(queue, entry)
                continue
            kept[count], tried[candidate] = candidate, True
            if _is_distinct(steps, sizes, kept[: count + 1], bits, before > 0):
                count += 1
                for i in range(offsets[candidate], offsets[candidate + 1]):
                    shown[sets[i]] = max(shown[sets[i]], evidence[i])
    return kept[:count]


def enrichment_scores(hits: Hits, penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each candidate's score S, and its strongest evidence."""
    candidates = np.repeat(np.arange(len(penalties)), np.diff(hits.offsets))
    strongest = np.zeros(len(penalties))
    np.maximum.at(strongest, candidates, hits.evidence)
    return np.bincount(candidates, hits.evidence * hits.copies[hits.sets], len(penalties)) / penalties, strongest


def best_per_seed(found: np.ndarray, scores: np.ndarray, strongest: np.ndarray) -> np.ndarray:
    """The paper's choice: each seed's best candidate, ranked by score. `found` is seeds x runs, -1 for none."""
    ranked = np.lexsort((-strongest, -scores))
    ranked = ranked[scores[ranked] > 0]
    rank = np.full(len(scores) + 1, len(ranked))
    rank[ranked] = np.arange(len(ranked))
    best = np.unique(rank[found].min(axis=1))
    return ranked[best[best < len(ranked)]]


def without_superseded(bits: np.ndarray, hits: Hits, chosen: np.ndarray, cutoff: float) -> np.ndarray:
    """Drop each module whose significant terms are all shown better by modules that share its genes.

    Summed evidence makes a loose union of two modules a good early choice. Once both parts are chosen, it is no use.
    `bits` has the genes of the `chosen`.
    """
    evidence, kept = np.zeros((len(chosen), len(hits.copies))), np.ones(len(chosen), bool)
    for row, candidate in enumerate(chosen):
        own = slice(*hits.offsets[candidate : candidate + 2])
        evidence[row, hits.sets[own]] = hits.evidence[own]
    sizes = np.bitwise_count(bits).sum(axis=1)
    for row in range(len(chosen)):
        kin = kept & (np.bitwise_count(bits & bits[row]).sum(axis=1) >= np.minimum(sizes, sizes[row]) / 2)
        terms = evidence[row] > cutoff
        kept[row] = (evidence[row, terms] >= evidence[np.ix_(kin, terms)].max(axis=0)).any()
    if not kept.all():
        message = f"Of the {len(chosen)} modules chosen, {kept.sum()} {'remains' if kept.sum() == 1 else 'remain'}"
        note("modules_superseded", f"{message}: overlapping modules show every term of the rest more strongly.")
    return chosen[kept]
