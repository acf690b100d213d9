"""The kernels of the signature algorithms: seeds, the time step, the gene step and their iteration.

Y is held twice in float32: as `rows` for the time step, which adds up members, and as `tiles` of 32 genes for
the gene step, which visits every gene and gives one bit for each, in words of 32. Members are not kept, since they
would take more room than all else: a run's last gene step gives them again.
"""

import math
from typing import NamedTuple

import numpy as np

from genetempo.core.compiled import kernel
from genetempo.core.simd import at_least, count_bits, fma, load, lowest_bit, magnitude, put, splat, store, widen

LANES = 32
COSINE, EUCLIDEAN, SIGNATURE = 0, 1, 2


class Course(NamedTuple):
    """Expression as the kernels read it."""

    rows: np.ndarray  # genes x times, times padded to a multiple of LANES
    tiles: np.ndarray  # genes / LANES x times x LANES
    bounds: np.ndarray  # series s is the times bounds[s]:bounds[s + 1]
    min_times: np.ndarray  # per series


class Rules(NamedTuple):
    """How one run iterates."""

    method: int
    half_window: int
    contiguous: bool
    allow_inverted: bool
    rounds: int
    keep_first: bool
    min_size: int
    max_size: int


class Runs(NamedTuple):
    """The state in which each run ended. A run that gave up has size 0."""

    active: np.ndarray  # runs x times
    centres: np.ndarray  # runs x times: what the members were compared with
    sizes: np.ndarray
    keys: np.ndarray  # a hash of members and active times


class _View(NamedTuple):
    """Working space: what one set of members says about the times, and then about every gene."""

    mean: np.ndarray
    square: np.ndarray
    times: np.ndarray
    dots: np.ndarray
    norms: np.ndarray


class LastSteps(NamedTuple):
    """What it takes to repeat the last gene step of runs. One thread at a time may use it."""

    course: Course
    rules: Rules
    pools: np.ndarray  # each run searched this many of the first genes
    tau_gene: np.ndarray
    active: np.ndarray
    centres: np.ndarray
    view: _View


def as_rows(values: np.ndarray) -> np.ndarray:
    return np.pad(values.astype(np.float32), ((0, 0), (0, -values.shape[1] % LANES)))


def as_tiles(values: np.ndarray) -> np.ndarray:
    padded = np.pad(values.astype(np.float32), ((0, -len(values) % LANES), (0, 0)))
    return np.ascontiguousarray(padded.reshape(-1, LANES, values.shape[1]).transpose(0, 2, 1))


