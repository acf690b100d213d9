"""Choose a few distinct modules from many overlapping candidates, which are rows of gene bits."""

import numpy as np

from genetempo.core.compiled import kernel
from genetempo.core.enrichment.calibration import Hits

MERGE_JACCARD = 0.5
SEPARATE_SHARE = 0.2
MIN_IMPROVEMENT = 1.0  # in -log10 p: a module that only repeats a term must be ten times more convincing


@kernel
def _is_distinct(members: np.ndarray, sizes: np.ndarray, candidate: int, kept: np.ndarray, separate: bool) -> bool:
    for other in kept:
        shared = 0
        for position in range(members.shape[1]):
            word = np.int64(members[candidate, position] & members[other, position])
            while word:  # LLVM makes this one instruction
                word &= word - 1
                shared += 1
        if shared >= MERGE_JACCARD * (sizes[candidate] + sizes[other] - shared):
            return False
        if separate and shared >= SEPARATE_SHARE * min(sizes[candidate], sizes[other]):
            return False
    return True


@kernel
def merge_similar(members: np.ndarray, sizes: np.ndarray, ranked: np.ndarray, most: int) -> np.ndarray:
    """The paper's merging: go down `ranked`, dropping each candidate that resembles one already kept."""
    kept, count = np.empty(most, np.int64), 0
    for candidate in ranked:
        if count < most and _is_distinct(members, sizes, candidate, kept[:count], False):
            kept[count] = candidate
            count += 1
    return kept[:count]


@kernel
def select_greedily(
    members: np.ndarray, sizes: np.ndarray, hits: Hits, penalties: np.ndarray, bar: float, cutoff: float, most: int
) -> np.ndarray:
    """Keep taking the distinct candidate that adds most evidence to what the kept ones have shown.

    When none adds any, forget what was shown and go on among candidates that barely overlap the kept ones,
    since two unrelated modules can be enriched for the same sets.
    """
    offsets, sets, evidence, copies = hits
    kept, count, before = np.empty(most, np.int64), 0, -1
    shown, gains = np.empty(len(copies)), np.empty(len(sizes))
    while before < count < most:
        before, shown[:], gains[:] = count, bar, np.inf
        while count < most:
            best, best_gain = -1, 0.0
            for candidate in range(len(sizes)):
                if gains[candidate] <= best_gain:  # gains only fall, so an old one is a bound
                    continue
                gain, convincing = 0.0, False
                for i in range(offsets[candidate], offsets[candidate + 1]):
                    excess = evidence[i] - shown[sets[i]]
                    gain += copies[sets[i]] * max(0.0, excess)
                    convincing |= evidence[i] > cutoff and (shown[sets[i]] == bar or excess > MIN_IMPROVEMENT)
                gains[candidate] = gain / penalties[candidate] if convincing else 0.0
                if gains[candidate] > best_gain:
                    if _is_distinct(members, sizes, candidate, kept[:count], before > 0):
                        best, best_gain = candidate, gains[candidate]
                    else:
                        gains[candidate] = 0.0
            if best < 0:
                break
            kept[count] = best
            count += 1
            for i in range(offsets[best], offsets[best + 1]):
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


def without_superseded(
    members: np.ndarray, sizes: np.ndarray, hits: Hits, chosen: np.ndarray, cutoff: float
) -> np.ndarray:
    """Drop each module whose significant terms are all shown better by modules that share its genes.

    Summed evidence makes a loose union of two modules a good early choice. Once both parts are chosen, it is no use.
    """
    evidence, kept = np.zeros((len(chosen), len(hits.copies))), np.ones(len(chosen), bool)
    for row, candidate in enumerate(chosen):
        own = slice(*hits.offsets[candidate : candidate + 2])
        evidence[row, hits.sets[own]] = hits.evidence[own]
    bits, sizes = members[chosen], sizes[chosen]
    for row in range(len(chosen)):
        kin = kept & (np.bitwise_count(bits & bits[row]).sum(axis=1) >= np.minimum(sizes, sizes[row]) / 2)
        terms = evidence[row] > cutoff
        kept[row] = (evidence[row, terms] >= evidence[np.ix_(kin, terms)].max(axis=0)).any()
    return chosen[kept]