@kernel
def _project(
    tiles: np.ndarray, n_genes: int, times: np.ndarray, centre: np.ndarray, dots: np.ndarray, norms: np.ndarray
) -> None:
    """Over `times`, each gene's product with `centre` and its own sum of squares."""
    for tile in range((n_genes + LANES - 1) // LANES):
        dot = norm = splat(np.float32(0), LANES)
        for t in times:
            values = load(tiles, (tile * tiles.shape[1] + t) * LANES, LANES)
            dot = fma(values, splat(centre[t], LANES), dot)
            norm = fma(values, values, norm)
        store(dots, tile * LANES, dot)
        store(norms, tile * LANES, norm)


@kernel
def grow_seeds(
    tiles: np.ndarray, order: np.ndarray, size: int, most: int, disjoint: bool, allow_inverted: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Let each gene of `order` that is in no seed yet start one, with the genes most correlated to it.

    `tiles` holds z-scores, and `order` is a permutation of the first genes. Returns the genes and their signs.
    """
    n_genes, times = len(order), np.arange(tiles.shape[1])
    seeds, signs = np.empty((most, size), np.int64), np.ones((most, size), np.float32)
    dots, norms = np.empty(len(tiles) * LANES, np.float32), np.empty(len(tiles) * LANES, np.float32)
    used, best, count = np.zeros(n_genes, np.bool_), np.empty(size, np.float32), 0
    for first in order:
        if count == most or (disjoint and (count + 1) * size > n_genes):
            break
        if used[first]:
            continue
        _project(tiles, n_genes, times, tiles[first // LANES, :, first % LANES].copy(), dots, norms)
        dots[first] = np.inf
        best[:] = -np.inf
        for tile in range((n_genes + LANES - 1) // LANES):
            similarity = load(dots, tile * LANES, LANES)
            word = at_least(magnitude(similarity) if allow_inverted else similarity, splat(best[-1], LANES))
            while word:
                gene = tile * LANES + lowest_bit(word)
                word &= word - 1
                value = abs(dots[gene]) if allow_inverted else dots[gene]
                if gene >= n_genes or value <= best[-1] or (disjoint and used[gene]):
                    continue
                rank = size - 1
                while rank > 0 and best[rank - 1] < value:
                    best[rank], seeds[count, rank] = best[rank - 1], seeds[count, rank - 1]
                    rank -= 1
                best[rank], seeds[count, rank] = value, gene
        for rank in range(size):
            used[seeds[count, rank]] = True
            if allow_inverted and dots[seeds[count, rank]] < 0:
                signs[count, rank] = -1
        count += 1
    return seeds[:count], signs[:count]


@kernel
def _moments(rows: np.ndarray, genes: np.ndarray, weights: np.ndarray, mean: np.ndarray, square: np.ndarray) -> None:
    """At each time, the mean and the mean square of the weighted members."""
    share = splat(np.float32(1 / len(genes)), LANES)
    for first in range(0, rows.shape[1], LANES):
        total = squares = splat(np.float32(0), LANES)
        for i in range(len(genes)):
            values = load(rows, genes[i] * rows.shape[1] + first, LANES) * splat(weights[i], LANES)
            total = total + values
            squares = fma(values, values, squares)
        store(mean, first, total * share)
        store(square, first, squares * share)


@kernel
def _window_distance(mean: np.ndarray, square: np.ndarray, first: int, stop: int, method: int) -> float:
    signal = total = 0.0
    for t in range(first, stop):
        signal += mean[t] * mean[t]
        total += square[t]
    if method == EUCLIDEAN:
        return (total - signal) / (2 * (stop - first))
    return 1 - math.sqrt(signal / total) if total > 0 else 1.0


@kernel
def _coherent_times(
    course: Course, rules: Rules, mean: np.ndarray, square: np.ndarray, tau: float, times: np.ndarray
) -> int:
    """TDISA's time step: list the times at which the members agree, series by series, and return their number."""
    count = 0
    for series in range(len(course.min_times)):
        start, end, before = course.bounds[series], course.bounds[series + 1], count
        first = stop = run_first = start
        best_sum = run_sum = 0.0
        for t in range(start, end):
            distance = _window_distance(
                mean, square, max(start, t - rules.half_window), min(end, t + rules.half_window + 1), rules.method
            )
            if distance > tau:
                run_first, run_sum = t + 1, 0.0
            elif not rules.contiguous:
                times[count] = t
                count += 1
            else:
                run_sum += distance
                longer = (t + 1 - run_first) - (stop - first)
                if longer > 0 or (longer == 0 and run_sum < best_sum):
                    first, stop, best_sum = run_first, t + 1, run_sum
        if rules.method == COSINE:  # the window blurs a run's ends
            while first < stop and 4 * mean[first] ** 2 < square[first]:
                first += 1
            while first < stop and 4 * mean[stop - 1] ** 2 < square[stop - 1]:
                stop -= 1
        for t in range(first, stop):
            times[count] = t
            count += 1
        if count - before < course.min_times[series]:
            count = before
    return count


@kernel
def _outlying_times(mean: np.ndarray, tau: float, times: np.ndarray) -> int:
    """ISA's time step: list the times whose score is over `tau` standard deviations from the mean score."""
    total = squares = 0.0
    for t in range(len(times)):
        total += mean[t]
        squares += mean[t] * mean[t]
    middle = total / len(times)
    limit = tau * math.sqrt(max(0.0, squares - total * middle) / (len(times) - 1))
    count = 0
    for t in range(len(times)):
        if abs(mean[t] - middle) > limit:
            times[count] = t
            count += 1
    return count


@kernel
def _sum_of_squares(values: np.ndarray) -> float:
    sums, totals = splat(0.0, LANES), np.empty(LANES)
    for first in range(0, len(values), LANES):
        some = load(values, first, LANES)
        sums = sums + widen(some * some)
    store(totals, 0, sums)
    return float(totals.sum())


@kernel
def _select_genes(rules: Rules, n_genes: int, times: np.ndarray, view: _View, tau: float, words: np.ndarray) -> int:
    """The gene step: set the bits of the genes within `tau` of the centre, and return their number."""
    dots, norms, length = view.dots, view.norms, 0.0
    for t in times:
        length += view.mean[t] * view.mean[t]
    # Each method's test takes the form f(dot) >= slope * norm + offset.
    if rules.method == COSINE:
        slope, offset = (1 - tau) ** 2 * length, 1e-30
    elif rules.method == EUCLIDEAN:
        slope, offset = 0.5, length / 2 - tau * len(times)
    else:  # ISA searches all genes, and its columns are centred, so the scores' mean is 0
        slope, offset = 0.0, tau * math.sqrt(_sum_of_squares(dots) / (n_genes - 1)) + 1e-30
    slopes, offsets = splat(np.float32(slope), LANES), splat(np.float32(offset), LANES)
    count = 0
    for first in range(0, n_genes, LANES):
        dot = load(dots, first, LANES)
        score = magnitude(dot) if rules.allow_inverted else dot
        if rules.method == COSINE:
            score = score * magnitude(dot)
        word = at_least(score, fma(slopes, load(norms, first, LANES), offsets))
        word &= (1 << min(LANES, n_genes - first)) - 1
        put(words, first // LANES, word)
        count += count_bits(word)
    return count


@kernel
def _list_genes(words: np.ndarray, genes: np.ndarray) -> None:
    """Write four at a time, needed or not, so that the processor can foresee the loop. `genes` has room for that."""
    count = 0
    for position in range(len(words)):
        word = np.int64(words[position])
        at, count = count, count + count_bits(word)
        while True:
            for i in range(4):
                put(genes, at + i, position * LANES + lowest_bit(word))
                word &= word - 1
            at += 4
            if not word:
                break


@kernel
def _weigh(rules: Rules, genes: np.ndarray, view: _View, weights: np.ndarray) -> None:
    dots, norms = view.dots, view.norms
    for i, gene in enumerate(genes):
        sign = np.float32(-1 if rules.allow_inverted and dots[gene] < 0 else 1)
        if rules.method == COSINE:
            weights[i] = sign / np.sqrt(norms[gene])
        else:
            weights[i] = sign if rules.method == EUCLIDEAN else dots[gene]


@kernel
def _state_key(genes: np.ndarray, times: np.ndarray, keys: np.ndarray) -> np.uint64:
    """Sum one random key per member and per time; the times' keys are the last of `keys`."""
    key = np.uint64(0)
    for gene in genes:
        key += keys[gene]
    for t in times:
        key += keys[len(keys) - 1 - t]
    return key


@kernel
def _look(
    course: Course,
    rules: Rules,
    n_genes: int,
    genes: np.ndarray,
    weights: np.ndarray,
    tau_time: float,
    view: _View,
) -> int:
    """The time step, and every gene's products with the resulting centre. Returns the number of active times."""
    _moments(course.rows, genes, weights, view.mean, view.square)
    if rules.method == SIGNATURE:
        count = _outlying_times(view.mean, tau_time, view.times)
    else:
        count = _coherent_times(course, rules, view.mean, view.square, tau_time, view.times)
    if count:
        _project(course.tiles, n_genes, view.times[:count], view.mean, view.dots, view.norms)
    return count


@kernel
def _record(runs: Runs, run: int, genes: np.ndarray, times: np.ndarray, centre: np.ndarray, key: np.uint64) -> None:
    runs.sizes[run], runs.keys[run] = len(genes), key
    for t in times:
        runs.active[run, t], runs.centres[run, t] = True, centre[t]


@kernel
def _iterate(
    course: Course,
    rules: Rules,
    n_genes: int,
    seeds: np.ndarray,
    signs: np.ndarray,
    tau_time: np.ndarray,
    tau_gene: np.ndarray,
    keys: np.ndarray,
    first_view: _View,
    later_view: _View,
    runs: Runs,
) -> None:
    genes, weights = np.empty(n_genes + 4, np.int64), np.empty(n_genes, np.float32)
    words = np.empty((n_genes + LANES - 1) // LANES, np.uint32)
    history, run = np.empty(rules.rounds, np.uint64), 0
    for seed in range(len(seeds)):
        for tau_t in tau_time:
            first_count = _look(course, rules, n_genes, seeds[seed], signs[seed], tau_t, first_view)
            for tau_g in tau_gene:
                view, count, goal = first_view, first_count, np.uint64(0)
                for step in range(rules.rounds):
                    times = view.times[:count]
                    size = _select_genes(rules, n_genes, times, view, tau_g, words) if count else 0
                    if not rules.min_size <= size <= rules.max_size:
                        break
                    _list_genes(words, genes)
                    key = history[step] = _state_key(genes[:size], times, keys)
                    if step == 0 and rules.keep_first:
                        _record(runs, run + 1, genes[:size], times, view.mean, key)
                    # Stop a cycle at its smallest key, so that it does not matter where the cycle was entered.
                    for earlier in range(step):
                        if history[earlier] == key:
                            goal = key
                            for between in range(earlier, step):
                                goal = min(goal, history[between])
                    if key == goal or step == rules.rounds - 1:
                        _record(runs, run, genes[:size], times, view.mean, key)
                        break
                    _weigh(rules, genes[:size], view, weights)
                    view = later_view
                    count = _look(course, rules, n_genes, genes[:size], weights, tau_t, view)
                run += 1 + rules.keep_first


def blank_view(course: Course) -> _View:
    mean, square = np.empty((2, course.rows.shape[1]), np.float32)
    dots, norms = np.empty((2, len(course.tiles) * LANES), np.float32)
    return _View(mean, square, np.empty(course.tiles.shape[1], np.int64), dots, norms)


def iterate(
    course: Course,
    rules: Rules,
    n_genes: int,
    seeds: np.ndarray,
    signs: np.ndarray,
    tau_time: np.ndarray,
    tau_gene: np.ndarray,
    keys: np.ndarray,
) -> Runs:
    """Run each seed at each pair of thresholds, in that order, on the first `n_genes` genes.

    With `rules.keep_first`, each run's last state is followed by its state after one round.
    """
    n_times = course.tiles.shape[1]
    count = len(seeds) * len(tau_time) * len(tau_gene) * (1 + rules.keep_first)
    runs = Runs(
        np.zeros((count, n_times), np.bool_),
        np.zeros((count, n_times), np.float32),
        np.zeros(count, np.int64),
        np.zeros(count, np.uint64),
    )
    first_view, later_view = blank_view(course), blank_view(course)
    _iterate(course, rules, n_genes, seeds, signs, tau_time, tau_gene, keys, first_view, later_view, runs)
    return runs


@kernel
def members(steps: LastSteps, runs: np.ndarray) -> np.ndarray:
    """The members of some runs: a row of gene bits for each."""
    course, rules, pools, tau_gene, active, centres, view = steps
    words = np.zeros((len(runs), len(course.tiles)), np.uint32)
    for row, run in enumerate(runs):
        count = 0
        for t in range(active.shape[1]):
            view.mean[t], view.times[count] = centres[run, t], t
            count += active[run, t]
        _project(course.tiles, pools[run], view.times[:count], view.mean, view.dots, view.norms)
        _select_genes(rules, pools[run], view.times[:count], view, tau_gene[run], words[row])
    return words
